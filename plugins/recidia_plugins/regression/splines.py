"""Restricted cubic splines, as in Harrell's Regression Modeling Strategies, section 2.4."""

import numpy as np

from recidia.api import Array

_SMALL_SAMPLE = 100
_PILE = 0.05


def default_knots(values: Array, count: int) -> Array:
    """Up to `count` knots at evenly spaced quantiles. Fewer than three means that no spline can be fitted."""
    distinct, people = np.unique(values, return_counts=True)
    inner = distinct[1:-1]
    if len(inner) <= count:
        return inner
    # A pile at either end, such as of people with no priors, would swallow knots. It gets one beside it.
    piled = (people >= _PILE * len(values)) & (people[1:-1].max() < _PILE * len(values))
    low, high = piled[0], piled[-1]
    above, below = inner[0] if low else -np.inf, inner[-1] if high else np.inf
    rest = np.sort(values[(above < values) & (values < below)])
    outer, free = 0.1 if count == 3 else 0.05 if count <= 6 else 0.025, count - int(low) - int(high)
    knots = np.quantile(rest, np.linspace(outer if free > 2 else 0.5, 1 - outer, free))
    if 10 <= len(rest) < _SMALL_SAMPLE:
        knots[0], knots[-1] = knots[0] if low else rest[4], knots[-1] if high else rest[-5]
    knots = np.unique(np.concatenate([inner[:1] if low else [], knots, inner[-1:] if high else []]))
    return knots if len(knots) >= 3 else np.quantile(distinct, [0.1, 0.5, 0.9])


def bends(values: Array, knots: list[float]) -> list[Array]:
    """The columns that join `values` to make a curve which is cubic between the knots and straight outside."""
    *early, before_last, last = knots

    def cube(knot: float) -> Array:
        return np.asarray(np.maximum(values - knot, 0) ** 3 / (last - knots[0]) ** 2)

    one, other = cube(before_last) / (last - before_last), cube(last) / (last - before_last)
    return [cube(knot) - one * (last - knot) + other * (before_last - knot) for knot in early]
