"""The Bayesian cure-rate model: whether a person ever has the event (incidence), and if so when (latency)."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from recidia.api import (
    Array,
    Columns,
    Exhibit,
    Finding,
    RecidiaError,
    RecidiaWarning,
    ReportContext,
    Training,
    Y,
    choice_option,
    number_option,
    suggest,
)
from recidia_plugins.bayes.exhibits import ever_after_exhibit
from recidia_plugins.bayes.latency import FAMILIES
from recidia_plugins.bayes.likelihood import NUMPY, Maths, Rows
from recidia_plugins.bayes.logistic import chances
from recidia_plugins.bayes.posterior import Posterior
from recidia_plugins.bayes.predictions import (
    PosteriorCurves,
    Quantities,
    by_person,
    group_mean,
    thinned,
    with_after,
    with_bounds,
)
from recidia_plugins.bayes.rows import Standardiser, distinct_rows, row_counts, with_intercept
from recidia_plugins.bayes.sampled import Priors, SampledByRow, Seed
from recidia_plugins.bayes.times import period_starts, positive_times

_PARTS = ("incidence", "latency")
_TIES_IN_A_PERIOD = 3
_MOST_STILL_TO_COME, _JUDGED_ROWS = 0.25, 150
_EXHIBIT_TIMES, _EXHIBIT_ROWS = 21, 2000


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

    Examples
    --------
    >>> import recidia as rc
    >>> from recidia.data.simulate import conviction_cohort
    >>> people = conviction_cohort(rows=600)  # simulated; time is in thousands of days
    >>> X, y = people[["NP"]], people[["time", "event"]]
    >>> model = rc.model("bayes_cure", latency=[], random_state=0).fit(X, y)
    >>> at_release, later = model.ever_risk(X), model.ever_risk(X, after=1.8)
    >>> bool((later["estimate"] < at_release["estimate"]).all())
    True
    """

    extrapolates = True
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
        random_state: Seed = None,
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

    def posterior(self, data: Training) -> Posterior:
        family = FAMILIES[choice_option("family", self.family, FAMILIES)]
        base = np.e if self.base is None else number_option("base", self.base, 1, closed="neither")
        self.log_base_ = float(np.log(base))
        self.parts_ = [
            self._columns_of("incidence", self.incidence),
            self._columns_of("latency", self.latency),
        ]
        used, time = np.union1d(*self.parts_), positive_times(data.observed.times)
        table, which = distinct_rows(np.column_stack([data.matrix[:, used], time, data.event]))
        time, event, weight = table[:, -2], table[:, -1], np.bincount(which, row_counts(data.observed))
        self.times_ = choice_option("times", self.times, ["auto", "exact", "periods"])
        if self.times_ == "auto":
            ties = weight @ event / len(np.unique(time[event > 0]))
            self.times_ = "periods" if ties >= _TIES_IN_A_PERIOD else "exact"

        scales, designs = [], []
        for part, columns in zip(_PARTS, self.parts_, strict=True):
            rows = table[:, np.searchsorted(used, columns)]
            scales.append(Standardiser.of(self.design_, columns, rows, weight, f"{part}:"))
            scales[-1].warn(rows[event > 0], rows[event == 0] if part == "incidence" else rows)
            designs.append(with_intercept(scales[-1].design(rows)))
        incidence, latency = scales
        intercept = number_option("intercept_sd", self.intercept_sd, closed="neither")
        shape = [number_option("shape_sd", self.shape_sd, closed="neither")] * family.has_shape
        units = dict.fromkeys(latency.terms, self.log_base_)
        # Times are taken relative to a typical one, so that the priors do not depend on their unit.
        self.typical_time_ = float(np.quantile(time, 0.5, weights=weight * event, method="inverted_cdf"))
        parts, place = self._likelihood(designs, time / self.typical_time_, event, weight)
        return Posterior(
            parts,
            self.prior(intercept, incidence, intercept, latency, *shape, unit=units),
            _names(incidence.names, latency.names, family.has_shape),
            _names(incidence.terms, latency.terms, family.has_shape),
            self._report(incidence, latency),
            place[which],
        )

    def learn(self, data: Training) -> None:
        super().learn(data)
        # The share of all eventual events that may fall after the follow-up: its 95th percentile.
        ever, *latency = self._predictors(data.matrix[:: len(data.matrix) // _JUDGED_ROWS + 1])
        later = ever * self._latency_survival(data.time.max(), *latency)
        self.still_to_come_ = float(np.quantile(later.sum(axis=0) / ever.sum(axis=0), 0.95))
        self._warn_if_unidentified()

    def slope_sd(self, terms: int) -> float:
        # Many wide priors add up to a belief that nearly everybody's p is 0 or 1. Censored rows cannot
        # refute that, and the posterior then has a peak for each way to cut the cohort in two.
        return 5 / max(terms, 4) ** 0.5 if self.prior_sd is None else super().slope_sd(terms)

    def risk_score(self, matrix: Array) -> Array:
        return self.risk(matrix, np.array([self.typical_time_]))[:, 0]

    def risk_draws(self, horizons: Array) -> Quantities:
        def risks(rows: Array) -> Iterator[Array]:
            ever, *latency = self._predictors(rows)
            return (ever * (1 - self._latency_survival(horizon, *latency)) for horizon in horizons)

        return risks

    def ever_risk(self, X: Columns, level: float = 0.95, after: ArrayLike | None = None) -> pd.DataFrame:
        """Each person's chance of ever having the event: `estimate` (the posterior mean), `low` and `high`.

        With `after`, one time or one for each row, it is the chance for people who are still event-free then.
        """
        rows = with_after(self.matrix(X), 0 if after is None else after)
        return self._with_intervals(X, rows, self._ever_after, np.mean, level)

    def median_time(self, X: Columns, level: float = 0.95) -> pd.DataFrame:
        """Each person's median time to the event, if they ever have it: the posterior median, `low` and `high`."""
        log_median = FAMILIES[self.family].log_median
        logs = self._with_intervals(
            X, self.matrix(X), lambda rows: log_median(*self._predictors(rows)[1:]), np.median, level
        )
        return logs.apply(np.exp)

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        if self.rivals_:
            return super().report_items(context)
        observed, step = context.observed, len(context.X) // _EXHIBIT_ROWS + 1
        times, weight = np.linspace(0, observed.times.max(), _EXHIBIT_TIMES), observed.weights[::step]
        rows = self.matrix(context.X.iloc[::step])
        so_far = group_mean(rows, weight, self.risk_draws(np.append(times, np.inf)))
        found = with_bounds((so_far[-1] - so_far[:-1]) / np.maximum(1 - so_far[:-1], 1e-12), 0.95)
        frame = pd.DataFrame(np.column_stack([times, found]), columns=["after", "estimate", "low", "high"])
        person = np.arange(len(observed)) if observed.person is None else observed.person
        people = np.array([len(pd.unique(person[observed.times >= time])) for time in times])
        return [*super().report_items(context), ever_after_exhibit(frame, people, self._doubt())]

    def ratios(self, estimate: Array) -> Array:
        """Odds ratios for incidence, and for latency the factor on μ, whatever the base."""
        incidence, latency, shape = self._split(estimate)
        return np.concatenate([np.exp(incidence), np.exp(latency), shape * np.nan])

    def log_likelihood(self, X: Columns, y: Y) -> Array:
        data = self._rows(X, y)
        time, (incidence, latency, shape) = (
            positive_times(data.observed.times),
            self._split(np.concatenate(self.draws_)),
        )
        designs = [with_intercept(data.matrix[:, columns].T) for columns in self.parts_]
        parts, place = self._likelihood(designs, time, data.event, np.ones(len(time)))
        points = np.column_stack([incidence, latency, np.log(shape)])
        values = np.hstack([part.values(NUMPY, points) for part in parts])[:, place]
        return np.asarray(values - (self.times_ == "exact") * data.event * np.log(time))

    def _columns_of(self, part: str, chosen: Sequence[str] | None) -> Array:
        sources = self.design_.sources_
        chosen = sources if chosen is None else np.atleast_1d(np.array(chosen, dtype=object)).tolist()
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

    def _likelihood(
        self, designs: list[Array], time: Array, event: Array, weight: Array
    ) -> tuple[list[Rows], Array]:
        """The censored rows and the events, and each row's place among them."""
        family, log_time = FAMILIES[self.family], np.log(time)
        rows = partial(Rows, designs=tuple(designs), weight=weight, has_shape=family.has_shape)
        events = rows(family.exact, columns=(log_time,))
        if self.times_ == "periods":
            start = period_starts(time, np.unique(time[event > 0]))
            columns = log_time, np.log(np.where(start > 0, start, time)), 1.0 * (start == 0)
            events = rows(family.in_period, columns=columns, delicate=True)
        parts = [rows(family.censored, columns=(log_time,)).take(event == 0), events.take(event > 0)]
        return [part for part in parts if len(part.weight)], np.argsort(np.argsort(event, kind="stable"))

    def _report(self, incidence: Standardiser, latency: Standardiser) -> Callable[[Maths, Array], Array]:
        family = FAMILIES[self.family]
        lines = block_diag(incidence.line, latency.line / self.log_base_, *[[[0.0]]] * family.has_shape)
        unit = np.eye(lines.shape[1])
        # Back in the user's unit of time, log μ falls by the log of the typical time, or by r times that.
        shift = -unit[1 + len(incidence.terms)] * np.log(self.typical_time_) / self.log_base_
        if not family.has_shape:
            return lambda xp, points: points @ lines + shift
        with_shape = family.shapes_time and not family.shapes_rate
        per_shape, fixed = unit[-1] + shift * with_shape, shift * (not with_shape)
        return lambda xp, points: points @ lines + fixed + xp.exp(points[..., -1, None]) * per_shape

    def _split(self, values: Array) -> tuple[Array, Array, Array]:
        """The incidence line, the latency line in natural logarithms, and the shape if there is one."""
        incidence, latency, shape = np.split(
            values, np.cumsum([1 + len(part) for part in self.parts_]), axis=-1
        )
        return incidence, latency * self.log_base_, shape

    def _predictors(self, rows: Array) -> tuple[Array, Array, Array]:
        """p and log μ, each (rows, draws), and r for each draw."""
        incidence, latency, shape = self._split(thinned(self.draws_))
        log_rate = latency[:, 0] + rows[:, self.parts_[1]] @ latency[:, 1:].T
        return chances(rows[:, self.parts_[0]], incidence), log_rate, shape.prod(axis=1)

    def _latency_survival(self, time: Array, log_rate: Array, shape: Array) -> Array:
        with np.errstate(divide="ignore"):
            return FAMILIES[self.family].survival_to(NUMPY, np.log(time), log_rate, shape)

    def _ever_after(self, rows: Array) -> Array:
        """For rows whose last column is the time spent event-free."""
        ever, *latency = self._predictors(rows)
        later = ever * self._latency_survival(rows[:, -1:], *latency)
        return np.asarray(np.divide(later, 1 - ever + later, out=np.ones_like(later), where=ever < 1))

    def _with_intervals(
        self,
        X: Columns,
        rows: Array,
        quantity: Callable[[Array], Array],
        estimate: Callable[..., Array],
        level: float,
    ) -> pd.DataFrame:
        if self.rivals_ or self.cause_ > 1:
            raise RecidiaError(
                "With competing events, this would describe a world in which they never happen. Use `predict_risk` "
                "at a late horizon for the cumulative incidence."
            )
        self._warn_if_unidentified()
        found = by_person(
            rows, lambda few: [quantity(few)], partial(with_bounds, level=level, estimate=estimate)
        )
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(found[..., 0], index, ["estimate", "low", "high"])

    def _doubt(self) -> str:
        if self.still_to_come_ <= _MOST_STILL_TO_COME:
            return ""
        return (
            f"The follow-up is too short to identify a cured share: up to {self.still_to_come_:.0%} of all events "
            "may come after it ends. The chance of ever having the event, the median time and the split between "
            "incidence and latency rest on the prior and the family."
        )

    def _warn_if_unidentified(self) -> None:
        if doubt := self._doubt():
            advice = "Rely on risks within the follow-up only, or use `bayes_cox`."
            warnings.warn(f"{doubt} {advice}", RecidiaWarning, stacklevel=4)


def _names(incidence: list[str], latency: list[str], has_shape: bool) -> list[str]:
    return ["incidence:intercept", *incidence, "latency:intercept", *latency, *["shape"] * has_shape]
