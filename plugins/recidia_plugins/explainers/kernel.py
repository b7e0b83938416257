"""Exact Shapley values of a sum of RBF kernels.

The kernel is a product over features. With `a` and `c` the factors at the explained row and at a background row,
feature j's value is `(a_j − c_j) ∫₀¹ Π_{l≠j} (t·a_l + (1−t)·c_l) dt`, a polynomial that quadrature integrates.
"""

import numpy as np

from recidia.api import Array, RbfKernel
from recidia_plugins.compiled import compiled

_VECTORS_AT_ONCE = 256
_ROWS_AT_ONCE = 128
_NODES_AT_ONCE = 6
_ROUNDING = 1e-11
_FARTHEST = 60  # a factor of exp(−60) counts for nothing, and six of them can still be divided by


def kernel_values(
    form: RbfKernel, X: Array, background: Array, owners: Array, features: int
) -> tuple[Array, float]:
    """The values and the base value. `owners` gives each column's feature, whose columns make one factor."""
    values, base = np.zeros((len(X), features)), 0.0
    for block in _blocks(len(form.vectors), _VECTORS_AT_ONCE):
        vectors, coefficients = form.vectors[block], form.coefficients[block].astype(float)
        for others in _blocks(len(background), _ROWS_AT_ONCE):
            theirs = _factors(form, background[others], vectors, owners, features)
            base += theirs.prod(axis=1).sum(axis=0) @ coefficients
            for rows in _blocks(len(X), _ROWS_AT_ONCE):
                values[rows] += _summed(
                    _factors(form, X[rows], vectors, owners, features), theirs, coefficients
                )
    return values / len(background), form.intercept + base / len(background)


def _summed(ours: Array, theirs: Array, coefficients: Array) -> Array:
    """Half as many nodes as features are exact. Fewer serve a row once they leave only rounding.

    That shows in each vector's values, which must add up to the difference between the two kernels.
    """
    gaps = len(theirs) * ours.prod(axis=1) - theirs.prod(axis=1).sum(axis=0)
    values, rows, nodes = np.empty(ours.shape[:2]), np.arange(len(ours)), _NODES_AT_ONCE
    while len(rows):
        places, weights = (part[: nodes // 2] / 2 for part in np.polynomial.legendre.leggauss(nodes))
        totals = _integrals(ours[rows], theirs, places, weights)
        values[rows] = totals @ coefficients
        error = np.abs(totals.sum(axis=1) - gaps[rows]) @ np.abs(coefficients) / len(theirs)
        rows, nodes = rows[(error > _ROUNDING) & (2 * nodes < ours.shape[1])], 2 * nodes
    return values


def _blocks(size: int, most: int) -> list[slice]:
    return [slice(start, start + most) for start in range(0, size, most)]


def _factors(form: RbfKernel, matrix: Array, vectors: Array, owners: Array, features: int) -> Array:
    """(rows, features, vectors)."""
    scaled = (matrix - form.centre) / form.scale
    distances = np.zeros((len(matrix), features, len(vectors)))
    for column, owner in enumerate(owners):
        distances[:, owner] += np.square(scaled[:, column, None] - vectors[:, column])
    return np.exp(-np.minimum(form.gamma * distances, _FARTHEST))


@compiled
def _integrals(ours: Array, theirs: Array, places: Array, weights: Array) -> Array:
    """Summed over the background. The innermost loops run over vectors, so that they use SIMD.

    At the nodes ½ ± u, a feature's factor is `m ± u·d`. Each pass takes three such pairs, which share one division.
    Dividing the whole product by a factor is safe, since the factor is never small beside `d`.
    """
    rows, features, vectors = ours.shape
    totals = np.zeros((rows, features, vectors))
    up0, up1, up2 = np.empty(vectors), np.empty(vectors), np.empty(vectors)
    down0, down1, down2 = np.empty(vectors), np.empty(vectors), np.empty(vectors)
    for row in range(rows):
        for other in range(len(theirs)):
            for node in range(0, len(places), 3):
                u0, u1, u2 = places[node], places[node + 1], places[node + 2]
                for i in range(vectors):
                    up0[i] = down0[i] = weights[node]
                    up1[i] = down1[i] = weights[node + 1]
                    up2[i] = down2[i] = weights[node + 2]
                for j in range(features):
                    for i in range(vectors):
                        a, c = ours[row, j, i], theirs[other, j, i]
                        m, d = (a + c) / 2, a - c
                        up0[i] *= m + u0 * d
                        up1[i] *= m + u1 * d
                        up2[i] *= m + u2 * d
                        down0[i] *= m - u0 * d
                        down1[i] *= m - u1 * d
                        down2[i] *= m - u2 * d
                for i in range(vectors):  # from here on, each pair's sum and its difference times u
                    up0[i], down0[i] = up0[i] + down0[i], (up0[i] - down0[i]) * u0
                    up1[i], down1[i] = up1[i] + down1[i], (up1[i] - down1[i]) * u1
                    up2[i], down2[i] = up2[i] + down2[i], (up2[i] - down2[i]) * u2
                for j in range(features):
                    for i in range(vectors):
                        a, c = ours[row, j, i], theirs[other, j, i]
                        m, d = (a + c) / 2, a - c
                        mm, dd = m * m, d * d
                        q0, q1, q2 = mm - u0 * u0 * dd, mm - u1 * u1 * dd, mm - u2 * u2 * dd
                        first_two = (up0[i] * m - down0[i] * d) * q1 + (up1[i] * m - down1[i] * d) * q0
                        third = (up2[i] * m - down2[i] * d) * (q0 * q1)
                        totals[row, j, i] += d * (first_two * q2 + third) / (q0 * q1 * q2)
    return totals
