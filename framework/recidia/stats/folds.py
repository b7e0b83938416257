"""Random splits that keep the event rate even and each person's rows together."""

from collections.abc import Sequence

import numpy as np

from recidia.arrays import Array

Seed = int | Sequence[int] | np.random.SeedSequence | np.random.Generator | None


def _shuffled_people(event: Array, groups: Array | None, seed: Seed) -> tuple[Array, Array, int]:
    """Each row's person, the people in random order with those who had an event first, and their number."""
    person = np.arange(len(event)) if groups is None else np.unique(groups, return_inverse=True)[1]
    had_event = np.bincount(person, event) > 0
    order = np.random.default_rng(seed).permutation(len(had_event))
    return person, order[np.argsort(~had_event[order], kind="stable")], int(had_event.sum())


def stratified_folds(event: Array, groups: Array | None, folds: int, seed: Seed) -> list[tuple[Array, Array]]:
    """Training and test rows for each of `folds` folds.

    Examples
    --------
    >>> event = np.array([1, 1, 0, 0, 0, 0])
    >>> [event[test].tolist() for train, test in stratified_folds(event, None, folds=2, seed=0)]
    [[1, 0, 0], [1, 0, 0]]
    """
    person, order, _ = _shuffled_people(event, groups, seed)
    fold_of = np.empty(len(order), dtype=np.int32)
    fold_of[order] = np.arange(len(order)) % folds
    assigned = fold_of[person]
    return [(np.flatnonzero(assigned != fold), np.flatnonzero(assigned == fold)) for fold in range(folds)]


def stratified_holdout(
    event: Array, groups: Array | None, test_size: float, seed: Seed
) -> tuple[Array, Array]:
    """Training and test rows, with the share `test_size` of the people held out.

    Examples
    --------
    >>> event = np.repeat([1, 0], [20, 80])
    >>> train, test = stratified_holdout(event, None, test_size=0.25, seed=0)
    >>> len(test), int(event[test].sum())
    (25, 5)
    """
    person, order, with_event = _shuffled_people(event, groups, seed)
    events_held = round(with_event * test_size)
    others_held = round(len(order) * test_size) - events_held
    held = np.zeros(len(order), dtype=bool)
    held[order[:events_held]] = held[order[with_event : with_event + others_held]] = True
    return np.flatnonzero(~held[person]), np.flatnonzero(held[person])
