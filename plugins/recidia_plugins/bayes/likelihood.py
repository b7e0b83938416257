"""Likelihoods that are written once, over a namespace `xp` that is either NumPy or PyTensor.

NumPy evaluates a formula at many points at once, as (points, rows). PyTensor takes one point and differentiates it.
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from types import SimpleNamespace
from typing import Protocol, cast

import numpy as np
from attrs import Factory, evolve, frozen
from scipy.special import erfc, gammaincc, gammaln

from recidia.api import Array

_CACHED_ROWS, _CACHED_CELLS = 512, 2**15
_STEP = 1e-4


class Maths(Protocol):
    """The functions that a formula may use."""

    def exp(self, x: Array) -> Array: ...
    def log(self, x: Array) -> Array: ...
    def erfc(self, x: Array) -> Array: ...
    def gammaln(self, x: Array) -> Array: ...
    def gammaincc(self, shape: Array, x: Array) -> Array: ...
    def minimum(self, x: Array, most: float) -> Array: ...
    def maximum(self, x: Array, least: float) -> Array: ...


NUMPY = cast(Maths, SimpleNamespace(**vars(np), erfc=erfc, gammaln=gammaln, gammaincc=gammaincc))


def finite_exp(xp: Maths, x: Array) -> Array:
    """`exp`, levelled off before it would overflow in single precision."""
    return xp.exp(xp.minimum(x, 80.0))


@frozen(eq=False)
class Rows:
    """Rows that share a formula. In every array, they run along the last axis.

    Parameters
    ----------
    formula
        `formula(xp, *predictors, *columns)` gives a value for each row.
    designs
        A (terms, rows) matrix for each linear predictor. Each takes the next parameters in turn.
    weight
        What each row's value counts for in the total or, as (totals, rows), in each of several.
    has_shape
        Whether the last parameter is a further predictor, the same for every row.
    delicate
        Whether the formula subtracts nearly equal numbers, and so needs double precision.
    """

    formula: Callable[..., Array]
    designs: tuple[Array, ...]
    weight: Array
    columns: tuple[Array, ...] = ()
    has_shape: bool = False
    delicate: bool = False
    # Kept apart from the designs, whose PyTensor stand-ins have no length.
    widths: tuple[int, ...] = Factory(lambda self: tuple(map(len, self.designs)), takes_self=True)

    def converted(self, convert: Callable[[Array], Array]) -> "Rows":
        """With a function applied to every array."""
        designs, columns = tuple(map(convert, self.designs)), tuple(map(convert, self.columns))
        return evolve(self, designs=designs, columns=columns, weight=convert(self.weight))

    def take(self, rows: Array | slice) -> "Rows":
        return self.converted(lambda array: array[..., rows])

    def blocks(self, size: int = _CACHED_ROWS) -> Iterator["Rows"]:
        return (self.take(slice(start, start + size)) for start in range(0, self.weight.shape[-1], size))

    def values(self, xp: Maths, points: Array) -> Array:
        return self.formula(xp, *self._predictors(points), *self.columns)

    def total(self, points: Array) -> Array:
        """The weighted sum at each point, in pieces that fit the processor's cache."""
        total, points = np.zeros((len(points), *self.weight.shape[:-1])), points.astype(self.weight.dtype)
        step = _CACHED_CELLS // min(self.weight.shape[-1], _CACHED_ROWS)
        for block in self.blocks():
            block = block.converted(np.ascontiguousarray)
            for start in range(0, len(points), step):
                total[start : start + step] += (
                    block.values(NUMPY, points[start : start + step]) @ block.weight.T
                )
        return total

    def derivatives(self, point: Array) -> tuple[Array, Array]:
        """Each row's gradient, (parameters, rows), and the negated Hessian of the total.

        Differences are taken in the few predictors, so their number does not grow with the terms.
        """
        predictors = self._predictors(point)
        designs = [*self.designs, *[np.ones((1, len(self.weight)))] * self.has_shape]

        def slope_and_bend(*moved: int) -> tuple[Array, Array]:
            up, down = (
                self.formula(
                    NUMPY, *(x + step * (j in moved) for j, x in enumerate(predictors)), *self.columns
                )
                for step in (_STEP, -_STEP)
            )
            return (up - down) / (2 * _STEP), (2 * middle - up - down) / _STEP**2

        middle, numbers = self.formula(NUMPY, *predictors, *self.columns), range(len(designs))
        slopes, own = zip(*map(slope_and_bend, numbers), strict=True)
        bends = {(j, j): own[j] for j in numbers}
        for j, k in combinations(numbers, 2):
            bends[j, k] = bends[k, j] = (slope_and_bend(j, k)[1] - own[j] - own[k]) / 2
        information = [
            [designs[j] * (self.weight * bends[j, k]) @ designs[k].T for k in numbers] for j in numbers
        ]
        return np.vstack([designs[j] * slopes[j] for j in numbers]), np.block(information)

    def _predictors(self, points: Array) -> list[Array]:
        edges = np.cumsum([0, *self.widths]).tolist()
        lines = [points[..., edges[j] : edges[j + 1]] @ design for j, design in enumerate(self.designs)]
        return [*lines, points[..., -1, None]] if self.has_shape else lines
