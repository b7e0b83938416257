from pathlib import Path

import pandas as pd
import pytest

import recidia as rc
from tests.helpers import experiment


@pytest.fixture(scope="module")
def result():
    return experiment(models=["logistic", "naive_bayes"], metrics=["brier", "auc"]).run()


def test_tables_are_copies_of_the_results_own_frames(result):
    result.table("metrics")["estimate"] = 0.0
    pd.testing.assert_frame_equal(result.table("metrics"), result.metrics)
    pd.testing.assert_frame_equal(result.table("comparisons"), result.comparisons)


def test_the_tables_leave_out_what_is_personal_or_does_not_apply(result):
    tables = result.tables()
    assert {"metrics", "audit", "failures", "cohort", "findings", "odds_ratios"} <= set(tables)
    assert not {"predictions", "split_metrics", "kaplan_meier", "cutoff_counts"} & set(tables)
    assert tables["audit"].empty
    assert "estimate" in tables["audit"]


@pytest.mark.parametrize(
    ("method", "name", "message"),
    [
        ("table", "calibraton", "'calibration'"),
        ("figure", "kaplan_meier", "does not apply"),
        ("figure", "metrics", "The figures are .*roc"),
        ("fitted", "svm", "There are .*logistic"),
    ],
)
def test_a_wrong_name_gets_the_way_out(result, method, name, message):
    with pytest.raises(rc.RecidiaError, match=message):
        getattr(result, method)(name)


def test_a_notebook_shows_the_verdict_and_ranking_without_explaining():
    class Explainer:
        def report_items(self, evidence):
            calls.append(evidence)
            return []

    calls = []
    rc.register(rc.ExplainerSpec(name="watched", target=Explainer, summary="Counts its calls"))
    result = experiment(explainers=["watched"], metrics=["brier"]).run()
    html = result._repr_html_()
    assert result.verdict[0] in html
    assert f"{result.metrics['estimate'][0]:.3f}" in html
    assert repr(result) == "<Result: 2 candidates on 240 rows, best logistic>"
    assert "<svg" in result.figure("roc")._repr_svg_()
    assert not calls
    result.tables()
    assert len(calls) == 1


def test_every_table_is_in_the_manual(result):
    manual = (Path(__file__).parents[2] / "docs/reference/report.md").read_text("utf-8")
    declared = [
        name
        for spec in result.evaluation.settings.offered_diagnostics
        if spec.default_for
        for name in spec.tables
    ]
    assert len(declared) > 20
    assert [name for name in declared if f"`{name}`" not in manual] == []


def test_models_that_share_a_tables_name_each_get_their_own():
    models = ["logistic", rc.use("logistic", features=["prior"])]
    names = [
        name for name in experiment(models=models, metrics=["brier"]).run().table_names if "odds" in name
    ]
    assert names == ["logistic_odds_ratios", "logistic_features_prior_odds_ratios"]
