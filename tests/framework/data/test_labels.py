"""Value labels and declared missing codes of Stata and SPSS files."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import recidia as rc
from tests.framework.data.helpers import findings, refused

LABELS = {1: "Never", 2: "Sometimes", 3: "Often", 4: "Always", 9: "Refused"}
ORDER = ["Never", "Sometimes", "Often", "Always"]


@pytest.fixture(params=["sav", "dta"])
def labelled(request, tmp_path):
    path = tmp_path / f"a.{request.param}"
    frame = pd.DataFrame(
        {"drink": [3, 1, 9, 2], "y": [1, 2, 1, 2], "priors": [1, 2, 3, 3], "age": [20, 99, 30, 40]}
    )
    labels = {
        "drink": LABELS,
        "y": {1: "No", 2: "Yes"},
        "priors": {1: "0", 2: "1", 3: "10"},
        "age": {99: "Unknown"},
    }
    if request.param == "sav":
        pyreadstat.write_sav(frame, str(path), variable_value_labels=labels, missing_ranges={"drink": [9]})
    else:
        frame["drink"], labels["drink"] = [3, 1, "a", 2], dict(enumerate(ORDER, 1)) | {"a": "Refused"}
        pyreadstat.write_dta(
            frame, str(path), variable_value_labels=labels, missing_user_values={"drink": ["a"]}
        )
    return path


@pytest.mark.parametrize(("named", "levels"), [([], ORDER), (ORDER, ORDER), ([1, 2, 3, 4], [1, 2, 3, 4])])
def test_levels_by_label_by_code_or_from_the_file(labelled, named, levels):
    dataset = rc.Dataset(labelled, rc.Outcome("y"), rc.Features(ordinal={"drink": named}))
    assert dataset.X["drink"].cat.categories.tolist() == levels
    assert dataset.X["drink"].cat.codes.tolist() == [2, 0, -1, 1]
    assert dataset.y.tolist() == [0, 1, 0, 1]


def test_conditions_and_recoding_take_labels_and_codes(labelled):
    dataset = rc.Dataset(labelled, rc.Outcome("y", positive=2))
    assert dataset.select('drink == "Often"').tolist() == dataset.select("drink > 2").tolist() == [1, 0, 0, 0]
    assert dataset.columns(["drink"])["drink"].dropna().tolist() == ["Often", "Never", "Sometimes"]
    merged = rc.Dataset(labelled, rc.Outcome("y"), recode={"drink": {"Never": 0, 2: 0, "Often": 1}})
    np.testing.assert_array_equal(merged.columns(["drink"])["drink"], [1, 0, np.nan, 0])


def test_labels_that_are_numbers_count_before_their_codes(labelled):
    assert rc.Dataset(labelled, rc.Outcome("y"), rc.Features("priors")).X["priors"].tolist() == [0, 1, 10, 10]


def test_a_labelled_code_among_numbers_is_pointed_out(labelled):
    arguments = labelled, rc.Outcome("y"), rc.Features("age")
    assert "'age' holds 'Unknown'" in findings(rc.Dataset(*arguments))["undeclared_missing_codes"].text
    assert rc.Dataset(*arguments, missing=["Unknown"]).X["age"].isna().tolist() == [0, 1, 0, 0]


def test_a_later_file_may_hold_codes_or_labels(labelled):
    schema = rc.Dataset(labelled, rc.Outcome("y"), rc.Features(ordinal=["drink"])).schema
    for values in ([4, 1], ["always", "Never"]):
        assert schema.prepare(pd.DataFrame({"drink": values}), ["drink"])["drink"].tolist() == [
            "Always",
            "Never",
        ]
    with refused("not on its scale: 7"):
        schema.prepare(pd.DataFrame({"drink": [7]}), ["drink"])


@pytest.mark.parametrize("values", [[1, 2, 3, 1], ["Never", "Sometimes", "Often", "Never"]])
def test_a_labelled_file_can_be_scored_after_plain_training(labelled, values):
    frame = pd.DataFrame({"drink": values, "y": [0, 1, 0, 1]})
    schema = rc.Dataset(frame, rc.Outcome("y"), rc.Features(nominal="drink")).schema
    (chunk,) = schema.read_chunks(labelled, ["drink"])
    assert schema.prepare(chunk, ["drink"])["drink"].dropna().tolist() == [values[2], values[0], values[1]]


def test_a_0_1_outcome_needs_no_positive_whatever_its_labels(tmp_path):
    labels = {"y": {0: "Stayed clean", 1: "Rearrested"}}
    pyreadstat.write_sav(
        pd.DataFrame({"y": [1, 0, 0]}), str(tmp_path / "a.sav"), variable_value_labels=labels
    )
    assert rc.Dataset(tmp_path / "a.sav", rc.Outcome("y")).y.tolist() == [1, 0, 0]
