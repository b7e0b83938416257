"""Faulty tables are refused with their cause, or handled by a rule and counted."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import recidia as rc
from recidia.io import limits
from tests.framework.records.helpers import charges, codes, counted, dates, releases, table, with_priors

SPELLINGS = {
    "numbers": lambda ids: ids,
    "far apart": lambda ids: ids,
    "floats": lambda ids: ids.astype(float),
    "nullable": lambda ids: ids.astype("Int64"),
    "text": lambda ids: ids.astype(str),
    "zeros": lambda ids: ids.map("{:05}".format),
    "spaces": lambda ids: ids.map(" {} ".format),
    "point zero": lambda ids: ids.map("{}.0".format),
    "categories": lambda ids: ids.astype(str).astype("category"),
}


@pytest.mark.parametrize("theirs", SPELLINGS)
@pytest.mark.parametrize("ours", ["numbers", "text", "zeros"])
def test_ids_match_whatever_their_type(ours, theirs):
    data, records = releases(), charges().iloc[1:]
    step = 10**12 if theirs == "far apart" else 1
    data = data.assign(person=SPELLINGS[ours](data["person"] * step))
    records = records.assign(person=SPELLINGS[theirs](records["person"] * step))
    assert with_priors(data, records).X["priors"].tolist() == [1] + [2] * 39


@pytest.mark.parametrize("prefix", ["", "é", "a much longer prefix than sixteen bytes "])
def test_text_ids_of_any_length_match_exactly(prefix):
    random = np.random.default_rng(0)
    pool = np.array(
        [f"{prefix}x{number}" for number in random.choice(10**6, 3000, replace=False) ** 2 // 999]
    )
    records = pd.DataFrame({"person": random.choice(pool, 9000), "date": dates(random.integers(0, 99, 9000))})
    data = releases(2500).assign(person=pool[:2500])
    expected = records["person"].value_counts().reindex(data["person"], fill_value=0)
    assert with_priors(data, records).X["priors"].tolist() == expected.tolist()


def test_ids_matched_loosely_are_counted():
    records = charges().assign(person=lambda frame: frame["person"].map("p{}".format))
    data = with_priors(releases().assign(person=lambda frame: frame["person"].map("P{}".format)), records)
    assert (data.X["priors"] == 2).all()
    assert counted(data, "leading zeros or case") == 80


def test_ids_that_differ_in_zeros_stay_apart_where_both_tables_agree():
    data = releases(2).assign(person=["7", "007"])
    records = charges(2).assign(person=["7", "007", "007", "007"])
    assert with_priors(data, records).X["priors"].tolist() == [1, 3]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(["7", "007"], [7] * 4), ([7, 8], ["7", "007", "8", "8"]), (["a", "A"], ["a ", "0a", "a", "a"])],
)
def test_ids_that_could_be_two_people_are_refused(ours, theirs):
    with pytest.raises(rc.RecidiaError, match="differ only in leading zeros or case"):
        with_priors(releases(2).assign(person=ours), charges(2).assign(person=theirs))


def test_long_ids_stored_as_floats_are_refused():
    with pytest.raises(rc.RecidiaError, match="too long to be exact"):
        with_priors(releases(), charges().assign(person=lambda frame: frame["person"] + 1e17))


@pytest.mark.parametrize("shift", [1000, 36])
def test_a_table_that_matches_few_or_none_is_refused(shift):
    records = charges().assign(person=lambda frame: frame["person"] + shift)
    with pytest.raises(
        rc.RecidiaError, match=f"'charges'.*only {max(40 - shift, 0)} of the 40 people.*sparse"
    ):
        with_priors(releases(), records)


def test_a_sparse_table_is_accepted_on_request_and_counted():
    data = with_priors(releases(), charges().assign(person=lambda frame: frame["person"] + 36), sparse=True)
    assert data.X["priors"].sum() == 8
    assert (counted(data, "People with no record"), counted(data, "not in the data")) == (36, 72)


@pytest.mark.parametrize(("shift", "level"), [(20, "serious"), (8, "caution"), (2, None)])
def test_a_join_that_partly_fails_is_reported(shift, level):
    data = with_priors(releases(), charges().assign(person=lambda frame: frame["person"] + shift))
    assert codes(data).get("unmatched_records") == level


def test_a_table_of_the_whole_state_is_no_fault_but_a_cut_one_is():
    assert "unmatched_records" not in codes(with_priors(releases(), charges(1000)))
    assert "unmatched_records" in codes(with_priors(releases(), charges(2)))
    assert "unmatched_records" in codes(with_priors(releases(), charges(1).iloc[:0]))


def test_rows_without_id_or_start_are_left_out_not_given_an_empty_history():
    data = releases().astype({"person": float})
    data.loc[0, "person"] = data.loc[1, "released"] = None
    cohort = with_priors(data, charges())
    assert (cohort.X["priors"].tolist(), counted(cohort, "blank id or start")) == ([2] * 38, 2)
    with pytest.raises(rc.RecidiaError, match="'person' is blank in 20 of 40 rows"):
        with_priors(
            releases().assign(person=lambda frame: frame["person"].where(frame["again"] > 0)), charges()
        )


@pytest.mark.parametrize("is_long", [False, True])
def test_duplicates_are_kept_and_counted_unless_told(is_long, monkeypatch):
    if is_long:
        monkeypatch.setattr("recidia.cohort.records.table._QUICK_TO_COMPARE", 0)
    records = pd.concat([charges(), charges(3), charges(1).assign(fine=0)]).assign(court="North")
    kept, dropped = (with_priors(releases(), records, duplicates=rule) for rule in (None, "drop"))
    assert kept.X["priors"].tolist()[:4] == [6, 4, 4, 2]
    assert (counted(kept, "Duplicate"), codes(kept)["duplicate_records"]) == (6, "caution")
    assert dropped.X["priors"].tolist()[:4] == [4, 2, 2, 2]
    assert counted(dropped, "copies") == 6


def test_a_table_exported_twice_is_refused():
    records = pd.concat([charges(), charges()])
    with pytest.raises(rc.RecidiaError, match="every record has an exact duplicate"):
        with_priors(releases(), records)
    assert (with_priors(releases(), records, duplicates="keep").X["priors"] == 4).all()


@pytest.mark.parametrize("value", [None, "", "1900-01-01", "9999-12-31", "1899-12-30"])
def test_records_without_a_real_date_are_left_out_and_counted(value):
    records = charges().astype({"date": str})
    records.loc[:1, "date"] = value
    data = with_priors(releases(), records)
    assert data.X["priors"].tolist() == [0] + [2] * 39
    assert (counted(data, "no date"), codes(data)["records_left_out"]) == (2, "caution")
    records.loc[:30, "date"] = value
    with pytest.raises(rc.RecidiaError, match="31 records with no date"):
        with_priors(releases(), records)


def test_a_placeholder_end_is_an_open_spell():
    records = charges().assign(left=["9999-12-31"] + ["2020-03-01"] * 79)
    data = with_priors(
        releases(), records, {"priors": {"count": "charges", "where": "left is missing"}}, end="left"
    )
    assert data.X["priors"].tolist() == [1] + [0] * 39


def test_text_that_is_no_date_is_refused_until_it_is_declared():
    records = charges().astype({"date": str})
    records.loc[0, "date"] = "unknown"
    with pytest.raises(rc.RecidiaError, match=r"'charges'.*'date' should hold dates, but has 'unknown'"):
        with_priors(releases(), records)
    assert with_priors(releases(), records, missing={"date": "unknown"}).X["priors"][0] == 1


def test_backward_spells_are_left_out_and_swapped_columns_refused():
    records = charges().assign(left=dates([5] + [60] * 79))
    assert counted(with_priors(releases(), records, end="left"), "end before they begin") == 1
    with pytest.raises(rc.RecidiaError, match="end before they begin"):
        with_priors(releases(), records, date="left", end="date")
    with pytest.raises(rc.RecidiaError, match="swapped"):
        with_priors(releases(), records, date="left", known="date")


def test_the_missing_codes_of_the_data_do_not_blank_a_count():
    derived = {"priors": {"count": "charges"}, "fine": {"latest": "charges", "column": "fine"}}
    data = with_priors(releases(), charges(), derived, rc.Features(["priors", "fine"]), {"missing": [2, 51]})
    assert data.X.isna().sum().tolist() == [0, 1]


def test_the_missing_codes_of_a_table_add_nothing_to_a_sum():
    data = with_priors(releases(), charges(), {"priors": {"sum": "charges", "column": "fine"}}, missing=[11])
    assert data.X["priors"].tolist()[:2] == [51, 64]


@pytest.mark.parametrize(
    ("derived", "message"),
    [
        ({"priors": {"days": ["a", "released"]}, "a": {"days": ["priors", "released"]}}, "in a circle"),
        ({"priors": {"years": ["priors", "released"]}}, "in a circle"),
        ({"priors": {"days": ["n", "released"]}, "n": {"count": "charges"}}, "'n' is a number"),
        ({"priors": {"count": "charge"}}, "Did you mean 'charges'"),
        ({"priors": {"cont": "charges"}}, "Did you mean 'count'"),
        ({"priors": {"count": "charges", "first": "charges"}}, "exactly one of"),
        ({"priors": {"sum": "charges"}}, "`column`"),
        (
            {"priors": {"sum": "charges", "column": "fines"}},
            "'charges'.*no column 'fines'.*Did you mean 'fine'",
        ),
        ({"priors": {"count": "charges", "within": 1.5}}, "whole number of days"),
        ({"priors": {"count": "charges", "where": "person != 3"}}, "names the id"),
        ({"priors": {"first": "charges"}}, "is a date, which cannot be a feature"),
        ({"priors": {"days": ["released", "again"]}}, "part of the outcome"),
        ({"priors": {"years": ["born", "released"]}}, "no column 'born'"),
        ({"priors": "charges"}, "needs its settings"),
    ],
)
def test_faulty_definitions_are_refused(derived, message):
    with pytest.raises(rc.RecidiaError, match=message):
        with_priors(releases(), charges(), derived)


def test_a_derived_column_cannot_hide_one_of_the_data():
    with pytest.raises(rc.RecidiaError, match="'priors' already"):
        with_priors(releases().assign(priors=0), charges())


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"follow_up": None}, "needs `follow_up`"),
        ({"start": None}, "needs `start`"),
        ({"event": "again"}, "Remove `event`"),
        ({"competing": "Died"}, "names a table too"),
        ({"competing": {"records": "deaths"}}, "'deaths', which `records` does not describe"),
        ({"custody": "charges"}, "need `end`"),
        ({"follow_up": "2020-02-01"}, "Every row starts after"),
        ({}, "no events.*a record in 'charges'"),
    ],
)
def test_faulty_outcomes_are_refused(keys, message):
    with pytest.raises(rc.RecidiaError, match=message):
        outcome = rc.Outcome(**{"start": "released", "records": "charges", "follow_up": "2021-01-01"} | keys)
        rc.Dataset(releases(), outcome, id="person", records={"charges": rc.Records(charges(), date="date")})


@pytest.mark.parametrize(("follow_up", "level"), [("2020-08-01", None), ("2022-01-01", "serious")])
def test_follow_up_long_past_the_last_record_is_reported(follow_up, level):
    records = table([(person, 5 * person) for person in range(1, 41)], ["person", "date"], ["date"])
    outcome = rc.Outcome(start="released", records="charges", follow_up=follow_up)
    data = rc.Dataset(releases(), outcome, id="person", records={"charges": rc.Records(records, date="date")})
    assert codes(data).get("records_end_early") == level


def test_too_many_records_are_refused(monkeypatch):
    assert limits.MAX_RECORDS > 50_000_000
    monkeypatch.setattr(limits, "MAX_RECORDS", 79)
    with pytest.raises(rc.RecidiaError, match="limit of 79 records"):
        with_priors(releases(), charges())


@pytest.mark.parametrize("first", ["0.5", "Refused"])
def test_a_latest_value_is_read_by_the_decimal_mark_of_its_own_file(tmp_path, first):
    paths = tmp_path / "releases.csv", tmp_path / "charges.csv"
    releases().assign(weight=0.25).to_csv(paths[0], index=False, sep=";", decimal=",")
    charges().assign(fine=[first] * 2 + ["1.125"] * 78).to_csv(paths[1], index=False)
    derived, keys = (
        {"priors": {"latest": "charges", "column": "fine"}},
        {"missing": ["Refused"], "decimal": ","},
    )
    assert with_priors(*paths, derived, keys=keys, decimal=".").X["priors"].tolist()[1:] == [1.125] * 39


def test_ids_that_were_read_in_pieces_match_as_others_do():
    data = releases().assign(person=lambda frame: frame["person"].map("P{}".format))
    ids = [f"P{person}" for person in charges()["person"]]
    ids[0], ids[41], ids[79] = None, " P21", "Q1"
    pieces = pa.chunked_array([ids[:7], [], ids[7:50], ids[50:]], pa.string())
    records = charges().assign(person=pd.arrays.ArrowExtensionArray(pieces))
    assert with_priors(data, records).X["priors"].tolist() == [1, *[2] * 38, 1]
