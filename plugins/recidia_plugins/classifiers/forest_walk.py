"""Prediction from trees that are stored as arrays."""

import numpy as np

from recidia.api import Array
from recidia_plugins.compiled import compiled

_BLOCK = 64


@compiled
def leaf_sums(
    inputs: Array,
    roots: Array,
    depths: Array,
    features: Array,
    thresholds: Array,
    children: Array,
    values: Array,
) -> Array:
    """The sum over trees of each row's leaf value. A leaf is its own child, so no step needs a branch."""
    sums = np.zeros(len(inputs))
    nodes = np.empty(_BLOCK, dtype=np.uint32)
    for start in range(0, len(inputs), 32 * _BLOCK):
        for tree in range(len(roots)):
            for first in range(start, min(start + 32 * _BLOCK, len(inputs)), _BLOCK):
                block = inputs[first : first + _BLOCK]
                nodes[:] = roots[tree]
                for _ in range(depths[tree]):
                    for row in range(len(block)):
                        node = nodes[row]
                        nodes[row] = children[node, np.uint8(block[row, features[node]] > thresholds[node])]
                for row in range(len(block)):
                    sums[first + row] += values[nodes[row]]
    return sums
