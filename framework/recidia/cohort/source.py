"""A table read by a schema's rules, with a record of what was done to it."""

from collections.abc import Iterator
from contextlib import suppress
from os import PathLike

import numpy as np
import pandas as pd
from attrs import define, evolve, field

from recidia.arrays import Array
from recidia.cohort.checks import named_columns
from recidia.cohort.schema import Schema
from recidia.errors import RecidiaError
from recidia.exhibits import Finding
from recidia.io.column import Column
from recidia.io.reading import read_table
from recidia.io.table import Table, codes_are_arbitrary

_SAMPLE = 2000


@define(eq=False)
class Source:
    """Cleans each column once, when it is first asked for."""

    table: Table
    schema: Schema
    is_later: bool = False  # than the data that the schema was made for
    spellings: dict[str, str] = field(factory=dict)  # the study's names, by the table's
    cleaned: dict[str, tuple[Column, dict[str, Array]]] = field(factory=dict)

    def column(self, name: str) -> Column:
        name = self.spellings.get(self.table.spelling(name), name)
        if name not in self.cleaned:
            self.cleaned[name] = self.schema.cleaned(self.table, name)
        return self.cleaned[name][0]

    def changes(self, setting: str, rows: Array) -> Iterator[tuple[str, int]]:
        """How many of `rows` were changed by `missing` or `recode`, in each column."""
        for name, (_, changed) in self.cleaned.items():
            if setting in changed:
                yield name, int(np.count_nonzero(changed[setting][rows]))

    def describe(self, rules: Schema) -> Schema:
        """The rules, with what the file says about the columns read so far. What they know already stays."""
        labels, missing, magnitudes = {}, {}, {}
        for name, (column, _) in self.cleaned.items():
            if name != rules.id and not codes_are_arbitrary(self.table.labels(name)):
                labels[name], missing[name] = self.table.labels(name), self.table.declared_missing(name)
            if name in rules.features.numeric:
                with suppress(RecidiaError):  # rows outside the cohort may hold anything
                    step = len(column.rows) // _SAMPLE + 1
                    sizes = abs(column.take(np.arange(0, len(column.rows), step)).loose_numbers())
                    if len(sizes := sizes[(sizes > 0) & np.isfinite(sizes)]):
                        magnitudes[name] = round(np.log10(np.median(sizes)))
        return evolve(
            rules,
            labels={name: found for name, found in labels.items() if found} | {**rules.labels},
            declared_missing={name: found for name, found in missing.items() if found}
            | {**rules.declared_missing},
            magnitudes=magnitudes | {**rules.magnitudes},
        )


def open_source(given: pd.DataFrame | str | PathLike[str], schema: Schema, is_later: bool) -> Source:
    """Read the rows, and check that every column that the settings name is there."""
    options, needed = schema.options, dict(named_columns(schema))
    if isinstance(given, str | PathLike):
        table = read_table(given, needed, schema.file_options(is_later))
    else:
        table = Table.of(given, options.decimal)
        table = evolve(table, frame=table.frame.copy())  # later changes to the user's frame must not reach it
    if not len(table):
        raise RecidiaError("The data have no rows.")
    if not is_later:
        needed |= dict.fromkeys(options.recode, "recode")
        needed |= dict.fromkeys(options.missing if isinstance(options.missing, dict) else (), "missing")
    if schema.outcome.follow_up in schema.outcome.columns and schema.outcome.follow_up in table:
        needed[schema.outcome.follow_up] = "follow_up"
    spellings: dict[str, str] = {}
    for name, setting in needed.items():
        if name not in schema.definitions.derived:
            table.require(name, setting)
        if (other := spellings.setdefault(table.spelling(name), name)) != name:
            raise RecidiaError(f"{other!r} and {name!r} are the same column. Spell it in one way.")
    return Source(table, schema, is_later, spellings)


@define
class Log:
    """How the cohort came about, and what a reader should know about it."""

    steps: list[tuple[str, int, str]] = field(factory=list)
    findings: list[Finding] = field(factory=list)

    def count(self, step: str, rows: int, detail: str = "") -> None:
        """Record a step, if it touched any row."""
        if rows:
            self.steps.append((step, int(rows), detail))

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.steps, columns=["step", "rows", "detail"])
