"""An instrument that is already in use, entered as a candidate."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.utils import Tags

from recidia.api import (
    Array,
    Columns,
    Level,
    Observed,
    RecidiaError,
    RecidiaWarning,
    RiskLevels,
    as_frame,
    as_numbers,
    column_kind,
    level_codes,
    listed,
    number_option,
    scale_codes,
    suggest,
)
from recidia_plugins.instruments.one_score import OneScore

_CLEARLY_REVERSED = -1.96


class Score(OneScore):
    """Turns an instrument's column into risks that rise with it, so that it ranks people as it does today.

    The score is never imputed. Rows with a blank one get the event rate of the training rows with a blank one.

    Parameters
    ----------
    column
        The instrument's column. It need not be a feature.
    levels
        For a worded rating: its levels, from the lowest risk to the highest.
    cutoffs
        The scores, or levels, from which people are flagged. By default, those at which `risk_levels` begin.
    recalibrate
        False takes the `norms` as the risks or, with none, the column as a probability.
    horizon
        With a time-to-event outcome: the time for which the `norms`, or the column, give the probability.
    risk_levels
        Each level's name and lowest score.
    norms
        The published risks, by level or by score.
    items
        The columns that the score is made from, for the item analysis.
    horizons
        The times at which the mean refitted risk is matched to the observed rate. A study passes its own.

    Examples
    --------
    >>> import recidia as rc
    >>> X = pd.DataFrame({"total": [1, 3, 5, 9] * 10})
    >>> model = rc.model("score", column="total", risk_levels={"Low": 0, "High": 4}, norms={"Low": 0.1, "High": 0.4})
    >>> model.fit(X, [0, 0, 0, 1, 0, 1, 1, 1] * 5).published_risks(X[:4]).tolist()
    [0.1, 0.1, 0.4, 0.4]
    """

    def __init__(
        self,
        column: str | None = None,
        levels: Sequence[Level] | None = None,
        cutoffs: Sequence[Level] | Level | None = None,
        recalibrate: bool = True,
        horizon: float | None = None,
        risk_levels: Mapping[str, Level] | None = None,
        norms: Mapping[Level, float] | None = None,
        items: Sequence[str] | None = None,
        horizons: Sequence[float] | None = None,
    ) -> None:
        self.column = column
        self.levels = levels
        self.cutoffs = cutoffs
        self.recalibrate = recalibrate
        self.horizon = horizon
        self.risk_levels = risk_levels
        self.norms = norms
        self.items = items
        self.horizons = horizons

    def raw_columns(self) -> list[str]:
        if self.column is None:
            raise RecidiaError(
                '`score` needs the instrument\'s column, as in rc.use("score", column="decile").'
            )
        return [str(self.column)]

    def remember_columns(self, X: Columns) -> pd.DataFrame:
        (column,), names = self.raw_columns(), as_frame(X).columns
        if column not in names:
            raise RecidiaError(f"The data lack the instrument's column {column!r}. {suggest(column, names)}")
        return super().remember_columns(as_frame(X)[[column]] if isinstance(X, pd.DataFrame) else X)

    def learn(self, frame: pd.DataFrame, observed: Observed) -> None:
        if not isinstance(self.recalibrate, bool):
            raise RecidiaError(f"`recalibrate` must be true or false, not {self.recalibrate!r}.")
        kind, levels = column_kind(frame[str(self.column)], self.levels)
        if kind == "nominal" and pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").isna().any():
            raise RecidiaError(
                f"The instrument {self.column!r} holds words ({listed(levels)}). Give its `levels` from the "
                "lowest risk to the highest, and list any code for no answer under `missing`."
            )
        self.levels_ = levels if kind == "ordinal" else None
        self.instrument_cutoffs()
        values = self.instrument(frame)
        scored = np.flatnonzero(~np.isnan(values))
        own = observed.take(scored)
        if not own.event.any() or (own.time is None and own.event.all()):
            raise RecidiaError(
                f"The instrument {self.column!r} is filled in for {len(scored)} training rows, which do not hold "
                "both outcomes, so it cannot be validated. Check the column, and `where`."
            )
        if self.recalibrate and self.learn_line(values[scored], own) < _CLEARLY_REVERSED:
            warnings.warn(
                f"Higher values of the instrument {self.column!r} go with fewer events. It was not reversed, so it "
                "ranks worse than chance. If low values mean high risk, give its `levels` from the lowest risk to "
                "the highest.",
                RecidiaWarning,
                stacklevel=3,
            )
        link = self._scored_link(frame)[scored]
        if own.time is not None:
            self._learn_timing(link, frame.iloc[scored], own)
        self.blank_ = self._link_of_blanks(observed, np.flatnonzero(np.isnan(values)))

    def risks(self, frame: pd.DataFrame, horizons: Array | None) -> Array:
        risk = self.risks_of_link(self.risk_score(frame), horizons)
        if self.recalibrate:
            return risk
        given = self._given_risks(frame)[:, None]
        as_given = True if horizons is None or self.horizon is None else horizons == self.horizon
        return np.where(~np.isnan(given) & as_given, given, risk)

    def risk_score(self, frame: pd.DataFrame) -> Array:
        return np.nan_to_num(self._scored_link(frame), nan=self.blank_)

    def instrument(self, X: Columns) -> Array:
        """The score as it is used: worded levels as ranks from 0, and NaN where it is blank."""
        column = self.known_columns(X)[str(self.column)]
        if self.levels_ is None:
            return as_numbers(column)
        return np.asarray(np.array([*self.score_names(), np.nan])[scale_codes(column, self.levels_)])

    def instrument_cutoffs(self) -> dict[str, float]:
        """By label, the values of `instrument` from which people are flagged."""
        self.require_fitted()
        if self.cutoffs is None:
            try:
                levels = self.instrument_levels() or RiskLevels([], [])
            except RecidiaError:  # the levels' own table says what is wrong with them
                return {}
            return {
                f"{name} or above": cut for name, cut in zip(levels.names[1:], levels.lowest[1:], strict=True)
            }
        given = self.cutoffs
        cutoffs = self._scores(
            "cutoffs", given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        )
        above, names = "more" if self._rising_numbers() else "riskier", self.score_names()
        return {f"{names.get(cutoff, f'{cutoff:g}')} or {above}": cutoff for cutoff in sorted(cutoffs)}

    def instrument_levels(self) -> RiskLevels | None:
        """The levels of `instrument`: `risk_levels`, or else the words of a worded rating."""
        if self.risk_levels is None:
            names = self.score_names()
            worded = names and all(
                isinstance(level, str) and not level.isdigit() for level in self.levels_ or []
            )
            return RiskLevels(list(names.values()), list(names)) if worded else None
        example = "as in { Low = 0, Medium = 4, High = 8 }"
        if not isinstance(self.risk_levels, Mapping) or not self.risk_levels:
            raise RecidiaError(
                f"The `risk_levels` of {self.column!r} must give each level's lowest score, {example}. To have "
                "levels proposed, put `risk_levels = 5` at the top of the study."
            )
        levels = RiskLevels(
            list(map(str, self.risk_levels)), self._scores("risk_levels", self.risk_levels.values())
        )
        for (lower, start), (higher, next_start) in pairwise(zip(levels.names, levels.lowest, strict=True)):
            if next_start <= start:
                raise RecidiaError(
                    f"The `risk_levels` of {self.column!r} do not rise: {higher!r} does not start above {lower!r}. "
                    f"List them from the lowest to the highest, {example}."
                )
        return levels

    def published_risks(self, X: Columns) -> Array | None:
        """Each person's risk by `horizon`, as the instrument itself states it. NaN where the norms miss their score."""
        values = self.instrument(X)
        if self.norms is None:
            return None if self.recalibrate else values
        if not isinstance(self.norms, Mapping) or not self.norms:
            raise RecidiaError(
                "`norms` must give a risk for each level or score, as in { Low = 0.1, High = 0.5 }."
            )
        risks = [number_option(f"norms.{key}", risk, 0, 1, "both") for key, risk in self.norms.items()]
        keys, levels = list(self.norms), self.instrument_levels()
        if levels and (place := level_codes(pd.Series(levels.names), keys)).max() >= 0:
            return np.asarray(np.array([*risks, np.nan])[np.append(place.clip(-1), -1)[levels.codes(values)]])
        return (
            pd.Series(values).map(dict(zip(self._scores("norms", keys), risks, strict=True))).to_numpy(float)
        )

    def refits_risks(self) -> bool:
        """Whether its risks were fitted to the study's own rows, so that their calibration proves nothing."""
        return self.recalibrate

    def score_names(self) -> dict[float, str]:
        """With `levels`: each value of `instrument`, and the level that it stands for."""
        levels = self.levels_ or []
        values = levels if self._rising_numbers() else range(len(levels))
        return {float(value): str(level) for value, level in zip(values, levels, strict=True)}

    def prediction_columns(self, X: Columns) -> dict[str, Array]:
        try:
            levels = self.instrument_levels()
        except RecidiaError as error:
            warnings.warn(f"There is no `risk_level`. {error}", RecidiaWarning, stacklevel=2)
            return {}
        return {"risk_level": levels.names_of(self.instrument(X))} if levels else {}

    def _scores(self, option: str, given: Iterable[Level]) -> list[float]:
        """An option's scores or levels, as values of `instrument`."""
        cells = pd.Series(list(given), dtype=object)
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float)
        if self._rising_numbers() and np.isfinite(numbers).all():
            return list(numbers.tolist())
        if self.levels_ is None:
            levels = " or the names of its `risk_levels`" * (option == "norms")
            raise RecidiaError(
                f"The `{option}` of {self.column!r} must be numbers{levels}, not {listed(cells)}."
            )
        if ((ranks := level_codes(cells, self.levels_)) < 0).any():
            raise RecidiaError(
                f"The `{option}` {listed(cells)} must be among the levels of {self.column!r}: "
                f"{listed(self.levels_, 20)}."
            )
        return [list(self.score_names())[rank] for rank in ranks]

    def _rising_numbers(self) -> bool:
        levels = self.levels_ or []
        numbers = [level for level in levels if not isinstance(level, str)]
        return len(numbers) == len(levels) and all(a < b for a, b in pairwise(numbers))

    def _given_risks(self, frame: pd.DataFrame) -> Array:
        given, column = self.published_risks(frame), frame[str(self.column)]
        assert given is not None
        if (wrong := ~np.isnan(self.instrument(frame)) & ~((given >= 0) & (given <= 1))).any():
            need = "hold probabilities from 0 to 1" if self.norms is None else "have `norms` for every score"
            raise RecidiaError(
                f"With `recalibrate = false`, {self.column!r} must {need}, but it holds "
                f"{listed(column[wrong].unique())}. Leave `recalibrate` out."
            )
        return given

    def _scored_link(self, frame: pd.DataFrame) -> Array:
        if self.recalibrate:
            return self.link(self.instrument(frame))
        return np.asarray(np.log(-np.log1p(-self._given_risks(frame).clip(1e-100, 1 - 1e-16))))

    def _learn_timing(self, link: Array, frame: pd.DataFrame, observed: Observed) -> None:
        self.learn_hazard(link, observed)
        if self.recalibrate:
            self.match_rates(link, frame, observed)
        elif self.horizon is not None:
            # The risks hold at their own horizon. The data say only how they build up over time.
            if not (by_horizon := self.hazard_at(self.horizon)):
                raise RecidiaError(
                    f"Nobody with a score had the event by {self.horizon:g}. Choose a later horizon."
                )
            self.hazard_ /= by_horizon

    def _link_of_blanks(self, observed: Observed, rows: Array) -> float:
        """Their rate, with one more row at everyone's, so that a few blanks are never at 0 or 1."""
        blanks = observed.within(rows)
        if observed.time is None:
            return float(
                logit((blanks.weights @ blanks.event + observed.rate(None)) / (blanks.weights.sum() + 1))
            )
        seen_until = np.quantile(blanks.times if len(rows) else observed.times, 0.9)
        when = max(min(seen_until, max(self.fitted_horizons(), default=np.inf)), self.times_[0])
        events = len(rows) and len(rows) * blanks.incidence().at(when)
        rate = min((events + observed.incidence().at(when)) / (len(rows) + 1), 1 - 1e-9)
        return float(np.log(-np.log1p(-rate) / self.hazard_at(when)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags
