"""Bayesian Cox regression."""

from typing import Any

import numpy as np

from recidia.api import Array, Training
from recidia_plugins.bayes.baseline import INTERVALS, PRIOR_WEIGHT, Baseline
from recidia_plugins.bayes.posterior import PosteriorHazards, thinned
from recidia_plugins.bayes.rows import Scale, distinct_rows, row_counts
from recidia_plugins.bayes.sampled import Priors, Sampled, respread
from recidia_plugins.survival.coefficients import needs_robust_errors
from recidia_plugins.survival.options import number, whole


def likelihood(event_scores: Any, at_risk: Any, shape: Any, rate: Any) -> Any:
    """One interval's, with its step of the baseline hazard integrated out."""
    import pymc as pm

    return event_scores - shape * pm.math.log(rate + at_risk)


class BayesCox(Sampled, PosteriorHazards):
    """Proportional hazards with a piecewise constant baseline, and a posterior for both.

    Parameters
    ----------
    intervals
        The most pieces of the baseline between events. Each holds about as many events.
    baseline_weight
        The number of people that the baseline's prior is worth.
    prior_sd, priors, draws, chains, max_minutes, n_jobs
        As for `bayes_logistic`.
    """

    instead = "`cox`, which gives nearly the same figures on so many rows"
    reading = "An estimate is the change in log-hazard for one unit more, and its ratio the hazard ratio."

    def __init__(
        self,
        intervals: int = INTERVALS,
        baseline_weight: float = PRIOR_WEIGHT,
        prior_sd: float = 2.5,
        priors: Priors = None,
        draws: int = 1000,
        chains: int = 4,
        max_minutes: float = 3.0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.intervals = intervals
        self.baseline_weight = baseline_weight
        self.prior_sd = prior_sd
        self.priors = priors
        self.draws = draws
        self.chains = chains
        self.max_minutes = max_minutes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def learn(self, data: Training) -> None:
        from recidia_plugins.bayes.sampling import Target

        intervals = whole("intervals", self.intervals, 1, 500)
        prior_weight = number("baseline_weight", self.baseline_weight, zero=False)
        (rows, which), weight = distinct_rows(data.matrix), row_counts(data)
        self.check_size(len(rows), rows.shape[1], likelihood_cells=intervals + 5)
        scale = Scale.of(self.design_.terms_, rows, np.bincount(which, weight))
        scale.warn(data.matrix[data.event > 0], rows)
        baseline = Baseline.of(data.time, data.event, weight, which, intervals, prior_weight)
        design, prior, ones = scale.design(rows), self.prior(scale), np.ones(len(baseline.shape))
        of_events = np.zeros((len(ones), len(design)))
        np.add.at(of_events, baseline.interval, (design[:, which] * (weight * data.event)).T)
        columns = baseline.shape, baseline.rate * ones
        target = Target(likelihood, (), (of_events.T, design), columns, ones, prior, baseline.exposure)
        draws, random = self.sample(target, scale.names)
        if scale.names and needs_robust_errors(data):
            draws = respread(draws, *_covariances(data, weight, design[:, which].T, prior[1]))
        self.parameters_, self.draws_ = scale.terms, scale.slopes(draws)
        self.centre_, self.coef_ = (
            np.average(data.matrix, axis=0, weights=weight),
            self.draws_.mean(axis=(0, 1)),
        )
        self.knots_, self.slopes_ = baseline.knots, thinned(self.draws_)
        self.hazard_ = baseline.draw(thinned(draws), design, random)


def _covariances(data: Training, weight: Array, matrix: Array, prior_sd: Array) -> tuple[Array, Array]:
    """Of the coefficients: if the rows were independent, and as they are."""
    from recidia_plugins.survival.partial_likelihood import RiskSets, fit_cox
    from recidia_plugins.survival.residuals import robust_covariance

    sets = RiskSets(data.time, data.event, weight)
    fit = fit_cox(sets, matrix, (prior_sd * matrix.std(axis=0)) ** -2)
    return fit.covariance, robust_covariance(sets, matrix, fit, data.groups)
