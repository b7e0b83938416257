"""What a model or an explainer may offer to a saved model."""

from collections.abc import Callable, Mapping
from typing import Protocol, Self

import pandas as pd
from attrs import frozen

from recidia.arrays import Array, Columns
from recidia.estimators.risk_levels import RiskLevels


@frozen(eq=False)
class FormContext:
    """What a model's `form` is told about its study.

    Attributes
    ----------
    title, outcome, unit, labels
        The study's own words: for itself, for the event, for time, and for each column that has a label.
    horizons, levels
        When risks are read, and the study's levels of the risk at the last horizon.
    recalibrated
        Turns the model's own risks, as (rows, horizons), into those that `predict` gives.

    Examples
    --------
    >>> FormContext("Release study", "rearrest", (365.0,), "days", {}, None, lambda risk: risk, False).outcome
    'rearrest'
    """

    title: str
    outcome: str
    horizons: tuple[float, ...]
    unit: str | None
    labels: Mapping[str, str]
    levels: RiskLevels | None
    recalibrated: Callable[[Array], Array]
    simulated: bool


class HasForm(Protocol):
    def form(self, context: FormContext) -> str: ...


class AddsColumns(Protocol):
    def prediction_columns(self, X: Columns) -> dict[str, Array]: ...


class Trims(Protocol):
    """A model that ended up using few of its features. The trimmed copy needs only its `columns_`."""

    columns_: list[str]

    def trimmed(self) -> Self: ...


class PredictsEver(Protocol):
    def ever_risk(self, X: Columns, level: float = 0.95, after: Array | None = None) -> pd.DataFrame: ...


class GivesReasons(Protocol):
    """An explainer that provides `"reasons"`."""

    def usual_terms(self, model: object, X: Columns, weights: Array | None) -> Array | None: ...
    def contributions(self, model: object, X: Columns) -> pd.DataFrame: ...
    def reasons(self, predictor: object, X: Columns, top: int) -> pd.DataFrame: ...
