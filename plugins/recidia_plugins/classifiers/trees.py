"""What the tree models share."""

import numpy as np

from recidia.api import Array, Classifier, Training
from recidia_plugins.classifiers.limits import refuse_constant

_LARGEST = float(np.finfo(np.float32).max)


class TreeClassifier(Classifier):
    """The libraries split on float32. Columns are moved to start at 0 first, so that a large one keeps its detail."""

    def grow(self, inputs: Array, data: Training) -> None:
        raise NotImplementedError

    def learn(self, data: Training) -> None:
        refuse_constant(data.matrix)
        self.origin_ = data.matrix.min(axis=0)
        self.grow(self.inputs(data.matrix), data)

    def inputs(self, matrix: Array) -> Array:
        """What the trees split on."""
        inputs = np.empty(matrix.shape, dtype=np.float32)
        with np.errstate(over="ignore"):
            np.subtract(matrix, self.origin_, out=inputs, casting="same_kind")
        return inputs.clip(-_LARGEST, _LARGEST, out=inputs)


def rarer_count(data: Training) -> int:
    """The rows in the smaller class, which limit what a model can learn."""
    return int(np.bincount(data.event).min())


def rounded_down(thresholds: Array) -> Array:
    """Thresholds as float32 that send every float32 the same way as before, under `value <= threshold`."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
