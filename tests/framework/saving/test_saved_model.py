import csv
import stat
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss

import recidia as rc
from recidia.saving.spreadsheets import write_csv
from tests.helpers import dataset, experiment, people, python


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    result = experiment(dataset(people(600), groups=["sex"], recode={"offence": {"fraud": "theft"}})).run()
    return result.save(tmp_path_factory.mktemp("saved") / "model.recidia")


def warned(model_file, frame):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        rc.load(model_file).predict(frame)
    return " ".join(str(warning.message) for warning in caught)


def test_the_file_is_private_and_says_how_it_was_validated(model_file):
    assert stat.S_IMODE(model_file.stat().st_mode) == 0o600
    validation = rc.load(model_file).validation
    assert (validation["model"], validation["rows"]) == ("logistic", 600)
    assert "brier" in set(validation["metrics"]["metric"])


def test_predictions_keep_ids_order_and_index_and_need_no_outcome(model_file):
    model, frame = rc.load(model_file), people(600)
    shuffled = frame.sample(frac=1, random_state=0).drop(columns="arrest").iloc[:, ::-1]
    scored = model.predict(shuffled)
    assert list(scored) == ["id", "risk", "problem"] and scored["id"].tolist() == shuffled["id"].tolist()
    pd.testing.assert_frame_equal(scored.sort_index(), model.predict(frame))


@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
def test_recoding_and_spelling_carry_over(model_file):
    model, frame = rc.load(model_file), people(30)
    respelt = frame.assign(
        offence=frame["offence"].replace("theft", "fraud"), drink=frame["drink"].str.upper() + " "
    )
    pd.testing.assert_frame_equal(model.predict(respelt), model.predict(frame))


def test_unusual_people_are_reported(model_file):
    frame = people(600)
    assert warned(model_file, frame) == ""
    assert "2 of 600 rows have a level of 'offence' unseen" in warned(
        model_file, frame.assign(offence=["arson"] * 2 + frame["offence"][2:].tolist())
    )
    moved = warned(model_file, frame.assign(prior=frame["prior"] + 5))
    assert "outside the training range" in moved and "has shifted" in moved


def test_survival_columns_are_named_by_horizon(tmp_path):
    result = experiment(dataset(survival=True), models=["cox"]).run()
    scored = rc.load(result.save(tmp_path / "m")).predict(people(), reasons=2)
    assert list(scored) == ["id", "risk_8", "risk_20", "reason_1", "reason_2", "problem"]
    assert scored[["risk_8", "risk_20"]].to_numpy() == pytest.approx(
        result.fitted().predict_risk(dataset().X)
    )
    assert scored.loc[scored["risk_20"].idxmax(), "reason_1"].startswith("prior")


def test_a_model_that_holds_rows_is_saved_only_on_request(tmp_path):
    result = experiment(models=["svm"]).run()
    with pytest.raises(rc.RecidiaError, match="keep_rows"):
        result.save(tmp_path / "m")
    assert list(tmp_path.iterdir()) == []
    assert rc.load(result.save(tmp_path / "m", keep_rows=True)).validation["model"] == "svm"


def test_validation_scores_a_later_cohort_unchanged(model_file):
    model, later = rc.load(model_file), people(500, seed=1)
    result = model.validate(later)
    with warnings.catch_warnings(action="ignore"):
        expected = brier_score_loss(later["arrest"], model.predict(later)["risk"])
    assert result.metrics.query("model == 'logistic' and metric == 'brier'")[
        "estimate"
    ].item() == pytest.approx(expected)
    assert set(result.audit["group"]) >= {"f", "m"}
    assert "training_data" not in set(result.findings["code"])
    assert "training_data" in set(model.validate(people(600)).findings["code"])


@pytest.mark.parametrize(
    ("name", "command", "unneeded"),
    [
        ("logistic", ["predict", "--reasons", 2], "matplotlib jinja2 openpyxl numba recidia.experiment"),
        ("cox", ["predict"], "matplotlib jinja2 openpyxl numba recidia.experiment"),
        ("cox", ["validate"], "docx openpyxl"),
    ],
)
def test_using_a_model_imports_nothing_heavy(tmp_path, name, command, unneeded):
    experiment(dataset(survival=True), models=[name]).run().save(tmp_path / "m")
    people().to_csv(tmp_path / "new.csv", index=False)
    code = (
        "import atexit, sys; from recidia.cli import main\n"
        f"heavy = set('torch pymc xgboost catboost shap lifelines {unneeded}'.split())\n"
        "atexit.register(lambda: print(heavy & set(sys.modules)))\nmain()"
    )
    assert python(code, *command, tmp_path / "m", tmp_path / "new.csv", "--out", tmp_path / "o.csv").endswith(
        "set()\n"
    )


def test_formulas_stay_text_in_spreadsheets(tmp_path):
    ids = ["=1+1", "007", "-5", "-5+x", "@a", "+44 1", "a\r=1", "12345678901234567", None]
    with (tmp_path / "t.csv").open("wb") as file:
        write_csv(pd.DataFrame({"=id": ids, "risk": -np.ones(len(ids))}), file)
    with (tmp_path / "t.csv").open(newline="") as file:
        first, second = zip(*csv.reader(file), strict=True)
    assert first == ("'=id", "'=1+1", "007", "-5", "'-5+x", "'@a", "'+44 1", "a\r=1", "12345678901234567", "")
    assert set(second) == {"risk", "-1.0"}


@pytest.mark.parametrize("name", ["logistic", "cox"])
def test_a_cohort_with_short_follow_up_is_validated_at_an_early_horizon(cli, tmp_path, name):
    outcome = rc.Outcome(event="arrest", time="weeks", horizons=[8, 20], follow_up=40)
    data = rc.Dataset(people(), outcome, rc.Features(numeric=["prior"]))
    model, later = rc.load(experiment(data, models=[name]).run().save(tmp_path / "m")), people(400, seed=1)
    later = later.dropna()
    assert "assumed_follow_up" in set(model.validate(later).findings["code"])
    with pytest.raises(rc.RecidiaError, match="earlier `horizons`"):
        model.validate(later, follow_up=10)
    with pytest.raises(rc.RecidiaError, match="saved for the horizons"):
        model.validate(later, horizons=[5])

    later.to_csv(tmp_path / "later.csv", index=False)
    options = ["--horizons", 8, "--follow-up", 10, "--out", tmp_path / "check"]
    assert cli("validate", tmp_path / "m", tmp_path / "later.csv", *options)[0] == 0
    with warnings.catch_warnings(action="ignore"):
        expected = brier_score_loss(later["arrest"] * (later["weeks"] <= 8), model.predict(later)["risk_8"])
    metrics = pd.read_csv(tmp_path / "check/metrics.csv").set_index(["model", "metric"])
    assert metrics["estimate"][name, "brier"] == pytest.approx(expected)


def test_paths_and_inputs_of_the_wrong_kind(model_file, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    model = rc.load(model_file)
    assert model.save("~/copy") == tmp_path / "copy" and rc.load("~/copy").validation["rows"] == 600
    with pytest.raises(rc.RecidiaError, match="is a folder"):
        model.save(tmp_path)
    people().to_csv(tmp_path / "new.csv")
    with pytest.raises(rc.RecidiaError, match="is an input"):
        model.predict_to_csv("~/new.csv", tmp_path / "new.csv")
    with pytest.raises(rc.RecidiaError, match="DataFrame"):
        model.predict([1, 2])
