"""The arithmetic of compiled likelihoods.

The C library takes `exp` and `log` one number at a time. These have no branches, so that a loop over rows
runs on the processor's vector units.
"""

import math

import numpy as np
from numba import njit

from recidia.api import Array

_LN2 = math.log(2)
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12))
_ATANH_SERIES = tuple(2 / (2 * power + 1) for power in range(12))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))

ARITHMETIC = {"error_model": "numpy", "fastmath": {"contract", "arcp"}}
inlined = njit(**ARITHMETIC, forceinline=True)
in_any_order = njit(fastmath={"contract", "reassoc"})


@inlined  # type: ignore[untyped-decorator]
def _series(c: tuple[float, ...], x: float) -> float:
    """A polynomial of twelve terms, in Estrin's order, whose products need not wait for each other."""
    square = x * x
    low = c[0] + c[1] * x + (c[2] + c[3] * x) * square
    middle = c[4] + c[5] * x + (c[6] + c[7] * x) * square
    high = c[8] + c[9] * x + (c[10] + c[11] * x) * square
    return low + (middle + high * (square * square)) * (square * square)


@inlined  # type: ignore[untyped-decorator]
def exp(x: float) -> float:
    """Levels off past ±300, so that squares stay finite and nothing is exactly 0."""
    x = min(max(x, -300.0), 300.0)
    twos = np.floor(x / _LN2 + 0.5)
    power = np.int64((np.int64(twos) + 1023) << 52).view(np.float64)
    return float(_series(_EXP_SERIES, x - twos * _LN2) * power)


@inlined  # type: ignore[untyped-decorator]
def log(x: float) -> float:
    """For positive, finite numbers."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    rest = np.int64(bits - (twos << 52)).view(np.float64)
    ratio = (rest - 1) / (rest + 1)
    return float(twos * _LN2 + _series(_ATANH_SERIES, ratio * ratio) * ratio)


@inlined  # type: ignore[untyped-decorator]
def gammaincc(shape: float, x: float) -> float:
    """The gamma distribution's upper tail: a series up to the mean, a continued fraction past it."""
    if not shape < 1e6:
        return math.nan
    front = exp(shape * log(x) - x - math.lgamma(shape))
    if x < shape + 4:
        total = term = 1 / shape
        while term > 1e-16 * total:
            shape += 1
            term *= x / shape
            total += term
        return float(max(1 - front * total, 0.0))
    fraction = 0.0
    for depth in range(24 + int(4 * math.sqrt(shape)), 0, -1):
        fraction = depth * (shape - depth) / (x + 2 * depth + 1 - shape + fraction)
    return float(front / (x + 1 - shape + fraction))


@inlined  # type: ignore[untyped-decorator]
def psi(x: float) -> float:
    """Good to seven digits. It enters gradients only, which steer the sampler but cannot bias it."""
    return (math.lgamma(x * 1.0001) - math.lgamma(x * 0.9999)) / (x * 0.0002)


@in_any_order  # type: ignore[untyped-decorator]
def inner(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@in_any_order  # type: ignore[untyped-decorator]
def add_combination(factors: Array, matrix: Array, total: Array) -> None:
    """`total += factors @ matrix`. For thin matrices this beats BLAS, and starts no threads."""
    for j in range(len(factors)):
        factor, row = factors[j], matrix[j]
        for i in range(len(total)):
            total[i] += factor * row[i]
