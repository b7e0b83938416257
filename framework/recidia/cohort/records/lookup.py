"""Finds millions of ids among the data's, several times faster than the hash tables of pandas and Arrow."""

from functools import reduce
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recidia.arrays import Array
from recidia.cohort.records.blocks import in_blocks
from recidia.cohort.records.timeline import NOBODY

Ids: TypeAlias = pa.Array | pa.ChunkedArray  # a long file's are in pieces, which are slow to join
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplicative hash
_FIRST_BYTES = np.array([256**count - 1 for count in range(9)], dtype=np.uint64)
_LONGEST = 64  # bytes


def in_one_piece(ids: Ids) -> pa.Array:
    if isinstance(ids, pa.Array):
        return ids
    return ids.chunk(0) if ids.num_chunks == 1 else ids.combine_chunks()


def positions(ids: Ids, among: pa.Array) -> Array:
    """Each id's position among others, or `NOBODY`. Both are `int64`, or both `large_string`."""
    if not len(among):
        return np.full(len(ids), NOBODY, dtype=np.int32)
    if ids.type == pa.int64():
        own = np.asarray(among)
        low, high = int(own.min()) - 1, int(own.max()) + 1
        is_dense = high - low < 8 * len(own) and max(-low, high) < 2**62
        found = _by_offset(ids, own, low, high) if is_dense else _by_hash(ids, among, 1)
    elif (longest := pc.max(pc.binary_length(among)).as_py()) < _LONGEST:
        found = _by_hash(ids, among, longest // 8 + 1)  # with a byte to spare, in which longer ids differ
    else:
        found = np.array(pc.index_in(ids, among).fill_null(NOBODY))
    if ids.null_count:
        found[np.asarray(ids.is_null())] = NOBODY
    return found


def _by_offset(ids: pa.Array, own: Array, low: int, high: int) -> Array:
    table = np.full(high - low + 1, NOBODY, dtype=np.int32)
    table[own - low] = np.arange(len(own))
    return in_blocks(lambda block: table.take(_numbers(ids[block]) - low, mode="clip"), len(ids), np.int32)


def _by_hash(ids: Ids, among: pa.Array, width: int) -> Array:
    """Open addressing: an id lies in its hash's slot, or in the next that was free."""
    own, bits = _words(among, width), (4 * len(among)).bit_length()
    table = np.full(1 << bits, NOBODY, dtype=np.int32)
    waiting, slots = np.arange(len(among)), _slots(own, bits)
    while len(waiting):
        free = table[slots] == NOBODY
        table[slots[free]] = waiting[free]
        lost = _differ(own.take(table[slots], axis=0), own.take(waiting, axis=0))
        waiting, slots = waiting[lost], (slots[lost] + 1) % len(table)

    def find(words: Array, slots: Array) -> Array:
        found = table.take(slots)
        other = np.flatnonzero(_differ(own.take(found, axis=0), words) & (found != NOBODY))
        if len(other):
            found[other] = find(words.take(other, axis=0), (slots[other] + 1) % len(table))
        return found

    def find_block(block: slice) -> Array:
        words = _words(in_one_piece(ids[block]), width)
        return find(words, _slots(words, bits))

    return in_blocks(find_block, len(ids), np.int32)


def _differ(words: Array, others: Array) -> Array:
    return np.asarray(reduce(np.logical_or, (words != others).T))


def _numbers(ids: pa.Array) -> Array:
    return np.asarray(ids.fill_null(0) if ids.null_count else ids)


def _words(ids: pa.Array, width: int) -> Array:
    """Each id as a row of 64-bit numbers: its value, or its bytes filled up with zeros."""
    if ids.type == pa.int64():
        return _numbers(ids).view(np.uint64)[:, None]
    ends = np.frombuffer(ids.buffers()[1], np.int64)[ids.offset :][: len(ids) + 1]
    text = bytes((ids.buffers()[2] or b"")[ends[0] : ends[-1]]) + bytes(8 * width)
    from_each_byte = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    begins: Array | slice = ends[:-1] - ends[0]
    lengths = np.diff(ends)
    if lengths[0] and (lengths == lengths[0]).all():  # the usual case, which needs no look-up for each id
        begins, lengths = slice(0, ends[-1] - ends[0], lengths[0]), lengths[0]
    words = np.empty((len(ids), width), dtype=np.uint64)
    for word, at in zip(words.T, range(0, 8 * width, 8), strict=True):
        np.bitwise_and(from_each_byte[at:][begins], _FIRST_BYTES.take(lengths - at, mode="clip"), out=word)
    return words


def _slots(words: Array, bits: int) -> Array:
    mixed = np.zeros(len(words), dtype=np.uint64)
    for word in words.T:
        mixed = (mixed ^ word) * _GOLDEN
        mixed ^= mixed >> np.uint64(32)
    return (mixed * _GOLDEN >> np.uint64(64 - bits)).view(np.int64)
