"""Late entry, slices, landmarks, weights and counts."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import recidia as rc
from recidia.cohort.schema import Schema
from tests.framework.data.helpers import cohort, counted, findings, refused

quick = settings(max_examples=40, deadline=None, derandomize=True)
COLUMNS = ["id", "from", "to", "y", "x"]
# They have both causes after every landmark that the tests use, so that any other people make a valid cohort.
ANCHORS = [(-1, 0, 9, 1, 0), (-2, 0, 11, 2, 1), (-3, 0, 40, 0, 2)]


def sliced(rows, landmarks=(), options=None, **outcome):
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame([*rows, *ANCHORS], columns=COLUMNS)
    keys = {"time": "to", "entry": "from", "competing": 2, "horizons": 12, "landmarks": landmarks} | outcome
    return rc.Dataset(frame, rc.Outcome("y", **keys), rc.Features("x"), **{"id": "id"} | (options or {}))


def as_rows(data, features=None):
    X = (data if features is None else features).columns(["x"])["x"]
    return sorted(zip(data.ids, data.landmarks, X, data.y["time"], data.y["event"], strict=True))


@st.composite
def histories(draw):
    """Slices with gaps and repeated events, in any order."""
    rows = []
    for person in range(draw(st.integers(1, 5))):
        edges = sorted(draw(st.sets(st.integers(0, 14), min_size=2, max_size=7)))
        for start, stop in pairwise(edges):
            if draw(st.integers(0, 3)):
                rows.append(
                    (person, start, stop, draw(st.sampled_from([0, 0, 0, 1, 2])), draw(st.integers(0, 9)))
                )
    return draw(st.permutations(rows))


def by_hand(rows, landmarks):
    found = []
    for person in {row[0] for row in rows}:
        own = sorted(row for row in rows if row[0] == person)
        for landmark in [row[1] for row in own] if landmarks == "each" else landmarks or [own[0][1]]:
            ahead = [row for row in own if row[2] > landmark]
            if ahead and ahead[0][1] <= landmark:
                days = 0
                for _, start, stop, status, _ in ahead:
                    days += stop - max(start, landmark)
                    if status:
                        break
                found.append((person, landmark, ahead[0][4], days, status))
    return sorted(found)


@quick
@given(histories(), st.sampled_from([(), "each", (0, 3, 7.5)]))
def test_landmarks_equal_a_loop_over_people(rows, landmarks):
    data, every = sliced(rows, landmarks), [*rows, *ANCHORS]
    assert as_rows(data) == by_hand(every, landmarks)
    first = {person: x for person, _, _, _, x in sorted(every, reverse=True)}
    assert all(x == first[person] for person, _, x, _, _ in as_rows(data, data.first_assessed))
    assert sorted(
        zip(
            data.slices.ids,
            *data.slices.y[["entry", "time", "event"]].T.to_numpy(),
            data.slices.X["x"],
            strict=True,
        )
    ) == sorted(every)
    at_risk = [
        sum(max(0, min(stop, at + 4) - max(start, at)) for who, start, stop, _, _ in every if who == person)
        for person, at in zip(data.ids, data.landmarks, strict=True)
    ]
    if data.has_gaps:
        assert data.time_at_risk(np.full(len(data), 4.0)).tolist() == at_risk


@quick
@given(histories(), st.sets(st.floats(0, 14)), st.sampled_from([None, 12]))
def test_cutting_a_follow_up_changes_nothing_at_fixed_landmarks(rows, cuts, follow_up):
    pieces = []
    for person, start, stop, status, x in rows:
        edges = [start, *sorted(cut for cut in cuts if start < cut < stop), stop]
        pieces += [(person, low, high, status * (high == stop), x) for low, high in pairwise(edges)]
    whole, cut = (sliced(each, [0, 4], follow_up=follow_up) for each in (rows, pieces))
    assert as_rows(cut) == as_rows(whole)


@quick
@given(histories(), st.integers(0, 8))
def test_a_later_slice_changes_no_feature(rows, landmark):
    changed = [(*row[:3], 1, 99) if row[1] > landmark else row for row in rows]
    pd.testing.assert_frame_equal(sliced(changed, [0, landmark]).X, sliced(rows, [0, landmark]).X)


@quick
@given(histories(), st.lists(st.integers(0, 3), min_size=5, max_size=5))
def test_a_count_equals_repeating_people(rows, counts):
    assume(rows)
    frame = pd.DataFrame([*rows, *ANCHORS], columns=COLUMNS)
    frame["n"] = [counts[person] if person >= 0 else 1 for person in frame["id"]]
    copies = frame.loc[frame.index.repeat(frame["n"])]
    copies = copies.assign(id=copies["id"] * 10 + copies.groupby(level=0).cumcount())
    short, long = sliced(frame, [0, 4], {"count": "n"}), sliced(copies, [0, 4])

    def people(data):
        rows = data.X.join(data.y)
        own = rows.groupby(rows.index if data.persons is None else data.persons)
        return sorted(sorted(part.to_numpy().tolist()) for _, part in own)

    assert people(short) == people(long) and people(short.slices) == people(long.slices)


def test_counted_rows_are_people_of_their_own():
    data = cohort(None, {"numeric": "x"}, {"count": "n", "groups": "x"}, x=[1, 2, 3, 4], n=[3, 0, 0, 1])
    assert data.X["x"].tolist() == [1, 1, 1, 4] and data.y.tolist() == [0, 0, 0, 1]
    assert data.select("x > 1").tolist() == [False, False, False, True]
    assert list(data.group_labels["x"]) == ["1", "1", "1", "4"]
    assert (
        data.persons is None and data.observed.weight is None and counted(data, "Left out: count of 0") == 2
    )


def test_weights_give_the_population_rate_of_a_case_control_sample():
    data = cohort(options={"weight": "w"}, y=[1, 0] * 50, w=[1, 9] * 50)
    assert data.observed.rate(None) == pytest.approx(0.1) and data.observed.sampled


@pytest.mark.parametrize(
    ("key", "values", "message"),
    [
        ("weight", [1, -2, 1, 1], "negative or missing.*-2 .row 1.*`where`"),
        ("weight", [1, 1, None, 1], "blanks .row 2"),
        ("weight", [0] * 4, "0 for the whole cohort"),
        ("count", [1, 1.5, 1, 1], "1.5 .row 1.*`weight`"),
        ("count", [1, 1e18, 1e30, 1], "limit is 10,000,000"),
    ],
)
def test_bad_weights_are_refused(key, values, message):
    with refused(message):
        cohort(options={key: "w"}, w=values)


@pytest.mark.parametrize(
    ("rows", "keys", "message"),
    [
        ([(1, 0, 5, 0, 0), (1, 4, 9, 0, 0)], {}, "overlap in rows 0, 1.*`intervals = false`"),
        ([(1, 0, 9, 0, 0), (1, 0, 9, 0, 0)], {}, "overlap in rows 0, 1"),
        ([(1, 6, 5, 0, 0)], {}, "at or after `time` in row 0"),
        ([(1, 5, 5, 0, 0)], {"intervals": False}, "at or after `time` in row 0"),
        ([(1, None, 5, 0, 0)], {}, "blanks .row 0.*`recode"),
        ([(1, -1, 5, 0, 0)], {}, "before time 0"),
        ([], {"landmarks": [0, 40]}, "landmark 40. Follow-up runs from 0 to 40"),
        ([(1, 0, 7, 0, 0)] * 30, {"entry": None, "intervals": True}, "no length in 29 rows.*not how long"),
        ([(1, 0, None, 0, 0), (1, 5, 7, 0, 0)], {"entry": None, "intervals": True}, "blanks .row 0"),
        ([], {"intervals": True, "options": {"id": None}}, "needs `id`"),
        ([(1, 0, 4, 0, 1), (1, 4, 9, 0, 2)], {"options": {"count": "x"}}, "changes between the slices"),
    ],
)
def test_bad_slices_are_refused(rows, keys, message):
    with refused(message):
        sliced(rows, **keys)


def test_slices_of_no_length_are_left_out_but_keep_their_event():
    data = sliced([(1, 0, 0, 0, 7), (1, 0, 5, 0, 3), (1, 5, 5, 1, 8), (2, 4, 4, 1, 8)])
    assert as_rows(data)[3:] == [(1, 0, 3, 5, 1)]
    assert counted(data, "Left out: slices of no length") == 3


def test_a_slice_that_is_left_out_becomes_a_gap():
    rows = [(1, 0, 3, 0, 1), (1, 3, 5, 0, 9), (1, 5, 8, 1, 2), (2, 0, 3, 0, 1), (2, 3, 30, 0, 9)]
    data = sliced(rows, options={"where": "x < 9"}, entry=None, intervals=True, follow_up=30)
    assert as_rows(data)[3:] == [(1, 0, 1, 6, 1), (2, 0, 1, 3, 0)] and data.has_gaps


@pytest.mark.parametrize("keys", [{"start": "from", "entry": None, "intervals": True}, {"start": "released"}])
def test_dated_slices_count_from_the_first_start(keys):
    frame = pd.DataFrame([(1, 0, 3, 0, 1), (1, 5, 8, 1, 2), *ANCHORS], columns=COLUMNS)
    released = pd.Timestamp("1970-02-01") + pd.to_timedelta(frame["id"], "D")
    dates = {name: released + pd.to_timedelta(frame[name], "D") for name in ("from", "to")}
    data = sliced(frame.assign(released=released, **dates), [0, 6], **keys)
    assert as_rows(data) == as_rows(sliced(frame, [0, 6]))
    assert data.start_days.tolist() == (31 + data.ids + data.landmarks).tolist()


def test_the_time_elapsed_is_a_feature_where_it_varies_and_in_later_cohorts():
    rows = [(1, 0, 3, 0, 1), (1, 3, 8, 1, 2)]
    assert sliced(rows).elapsed is None and list(sliced(rows).X) == ["x"]
    data = sliced(rows, [0, 4, 10])
    assert data.X[data.elapsed].tolist() == data.landmarks.tolist() and list(data.slices.X) == ["x"]
    assert data.select("`time elapsed` > 0 and x == 2 and id == 1").tolist() == [False, True] + [False] * 8
    later = pd.DataFrame([(1, 0, 2, 1, 5), (2, 0, 3, 0, 5)], columns=COLUMNS)
    state = data.schema.to_state()
    state["outcome"]["horizons"] = [2]
    again = rc.Dataset.from_schema(Schema.from_state(state), later)
    assert again.X.to_numpy().tolist() == [[5, 0], [5, 0]] and "empty_landmark" in findings(again)


def test_leaving_rows_out_keeps_everything_in_line():
    data = sliced([(1, 0, 3, 0, 7), (1, 3, 8, 1, 8)], [0, 4])
    rest = data.without((data.ids == 1).to_numpy(), "Seen before")
    assert as_rows(rest) == as_rows(sliced([], [0, 4])) and len(rest.slices) == 3
    assert counted(rest, "Seen before") == 2 and counted(rest, "Rows in the cohort") == 6 and len(data) == 8


def person_periods(people=120):
    random = np.random.default_rng(0)
    ends = np.minimum(random.geometric(0.15, people), 9)
    rows = [
        (who, at - 1, at, int(at == end < 9), who % 7)
        for who, end in enumerate(ends)
        for at in range(1, min(end, 8) + 1)
    ]
    return pd.DataFrame(rows, columns=COLUMNS), np.mean(ends <= 4)


@pytest.mark.parametrize("id", ["id", None])
@pytest.mark.parametrize("dropped", [[], ["from"]])
@pytest.mark.parametrize("time", ["to", None])
def test_rows_that_look_like_slices_are_refused_until_the_study_says(id, dropped, time):
    frame = person_periods()[0].drop(columns=dropped).sample(frac=1, random_state=0)
    with refused("look like slices.*" + ("intervals = true" if dropped else 'entry = "from"')):
        rc.Dataset(frame, rc.Outcome("y", time=time), id=id)
    assert len(rc.Dataset(frame, rc.Outcome("y", time=time, intervals=False), id=id)) == len(frame)


def test_person_periods_give_the_rate_among_people():
    frame, rate = person_periods()
    data = rc.Dataset(frame, rc.Outcome("y", time="to", intervals=True), id="id")
    assert data.observed.rate(4) == pytest.approx(rate) == data.slices.observed.incidence().at(4)
    with refused("look like slices"):
        rc.Dataset(frame.drop(columns="id"), rc.Outcome("y", time="to"))


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_repeated_releases_are_not_taken_for_slices(rate):
    random = np.random.default_rng(0)
    arrest, end = random.exponential(-500 / np.log(1 - rate), 900), random.integers(100, 900, 900)
    columns = {"who": random.integers(300, size=900), "t": np.minimum(arrest, end), "y": arrest < end}
    assert len(cohort({"time": "t"}, options={"id": "who"}, **columns)) == 900


def test_a_start_that_holds_numbers_points_to_entry():
    columns = {"start": [0, 3, 1, 2], "t": [5, 6, 7, 8]}
    with refused('`entry = "start"` in place of `start`'):
        cohort({"time": "t", "start": "start"}, **columns)
    assert "late_entry" in findings(cohort({"time": "t"}, **columns))


def test_a_table_of_counts_is_refused_until_the_study_says():
    table = {"age": np.repeat([20, 30, 40], 4), "priors": [0, 0, 1, 1] * 3, "Freq": np.arange(5, 17)}
    with refused('`count = "Freq"`.*`count = false`'):
        cohort(**table)
    assert len(cohort(options={"count": False}, **table)) == 12
    assert len(cohort(options={"count": "Freq"}, **table)) == 126
    random = np.random.default_rng(0)
    assert len(cohort(age=random.integers(18, 60, 200), count=random.poisson(2, 200))) == 200


def test_nobody_is_advised_to_select_on_the_outcome():
    charge = ["F", "F", "F", None] + [None] * 4
    data = cohort(None, {"nominal": "charge"}, y=([1] * 4 + [0] * 4) * 20, charge=charge * 20)
    assert "`where" not in findings(data)["mostly_missing"].text
