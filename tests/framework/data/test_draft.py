import tomllib

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import recidia as rc
from recidia.cohort.codes import missing_codes
from recidia.drafting.draft import draft_study
from recidia.drafting.scales import ordered_by_numbers
from tests.framework.data.helpers import refused
from tests.helpers import people

SCALES = [
    [0, 1, 2, "3 or more"],
    ["18-22", "23-27", "48 or older"],
    ["Under 25", "25-34", "35+"],
    ["Less than 25", "25 - 45", "Greater than 45"],
    ["Less than 1 year", "1-2 years", "Greater than 2 to 3 years", "More than 3 years"],
    ["Up to 6 months", "6 months to 1 year", "1 to 2 years", "Over 2 years"],
    ["3 days", "2 weeks", "6 to 18 months", "2 years or more"],
    ["None", "Once", "2 to 5 times", "More than 5 times"],
    ["<$5,000", "$5,000-$9,999", "$10k-$20k", ">$20,000"],
    ["17 and under", "18", "19 or more"],
    ["1 - Low", "2 - Moderate", "10 - High"],
    ["0", "1 month", "2 or more months"],
    ["-2 Disagree", "-1", "0", "2 Agree"],
]


@pytest.mark.parametrize("scale", SCALES, ids=str)
def test_labels_that_hold_numbers_are_ordered(scale):
    for levels in (scale[::-1], sorted(scale, key=str)):
        assert ordered_by_numbers(levels) == scale


@pytest.mark.parametrize(
    "levels",
    [
        ["Low", "High"],
        ["Felony 1", "Misdemeanor 1"],
        ["1-5", "3-9"],
        ["1-2", "Other"],
        ["Felony 1", "Felony 2", "Misdemeanor 3"],
    ],
)
def test_other_labels_are_not(levels):
    assert ordered_by_numbers(levels) is None


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([1, 2, 3, 4, 5, 9, 9], [9]),
        (range(1, 11), []),
        ([18, 40, 70, 99, 99, -9], [-9, 99]),
        ([0, 50, 95, 99, 99], []),
        ([-3, -2, -1, 0, 1, 2, 3], []),
        ([-30, -9, 0, 20], []),
        ([0, 1, 999], [999]),
    ],
)
def test_missing_codes(values, codes):
    assert missing_codes(np.array(values, dtype=float)) == codes


def drafted(folder, frame, **outcome):
    frame.to_csv(folder / "cases.csv", index=False)
    text = draft_study(folder / "cases.csv", folder / "study.toml", **outcome)
    (folder / "study.toml").write_text(text, encoding="utf-8")
    return text, tomllib.loads(text)


def test_a_draft_types_the_columns_and_runs(tmp_path):
    frame, random = people(600), np.random.default_rng(1)
    hostile = 'x"]\n[validation]\nfolds = 2 # \x7f'
    frame = frame.assign(
        band=random.choice([*SCALES[2], "Unknown"], 600), income=random.choice([1.5, 20.25, 31, -9], 600),
        county=random.integers(20, 30, 600), released="2020-01-31", born=["01/13/1990", "02/14/1980"] * 300,
        charge=np.where(frame["arrest"], random.choice(["F", "M"], 600), None), violations=random.poisson(3, 600),
        **{hostile: random.choice([hostile, "<b>x</b>", "=1+1"], 600)},
    )  # fmt: skip
    text, study = drafted(tmp_path, frame.drop(columns="weeks"), event="arrest")
    assert study["data"] == {
        "path": "cases.csv",
        "id": "id",
        "groups": ["sex"],
        "missing": {"band": ["Unknown"], "income": [-9]},
    }
    assert study["features"] == {
        "numeric": ["age<25", "prior", "income"],
        "nominal": ["offence", "drink", "sex", "county", " ".join(hostile.split())],
        "ordinal": {"decile": list(range(1, 11)), "band": SCALES[2]},
    }
    assert (
        '# "charge",  # left out: it looks recorded after' in text and "[features.ordinal], and list" in text
    )
    assert len(rc.Study.read(tmp_path / "study.toml").dataset()) == 600


def test_a_later_period_is_drafted_among_those_still_at_risk(tmp_path):
    year = np.arange(200) % 4
    frame = pd.DataFrame({f"back{at}": (year == at).astype(int) for at in (1, 2, 3)}).assign(
        x=np.arange(200) / 7
    )
    _, study = drafted(tmp_path, frame, event="back2")
    assert study["features"]["numeric"] == ["x"]
    assert len(rc.Study.read(tmp_path / "study.toml").dataset()) == 150


def test_a_draft_says_what_its_outcome_lacks(tmp_path):
    drafted(tmp_path, people())
    with refused("`event` is needed under .outcome"):
        rc.Study.read(tmp_path / "study.toml")
    with pytest.warns(rc.RecidiaWarning, match="will not run yet.*`positive`"):
        drafted(tmp_path, people(), event="sex")
    with refused("Did you mean 'arrest'"):
        drafted(tmp_path, people(), event="arest")
    assert drafted(tmp_path, people(), event="arrest", time="weeks")[1]["outcome"]["horizons"]


def test_value_labels_give_the_order(tmp_path):
    labels = {
        "drink": {1: "Never", 2: "Sometimes", 3: "Often", 4: "Always", 9: "Refused"},
        "race": {1: "W", 2: "B", 3: "H"},
    }
    frame = pd.DataFrame({"drink": [1, 2, 3, 9] * 9, "race": [1, 2, 3] * 12})
    pyreadstat.write_sav(frame, str(tmp_path / "a.sav"), variable_value_labels=labels)
    study = tomllib.loads(draft_study(tmp_path / "a.sav", tmp_path / "study.toml"))
    assert study["features"]["ordinal"] == {"drink": ["Never", "Sometimes", "Often", "Always"]}
    assert study["features"]["nominal"] == ["race"] and study["data"]["missing"] == {"drink": ["Refused"]}
