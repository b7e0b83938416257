"""The target encoder that decides from the training rows how far to bend."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from recidia.api import Array, Level
from recidia_plugins.encoders.bends import Link, bend_probabilities
from recidia_plugins.encoders.scales import Scale
from recidia_plugins.encoders.target import TargetEncoder

# Missing a bend costs about twice what a false one does.
BEND_PROBABILITY = 1 / 3
PRIOR_ROWS = 4.0


class AdaptiveTarget(TargetEncoder):
    """Encodes an ordinal column by a smooth curve of its event rates, where its link seems to bend.

    A nominal column with over 30 levels becomes its shrunk rates. Every other column is as under `none`.

    Parameters
    ----------
    levels
        Scales by column. Without one, an ordered categorical gives its categories, an integer column its
        range, and text is nominal.
    bins
        Cut floats into so many quantile bins, or by column. Otherwise they pass through.
    horizon
        For a time-to-event outcome, the time by which events count.
    random_state
        Seeds the cross-fitting of nominal columns. None is the same as 0.

    Attributes
    ----------
    encoded_
        The columns that were replaced by rates.

    Examples
    --------
    >>> rating = np.arange(180) % 9
    >>> X = pd.DataFrame({"contact": rating, "drinking": np.arange(180) // 20})
    >>> AdaptiveTarget().fit(X, abs(rating - 4) > 2).encoded_
    ['contact']
    """

    many_nominal_levels = 30
    many_ordinal_levels = np.inf  # a smooth curve cannot memorise a long scale

    def __init__(
        self,
        levels: Mapping[str, Iterable[Level]] | None = None,
        bins: int | Mapping[str, int] | None = None,
        horizon: float | None = None,
        random_state: int | None = None,
    ) -> None:
        self.levels = levels
        self.bins = bins
        self.horizon = horizon
        self.random_state = random_state

    def prior_rows(self, scale: Scale) -> float:
        return super().prior_rows(scale) or PRIOR_ROWS

    def chooses(self, codes: dict[str, Array], labels: Array, weights: Array | None) -> list[str]:
        links = {}
        for column, scale in list(self.scales_.items()):
            events, counts = self.independent_rows(scale)
            can_bend = scale["kind"] != "nominal" and np.count_nonzero(counts[:-2]) > 2
            if not (self.variance and (can_bend or scale["many"])):
                del self.scales_[column]
                continue
            # A level with no neighbours has a beta posterior.
            rows = counts + scale["prior_rows"]
            rates = (events + scale["prior_rows"] * self.base_rate_) / rows
            scale.update(
                {"log_odds": logit(rates), "sd": (rows * rates * (1 - rates)) ** -0.5, "bend": np.nan}
            )
            if can_bend:
                links[column] = Link.of(events[:-2], counts[:-2], self.base_rate_)
        for (column, link), bend in zip(links.items(), bend_probabilities(list(links.values())), strict=True):
            scale = self.scales_[column]
            scale["bend"] = float(bend)
            scale["log_odds"][:-2], scale["sd"][:-2] = link.log_odds(bend)
        return [
            column
            for column, scale in self.scales_.items()
            if scale["many"] or scale["bend"] > BEND_PROBABILITY
        ]

    def ordinal_rates(self, column: str, events: Array, counts: Array) -> Array:
        return np.asarray(expit(self.scales_[column]["log_odds"][:-2]))

    def encoding_map(self) -> pd.DataFrame:
        """A row for each level of each column that could have been encoded.

        Beside `column`, `level`, `count` and `positives`: the smoothed rate `encoding` with its 95% interval
        `low` to `high`, the probability that the link has a `bend`, and whether the column was `encoded`.
        """
        self.require_fitted()
        frame = self.map_of(list(self.scales_), encoding="rates", log_odds="log_odds", sd="sd")
        log_odds, margin = frame.pop("log_odds").astype(float), ndtri(0.975) * frame.pop("sd").astype(float)
        return frame.assign(
            low=expit(log_odds - margin),
            high=expit(log_odds + margin),
            bend=[self.scales_[column]["bend"] for column in frame["column"]],
            encoded=frame["column"].isin(self.encoded_),
        )
