"""The fifth hook: what is run and when, and what a stranger's diagnostic or metric gets."""

import numpy as np
import pandas as pd
import pytest

import recidia as rc
from recidia.api import Conclusion, Exhibit, Finding
from tests.framework.audit.helpers import cohort, figures, study, texts
from tests.framework.report.helpers import Page


def sizes(context, title="People in each split"):
    frame = (
        context.predictions.query("model == 'baseline'").groupby("split").size().reset_index(name="people")
    )
    return [
        Exhibit("sizes", title, frame, section="How large?"),
        Finding("caution", "own", "Mind the sizes."),
    ]


def test_a_strangers_diagnostic_runs_when_listed_and_has_its_own_section(tmp_path):
    rc.register(rc.DiagnosticSpec("sizes", sizes, "People in each split"))
    assert "sizes" not in study(cohort()).table_names
    result = study(cohort(), diagnostics=["ranking", rc.use("sizes", title="Folds")])
    assert result.table("sizes")["people"].tolist() == [200] * 3
    page = Page(result.report(tmp_path / "report.html"))
    assert {"sizes", "cohort"} <= set(page.parts)
    assert "roc" not in page.parts
    assert all(text in page.text for text in ("How large?", "Folds", "Mind the sizes."))
    assert len(result.table("roc")) > 20


def test_a_strangers_metric_is_audited_in_each_group(tmp_path):
    def mean_miss(y, risk, *, sample_weight=None):
        return np.average(np.abs(y - risk), weights=sample_weight)

    frame = cohort()
    result = study(
        frame, metrics=["brier", rc.MetricSpec("mean_miss", mean_miss, "", higher_is_better=False)]
    )
    for group, rows in frame.groupby("group"):
        misses, found = (rows["truth"] - rows["risk"]).abs(), figures(result, group=group).loc["mean_miss"]
        assert found["estimate"] == pytest.approx(misses.mean())
        assert found["high"] - found["low"] == pytest.approx(4 * misses.sem(), rel=0.3)
    assert "mean_miss" in set(result.table("groups")["metric"])
    assert "Mean miss" in Page(result.report(tmp_path / "report.html")).text


def test_a_table_runs_only_its_own_diagnostic_and_only_once():
    calls = []

    def watched(name, **fields):
        def run(context):
            calls.append(name)
            return [Exhibit(name, name, context.table("roc"))]

        return rc.DiagnosticSpec(name, run, "", tables=name, **fields)

    result = study(
        cohort(), diagnostics=[watched("one"), watched("two"), watched("timed", outcomes="survival")]
    )
    pd.testing.assert_frame_equal(result.table("two"), result.table("roc"))
    assert (result.verdict, calls) == ([], ["two"])
    result.tables()
    assert calls == ["two", "one"]


def test_the_verdict_is_what_the_diagnostics_conclude_in_the_order_of_its_topics():
    def speak(context):
        return [Conclusion("mine", "Last."), Conclusion("doubt", "First.")]

    verdict = study(
        cohort(), diagnostics=[rc.DiagnosticSpec("speak", speak, "", provides="verdict"), "groups"]
    ).verdict
    assert (verdict[0], verdict[-1]) == ("First.", "Last.")
    assert verdict[1].startswith("Of the 600 people tested")


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        (lambda context: 1 / 0, "ZeroDivisionError"),
        (lambda context: ["text"], "returned str"),
        (lambda context: [Conclusion("people", "Unheard.")], 'provides="verdict"'),
        (lambda context: context.table("broken"), "its own table"),
        (lambda context: context.table("rocs"), "Did you mean 'roc'"),
    ],
)
def test_a_broken_diagnostic_costs_its_own_part(target, cause):
    result = study(cohort(), diagnostics=[rc.DiagnosticSpec("broken", target, "", tables="broken"), "roc"])
    assert "roc" in result.table_names
    assert cause in texts(result, "part_failed")[0]
    with pytest.raises(rc.RecidiaError, match=cause):
        result.table("broken")


def test_a_stranger_cannot_take_a_built_in_tables_name():
    mine = rc.DiagnosticSpec(
        "mine", lambda _: [Exhibit("groups", "T", pd.DataFrame({"a": [1]}))], "", tables="groups"
    )
    result = study(cohort(), diagnostics=[mine, "groups"])
    assert list(result.table("mine_groups")) == ["a"]
    assert "estimate" in result.table("groups")
