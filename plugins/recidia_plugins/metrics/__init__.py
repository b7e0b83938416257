"""Built-in metrics."""

import sys
from typing import Any

from recidia import MetricSpec, hookimpl

_ANY_SIZE = range(sys.maxsize)
_NOT_NEGATIVE = (0.0, float("inf"))


def _metric(name: str, module: str, label: str, summary: str, **fields: Any) -> MetricSpec:
    """The core runs a yes/no metric at each horizon, so it is a default for both kinds of outcome."""
    suits = fields.get("outcomes", ("binary", "survival"))
    fields.setdefault("bounds", (0.0, 1.0))
    target = f"{__name__}.{module}:{name}"
    return MetricSpec(
        name,
        target,
        summary,
        label=label,
        influence=f"{target}_influence",
        default_for=dict.fromkeys(suits, _ANY_SIZE),
        **fields,
    )


@hookimpl
def recidia_metrics() -> list[MetricSpec]:
    return [
        _metric(
            "auc",
            "risks",
            "AUC",
            "Chance that a person with the event has a higher risk than one without",
            by_order=True,
        ),
        _metric(
            "balanced_accuracy",
            "labels",
            "Balanced accuracy",
            "Mean of recall and specificity",
            needs="label",
        ),
        _metric("accuracy", "labels", "Accuracy", "Share of people labelled correctly", needs="label"),
        _metric(
            "precision",
            "labels",
            "Positive predictive value",
            "Share of the flagged who had the event",
            needs="label",
            pooled=True,
        ),
        _metric(
            "recall",
            "labels",
            "Sensitivity",
            "Share of people with the event who were flagged",
            needs="label",
        ),
        _metric(
            "false_positive_rate",
            "labels",
            "False-positive rate",
            "Share of people without the event who were flagged",
            needs="label",
            higher_is_better=False,
        ),
        _metric("brier", "risks", "Brier score", "Mean squared error of the risks", higher_is_better=False),
        _metric(
            "log_loss",
            "risks",
            "Log loss",
            "Mean negative log-likelihood",
            higher_is_better=False,
            bounds=_NOT_NEGATIVE,
        ),
        _metric(
            "concordance",
            "concordance",
            "Concordance",
            "Harrell's C: how often the earlier event has the higher score",
            outcomes=("survival",),
            needs="score",
        ),
        _metric(
            "uno_concordance",
            "concordance",
            "Uno's concordance",
            "Uno's C: concordance weighted for censoring",
            outcomes=("survival",),
            needs="score",
        ),
        _metric(
            "integrated_brier",
            "curves",
            "Integrated Brier score",
            "Brier score averaged over time",
            outcomes=("survival",),
            needs="curves",
            higher_is_better=False,
        ),
        _metric(
            "calibration_slope",
            "calibration",
            "Calibration slope",
            "1 is ideal; below 1 the risks are too extreme",
            higher_is_better=None,
            pooled=True,
            bounds=(float("-inf"), float("inf")),
        ),
        _metric(
            "observed_expected",
            "calibration",
            "Observed ÷ predicted",
            "Observed over predicted events: 1 is ideal",
            higher_is_better=None,
            pooled=True,
            bounds=_NOT_NEGATIVE,
        ),
    ]
