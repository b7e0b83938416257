"""Random-effects meta-analysis of a figure that was estimated at several sites."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import stdtrit

from recidia.api import Array


class Pooled(NamedTuple):
    """The mean over sites with its 95% limits, and the range in which a new site's true figure should lie."""

    estimate: float
    low: float
    high: float
    new_low: float
    new_high: float


def pooled(estimates: Array, variances: Array) -> Pooled:
    """For two sites or more. The range needs three.

    The variance between sites is found by restricted maximum likelihood. The interval is Knapp and Hartung's, but
    never from a smaller standard error than the usual one. The range is the 95% prediction interval.
    """
    between, sites = _between_sites(estimates, variances), len(estimates)
    weight = 1 / (variances + between)
    mean = np.average(estimates, weights=weight)
    variance = max(1, weight @ (estimates - mean) ** 2 / (sites - 1)) / weight.sum()
    t = stdtrit(sites - 1, 0.975)
    margin = t * np.sqrt(variance)
    reach = t * np.sqrt(variance + between) if sites > 2 else np.nan
    return Pooled(mean, mean - margin, mean + margin, mean - reach, mean + reach)


def _between_sites(estimates: Array, variances: Array) -> float:
    def deviance(sd: float) -> float:
        weight = 1 / (variances + sd**2)
        residual = estimates - np.average(estimates, weights=weight)
        return float(weight @ residual**2 + np.log(weight.sum()) - np.log(weight).sum())

    # The likelihood can have two peaks, so a grid finds the higher first.
    grid = np.linspace(0, np.ptp(estimates) + 1e-9, 101)
    best = int(np.argmin([deviance(sd) for sd in grid]))
    around = grid[max(best - 1, 0)], grid[min(best + 1, 100)]
    return float(minimize_scalar(deviance, bounds=around, method="bounded", options={"xatol": 1e-10}).x ** 2)
