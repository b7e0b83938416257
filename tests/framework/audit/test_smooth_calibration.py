"""The smooth curve and its index, against risks whose error is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import recidia as rc
from recidia.api import Observed, Sample
from recidia_plugins.diagnostics.smooth_calibration import Curve
from tests.framework.audit.helpers import cohort, study


def truth(stated):
    """The real incidence at a stated risk: the risks are too extreme, and bent."""
    return 0.8 * expit(0.6 * logit(stated) - 0.05 * logit(stated) ** 2)


def followed(rows, seed, real=truth):
    """By time 10, a fifth die. People with high risks leave the study sooner."""
    random = np.random.default_rng(seed)
    stated = expit((x := random.normal(size=rows)) - 0.5)
    draw, when = random.random(rows), random.uniform(0, 10, rows)
    cause = np.select([draw < real(stated), draw > 0.8], [1, 2], 0)
    when, leaves = np.where(cause > 0, when, 12), random.exponential(np.where(x > 0, 12, 60))
    return pd.DataFrame(
        {"risk": stated, "time": np.minimum(when, leaves), "status": cause * (when <= leaves)}
    )


def test_it_finds_the_true_curve_under_dependent_censoring_and_competing_events():
    frame = followed(30_000, 0)
    data = rc.Dataset(frame, rc.Outcome("status", 1, "time", 10, competing=2))
    model = rc.use("score", column="risk", recalibrate=False, horizon=10)
    result = rc.Experiment(data, models=[model], metrics=["brier"], validation=rc.Validation(folds=2)).run(
        jobs=1
    )
    curve = result.table("smooth_calibration").query("0.1 < predicted < 0.8")
    assert curve["estimate"].to_numpy() == pytest.approx(truth(curve["predicted"]), abs=0.02)
    (index,) = result.table("calibration_index").itertuples()
    real = (truth(frame["risk"]) - frame["risk"]).abs().mean()
    assert index.estimate == pytest.approx(real, abs=0.007)
    assert 0 < index.low < real < index.high


@pytest.mark.parametrize("real", [truth, lambda stated: stated.clip(0, 0.8)])
def test_its_intervals_cover_the_truth(real):
    covered, large = [], followed(100_000, 0)["risk"]
    for seed in range(100):
        frame = followed(600, seed, real)
        observed = Observed.of_causes(frame["status"].to_numpy(), frame["time"].to_numpy())
        curve = Curve(Sample(observed.given(frame[["risk"]], 10), 10), frame["risk"].to_numpy())
        (_, low, high), (_, least, most) = curve.at(np.array([0.4]))[0], curve.index()
        covered.append(
            [low < real(np.array(0.4)) < high, least <= (real(large) - large).abs().mean() <= most]
        )
    assert (np.mean(covered, axis=0) > 0.88).all()


def test_sampling_weights_restore_the_population():
    frame = cohort(12_000)
    frame = frame[(frame["truth"] == 1) | (frame.index % 3 == 0)]
    weighted = study(frame.assign(w=3 - 2 * frame["truth"]), data={"weight": "w"})
    assert weighted.table("calibration_index")["estimate"][0] < 0.015
    assert study(frame, data={}).table("calibration_index")["estimate"][0] > 0.15


def test_too_few_events_give_no_curve():
    assert "smooth_calibration" not in study(cohort(20), data={}).table_names
