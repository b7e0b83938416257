"""Rare competing events, strata and levels are published nowhere, whatever `min_group` is."""

import json

import numpy as np
import pandas as pd
import pytest

import recidia as rc
from tests.framework.audit.helpers import cohort

STUDY = """
min_group = 20
encoders = ["none"]
models = ["cox", { name = "cox", strata = ["court"] }]
explainers = []
diagnostics = ["cumulative_incidence"]
data = { path = "people.csv", groups = ["group"] }
outcome = { event = "event", positive = 1, competing = [2, 3], time = "time", horizons = [10] }
features = { numeric = ["x"], nominal = ["offence"] }
validation = { folds = 2 }
"""


@pytest.fixture
def folder(cli, tmp_path):
    frame = cohort(400)
    frame = frame.assign(offence=np.where(frame.index % 3, "theft", "drugs"), court=frame.index % 2)
    frame.loc[:14, "offence"] = "arson"
    frame.loc[20, "event"], frame.loc[21:60, "event"] = 2, 3
    frame.loc[100:129, "event"] = 0
    frame.loc[100:118, "court"] = 7731
    frame.to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "study.toml").write_text(STUDY)
    assert cli("run", tmp_path / "study.toml", "--out", tmp_path / "out", "--jobs", 1)[0] == 0
    return tmp_path / "out"


def test_the_run_folder_describes_none_of_them(folder):
    def table(name):
        return pd.read_csv(folder / f"{name}.csv")

    counts = table("cohort").set_index("step")["rows"]
    assert counts["Competing events"].isna().all() and counts["Rows read"] == 400
    assert table("hazard_ratios_cause_2")["ratio"].isna().all()
    assert table("hazard_ratios_cause_3")["ratio"].notna().all()
    assert set(table("cumulative_incidence")["cause"]) == {1, 3}
    ratios = table("hazard_ratios").set_index("term")
    assert ratios.loc["offence=drugs", "reference"] == "theft" and ratios["ratio"].notna().all()
    assert "no events" in table("failures")["cause"][0]
    published = [file for file in folder.iterdir() if file.suffix in (".csv", ".json")]
    assert [
        file.name for file in published if "arson" in file.read_text() or "=7731" in file.read_text()
    ] == []
    levels = json.loads((folder / "run.json").read_text())["settings"]["data"]["levels"]
    assert levels == {"offence": ["drugs", "theft"]}


def test_a_numeric_stratum_of_few_people_is_not_named():
    frame = cohort(400).assign(court=lambda frame: frame.index % 2)
    frame.loc[:39, ["court", "event"]] = 7731, 0
    data = rc.Dataset(frame, rc.Outcome("event", time="time", horizons=10), rc.Features("x"))
    for min_group, is_named in ((10, True), (50, False)):
        models, folds = ["cox", rc.use("cox", strata=["court"])], rc.Validation(folds=2)
        study = rc.Experiment(data, ["none"], models, explainers=[], validation=folds, min_group=min_group)
        assert ("7731" in study.run(jobs=1).table("failures")["cause"][0]) == is_named
