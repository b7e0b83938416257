import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recidia.api import MISSING, UNKNOWN, level_codes, level_key
from recidia.levels import distinct_levels, levels_present


@pytest.mark.parametrize(
    "spellings",
    [
        [1, "1", 1.0, " 1.0 ", np.int8(1), np.float32(1)],
        ["Often", "often ", "OFTEN", "\u00a0often"],
        ["very  often", "Very often"],
        ["caf\u00e9", "cafe\u0301"],
        [2.5, "2.50"],
        [True, "TRUE", np.True_],
    ],
)
def test_spellings_of_one_level(spellings):
    assert len({level_key(spelling) for spelling in spellings}) == 1


@pytest.mark.parametrize(
    ("first", "second"), [("1_2", 12), ("12345678901234567", "12345678901234568"), (1, 1.5), ("None", "")]
)
def test_levels_that_only_look_alike(first, second):
    assert level_key(first) != level_key(second)


@pytest.mark.parametrize("dtype", [object, "category", "string"])
def test_codes_tell_missing_from_unknown(dtype):
    values = pd.Series(["often ", None, np.nan, pd.NA, " ", "Never", "weekly"], dtype=dtype)
    assert level_codes(values, ["Never", "Often"]).tolist() == [1, *[MISSING] * 4, 0, UNKNOWN]


@given(
    st.lists(st.none() | st.integers(0, 6)),
    st.permutations(range(5)),
    st.sampled_from([float, "Int64", "category"]),
)
def test_codes_are_positions_in_the_list(values, levels, dtype):
    expected = [MISSING if v is None else levels.index(v) if v in levels else UNKNOWN for v in values]
    assert level_codes(pd.Series(values, dtype=dtype), levels).tolist() == expected


def test_levels_sort_as_numbers_and_then_as_text():
    assert levels_present(pd.Series(["b", "10", "A", "9", None, "-1", "a"])) == ["-1", "9", "10", "A", "b"]


def test_categories_keep_their_order_and_lose_the_unused():
    assert levels_present(pd.Series(pd.Categorical(["a", "z", None], ["z", "unused", "a"]))) == ["z", "a"]


def test_the_first_spelling_is_kept_as_a_plain_value():
    levels = distinct_levels([np.float64(1), "1", "Often ", "often", ""])
    assert levels == [1, "Often"]
    assert type(levels[0]) is int
