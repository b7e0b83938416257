"""Chooses a card's steps, and then their whole points."""

import numpy as np
import pandas as pd
from attrs import evolve
from scipy import sparse
from scipy.special import expit

from recidia.api import Array, Observed, effective_weights, fit_log_odds
from recidia_plugins.instruments.scorecard.steps import Step, added_up
from recidia_plugins.regression.subdistribution import SubdistributionSets

_MOST_STEPS = 40
_ROUNDING = 1e-6
# Once a first step has beaten chance: the χ² that a further item needs, and a further step within an item.
_NEW_ITEM, _NEW_STEP = 3.84, 2.0
# With times, each expected event is split into this many trials. Logistic regression on them is then Cox's.
_TRIALS_AN_EVENT = 200


class Search:
    """Forward selection in a logistic regression whose coefficients must all be positive.

    `codes` holds each person's band of each feature. People who answer alike share a *pattern*, which is one row
    of the regression.
    """

    def __init__(self, steps: list[Step], codes: Array, observed: Observed, blank_is_highest: bool) -> None:
        self.steps, self.codes, self.blank_is_highest = steps, codes, blank_is_highest
        self.owners = np.array([step.feature for step in steps], dtype=int)
        if observed.sampled:  # unequal weights must not pass for more evidence
            observed = evolve(observed, weight=effective_weights(observed.event, observed.weights))
        self.events, self.trials = observed.weights * observed.event, observed.weights
        self.risk_sets = None if observed.time is None else SubdistributionSets(observed)
        # Sums go by band and then by step, so that more steps cost next to nothing.
        width, features = max([codes.max() + 1, *(len(step.side) for step in steps)]), codes.shape[1]
        places, rows = (codes + width * np.arange(features)).ravel(), np.arange(0, codes.size + 1, features)
        self.in_band = sparse.csr_array((np.ones(codes.size), places, rows), (len(codes), width * features))
        self.sides = np.zeros((len(steps), width), dtype=bool)
        for row, step in zip(self.sides, steps, strict=True):
            row[: len(step.side)] = step.side
        number, band = np.nonzero(self.sides)
        cells = np.ones(len(band)), (number, band + width * self.owners[number])
        self.on_side = sparse.csr_array(cells, (len(steps), width * features))
        self.passes_blanks = np.array([step.learns_blank and not step.side[-1] for step in steps], dtype=bool)
        self.chosen: list[int] = []
        self._retime(np.zeros(len(codes)))
        self._refit()

    def choose(self, most_items: int) -> None:
        """Add the step with the largest score test. The first must beat the largest that so many reach by chance."""
        untried = np.ones(len(self.steps), dtype=bool)
        # A feature with many places to cut has many chances. This keeps each one's at about 5%.
        item_bar = _NEW_ITEM + 1.5 * np.log(np.maximum(np.bincount(self.owners)[self.owners] / 2, 1))
        while untried.any() and len(self.chosen) < _MOST_STEPS:
            tests = self._score_tests() * (untried & self._allowed(most_items))
            new_item = ~np.isin(self.owners, self.owners[self.chosen])
            bar = np.where(new_item, item_bar, _NEW_STEP) if self.chosen else 2 * np.log(len(self.steps))
            if not (tests := tests * (tests >= bar)).any():
                break
            best = int(np.argmax(tests >= tests.max() - _ROUNDING))  # rounding must not choose between equals
            untried[best] = False
            self.chosen.append(best)
            self._refit()
            while self.coefficients[1:].min(initial=1) <= 0:
                del self.chosen[self.coefficients[1:].argmin()]
                self._refit()

    def whole_points(self, most: int) -> dict[int, Array]:
        """Each item's points, from 0 to at most `most`: the likeliest of many roundings."""
        shares = self.coefficients[1:] / (_widest(self._items(self.coefficients[1:])) or 1)
        roundings = np.unique(np.rint(np.outer(np.arange(0, most + 0.5, 0.1), shares)).astype(int), axis=0)
        events, trials = self._by_pattern()
        example = np.empty(len(events), dtype=int)
        example[self.pattern] = np.arange(len(self.pattern))
        bands = self.codes[example].T
        lowest, best = np.inf, {}
        for items in map(self._items, roundings):
            if _widest(items) <= most:
                total = sum((points[bands[feature]] for feature, points in items.items()), 0 * example)
                totals = np.arange(total.max() + 1)
                columns = np.column_stack([totals**0, totals])
                *_, loss = _regress(columns, np.bincount(total, events), np.bincount(total, trials))
                if loss < lowest - 0.5:  # larger numbers must earn their place
                    lowest, best = loss, items
        return best

    def _items(self, heights: Array) -> dict[int, Array]:
        return added_up([self.steps[number] for number in self.chosen], heights, self.blank_is_highest)

    def _allowed(self, most_items: int) -> Array:
        items = np.unique(self.owners[self.chosen])
        allowed = np.isin(self.owners, items) | (len(items) < most_items)
        if not self.blank_is_highest:
            return np.asarray(allowed)
        # A step may pass over the blanks only if it also passes over the answer that they tie with.
        lifts_top = np.ones(len(self.steps), dtype=bool)
        for feature, points in self._items(self.coefficients[1:]).items():
            own = self.owners == feature
            lifts_top[own] = self.sides[own, points.argmax()]
        return np.asarray(allowed & ~(self.passes_blanks & lifts_top))

    def _score_tests(self) -> Array:
        """Each step's χ², or 0 if its points would be negative."""
        risk = expit(self.columns @ self.coefficients)[self.pattern]
        spread = self.columns[self.pattern] * (self.trials * risk * (1 - risk))[:, None]
        parts = self.events - self.trials * risk, spread
        surplus, shared = (self.on_side @ (self.in_band.T @ part) for part in parts)
        variance = 1 + shared[:, 0] - (shared * np.linalg.solve(self.information, shared.T).T).sum(axis=1)
        return np.asarray(surplus.clip(0) ** 2 / variance)

    def _refit(self) -> None:
        key = np.zeros(len(self.codes), dtype=np.int64)
        for bit, number in enumerate(self.chosen):
            key += (self.sides[number].astype(np.int64) << bit)[self.codes[:, self.owners[number]]]
        self.pattern, distinct = pd.factorize(key)
        answers = (distinct[:, None] >> np.arange(len(self.chosen))) & 1
        self.columns = np.column_stack([np.ones(len(distinct)), answers])
        self.coefficients, self.information, _ = _regress(self.columns, *self._by_pattern())
        if self.risk_sets is not None:
            self._retime((answers @ self.coefficients[1:])[self.pattern])
            self.coefficients, self.information, _ = _regress(self.columns, *self._by_pattern())

    def _retime(self, log_hazard: Array) -> None:
        """With times, a person's trials follow the baseline hazard that they were exposed to."""
        if self.risk_sets is not None:
            centred = log_hazard - log_hazard.mean()
            self.trials = self.events + _TRIALS_AN_EVENT * self.risk_sets.sweep(centred).expected / np.exp(
                centred
            )

    def _by_pattern(self) -> tuple[Array, Array]:
        return np.bincount(self.pattern, self.events), np.bincount(self.pattern, self.trials)


def _regress(columns: Array, events: Array, trials: Array) -> tuple[Array, Array, float]:
    """With a standard normal prior on all but the intercept, which comes first. The last result is the loss."""
    precision = np.append(0, np.ones(columns.shape[1] - 1))
    start = np.log(events.sum() / (trials - events).sum())
    coefficients, information = fit_log_odds(columns, events, trials, precision, start)
    coefficients[0] += start
    log_odds = columns @ coefficients
    return coefficients, information, float(trials @ np.logaddexp(0, log_odds) - events @ log_odds)


def _widest(items: dict[int, Array]) -> float:
    return max((float(points.max()) for points in items.values()), default=0)
