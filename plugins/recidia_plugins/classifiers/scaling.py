"""Puts columns on one footing, for models that measure distances or penalise coefficients."""

import numpy as np

from recidia.api import Array

# The share of the largest variance that a column's range and mean allow. A flag has all of it.
_FLAG_LIKE = 0.8


def centre_and_scale(matrix: Array, weight: Array | None) -> tuple[Array, Array]:
    """Each column's mean and standard deviation.

    A flag is scaled by half its range instead, or a rare one would outweigh every other column. A constant
    column gets an infinite scale, which turns it, and any later value in it, to 0.
    """
    share = np.full(len(matrix), 1 / len(matrix)) if weight is None else weight / weight.sum()
    centre = share @ matrix
    deviations = matrix - centre
    low, high = deviations.min(axis=0), deviations.max(axis=0)
    variance = share @ np.square(deviations, out=deviations)
    scale = np.where(variance >= _FLAG_LIKE * high * -low, (high - low) / 2, np.sqrt(variance))
    return centre, np.where(high - low > 1e-13 * np.abs(centre), scale, np.inf)
