"""Joins one curve for each cause into cumulative incidences, and conditions them on time spent event-free."""

from collections.abc import Callable

import numpy as np

from recidia.arrays import Array
from recidia.errors import RecidiaError

_MOST_KNOTS = 64
_TIMES_AT_ONCE = 32


def knots_of(event_times: Array) -> tuple[Array, Array]:
    """Times that part the events evenly, and for each whether events happen at it alone since the last."""
    distinct = np.unique(event_times)
    if len(distinct) > _MOST_KNOTS:
        knots = np.unique(np.quantile(event_times, np.linspace(0, 1, _MOST_KNOTS + 1)[1:], method="higher"))
    else:
        knots = distinct
    return knots, np.diff(np.searchsorted(distinct, knots, side="right"), prepend=0) == 1


def joined_causes(alone: Callable[[Array], Array], knots: Array, single: Array, horizons: Array) -> Array:
    """Cumulative incidences as (causes, rows, horizons), by the Aalen-Johansen product over the knots.

    `alone(times)` gives (causes, rows, times): each cause's risk with the others treated as censoring.

    Examples
    --------
    >>> def alone(times):  # one person, and two causes that each have the hazard 0.1
    ...     return np.tile(1 - np.exp(-0.1 * times), (2, 1, 1))
    >>> knots = np.arange(1.0, 11.0)
    >>> joined_causes(alone, knots, np.zeros(10, bool), np.array([10.0])).ravel().round(3)
    array([0.432, 0.432])
    """
    cell = np.minimum(np.searchsorted(knots, horizons), len(knots) - 1)
    count = cell.max() + 1
    curves = alone(np.concatenate([knots[:count], horizons]))
    ends = curves[:, :, :count]
    starts = np.concatenate([np.zeros_like(ends[:, :, :1]), ends[:, :, :-1]], axis=2)
    chance = ((ends - starts) / np.maximum(1 - starts, 1e-300)).clip(0, 1)
    total = chance.sum(axis=0)
    # At one time the causes' chances add up. Over a stretch of time, each takes people from the others.
    leaving = np.where(single[:count], np.minimum(total, 1), 1 - (1 - chance).prod(axis=0))
    free = np.cumprod(np.column_stack([np.ones(len(total)), 1 - leaving[:, :-1]]), axis=1)
    steps = chance * (free * leaving / np.maximum(total, 1e-300))
    rise = (ends - starts)[:, :, cell]
    still_to_come = np.divide(
        ends[:, :, cell] - curves[:, :, count:], rise, out=np.zeros(rise.shape), where=rise > 0
    )
    return np.asarray(
        (np.cumsum(steps, axis=2)[:, :, cell] - steps[:, :, cell] * still_to_come.clip(0, 1)).clip(0, 1)
    )


def risk_after(incidences: Callable[[Array, Array], Array], horizons: Array, after: Array) -> Array:
    """`(F₁(a+h) − F₁(a)) / S(a)` for each row's `a`. `incidences(rows, times)` must cover every cause."""
    if not (after >= 0).all():
        raise RecidiaError(
            "`after` must be a time of 0 or more for every row: how long each has been event-free."
        )
    risk, order = np.empty((len(after), len(horizons))), np.argsort(after, kind="stable")
    changes = np.flatnonzero(np.diff(after[order])) + 1
    # Each part holds few distinct times, so that time and memory grow with the rows alone.
    for rows in np.split(order, changes[_TIMES_AT_ONCE::_TIMES_AT_ONCE]):
        asked = after[rows, None] + np.append(0, horizons)
        times, position = np.unique(asked, return_inverse=True)
        curves = np.take_along_axis(incidences(rows, times), position.reshape(1, *asked.shape), axis=2)
        free = 1 - curves[:, :, 0].sum(axis=0)
        if (free <= 0).any():
            raise RecidiaError(
                f"The model leaves nobody like some of these people event-free at {after[rows][free <= 0].min():g}, "
                "so it cannot say what follows. Give an earlier `after`."
            )
        risk[rows] = (curves[0, :, 1:] - curves[0, :, :1]) / free[:, None]
    return risk.clip(0, 1)
