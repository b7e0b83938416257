"""Checks on a component's options, so that every plugin words them alike."""

from collections.abc import Collection
from math import inf, isnan
from numbers import Integral, Real
from typing import Literal

from sklearn.utils import check_scalar

from recidia.errors import RecidiaError, suggest

Closed = Literal["both", "left", "right", "neither"]


def whole_option(name: str, value: object, least: int = 1, most: float = inf) -> int:
    """An option that counts, from `least` to `most`.

    Examples
    --------
    >>> whole_option("n_estimators", 0)
    Traceback (most recent call last):
    recidia.errors.RecidiaError: `n_estimators` must be a whole number of 1 or more, not 0.
    """
    limits = f"of {least} or more" if most == inf else f"from {least} to {most:,}"
    return int(_checked(name, value, Integral, least, most, "both", f"a whole number {limits}"))


def number_option(
    name: str, value: object, least: float = 0, most: float = inf, closed: Closed = "left"
) -> float:
    """An option between `least` and `most`. `closed` says which of those two are allowed.

    Examples
    --------
    >>> number_option("dropout", 1.5, most=1)
    Traceback (most recent call last):
    recidia.errors.RecidiaError: `dropout` must be a number of 0 or more and below 1, not 1.5.
    """
    limits = f"of {least:g} or more" if closed in ("left", "both") else f"above {least:g}"
    if most < inf:
        limits += f" and {'at most' if closed in ('right', 'both') else 'below'} {most:g}"
    return float(_checked(name, value, Real, least, most, closed, f"a number {limits}"))


def choice_option(name: str, value: object, choices: Collection[str]) -> str:
    """An option that is one of a few words.

    Examples
    --------
    >>> choice_option("family", "weibul", ["weibull", "lognormal"])
    Traceback (most recent call last):
    recidia.errors.RecidiaError: `family` cannot be 'weibul'. Did you mean 'weibull'?
    """
    if not isinstance(value, str) or value not in choices:
        raise RecidiaError(f"`{name}` cannot be {value!r}. {suggest(value, choices)}")
    return value


def _checked(
    name: str, value: object, kind: type, least: float, most: float, closed: Closed, wanted: str
) -> float:
    refusal = RecidiaError(f"`{name}` must be {wanted}, not {value!r}.")
    try:
        number: float = check_scalar(
            value, name, kind, min_val=least, max_val=most, include_boundaries=closed
        )
    except (TypeError, ValueError) as error:
        raise refusal from error
    if isinstance(value, bool) or isnan(number):
        raise refusal
    return number
