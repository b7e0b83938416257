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
def bootstrap(person: Array, people: int, draws: int, seed: int) -> Array:
    """How often each row's person is drawn. The random numbers are SplitMix64's."""
    drawn, counts, state = np.zeros(people, np.int32), np.empty(len(person), np.float64), np.uint64(seed << 32)
    for _ in range(draws):
        state += np.uint64(0x9E3779B97F4A7C15)
        mixed = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        drawn[(mixed >> np.uint64(32)) * np.uint64(people) >> np.uint64(32)] += 1
    for row in range(len(person)):
        counts[row] = drawn[np.uint32(person[row])]
    return counts


@compiled
def grow(
    bins: Array,
    last_bin: Array,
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

    `bins` is (features, rows), with rows in order of time. Those of weight 0 are passed over. A row's `period`
    counts the distinct event times up to its own, and `events_left` is the share of all events in each period or
    later.
    """
    rows, size = np.empty(len(weight), np.uint32), 0
    for row in range(len(weight)):
        rows[size] = row
        size += weight[row] > 0
    most = 2 * (size // min_leaf) + 1
    feature, child, step_end = np.zeros(most, np.int32), np.zeros(most, np.int32), np.zeros(most, np.int32)
    start, stop, depth = np.zeros(most, np.int32), np.zeros(most, np.int32), np.zeros(most, np.int32)
    cut, score = np.zeros(most, np.uint8), np.zeros(most, np.float64)
    step_period, step_risk = np.empty(size + 1, np.int32), np.empty(size + 1, np.float64)
    spare, run, run_period = np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size + 1, np.int32)
    at_risk, hazard = np.empty(size + 1, np.float64), np.empty(size + 1, np.float64)
    packed, histogram = np.empty(size, np.int64), np.zeros(2 * (_LAST_BIN + 1), np.int64)
    candidates = np.zeros(len(bins), np.int32)
    for place in range(len(candidates)):
        candidates[place] = place
    stop[0], node, nodes, steps = size, 0, 1, 0
    while node < nodes:
        here = rows[start[node] : stop[node]]
        runs, events = _nelson_aalen(here, period, event, weight, run, run_period, at_risk, hazard)
        best, tried = 0.0, 0
        if events > 0 and len(here) >= 2 * min_leaf and depth[node] < max_depth:
            bits = _pack(here, event, weight, run, hazard, events, packed)
            for place in range(len(candidates)):
                seed = seed * 48271 % 2147483647
                drawn = place + (seed * (len(candidates) - place) >> 31)
                column = candidates[drawn]
                candidates[drawn], candidates[place] = candidates[place], column
                statistic, at = _best_cut(bins[column], last_bin[column], here, packed, bits, min_leaf, histogram)
                if statistic > best:
                    best, feature[node], cut[node] = statistic, column, at
                tried += statistic > 0
                if tried == features_tried:
                    break
        if best > 0:
            middle = start[node] + _partition(bins[feature[node]], cut[node], here, spare)
            start[nodes], stop[nodes] = start[node], middle
            start[nodes + 1], stop[nodes + 1] = middle, stop[node]
            depth[nodes] = depth[nodes + 1] = depth[node] + 1
            child[node], nodes = nodes, nodes + 2
        else:
            child[node], cut[node] = node, _LAST_BIN
            first, risk = steps, 0.0
            for place in range(runs, 0, -1):
                step_period[steps], step_risk[steps] = run_period[place], hazard[place]
                steps += hazard[place] > (hazard[place + 1] if place < runs else 0.0)
            for place in range(first, steps):
                step_risk[place] = 1 - np.exp(-step_risk[place])
                score[node] += (step_risk[place] - risk) * events_left[step_period[place]]
                risk = step_risk[place]
        step_end[node] = steps
        node += 1
    return (
        feature[:nodes], cut[:nodes], child[:nodes], score[:nodes], step_end[:nodes],
        step_period[:steps], step_risk[:steps],
    )  # fmt: skip


@compiled
def _nelson_aalen(
    rows: Array,
    period: Array,
    event: Array,
    weight: Array,
    run: Array,
    run_period: Array,
    at_risk: Array,
    hazard: Array,
) -> tuple[int, float]:
    """Number the runs of rows that share a period, from 1 for the last, and fill each one's cumulative hazard.

    Returns how many runs and events there are.
    """
    staying = events = hazard[0] = 0.0
    runs, later = np.uint32(0), -1
    for back in range(len(rows)):
        place = np.uint32(len(rows) - 1 - back)
        row = rows[place]
        # Every row overwrites its run's sums, since ties would make a branch unpredictable.
        runs, later = np.uint32(runs + (period[row] != later)), period[row]
        staying += weight[row]
        events += weight[row] * event[row]
        run[place], run_period[runs], at_risk[runs], hazard[runs] = runs, later, staying, events
    total = 0.0
    for number in range(runs, 0, -1):
        total += (hazard[number] - hazard[number - 1]) / at_risk[number]
        hazard[number] = total
    return int(runs), events


@compiled
def _pack(rows: Array, event: Array, weight: Array, run: Array, hazard: Array, events: float, packed: Array) -> int:
    """Put a count of 1 and each row's shares of the observed and expected events in one integer.

    One addition then sums all three. Each share has the returned number of bits. Rounding the running sums, and
    not the shares, keeps the errors from adding up.
    """
    bits = (62 - int(np.log2(len(rows)))) // 2
    unit = ((1 << bits) - 2) / events
    observed = expected = 0.0
    before = 0
    for place in range(len(rows)):
        row = rows[place]
        observed += unit * weight[row] * event[row]
        expected += unit * weight[row] * hazard[run[place]]
        running = (int(observed) << bits) + int(expected)
        packed[place], before = (1 << 2 * bits) + running - before, running
    return bits


@compiled
def _best_cut(
    column: Array, last_bin: int, rows: Array, packed: Array, bits: int, min_leaf: int, histogram: Array
) -> tuple[float, int]:
    """The largest log-rank statistic `(O − E)² (1/E + 1/(D − E))`, in a unit of the node's own, and its cut.

    Leaves `histogram` empty.
    """
    # Two sums for each bin, so that an addition need not wait for the one before.
    for place in range(len(rows)):
        histogram[np.uint32(2 * column[rows[place]] + (place & 1))] += packed[place]
    events, best, left, cut, previous = (1 << bits) - 2, 0.0, 0, 0, 0
    for level in range(last_bin + 1):
        here = histogram[2 * level] + histogram[2 * level + 1]
        if here:
            observed, expected = left >> bits & (1 << bits) - 1, left & (1 << bits) - 1
            if min_leaf <= left >> 2 * bits <= len(rows) - min_leaf and 1 < expected < events - 1:
                # The floor lets a node split where no single cut helps, as in a pure interaction.
                statistic = (observed - expected) ** 2 / (expected * (events - expected)) + 1e-300
                if statistic > best:
                    best, cut = statistic, (previous + level - 1) // 2
            histogram[2 * level] = histogram[2 * level + 1] = 0
            left, previous = left + here, level
    return best, cut


@compiled
def _partition(column: Array, cut: int, rows: Array, spare: Array) -> int:
    """Move the rows at or below the cut to the front, both sides still in order of time, and count them."""
    left = right = np.uint32(0)
    for place in range(len(rows)):
        row = rows[place]
        rows[left], spare[right] = row, row
        above = column[row] > cut
        left, right = np.uint32(left + 1 - above), np.uint32(right + above)
    for place in range(right):
        rows[np.uint32(left + place)] = spare[place]
    return int(left)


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
