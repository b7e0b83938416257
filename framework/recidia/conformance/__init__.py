"""The conformance kit: named checks, generated from what a component declares."""

import warnings
from collections.abc import Callable
from typing import Any

from attrs import frozen

from recidia.conformance.diagnostics import DiagnosticTrial
from recidia.conformance.encoders import EncoderTrial
from recidia.conformance.explainers import ExplainerTrial
from recidia.conformance.metrics import MetricTrial
from recidia.conformance.models import ModelTrial
from recidia.conformance.trial import Failed, Skipped, Trial, loading
from recidia.errors import RecidiaWarning
from recidia.registry import default_registry
from recidia.specs import Spec

__all__ = ["Check", "Failed", "Skipped", "checks_for", "parametrize_with_checks"]

_TRIALS: dict[str, Callable[[Spec, str], Trial]] = {
    "encoder": EncoderTrial,
    "model": ModelTrial,
    "metric": MetricTrial,
    "explainer": ExplainerTrial,
    "diagnostic": DiagnosticTrial,
}


@frozen(eq=False)
class Check:
    """One check of one component, for one kind of outcome.

    Examples
    --------
    >>> from recidia.conformance import checks_for
    >>> check = checks_for("auc")[0]
    >>> check.name
    'loading'
    >>> check.run()
    """

    function: Callable[[Any], None]
    trial: Trial

    @property
    def name(self) -> str:
        several = len(self.trial.spec.outcomes) > 1
        return self.function.__name__ + f"-{self.trial.outcome}" * several

    def run(self) -> None:
        """Raise `Failed` or the component's own error, or `Skipped` with the reason."""
        with warnings.catch_warnings(action="ignore", category=RecidiaWarning):
            self.function(self.trial)

    def __repr__(self) -> str:
        return f"{self.trial.spec.name}-{self.name}"


def checks_for(component: str | Spec, kind: str | None = None) -> list[Check]:
    """The checks of a component, or of all that a plugin brings. Nothing is fitted until one is run.

    Parameters
    ----------
    component
        A spec, or the name of a component, an entry point or a distribution.
    kind
        `"encoder"`, `"model"`, `"metric"`, `"explainer"` or `"diagnostic"`, to leave the other kinds out.

    Examples
    --------
    >>> for check in checks_for("brier"):
    ...     check.run()
    """
    specs = (
        [component]
        if isinstance(component, Spec)
        else [entry.spec for entry in default_registry().matching(component, kind)]
    )
    trials = [_TRIALS[spec.kind](spec, outcome) for spec in specs for outcome in spec.outcomes]
    return [Check(function, trial) for trial in trials for function in (loading, *trial.checks())]


def parametrize_with_checks(*components: str | Spec) -> Any:
    """A pytest decorator that gives a test each check in turn, as its argument `check`.

    Examples
    --------
    >>> @parametrize_with_checks("logistic")
    ... def test_conforms(check):
    ...     check.run()
    """
    import pytest

    return pytest.mark.parametrize("check", [c for one in components for c in checks_for(one)], ids=repr)
