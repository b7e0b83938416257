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
from tests.framework.data.test_follow_up import person_periods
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
    assert study["data"]["groups"] == ["race"] and study["data"]["missing"] == {"drink": ["Refused"]}


def built(folder, frame, **outcome):
    """The draft, and the cohort that it gives."""
    return drafted(folder, frame, **outcome)[1], rc.Study.read(folder / "study.toml").dataset()


def followed(size=300):
    random = np.random.default_rng(0)
    arrest = random.integers(50, 1200, size)
    return pd.DataFrame(
        {"age": random.integers(18, 60, size), "days": np.minimum(arrest, 730), "y": (arrest < 730) * 1}
    )


def test_race_indexes_and_case_numbers_are_no_features(tmp_path):
    random = np.random.default_rng(0)
    frame = followed().assign(
        Race=random.integers(1, 5, 300),
        black=random.integers(2, size=300),
        origin=random.choice(["White", "Asian"], 300),
        index=random.permutation(900)[:300],
        k=random.permutation(300),
        case_number=random.integers(10**5, 10**5 + 400, 300),
        ID=np.arange(300) // 5,
        release_date=random.integers(20_000, 21_000, 300),
        white_collar=random.integers(2, size=300),
    )
    study, data = built(tmp_path, frame, event="y")
    assert list(data.X) == ["age", "white_collar"] and study["select"] == "simplest"
    assert study["data"]["id"] == "ID" and study["data"]["groups"] == ["Race", "black", "origin"]


def test_columns_among_doubted_ones_are_left_out(tmp_path):
    names = [
        "children",
        "violations_a",
        "violations_b",
        "tests_failed",
        "prior_arrests",
        "days_to_job",
        "debt",
    ]
    frame = pd.DataFrame(np.random.default_rng(0).random((200, 7)), columns=names).assign(y=[0, 1] * 100)
    text, study = drafted(tmp_path, frame, event="y")
    assert study["features"]["numeric"] == ["children", "prior_arrests", "debt"]
    assert '# "tests_failed",  # left out: it stands among' in text


@pytest.mark.parametrize("is_reversed", [True, False])
def test_a_censoring_flag_is_drafted_the_right_way_round(tmp_path, is_reversed):
    frame = followed()
    flagged = frame.assign(cens=frame["y"] ^ int(is_reversed)).drop(columns="y")
    study, data = built(tmp_path, flagged, event="cens", time="days")
    assert (
        study["outcome"]["positive"] == int(not is_reversed)
        and data.y["event"].tolist() == frame["y"].tolist()
    )


@pytest.mark.parametrize("values", [[0, 1, 2], ["censored", "Rearrested", "Died"]])
def test_a_status_is_drafted_with_its_competing_event(tmp_path, values):
    frame = followed()
    cause = frame["y"] * (1 + frame.index % 2)
    _, data = built(tmp_path, frame.assign(y=np.array(values)[cause]), event="y", time="days")
    assert data.y["event"].tolist() == cause.tolist() and data.causes == {1: values[1], 2: values[2]}


def test_late_entry_is_drafted(tmp_path):
    frame = followed().assign(start=np.arange(300) % 40)
    _, data = built(tmp_path, frame, event="y", time="days")
    assert data.slices.y["entry"].tolist() == frame["start"].tolist() and list(data.X) == [
        "age",
        data.elapsed,
    ]


@pytest.mark.parametrize("layout", ["both ends", "no time named", "ends only", "first and last", "dates"])
def test_slices_are_drafted(tmp_path, layout):
    frame, rate = person_periods()
    frame = {
        "ends only": frame.drop(columns="from"),
        "first and last": frame.assign(**{"from": frame["to"]}),
        "dates": frame.assign(
            **{name: pd.to_datetime(frame[name] + 17_000, unit="D") for name in ("from", "to")}
        ),
    }.get(layout, frame)
    _, data = built(tmp_path, frame, event="y", time=None if layout == "no time named" else "to")
    assert len(data) == 120 and data.observed.rate(4) == pytest.approx(rate) and list(data.X) == ["x"]


def test_counts_and_weights_are_drafted(tmp_path):
    table = pd.DataFrame(
        {"age": np.repeat([20, 30, 40, 50], 2), "y": [0, 1] * 4, "n": [70, 30, 80, 20, 85, 15, 95, 5]}
    )
    _, data = built(tmp_path, table, event="y")
    assert len(data) == 400 and data.y.mean() == 70 / 400 and list(data.X) == ["age"]
    frame = followed().assign(weight=np.linspace(55, 110, 300), survey_weight=np.linspace(1, 9, 300))
    study, data = built(tmp_path, frame, event="y")
    assert study["data"]["weight"] == "survey_weight" and list(data.X) == ["age"]
