"""Fine and Gray's regression of the cumulative incidence of one event among several."""

import numpy as np

from recidia.api import Array, Exhibit, Observed, RecidiaError, ReportContext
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

    def of_cause(self, cause: int) -> "FineGray":
        if cause != 1:
            raise RecidiaError(
                "Fine and Gray's model describes the event alone. For another cause, make that the event, or use `cox`."
            )
        return self

    def _risk_sets(self, observed: Observed, stratum: Array | None) -> RiskSets:
        return (SubdistributionSets if len(observed.causes) > 1 else RiskSets)(observed, stratum)

    def _ratio_exhibits(self, context: ReportContext) -> list[Exhibit]:
        return [self.ratio_exhibit(context.X, context.observed)]


class SubdistributionSets(RiskSets):
    """Someone with a competing event at `T` stays at risk at each later `t`, with the weight `G(t−) / G(T−)`.

    `G` is the share still under observation. That weight is a product of a part for the slot and a part for the
    row, so running sums still give every risk set in one pass.
    """

    def __init__(self, observed: Observed, strata: Array | None = None) -> None:
        super().__init__(observed, strata)
        observable = self.table.censoring()
        self._staying = staying = np.flatnonzero(observed.status > 1)
        self._of_row = 1 / observable.values[self.table.position[staying]]
        self._of_slot = np.where(self.slot_weight > 0, observable.just_before(self.times), 0)

    def sums(self, hazard: Array, rows: Array | None = None) -> tuple[Array, Array]:
        at_risk, tied = super().sums(hazard, rows)
        at_risk += self._lingering(hazard, rows)
        return at_risk, tied

    def exposure(self, steps: Array, spared: Array) -> Array:
        exposure = super().exposure(steps, spared)
        exposure[self._staying] += self._later(steps)
        return exposure

    def add_weight_residuals(
        self, residuals: Array, hazard: Array, rows: Array, steps: Array, mean_steps: Array
    ) -> None:
        """Fine and Gray's ψ: a censoring at `u` lowers the weight of each pair of times with `T ≤ u < t`."""
        table, staying, moments = self.table, self._staying, len(self.table.times)
        of_rows = rows[staying] * self._later(steps)[:, None] - self._later(mean_steps)
        of_slots = self._lingering(hazard, rows) * steps[:, None] - self._lingering(hazard)[:, None] * mean_steps
        opened = add_up(table.position[staying], moments, hazard[staying], of_rows)
        opened -= add_up(np.searchsorted(table.times, self.times), moments, np.ones(len(steps)), of_slots)
        censored, exposed = table.leaving(0), table.at_risk() - table.leaving()
        # Only the times of censorings matter. Row 0 stands for the time before them.
        when = np.flatnonzero(censored)
        effect = np.zeros((len(when) + 1, rows.shape[1]))
        effect[1:] = np.cumsum(opened, axis=0)[when] / exposed[when, None]
        expected = np.cumsum(effect * np.append(0, censored[when] / exposed[when])[:, None], axis=0)
        # At a tie, events leave before the censorings.
        passed, is_censored = np.append(0, np.cumsum(censored > 0)), self.observed.status == 0
        cell = passed[table.position + is_censored] + len(effect) * is_censored
        residuals += np.concatenate([-expected, effect - expected])[cell] * self.weight[:, None]

    def _lingering(self, hazard: Array, rows: Array | None = None) -> Array:
        """By slot, the sums over those who had a competing event earlier."""
        staying, slots = self._staying, len(self.times)
        factor, own = hazard[staying] * self._of_row, None if rows is None else rows.take(staying, axis=0)
        total = np.roll(self._accumulate(add_up(self.last[staying], slots, factor, own)), 1, axis=0)
        return np.asarray((total.T * self._of_slot).T)

    def _later(self, steps: Array) -> Array:
        """For those with a competing event, the sum of `steps` over the later slots, at their weight there."""
        later = self._accumulate(np.roll((steps.T * self._of_slot).T, -1, axis=0), backwards=True)
        return np.asarray((later[self.last[self._staying]].T * self._of_row).T)
