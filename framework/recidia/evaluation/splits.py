"""Who is trained on and who is tested."""

import numpy as np
from attrs import field, frozen

from recidia.arrays import Array, Level
from recidia.cohort.converters import levels_of, moment, naming_keys, one_of, optional_name
from recidia.cohort.dataset import Dataset
from recidia.errors import RecidiaError, listed, suggest
from recidia.estimators.options import number_option, whole_option
from recidia.evaluation.timeline import DAYS_IN, Timeline
from recidia.exhibits import Finding
from recidia.observed import Observed
from recidia.stats.folds import stratified_folds, stratified_holdout

_MOST_SITES = 500
_MOST_SPLITS = 10_000
# For each scheme, the keys that it needs and the keys that it may have.
_KEYS = {
    "kfold": ((), ("folds", "repeats")),
    "holdout": ((), ("test_size", "repeats")),
    "column": (("column", "train"), ("test",)),
    "temporal": (("column", "cutoff"), ("time_unit",)),
    "sites": (("column",), ()),
}
_MEANINGS = {
    "column": "the name of the column by which the rows are divided",
    "train": 'the value of `column` that marks the training rows, as in train = "train"',
    "cutoff": "the first date or year of the test sample",
}


@frozen(eq=False)
class Split:
    """Row positions, and the training rows' outcome, which a temporal split censors at its cut-off.

    `site` names the test sample where one site is left out at a time.
    """

    train: Array
    test: Array
    repeat: int
    train_observed: Observed
    site: str | None = None


@frozen(field_transformer=naming_keys)
class Validation:
    """How candidates are tested. A person's rows are never on both sides.

    Parameters
    ----------
    scheme
        `"kfold"`, `"holdout"`, `"column"` (fixed samples), `"temporal"`, or `"sites"`, which leaves out each
        value of `column` in turn.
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
        For `"temporal"` with no `start`: the unit of `time`, if neither the outcome's `unit` nor its name says.

    Examples
    --------
    >>> Validation("sites", column="district").scheme
    'sites'
    """

    scheme: str = field(default="kfold", validator=one_of(*_KEYS))
    folds: int | None = None
    repeats: int = 1
    test_size: float | None = None
    column: str | None = field(default=None, converter=optional_name)
    train: tuple[Level, ...] = field(default=(), converter=levels_of)
    test: tuple[Level, ...] = field(default=(), converter=levels_of)
    cutoff: float | str | None = field(default=None, converter=moment)
    time_unit: str | None = field(default=None, validator=one_of(None, *DAYS_IN))

    def __attrs_post_init__(self) -> None:
        needed, optional = _KEYS[self.scheme]
        for key in needed:
            if getattr(self, key) in (None, ()):
                raise RecidiaError(f"The validation scheme {self.scheme!r} needs `{key}`, {_MEANINGS[key]}.")
        for scheme, keys in _KEYS.items():
            for key in {*keys[0], *keys[1]} - {*needed, *optional}:
                if getattr(self, key) not in ((1,) if key == "repeats" else (None, ())):
                    raise RecidiaError(
                        f"`{key}` does nothing in the scheme {self.scheme!r}. Remove it, or set `scheme` to {scheme!r}."
                    )
        whole_option("folds", 2 if self.folds is None else self.folds, 2)
        whole_option("repeats", self.repeats)
        if (self.folds or 10 if self.scheme == "kfold" else 1) * self.repeats > _MOST_SPLITS:
            raise RecidiaError(f"The limit is {_MOST_SPLITS:,} splits. Use fewer `folds` or `repeats`.")
        if self.test_size is not None:
            number_option("test_size", self.test_size, 0, 1, "neither")

    def possible(self, dataset: Dataset) -> tuple["Validation", list[Finding]]:
        """This scheme or, where there is only one site to leave out, cross-validation and the reason."""
        if self.scheme != "sites" or np.ptp(self._sites(dataset)[1]):
            return self, []
        text = (
            f"Everyone is at one site in {self.column!r}, so the study cannot say how a model does at another. It was "
            "cross-validated instead. To leave one site out, name a `column` with two or more."
        )
        return Validation(), [Finding("caution", "one_site", text)]

    def splits(self, dataset: Dataset, seed: int) -> list[Split]:
        """The same splits for every candidate. Any that could not be fitted or scored is refused here."""
        observed = dataset.observed
        if self.scheme in ("column", "temporal"):
            train, test, _ = self._samples(dataset)
            trained = self._censored(dataset, train) if self.scheme == "temporal" else observed.take(train)
            splits = [Split(train, test, 0, trained)]
        elif self.scheme == "sites":
            splits = self._by_site(dataset)
        else:
            splits = [
                Split(train, test, repeat, observed.take(train))
                for repeat in range(self.repeats)
                for train, test in self._drawn(dataset, [seed, repeat])
            ]
        for split in splits:
            self._check(split.train_observed, "training", dataset.horizons)
            if split.site is None:  # a small site may have no events, and still counts in the pooled figures
                self._check(observed.take(split.test), "test", dataset.horizons)
        return splits

    def refit(self, dataset: Dataset) -> tuple[Array, Observed]:
        """The rows on which the final model is fitted, and their outcome."""
        rows = self._samples(dataset)[0] if self.scheme == "column" else np.arange(len(dataset))
        return rows, dataset.observed.take(rows)

    def describe(self, dataset: Dataset) -> str:
        """The scheme in plain words."""
        if self.scheme in ("kfold", "holdout"):
            text = (
                f"{self._folds(dataset)}-fold cross-validation"
                if self.scheme == "kfold"
                else f"A random {100 * (self.test_size or 0.2):g}% held out for testing"
            )
            text += f", repeated {self.repeats} times" if self.repeats > 1 else ""
            return text + (", keeping each person's rows together." if dataset.persons is not None else ".")
        if self.scheme == "sites":
            sites = len(np.unique(self._sites(dataset)[1]))
            return f"Each of the {sites} sites in {self.column} was tested in turn, with models fitted on the others."
        train, test, seen = self._samples(dataset)
        if self.scheme == "column":
            sides = f"is {listed(self.train)}", f"is {listed(self.test)}" if self.test else "is anything else"
        else:
            sides = f"is before {self.cutoff}", "is from then on"
        text = (
            f"Trained on the {len(train):,} rows whose {self.column} {sides[0]}, "
            f"and tested on the {len(test):,} whose {self.column} {sides[1]}."
        )
        if self.scheme == "temporal" and self._timeline(dataset).known_at_cutoff() is None:
            text += " Outcomes after the cut-off could not be told apart, so training may have used some."
        elif self.scheme == "temporal":
            text += " Training used only the outcomes observed by the cut-off"
            text += "." if dataset.outcome.start else f", with times in {self._timeline(dataset).unit()}."
        if seen:
            text += f" {seen:,} rows of people who are in the training sample were not tested."
        if neither := len(dataset) - len(train) - len(test) - seen:
            text += f" {neither:,} rows are in neither sample."
        return text

    def _folds(self, dataset: Dataset) -> int:
        return self.folds or (5 if len(dataset) > 10_000 else 10)

    def _drawn(self, dataset: Dataset, seed: list[int]) -> list[tuple[Array, Array]]:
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

    def _samples(self, dataset: Dataset) -> tuple[Array, Array, int]:
        """Training rows, test rows, and how many test rows belonged to people who are trained on."""
        column = dataset.column(str(self.column))
        if self.scheme == "temporal":
            since = self._timeline(dataset).since_cutoff()
            train, test = since < 0, since >= 0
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

    def _sites(self, dataset: Dataset) -> tuple[list[str], Array]:
        column = dataset.column(str(self.column))
        names = [*map(str, column.levels()), "(blank)"]
        return names, column.positions(column.levels()) % len(names)

    def _by_site(self, dataset: Dataset) -> list[Split]:
        """Someone with rows at several sites is left out of training whenever one of those is tested."""
        (names, site), persons = self._sites(dataset), dataset.persons
        if len(present := np.unique(site)) > _MOST_SITES:
            raise RecidiaError(
                f"Leaving one site out takes up to {_MOST_SITES} sites, and {self.column!r} has {len(present):,}. "
                "Name another `column`, or choose another `scheme`."
            )
        splits = []
        for code in present:
            tested = site == code
            train = np.flatnonzero(~(tested if persons is None else np.isin(persons, persons[tested])))
            splits.append(Split(train, np.flatnonzero(tested), 0, dataset.observed.take(train), names[code]))
        return splits

    def _timeline(self, dataset: Dataset) -> Timeline:
        assert self.column is not None and self.cutoff is not None
        unit = dataset.outcome.unit if dataset.outcome.unit in DAYS_IN else None
        return Timeline(dataset, self.column, self.cutoff, self.time_unit or unit)

    def _censored(self, dataset: Dataset, train: Array) -> Observed:
        known = self._timeline(dataset).known_at_cutoff()
        return (dataset.observed if known is None else known).take(train)

    def _check(self, observed: Observed, part: str, horizons: tuple[float, ...]) -> None:
        way = {
            "kfold": "Use fewer `folds`",
            "holdout": "Change `test_size`",
            "column": "Check `train` and `test`",
            "temporal": "Move the `cutoff`",
            "sites": "Merge sites with `recode`",
        }[self.scheme]
        sample = f"{'The' if self.scheme in ('column', 'temporal') else 'A'} {part} sample"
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
