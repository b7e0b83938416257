"""The rows as read, with what their file says about them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
from attrs import evolve, field, frozen

from recidia.arrays import Array, Level
from recidia.errors import RecidiaError, suggest
from recidia.io.cells import arrow_text, cell_text, is_arrow_text
from recidia.io.column import TRUTH, Column, Span
from recidia.io.limits import check_width
from recidia.levels import level_key

_NUMERAL = re.compile(r"[-+]?[$€£]?(\d[\d,.]*|\.\d+)(e[-+]?\d+)? ?€?|\d+[-/]\d+[-/]\d+")


def name_key(name: object) -> str:
    """A column's name without stray spaces."""
    return " ".join(unicodedata.normalize("NFC", cell_text(name)).replace("\ufeff", "").split())


def name_keys(names: Iterable[object]) -> set[str]:
    """Names as they are matched in a file, where the case may differ."""
    return {name_key(name).casefold() for name in names}


def codes_are_arbitrary(labels: Mapping[str, str]) -> bool:
    """Where code 1 is labelled 0, as Stata's `encode` does it, only the labels mean anything."""
    return any(
        _NUMERAL.fullmatch(key) and key != code
        for code, key in zip(labels, map(level_key, labels.values()), strict=True)
    )


@frozen(kw_only=True)
class Codebook:
    """What a file says about its rows. Mappings are by column, but for `skipped`."""

    decimal: str | None = "."  # None if each column must show its own
    value_labels: Mapping[str, Mapping[str, str]] = field(factory=dict)
    variable_labels: Mapping[str, str] = field(factory=dict)
    missing: Mapping[str, Sequence[Span]] = field(factory=dict)
    ordinal: Sequence[str] = ()
    skipped: Mapping[str, int] = field(factory=dict)  # how many rows of each kind were no records
    header: Sequence[str] = ()  # every name, read or not
    from_file: bool = True

    def __deepcopy__(self, memo: object) -> "Codebook":
        return self  # pandas copies `attrs` with every operation


@frozen(eq=False)
class Table:
    """A frame and its codebook. Columns are found by name, whatever the spacing."""

    frame: pd.DataFrame
    codebook: Codebook = Codebook()

    def __attrs_post_init__(self) -> None:
        check_width(self.frame.shape[1])

    @classmethod
    def of(cls, frame: pd.DataFrame, decimal: str | None = None) -> "Table":
        """Wrap a user's frame, or one from `part`."""
        if not isinstance(frame, pd.DataFrame):
            raise RecidiaError(f"The data must be a pandas frame or a path, not {type(frame).__name__}.")
        return cls(frame, frame.attrs.get("recidia", Codebook(decimal=decimal or ".", from_file=False)))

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
        if key in self._positions or not self.codebook.from_file:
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
            names = filter(None, [*self.codebook.header, *self.names])
            raise RecidiaError(f"The data have no column {name!r}{origin}. {suggest(name, names)}")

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

    def variable_label(self, name: str) -> str | None:
        return self.codebook.variable_labels.get(self.spelling(name)) or None

    def labels(self, name: str) -> Mapping[str, str]:
        """The value labels by code."""
        return self.codebook.value_labels.get(self.spelling(name), {})

    def declared_missing(self, name: str) -> Sequence[Span]:
        return self.codebook.missing.get(self.spelling(name), ())

    def text(self, name: str) -> pd.Series:
        """A column as it was written, for ids."""
        values, labels = self.raw(name), self.labels(name)
        if spans := self.declared_missing(name):
            values = values.mask(Column.of(name, values, ".").within(spans))
        if not labels and (is_arrow_text(values) or values.dtype.kind in "iu"):
            return pd.Series(
                pd.arrays.ArrowStringArray(arrow_text(values).cast(pa.large_string())),
                values.index,
                name=name,
            )
        codes, distinct = pd.factorize(values)
        texts = [
            labels.get(level_key(cell), cell_text(cell)) if labels else cell_text(cell)
            for cell in distinct.tolist()
        ]
        return pd.Series(
            pd.array(texts, "string[pyarrow]").take(codes, allow_fill=True), values.index, name=name
        )

    def column(
        self,
        name: str,
        spared: Collection[str] = (),
        labels: Mapping[str, str] | None = None,
        day_first: bool | None = None,
        missing: Sequence[Span] | None = None,
    ) -> Column:
        """A column before the study's `missing` and `recode`.

        `labels` serve where the file has none, and `missing` takes the place of the codes that it declares.
        """
        values = self.raw(name)
        labels = self.labels(name) or labels or (TRUTH if values.dtype.kind == "b" else {})
        column = evolve(Column.of(name, values, self.codebook.decimal, spared), day_first=day_first)
        if spans := self.declared_missing(name) if missing is None else missing:
            column = column.with_unknown(column.within(spans))
        if codes_are_arbitrary(labels):
            return column.replace([(column.holds([code]), label) for code, label in labels.items()])
        return evolve(column, labels=labels)

    def is_ordered(self, name: str) -> bool:
        """Whether the file or frame says that a column's levels have an order."""
        return self.spelling(name) in self.codebook.ordinal or bool(self._ordered_categories(name))

    def order(self, name: str) -> list[Level]:
        """The levels that the file or frame declares, used or not, in their order."""
        return self._ordered_categories(name) or list(self.labels(name).values())

    def take(self, rows: Array) -> "Table":
        return evolve(self, frame=self.frame.iloc[rows])

    def with_columns(self, columns: Mapping[str, pd.Series | Array]) -> "Table":
        """Add columns, row for row."""
        added = {name: pd.Series(values).set_axis(self.frame.index) for name, values in columns.items()}
        return evolve(self, frame=self.frame.assign(**added))

    def part(self, names: Collection[str], id_name: str | None) -> pd.DataFrame:
        """Some columns under these names, and the id as text, in a frame that carries the codebook."""
        columns = {id_name: self.text(id_name)} if id_name and id_name in self else {}
        names = [name for name in names if name not in columns]
        frame = pd.DataFrame(columns | {name: self.raw(name) for name in names}, self.frame.index, copy=False)
        frame.attrs["recidia"] = evolve(
            self.codebook,
            value_labels={name_key(name): self.labels(name) for name in names},
            missing={name_key(name): self.declared_missing(name) for name in names},
        )
        return frame

    def content(self) -> Iterator[bytes | memoryview]:
        """Every name and cell, and the codebook, for a hash."""
        yield repr(self.codebook).encode()
        index = self.frame.index.to_frame().items() if any(self.frame.index.names) else ()
        for name, values in (*self.frame.items(), *index):
            yield repr((name, str(values.dtype), len(values))).encode()
            if is_arrow_text(values):
                for chunk in arrow_text(values).chunks:
                    text = chunk.cast(pa.large_string())
                    ends = np.frombuffer(text.buffers()[1], np.int64)[text.offset :][: len(text) + 1]
                    yield np.diff(ends).data
                    yield memoryview(text.buffers()[2][ends[0] : ends[-1]])
            else:
                cells = values.astype(str) if values.dtype == object else values
                yield pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes()

    def _ordered_categories(self, name: str) -> list[Level]:
        dtype = self.raw(name).dtype
        return list(dtype.categories) if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered else []
