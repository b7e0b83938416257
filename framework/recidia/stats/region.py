"""Where some of the rows lie among the features, as a few boxes that hold nobody's own values."""

from typing import Self

import numpy as np
from attrs import frozen

from recidia.arrays import Array
from recidia.stats.dependence import MOST_STRATA, SMALLEST_STRATUM

_ROWS_LEARNT_FROM = 20_000


@frozen(eq=False)
class Region:
    """The nodes of a small decision tree. A leaf has `left` −1, and is `inside` or not."""

    column: Array
    threshold: Array
    left: Array
    right: Array
    inside: Array

    @classmethod
    def around(cls, matrix: Array, marked: Array) -> Self:
        """The boxes in which most rows are marked."""
        from sklearn.tree import DecisionTreeClassifier

        every = len(matrix) // _ROWS_LEARNT_FROM + 1
        columns = np.column_stack([matrix[::every], np.zeros(len(matrix[::every]))])  # a tree needs a column
        grown = DecisionTreeClassifier(
            max_leaf_nodes=MOST_STRATA, min_samples_leaf=SMALLEST_STRATUM, random_state=0
        )
        tree = grown.fit(columns, marked[::every]).tree_
        inside = grown.classes_[tree.value[:, 0].argmax(axis=1)]
        return cls(
            tree.feature.copy(),
            tree.threshold.copy(),
            tree.children_left.copy(),
            tree.children_right.copy(),
            inside,
        )

    def holds(self, matrix: Array) -> Array:
        node = np.zeros(len(matrix), dtype=np.intp)
        while len(rows := np.flatnonzero(self.left[node] >= 0)):
            at = node[rows]
            goes_left = matrix[rows, self.column[at]].astype(np.float32) <= self.threshold[at]
            node[rows] = np.where(goes_left, self.left[at], self.right[at])
        return np.asarray(self.inside[node])
