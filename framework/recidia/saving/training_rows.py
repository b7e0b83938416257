"""Recognises a model's training rows in a later file, without giving them away.

A digest of each row would not do: ids run in sequence and features take few values, so trying them all would
recover every row. The digests are therefore encrypted, under a key that only a run of several training rows
unlocks. Where a file has no such run, a sieve serves. It passes every training row and a quarter of all other
rows, which shows an overlap in bulk and says little about any one guess.
"""

import hashlib
from math import ceil, log

import numpy as np
import pandas as pd
import pyarrow as pa
from attrs import frozen
from numpy.lib.stride_tricks import sliding_window_view
from pyarrow.compute import sort_indices
from scipy.special import bdtrc, entr

from recidia.arrays import Array
from recidia.cohort.dataset import Dataset
from recidia.levels import level_key

_PASSED_BY_CHANCE = 0.25
_SIGNIFICANCE = 0.001
# A run is long enough to take this many bits of guessing from someone who knows the ids.
_GUESSED_BITS = 56
_SHORTEST_RUN = 3
# With fewer kinds of row than this, the sieve would show a person's, and a model has nothing to memorise.
_FEWEST_BITS = 4
_MOST_LOCKS = 4_000
_KEY_BYTES = 16


@frozen(eq=False)
class Overlap:
    """`rows` marks every training row. Unless `exact`, it also marks a random quarter of the others."""

    rows: Array
    exact: bool


@frozen(eq=False)
class TrainingRows:
    """`chance` is the share of new people who pass the `sieve`. Each of `locks` hides the key behind one run."""

    sieve: Array
    chance: float
    run: int
    stride: int
    locks: Array
    sealed: bytes

    @classmethod
    def of(cls, data: Dataset, columns: list[str], rows: Array | slice = slice(None)) -> "list[TrainingRows]":
        """One for these rows of the data, or none if they are too much alike to be recognised in safety."""
        values = _values(data, columns).iloc[rows]
        bits = sum(_entropy(column) for _, column in values.items())
        if bits < _FEWEST_BITS:
            return []
        digests, order = _digests(None if data.ids is None else data.ids.iloc[rows], values)
        distinct, copies = np.unique(digests, return_counts=True)
        sieve = np.zeros(8 * ceil(len(distinct) / -log(1 - _PASSED_BY_CHANCE) / 8), dtype=bool)
        sieve[distinct % len(sieve)] = True
        # Without ids, a new person may well have the values of an earlier one (Good and Turing's estimate).
        repeated = 0.0 if data.ids is not None else 1 - (copies == 1).sum() / len(digests)
        chance = repeated + (1 - repeated) * sieve.mean()
        run = max(_SHORTEST_RUN, ceil(_GUESSED_BITS / (bits + np.log2(_PASSED_BY_CHANCE))))
        stride = ceil(len(distinct) / _MOST_LOCKS)
        key = hashlib.blake2b(distinct.tobytes(), digest_size=_KEY_BYTES).digest()
        locks = {check + _xor(key, pad) for check, pad in _runs(_once(digests[order]), run, stride)}
        packed = np.frombuffer(b"".join(sorted(locks)), np.uint8).reshape(-1, 2 * _KEY_BYTES)
        return [cls(np.packbits(sieve), float(chance), run, stride, packed, _crypt(distinct.tobytes(), key))]

    def find(self, data: Dataset, columns: list[str]) -> Overlap | None:
        """None where the data show no sign of training rows."""
        digests, order = _digests(data.ids, _values(data, columns))
        sieve = np.unpackbits(self.sieve).astype(bool)
        passed = sieve[digests % len(sieve)]
        locks = {lock[:_KEY_BYTES]: lock[_KEY_BYTES:] for lock in map(bytes, self.locks)}
        for check, pad in _runs(_once(digests[order[passed[order]]]), self.run, self.stride):
            if check in locks:
                known = np.frombuffer(_crypt(self.sealed, _xor(locks[check], pad)), "<u8")
                return Overlap(np.isin(digests, known), exact=True)
        counted = passed if data.ids is None else passed[np.unique(digests, return_index=True)[1]]
        # `chance` is itself estimated where rows repeat, so it is given the benefit of the doubt.
        doubt = 0 if data.ids is not None else 1.5 / np.sqrt(len(self.sealed) / 8)
        is_clear = bdtrc(counted.sum() - 1, len(counted), min(self.chance + doubt, 1)) < _SIGNIFICANCE
        return Overlap(passed, exact=False) if is_clear else None


def _values(data: Dataset, columns: list[str]) -> pd.DataFrame:
    """The start and the features, as numbers that are the same from any kind of file."""
    values = [] if data.start_days is None else [data.start_days]
    for _, cells in data.columns(columns).items():
        if isinstance(cells.dtype, pd.CategoricalDtype):
            keys = np.array([*map(level_key, cells.cat.categories), ""], dtype=object)
            values.append(pd.util.hash_array(keys)[cells.cat.codes.to_numpy()])
        else:
            values.append(np.nan_to_num(cells.to_numpy(np.float32), nan=-np.inf, neginf=-np.inf) + 0)
    return pd.DataFrame(dict(enumerate(values)), index=pd.RangeIndex(len(data)))


def _entropy(column: pd.Series) -> float:
    return float(entr(column.iloc[:20_000].value_counts(normalize=True).to_numpy()).sum() / log(2))


def _digests(ids: pd.Series | None, values: pd.DataFrame) -> tuple[Array, Array]:
    """A number for each row, and the order in which rows make runs: by id, or else as in the file."""
    if ids is None:
        return pd.util.hash_pandas_object(values, index=False).to_numpy("<u8"), np.arange(len(values))
    # A spreadsheet drops an id's leading zeros, and a frame with gaps adds a decimal point.
    ids = ids.astype("string[pyarrow]").fillna("").str.replace(r"^[\s0]+|(\.0)?\s*$", "", regex=True)
    digests = pd.util.hash_pandas_object(values.assign(id=ids.array), index=False, categorize=False).to_numpy(
        "<u8"
    )
    keys = pa.table({"length": ids.str.len(), "id": ids, "digest": digests})
    return digests, sort_indices(keys, [(name, "ascending") for name in keys.column_names]).to_numpy()


def _once(digests: Array) -> Array:
    """Without a row that repeats the one before, which would add nothing to a guess."""
    return np.asarray(digests[np.diff(digests, prepend=~digests[:1]) != 0])


def _runs(digests: Array, length: int, stride: int) -> list[tuple[bytes, bytes]]:
    """For about one run in `stride`: what recognises it, and what hides the key."""
    if len(digests) < length:
        return []
    runs = sliding_window_view(digests, length)
    chosen = runs[runs.sum(axis=1) % stride == 0]
    hashes = (hashlib.blake2b(run.tobytes(), digest_size=2 * _KEY_BYTES).digest() for run in chosen)
    return [(hashed[:_KEY_BYTES], hashed[_KEY_BYTES:]) for hashed in hashes]


def _crypt(content: bytes, key: bytes) -> bytes:
    return _xor(content, hashlib.shake_256(key).digest(len(content)))


def _xor(one: bytes, other: bytes) -> bytes:
    return (np.frombuffer(one, np.uint8) ^ np.frombuffer(other, np.uint8)).tobytes()


def cohort_hash(X: pd.DataFrame, event: Array) -> str:
    """The same for the same cases, in any order and from any kind of file."""
    rows = pd.util.hash_pandas_object(
        pd.concat([X.reset_index(drop=True), pd.Series(event)], axis=1), index=False
    )
    return f"{int(rows.to_numpy().sum()):016x}"
