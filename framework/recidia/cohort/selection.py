"""Finds the rows that meet a condition. A missing value fails every test but `!=`, as in pandas."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce

import numpy as np
from attrs import frozen

from recidia.arrays import Array, Level
from recidia.cohort.conditions import Comparison, Condition, Name, parse
from recidia.errors import RecidiaError, cause_of, suggest
from recidia.io.column import Column, as_number
from recidia.io.dates import read_dates
from recidia.levels import UNKNOWN, level_key

_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq}


@frozen
class Selector:
    """`column` gives a whole column by name. With `strict`, a level that occurs nowhere is taken for a typo."""

    column: Callable[[str], Column]
    scales: Mapping[str, Sequence[Level]]
    strict: bool

    def select(self, expression: str, rows: Array) -> Array:
        """Which of `rows` meet the condition. The others are not read, so they may hold anything."""
        condition = parse(expression)
        try:
            return self._meets(condition, rows)
        except RecidiaError as error:
            raise RecidiaError(f"In the condition {expression!r}: {cause_of(error)}") from error

    def _meets(self, condition: Condition, rows: Array) -> Array:
        if isinstance(condition, Comparison):
            if condition.operator == "!=":
                return ~self._test(condition.column, "==", condition.value, rows)
            return self._test(condition.column, condition.operator, condition.value, rows)
        parts = [self._meets(part, rows) for part in condition.parts]
        if condition.operator == "not":
            return ~parts[0]
        return np.asarray((np.all if condition.operator == "and" else np.any)(parts, axis=0))

    def _test(self, name: str, sign: str, value: Level | Name | tuple[Level, ...], rows: Array) -> Array:
        whole = self.column(name)
        column = whole.take(rows)
        if sign == "missing":
            return column.blank
        if isinstance(value, Name):
            try:
                other = self.column(value.text)
            except RecidiaError as error:
                raise RecidiaError(f'{error} If it is a value, put it in quotes: "{value.text}".') from error
            return self._against_column(column, sign, other.take(rows))
        values = value if isinstance(value, tuple) else (value,)
        texts = [item.strip() for item in values if isinstance(item, str)]
        days = read_dates(texts, column.day_first, "it") if texts else np.empty(0)
        is_equality = sign in ("in", "==")
        if len(days) == len(values) and not np.isnan(days).any() and whole.is_dates():
            if any(":" in item for item in texts):
                raise RecidiaError("Dates are compared as whole days. Leave out the time of day.")
            if not is_equality:
                return np.asarray(_SIGNS[sign](column.dates(), days[0]))
            # `!=` is a way to leave out a placeholder, so here it is a value like any other.
            real = column.replace([(column.placeholders, "")])
            return np.asarray(np.isin(real.dates(), days) | column.holds(values))
        if is_equality:
            found = reduce(operator.or_, (self._equal(whole, item) for item in values))
            return found if column is whole else found[rows]
        return self._ordered(column, sign, values[0])

    def _equal(self, column: Column, value: Level) -> Array:
        found = column.equals([value])
        if not self.strict or found.any():
            return found
        is_number = (isinstance(value, bool) or not np.isnan(as_number(value))) and column.is_numeric()
        declared = [*self.scales.get(column.name, ()), *column.labels.values(), ""]
        if not (is_number or level_key(value) in map(level_key, declared)):
            some = column.take(np.flatnonzero(~column.blank)[:2000])
            raise RecidiaError(
                f"The column {column.name!r} never holds {value!r}. {suggest(value, some.levels())}"
            )
        return found

    def _ordered(self, column: Column, sign: str, value: Level) -> Array:
        number, scale = as_number(value), self.scales.get(column.name)
        if not np.isnan(number) and (not scale or column.is_numeric()):
            advice = "To compare levels, use `in [...]`, or give their order under `ordinal`."
            return np.asarray(_SIGNS[sign](column.numbers(advice), number))
        if not scale:
            raise RecidiaError(
                f"{value!r} is no number or date that the column {column.name!r} can be compared with. "
                "Use `in [...]`, or give the order of its levels under `ordinal`."
            )
        keys, ranks = [column.key(level) for level in scale], column.positions(scale)
        if column.key(value) not in keys:
            raise RecidiaError(f"{value!r} is not on the scale of {column.name!r}. {suggest(value, scale)}")
        column.refuse(ranks == UNKNOWN, "has values that are not on its scale:", "Leave them out first.")
        return np.asarray(_SIGNS[sign](ranks, keys.index(column.key(value))) & ~column.blank)

    def _against_column(self, left: Column, sign: str, right: Column) -> Array:
        if left.is_numeric() and right.is_numeric():
            if sign == "==" and any((abs(side.numbers()) >= 1e15).any() for side in (left, right)):
                raise RecidiaError("These numbers are too long to be compared exactly.")
            return np.asarray(_SIGNS[sign](left.numbers(), right.numbers()))
        if left.is_dates() or right.is_dates():
            return np.asarray(_SIGNS[sign](left.dates(), right.dates()))
        if sign != "==":
            raise RecidiaError(f"`{sign}` compares two columns only if both hold numbers, or both dates.")
        levels = left.levels()
        return np.asarray((left.positions(levels) == right.positions(levels)) & ~left.blank)
