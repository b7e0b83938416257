"""The tutorial's commands run as written, on a simulated file with NIJ's columns."""

import json
import shlex
import subprocess
import tomllib

import numpy as np
import pandas as pd

import recidia as rc
from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs/tutorial.md"


def simulated_file(scales, rows=15_000):
    random = np.random.default_rng(0)
    levels = scales | {
        "Gender": ["F", "M"],
        "Race": ["BLACK", "WHITE"],
        "Gang_Affiliated": ["No", "Yes"],
        "Prison_Offense": ["Drug", "Other", "Property"],
        "Supervision_Risk_Score_First": range(1, 11),
    }
    codes = {name: random.integers(len(values), size=rows) for name, values in levels.items()}
    frame = pd.DataFrame({"ID": range(rows)} | {n: np.array(levels[n], object)[c] for n, c in codes.items()})
    rate = 0.3 * np.exp(0.15 * codes["Prior_Arrest_Episodes_Felony"] - 0.25 * codes["Age_at_Release"])
    year = np.ceil(random.exponential(1 / rate))
    return frame.assign(**{f"Recidivism_Arrest_Year{y}": np.where(year == y, "Yes", "No") for y in (1, 2, 3)})


def test_the_tutorial_leads_from_a_file_to_scores(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (study,) = blocks(PAGE, "toml")
    simulated_file(tomllib.loads(study)["features"]["ordinal"]).to_csv("nij-train.csv", index=False)
    for line in "".join(blocks(PAGE, "sh")).splitlines():
        if line.startswith("recidia run"):
            (tmp_path / "study.toml").write_text(study)
        if line.startswith("recidia"):
            code, printed = cli(*shlex.split(line)[1:], *["--jobs", 1] * line.startswith("recidia run"))
            assert code == 0, printed
        else:
            subprocess.run(line, shell=True, check=True)
    later, risks = pd.read_csv("later.csv"), pd.read_csv("risks.csv")
    assert risks["ID"].equals(later["ID"]) and "reason_3" in risks
    assert rc.metric("auc")(later["Recidivism_Arrest_Year1"], risks["risk"]) > 0.68
    assert json.loads((tmp_path / "check/run.json").read_text())["data"]["rows"] == len(later)
    assert rc.Study.read("when.toml").dataset().horizons == (1, 2, 3)
