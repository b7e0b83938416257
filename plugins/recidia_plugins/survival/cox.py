"""Cox's proportional-hazards regression."""

from typing import Any

import numpy as np
import pandas as pd

from recidia.api import (
    Additive,
    Array,
    Exhibit,
    Finding,
    Observed,
    RecidiaError,
    ReportContext,
    Training,
    as_weights,
    check_paired,
    listed,
)
from recidia_plugins.survival.coefficients import (
    needs_robust_errors,
    ratio_exhibit,
    wald_table,
    warn_of_degenerate,
)
from recidia_plugins.survival.options import number
from recidia_plugins.survival.proportional import ProportionalHazards


class Cox(ProportionalHazards):
    """Cox regression with Efron's ties. The score is the log-hazard against the average person.

    Standard errors are robust (sandwich) ones where people repeat or weights are fractional.

    Parameters
    ----------
    ridge
        Subtracts `ridge / 2` times the squared standardised coefficients from the log-likelihood.
    """

    drops_reference = True

    def __init__(self, ridge: float = 0.0) -> None:
        self.ridge = ridge

    def learn(self, data: Training) -> None:
        from recidia_plugins.survival.partial_likelihood import RiskSets, fit_cox
        from recidia_plugins.survival.residuals import robust_covariance

        sets = RiskSets(data.time, data.event, data.weight)
        fit = fit_cox(sets, data.matrix, number("ridge", self.ridge))
        warn_of_degenerate(self.design_.terms_, fit.dropped, fit.ridged)
        self.coef_, self.centre_, self.log_likelihood_ = fit.coefficients, fit.centre, fit.log_likelihood
        robust = needs_robust_errors(data)
        self.covariance_ = (
            robust_covariance(sets, data.matrix, fit, data.groups) if robust else fit.covariance
        )
        self.times_, self.hazard_ = sets.times, sets.baseline_hazard(self.risk_score(data.matrix))

    def risk_score(self, matrix: Array) -> Array:
        return np.asarray(matrix @ self.coef_ - self.centre_ @ self.coef_)

    def summary(self) -> pd.DataFrame:
        """By term: the coefficient with its `sd` and 95% interval, the hazard `ratio`, and Wald's `p`."""
        self.require_fitted()
        return wald_table(self.design_.terms_, self.coef_, self.covariance_)

    def proportional_hazards_test(self, X: Any, y: Any, sample_weight: Any = None) -> pd.DataFrame:
        """Test on the training rows whether effects change over time, as R's `cox.zph` does.

        Returns `chi_squared`, `df` and `p` for each feature, and for all together as `(global)`.
        """
        from recidia_plugins.survival.residuals import trend_tests

        check_paired(X, y)
        matrix, observed, weight = self.matrix(X), Observed.of(y), as_weights(sample_weight, X)
        if weight is not None:
            kept = np.flatnonzero(weight)
            matrix, observed, weight = matrix[kept], observed.take(kept), weight[kept]
        if observed.time is None or not observed.event.any():
            raise RecidiaError(
                "The test needs the y that was fitted on: `time` and `event`, with some events."
            )
        return trend_tests(observed.time, observed.event, weight, matrix, self.coef_, self.design_.sources_)

    def exact_form(self) -> Additive:
        self.require_fitted()
        return Additive(lambda matrix: (matrix - self.centre_) * self.coef_, 0.0, "log-hazard")

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        tests = self.proportional_hazards_test(context.X, context.observed)
        items: list[Exhibit | Finding] = [
            ratio_exhibit(
                "hazard_ratios", "Hazard ratio", "Above 1, the event comes sooner.", self.summary()
            ),
            Exhibit(
                "proportional_hazards",
                "Test of proportional hazards",
                tests.reset_index(),
                caption="The Cox model assumes that each effect stays the same over time. A small p says it does not.",
            ),
        ]
        by_feature = tests["p"].iloc[:-1].sort_values()
        if tests["p"].iloc[-1] < 0.05:
            drifting = listed(by_feature.index[by_feature < 0.05]) or "the features together"
            text = (
                f"The effect of {drifting} changes over time (global p = {tests['p'].iloc[-1]:.2g}), so the Cox "
                "model's hazard ratios are averages over the follow-up. Compare with `survival_forest`, which "
                "does not assume constant effects."
            )
            items.append(Finding("note", "non_proportional_hazards", text))
        return items
