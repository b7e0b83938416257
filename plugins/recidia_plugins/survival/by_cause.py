"""What the regressions of a time to an event have in common."""

import pandas as pd
from attrs import evolve

from recidia.api import Exhibit, ReportContext, SurvivalModel
from recidia_plugins.regression.model import Regression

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

    def _ratio_exhibits(self, context: ReportContext) -> list[Exhibit]:
        causes, exhibits = context.observed.causes, []
        if len(causes) == 1:
            return [self.ratio_exhibit(context.X, context.observed)]
        for cause in causes:
            title = f"Cause-specific {self.ratio.quantity.lower()}s"
            ratio = evolve(
                self.ratio,
                name=self.ratio.name if cause == 1 else f"{self.ratio.name}_cause_{cause}",
                title=title if cause == 1 else f"{title} for competing event {cause - 1}",
                meaning=f"{self.ratio.meaning} {_CAUSE_SPECIFIC}",
                kind="cause-specific",
            )
            exhibits.append(self.of_cause(cause).ratio_exhibit(context.X, context.observed, ratio))
        return exhibits
