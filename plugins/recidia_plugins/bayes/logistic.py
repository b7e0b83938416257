"""Bayesian logistic regression."""

import numpy as np
import pandas as pd

from recidia.api import (
    Array,
    Classifier,
    Columns,
    Observed,
    Training,
    Y,
    check_paired,
    number_option,
    two_classes,
)
from recidia_plugins.bayes.likelihood import NUMPY, Maths, Rows, finite_exp
from recidia_plugins.bayes.posterior import Posterior
from recidia_plugins.bayes.predictions import Quantities, interval_of, mean_of, thinned
from recidia_plugins.bayes.rows import Standardiser, distinct_rows, row_counts, with_intercept
from recidia_plugins.bayes.sampled import Priors, SampledByRow, Seed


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
        NUTS warns if it expects to take longer, and is not retried past this.
    n_jobs
        Chains that run at once.

    Examples
    --------
    >>> import recidia as rc
    >>> from recidia.data.simulate import conviction_cohort
    >>> people = conviction_cohort(rows=400)  # simulated
    >>> model = rc.model("bayes_logistic", random_state=0).fit(people[["NP"]], people["event"])
    >>> bool(model.summary().loc["NP", "low"] > 0)
    True
    """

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
        random_state: Seed = None,
    ) -> None:
        self.prior_sd = prior_sd
        self.intercept_sd = intercept_sd
        self.priors = priors
        self.draws = draws
        self.chains = chains
        self.max_minutes = max_minutes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def posterior(self, data: Training) -> Posterior:
        table, which = distinct_rows(np.column_stack([data.matrix, data.event]))
        rows, event, weight = table[:, :-1], table[:, -1], np.bincount(which, row_counts(data.observed))
        scale = Standardiser.of(self.design_, np.arange(rows.shape[1]), rows, weight)
        scale.warn(rows[event > 0], rows[event == 0])
        prior = self.prior(number_option("intercept_sd", self.intercept_sd, closed="neither"), scale)
        names, terms = ["intercept", *scale.names], ["intercept", *scale.terms]
        parts = [_bernoulli(scale.design(rows), event, weight)]
        return Posterior(parts, prior, names, terms, lambda xp, points: points @ scale.line, which)

    def summary(self) -> pd.DataFrame:
        """By term: the posterior mean and sd, the 95% interval, the odds `ratio`, and diagnostics."""
        return self.own_summary()

    def risk(self, matrix: Array) -> Array:
        return mean_of(matrix, self._risk_draws())[:, 0]

    def predict_interval(self, X: Columns, level: float = 0.95) -> tuple[Array, Array]:
        """Credible bounds on each person's risk, each (rows,)."""
        low, high = interval_of(self.matrix(X), self._risk_draws(), level)
        return low[:, 0], high[:, 0]

    def log_likelihood(self, X: Columns, y: Y) -> Array:
        data = self._rows(X, y)
        return _bernoulli(data.matrix.T, data.event, data.observed.weights).values(
            NUMPY, np.concatenate(self.draws_)
        )

    def _rows(self, X: Columns, y: Y) -> Training:
        check_paired(X, y)
        return Training(self.matrix(X), Observed(two_classes(y)[1]))

    def _risk_draws(self) -> Quantities:
        draws = thinned(self.draws_)
        return lambda rows: [chances(rows, draws)]


def _bernoulli(design: Array, event: Array, weight: Array) -> Rows:
    return Rows(_log_chance, (with_intercept(design) * (1 - 2 * event),), weight)


def _log_chance(xp: Maths, log_odds_against: Array) -> Array:
    """Of the outcome that a row had."""
    return -xp.log(1 + xp.exp(log_odds_against))


def chances(rows: Array, draws: Array) -> Array:
    """The logistic function of each line in `draws`, (rows, draws). It is quicker than SciPy's `expit`."""
    return np.asarray(1 / (1 + finite_exp(NUMPY, -draws[:, 0] - rows @ draws[:, 1:].T)))
