import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from recidia.api import Bands


@given(st.lists(st.integers(0, 30), min_size=1, max_size=200), st.integers(1, 12), st.integers(1, 20))
def test_bands_keep_the_order_and_their_limits(values, most, least):
    cells = pd.Series(sorted(values))
    bands = Bands.of(cells, most, least)
    codes = bands.codes(cells)
    counts = np.bincount(codes)
    assert (np.diff(codes) >= 0).all()
    assert len(counts) == len(bands.labels) - 1 <= most
    assert counts.min() >= min(least, len(values))


def test_labels_are_the_users_own_and_hide_the_extremes():
    ages = Bands.of(pd.Series([17, 20, 21, 22, 30, 93]), most=3)
    assert ages.labels == ["≤ 20", "21 to 22", "≥ 30", "missing"]
    assert ages.codes(pd.Series([5, 21, 120, None])).tolist() == [0, 1, 2, 3]
    scale = pd.Series(pd.Categorical(list("abbcc"), list("cba"), ordered=True))
    assert Bands.of(scale, least=2).labels == ["c", "b to a", "missing"]


def test_thin_and_unseen_levels_are_pooled():
    bands = Bands.of(pd.Series(list("aaabbc")), least=2)
    assert [bands.labels[code] for code in bands.codes(pd.Series(["B ", "c", "z", None]))] == [
        "b",
        "other levels",
        "other levels",
        "missing",
    ]


def test_a_column_with_no_values():
    cells = pd.Series([np.nan, np.nan])
    bands = Bands.of(cells)
    assert bands.labels[bands.codes(cells)[0]] == "missing"
