import re
import stat

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.special import logit

import recidia as rc
from tests.framework.saving.built_ins import FORMAT_1
from tests.helpers import dataset, experiment, people, write_study

pytestmark = pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
PERSON = {"age<25": 1, "prior": 4, "offence": "drug", "drink": "some"}


def saved(folder, data=None, **options):
    return rc.load(experiment(data, **options).run().save(folder / "model.recidia"))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    levels = {"Low": 0, "Medium": 0.3, "High": 0.6}
    return saved(tmp_path_factory.mktemp("m"), dataset(people(600), where='sex == "m"'), risk_levels=levels)


@pytest.fixture(scope="module")
def cox(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("m"), dataset(people(600), survival=True), models=["cox"])


def test_each_record_gets_its_own_line_and_its_problem(model, tmp_path):
    changes = [
        {},
        dict.fromkeys(PERSON),
        {"prior": 999},
        {"prior": 25},
        {"offence": "arson"},
        {"sex": "f"},
        {},
    ]
    pd.DataFrame([PERSON | {"sex": "m"} | change for change in changes]).to_csv(
        tmp_path / "new.csv", index=False
    )
    scored = model.predict(tmp_path / "new.csv", reasons=1)
    assert list(scored) == ["risk", "risk_level", "reason_1", "problem"]
    assert scored["risk"].isna().tolist() == [False, True, True, False, False, False, False]
    assert (scored.loc[[1, 2], ["risk_level", "reason_1"]] == "").all(axis=None)
    words = ["", "every feature", "prior is too far", "prior is far", "offence has a level", 'sex == "m"', ""]
    assert all(
        word in text and bool(word) == bool(text) for word, text in zip(words, scored["problem"], strict=True)
    )
    assert scored["risk"][6] == scored["risk"][5] == model.predict(PERSON)["risk"].item()


def test_ordinary_new_people_have_no_problem(model):
    assert set(model.predict(people(2000, seed=5).drop(columns="sex"))["problem"]) == {""}


def test_a_lone_blank_record_has_the_usual_columns(model):
    assert list(model.predict(dict.fromkeys(PERSON), reasons=2)) == list(model.predict(PERSON, reasons=2))


def test_one_person_as_a_dict_or_a_series(model):
    frame = people(5)
    expected = model.predict(frame).iloc[[3]]
    pd.testing.assert_frame_equal(model.predict(frame.iloc[3]), expected)
    pd.testing.assert_frame_equal(model.predict(frame.iloc[3].to_dict()), expected.reset_index(drop=True))


def test_levels_follow_the_studys_cuts(model):
    scored = model.predict(people())
    expected = pd.cut(scored["risk"], [0, 0.3, 0.6, 1], right=False, labels=["Low", "Medium", "High"])
    assert scored["risk_level"].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("x.xlsx", lambda path: pd.read_excel(path, dtype={"id": str})),
        ("x.PARQUET", pd.read_parquet),
        ("x.tsv", lambda path: pd.read_csv(path, sep="\t", dtype={"id": str})),
    ],
)
def test_the_output_has_the_format_that_its_name_says(model, tmp_path, name, read):
    frame = people(9).assign(prior=[999, *range(8)])
    model.predict_to_csv(frame, tmp_path / name)
    back = read(tmp_path / name)
    assert back["id"].tolist() == frame["id"].tolist()
    np.testing.assert_allclose(back["risk"], model.predict(frame)["risk"])
    assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600


def test_a_workbook_holds_no_formula_and_other_formats_are_refused(model, tmp_path):
    model.predict_to_csv(people(2).assign(id=["=1+1", "a\x07b"]), tmp_path / "x.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "x.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    with pytest.raises(rc.RecidiaError, match=r"\.dta files cannot be written"):
        model.predict_to_csv(people(2), tmp_path / "x.dta")


@pytest.mark.parametrize("name", ["logistic", "naive_bayes", rc.use("logistic", splines=["prior"])])
def test_reasons_of_an_additive_model_are_measured_against_all_its_training_rows(tmp_path, name):
    data = dataset(people(500))
    model, shapley = saved(tmp_path, data, models=[name]), rc.explainer("shap")
    expected = shapley.explain(model.predictor, data.X, background=data.X)
    assert (
        model.predict(people(500), reasons=2)
        .filter(like="reason")
        .equals(shapley.reasons(model.predictor, data.X, 2, data.X))
    )
    alone = shapley.explain(model, data.X[7:8])
    np.testing.assert_allclose(alone.values, expected.values[7:8], atol=1e-9)
    assert alone.values.sum() + alone.base_values == pytest.approx(
        logit(model.predictor.risk(data.X[7:8])[0])
    )
    with pytest.raises(rc.RecidiaError, match="nobody to compare with"):
        shapley.explain(model.predictor, data.X[7:8])


def test_risk_after_time_spent_event_free_is_conditional(cox):
    frame = people(4).assign(clean=[0, 3, 10, 3])
    scored, X = (
        cox.predict(frame, after="clean"),
        dataset(people(600), survival=True).schema.prepare(frame, PERSON),
    )
    for row, clean in enumerate(frame["clean"]):
        before, by = cox.predictor.predict_risk(X[row : row + 1], [clean, clean + 8])[0]
        assert scored["risk_8"][row] == pytest.approx((by - before) / (1 - before))


@pytest.mark.parametrize(
    ("clean", "message"), [([1, -2], "0 or more"), ([1, None], "0 or more"), ([1, 500], "follow-up")]
)
def test_times_that_cannot_be_used_are_refused(cox, clean, message):
    with pytest.raises(rc.RecidiaError, match=message):
        cox.predict(people(2).assign(clean=clean), after="clean")


def test_a_landmark_model_takes_the_time_elapsed_from_after_and_will_not_guess(tmp_path, model):
    outcome = rc.Outcome("arrest", time="weeks", horizons=[8], landmarks=[0, 5, 10])
    data = rc.Dataset(people(500), outcome, rc.Features(numeric=["prior"]), id="id")
    landmarked = saved(tmp_path, data, models=["cox"])
    new = pd.DataFrame({"prior": data.X["prior"], "clean": data.landmarks}).dropna()
    expected = landmarked.predictor.risk(data.X.loc[new.index])[:, 0]
    np.testing.assert_allclose(landmarked.predict(new, after="clean")["risk_8"], expected)
    with pytest.raises(rc.RecidiaError, match="--after"):
        landmarked.predict(new)
    with pytest.raises(rc.RecidiaError, match="takes no `after`"):
        model.predict(people(2), after="weeks")


def test_a_classifier_marks_the_people_whom_nobody_like_was_followed(tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"late": np.arange(2000) % 4 == 0, "prior": random.poisson(2, 2000)}).astype(int)
    when = random.exponential(60 * np.exp(-0.4 * frame["prior"]))
    until = np.where(frame["late"], random.uniform(2, 10, 2000), 40)
    frame = frame.assign(weeks=np.minimum(when, until), arrest=(when <= until).astype(int))
    data = rc.Dataset(
        frame, rc.Outcome("arrest", time="weeks", horizons=[30]), rc.Features(numeric=["late", "prior"])
    )
    marked = saved(tmp_path, data, select="logistic").predict(frame)["problem"].str.contains("extrapolated")
    assert marked[frame["late"] == 1].mean() > 0.9 and marked[frame["late"] == 0].mean() < 0.05


def test_a_giveaway_goes_with_the_model_and_cautions_are_printed(cli, tmp_path):
    frame = people(90).assign(prior=lambda rows: 5 * rows["arrest"] + rows.index % 3)
    frame.loc[:50, "offence"] = None
    code, printed = cli("run", write_study(tmp_path, frame=frame), "--out", tmp_path / "out", "--jobs", 1)
    findings = pd.read_csv(tmp_path / "out/findings.csv")
    cautions = findings.loc[findings["level"] == "caution", "text"]
    assert code == 0 and len(cautions) and all(text in printed for text in cautions)
    _, printed = cli(
        "predict", tmp_path / "out/model.recidia", tmp_path / "people.csv", "--out", tmp_path / "r.csv"
    )
    assert findings.query("code == 'giveaway' and level == 'serious'")["text"].iloc[0] in printed


def test_a_model_that_does_without_the_giveaway_is_not_blamed(tmp_path):
    frame = people().assign(prior=lambda rows: 5 * rows["arrest"] + rows.index % 3)
    honest = rc.use("logistic", features=["age<25", "drink"])
    result = experiment(dataset(frame), models=["logistic", honest]).run()
    assert rc.load(result.save(tmp_path / "a", model="logistic")).findings
    assert not rc.load(result.save(tmp_path / "b", model=honest.label)).findings


def test_the_selected_model_is_the_one_saved(cli, tmp_path):
    study = write_study(tmp_path, 'models = ["logistic", { name = "knn", n_neighbors = 1 }]\nselect = "knn"')
    assert cli("run", study, "--out", tmp_path / "out", "--jobs", 1, "--keep-rows")[0] == 0
    assert rc.load(tmp_path / "out/model.recidia").validation["model"].startswith("knn")


def test_a_model_shows_itself_briefly(cox):
    assert repr(cox) == "<SavedModel: cox, 4 columns, horizons 8, 20, fitted on 600 rows>"
    assert "age&lt;25" in cox._repr_html_() and "concordance" in cox._repr_html_()


def test_one_persons_page(cli, cox, tmp_path):
    frame = people(20).assign(offence="<script>alert(1)</script>")
    frame.to_csv(tmp_path / "new.csv", index=False)
    arguments = ("explain", cox.save(tmp_path / "m"), tmp_path / "new.csv", "--out", tmp_path / "page.html")
    assert "None of the 20 records" in cli(*arguments, "--id", "7")[1]
    assert "Choose one" in cli(*arguments)[1]
    assert cli(*arguments, "--id", "00007")[0] == 0
    page = (tmp_path / "page.html").read_text()
    assert f"<b>{cox.predict(frame)['risk_20'][7]:.0%}</b>" in page and "00008" not in page
    assert "<script" not in page and "&lt;script&gt;" in page and "http" not in page.replace("http-equiv", "")
    assert stat.S_IMODE((tmp_path / "page.html").stat().st_mode) == 0o600


def test_the_page_and_the_form_count_in_years_as_the_report_does(tmp_path):
    frame = people(600).assign(Year1=lambda rows: rows["arrest"] * (rows.index % 2))
    frame["Year2"] = frame["arrest"] - frame["Year1"]
    data = rc.Dataset(frame, rc.Outcome(["Year1", "Year2"]), rc.Features(numeric=["prior", "age<25"]))
    card = saved(tmp_path, data, models=["scorecard"])
    page = card.explain(frame, tmp_path / "page.html", row=1).read_text()
    for text in (page, card.form(tmp_path / "form.html").read_text()):
        assert "within 1 year<" in text and "within 2 years" in text
    assert re.findall(r'y="188"[^>]*>([^<]*)', page) == ["0", "1", "2"]


def test_only_a_model_that_has_a_form_gives_one(model, tmp_path):
    with pytest.raises(rc.RecidiaError, match="has no form"):
        model.form(tmp_path / "form.html")


def test_a_card_needs_only_its_own_items_to_predict_validate_and_print(cli, tmp_path):
    frame = people(900).assign(noise=0.0)
    data = rc.Dataset(frame, rc.Outcome("arrest"), rc.Features(numeric=["prior", "age<25", "noise"]), id="id")
    card, later = saved(tmp_path, data, models=["scorecard"], risk_levels=3), people(300, seed=1)
    scored = card.predict(later.assign(prior=[999, *later["prior"][1:]]))
    assert list(scored) == ["id", "risk", "points", "risk_level", "problem"] and pd.isna(scored["points"][0])
    assert scored.groupby("points")["risk"].mean().is_monotonic_increasing
    assert "risk_levels" in card.validate(later).table_names
    assert cli("form", tmp_path / "model.recidia", "--out", tmp_path / "form.html")[0] == 0
    assert all(name in (tmp_path / "form.html").read_text() for name in card.risk_levels.names)


def test_a_cure_model_gives_the_chance_of_ever_reoffending_after_clean_time():
    cure = rc.load(FORMAT_1 / "bayes_cure-survival.recidia")
    scored = cure.predict(pd.DataFrame([PERSON] * 3).assign(clean=[0, 5, 15]), intervals=True, after="clean")
    before = cure.predict(PERSON)
    assert scored["risk_20"][0] == pytest.approx(before["risk_20"][0])
    assert scored["ever_risk"].is_monotonic_decreasing and (scored["ever_risk"] >= scored["risk_20"]).all()
    assert (scored["ever_risk_low"] < scored["ever_risk"]).all() and (
        scored["risk_8_high"] > scored["risk_8"]
    ).all()
