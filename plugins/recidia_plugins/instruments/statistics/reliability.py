"""Cronbach's alpha and the item analysis, from the items' covariances."""

import numpy as np
from scipy.special import fdtri

from recidia.api import Array
from recidia_plugins.instruments.statistics.effect_sizes import UNDEFINED, with_limits


def pairwise_covariance(items: Array, weight: Array) -> Array:
    """Of (rows, items) with NaN for blanks. Each pair of items uses the rows that answer both."""
    answered = (~np.isnan(items)).astype(float)
    values = np.nan_to_num(items - np.nanmean(items, axis=0))
    weighted = values.T * weight
    rows, total, sums = answered.T @ answered, (answered.T * weight) @ answered, weighted @ answered
    with np.errstate(all="ignore"):
        return np.asarray((weighted @ values - sums * sums.T / total) / total * rows / (rows - 1))


def alpha(covariance: Array, people: float) -> Array:
    """Cronbach's alpha, with the 95% interval of Feldt, Woodruff and Salih (1987)."""
    count = len(covariance)
    if count < 2 or not covariance.sum() > 0:
        return UNDEFINED
    estimate = count / (count - 1) * (1 - covariance.trace() / covariance.sum())
    ratios = fdtri(people - 1, (people - 1) * (count - 1), [0.975, 0.025])
    return np.append(estimate, 1 - (1 - estimate) * ratios)


def alpha_without(covariance: Array, item: int, people: float) -> Array:
    return alpha(_without(covariance, item), people)


def item_total(covariance: Array, item: int, people: float) -> Array:
    """An item's correlation with the sum of the others, with Fisher's 95% interval."""
    spread = covariance[item, item] * _without(covariance, item).sum()
    if not spread > 0 or people <= 3:
        return UNDEFINED
    correlation = np.clip(np.delete(covariance[item], item).sum() / np.sqrt(spread), -1 + 1e-15, 1 - 1e-15)
    return np.asarray(np.tanh(with_limits(np.arctanh(correlation), 1 / (people - 3))))


def _without(covariance: Array, item: int) -> Array:
    return np.delete(np.delete(covariance, item, axis=0), item, axis=1)
