"""Every derived column and the outcome, against plain loops over people, records and days."""

from collections import namedtuple
from math import fsum, nan

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recidia as rc
from recidia.cohort.records.history import whole_years
from recidia.cohort.records.timeline import Timeline
from tests.framework.records.helpers import DAY_ZERO, dates, table

Record = namedtuple("Record", "person date known end violent fine kind")
people, days = st.integers(1, 3), st.integers(0, 12)  # so few that days often coincide


@st.composite
def record(draw):
    date = draw(days)
    known, end = (draw(st.none() | st.integers(date, date + 5)) for _ in range(2))
    fine = draw(st.sampled_from([nan, 0.1, 0.2, -3.5, 7, 1e9 + 0.01]))
    return Record(draw(people), date, known, end, draw(st.integers(0, 1)), fine, draw(st.sampled_from("aBc")))


some_records = st.lists(record(), max_size=25)
some_rows = st.lists(st.tuples(people, days), min_size=1, max_size=6)
# Person 9 gives every cohort an event, a censored row and a match.
ANCHOR_ROWS, ANCHOR = [(9, -20), (9, -10)], Record(9, -15, -15, -15, 1, 1, "a")
CONDITIONS = {
    None: lambda r: True,
    "violent == 1": lambda r: r.violent == 1,
    "end is missing": lambda r: r.end is None,
    "end > date or violent == 1": lambda r: (r.end is not None and r.end > r.date) or r.violent == 1,
}


def as_records(records, has_known):
    frame = table([ANCHOR, *records], Record._fields, ["date", "known", "end"])
    known = "known" if has_known else None
    return rc.Records(frame, date="date", known=known, end="end", duplicates="keep", sparse=True)


def as_data(rows):
    return table([*ANCHOR_ROWS, *rows], ["person", "start"], ["start"])


def history(records, person, day, has_known, where, within):
    seen = [
        r._replace(end=r.end if r.end is not None and r.end <= day else None)
        for r in records
        if r.person == person
        and r.date <= day
        and (not has_known or (r.known is not None and r.known <= day))
    ]
    return [r for r in seen if CONDITIONS[where](r) and (within is None or r.date > day - within)]


def by_loop(seen):
    last = max((r.date for r in seen), default=nan)
    latest = [r for r in seen if r.date == last]
    ends = [r.end for r in latest]
    return {
        "count": len(seen),
        "sum": fsum(r.fine for r in seen if r.fine == r.fine),
        "first": min((r.date for r in seen), default=nan),
        "last": last,
        "gap": last - min((r.date for r in seen), default=nan),
        "fine": max((r.fine for r in latest if r.fine == r.fine), default=nan),
        "end": nan if None in ends else max(ends, default=nan),
        "kind": max(("aBc".index(r.kind) for r in latest), default=-1),
    }


def by_recidia(rows, records, has_known, where, within):
    which = {"where": where, "within": within}
    derived = {name: {name: "records", **which} for name in ("count", "first", "last")}
    derived["sum"] = {"sum": "records", "column": "fine", **which}
    derived |= {name: {"latest": "records", "column": name, **which} for name in ("fine", "end", "kind")}
    derived["gap"] = {"days": ["first", "last"]}
    data = rc.Dataset(
        as_data(rows).assign(event=lambda frame: frame.index == 0),
        rc.Outcome("event", start="start"),
        id="person",
        records={"records": as_records(records, has_known)},
        derived=derived,
    )
    found = {name: data.column(name).numbers() for name in ("count", "sum", "gap", "fine")}
    found |= {name: data.column(name).dates() - DAY_ZERO.value / 864e11 for name in ("first", "last", "end")}
    found["kind"] = data.column("kind").positions(list("aBc"))
    return pd.DataFrame(found).iloc[len(ANCHOR_ROWS) :].reset_index(drop=True)


choices = st.booleans(), st.sampled_from(list(CONDITIONS)), st.none() | st.integers(1, 6)


@settings(max_examples=60)
@given(some_rows, some_records, *choices)
def test_derived_columns_equal_a_loop(rows, records, has_known, where, within):
    expected = pd.DataFrame(by_loop(history(records, *row, has_known, where, within)) for row in rows)
    found = by_recidia(rows, records, has_known, where, within)
    np.testing.assert_allclose(found[expected.columns], expected, rtol=1e-15, atol=1e-11)


@settings(max_examples=20)
@given(days, some_records, some_records, st.randoms(use_true_random=False), *choices)
def test_the_future_and_the_order_of_records_change_nothing(
    day, records, others, random, has_known, where, within
):
    def is_future(r):
        return r.date > day or (has_known and (r.known is None or r.known > day))

    kept = [r._replace(end=None) if (r.end or 0) > day else r for r in records if not is_future(r)]
    changed = [*kept, *filter(is_future, others)]
    random.shuffle(changed)
    rows = [(person, day) for person in (1, 2, 3)]
    before, after = (by_recidia(rows, each, has_known, where, within) for each in (records, changed))
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def inside(spells, person, day):
    return any(s.person == person and s.date < day and (s.end is None or day <= s.end) for s in spells)


def followed(person, start, records, spells, has_known, extracted, wait):
    """The days at liberty and the cause, found by living each day."""
    time = 0
    for day in range(start + 1, extracted - wait + 1):
        time += not inside(spells, person, day)
        today = [r for r in records if (r.person, r.date) == (person, day)]
        known = {r.violent for r in today if not has_known or (r.known is not None and r.known <= extracted)}
        if known:
            return time, "violent == 1" if 1 in known else "violent == 0"
    return time, None


def from_records(rows, records, spells, has_known, extracted, wait, **keys):
    outcome = rc.Outcome(
        start="start",
        records="records",
        where="violent == 1",
        competing={"records": "records", "where": "violent == 0"},
        custody="spells",
        follow_up=DAY_ZERO + pd.Timedelta(days=extracted),
        wait=wait,
        horizons=5,
        **keys,
    )
    tables = {"records": as_records(records, has_known), "spells": as_records(spells, False)}
    return rc.Dataset(
        as_data(rows), outcome, id="person", records=tables, derived={"n": {"count": "records"}}
    )


@settings(max_examples=50)
@given(
    some_rows,
    st.lists(record(), max_size=8),
    st.lists(record(), max_size=5),
    st.booleans(),
    days,
    st.integers(0, 3),
)
def test_the_outcome_equals_a_loop(rows, records, spells, has_known, extracted, wait):
    data = from_records(rows, records, spells, has_known, extracted, wait)
    expected = [
        followed(*row, records, spells, has_known, extracted, wait)
        for row in rows
        if row[1] < extracted - wait
    ]
    causes = [
        data.causes[cause].removeprefix("records where ") if cause else None for cause in data.observed.status
    ]
    assert list(zip(data.observed.time, causes, strict=True))[len(ANCHOR_ROWS) :] == expected


@settings(max_examples=30)
@given(some_rows, st.lists(record(), max_size=8), st.lists(record(), max_size=4), days, st.integers(0, 3))
def test_the_outcome_on_an_earlier_day_is_that_of_an_extract_made_then(rows, records, spells, day, wait):
    data = from_records(rows, records, spells, True, 20, wait)
    then = data.observed_on(DAY_ZERO.value / 864e11 + day)
    codes = {name.removeprefix("records where "): code for code, name in data.causes.items()}
    expected = [followed(*row, records, spells, True, day, wait) for row in rows]
    found = list(zip(then.time, then.status, strict=True))[len(ANCHOR_ROWS) :]
    assert found == [(time, codes.get(cause, 0)) for time, cause in expected]


@given(some_rows, st.lists(record(), max_size=6), st.lists(record(), max_size=4))
def test_columns_are_derived_again_on_the_day_of_each_landmark(rows, records, spells):
    data = from_records(rows, records, spells, True, 20, 0, landmarks=[0, 2, 4])
    expected = []
    for person, start in rows:
        time, _ = followed(person, start, records, spells, True, 20, 0)
        free = [start, *(day for day in range(start + 1, 21) if not inside(spells, person, day))]
        for landmark in (landmark for landmark in (0, 2, 4) if landmark < time):
            expected.append(
                [landmark, time - landmark, len(history(records, person, free[landmark], True, None, None))]
            )
    found = np.column_stack([data.landmarks, data.observed.time, data.columns("n")])
    assert found[data.ids != 9].tolist() == expected


@pytest.mark.parametrize(
    ("born", "day", "age"),
    [("2000-03-15", "2020-03-14", 19), ("2000-03-15", "2020-03-15", 20), ("2000-02-29", "2021-02-28", 20),
     ("2000-02-29", "2021-03-01", 21), ("1950-12-31", "1969-01-01", 18)],
)  # fmt: skip
def test_years_count_as_ages_do(born, day, age):
    earlier, later = (np.array([text], "datetime64[D]").astype(float) for text in (born, day))
    assert whole_years(earlier, later) == age


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(-2, 2), st.integers(0, 2)), min_size=1, max_size=8),
       st.sampled_from(["1968-02-29", "1999-12-31", "2000-02-29"]), st.integers(15, 20))  # fmt: skip
def test_years_equal_a_count_of_birthdays(offsets, around, years):
    """Births and first records lie within days of the same anniversary, and some people have no record."""
    around, day = pd.Timestamp(around), pd.Timedelta(days=1)
    born = [around + birth * day for birth, _, _ in offsets]
    first = [around + pd.DateOffset(years=years) + charge * day for _, charge, _ in offsets]
    charged = [
        (person, first[person] + 400 * later * day)
        for person, each in enumerate(offsets)
        for later in range(each[2])
    ]
    rows = pd.DataFrame(
        {"person": [*range(len(born)), 9, 9], "born": [*born, around, around], "start": "2024-02-28"}
    )
    data = rc.Dataset(
        rows.assign(event=rows.index == 0),
        rc.Outcome("event", start="start"),
        id="person",
        records={
            "records": rc.Records(pd.DataFrame([*charged, (9, DAY_ZERO)], columns=["person", "date"]), "date")
        },
        derived={
            "first": {"first": "records"},
            "age": {"years": ["born", "start"]},
            "onset": {"years": ["born", "first"]},
        },
    )

    def birthdays(birth, by):
        return sum(
            (year, birth.month, birth.day) <= (by.year, by.month, by.day)
            for year in range(birth.year + 1, 2030)
        )

    expected = [
        [birthdays(birth, pd.Timestamp("2024-02-28")), birthdays(birth, charge) if records else nan]
        for birth, charge, (_, _, records) in zip(born, first, offsets, strict=True)
    ]
    np.testing.assert_array_equal(data.columns(["age", "onset"])[:-2], expected)


def test_keys_too_long_to_carry_a_position_are_sorted_alike():
    random = np.random.default_rng(0)
    person, day = random.permutation(5000) * 2**25, random.integers(0, 30_000, 5000).astype(float)
    assert Timeline.of(person, day).records.tolist() == person.argsort().tolist()


def test_a_long_run_of_unknown_records_is_searched_through():
    records = pd.DataFrame({"person": 1, "date": dates(np.arange(20_000) // 100), "fine": np.arange(20_000)})
    records["known"] = dates([150] + [900] * 19_999)
    data = rc.Dataset(
        table([(1, 100, 0), (1, 300, 1), (1, 900, 0)], ["person", "start", "event"], ["start"]),
        rc.Outcome("event", start="start"),
        id="person",
        records={"records": rc.Records(records, date="date", known="known")},
        derived={"fine": {"latest": "records", "column": "fine"}},
    )
    np.testing.assert_array_equal(data.column("fine").numbers(), [nan, 0, 19_999])
