import csv
import io
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recidia as rc
from recidia.io import delimited, limits
from recidia.io.reading import FileOptions, read_table
from tests.framework.data.helpers import refused

SCALE = ["None", "NA", "Often"]
FEATURES = rc.Features(numeric=["rate", "income"], nominal=["county"], ordinal={"drink": SCALE})


@pytest.fixture(scope="module")
def clean():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": [f"{row:03d}" for row in range(60)],
            "rate": np.where(np.arange(60) % 7, random.normal(size=60).round(3), np.nan),
            "income": random.integers(500, 5000, 60) + 0.25,
            "county": random.choice(["Doña Ana", "Cobb", "Fulton North"], 60),
            "drink": random.choice(SCALE, 60),
            "arrest": random.choice(["Yes", "No"], 60),
        }
    )


def read(source, **options):
    return rc.Dataset(source, rc.Outcome("arrest"), FEATURES, id="id", **options)


def assert_same(dataset, clean):
    assert dataset.X["rate"].equals(clean["rate"]) and dataset.X["income"].equals(clean["income"])
    assert dataset.X["county"].cat.categories.tolist() == ["Cobb", "Doña Ana", "Fulton North"]
    for name in ("county", "drink"):
        assert dataset.X[name].tolist() == clean[name].tolist()
    assert dataset.ids.tolist() == clean["id"].tolist()
    assert dataset.y.tolist() == (clean["arrest"] == "Yes").tolist()


def text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def with_rows(frame, change):
    header, *rows = text(frame).splitlines()
    return "\n".join([header, *(change(at, row) for at, row in enumerate(rows))])


TEXTS = {
    "european": lambda f: ("Entlassungen;;;;;\n\n" + text(f, sep=";", decimal=",")).encode("cp1252"),
    "bom": lambda f: text(f).encode("utf-8-sig"),
    "utf16_tabs": lambda f: text(f, sep="\t").replace("\n", "\r\n").encode("utf-16"),
    "old_mac": lambda f: text(f).replace("\n", "\r"),
    "titles": lambda f: 'Releases, 2020\n"Run:\nMonday"\n\n' + text(f),
    "sep_line": lambda f: "sep=|\n" + text(f, sep="|"),
    "empty_rows": lambda f: with_rows(f, lambda at, row: row + ["", "\n", "\n,,,,,", "\n "][at % 4]),
    "all_end_in_comma": lambda f: with_rows(f, lambda at, row: row + ","),
    "some_end_in_comma": lambda f: with_rows(f, lambda at, row: row + "," * (at % 3)),
    "footer": lambda f: text(f) + "\n(60 rows affected)\n",
    "joined_files": lambda f: text(f[:20]) + text(f[20:]),
    "spaced_header": lambda f: text(f.rename(columns=lambda name: f" {name} ")),
    "upper_header": lambda f: text(f.rename(columns=str.upper)),
    "space_for_blank": lambda f: text(f, na_rep=" "),
    "dot_for_blank": lambda f: text(f, na_rep="."),
    "na_for_blank": lambda f: text(f, na_rep="NA", quoting=csv.QUOTE_ALL),
    "error_for_blank": lambda f: text(f, na_rep="#DIV/0!"),
    "money": lambda f: text(f.assign(income=f["income"].map("${:,.2f}".format))),
    "grouped_european": lambda f: text(
        f.assign(income=f["income"].map(lambda x: f"{x:_.2f}".replace(".", ",").replace("_", "."))),
        sep=";",
        decimal=",",
    ),
    "repeated_name": lambda f: text(
        pd.concat([f, f["rate"], f["id"].rename("x"), f["rate"].rename("x")], axis=1)
    ),
}


@pytest.mark.parametrize("form", TEXTS)
def test_untidy_text_reads_like_the_clean_file(form, clean, tmp_path):
    content = TEXTS[form](clean)
    (tmp_path / "a.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    assert_same(read(tmp_path / "a.csv"), clean)


def write_excel(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["Confidential"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Cases", index=False, startrow=2)
        book.sheets["Cases"]["A1"] = "Releases"


WRITERS = {
    "xlsx": write_excel,
    "parquet": lambda frame, path: frame.astype({"county": "category"}).to_parquet(path),
    "dta": lambda frame, path: frame.to_stata(path, write_index=False, version=118),
    "sav": lambda frame, path: pyreadstat.write_sav(frame, str(path)),
    "xpt": lambda frame, path: pyreadstat.write_xport(frame, str(path)),
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_reads_alike_whole_and_in_parts(suffix, clean, tmp_path):
    path = tmp_path / f"a.{suffix}"
    WRITERS[suffix](clean, path)
    assert_same(read(path), clean)
    expected = read(clean)
    (chunk,) = expected.schema.read_chunks(path, FEATURES.names)
    assert expected.schema.prepare(chunk, FEATURES.names).reset_index(drop=True).equals(expected.X)
    assert chunk["id"].tolist() == clean["id"].tolist()


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_damaged_file_is_refused(suffix, tmp_path):
    (tmp_path / f"a.{suffix}").write_text("id,arrest\n1,1\n")
    with refused("cannot be read"):
        read(tmp_path / f"a.{suffix}")


def test_sheets_that_fit_equally_must_be_chosen(clean, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        clean[:30].to_excel(book, sheet_name="2019", index=False)
        clean.to_excel(book, sheet_name="2020", index=False)
    with refused("'2019', '2020'.*`sheet`"):
        read(tmp_path / "a.xlsx")
    with refused("Did you mean '2020'"):
        read(tmp_path / "a.xlsx", sheet="2020 ")
    assert_same(read(tmp_path / "a.xlsx", sheet=2020), clean)


def test_late_accents_and_late_uneven_rows_lose_nothing(clean, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 1 << 14)
    frame = pd.concat([clean.assign(county="Cobb")] * 50 + [clean], ignore_index=True)
    (tmp_path / "a.csv").write_bytes(
        with_rows(frame, lambda at, row: row + "," * (at == 2000)).encode("cp1252")
    )
    assert_same(read(tmp_path / "a.csv"), frame)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("level", ["€5", "é", "£5", "½", "Ærø", "µg °", "§12"])
def test_a_lone_sign_is_decoded_as_written(level, encoding, tmp_path):
    (tmp_path / "a.csv").write_text(f"x,y\n{level},0\n{level},1\n", encoding)
    dataset = rc.Dataset(tmp_path / "a.csv", rc.Outcome("y"), rc.Features(nominal="x"))
    assert dataset.X["x"].tolist() == [level] * 2


def test_curled_quotes_and_long_dashes_are_the_same_level(tmp_path):
    (tmp_path / "a.csv").write_text("x,age,y\nO'Hara,18-22,0\nO\u2019Hara,18\u201322,1\nLee,≥23,1\n", "utf-8")
    features = rc.Features(nominal="x", ordinal={"age": ["18-22", "≥23"]})
    X = rc.Dataset(tmp_path / "a.csv", rc.Outcome("y"), features).X
    assert X["x"].tolist() == ["O'Hara", "O'Hara", "Lee"] and X["age"].cat.codes.tolist() == [0, 0, 1]


def test_missing_and_recode_find_a_number_however_it_is_written(tmp_path):
    (tmp_path / "a.csv").write_text(
        'x,band,y\n"$9,999",$5,0\n-$9,5,1\n"$1,200",5,1\n"$8,888",$5,0\n$3,$5,0\n'
    )
    features = rc.Features(numeric="x", nominal="band")
    dataset = rc.Dataset(
        tmp_path / "a.csv", rc.Outcome("y"), features, missing=[9999, -9, 5], recode={"x": {8888: 0}}
    )
    np.testing.assert_array_equal(dataset.X["x"], [np.nan, np.nan, 1200, 0, 3])
    assert dataset.X["band"].isna().tolist() == [False, True, True, False, False] and not dataset.findings


def test_a_named_decimal_mark_applies_to_text_and_never_to_stored_numbers(tmp_path):
    frame = pd.DataFrame({"x": [1.234, "1.234", "950,5"], "y": [0, 1, 0]})
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.assign(x=[Decimal(cell) for cell in ("1.234", "1234", "950.500")]).to_parquet(
        tmp_path / "a.parquet"
    )
    for source in (frame, tmp_path / "a.xlsx", tmp_path / "a.parquet"):
        dataset = rc.Dataset(source, rc.Outcome("y"), rc.Features(numeric="x"), decimal=",")
        assert dataset.X["x"].tolist() == [1.234, 1234, 950.5]


@pytest.mark.parametrize("late", ["2.5", "3000000000", "-7", "+7", "0x1F"])
def test_a_late_cell_among_whole_numbers_keeps_its_value(late, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "1,0\n" * 300 + f"{late},1\n")
    arguments = tmp_path / "a.csv", rc.Outcome("y"), rc.Features(numeric="x")
    if late == "0x1F":
        with refused("'0x1F' .row 301"):
            rc.Dataset(*arguments)
    else:
        assert rc.Dataset(*arguments).X["x"].tolist() == [1] * 300 + [float(late)]


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ",")])
@pytest.mark.parametrize("marker", ["", "NA", ".", " ", "Null"])
def test_many_different_numbers_with_a_marker_for_the_gaps(sep, decimal, marker, tmp_path):
    x = np.random.default_rng(0).normal(size=400)
    x[5::50] = np.nan
    frame = pd.DataFrame({"x": x, "y": np.arange(400) % 2})
    (tmp_path / "a.csv").write_text(text(frame, sep=sep, decimal=decimal, na_rep=marker))
    dataset = rc.Dataset(tmp_path / "a.csv", rc.Outcome("y"), rc.Features(numeric="x"))
    np.testing.assert_array_equal(dataset.X["x"], x)


@pytest.mark.parametrize("blank", ["", "NULL", "#N/A"])
def test_blank_ids_are_refused_where_they_may_hide_a_persons_rows(blank, tmp_path):
    def persons(*ids):
        (tmp_path / "a.csv").write_text("id,y\n" + "".join(f"{id},{at % 2}\n" for at, id in enumerate(ids)))
        return rc.Dataset(tmp_path / "a.csv", rc.Outcome("y"), id="id").persons

    assert persons(blank, blank, *range(20)) is None
    with refused("'id' is blank in 2 of 23 rows, and other ids repeat"):
        persons(blank, blank, 5, *range(20))
    with refused("only on a person's first row"):
        persons(1, blank, blank, 2, blank, 3)


def test_another_encoding_can_be_named(clean, tmp_path):
    (tmp_path / "a.csv").write_bytes(text(clean).encode("mac_roman"))
    assert_same(read(tmp_path / "a.csv", encoding="mac_roman"), clean)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: row + ",5", "Line 11 .* 7 cells"),
        (lambda row: row.split(",", 1)[1], "Line 11 .* 5 cells"),
        (lambda row: "009", "Line 11 .* 1 cells"),
        (lambda row: row.replace(",Yes", ',"Yes').replace(",No", ',"No'), "Line 11 .* quotation mark"),
    ],
)
def test_rows_that_do_not_fit_are_refused(change, message, clean, tmp_path):
    frame = clean.assign(drink="Often")
    (tmp_path / "a.csv").write_text(with_rows(frame, lambda at, row: change(row) if at == 9 else row))
    with refused(message):
        read(tmp_path / "a.csv")


def test_a_repeated_name_with_other_values_is_refused(clean, tmp_path):
    (tmp_path / "a.csv").write_text(text(pd.concat([clean, clean["income"].rename("rate")], axis=1)))
    with refused("2 columns are called 'rate'"):
        read(tmp_path / "a.csv")


def test_ids_stay_as_written(tmp_path):
    ids = ["007", "07", "7", "12345678901234567", "12345678901234568", "=1+1"]
    (tmp_path / "a.csv").write_text("id,y\n" + "".join(f"{name},{at % 2}\n" for at, name in enumerate(ids)))
    dataset = rc.Dataset(tmp_path / "a.csv", rc.Outcome("y"), id="id")
    assert dataset.ids.tolist() == ids and dataset.persons is None
    assert dataset.select("id == 12345678901234567").tolist() == [False] * 3 + [True, False, False]


def test_an_unclear_decimal_mark_is_refused_until_it_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("x;y\n1.234;0\n950;1\n")
    arguments = tmp_path / "a.csv", rc.Outcome("y"), rc.Features(numeric="x")
    with refused("'1.234'.*`decimal`"):
        rc.Dataset(*arguments)
    assert rc.Dataset(*arguments, decimal=",").X["x"].tolist() == [1234, 950]
    assert rc.Dataset(*arguments, decimal=".").X["x"].tolist() == [1.234, 950]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"", "no table"), (b"id,arrest\n", "no rows"), (b"\x81\x00\x8d" * 9, "not text")],
)
def test_files_without_data(content, message, tmp_path):
    (tmp_path / "a.csv").write_bytes(content)
    with refused(message):
        read(tmp_path / "a.csv")
    with refused("no data file.*Did you mean 'a.csv'"):
        read(tmp_path / "b.csv")


def test_limits(tmp_path, monkeypatch):
    (tmp_path / "wide.csv").write_text(",".join(f"c{at}" for at in range(limits.MAX_COLUMNS + 1)))
    with refused("5,001 columns"):
        read(tmp_path / "wide.csv")
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    with refused("wide.csv holds"):
        read(tmp_path / "wide.csv")
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", "0" * 20_000)
    with refused("Unpacked"):
        read(tmp_path / "a.xlsx")


@given(
    st.lists(st.lists(st.text('xé1 ,;"\n\t', max_size=6), min_size=2, max_size=2), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_cells_survive_the_round_trip(tmp_path_factory, cells, delimiter, encoding):
    rows = [[str(at), *row] for at, row in enumerate(cells)]
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter).writerows([["id", "a", "b"], *rows])
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    path.write_bytes(written.getvalue().encode(encoding))
    assert read_table(path, ["id", "a", "b"], FileOptions()).frame.fillna("").to_numpy().tolist() == rows
