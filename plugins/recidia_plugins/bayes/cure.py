"""The Bayesian cure-rate model: whether a person ever has the event (incidence), and if so when (latency)."""

import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from recidia.api import Array, Observed, RecidiaError, RecidiaWarning, Training, check_paired, suggest
from recidia_plugins.bayes.latency import FAMILIES
from recidia_plugins.bayes.logistic import chances
from recidia_plugins.bayes.posterior import PosteriorCurves, Quantities, by_person, thinned, with_bounds
from recidia_plugins.bayes.rows import Scale, distinct_rows, row_counts, with_intercept
from recidia_plugins.bayes.sampled import Priors, SampledByRow
from recidia_plugins.bayes.times import period_starts, positive_times
from recidia_plugins.survival.options import number, one_of

if TYPE_CHECKING:
    from recidia_plugins.bayes.sampling import Target

_PARTS = ("incidence", "latency")
_TIES_IN_A_PERIOD = 3
_MOST_STILL_TO_COME = 0.25


def likelihood(name: str, times: str, log_odds: Any, log_rate: Any, *rest: Any) -> Any:
    """An event has the density of its log time, or the chance of its period."""
    import pymc as pm

    family = FAMILIES[name]
    *log_shape, event, log_time, log_start = rest
    shape = pm.math.exp(log_shape[0]) if family.has_shape else 1.0
    log_density, survival = family.in_pymc(family.variate(log_rate, log_time, shape), shape)
    if times == "periods":
        earlier = family.in_pymc(family.variate(log_rate, log_start, shape), shape)[1]
        chance = pm.math.where(log_start < log_time, earlier, 1.0) - survival
        chance, log_density = pm.math.where(chance > 1e-100, chance, 1e-100), 0.0
    else:
        chance, log_density = 1.0, log_density + (log_shape[0] if family.shapes_time else 0.0)
    odds_against = pm.math.exp(-log_odds)
    outcome = event * chance + (1 - event) * (odds_against + survival)
    return event * log_density + pm.math.log(outcome / (1 + odds_against))


class BayesCure(SampledByRow, PosteriorCurves):
    """`S(t) = 1 − p + p · S₀(t)`, with `logit p` linear in some features and `log μ`, the rate of `S₀`, in others.

    The score is the risk by the median time of the training events.

    Parameters
    ----------
    family
        Of `S₀`: `weibull`, `exponential`, `lognormal`, `loglogistic` or `gamma`.
    incidence, latency
        The user's columns in each part: all by default, and none for `[]`.
    base
        Latency coefficients are reported as logarithms to this base: e by default. The fit is the same.
    times
        `exact`, or `periods`: an event happened some time since the previous event time. `auto` takes periods
        where three events or more share a time on average.
    intercept_sd, shape_sd
        Of the normal priors on the average person's `logit p` and `log μ`, and on `log r`.
    prior_sd
        As for `bayes_logistic`. By default 2.5, or 5 / √terms in a part with more than four terms.
    priors, draws, chains, max_minutes, n_jobs
        As for `bayes_logistic`.
    """

    extrapolates = True
    instead = "`cox` or `aft`"
    reading = (
        "Incidence is the chance of ever having the event: its estimates are changes in log-odds for one unit "
        "more. Latency is the timing among those who do: above 0 means sooner."
    )

    def __init__(
        self,
        family: str = "weibull",
        incidence: Sequence[str] | None = None,
        latency: Sequence[str] | None = None,
        base: float | None = None,
        times: str = "auto",
        prior_sd: float | None = None,
        intercept_sd: float = 2.5,
        shape_sd: float = 1.0,
        priors: Priors = None,
        draws: int = 1000,
        chains: int = 4,
        max_minutes: float = 3.0,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.family = family
        self.incidence = incidence
        self.latency = latency
        self.base = base
        self.times = times
        self.prior_sd = prior_sd
        self.intercept_sd = intercept_sd
        self.shape_sd = shape_sd
        self.priors = priors
        self.draws = draws
        self.chains = chains
        self.max_minutes = max_minutes
        self.n_jobs = n_jobs
        self.random_state = random_state

    def learn(self, data: Training) -> None:
        family = FAMILIES[one_of("family", self.family, FAMILIES)]
        if self.base is not None and number("base", self.base) <= 1:
            raise RecidiaError(f"`base` must be above 1, not {self.base!r}.")
        self.log_base_ = 1.0 if self.base is None else float(np.log(self.base))
        self.parts_ = [self._columns_of(part) for part in _PARTS]
        used, time = np.union1d(*self.parts_), positive_times(data.time)
        table, which = distinct_rows(np.column_stack([data.matrix[:, used], time, data.event]))
        time, event, weight = table[:, -2], table[:, -1], np.bincount(which, row_counts(data))
        ties = weight @ event / len(np.unique(time[event > 0]))
        auto = "periods" if ties >= _TIES_IN_A_PERIOD else "exact"
        self.times_ = (
            auto if one_of("times", self.times, ["auto", "exact", "periods"]) == "auto" else self.times
        )
        cost = (600 if self.family == "gamma" else 40) * (2 if self.times_ == "periods" else 1)
        self.check_size(len(table), sum(map(len, self.parts_)) + 2 + family.has_shape, cost)

        scales, designs = [], []
        for part, columns in zip(_PARTS, self.parts_, strict=True):
            rows = table[:, np.searchsorted(used, columns)]
            scales.append(Scale.of([f"{part}:{self.design_.terms_[j]}" for j in columns], rows, weight))
            scales[-1].warn(rows[event > 0], rows[event == 0] if part == "incidence" else rows)
            designs.append(with_intercept(scales[-1].design(rows)))
        incidence, latency = scales
        intercept = number("intercept_sd", self.intercept_sd, zero=False)
        shape = [number("shape_sd", self.shape_sd, zero=False)] * family.has_shape
        units = dict.fromkeys(latency.terms, self.log_base_)
        prior = self.prior(intercept, incidence, intercept, latency, *shape, unit=units)
        # Times are taken relative to a typical one, so that the priors do not depend on their unit.
        self.typical_time_ = float(np.quantile(time, 0.5, weights=weight * event, method="inverted_cdf"))
        target = self._target(designs, time / self.typical_time_, event, weight, prior)
        draws = self.sample_rows(
            target, _names(incidence.names, latency.names, family.has_shape), data, which
        )

        log_odds, log_rate, log_shape = np.split(draws, np.cumsum([len(d) for d in designs]), axis=-1)
        rate_power, time_power = family.powers(np.exp(log_shape))
        log_rate = latency.line(log_rate)
        log_rate[..., :1] -= time_power / rate_power * np.log(self.typical_time_)
        self.draws_ = np.concatenate(
            [incidence.line(log_odds), log_rate / self.log_base_, np.exp(log_shape)], -1
        )
        self.parameters_ = _names(incidence.terms, latency.terms, family.has_shape)
        self.still_to_come_ = self._still_to_come(data.matrix[:: len(data.matrix) // 500 + 1], time.max())
        self._warn_if_unidentified()

    def slope_sd(self, terms: int) -> float:
        # Many wide priors add up to a belief that nearly everybody's p is 0 or 1. Censored rows cannot
        # refute that, and the posterior then has a peak for each way to cut the cohort in two.
        return 5 / max(terms, 4) ** 0.5 if self.prior_sd is None else super().slope_sd(terms)

    def risk_score(self, matrix: Array) -> Array:
        return self.risk(matrix, np.array([self.typical_time_]))[:, 0]

    def risk_draws(self, horizons: Array) -> Quantities:
        family, predictors = FAMILIES[self.family], self._predictors()
        with np.errstate(divide="ignore"):
            log_times = np.log(horizons)

        def risks(rows: Array) -> Iterator[Array]:
            ever, log_rate, shape = predictors(rows)
            for log_time in log_times:
                yield (
                    ever
                    * (log_time > -np.inf)
                    * family.risk(family.variate(log_rate, log_time, shape), shape)
                )

        return risks

    def ever_risk(self, X: Any, level: float = 0.95) -> pd.DataFrame:
        """Each person's chance of ever having the event: `estimate` (the posterior mean), `low` and `high`."""
        return self._with_intervals(X, lambda ever, log_rate, shape: ever, np.mean, level)

    def median_time(self, X: Any, level: float = 0.95) -> pd.DataFrame:
        """Each person's median time to the event, if they ever have it: the posterior median, `low` and `high`."""
        log_median = FAMILIES[self.family].log_median
        return np.exp(self._with_intervals(X, lambda ever, *latency: log_median(*latency), np.median, level))

    def ratios(self, estimate: Array) -> Array:
        """Odds ratios for incidence, and for latency the factor on μ, whatever the base."""
        incidence, latency, shape = self._split(estimate)
        return np.concatenate([np.exp(incidence), np.exp(latency), shape * np.nan])

    def log_likelihood(self, X: Any, y: Any) -> Array:
        check_paired(X, y)
        matrix, observed = self.matrix(X), Observed.of(y)
        if observed.time is None:
            raise RecidiaError("This needs y as a frame with the columns `time` and `event`.")
        time, (incidence, latency, shape) = (
            positive_times(observed.time),
            self._split(np.concatenate(self.draws_)),
        )
        points = np.column_stack([incidence, latency, np.log(shape)])
        designs = [with_intercept(matrix[:, columns].T) for columns in self.parts_]
        target = self._target(
            designs, time, observed.event, np.ones(len(time)), np.ones((2, points.shape[1]))
        )
        return np.asarray(target.pointwise(points) - (self.times_ == "exact") * observed.event * np.log(time))

    def _columns_of(self, part: str) -> Array:
        sources, chosen = self.design_.sources_, getattr(self, part)
        chosen = sources if chosen is None else [chosen] if np.isscalar(chosen) else list(chosen)
        for name in chosen:
            if name not in sources and name not in self.columns_:
                hint = (
                    "Set the distribution with `family`."
                    if name in list(FAMILIES)
                    else suggest(name, sources)
                )
                raise RecidiaError(f"`{part}` names {name!r}, which is not among the features. {hint}")
        pairs = zip(sources, self.design_.terms_, strict=True)
        return np.flatnonzero([source in chosen or term in chosen for source, term in pairs])

    def _target(
        self, designs: list[Array], time: Array, event: Array, weight: Array, prior: Array
    ) -> "Target":
        from recidia_plugins.bayes.sampling import Target

        # The first period starts at 0, which has no logarithm: its own end marks it.
        start = period_starts(time, np.unique(time[event > 0]))
        columns = event, np.log(time), np.log(np.where(start > 0, start, time))
        shape = [np.ones((1, len(time)))] * FAMILIES[self.family].has_shape
        return Target(likelihood, (self.family, self.times_), (*designs, *shape), columns, weight, prior)

    def _split(self, values: Array) -> tuple[Array, Array, Array]:
        """The incidence line, the latency line in natural logarithms, and the shape if there is one."""
        incidence, latency, shape = np.split(
            values, np.cumsum([1 + len(part) for part in self.parts_]), axis=-1
        )
        return incidence, latency * self.log_base_, shape

    def _predictors(self) -> Any:
        """From some rows: p and log μ, each (rows, draws), and r for each draw."""
        incidence, latency, shape = self._split(thinned(self.draws_))
        return lambda rows: (
            chances(rows[:, self.parts_[0]], incidence),
            latency[:, 0] + rows[:, self.parts_[1]] @ latency[:, 1:].T,
            shape.prod(axis=1),
        )

    def _with_intervals(self, X: Any, quantity: Any, estimate: Any, level: float) -> pd.DataFrame:
        matrix, predictors = self.matrix(X), self._predictors()
        self._warn_if_unidentified()
        reduce = partial(with_bounds, level=level, estimate=estimate)
        found = by_person(matrix, lambda rows: [quantity(*predictors(rows))], reduce)[..., 0]
        return pd.DataFrame(found, getattr(X, "axes", [None])[0], ["estimate", "low", "high"])

    def _still_to_come(self, rows: Array, follow_up: float) -> float:
        """The share of all eventual events that may fall after the follow-up: its 95th percentile."""
        so_far, ever = self.risk_draws(np.array([follow_up, np.inf]))(rows)
        return float(np.quantile(1 - so_far.sum(axis=0) / ever.sum(axis=0), 0.95))

    def _warn_if_unidentified(self) -> None:
        if self.still_to_come_ > _MOST_STILL_TO_COME:
            warnings.warn(
                "The follow-up is too short to identify a cured share: up to "
                f"{self.still_to_come_:.0%} of all events may come after it ends. The chance of ever having the "
                "event, the median time and the split between incidence and latency rest on the prior and the "
                "family. Rely on risks within the follow-up only, or use `bayes_cox`.",
                RecidiaWarning,
                stacklevel=4,
            )


def _names(incidence: list[str], latency: list[str], has_shape: bool) -> list[str]:
    return ["incidence:intercept", *incidence, "latency:intercept", *latency, *["shape"] * has_shape]
