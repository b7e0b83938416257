"""Finds the rows that belong to one person."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from recidia.arrays import Array
from recidia.errors import RecidiaError
from recidia.io.cells import MARKERS, arrow_text

_MOST_BLANK = 0.2


def person_codes(ids: pd.Series) -> Array | None:
    """A code for each person, if any id repeats. Where none does, a few rows may lack one."""
    if ids.dtype.kind not in "iuf":
        ids = ids.astype("string[pyarrow]")
        with suppress(pa.ArrowInvalid):  # sorting numbers is several times quicker than hashing text
            if not ids.hasnans and np.diff(np.sort(arrow_text(ids).cast(pa.int64()))).all():
                return None
        ids = ids.str.strip()
        ids = ids.mask(ids.str.lower().isin(["", *MARKERS]))
    codes, distinct = pd.factorize(ids)
    blank = np.count_nonzero(codes < 0)
    repeats = len(distinct) + blank < len(ids)
    if blank and (repeats or (blank > _MOST_BLANK * len(ids) and len(distinct))):
        raise RecidiaError(
            f"The id {ids.name!r} is blank in {blank:,} of {len(ids):,} rows"
            f"{', and other ids repeat' if repeats else ''}. Those rows may belong to people who have others, as "
            "when an id is written only on a person's first row. Fill in the ids, or leave these rows out with "
            f'`where = ["`{ids.name}` is not missing"]`.'
        )
    return np.asarray(codes) if repeats else None
