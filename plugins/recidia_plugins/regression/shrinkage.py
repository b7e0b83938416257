"""Lets the training rows choose how far a regression is shrunk."""

import numpy as np

from recidia.api import Array

_CANDIDATES = np.geomspace(1e-3, 1, 31)


def likeliest_variance(score: Array, information: Array) -> float:
    """The prior variance of standardised coefficients, by empirical Bayes: the posterior mean of its logarithm.

    The log-likelihood is taken as quadratic, with the slope `score` where all coefficients are 0.
    """
    curvature, axes = np.linalg.eigh(information)
    spread = 1 + np.outer(_CANDIDATES, curvature.clip(0))
    evidence = (_CANDIDATES[:, None] * np.square(score @ axes) / spread - np.log(spread)).sum(axis=1) / 2
    posterior = np.exp(evidence - evidence.max()) * np.sqrt(_CANDIDATES)  # a flat prior on the sd
    return float(np.exp(np.average(np.log(_CANDIDATES), weights=posterior)))
