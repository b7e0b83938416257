import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeRegressor

import recidia as rc
from recidia.api import Classifier, RbfKernel, Trees
from recidia_plugins.explainers import kernel
from tests.plugins.explainers.helpers import brute_force, labelled, numbers, output, totals

explain = rc.explainer("shap").explain
seeds = st.integers(0, 10**6)


@pytest.mark.parametrize("name", ["svm", "logistic", "naive_bayes", "adaboost", "cox"])
@settings(max_examples=6)
@given(seed=seeds, encoder=st.sampled_from([None, "none", "one_hot", "filtered_target"]))
def test_equals_enumeration_over_the_users_columns(name, seed, encoder):
    X, event, timed = labelled(130, seed)
    model = rc.model(name)
    if encoder:
        options = {"horizon": 10} if encoder == "filtered_target" and name == "cox" else {}
        model = make_pipeline(rc.encoder(encoder, **options), model)
    model.fit(X, timed if name == "cox" else event)
    explanation = explain(model, X[:3], background=X[20:25])
    predict = output(model, explanation.unit)
    assert (explanation.method, explanation.unit) == ("exact", "log-hazard" if name == "cox" else "log-odds")
    assert np.abs(explanation.values - brute_force(predict, X[:3], X[20:25])).max() < 1e-8
    assert np.abs(totals(explanation) - predict(X[:3])).max() < 1e-8


@pytest.mark.parametrize("name", ["random_forest", "xgboost", "catboost", "survival_forest"])
@settings(max_examples=5)
@given(seed=seeds, features=st.integers(1, 6), background=st.sampled_from([1, 7, 70]))
def test_trees_equal_enumeration(name, seed, features, background):
    X, y = numbers(200, features, seed)
    if name == "survival_forest":
        y = pd.DataFrame({"time": np.argsort(np.argsort(X["f0"] * X.iloc[:, -1])) + 1, "event": y})
    size = "iterations" if "iterations" in rc.model(name).get_params() else "n_estimators"
    model = rc.model(name, random_state=0, **{size: 15}).fit(X, y)
    explanation = explain(model, X[:3], background=X[-background:])
    predict = output(model, explanation.unit)
    assert explanation.method == "exact"
    assert np.abs(explanation.values - brute_force(predict, X[:3], X[-background:])).max() < 1e-5
    assert np.abs(totals(explanation) - predict(X[:3])).max() < 1e-5


def test_a_one_hot_block_in_trees_is_the_sum_of_its_columns_and_says_so():
    X, y, _ = labelled()
    both = make_pipeline(rc.encoder("none"), rc.model("random_forest", n_estimators=10, random_state=0)).fit(
        X, y
    )
    encoded = both[0].transform(X)
    by_column = brute_force(output(both[1], "probability"), encoded[:2], encoded[5:9])
    summed = pd.DataFrame(by_column.T).groupby(np.array(both[0].sources_), sort=False).sum().T
    explanation = explain(both, X[:2], background=X[5:9])
    assert "summed" in explanation.method
    np.testing.assert_allclose(explanation.values, summed[X.columns], atol=1e-9)
    np.testing.assert_allclose(explain(both[1], encoded[:2], encoded[5:9]).values, by_column, atol=1e-9)


class OneTree(Classifier):
    """scikit-learn's thresholds are float64 midpoints between float32 values."""

    def learn(self, data):
        self.tree_ = DecisionTreeRegressor(random_state=0).fit(data.matrix, data.event)

    def risk(self, matrix):
        return self.tree_.predict(matrix)

    def exact_form(self):
        return Trees(self.tree_, lambda matrix: matrix.astype(np.float32), "probability")


@pytest.mark.parametrize("model", [OneTree(), rc.model("random_forest", n_estimators=20, random_state=0)])
def test_thresholds_between_float32_and_float64(model):
    steps = np.random.default_rng(0).integers(12, size=(300, 2))
    X = 1024 + steps * float(np.spacing(np.float32(1024)))
    model.fit(X, steps.sum(axis=1) % 2)
    near = X[:60] + np.linspace(-1, 1, 60)[:, None] * 1e-4
    for rows in (X[:60], near):
        np.testing.assert_allclose(
            totals(explain(model, rows, X[60:80])), model.predict_proba(rows)[:, 1], atol=1e-7
        )


def test_a_tree_with_more_nodes_than_16_bits_count():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(60_000, 3))).add_prefix("f")
    model = OneTree().fit(X, random.integers(2, size=len(X)))
    assert model.tree_.tree_.node_count > 2**15
    expected = brute_force(output(model, "probability"), X[:5], X[5:25])
    np.testing.assert_allclose(explain(model, X[:5], X[5:25]).values, expected, atol=1e-12)


@given(seed=seeds, gamma=st.floats(0.001, 3))
@settings(max_examples=10)
def test_fewer_quadrature_nodes_lose_nothing(seed, gamma):
    random = np.random.default_rng(seed)
    form = RbfKernel(random.normal(size=(150, 40)), random.normal(size=150), gamma, 0, 1, 0, "log-odds")
    X, background = random.normal(size=(2, 3, 40))
    X[0] = form.vectors[0]
    quick = kernel.kernel_values(form, X, background, np.arange(40), 40)[0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernel, "_NODES_AT_ONCE", 24)
        np.testing.assert_allclose(
            quick, kernel.kernel_values(form, X, background, np.arange(40), 40)[0], atol=1e-10
        )


def test_an_svm_with_more_rows_than_one_block():
    X, y = numbers(400, 3)
    model = rc.model("svm").fit(X, y)
    X.iloc[126] = 1e6
    explanation = explain(model, X[:140], background=X[200:])
    expected = brute_force(output(model, "log-odds"), X[125:131], X[200:])
    np.testing.assert_allclose(explanation.values[125:131], expected, atol=1e-9)


def test_another_librarys_encoder_stays_exact_if_it_keeps_features_apart():
    X, y, _ = labelled()
    X = X.fillna({"prior": 2})
    encoder = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["offence", "drink"]), (StandardScaler(), ["prior", "age<25"])
    )
    model = make_pipeline(encoder, rc.model("svm")).fit(X, y)
    explanation = explain(model, X[:3], X[3:9])
    assert explanation.method == "exact"
    np.testing.assert_allclose(
        explanation.values, brute_force(output(model, "log-odds"), X[:3], X[3:9]), atol=1e-8
    )


@pytest.mark.parametrize("mixer", [Normalizer(), PCA(2), PolynomialFeatures()])
def test_an_encoder_that_mixes_features_is_sampled(mixer):
    X, y = numbers()
    model = make_pipeline(mixer, rc.model("logistic")).fit(X, y)
    explanation = explain(model, X[:4], X[4:9])
    assert explanation.method == "sampled"
    np.testing.assert_allclose(totals(explanation), model.predict_proba(X[:4])[:, 1])


@pytest.mark.parametrize("horizon", [10, 11, None])
def test_a_classifier_at_horizons_adds_up_also_where_its_risks_cross(horizon):
    X, _, y = labelled()
    model = rc.model("naive_bayes", horizons=[10, 11]).fit(X, y)
    assert (model.at(10).predict_proba(X)[:, 1] > model.at(11).predict_proba(X)[:, 1]).any()
    explanation = explain(model, X, X[:10], horizon=horizon)
    assert explanation.method == "exact"
    np.testing.assert_allclose(expit(totals(explanation)), model.predict_risk(X, horizon or 11)[:, 0])
