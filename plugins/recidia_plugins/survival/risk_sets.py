"""Who is at risk at each event, and the sums over them that Efron's partial likelihood needs."""

import numpy as np

from recidia.api import Array
from recidia_plugins.compiled import compiled

# Past this, a person's share of any risk set is 0 or 1 already, and sums of hazards would overflow.
_LARGEST_SCORE = 300.0


class RiskSets:
    """An outcome, sorted once for any number of fits. It needs at least one event, and weights above 0.

    Sorted rows run from the last time to the first, the censored before the events, so every risk set is a
    prefix. The methods take and give sorted rows (`values[order]`), except `baseline_hazard`.

    Attributes
    ----------
    order, weight
        The original position and the weight of each sorted row.
    events
        The sorted rows that are events. Arrays "by event" follow these.
    times
        The distinct event times, ascending.
    """

    def __init__(self, time: Array, event: Array, weight: Array | None = None) -> None:
        time = np.ascontiguousarray(time, dtype=float)
        # Floats of 0 or more sort as their bits do, and the unused sign bit makes room for the flag.
        self.order = np.argsort(~(time.view(np.uint64) << np.uint64(1) | (event == 0)))
        self.weight = np.ones(len(time)) if weight is None else np.asarray(weight, dtype=float)[self.order]
        self.events = np.flatnonzero(event[self.order] != 0)
        self.event_times = time[self.order[self.events]]
        changes = np.flatnonzero(self.event_times[1:] != self.event_times[:-1]) + 1
        self._ties = np.concatenate([[0], changes, [len(self.events)]])
        self.times = self.event_times[self._ties[-2::-1]]
        self.event_weight = self.weight[self.events]
        # Efron's method gives each of the events at one time their mean weight.
        self.tie_weight = self.event_weight if weight is None else self.tie_means(self.event_weight)

    def tie_means(self, by_event: Array) -> Array:
        """For each event, the mean over the events at its time."""
        sizes = np.diff(self._ties)
        return np.repeat((np.add.reduceat(by_event, self._ties[:-1]).T / sizes).T, sizes, axis=0)

    def sweep(self, rows: Array, score: Array) -> tuple[Array, Array, Array, float]:
        """Each row's weighted hazard; by event, the baseline's step and the mean row; the log-likelihood."""
        score = np.minimum(np.maximum(score, -_LARGEST_SCORE), _LARGEST_SCORE)
        hazard = self.weight * np.exp(score)
        totals, means = np.empty(len(self.events)), np.empty((len(self.events), rows.shape[1]))
        _risk_set_means(rows, hazard, self.events, self._ties, totals, means)
        log_likelihood = self.event_weight @ score[self.events] - self.tie_weight @ np.log(totals)
        return hazard, self.tie_weight / totals, means, float(log_likelihood)

    def exposure(self, steps: Array) -> Array:
        """For each row, the sum of `steps` over the events at which it was at risk."""
        return _exposure(np.ascontiguousarray(steps), self.events, self._ties, len(self.order))

    def residuals(self, expected: Array) -> Array:
        """Observed less expected events for each row: the log-likelihood's slope in that row's score."""
        residuals = -expected
        residuals[self.events] += self.event_weight
        return residuals

    def baseline_hazard(self, score: Array) -> Array:
        """Efron's cumulative hazard at `times` for a score of 0. `score` is in the original order."""
        steps = self.sweep(np.empty((len(score), 0)), score[self.order])[1]
        return np.cumsum(np.add.reduceat(steps, self._ties[:-1])[::-1])


@compiled
def _risk_set_means(
    rows: Array, hazard: Array, events: Array, ties: Array, totals: Array, means: Array
) -> None:
    width = rows.shape[1]
    others, tied = np.zeros(width), np.zeros(width)
    others_total, done = 0.0, 0
    for time in range(len(ties) - 1):
        first, count = events[ties[time]], ties[time + 1] - ties[time]
        for row in range(done, first):
            value = hazard[row]
            others_total += value
            for column in range(width):
                others[column] += value * rows[row, column]
        done, tied_total = first + count, 0.0
        for row in range(first, done):
            value = hazard[row]
            tied_total += value
            for column in range(width):
                tied[column] += value * rows[row, column]
        for place in range(count):
            event, share = ties[time] + place, (place + 1) / count
            totals[event] = others_total + share * tied_total
            inverse = 1 / totals[event]
            for column in range(width):
                means[event, column] = (others[column] + share * tied[column]) * inverse
        others_total += tied_total
        for column in range(width):
            others[column] += tied[column]
            tied[column] = 0.0


@compiled
def _exposure(steps: Array, events: Array, ties: Array, size: int) -> Array:
    result = np.empty(size)
    total, done = 0.0, size
    for time in range(len(ties) - 2, -1, -1):
        first, count = events[ties[time]], ties[time + 1] - ties[time]
        for row in range(first + count, done):
            result[row] = total
        own = total
        for place in range(count):
            own += steps[ties[time] + place] * (place + 1) / count
            total += steps[ties[time] + place]
        for row in range(first, first + count):
            result[row] = own
        done = first
    for row in range(done):
        result[row] = total
    return result
