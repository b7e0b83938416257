"""Filtered target encoding: a level's event rate, smoothed over its neighbours on the scale."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from recidia import RecidiaError
from recidia.api import Array, Level, choice_option, linearity_p, whole_option
from recidia_plugins.encoders.target import TargetEncoder

DEFAULT_WINDOW = 3
MAX_WINDOW = 1001
SELECTIONS = ("all", "nonlinear")
SIGNIFICANCE = 0.05


class FilteredTarget(TargetEncoder):
    """Encodes level i as `Σ α_j · positives(i+j) / Σ α_j · count(i+j)`, over a window around i.

    Parameters
    ----------
    window
        The odd number of levels in the window, once or by column. The level itself counts twice. Nominal
        columns always use 1.
    weights
        The α, lowest neighbour first, once or by column. Their number sets the window.
    levels
        Scales by column. Without one, an ordered categorical gives its categories, an integer column its
        range, and text is nominal.
    bins
        Cut floats into so many quantile bins, or by column. Otherwise they pass through.
    select
        `"nonlinear"` leaves an ordinal column as ranks unless its link bends (p < 0.05).
    horizon
        For a time-to-event outcome, the time by which events count.
    random_state
        Seeds the cross-fitting of columns with many levels. None is the same as 0.

    Attributes
    ----------
    encoded_
        The columns that were replaced by rates.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"rating": [1, 1, 2, 2, 3, 3]})
    >>> FilteredTarget().fit(X, [1, 1, 0, 0, 1, 0]).encoding_map()["encoding"].round(2).tolist()
    [0.67, 0.38, 0.33]
    """

    def __init__(
        self,
        window: int | Mapping[str, int] = DEFAULT_WINDOW,
        weights: Sequence[float] | Mapping[str, Sequence[float]] | None = None,
        levels: Mapping[str, Iterable[Level]] | None = None,
        bins: int | Mapping[str, int] | None = None,
        select: str = "all",
        horizon: float | None = None,
        random_state: int | None = None,
    ) -> None:
        self.window = window
        self.weights = weights
        self.levels = levels
        self.bins = bins
        self.select = select
        self.horizon = horizon
        self.random_state = random_state

    def check_options(self) -> None:
        super().check_options()
        choice_option("select", self.select, SELECTIONS)
        windows = self.for_each_column("window", self.window)
        weights = self.for_each_column("weights", self.weights)
        self.filters_ = {c: _filter(windows.get(c, DEFAULT_WINDOW), weights.get(c)) for c in self.columns_}

    def reach(self, column: str) -> int:
        return len(self.filters_[column]) // 2

    def chooses(self, codes: dict[str, Array], labels: Array, weights: Array | None) -> list[str]:
        def bends(column: str) -> bool:
            p = linearity_p(np.where(codes[column] < 0, np.nan, codes[column]), labels, weights)
            return bool(
                ndtri(p / 2) / np.sqrt(self.scales_[column]["design_effect"]) < ndtri(SIGNIFICANCE / 2)
            )

        return [
            column
            for column in codes
            if self.select == "all" or self.scales_[column]["kind"] == "nominal" or bends(column)
        ]

    def ordinal_rates(self, column: str, events: Array, counts: Array) -> Array:
        alphas, reach = self.filters_[column], self.reach(column)
        centred = slice(reach, reach + len(counts))
        return self.rate(
            np.correlate(events, alphas, "full")[centred], np.correlate(counts, alphas, "full")[centred]
        )


def _filter(window: int, weights: Sequence[float] | None) -> Array:
    if not whole_option("window", window, most=MAX_WINDOW) % 2:
        raise RecidiaError(f"`window` must be an odd number, such as 3, not {window!r}.")
    if weights is None:
        return np.where(np.arange(window) == window // 2, 2.0, 1.0)
    alphas = np.asarray(weights, dtype=object)
    if alphas.ndim == 1 and all(isinstance(alpha, int | float | np.number) for alpha in alphas):
        alphas = alphas.astype(float)
        if len(alphas) % 2 and alphas.min() >= 0 and 0 < alphas.sum() < np.inf:
            if window not in (DEFAULT_WINDOW, len(alphas)):
                raise RecidiaError(
                    f"{len(alphas)} `weights` do not fill a `window` of {window}. Leave `window` out."
                )
            return alphas
    raise RecidiaError(
        f"`weights` must be an odd number of numbers, none negative and not all 0, as in [1, 2, 1], not {weights!r}."
    )
