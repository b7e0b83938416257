"""Counts, slices, reversed flags and case numbers that only their values give away."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import recidia as rc
from recidia.drafting.draft import draft_study
from tests.framework.data.helpers import refused

FEATURES = rc.Features(["age", "priors"])


@pytest.fixture
def people():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"age": random.integers(2, 6, 400) * 10, "priors": random.integers(0, 5, 400)})
    when = np.ceil(random.exponential(12, 400))
    return frame.assign(months=when.clip(max=12), y=(when < 12).astype(int))


def drafted(frame, folder, **outcome):
    frame.to_csv(folder / "data.csv", index=False)
    return tomllib.loads(draft_study(folder / "data.csv", folder / "study.toml", "y", **outcome))


@pytest.mark.parametrize("name", ["Anzahl", "wt"])
def test_counts_are_found_under_any_name(people, name, tmp_path):
    table = people.groupby(["age", "priors", "y"]).size().rename(name).reset_index()
    with refused(f'count = "{name}"'):
        rc.Dataset(table, rc.Outcome("y"), FEATURES)
    assert drafted(table, tmp_path)["data"]["count"] == name
    assert len(rc.Dataset(table, rc.Outcome("y"), FEATURES, count=name)) == len(people)


def test_a_count_of_something_else_is_no_count_of_people(people):
    visits = people.drop_duplicates(["age", "priors"]).rename(columns={"months": "visits"})
    assert len(rc.Dataset(visits, rc.Outcome("y"), FEATURES)) == len(visits)


def test_slices_are_found_without_an_id(people):
    slices = people.loc[people.index.repeat(people["months"])]
    month = slices.groupby(level=0).cumcount() + 1
    slices = slices.assign(y=slices["y"] * (month == slices["months"]), months=month)
    with refused("look like slices"):
        rc.Dataset(slices, rc.Outcome("y", time="months", horizons=6), FEATURES)


@pytest.mark.parametrize("order", [["months"], ["y", "months"], ["priors", "months"], ["age", "y", "months"]])
def test_sorted_people_are_no_slices(people, order):
    assert len(rc.Dataset(people.sort_values(order), rc.Outcome("y", time="months"), FEATURES)) == len(people)


def test_a_flag_that_marks_the_end_of_follow_up_is_refused_until_its_direction_is_given(people):
    reversed_flag = people.assign(y=1 - people["y"])
    with refused("may mark the people who were censored"):
        rc.Dataset(reversed_flag, rc.Outcome("y", time="months"), FEATURES)
    data = rc.Dataset(reversed_flag, rc.Outcome("y", positive=0, time="months"), FEATURES)
    assert data.observed.event.tolist() == people["y"].tolist()


def test_long_numbers_that_never_repeat_are_case_numbers_but_amounts_are_not(people, tmp_path):
    random = np.random.default_rng(1)
    serial, amount = (random.choice(np.arange(low, 3_000_000, 7), 400, replace=False) for low in (10**6, 0))
    study = drafted(people.assign(X17=serial, assets=amount), tmp_path)
    assert "assets" in study["features"]["numeric"] and "X17" not in study["features"]["numeric"]


def test_codes_that_spell_the_same_number_are_not_merged(people, tmp_path):
    def read(codes):
        people.assign(section=codes * 100).to_csv(tmp_path / "a.csv", index=False)
        return rc.Dataset(tmp_path / "a.csv", rc.Outcome("y"), rc.Features(nominal=["section"]))

    with refused("'2.1', '2.10'"):
        read(["2.1", "2.10", "3.4", "3"])
    assert read(["2.1", "2.20", "3.0", "3"]).X["section"].nunique() == 3


def test_a_two_digit_year_of_birth_is_not_read_as_one_in_the_future(people):
    def ages(born):
        frame, derived = people.assign(born=born, out="01-Jun-20"), {"years": {"years": ["born", "out"]}}
        return set(rc.Dataset(frame, rc.Outcome("y"), rc.Features("years"), derived=derived).X["years"])

    assert ages("31-May-70") == {50} and ages("31-May-1949") == {71}
    with refused("two-digit years.*'31-May-49'"):
        ages("31-May-49")
