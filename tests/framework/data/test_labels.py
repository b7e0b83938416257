"""Value labels and declared missing codes of Stata and SPSS files."""

import json
from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from attrs import evolve

import recidia as rc
from recidia.cohort.schema import Schema
from recidia.io import labelled as readers
from recidia.io.reading import FileOptions, read_table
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


def spss(tmp_path, columns, **about):
    pyreadstat.write_sav(pd.DataFrame(columns), str(tmp_path / "a.sav"), **about)
    return tmp_path / "a.sav"


def reopened(dataset):
    return Schema.from_state(json.loads(json.dumps(dataset.schema.to_state(), allow_nan=False)))


def test_codes_that_mean_nothing_are_not_applied_to_a_later_file(labelled):
    schema = reopened(rc.Dataset(labelled, rc.Outcome("y"), rc.Features("priors")))
    released = evolve(schema, labels={"priors": {"1": "0", "2": "1", "3": "10"}})  # as older models hold them
    for rules in (schema, released):
        assert rules.prepare(pd.DataFrame({"priors": [0, 1, 2, 3]}), ["priors"])["priors"].tolist() == [
            0,
            1,
            2,
            3,
        ]


def test_a_named_code_is_that_code_though_it_shares_its_label(tmp_path):
    labels = {"r": {0: "Completed", 1: "Revoked", 2: "Revoked"}}
    path = spss(tmp_path, {"r": [0, 1, 2, 2], "y": [0, 1, 0, 1]}, variable_value_labels=labels)
    assert rc.Dataset(path, rc.Outcome("r", positive=2, negative=[0, 1])).y.tolist() == [0, 0, 1, 1]
    assert rc.Dataset(path, rc.Outcome("r", positive="Revoked")).y.tolist() == [0, 1, 1, 1]
    assert rc.Dataset(path, rc.Outcome("y")).select("r != 1").tolist() == [1, 0, 1, 1]
    assert rc.Dataset(path, rc.Outcome("y"), missing={"r": [1]}).column("r").blank.tolist() == [0, 1, 0, 0]
    for scale, codes in (([0, 1, 2], [0, 1, 2, 2]), (["Completed", "Revoked"], [0, 1, 1, 1])):
        X = rc.Dataset(path, rc.Outcome("y"), rc.Features(ordinal={"r": scale})).X
        assert X["r"].cat.codes.tolist() == codes


def test_a_declared_missing_outcome_is_not_a_blank_one(tmp_path):
    y = [1, np.nan] * 15
    sav = spss(tmp_path, {"y": [9, *y]}, missing_ranges={"y": [9]})
    pyreadstat.write_dta(
        pd.DataFrame({"y": ["a", *y]}), str(tmp_path / "a.dta"), missing_user_values={"y": ["a"]}
    )
    for path in (sav, tmp_path / "a.dta"):
        assert rc.Dataset(path, rc.Outcome("y", positive=1, negative="")).y.tolist() == [1, 0] * 15
    assert len(rc.Dataset(sav, rc.Outcome("y", positive=1, negative=["", 9]))) == 31


def test_declared_missing_codes_are_saved(tmp_path):
    about = {
        "missing_ranges": {"x": [9, {"lo": -np.inf, "hi": -1}], "town": ["ZZ"]},
        "variable_value_labels": {"x": {9: "Refused"}},
    }
    path = spss(tmp_path, {"x": [1, 2], "town": ["a", "b"], "y": [0, 1]}, **about)
    schema = reopened(rc.Dataset(path, rc.Outcome("y"), rc.Features("x", "town")))
    X = schema.prepare(
        pd.DataFrame({"x": [9, -7, "Refused", 8], "town": ["ZZ", "a", "a", "a"]}), ["x", "town"]
    )
    assert X["x"].isna().tolist() == [1, 1, 1, 0] and X["town"].isna().tolist() == [1, 0, 0, 0]
    (chunk,) = schema.read_chunks(spss(tmp_path, {"x": [9]}, variable_value_labels={"x": {9: "Nine"}}), ["x"])
    assert schema.prepare(chunk, ["x"])["x"].tolist() == [9]


DAY = (date(2016, 7, 1) - date(1960, 1, 1)).days
SECOND = (date(2016, 7, 1) - date(1582, 10, 14)).days * 86_400
DATE_FORMATS = {
    "dta": {"%td": DAY, "%tdnn/dd/CCYY": DAY, "%-tdDD_Mon": DAY, "%dM_d,_CY": DAY,
            "%tcDDmonCCYY_HH:MM": DAY * 864e5 + 5, "%tm": 678, "%tq": 226, "%th": 113, "%tw": 56 * 52 + 26},
    "sav": dict.fromkeys(["ADATE10", "EDATE8", "SDATE10", "JDATE7", "MOYR8", "QYR8", "WKYR10", "DATETIME23.2"], SECOND),
    "xport": {"DATE9.": DAY, "MMDDYYS10.": DAY, "WORDDATE18.": DAY, "E8601DA10.": DAY, "MONYY7.": DAY,
              "DATETIME22.3": DAY * 86_400, "DTDATE9.": DAY * 86_400, "E8601DT19.": DAY * 86_400},
}  # fmt: skip


@pytest.mark.parametrize("kind", DATE_FORMATS)
def test_every_date_format_gives_dates(kind, tmp_path):
    forms = {f"d{at}": form for at, form in enumerate(DATE_FORMATS[kind])}
    frame = pd.DataFrame({name: [DATE_FORMATS[kind][form], np.nan] for name, form in forms.items()})
    path = tmp_path / f"a.{kind.replace('xport', 'xpt')}"
    getattr(pyreadstat, f"write_{kind}")(
        frame, str(path), variable_format=forms, column_labels={"d0": "Released"}
    )
    table = read_table(path, [], FileOptions())
    assert table.variable_label("D0") == "Released" and table.variable_label("d1") is None
    for name, form in forms.items():
        np.testing.assert_array_equal(table.column(name).dates(), [DAY - 3653, np.nan], form)


def test_durations_are_days(tmp_path):
    path = spss(tmp_path, {"a": [129_600], "b": [43_200]}, variable_format={"a": "DTIME12", "b": "TIME8"})
    assert [read_table(path, [], FileOptions()).column(name).numbers()[0] for name in "ab"] == [1.5, 0.5]


def test_missing_codes_among_dates(tmp_path):
    about = {"variable_format": {"d": "ADATE10"}, "variable_value_labels": {"d": {-9: "Never arrested"}}}
    columns = {"d": [SECOND, -9, np.nan], "y": [0, 1, 0]}
    with refused("should hold dates, but has 'Never arrested'"):
        rc.Dataset(spss(tmp_path, columns, **about), rc.Outcome("y")).column("d").dates()
    named = rc.Dataset(tmp_path / "a.sav", rc.Outcome("y"), missing={"d": ["Never arrested"]})
    declared = rc.Dataset(spss(tmp_path, columns, missing_ranges={"d": [-9]}, **about), rc.Outcome("y"))
    about = {"variable_format": {"d": "%td"}, "variable_value_labels": {"d": {"a": "Never"}}}
    frame = pd.DataFrame(columns | {"d": [DAY, "a", np.nan]})
    pyreadstat.write_dta(frame, str(tmp_path / "a.dta"), missing_user_values={"d": ["a"]}, **about)
    for dataset in (named, declared, rc.Dataset(tmp_path / "a.dta", rc.Outcome("y"))):
        np.testing.assert_array_equal(dataset.column("d").dates(), [DAY - 3653, np.nan, np.nan])


def test_a_stray_byte_is_named_and_has_a_way_out(tmp_path):
    path = spss(tmp_path, {"note": ["abXcd", "a"], "y": [0, 1]})
    path.write_bytes(path.read_bytes().replace(b"abXcd", b"ab\xf6cd"))
    with refused('stray byte.*`encoding = "latin-1"`'):
        rc.Dataset(path, rc.Outcome("y"))
    for name in ("latin-1", "Latin_1", "cp1252"):
        assert rc.Dataset(path, rc.Outcome("y"), encoding=name).column("note").levels() == ["a", "aböcd"]


def test_a_damaged_catalog_is_named(tmp_path, monkeypatch):
    # Nothing free writes .sas7bdat, so a transport file stands in for it.
    monkeypatch.setitem(
        readers._READERS,
        "sas7bdat",
        lambda path, user_missing, **options: pyreadstat.read_xport(path, **options),
    )
    pyreadstat.write_xport(pd.DataFrame({"y": [0, 1]}), str(tmp_path / "a.sas7bdat"))
    (tmp_path / "formats.sas7bcat").write_bytes(b"damaged")
    with refused("formats.sas7bcat, which holds the value labels of a.sas7bdat"):
        rc.Dataset(tmp_path / "a.sas7bdat", rc.Outcome("y"))
