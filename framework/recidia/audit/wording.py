"""Figures in words, shared by the findings and the page."""

from collections.abc import Iterable

from recidia.cohort.dataset import Dataset

_HEADINGS = {
    "auc": "AUC",
    "brier": "Brier score",
    "integrated_brier": "Integrated Brier score",
    "uno_concordance": "Uno's concordance",
    "observed_expected": "Observed ÷ predicted",
    "observed_rate": "Had the event",
    "false_positive_rate": "False-positive rate",
    "chi_square": "χ²",
    "p_value": "p",
    "p": "p",
    "sd": "SD",
    "df": "df",
    "ess": "ESS",
    "ess_tail": "ESS in the tails",
    "r_hat": "R-hat",
}
_UNITS = ("day", "week", "month", "quarter", "year", "period", "time")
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
    text = str(name).replace("_", " ")
    return _HEADINGS.get(str(name), text[:1].upper() + text[1:])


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
    unit = time_unit(data)
    if (word := unit.lower().removesuffix("s")) in _UNITS:
        return f" by {word} {horizon:g}"
    return f" by {unit} = {horizon:g}"


def time_unit(data: Dataset) -> str:
    return "day" if data.outcome.start else data.outcome.time or "period"


def joined(names: Iterable[str], most: int = 5) -> str:
    every = list(names)
    if len(every) > most + 1:
        every = [*every[:most], f"{len(every) - most} others"]
    return " and ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))
