"""One column, which can be read as numbers, dates or levels."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from attrs import evolve, field, frozen

from recidia.arrays import Array, Level
from recidia.errors import RecidiaError, listed
from recidia.io.cells import MARKERS, UNKNOWN_MARKERS, cell_text, distinct_cells, only_numbers
from recidia.io.dates import are_placeholders, read_dates, readings
from recidia.io.limits import MAX_LEVELS
from recidia.io.numbers import decimal_mark, formatted_numbers, plain_numbers
from recidia.levels import MISSING, UNKNOWN, level_key, levels_present, plain_level

TRUTH = {"0": "False", "1": "True"}
_DAYS_AHEAD = 5 * 365
_NO_WORDS = pa.array([], pa.string())

# The lowest and highest of some codes that mean missing. For text, both are the same.
Span = Sequence[float | str]


def as_number(value: object) -> float:
    """The number that a level spells, or NaN."""
    key = level_key(value)
    try:
        return float(key) if "_" not in key and key[-1:].isdecimal() else np.nan
    except ValueError:
        return np.nan


def is_within(code: float | str, spans: Iterable[Span]) -> bool:
    return any(
        code == low if isinstance(code, str) or isinstance(low, str) else low <= code <= float(high)
        for low, high in spans
    )


@frozen(eq=False)
class Column:
    """Each row is a `plain` number, or has the position of one of `words` in `codes`, or is blank (NaN and -1)."""

    name: str
    rows: pd.Index  # their names, for messages
    plain: Array
    codes: Array
    words: pa.Array = _NO_WORDS
    labels: Mapping[str, str] = field(factory=dict)  # by code
    decimal: str | None = "."
    day_first: bool | None = None
    magnitude: int | None = None  # the values' usual power of ten, which can settle `decimal`
    unknown: Array | None = None  # the blanks that stand for a value that is not known, and not for "nothing"
    markers: Collection[str] = ()  # that were read as blanks

    @classmethod
    def of(cls, name: str, values: pd.Series, decimal: str | None, spared: Collection[str] = ()) -> "Column":
        """Sort the cells. `spared` are the markers of a missing value, such as "na", that are levels here."""
        if (numbers := only_numbers(values, decimal, spared)) is not None:
            return cls(name, values.index, numbers, _no_codes(len(numbers)), decimal=decimal)
        at, text, stored = distinct_cells(values)
        decimal = decimal or decimal_mark(text.filter(np.isnan(stored)))
        numbers = np.where(np.isnan(stored), plain_numbers(text, decimal), stored)
        is_blank, is_unknown = (
            np.asarray(pc.is_in(pc.utf8_lower(text), pa.array(markers.difference(spared), pa.string())))
            for markers in (MARKERS, UNKNOWN_MARKERS)
        )
        is_word = np.isnan(numbers) & ~is_blank & np.asarray(pc.not_equal(text, ""))
        codes = np.where(is_word, np.cumsum(is_word) - 1, -1)
        return cls(
            name,
            values.index,
            _spread(numbers, at, np.nan),
            _spread(codes, at, np.int32(-1)),
            text.filter(is_word),
            decimal=decimal,
            unknown=_spread(is_unknown, at, False) if is_unknown.any() else None,
            markers=text.filter(is_blank).to_pylist(),
        )

    def take(self, rows: Array) -> "Column":
        """The rows at these positions."""
        if len(rows) == len(self.rows) and (rows[1:] > rows[:-1]).all():
            return self
        codes = self.codes[rows] if len(self.words) else _no_codes(len(rows))
        unknown = None if self.unknown is None else self.unknown[rows]
        return evolve(self, rows=self.rows[rows], plain=self.plain[rows], codes=codes, unknown=unknown)

    @cached_property
    def blank(self) -> Array:
        return np.asarray(np.isnan(self.plain) & (self.codes < 0))

    @cached_property
    def words_used(self) -> Array:
        """The positions of the words that some row holds."""
        return np.flatnonzero(np.bincount(self.codes + 1)[1:] if len(self.words) else [])

    def key(self, value: object) -> str:
        """The same text for every spelling of a level, and for a code and a label that is its alone."""
        key = level_key(value)
        return self._own_labels.get(key, key)

    def holds(self, values: Iterable[object]) -> Array:
        """Which rows have one of these values. A label means all its codes, and `""` a blank that is not `unknown`."""
        keys = {self.key(value) for value in values}
        keys |= {code for code, label in self.labels.items() if level_key(label) in keys}
        found = np.isin(self.plain, [number for number in map(as_number, keys) if not np.isnan(number)])
        if len(self.words):
            found |= _spread([key in keys for key in self._word_keys], self.codes, False)
        if "" in keys:
            found |= self.blank if self.unknown is None else self.blank & ~self.unknown
        return found

    def equals(self, values: Sequence[object]) -> Array:
        """As `holds`, but a number is found however it is written: `9,999` or `$9999`."""
        numbers = [float(value) if isinstance(value, bool) else as_number(value) for value in values]
        exact = [number for number in numbers if abs(number) < 1e15]
        return self.holds(values) | np.isin(self.loose_numbers(), exact) if exact else self.holds(values)

    def within(self, spans: Collection[Span]) -> Array:
        """Which rows have a value in one of these spans."""
        found = self.holds(low for low, _ in spans if isinstance(low, str))
        for low, high in spans:
            if not isinstance(low, str):
                found |= (self.plain >= low) & (self.plain <= float(high))
        return found

    def replace(self, changes: Sequence[tuple[Array, object]]) -> "Column":
        """Give each mask's rows a new value."""
        plain, codes = self.plain.copy(), self.codes.copy()
        texts = pa.array([cell_text(value) for _, value in changes], pa.string())
        for at, ((rows, value), number) in enumerate(zip(changes, plain_numbers(texts, "."), strict=True)):
            plain[rows] = number
            codes[rows] = len(self.words) + at if value != "" and np.isnan(number) else -1
        return evolve(self, plain=plain, codes=codes, words=pa.concat_arrays([self.words, texts]))

    def with_unknown(self, rows: Array) -> "Column":
        """Make these rows blank, since their value is not known."""
        if not rows.any():
            return self
        return evolve(
            self.replace([(rows, "")]), unknown=rows if self.unknown is None else rows | self.unknown
        )

    def loose_numbers(self) -> Array:
        """The numbers, with NaN for blanks and for text that is no number."""
        if not len(self.words_used):
            return self.plain
        words = self.words.take(self.words_used)
        read = formatted_numbers(words, self.decimal, self.plain, self.magnitude, self.name)
        unread = np.flatnonzero(np.isnan(read))
        if len(unread) <= MAX_LEVELS:
            codes = {key: as_number(code) for code, key in self._own_labels.items()}
            codes = codes if self.labels else {"false": 0, "true": 1}
            read[unread] = [codes.get(level_key(word), np.nan) for word in words.take(unread).to_pylist()]
        by_word = np.full(len(self.words), np.nan)
        by_word[self.words_used] = read
        return np.where(self.codes < 0, self.plain, _spread(by_word, self.codes, np.nan))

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
        """Days since 1970, with NaN for blanks, placeholders and text that is no date."""
        at, days, is_placeholder = self._days
        return _spread(np.where(is_placeholder, np.nan, days), at, np.nan)

    @property
    def placeholders(self) -> Array:
        """Which rows have a date such as 9999-12-31 or 1900-01-01, which stands for none."""
        at, _, is_placeholder = self._days
        return _spread(is_placeholder, at, False)

    def is_dates(self) -> bool:
        """Whether the column looks like dates, judged by its first values."""
        first = self.take(np.flatnonzero(~self.blank)[:100])
        cells = [
            self.words[code].as_py() if code >= 0 else cell_text(number)
            for code, number in zip(first.codes, first.plain.tolist(), strict=True)
        ]
        days = np.fmax.reduce(readings(pa.array(cells, pa.string())))
        # Eight-digit serial numbers now and then spell a day in a far year, but each a different one.
        is_never = np.isinf(days) & (len(set(np.array(cells)[np.isinf(days)])) < 4)
        return bool(2 * (np.isfinite(days) | is_never).sum() > len(cells))

    def dates(self, advice: str = "") -> Array:
        self.refuse(
            self.placeholders,
            "has a placeholder in place of a date:",
            "Correct it, or list it under the column's name in `missing`, so that it counts as blank.",
        )
        days = self.loose_dates()
        self.refuse(
            np.isnan(days) & ~self.blank,
            "should hold dates, but has",
            f"Write dates as 2020-12-31, not as day counts, or list these under the column in `missing`. {advice}",
        )
        if (is_ahead := days > (date.today() - date(1970, 1, 1)).days + _DAYS_AHEAD).any():
            is_short = ~np.asarray(pc.match_substring_regex(self.words, r"\d{4}"))
            self.refuse(
                is_ahead & _spread(is_short, self.codes, False),
                "has two-digit years that would lie far in the future:",
                "They may be of the last century, as dates of birth are. Write the years with four digits.",
            )
        return days

    def levels(self) -> list[Level]:
        """The levels that occur, in an order that depends on neither the file's format nor its rows."""
        labelled = [self.labels.get(level_key(value), value) for value in self._distinct[1]]
        return levels_present(pd.Series(labelled, dtype=object))

    def positions(self, levels: Sequence[object]) -> Array:
        """Each row's position in `levels`, or `MISSING`, or `UNKNOWN`."""
        position = {self.key(level): index for index, level in enumerate(levels)} | {"": MISSING}
        at, values = self._distinct
        # A code that shares its label is looked up as itself first.
        lookup = [
            position.get(key, position.get(level_key(self.labels.get(key, key)), UNKNOWN))
            for key in map(self.key, values)
        ]
        return np.asarray(np.array(lookup, dtype=np.int16).take(at))

    def refuse(self, wrong: Array, problem: str, advice: str) -> None:
        """Name the values and rows of a mask, if it has any."""
        if wrong.any():
            values = listed(self.take(np.flatnonzero(wrong)[:MAX_LEVELS]).levels()) or "blanks"
            raise RecidiaError(
                f"The column {self.name!r} {problem} {values} ({name_rows(self.rows, wrong)}). {advice}".strip()
            )

    @cached_property
    def _distinct(self) -> tuple[Array, list[Level]]:
        """Each row's position among the distinct values, and those values. Blank is `""`."""
        encoded = pa.array(self.plain).dictionary_encode()  # twice as quick as pandas
        numbers, at, used = np.asarray(encoded.dictionary), np.asarray(encoded.indices), self.words_used
        if (count := np.count_nonzero(~np.isnan(numbers)) + len(used)) > MAX_LEVELS:
            raise RecidiaError(
                f"The column {self.name!r} has {count:,} different values, and the limit for levels is "
                f"{MAX_LEVELS:,}. If it holds measurements, list it as numeric. Else merge levels, or leave it out."
            )
        if len(used):
            position = np.zeros(len(self.words), dtype=int)
            position[used] = len(numbers) + np.arange(len(used))
            at = np.maximum(at, _spread(position, self.codes, -1))
        values = [*numbers.tolist(), *self.words.take(used).to_pylist()]
        return at, [plain_level(value) if value == value else "" for value in values]

    @cached_property
    def _days(self) -> tuple[Array, Array, Array]:
        """Each row's position among the distinct cells, their days, and which of those are placeholders."""
        at, text = (
            self.codes,
            self.words,
        )  # those of rows that were left out also settle the order of day and month
        if (is_compact := (self.plain >= 1e7) & (self.plain < 1e8)).any():  # such as 20201231
            codes, numbers = pd.factorize(np.where(is_compact, self.plain, np.nan))
            at = np.where(is_compact, len(text) + codes, at)
            text = pa.concat_arrays([text, pa.array(map(cell_text, numbers.tolist()), pa.string())])
        days = read_dates(text, self.day_first, f"the column {self.name!r}")
        return at, days, are_placeholders(days)

    @cached_property
    def _own_labels(self) -> dict[str, str]:
        """By code, the keys of the labels that no other code has."""
        keys = {code: level_key(label) for code, label in self.labels.items()}
        uses = Counter(keys.values())
        return {code: key for code, key in keys.items() if uses[key] == 1}

    @cached_property
    def _word_keys(self) -> list[str]:
        return [self.key(word) for word in self.words.to_pylist()]


def name_rows(rows: pd.Index, chosen: Array) -> str:
    count = int(chosen.sum())
    names = listed(rows[chosen][:6], 5)
    return f"row {names}" if count == 1 else f"rows {names}" if count <= 5 else f"{count:,} rows: {names}"


def _no_codes(rows: int) -> Array:
    return np.broadcast_to(np.int32(-1), rows)


def _spread(values: Array | list[bool], at: Array, otherwise: float | np.int32) -> Array:
    """Each row's value by its position, and `otherwise` where that is -1."""
    return np.asarray(np.append(np.asarray(values, dtype=type(otherwise)), otherwise)[at])
