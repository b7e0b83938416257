import json
import pickle

import numpy as np
import pandas as pd
import pytest

from recidia.cohort import schema as schema_module
from recidia.cohort.schema import Schema
from tests.framework.data.helpers import cohort, findings, refused, steps
from tests.helpers import dataset as simulated
from tests.helpers import people


def test_spellings_of_a_level_and_of_missing_are_unified():
    dataset = cohort(
        features={"numeric": "n", "nominal": "c", "ordinal": {"o": ["Never", "Often", "Always"]}},
        n=[1, "2.5", None, pd.NA, " ", np.nan, True, "3"],
        c=[1, "1", 1.0, "b", "B ", None, pd.NA, np.nan],
        o=["Often", "often ", "Never", "", ".", "NA", "Never", None],
    )
    np.testing.assert_array_equal(dataset.X["n"], [1, 2.5, *[np.nan] * 4, 1, 3])
    assert dataset.X["c"].cat.codes.tolist() == [0, 0, 0, 1, 1, -1, -1, -1]
    assert dataset.X["o"].cat.codes.tolist() == [1, 1, 0, -1, -1, -1, 0, -1] and dataset.X["o"].cat.ordered
    assert steps(dataset)["Values missing, and so imputed", "n"] == 4


@pytest.mark.parametrize(
    "convert",
    [
        lambda f: f.convert_dtypes(),
        lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
        lambda f: f.astype("category"),
        lambda f: f.astype(object),
        lambda f: f.astype(str),
        lambda f: f.set_index("id"),
    ],
)
def test_the_frames_types_do_not_matter(convert):
    expected, dataset = simulated(survival=True), simulated(convert(people()), survival=True)
    assert dataset.X.equals(expected.X) and dataset.y.equals(expected.y)
    assert dataset.ids.tolist() == expected.ids.tolist() and len(dataset.fingerprint) == 64


def test_the_users_frame_and_the_dataset_do_not_affect_each_other():
    frame = people()
    dataset = simulated(frame, missing=[0], recode={"offence": {"drug": "theft"}}, where="weeks > 1")
    assert frame.equals(people())
    frame.loc[:, "decile"] = 0
    assert pickle.loads(pickle.dumps(dataset)).columns(["decile"])["decile"].min() >= 1


@pytest.mark.parametrize(
    ("features", "options", "message"),
    [
        ({"ordinal": {"x": [1, 2]}}, {}, "not on its scale: 3 .row 2"),
        ({"numeric": "word"}, {}, "'None'.*`ordinal` or `nominal`"),
        ({"numeric": "wrod"}, {}, "no column 'wrod'.*Did you mean 'word'"),
        ({"numeric": "y"}, {}, "part of the outcome"),
        ({"numeric": "x"}, {"id": "x"}, "is the id"),
        ({"numeric": "x", "nominal": "x"}, {}, "more than once"),
        ({"numeric": "x", "sets": {"a": ["z"]}}, {}, "not a feature"),
        ({"ordinal": {"x": [1, 2, "1.0"]}}, {}, "repeated"),
        ({"ordinal": {"x": [1, 2, 3]}}, {"missing": [3]}, "both a level"),
        ({"ordinal": ["word"]}, {}, "lowest to highest"),
        ({"numeric": "x"}, {"missing": [1, 2, 3]}, "blank for the whole cohort"),
        ({"nominal": "word"}, {"reference": {"word": "Nome"}}, "Did you mean 'None'"),
        ({}, {"reference": {"word": "None"}}, "only to nominal"),
        ({}, {"recode": {"wrod": {"a": "b"}}}, "`recode` names"),
        ({}, {"where": "x > 5"}, "No row is left"),
    ],
)
def test_refusals(features, options, message):
    with refused(message):
        cohort(features=features, options=options, x=[1, 2, 3], word=["None", "1", "2"])


def test_too_many_levels_or_groups_are_refused():
    with refused("5,001 different values"):
        cohort(features={"nominal": "x"}, x=range(5001))
    with refused("201 groups"):
        cohort(options={"groups": "x"}, x=range(201))


def test_percentages_are_shares_unless_mixed_with_bare_numbers():
    assert cohort(features={"numeric": "x"}, x=["45%", "0"]).X["x"].tolist() == [0.45, 0]
    with refused("'45%'"):
        cohort(features={"numeric": "x"}, x=["45%", "30"])


def test_missing_codes_by_column_or_for_all_features():
    columns = {"id": [99, 1, 2], "a": [99, 1, 2], "b": [1, 99, 2], "t": [99, 90, 80], "gap": [99, 0, 0]}
    arguments = {"time": "t"}, {"numeric": ["a", "b"]}
    assert cohort(*arguments, {"missing": {"a": 99}}, **columns).X.isna().sum().tolist() == [1, 0]
    dataset = cohort(*arguments, {"missing": [99], "id": "id", "where": "gap >= 0"}, **columns)
    assert dataset.X.isna().sum().tolist() == [1, 1]
    assert dataset.ids[0] == dataset.y["time"][0] == 99
    assert "missing_code_in_where" in findings(dataset)


def test_missing_then_recode_then_where():
    options = {
        "missing": [-9],
        "recode": {"r": {"Parole Granted": "Parole", "Parole": "Old", "": "Other", "Typo": "x"}},
        "where": ['r != "Old"', "total is not missing"],
    }
    dataset = cohort(
        features={"nominal": "r"}, options=options, y=[0, 1, 0, 1, 0],
        r=["Parole Granted", None, "Parole", -9, "Parole Granted"], total=[1, 2, 3, 4, -9],
    )  # fmt: skip
    assert dataset.X["r"].tolist() == ["Parole", "Other", "Other"]
    assert dataset.cohort["rows"].tolist() == [5, 1, 1, 3, 1, 3]
    assert "'Typo'" in findings(dataset)["recode_unused"].text


def test_rows_that_where_leaves_out_may_hold_anything():
    dataset = cohort(
        features={"numeric": "x"}, options={"where": ["ok == 1", "x > 0"]}, x=[1, 2, "?"], ok=[1, 1, 0]
    )
    assert dataset.X["x"].tolist() == [1, 2]


def test_groups_lead_with_the_reference():
    columns = {"race": ["B", "B", "B", "W", "W", None], "sex": ["F", "M", "M", "M", "M", "F"]}
    options = {"groups": ["race", ["race", "sex"]]}
    assert cohort(options=options, **columns).group_labels["race"].categories.tolist() == [
        "B",
        "W",
        "(blank)",
    ]
    dataset = cohort(features={"nominal": "race"}, options=options | {"reference": {"race": "w"}}, **columns)
    crossed = dataset.group_labels["race × sex"]
    assert crossed.tolist() == ["B × F", "B × M", "B × M", "W × M", "W × M", "(blank) × F"]
    assert crossed.categories[0] == "W × M" and dataset.X["race"].cat.categories.tolist() == ["W", "B"]


def test_persons():
    assert cohort(options={"id": "id"}, id=["a", "b", "a "]).persons.tolist() == [0, 1, 0]
    assert cohort(options={"id": "id"}, id=["1", "2", "1"]).persons.tolist() == [0, 1, 0]
    assert "rounded_ids" in findings(cohort(options={"id": "id"}, id=["1.23457E+16"] * 2))


def test_findings_about_features():
    random = np.random.default_rng(0)
    columns = {
        "sara": [1, None, None, None, None] * 20,
        "age": [*random.integers(18, 60, 97), 99, 99, 99],
        "race": ["NA", "W"] * 50,
    }
    found = findings(cohort(features={"numeric": ["sara", "age"], "nominal": "race"}, **columns))
    assert found["mostly_missing"].level == "serious" and "`where" in found["mostly_missing"].text
    assert (
        "'age' holds a rare, high" in found["undeclared_missing_codes"].text and "na_read_as_missing" in found
    )
    twice = {name: np.repeat(random.random(50), 2) for name in "abcd"}
    assert "repeated_rows" in findings(cohort(features={"numeric": list(twice)}, **twice))
    assert not simulated().findings


@pytest.mark.parametrize("as_file", [False, True])
def test_the_fingerprint_follows_values_and_settings(as_file, tmp_path):
    def fingerprint(frame, **options):
        frame.assign(empty=None).to_csv(tmp_path / "a.csv", index=False)
        return simulated(tmp_path / "a.csv" if as_file else frame, **options).fingerprint

    changed = people()
    changed.loc[200, "decile"] += 1
    assert fingerprint(people()) == fingerprint(people())
    assert len({fingerprint(people()), fingerprint(changed), fingerprint(people(), missing=[77])}) == 3


def test_a_saved_schema_reads_a_later_file_as_in_training(tmp_path, monkeypatch):
    options = {
        "missing": [-9],
        "recode": {"offence": {"drug": "other"}},
        "where": ['id != "00007"', "weeks > 1"],
    }
    dataset = simulated(survival=True, **options)
    state = json.dumps(dataset.schema.to_state())
    assert "00007" not in state + dataset.cohort.to_string()
    schema = Schema.from_state(json.loads(state))
    later = pd.DataFrame(
        {"drink": ["Often", None], "offence": ["arson", "drug"], "prior": [-9, 3], "weeks": 0}, [5, 5]
    )
    X = schema.prepare(later, ["prior", "offence", "drink"])
    assert X.index.tolist() == [5, 5] and X["prior"].isna().tolist() == [True, False]
    assert X["offence"].cat.categories.tolist() == ["other", "theft", "violent", "arson"]
    assert X["offence"].tolist() == ["arson", "other"] and X["drink"].cat.codes.tolist() == [2, -1]

    frame = people(seed=1).query("offence != 'theft'")
    validated = type(dataset).from_schema(schema, frame)
    assert len(validated) == (frame["weeks"] > 1).sum() and validated.X.dtypes.equals(dataset.X.dtypes)

    monkeypatch.setattr(schema_module, "CHUNK_ROWS", 50)
    frame.to_parquet(tmp_path / "a.parquet")
    chunks = list(schema.read_chunks(tmp_path / "a.parquet", ["prior"]))
    assert max(map(len, chunks)) == 50 and pd.concat(chunks)["id"].tolist() == frame["id"].tolist()
    with refused("damaged"):
        Schema.from_state({"outcome": {}})
