"""Matches the ids in a table of records to the people of the data."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from attrs import frozen

from recidia.arrays import Array
from recidia.cohort.records.lookup import Ids, in_one_piece, positions
from recidia.cohort.records.timeline import NOBODY
from recidia.errors import RecidiaError, listed
from recidia.io.cells import MARKERS
from recidia.io.table import Table

_BLANKS = pa.array(["", *MARKERS], pa.large_string())


@frozen(eq=False)
class Matched:
    """Each record's id, and its person or `NOBODY`; how many have no id; and how many spell it otherwise."""

    ids: Ids
    person: Array
    blank: int
    respelled: int


@frozen(eq=False)
class People:
    """The data's distinct `ids`, and each row's position among them, or `NOBODY`."""

    ids: pa.Array
    of_row: Array

    @classmethod
    def of(cls, table: Table, name: str) -> "People":
        ids = _tidy(in_one_piece(read_ids(table, name)))
        named = ids.drop_null()
        # Looking the ids up among themselves gives one row to stand for each person.
        stands_for = positions(ids, named)
        is_used = np.bincount(stands_for + 1, minlength=len(named) + 1)[1:] > 0
        return cls(named.filter(is_used), np.append(np.cumsum(is_used) - 1, NOBODY)[stands_for])

    def __len__(self) -> int:
        return len(self.ids)

    def match(self, ids: Ids) -> Matched:
        """Ids match as they are written. Failing that, case and leading zeros are ignored, where that is safe."""
        if ids.type == self.ids.type == pa.int64():
            return Matched(ids, positions(ids, self.ids), ids.null_count, 0)
        own, written = self.ids.cast(pa.large_string()), ids.cast(pa.large_string())
        if ids.type == pa.int64():  # numbers cannot tell 007 from 7
            _refuse_clashes(own, np.ones(len(own), dtype=bool), "the data")
        person = positions(written, own)
        rest = np.flatnonzero(person == NOBODY)
        if not len(rest):
            return Matched(ids, person, 0, 0)
        encoded = _tidy(in_one_piece(written.take(rest))).dictionary_encode()
        others, codes = encoded.dictionary, np.asarray(encoded.indices.fill_null(-1))
        exact, loose = positions(others, own), positions(_plain(others), _plain(own))
        respelled = (exact == NOBODY) & (loose != NOBODY)
        person[rest] = np.append(exact, NOBODY)[codes]
        if respelled.any():
            _refuse_clashes(own, np.isin(np.arange(len(own)), loose[respelled]), "the data")
            as_in_data = own.filter(np.bincount(person + 1, minlength=len(own) + 1)[1:] > 0)
            spellings = pa.concat_arrays([others.filter(respelled), as_in_data])
            _refuse_clashes(spellings, np.arange(len(spellings)) < respelled.sum(), "this table")
            person[rest] = np.append(np.where(respelled, loose, exact), NOBODY)[codes]
        return Matched(ids, person, encoded.null_count, int(np.append(respelled, False)[codes].sum()))


def read_ids(table: Table, name: str) -> Ids:
    """Whole numbers or text, with nulls for blanks."""
    values = table.raw(name)
    if values.dtype.kind in "if" and not table.labels(name):
        numbers = in_one_piece(pa.array(values, from_pandas=True))
        try:
            return numbers.cast(pa.int64()) if values.dtype.kind == "i" else _whole(numbers, name)
        except pa.ArrowInvalid:  # fractions
            pass
    text = values if pd.api.types.infer_dtype(values) == "string" else table.text(name)
    return pa.array(text, pa.large_string(), from_pandas=True)


def _whole(numbers: pa.Array, name: str) -> pa.Array:
    if (pc.max(pc.abs(numbers)).as_py() or 0) > 2 ** (24 if numbers.type == pa.float32() else 53):
        raise RecidiaError(
            f"The ids in {name!r} are stored as decimal numbers too long to be exact, so different people may "
            "have been given the same one. Export them as text."
        )
    return numbers.cast(pa.int64())


def _tidy(ids: pa.Array) -> pa.Array:
    if ids.type == pa.int64():
        return ids
    trimmed = pc.utf8_trim_whitespace(ids)
    return pc.if_else(pc.is_in(pc.utf8_lower(trimmed), _BLANKS), None, trimmed)


def _plain(ids: pa.Array) -> pa.Array:
    """One spelling for 7, 007 and 7.0, and for a1 and A1."""
    return pc.utf8_ltrim(pc.replace_substring_regex(pc.utf8_lower(ids), r"^(\d+)[.,]00?$", r"\1"), "0")


def _refuse_clashes(ids: pa.Array, suspects: Array, place: str) -> None:
    codes = np.asarray(_plain(ids).dictionary_encode().indices)
    for code in codes[suspects & (np.bincount(codes)[codes] > 1)][:1]:
        raise RecidiaError(
            f"The ids {listed(ids.filter(codes == code).to_pylist())} in {place} differ only in leading zeros or "
            "case, and the tables do not agree on them. Write each person's id in one way in every table, and "
            "export ids as text."
        )
