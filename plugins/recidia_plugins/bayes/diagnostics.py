"""Rank-normalised R-hat and effective sample sizes (Vehtari and others, 2021).

They match ArviZ's, which takes one parameter at a time and would cost as much as the sampling.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata

from recidia.api import Array


def convergence(draws: Array) -> pd.DataFrame:
    """`r_hat`, `ess` (bulk) and `ess_tail` for draws of shape (chains, draws, parameters). NaN if constant."""
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]]).transpose(2, 0, 1).copy()
    low, middle, high = np.quantile(np.concatenate(draws), [0.05, 0.5, 0.95], axis=0)[..., None, None]
    bulk, folded = _normal_scores(halves), _normal_scores(np.abs(halves - middle))
    with np.errstate(invalid="ignore", divide="ignore"):
        columns = {
            "r_hat": np.maximum(_r_hat(bulk), _r_hat(folded)),
            "ess": _effective_size(bulk),
            "ess_tail": np.minimum(
                _effective_size(1.0 * (halves <= low)), _effective_size(1.0 * (halves <= high))
            ),
        }
    return pd.DataFrame(columns)


def _normal_scores(chains: Array) -> Array:
    size = chains.shape[1] * chains.shape[2]
    ranks = rankdata(chains.reshape(len(chains), size), axis=1)
    return np.asarray(ndtri((ranks - 3 / 8) / (size + 1 / 4)).reshape(chains.shape))


def _variances(chains: Array) -> tuple[Array, Array]:
    """Within chains, and within plus between."""
    within = chains.var(axis=2, ddof=1).mean(axis=1)
    return within, within * (1 - 1 / chains.shape[2]) + chains.mean(axis=2).var(axis=1, ddof=1)


def _r_hat(chains: Array) -> Array:
    within, total = _variances(chains)
    return np.asarray(np.sqrt(total / within))


def _effective_size(chains: Array) -> Array:
    length, size = chains.shape[2], chains.shape[1] * chains.shape[2]
    spectrum = np.fft.rfft(chains - chains.mean(axis=2, keepdims=True), 2 * length)
    covariance = np.fft.irfft(np.square(np.abs(spectrum)).mean(axis=1))[:, :length] / length
    within, total = _variances(chains)
    correlation = 1 - (within[:, None] - covariance) / total[:, None]
    correlation[:, 0] = 1
    # Geyer's rule: sum pairs of lags while they stay positive, and let none exceed an earlier one.
    even, odd = correlation[:, 0 : length - 2 : 2], correlation[:, 1 : length - 1 : 2]
    pairs = np.maximum(np.minimum.accumulate(even + odd, axis=1), 0)
    last = np.minimum((pairs > 0).sum(axis=1), pairs.shape[1] - 1)
    lag = 2 * pairs.sum(axis=1) - 1 + np.maximum(even[np.arange(len(even)), last], 0)
    return np.asarray(size / np.maximum(lag, 1 / np.log10(size)))
