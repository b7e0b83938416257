"""SQLite, R and packed files."""

import gzip
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import recidia as rc
from recidia.io import databases, limits
from recidia.io.reading import FileOptions, read_table
from tests.framework.data.helpers import refused

FROM_R = Path(__file__).parent / "from_r"  # invented rows, written by write.R
TEXT = b"id,x,y\n007,1.5,0\n7,,1\n"
ODD_NAME = 'a"; DROP TABLE charges; --'


def study(path, **options):
    return rc.Dataset(path, rc.Outcome("y"), rc.Features("x"), id="id", **options)


def assert_right(data):
    assert data.ids.tolist() == ["007", "7"]
    np.testing.assert_array_equal(data.X["x"], [1.5, np.nan])


def database(path, **tables):
    with closing(sqlite3.connect(path)) as connection:
        for name, columns in tables.items():
            pd.DataFrame(columns).to_sql(name, connection, index=False)
    return path


RELEASES = {"id": ["007", "7"], "x": [1.5, None], "y": [0, 1]}


def test_a_database_with_several_tables_needs_a_name_and_is_left_unchanged(tmp_path):
    path = database(tmp_path / "a #1?.db", charges={"id": [1]}, **{ODD_NAME: RELEASES})
    before = path.read_bytes()
    with refused("'charges'.*`table`"):
        study(path)
    with refused("no table 'charge'. Did you mean 'charges'"):
        study(path, table="charge")
    assert_right(data := study(path, table=ODD_NAME))
    assert_right(rc.Dataset.from_schema(data.schema, database(tmp_path / "b.db", a={"id": [1]}, b=RELEASES)))
    assert_right(study(database(tmp_path / "c.db", only=RELEASES)))
    assert path.read_bytes() == before


def test_a_database_column_may_change_its_type(tmp_path, monkeypatch):
    monkeypatch.setattr(databases, "_BATCH", 2)
    rows = [(None, 1), (None, 2), (2**60 + 1, 2.5), (2**60 + 2, None), (3, "NA"), (None, "4")]
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection, connection:
        connection.execute("CREATE TABLE t (id, x)")
        connection.executemany("INSERT INTO t VALUES (?, ?)", rows)
    table = read_table(tmp_path / "a.db", [], FileOptions())
    assert table.text("id").dropna().tolist() == [str(2**60 + 1), str(2**60 + 2), "3"]
    np.testing.assert_array_equal(table.column("x").numbers(), [1, 2, 2.5, np.nan, np.nan, 4])


def test_packed_text(tmp_path, monkeypatch):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TEXT))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/a.csv", TEXT)
        archive.writestr("__MACOSX/export/._a.csv", b"\0")
    for name in ("a.csv.gz", "a.zip"):
        assert_right(study(tmp_path / name))
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", TEXT)
    with refused("'export/a.csv', 'b.csv'"):
        study(tmp_path / "a.zip")
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(TEXT * 1000))
    with refused("Unpacked, a.csv.gz"):
        study(tmp_path / "a.csv.gz")


WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "db": lambda frame, path: database(path, t=frame),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_a_record_table_is_read_narrowly_may_be_empty_and_has_a_limit(ending, tmp_path, monkeypatch):
    frame = pd.DataFrame({"id": [1, 2, 3], "day": 4, "unused": 5, "Fine": 6})

    def read(rows):
        WRITERS[ending](frame[:rows], path := tmp_path / f"{rows}.{ending}")
        return read_table(path, ["id", "day", "fine"], FileOptions(), only=True)

    table = read(2)
    assert table.names == ["id", "day", "Fine"]
    with refused("Did you mean 'unused'"):
        table.require("unusd")
    assert (
        len(read(0).column("day").dates())
        == len(read_table(tmp_path / f"0.{ending}", [], FileOptions(), records=True).text("id"))
        == 0
    )
    monkeypatch.setattr(limits, "MAX_RECORDS", 2)
    with refused("limit of 2 records"):
        read(3)


@pytest.mark.parametrize(("name", "table"), [("people.rds", None), ("agency.rda", "people")])
def test_r_keeps_factors_dates_labels_and_gaps(name, table):
    people = read_table(FROM_R / name, [], FileOptions(table=table))
    assert people.text("id").fillna("").tolist() == ["007", "", "é"]
    assert people.order("drink") == ["Never", "Often", "Always"]
    assert people.column("drink").positions(["Never", "Often"]).tolist() == [1, -1, 0]
    for column in ("released", "stored", "seen", "local"):
        np.testing.assert_array_equal(people.column(column).dates(), [18262, np.nan, -1])
    for column, numbers in {
        "priors": [3, np.nan, 0],
        "flag": [1, np.nan, 0],
        "stay": [14, np.nan, 7],
    }.items():
        np.testing.assert_array_equal(people.column(column).numbers(), numbers)
    assert (
        people.column("sex").levels() == ["Female", "Male"] and people.variable_label("sex") == "Sex at birth"
    )


def test_an_r_workspace_with_several_frames_needs_a_name():
    with refused("'people', 'charges'.*`table`"):
        read_table(FROM_R / "agency.rda", [], FileOptions())
