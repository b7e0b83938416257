"""The groups of an audit, and which of them can be published side by side.

A rate in a group is a sum over its people, so a reader can add and subtract published groups: everyone less the
large groups is the small one, and a race less its men is its women. Groups are therefore admitted, largest
first, only while no such combination describes fewer than `min_group` people.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse

from recidia.arrays import Array
from recidia.audit.words import joined
from recidia.stats.bins import by_code

EVERYONE = "everyone"
_SMALLER = "smaller groups"
_MOST_NAMED = 3
_TINY = 1e-7


class Group(NamedTuple):
    """`members` are positions among the rows that were grouped. `pooled` counts the groups that it stands for.

    Examples
    --------
    >>> Group("sex", "F", np.array([0, 3])).pooled
    1
    """

    column: str
    name: str
    members: Array
    pooled: int = 1


class Groups:
    """Everyone, and then each column's groups with its reference first. A diagnostic has `context.groups(rows)`.

    Examples
    --------
    >>> race = pd.Categorical(["White"] * 60 + ["Black"] * 40 + ["Samoan"], ["White", "Black", "Samoan"])
    >>> [group.name for group in Groups.of({"race": race}, person=np.arange(101), min_group=10)]
    ['everyone', 'White', 'Black and smaller groups']
    """

    def __init__(self, groups: Iterable[Group], person: Array, min_group: int) -> None:
        self._groups, self._person, self._min_group = list(groups), person, min_group
        self._counted: dict[bytes, Array] = {}

    @classmethod
    def of(cls, labels: Mapping[str, pd.Categorical], person: Array, min_group: int) -> "Groups":
        """In each column, the groups that cannot be published alone are pooled as one."""
        everyone = Group("", EVERYONE, np.arange(len(person)))
        found = [
            Group(column, str(values.categories[code]), members)
            for column, values in labels.items()
            for code, members in by_code(values.codes)
        ]
        admitted, groups = cls([everyone, *found], person, min_group).denominators()[1:] > 0, [everyone]
        for column in labels:
            own = [
                (group, alone) for group, alone in zip(found, admitted, strict=True) if group.column == column
            ]
            groups += [group for group, alone in own if alone]
            if rest := [group for group, alone in own if not alone]:
                named = [group.name for group in rest if len(np.unique(person[group.members])) >= min_group]
                members = np.sort(np.concatenate([group.members for group in rest]))
                others = _SMALLER if len(named) <= _MOST_NAMED else f"{len(rest) - _MOST_NAMED} other groups"
                name = joined([*named[:_MOST_NAMED], *[others] * (len(named[:_MOST_NAMED]) < len(rest))])
                groups.append(Group(column, name, members, len(rest)))
        return cls(groups, person, min_group)

    def __iter__(self) -> Iterator[Group]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)

    def with_subgroups(self, members: Mapping[str, Array]) -> "Groups":
        """These groups and then further sets of people, which may overlap and which give way to the groups."""
        further = [Group("", name, rows) for name, rows in members.items()]
        return Groups([*self, *further], self._person, self._min_group)

    def denominators(self, *among: Array) -> Array:
        """For `Exhibit.people`: how many people a figure for each group would describe.

        Each mask in `among` marks people that the figure tells of, such as those who had the event, and the fewest
        count. It is 0 for a group that is too small, or whose figure would reveal too few people's by subtraction.
        """
        fewest = np.min([self._people(mask) for mask in among or (np.ones(len(self._person), bool),)], axis=0)
        return np.where(np.isfinite(fewest), fewest, 0).astype(int)

    def _people(self, mask: Array) -> Array:
        """Infinite for a group with nobody in the mask, since nothing can be told of them."""
        if (key := np.packbits(mask).tobytes()) not in self._counted:
            person = self._person[mask]
            # A person's rows share one count, so no set of rows is credited with more people than it has.
            people = np.bincount(
                self._cells[mask], 1 / np.bincount(person)[person], self._membership.shape[0]
            )
            sizes = np.ceil(self._membership.T @ people - _TINY)
            self._counted[key] = np.where(sizes > 0, sizes * self._admitted(people, sizes), np.inf)
        return self._counted[key]

    @cached_property
    def _cells(self) -> Array:
        """One code for rows that belong to all the same groups."""
        key = np.zeros(len(self._person), np.uint64)
        marks = np.random.default_rng(0).integers(2**64, size=len(self), dtype=np.uint64)
        for group, mark in zip(self, marks, strict=True):
            key[group.members] ^= mark
        return pd.factorize(key)[0]

    @cached_property
    def _membership(self) -> sparse.csc_array:
        cells = [pd.unique(self._cells[group.members]) for group in self]
        starts = np.cumsum([0, *map(len, cells)])
        shape = self._cells.max(initial=0) + 1, len(self)
        return sparse.csc_array((np.ones(starts[-1]), np.concatenate(cells), starts), shape)

    def _admitted(self, people: Array, sizes: Array) -> Array:
        admitted: Array = np.arange(len(self)) == 0
        if sizes[0] < self._min_group:
            return np.zeros(len(self), bool)
        if self._min_group == 1 or people[people > 0].min() >= self._min_group:
            return np.ones(len(self), bool)

        def admit(batch: Array) -> None:
            trial = np.append(np.flatnonzero(admitted), batch)
            if not _reveals_few(self._membership[:, trial], people, self._min_group):
                admitted[batch] = True
            elif len(batch) > 1:
                for half in np.array_split(batch, 2):
                    admit(half)

        # Crossed groups give way to plain ones, subgroups to both, and any group to its column's reference.
        columns = pd.Series([group.column for group in self])
        crossings = np.where(columns == "", np.inf, columns.str.count(" × "))
        order = np.lexsort((-sizes, columns.duplicated(), pd.factorize(columns)[0], crossings))
        admit(order[(order > 0) & (sizes[order] >= self._min_group)])
        return admitted


def _reveals_few(membership: sparse.csc_array, people: Array, min_group: int) -> bool:
    """Whether sums and differences of the groups single out fewer than `min_group` people.

    In a regression on the groups' indicators, each of k people who can be singled out has a leverage of at least
    1/k. So only cells of high leverage are searched for a combination that is zero everywhere else.
    """
    values, vectors = linalg.eigh((membership.T @ (sparse.diags_array(people) @ membership)).toarray())
    whitening = vectors[:, values > _TINY] / np.sqrt(values[values > _TINY])
    leverage_bound = (membership @ np.linalg.norm(whitening, axis=1)) ** 2
    cells = np.flatnonzero((people > 0) & (people < min_group) & (leverage_bound > 1 / min_group))
    basis = membership[cells] @ whitening
    high = np.square(basis).sum(axis=1) > 1 / min_group
    if not high.any():
        return False
    counts = people[cells[high]]
    left, singular, _ = linalg.svd(basis[high] * np.sqrt(counts)[:, None], full_matrices=False)
    confined = left[:, singular > 1 - _TINY]
    if not confined.size:
        return False
    pivots = linalg.qr(confined.T, mode="r", pivoting=True)[1][: confined.shape[1]]
    sparsest = np.abs(confined @ linalg.inv(confined[pivots])) > 1e-5
    return bool((counts @ sparsest < min_group - 1 + _TINY).any())
