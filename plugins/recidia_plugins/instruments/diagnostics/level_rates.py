"""Observed rates by level and group, which the tables of levels and of norms are both made from."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from recidia.api import (
    FIGURES,
    Array,
    DiagnosticContext,
    Groups,
    RiskLevels,
    group_names,
    joined,
    joined_edges,
)


def pooled_levels(context: DiagnosticContext, rows: Array, values: Array, levels: RiskLevels) -> RiskLevels:
    """With each level that holds too few people joined to its neighbour."""
    known = context.sample(rows, context.horizon).known
    edges = joined_edges(
        np.array(levels.lowest[1:]), values[known], context.min_group, context.person[rows[known]]
    )
    starts = [0, *np.searchsorted(levels.lowest, edges).tolist()]
    names = [
        joined(levels.names[start:stop]) for start, stop in zip(starts, [*starts[1:], None], strict=True)
    ]
    return RiskLevels(names, [levels.lowest[start] for start in starts])


def level_rates(
    context: DiagnosticContext,
    rows: Array,
    values: Array,
    levels: RiskLevels,
    horizons: Sequence[float | None],
    risk: Array | None = None,
) -> pd.DataFrame:
    """A row for each horizon, group and level, with the observed rate and the mean of `risk` as `expected`.

    `weight` is the sampling weight of its `people`, and `denominator` is 0 where its figures must be withheld.
    """
    codes, groups, found = levels.codes(values), context.groups(rows), []
    for horizon in horizons:
        denominators = _denominators(
            groups, codes, context.sample(rows, horizon).known, len(levels.names), context.min_group
        )
        for group, own in zip(groups, denominators, strict=True):
            for code, name in enumerate(levels.names):
                members = group.members[codes[group.members] == code]
                sample = context.sample(rows[members], horizon)
                described = sample.observed.weights * ~sample.observed.set_aside(horizon)
                expected = (
                    np.average(risk[members], weights=described)
                    if risk is not None and described.any()
                    else np.nan
                )
                counts = int(sample.people()), sample.observed.weights.sum(), own[code]
                found.append(
                    [
                        group.column,
                        group.name,
                        horizon,
                        name,
                        levels.lowest[code],
                        *counts,
                        expected,
                        *sample.rate(),
                    ]
                )
    columns = [
        "column",
        "group",
        "horizon",
        "level",
        "from",
        "people",
        "weight",
        "denominator",
        "expected",
        *FIGURES,
    ]
    frame = pd.DataFrame(found, columns=columns).astype({"horizon": float})
    # The cells of crossed groups add up to those of plain ones, so they come whole or not at all.
    partial = frame["column"][(frame["denominator"] == 0) & (frame["people"] > 0)]
    return frame[~frame["column"].isin(partial[partial.str.contains(" × ")])].reset_index(drop=True)


def _denominators(groups: Groups, codes: Array, known: Array, levels: int, least: int) -> Array:
    """(groups, levels). Within a column the withheld cells form a block whose every margin holds enough people."""
    people = np.array([np.bincount(codes[g.members] + 1, known[g.members], levels + 1)[1:] for g in groups])
    denominators = np.column_stack([groups.denominators(known & (codes == code)) for code in range(levels)])
    columns = np.array([group.column for group in groups])
    for own in (np.flatnonzero(columns == column) for column in np.unique(columns)):
        cells, thin = people[own], (denominators[own] == 0) & (people[own] > 0)
        some_groups, some_levels = thin.any(axis=1), thin.any(axis=0)
        while _widened(cells, some_groups, some_levels, least) or _widened(
            cells.T, some_levels, some_groups, least
        ):
            pass
        denominators[own] *= ~np.outer(some_groups, some_levels)
    return denominators


def _widened(cells: Array, rows: Array, columns: Array, least: int) -> bool:
    """If a row of the block holds too few people, adds the smallest column outside it."""
    margins = cells[rows] @ columns
    if columns.all() or not ((margins > 0) & (margins < least)).any():
        return False
    columns[np.where(columns, np.inf, cells[rows].sum(axis=0)).argmin()] = True
    return True


def headings(frame: pd.DataFrame) -> pd.Series:
    """Each row's group, led by its candidate where the table has several."""
    several = frame["candidate"].nunique() > 1
    return (frame["candidate"] + ". " if several else "") + group_names(frame)


def uncrossed(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows to show. A table of every level in every crossed group would run to pages."""
    return frame[~frame["column"].str.contains(" × ")]


def crossed_note(frame: pd.DataFrame, name: str) -> str:
    return f" Each level in the crossed groups is in {name}.csv." * (len(uncrossed(frame)) < len(frame))
