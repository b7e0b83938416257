"""The groups of an audit."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from recidia.arrays import Array, Level
from recidia.errors import RecidiaError, suggest
from recidia.io.column import Column
from recidia.io.limits import MAX_GROUPS

BLANK_LABEL = "(blank)"
MIN_GROUP = 10


def reference_first(
    column: Column,
    reference: Mapping[str, Level],
    strict: bool,
    persons: Array | None = None,
    min_group: int = MIN_GROUP,
) -> list[Level]:
    """The levels that occur, led by the column's reference level.

    By default that is the first, or the commonest if the first has fewer than `min_group` people: ratios
    against so few are mostly noise, and give their outcomes away.
    """
    levels = column.levels()
    if column.name not in reference:
        at = column.positions(levels)
        held = (
            at[at >= 0] if persons is None else pd.unique((persons * len(levels) + at)[at >= 0]) % len(levels)
        )
        people = np.bincount(held, minlength=len(levels))
        if len(levels) and people[0] < min_group <= people.max():
            levels.insert(0, levels.pop(people.argmax()))
        return levels
    key = column.key(reference[column.name])
    if strict and key not in map(column.key, levels):
        raise RecidiaError(
            f"`reference` names {reference[column.name]!r}, which nobody in the cohort has in {column.name!r}. "
            f"{suggest(reference[column.name], levels)}"
        )
    return sorted(levels, key=lambda level: column.key(level) != key)


def group_labels(
    columns: Sequence[Column], reference: Mapping[str, Level], scales: Mapping[str, list[Level]], strict: bool
) -> pd.Categorical:
    """Each row's combination of levels. The first is the largest of those that agree with `reference`."""
    codes = np.zeros(len(columns[0].rows), dtype=int)
    combinations: list[tuple[tuple[Level, ...], int]] = [((), 0)]  # levels, and how many are no reference
    for column in columns:
        present = reference_first(column, reference, strict)
        preferred = {column.key(level) for level in (present[:1] if column.name in reference else present)}
        levels = scales.get(column.name) or column.levels()
        options = [*((level, column.key(level) not in preferred) for level in levels), (BLANK_LABEL, True)]
        crossed = codes * len(options) + column.positions(levels) % len(options)
        codes, found = pd.factorize(crossed, sort=True)
        if len(found) > MAX_GROUPS:
            raise RecidiaError(
                f"`groups` with {column.name!r} makes {len(found):,} groups, and the limit is {MAX_GROUPS}. "
                "Merge levels with `recode`, or use `subgroups`."
            )
        pairs = [(combinations[code // len(options)], options[code % len(options)]) for code in found]
        combinations = [((*parts, level), misses + miss) for (parts, misses), (level, miss) in pairs]
    names = [" × ".join(map(str, parts)) for parts, _ in combinations]
    first = np.lexsort((-np.bincount(codes), np.array([misses for _, misses in combinations])))[0]
    labels = pd.Categorical(names, list(dict.fromkeys([names[first], *names])))
    return labels[codes]
