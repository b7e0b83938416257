"""Chooses the steps, and then their whole points."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit

from recidia.api import Array, fit_log_odds
from recidia_scorecard.steps import Step, added_up

_MOST_STEPS = 40
_ROUNDING = 1e-6


class Fit:
    """Logistic regression on `sides`, which holds 0 and 1. People who answer alike share one row."""

    def __init__(self, sides: Array, event: Array, weight: Array) -> None:
        bits = np.arange(sides.shape[1])
        self.pattern, distinct = pd.factorize(sides @ (1 << bits))
        self.columns = np.column_stack([np.ones(len(distinct)), (distinct[:, None] >> bits) & 1])
        self.events, self.counts = (np.bincount(self.pattern, values) for values in (weight * event, weight))
        self.coefficients, self.information, _ = _regress(self.columns, self.events, self.counts)


def _regress(columns: Array, events: Array, counts: Array) -> tuple[Array, Array, float]:
    """With a standard normal prior on all but the intercept, which comes first. The last result is the loss."""
    precision = np.append(0, np.ones(columns.shape[1] - 1))
    coefficients, information = fit_log_odds(columns, events, counts, precision)
    log_odds = columns @ coefficients
    return coefficients, information, float(counts @ np.logaddexp(0, log_odds) - events @ log_odds)


def choose(
    steps: list[Step], codes: Array, event: Array, weight: Array, most_items: int
) -> tuple[list[Step], Fit]:
    """Add the step with the largest score test, while it beats the largest that so many would reach by chance.

    `codes` holds each person's band of each feature.
    """
    fit = Fit(codes[:, :0], event, weight)
    if not steps:
        return [], fit
    # Sums go by band and then by step, so that more steps cost next to nothing.
    width, features = max(codes.max() + 1, *(len(step.side) for step in steps)), codes.shape[1]
    places, rows = (codes + width * np.arange(features)).ravel(), np.arange(0, codes.size + 1, features)
    in_band = sparse.csr_array((np.ones(codes.size), places, rows), (len(codes), width * features))
    on_side = sparse.lil_array((len(steps), width * features))
    for row, step in enumerate(steps):
        on_side[row, width * step.feature + np.flatnonzero(step.side)] = 1
    on_side, owners = on_side.tocsr(), np.array([step.feature for step in steps])
    chosen: list[int] = []
    sides = np.zeros((len(codes), _MOST_STEPS), dtype=np.int8, order="F")
    while len(chosen) < _MOST_STEPS:
        risk = expit(fit.columns @ fit.coefficients)[fit.pattern]
        spread = fit.columns[fit.pattern] * (weight * risk * (1 - risk))[:, None]
        surplus, shared = (on_side @ (in_band.T @ part) for part in (weight * (event - risk), spread))
        variance = 1 + shared[:, 0] - (shared * np.linalg.solve(fit.information, shared.T).T).sum(axis=1)
        tests = surplus**2 / variance
        tests[chosen] = 0
        if len(set(owners[chosen])) == most_items:
            tests[~np.isin(owners, owners[chosen])] = 0
        if tests.max() < 2 * np.log(2 * len(steps)):
            break
        best = int(np.argmax(tests >= tests.max() - _ROUNDING))  # rounding must not choose between equals
        sides[:, len(chosen)] = steps[best].side[codes[:, owners[best]]]
        chosen.append(best)
        fit = Fit(sides[:, : len(chosen)], event, weight)
    return [steps[number] for number in chosen], fit


def whole_points(steps: list[Step], fit: Fit, most: int) -> tuple[dict[int, Array], float, float]:
    """Each item's points from 0 to `most`, and the intercept and slope that turn their total into log-odds."""

    def widest(heights: Array) -> float:
        return max((float(points.max()) for points in added_up(steps, heights).values()), default=0)

    shares, sides = fit.coefficients[1:] / (widest(fit.coefficients[1:]) or 1), fit.columns[:, 1:]
    lowest, best = np.inf, (np.zeros(len(steps)), 0.0, 0.0)
    for scale in np.arange(0, most + 0.5, 0.1):
        heights = np.rint(scale * shares)
        if widest(heights) <= most:
            position, totals = pd.factorize(sides @ heights)
            events, counts = (np.bincount(position, values) for values in (fit.events, fit.counts))
            (intercept, slope), _, loss = _regress(np.column_stack([totals**0, totals]), events, counts)
            if loss < lowest - 0.5:  # larger numbers must earn their place
                lowest, best = loss, (heights, float(intercept), float(slope))
    heights, intercept, slope = best
    items = added_up(steps, heights.astype(int))
    # Each item was moved to start at 0, which moved every total alike: see how far in the first band.
    moved = sum(points[0] for points in items.values()) - heights @ [step.side[0] for step in steps]
    return items, float(intercept - slope * moved), slope
