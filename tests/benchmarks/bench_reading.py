"""Reading and validating a large CSV of simulated records, against plain `pandas.read_csv`."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import recidia as rc
from recidia.io.reading import FileOptions, read_table
from tests.benchmarks.harness import Row, seconds

ROWS = 1_000_000
SCALE = ["Never", "Rarely", "Sometimes", "Often", "Always"]
OFFENSES = ["Drug", "Property", "Violent", "Public order", "Other"]
# The numbers of decimal, whole-number, worded and rating columns, beside the id and the outcome.
SHAPES = {
    "mixed": (8, 7, 8, 4),
    "decimals": (27, 0, 0, 0),
    "small codes": (0, 0, 0, 27),
    "words": (0, 0, 27, 0),
    "mixed, with NA for gaps": (8, 7, 8, 4),
}


def simulated(decimals, counts, words, ratings):
    rng = np.random.default_rng(0)

    def with_gaps(values):
        return pa.array(values, mask=rng.random(ROWS) < 0.03)

    def worded(levels):
        return pa.array(levels).take(with_gaps(rng.integers(len(levels), size=ROWS)))

    numeric = {f"x{i}": with_gaps(rng.normal(size=ROWS).round(4)) for i in range(decimals)}
    numeric |= {f"n{i}": with_gaps(rng.poisson(20, ROWS)) for i in range(counts)}
    nominal = {f"c{i}": worded(OFFENSES) for i in range(words // 2)}
    scales = {f"s{i}": worded(SCALE) for i in range(words - words // 2)}
    items = {f"q{i}": with_gaps(rng.integers(1, 6, ROWS)) for i in range(ratings)}
    own = {
        "id": rng.permutation(ROWS),
        "days": rng.integers(1, 1096, ROWS),
        "arrest": rng.integers(2, size=ROWS),
    }
    features = rc.Features(
        list(numeric), list(nominal), dict.fromkeys(scales, SCALE) | dict.fromkeys(items, range(1, 6))
    )
    return pa.table(own | numeric | nominal | scales | items), features


def compare(shape, path):
    table, features = simulated(*SHAPES[shape])
    if "NA" in shape:
        table = pa.table([cells.cast(pa.string()).fill_null("NA") for cells in table], table.column_names)
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
    del table
    outcome = rc.Outcome("arrest", time="days", horizons=[365])
    schema = rc.Dataset(pd.read_csv(path, nrows=5000), outcome, features, id="id").schema

    def read_for_scoring():
        for chunk in schema.read_chunks(path, features.names):
            schema.prepare(chunk, features.names)

    peer = seconds(lambda: pd.read_csv(path), repeats=2)
    for work, run in (
        ("Read and validate", lambda: rc.Dataset(path, outcome, features, id="id")),
        ("Read in parts for scoring", read_for_scoring),
    ):
        ours = seconds(run, repeats=2)
        detail = f"{ours:.3g} s; pandas.read_csv {peer:.3g} s"
        yield Row(
            f"{work}, 1,000,000 × 30, {shape}", ours / peer, 1.5, "× the time", at_most=True, detail=detail
        )


def compare_records(folder):
    """Three of five columns of a record table, with text ids, as far as days and numbers."""
    rng, rows = np.random.default_rng(0), 2 * ROWS
    charges = {
        "person": pa.array([f"P{at:07d}" for at in range(rows // 5)]).take(
            rng.integers(rows // 5, size=rows)
        ),
        "case": rng.permutation(rows),
        "date": rng.integers(10_000, 18_000, rows).astype("datetime64[D]"),
        "type": pa.array(OFFENSES).take(rng.integers(len(OFFENSES), size=rows)),
        "violent": rng.integers(2, size=rows),
    }
    path, names = folder / "charges.csv", ["person", "date", "violent"]
    pyarrow.csv.write_csv(pa.table(charges), path, pyarrow.csv.WriteOptions(quoting_style="none"))

    def read():
        table = read_table(path, names, FileOptions(), only=True)
        return table.text("person"), table.column("date").dates(), table.column("violent").numbers()

    peer = seconds(lambda: pd.read_csv(path, usecols=names, parse_dates=["date"]), repeats=2)
    ours = seconds(read, repeats=2)
    detail = f"{ours:.3g} s; pandas.read_csv {peer:.3g} s"
    return Row(
        f"Read {rows:,} records with text ids", ours / peer, 1.5, "× the time", at_most=True, detail=detail
    )


def measure(data):
    with tempfile.TemporaryDirectory() as folder:
        for shape in SHAPES:
            yield from compare(shape, Path(folder) / "records.csv")
        yield compare_records(Path(folder))
