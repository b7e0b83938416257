"""What a Cox fit's residuals give: robust standard errors, and the test of proportional hazards."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from recidia.api import Array
from recidia_plugins.regression.inference import chi_squared, sandwich, score_variance
from recidia_plugins.regression.partial_likelihood import CoxFit, information, standardised
from recidia_plugins.regression.risk_sets import Means, RiskSets, Sweep


def robust_covariance(sets: RiskSets, matrix: Array, fit: CoxFit) -> Array:
    """Lin and Wei's estimate, from the score residuals, clustered by person."""
    rows = np.subtract(matrix, fit.centre, order="C")
    sweep = sets.sweep(rows @ fit.coefficients)
    residuals = _score_residuals(sweep, rows, sweep.means(rows), np.ones(len(sets.events)))
    return sandwich(fit.covariance, residuals, sets.observed.person, fit.penalty)


def _score_residuals(sweep: Sweep, rows: Array, means: Means, factor: Array) -> Array:
    """Each row's share of the gradient, with each event's part multiplied by `factor`."""
    sets, steps = sweep.sets, sweep.steps * factor
    mean_steps, observed = means.summed(steps), sets.event_weight * factor
    residuals = sets.exposure(mean_steps, means.summed(steps * sets.gone)[sets.tied])
    residuals *= sweep.hazard[:, None]
    unexpected = -sweep.expected_by(steps)
    unexpected[sets.events] += observed
    residuals += rows * unexpected[:, None]
    residuals[sets.events] -= observed[:, None] * means.centre[sets.slot]
    sets.add_weight_residuals(residuals, sweep.hazard, rows, sets.by_slot(steps), mean_steps)
    return residuals


def trend_tests(sets: RiskSets, matrix: Array, coefficients: Array, features: Sequence[str]) -> pd.DataFrame:
    """Score tests that each feature's coefficients, and all together, drift with 1 − Kaplan-Meier."""
    rows, _, scale, _ = standardised(matrix, sets.weight)
    sweep = sets.sweep(rows @ (coefficients * scale))
    means, ones = sweep.means(rows), np.ones(len(sets.events))
    clock = 1 - sets.table.survival().just_before(sets.times[sets.slot])
    level, cross, trend = (
        information(rows, sweep.expected_by(sweep.steps * factor), means, sets.tie_weight * factor)
        for factor in (ones, clock, clock**2)
    )
    # What the constant coefficients could absorb is taken out, which also keeps the test valid under a ridge.
    absorbed = cross @ np.linalg.pinv(level, 1e-9, hermitian=True)
    schoenfeld = sets.event_weight[:, None] * (rows[sets.events] - means.centre[sets.slot])
    score, variances = clock @ schoenfeld - absorbed @ schoenfeld.sum(axis=0), [trend - absorbed @ cross]
    if sets.observed.needs_robust_errors:
        constant, drifting = (_score_residuals(sweep, rows, means, factor) for factor in (ones, clock))
        variances.append(score_variance(drifting - constant @ absorbed.T, sets.observed.person))
    names = list(dict.fromkeys(features))
    tested = [np.flatnonzero(np.array(features) == name) for name in names] + [np.arange(len(features))]
    floor = 1e-12 * sets.event_weight.sum()
    # The robust variance alone is far too small for a rare level, so the smaller statistic counts.
    results = [
        min(chi_squared(score[own], one[np.ix_(own, own)], floor) for one in variances) for own in tested
    ]
    table = pd.DataFrame(results, pd.Index([*names, "(global)"], name="feature"), ["chi_squared", "df"])
    return table.assign(p=chdtrc(table["df"], table["chi_squared"]))
