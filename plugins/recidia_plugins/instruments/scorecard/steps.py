"""The places where an item's points may change."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recidia.api import Array, Bands, RecidiaError, level_key, listed

_MOST_CUTS = 12
_MOST_LEVELS = 30
_NO_YES = (["no", "yes"], ["false", "true"], ["0", "1"], ["n", "y"])


@frozen(eq=False)
class Step:
    """Points for some of one feature's bands: those where `side` is true. The last band is "missing".

    `learns_blank` says that enough training rows are blank to tell on which side they belong.
    """

    feature: int
    side: Array
    learns_blank: bool = True


def bands_of(values: pd.Series, least: int) -> Bands:
    """Numbers are cut at round values, so that the card as printed is the model."""
    bands = Bands.of(values, _MOST_CUTS, least)
    if bands.kind == "nominal":
        return Bands.of(values, _MOST_LEVELS, least)
    if len(bands.edges) > 1:
        decimals = max(0, 1 - int(np.floor(np.log10(np.diff(bands.edges).min()))))
        return evolve(bands, edges=[round(edge, decimals) for edge in bands.edges])
    return bands


def yes_position(bands: Bands) -> int | None:
    """For a nominal feature whose levels are no and yes: which is yes."""
    keys = [level_key(level) for level in bands.levels]
    return keys.index(max(keys)) if sorted(keys) in _NO_YES else None


def steps_of(
    feature: int, name: str, bands: Bands, people: Array, least: int, sign: str | None, blank_is_highest: bool
) -> Iterator[Step]:
    """Every step that leaves `least` people on each side, and obeys the sign. `people` counts those in each band."""
    known, blanks = people[:-1], people[-1]
    for split in _splits(name, bands, sign):
        for side in [split] * (sign != "-") + [~split] * (sign != "+"):
            within = known[side].sum()
            if min(within, known.sum() - within) < least:
                continue
            # Gaps, and other levels, that are too few to learn from go with the majority.
            majority = 2 * within > known.sum()
            if bands.kind == "nominal" and known[-1] < least:
                side[-1] = majority
            for blank in (False, True) if blanks >= least else (majority and not blank_is_highest,):
                yield Step(feature, np.append(side, blank), blanks >= least)
    if min(blanks, known.sum()) >= least:
        side = np.arange(len(people)) == len(known)
        yield from (Step(feature, side), Step(feature, ~side))


def _splits(name: str, bands: Bands, sign: str | None) -> list[Array]:
    """The higher bands against the lower, or one level against the rest."""
    band = np.arange(len(bands.labels) - 1)
    if bands.kind != "nominal":
        return [band > cut for cut in band[:-1]]
    if (yes := yes_position(bands)) is not None:
        return [band == yes]
    if sign and len(bands.levels) > 1:
        raise RecidiaError(
            f"`signs` gives {name!r} a direction, but its levels ({listed(bands.levels)}) have no order. "
            "List it under `ordinal`, or leave it out of `signs`."
        )
    return [band == position for position in range(len(bands.levels))]


def added_up(steps: list[Step], heights: Array, blank_is_highest: bool) -> dict[int, Array]:
    """By feature: the points of each band, from 0."""
    items: dict[int, Array] = {}
    for step, height in zip(steps, heights, strict=True):
        items[step.feature] = items.get(step.feature, 0) + height * step.side
    if blank_is_highest:
        items = {feature: np.append(points[:-1], points.max()) for feature, points in items.items()}
    return {feature: points - points.min() for feature, points in sorted(items.items()) if np.ptp(points)}
