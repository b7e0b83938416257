"""The base of models whose risk rises with one number: an instrument's score, or a card's total."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, logit

from recidia.api import Array, NoFollowUpError, Observed, StepCurve
from recidia_plugins.general.either import EitherOutcome
from recidia_plugins.regression.partial_likelihood import fit_cox
from recidia_plugins.regression.subdistribution import SubdistributionSets
from recidia_plugins.rising import kept_positive, rising_line

# The sd of the prior on the log odds ratio for one sd of the score. Real instruments have about 0.7.
_TYPICAL_SLOPE = 3.0
_FARTHEST_LINK = 300


class OneScore(EitherOutcome):
    """The *link* is a rising line in the score: the log-odds, or with times the log of Fine and Gray's hazard.

    That hazard is Cox's where no event competes. Either way, a higher score means a higher risk by every horizon.
    """

    supports = ("competing",)
    horizons: Sequence[float] | None

    def link(self, scores: Array) -> Array:
        """Bounded, so that an absurd score still gives a finite risk."""
        link = self.intercept_ + self.slope_ * (scores - self.centre_)
        return np.asarray(np.clip(link, -_FARTHEST_LINK, _FARTHEST_LINK))

    def risks_of_link(self, link: Array, horizons: Array | None) -> Array:
        """(rows, horizons), or one column for a yes/no outcome."""
        if horizons is None:
            return np.asarray(expit(link)[:, None])
        return np.asarray(-np.expm1(-np.exp(link)[:, None] * self.hazard_at(horizons)))

    def hazard_at(self, times: Array | float) -> Array:
        """The cumulative hazard at a link of 0."""
        return StepCurve(self.times_, self.hazard_).at(times)

    def learn_line(self, scores: Array, observed: Observed) -> float:
        """Returns the z of the slope, before it was kept positive."""
        self.centre_ = float(np.average(scores, weights=observed.weight))
        self.intercept_ = self.slope_ = z = 0.0
        centred = scores - self.centre_
        if observed.time is None and np.ptp(scores):
            typical = _TYPICAL_SLOPE / np.sqrt(np.average(centred**2, weights=observed.weight))
            self.intercept_, self.slope_, z = rising_line(centred, observed.event, observed.weight, typical)
        elif observed.time is None:
            self.intercept_ = float(logit(observed.rate(None)))
        else:
            # A score's effect often fades, so later events would flatten the risks at the horizons.
            early = observed.until(max(self.fitted_horizons(), default=np.inf))
            fit = fit_cox(SubdistributionSets(early if early.event.any() else observed), centred[:, None])
            if sd := np.sqrt(fit.covariance[0, 0]):
                self.slope_, z = kept_positive(fit.coefficients[0], sd), fit.coefficients[0] / sd
        return z

    def learn_hazard(self, link: Array, observed: Observed) -> None:
        sets = SubdistributionSets(observed)
        self.times_, self.hazard_ = sets.times[1:], sets.baseline_hazard(link)

    def match_rates(self, link: Array, frame: pd.DataFrame, observed: Observed) -> None:
        """Stretch the hazard so that the mean risk at each horizon is the observed rate.

        The censoring weights in that rate know what else predicts follow-up, which the score alone cannot.
        """
        matched = {0.0: 0.0}
        observed = observed.given(frame, max(self.fitted_horizons(), default=None))
        for horizon in self.fitted_horizons():
            with suppress(NoFollowUpError):
                labels, weights = observed.at(horizon)
                if 0 < np.average(labels, weights=weights) < 1:
                    matched[float(self.hazard_at(horizon))] = _hazard_for(labels, weights, link)
        before, after = np.array(list(matched)), np.maximum.accumulate(list(matched.values()))
        self.hazard_ = np.interp(self.hazard_, before, after) + np.maximum(self.hazard_ - before[-1], 0)

    def fitted_horizons(self) -> list[float]:
        return [] if self.horizons is None else np.unique(self.horizons).tolist()


def _hazard_for(labels: Array, weights: Array | None, link: Array) -> float:
    """The cumulative hazard at which the mean risk is the mean label."""
    links, position = np.unique(link, return_inverse=True)
    people, rate = np.bincount(position, weights), np.average(labels, weights=weights)

    def excess(shift: float) -> float:
        return float(np.average(-np.expm1(-np.exp(links + shift)), weights=people) - rate)

    return float(np.exp(brentq(excess, -_FARTHEST_LINK - 50, _FARTHEST_LINK + 50)))
