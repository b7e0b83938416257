"""Finds features that look recorded after the outcome: they predict it better than anything known before can."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import bdtr, ndtri

from recidia.arrays import Array

_BINS = 20
_ROWS_FOR_EDGES = 20_000
_FALSE_ALARMS = 1e-3
# A cell is pure when one outcome has under a twentieth of its overall share there.
_PURITY = 20
_ODDS_RATIO = 25
_HONEST_ODDS_RATIO = 5
_IMPLAUSIBLE_AUC = 0.9
# For a column that is blank or not, and for one value against the rest: the odds ratio and AUC beyond belief.
_BLANKS_SPLIT, _VALUE_SPLIT = (20, 0.6), (50, 0.8)
_NO_EVENT, _EVENT, _UNKNOWN = range(3)


@frozen
class Giveaway:
    """A suspect column. `reason` is a clause such as "nobody for whom it is missing had the event"."""

    column: str
    reason: str


def giveaways(
    X: pd.DataFrame, labels: Array, weights: Array | None = None, min_group: int = 10
) -> list[Giveaway]:
    """The columns whose values or missingness give the outcome away.

    Parameters
    ----------
    X
        Numeric and Categorical columns, as in a `Dataset`.
    labels, weights
        As from `Observed.at`. A weight of 0 marks an unknown outcome.
    min_group
        No reason describes fewer people.

    Examples
    --------
    >>> event = np.arange(200) % 2
    >>> giveaways(pd.DataFrame({"new_sentence": np.where(event, 12, np.nan)}), event)[0].reason
    'nobody for whom it is missing had the event'
    """
    labels = np.asarray(labels, dtype=np.intp)
    outcome = labels if weights is None else np.where(weights > 0, labels, _UNKNOWN)
    if not ((outcome == _EVENT).any() and (outcome == _NO_EVENT).any()):
        return []
    slot = 3 * np.random.default_rng(0).integers(2, size=len(labels)) + outcome
    found = []
    for column in X.columns:
        codes, names, ordered = _cells(X[column])
        index, shape = 6 * codes + slot, (len(names) + 1, 2, 3)
        counts = np.bincount(index, minlength=6 * shape[0]).reshape(shape)
        weighted = counts if weights is None else np.bincount(index, weights, 6 * shape[0]).reshape(shape)
        people = counts.sum(axis=1)
        chance = _FALSE_ALARMS / (len(X.columns) * 2 * len(people))
        reason = (
            _pure_cell(people, names, ordered, chance, min_group)
            or _lopsided(people, names, chance, min_group)
            or _separation(weighted, people.sum(axis=0), ordered)
        )
        if reason:
            found.append(Giveaway(str(column), reason))
    return found


def _cells(values: pd.Series) -> tuple[Array, list[str], bool]:
    """Each row's cell (0 is missing), the name of each other cell's lowest value, and whether they are ordered."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        names = [repr(str(level)) for level in values.cat.categories]
        return values.cat.codes.to_numpy(np.intp) + 1, names, bool(values.cat.ordered)
    numbers = values.to_numpy(dtype=float)
    missing = np.isnan(numbers)
    present = numbers[~missing]
    sample = np.sort(present[:: len(present) // _ROWS_FOR_EDGES + 1])
    edges = distinct = np.unique(sample)
    if len(distinct) > _BINS:
        edges, repeats = np.unique(sample[np.arange(_BINS) * len(sample) // _BINS], return_counts=True)
        # A common value, such as 0, gets a cell to itself.
        after = np.searchsorted(distinct, edges[repeats > 1], side="right")
        edges = np.union1d(edges, distinct[after[after < len(distinct)]])
    codes = np.where(missing, 0, np.searchsorted(edges[1:], numbers, side="right") + 1)
    return codes, [f"{edge:g}" for edge in edges] or ["any value"], True


def _contrasts(people: Array, names: list[str], ordered: bool) -> Iterator[tuple[str, Array, Array]]:
    """Sets of people, as counts by outcome, each with the people to whom it is compared."""
    present = people[1:].sum(axis=0)
    yield "missing", people[0], present
    yield "filled in", present, people[0]
    used = np.flatnonzero(people[1:].any(axis=1))
    cells, names = people[1:][used], [names[cell] for cell in used]
    if ordered and len(cells) > 2:
        # A strong, honest predictor has pure ends too, but it reaches them gradually.
        below = np.cumsum(cells, axis=0)
        for cut in range(1, len(cells)):
            yield f"{names[cut]} or more", present - below[cut - 1], cells[cut - 1]
            yield f"below {names[cut]}", below[cut - 1], cells[cut]
    else:
        for cell in np.argsort(-cells.sum(axis=1))[: 10 * _BINS]:
            yield names[cell], cells[cell], present - cells[cell]
            yield f"other than {names[cell]}", present - cells[cell], cells[cell]


def _pure_cell(people: Array, names: list[str], ordered: bool, chance: float, min_group: int) -> str | None:
    overall = people.sum(axis=0).tolist()
    for where, *sets in _contrasts(people, names, ordered):
        cell, others = (counts.tolist() for counts in sets)
        # Unknown outcomes count against a cell of events: short follow-up alone leaves only events known.
        for who, rare, usual in (
            ("nobody", [_EVENT], _NO_EVENT),
            ("everybody", [_NO_EVENT, _UNKNOWN], _EVENT),
        ):
            exceptions, elsewhere, in_all = (sum(c[k] for k in rare) for c in (cell, others, overall))
            size, compared = exceptions + cell[usual], elsewhere + others[usual]
            if size < min_group or exceptions / size > in_all / (in_all + overall[usual]) / _PURITY:
                continue
            odds_ratio = (
                (cell[usual] + 0.5) * (elsewhere + 0.5) / ((exceptions + 0.5) * (others[usual] + 0.5))
            )
            expected = (exceptions + elsewhere) / (size + compared)
            if odds_ratio >= _ODDS_RATIO and bdtr(exceptions, size, expected) < chance:
                return f"{'almost ' if exceptions else ''}{who} for whom it is {where} had the event"
    return None


def _lopsided(people: Array, names: list[str], chance: float, min_group: int) -> str | None:
    """A later charge is recorded for most who had the event, and for a few others, so that no cell is pure."""
    overall, commonest = people.sum(axis=0), people[1:].sum(axis=1).argmax()
    for where, cell, (least_ratio, least_auc) in (
        ("filled in", overall - people[0], _BLANKS_SPLIT),
        (names[commonest], people[1 + commonest], _VALUE_SPLIT),
    ):
        table = np.array([cell, overall - cell])
        others, events = table[:, _NO_EVENT].copy(), table[:, _EVENT]
        shares = events[0] / events.sum(), others[0] / others.sum()
        # As for a pure cell, unknown outcomes count against the side that looks like events.
        others[int(shares[0] < shares[1])] += table[int(shares[0] < shares[1]), _UNKNOWN]
        counts = np.array([events, others]) + 0.5
        log_ratio = np.sign(shares[0] - shares[1]) * np.log(
            counts[0, 0] * counts[1, 1] / counts[0, 1] / counts[1, 0]
        )
        surely = log_ratio + ndtri(chance) * np.sqrt((1 / counts).sum()) > np.log(_HONEST_ODDS_RATIO)
        large = log_ratio >= np.log(least_ratio) and (1 + abs(shares[0] - shares[1])) / 2 >= least_auc
        if surely and large and min(events.sum(), others.sum(), *table.sum(axis=1)) >= min_group:
            return f"it is {where} for {shares[0]:.0%} of those who had the event and {shares[1]:.0%} of the others"
    return None


def _separation(weighted: Array, totals: Array, ordered: bool) -> str | None:
    """Ranks cells by their rate in one half of the rows and scores the other, so thin cells gain nothing."""
    known = weighted[..., :_UNKNOWN].astype(float)
    both = known.sum(axis=1)
    base = both[:, _EVENT].sum() / both.sum()
    rates = (known[..., _EVENT] + base) / (known.sum(axis=2) + 1)
    auc = _auc(known.reshape(-1, 2), rates[:, ::-1].ravel())
    if ordered and both[0].sum() < both.sum() / 2:
        auc = max(auc, 0.5 + abs(_auc(both[1:], np.arange(len(both) - 1)) - 0.5))
    error = np.sqrt((auc * (1 - auc) + 1 / totals[:_UNKNOWN].sum()) / totals[:_UNKNOWN].min())
    if auc - error < _IMPLAUSIBLE_AUC:
        return None
    return f"by itself it tells almost perfectly who had the event (AUC {auc:.2f})"


def _auc(cells: Array, scores: Array) -> float:
    rank = np.unique(scores, return_inverse=True)[1]
    without, with_event = (np.bincount(rank, cells[:, outcome]) for outcome in (_NO_EVENT, _EVENT))
    pairs = without.sum() * with_event.sum()
    return float(with_event @ (np.cumsum(without) - without / 2) / pairs) if pairs else 0.5
