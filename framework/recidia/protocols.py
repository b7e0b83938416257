"""What a component may offer beyond fitting and predicting. Ask with `has(component, HasSummary)`."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeGuard, TypeVar

import pandas as pd

from recidia.arrays import Array, Columns
from recidia.exhibits import Exhibit, Finding, ReportContext

Capability = TypeVar("Capability")


def has(component: object, capability: type[Capability]) -> TypeGuard[Capability]:
    """Whether a component has every method of a protocol. Unlike `isinstance`, it heeds `available_if`.

    Examples
    --------
    >>> has(rc.model("cox"), HasSummary)
    True
    """
    names = (name for base in capability.__mro__ for name in vars(base) if not name.startswith("_"))
    return all(hasattr(component, name) for name in names)


class Fittable(Protocol):
    @property
    def fit(self) -> Callable[..., object]: ...


class PredictsWhether(Protocol):
    """A model of a yes/no outcome.

    Examples
    --------
    >>> has(rc.model("logistic"), PredictsWhether), has(rc.model("cox"), PredictsWhether)
    (True, False)
    """

    def predict_proba(self, X: Columns) -> Array: ...


class PredictsWhen(Protocol):
    """A model of the time to the event.

    Examples
    --------
    >>> has(rc.model("cox"), PredictsWhen), has(rc.model("logistic"), PredictsWhen)
    (True, False)
    """

    def predict(self, X: Columns) -> Array: ...
    def predict_risk(self, X: Columns, horizons: Sequence[float], /) -> Array: ...


class FitsWhen(Fittable, PredictsWhen, Protocol): ...


class FitsWhether(Fittable, PredictsWhether, Protocol): ...


class Transforms(Protocol):
    def transform(self, X: Columns) -> pd.DataFrame | Array: ...


class HasSummary(Protocol):
    """A model with a table of coefficients.

    Examples
    --------
    >>> has(rc.model("cox"), HasSummary), has(rc.model("knn"), HasSummary)
    (True, False)
    """

    def summary(self) -> pd.DataFrame: ...


class HasJointTests(Protocol):
    def joint_tests(self) -> pd.DataFrame: ...


class HasIntervals(Protocol):
    """A model that gives bounds on each person's risk.

    Examples
    --------
    >>> has(rc.model("bayes_cox"), HasIntervals), has(rc.model("cox"), HasIntervals)
    (True, False)
    """

    def predict_interval(
        self, X: Columns, *horizons: Sequence[float], level: float = 0.95
    ) -> tuple[Array, Array]: ...


class Reports(Protocol):
    """A component that adds to the report.

    Examples
    --------
    >>> has(rc.model("cox"), Reports)
    True
    """

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]: ...


class AsksForColumns(Protocol):
    """A model that asks for columns beside the features.

    Examples
    --------
    >>> has(rc.model("score", column="total"), AsksForColumns)
    True
    """

    def raw_columns(self) -> list[str]: ...


class Configurable(Protocol):
    def get_params(self, deep: bool = True) -> dict[str, object]: ...
    def set_params(self, **options: object) -> object: ...


class Savable(Configurable, Protocol):
    def get_state(self) -> dict[str, object]: ...
    def set_state(self, state: dict[str, object]) -> None: ...
