"""Checks on the options of the survival models."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from recidia.api import RecidiaError, suggest


def whole(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
        raise RecidiaError(f"`{name}` must be a whole number {limits}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, below: float = math.inf, zero: bool = True) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not 0 <= float(value) < below
        or not (zero or value)
    ):
        limits = ("of 0 or more" if zero else "above 0") + (
            f" and below {below:g}" if below < math.inf else ""
        )
        raise RecidiaError(f"`{name}` must be a number {limits}, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise RecidiaError(f"`{name}` cannot be {value!r}. {suggest(value, choices)}")
    return value
