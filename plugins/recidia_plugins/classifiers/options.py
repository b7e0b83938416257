"""Checks on a classifier's options and on the size of its input."""

from math import inf
from numbers import Integral, Real
from typing import Any

from recidia import RecidiaError
from recidia.api import Array


def positive(name: str, value: Any, default: float, most: float = inf, infinite: bool = False) -> float:
    """An option above 0, or `default` where it is None."""
    if value is None:
        return default
    if isinstance(value, Real) and 0 < float(value) <= most and (infinite or float(value) < inf):
        return float(value)
    limit = f" and at most {most:g}" if most < inf else ""
    raise RecidiaError(f"`{name}` must be a number above 0{limit}, not {value!r}.")


def whole(name: str, value: Any, default: float, most: int = 100_000) -> int:
    """An option that counts, or `default`, rounded, where it is None."""
    if value is None:
        return max(1, round(default))
    if isinstance(value, Integral) and 1 <= int(value) <= most:
        return int(value)
    raise RecidiaError(f"`{name}` must be a whole number from 1 to {most:,}, not {value!r}.")


def refuse_above(size: int, limit: int, model: str, unit: str, instead: str) -> None:
    if size > limit:
        raise RecidiaError(
            f"`{model}` takes up to {limit:,} {unit}, and these data have {size:,}. Use {instead}."
        )


def refuse_constant(matrix: Array) -> None:
    if not any(column.min() < column.max() for column in matrix.T):
        raise RecidiaError("No feature varies among the training rows. List others, or widen `where`.")
