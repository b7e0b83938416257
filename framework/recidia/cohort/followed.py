"""Rows of the data with their outcome, as they pass from one step of building a cohort to the next."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from attrs import evolve, field, frozen

from recidia.arrays import Array, Level
from recidia.errors import RecidiaError
from recidia.io.table import Table
from recidia.observed import Observed

MOST_ROWS = 10_000_000


@frozen(eq=False)
class Outcomes:
    """Positions in the data, which may repeat, and what happened to each.

    Attributes
    ----------
    start
        The day on which the row's time starts, counted from 1970.
    causes
        By cause code, the value that the data have for it.
    landmark, first
        The time from which the row is predicted, and the position in the data of its follow-up's first slice.
    derived
        With landmarks, the derived columns as they stood at each.
    """

    rows: Array
    observed: Observed
    start: Array | None = None
    causes: Mapping[int, Level] = field(factory=dict)
    landmark: Array | None = None
    first: Array | None = None
    derived: Table | None = None

    def take(self, chosen: Array) -> "Outcomes":
        parts = {name: getattr(self, name) for name in ("rows", "start", "landmark", "first")}
        taken = {name: part[chosen] for name, part in parts.items() if part is not None}
        derived = None if self.derived is None else self.derived.take(chosen)
        return evolve(self, observed=self.observed.take(chosen), derived=derived, **taken)

    def of_people(self, person: Array | None) -> "Outcomes":
        """With these people, numbered from 0, or with none if nobody has two rows."""
        if person is not None:
            codes, distinct = pd.factorize(person)
            person = codes if len(distinct) < len(codes) else None
        return evolve(self, observed=evolve(self.observed, person=person))

    @property
    def people(self) -> Array:
        """Each row's person."""
        return np.arange(len(self.rows)) if self.observed.person is None else self.observed.person


def copies(counts: Array, cause: str, advice: str) -> tuple[Array, Array]:
    """Each position as often as its count says, and the number of each copy."""
    if (total := counts.sum(dtype=float)) > MOST_ROWS:
        raise RecidiaError(f"{cause} would make {total:,.0f} rows, and the limit is {MOST_ROWS:,}. {advice}")
    counts = counts.astype(np.int64)
    positions = np.repeat(np.arange(len(counts)), counts)
    return positions, np.arange(len(positions)) - (np.cumsum(counts) - counts)[positions]
