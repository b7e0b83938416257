import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

import recidia as rc
from tests.helpers import dataset, experiment
from tests.plugins.explainers.helpers import COLUMNS, brute_force, labelled, numbers, output, totals

shapley = rc.explainer("shap")


def test_a_linear_function_of_twenty_inputs_has_twenty_values():
    X, slopes = np.random.default_rng(0).normal(size=(30, 20)), np.arange(1, 21)
    for model in (lambda rows: rows @ slopes, LinearRegression().fit(X, X @ slopes)):
        explanation = shapley.explain(model, X[:5], background=X[5:])
        assert explanation.method == "sampled"
        np.testing.assert_allclose(explanation.values, (X[:5] - X[5:].mean(axis=0)) * slopes)


@pytest.mark.parametrize("features", [1, 2, 5])
def test_sampled_values_add_up_and_approach_enumeration(features):
    X, y = numbers(features=features)
    model = rc.model("knn").fit(X, y)
    expected = brute_force(output(model, "probability"), X[:3], X[3:9])
    for permutations, error in ((1, 0.1), (1500, 0.004)):
        explanation = rc.explainer("shap", permutations=permutations).explain(model, X[:3], X[3:9])
        assert explanation.unit == "probability"
        np.testing.assert_allclose(totals(explanation), model.predict_proba(X[:3])[:, 1], atol=1e-12)
        assert np.abs(explanation.values - expected).max() < error


def test_a_persons_values_do_not_depend_on_the_others_or_on_batches(monkeypatch):
    X, y = numbers()
    model = LogisticRegression().fit(X, y)
    together = shapley.explain(model, X[:9], X[10:15]).values
    monkeypatch.setattr("recidia_plugins.explainers.sampled.CELLS_AT_ONCE", 700)
    np.testing.assert_allclose(shapley.explain(model, X[4:7], X[10:15]).values, together[4:7], atol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("fitted_on", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("given", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("model", [LogisticRegression(), rc.model("logistic")])
def test_frames_and_arrays(model, fitted_on, given):
    X, y = numbers()
    explanation = shapley.explain(model.fit(fitted_on(X), y), given(X[:5]), given(X[5:15]))
    np.testing.assert_allclose(totals(explanation), output(model, explanation.unit)(fitted_on(X[:5])))


def test_columns_are_found_by_name():
    X, y, _ = labelled()
    model = rc.model("logistic").fit(X, y)
    explanation = shapley.explain(model, X.iloc[:5, ::-1].assign(id=1), X)
    assert explanation.feature_names == COLUMNS
    np.testing.assert_allclose(explanation.values, shapley.explain(model, X[:5], X).values)


def test_a_search_keeps_the_exact_method_and_a_margin_is_not_called_a_probability():
    X, y = numbers()
    assert shapley.explain(GridSearchCV(rc.model("svm"), {"C": [1]}, cv=2).fit(X, y), X[:2]).method == "exact"
    margin = shapley.explain(model := SVC().fit(X, y), X[:2])
    assert margin.unit == "risk score"
    np.testing.assert_allclose(totals(margin), model.decision_function(X[:2]))


def test_a_survival_models_risk_at_a_horizon(rossi_xy):
    X, y = rossi_xy
    model = rc.model("cox").fit(X, y)
    explanation = rc.explainer("shap", horizon=26).explain(model, X[:4], X[4:20])
    assert (explanation.unit, explanation.method) == ("probability", "sampled")
    np.testing.assert_allclose(totals(explanation), model.predict_risk(X[:4], [26])[:, 0])


def test_shaps_own_plots_take_it():
    import matplotlib
    import shap

    matplotlib.use("agg")
    X, y, _ = labelled()
    explanation = shapley.explain(rc.model("logistic").fit(X, y), X[:30])
    assert isinstance(explanation, shap.Explanation)
    assert explanation.unit == explanation[0].output_names == "log-odds"
    shap.plots.beeswarm(explanation, show=False)
    shap.plots.bar(explanation, show=False)
    matplotlib.pyplot.close("all")
    axes = shap.plots.waterfall(explanation[1], show=False)
    assert f"{X['offence'][1]} = offence" in [
        label.get_text() for label in axes.figure.axes[0].get_yticklabels()
    ]
    matplotlib.pyplot.close("all")


def test_reasons_name_what_raises_the_risk_in_order():
    X, y, _ = labelled(600)
    model = rc.model("logistic").fit(X, y)
    people = pd.DataFrame([[1, 7.0, "drug", "never"], [0, 0.0, "drug", "never"]], ["a", "b"], COLUMNS)
    reasons = shapley.reasons(model, people, top=5, background=people.iloc[1:])
    assert reasons.columns.tolist() == [f"reason_{n}" for n in range(1, 6)]
    assert reasons.loc["a"].tolist() == ["prior = 7", "age<25 = 1", "", "", ""]
    assert set(reasons.loc["b"]) == {""}
    unknown = people.iloc[1:].assign(prior=np.nan, drink="often")
    assert set(shapley.reasons(model, unknown, 2, people.iloc[1:]).iloc[0]) == {
        "prior is missing",
        "drink = often",
    }


@pytest.mark.parametrize("survival", [False, True])
def test_a_fitted_candidate_and_a_saved_model(survival, tmp_path):
    data = dataset(survival=survival)
    result = experiment(data, encoders=["filtered_target"]).run()
    explanation = shapley.explain(result.fitted(), data.X[:6], data.X)
    assert explanation.method == "exact"
    assert explanation.feature_names == data.X.columns.tolist()
    np.testing.assert_allclose(1 / (1 + np.exp(-totals(explanation))), result.fitted().predict(data.X[:6]))
    saved = rc.load(result.save(tmp_path / "model.recidia"))
    np.testing.assert_allclose(shapley.explain(saved, data.X[:6], data.X).values, explanation.values)
    assert saved.predict(data.X, reasons=1)["reason_1"].str.startswith("prior = ").any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, X: shapley.explain(model, X, horizon=3), "takes no horizon"),
        (lambda model, X: shapley.explain(model, X, horizon=[3, 4]), "one time"),
        (lambda model, X: shapley.explain(model, X, X[:0]), "background needs at least one row"),
        (lambda model, X: shapley.explain(model, X.iloc[:, 1:]), "lack the columns 'f0'"),
        (lambda model, X: shapley.explain(X, X), "makes no predictions"),
        (lambda model, X: shapley.reasons(model, X, top=0), "`top`"),
        (lambda model, X: shapley.explain(LogisticRegression().fit(X, X.index % 3), X[:1]), "one yes/no"),
    ],
)
def test_bad_input(call, message):
    X, y = numbers()
    with pytest.raises(rc.RecidiaError, match=message):
        call(rc.model("logistic").fit(X, y), X)
