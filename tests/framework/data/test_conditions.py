import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recidia as rc
from tests.framework.data.helpers import refused

RANDOM = np.random.default_rng(0)
SCALE = ["low", "mid", "high"]
FRAME = pd.DataFrame(
    {
        "age": RANDOM.choice([-1, 0, 2.5, 3, np.nan], 80),
        "prior arrests": RANDOM.integers(4, size=80),
        "sex": RANDOM.choice(["F", "M", "a and b", None], 80),
        "risk": pd.Categorical(RANDOM.choice([*SCALE, None], 80), SCALE, ordered=True),
        "day": pd.to_datetime(RANDOM.choice(["2019-12-31", "2020-01-01", "2020-06-15", None], 80)),
        "single": RANDOM.choice([0.1, 0.7], 80).astype("float32"),
        "y": np.arange(80) % 2 == 0,
    }
)
DATA = rc.Dataset(FRAME, rc.Outcome("y"), rc.Features(ordinal={"risk": SCALE}))
VALUES = {
    "age": [-1, 0, 2.5, 3.0, 7],
    "`prior arrests`": [0, 1, 2.5, 3],
    "sex": ["F", "M", "a and b"],
    "risk": SCALE,
    "day": ["2020-01-01", "2020-03-01"],
    "y": [True, False],
}
SIGNS = ["==", "!=", "<", "<=", ">", ">="]


@st.composite
def comparisons(draw):
    """A condition, and the same in the language of `DataFrame.eval`."""
    name = draw(st.sampled_from(list(VALUES)))
    values = st.sampled_from(VALUES[name])
    sign = draw(st.sampled_from(SIGNS[:2] if name in ("sex", "y") else SIGNS))
    listed = draw(st.lists(values, min_size=1, max_size=3))
    same = [f"{name} {sign} {draw(values)!r}", f"age {sign} `prior arrests`", f"0 {sign} age < 3"]
    same += [] if name == "day" else [f"{name} in {listed}", f"{name} not in {listed}"]
    gaps = [(f"{name} is missing", f"{name}.isna()"), (f"{name} is not missing", f"{name}.notna()")]
    return draw(st.sampled_from([*((text, text) for text in same), *gaps]))


def combined(parts):
    forms = st.sampled_from(
        ["{} and {}", "{} or {}", "({}) & ({})", "({} or {})", "not {} and {}", "not ({} or {})"]
    )
    return st.builds(lambda form, a, b: tuple(map(form.format, a, b)), forms, parts, parts)


@settings(max_examples=200)
@given(st.recursive(comparisons(), combined, max_leaves=4))
def test_a_condition_selects_what_pandas_does(pair):
    ours, theirs = pair
    theirs = re.sub(
        r"day ([=!]=) ('.*?')", r"day.dt.strftime('%Y-%m-%d') \1 \2", theirs
    )  # pandas would compare text
    assert DATA.select(ours).tolist() == FRAME.eval(theirs, engine="python").tolist()


WORDS = [
    "age",
    "`prior arrests`",
    "sex",
    "'F'",
    "3",
    "-1",
    *SIGNS,
    "and",
    "or",
    "not",
    "in",
    "[3]",
    "(",
    ")",
    "+",
    "~",
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(WORDS), max_size=2), st.lists(st.sampled_from(WORDS), max_size=3))
def test_a_jumbled_condition_selects_what_pandas_does_or_is_refused(before, after):
    expression = " ".join([*before, "age > 0", *after])
    try:
        selected = DATA.select(expression)
    except rc.RecidiaError:
        return
    assert selected.tolist() == FRAME.eval(expression, engine="python").tolist()


def test_other_spellings():
    assert (
        DATA.select("sex = 'f' AND day >= 2020-01-01").tolist()
        == FRAME.eval("sex == 'F' and day >= '2020-01-01'").tolist()
    )
    assert DATA.select("single == 0.1").tolist() == (FRAME["single"] == 0.1).tolist()


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("__import__('os').getcwd() == 1", "needs a comparison"),
        ("age + 1 > 3", "needs a comparison at '. 1 > 3'"),
        ("prior arrests > 1", "needs a comparison"),
        ("'prior arrests' > 1", "backticks"),
        ("agee > 1", "Did you mean 'age'"),
        ("sex == F", 'put it in quotes: "F"'),
        ("sex == 'a and c'", "never holds.*Did you mean 'a and b'"),
        ("sex == 1", "never holds"),
        ("sex > 'F'", "no number or date"),
        ("risk > 'hihg'", "Did you mean 'high'"),
        ("day > 2019", "should hold numbers"),
        ("day > '03/04/2020'", "day or the month"),
        ("day > '2020-01-01 12:00'", "whole days"),
        ("(" * 5000 + "age > 1", "30 levels"),
        ("", "at its end"),
    ],
    ids=lambda value: value[:25],
)
def test_refusals(expression, message):
    with refused(message):
        DATA.select(expression)
