"""Aalen and Johansen's cumulative incidence with its interval, and the tests that compare groups by it."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve
from scipy.special import chdtrc

from recidia.api import Array, Observed, StepCurve, Z, divided


def since(observed: Observed, start: float) -> Observed:
    """The follow-up after `start`, for a curve of those who were event-free then."""
    later = observed.take(np.flatnonzero(observed.times > start)) if start else observed
    return later if later.entry is None else evolve(later, entry=np.maximum(later.entry, start))


def incidence_at(observed: Observed, cause: int, times: Array) -> tuple[Array, Array, Array]:
    """The share who have had a cause by each of the rising `times`, and 95% limits on the log(−log) scale."""
    free = 1 - observed.incidence(cause).at(times)
    error = np.sqrt(_variance(observed, cause, times).clip(0))
    spread = divided(Z * error, -free * np.log(np.maximum(free, 1e-300)))
    power = np.exp(np.nan_to_num(spread).clip(0, 100))
    return 1 - free, 1 - free ** (1 / power), 1 - free**power


def _variance(observed: Observed, cause: int, times: Array) -> Array:
    """The sum of the rows' squared influences, as in R's `survfit`. For a plain cohort it is Greenwood's.

    A row's influence at t is u − F(t) v, where u and v add up its martingale's steps until t. Rows that are still
    at risk share the later steps, so that three running sums of squares serve every t.
    """
    table = observed.risk_table()
    at_risk, leaving, curve = table.at_risk(), table.leaving(), table.incidence(cause)
    per_row, per_stayer = _ratio(1, at_risk), _ratio(1, at_risk - leaving)
    own, any_event = (
        table.survival().values[:-1] * per_row,
        np.array([curve.values[1:], np.ones(len(at_risk))]),
    )
    any_event *= per_stayer
    steps = any_event * leaving * per_row
    steps[0] += own * table.leaving(cause) * per_row
    expected = [StepCurve(table.times, np.append(0, np.cumsum(part))) for part in steps]

    entry = np.full(len(observed), -np.inf) if observed.entry is None else observed.entry
    entering = np.array([*(part.at(entry) for part in expected), np.ones(len(observed))])
    final = entering - [*(part.values[table.position + 1] for part in expected), np.ones(len(observed))]
    final[:2] += any_event[:, table.position] * (observed.status > 0)
    final[0] += own[table.position] * (observed.status == cause)

    def squares(parts: Array, when: Array) -> Array:
        place, weighted = np.searchsorted(times, when), parts * observed.weights
        sums = [[np.bincount(place, a * b, len(times) + 1)[:-1] for a in weighted] for b in weighted]
        return np.cumsum(sums, axis=2)

    sums = squares(entering, entry) - squares(entering, observed.times) + squares(final, observed.times)
    share = curve.at(times)
    factors = np.array([np.ones(len(times)), -share, share * expected[1].at(times) - expected[0].at(times)])
    return np.asarray(np.einsum("it,ijt,jt->t", factors, sums, factors))


def group_test(groups: Sequence[Observed], cause: int) -> tuple[float, int, float] | None:
    """χ², its degrees of freedom and p: Gray's test under competing events, and otherwise the log-rank test."""
    times = np.unique(np.concatenate([group.times[group.status > 0] for group in groups]))
    at_risk, leaving, events = np.array([_tally(group, cause, times) for group in groups], float).swapaxes(
        0, 1
    )
    competing = any(group.cause is not None for group in groups)
    excess, covariance = _gray(at_risk, leaving, events) if competing else _log_rank(at_risk, events)
    excess, covariance = excess[:-1], covariance[:-1, :-1]
    if not events.any() or not (freedom := int(np.linalg.matrix_rank(covariance))):
        return None
    statistic = float(excess @ np.linalg.pinv(covariance) @ excess)
    return statistic, freedom, chdtrc(freedom, statistic)


def rows_at_risk(observed: Observed, times: Array) -> Array:
    entered = len(observed) if observed.entry is None else np.searchsorted(np.sort(observed.entry), times)
    return np.asarray(entered - np.searchsorted(np.sort(observed.times), times))


def _tally(observed: Observed, cause: int, times: Array) -> list[Array]:
    """At each time: the rows at risk, their events of any cause, and those of this one."""
    ended = (observed.times[chosen] for chosen in (observed.status > 0, observed.status == cause))
    counts = (np.bincount(np.searchsorted(times, when), minlength=len(times)) for when in ended)
    return [rows_at_risk(observed, times), *counts]


def _log_rank(at_risk: Array, events: Array) -> tuple[Array, Array]:
    total, happened = at_risk.sum(axis=0), events.sum(axis=0)
    share = at_risk / total
    weighted = share * happened * (total - happened) / np.maximum(total - 1, 1)
    return (events - share * happened).sum(axis=1), np.diag(weighted.sum(axis=1)) - weighted @ share.T


def _gray(at_risk: Array, leaving: Array, events: Array) -> tuple[Array, Array]:
    """Gray (1988), equations 2.9 and 2.10, with the usual allowance for ties. Arrays are (groups, times)."""
    free = np.cumprod(1 - _ratio(leaving, at_risk), axis=1)
    free_before = np.column_stack([np.ones(len(free)), free[:, :-1]])
    watched = _ratio(at_risk, free_before)  # how many would be at risk had nobody had an event
    total, happened, rivals = watched.sum(axis=0), events.sum(axis=0), leaving - events
    own_steps, steps = _ratio(events, watched), _ratio(happened, total)
    eligible = watched * (1 - np.cumsum(own_steps, axis=1) + own_steps)
    excess = (events - happened * _ratio(eligible, eligible.sum(axis=0))).sum(axis=1)

    spared = 1 - np.cumsum(steps)
    covariance = np.zeros((len(free), len(free)))
    for k, is_own in enumerate(np.eye(len(free))):
        direct = watched[k] * (is_own[:, None] - _ratio(watched, total))
        passed = np.cumsum(direct * _ratio(steps, spared + steps), axis=1)
        later, odds = passed[:, -1:] - passed, _ratio(spared, free[k])
        for effect, count, among, variance in (
            (direct + (1 - odds) * later, happened, total * free_before[k], _ratio(steps, watched[k])),
            (odds * later, rivals[k], at_risk[k], _ratio(rivals[k], watched[k] ** 2)),
        ):
            covariance += (effect * variance * (1 - _ratio(count - 1, among - 1))) @ effect.T
    return excess, covariance


def _ratio(top: Array | float, bottom: Array) -> Array:
    """0 where there is nothing to divide by, which rounding may leave just above 0."""
    return np.asarray(top / np.where(bottom > 1e-9, bottom, np.inf))
