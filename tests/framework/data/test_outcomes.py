import numpy as np
import pandas as pd
import pytest

import recidia as rc
from tests.framework.data.helpers import cohort, counted, findings, refused


@pytest.mark.parametrize(
    ("values", "outcome"),
    [
        ([1.0, 0.0, 0.0], {}),
        ([True, False, False], {}),
        ([True, False, False], {"positive": 1}),
        (["YES ", "no", "No"], {}),
        ([2, 1, 1], {"positive": "2"}),
        ([0, 1, 1], {"positive": 0}),
        (["rearrested", "stayed clean", "Stayed clean"], {"positive": "Rearrested"}),
        (["Y", None, " "], {"negative": ""}),
        (["Yes", "No", None], {"positive": "Yes", "negative": ""}),
        ([1, 0, 9], {"positive": 1, "negative": [0, 9]}),
        (["New", None, "Died"], {"positive": ["New", "Technical"], "negative": "", "competing": "Died"}),
        (["2020-01-31", None, None], {"negative": ""}),
    ],
)
def test_ways_to_code_an_outcome(values, outcome):
    assert cohort(outcome, y=values).y.tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("values", "outcome", "message"),
    [
        (["rearrested", "stayed clean"], {}, "not clear which is the event.*`positive`"),
        ([1, 2], {}, "holds 1, 2"),
        ([0, 1, 9], {}, "holds 0, 1, 9"),
        ([0, 1, 9], {"positive": 1}, "holds 0, 9"),
        ([0, 1, 9], {"negative": 0}, "holds 0, 1, 9"),
        ([1, 1], {}, "only one class"),
        ([0, 0], {}, "no events"),
        (["Arrested", "Clean"], {"positive": "Arested"}, "no events.*Did you mean 'Arrested'"),
        ([1, 0, None, None], {}, "blank in 2 of 4.*`negative`.*`where"),
        ([1] * 9 + [None], {}, "blank in 1 of 10"),
    ],
)
def test_unclear_outcomes_are_refused(values, outcome, message):
    with refused(message):
        cohort(outcome, y=values)


def test_a_few_blank_outcomes_are_left_out_and_counted():
    dataset = cohort(options={"missing": {"y": [9]}}, y=[None, 9] + [0, 1] * 30)
    assert counted(dataset, "Left out: blank outcome") == 2
    assert dataset.source_rows.tolist() == list(range(2, 62))


@pytest.mark.parametrize("filler", [None, 0, -1, 9999])
def test_no_time_for_those_who_did_not_reoffend(filler):
    columns = {"y": [1, 1, 0, 0, 0, 0], "t": [5, 30] + [filler] * 4}
    with refused("`follow_up`"):
        cohort({"time": "t"}, **columns)
    assert cohort({"time": "t", "follow_up": 36}, **columns).observed.rate(36) == pytest.approx(1 / 3)


@pytest.mark.parametrize("follow_up", [36, "end"])
def test_follow_up_overrides_and_censors(follow_up):
    dataset = cohort(
        {"time": "t", "follow_up": follow_up}, y=[1, 1, 1, 0, 0], t=[0, 36, 40, 12, 36], end=[36] * 5
    )
    assert dataset.y.to_dict("list") == {"time": [0, 36, 36, 36, 36], "event": [1, 1, 0, 0, 0]}
    assert counted(dataset, "Conflict: event after follow_up") == 1
    assert counted(dataset, "Conflict: time differs from follow_up") == 1
    assert "time_before_follow_up" in findings(dataset)


@pytest.mark.parametrize("typed", [False, True])
@pytest.mark.parametrize("event", ["y", "arrest"])
def test_times_from_dates(typed, event):
    dates = {
        "release": ["2020-01-01 18:00", "2020-03-01 09:00", "2020-12-01 00:00"],
        "arrest": ["2020-01-01", "2021-02-01", None],
    }
    columns = {name: pd.to_datetime(values) if typed else values for name, values in dates.items()}
    outcome = {
        "event": event,
        "negative": "",
        "time": "arrest",
        "start": "release",
        "follow_up": "2020-12-31",
    }
    assert cohort(outcome, y=[1, 1, 0], **columns).y.to_dict("list") == {
        "time": [0, 305, 30],
        "event": [1, 0, 0],
    }


def test_a_blank_start_costs_people_with_and_without_the_event_alike():
    start = [None, None] + ["2020-01-01"] * 18
    dataset = cohort({"time": "t", "start": "s", "follow_up": 365}, s=start, t=[None, "2020-02-01"] * 10)
    assert len(dataset) == 18 and dataset.observed.rate(365) == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("outcome", "times", "message"),
    [
        ({}, [3, -1, 4, 5], "negative in row 1"),
        ({}, [3, "soon", 4, 5], "'soon'"),
        ({}, [3, None, 4, 5], "blank for 1 of the 2 events"),
        ({}, ["2020-01-31"] * 4, "holds dates.*`start`"),
        ({"start": "s"}, [3, 2, 4, 5], "should hold dates"),
        ({"start": "s"}, ["9999-12-31", "2020-02-01"] * 2, "placeholder"),
        ({"follow_up": "2021-01-01"}, [3, 2, 4, 5], "`start` must name"),
        ({"follow_up": "ss"}, [3, 2, 4, 5], "Did you mean 's'"),
        ({"horizons": [520]}, [3, 2, 4, 52], "horizon 520: the longest follow-up is 52"),
        ({"horizons": [1, 3]}, [3, 2, 4, 52], "Nobody had the event by the horizon 1"),
    ],
)
def test_bad_times_are_refused(outcome, times, message):
    with refused(message):
        cohort({"time": "t"} | outcome, t=times, s=["2020-01-01"] * 4)


def test_a_flag_for_each_period():
    rows = ["YNN", "YYY", "NY-", "NNY", "NNN", "NN-", "ND-"]
    flags = {f"y{at}": [row[at].strip("-") for row in rows] for at in range(3)}
    dataset = cohort({"event": list(flags), "competing": "D"}, **flags)
    assert dataset.y.to_dict("list") == {"time": [1, 1, 2, 3, 3, 2, 2], "event": [1, 1, 1, 1, 0, 0, 2]}
    assert dataset.horizons == (1, 2, 3)


def test_a_later_period_alone_is_pointed_out():
    flags = {"year1": ["Yes", "No", "No", "No"] * 30, "year2": ["No", "Yes", "No", "No"] * 30}
    condition = '`year1` not in ["Yes"]'
    assert condition in findings(cohort({"event": "year2"}, **flags))["earlier_events"].text
    at_risk = cohort({"event": "year2"}, options={"where": condition}, **flags)
    assert at_risk.y.mean() == pytest.approx(1 / 3) and not at_risk.findings


def test_the_default_horizon_is_the_end_of_a_fixed_follow_up(rossi):
    assert rc.Dataset(rossi, rc.Outcome("arrest", time="week")).horizons == (52,)
    assert cohort({"time": "t"}, t=np.arange(1, 1235)).horizons == (980,)


def competing_cohort(rows):
    """Constant hazards, and entry dates that give each person a known end of observation."""
    random = np.random.default_rng(0)
    x, end = random.integers(2, size=rows), random.uniform(2, 8, rows)
    arrest, death = random.exponential(1 / (0.1 + 0.2 * x)), random.exponential(1 / 0.25, rows)
    times = np.column_stack([arrest, death, end])
    return pd.DataFrame(
        {"x": x, "t": times.min(1), "end": end, "y": np.array(["arrest", "died", "none"])[times.argmin(1)]}
    )


@pytest.mark.parametrize(
    ("follow_up", "undated"), [(None, 0), ("t", 0), ("end", 0), ("end", 0.5), ("end", 1)]
)
def test_risks_under_a_competing_event_are_cumulative_incidences(follow_up, undated):
    frame = competing_cohort(40_000)
    frame.loc[(frame["y"] == "died") & (frame.index < undated * len(frame)), "t"] = np.nan
    outcome = rc.Outcome("y", "arrest", "t", [2, 5], competing="died", follow_up=follow_up)
    dataset = rc.Dataset(frame, outcome, rc.Features("x"))
    hazard, horizons = np.array([[0.1], [0.3]]), np.array([2, 5])
    truth = hazard / (hazard + 0.25) * (1 - np.exp(-(hazard + 0.25) * horizons))
    observed = [
        [dataset.observed.take(dataset.select(f"x == {x}")).rate(h) for h in horizons] for x in (0, 1)
    ]
    np.testing.assert_allclose(observed, truth, atol=0.01)
    assert ("undated_competing_events" in findings(dataset)) == bool(undated)


def test_yearly_flags_with_deaths_and_staggered_entry():
    random = np.random.default_rng(0)
    years = random.choice(["No", "Yes", "Died"], (30_000, 3), p=[0.55, 0.3, 0.15]).astype(object)
    years[np.arange(3) >= random.integers(1, 4, (len(years), 1))] = None
    flags = {f"year{at}": years[:, at] for at in range(3)}
    dataset = cohort({"event": list(flags), "competing": "Died"}, **flags)
    assert dataset.observed.rate(3) == pytest.approx(0.3 * (1 + 0.55 + 0.55**2), abs=0.01)
    assert dataset.causes == {1: "Yes", 2: "Died"}


def test_each_competing_value_is_a_cause_in_the_order_listed():
    columns = {"y": ["new", "died", "recall", "none", "recall"], "t": [1, 2, 3, 4, 9]}
    outcome = {"positive": "new", "time": "t", "competing": ["recall", "died"]}
    dataset = cohort(outcome, **columns)
    assert dataset.y["event"].tolist() == [1, 3, 2, 0, 2]
    assert dataset.causes == {1: "new", 2: "recall", 3: "died"}
    assert cohort(outcome | {"follow_up": 4}, **columns).y.iloc[-1].tolist() == [4, 0]
    absent = outcome | {"competing": ["deported", "recall", "died"]}
    with refused("Nobody in the cohort has 'deported'"):
        cohort(absent, **columns)
    assert cohort(absent | {"follow_up": 9}, **columns).causes == dataset.causes
    with refused("blank or 0 for 3 of the 3 competing"):
        cohort(outcome, y=columns["y"], t=[1, None, None, 4, None])


@pytest.mark.parametrize("name", ["censored", "is_Censored", "cens", "CNSR", "event_free"])
def test_a_censoring_flag_must_say_which_value_is_the_event(name):
    with refused(f"{name}.*`positive`"):
        cohort({"event": name}, **{name: [0, 1, 1]})
    assert cohort({"event": name, "positive": 0}, **{name: [0, 1, 1]}).y.tolist() == [1, 0, 0]
