"""A table read by a schema's rules, with a record of what was done to it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from attrs import define, field

from recidia.components.arrays import Array
from recidia.components.exhibits import Finding
from recidia.data.column import Column
from recidia.data.schema import Schema
from recidia.data.table import Table


@define(eq=False)
class Source:
    """Cleans each column once, when it is first asked for."""

    table: Table
    schema: Schema
    is_later: bool = False  # than the data that the schema was made for
    cleaned: dict[str, tuple[Column, dict[str, Array]]] = field(factory=dict)

    def column(self, name: str) -> Column:
        if name not in self.cleaned:
            self.cleaned[name] = self.schema.cleaned(self.table, name)
        return self.cleaned[name][0]

    def changes(self, setting: str, rows: Array) -> Iterator[tuple[str, int]]:
        """How many of `rows` were changed by `missing` or `recode`, in each column."""
        for name, (_, changed) in self.cleaned.items():
            if setting in changed:
                yield name, int(np.count_nonzero(changed[setting][rows]))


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
