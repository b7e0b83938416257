"""Reads the people to be scored: one row for each record, with what is wrong with it."""

from collections.abc import Iterator, Mapping
from os import PathLike
from typing import TypeAlias

import pandas as pd
from attrs import frozen

from recidia.arrays import Array
from recidia.cohort.definitions import Records
from recidia.cohort.records.later import Histories
from recidia.cohort.settings import ELAPSED
from recidia.errors import RecidiaError
from recidia.exhibits import Finding
from recidia.io.table import Table
from recidia.saving.stored_model import StoredModel
from recidia.scoring.newcomers import Newcomers, Problems

Data: TypeAlias = pd.DataFrame | str | PathLike[str]
RecordTables: TypeAlias = Mapping[str, Data | Records] | None


@frozen(eq=False)
class People:
    """Some records. `after` is the time already spent event-free, where the model's curves must allow for it."""

    ids: pd.Series | None
    X: pd.DataFrame
    after: Array | None
    problems: Problems

    def take(self, rows: Array) -> "People":
        problems = Problems(0)
        problems.text, problems.withheld = self.problems.text[rows], self.problems.withheld[rows]
        ids = None if self.ids is None else self.ids.iloc[rows]
        return People(ids, self.X.iloc[rows], None if self.after is None else self.after[rows], problems)


class Intake:
    """Iterate over it for the people in order, in parts of bounded size. Then ask for its `findings`."""

    def __init__(
        self, model: StoredModel, data: Data, after: str | None = None, records: RecordTables = None
    ) -> None:
        if not isinstance(data, pd.DataFrame | str | PathLike):
            raise RecidiaError(f"Give a pandas DataFrame or the path of a file, not {type(data).__name__}.")
        self.model, self.data, self.after = model, data, after
        self._takes_elapsed = ELAPSED in model.predictor.columns
        self._names = [name for name in model.predictor.columns if name != ELAPSED]
        self._check_after()
        self._histories = Histories.open(model.schema, self._names, data, records)
        self._newcomers = Newcomers(model)
        self.rows = self._troubled = self._withheld = 0

    def __iter__(self) -> Iterator[People]:
        for raw in filter(len, self._raw_parts()):
            people = self._people(raw)
            yield people  # scoring may add problems
            self.rows += len(raw)
            self._troubled += int((people.problems.text != "").sum())
            self._withheld += int(people.problems.withheld.sum())
        if not self.rows:
            raise RecidiaError("The data hold no rows to score.")

    def findings(self) -> list[Finding]:
        found = [*self.model.findings, *self._histories.findings, *self._newcomers.findings()]
        if self._troubled:
            no_risk = f", and {self._withheld:,} of them got no risk" if self._withheld else ""
            text = f"{self._troubled:,} of {self.rows:,} rows have a problem{no_risk}. See the last column."
            found.append(Finding("caution", "problem_rows", text))
        return found

    def _check_after(self) -> None:
        if not isinstance(self.after, str | None):
            raise RecidiaError(
                f"`after` must name the column with each person's time so far, not {self.after!r}."
            )
        if self.after is None and self._takes_elapsed:
            raise RecidiaError(
                "This model's risks depend on the time that has passed since the start. Name the column that holds "
                "it with `after`, or --after. It is 0 for someone who has just started."
            )
        if self.after is not None and not self.model.predictor.horizons:
            raise RecidiaError("This model predicts whether, not when, so it takes no `after`.")

    def _raw_parts(self) -> Iterator[pd.DataFrame]:
        if isinstance(self.data, pd.DataFrame):
            return iter([self.data])
        schema, names = self.model.schema, [*self._histories.inputs, *filter(None, [self.after])]
        parts = schema.read_chunks(self.data, names, schema.where_columns)
        if not self._histories.active:
            return parts
        # Whether ids match those of the records is judged on all rows at once.
        whole = pd.concat(every := list(parts))
        whole.attrs = every[0].attrs
        return iter([whole])

    def _people(self, raw: pd.DataFrame) -> People:
        schema, problems = self.model.schema, Problems(len(raw))
        so_far = None if self.after is None else Table.of(raw, schema.options.decimal).column(self.after)
        times = (
            None if so_far is None else so_far.numbers("`after` needs times, in the unit of the horizons.")
        )
        raw, unplaced = self._histories.add(raw, times)
        problems.add(unplaced, "no id or start date, so no history", withhold=True)
        X = schema.prepare(raw, self._names)
        if self._names:
            problems.add(X.isna().all(axis=1).to_numpy() & ~unplaced, "every feature is blank", withhold=True)
        for condition, rows in schema.unmet(raw).items():
            problems.add(rows & ~problems.withheld, f"the study covered only people with {condition}")
        if so_far is not None and times is not None:
            # A study with one landmark counts its curves from there.
            landmarks = schema.outcome.landmarks
            origin = landmarks[0] if isinstance(landmarks, tuple) and len(landmarks) == 1 else 0
            so_far.refuse(
                ~(times >= origin) & ~problems.withheld,
                f"must hold a time of {origin:g} or more for `after`, and has",
                "Fill in how long each person has been event-free.",
            )
            if self._takes_elapsed:
                X[ELAPSED], times = times, None
            else:
                times = times - origin
        self._newcomers.add(X, problems)
        return People(raw[schema.id] if schema.id in raw.columns else None, X, times, problems)
