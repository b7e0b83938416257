"""Lets the training rows choose how far a logistic regression is shrunk."""

import numpy as np

from recidia.api import Array
from recidia_plugins.regression.inference import gram
from recidia_plugins.regression.shrinkage import likeliest_variance


def likeliest_c(standard: Array, event: Array, weight: Array) -> float:
    """The prior variance of the coefficients of standardised columns."""
    if standard.shape[1] > len(standard):  # turned so that only the directions in which rows lie are left
        standard = np.asarray(np.linalg.qr(standard.T, mode="r")).T
    rate = np.average(event, weights=weight)
    return likeliest_variance(
        (weight * (event - rate)) @ standard, gram(standard, weight * rate * (1 - rate))
    )
