import recidia as rc
from tests.helpers import dataset, experiment, install_plugin

PACKAGE = """
import numpy as np
import recidia
from recidia.api import Exhibit


def mean_error(y, risk, *, sample_weight=None):
    return np.average(risk - y, weights=sample_weight)


def sizes(context):
    frame = context.predictions.groupby("split")["row"].nunique().reset_index(name="people")
    return [Exhibit("sizes", "People in each split", frame)]


@recidia.hookimpl
def recidia_metrics():
    return [recidia.MetricSpec("mean_error", mean_error, "Risk less outcome", higher_is_better=None)]


@recidia.hookimpl
def recidia_diagnostics():
    return [recidia.DiagnosticSpec(name="sizes", target="outside:sizes", summary="People in each split")]
"""


def test_an_installed_packages_diagnostic_and_metric_reach_the_report_and_the_audit(tmp_path, monkeypatch):
    install_plugin(tmp_path, "outside", PACKAGE)
    monkeypatch.syspath_prepend(tmp_path)
    chosen = {"metrics": ["brier", "mean_error"], "diagnostics": ["groups", "sizes"]}
    result = experiment(dataset(groups="sex"), **chosen).run(registry=rc.Registry())
    assert result.table("sizes")["people"].sum() == 240
    own = result.predictions.query("model == 'logistic'")
    own = own[result.evaluation.data.columns("sex")["sex"].iloc[own["row"]].to_numpy() == "f"]
    audited = result.audit.query("model == 'logistic' and metric == 'mean_error' and group == 'f'").iloc[0]
    assert abs(audited["estimate"] - (own["risk"] - own["event"]).mean()) < 1e-12
    assert audited["low"] < audited["estimate"] < audited["high"]
    page = result.report(tmp_path / "report.html").read_text()
    assert "People in each split" in page and "Mean error" in page
