"""What every check works with: a component under trial, and the ways for a check to end."""

from collections.abc import Callable
from functools import cached_property
from typing import Any
from unittest import SkipTest

import numpy as np
from numpy.typing import ArrayLike

from recidia.conformance.cohort import HORIZONS, TRAINING_ROWS, Cohort, simulated
from recidia.errors import RecidiaError, listed
from recidia.estimators.factory import build
from recidia.estimators.fitting import fill_for_study
from recidia.registry import BUILT_IN, default_registry
from recidia.specs import Spec

Checks = list[Callable[[Any], None]]
# Wide enough for a network or a booster in single precision.
TOLERANCE = 1e-5


class Failed(RecidiaError):
    """The component broke a rule. The message says which, and what to do.

    Examples
    --------
    >>> from recidia.conformance import Failed, checks_for
    >>> rc.register(rc.MetricSpec("backwards", "sklearn.metrics:brier_score_loss", "Declared the wrong way round"))
    >>> try:
    ...     next(check for check in checks_for("backwards") if "direction" in check.name).run()
    ... except Failed:
    ...     print("The check of direction failed.")
    The check of direction failed.
    """


class Skipped(SkipTest):
    """The component lacks something optional. pytest reports it as a skip.

    Examples
    --------
    >>> from recidia.conformance import Skipped, checks_for
    >>> try:
    ...     next(check for check in checks_for("naive_bayes") if "report" in check.name).run()
    ... except Skipped as reason:
    ...     print(reason)
    It has no `report_items`, so it adds nothing to the report.
    """


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failed(otherwise)


def same(one: ArrayLike, other: ArrayLike) -> bool:
    close = np.shape(one) == np.shape(other)
    return close and np.allclose(one, other, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=True)


def loading(trial: "Trial") -> None:
    trial.build()


class Trial:
    """A component and one kind of outcome. Its checks share the rows and the first fit."""

    def __init__(self, spec: Spec, outcome: str) -> None:
        self.spec, self.outcome = spec, outcome
        self.horizons = HORIZONS if outcome == "survival" else ()

    def checks(self) -> Checks:
        """Chosen from the spec alone, so that a target that cannot load fails a check and not the listing."""
        raise NotImplementedError

    @cached_property
    def train(self) -> Cohort:
        return simulated(self.outcome, TRAINING_ROWS, seed=0)

    @cached_property
    def new(self) -> Cohort:
        return simulated(self.outcome, 80, seed=1)

    def build(self) -> Any:
        """With the settings that an experiment fills in."""
        component = build(self.spec, self.spec.kit_options)
        fill_for_study(component, 0, self.horizons)
        return component

    def partner(self, kind: str, needs: tuple[str, ...]) -> Spec:
        """A component that provides `needs`: a built-in if there is one, or the same package's namesake of it."""
        entries = default_registry().entries
        package = next((entry.distribution for entry in entries if entry.spec is self.spec), BUILT_IN)
        built_in = {(entry.spec.kind, entry.spec.name) for entry in entries if entry.distribution == BUILT_IN}
        namesakes = [
            e for e in entries if e.distribution == package and (e.spec.kind, e.spec.name) in built_in
        ]
        entries = [*namesakes, *sorted(entries, key=lambda entry: entry.distribution != BUILT_IN)]
        for spec in (entry.spec for entry in entries if entry.spec.kind == kind):
            if set(needs) <= set(spec.provides) and (self.outcome in spec.outcomes or kind == "encoder"):
                return spec
        raise Failed(
            f"No installed {kind} provides {listed(needs)} for a {self.outcome} outcome. "
            "Install one, or correct `needs` or `outcomes`."
        )
