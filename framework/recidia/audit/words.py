"""The one place where names and numbers become a reader's words."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property

import pandas as pd

from recidia.audit.candidate_names import candidate_names, kind_name, with_options
from recidia.audit.spans import span, unit_of
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.evaluation import Evaluation
from recidia.registry import default_registry

_HEADINGS = {
    "observed_rate": "Had the event",
    "chi_square": "χ²",
    "chi_squared": "χ²",
    "p_value": "p",
    "p": "p",
    "sd": "SD",
    "df": "df",
    "ess": "ESS",
    "ess_tail": "ESS in the tails",
    "r_hat": "R-hat",
    "shap": "Shapley value",
}
SHARES = (
    "observed_rate",
    "flagged",
    "false_positive_rate",
    "mean_gap",
    "recall",
    "precision",
    "accuracy",
    "balanced_accuracy",
)
_HAS_ARTICLE = re.compile(r"(an?|any|the|another|some|no|at|one|two|three|\d+)\b", re.IGNORECASE)
_UNCOUNTED = re.compile(r"(ism|ing|violence|use|conduct|behaviou?r|custody|employment|[^s]s)$", re.IGNORECASE)
_THE_EVENT = re.compile(r"\b([Hh]ad|have|has|having|of|[Ww]ith|[Ww]ithout) the event\b(?! rate|'s)")
_BY_TIME = re.compile(r" by time (\d+(?:\.\d+)?)\b")
# Quoted text comes first, so that it is passed over.
_CODE = re.compile(r"`[^`]*`|(?<!\w)'[^']*'|“[^”]*”|([\w.]+\((?:[^()]|\([^()]*\))*\)|\w*_[\w.]*\w|\w+_)")


class Words:
    """What a study's candidates, columns, outcome and horizons are called. A diagnostic has `context.words`.

    Any component may write "had the event" or "by time 365" in a caption, a heading or a figure, and the report
    puts the study's own words in their place.

    Examples
    --------
    >>> import recidia as rc
    >>> frame = pd.DataFrame({"v1": [0, 1] * 20, "v2": [1200, 300] * 20, "v3": list("FFMM") * 10})
    >>> outcome = rc.Outcome("v1", time="v2", horizons=1095, label="rearrest", unit="days")
    >>> data = rc.Dataset(frame, outcome, labels={"v3": "Sex"})
    >>> words = Words(rc.Experiment(data, models=[]).run().evaluation)
    >>> f"Of {words.group('v3', 'F')}, half had {words.event}{words.by(1095)}."
    'Of the group “F” (Sex), half had a rearrest within three years.'
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._data = evaluation, evaluation.data
        self._labels = _distinct(self._data.labels)
        self.unit = unit_of(self._data, evaluation.settings.time_unit)

    @cached_property
    def _names(self) -> dict[str, str]:
        return candidate_names(self._evaluation, self.column)

    def candidate(self, label: str) -> str:
        """The name of a candidate, a model or an encoder, in a table or a legend."""
        return self._names.get(label, label)

    def described(self, candidate: Candidate) -> str:
        """A candidate's model in full: its kind, and every option that the study gave it."""
        return with_options(kind_name(candidate.model), candidate.model.use.settings, self.column)

    def called(self, label: str) -> str:
        """A candidate's name in a sentence. An only instrument that has no label is "the instrument"."""
        name, instruments = self.candidate(label), [c for c in self._evaluation.done if c.is_instrument]
        if [c.label for c in instruments] == [label] and [name] == instruments[0].columns():
            return "the instrument"
        return "the baseline" if label == self._evaluation.baseline.label else name

    def column(self, name: str) -> str:
        """A column of the user's data, or crossed columns."""
        return self._labels.get(name) or " × ".join(
            self._labels.get(part, part) for part in name.split(" × ")
        )

    def term(self, term: str) -> str:
        """A term of a regression: a column, `column=level`, a spline's `column'`, or several joined by colons."""
        if term in self._labels or term in self._data.X or not any(name in term for name in self._labels):
            return self.column(term)
        return self._labelled_factor.sub(lambda found: self._labels[found[1]] + " = " * bool(found[2]), term)

    @cached_property
    def _labelled_factor(self) -> re.Pattern[str]:
        return re.compile(f"(?:^|(?<=:)|(?<=, ))({_any_of(self._labels)})(?:(=)|(?=$|[:',]| \\())")

    def group(self, column: str, name: str) -> str:
        """One of the audit's groups, in a sentence."""
        return f"the group “{name}” ({self.column(column)})"

    @property
    def conditions(self) -> str:
        """The study's `where`, for a sentence. A condition on the id may list people, so it is left out."""
        schema = self._data.schema
        kept = (text for text in schema.options.where if not schema.names_id(text))
        return joined(f"“{self.condition(text)}”" for text in kept)

    def condition(self, text: str) -> str:
        """A condition, such as `age < 25`, with its column's label."""
        name = re.match(r"\s*(?:`([^`]+)`|(\w+))", text)
        return (
            self._labels[key] + text[name.end() :]
            if name and (key := name[1] or name[2]) in self._labels
            else text
        )

    def quoted(self, names: Iterable[str]) -> str:
        """Columns in a sentence that asks the user to change them. The report adds their labels."""
        return joined(map(repr, names))

    @cached_property
    def event(self) -> str:
        """As in "23% had a rearrest"."""
        if not (label := self._data.outcome.label):
            return "the event"
        noun = re.split(r" (?:to|of|for|in|with|within|by|after|or|on) ", label)[0]
        if noun.endswith("ed"):
            return f"the outcome “{label}”"
        if _HAS_ARTICLE.match(label) or _UNCOUNTED.search(noun):
            return label
        return f"{'an' if label[0].lower() in 'aeio' or label.lower().startswith('un') else 'a'} {label}"

    def by(self, horizon: float | None) -> str:
        """As in "had a rearrest within three years", with its leading space. Empty for a yes/no outcome."""
        if horizon is None or pd.isna(horizon):
            return ""
        clock = " at liberty" if self._data.outcome.custody else " at risk" if self._data.has_gaps else ""
        return f" within {span(horizon, self.unit)}{clock}"

    def of_event(self, text: str) -> str:
        """Text with the study's own words for "the event" and "by time 365"."""
        text = _BY_TIME.sub(lambda found: self.by(float(found[1])), text)
        return _THE_EVENT.sub(lambda found: f"{found[1]} {self.event}", text)

    def axis_label(self, text: str) -> str:
        """A figure's label for an axis, a panel or a legend, which may be a column's name."""
        return self._labels.get(text) or self.of_event(text)

    def reworded(self, text: str, to_change: bool = False) -> str:
        """Text from a component that knows only the study's codes: quoted columns, candidates and "the event".

        Where the reader is asked `to_change` a column, its name in the data follows its label.
        """
        coded = {label: name for label, name in self._names.items() if "(" in label and label in text}
        for name, label in self._labels.items():
            if repr(name) in text:
                coded[repr(name)] = f"“{label}” (`{name}`)" if to_change else f"“{label}”"
        return self.of_event(re.sub(_any_of(coded), lambda found: coded[found[0]], text) if coded else text)

    def cited(self, message: str) -> str:
        """A message from a library or a plugin, with its code in backticks, apart from the report's own words."""
        own = self._data.X.columns
        return _CODE.sub(
            lambda found: f"`{found[1]}`" if found[1] and found[1] not in own else found[0], message
        )

    def readable(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A table as its view and its figure get it: with readers' names in the columns that hold names.

        Its `attrs["unit"]` is the unit of time, for `horizon_names`.
        """
        namers: dict[str, Callable[[str], str]] = {
            **dict.fromkeys(["candidate", "instrument", "added"], self.candidate),
            **dict.fromkeys(["column", "item"], self.column),
            **dict.fromkeys(["term", "feature", "features"], self.term),
        }
        frame = frame.copy()
        for position, (key, values) in enumerate(frame.items()):
            if key in namers and values.dtype.kind == "O":
                names = {value: namers[str(key)](value) for value in values if isinstance(value, str)}
                frame.isetitem(position, [names[v] if isinstance(v, str) else v for v in values])
        frame.attrs = {"unit": self.unit}
        return frame


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))


def _distinct(labels: dict[str, str]) -> dict[str, str]:
    """Files often give several columns one label."""
    uses = Counter(labels.values())
    return {
        name: label if uses[label] == 1 else f"{label} ({name})"
        for name, label in labels.items()
        if label != name
    }


def heading(name: object) -> str:
    """The name of a metric, or of a table's column.

    Examples
    --------
    >>> heading("recall"), heading("events_expected")
    ('Sensitivity', 'Events expected')
    """
    if called := re.fullmatch(r"([\w.-]+)\((.*=.*)\)", str(name)):
        return f"{heading(called[1])} ({re.sub('[=_]', ' ', called[2])})"
    specs = (entry.spec for entry in default_registry().entries if entry.spec.name == name)
    text = next((spec.label for spec in specs if spec.kind == "metric"), "") or str(name).replace("_", " ")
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


def capitalised(text: str) -> str:
    """For the start of a sentence. Unlike `str.capitalize`, it leaves the rest alone.

    Examples
    --------
    >>> capitalised("the LSI-R")
    'The LSI-R'
    """
    return text[:1].upper() + text[1:]


def percent(share: float) -> str:
    """Whole numbers, but for shares near 0 or 1.

    Examples
    --------
    >>> percent(0.314), percent(0.0314), percent(0.999), percent(1 - 1e-12)
    ('31%', '3.1%', '99.9%', '100%')
    """
    return f"{share:.{1 if 0 < share < 0.0995 or 0.99 < share < 0.9995 else 0}%}"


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
