"""The rows as read, with what their file says about them."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from attrs import evolve, field, frozen

from recidia.errors import RecidiaError, suggest
from recidia.io.cells import arrow_text, cell_text, is_arrow_text, read_cells
from recidia.io.column import TRUTH, Column, as_number
from recidia.io.limits import check_width
from recidia.levels import level_key


def name_key(name: object) -> str:
    """A column's name without stray spaces."""
    return " ".join(unicodedata.normalize("NFC", cell_text(name)).replace("\ufeff", "").split())


@frozen
class Notes:
    """A file's decimal mark, if it is known, and its value labels by column and code, and its ordinal columns."""

    decimal: str | None = "."
    labels: Mapping[str, Mapping[str, str]] = field(factory=dict)
    ordinal: Collection[str] = ()
    from_file: bool = True

    def __deepcopy__(self, memo: Any) -> "Notes":
        return self  # pandas copies `attrs` with every operation


@frozen(eq=False)
class Table:
    """A frame whose columns are found by name, whatever the spacing."""

    frame: pd.DataFrame
    notes: Notes = Notes()

    def __attrs_post_init__(self) -> None:
        check_width(self.frame.shape[1])

    @classmethod
    def of(cls, frame: pd.DataFrame, decimal: str | None = None) -> "Table":
        """Wrap a user's frame, or one from `part`."""
        if not isinstance(frame, pd.DataFrame):
            raise RecidiaError(f"The data must be a pandas frame or a path, not {type(frame).__name__}.")
        return cls(frame, frame.attrs.get("recidia", Notes(decimal or ".", from_file=False)))

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self.frame.columns):
            positions[name_key(name)].append(position)
        return {name: found for name, found in positions.items() if name}

    @property
    def names(self) -> list[str]:
        return list(self._positions)

    def spelling(self, name: str) -> str:
        """A name as the table has it. In a file the case may differ, since SAS and databases change it."""
        key = name_key(name)
        if key in self._positions or not self.notes.from_file:
            return key
        alike = [other for other in self._positions if other.casefold() == key.casefold()]
        return alike[0] if len(alike) == 1 else key

    def __contains__(self, name: str) -> bool:
        return self.spelling(name) in self._positions or name in self.frame.index.names

    def __len__(self) -> int:
        return len(self.frame)

    def require(self, name: str, setting: str = "") -> None:
        if name not in self:
            origin = f", which `{setting}` names" if setting else ""
            raise RecidiaError(f"The data have no column {name!r}{origin}. {suggest(name, self.names)}")

    def raw(self, name: str) -> pd.Series:
        self.require(name)
        if self.spelling(name) not in self._positions:
            return self.frame.index.get_level_values(name).to_series(index=self.frame.index)
        first, *others = (self.frame.iloc[:, position] for position in self._positions[self.spelling(name)])
        if not all(first.equals(other) for other in others):
            raise RecidiaError(
                f"{len(others) + 1} columns are called {name!r}, and they differ. Rename or remove all but one."
            )
        return first

    def labels(self, name: str) -> Mapping[str, str]:
        return self.notes.labels.get(self.spelling(name), {})

    def text(self, name: str) -> pd.Series:
        """A column as it was written, for ids."""
        values = self.raw(name)
        if is_arrow_text(values):
            return pd.Series(
                pd.arrays.ArrowStringArray(arrow_text(values).cast(pa.large_string())), values.index
            )
        if labels := self.labels(name):
            values = values.map(lambda code: labels.get(level_key(code), code), na_action="ignore")
        return values.astype(object).map(cell_text, na_action="ignore").astype("string[pyarrow]")

    def column(
        self,
        name: str,
        spared: Collection[str] = (),
        labels: Mapping[str, str] | None = None,
        day_first: bool | None = None,
    ) -> Column:
        """A column before `missing` and `recode`. `labels` serve where the file has none."""
        values = self.raw(name)
        labels = self.labels(name) or labels or (TRUTH if values.dtype.kind == "b" else {})
        cells = read_cells(values, self.notes.decimal, spared)
        column = Column(name, cells, self.frame.index, {}, self.notes.decimal, day_first)
        if _codes_are_arbitrary(labels):
            return column.replace([(column.holds([code]), label) for code, label in labels.items()])
        return evolve(column, labels=labels)

    def is_ordered(self, name: str) -> bool:
        """Whether the file or frame says that a column's levels have an order."""
        return self.spelling(name) in self.notes.ordinal or bool(
            getattr(self.raw(name).dtype, "ordered", False)
        )

    def order(self, name: str) -> list[Any]:
        """The levels that the file or frame declares, used or not, in their order."""
        dtype = self.raw(name).dtype
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            return list(dtype.categories)
        return list(self.labels(name).values())

    def part(self, names: Collection[str], id_name: str | None) -> pd.DataFrame:
        """Some columns as a frame that carries the notes."""
        columns = {id_name: self.text(id_name)} if id_name and id_name in self else {}
        frame = pd.DataFrame(columns | {name: self.raw(name) for name in names}, self.frame.index, copy=False)
        labels = {name_key(name): self.labels(name) for name in names}
        frame.attrs["recidia"] = evolve(self.notes, labels=labels)
        return frame

    def add_to(self, digest: Any) -> None:
        """Feed every name and cell to a hash."""
        index = self.frame.index.to_frame().items() if any(self.frame.index.names) else ()
        for name, values in (*self.frame.items(), *index):
            digest.update(repr((name, str(values.dtype), len(values))).encode())
            if is_arrow_text(values):
                for chunk in arrow_text(values).chunks:
                    text = chunk.cast(pa.large_string())
                    ends = np.frombuffer(text.buffers()[1], np.int64)[text.offset :][: len(text) + 1]
                    digest.update(np.diff(ends))
                    digest.update(text.buffers()[2][ends[0] : ends[-1]])
            else:
                cells = values.astype(str) if values.dtype == object else values
                digest.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes())


def _codes_are_arbitrary(labels: Mapping[str, str]) -> bool:
    """Where code 1 is labelled 0, as Stata's `encode` does it, only the labels mean anything."""
    return any(not np.isnan(as_number(label)) and level_key(label) != code for code, label in labels.items())
