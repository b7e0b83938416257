"""Finds out whether columns predict who is censored, and sorts people into strata that were followed alike."""

from collections.abc import Mapping

import numpy as np
from scipy.special import chdtrc, xlogy

from recidia.arrays import Array
from recidia.stats.completion import log_hazards
from recidia.stats.covariates import Covariate
from recidia.stats.risk_sets import RiskTable

MOST_STRATA = 20
SMALLEST_STRATUM = 30
_SIGNIFICANT = 0.05
_PROMISING = 0.01
_MOST_COLUMNS = 12
_SMALLEST_BIN = 10
_DEVIANCE_FOR_A_SPLIT = 6.0


def censoring_strata(
    covariates: Mapping[str, Covariate],
    time: Array,
    cause: Array,
    weight: Array,
    horizon: float,
    sample: Array,
) -> tuple[tuple[str, ...], Array] | None:
    """The columns that predict censoring before `horizon`, and each row's stratum. None if no column does.

    Only the rows in `sample` are learnt from. The strata are the leaves of a relative-risk tree (LeBlanc and
    Crowley, 1992) for censoring. A tree, unlike a smooth model, can set apart people who could never reach the
    horizon. It may also split on a linear score, which sums up several weak columns.
    """
    censored = (cause == 0) & (time < horizon)
    if not (seen := (weight * censored)[sample]).any():
        return None
    # On this scale a weighted count of censorings varies as a plain count does.
    scale = seen.sum() / (seen @ seen)
    seen, expected = scale * seen, scale * _exposure(time[sample], cause[sample], weight[sample], horizon)
    p = {name: _log_rank_p(covariate, sample, seen, expected) for name, covariate in covariates.items()}
    promising = sorted(
        (name for name in p if p[name] < max(_PROMISING, _SIGNIFICANT / len(p))), key=p.__getitem__
    )
    if not (predictors := tuple(name for name in promising if p[name] * len(p) < _SIGNIFICANT)):
        return None
    from sklearn.tree import DecisionTreeRegressor

    chosen = [covariates[name] for name in promising[:_MOST_COLUMNS]]
    inputs = [_ordered(covariate, sample, seen, expected) for covariate in chosen]
    if len(chosen) > 1:
        inputs.append(log_hazards(chosen, np.minimum(time, horizon), censored, weight, sample))
    matrix, exposed = np.column_stack(inputs).astype(np.float32), expected > 0
    tree = DecisionTreeRegressor(
        criterion="poisson",
        max_leaf_nodes=MOST_STRATA,
        min_samples_leaf=max(SMALLEST_STRATUM, len(sample) // 500),
        min_impurity_decrease=_DEVIANCE_FOR_A_SPLIT / 2 / expected.sum(),
        random_state=0,
    )
    # scikit-learn refuses a leaf whose rate is 0, which is the very leaf of those followed in full.
    tree.fit(matrix[sample[exposed]], seen[exposed] / expected[exposed] + 1e-4, expected[exposed])
    return predictors, np.unique(tree.apply(matrix), return_inverse=True)[1]


def _exposure(time: Array, cause: Array, weight: Array, horizon: float) -> Array:
    """The censorings that each row would have had if all were followed alike. At a tie, events leave first."""
    table = RiskTable.of(time, cause, weight)
    steps = table.leaving(0) * (table.times < horizon) / np.maximum(table.at_risk() - table.leaving(), 1e-12)
    return np.asarray(weight * (np.cumsum(steps)[table.position] - (cause > 0) * steps[table.position]))


def _log_rank_p(covariate: Covariate, sample: Array, seen: Array, expected: Array) -> float:
    """For any difference between the column's bins and, where they have an order, for a trend."""
    bins = covariate.bins(sample)
    bins = np.where(np.bincount(bins)[bins] < _SMALLEST_BIN, 0, bins) if covariate.nominal else bins
    place = np.flatnonzero((due := np.bincount(bins, expected)) > 1e-9)
    if len(place) < 2:
        return 1.0
    got, due = np.bincount(bins, seen)[place], due[place]
    # The divisor keeps thin bins from inflating the deviance, after Williams (1976).
    deviance = (2 * (xlogy(got, got / due) - got + due) / (1 + 1 / (3 * due))).sum()
    p = float(chdtrc(len(place) - 1, max(deviance, 0)))
    if covariate.nominal or len(place) == 2:
        return p
    centred = np.where(place > 0, place - np.average(place[place > 0], weights=due[place > 0]), 0)
    return 2 * min(p, float(chdtrc(1, (centred @ (got - due)) ** 2 / (centred**2 @ due))))


def _ordered(covariate: Covariate, sample: Array, seen: Array, expected: Array) -> Array:
    """Numbers as their ranks, which single precision can tell apart, and levels by their rate of censoring."""
    values = covariate.values
    if not covariate.nominal:
        return np.where(np.isnan(values), np.nan, np.searchsorted(np.sort(values[sample]), values))
    got, due = (np.bincount(values[sample], part, values.max() + 1) for part in (seen, expected))
    return np.asarray(((got + 1) / (due + 1))[values])
