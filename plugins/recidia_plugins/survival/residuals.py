"""What a Cox fit's residuals give: robust standard errors, and the test of proportional hazards."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from recidia.api import Array, survival_curve
from recidia_plugins.survival.coefficients import sandwich
from recidia_plugins.survival.partial_likelihood import CoxFit, RiskSets, standardised


def robust_covariance(sets: RiskSets, matrix: Array, fit: CoxFit, groups: Array | None) -> Array:
    """Lin and Wei's estimate, from the score residuals."""
    rows, _, scale, _ = standardised(sets, matrix)
    hazard, steps, means, _ = sets.sweep(rows, rows @ (fit.coefficients * scale))
    residuals = rows * -(hazard * sets.exposure(steps))[:, None]
    residuals[sets.events] += sets.event_weight[:, None] * (rows[sets.events] - sets.tie_means(means))
    for column, mean in enumerate(means.T):
        residuals[:, column] += hazard * sets.exposure(steps * mean)
    residuals *= scale
    return sandwich(fit.covariance, residuals, None if groups is None else groups[sets.order], fit.penalty)


def trend_tests(
    time: Array, event: Array, weight: Array | None, matrix: Array, coefficients: Array, features: list[str]
) -> pd.DataFrame:
    """Score tests that each feature's coefficients, and all together, drift with 1 − Kaplan-Meier."""
    sets = RiskSets(time, event, weight)
    rows, _, scale, _ = standardised(sets, matrix)
    hazard, steps, means, _ = sets.sweep(rows, rows @ (coefficients * scale))
    clock = 1 - survival_curve(time, event, weight).just_before(sets.event_times)
    clock -= clock.mean()
    residuals = sets.event_weight[:, None] * rows[sets.events] - sets.tie_weight[:, None] * means
    level, cross, trend = (
        (rows.T * (hazard * sets.exposure(steps * factor))) @ rows
        - (means.T * (sets.tie_weight * factor)) @ means
        for factor in (1.0, clock, clock**2)
    )
    # What the constant coefficients could absorb is taken out, which also keeps the test valid under a ridge.
    absorbed = cross @ np.linalg.pinv(level, 1e-9, hermitian=True)
    score, variance = clock @ residuals - absorbed @ residuals.sum(axis=0), trend - absorbed @ cross
    names = list(dict.fromkeys(features))
    tested = [np.flatnonzero(np.array(features) == name) for name in names] + [np.arange(len(features))]
    results = []
    for columns in tested:
        values, vectors = np.linalg.eigh(variance[np.ix_(columns, columns)])
        known = values > 1e-12 * sets.event_weight.sum()
        statistic = np.square(score[columns] @ vectors[:, known]) @ (1 / values[known])
        results.append((statistic if known.any() else np.nan, known.sum()))
    table = pd.DataFrame(results, pd.Index([*names, "(global)"], name="feature"), ["chi_squared", "df"])
    return table.assign(p=chdtrc(table["df"], table["chi_squared"]))
