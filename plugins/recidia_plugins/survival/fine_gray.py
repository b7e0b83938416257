"""Fine and Gray's regression of the cumulative incidence of one event among several."""

import numpy as np

from recidia.api import Array, Exhibit, Observed, ReportContext, RiskTable
from recidia_plugins.regression.ratios import Ratio
from recidia_plugins.regression.risk_sets import RiskSets, add_up
from recidia_plugins.survival.cox import Cox


class FineGray(Cox):
    """Proportional subdistribution hazards: a ratio above 1 means a higher risk by every horizon.

    It takes the options of `cox`, and with no competing event it is `cox`. Otherwise its standard errors are Fine
    and Gray's robust ones, which allow for the censoring curve being estimated.

    Examples
    --------
    >>> import pandas as pd
    >>> import recidia as rc
    >>> X = pd.DataFrame({"treated": [0, 1, 0, 1, 0, 1, 0, 1]})
    >>> y = pd.DataFrame({"time": [1, 2, 3, 4, 5, 6, 7, 8], "event": [1, 2, 1, 1, 2, 0, 1, 0]})
    >>> bool(rc.model("fine_gray").fit(X, y).summary().loc["treated", "ratio"] < 1)
    True
    """

    supports = ("competing",)
    ratio = Ratio(
        "subdistribution_ratios",
        "Subdistribution hazard ratio",
        "Above 1, more people have the event by any given time, whether because it comes sooner or because "
        "competing events come later.",
        kind="subdistribution",
    )

    def _risk_sets(self, observed: Observed, stratum: Array | None) -> RiskSets:
        return (SubdistributionSets if len(observed.causes) > 1 else RiskSets)(observed, stratum)

    def _ratio_exhibits(self, context: ReportContext) -> list[Exhibit]:
        return [self.ratio_exhibit(context.X, context.observed)]


class SubdistributionSets(RiskSets):
    """Risk sets that keep those who have had a competing event."""

    def __init__(self, observed: Observed, strata: Array | None = None) -> None:
        super().__init__(observed, strata)
        if observed.censoring is None:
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
