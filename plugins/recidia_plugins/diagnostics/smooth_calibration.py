"""A smooth calibration curve, and Austin and Steyerberg's integrated calibration index (ICI).

The outcome at the last horizon is regressed on a restricted cubic spline of the risk's log-odds. Censoring weights
stand in for people who left early, and a competing event counts as no event, so the curve is a cumulative incidence.
"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from recidia.api import (
    FIGURES,
    Array,
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Item,
    Sample,
    Z,
    curves,
    fit_log_odds,
    legend_above,
    panels,
    round_edges,
    side_by_side,
)
from recidia_plugins.diagnostics.shared.bands import calibration_axes, refitted_note, tests_risks
from recidia_plugins.diagnostics.shared.instruments import is_refitted
from recidia_plugins.regression.splines import bends, default_knots

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The curve gets three knots, and one more at each of these numbers of people with the rarer outcome.
_MORE_KNOTS_AT = (100, 500)
_FEWEST = 10
# People whose log-odds agree to this step share a row of the regression.
_STEP = 0.005
_NEAREST_TO_CERTAIN = 1e-4
_POINTS, _DRAWS = 60, 400


class Curve:
    """The observed rate as a function of the predicted risk."""

    def __init__(self, sample: Sample, risk: Array) -> None:
        steps = np.rint(_log_odds(risk) / _STEP).astype(int)
        cell, values = pd.factorize(steps)
        knots = default_knots(steps * _STEP, 3 + sum(sample.rarer >= size for size in _MORE_KNOTS_AT))
        self._knots = knots.tolist() if len(knots) >= 3 else []
        columns, weights = self._columns(values * _STEP), sample.weights / sample.weights.mean()
        events, counts = np.bincount(cell, weights * sample.events), np.bincount(cell, weights)
        # The faint prior only keeps the fit finite where one end holds no events.
        self._slopes, information = fit_log_odds(columns, events, counts, np.full(columns.shape[1], 1e-3))
        residuals = weights * (sample.events - expit(columns @ self._slopes)[cell])
        influence = sample.by_person(np.linalg.solve(information, columns.T)[:, cell] * residuals)
        self._covariance = influence @ influence.T
        followed = sample.observed.weights * ~sample.observed.set_aside(sample.horizon)
        self._shares = np.bincount(cell, followed) / followed.sum()
        self._risks = np.bincount(cell, risk) / np.bincount(cell)

    def _columns(self, log_odds: Array) -> Array:
        curved = bends(log_odds, self._knots) if self._knots else []
        return np.column_stack([np.ones(len(log_odds)), log_odds, *curved])

    def at(self, risk: Array) -> Array:
        """The rate with its pointwise 95% interval, as (risks, 3)."""
        columns = self._columns(_log_odds(risk))
        sd = np.sqrt(((columns @ self._covariance) * columns).sum(axis=1).clip(0))
        return np.asarray(expit((columns @ self._slopes)[:, None] + np.outer(sd, [0, -Z, Z])))

    def index(self) -> Array:
        """The mean gap between the curve and people's risks, with its interval.

        The index is off by no more than the curve is on average, so the interval's margin is that error's 95th
        percentile. It covers an index of 0, which a resampled interval never would.
        """
        columns = self._columns(_log_odds(self._risks))
        rate = expit(columns @ self._slopes)
        draws = np.random.default_rng(0).multivariate_normal(
            self._slopes, self._covariance, _DRAWS, check_valid="ignore"
        )
        margin = np.quantile(np.abs(expit(draws @ columns.T) - rate) @ self._shares, 0.95)
        return np.asarray(
            np.clip(np.abs(rate - self._risks) @ self._shares + margin * np.array([0, -1, 1]), 0, 1)
        )


def _log_odds(risk: Array) -> Array:
    return np.asarray(logit(risk.clip(_NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN)))


def smooth_calibration(context: DiagnosticContext) -> Iterator[Item]:
    sample, points, indices = context.sample(context.tested, context.horizon), [], []
    if sample.rarer < max(context.min_group, _FEWEST):
        return
    for candidate in (c for c in context.featured if not c.is_baseline):
        curve = Curve(sample, risk := context.risk(candidate)[-1])
        # Its ends would tell of the few people there.
        inner = np.sort(risk[sample.known])[context.min_group - 1 :][::-1][context.min_group - 1 :]
        about, grid = [candidate.label, context.horizon], round_edges(inner, _POINTS)
        points += [[*about, at, *figures] for at, figures in zip(grid, curve.at(grid), strict=True)]
        indices.append([*about, *(index := curve.index())])
        if candidate is context.selected and not is_refitted(context, candidate):
            yield Conclusion("accuracy", _in_words(*index[:2]))
    keys, words = ["candidate", "horizon"], context.words
    yield Exhibit(
        "smooth_calibration",
        "Smooth calibration curve",
        pd.DataFrame(points, columns=[*keys, "predicted", *FIGURES]).astype({"horizon": float}),
        f"The share who had {words.event}{words.by(context.horizon)} at each predicted risk, from a restricted cubic "
        "spline. Where the shading misses the dashed line, the risks are wrong by more than chance."
        + refitted_note(context),
        _draw,
        "A smooth curve of the observed rate against the predicted risk, with its interval and the diagonal.",
        section="calibration",
        in_report=tests_risks(context),
    )
    yield Exhibit(
        "calibration_index",
        "Integrated calibration index",
        pd.DataFrame(indices, columns=[*keys, *FIGURES]).astype({"horizon": float}),
        "The mean gap between a person's risk and the smooth curve. Chance alone makes it larger than 0, so the "
        "risks are surely off only if the interval starts above 0.",
        section="calibration",
        view=lambda frame: side_by_side(frame.assign(metric="mean_gap"), {"Model": frame["candidate"]}),
        in_report=tests_risks(context),
    )


def _in_words(index: float, low: float) -> str:
    chance = ", which chance could explain" * bool(low == 0)
    return f"On average, its risks are {100 * index:.1f} percentage points from the observed rates{chance}."


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    (axes,) = panels(figure, 1, 1, (4.4, 3.9))
    curves(axes, frame, "predicted", "candidate")
    calibration_axes(axes, frame)
    legend_above(figure)
