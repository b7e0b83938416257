import numpy as np
import pandas as pd
import pytest

import recidia as rc
from recidia.api import at_horizon
from recidia.audit.giveaway import giveaways
from recidia.data.simulate import conviction_cohort, treatment_cohort

ROWS = 2000
random = np.random.default_rng(0)
event = (random.random(ROWS) < 0.3).astype(int)
noise, chance = random.normal(size=ROWS), random.random(ROWS)

LEAKS = {
    "nobody for whom it is missing": np.where((event == 0) & (chance < 0.05), np.nan, noise),
    "everybody for whom it is missing": np.where((event == 1) & (chance < 0.1), np.nan, noise),
    "everybody for whom it is filled in": np.where((event == 1) & (chance < 0.4), noise, np.nan),
    "everybody for whom it is 1 or more": np.where(chance < 0.3, event * random.integers(1, 90, ROWS), 0.0),
    "everybody for whom it is 'revoked'": pd.Categorical(
        np.where((event == 1) & (chance < 0.2), "revoked", random.choice(["active", "ended"], ROWS))
    ),
    "it is filled in for 7": np.where(chance < np.where(event, 0.75, 0.05), noise, np.nan),
    "it is 'none' for 1": pd.Categorical(np.where(chance < np.where(event, 0.85, 0.04), "felony", "none")),
    "almost perfectly": event * 2.6 + noise,
}


@pytest.mark.parametrize("reason", LEAKS)
def test_a_leak_is_named_with_its_reason(reason):
    (found,) = giveaways(pd.DataFrame({"honest": noise + event, "leak": LEAKS[reason]}), event)
    assert found.column == "leak"
    assert reason in found.reason


def test_a_copy_of_the_outcome_is_found_in_a_small_study():
    cohort = treatment_cohort()
    X = cohort.select_dtypes("number").astype(float)
    assert [found.column for found in giveaways(X, cohort["reassault"].to_numpy())] == ["reassault"]


@pytest.mark.parametrize("rows", [100, 3068, 100_000])
def test_strong_predictors_thin_levels_and_empty_columns_pass(rows):
    cohort = conviction_cohort(rows)
    X = cohort[["NP", "NPS", "age", "Av_u16"]].astype(float)
    X = X.assign(person=pd.Categorical(np.arange(rows)), blank=np.nan, constant=1.0)
    assert giveaways(X, cohort["event"].to_numpy()) == []


def test_short_follow_up_is_no_leak():
    draw = np.random.default_rng(1)
    late = draw.random(ROWS) < 0.2
    when, end = draw.exponential(2, ROWS), np.where(late, 0.5, 3)
    labels, weights = at_horizon(np.minimum(when, end), when <= end, 2)
    assert giveaways(pd.DataFrame({"released_late": late.astype(float)}), labels, weights) == []


def test_a_later_charge_is_found_though_many_events_come_after_the_horizon():
    random = np.random.default_rng(0)
    when, until = random.exponential(700, 600), random.uniform(500, 1200, 600)
    frame = pd.DataFrame({"days": np.minimum(when, until), "y": when < until, "age": random.normal(size=600)})
    frame["fine"] = np.where(random.random(600) < np.where(frame["y"], 0.75, 0.03), frame.index, np.nan)
    data = rc.Dataset(frame, rc.Outcome("y", time="days", horizons=180), rc.Features(["age", "fine"]))
    study = rc.Experiment(data, ["none"], ["cox"], explainers=[], validation=rc.Validation(folds=2))
    (text,) = study.run(jobs=1).findings.query("code == 'giveaway'")["text"]
    assert "fine" in text
