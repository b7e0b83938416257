"""Exact SVM Shapley values against KernelExplainer, and the time that the default explainers take."""

import time
import warnings

import numpy as np
from attrs import evolve
from scipy.special import logit

import recidia as rc
from recidia.data.simulate import treatment_cohort
from recidia.evaluation.contributions import evidence_of
from tests.benchmarks.cohorts import agency_file
from tests.benchmarks.harness import Row, seconds, speedup

PEER_ROWS = 5
STUDIES = [
    ("svm", 3_068, "plain"),
    ("knn", 50_000, "plain"),
    ("random_forest", 3_068, "plain"),
    ("catboost", 3_068, "plain"),
    ("xgboost", 100_000, "plain"),
    ("knn", 500, "wide"),
    ("survival_forest", 3_068, "plain"),
    ("deepsurv", 3_068, "plain"),
    ("bayes_cox", 1_000, "plain"),
    ("stack", 1_000, "plain"),
]


def svm_against_kernel_explainer():
    import shap
    from sklearn.svm import SVC

    cohort = treatment_cohort()
    y = cohort.pop("reassault")
    X = cohort.apply(lambda cells: cells if cells.dtype.kind in "if" else cells.factorize()[0]).astype(float)
    model, explainer = rc.model("svm", random_state=0).fit(X, y), rc.explainer("shap")
    explanation = explainer.explain(model, X, background=X[:100])
    ours = seconds(lambda: explainer.explain(model, X, background=X[:100]))
    standard = ((X - X.mean()) / X.std()).to_numpy()
    peer = shap.KernelExplainer(SVC().fit(standard, y).decision_function, standard[:100])
    theirs = seconds(lambda: peer.shap_values(standard[:PEER_ROWS], silent=True), 1) * len(X) / PEER_ROWS
    yield speedup("SVM Shapley values, 109 × 40, background 100", ours, theirs, "KernelExplainer", 200)
    gap = explanation.values.sum(axis=1) + explanation.base_values - logit(model.predict_proba(X)[:, 1])
    yield Row("Their largest gap to the prediction", np.abs(gap).max(), 1e-8, "", at_most=True)


def default_explainers(model, rows, shape):
    """The fits that the explainers ask for are made first, as they cost what they did in the study."""
    frame, features = agency_file(rows, shape)
    timed = "binary" not in rc.Registry().find("model", model).spec.outcomes
    outcome = rc.Outcome("arrest", **({"time": "days", "horizons": [365, 1_000]} if timed else {}))
    data, validation = rc.Dataset(frame, outcome=outcome, features=features), rc.Validation("holdout")
    evaluation = rc.Experiment(data, ["filtered_target"], [model], validation=validation).run().evaluation
    evidence = evidence_of(evaluation, evaluation.best_with_features)
    plain, splits = evidence.unencoded(), list(evidence.held_out())
    evidence = evolve(evidence, unencoded=lambda: plain, held_out=lambda: iter(splits))
    spent = {}
    for name in ("shap", "permutation", "what_if"):
        start = time.process_time()
        rc.explainer(name).report_items(evidence)
        spent[name] = time.process_time() - start
    detail = ", ".join(f"{name} {taken:.1f} s" for name, taken in spent.items())
    return Row(f"Explaining {model}, {rows:,} rows, {shape}", sum(spent.values()), 8, " s", True, detail)


def measure(data):
    warnings.simplefilter("ignore", rc.RecidiaWarning)
    yield from svm_against_kernel_explainer()
    for study in STUDIES:
        yield default_explainers(*study)
