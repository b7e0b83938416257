"""Named ranges of a risk or a score, such as Low, Medium and High."""

from collections.abc import Iterator
from itertools import count
from typing import Self

import numpy as np
from attrs import field, frozen
from scipy.special import entr

from recidia.arrays import Array

_NAMES = {
    2: ["Low", "High"],
    3: ["Low", "Medium", "High"],
    4: ["Low", "Medium", "High", "Very high"],
    5: ["Very low", "Low", "Medium", "High", "Very high"],
}
_PLACES_TO_CUT = 200
_SMALLEST_SHARE = 0.05


@frozen
class RiskLevels:
    """Each level runs from its `lowest` value up to the next level's.

    Attributes
    ----------
    names, lowest
        From the lowest level to the highest.
    rates
        Where a study has tested them: each level's observed rate, and the limits of its 95% interval.

    Examples
    --------
    >>> RiskLevels(["Low", "High"], [0, 0.3]).names_of(np.array([0.1, 0.3, np.nan])).tolist()
    ['Low', 'High', None]
    """

    names: list[str]
    lowest: list[float]
    rates: list[list[float]] = field(factory=list)

    def codes(self, values: Array) -> Array:
        """Each value's position in `names`: −1 for a blank, and below the lowest level."""
        return np.where(np.isnan(values), -1, np.searchsorted(self.lowest, values, side="right") - 1)

    def names_of(self, values: Array) -> Array:
        """Each value's level, or None."""
        return np.array([*self.names, None], dtype=object)[self.codes(values)]

    @classmethod
    def proposals(cls, risk: Array, weight: Array, most: int, fewest_rows: int) -> Iterator[Self]:
        """The `most` levels that lose least of the information in `risk`, then one level fewer, down to two.

        This is Fisher's optimal grouping, on the log loss. It looks at no outcome. Each level holds a twentieth
        of the people and `fewest_rows` rows or more, and numbers of levels that cannot do so are skipped.
        """
        cuts = _places_to_cut(risk)
        cell = np.searchsorted(cuts, risk, side="right") - 1
        sums = (np.append(0, np.bincount(cell, w, len(cuts)).cumsum()) for w in (None, weight, weight * risk))
        rows, people, events = (total - total[:, None] for total in sums)  # from one cut up to another
        enough = (rows >= fewest_rows) & (people >= _SMALLEST_SHARE * weight.sum())
        mean = (events / np.where(enough, people, 1)).clip(0, 1)
        loss = np.where(enough, people * (entr(mean) + entr(1 - mean)), np.inf)
        least = [loss[0]]  # the least loss up to each cut, with one level, with two, and so on
        while len(least) < most:
            least.append((least[-1][:, None] + loss).min(axis=0))
        for levels in range(most, 1, -1):
            if np.isfinite(least[levels - 1][-1]):
                ends = [len(cuts)]
                for below in reversed(least[: levels - 1]):
                    ends.append(int((below + loss[:, ends[-1]]).argmin()))
                names = _NAMES.get(levels) or [f"Level {number + 1}" for number in range(levels)]
                yield cls(names, [0.0, *cuts[ends[:0:-1]].tolist()])


def _places_to_cut(risk: Array) -> Array:
    """0, and round numbers that part the risks."""
    marks = np.unique(np.quantile(risk, np.linspace(0, 1, _PLACES_TO_CUT), method="nearest"))
    if len(marks) > _PLACES_TO_CUT / 2 and marks[-1] > 1.5 * marks[0]:
        return np.unique([0.0, *(float(f"{mark:.2g}") for mark in marks)])
    return np.array([0.0, *map(_roundest, marks[:-1], marks[1:])])


def _roundest(low: float, high: float) -> float:
    middles = (round(float(low + high) / 2, digits) for digits in count(1))
    return next(middle for middle in middles if low < middle < high or middle == (low + high) / 2)
