"""Lets the training rows choose how far a logistic regression is shrunk."""

import numpy as np

from recidia.api import Array

MAX_COLUMNS = 4000
_CANDIDATES = np.geomspace(1e-3, 1, 31)


def likeliest_c(standard: Array, event: Array, weight: Array) -> float:
    """The prior variance of the coefficients: its log's posterior mean, in a normal approximation at no effect."""
    rate = np.average(event, weights=weight)
    information, axes = np.linalg.eigh((standard.T * weight) @ standard * (rate * (1 - rate)))
    score = (weight * (event - rate)) @ standard @ axes
    spread = 1 + np.outer(_CANDIDATES, information.clip(0))
    evidence = (_CANDIDATES[:, None] * score**2 / spread - np.log(spread)).sum(axis=1) / 2
    posterior = np.exp(evidence - evidence.max()) * np.sqrt(_CANDIDATES)  # a flat prior on the sd
    return float(np.exp(np.average(np.log(_CANDIDATES), weights=posterior)))
