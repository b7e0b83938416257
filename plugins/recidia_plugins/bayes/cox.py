"""Bayesian Cox regression."""

import numpy as np
from attrs import frozen

from recidia.api import Array, Training, number_option, whole_option
from recidia_plugins.bayes.baseline import INTERVALS, PRIOR_WEIGHT, Baseline
from recidia_plugins.bayes.likelihood import NUMPY, Maths
from recidia_plugins.bayes.posterior import Posterior
from recidia_plugins.bayes.predictions import PosteriorHazards, thinned
from recidia_plugins.bayes.rows import Standardiser, distinct_rows, row_counts
from recidia_plugins.bayes.sampled import Priors, Sampled, Seed, respread


@frozen(eq=False, slots=False)
class CoxPosterior(Posterior):
    """Of the coefficients, with the steps of the baseline hazard integrated out."""

    baseline: Baseline

    @staticmethod
    def log_likelihood(xp: Maths, points: Array, total: Array, *constants: Array) -> Array:
        sum_of_events, shape, rate = constants
        integrated: Array = points @ sum_of_events - xp.log(rate + total) @ shape
        return integrated

    def derivatives(self, point: Array) -> tuple[Array, Array]:
        _, means, information = self.baseline.risk_sets(point)
        return self.constants[0] - self.baseline.shape @ means, information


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

    Examples
    --------
    >>> import recidia as rc
    >>> from recidia.data.simulate import conviction_cohort
    >>> people = conviction_cohort(rows=400)  # simulated
    >>> model = rc.model("bayes_cox", random_state=0).fit(people[["NP"]], people[["time", "event"]])
    >>> model.risk_curve(people[["NP"]], times=[1, 2]).columns.tolist()
    ['time', 'risk', 'low', 'high']
    """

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
        random_state: Seed = None,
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

    def posterior(self, data: Training) -> CoxPosterior:
        intervals = whole_option("intervals", self.intervals, 1, 500)
        rate = number_option("baseline_weight", self.baseline_weight, closed="neither")
        (rows, which), weight = distinct_rows(data.matrix), row_counts(data.observed)
        scale = Standardiser.of(self.design_, np.arange(rows.shape[1]), rows, np.bincount(which, weight))
        scale.warn(data.matrix[data.event > 0], rows)
        design = scale.design(rows)
        baseline = Baseline.of(data.observed, design, which, intervals, rate)
        return CoxPosterior(
            [baseline.at_risk],
            self.prior(scale),
            scale.names,
            scale.terms,
            lambda xp, points: points @ scale.slopes,
            which,
            baseline,
            constants=(design @ np.bincount(which, weight * data.event), baseline.shape, np.array(rate)),
        )

    def learn(self, data: Training) -> None:
        posterior, random, robust = self.posterior(data), self.generator(), None
        draws, width, baseline = self.sample(posterior, random), len(posterior.names), posterior.baseline
        if data.observed.needs_robust_errors:
            assumed, robust = baseline.covariances(draws.mean(axis=(0, 1)), posterior.prior[1] ** -2)
            draws = respread(draws, assumed[:width, :width], robust[:width, :width])
        self.draws_ = posterior.report(NUMPY, draws)
        self.centre_, self.coef_ = (
            np.average(data.matrix, 0, data.observed.weights),
            self.draws_.mean(axis=(0, 1)),
        )
        self.knots_, self.slopes_ = baseline.knots, thinned(self.draws_)
        self.hazard_ = baseline.draw(thinned(draws), random, robust)
