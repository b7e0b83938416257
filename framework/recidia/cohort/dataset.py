"""A cohort, validated once."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from copy import copy, deepcopy
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from attrs import asdict, evolve

from recidia.arrays import Array, Level
from recidia.cohort.checks import check_settings
from recidia.cohort.converters import Groups, Missing, Names, Recode
from recidia.cohort.definitions import Definitions, Derived, Records, Rows, named_in
from recidia.cohort.followed import Outcomes
from recidia.cohort.groups import MIN_GROUP, group_labels, reference_first
from recidia.cohort.layouts import check_layout
from recidia.cohort.notebook import dataset_html
from recidia.cohort.outcomes import check_classes, read_outcomes, settle_horizons
from recidia.cohort.persons import person_codes
from recidia.cohort.records.building import derived_again, in_words, join_records, placed_rows
from recidia.cohort.records.outcome import outcomes_from
from recidia.cohort.review import review
from recidia.cohort.schema import Schema
from recidia.cohort.selection import Selector
from recidia.cohort.settings import ELAPSED, Features, Options, Outcome, elapsed_feature
from recidia.cohort.slices import Slices, time_at_risk
from recidia.cohort.source import Log, open_source
from recidia.cohort.weights import repeated, weighed
from recidia.errors import RecidiaError
from recidia.files import sha256_of
from recidia.io.column import Column
from recidia.io.table import Table
from recidia.levels import distinct_levels, level_key
from recidia.observed import Observed


class Dataset:
    """The people of a study, their features and their outcome.

    Parameters
    ----------
    source
        A frame, which is never changed, or the path of a CSV, Excel, Stata, SPSS, SAS or Parquet file.
    outcome, features
        What is predicted, and from what. A study of an existing instrument needs no features.
    id
        The column that identifies a person. A person's rows stay together in every split.
    groups, reference
        Columns to audit, with a list for crossed ones, and the level that others are measured against.
    where
        Conditions that every kept row meets, after `missing` and `recode`.
    missing, recode
        Missing codes, for all features or by column, and by column, new values for old ones.
    encoding, sheet, decimal, day_first
        For a file that does not show them: its text encoding, sheet, decimal mark and order of dates.
    simulated
        Labels the data as simulated wherever they appear.
    weight, count
        The column of sampling weights, and the column that says how many people a row stands for. `count=False`
        says that each row is one person, whatever the data look like.
    table
        The table to read from a database or an `.rda` file.
    labels
        By column, the name that readers see. These add to the file's own variable labels.
    records, derived
        By name, tables of dated `Records`, and columns to derive from them as of each row's start, such as
        `{"priors": {"count": "charges"}}`. Derived columns can be used wherever the data's own can.

    Attributes
    ----------
    X, observed, y, horizons
        Features as floats or Categoricals, with gaps still missing, and the outcome.
    causes
        By cause code, the value that the data have for it. The event is 1.
    ids, persons, source_rows, start_days
        For each row: its id; its person's code, if anyone has two rows; its position in the input; and the day
        on which its time starts, counted from 1970. With landmarks or a `count`, input rows repeat.
    landmarks, elapsed
        With `entry`, `intervals` or `landmarks`, the time from which each row is predicted, and if that
        varies, the name of the feature that holds it.
    has_gaps
        Whether time between slices or in custody was left out, so that horizons are time at risk.
    slices
        With `entry` or `intervals`, a dataset with a row for each slice, for counting-process fits.
    group_labels
        By name, each row's group. The reference group is the first category.
    cohort, findings
        How the cohort came about, and what a reader should know about it.
    definitions
        With `records`, each derived column and the outcome in plain words.

    Examples
    --------
    One person is assessed again on day 100 and rearrested on day 250. The other is followed for 400 days.

    >>> import pandas as pd
    >>> import recidia as rc
    >>> rows = pd.DataFrame({"id": [1, 1, 2], "day": [100, 250, 400], "arrest": [0, 1, 0], "score": [3, 7, 2]})
    >>> outcome = rc.Outcome("arrest", time="day", intervals=True, landmarks=[0, 180], horizons=100)
    >>> data = rc.Dataset(rows, outcome, rc.Features("score"), id="id")
    >>> data.X.join(data.y)
       score  time elapsed   time  event
    0    3.0           0.0  250.0      1
    1    7.0         180.0   70.0      1
    2    2.0           0.0  400.0      0
    3    2.0         180.0  220.0      0
    """

    def __init__(
        self,
        source: pd.DataFrame | str | PathLike[str],
        outcome: Outcome,
        features: Features | None = None,
        *,
        id: str | None = None,
        groups: Groups = (),
        where: Names = (),
        missing: Missing = (),
        recode: Recode = None,
        reference: Mapping[str, Level] | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
        day_first: bool | None = None,
        simulated: bool = False,
        weight: str | None = None,
        count: str | Literal[False] | None = None,
        table: str | None = None,
        labels: Mapping[str, str] | None = None,
        records: Mapping[str, Records] | None = None,
        derived: Mapping[str, Derived | Mapping[str, object]] | None = None,
    ) -> None:
        if not isinstance(outcome, Outcome) or not isinstance(features, Features | None):
            raise RecidiaError(
                "Give `outcome=rc.Outcome(event=...)` and `features=rc.Features(numeric=[...])`."
            )
        options = Options(
            id=id, groups=groups, where=where, missing=missing, recode=recode, reference=reference,
            encoding=encoding, sheet=sheet, decimal=decimal, day_first=day_first, simulated=simulated,
            weight=weight, count=count, table=table, labels=labels,
        )  # fmt: skip
        located = Definitions(records, derived)
        schema = Schema(outcome, features or Features(), options, definitions=located.without_files())
        self._build(source, schema, located, first_use=True)

    @classmethod
    def from_schema(
        cls, schema: Schema, source: Rows, records: Mapping[str, Rows | Records] | None = None
    ) -> "Dataset":
        """A later cohort, with the levels and labels of an earlier one."""
        dataset = cls.__new__(cls)
        dataset._build(source, schema, schema.definitions.from_files(records), first_use=False)
        return dataset

    def _build(self, given: Rows, schema: Schema, located: Definitions, first_use: bool) -> None:
        check_settings(schema)
        options, log = schema.options, Log()
        self.outcome, self.features, self.simulated = schema.outcome, schema.features, options.simulated
        self.path = Path(given).expanduser().absolute() if isinstance(given, str | PathLike) else None
        self._source = source = open_source(given, schema, is_later=not first_use)
        self._levels, self._is_strict = dict(schema.levels), first_use
        self._ids = None
        if options.id is not None:
            ids = source.table.raw(options.id) if self.path is None else source.table.text(options.id)
            self._ids = ids.rename(options.id)

        log.count("Rows read", len(source.table), self.path.name if self.path else "")
        for kind, skipped in source.table.codebook.skipped.items():
            log.count(f"Skipped: {kind}", skipped)
        records = join_records(source, located, self.path, log)
        self._source = source = records.source
        self.record_files = {
            name: Path(each.path)
            for name, each in located.tables.items()
            if isinstance(each.path, str | PathLike)
        }
        rows = placed_rows(records, self._rows_meeting(options.where, log), log)
        outcomes = (
            outcomes_from(records, rows, log) if self.outcome.records else read_outcomes(source, rows, log)
        )
        self.definitions, self._endings = in_words(records), records.endings
        if records.tables:
            outcomes = outcomes.of_people(records.person[outcomes.rows])
        elif self._ids is not None:
            outcomes = outcomes.of_people(person_codes(self._ids.iloc[outcomes.rows]))
        if first_use:
            check_layout(source, outcomes, log)
        outcomes = weighed(source, outcomes, log)
        self.has_gaps, slices = records.clock is not None, None
        if self.outcome.has_landmarks:
            joined = Slices.of(source, outcomes, log)
            outcomes, self.has_gaps = joined.at_landmarks(source, log), self.has_gaps or joined.has_gaps
            outcomes = derived_again(records, outcomes)
            if self.outcome.entry or self.outcome.intervals:
                slices = repeated(source, derived_again(records, joined.outcomes))
        outcomes = repeated(source, outcomes)
        check_classes(outcomes.observed, self.outcome)

        if first_use:
            self.features = _with_elapsed(schema.features, outcomes.landmark)
            self._learn_levels(outcomes, slices or outcomes)
        self._log = log
        self._settle(outcomes, slices)

    def _settle(self, outcomes: Outcomes, slices: Outcomes | None) -> None:
        """Everything that follows from which rows are in the cohort."""
        log = deepcopy(self._log)
        self.horizons = settle_horizons(outcomes.observed, self.outcome, log)
        if slices is not None and slices.observed.person is not None:
            log.count("Slices of follow-up", len(slices.rows))
        log.count("Rows in the cohort", len(outcomes.rows), self._what_a_row_is())
        self._take(outcomes)
        review(self, self._source, log)
        self.cohort, self.findings = log.frame(), log.findings
        self.slices = None if slices is None else self._view(slices, _without_elapsed(self.features))

    def _take(self, outcomes: Outcomes) -> None:
        """Line everything up with these rows."""
        options = self._source.schema.options
        self._outcomes, self.causes = outcomes, dict(outcomes.causes)
        self.source_rows, self.observed, self.start_days = outcomes.rows, outcomes.observed, outcomes.start
        self.persons, self.landmarks = outcomes.observed.person, outcomes.landmark
        self.ids = None if self._ids is None else self._ids.iloc[outcomes.rows].reset_index(drop=True)
        self.elapsed = elapsed_feature(self.outcome, self.features)
        self.feature_sets = {name: list(columns) for name, columns in self.features.sets.items()}
        self.X = self._typed(self.features.names)
        self.group_labels = {
            " × ".join(names): group_labels(
                [self.column(name) for name in names], options.reference, self._rules.scales, self._is_strict
            )
            for names in options.groups
        }

    def _view(self, outcomes: Outcomes, features: Features) -> "Dataset":
        """The same data on other rows."""
        view = copy(self)
        view.features, view.slices, view._is_strict = features, None, False
        view._take(outcomes)
        return view

    def _what_a_row_is(self) -> str:
        if self.outcome.has_landmarks:
            return "A row for each person at risk at each landmark"
        return "A row for each person counted" if self._source.schema.options.count else ""

    def without(self, rows: Array, step: str) -> "Dataset":
        """The cohort less the rows of a mask, which `cohort` counts under `step`."""
        rest = copy(self)
        rest._log, rest._is_strict = deepcopy(self._log), False
        rest._log.count(step, int(rows.sum()))
        outcomes = self._outcomes.take(~rows).of_people(self._outcomes.people[~rows])
        check_classes(outcomes.observed, self.outcome)
        slices = None if self.slices is None else self.slices._outcomes
        if slices is not None and slices.first is not None and outcomes.first is not None:
            kept = np.isin(slices.first, outcomes.first)
            slices = slices.take(kept).of_people(slices.people[kept])
        rest._settle(outcomes, slices)
        return rest

    def observed_on(self, day: float) -> Observed:
        """The outcome as it was known on a day, counted from 1970. It needs `start`."""
        if self._endings is not None:
            return self._endings.observed_on(day, self._outcomes)
        assert self.start_days is not None
        return self.observed.until(self.time_at_risk(np.maximum(day - self.start_days, 0)))

    def with_common_references(self, min_group: int) -> "Dataset":
        """The same cohort, in which no feature's default reference level has fewer than `min_group` people."""
        if min_group <= MIN_GROUP or self._source.is_later:
            return self
        levels = self._levels | self._nominal_levels(self._outcomes, min_group)
        if levels == self._levels:
            return self
        other = copy(self)
        other._levels = levels
        vars(other).pop("fingerprint", None)
        other._settle(self._outcomes, None if self.slices is None else self.slices._outcomes)
        return other

    def time_at_risk(self, span: Array) -> Array:
        """For each row, how much of a stretch of calendar time from its landmark counts on the clock of `time`."""
        if self.slices is None or not self.has_gaps:
            return span
        return np.where(np.isinf(span), span, time_at_risk(self.slices._outcomes, self._outcomes, span))

    @property
    def first_assessed(self) -> "Dataset | None":
        """The same rows and outcomes, with every column as in the person's first slice. None if that is no change."""
        first = self._outcomes.first
        if first is None or np.array_equal(first, self.source_rows):
            return None
        return self._view(evolve(self._outcomes, rows=first, derived=None), self.features)

    @property
    def labels(self) -> dict[str, str]:
        """By column, the name that readers see, where the study or the file gives one."""
        table = self._source.table
        of_file = {
            name: table.variable_label(name) for name in (*self._source.spellings.values(), *table.names)
        }
        return {name: label for name, label in of_file.items() if label} | self._source.schema.options.labels

    def __len__(self) -> int:
        return len(self.source_rows)

    def __repr__(self) -> str:
        counts = f"{len(self):,} rows, {self.observed.event.sum():,} events, {self.X.shape[1]} features"
        return f"<Dataset: {counts}{', simulated' if self.simulated else ''}>"

    def _repr_html_(self) -> str:
        return dataset_html(repr(self).strip("<>"), self.X, self.labels, self.cohort, self.findings)

    @property
    def y(self) -> Array | pd.DataFrame:
        """The outcome in the form that `fit` takes."""
        return self.observed.as_y()

    @property
    def schema(self) -> Schema:
        """What a saved model keeps. It covers the features, and the columns asked for so far."""
        return self._source.describe(self._rules)

    def column(self, name: str) -> Column:
        """Any column's kept rows, after `missing` and `recode`, to be read as numbers, dates or levels."""
        return self._column_of(self._outcomes, name)

    def columns(self, names: Iterable[str]) -> pd.DataFrame:
        """Any columns' kept rows, never imputed: features as in `X`, numbers as floats, text as Categorical."""
        names = [names] if isinstance(names, str) else list(names)
        others = self._typed([name for name in names if name not in self.X])
        for name, values in others.select_dtypes("category").items():
            if name != self._rules.id:
                self._levels.setdefault(str(name), list(values.cat.categories))
        columns = {name: (self.X if name in self.X else others)[name] for name in names}
        return pd.DataFrame(columns, index=self.X.index)

    def to_frame(self) -> pd.DataFrame:
        """The cohort as the models get it, before imputation: the id, the features, `time` and `event`.

        `event` is 2 or more for a competing event. A study with landmarks or weights has those columns too.
        """
        observed = self.observed
        outcome = {
            "landmark": None if self.elapsed else self.landmarks,
            "weight": observed.weight,
            "time": observed.time,
            "event": observed.status,
        }
        parts = [
            self.ids,
            self.X,
            pd.DataFrame({key: part for key, part in outcome.items() if part is not None}),
        ]
        frame = pd.concat([part for part in parts if part is not None], axis="columns")
        for name in frame.columns[frame.columns.duplicated()]:
            raise RecidiaError(
                f"The outcome is written as {name!r}, which is also a feature's name. Rename it."
            )
        return frame

    def select(self, expression: str) -> Array:
        """Which kept rows meet a condition, written as in `where`."""
        if self.landmarks is not None and {ELAPSED, *self._rules.definitions.derived} & {
            *named_in([expression])
        }:
            return Selector(self.column, self._rules.scales, strict=False).select(
                expression, np.arange(len(self))
            )
        distinct, position = np.unique(self.source_rows, return_inverse=True)
        return self._selector().select(expression, distinct)[position]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the settings and of every cell, since candidates may ask for any column."""
        schema, levels = self._source.schema, [self._levels.get(name) for name in self.features.names]
        digest = hashlib.sha256(json.dumps([asdict(schema), levels]).encode())
        tables = [self._source.table]
        if schema.definitions.tables:  # a study sees no more of the records than the cohort took from them
            tables += [
                Table(pd.DataFrame(self.y)),
                Table(self.cohort),
                *filter(None, [self._outcomes.derived]),
            ]
        for piece in (piece for table in tables for piece in table.content()):
            digest.update(piece)
        for piece in self._endings.content() if self._endings else ():  # a temporal split reads these again
            digest.update(piece)
        return digest.hexdigest()

    @cached_property
    def file_hash(self) -> str | None:
        """The SHA-256 of the file, if the data came from one."""
        return None if self.path is None else sha256_of(self.path)

    @property
    def _rules(self) -> Schema:
        return evolve(self._source.schema, features=self.features, levels=dict(self._levels))

    def _column_of(self, outcomes: Outcomes, name: str) -> Column:
        if name == ELAPSED and outcomes.landmark is not None:
            return Table.of(pd.DataFrame({ELAPSED: outcomes.landmark})).column(ELAPSED)
        if outcomes.derived is not None and name in outcomes.derived:
            return self._source.schema.cleaned(outcomes.derived, name)[0]
        return self._source.column(name).take(outcomes.rows)

    def _selector(self) -> Selector:
        return Selector(self._source.column, self._rules.scales, not self._source.is_later)

    def _typed(self, names: Iterable[str]) -> pd.DataFrame:
        rules = self._rules
        columns = {name: rules.typed(self.column(name)) for name in names}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)))

    def _rows_meeting(self, conditions: Sequence[str], log: Log) -> Array:
        rows, selector = np.arange(len(self._source.table)), self._selector()
        for expression in conditions:
            meets = selector.select(expression, rows)
            if not meets.any():
                raise RecidiaError(f"No row is left after the condition {expression!r}. Check `where`.")
            # A condition on the id may list people, and the cohort table is passed on.
            shown = f"A condition on {self._rules.id}" if self._rules.names_id(expression) else expression
            log.steps.append(("Left out by where", int((~meets).sum()), shown))
            rows = rows[meets]
        return rows

    def _nominal_levels(self, outcomes: Outcomes, min_group: int) -> dict[str, list[Level]]:
        reference, person = self._source.schema.options.reference, outcomes.observed.person
        return {
            name: reference_first(self._column_of(outcomes, name), reference, True, person, min_group)
            for name in self.features.nominal
        }

    def _learn_levels(self, outcomes: Outcomes, with_later_slices: Outcomes) -> None:
        self._levels |= self._nominal_levels(outcomes, MIN_GROUP)
        for name in (name for name, levels in self.features.ordered.items() if not levels):
            column = self._column_of(with_later_slices, name)
            missing = {column.key(code) for code in self._rules.missing_codes(name)}
            order = distinct_levels(self._source.table.order(name))
            order = [level for level in order if level_key(level) not in missing]
            if not order or (column.positions(order)[~column.blank] < 0).any():
                column.numbers("To make it ordinal, list its levels from lowest to highest.")
                codes = np.unique(column.numbers()[~column.blank])
                order = distinct_levels(column.labels.get(level_key(code), code) for code in codes)
            self._levels[name] = order


def _with_elapsed(features: Features, landmark: Array | None) -> Features:
    """Risk changes with the time spent free of the event, so models get it wherever it varies."""
    if landmark is None or not np.ptp(landmark) or not features.names or ELAPSED in features.names:
        return features
    sets = {name: (*columns, ELAPSED) for name, columns in features.sets.items()}
    return evolve(features, numeric=(*features.numeric, ELAPSED), sets=sets)


def _without_elapsed(features: Features) -> Features:
    return evolve(features, numeric=[name for name in features.numeric if name != ELAPSED], sets=None)
