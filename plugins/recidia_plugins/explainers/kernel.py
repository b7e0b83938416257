"""Exact Shapley values of a sum of RBF kernels.

The kernel is a product over features. With `a` and `c` the factors at the explained row and at a background row,
feature j's value is `(a_j − c_j) ∫₀¹ Π_{l≠j} (t·a_l + (1−t)·c_l) dt`, a polynomial that quadrature integrates.
"""

from math import lgamma, log

import numpy as np

from recidia.api import Array, RbfKernel
from recidia_plugins.compiled import compiled

_VECTORS_AT_ONCE = 128
_ROWS_AT_ONCE = 128
_LOG_ROUNDING = log(1e-13)
_FARTHEST = 100  # a factor of exp(−100) counts for nothing, and can still be divided by


def kernel_values(form: RbfKernel, X: Array, background: Array, owners: Array, features: int) -> Array:
    """`owners` gives each column's feature. The columns of one feature make one factor."""
    values = np.zeros((len(X), features))
    log_weight = log(max(np.abs(form.coefficients).sum(), 1e-300))
    for block in _blocks(len(form.vectors), _VECTORS_AT_ONCE):
        vectors, coefficients = form.vectors[block], form.coefficients[block].astype(float)
        for others in _blocks(len(background), _ROWS_AT_ONCE):
            theirs = _factors(form, background[others], vectors, owners, features)
            for rows in _blocks(len(X), _ROWS_AT_ONCE):
                ours = _factors(form, X[rows], vectors, owners, features)
                spread = (1 - ours).sum(axis=1).max() + (1 - theirs).sum(axis=1).max()
                nodes, weights = np.polynomial.legendre.leggauss(_nodes(features, spread, log_weight))
                values[rows] += _integrals(ours, theirs, (nodes + 1) / 2, weights / 2) @ coefficients
    return values / len(background)


def _blocks(size: int, most: int) -> list[slice]:
    return [slice(start, start + most) for start in range(0, size, most)]


def _factors(form: RbfKernel, matrix: Array, vectors: Array, owners: Array, features: int) -> Array:
    """(rows, features, vectors)."""
    scaled = (matrix - form.centre) / form.scale
    distances = np.zeros((len(matrix), features, len(vectors)))
    for column, owner in enumerate(owners):
        distances[:, owner] += np.square(scaled[:, column, None] - vectors[:, column])
    return np.exp(-np.minimum(form.gamma * distances, _FARTHEST))


def _nodes(features: int, spread: float, log_weight: float) -> int:
    """An even number. Half as many nodes as features are exact, and fewer serve once their error is rounding.

    The integrand's k-th derivative is at most `spread` to the power k, which bounds Gauss-Legendre's error term.
    """
    exact = 2 * -(-features // 4)
    for n in range(2, exact, 2):
        error = 4 * lgamma(n + 1) - log(2 * n + 1) - 3 * lgamma(2 * n + 1) + 2 * n * log(spread + 1e-300)
        if error + log_weight < _LOG_ROUNDING:
            return n
    return exact


@compiled
def _integrals(ours: Array, theirs: Array, nodes: Array, weights: Array) -> Array:
    """Summed over the background. The innermost loops run over vectors, so that they use SIMD.

    Nodes come in pairs, t and 1 − t, which share one division. Dividing the whole product by j's factor is safe,
    since the factor is never small beside `a − c`.
    """
    rows, features, vectors = ours.shape
    totals = np.zeros((rows, features, vectors))
    at_node, at_mirror = np.empty(vectors), np.empty(vectors)
    for row in range(rows):
        for other in range(len(theirs)):
            for node in range(len(nodes) // 2):
                t = nodes[node]
                for i in range(vectors):
                    at_node[i] = at_mirror[i] = weights[node]
                for j in range(features):
                    for i in range(vectors):
                        a, c = ours[row, j, i], theirs[other, j, i]
                        at_node[i] *= c + t * (a - c)
                        at_mirror[i] *= a - t * (a - c)
                for j in range(features):
                    for i in range(vectors):
                        a, c = ours[row, j, i], theirs[other, j, i]
                        factor, mirrored = c + t * (a - c), a - t * (a - c)
                        both = at_node[i] * mirrored + at_mirror[i] * factor
                        totals[row, j, i] += (a - c) * both / (factor * mirrored)
    return totals
