import numpy as np
import pandas as pd
import pytest

import recidia as rc
from recidia.api import Observed, Sample
from tests.simulation import HORIZON, KINDS, cohort, features

OUTCOME = rc.Outcome("event", time="time", horizons=[HORIZON])
DEPENDENT = KINDS[:-1]


def study(frame, names, models, encoder="none", **options):
    data = rc.Dataset(frame, OUTCOME, rc.Features(numeric=names), **options)
    validation = rc.Validation(folds=3)
    return rc.Experiment(data, [encoder], models, ["brier"], [], validation).run()


def mean_errors(result, frame):
    rows = result.predictions.join(frame[["marked", "true_risk"]], on="row").query("model != 'baseline'")
    return (rows["risk"] - rows["true_risk"]).groupby([rows["model"], rows["marked"]]).mean()


@pytest.mark.parametrize("kind", DEPENDENT)
def test_every_kind_of_model_is_right_in_both_groups(kind):
    frame = cohort(kind, 12_000, seed=0)
    result = study(
        frame, features(kind), ["cox", "logistic", rc.use("xgboost", n_estimators=60, learning_rate=0.1)]
    )
    assert mean_errors(result, frame).abs().max() < 0.03
    (finding,) = result.evaluation.findings
    assert (
        finding.code == "dependent_censoring" and ("'year'" if "year" in kind else "'marked'") in finding.text
    )
    assert ("set aside" in finding.text) == (kind != "early drop-out")


def test_a_classifier_alone_is_right_and_marks_whom_it_extrapolates_to():
    frame = cohort("late scheme that works", 12_000, seed=1)
    X = frame[features("")]
    model = rc.model("logistic", horizons=[HORIZON]).fit(X, frame[["time", "event"]])
    assert (model.predict(X) - frame["true_risk"]).groupby(frame["marked"]).mean().abs().max() < 0.03
    assert model.extrapolated(X).tolist() == (frame["marked"] == 1).tolist()


def test_a_target_encoder_keeps_the_effect_of_a_late_level():
    frame = cohort("late scheme that works", 12_000, seed=2)
    X = pd.DataFrame({"scheme": pd.Categorical(frame["marked"], ordered=True)})
    encoded = rc.encoder("filtered_target", horizon=HORIZON, window=1).fit_transform(
        X, frame[["time", "event"]]
    )
    assert encoded.iloc[:, 0].to_numpy() == pytest.approx(
        frame.groupby("marked")["true_risk"].transform("mean"), abs=0.03
    )


def test_an_audit_group_mends_the_rate_and_an_instrument_with_no_features():
    frame = cohort("early drop-out", 20_000, seed=3)
    result = study(frame, [], [rc.use("score", column="decile")], groups="marked")
    truth, risks = frame["true_risk"].mean(), result.predictions.groupby("model")["risk"].mean()
    assert (
        Observed.of(frame[["time", "event"]]).rate(HORIZON) < truth - 0.015
    )  # one curve for all is wrong here
    assert result.evaluation.observed.rate(HORIZON) == pytest.approx(truth, abs=0.01)
    assert risks.to_numpy() == pytest.approx(truth, abs=0.02)


def test_the_brier_score_with_features_prefers_the_truth_to_what_censoring_suggests():
    frame = cohort("late scheme", 12_000, seed=4)
    y, X, brier = frame[["time", "event"]], frame[features("")], rc.metric("brier")
    misled = np.where(frame["marked"] == 1, 0.95, frame["true_risk"] - 0.07)
    assert brier(y, misled, horizon=HORIZON) < brier(y, frame["true_risk"], horizon=HORIZON)
    assert brier(y, misled, horizon=HORIZON, X=X) > brier(y, frame["true_risk"], horizon=HORIZON, X=X)


@pytest.mark.parametrize("name", ["brier", "auc", "uno_concordance"])
def test_a_metric_with_features_gives_its_uncensored_value(name):
    frame, random = cohort("early drop-out", 40_000, seed=5), np.random.default_rng(0)
    hazard = -np.log1p(-frame["true_risk"]) / HORIZON
    uncensored = pd.DataFrame({"time": np.ceil(random.exponential(1 / hazard)), "event": 1})
    metric, risk = rc.metric(name), frame["true_risk"]
    weighted = metric(frame[["time", "event"]], risk, horizon=HORIZON, X=frame[features("")])
    assert weighted == pytest.approx(metric(uncensored, risk, horizon=HORIZON), abs=0.008)


def test_independent_censoring_seldom_looks_dependent():
    def flagged(seed):
        frame = cohort("independent", 300, seed).assign(
            county=np.random.default_rng(seed).choice([*"abcdefghijkl"], 300)
        )
        return (
            Observed.of(frame[["time", "event"]]).given(frame[[*features(""), "county"]], HORIZON).censoring
            is not None
        )

    assert np.mean([flagged(seed) for seed in range(200)]) <= 0.08


def test_the_rates_interval_covers_under_dependent_censoring():
    def covers(seed):
        frame = cohort("early drop-out", 800, seed)
        observed = Observed.of(frame[["time", "event"]]).given(frame[features("")], HORIZON)
        _, low, high = Sample(observed, HORIZON).rate()
        return low <= frame["true_risk"][~observed.set_aside(HORIZON)].mean() <= high

    assert 0.9 <= np.mean([covers(seed) for seed in range(150)]) < 1


def test_a_classifier_must_lead_clearly_where_people_are_set_aside():
    leads = 0
    for seed in range(4):
        result = study(cohort("late scheme", 1500, seed), features(""), ["logistic", "cox"])
        brier = result.metrics.set_index("model")["estimate"]
        leads += brier["logistic"] < brier["cox"]
        assert result.best[1] == "cox"
    assert leads
