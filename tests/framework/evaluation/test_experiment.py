import os

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, precision_score, roc_auc_score
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_info, threadpool_limits

import recidia as rc
from recidia.api import Classifier
from recidia.evaluation.contributions import evidence_of
from tests.helpers import FEATURES, dataset, experiment, people, python


def figure(frame, model, metric, encoder="none"):
    (value,) = frame.query("model == @model and metric == @metric and encoder == @encoder")["estimate"]
    return value


class Returns(ClassifierMixin, BaseEstimator):
    def __init__(self, output=None):
        self.output = output

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return self.output(len(X))


def test_frames_follow_the_contract():
    result = experiment(
        encoders=["none", rc.use("filtered_target", window=3)], models=["logistic", "baseline"]
    ).run()
    assert list(result.metrics) == ["encoder", "model", "metric", "horizon", "estimate", "low", "high"]
    assert set(zip(result.metrics["encoder"], result.metrics["model"], strict=True)) == {
        ("none", "baseline"),
        ("none", "logistic"),
        ("filtered_target(window=3)", "logistic"),
    }
    assert result.metrics["horizon"].isna().all() and result.failures.empty
    assert list(result.train_metrics) == list(result.metrics)
    assert np.isnan(figure(result.metrics, "baseline", "calibration_slope"))
    assert set(result.comparisons["against"]) == {"baseline", "best"}


def test_estimates_equal_scikit_learn_on_the_predictions():
    result = experiment(validation=rc.Validation(folds=4, repeats=2)).run()
    own = result.predictions.query("model == 'logistic'")
    splits = [split for _, split in own.groupby("split")]
    assert len(splits) == 8 and (own.groupby("id").size() == 2).all()
    for metric, oracle in (("auc", roc_auc_score), ("brier", brier_score_loss)):
        expected = np.mean([oracle(split["event"], split["risk"]) for split in splits])
        assert figure(result.metrics, "logistic", metric) == pytest.approx(expected)
    assert figure(result.metrics, "logistic", "precision") == pytest.approx(
        precision_score(own["event"], own["flagged"])
    )
    difference = figure(result.metrics, "logistic", "brier") - figure(result.metrics, "baseline", "brier")
    assert figure(result.comparisons.query("against == 'baseline'"), "logistic", "brier") == pytest.approx(
        difference
    )


def test_predictions_equal_a_hand_written_loop():
    frame = people().fillna({"prior": 2})
    data = rc.Dataset(
        frame, outcome=rc.Outcome(event="arrest"), features=rc.Features(numeric=FEATURES["numeric"])
    )
    predictions = experiment(data, models=[LogisticRegression()]).run().predictions
    X, y = frame[FEATURES["numeric"]].to_numpy(), frame["arrest"].to_numpy()
    for _, split in predictions.query("model == 'LogisticRegression'").groupby("split"):
        train = np.setdiff1d(np.arange(len(y)), split["row"])
        expected = LogisticRegression().fit(X[train], y[train]).predict_proba(X[split["row"]])[:, 1]
        assert split["risk"].to_numpy() == pytest.approx(expected)
        assert split["threshold"].to_numpy() == pytest.approx(y[train].mean())


def test_the_seed_alone_decides_the_numbers():
    def run(jobs, seed=0):
        models = [rc.use("random_forest", n_estimators=20), "logistic"]
        return experiment(encoders=["none", "filtered_target"], models=models, seed=seed).run(jobs=jobs)

    one, two = run(1), run(2)
    pd.testing.assert_frame_equal(one.metrics, two.metrics, check_exact=True)
    pd.testing.assert_frame_equal(one.predictions, two.predictions, check_exact=True)
    with parallel_config(backend="threading", n_jobs=2):
        pd.testing.assert_frame_equal(one.metrics, run(None).metrics, check_exact=True)
    assert not one.metrics.equals(run(1, seed=1).metrics)


def test_tasks_run_where_joblib_is_configured_and_on_one_thread():
    class Where(Returns):
        def fit(self, X, y):
            raise RuntimeError(f"{os.getpid()} {max(pool['num_threads'] for pool in threadpool_info())}")

    with threadpool_limits(2):  # the tests' own default is one thread, which would prove nothing
        assert max(pool["num_threads"] for pool in threadpool_info()) == 2
        here = experiment(models=[Where()]).run().failures["cause"][0].split()
    with parallel_config(backend="loky", n_jobs=2, inner_max_num_threads=2):
        there = experiment(models=[Where()]).run().failures["cause"][0].split()
    assert here[1] != there[1] and here[2] == there[2] == "1"


def test_noise_with_many_levels_stays_at_chance():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"code": random.integers(100, size=1500), "y": random.integers(2, size=1500)})
    data = rc.Dataset(frame, outcome=rc.Outcome(event="y"), features=rc.Features(nominal=["code"]))
    result = experiment(
        data, encoders=["none", "one_hot", "filtered_target", "adaptive_target"], metrics=["auc"]
    ).run()
    assert result.metrics.query("metric == 'auc'")["estimate"].between(0.45, 0.55).all()


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        (lambda rows: np.full(rows, 0.5), "shape"),
        (lambda rows: np.full((rows, 2), np.nan), "NaN"),
        (lambda rows: np.full((rows, 2), 1.2), "outside 0 to 1"),
        (lambda rows: 1 / 0, "ZeroDivisionError"),
        (lambda rows: __import__("sys").exit("gone"), "SystemExit"),
    ],
)
def test_a_faulty_model_is_named_and_the_others_finish(output, cause):
    rc.register(rc.ModelSpec(name="faulty", target=lambda: Returns(output), summary=""))
    result = experiment(models=["faulty", "logistic"]).run()
    assert result.failures["model"].tolist() == ["faulty"] and cause in result.failures["cause"][0]
    assert set(result.metrics["model"]) == {"logistic", "baseline"}


def test_a_missing_library_costs_one_candidate():
    rc.register(rc.ModelSpec(name="heavy", target="absent:Model", summary="", requires=["absent"]))
    result = experiment(models=["heavy", "logistic"]).run()
    assert "pip install absent" in result.failures["cause"][0] and result.best == ("none", "logistic")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["cox"]}, "no time"),
        ({"models": [rc.use("svm", gama=1)]}, "Did you mean 'gamma'"),
        ({"models": [rc.use("svm", tune={"C": 1})]}, "list of values"),
        ({"models": [rc.use("logistic", features=["prio"])]}, "Did you mean 'prior'"),
        ({"models": [LogisticRegression]}, "is a class"),
        ({"metrics": ["concordance"]}, "`time`"),
        ({"rank_by": "calibration_slope"}, "cannot rank"),
        ({"threshold": 20}, "between 0 and 1"),
        ({"threshold": [0.2]}, "between 0 and 1"),
        ({"validation": 5}, "rc.Validation"),
        ({"data": people()}, "rc.Dataset"),
        ({"seed": -1}, "whole number"),
        ({"subgroups": ["ag < 25"]}, "no column 'ag'"),
    ],
)
def test_mistakes_are_refused_before_fitting(options, message):
    with pytest.raises(rc.RecidiaError, match=message):
        experiment(**options).run(progress=lambda *_: pytest.fail("fitting began"))


def test_needs_are_matched_to_what_others_provide():
    rc.register(rc.ModelSpec(name="picky", target=LogisticRegression, summary="", needs=["bins"]))
    with pytest.raises(rc.RecidiaError, match="needs an encoder that provides 'bins'"):
        experiment(models=["picky"]).run()
    rc.register(rc.ExplainerSpec(name="marks", target=dict, summary="", needs=["marks"]))
    with pytest.raises(rc.RecidiaError, match="needs a model that provides 'marks'"):
        experiment(explainers=["marks"]).run()


class Shrunk(Classifier):
    """Right at `slope` 1, and records whose rows each fit saw."""

    seen = []  # noqa: RUF012

    def __init__(self, slope=1.0):
        self.slope = slope

    def learn(self, data):
        self.seen.append(data.groups)

    def risk(self, matrix):
        return 1 / (1 + np.exp(-self.slope * matrix[:, 0]))


def test_tuning_finds_the_truth_on_training_people_alone():
    random = np.random.default_rng(0)
    x = 2 * random.normal(size=900)
    frame = pd.DataFrame({"x": x, "y": random.random(900) < 1 / (1 + np.exp(-x)), "id": np.arange(900) // 3})
    data = rc.Dataset(frame, outcome=rc.Outcome(event="y"), features=rc.Features(numeric=["x"]), id="id")
    rc.register(rc.ModelSpec(name="shrunk", target=Shrunk, summary=""))
    Shrunk.seen.clear()
    result = experiment(data, models=[rc.use("shrunk", tune={"slope": [0.1, 1, 9]})]).run()
    fits_per_split = 5 * 3 + 1
    for number, split in enumerate(result.evaluation.splits):
        for persons in Shrunk.seen[number * fits_per_split : (number + 1) * fits_per_split]:
            assert not np.isin(persons, data.persons[split.test]).any()
            assert set(np.unique(persons, return_counts=True)[1]) == {3}
    assert len(Shrunk.seen) == 3 * fits_per_split
    assert result.fitted().model.slope == 1


def test_a_candidate_sees_only_its_features():
    result = experiment(models=[rc.use("logistic", features=["prior"]), "logistic"]).run()
    assert result.fitted("logistic(features=[prior])").columns == ["prior"]


@pytest.mark.parametrize("survival", [False, True])
def test_strangers_estimators_work_whatever_the_column_names(survival):
    from xgboost import XGBClassifier

    models = [LinearDiscriminantAnalysis(), XGBClassifier(n_estimators=10, max_depth=2)]
    encoders = ["none", OneHotEncoder(handle_unknown="ignore")]
    result = experiment(dataset(survival=survival), encoders=encoders, models=models).run()
    assert result.failures.empty
    assert (result.metrics.query("metric == 'auc' and model != 'baseline'")["estimate"] > 0.6).all()


def test_classifiers_and_survival_models_stand_in_one_table():
    result = experiment(
        dataset(survival=True), encoders=["filtered_target"], models=["logistic", "cox"]
    ).run()
    horizons = result.metrics.groupby(["model", "metric"])["horizon"].agg(list)
    assert horizons["logistic", "brier"] == horizons["cox", "brier"] == [8, 20]
    assert np.isnan(horizons["logistic", "concordance"]).all()
    assert ("cox", "integrated_brier") in horizons and ("logistic", "integrated_brier") not in horizons
    own = result.predictions.query("model == 'cox' and horizon == 20").groupby("split")
    labels, weights = result.evaluation.observed.at(20)
    by_hand = [np.average((s["risk"] - labels[s["row"]]) ** 2, weights=weights[s["row"]]) for _, s in own]
    assert figure(result.metrics.query("horizon == 20"), "cox", "brier", "filtered_target") == pytest.approx(
        np.mean(by_hand)
    )


def test_one_held_out_set_gets_bootstrap_intervals():
    result = experiment(
        dataset(people(1000)), validation=rc.Validation(scheme="holdout", test_size=0.4)
    ).run()
    own = result.predictions.query("model == 'logistic'")
    losses = (own["risk"] - own["event"]) ** 2
    brier = result.metrics.query("model == 'logistic' and metric == 'brier'").iloc[0]
    assert brier["estimate"] == pytest.approx(losses.mean())
    assert brier["high"] - brier["low"] == pytest.approx(2 * 1.96 * losses.sem(), rel=0.2)


def test_a_share_threshold_flags_about_that_share():
    predictions = experiment(dataset(people(1500)), threshold="top 20%").run().predictions
    assert predictions.query("model == 'logistic'")["flagged"].mean() == pytest.approx(0.2, abs=0.04)


def test_a_script_registers_a_component_that_works_in_workers():
    script = """
import recidia as rc
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from tests.helpers import experiment

class Mine(LinearDiscriminantAnalysis):
    pass

rc.register(rc.ModelSpec(name="mine", target="__main__:Mine", summary="From a script"))
result = experiment(models=["mine", rc.use("stack", models=["mine", "logistic"])]).run(jobs=2)
print(result.failures["cause"].tolist(), result.metrics["model"].nunique())
"""
    assert python(script).strip() == "[] 3"


def test_the_baseline_enters_once():
    result = experiment(models=["baseline", rc.model("baseline")]).run()
    assert set(result.metrics["model"]) == {"baseline"}


@pytest.mark.parametrize(
    ("rows", "encoders", "fitted"),
    [
        (300, ["filtered_target"], True),
        (30_001, ["filtered_target"], False),
        (30_001, ["filtered_target", "none"], True),
    ],
)
def test_a_large_study_gets_no_unencoded_fit_that_it_did_not_ask_for(rows, encoders, fitted):
    result = experiment(dataset(people(rows)), encoders=encoders).run()
    candidate = next(c for c in result.evaluation.done if c.key[0] == "filtered_target")
    assert (evidence_of(result.evaluation, result.fits, candidate).unencoded() is not None) == fitted


def test_two_instruments_with_long_names_both_enter():
    names = [f"Supervision_Risk_Score_At_Release_From_Prison_In_Georgia_{n}" for n in (1, 2)]
    frame = people().assign(**{names[0]: lambda f: f["decile"], names[1]: lambda f: f["age<25"]})
    result = experiment(dataset(frame), models=[rc.model("score", column=name) for name in names]).run()
    assert set(result.metrics["model"]) == {"baseline", "score", "score #2"}


def test_a_quick_study_starts_no_worker_for_every_core():
    class Where(Returns):
        def fit(self, X, y):
            raise RuntimeError(os.getpid())

    assert str(os.getpid()) in experiment(models=["logistic", Where()]).run(jobs=-1).failures["cause"][0]


def test_explainers_reuse_the_fits_of_the_first_splits(monkeypatch):
    result = experiment(explainers=["permutation"]).run()
    result.fitted()
    monkeypatch.setattr(type(rc.model("logistic")), "learn", lambda *_: pytest.fail("fitted again"))
    assert len(result.table("permutation"))
