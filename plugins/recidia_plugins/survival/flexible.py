"""A Cox model whose effects may bend, and may fade or grow over time."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.linalg import cho_factor, cho_solve

from recidia.api import (
    Additive,
    Array,
    Observed,
    StepCurve,
    SurvivalModel,
    Training,
    quantile_edges,
    whole_option,
)
from recidia_plugins.classifiers.limits import refuse_above
from recidia_plugins.classifiers.scaling import centre_and_scale
from recidia_plugins.regression.partial_likelihood import Derivatives, derivatives
from recidia_plugins.regression.risk_sets import RiskSets
from recidia_plugins.regression.terms import MAX_COLUMNS

MOST_FLEXIBLE_COLUMNS = 50
_KNOTS = 32
# Values are held to so many sds, so that one outlier cannot set a risk.
_REACH = 4.0
# The prior variances to start from: of slopes and curves, and of the drift of the whole score and of one slope.
_EFFECT_VARIANCES, _DRIFT_VARIANCES = np.array([0.02, 0.003]), np.array([0.03, 0.003])
# How many well-measured coefficients it takes to outweigh the start: for a kind of term, and for one feature.
_KIND_PRIOR, _FEATURE_PRIOR = 0.5, 3.0
# Newton's steps are kept short, since far from its centre the quadratic misleads the choice of penalties.
_LONGEST_STEP, _SHORTEST_STEP, _MOST_STEPS = 1.0, 0.01, 15
_LARGEST_VARIANCE = 4.0


class FlexibleCox(SurvivalModel):
    """A penalised additive Cox model with time-varying effects, in the manner of Gray (1992).

    The training rows choose every penalty, so it stays near a ridge Cox model unless they show more. The score
    is the log-hazard in the middle of the follow-up.

    Parameters
    ----------
    waves
        How many cosines of its rank each numeric column gains. With 0, every effect is straight.
    periods
        The follow-up is cut into so many periods with equal numbers of events, over which each effect may drift
        steadily. With 1, hazards are proportional.

    Examples
    --------
    >>> from lifelines.datasets import load_rossi
    >>> rossi = load_rossi().rename(columns={"week": "time", "arrest": "event"})
    >>> model = FlexibleCox().fit(rossi[["age", "prio"]], rossi[["time", "event"]])
    >>> model.predict_risk(pd.DataFrame({"age": [19, 40], "prio": 2}), [52]).round(1).tolist()
    [[0.4], [0.1]]
    """

    def __init__(self, waves: int = 4, periods: int = 6) -> None:
        self.waves = waves
        self.periods = periods

    @property
    def score_unit(self) -> str:
        return "probability" if self.rivals_ else "log-hazard"

    def learn(self, data: Training) -> None:
        self.waves_ = whole_option("waves", self.waves, 0, 20)
        matrix, sets = data.matrix, RiskSets(data.observed)
        refuse_above(matrix.shape[1], MAX_COLUMNS, "flexible_cox", "encoded columns", "a target encoder")
        self.centre_, self.scale_ = centre_and_scale(matrix, data.weight)
        strength = np.abs(sets.sweep(np.zeros(len(matrix))).residuals @ self._standard(matrix))
        self.flexible_ = np.sort(np.argsort(-strength, kind="stable")[:MOST_FLEXIBLE_COLUMNS])
        ranks = {int(column): _ranks(matrix[:, column], sets.weight) for column in self.flexible_}
        self.ranks_ = [(column, knots) for column, knots in ranks.items() if knots.shape[1] > 3]
        basis, columns = self._basis(matrix), self._columns()
        self.means_ = sets.weight @ basis / sets.weight.sum()
        basis -= self.means_
        curved = (np.arange(len(columns)) >= matrix.shape[1]).astype(int)
        feature = pd.factorize(np.array(self.design_.sources_))[0][columns]
        worth = _worth(data.observed, sets)
        self.coef_ = _shrunk_fit(partial(derivatives, sets, basis), worth, curved, _EFFECT_VARIANCES, feature)
        self._learn_drift(self._drifting(basis), data.observed, worth)

    def risk_score(self, matrix: Array) -> Array:
        return np.asarray((self._basis(matrix) - self.means_) @ self.coef_)

    def risk(self, matrix: Array, horizons: Array) -> Array:
        scores = self._drifting(self._basis(matrix) - self.means_) @ self.slopes_.T
        hazards = np.array([StepCurve(*steps).at(horizons) for steps in self.baselines_])
        return np.asarray(-np.expm1(-np.exp(np.minimum(scores, 300.0)) @ hazards))

    def exact_form(self) -> Additive | None:
        """None where the score rests on several causes."""

        def parts(matrix: Array) -> Array:
            effects = np.zeros(matrix.shape)
            np.add.at(effects.T, self._columns(), ((self._basis(matrix) - self.means_) * self.coef_).T)
            return effects

        return None if self.rivals_ else Additive(parts, 0.0, self.score_unit)

    def _learn_drift(self, drifting: Array, observed: Observed, worth: float) -> None:
        """Each period's slopes on the score and the columns, which lie on a line, and its baseline hazard."""
        times, events = observed.times, observed.event > 0
        cuts = quantile_edges(
            times[events], whole_option("periods", self.periods, 1, 50), observed.weights[events]
        )
        periods = []
        for start, end in pairwise([-np.inf, *cuts[cuts < times[events].max()], np.inf]):
            rows = np.flatnonzero(times > start)
            periods.append((RiskSets(observed.take(rows).until(end)), rows))
        places = np.arange(len(periods)) - (len(periods) - 1) / 2
        places, steady = places / (places.std() or 1), np.eye(drifting.shape[1])[0]

        def summed(drift: Array) -> Derivatives:
            parts = (
                derivatives(sets, drifting[rows], steady + place * drift)
                for (sets, rows), place in zip(periods, places, strict=True)
            )
            values, slopes, curvatures = map(np.array, zip(*parts, strict=True))
            return values.sum(), places @ slopes, np.tensordot(places**2, curvatures, axes=1)

        kind = 1 - steady.astype(int)
        self.slopes_ = steady + np.outer(places, _shrunk_fit(summed, worth, kind, _DRIFT_VARIANCES, kind))
        self.baselines_ = [
            (sets.times[1:], sets.baseline_hazard(drifting[rows] @ slopes))
            for (sets, rows), slopes in zip(periods, self.slopes_, strict=True)
        ]

    def _standard(self, matrix: Array) -> Array:
        return np.asarray(((matrix - self.centre_) / self.scale_).clip(-_REACH, _REACH))

    def _basis(self, matrix: Array) -> Array:
        """The standardised columns, and then each curved one's cosines, of which the faster count for less."""
        order = np.arange(1, self.waves_ + 1)
        waves = (
            np.cos(np.outer(np.interp(matrix[:, column], *knots), np.pi * order)) * (np.sqrt(2) / order)
            for column, knots in self.ranks_
        )
        return np.ascontiguousarray(np.hstack([self._standard(matrix), *waves]))

    def _columns(self) -> Array:
        """The column behind each term of the basis."""
        curved = [column for column, _ in self.ranks_ for _ in range(self.waves_)]
        return np.array([*range(len(self.centre_)), *curved], dtype=int)

    def _drifting(self, basis: Array) -> Array:
        return np.column_stack([basis @ self.coef_, basis[:, self.flexible_]])


def _ranks(values: Array, weight: Array) -> Array:
    """Some quantiles, above the share of the rows below each. Ties count half."""
    knots = quantile_edges(values, _KNOTS, weight)
    places = np.searchsorted(knots, values) + np.searchsorted(knots, values, side="right")
    shares = np.bincount(places, weight, 2 * len(knots)) / weight.sum()
    return np.array([knots, (np.cumsum(shares) - shares / 2)[1::2]])


def _worth(observed: Observed, sets: RiskSets) -> float:
    """The share of the likelihood that counts, where rows repeat a person or stand for others."""
    if not observed.needs_robust_errors:
        return 1.0
    residuals = sets.sweep(np.zeros(len(observed))).residuals
    by_person = residuals if observed.person is None else np.bincount(observed.person, residuals)
    return float(residuals**2 @ (1 / sets.weight) / (by_person @ by_person)) if by_person.any() else 1.0


def _shrunk_fit(
    likelihood: Callable[[Array], Derivatives], worth: float, kind: Array, start: Array, feature: Array
) -> Array:
    """The posterior mode under normal priors whose variances follow the evidence (MacKay 1992).

    A coefficient's variance is its `kind`'s, which begins at `start`, times a factor for its `feature`.
    """
    beta, by_kind, by_feature = np.zeros(len(kind)), start, np.ones(feature.max(initial=0) + 1)
    value, slope, curvature = likelihood(beta)
    for _ in range(_MOST_STEPS):
        pull = worth * (slope + curvature @ beta)
        for _ in range(2):
            variance = np.minimum(by_kind[kind] * by_feature[feature], _LARGEST_VARIANCE)
            covariance = cho_solve(cho_factor(worth * curvature + np.diag(1 / variance)), np.eye(len(beta)))
            mode, measured = covariance @ pull, 1 - covariance.diagonal() / variance
            by_kind = _pooled(kind, mode**2 / by_feature[feature], measured, start, _KIND_PRIOR)
            by_feature = _pooled(
                feature, mode**2 / by_kind[kind], measured, np.ones(len(by_feature)), _FEATURE_PRIOR
            )
        step = mode - beta
        if (length := np.abs(step).max(initial=0)) < _SHORTEST_STEP:
            return np.asarray(mode)
        step *= min(1, _LONGEST_STEP / length)
        floor = worth * value - beta**2 @ (0.5 / variance) - 1e-9 * abs(value)
        for halvings in range(30):
            trial = beta + step / 2**halvings
            value, slope, curvature = likelihood(trial)
            if worth * value - trial**2 @ (0.5 / variance) >= floor:
                break
        beta = trial
    return beta


def _pooled(group: Array, squares: Array, measured: Array, start: Array, prior: float) -> Array:
    """Each group's variance: its squared coefficients over the number that the data measure."""
    total, count = (np.bincount(group, part, len(start)) for part in (squares, measured))
    return np.asarray((total + prior * start) / (count + prior))
