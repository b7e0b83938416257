"""The explainers under splines, strata, interactions, competing events and weights."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import recidia as rc
from recidia.evaluation.contributions import evidence_of
from tests.helpers import dataset, experiment, people
from tests.plugins.explainers.helpers import brute_force, labelled, totals

shapley = rc.explainer("shap")


@pytest.mark.parametrize(
    ("options", "method"),
    [
        ({"splines": ["prior"]}, "exact"),
        ({"splines": ["prior"], "strata": ["offence"]}, "exact"),
        ({"interactions": [["prior", "offence"]]}, "sampled"),
    ],
)
def test_values_of_a_shaped_regression_equal_enumeration(options, method):
    data = dataset(people(400), survival=True)
    chosen = rc.use("cox", **options)
    fitted = experiment(data, encoders=["one_hot"], models=[chosen]).run().fitted(chosen.label)
    explanation = shapley.explain(fitted, data.X[:4], data.X[4:12])
    assert explanation.method == method
    np.testing.assert_allclose(
        explanation.values, brute_force(fitted.predict, data.X[:4], data.X[4:12]), atol=1e-9
    )


def competing(rows, seed):
    """`sick` has no effect on the event's hazard, but brings on a death that rules the event out."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"prior": random.normal(size=rows), "sick": random.integers(2, size=rows)})
    ends = [
        random.uniform(0, 6, rows),
        random.exponential(np.exp(-0.5 * X["prior"])),
        random.exponential(9 * 0.03 ** X["sick"]),
    ]
    return X, pd.DataFrame({"time": np.min(ends, axis=0), "event": np.argmin(ends, axis=0)})


def test_a_feature_that_acts_only_through_a_competing_event_is_credited():
    X, y = competing(1500, 0)
    model = rc.model("cox").fit(X, y)
    explanation = shapley.explain(model, X[:20], X[20:40])
    assert explanation.unit == "risk score"
    np.testing.assert_allclose(totals(explanation), model.predict(X[:20]))
    assert (explanation.values[X["sick"][:20] == 1, 1] < -0.05).all()
    importance = (
        rc.explainer("permutation", horizon=2).explain(model, *competing(1500, 1)).set_index("feature")
    )
    assert importance.loc["sick", "low"] > 0.03


def test_a_weighted_sample_is_explained_as_its_population():
    random = np.random.default_rng(0)
    everyone = pd.DataFrame({"flag": random.random(40_000) < 0.1, "age": random.normal(size=40_000)}).astype(
        float
    )
    everyone["arrest"] = (random.random(40_000) < expit(2 * everyone["flag"] + everyone["age"] - 2)).astype(
        int
    )
    everyone["w"] = np.where(everyone["flag"], 4, 36)
    sample = everyone[random.random(40_000) < 1 / everyone["w"]]
    data = rc.Dataset(sample, rc.Outcome("arrest"), rc.Features(numeric=["flag", "age"]), weight="w")
    result = experiment(data).run()
    evidence = evidence_of(result.evaluation, result.fits, result.evaluation.best)
    importance = shapley.report_items(evidence)[1].frame.set_index("feature")["importance"]
    assert importance["flag"] == pytest.approx(2 * 2 * 0.1 * 0.9, rel=0.2)  # unweighted, it would be 1
    (what_if,) = rc.explainer("what_if", vary={"age": [0]}).report_items(evidence)
    assert what_if.frame["risk"].item() == pytest.approx(0.9 * expit(-2) + 0.1 * 0.5, abs=0.03)
    (permutation,) = rc.explainer("permutation").report_items(evidence)
    truth = (
        rc.explainer("permutation")
        .explain(result.fitted(), everyone, everyone["arrest"])
        .set_index("feature")
    )
    found = permutation.frame.set_index("feature").loc["flag"]
    assert found["low"] < truth.loc["flag", "importance"] < found["high"]


def test_what_if_tries_no_value_that_one_person_holds():
    X, _, _ = labelled(300)
    X["prior"] = np.random.default_rng(0).lognormal(10, 0.5, 300)
    X["drink"] = X["drink"].where((X["drink"] != "often") | (X.index == X["drink"].idxmax()), "some")
    result = experiment(dataset(people(300).assign(**X))).run()
    evidence = evidence_of(result.evaluation, result.fits, result.evaluation.best)
    (exhibit,) = rc.explainer("what_if", vary=["prior", "drink"]).report_items(evidence)
    assert set(exhibit.frame["drink"]) == {"never", "some"} and not (exhibit.frame["prior"] % 1000).any()


def test_a_wide_encoding_is_not_fitted_for_a_figure():
    frame = people(1500).assign(offence=np.arange(1500) % 700)
    result = experiment(dataset(frame), encoders=["filtered_target"]).run()
    evidence = evidence_of(result.evaluation, result.fits, result.evaluation.best_with_features)
    figure, _ = shapley.report_items(evidence)
    assert set(figure.frame["stage"]) == {"model"}
