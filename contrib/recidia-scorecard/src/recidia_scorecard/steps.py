"""The places where an item's points may change, and the item's answers in the user's own words."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recidia.api import Array, Bands

_MOST_CUTS = 12
_MOST_LEVELS = 30


@frozen(eq=False)
class Step:
    """A split of one feature's bands in two. `side` is true for those on one side; the last is "missing"."""

    feature: int
    side: Array


def bands_of(values: pd.Series, least: int) -> Bands:
    """Numbers are cut at round values, so that the card as printed is the model."""
    bands = Bands.of(values, _MOST_CUTS, least)
    if bands.kind == "nominal":
        return Bands.of(values, _MOST_LEVELS, least)
    if len(bands.edges) > 1:
        decimals = max(0, 1 - int(np.floor(np.log10(np.diff(bands.edges).min()))))
        return evolve(bands, edges=[round(edge, decimals) for edge in bands.edges])
    return bands


def steps_of(feature: int, bands: Bands, people: Array, least: int) -> Iterator[Step]:
    """Every split that leaves `least` people on each side. `people` counts those in each band."""
    known, band = people[:-1], np.arange(len(people) - 1)
    by_level = [band == position for position in range(len(bands.levels))]
    for side in by_level if bands.kind == "nominal" else [band > cut for cut in band[:-1]]:
        within = known[side].sum()
        if min(within, known.sum() - within) >= least:
            # Gaps, and other levels, that are too few to learn from go with the majority.
            majority = 2 * within > known.sum()
            if bands.kind == "nominal" and known[-1] < least:
                side[-1] = majority
            for missing in (False, True) if people[-1] >= least else (majority,):
                yield Step(feature, np.append(side, missing))
    if min(people[-1], known.sum()) >= least:
        yield Step(feature, np.arange(len(people)) == len(known))


def added_up(steps: list[Step], heights: Array) -> dict[int, Array]:
    """By feature: the points of each band, from 0."""
    items: dict[int, Array] = {}
    for step, height in zip(steps, heights, strict=True):
        items[step.feature] = items.get(step.feature, 0) + height * step.side
    return {feature: points - points.min() for feature, points in sorted(items.items()) if np.ptp(points)}


def answers(bands: Bands, points: Array) -> list[tuple[str, int]]:
    """An item's lines. Bands with the same points share one."""
    if bands.kind == "nominal":
        names = [*bands.labels[:-2], "any other"]
    else:
        runs = [list(run) for _, run in groupby(range(len(points) - 1), points.__getitem__)]
        names, points = (
            [_span(bands, run[0], run[-1]) for run in runs],
            points[[*(run[0] for run in runs), -1]],
        )
    lines: dict[int, list[str]] = {}
    for name, worth in zip([*names, "missing"], points.tolist(), strict=True):
        lines.setdefault(worth, []).append(name)
    return [("; ".join(line), worth) for worth, line in lines.items()]


def _span(bands: Bands, first: int, last: int) -> str:
    over, up_to = [None, *bands.edges][first], [*bands.edges, None][last]
    if scale := bands.levels:
        low, high = scale[0 if over is None else int(over) + 1], scale[-1 if up_to is None else int(up_to)]
        return str(low) if low == high else f"{low} to {high}"
    ends = {word: end for word, end in {"over": over, "up to": up_to}.items() if end is not None}
    return (
        ", ".join(f"{word} {np.format_float_positional(end, trim='-')}" for word, end in ends.items())
        or "any"
    )
