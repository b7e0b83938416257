"""Checks on the explainers' options."""

from numbers import Integral, Real
from typing import Any

from recidia.api import RecidiaError


def count(name: str, value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise RecidiaError(f"`{name}` must be a whole number of 1 or more, not {value!r}.")
    return int(value)


def one_horizon(*given: Any) -> float | None:
    """The first that is set."""
    horizon = next((value for value in given if value is not None), None)
    if horizon is not None and not (isinstance(horizon, Real) and float(horizon) >= 0):
        raise RecidiaError(f"`horizon` must be one time of 0 or more, not {horizon!r}.")
    return None if horizon is None else float(horizon)
