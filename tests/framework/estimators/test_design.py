import numpy as np
import pandas as pd
import pytest

from recidia import RecidiaError
from recidia.api import Design, origins

SCALE = ["never", "some", "often"]


@pytest.fixture
def cases():
    return pd.DataFrame(
        {
            "age": [20.0, 30, np.nan, 40],
            "drink": pd.Categorical(["often", "never", "often", None], SCALE, ordered=True),
            "offence": ["theft", "drug", "violent", "drug"],
            "sex": ["f", "m", "m", "m"],
        }
    )


def test_each_kind_of_column(cases):
    encoded = Design().fit_transform(cases)
    assert encoded.to_dict("list") == {
        "age": [20, 30, 30, 40],
        "drink": [2, 0, 2, 4 / 3],
        "offence=drug": [0, 1, 0, 1],
        "offence=theft": [1, 0, 0, 0],
        "offence=violent": [0, 0, 1, 0],
        "sex=m": [0, 1, 1, 1],
    }
    assert origins(encoded) == (["age", "drink", *["offence"] * 3, "sex"], ["offence=drug", "sex=f"])


def test_a_regression_drops_the_same_reference_from_raw_and_from_encoded_columns(cases):
    direct = Design(drop_reference=True).fit_transform(cases)
    encoded = Design().fit_transform(cases)
    second = Design(drop_reference=True).fit(encoded)
    assert "offence=drug" not in direct
    pd.testing.assert_frame_equal(second.transform(encoded), direct)
    assert second.sources_ == ["age", "drink", "offence", "offence", "sex"]


def test_gaps_and_unseen_levels_get_the_training_mean(cases):
    new = pd.DataFrame({"age": [None], "drink": [pd.NA], "offence": ["arson"], "sex": [np.nan]})
    np.testing.assert_allclose(Design().fit(cases).transform(new), [[30, 4 / 3, 0.5, 0.25, 0.25, 0.75]])


def test_five_gaps_of_any_spelling_earn_a_flag():
    def encoded(gaps):
        return Design().fit_transform(pd.DataFrame({"x": pd.Series([1, 3, *gaps], dtype=object)}))

    assert encoded([None] * 4).columns.tolist() == ["x"]
    flagged = encoded([None, np.nan, pd.NA, None, None])
    assert flagged.to_dict("list") == {"x": [1, 3, *[2] * 5], "x=missing": [0, 0, *[1] * 5]}


def test_columns_are_aligned_by_name(cases):
    design = Design().fit(cases)
    pd.testing.assert_frame_equal(
        design.transform(cases.iloc[:, ::-1].assign(extra=1)), design.transform(cases)
    )
    with pytest.raises(RecidiaError, match="lack the columns 'age'"):
        design.transform(cases.drop(columns="age"))


def test_made_up_names_never_collide():
    frame = pd.DataFrame({"a": ["missing", "x", "y", *[None] * 5], "a=x": np.arange(8.0)})
    encoded = Design().fit_transform(frame)
    assert encoded.columns.is_unique
    assert origins(encoded)[0] == ["a", "a", "a", "a", "a=x"]


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("drink", "daily", r"'drink' holds 'daily', off its scale"),
        ("age", "old", "'age' holds 'old'"),
        ("age", np.inf, "infinity"),
    ],
)
def test_bad_values_are_refused(cases, column, values, message):
    with pytest.raises(RecidiaError, match=message):
        Design().fit(cases).transform(cases.assign(**{column: values}))


def test_a_scale_for_no_column_is_refused(cases):
    with pytest.raises(RecidiaError, match="Did you mean 'drink'"):
        Design({"drinks": SCALE}).fit(cases)


def test_too_many_indicators_are_refused_before_they_are_made():
    with pytest.raises(RecidiaError, match="widest feature is 'id'"):
        Design().fit(pd.DataFrame({"id": [f"p{row}" for row in range(20_001)]}))
