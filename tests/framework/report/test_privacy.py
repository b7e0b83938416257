"""By default the tables and the page are safe to pass on."""

import pandas as pd
import pytest

import recidia as rc
from tests.framework.audit.helpers import cohort, figures, study
from tests.framework.report.helpers import OUTLIER, RARE, Page

NO_RATES = {"horizon", "people", "rows", "rank", "importance", "height", "rise", "in_reference"}


def test_no_id_and_no_persons_value_is_shown(result, report):
    page = Page(report)
    shown = {name: table.to_csv() for name, table in result.tables().items()}
    shown |= {"page": page.text, "figures": str(page.figures), "notebook": result._repr_html_()}
    assert "person-00001" in result.predictions.to_csv()
    assert [name for name, text in shown.items() if "person-" in text or str(OUTLIER) in text] == []


def test_no_table_gives_a_rate_for_a_few_people(result):
    checked = set()
    for name, table in result.tables().items():
        few = table.select_dtypes("object").map(lambda cell: RARE in str(cell)).any(axis=1)
        few |= table.get("people", table.get("at_risk", pd.Series(10, table.index))) < 10
        rates = table[few].select_dtypes("number").drop(columns=NO_RATES, errors="ignore")
        assert rates.isna().all(axis=None), name
        checked |= {name} if few.any() else set()
    assert checked == {"subgroups"}  # the study itself names them there


def test_bins_and_densities_stand_for_dots(result):
    assert result.table("informants")["people"].isna().all()
    for name in ("shap", "calibration", "risk_bands"):
        assert result.table(name)["people"].min() >= 10


@pytest.mark.parametrize(("min_group", "withheld"), [(10, True), (1, False)])
def test_a_rate_rests_on_its_own_denominator(min_group, withheld):
    frame = cohort()
    frame = frame.drop(frame.query("group == 'b' and truth == 1").index[9:])
    found = figures(study(frame, min_group=min_group), group="b")["estimate"]
    assert found[["recall", "auc"]].isna().tolist() == [withheld] * 2
    assert found[["false_positive_rate", "brier"]].notna().all()


def test_people_count_and_not_their_rows():
    frame = cohort().reset_index(names="id")
    frame.loc[frame["group"] == "b", "id"] = frame["id"] % 9 - 9
    result = study(
        frame, data={"groups": ["group"], "id": "id"}, validation=rc.Validation(folds=3, repeats=2)
    )
    assert figures(result, group="b")["estimate"].isna().all()


def test_precision_among_a_few_flagged_is_withheld_everywhere():
    frame = cohort()
    result = study(frame, threshold=frame["risk"].nlargest(6).min(), metrics=["brier", "precision"])
    for name in ("metrics", "train_metrics", "all_metrics", "groups"):
        assert result.table(name).query("metric == 'precision'")["estimate"].isna().all(), name


def test_steps_of_a_curve_hold_min_group_people():
    frame = cohort(200)
    roc = study(frame, min_group=25).table("roc")
    flagged = roc["estimate"] * frame["truth"].sum() + roc["false_positive_rate"] * (1 - frame["truth"]).sum()
    assert flagged.diff().min().round() >= 25


def test_a_cohort_under_min_group_gets_no_figure_and_no_judgement():
    result = study(cohort(60), models=["logistic", rc.use("score", column="risk")], min_group=100)
    assert result.verdict == [
        "Fewer than 100 tested people have a known outcome, so the figures are withheld."
    ]
    assert "no_better_than_baseline" not in set(result.findings["code"])
    assert [
        name for name, table in result.tables().items() if pd.notna(table.get("estimate", [])).any()
    ] == []
