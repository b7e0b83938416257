"""What every diagnostic starts from: the tested rows, their predictions and their groups."""

from collections.abc import Callable, Iterator
from functools import cached_property, wraps
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from recidia.arrays import Array
from recidia.errors import cause_of
from recidia.estimators.sample import Sample
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.fits import Fits
from recidia.evaluation.scoring import Measure, ranking_measure
from recidia.observed import Observed

EVERYONE = "everyone"
T = TypeVar("T")


class Cases:
    """`rows` holds the dataset's row behind each out-of-fold prediction, and `tested` each such row once.

    `failed` says why an optional diagnostic is missing, by its name.
    """

    def __init__(self, evaluation: Evaluation, fits: Fits) -> None:
        self.fits = fits
        self.evaluation, self.data, self.settings = evaluation, evaluation.data, evaluation.settings
        self.horizon = self.settings.risk_horizons[-1]
        self.rows = np.concatenate([split.test for split in evaluation.splits])
        self.tested, self._first = np.unique(self.rows, return_index=True)
        self._persons = self.data.persons
        if self._persons is None and len(self.tested) < len(self.rows):
            self._persons = np.arange(len(self.data))
        self._whole: dict[tuple[bool, float | None], Sample] = {}
        self.memory: dict[object, Any] = {}
        self.failed: dict[str, str] = {}

    @cached_property
    def one_row_each(self) -> Array:
        """Each person's first row, tested or not, for methods in which nobody may count twice."""
        persons = self.data.persons
        return np.arange(len(self.data)) if persons is None else np.unique(persons, return_index=True)[1]

    @cached_property
    def too_few(self) -> bool:
        """Whether even the whole study's figures are withheld."""
        sample = self.sample(self.rows, self.horizon)
        return bool(sample.people(sample.known) < sample.min_group)

    @cached_property
    def leader(self) -> Candidate:
        """The best candidate but the baseline, if there is one."""
        return next((c for c in self.evaluation.ranked if not c.is_baseline), self.evaluation.baseline)

    @cached_property
    def instruments(self) -> list[Candidate]:
        return [c for c in self.evaluation.ranked if "instrument" in c.model.spec.provides]

    @cached_property
    def featured(self) -> list[Candidate]:
        """The few candidates that are examined closely."""
        chosen = [self.leader, self.evaluation.best_with_features, *self.instruments[:2]]
        return [candidate for candidate in dict.fromkeys(chosen) if candidate]

    @cached_property
    def headline(self) -> list[Measure]:
        """The ranking's measure, then those that say how well people are told apart."""
        apart = [m for name in ("concordance", "auc") if (m := self.measure(name))]
        return list(dict.fromkeys([ranking_measure(self.settings), *apart]))

    def called(self, label: str) -> str:
        """A candidate's name in a sentence."""
        return "the instrument" if [c.label for c in self.instruments] == [label] else label

    def measure(self, name: str) -> Measure | None:
        """A metric of the study, at the last horizon."""
        return next((m for m in reversed(self.evaluation.measures) if m.metric.name == name), None)

    def predictions(self, candidate: Candidate) -> tuple[Array, Array]:
        """Risks and flags as (horizons, `rows`)."""
        if candidate not in self.memory:
            pooled = self.evaluation.pooled(candidate)
            self.memory[candidate] = pooled.predicted.risk.T.copy(), pooled.flagged.T.copy()
        risk, flagged = self.memory[candidate]
        return risk, flagged

    def risk(self, candidate: Candidate) -> Array:
        """Each row's first risk, as (horizons, `tested`)."""
        return self.predictions(candidate)[0][:, self._first]

    def sample(self, rows: Array, horizon: float | None) -> Sample:
        """Nearly every diagnostic asks for all `rows`, or all that were `tested`, so these are kept."""
        if rows is not self.rows and rows is not self.tested:
            return self._sample(self.data.observed.take(rows), horizon, rows)
        if (key := (rows is self.rows, horizon)) not in self._whole:
            self._whole[key] = self._sample(self.data.observed.take(rows), horizon, rows)
        return self._whole[key]

    def regardless_of_outcome(self, rows: Array) -> Sample:
        """For a figure that needs no outcome, so that everybody counts alike."""
        return self._sample(Observed(self.data.observed.event[rows]), None, rows)

    def _sample(self, observed: Observed, horizon: float | None, rows: Array) -> Sample:
        persons = None if self._persons is None else self._persons[rows]
        return Sample(observed, horizon, persons, self.settings.min_group)

    def groups(self, rows: Array, everyone: bool) -> Iterator[tuple[str, str, Array]]:
        """Column, group, and its members' positions in `rows`. Each column's reference group comes first."""
        if everyone:
            yield "", EVERYONE, np.arange(len(rows))
        for column, labels in self.data.group_labels.items():
            for code, members in by_code(labels.codes[rows]):
                yield column, str(labels.categories[code]), members


def by_code(codes: Array) -> Iterator[tuple[int, Array]]:
    """Each code that occurs, with its positions."""
    counts = np.bincount(codes)
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])
    return ((code, members[code]) for code in np.flatnonzero(counts).tolist())


def as_number(horizon: float | None) -> float:
    return np.nan if horizon is None else horizon


def at_last_horizon(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows at the last horizon, and those that have none."""
    return frame[~(frame["horizon"] < frame["horizon"].max())]


def remembered(compute: Callable[[Cases], T]) -> Callable[[Cases], T]:
    """Compute once for each study."""

    @wraps(compute)
    def recall(cases: Cases) -> T:
        if compute not in cases.memory:
            cases.memory[compute] = compute(cases)
        value: T = cases.memory[compute]
        return value

    return recall


def optional(compute: Callable[[Cases], pd.DataFrame]) -> Callable[[Cases], pd.DataFrame]:
    """For a diagnostic that fits or calls a component: its failure costs this table only."""

    @wraps(compute)
    def attempt(cases: Cases) -> pd.DataFrame:
        try:
            return compute(cases)
        except (Exception, SystemExit) as error:
            cases.failed[compute.__name__] = cause_of(error)
            return pd.DataFrame()

    return remembered(attempt)
