"""Who is trained on and who is tested."""

from typing import TYPE_CHECKING, Any

import numpy as np
from attrs import field, frozen

from recidia.arrays import Array
from recidia.cohort.settings import levels_of, moment, one_of, optional_name, setting
from recidia.errors import RecidiaError, listed, suggest
from recidia.io.dates import day_number, read_date
from recidia.observed import Observed
from recidia.stats.folds import stratified_folds, stratified_holdout

if TYPE_CHECKING:
    from recidia.cohort.dataset import Dataset

_DAYS_IN = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}
_SHORTEST_IN_DAYS = 180  # a follow-up with smaller numbers may well be in another unit
_MOST_SPLITS = 10_000
# For each scheme, the keys that it needs and the keys that it may have.
_KEYS = {
    "kfold": ((), ("folds", "repeats")),
    "holdout": ((), ("test_size", "repeats")),
    "column": (("column", "train"), ("test",)),
    "temporal": (("column", "cutoff"), ("time_unit",)),
}


@frozen(eq=False)
class Split:
    """Row positions, and the training rows' outcome, which a temporal split censors at its cut-off."""

    train: Array
    test: Array
    repeat: int
    train_observed: Observed
    site: str | None = None


@frozen
class Validation:
    """How candidates are tested. A person's rows are never on both sides.

    Parameters
    ----------
    scheme
        `"kfold"`, `"holdout"`, `"column"` (fixed samples) or `"temporal"`.
    folds
        For `"kfold"`: 10, or 5 above 10,000 rows, unless given.
    repeats
        For `"kfold"` and `"holdout"`: how often the split is drawn.
    test_size
        For `"holdout"`: the share of people held out, 0.2 unless given.
    column, train, test
        For `"column"`: the values that mark the samples. `test` defaults to all the others.
    cutoff
        For `"temporal"`: the first date or year of the test sample, in `column`.
    time_unit
        For `"temporal"` with no `start`: the unit of `time`, if its name does not say.
    """

    scheme: str = field(default="kfold", validator=one_of(*_KEYS))
    folds: int | None = None
    repeats: int = 1
    test_size: float | None = None
    column: Any = setting(optional_name, None)
    train: Any = setting(levels_of, ())
    test: Any = setting(levels_of, ())
    cutoff: Any = setting(moment, None)
    time_unit: str | None = field(default=None, validator=one_of(None, *_DAYS_IN))

    def __attrs_post_init__(self) -> None:
        needed, optional = _KEYS[self.scheme]
        for key in needed:
            if getattr(self, key) in (None, ()):
                raise RecidiaError(f"The validation scheme {self.scheme!r} needs `{key}`.")
        for scheme, keys in _KEYS.items():
            for key in {*keys[0], *keys[1]} - {*needed, *optional}:
                if getattr(self, key) not in ((1,) if key == "repeats" else (None, ())):
                    raise RecidiaError(
                        f"`{key}` does nothing in the scheme {self.scheme!r}. Remove it, or set `scheme` to {scheme!r}."
                    )
        for key, value, least in (
            ("folds", 2 if self.folds is None else self.folds, 2),
            ("repeats", self.repeats, 1),
        ):
            if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
                raise RecidiaError(f"`{key}` must be a whole number of {least} or more, not {value!r}.")
        if (self.folds or 10 if self.scheme == "kfold" else 1) * self.repeats > _MOST_SPLITS:
            raise RecidiaError(f"The limit is {_MOST_SPLITS:,} splits. Use fewer `folds` or `repeats`.")
        if self.test_size is not None and not (isinstance(self.test_size, float) and 0 < self.test_size < 1):
            raise RecidiaError(f"`test_size` must be a share between 0 and 1, not {self.test_size!r}.")

    def splits(self, dataset: "Dataset", seed: int) -> list[Split]:
        """The same splits for every candidate. Any that could not be fitted or scored is refused here."""
        observed = dataset.observed
        if self.scheme in ("column", "temporal"):
            train, test, _ = self._samples(dataset)
            trained = self._censored(dataset, train) if self.scheme == "temporal" else observed.take(train)
            splits = [Split(train, test, 0, trained)]
        else:
            splits = [
                Split(train, test, repeat, observed.take(train))
                for repeat in range(self.repeats)
                for train, test in self._drawn(dataset, [seed, repeat])
            ]
        for split in splits:
            self._check(split.train_observed, "training", dataset.horizons)
            self._check(observed.take(split.test), "test", dataset.horizons)
        return splits

    def refit(self, dataset: "Dataset") -> tuple[Array, Observed]:
        """The rows on which the final model is fitted, and their outcome."""
        rows = self._samples(dataset)[0] if self.scheme == "column" else np.arange(len(dataset))
        return rows, dataset.observed.take(rows)

    def describe(self, dataset: "Dataset") -> str:
        """The scheme in plain words."""
        if self.scheme in ("kfold", "holdout"):
            text = (
                f"{self._folds(dataset)}-fold cross-validation"
                if self.scheme == "kfold"
                else f"A random {100 * (self.test_size or 0.2):g}% held out for testing"
            )
            text += f", repeated {self.repeats} times" if self.repeats > 1 else ""
            return text + (", keeping each person's rows together." if dataset.persons is not None else ".")
        train, test, seen = self._samples(dataset)
        if self.scheme == "column":
            sides = f"is {listed(self.train)}", f"is {listed(self.test)}" if self.test else "is anything else"
        else:
            sides = f"is before {self.cutoff}", "is from then on"
        text = (
            f"Trained on the {len(train):,} rows whose {self.column} {sides[0]}, "
            f"and tested on the {len(test):,} whose {self.column} {sides[1]}."
        )
        if self.scheme == "temporal" and self._time_available(dataset) is None:
            text += " Outcomes after the cut-off could not be told apart, so training may have used some."
        elif self.scheme == "temporal":
            text += " Training used only the outcomes observed by the cut-off"
            text += "." if dataset.outcome.start else f", with times in {self._unit(dataset)}."
        if seen:
            text += f" {seen:,} rows of people who are in the training sample were not tested."
        if neither := len(dataset) - len(train) - len(test) - seen:
            text += f" {neither:,} rows are in neither sample."
        return text

    def _folds(self, dataset: "Dataset") -> int:
        return self.folds or (5 if len(dataset) > 10_000 else 10)

    def _drawn(self, dataset: "Dataset", seed: list[int]) -> list[tuple[Array, Array]]:
        event, persons = dataset.observed.event, dataset.persons
        if self.scheme == "holdout":
            return [stratified_holdout(event, persons, self.test_size or 0.2, seed)]
        folds = self._folds(dataset)
        for label, kind in ((1, "had the event"), (0, "did not have the event"))[
            : 1 if dataset.horizons else 2
        ]:
            people = (event == label).sum() if persons is None else len(np.unique(persons[event == label]))
            if people < folds:
                way = f"Set `folds` to {people} or fewer, or add" if people > 1 else "Add"
                raise RecidiaError(
                    f"Only {people} people {kind}, which is too few for {folds} folds. {way} data."
                )
        return stratified_folds(event, persons, folds, seed)

    def _samples(self, dataset: "Dataset") -> tuple[Array, Array, int]:
        """Training rows, test rows, and how many test rows belonged to people who are trained on."""
        column = dataset.column(self.column)
        if self.scheme == "temporal":
            moments, cutoff, _ = self._timeline(dataset)
            train, test = moments < cutoff, moments >= cutoff
        else:
            for value in (*self.train, *self.test):
                if not column.holds([value]).any():
                    raise RecidiaError(
                        f"Nobody in the cohort has {value!r} in {self.column!r}. {suggest(value, column.levels())}"
                    )
            train = column.holds(self.train)
            test = column.holds(self.test) if self.test else ~train & ~column.blank
            if (train & test).any():
                raise RecidiaError("`train` and `test` share a value. Give each value to one of them.")
        # Taking such people out of training instead would remove exactly those who came back.
        persons = dataset.persons
        seen = test & (False if persons is None else np.isin(persons, persons[train]))
        return np.flatnonzero(train), np.flatnonzero(test & ~seen), int(seen.sum())

    def _timeline(self, dataset: "Dataset") -> tuple[Array, float, bool]:
        """Each row's moment, the cut-off on the same scale, and whether that scale is dates."""
        column = dataset.column(self.column)
        if not column.is_dates():
            if isinstance(self.cutoff, str) and not self.cutoff.isdecimal():
                raise RecidiaError(
                    f"`cutoff` is {self.cutoff!r}, but {self.column!r} holds no dates. For years, give a number."
                )
            return column.numbers("A temporal split needs dates or years."), float(self.cutoff), False
        if np.isnan(day := self._cutoff_day(column.day_first)):
            raise RecidiaError(f"`cutoff` must be a date such as 2020-12-31, or a year, not {self.cutoff!r}.")
        return column.dates(), day, True

    def _cutoff_day(self, day_first: bool | None) -> float:
        text = str(self.cutoff)
        is_year = text.isdecimal() and len(text) == 4
        return day_number(int(text), 1, 1) if is_year else read_date(text, day_first, "`cutoff`")

    def _time_available(self, dataset: "Dataset") -> Array | None:
        """For how long each row had been observed at the cut-off, if that is known."""
        moments, cutoff, is_dated = self._timeline(dataset)
        if dataset.observed.time is None:
            return None
        if dataset.start_days is not None:
            day = cutoff if is_dated else self._cutoff_day(None)
            return None if np.isnan(day) else np.maximum(day - dataset.start_days, 0)
        by_period = len(dataset.outcome.flags) > 1
        if not self.time_unit and (by_period or not is_dated):
            return None
        # Of a release year, only its end is certain.
        days = cutoff - moments if is_dated else (cutoff - moments - 1) * _DAYS_IN["years"]
        available = np.maximum(days, 0) / _DAYS_IN[self._unit(dataset)]
        return np.asarray(np.floor(available + 0.01) if by_period else available)

    def _unit(self, dataset: "Dataset") -> str:
        """Months taken for days would let outcomes from after the cut-off into training."""
        if self.time_unit:
            return self.time_unit
        name = dataset.outcome.time
        named = [unit for unit in _DAYS_IN if unit.removesuffix("s") in name.lower()]
        if len(named) == 1:
            return named[0]
        if np.max(dataset.y["time"]) < _SHORTEST_IN_DAYS:
            raise RecidiaError(
                f"A temporal split must know the unit of {name!r}, to leave out outcomes from after the cut-off. "
                f"Set `time_unit` to one of {listed(_DAYS_IN)}."
            )
        return "days"

    def _censored(self, dataset: "Dataset", train: Array) -> Observed:
        observed, available = dataset.observed.take(train), self._time_available(dataset)
        if available is None or observed.time is None:
            return observed
        limit = available[train]
        return Observed(observed.event * (observed.time <= limit), np.minimum(observed.time, limit))

    def _check(self, observed: Observed, part: str, horizons: tuple[float, ...]) -> None:
        way = {
            "kfold": "Use fewer `folds`",
            "holdout": "Change `test_size`",
            "column": "Check `train` and `test`",
            "temporal": "Move the `cutoff`",
        }[self.scheme]
        sample = f"{'A' if self.scheme in ('kfold', 'holdout') else 'The'} {part} sample"
        if not len(observed):
            raise RecidiaError(f"{sample} is empty. {way}.")
        if not observed.event.any() or (observed.time is None and observed.event.all()):
            raise RecidiaError(f"{sample} has {'only' if observed.event.any() else 'no'} events. {way}.")
        if observed.time is None:
            return
        if observed.time.max() < horizons[-1]:
            raise RecidiaError(
                f"{sample} has nobody followed to the horizon {horizons[-1]:g}: its longest follow-up is "
                f"{observed.time.max():g}. {way}, or choose earlier `horizons`."
            )
        if part == "training" and observed.time[observed.event > 0].min() > horizons[0]:
            raise RecidiaError(
                f"{sample} has no event by the horizon {horizons[0]:g}. Choose later `horizons`."
            )
