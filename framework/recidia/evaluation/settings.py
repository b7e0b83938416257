"""An experiment's options, resolved."""

import re
from collections.abc import Mapping

import numpy as np
from attrs import frozen

from recidia.arrays import Array
from recidia.errors import RecidiaError
from recidia.estimators.metric import Metric
from recidia.estimators.options import number_option, whole_option
from recidia.evaluation.choices import Choice
from recidia.specs import Spec

CURVE_POINTS = 24
MOST_RISK_LEVELS = 10
BEST, SIMPLEST = "best", "simplest"
# So that rounding cannot decide whether a risk equal to the base rate is flagged.
_HAIR = 1e-12


@frozen
class Threshold:
    """Who is flagged: a `risk` or more, the top `share`, or with neither the training base rate or more."""

    risk: float | None = None
    share: float | None = None

    @classmethod
    def of(cls, setting: float | str | None) -> "Threshold":
        if setting is None:
            return cls()
        top = re.fullmatch(r"top\s*(\d+(?:\.\d+)?)\s*%", str(setting).strip().lower())
        if top and 0 < float(top[1]) < 100:
            return cls(share=float(top[1]) / 100)
        if not isinstance(setting, float | np.floating) or not 0 < setting < 1:
            raise RecidiaError(
                f'`threshold` is {setting!r}. Give a risk between 0 and 1, or a share to flag, as in "top 20%".'
            )
        return cls(risk=float(setting))

    def cuts(self, base_rates: Array, training_risk: Array, weight: Array | None = None) -> Array:
        """The lowest flagged risk at each horizon, from training rows alone."""
        if self.share is not None:
            return np.array([_cut_for_top(self.share, risk, weight) for risk in training_risk.T])
        return base_rates - _HAIR if self.risk is None else np.full(len(base_rates), self.risk)

    def describe(self) -> str:
        if self.share is not None:
            return f"a risk as high as the top {self.share:.0%} of the training rows"
        if self.risk is not None:
            return f"a risk of {100 * self.risk:g}% or more"
        return "a risk at or above the rate in the training rows"


def _cut_for_top(share: float, risk: Array, weight: Array | None) -> float:
    """The risk that flags the share nearest to `share` that ties allow."""
    values, position = np.unique(-risk, return_inverse=True)
    flagged = np.cumsum(np.bincount(position, weight))
    return float(-values[np.abs(flagged / flagged[-1] - share).argmin()])


_HOW_TO_NAME_LEVELS = (
    "`risk_levels` must give each level's lowest risk, start at 0 and rise, as in "
    "{ Low = 0, Medium = 0.2, High = 0.5 }. A number, such as 3, has that many levels proposed."
)


def checked_risk_levels(setting: object) -> int | dict[str, float] | None:
    """A number of levels to propose, or each level's lowest risk."""
    if isinstance(setting, list | tuple):
        raise RecidiaError(_HOW_TO_NAME_LEVELS)
    if not isinstance(setting, Mapping):
        return None if setting is None else whole_option("risk_levels", setting, 2, MOST_RISK_LEVELS)
    cuts = {str(name): number_option(f"risk_levels.{name}", cut) for name, cut in setting.items()}
    lowest = list(cuts.values())
    if max(lowest, default=0) > 1:
        raise RecidiaError(
            f"The study's `risk_levels` are risks from 0 to 1, and {max(lowest):g} is not. Write 0.2 for 20%. "
            "For an instrument's raw scores, give `risk_levels` to that model."
        )
    if len(lowest) < 2 or lowest[0] or (np.diff(lowest) <= 0).any():
        raise RecidiaError(_HOW_TO_NAME_LEVELS)
    return cuts


@frozen(eq=False)
class Settings:
    """`horizons` is empty for a yes/no outcome. `rank_by` is one of `metrics`, read at the last horizon."""

    horizons: tuple[float, ...]
    metrics: tuple[Metric, ...]
    rank_by: Metric
    explainers: tuple[Choice, ...]
    threshold: Threshold
    subgroups: tuple[str, ...]
    min_group: int
    seed: int
    title: str
    time_unit: str | None
    diagnostics: tuple[Choice, ...]
    select: str
    risk_levels: int | dict[str, float] | None
    offered_diagnostics: tuple[Spec, ...]

    @property
    def risk_horizons(self) -> tuple[float | None, ...]:
        """The horizon of each column of risks: None for a yes/no outcome's only column."""
        return self.horizons or (None,)

    @property
    def curve_times(self) -> Array | None:
        """Where curves are read, if any metric takes them."""
        if not any(metric.takes == "curves" for metric in self.metrics):
            return None
        return np.linspace(0, self.horizons[-1], CURVE_POINTS + 1)[1:]
