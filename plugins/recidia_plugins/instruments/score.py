"""An instrument that is already in use, entered as a candidate."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import recidia as rc
from recidia.api import (
    Array,
    Exhibit,
    Finding,
    Observed,
    ReportContext,
    StepCurve,
    as_frame,
    as_numbers,
    column_kind,
    level_codes,
    listed,
    scale_codes,
    suggest,
)
from recidia_plugins.general.either import EitherOutcome
from recidia_plugins.instruments.score_exhibits import score_items
from recidia_plugins.rising import kept_positive, rising_line

# The sd of the prior on the log odds ratio for one sd of the score. Real instruments have about 0.7.
_TYPICAL_SLOPE = 3.0
_CLEARLY_REVERSED = -1.96


class Score(EitherOutcome):
    """Turns an instrument's column into risks that rise with it, so that it ranks people as it does today.

    The score is never imputed. Rows with a blank one get the event rate of the training rows with a blank one.

    Parameters
    ----------
    column
        The instrument's column. It need not be a feature.
    levels
        For a worded rating: its levels, from the lowest risk to the highest.
    cutoffs
        The scores, or levels, from which people are flagged.
    recalibrate
        False takes the column as a probability.
    horizon
        With `recalibrate=False` and a time-to-event outcome: the time for which the column gives the probability.
    """

    def __init__(
        self,
        column: str | None = None,
        levels: Sequence[Any] | None = None,
        cutoffs: Sequence[Any] | None = None,
        recalibrate: bool = True,
        horizon: float | None = None,
    ) -> None:
        self.column = column
        self.levels = levels
        self.cutoffs = cutoffs
        self.recalibrate = recalibrate
        self.horizon = horizon

    def raw_columns(self) -> list[str]:
        if self.column is None:
            raise rc.RecidiaError(
                '`score` needs the instrument\'s column, as in rc.use("score", column="decile").'
            )
        return [str(self.column)]

    def remember_columns(self, X: Any) -> pd.DataFrame:
        (column,), names = self.raw_columns(), as_frame(X).columns
        if column not in names:
            raise rc.RecidiaError(
                f"The data lack the instrument's column {column!r}. {suggest(column, names)}"
            )
        return super().remember_columns(as_frame(X)[[column]] if isinstance(X, pd.DataFrame) else X)

    def instrument(self, X: Any) -> Array:
        """The score as it is used: worded levels as ranks from 0, and NaN where it is blank."""
        return self._values(self.known_columns(X))

    def instrument_cutoffs(self) -> dict[str, float]:
        """By label, the values of `instrument` from which people are flagged."""
        self.require_fitted()
        given: Any = () if self.cutoffs is None else self.cutoffs
        cutoffs = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        if self.levels_ is None:
            if all(isinstance(cutoff, Real) and np.isfinite(float(cutoff)) for cutoff in cutoffs):
                return {f"{cutoff:g} or more": float(cutoff) for cutoff in sorted(cutoffs)}
            raise rc.RecidiaError(f"The `cutoffs` of {self.column!r} must be numbers, not {listed(cutoffs)}.")
        ranks = level_codes(pd.Series(cutoffs, dtype=object), self.levels_)
        if (ranks < 0).any():
            raise rc.RecidiaError(
                f"The `cutoffs` {listed(cutoffs)} must be among the levels of {self.column!r}: "
                f"{listed(self.levels_, 20)}."
            )
        above = "more" if self._rising_numbers() else "riskier"
        return {
            f"{self.levels_[rank]} or {above}": float(self._level_values()[rank]) for rank in sorted(ranks)
        }

    def learn(
        self, frame: pd.DataFrame, observed: Observed, weight: Array | None, groups: Array | None
    ) -> None:
        if not isinstance(self.recalibrate, bool):
            raise rc.RecidiaError(f"`recalibrate` must be true or false, not {self.recalibrate!r}.")
        kind, levels = column_kind(frame[str(self.column)], self.levels)
        if kind == "nominal" and pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").isna().any():
            raise rc.RecidiaError(
                f"The instrument {self.column!r} holds words ({listed(levels)}). Give its `levels` from the "
                "lowest risk to the highest, and list any code for no answer under `missing`."
            )
        self.levels_ = levels if kind == "ordinal" else None
        self.instrument_cutoffs()
        values, weight = self._values(frame), np.ones(len(frame)) if weight is None else weight
        scored = ~np.isnan(values)
        if not observed.event[scored].any() or (observed.time is None and observed.event[scored].all()):
            raise rc.RecidiaError(
                f"The instrument {self.column!r} is filled in for {scored.sum()} training rows, which do not hold "
                "both outcomes, so it cannot be validated. Check the column, and `where`."
            )
        self.centre_ = float(np.average(values[scored], weights=weight[scored]))
        self.slope_ = self.intercept_ = 0.0
        if self.recalibrate and np.ptp(values[scored]):
            self._learn_line(values[scored] - self.centre_, observed.take(scored), weight[scored])
        elif observed.time is None:
            self.intercept_ = float(logit(np.average(observed.event[scored], weights=weight[scored])))
        blank_events, blank_weight = weight[~scored] @ observed.event[~scored], weight[~scored]
        if observed.time is None:
            # With one more row at the base rate, so that a few blanks are never at 0 or 1.
            rate = (blank_events + np.average(observed.event, weights=weight)) / (blank_weight.sum() + 1)
            self.blank_ = float(logit(rate))
        else:
            self._learn_hazard(values[scored], observed.take(scored), weight[scored])
            expected = blank_weight @ self._hazard_at(observed.time[~scored])
            typical = np.average(np.exp(self._link(values[scored])), weights=weight[scored])
            self.blank_ = float(np.log((blank_events + 1) / (expected + 1 / typical)))

    def risks(self, frame: pd.DataFrame, horizons: Array | None) -> Array:
        values = self._values(frame)
        link = np.where(np.isnan(values), self.blank_, self._link(values))[:, None]
        risk = expit(link) if horizons is None else -np.expm1(-np.exp(link) * self._hazard_at(horizons))
        if self.recalibrate:
            return np.asarray(risk)
        as_given = True if horizons is None or self.horizon is None else horizons == self.horizon
        return np.where(~np.isnan(values)[:, None] & as_given, values[:, None], risk)

    def risk_score(self, frame: pd.DataFrame) -> Array:
        values = self._values(frame)
        return np.where(np.isnan(values), self.blank_, self._link(values))

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        names = None if self.levels_ is None else dict(zip(self._level_values(), self.levels_, strict=True))
        return score_items(str(self.column), self.instrument(context.X), names, context)

    def _values(self, frame: pd.DataFrame) -> Array:
        column = frame[str(self.column)]
        if self.levels_ is None:
            values = as_numbers(column)
        else:
            values = np.append(self._level_values(), np.nan)[scale_codes(column, self.levels_)]
        if not self.recalibrate and (wrong := (values < 0) | (values > 1)).any():
            raise rc.RecidiaError(
                f"With `recalibrate = false`, {self.column!r} must hold probabilities from 0 to 1, but it holds "
                f"{listed(column[wrong].unique())}. Leave `recalibrate` out."
            )
        return values

    def _rising_numbers(self) -> bool:
        levels = self.levels_ or []
        return not any(isinstance(level, str) for level in levels) and all(a < b for a, b in pairwise(levels))

    def _level_values(self) -> Array:
        levels = self.levels_ or []
        return np.array(levels if self._rising_numbers() else range(len(levels)), dtype=float)

    def _link(self, values: Array) -> Array:
        """Log-odds, or log-hazard. Bounded, so that an absurd score still gives a finite risk."""
        if self.recalibrate:
            return np.asarray((self.intercept_ + self.slope_ * (values - self.centre_)).clip(-300, 300))
        return np.asarray(np.log(-np.log1p(-values.clip(1e-300, 1 - 1e-16))))

    def _learn_line(self, centred: Array, observed: Observed, weight: Array) -> None:
        if observed.time is None:
            typical = _TYPICAL_SLOPE / np.sqrt(np.average(centred**2, weights=weight))
            self.intercept_, self.slope_, z = rising_line(centred, observed.event, weight, typical)
        else:
            cox = rc.model("cox").fit(pd.DataFrame({self.column: centred}), observed.as_y(), weight)
            estimate, sd = cox.summary()[["estimate", "sd"]].iloc[0]
            self.slope_, z = (kept_positive(estimate, sd), estimate / sd) if sd > 0 else (0.0, 0.0)
        if z < _CLEARLY_REVERSED:
            warnings.warn(
                f"Higher values of the instrument {self.column!r} go with fewer events. It was not reversed, so it "
                "ranks worse than chance. If low values mean high risk, give its `levels` from the lowest risk to "
                "the highest.",
                rc.RecidiaWarning,
                stacklevel=4,
            )

    def _learn_hazard(self, values: Array, observed: Observed, weight: Array) -> None:
        """Breslow's cumulative hazard at a link of 0."""
        assert observed.time is not None
        times, position = np.unique(observed.time, return_inverse=True)
        events = np.bincount(position, weight * observed.event)
        at_risk = np.cumsum(np.bincount(position, weight * np.exp(self._link(values)))[::-1])[::-1]
        self.times_, self.hazard_ = times[events > 0], np.append(0, np.cumsum((events / at_risk)[events > 0]))
        if not self.recalibrate and self.horizon is not None:
            # The column holds at its own horizon. The data say only how that risk builds up over time.
            if not (by_horizon := self._hazard_at(self.horizon)):
                raise rc.RecidiaError(
                    f"Nobody with a score had the event by {self.horizon:g}. Choose a later horizon."
                )
            self.hazard_ /= by_horizon

    def _hazard_at(self, times: Array | float) -> Array:
        return StepCurve(self.times_, self.hazard_).at(times)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
