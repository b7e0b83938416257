"""The base of the sampled models: options, priors, the summary and ArviZ data."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.utils import check_random_state

from recidia.api import Array, Exhibit, Finding, Model, RecidiaError, ReportContext, Training, suggest
from recidia_plugins.bayes.diagnostics import convergence
from recidia_plugins.bayes.exhibits import diagnostics_exhibit, posterior_exhibit
from recidia_plugins.bayes.rows import Scale, row_counts
from recidia_plugins.survival.coefficients import needs_robust_errors, sandwich
from recidia_plugins.survival.options import number, whole

if TYPE_CHECKING:
    from recidia_plugins.bayes.sampling import Target

Priors = Mapping[str, Sequence[float]] | None

# What a gradient costs on one core, and how many an iteration takes. Only the size limit rests on these.
_SECONDS_PER_CELL = 0.5e-9
_OVERHEAD_CELLS = 40_000
_GRADIENTS = 8
_MAX_POINTWISE_CELLS = 100_000_000


class Sampled(Model):
    """Keeps `draws_`, (chains, draws, parameters) in the user's units, and their names in `parameters_`."""

    drops_reference = True
    instead: ClassVar[str]
    reading: ClassVar[str]

    prior_sd: float | None
    priors: Priors
    draws: int
    chains: int
    max_minutes: float
    n_jobs: int | None
    random_state: Any
    draws_: Array
    parameters_: list[str]

    def summary(self) -> pd.DataFrame:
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
        table.loc[sd == 0, table.columns.difference(["estimate", "ratio"])] = np.nan
        return table.set_axis(pd.Index(self.parameters_, name="term"))

    def ratios(self, estimate: Array) -> Array:
        return np.asarray(np.exp(estimate))

    def to_arviz(self) -> Any:
        """The posterior as ArviZ data: the variable `coefficient`, along `term` as in `summary()`."""
        return self._arviz_data()

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        summary = self.summary()
        return [
            posterior_exhibit(summary, self.reading),
            diagnostics_exhibit(summary, len(self.draws_), self.draws_.shape[1], self.attempts_),
        ]

    def check_size(self, rows: int, parameters: int, likelihood_cells: int) -> None:
        """Refuse at once a fit that would take too long. A row's likelihood costs as much as so many cells."""
        iterations = whole("chains", self.chains, 1, 64) * (whole("draws", self.draws, 10, 10**6) + 100)
        cells = rows * (parameters + likelihood_cells) + 4 * parameters**2 + _OVERHEAD_CELLS
        self.gradients_a_minute_ = 60 / (cells * _SECONDS_PER_CELL)
        minutes = iterations * _GRADIENTS / self.gradients_a_minute_
        if minutes > number("max_minutes", self.max_minutes, zero=False):
            about = round(minutes, 1 if minutes < 10 else None)
            raise RecidiaError(
                f"Sampling {parameters} parameters on {rows:,} distinct rows would take about {about:,} minutes "
                f"for each fit, past `max_minutes` ({self.max_minutes:g}). Use {self.instead}, or a random "
                "sample of the rows, or raise `max_minutes` and wait."
            )

    def slope_sd(self, terms: int) -> float:
        """Of the default prior on each standardised slope, among so many."""
        return number("prior_sd", self.prior_sd, zero=False)

    def prior(self, *parts: Scale | float, unit: Mapping[str, float] | None = None) -> Array:
        """Means and sds for the parts in turn: one parameter's sd, or the scale of some slopes.

        `unit` gives the natural logarithms in one reported unit, for terms where that is not 1.
        """
        given = self._given_priors([term for part in parts if isinstance(part, Scale) for term in part.terms])
        pairs = []
        for part in parts:
            if not isinstance(part, Scale):
                pairs.append((0.0, part))
                continue
            default = 0.0, self.slope_sd(len(part.names))
            for term, spread in zip(part.names, part.spread, strict=True):
                factor = spread * (unit or {}).get(term, 1.0)
                pairs.append((given[term][0] * factor, given[term][1] * factor) if term in given else default)
        return np.array(pairs).reshape(-1, 2).T

    def sample(self, target: "Target", names: list[str]) -> tuple[Array, np.random.Generator]:
        """Draws on the standardised scale, and a generator for whatever else is drawn."""
        from recidia_plugins.bayes.sampling import sample

        seed = int(check_random_state(self.random_state).randint(2**31))
        draws, self.attempts_ = np.empty((self.chains, self.draws, 0)), 1
        if names:
            jobs = effective_n_jobs(-1) if self.n_jobs == -1 else 1 if self.n_jobs is None else self.n_jobs
            settings = {"chains": int(self.chains), "cores": whole("n_jobs", jobs), "seed": seed}
            budget = self.max_minutes * self.gradients_a_minute_
            draws, self.attempts_ = sample(target, names, int(self.draws), budget, **settings)
        return draws, np.random.default_rng(seed)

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

    def _arviz_data(self, **more: dict[str, Array]) -> Any:
        import arviz

        self.require_fitted()
        groups = {"posterior": {"coefficient": self.draws_}, **more}
        labels = {"coords": {"term": self.parameters_}, "dims": {"coefficient": ["term"], "outcome": ["row"]}}
        if arviz.__version__.startswith("0."):
            return arviz.from_dict(**groups, **labels)
        return arviz.from_dict(groups, **labels)


class SampledByRow(Sampled):
    """A sampled model in which each person has a likelihood of their own. Write `log_likelihood`."""

    def log_likelihood(self, X: Any, y: Any) -> Array:
        """For each draw, each row's log-likelihood: (draws, rows)."""
        raise NotImplementedError

    def loo(self, X: Any, y: Any) -> Any:
        """Leave-one-out accuracy, as ArviZ's `loo` gives it. Pass several to `arviz.compare`.

        `X` and `y` are the rows that the model was fitted on, without weights: it does not keep them.
        """
        import arviz

        self.require_fitted()
        if self.weighted_:
            raise RecidiaError(
                "`loo` needs a fit without weights or repeated people. Cross-validate instead."
            )
        if len(y) != self.rows_ or not np.allclose(self.matrix(X).mean(axis=0), self.design_.means_):
            raise RecidiaError(f"`loo` needs the {self.rows_:,} rows that were fitted on, not others.")
        chains, draws, _ = self.draws_.shape
        if chains * draws * len(y) > _MAX_POINTWISE_CELLS:
            raise RecidiaError(
                f"`loo` holds rows × draws numbers, and takes at most {_MAX_POINTWISE_CELLS:,}. "
                "Fit with fewer `draws`, or cross-validate in an experiment."
            )
        pointwise = {"outcome": self.log_likelihood(X, y).reshape(chains, draws, -1)}
        return arviz.loo(self._arviz_data(log_likelihood=pointwise), pointwise=True)

    def sample_rows(self, target: "Target", names: list[str], data: Training, which: Array) -> Array:
        """Draws whose spread is corrected for weights and repeated people. `which` is each row's in `target`."""
        draws = self.sample(target, names)[0]
        self.rows_, self.weighted_ = len(which), data.weight is not None or data.groups is not None
        if not needs_robust_errors(data):
            return draws
        scores, precision = target.scores(draws.mean(axis=(0, 1))), target.prior[1] ** -2
        # Both covariances are estimated from the same scores, so most of their noise cancels.
        assumed = np.linalg.inv((scores.T * target.weight) @ scores + np.diag(precision))
        actual = sandwich(assumed, scores[which] * row_counts(data)[:, None], data.groups, precision)
        return respread(draws, assumed, actual)


def respread(draws: Array, assumed: Array, actual: Array) -> Array:
    """Stretch draws about their mean by the map that turns one covariance into the other."""
    from recidia_plugins.bayes.sampling import matrix_power

    inverse_root, mean = matrix_power(assumed, -0.5), draws.mean(axis=(0, 1))
    stretch = matrix_power(inverse_root @ actual @ inverse_root, 0.5)
    return np.asarray(mean + (draws - mean) @ inverse_root @ stretch @ matrix_power(assumed, 0.5))
