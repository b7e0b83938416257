"""Grows and reads one survival tree. Importing this module imports numba.

Nodes are numbered level by level. A row goes to `child[node]` if its bin is at most `cut[node]`, and else to the
node after that. A leaf is its own child. Its curve is a run of steps, which ends at `step_end[node]`.
"""

import numpy as np

from recidia.api import Array
from recidia_plugins.compiled import compiled

_LAST_BIN = 255
_ABREAST = 4
_ROWS_ABREAST = 16


@compiled
def bootstrap(person: Array, people: int, draws: int, seed: int) -> Array:
    """How often each row's person is drawn. The random numbers are SplitMix64's."""
    drawn, counts, state = (
        np.zeros(people, np.int32),
        np.empty(len(person), np.float64),
        np.uint64(seed << 32),
    )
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
    pooled: Array,
    tail: Array,
    min_leaf: int,
    features_tried: int,
    max_depth: int,
    seed: int,
) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    """`feature`, `cut`, `child`, `score` and `step_end` by node, then `step_period` and `step_risk`.

    `bins` is (features, rows), with rows in order of time. Those of weight 0 are passed over. A row's `period`
    counts the distinct event times up to its own, and `events_left` is the share of all events in each period or
    later. Once all its rows have left, a leaf's hazard follows the `pooled` one, with a step at each period in `tail`.
    """
    rows, observed, size = np.empty(len(weight), np.uint32), np.empty(len(weight), np.float64), 0
    for row in range(len(weight)):
        rows[size], observed[row] = row, weight[row] * event[row]
        size += weight[row] > 0
    most = 2 * (size // min_leaf) + 1
    feature, child, step_end = np.zeros(most, np.int32), np.zeros(most, np.int32), np.zeros(most, np.int32)
    start, stop, depth = np.zeros(most, np.int32), np.zeros(most, np.int32), np.zeros(most, np.int32)
    cut, score = np.zeros(most, np.uint8), np.zeros(most, np.float64)
    most_steps = size + 2 + (most // 2 + 1) * len(tail)
    step_period, step_risk = np.empty(most_steps, np.int32), np.empty(most_steps, np.float64)
    spare, periods = np.empty(size, np.uint32), np.empty(size + 1, np.uint32)
    at_risk, hazard = np.empty(len(events_left), np.float64), np.empty(len(events_left), np.float64)
    packed, histograms = np.empty(size, np.int64), np.zeros((_ABREAST, _LAST_BIN + 1), np.int64)
    candidates = np.zeros(len(bins) + _ABREAST, np.uint32)
    for place in range(len(bins)):
        candidates[place] = place
    stop[0], node, nodes, steps = size, 0, 1, 0
    while node < nodes:
        here = rows[start[node] : stop[node]]
        count, events = _nelson_aalen(here, period, observed, weight, periods, at_risk, hazard)
        best, tried = 0.0, 0
        if events > 0 and len(here) >= 2 * min_leaf and depth[node] < max_depth:
            bits = _pack(here, period, observed, weight, hazard, events, packed)
            for first in range(0, len(bins), _ABREAST):
                for place in range(first, min(first + _ABREAST, len(bins))):
                    seed = seed * 48271 % 2147483647
                    drawn = place + (seed * (len(bins) - place) >> 31)
                    candidates[drawn], candidates[place] = candidates[place], candidates[drawn]
                _tally(bins, candidates, first, here, packed, histograms)
                for lane in range(_ABREAST):
                    column = candidates[first + lane]
                    statistic, at = _best_cut(histograms, lane, last_bin[column], bits, min_leaf, len(here))
                    if statistic > 0 and tried < features_tried and first + lane < len(bins):
                        tried += 1
                        if statistic > best:
                            best, feature[node], cut[node] = statistic, column, at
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
            # Kaplan-Meier, since exp(−hazard) understates the risk where few are left or many tie.
            first, before, staying = steps, 0.0, 1.0
            for place in range(count, 0, -1):
                rise, before = hazard[periods[place]] - before, hazard[periods[place]]
                staying *= max(1 - rise, 0.0)
                step_period[steps], step_risk[steps] = periods[place], 1 - staying
                steps += rise > 0
            last, expected = periods[1], 0.0
            if len(tail) and last < tail[-1] and staying > 1e-12:
                for row in here:
                    expected += weight[row] * pooled[period[row]]
                ratio = (events + 1) / (expected + 1)
                for later in tail:
                    if later > last:
                        step_period[steps] = later
                        step_risk[steps] = 1 - staying * np.exp(ratio * (pooled[last] - pooled[later]))
                        steps += 1
            risk = 0.0
            for place in range(first, steps):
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
    rows: Array, period: Array, observed: Array, weight: Array, periods: Array, at_risk: Array, hazard: Array
) -> tuple[int, float]:
    """Fill the cumulative `hazard` in the rows' periods, and list those from `periods[1]` on, the last first.

    Returns how many periods and events there are.
    """
    staying = events = 0.0
    count, later = np.uint64(0), np.uint32(2**32 - 1)
    for back in range(len(rows)):
        row = rows[np.uint64(len(rows) - 1 - back)]
        own = np.uint32(period[row])
        staying += weight[row]
        events += observed[row]
        # Every row overwrites its period's sums, since ties would make a branch unpredictable.
        count, later = count + np.uint64(own != later), own
        periods[count], at_risk[own], hazard[own] = own, staying, events
    total = 0.0
    for place in range(np.int64(count), 0, -1):
        own = periods[place]
        total += (hazard[own] - (hazard[periods[place - 1]] if place > 1 else 0.0)) / at_risk[own]
        hazard[own] = total
    return int(np.int64(count)), events


@compiled
def _pack(
    rows: Array, period: Array, observed: Array, weight: Array, hazard: Array, events: float, packed: Array
) -> int:
    """Put a count of 1 and each row's shares of the observed and expected events in one integer.

    One addition then sums all three. Each share has the returned number of bits. Rounding the running sums, and
    not the shares, keeps the errors from adding up.
    """
    bits = 30
    while len(rows) >> 63 - 2 * bits:
        bits -= 1
    unit = ((1 << bits) - 2) / events
    seen = expected = 0.0
    before = 0
    for place in range(len(rows)):
        row = rows[place]
        seen += observed[row]
        expected += weight[row] * hazard[np.uint32(period[row])]
        running = (int(unit * seen) << bits) + int(unit * expected)
        packed[place], before = (1 << 2 * bits) + running - before, running
    return bits


@compiled
def _tally(bins: Array, candidates: Array, first: int, rows: Array, packed: Array, histograms: Array) -> None:
    """Sum `packed` by bin for four candidates abreast, so that no addition need wait for the one before."""
    a, b, c, d = candidates[first], candidates[first + 1], candidates[first + 2], candidates[first + 3]
    for place in range(len(rows)):
        row, value = rows[place], packed[place]
        histograms[0, bins[a, row]] += value
        histograms[1, bins[b, row]] += value
        histograms[2, bins[c, row]] += value
        histograms[3, bins[d, row]] += value


@compiled
def _best_cut(
    histograms: Array, lane: int, last_bin: int, bits: int, min_leaf: int, rows: int
) -> tuple[float, int]:
    """The largest log-rank statistic `(O − E)² (1/E + 1/(D − E))`, in a unit of the node's own, and its cut.

    Leaves that histogram empty.
    """
    events, best, left, cut, previous = (1 << bits) - 2, 0.0, 0, 0, 0
    for level in range(last_bin + 1):
        here = histograms[lane, level]
        if here:
            observed, expected = left >> bits & (1 << bits) - 1, left & (1 << bits) - 1
            valid = (min_leaf <= left >> 2 * bits) & (left >> 2 * bits <= rows - min_leaf)
            valid &= (expected > 1) & (expected < events - 1)
            # The floor lets a node split where no single cut helps, as in a pure interaction.
            statistic = ((observed - expected) ** 2 + 1e-9) / (expected * (events - expected) + 1) * valid
            cut = (previous + level - 1) // 2 if statistic > best else cut
            best, left, previous = max(best, statistic), left + here, level
            histograms[lane, level] = 0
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
