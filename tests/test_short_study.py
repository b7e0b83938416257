"""Whole jobs on small files. `.ci/versions` also runs these under the oldest libraries, and under pandas 3."""

import pandas as pd
import pytest

import recidia as rc
from tests.helpers import people

STUDIES = {
    "whether.csv": ('["logistic", "xgboost", "catboost", "svm", "scorecard"]', "", ""),
    "when.xlsx": (
        '["cox", "survival_forest", "aft", "bayes_cox", { name = "score", column = "decile" }]',
        'groups = ["sex"]',
        'time = "weeks"\nhorizons = [20]',
    ),
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_short_study_runs_scores_and_validates(name, cli, tmp_path):
    models, groups, timing = STUDIES[name]
    for file, frame in (
        (name, people(300, seed=1)),
        (f"later-{name}", people(200, seed=2).assign(id=range(500, 700))),
    ):
        (frame.to_csv if name.endswith("csv") else frame.to_excel)(tmp_path / file, index=False)
    (tmp_path / "study.toml").write_text(
        f'models = {models}\n[data]\npath = "{name}"\nid = "id"\n{groups}\n[outcome]\nevent = "arrest"\n{timing}\n'
        '[features]\nnumeric = ["prior", "age<25"]\nnominal = ["offence"]\n[validation]\nfolds = 2\n'
    )
    model, later = tmp_path / "run/model.recidia", tmp_path / f"later-{name}"
    for command in (
        ["init", tmp_path / name, "--event", "arrest", "--out", tmp_path / "draft.toml"],
        ["run", tmp_path / "study.toml", "--out", tmp_path / "run", "--jobs", 1],
        ["predict", model, later, "--out", tmp_path / "risks.csv", "--reasons", 1],
        ["validate", model, later, "--out", tmp_path / "later"],
    ):
        code, printed = cli(*command)
        assert code == 0, printed
    for folder in ("run", "later"):
        findings = pd.read_csv(tmp_path / folder / "findings.csv")
        assert not findings["code"].str.contains("fail").any(), findings["text"].tolist()
        assert "is missing" not in (tmp_path / folder / "report.html").read_text()
    risk = pd.read_csv(tmp_path / "risks.csv").filter(like="risk").iloc[:, 0]
    assert rc.metric("auc")(people(200, seed=2)["arrest"], risk) > 0.65
