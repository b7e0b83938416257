"""The tutorial's study and commands run as written, and give what the page shows."""

import re
import shlex
from pathlib import Path

import pandas as pd

from recidia.cli.demo import demo_tables
from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs/tutorials/case-records.md"


def test_the_tutorial_shows_what_its_commands_give(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frame in demo_tables().items():
        frame.to_csv(f"{name}.csv", index=False)
    printed = ""
    for command in blocks(PAGE, "sh")[1:]:
        arguments = shlex.split(command.replace("\\\n", ""))[1:]
        code, output = cli(*arguments, *["--jobs", 1] * (arguments[0] == "run"))
        assert code == 0 and "Serious" not in output, output
        printed += output
        Path("study.toml").write_text("explainers = []\ndiagnostics = []\n" + blocks(PAGE, "toml")[0])

    for shown, file in zip(blocks(PAGE, "csv"), ["charges.csv", "cohort.csv"], strict=True):
        assert set(shown.splitlines()) <= set(Path(file).read_text().splitlines())
    assert set(re.findall(r"\d[\d,]+", blocks(PAGE, "text")[0])) <= set(re.findall(r"\d[\d,]+", printed))
    for _, row in pd.read_csv("results/hazard_ratios.csv")[:5].iterrows():
        assert f"| {row['ratio']:.2f} | {row['low']:.2f} to {row['high']:.2f} |" in PAGE.read_text()
    for _, row in pd.read_csv("risks.csv")[:3].iterrows():
        assert f"| {row['person']} | {row['risk_365']:.2f} | {row['risk_730']:.2f} |" in PAGE.read_text()
    metrics = pd.read_csv("check/metrics.csv").query("model == 'cox' and metric == 'concordance'")
    assert f"The concordance is {metrics['estimate'].item():.2f}" in PAGE.read_text()
    stale = ["--records=charges=charges.csv", "--records=assessments=assessments.csv", "--out=stale.csv"]
    assert (
        "join has probably failed" in cli("predict", "results/model.recidia", "later-releases.csv", *stale)[1]
    )
