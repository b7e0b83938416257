"""A cohort, validated once."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from attrs import asdict, evolve

from recidia.arrays import Array
from recidia.cohort.checks import check_settings
from recidia.cohort.groups import group_labels, reference_first
from recidia.cohort.outcomes import read_outcomes, settle_horizons
from recidia.cohort.persons import person_codes
from recidia.cohort.review import review
from recidia.cohort.schema import Schema
from recidia.cohort.selection import Selector
from recidia.cohort.settings import Features, Options, Outcome
from recidia.cohort.source import Log, open_source
from recidia.errors import RecidiaError
from recidia.io.column import Column
from recidia.levels import distinct_levels, level_key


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

    Attributes
    ----------
    X, observed, y, horizons
        Features as floats or Categoricals, with gaps still missing, and the outcome.
    ids, persons, source_rows, start_days
        For each kept row: its id; its person's code, if any id repeats; its position in the input; and the
        date of `start`, in days since 1970.
    group_labels
        By name, each row's group. The reference group is the first category.
    cohort, findings
        How the cohort came about, and what a reader should know about it.
    """

    def __init__(
        self,
        source: pd.DataFrame | str | PathLike[str],
        outcome: Outcome,
        features: Features | None = None,
        *,
        id: str | None = None,
        groups: str | Sequence[str | Sequence[str]] = (),
        where: str | Sequence[str] = (),
        missing: Sequence[Any] | Mapping[str, Any] = (),
        recode: Mapping[str, Mapping[Any, Any]] | None = None,
        reference: Mapping[str, Any] | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
        day_first: bool | None = None,
        simulated: bool = False,
        weight: str | None = None,
        count: str | Literal[False] | None = None,
        table: str | None = None,
        labels: Mapping[str, str] | None = None,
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
        self._build(source, Schema(outcome, features or Features(), options), first_use=True)

    @classmethod
    def from_schema(cls, schema: Schema, source: pd.DataFrame | str | PathLike[str]) -> "Dataset":
        """A later cohort, with the levels and labels of an earlier one."""
        dataset = cls.__new__(cls)
        dataset._build(source, schema, first_use=False)
        return dataset

    def _build(self, given: Any, schema: Schema, first_use: bool) -> None:
        check_settings(schema)
        options, log = schema.options, Log()
        self.outcome, self.features, self.simulated = schema.outcome, schema.features, options.simulated
        self.feature_sets = {name: list(columns) for name, columns in schema.features.sets.items()}
        self.path = Path(given).expanduser().absolute() if isinstance(given, str | PathLike) else None
        self._source = open_source(given, schema, is_later=not first_use)
        self._levels = dict(schema.levels)

        outcomes = read_outcomes(self._source, self._rows_meeting(options.where, log), log)
        self.source_rows, self.observed, self.start_days = outcomes.rows, outcomes.observed, outcomes.start
        self.horizons = settle_horizons(self.observed, self.outcome, log)
        log.count("Rows in the cohort", len(self))

        if first_use:
            self._learn_levels()
        self.X = self._typed(self.features.names)
        self.group_labels = {
            " × ".join(names): group_labels(
                [self.column(name) for name in names], options.reference, self._rules.scales, first_use
            )
            for names in options.groups
        }
        self.ids = self.persons = None
        if options.id is not None:
            table = self._source.table
            ids = table.raw(options.id) if self.path is None else table.text(options.id)
            self.ids = ids.iloc[self.source_rows].reset_index(drop=True).rename(options.id)
            self.persons = person_codes(self.ids)
        review(self, self._source, log)
        self.cohort, self.findings = log.frame(), log.findings

    def __len__(self) -> int:
        return len(self.source_rows)

    def __repr__(self) -> str:
        counts = f"{len(self):,} rows, {self.observed.event.sum():,} events, {self.X.shape[1]} features"
        return f"<Dataset: {counts}{', simulated' if self.simulated else ''}>"

    @property
    def y(self) -> Any:
        """The outcome in the form that `fit` takes."""
        return self.observed.as_y()

    @property
    def schema(self) -> Schema:
        """What a saved model keeps. It covers the features, and the columns asked for so far."""
        table, rules = self._source.table, self._rules
        labels = {name: table.labels(name) for name in self._source.cleaned if name != rules.id}
        return evolve(
            rules, labels={name: found for name, found in labels.items() if found} | {**rules.labels}
        )

    def column(self, name: str) -> Column:
        """Any column's kept rows, after `missing` and `recode`, to be read as numbers, dates or levels."""
        return self._source.column(name).take(self.source_rows)

    def columns(self, names: Iterable[str]) -> pd.DataFrame:
        """Any columns' kept rows, never imputed: features as in `X`, numbers as floats, text as Categorical."""
        names = [names] if isinstance(names, str) else list(names)
        others = self._typed([name for name in names if name not in self.X])
        for name, values in others.select_dtypes("category").items():
            if name != self._rules.id:
                self._levels.setdefault(name, list(values.cat.categories))
        columns = {name: (self.X if name in self.X else others)[name] for name in names}
        return pd.DataFrame(columns, index=self.X.index)

    def select(self, expression: str) -> Array:
        """Which kept rows meet a condition, written as in `where`."""
        return self._selector().select(expression, self.source_rows)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the settings and of every cell, since candidates may ask for any column."""
        schema, levels = self._source.schema, [self._levels.get(name) for name in self.features.names]
        digest = hashlib.sha256(
            json.dumps([asdict(schema), asdict(self._source.table.notes), levels]).encode()
        )
        self._source.table.add_to(digest)
        return digest.hexdigest()

    @cached_property
    def file_hash(self) -> str | None:
        """The SHA-256 of the file, if the data came from one."""
        if self.path is None:
            return None
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def _rules(self) -> Schema:
        return evolve(self._source.schema, levels=dict(self._levels))

    def _selector(self) -> Selector:
        return Selector(self._source.column, self._rules.scales, not self._source.is_later)

    def _typed(self, names: Iterable[str]) -> pd.DataFrame:
        rules = self._rules
        columns = {name: rules.typed(self.column(name)) for name in names}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(self)))

    def _rows_meeting(self, conditions: Sequence[str], log: Log) -> Array:
        rows, selector = np.arange(len(self._source.table)), self._selector()
        log.count("Rows read", len(rows), self.path.name if self.path else "")
        for expression in conditions:
            meets = selector.select(expression, rows)
            if not meets.any():
                raise RecidiaError(f"No row is left after the condition {expression!r}. Check `where`.")
            # A condition on the id may list people, and the cohort table is passed on.
            shown = f"A condition on {self._rules.id}" if self._rules.names_id(expression) else expression
            log.steps.append(("Left out by where", int((~meets).sum()), shown))
            rows = rows[meets]
        return rows

    def _learn_levels(self) -> None:
        reference = self._source.schema.options.reference
        for name in self.features.nominal:
            self._levels[name] = reference_first(self.column(name), reference, strict=True)
        for name in (name for name, levels in self.features.ordered.items() if not levels):
            column = self.column(name)
            missing = {column.key(code) for code in self._rules.missing_codes(name)}
            order = distinct_levels(self._source.table.order(name))
            order = [level for level in order if level_key(level) not in missing]
            if not order or (column.positions(order)[~column.blank] < 0).any():
                column.numbers("To make it ordinal, list its levels from lowest to highest.")
                codes = np.unique(column.numbers()[~column.blank])
                order = distinct_levels(column.labels.get(level_key(code), code) for code in codes)
            self._levels[name] = order
