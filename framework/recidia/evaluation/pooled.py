"""A candidate's out-of-fold predictions, joined over splits."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen

from recidia.arrays import Array
from recidia.estimators.predictor import Predicted
from recidia.evaluation.splits import Split
from recidia.evaluation.tasks import Done


@frozen(eq=False)
class Pooled:
    """For each prediction: its row in the dataset, its split, and that split's thresholds by horizon."""

    rows: Array
    split: Array
    predicted: Predicted
    cuts: Array

    @classmethod
    def of(cls, splits: Sequence[Split], done: Sequence[Done]) -> "Pooled":
        split = np.repeat(np.arange(len(splits)), [len(split.test) for split in splits])
        cuts = np.array([task.cuts for task in done])[split]
        return cls(
            np.concatenate([s.test for s in splits]), split, Predicted.joined([t.test for t in done]), cuts
        )

    @property
    def flagged(self) -> Array:
        return np.asarray(self.predicted.risk >= self.cuts)

    def take(self, positions: Array) -> "Pooled":
        return Pooled(
            self.rows[positions], self.split[positions], self.predicted.take(positions), self.cuts[positions]
        )

    def once(self) -> "Pooled":
        """Each row's first prediction, in row order. Repeats tell nothing new about people."""
        return self.take(np.unique(self.rows, return_index=True)[1])
