"""One column, which can be read as numbers, dates or levels."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from attrs import evolve, field, frozen

from recidia.arrays import Array
from recidia.errors import RecidiaError, listed
from recidia.io.cells import Cells, cell_text
from recidia.io.dates import read_dates
from recidia.io.limits import MAX_LEVELS
from recidia.io.numbers import dressed_numbers, plain_numbers
from recidia.levels import MISSING, UNKNOWN, level_key, levels_present, plain_level

TRUTH = {"0": "False", "1": "True"}


def as_number(value: Any) -> float:
    """The number that a level spells, or NaN."""
    key = level_key(value)
    try:
        return float(key) if "_" not in key and key[-1:].isdecimal() else np.nan
    except ValueError:
        return np.nan


@frozen(eq=False)
class Column:
    """Cells, with their value labels by code, and the rows' names for messages."""

    name: str
    cells: Cells
    rows: pd.Index
    labels: Mapping[str, str] = field(factory=dict)
    decimal: str | None = "."
    day_first: bool | None = None

    def take(self, rows: Array) -> "Column":
        """Keep the rows at these rising positions."""
        if len(rows) == len(self.rows):
            return self
        return evolve(self, cells=self.cells.take(rows), rows=self.rows[rows])

    @cached_property
    def blank(self) -> Array:
        return np.asarray(np.isnan(self.cells.numbers) & (self.cells.codes < 0))

    def key(self, value: Any) -> str:
        """The same text for every spelling of a level, and for a code and its label."""
        key = level_key(value)
        return level_key(self.labels[key]) if key in self.labels else key

    def holds(self, values: Iterable[Any]) -> Array:
        """Which rows have one of these values. `""` stands for blank."""
        keys = {self.key(value) for value in values}
        spellings = keys | {code for code in self.labels if self.key(code) in keys}
        numbers = [number for number in map(as_number, spellings) if not np.isnan(number)]
        found = np.isin(self.cells.numbers, numbers)
        if len(self.cells.words):
            found |= self.cells.by_word([key in keys for key in self._word_keys], False)
        return np.asarray(found | self.blank if "" in keys else found)

    def equals(self, values: Sequence[Any]) -> Array:
        """As `holds`, but a number is found however it is written: `9,999` or `$9999`."""
        numbers = [float(value) if isinstance(value, bool) else as_number(value) for value in values]
        exact = [number for number in numbers if abs(number) < 1e15]
        return self.holds(values) | np.isin(self.loose_numbers(), exact) if exact else self.holds(values)

    def replace(self, changes: Sequence[tuple[Array, Any]]) -> "Column":
        """Give each mask's rows a new value."""
        numbers, codes = self.cells.numbers.copy(), self.cells.codes.copy()
        texts = pa.array([cell_text(value) for _, value in changes], pa.string())
        for position, ((rows, value), number) in enumerate(
            zip(changes, plain_numbers(texts, "."), strict=True)
        ):
            numbers[rows] = number
            codes[rows] = len(self.cells.words) + position if value != "" and np.isnan(number) else -1
        words = pa.concat_arrays([self.cells.words, texts])
        return evolve(self, cells=evolve(self.cells, numbers=numbers, codes=codes, words=words))

    def loose_numbers(self) -> Array:
        """The numbers, with NaN for blanks and for text that is no number."""
        numbers, used = self.cells.numbers, self._used
        if not len(used):
            return numbers
        words = self.cells.words.take(used)
        read = dressed_numbers(words, self.decimal, numbers, self.name)
        unread = np.flatnonzero(np.isnan(read))
        if len(unread) <= MAX_LEVELS:
            codes = {level_key(label): as_number(code) for code, label in (self.labels or TRUTH).items()}
            read[unread] = [codes.get(level_key(word), np.nan) for word in words.take(unread).to_pylist()]
        by_word = np.full(len(self.cells.words), np.nan)
        by_word[used] = read
        return np.where(self.cells.codes < 0, numbers, self.cells.by_word(by_word, np.nan))

    def is_numeric(self) -> bool:
        return not (np.isnan(self.loose_numbers()) & ~self.blank).any()

    def numbers(self, advice: str = "") -> Array:
        numbers = self.loose_numbers()
        self.refuse(
            np.isinf(numbers) | (np.isnan(numbers) & ~self.blank),
            "should hold numbers, but has",
            f"Correct these, or list them in `missing` or `recode`. {advice}",
        )
        return numbers

    def loose_dates(self) -> Array:
        """Days since 1970, with NaN for blanks and for text that is no date."""
        codes, distinct = pd.factorize(self.cells.numbers)
        numbers = pa.array([cell_text(n) if 1e7 <= n < 1e8 else "" for n in distinct.tolist()], pa.string())
        # The dates of rows that were left out also help to settle the order of day and month.
        used = np.arange(len(self.cells.words)) if self.day_first is None else self._used
        text = pa.concat_arrays([numbers, self.cells.words.take(used)])
        days = read_dates(text, self.day_first, f"the column {self.name!r}")
        by_word = np.full(len(self.cells.words), np.nan)
        by_word[used] = days[len(distinct) :]
        by_number = np.append(days[: len(distinct)], np.nan)
        return np.where(codes >= 0, by_number[codes], self.cells.by_word(by_word, np.nan))

    def is_dates(self) -> bool:
        """Whether the column looks like dates, judged by its first values."""
        first = self.take(np.flatnonzero(~self.blank)[:100])
        either = [~np.isnan(evolve(first, day_first=order).loose_dates()) for order in (True, False)]
        return bool(2 * (either[0] | either[1]).sum() > len(first.rows))

    def dates(self, advice: str = "") -> Array:
        days = self.loose_dates()
        self.refuse(
            np.isnan(days) & ~self.blank,
            "should hold dates, but has",
            f"Write dates as 2020-12-31, not as day counts, or list these under the column in `missing`. {advice}",
        )
        return days

    @cached_property
    def distinct(self) -> tuple[Array, list[Any]]:
        """Each row's position among the values, and those values, labelled. Blank is `""`."""
        encoded = pa.array(self.cells.numbers).dictionary_encode()  # twice as quick as pandas
        numbers = np.asarray(encoded.dictionary)
        codes = np.asarray(encoded.indices)
        count = np.count_nonzero(~np.isnan(numbers)) + len(self._used)
        if count > MAX_LEVELS:
            raise RecidiaError(
                f"The column {self.name!r} has {count:,} different values, and the limit for levels is "
                f"{MAX_LEVELS:,}. If it holds measurements, list it as numeric. Else merge levels, or leave it out."
            )
        if len(self._used):
            position = np.zeros(len(self.cells.words), dtype=int)
            position[self._used] = len(numbers) + np.arange(len(self._used))
            codes = np.maximum(codes, self.cells.by_word(position, -1))
        values = [*numbers.tolist(), *self.cells.words.take(self._used).to_pylist()]
        return codes, [self.labels.get(level_key(v), plain_level(v)) if v == v else "" for v in values]

    def levels(self) -> list[Any]:
        """The levels that occur, in an order that depends on neither the file's format nor its rows."""
        return levels_present(pd.Series(self.distinct[1], dtype=object))

    def positions(self, levels: Sequence[Any]) -> Array:
        """Each row's position in `levels`, or `MISSING`, or `UNKNOWN`."""
        position = {self.key(level): index for index, level in enumerate(levels)} | {"": MISSING}
        codes, values = self.distinct
        lookup = [position.get(level_key(value), UNKNOWN) for value in values]
        return np.asarray(np.array(lookup, dtype=np.int16).take(codes))

    def refuse(self, wrong: Array, problem: str, advice: str) -> None:
        """Name the values and rows of a mask, if it has any."""
        if not wrong.any():
            return
        first = self.take(np.flatnonzero(wrong)[:MAX_LEVELS])
        values = listed(value for value in first.distinct[1] if value != "") or "blanks"
        raise RecidiaError(
            f"The column {self.name!r} {problem} {values} ({name_rows(self.rows, wrong)}). {advice}".strip()
        )

    @cached_property
    def _used(self) -> Array:
        return self.cells.words_used() if len(self.cells.words) else np.array([], dtype=int)

    @cached_property
    def _word_keys(self) -> list[str]:
        return [self.key(word) for word in self.cells.words.to_pylist()]


def name_rows(rows: pd.Index, chosen: Array) -> str:
    count = int(chosen.sum())
    names = listed(rows[chosen][:6], 5)
    return f"row {names}" if count == 1 else f"rows {names}" if count <= 5 else f"{count:,} rows: {names}"
