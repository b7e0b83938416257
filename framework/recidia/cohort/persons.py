"""Finds the rows that belong to one person."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from recidia.arrays import Array
from recidia.io.cells import MARKERS, arrow_text


def person_codes(ids: pd.Series) -> Array | None:
    """A code for each person, if any id repeats. A row with no id is a person of its own."""
    if ids.dtype.kind not in "iuf":
        ids = ids.astype("string[pyarrow]")
        with suppress(pa.ArrowInvalid):  # sorting numbers is several times quicker than hashing text
            if np.diff(np.sort(arrow_text(ids).drop_null().cast(pa.int64()))).all():
                return None
        ids = ids.str.strip()
        ids = ids.mask(ids.str.lower().isin(["", *MARKERS]))
    codes, distinct = pd.factorize(ids)
    unnamed = np.flatnonzero(codes < 0)
    codes[unnamed] = len(distinct) + np.arange(len(unnamed))
    return np.asarray(codes) if len(distinct) + len(unnamed) < len(ids) else None
