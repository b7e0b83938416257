"""Figures in words, shared by the findings and the page."""

from collections.abc import Iterable

from recidia.data.dataset import Dataset

_METRICS = {
    "auc": "AUC",
    "brier": "Brier score",
    "integrated_brier": "Integrated Brier score",
    "uno_concordance": "Uno's concordance",
    "observed_expected": "Observed ÷ predicted",
    "observed_rate": "Had the event",
    "false_positive_rate": "False-positive rate",
}
SHARES = (
    "observed_rate",
    "flagged",
    "false_positive_rate",
    "recall",
    "precision",
    "accuracy",
    "balanced_accuracy",
)


def heading(name: object) -> str:
    """The name of a metric, or of one of the core's columns."""
    text = _METRICS.get(str(name), str(name).replace("_", " "))
    return text[:1].upper() + text[1:]


def in_prose(metric: str) -> str:
    text = heading(metric)
    return text if text.startswith(("AUC", "Brier", "Uno")) else text[0].lower() + text[1:]


def percent(share: float) -> str:
    """Whole numbers, but for shares near 0 or 1."""
    return f"{share:.{1 if 0 < share < 0.0995 or 0.99 < share < 1 else 0}%}"


def figure(metric: str, value: float) -> str:
    return percent(value) if metric in SHARES else f"{value:.2f}"


def by_horizon(data: Dataset, horizon: float | None) -> str:
    """As in "had the event by week 52", with its leading space. Empty for a yes/no outcome."""
    if horizon is None or horizon != horizon:
        return ""
    if data.outcome.start:
        return f" by day {horizon:g}"
    return f" by {data.outcome.time or 'period'} {horizon:g}"


def joined(names: Iterable[str], most: int = 5) -> str:
    every = list(names)
    if len(every) > most + 1:
        every = [*every[:most], f"{len(every) - most} others"]
    return " and ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))
