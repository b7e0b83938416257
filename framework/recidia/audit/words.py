"""The one place where names and numbers become a reader's words."""

from collections.abc import Iterable

import pandas as pd
from attrs import frozen

from recidia.cohort.dataset import Dataset
from recidia.evaluation.candidates import Candidate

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


@frozen(eq=False)
class Words:
    """What a study's candidates, columns, outcome and horizons are called. A diagnostic has `context.words`."""

    data: Dataset
    candidates: tuple[Candidate, ...] = ()

    def candidate(self, label: str) -> str:
        """A candidate's name in a table or a legend."""
        titled = (c.model for c in self.candidates if label in (c.label, c.model.label) and c.model.use.title)
        return next((label.replace(model.label, model.use.title, 1) for model in titled), label)

    def called(self, label: str) -> str:
        """A candidate's name in a sentence."""
        name, instruments = self.candidate(label), [c.label for c in self.candidates if c.is_instrument]
        return "the instrument" if instruments == [name] else name

    def column(self, name: str) -> str:
        """A column of the user's data, or crossed columns."""
        return " × ".join(self.data.labels.get(part, part) for part in name.split(" × "))

    def quoted(self, names: Iterable[str]) -> str:
        """Columns in a sentence that asks the user to change them, so spelt as in the study file."""
        return joined(map(repr, names))

    @property
    def event(self) -> str:
        """As in "23% had the event"."""
        return "the event"

    @property
    def unit(self) -> str:
        """What time is counted in."""
        return "day" if self.data.outcome.start else self.data.outcome.time or "period"

    def by(self, horizon: float | None) -> str:
        """As in "had the event by week 52", with its leading space. Empty for a yes/no outcome."""
        if horizon is None or pd.isna(horizon):
            return ""
        if (word := self.unit.lower().removesuffix("s")) in _UNITS:
            return f" by {word} {horizon:g}"
        return f" by {self.unit} = {horizon:g}"

    def readable(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A table as its view and its figure get it: with readers' names in the columns that hold names."""
        namers = {"candidate": self.candidate, "instrument": self.candidate, "column": self.column}
        return frame.assign(
            **{key: frame[key].astype(str).map(name) for key, name in namers.items() if key in frame}
        )


def heading(name: object) -> str:
    """The name of a metric, or of a table's column.

    Examples
    --------
    >>> heading("false_positive_rate")
    'False-positive rate'
    """
    text = str(name).replace("_", " ")
    return _HEADINGS.get(str(name), text[:1].upper() + text[1:])


def in_prose(metric: str) -> str:
    """A metric's name within a sentence.

    Examples
    --------
    >>> in_prose("log_loss"), in_prose("brier")
    ('log loss', 'Brier score')
    """
    text = heading(metric)
    return text if text.startswith(("AUC", "Brier", "Uno")) else text[0].lower() + text[1:]


def percent(share: float) -> str:
    """Whole numbers, but for shares near 0 or 1.

    Examples
    --------
    >>> percent(0.314), percent(0.0314)
    ('31%', '3.1%')
    """
    return f"{share:.{1 if 0 < share < 0.0995 or 0.99 < share < 1 else 0}%}"


def joined(names: Iterable[str], most: int = 5) -> str:
    """A list within a sentence.

    Examples
    --------
    >>> joined(["age", "sex", "race"])
    'age, sex and race'
    """
    every = list(names)
    if len(every) > most + 1:
        every = [*every[:most], f"{len(every) - most} others"]
    return " and ".join(filter(None, [", ".join(every[:-1]), *every[-1:]]))
