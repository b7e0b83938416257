"""Works through long arrays in pieces that fit the processor's cache."""

from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from recidia.arrays import Array

_BLOCK = 1 << 16


def in_blocks(work: Callable[[slice], Array], length: int, dtype: DTypeLike) -> Array:
    """Join what `work` gives for each slice, and so spare its intermediate arrays a trip through memory."""
    joined = np.empty(length, dtype)
    for first in range(0, length, _BLOCK):
        block = slice(first, min(first + _BLOCK, length))
        joined[block] = work(block)
    return joined
