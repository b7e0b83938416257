import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import recidia as rc
from tests.helpers import FEATURES, people
from tests.plugins.classifiers.helpers import CLASSIFIERS, failed_checks, risk, sample

every_classifier = pytest.mark.parametrize("name", CLASSIFIERS)

# The one exemption: why a whole weight is not the same as a repeated row.
WEIGHTS_ARE_NOT_COPIES = {
    "svm": "copies fall into different calibration folds",
    "naive_bayes": "copies fall into different calibration folds",
    "knn": "each copy takes up one of the k places",
    "random_forest": "each tree draws its rows at random",
    "xgboost": "each tree draws its rows at random, and the defaults count rows",
    "catboost": "each tree draws its rows at random, and the defaults count rows",
    "adaboost": "the default number of stumps counts rows",
}
QUICK = {"random_forest": {"n_estimators": 3}, "adaboost": {"n_estimators": 8}}


@every_classifier
def test_scikit_learns_checks(name):
    failed = failed_checks(rc.model(name, **QUICK.get(name, {})))
    if name in WEIGHTS_ARE_NOT_COPIES:
        failed.pop("check_sample_weight_equivalence_on_dense_data", None)
    assert failed == {}


@every_classifier
def test_defaults_give_usable_probabilities_at_109_rows(name):
    X_new, _, truth = sample(2000, seed=99, columns=10)
    risks = np.array(
        [risk(rc.model(name).fit(*sample(109, seed, columns=10)[:2]), X_new) for seed in range(4)]
    )
    assert 0 < risks.min() < risks.max() < 1
    assert risks.mean() == pytest.approx(truth.mean(), abs=0.05)
    assert ((risks - truth) ** 2).mean() < 0.7 * truth.var()


@every_classifier
def test_noise_gives_risks_near_the_base_rate(name):
    X, y, _ = sample(109, strength=0, columns=40)
    assert risk(rc.model(name).fit(X, y), sample(500, 1, columns=40)[0]).std() < 0.12


@every_classifier
def test_weights_move_the_risk_as_they_move_the_event_rate(name):
    X, y, _ = sample(300, strength=0)
    weight = np.where(y, 3.0, 1.0)
    mean = risk(rc.model(name).fit(X, y, sample_weight=weight), sample(500, 1)[0]).mean()
    assert mean == pytest.approx(np.average(y, weights=weight), abs=0.06)


@every_classifier
def test_a_case_file_as_it_comes(name, tmp_path, monkeypatch):
    """Gaps, text, a name with `<`, a constant and a repeated column: no warning, and no file left behind."""
    monkeypatch.chdir(tmp_path)
    frame = people()
    X = frame[[*FEATURES["numeric"], "offence", "drink"]].assign(constant=3, twin=frame["prior"])
    with warnings.catch_warnings(action="error"):
        model = rc.model(name).fit(X, frame["arrest"])
        expected = risk(model, X)
        np.testing.assert_array_equal(risk(model, X.iloc[:, ::-1].assign(extra="?")), expected)
        np.testing.assert_allclose(risk(model, X.assign(constant=50)), expected)
        assert np.isfinite(risk(model, X.assign(offence="arson", prior=1e6))).all()
        assert model.predict_proba(X.iloc[:0]).shape == (0, 2)
    np.testing.assert_array_equal(model.predict(X), expected > 0.5)
    assert rc.metric("auc")(frame["arrest"], expected) > 0.65
    assert not list(tmp_path.iterdir())


@every_classifier
def test_a_columns_origin_and_unit_do_not_matter(name):
    X, y, _ = sample(120)
    X = X.mul(8).round()
    moved = X.assign(x0=X["x0"] + 2e9, x1=X["x1"] * 1024)
    np.testing.assert_allclose(
        risk(rc.model(name).fit(moved, y), moved), risk(rc.model(name).fit(X, y), X), atol=1e-3
    )


@every_classifier
def test_the_state_alone_predicts_and_the_seed_decides_it(name):
    X, y, _ = sample(100)
    model = rc.model(name).fit(X, y)
    restored = clone(model)
    restored.set_state(model.get_state())
    np.testing.assert_array_equal(risk(restored, X), risk(model, X))
    np.testing.assert_array_equal(risk(clone(model).fit(X, y), X), risk(model, X))
    assert model.holds_rows == (name in ("svm", "knn"))


@every_classifier
@pytest.mark.parametrize(
    "X", [pd.DataFrame({"x": [1.0] * 30}), pd.DataFrame({"x": ["a"] * 30})], ids=["number", "text"]
)
def test_where_nothing_varies_the_base_rate_or_a_plain_refusal(name, X):
    if name in ("logistic", "pairwise_logistic", "knn"):
        np.testing.assert_allclose(risk(rc.model(name).fit(X, [0, 0, 1] * 10), X), 1 / 3)
    else:
        with pytest.raises(rc.RecidiaError, match="No feature varies"):
            rc.model(name).fit(X, [0, 0, 1] * 10)


@every_classifier
@pytest.mark.parametrize("events", [1, 30], ids=["one event", "separated"])
def test_extreme_outcomes_give_risks_short_of_certainty(name, events):
    X = pd.DataFrame({"x": np.arange(60.0), "flag": np.arange(60) % 2})
    risks = risk(rc.model(name).fit(X, np.arange(60) >= 60 - events), X)
    assert 0 < risks.min() <= risks.max() < 1
    assert events == 1 or risks[:30].mean() < 0.35 < 0.65 < risks[30:].mean()


@every_classifier
def test_under_censoring_risks_match_the_truth(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(2, size=1500)})
    when, until = rng.exponential(1 / (0.3 + 0.9 * X["x"])), rng.exponential(1.5, 1500)
    y = pd.DataFrame({"time": np.minimum(when, until), "event": when <= until})
    model = rc.model(name, horizons=[0.5, 1]).fit(X, y)
    truth = 1 - np.exp(-np.outer([0.3, 1.2], [0.5, 1]))
    np.testing.assert_allclose(model.predict_risk(pd.DataFrame({"x": [0, 1]}), [0.5, 1]), truth, atol=0.06)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1, 9, 0], "Only binary"),
        ([1, 1, 1, 1], "one class"),
        ([0, 1, np.nan, 0], "missing"),
        (pd.Series([0, 1, 1, 0], index=[3, 2, 1, 0]), "different indexes"),
        (pd.DataFrame({"time": [1, 2, 3, 4], "event": [0, 1, 1, 0]}), "needs horizons"),
    ],
)
def test_bad_outcomes_are_refused(y, message):
    with pytest.raises(rc.RecidiaError, match=message):
        rc.model("logistic").fit(pd.DataFrame({"x": [1.0, 2, 3, 4]}), y)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("logistic", "C", 0),
        ("svm", "gamma", "scale"),
        ("knn", "n_neighbors", 2.5),
        ("naive_bayes", "smoothing", np.nan),
        ("random_forest", "max_features", 3),
        ("xgboost", "subsample", 2),
        ("adaboost", "n_estimators", 0),
        ("catboost", "depth", 40),
        ("pairwise_logistic", "bends", -1),
    ],
)
def test_bad_options_are_refused(name, option, value):
    with pytest.raises(rc.RecidiaError, match=f"`{option}` must be"):
        rc.model(name, **{option: value}).fit(*sample(40)[:2])


@pytest.mark.parametrize(
    ("name", "shape"),
    [("svm", (30_001, 1)), ("knn", (100_001, 1)), ("adaboost", (200_001, 1)), ("logistic", (4, 4001))],
)
def test_past_its_size_a_model_names_another(name, shape):
    with pytest.raises(rc.RecidiaError, match=f"takes up to {max(shape) - 1:,} .* Use "):
        rc.model(name).fit(np.random.default_rng(0).random(shape), np.arange(shape[0]) % 2)
