"""Who is at risk at each event, and the sums over them that Efron's partial likelihood needs."""

from functools import cached_property
from itertools import pairwise

import numpy as np
from attrs import frozen
from scipy.sparse import csc_array

from recidia.api import Array, Observed

# Past this, a person's share of any risk set is 0 or 1 already, and sums of hazards would overflow.
_LARGEST_SCORE = 300.0


class RiskSets:
    """An outcome, indexed once for any number of fits. It needs at least one event, and weights above 0.

    Each stratum has a run of *slots*: an empty one, and then one for each of its event times, ascending. A row
    is at risk from the slot after its entry up to its `last`, so one pass over the rows gives the sums for every slot.

    Parameters
    ----------
    observed
        The outcome. Any competing event counts as censoring.
    strata
        Each row's stratum, as a code from 0 with none skipped.

    Attributes
    ----------
    times, bounds
        By slot, the time, which is minus infinity for an empty one; and the slot at which each stratum starts.
    events
        The rows that are events, in the order of their slots. Arrays "by event" follow these.
    tied
        The slots with several events.
    """

    def __init__(self, observed: Observed, strata: Array | None = None) -> None:
        self.observed, self.weight = observed, observed.weights
        self.table = table = observed.risk_table()
        events = np.flatnonzero(observed.event)
        # A row's place on a line that holds all the strata end to end, each with a start of its own.
        stride, count = len(table.times) + 1, 1 if strata is None else int(strata.max()) + 1
        start = 0 if strata is None else strata.astype(np.int64) * stride
        place = start + table.position + 1
        self.events = events = events[np.argsort(place[events])]
        starts = np.arange(count) * stride
        marks = np.sort(np.concatenate([starts, place[events]]), kind="stable")
        marks = marks[np.append(True, marks[1:] != marks[:-1])]
        self.times = np.append(-np.inf, table.times)[marks % stride]
        self.bounds = np.append(np.searchsorted(marks, starts), len(marks))
        self.last = _last_mark(marks, place)
        first = None if table.entered is None else _last_mark(marks, start + table.entered)

        self.slot = self.last[events]
        sizes = np.bincount(self.slot, minlength=len(marks))
        self.tied = np.flatnonzero(sizes > 1)
        opening = np.cumsum(sizes) - sizes
        self._runs = opening[sizes > 0]
        self.event_weight = self.weight[events]
        self.slot_weight = self.by_slot(self.event_weight)
        # Efron's method gives tied events their mean weight, and lets them leave the risk set by equal shares.
        self.tie_weight = self.slot_weight[self.slot] / sizes[self.slot]
        self.gone = (np.arange(len(events)) - opening[self.slot]) / sizes[self.slot]
        # So the tied events are summed apart, in cells after the slots.
        apart = np.arange(len(marks))
        apart[self.tied] = len(marks) + np.arange(len(self.tied))
        self._leaving = Cells(self.last.copy(), len(marks) + len(self.tied))
        self._leaving.cell[events] = apart[self.slot]
        self._entering = None if first is None else Cells(first, len(marks))

    def by_slot(self, by_event: Array) -> Array:
        if 8 * len(self.times) > len(self.slot):
            return np.bincount(self.slot, by_event, len(self.times))
        total = np.zeros(len(self.times))  # long runs of ties add up several times faster so
        total[self.slot[self._runs]] = np.add.reduceat(by_event, self._runs)
        return total

    def sums(self, hazard: Array, rows: Array | None = None) -> tuple[Array, Array]:
        """The sum of `hazard`, or of `hazard · rows`, over each slot's risk set and each tied slot's events."""
        slots = len(self.times)
        cells = self._leaving.sums(hazard, rows)
        leaving, tied = cells[:slots], cells[slots:]
        leaving[self.tied] += tied
        if self._entering is not None:
            leaving -= self._entering.sums(hazard, rows)
        return self.accumulate(leaving, backwards=True), tied

    def exposure(self, steps: Array, spared: Array) -> Array:
        """For each row, the sum of `steps` over the slots at which it is at risk. A tied event is `spared` some."""
        total = self.accumulate(steps.copy())
        exposure = np.concatenate([total, total[self.tied] - spared]).take(self._leaving.cell, axis=0)
        if self._entering is not None:
            exposure -= total.take(self._entering.cell, axis=0)
        return exposure

    def sweep(self, score: Array) -> "Sweep":
        """The risk sets when each row has that log-hazard."""
        score = score.clip(-_LARGEST_SCORE, _LARGEST_SCORE)
        hazard = self.weight * np.exp(score)
        of_events = self.by_slot(hazard[self.events])
        # Subtracting those who have yet to enter can leave a rounding error below the least possible sum.
        at_risk = np.where(self.slot_weight > 0, np.maximum(self.sums(hazard)[0], of_events), np.inf)
        totals = at_risk[self.slot] - self.gone * of_events[self.slot]
        log_likelihood = self.event_weight @ score[self.events] - self.tie_weight @ np.log(totals)
        return Sweep(self, hazard, at_risk, of_events, self.tie_weight / totals, float(log_likelihood))

    def baseline_hazard(self, score: Array) -> Array:
        """Efron's cumulative hazard at `times`, for a score of 0. An empty slot has 0."""
        return self.accumulate(self.by_slot(self.sweep(score).steps))

    def add_weight_residuals(
        self, residuals: Array, hazard: Array, rows: Array, steps: Array, mean_steps: Array
    ) -> None:
        """Add what each row does to the gradient by changing other rows' weights. Here those are fixed."""

    def accumulate(self, values: Array, backwards: bool = False) -> Array:
        """Running sums within each stratum, in place."""
        for start, stop in pairwise(self.bounds.tolist()):
            run = values[start:stop][:: -1 if backwards else 1]
            np.add.accumulate(run, axis=0, out=run)
        return values


@frozen(eq=False, slots=False)
class Sweep:
    """The risk sets at one set of scores.

    `hazard` is by row, with its weight. `at_risk` and `of_events` are its sums by slot. `steps` is the rise of
    the baseline hazard by event.
    """

    sets: RiskSets
    hazard: Array
    at_risk: Array
    of_events: Array
    steps: Array
    log_likelihood: float

    @cached_property
    def expected(self) -> Array:
        """Each row's expected events."""
        return self.expected_by(self.steps)

    @cached_property
    def residuals(self) -> Array:
        """Observed less expected events for each row: the log-likelihood's slope in that row's score."""
        return np.asarray(self.sets.weight * self.sets.observed.event - self.expected)

    def expected_by(self, steps: Array) -> Array:
        """Each row's expected events under other `steps`."""
        sets = self.sets
        return np.asarray(
            self.hazard * sets.exposure(sets.by_slot(steps), sets.by_slot(steps * sets.gone)[sets.tied])
        )

    def means(self, rows: Array) -> "Means":
        """The mean of `rows` over each event's risk set, weighted by hazard."""
        sets, tied = self.sets, self.sets.tied
        centre, of_tied = sets.sums(self.hazard, rows)
        centre *= (1 / self.at_risk)[:, None]
        drift = (centre[tied] * self.of_events[tied, None] - of_tied) / self.at_risk[tied, None]
        along = sets.gone * self.at_risk[sets.slot] * self.steps / sets.tie_weight
        middle = np.zeros(len(centre))
        middle[tied] = sets.by_slot(along * sets.tie_weight)[tied] / sets.slot_weight[tied]
        centre[tied] += middle[tied, None] * drift
        return Means(sets, centre, drift, along - middle[sets.slot])


@frozen(eq=False)
class Means:
    """An event's mean is `centre + along · drift`: as tied events leave, the mean moves along a line.

    `centre` is by slot, `drift` by tied slot, and `along` by event, adding up to 0 in each slot.
    """

    sets: RiskSets
    centre: Array
    drift: Array
    along: Array

    def summed(self, by_event: Array) -> Array:
        """For each slot, the sum of its events' means, each times its number in `by_event`."""
        sets = self.sets
        total = self.centre * sets.by_slot(by_event)[:, None]
        total[sets.tied] += self.drift * sets.by_slot(by_event * self.along)[sets.tied, None]
        return np.asarray(total)


class Cells:
    """Sums by cell, for rows that each belong to one."""

    def __init__(self, cell: Array, count: int) -> None:
        self.cell, self.count = cell, count

    def sums(self, factor: Array, rows: Array | None = None) -> Array:
        """Of `factor`, or of `factor · rows`."""
        if rows is None:
            return np.bincount(self.cell, factor, self.count).astype(float, copy=False)
        self._membership.data = factor
        return np.asarray(self._membership @ rows)

    @cached_property
    def _membership(self) -> csc_array:
        size = len(self.cell)
        return csc_array((np.ones(size), self.cell, np.arange(size + 1)), shape=(self.count, size))


def add_up(cell: Array, cells: int, factor: Array, rows: Array | None = None) -> Array:
    """The sum of `factor`, or of `factor · rows`, in each cell."""
    return Cells(cell, cells).sums(factor, rows)


def _last_mark(marks: Array, places: Array) -> Array:
    """The position of the last mark at or before each place."""
    size = max(marks[-1], places.max()) + 1
    if size > 4 * len(places):
        return np.searchsorted(marks, places, side="right") - 1
    return np.asarray((np.cumsum(np.bincount(marks, minlength=size)) - 1)[places])  # faster than searching
