import hashlib
import json
import os
import subprocess
from pathlib import Path

import docx
import pandas as pd
import pytest

import recidia as rc
from tests.helpers import command, people, write_study


def test_from_a_file_to_scores(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people(300).drop(columns="weeks").to_csv("cases.csv", index=False)
    later = people(200, seed=1)
    later.to_csv("later.csv", index=False, sep=";", decimal=",")
    assert cli("init", "cases.csv", "--event", "arrest")[0] == 0
    code, printed = cli("run", "study.toml", "--out", "out", "--jobs", 1)
    assert code == 0 and "baseline" in printed and str(tmp_path / "out/report.html") in printed
    written = {file.name for file in (tmp_path / "out").iterdir()}
    assert written >= {"report.html", "metrics.csv", "run.json", "model.recidia"}
    assert not written & {"predictions.csv", ".recidia-unfinished"}
    record = json.loads((tmp_path / "out/run.json").read_text())
    assert record["data"]["sha256"] == hashlib.sha256((tmp_path / "cases.csv").read_bytes()).hexdigest()
    assert record["seed"] == 0 and record["versions"]["pandas"] == pd.__version__

    assert cli("predict", "out/model.recidia", "later.csv", "--out", "risks.csv")[0] == 0
    risks = pd.read_csv("risks.csv", dtype={"id": str})
    assert risks["id"].tolist() == later["id"].tolist()
    assert rc.metric("auc")(later["arrest"], risks["risk"]) > 0.7
    assert cli("validate", "out/model.recidia", "later.csv", "--out", "check", "--word")[0] == 0
    assert docx.Document("check/report.docx").tables
    assert "later cohort" in (tmp_path / "check/report.html").read_text()

    code, printed = cli("predict", "out/model.recidia", "later.csv", "--out", "later.csv", "--force")
    assert code == 1 and "is an input" in printed
    code, printed = cli("init", "cases.csv")
    assert code == 1 and "--force" in printed


def test_the_best_that_can_be_saved_is_saved_and_named(cli, tmp_path):
    study = write_study(tmp_path, 'models = ["svm"]')
    code, printed = cli("run", study, "--out", tmp_path / "out", "--jobs", 1, "--predictions")
    assert code == 0 and "Not saving svm" in printed and "Saved baseline" in printed
    assert json.loads((tmp_path / "out/run.json").read_text())["saved"]["model"] == "baseline"
    assert len(pd.read_csv(tmp_path / "out/predictions.csv")) == 2 * len(people())
    assert cli("run", study, "--out", tmp_path / "out", "--jobs", 1, "--keep-rows")[0] == 0
    assert rc.load(tmp_path / "out/model.recidia").validation["model"] == "svm"


@pytest.mark.parametrize(
    ("top", "message"),
    [
        ('models = ["logistik"]', "Did you mean 'logistic'"),
        ('modles = ["svm"]', "Did you mean 'models'"),
        ("models = [", "study.toml"),
        ('models = [{ name = "svm", C = -1 }]', "Every model failed"),
    ],
)
def test_errors_have_no_traceback(cli, tmp_path, top, message):
    code, printed = cli("run", write_study(tmp_path, top), "--out", tmp_path / "out", "--jobs", 1)
    assert code == 1 and message in printed and "Traceback" not in printed
    assert not (tmp_path / "out/metrics.csv").exists()


def test_plugins_check_and_new(cli, tmp_path):
    code, printed = cli("plugins", "check", "logistic")
    assert code == 0 and " 0 failed" in printed
    rc.register(
        rc.MetricSpec(name="backwards", target="sklearn.metrics:brier_score_loss", summary="Lower is better")
    )
    code, printed = cli("plugins", "check", "backwards")
    assert code == 1 and "FAIL" in printed
    assert cli("plugins", "new", "mine", "--out", tmp_path)[0] == 0
    assert len(list(tmp_path.glob("*/pyproject.toml"))) == 1


def test_the_demo_reports_both_kinds_of_outcome(cli, tmp_path):
    code, printed = cli("demo", "--out", tmp_path, "--jobs", 1)
    assert code == 0 and printed.rstrip().endswith(str(tmp_path / "report.html"))
    assert "failed" not in printed and "simulated" in (tmp_path / "report.html").read_text().lower()
    metrics = (
        pd.read_csv(tmp_path / "metrics.csv").set_index(["study", "model", "metric"]).sort_index()["estimate"]
    )
    assert 0.55 < metrics["rossi-when", "cox", "concordance"].item() < 0.68
    assert metrics["simulated-treatment", "svm", "auc"].max() > 0.6


def test_a_terminal_that_knows_only_ascii(tmp_path):
    study = write_study(tmp_path, 'title = "Älter ≥ 25"\nmodels = ["logistic"]')
    arguments = command("run", study, "--out", tmp_path / "out", "--jobs", 1)
    done = subprocess.run(arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert done.returncode == 0 and b"?lter ? 25" in done.stdout
    assert "Älter ≥ 25" in (tmp_path / "out/report.html").read_text("utf-8")


def test_the_cohort_is_written_for_its_owner_alone(cli, tmp_path):
    study = write_study(tmp_path)
    assert cli("cohort", study, "--out", tmp_path / "cohort.csv")[0] == 0
    written = pd.read_csv(tmp_path / "cohort.csv", dtype={"id": str})
    assert written["id"].tolist() == people()["id"].tolist() and written["event"].equals(people()["arrest"])
    assert (tmp_path / "cohort.csv").stat().st_mode & 0o777 == 0o600
    assert "is an input" in cli("cohort", study, "--out", tmp_path / "people.csv", "--force")[1]
    assert "charges=charges.csv" in cli("cohort", study, "--out", tmp_path / "x", "--records", "charges")[1]


def test_the_first_releases_folder_is_known_for_the_same_study_and_no_other(cli, tmp_path):
    record, study = (
        json.loads(Path(__file__).with_name("released-run.json").read_text()),
        write_study(tmp_path),
    )
    record["data"]["sha256"] = hashlib.sha256((tmp_path / "people.csv").read_bytes()).hexdigest()
    (tmp_path / "out").mkdir()
    (tmp_path / "out/run.json").write_text(json.dumps(record))
    arguments = ("run", study, "--out", tmp_path / "out", "--jobs", 1)
    write_study(tmp_path, 'models = ["logistic"]\nrisk_levels = 3')
    assert "different study" in cli(*arguments)[1]
    write_study(tmp_path)
    assert cli(*arguments)[0] == cli(*arguments)[0] == 0


def test_the_first_releases_validation_is_replaced_by_the_same_one(cli, tmp_path):
    assert cli("run", write_study(tmp_path), "--out", tmp_path / "run", "--jobs", 1)[0] == 0
    later = people()
    later.assign(id="new" + later["id"]).to_csv(tmp_path / "later.csv", index=False)
    arguments = (
        "validate",
        tmp_path / "run/model.recidia",
        tmp_path / "later.csv",
        "--out",
        tmp_path / "out",
    )
    assert cli(*arguments)[0] == 0
    record = json.loads((tmp_path / "out/run.json").read_text())
    record["study"], record["data"]["fingerprint"], record["versions"]["recidia"] = "old", "old", "0.1.0"
    (tmp_path / "out/run.json").write_text(json.dumps(record))
    assert cli(*arguments)[0] == cli(*arguments)[0] == 0
