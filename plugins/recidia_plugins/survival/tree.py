"""Grows and reads one survival tree. Importing this module imports numba.

Nodes are numbered level by level. A row goes to `child[node]` if its bin is at most `cut[node]`, and else to the
node after that. A leaf is its own child. Its curve is a run of steps, which ends at `step_end[node]`.
"""

import numpy as np

from recidia.api import Array
from recidia_plugins.compiled import compiled

_LAST_BIN = 255
_ROWS_ABREAST = 16


@compiled
def grow(
    bins: Array,
    period: Array,
    event: Array,
    weight: Array,
    events_left: Array,
    min_leaf: int,
    features_tried: int,
    max_depth: int,
    seed: int,
) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    """`feature`, `cut`, `child`, `score` and `step_end` by node, then `step_period` and `step_risk`.

    `bins` is (features, rows), with rows in order of time. A row's `period` counts the distinct event times up
    to its own, and `events_left` is the share of all events in each period or later.
    """
    size = len(weight)
    most = 2 * (size // min_leaf) + 1
    feature, child, step_end = np.zeros(most, np.int32), np.zeros(most, np.int32), np.zeros(most, np.int32)
    start, stop, depth = np.zeros(most, np.int32), np.zeros(most, np.int32), np.zeros(most, np.int32)
    cut, score = np.zeros(most, np.uint8), np.zeros(most, np.float64)
    step_period, step_risk = np.zeros(size, np.int32), np.zeros(size, np.float64)
    rows, spare = np.zeros(size, np.uint32), np.zeros(size, np.uint32)
    observed, expected = np.zeros(size, np.float64), np.zeros(size, np.float64)
    step, histogram = np.zeros(size + 1, np.float64), np.zeros(3 * (_LAST_BIN + 1), np.float64)
    candidates = np.zeros(len(bins), np.int32)
    for place in range(size):
        rows[place] = place
    for place in range(len(candidates)):
        candidates[place] = place
    stop[0], node, nodes, steps = size, 0, 1, 0
    while node < nodes:
        here = rows[start[node] : stop[node]]
        events = _nelson_aalen(here, period, event, weight, observed, expected, step)
        best, tried = 0.0, 0
        if events > 0 and len(here) >= 2 * min_leaf and depth[node] < max_depth:
            for place in range(len(candidates)):
                seed = seed * 48271 % 2147483647
                drawn = place + seed % (len(candidates) - place)
                candidates[place], candidates[drawn] = candidates[drawn], candidates[place]
                statistic, at = _best_cut(
                    bins[candidates[place]], here, observed, expected, events, min_leaf, histogram
                )
                if statistic > best:
                    best, feature[node], cut[node] = statistic, candidates[place], at
                tried += statistic > 0
                if tried == features_tried:
                    break
        if best > 0:
            middle = start[node] + _partition(bins[feature[node]], cut[node], here, spare)
            start[nodes], stop[nodes], start[nodes + 1], stop[nodes + 1] = (
                start[node],
                middle,
                middle,
                stop[node],
            )
            depth[nodes] = depth[nodes + 1] = depth[node] + 1
            child[node], nodes = nodes, nodes + 2
        else:
            child[node], cut[node] = node, _LAST_BIN
            hazard = risk = 0.0
            for place in range(len(here)):
                if step[place] > 0:
                    hazard += step[place]
                    step_period[steps], step_risk[steps] = period[here[place]], -np.expm1(-hazard)
                    score[node] += (step_risk[steps] - risk) * events_left[step_period[steps]]
                    risk, steps = step_risk[steps], steps + 1
        step_end[node] = steps
        node += 1
    return (
        feature[:nodes], cut[:nodes], child[:nodes], score[:nodes], step_end[:nodes],
        step_period[:steps], step_risk[:steps],
    )  # fmt: skip


@compiled
def _nelson_aalen(
    rows: Array, period: Array, event: Array, weight: Array, observed: Array, expected: Array, step: Array
) -> float:
    """Fill each row's observed and expected events, and each period's hazard at its first row."""
    at_risk = tied = total = 0.0
    later = -1
    for place in range(len(rows) - 1, -1, -1):
        row = rows[place]
        # Arithmetic in place of branches, which ties would make unpredictable.
        same, later = period[row] == later, period[row]
        expected[place], observed[place] = weight[row], weight[row] * event[row]
        at_risk += weight[row]
        tied = tied * same + observed[place]
        step[place] = tied / at_risk
        step[place + 1] *= 1 - same
    hazard = 0.0
    for place in range(len(rows)):
        hazard += step[place]
        expected[place] *= hazard
        total += observed[place]
    return total


@compiled
def _best_cut(
    column: Array,
    rows: Array,
    observed: Array,
    expected: Array,
    events: float,
    min_leaf: int,
    histogram: Array,
) -> tuple[float, int]:
    """The largest log-rank statistic `(O − E)² (1/E + 1/(D − E))`, and its cut. Leaves `histogram` empty."""
    low, high = _LAST_BIN, 0
    for place in range(len(rows)):
        level: int = np.int64(column[rows[place]])  # type: ignore[assignment]
        low, high = min(low, level), max(high, level)
        histogram[3 * level] += 1
        histogram[3 * level + 1] += observed[place]
        histogram[3 * level + 2] += expected[place]
    count = left_observed = left_expected = best = 0.0
    cut, previous = 0, low
    for level in range(low, high + 1):
        if histogram[3 * level] > 0:
            variance = left_expected * (events - left_expected) / events
            if min_leaf <= count <= len(rows) - min_leaf and variance > 1e-9 * events:
                # The floor lets a node split where no single cut helps, as in a pure interaction.
                statistic = (left_observed - left_expected) ** 2 / variance + 1e-300
                if statistic > best:
                    best, cut = statistic, (previous + level - 1) // 2
            count += histogram[3 * level]
            left_observed += histogram[3 * level + 1]
            left_expected += histogram[3 * level + 2]
            histogram[3 * level] = histogram[3 * level + 1] = histogram[3 * level + 2] = 0.0
            previous = level
    return best, cut


@compiled
def _partition(column: Array, cut: int, rows: Array, spare: Array) -> int:
    """Move the rows at or below the cut to the front, both sides still in order of time, and count them."""
    left = right = 0
    for place in range(len(rows)):
        row = rows[place]
        rows[left], spare[right] = row, row
        above = column[row] > cut
        left, right = left + 1 - above, right + above
    for place in range(right):
        rows[left + place] = spare[place]
    return left


@compiled
def leaves(bins: Array, feature: Array, cut: Array, child: Array) -> Array:
    """The leaf of each row of `bins`, which is (rows, features)."""
    nodes = np.zeros(len(bins), np.int32)
    # Several rows descend abreast, so that the processor need not wait for each look-up in turn.
    for start in range(0, len(bins) if len(child) > 1 else 0, _ROWS_ABREAST):
        moved = 1
        while moved:
            moved = 0
            for row in range(start, min(start + _ROWS_ABREAST, len(bins))):
                node = np.uint32(nodes[row])
                nodes[row] = child[node] + (bins[row, np.uint32(feature[node])] > cut[node])
                moved |= nodes[row] - node
    return nodes


@compiled
def add_risks(
    nodes: Array, step_end: Array, step_period: Array, step_risk: Array, periods: Array, out: Array
) -> None:
    """Add to each row of `out` its leaf's risk at each of the ascending `periods`."""
    table, known = np.empty((len(step_end), len(periods))), np.zeros(len(step_end), np.uint8)
    for row in range(len(nodes)):
        node = nodes[row]
        if not known[node]:
            known[node], risk = 1, 0.0
            step = step_end[node - 1] if node else 0
            for column in range(len(periods)):
                while step < step_end[node] and step_period[step] <= periods[column]:
                    risk, step = step_risk[step], step + 1
                table[node, column] = risk
        for column in range(len(periods)):
            out[row, column] += table[node, column]
