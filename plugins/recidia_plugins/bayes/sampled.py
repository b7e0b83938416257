"""The base of the sampled models: options, priors, the summary, and the ways into PyMC and ArviZ."""

from collections.abc import Mapping, Sequence
from copy import copy
from numbers import Real
from typing import TYPE_CHECKING, ClassVar, TypeAlias, cast

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.utils import check_random_state

from recidia.api import (
    Array,
    Columns,
    Exhibit,
    Finding,
    Model,
    Observed,
    RecidiaError,
    ReportContext,
    Training,
    Y,
    check_paired,
    number_option,
    suggest,
    whole_option,
)
from recidia_plugins.bayes.exhibits import diagnostics_exhibit, posterior_exhibit
from recidia_plugins.bayes.likelihood import NUMPY
from recidia_plugins.bayes.posterior import Posterior, matrix_power
from recidia_plugins.bayes.rows import Standardiser, row_counts
from recidia_plugins.bayes.sampling import Sampler, convergence
from recidia_plugins.regression.inference import sandwich

if TYPE_CHECKING:
    import arviz
    import pymc

Priors: TypeAlias = Mapping[str, Sequence[float]] | None
Seed: TypeAlias = int | np.random.RandomState | None

_MAX_POINTWISE_CELLS = 100_000_000


class Sampled(Model):
    """Keeps `draws_`, (chains, draws, parameters) in the user's units, and their names in `parameters_`."""

    drops_reference = True
    reading: ClassVar[str]

    prior_sd: float | None
    priors: Priors
    draws: int
    chains: int
    max_minutes: float
    n_jobs: int | None
    random_state: Seed
    draws_: Array
    parameters_: list[str]
    # Models saved in format 1 lack these two.
    sampler_: str = "NUTS"
    entangled_: Sequence[str] = ()
    # This holds people's rows, so it is neither saved nor pickled.
    _posterior: Posterior | None = None

    def posterior(self, data: Training) -> Posterior:
        """The likelihood of these rows, with the priors."""
        raise NotImplementedError

    def own_summary(self) -> pd.DataFrame:
        """By term: the posterior mean and sd, the 95% interval, the odds or hazard `ratio`, and diagnostics."""
        self.require_fitted()
        points = np.concatenate(self.draws_)
        estimate, sd = points.mean(axis=0), points.std(axis=0, ddof=1)
        low, high = np.quantile(points, [0.025, 0.975], axis=0)
        with np.errstate(over="ignore"):
            columns = {
                "estimate": estimate,
                "sd": sd,
                "low": low,
                "high": high,
                "ratio": self.ratios(estimate),
            }
        table = pd.DataFrame(columns).join(convergence(self.draws_))
        table.loc[sd == 0, "sd":] = np.nan
        table.index = pd.Index(self.parameters_, name="term")
        table.loc[list(self.entangled_), ["low", "high", "ratio"]] = np.nan
        return table

    def ratios(self, estimate: Array) -> Array:
        return np.asarray(np.exp(estimate))

    def to_arviz(self) -> "arviz.InferenceData":
        """The posterior as ArviZ data: the variable `coefficient`, along `term` as in `summary()`."""
        return self._arviz_data()

    def to_pymc(self, X: Columns | None = None, y: "Y | None" = None) -> "pymc.Model":
        """The same priors and likelihood as a PyMC model, to sample or to extend.

        Its variable `standardised` holds the parameters on the scale of the priors, and `coefficient` holds them
        as in `summary()`. It has the training rows, unless `X` and `y` are given. A model that was saved or
        pickled keeps no rows, and so needs them.
        """
        self.require_fitted()
        if X is not None and y is not None:
            return copy(self).posterior(self._rows(X, y)).to_pymc()
        if self._posterior is None or X is not None or y is not None:
            raise RecidiaError("A saved or copied model keeps nobody's rows. Give both: `to_pymc(X, y)`.")
        return self._posterior.to_pymc()

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        summary = self.own_summary()
        return [
            posterior_exhibit(self, summary, self.reading, context),
            diagnostics_exhibit(summary, self.sampler_, len(self.draws_), self.draws_.shape[1]),
        ]

    def slope_sd(self, terms: int) -> float:
        """Of the default prior on each standardised slope, among so many."""
        return number_option("prior_sd", self.prior_sd, closed="neither")

    def prior(self, *parts: Standardiser | float, unit: Mapping[str, float] | None = None) -> Array:
        """Means and sds for the parts in turn: one parameter's sd, or the scale of some slopes.

        `unit` gives the natural logarithms in one reported unit, for terms where that is not 1.
        """
        scales = [part for part in parts if isinstance(part, Standardiser)]
        given = self._given_priors([term for scale in scales for term in scale.terms])
        self.entangled_ = [scale.terms[j] for scale in scales for j in np.flatnonzero(scale.entangled)]
        pairs = []
        for part in parts:
            if not isinstance(part, Standardiser):
                pairs.append((0.0, part))
                continue
            default = 0.0, self.slope_sd(len(part.names))
            for term, spread in zip(part.names, part.spread, strict=True):
                factor = spread * (unit or {}).get(term, 1.0)
                pairs.append((given[term][0] * factor, given[term][1] * factor) if term in given else default)
        return np.array(pairs).reshape(-1, 2).T

    def sample(self, posterior: Posterior, random: np.random.Generator) -> Array:
        """Draws of the standardised parameters."""
        draws, chains = (
            whole_option("draws", self.draws, 10, 10**6),
            whole_option("chains", self.chains, 1, 64),
        )
        jobs = effective_n_jobs(-1) if self.n_jobs == -1 else 1 if self.n_jobs is None else self.n_jobs
        minutes = number_option("max_minutes", self.max_minutes, closed="neither")
        run, self.attempts_ = Sampler(
            posterior, draws, chains, whole_option("n_jobs", jobs), minutes, random
        ).sample()
        self._posterior, self.parameters_, self.sampler_ = posterior, posterior.terms, run.sampler
        return run.draws

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def __getstate__(self) -> dict[str, object]:
        state = cast(dict[str, object], super().__getstate__())
        return {name: value for name, value in state.items() if name != "_posterior"}

    def _rows(self, X: Columns, y: Y) -> Training:
        check_paired(X, y)
        observed = Observed.of(y)
        observed.require_only(["competing"], type(self).__name__)
        return Training(self.matrix(X), observed)

    def _given_priors(self, terms: list[str]) -> Mapping[str, Sequence[float]]:
        given = {} if self.priors is None else self.priors
        if not isinstance(given, Mapping):
            raise RecidiaError("`priors` must give [mean, sd] by term, as in { age = [-0.03, 0.02] }.")
        for term, pair in given.items():
            if term not in terms:
                raise RecidiaError(
                    f"`priors` names {term!r}, which is no feature's term. {suggest(term, terms)}"
                )
            numbers = isinstance(pair, list | tuple) and all(isinstance(value, Real) for value in pair)
            if not (numbers and len(pair) == 2 and np.isfinite(pair).all() and pair[1] > 0):
                raise RecidiaError(
                    f"`priors` must give {term!r} a [mean, sd] with an sd above 0, not {pair!r}."
                )
        return given

    def _arviz_data(self, **more: dict[str, Array]) -> "arviz.InferenceData":
        import arviz

        self.require_fitted()
        groups = {"posterior": {"coefficient": self.draws_}, **more}
        labels = {"coords": {"term": self.parameters_}, "dims": {"coefficient": ["term"], "outcome": ["row"]}}
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups, **labels)
        return arviz.from_dict(groups, **labels)


class SampledByRow(Sampled):
    """A sampled model in which each person has a likelihood of their own. Write `log_likelihood`."""

    def learn(self, data: Training) -> None:
        posterior, observed = self.posterior(data), data.observed
        draws = self.sample(posterior, self.generator())
        if observed.needs_robust_errors:
            scores, precision = posterior.scores(draws.mean(axis=(0, 1))), posterior.prior[1] ** -2
            weighted = scores * row_counts(observed)[:, None]
            # Both covariances are estimated from the same scores, so most of their noise cancels.
            assumed = np.linalg.inv(weighted.T @ scores + np.diag(precision))
            actual = sandwich(assumed, weighted, observed.person, precision)
            draws = respread(draws, assumed, actual, observed.imputed)
        self.draws_ = posterior.report(NUMPY, draws)
        self.rows_, self.weighted_ = len(observed), observed.weight is not None or observed.person is not None

    def log_likelihood(self, X: Columns, y: Y) -> Array:
        """For each draw, each row's log-likelihood: (draws, rows)."""
        raise NotImplementedError

    def loo(self, X: Columns, y: Y) -> "arviz.ELPDData":
        """Leave-one-out accuracy, as ArviZ's `loo` gives it. Pass several to `arviz.compare`.

        `X` and `y` are the rows that the model was fitted on, without weights: a saved model does not keep them.
        """
        import arviz

        matrix = self._rows(X, y).matrix
        if self.weighted_:
            raise RecidiaError(
                "`loo` needs a fit without weights or repeated people. Cross-validate instead."
            )
        if len(matrix) != self.rows_ or not np.allclose(matrix.mean(axis=0), self.design_.means_):
            raise RecidiaError(f"`loo` needs the {self.rows_:,} rows that were fitted on, not others.")
        chains, draws, _ = self.draws_.shape
        if chains * draws * len(matrix) > _MAX_POINTWISE_CELLS:
            raise RecidiaError(
                f"`loo` holds rows × draws numbers, and takes at most {_MAX_POINTWISE_CELLS:,}. "
                "Fit with fewer `draws`, or cross-validate in an experiment."
            )
        pointwise = {"outcome": self.log_likelihood(X, y).reshape(chains, draws, -1)}
        return arviz.loo(self._arviz_data(log_likelihood=pointwise), pointwise=True)


def respread(draws: Array, assumed: Array, actual: Array, imputed: bool = False) -> Array:
    """Stretch draws about their mean by the map that turns one covariance into the other.

    Imputed outcomes vary less than real ones. Where that shrinks the sandwich, as much information is missing
    (Louis, 1982), and the draws are widened by that factor instead.
    """
    inverse_root, mean = matrix_power(assumed, -0.5), draws.mean(axis=(0, 1))
    ratios, axes = np.linalg.eigh(inverse_root @ actual @ inverse_root)
    stretch = axes * np.sqrt(np.maximum(ratios, 1 / ratios if imputed else 0)) @ axes.T
    return np.asarray(mean + (draws - mean) @ inverse_root @ stretch @ matrix_power(assumed, 0.5))
