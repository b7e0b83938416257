"""What the regressions of a time to an event have in common."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from attrs import evolve

from recidia.api import Columns, Exhibit, Level, Observed, SurvivalModel
from recidia_plugins.regression.model import Regression
from recidia_plugins.regression.ratios import Ratio

_CAUSE_SPECIFIC = (
    "These ratios are cause-specific: they compare people who are still free of every kind of event. A feature that "
    "also hastens a competing event can have a ratio that points one way and an effect on the risk that points the "
    "other."
)


class RegressionByCause(Regression, SurvivalModel):
    """With competing events there is one fit for each cause, and so one table for each."""

    def summary(self, cause: int = 1) -> pd.DataFrame:
        """By term: the coefficient for one unit, with its `sd` and 95% interval, its `ratio`, and Wald's `p`.

        With competing events these are specific to `cause`, where 1 is the event. A term that is constant, or
        cannot be told apart from others, has only the `estimate` that predictions use.
        """
        return Regression.summary(self.of_cause(cause))

    def joint_tests(self, cause: int = 1) -> pd.DataFrame:
        """Wald tests for each feature, spline and interaction: `chi_squared`, `df` and `p`."""
        return Regression.joint_tests(self.of_cause(cause))

    def ratio_exhibits(
        self,
        X: Columns,
        observed: Observed,
        ratio: Ratio | None = None,
        causes: Mapping[int, Level] | None = None,
    ) -> list[Exhibit]:
        """A table and figure of ratios for each cause, given the training rows.

        `ratio` names and words them otherwise, and `causes` holds the user's own value for each cause.
        """
        ratio = ratio or self.ratio
        if not self.rivals_:
            return [self.ratio_exhibit(X, observed, ratio)]
        title = ratio.title or f"{ratio.quantity}s"
        ratio = evolve(ratio, meaning=f"{ratio.meaning} {_CAUSE_SPECIFIC}", kind="cause-specific")
        exhibits = [self.ratio_exhibit(X, observed, evolve(ratio, title=f"{title}, cause-specific"))]
        for cause in (cause for cause, rival in enumerate(self.rivals_, start=2) if rival):
            which = f"the competing event “{(causes or {}).get(cause, cause)}”"
            own = evolve(
                ratio, name=f"{ratio.name}_cause_{cause}", title=f"{title} of {which}, cause-specific"
            )
            exhibit = self.of_cause(cause).ratio_exhibit(X, observed, own)
            # The ratios of a rare cause describe the few people who had it.
            people = np.minimum(
                exhibit.frame["people"].to_numpy(), np.count_nonzero(observed.status == cause)
            )
            exhibits.append(evolve(exhibit, people=people))
        return exhibits
