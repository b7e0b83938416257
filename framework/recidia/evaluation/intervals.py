"""How sure a figure is: the variance between people, and for a difference also that from refitting."""

import numpy as np
from attrs import frozen
from scipy.special import stdtr, stdtrit

from recidia.arrays import Array

_LEAST_FREEDOM = 9


@frozen(eq=False)
class Difference:
    """One candidate's figure less another's, with its standard error and degrees of freedom."""

    value: float
    error: float
    freedom: float

    def interval(self) -> tuple[float, float]:
        margin = float(stdtrit(self.freedom, 0.975)) * self.error
        return self.value - margin, self.value + margin

    def p_value(self) -> float:
        """Two-sided, against a true value of 0."""
        if np.isnan(self.value + self.error):
            return np.nan
        if abs(self.value) < 1e-12:
            return 1.0
        return float(2 * stdtr(self.freedom, -abs(self.value) / max(self.error, 1e-300)))


@frozen(eq=False)
class Estimate:
    """A figure with its 95% interval. Two on the same people subtract to their paired `Difference`.

    Attributes
    ----------
    people
        How many people the figure rests on.
    deviations
        How far random groups of people move it. Their squares add up to its variance.
    by_split, overlap, at_random
        Where it was cross-validated: each split's figure, test rows over training rows, and whether the splits were
        drawn by lot, as sites are not.

    Examples
    --------
    >>> auc = Estimate(0.9, low=0.78, high=1.02, people=30, deviations=np.array([0.04, -0.04]))
    >>> auc.interval(bounds=(0, 1))
    (0.78, 1.0)
    """

    value: float
    low: float
    high: float
    people: int
    deviations: Array
    by_split: Array | None = None
    overlap: float = 0.0
    at_random: bool = False

    def interval(self, bounds: tuple[float, float] = (-np.inf, np.inf)) -> tuple[float, float]:
        low, high = np.clip([self.low, self.high], *bounds)
        return float(low), float(high)

    def __sub__(self, other: "Estimate") -> Difference:
        gap, deviations = self.value - other.value, self.deviations - other.deviations
        between_people = float(deviations @ deviations)
        if self.by_split is None or other.by_split is None:
            return Difference(gap, between_people**0.5, max(len(deviations) - 1, 1))
        gaps = self.by_split - other.by_split
        gaps = gaps[np.isfinite(gaps)]
        if (splits := len(gaps)) < max(2, len(self.by_split) / 2):
            return Difference(gap, np.nan, 1)
        spread, freedom = float(gaps.var(ddof=1)), splits - 1
        if self.at_random and freedom < _LEAST_FREEDOM and np.isfinite(between_people):
            # A few splits say little about their own spread, which the variance between people also tells.
            lent = _LEAST_FREEDOM - freedom
            spread, freedom = (
                (freedom * spread + lent * splits * between_people) / _LEAST_FREEDOM,
                _LEAST_FREEDOM,
            )
        # Nadeau and Bengio (2003): training sets overlap, so the plain error of the mean is far too small.
        return Difference(gap, ((1 / splits + self.overlap) * spread) ** 0.5, freedom)


def holm(p_values: Array) -> Array:
    """Holm's adjustment. NaN stays NaN and does not count as a test.

    Examples
    --------
    >>> holm(np.array([0.01, 0.04, np.nan]))
    array([0.02, 0.04,  nan])
    """
    tested = np.flatnonzero(~np.isnan(p_values))
    order = tested[np.argsort(p_values[tested])]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
