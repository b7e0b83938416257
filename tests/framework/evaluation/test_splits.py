import numpy as np
import pandas as pd
import pytest

import recidia as rc
from tests.framework.data.helpers import cohort, refused


@pytest.mark.parametrize(
    "validation",
    [
        rc.Validation(folds=4, repeats=2),
        rc.Validation("holdout", repeats=3),
        rc.Validation("column", column="year", train=[2010, 2011]),
        rc.Validation("temporal", column="year", cutoff=2012),
    ],
)
def test_nobody_is_on_both_sides(validation):
    random = np.random.default_rng(0)
    dataset = cohort(
        options={"id": "id"}, id=random.integers(150, size=200), year=random.integers(2010, 2014, 200)
    )
    for split in validation.splits(dataset, 0):
        assert len(split.test) and not set(dataset.ids[split.train]) & set(dataset.ids[split.test])
        assert split.train_observed.event.tolist() == dataset.y[split.train].tolist()


def test_folds_cover_everyone_evenly_and_follow_the_seed():
    dataset, validation = cohort(y=[1, 0, 0, 0] * 30), rc.Validation(repeats=2)
    splits = validation.splits(dataset, 0)
    assert [split.repeat for split in splits] == [0] * 10 + [1] * 10
    assert sorted(np.concatenate([split.test for split in splits[:10]])) == list(range(120))
    assert {dataset.y[split.test].sum() for split in splits} == {3}
    first, again, other = (validation.splits(dataset, seed)[0].test.tolist() for seed in (0, 0, 1))
    assert first == again != other != splits[10].test.tolist()
    assert rc.Validation().describe(cohort(x=range(10_001))) == "5-fold cross-validation."


def test_only_the_training_sample_of_a_column_is_refitted():
    dataset, validation = (
        cohort(sample=[1, 1, 2, 2, 3, None]),
        rc.Validation("column", column="sample", train=1, test=2),
    )
    (split,) = validation.splits(dataset, 0)
    assert split.train.tolist() == validation.refit(dataset)[0].tolist() == [
        0,
        1,
    ] and split.test.tolist() == [2, 3]
    assert "2 rows are in neither" in validation.describe(dataset)
    assert len(rc.Validation().refit(dataset)[0]) == 6


@pytest.mark.parametrize("cutoff", ["2020-01-01", 2020, pd.Timestamp("2020-01-01")])
@pytest.mark.parametrize(
    ("outcome", "unit", "days"),
    [
        ({"time": "ended", "start": "released"}, None, 1),
        ({"time": "days"}, None, 1),
        ({"time": "weeks"}, None, 7),
        ({"time": "long"}, None, 1),
        ({"time": "short"}, "weeks", 7),
    ],
)
def test_a_temporal_split_trains_on_what_was_known_at_the_cutoff(cutoff, outcome, unit, days):
    released = pd.to_datetime(
        ["2019-01-01", "2019-01-01", "2019-12-22", "2019-12-22", "2020-01-01", "2020-05-01"]
    )
    time = np.array([400, 20, 5, 30, 20, 400])
    dataset = cohort(
        outcome | {"horizons": [100 / days]}, y=[0, 1, 1, 1, 1, 0],
        released=released, ended=released + pd.to_timedelta(time, "D"), days=time, weeks=time / 7,
        long=time, short=time / 7,
    )  # fmt: skip
    (split,) = rc.Validation("temporal", column="released", cutoff=cutoff, time_unit=unit).splits(dataset, 0)
    assert split.test.tolist() == [4, 5] and split.train_observed.event.tolist() == [0, 1, 1, 0]
    np.testing.assert_allclose(split.train_observed.time * days, [365, 20, 5, 10])


def test_a_temporal_split_does_not_take_small_numbers_for_days():
    dataset = cohort({"time": "t"}, t=[36, 5, 36, 20], released=["2015-01-31"] * 2 + ["2019-01-31"] * 2)
    with refused("unit of 't'.*`time_unit`"):
        rc.Validation("temporal", column="released", cutoff=2016).splits(dataset, 0)


def test_yearly_flags_are_censored_at_whole_years():
    dataset = cohort(
        {"event": ["a", "b"], "horizons": [1]},
        a=[1, 0, 0, 1, 0],
        b=[0, 1, 1, 0, 0],
        year=[2010, 2010, 2011, 2013, 2013],
    )
    validation = rc.Validation("temporal", column="year", cutoff=2013, time_unit="years")
    assert validation.splits(dataset, 0)[0].train_observed.event.tolist() == [1, 1, 0]
    assert "may have used some" in rc.Validation("temporal", column="year", cutoff=2013).describe(dataset)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": 5}, "Only 3 people had the event.*5 folds"),
        ({"folds": 3}, "nobody followed to the horizon 20"),
        ({"folds": 1}, "2 or more"),
        ({"repeats": 10**6}, "limit"),
        ({"test_size": 0.3}, "does nothing.*'holdout'"),
        ({"scheme": "holdout", "test_size": 20}, "above 0 and below 1"),
        ({"scheme": "column", "column": "y", "train": 0}, "training sample has no events"),
        ({"scheme": "column", "column": "part"}, "needs `train`"),
        ({"scheme": "column", "column": "part", "train": "trian"}, "Did you mean 'train'"),
        ({"scheme": "column", "column": "part", "train": "train", "test": "train"}, "share a value"),
        ({"scheme": "temporal", "column": "t", "cutoff": 99}, "test sample is empty"),
        ({"scheme": "temporal", "column": "t", "cutoff": "2020-01-01"}, "holds no dates"),
    ],
)
def test_refusals(settings, message):
    dataset = cohort(
        {"time": "t", "horizons": [20]}, y=[1] * 3 + [0] * 17, t=range(1, 21), part=["train", "test"] * 10
    )
    with refused(message):
        rc.Validation(**settings).splits(dataset, 0)
