"""Turns a classifier's scores into log-odds, without ever reversing their order."""

from collections.abc import Callable

import numpy as np

from recidia.api import Array, Training, stratified_folds
from recidia_plugins.rising import rising_line

FOLDS = 5


def cross_calibrated(
    scores_of: Callable[[Training, Array], Array], data: Training, seed: int | None, typical_slope: float
) -> tuple[float, float]:
    """The intercept and slope for out-of-fold scores. `scores_of` fits on some rows and scores a matrix."""
    scores = np.zeros(len(data.event))
    for train, held in stratified_folds(data.event, data.groups, FOLDS, seed or 0):
        if len(held) and 0 < data.event[train].sum() < len(train):
            scores[held] = scores_of(data.take(train), data.matrix[held])
    return rising_line(scores, data.event, data.weight, typical_slope)[:2]
