"""Everyone's records in one sorted array, in which a person's records up to any day are a slice."""

import numpy as np
from attrs import evolve, frozen

from recidia.arrays import Array
from recidia.cohort.records.blocks import in_blocks

NOBODY = -1
_CELLS = 1 << 18  # looked at in one step of a search


@frozen(eq=False)
class Timeline:
    """Records in order of person and day.

    Attributes
    ----------
    keys
        Each record's person and day as one rising number: `person * span + day - origin`.
    records
        Each record's position in its table.
    """

    keys: Array
    records: Array
    origin: float
    span: int

    @classmethod
    def of(cls, person: Array, day: Array) -> "Timeline":
        """Sort the records. Those of `NOBODY`, and those whose day is NaN, are left out."""
        first, last = (extreme.reduce(day, initial=np.nan) for extreme in (np.fmin, np.fmax))
        origin, span = (0.0, 1) if np.isnan(first) else (float(first) - 1, int(last - first) + 2)
        size, bits = len(day), len(day).bit_length()

        def key(block: slice) -> Array:
            return np.fmax(person[block] * float(span) + (day[block] - origin), NOBODY).astype(np.int64)

        if ((int(person.max(initial=0)) + 1) * span).bit_length() + bits < 64:
            # Sorting numbers that carry their position is several times quicker than argsort.
            keys = in_blocks(lambda block: key(block) << bits | np.r_[block], size, np.int64)
            keys.sort()
            records = in_blocks(lambda block: keys[block] & (1 << bits) - 1, size, np.int32)
            keys >>= bits
        else:
            keys = key(slice(size))
            records = keys.argsort()
            keys = keys[records]
        unused = keys.searchsorted(0)
        return cls(keys[unused:], records[unused:], origin, span)

    def __len__(self) -> int:
        return len(self.keys)

    def only(self, chosen: Array | None) -> "Timeline":
        """The records that a mask over the table picks."""
        if chosen is None:
            return self
        kept = np.flatnonzero(in_blocks(lambda block: chosen.take(self.records[block]), len(self), bool))
        return evolve(self, keys=self.keys.take(kept), records=self.records.take(kept))

    def ties(self) -> tuple[Array, Array]:
        """The records that share their person and day with another, and a number for each such group."""
        repeats = np.zeros(len(self) + 1, dtype=bool)
        repeats[1:-1] = self.keys[1:] == self.keys[:-1]
        tied = np.flatnonzero(repeats[1:] | repeats[:-1])
        return self.records.take(tied), np.cumsum(~repeats.take(tied), dtype=np.int32)

    def key(self, person: Array, day: Array | float) -> Array:
        """A day outside those of the records counts as the day before the first, or as the last."""
        return np.asarray(person * self.span + np.clip(day - self.origin, 0, self.span - 1).astype(np.int64))

    def after(self, person: Array, day: Array | float) -> Array:
        """The position that follows each person's records up to that day. It is quickest with people in order."""
        keys = self.key(person, day)

        def find(block: slice) -> Array:  # within the stretch that a block spans, which stays in the cache
            low, high = self.keys.searchsorted([keys[block].min(), keys[block].max() + 1])
            return np.asarray(low + self.keys[low:high].searchsorted(keys[block], side="right"))

        return in_blocks(find, len(keys), np.int64)

    def days(self, positions: Array) -> Array:
        """The day at each position, and NaN for `NOBODY`."""
        if not len(self):
            return np.full(len(positions), np.nan)
        return np.where(positions == NOBODY, np.nan, self.keys[positions] % self.span + self.origin)

    def search(self, low: Array, high: Array, day: Array, seen: "Seen | None", last: bool = False) -> Array:
        """In each slice, the position of the first (or last) record that counts on `day`, or else `NOBODY`."""
        if seen is None:
            return np.where(low < high, high - 1 if last else low, NOBODY)
        found, rows, tried = np.full(len(low), NOBODY), np.flatnonzero(low < high), 0
        while len(rows):
            steps = tried + np.arange(max(1, min(_CELLS // len(rows), tried)))
            lowest, highest = low[rows, None], high[rows, None] - 1
            positions = np.clip(highest - steps if last else lowest + steps, lowest, highest)
            counts = seen.on(self.records[positions], day[rows, None])
            hit = counts.any(axis=1)
            found[rows[hit]] = positions[hit, counts[hit].argmax(axis=1)]
            tried += len(steps)
            rows = rows[~hit & (high[rows] - low[rows] > tried)]
        return found


@frozen(eq=False)
class Seen:
    """For each record of a table, the day from which it counts, and the day from which it no longer does."""

    since: Array
    until: Array | None = None

    def on(self, records: Array, day: Array) -> Array:
        """NaN is a day that never comes."""
        begun = self.since[records] <= day
        return np.asarray(begun if self.until is None else begun & ~(self.until[records] <= day))
