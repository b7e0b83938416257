"""Seven derived columns for 1,000,000 rows from 10,000,000 records, against DuckDB on one thread."""

import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import recidia as rc
from tests.benchmarks.harness import Row, seconds, speedup

DERIVED = {
    "priors": {"count": "charges"},
    "recent_violence": {"count": "charges", "where": ["violent == 1"], "within": 730},
    "first_charge": {"first": "charges"},
    "last_charge": {"last": "charges"},
    "age_at_first": {"years": ["born", "first_charge"]},
    "fines": {"sum": "charges", "column": "fine"},
    "last_offence": {"latest": "charges", "column": "offence"},
}
FEATURES = rc.Features(["priors", "recent_violence", "age_at_first", "fines"], ["last_offence"])
# The quickest form that we found: an inner join on plain dates, with only the needed columns carried through it.
QUERY = """
WITH r AS (SELECT row, person, released::DATE AS released FROM releases),
c AS (SELECT * REPLACE (date::DATE AS date) FROM charges),
history AS (
    SELECT row, count(*) AS priors, count_if(violent = 1 AND date > released - 730) AS recent_violence,
        min(date) AS first_charge, max(date) AS last_charge, sum(fine) AS fines,
        arg_max(offence, date) AS last_offence
    FROM c JOIN r ON c.person = r.person AND date <= released {}
    GROUP BY row
)
SELECT row, coalesce(priors, 0) AS priors, coalesce(recent_violence, 0) AS recent_violence,
    first_charge, last_charge, date_sub('year', born, first_charge) AS age_at_first,
    coalesce(fines, 0) AS fines, last_offence
FROM releases LEFT JOIN history USING (row)
"""


def tables(rows=1_000_000, records=10_000_000, ids="whole", busiest=0, seed=0):
    """A fifth of the releases are of people released before. Some people have many more records than others."""
    random, people = np.random.default_rng(seed), int(0.8 * rows)
    released = np.append(np.arange(people), random.integers(0, people, rows - people))
    charged = np.repeat(np.arange(people), random.multinomial(records, random.dirichlet(np.full(people, 2))))
    charged[:busiest] = released[: busiest // 5000] = 0
    names = np.arange(people) if ids == "whole" else random.choice(9 * 10**8, people, replace=False) + 10**8
    if ids == "text":
        names = pd.array(np.char.add("P", names.astype(str)), "string[pyarrow]")

    def dates(days):
        return days.astype("datetime64[D]").astype("datetime64[ns]")

    released, charged, day = (
        random.permutation(released),
        random.permutation(charged),
        random.integers(9000, 19_000, records),
    )
    releases = {
        "row": np.arange(rows),
        "person": names[released],
        "released": dates(random.integers(15_000, 18_000, rows)),
        "born": dates(random.integers(-8000, 3000, people)[released]),
        "again": random.integers(0, 2, rows),
    }
    charges = {
        "person": names[charged],
        "date": dates(day),
        "known": dates(day + random.integers(0, 400, records)),
        "violent": (random.random(records) < 0.2).astype(int),
        "fine": random.integers(0, 50_000, records) / 100,
        "offence": pd.Categorical.from_codes(
            random.integers(0, 4, records), ["drugs", "fraud", "theft", "other"]
        ),
    }
    return pd.DataFrame(releases), pd.DataFrame(charges)


def as_exported(charges):
    """In order of person and date, with half of the charges on the same day as the one before."""
    order = np.argsort(
        charges["person"].to_numpy() * 2**16 + charges["date"].to_numpy("datetime64[D]").view(int)
    )
    charges = charges.take(order).reset_index(drop=True)
    same_day = (np.random.default_rng(0).random(len(charges)) < 0.5) & (charges["person"].diff() == 0)
    return charges.assign(date=charges["date"].mask(same_day).ffill())


def ours(releases, charges, known=None):
    records = {"charges": rc.Records(charges, date="date", known=known)}
    outcome = rc.Outcome("again", start="released")
    return rc.Dataset(releases, outcome, FEATURES, id="person", records=records, derived=DERIVED).X


def duck(releases, charges, known=None):
    import duckdb

    with duckdb.connect(config={"threads": 1}) as database:
        for name, table in (("releases", releases), ("charges", charges)):
            database.register(name, database.read_csv(table) if isinstance(table, Path) else table)
        return database.sql(QUERY.format("AND known::DATE <= released" if known else "")).df()


def against_duckdb(work, releases, charges, known=None):
    found = {}
    times = [
        seconds(lambda way=way: found.update({way: way(releases, charges, known)}), 1) for way in (ours, duck)
    ]
    for name in ("priors", "recent_violence", "fines"):
        np.testing.assert_allclose(found[ours][name], found[duck].sort_values("row")[name], atol=1e-6)
    return speedup(f"Seven derived columns, {work}", *times, "DuckDB", 2)


def peak_bytes(releases, charges):
    tracemalloc.start()
    ours(releases, charges)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure(data):
    against_duckdb("to load both", *tables(1000, 10_000))
    plain = tables()
    yield against_duckdb("1,000,000 rows from 10,000,000 records", *plain)
    yield against_duckdb("with a date on which each became known", *plain, "known")
    yield against_duckdb("in order, with several charges a day", plain[0], as_exported(plain[1]))
    yield against_duckdb("with nine-digit ids", *tables(ids="far apart", seed=1))
    busy = tables(busiest=100_000, seed=2)
    yield against_duckdb("one person with 100,000 records and 20 releases", *busy)
    growth = peak_bytes(*busy) / peak_bytes(*plain)
    yield Row("Memory with that person, against without", growth, 1.2, at_most=True)
    del plain, busy
    text = tables(ids="text", seed=3)
    yield against_duckdb("with text ids", *text)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / name for name in ("releases.csv", "charges.csv")]
        for frame, path in zip(text, paths, strict=True):
            days = dict.fromkeys(frame.select_dtypes("datetime"), "date32[pyarrow]")
            csv.write_csv(pa.table(frame.astype(days)), path, csv.WriteOptions(quoting_style="none"))
        yield against_duckdb("from CSV files with text ids", *paths)
