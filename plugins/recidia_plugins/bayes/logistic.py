"""Bayesian logistic regression."""

from typing import Any

import numpy as np

from recidia.api import Array, Classifier, Training, check_paired, two_classes
from recidia_plugins.bayes.baseline import hazard_ratios
from recidia_plugins.bayes.posterior import Quantities, interval_of, mean_of, thinned
from recidia_plugins.bayes.rows import Scale, distinct_rows, row_counts, with_intercept
from recidia_plugins.bayes.sampled import Priors, SampledByRow
from recidia_plugins.survival.options import number


def likelihood(log_odds: Any, event: Any) -> Any:
    import pymc as pm

    return -pm.math.log(1 + pm.math.exp((1 - 2 * event) * log_odds))


class BayesLogistic(SampledByRow, Classifier):
    """Logistic regression with a sampled posterior. A risk is the mean over the draws.

    Parameters
    ----------
    prior_sd
        Of the normal prior on the effect of two standard deviations of a term, or of a flag.
    intercept_sd
        Of the normal prior on the average person's log-odds.
    priors
        `[mean, sd]` by term, in the units of `summary()`, in place of `prior_sd`.
    draws, chains
        Draws in each chain. A fit that fails its diagnostics is retried with more.
    max_minutes
        A fit that is expected to take longer is refused, and so is a retry.
    n_jobs
        Chains that run at once.
    """

    instead = "`logistic`, which gives nearly the same figures on so many rows"
    reading = "An estimate is the change in log-odds for one unit more, and its ratio the odds ratio."

    def __init__(
        self,
        prior_sd: float = 2.5,
        intercept_sd: float = 5.0,
        priors: Priors = None,
        draws: int = 1000,
        chains: int = 4,
        max_minutes: float = 3.0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.prior_sd = prior_sd
        self.intercept_sd = intercept_sd
        self.priors = priors
        self.draws = draws
        self.chains = chains
        self.max_minutes = max_minutes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def learn(self, data: Training) -> None:
        from recidia_plugins.bayes.sampling import Target

        table, which = distinct_rows(np.column_stack([data.matrix, data.event]))
        rows, event, weight = table[:, :-1], table[:, -1], np.bincount(which, row_counts(data))
        self.check_size(len(rows), 1 + rows.shape[1], likelihood_cells=15)
        scale = Scale.of(self.design_.terms_, rows, weight)
        scale.warn(rows[event > 0], rows[event == 0])
        prior = self.prior(number("intercept_sd", self.intercept_sd, zero=False), scale)
        target = Target(likelihood, (), (with_intercept(scale.design(rows)),), (event,), weight, prior)
        self.draws_ = scale.line(self.sample_rows(target, ["intercept", *scale.names], data, which))
        self.parameters_ = ["intercept", *scale.terms]

    def risk(self, matrix: Array) -> Array:
        return mean_of(matrix, self._risk_draws())[:, 0]

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Array, Array]:
        """Credible bounds on each person's risk, each (rows,)."""
        low, high = interval_of(self.matrix(X), self._risk_draws(), level)
        return low[:, 0], high[:, 0]

    def log_likelihood(self, X: Any, y: Any) -> Array:
        from recidia_plugins.bayes.sampling import Target

        check_paired(X, y)
        design, event = with_intercept(self.matrix(X).T), two_classes(y)[1]
        target = Target(likelihood, (), (design,), (event,), np.ones(len(event)), np.ones((2, len(design))))
        return target.pointwise(np.concatenate(self.draws_))

    def _risk_draws(self) -> Quantities:
        draws = thinned(self.draws_)
        return lambda rows: [chances(rows, draws)]


def chances(rows: Array, draws: Array) -> Array:
    """The logistic function of each line in `draws`, (rows, draws). It is quicker than SciPy's `expit`."""
    return np.asarray(1 / (1 + hazard_ratios(-draws[:, 0] - rows @ draws[:, 1:].T)))
