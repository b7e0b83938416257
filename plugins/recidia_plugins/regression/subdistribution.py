"""Fine and Gray's risk sets, for the subdistribution hazard of one event among several."""

import numpy as np

from recidia.api import Array, Observed, RiskTable
from recidia_plugins.regression.risk_sets import RiskSets, add_up


class SubdistributionSets(RiskSets):
    """Risk sets that keep those who have had a competing event. With none, they are Cox's."""

    def __init__(self, observed: Observed, strata: Array | None = None) -> None:
        super().__init__(observed, strata)
        if len(observed.causes) == 1:
            self._parts = []
        elif observed.censoring is None:
            self._parts = [_Staying(self, slice(None), self.table)]
        else:
            alike = (rows for _, rows in observed.censoring.strata())
            self._parts = [_Staying(self, rows, observed.take(rows).risk_table()) for rows in alike]

    def sums(self, hazard: Array, rows: Array | None = None) -> tuple[Array, Array]:
        at_risk, tied = super().sums(hazard, rows)
        for part in self._parts:
            at_risk += part.sums(hazard, rows)
        return at_risk, tied

    def exposure(self, steps: Array, spared: Array) -> Array:
        exposure = super().exposure(steps, spared)
        for part in self._parts:
            exposure[part.rows] += part.exposure(steps)
        return exposure

    def add_weight_residuals(
        self, residuals: Array, hazard: Array, rows: Array, steps: Array, mean_steps: Array
    ) -> None:
        for part in self._parts:
            residuals[part.members] += part.censoring_residuals(hazard, rows, steps, mean_steps)


class _Staying:
    """Among `members`, who share one censoring curve `G`, the `rows` that had a competing event.

    After an event at `T`, such a row stays at risk at each `t` with the weight `G(t−) / G(T−)`. That is a part for
    the slot times a part for the row, so running sums still give every risk set in one pass.
    """

    def __init__(self, sets: RiskSets, members: Array | slice, table: RiskTable) -> None:
        self.sets, self.members, self.table = sets, members, table
        staying, in_sight = table.cause > 1, table.censoring()
        self.rows, self.position = np.arange(len(sets.weight))[members][staying], table.position[staying]
        self.last, self.of_row = sets.last[self.rows], 1 / in_sight.values[self.position]
        self.of_slot = np.where(sets.slot_weight > 0, in_sight.just_before(sets.times), 0)

    def sums(self, hazard: Array, rows: Array | None = None) -> Array:
        """By slot, over those whose competing event came earlier."""
        own = None if rows is None else rows.take(self.rows, axis=0)
        total = add_up(self.last + 1, len(self.of_slot) + 1, hazard[self.rows] * self.of_row, own)[:-1]
        total[self.sets.bounds[:-1]] = 0  # what ran over from the stratum before
        return np.asarray((self.sets.accumulate(total).T * self.of_slot).T)

    def exposure(self, steps: Array) -> Array:
        """For each of `rows`, the sum of `steps` over the later slots, at its weight there."""
        later = self.sets.accumulate(np.roll((steps.T * self.of_slot).T, -1, axis=0), backwards=True)
        return np.asarray((later.take(self.last, axis=0).T * self.of_row).T)

    def censoring_residuals(self, hazard: Array, rows: Array, steps: Array, mean_steps: Array) -> Array:
        """Fine and Gray's ψ for each member: a censoring at `u` lowers the weights with `T ≤ u < t`."""
        table = self.table
        censored = table.leaving(0)
        exposed = (table.at_risk() - table.leaving())[censored > 0]
        # By time, how many times of censoring come before it. At a tie, events leave first.
        before, count = np.append(0, np.cumsum(censored > 0)), len(exposed)
        of_rows = rows[self.rows] * self.exposure(steps)[:, None] - self.exposure(mean_steps)
        of_slots = self.sums(hazard, rows) * steps[:, None] - self.sums(hazard)[:, None] * mean_steps
        # Each pair of a row and a later slot is counted from the row's time until the slot's.
        pairs = add_up(before[self.position], count + 1, hazard[self.rows], of_rows)
        ends = before[np.searchsorted(table.times, self.sets.times)]
        pairs -= add_up(ends, count + 1, np.ones(len(ends)), of_slots)
        effect = np.cumsum(pairs[:-1], axis=0) / exposed[:, None]
        expected = np.cumsum(effect * (censored[censored > 0] / exposed)[:, None], axis=0)
        by_cell = np.concatenate([np.zeros((1, rows.shape[1])), -expected, effect - expected])
        cell = before[table.position] + (table.cause == 0) * (count + 1)
        return np.asarray(by_cell.take(cell, axis=0) * self.sets.weight[self.members, None])
