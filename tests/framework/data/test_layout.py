"""Rows that are no records, merged cells, and later files."""

import csv
import io
import json
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recidia as rc
from recidia.cohort.schema import Schema
from recidia.io import delimited
from recidia.io.reading import FileOptions, read_parts, read_table
from tests.framework.data.helpers import cohort, counted, refused

HEADER = ["id", "age", "priors", "y"]
PEOPLE = [[f"P{at:03d}", 20 + at % 37, at % 5, 1 if at % 3 else ""] for at in range(60)]
AGES, PRIORS = (sum(row[column] for row in PEOPLE) for column in (1, 2))
FOOTERS = {
    "total": [["Total", AGES, PRIORS, ""]],
    "full total": [[], ["GRAND TOTAL:", AGES, PRIORS, 40]],
    "unlabelled total": [["", AGES, PRIORS, ""]],
    "foreign total": [["Yhteensä", AGES, PRIORS, 40]],
    "total and mean": [["Sum", AGES, PRIORS, ""], ["Mean", 35.2, 2, ""]],
    "word": [["Confidential"]],
    "padded word": [["Confidential", "", "", ""]],
    "comma": [["Source: Department of Corrections", " 2020"]],
    "many commas": [["Counts exclude those who died", " moved", " fled", " were deported", " or refused"]],
    "several": [
        ["Total", AGES, PRIORS, ""],
        ["", "", "", ""],
        ["* Provisional figures", "", "", ""],
        ["Page 1 of 1"],
    ],
}


def write(path, rows):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([None if cell == "" else cell for cell in row])
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    return path


def study(path, **options):
    return rc.Dataset(
        path, rc.Outcome("y", positive=1, negative=""), rc.Features(["age", "priors"]), **options
    )


def scored(schema, path):
    names = schema.features.names
    return pd.concat(schema.prepare(chunk, names) for chunk in schema.read_chunks(path, names))


@pytest.fixture(params=["a.csv", "a.xlsx"])
def path(request, tmp_path):
    return tmp_path / request.param


@pytest.mark.parametrize("first", [0, 1], ids=["with ids", "numbers first"])
@pytest.mark.parametrize("footer", FOOTERS)
def test_totals_and_footnotes_are_counted_and_are_no_people(footer, first, path):
    below = [[row[0], *row[2:]] if first and len(row) == 4 else row for row in FOOTERS[footer]]
    data = study(write(path, [["Releases"], [], *(row[first:] for row in [HEADER, *PEOPLE]), *below]))
    assert data.X["age"].tolist() == [row[1] for row in PEOPLE]
    assert counted(data, "Skipped: totals and footnotes") == sum(map(any, below))
    with pytest.warns(rc.RecidiaWarning, match="totals and footnotes"):
        assert len(scored(data.schema, path)) == 60


def test_a_long_file_loses_its_unlabelled_total_too(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 1 << 15)
    assert (
        len(study(write(tmp_path / "a.csv", [HEADER, *PEOPLE * 200, ["", AGES * 200, PRIORS * 200, ""]])))
        == 12_000
    )


def test_mostly_blank_records_are_records(path):
    rows = [
        ["Anne Marie de la Cruz" if at == 50 else "Lee", *row[1:], *[""] * 9] for at, row in enumerate(PEOPLE)
    ]
    assert len(study(write(path, [[*HEADER, *"abcdefghi"], *rows]))) == 60


def test_subtotals_are_no_people(path):
    rows = [["Kent", 20, 1, 1], ["Kent", 30, 0, ""], ["Kent Total", 50, 1, ""], ["Total loss", 40, 2, 1]]
    assert study(write(path, [HEADER, *rows])).X["age"].tolist() == [20, 30, 40]


@pytest.mark.parametrize(
    "last",
    [
        ["P999", "", "", ""],
        ["", 44, 1, 1],
        ["Mean", 44, 1, ""],
        ["Anne Marie de la Cruz", 44, 1, ""],
        ["P999", 999, 1, 1],
    ],
)
def test_an_odd_last_record_is_still_a_record(last, path):
    people = [[name, *row[1:]] for name, row in zip(["Lee", "P001"] * 30, PEOPLE, strict=True)]
    assert len(study(write(path, [HEADER, *people, last]))) == 61


def test_a_file_that_was_cut_off_is_refused(tmp_path):
    with refused("Line 62 .* 2 cells"):
        study(write(tmp_path / "a.csv", [HEADER, *PEOPLE, ["P060", 4]]))


def test_in_scoring_a_blank_record_keeps_its_place(path):
    schema = study(write(path, [HEADER, *PEOPLE])).schema
    write(path, [["To score"], ["age", "priors"], [55, 0], ["", ""], [19, 4], *[["", ""]] * 50, []])
    np.testing.assert_array_equal(scored(schema, path)["age"], [55, np.nan, 19])


def test_in_a_single_column_an_empty_line_is_a_blank_record(tmp_path):
    (tmp_path / "a.csv").write_text("age\n55\n\n19\n\n\n")
    np.testing.assert_array_equal(
        scored(cohort(features={"numeric": "age"}, age=[1, 2]).schema, tmp_path / "a.csv")["age"],
        [55, np.nan, 19],
    )


def test_a_merged_cell_fills_its_range(tmp_path):
    book = openpyxl.Workbook()
    for at, row in enumerate(
        [["Releases"], HEADER, ["a", 20, 1, 1], [None, 21, 2], ["b", 3], [None, 31, 0, 1]]
    ):
        for column, cell in enumerate(row):
            book.active.cell(at + 3, column + 2, cell)
    for cells in ("B3:E3", "B5:B6", "B7:B8", "C7:D7"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "a.xlsx")
    data = study(tmp_path / "a.xlsx", id="id")
    assert data.ids.tolist() == ["a", "a", "b", "b"] and data.X["priors"].tolist() == [1, 2, 3, 0]


@pytest.mark.parametrize("error", ["#REF!", "#N/A", "#VALUE!"])
def test_an_error_in_the_outcome_is_unknown_and_not_blank(error, path):
    data = study(write(path, [HEADER, ["a", 99, 0, error], *PEOPLE]))
    assert len(data) == 60 and counted(data, "Left out: blank outcome") == 1


def test_a_missing_code_in_the_outcome_is_unknown_and_not_blank(path):
    assert len(study(write(path, [HEADER, ["a", 99, 0, 9], *PEOPLE]), missing={"y": [9]})) == 60


def test_dates_that_a_spreadsheet_half_swapped_are_refused(path):
    rows = [["y", "day"], [0, date(2015, 6, 8)], [1, "22/07/2016"], [0, date(2016, 12, 1)]]
    with refused("'22/07/2016'.*swaps day and month"):
        rc.Dataset(write(path, rows), rc.Outcome("y"), day_first=True).column("day").dates()
    data = rc.Dataset(write(path, [*rows, [1, date(2016, 1, 13)]]), rc.Outcome("y"))
    assert data.column("day").dates()[1] == (date(2016, 7, 22) - date(1970, 1, 1)).days


def test_text_in_a_workbook_does_not_settle_its_decimal_mark(tmp_path):
    path = write(tmp_path / "a.xlsx", [HEADER, ["a", "2.612", 0, 1], ["b", 1.5, 0, ""]])
    with refused("'2.612'.*`decimal`"):
        study(path)
    assert study(path, decimal=",").X["age"].tolist() == [2612, 1.5]


@pytest.mark.parametrize("text", ['x,z\n"1,250",1\n', "x;z\n1,250;1\n", "x;z\n1.250;1\n"])
def test_a_saved_schema_settles_a_lone_unclear_number(text, tmp_path):
    (tmp_path / "a.csv").write_text(text)

    def read(*training):
        state = cohort(features={"numeric": "x"}, x=training).schema.to_state()
        return scored(Schema.from_state(json.loads(json.dumps(state))), tmp_path / "a.csv")["x"].item()

    assert read(900, 2400) == 1250 and read(0.9, 2.4) == 1.25
    with refused("decimal mark or a thousands separator"):
        read(1e6, 2e6)


def test_a_later_file_has_its_own_sheet(tmp_path):
    def workbook(**sheets):
        with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
            for name, people in sheets.items():
                pd.DataFrame(PEOPLE[:people], columns=HEADER).to_excel(book, sheet_name=name, index=False)
        return tmp_path / "a.xlsx"

    schema = study(workbook(old=60), sheet="old").schema
    assert len(scored(schema, workbook(new=5))) == len(rc.Dataset.from_schema(schema, workbook(new=5))) == 5
    with refused("'old', 'new'.*`sheet`"):
        scored(schema, workbook(old=60, new=5))
    assert len(scored(schema.for_file(sheet="new"), tmp_path / "a.xlsx")) == 5


@pytest.mark.parametrize(("first", "later"), [("cp1250", "utf-8"), ("cp1250", "cp1250"), ("utf-16", "utf-8")])
def test_a_later_file_has_its_own_encoding(first, later, tmp_path):
    (path := tmp_path / "a.csv").write_text("town,y\nŁódź,0\nŁódź,1\n", first)
    schema = rc.Dataset(path, rc.Outcome("y"), rc.Features(nominal="town"), encoding=first).schema
    path.write_text("town\nŁódź\n", later)
    assert scored(schema, path)["town"].tolist() == ["Łódź"]


def test_a_stray_byte_does_not_garble_the_other_accents(tmp_path):
    (tmp_path / "a.csv").write_bytes("town,y\nDoña Ana,0\nDoña Ana,1\nCobb".encode() + b"\xf6,1\n")
    with refused("stray byte 0xf6 that follows .*Cobb'"):
        read_table(tmp_path / "a.csv", [], FileOptions())


def test_spaces_can_set_columns_apart(tmp_path):
    (tmp_path / "a.txt").write_text(
        '\n  id  town        age\n   1  "St  Ives"   37 \n  22  Hull          9\n'
    )
    table = read_table(tmp_path / "a.txt", [], FileOptions())
    assert table.names == ["id", "town", "age"]
    assert table.frame.to_numpy().tolist() == [["1", "St  Ives", "37"], ["22", "Hull", "9"]]


def test_a_workbook_is_read_whatever_its_name(tmp_path):
    assert len(study(write(tmp_path / "a.xlsx", [HEADER, *PEOPLE]).rename(tmp_path / "a.csv"))) == 60


def test_a_stray_quote_in_a_column_that_is_not_read_swallows_no_rows(tmp_path):
    (tmp_path / "a.csv").write_text('a,b,note\n1,1,\n2,2,"tall\n3,3,\n4,4,"short" man\n')
    with refused("Line 3 .* quotation mark"):
        read_table(tmp_path / "a.csv", ["a"], FileOptions(), only=True)


@given(
    st.lists(st.tuples(st.text('xé,"\n', max_size=9), st.integers(0, 2)), min_size=1, max_size=6),
    st.integers(1, 90),
)
def test_where_a_block_ends_changes_nothing(tmp_path_factory, cells, part):
    rows = [[str(at), "1", cell, *[""] * spare] for at, (cell, spare) in enumerate(cells * 40)]
    text = io.StringIO()
    csv.writer(text).writerows([["id", "a", "b"], *rows, ["Total", len(rows), ""]])
    (path := tmp_path_factory.getbasetemp() / "blocks.csv").write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK", 256)
        frame = pd.concat(table.frame for table in read_parts(path, ["id", "a", "b"], FileOptions(), part))
    assert frame.fillna("").to_numpy().tolist() == [row[:3] for row in rows]


def test_a_level_of_few_people_is_not_the_default_reference():
    offences = ["arson"] * 9 + ["drug"] * 10 + ["theft"] * 20

    def levels(values, **options):
        return list(cohort(features={"nominal": "x"}, options=options, x=values).X["x"].cat.categories)

    assert levels(offences) == ["theft", "arson", "drug"]
    assert levels(["arson", *offences])[0] == levels(offences, reference={"x": "arson"})[0] == "arson"


@pytest.mark.parametrize("has_id", [True, False])
@pytest.mark.parametrize("label", ["Total", "TOTAL:", "Total for Kent"])
def test_a_total_above_or_among_the_records_is_no_person(tmp_path, label, has_id):
    people = [[name if has_id else "Kent", *rest] for name, *rest in PEOPLE]
    total = [label, AGES if has_id else "", PRIORS, ""]
    pd.DataFrame([total, *people[:30], total, *people[30:]], columns=HEADER).to_csv(
        tmp_path / "a.csv", index=False
    )
    data = rc.Dataset(tmp_path / "a.csv", rc.Outcome("y", negative=""), rc.Features(["age", "priors"]))
    assert (len(data), data.X["priors"].sum()) == (len(PEOPLE), PRIORS)


def test_a_level_called_total_is_kept(tmp_path):
    rows = [["Total" if at % 7 == 3 else "Partial", *row[1:]] for at, row in enumerate(PEOPLE)]
    pd.DataFrame(rows, columns=["ban", *HEADER[1:]]).to_csv(tmp_path / "a.csv", index=False)
    assert len(rc.Dataset(tmp_path / "a.csv", rc.Outcome("y", negative=""), rc.Features("age"))) == len(
        PEOPLE
    )


def test_a_blank_last_record_keeps_its_line_in_scoring(tmp_path):
    (tmp_path / "a.csv").write_text("age,priors\n30,1\n41,2\n,\n")
    schema = cohort(features={"numeric": ["age", "priors"]}, age=[20, 30], priors=[0, 1]).schema
    assert sum(map(len, schema.read_chunks(tmp_path / "a.csv", ["age", "priors"]))) == 3
