"""How sure a figure is: the corrected variance over splits, and the bootstrap over people."""

from collections.abc import Iterator

import numpy as np
from attrs import frozen
from scipy.special import ndtr, stdtr, stdtrit

from recidia.arrays import Array

RESAMPLES = 400
_ENOUGH_PEOPLE = 4_000
_ENOUGH_EVENTS = 400


@frozen(eq=False)
class Estimate:
    """A figure with its replicates: one for each split, or for each bootstrap resample.

    Over splits, `overlap` is test rows over training rows, for the Nadeau-Bengio variance. For the bootstrap it
    is None. Two estimates on the same splits or resamples subtract to their paired difference.
    """

    value: float
    replicates: Array
    overlap: float | None = None

    @classmethod
    def over_splits(cls, values: Array, overlap: float) -> "Estimate":
        defined = values[np.isfinite(values)]
        return cls(float(defined.mean()) if len(defined) else np.nan, values, overlap)

    def __sub__(self, other: "Estimate") -> "Estimate":
        if self.overlap is None:
            return Estimate(self.value - other.value, self.replicates - other.replicates)
        return Estimate.over_splits(self.replicates - other.replicates, self.overlap)

    def _defined(self) -> Array | None:
        defined = self.replicates[np.isfinite(self.replicates)]
        enough = len(defined) >= max(2, len(self.replicates) / 2)
        return defined if enough and np.isfinite(self.value) else None

    def _standard_error(self, defined: Array) -> float:
        inflation = 1 if self.overlap is None else 1 / len(defined) + self.overlap
        return float(np.sqrt(inflation * defined.var(ddof=1)))

    def interval(self, bounds: tuple[float, float] = (-np.inf, np.inf)) -> tuple[float, float]:
        """95%, or NaN where most replicates are undefined."""
        if (defined := self._defined()) is None:
            return np.nan, np.nan
        if self.overlap is None:
            low, high = np.quantile(defined, [0.025, 0.975])
        else:
            margin = stdtrit(len(defined) - 1, 0.975) * self._standard_error(defined)
            low, high = self.value - margin, self.value + margin
        return float(max(min(low, self.value), bounds[0])), float(min(max(high, self.value), bounds[1]))

    def p_value(self) -> float:
        """Two-sided, against a true value of 0."""
        if (defined := self._defined()) is None:
            return np.nan
        if abs(self.value) < 1e-12:
            return 1.0
        statistic = abs(self.value) / max(self._standard_error(defined), 1e-300)
        return float(2 * (ndtr(-statistic) if self.overlap is None else stdtr(len(defined) - 1, -statistic)))


class Bootstrap:
    """Resamples people, each with all of their rows. Iterating gives the same resamples every time.

    From a large cohort it draws fewer people than there are, and `estimate` narrows the spread to match, so the
    cost stops growing with the rows.
    """

    def __init__(self, event: Array, persons: Array | None, seed: int, resamples: int = RESAMPLES) -> None:
        self.seed, self.resamples = seed, resamples
        self._by_person = None if persons is None else np.argsort(persons, kind="stable")
        self._counts = (
            np.ones(len(event), int) if persons is None else np.unique(persons, return_counts=True)[1]
        )
        self._starts = np.cumsum(self._counts) - self._counts
        rarer = max(min(event.mean(), 1 - event.mean()), 1e-9)
        self.drawn = int(min(len(self._counts), max(_ENOUGH_PEOPLE, _ENOUGH_EVENTS / rarer)))

    def __iter__(self) -> Iterator[Array]:
        random = np.random.default_rng(self.seed)
        for _ in range(self.resamples):
            people = random.integers(len(self._counts), size=self.drawn)
            if self._by_person is None:
                yield people
            else:
                counts = self._counts[people]
                offsets = np.repeat(self._starts[people] - (np.cumsum(counts) - counts), counts)
                yield self._by_person[offsets + np.arange(len(offsets))]

    def estimate(self, value: float, replicates: Array, centre: float | None = None) -> Estimate:
        """`centre` is the figure on the rows that were resampled, if `value` rests on others too."""
        narrowing = np.sqrt(self.drawn / len(self._counts))
        return Estimate(value, value + narrowing * (replicates - (value if centre is None else centre)))


def holm(p_values: Array) -> Array:
    """Holm's adjustment. NaN stays NaN and does not count as a test."""
    tested = np.flatnonzero(~np.isnan(p_values))
    order = tested[np.argsort(p_values[tested])]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted
