"""Validating and updating a saved model."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import recidia as rc
from tests.helpers import dataset, experiment, people

FEATURES = rc.Features(numeric=["a", "b"])
TIMED = {"time": "days", "horizons": [100, 300]}


def cohort(rows, seed, level=0.0, slope=1.0, timed=False):
    """Simulated people, with their `truth` at the last horizon. Those with a high `b` drop out sooner."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"]).assign(
        id=np.arange(rows) + seed * 10**6
    )
    score = level - 1 + slope * (0.8 * frame["a"] + 0.5 * frame["b"])
    if not timed:
        return frame.assign(arrest=(random.random(rows) < expit(score)).astype(int), truth=expit(score))
    when, until = (
        random.exponential(300 * np.exp(-score)),
        random.exponential(900 * np.exp(-0.4 * frame["b"])),
    )
    ended = {"days": np.minimum(when, until), "arrest": (when <= until).astype(int)}
    return frame.assign(**ended, truth=1 - np.exp(-np.exp(score)))


def saved(folder, timed=False, id="id"):
    data = rc.Dataset(
        cohort(1500, 1, timed=timed), rc.Outcome("arrest", **TIMED if timed else {}), FEATURES, id=id
    )
    return rc.load(
        experiment(data, models=["cox" if timed else "logistic"]).run().save(folder / "model.recidia")
    )


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("m"))


def test_validation_on_training_rows_plus_new_ones_is_that_of_the_new_ones(model):
    new = cohort(150, 2)
    result = model.validate(pd.concat([cohort(1500, 1), new]))
    pd.testing.assert_frame_equal(result.metrics, model.validate(new).metrics)
    assert "1,500 of 1,650 rows were left out" in " ".join(result.findings["text"])
    assert 1500 in result.table("cohort").query("step.str.contains('fitted on')")["rows"].tolist()


def test_without_an_id_the_overlap_is_a_serious_finding(tmp_path):
    model, mixed = (
        saved(tmp_path, id=None),
        pd.concat([cohort(1500, 1), cohort(50, 2)]).sample(frac=1, random_state=0),
    )
    assert model.validate(mixed).findings.query("code == 'training_data'")["level"].tolist() == ["serious"]
    assert "training_data" not in set(model.validate(cohort(300, 2)).findings["code"])


@pytest.mark.parametrize("id", ["id", None])
def test_a_marked_test_sample_is_new_to_the_saved_model(tmp_path, id):
    frame = cohort(900, 1).assign(part=["train", "train", "test"] * 300)
    data = rc.Dataset(frame, rc.Outcome("arrest"), FEATURES, id=id)
    marked = rc.Validation("column", column="part", train="train")
    study = rc.Experiment(data, models=["logistic"], explainers=[], validation=marked).run()
    model = rc.load(study.save(tmp_path / "model.recidia"))

    def overlap(rows):
        return " ".join(model.validate(rows).findings.query("code.str.startswith('training')")["text"])

    assert overlap(frame.query("part == 'test'")) == ""
    assert "own study" in overlap(frame.query("part == 'train'"))
    assert ("600 of 900 rows were left out" if id else "take them out") in overlap(frame)


def test_the_day_on_which_records_end_must_be_given_anew(tmp_path):
    def dated(frame, year):
        start = pd.Timestamp(year, 1, 1) + pd.to_timedelta(frame.index % 200, "D")
        return frame.assign(
            start=start, on=(start + pd.to_timedelta(7 * frame["weeks"], "D")).where(frame["arrest"] == 1)
        )

    outcome = rc.Outcome("arrest", time="on", start="start", follow_up="2016-12-31", horizons=[100])
    data = rc.Dataset(dated(people(), 2015), outcome, rc.Features(numeric=["prior"]))
    model, later = rc.load(experiment(data).run().save(tmp_path / "m")), dated(people(seed=1), 2016)
    with pytest.raises(rc.RecidiaError, match="ended on 2016-12-31"):
        model.validate(later)
    assert (
        model.validate(later, follow_up="2017-12-31").evaluation.data.observed.event.sum()
        == later["arrest"].sum()
    )


@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize(("level", "slope"), [(-0.7, 1), (0.5, 0.5)])
def test_an_update_mends_a_shifted_cohorts_risks_on_fresh_people(tmp_path, timed, level, slope):
    old, fresh = saved(tmp_path, timed), cohort(20_000, 3, level, slope, timed)
    new = rc.load(old.update(cohort(6000, 2, level, slope, timed)).save(tmp_path / "new.recidia"))
    before, after = (each.predict(fresh).iloc[:, -2] for each in (old, new))
    assert abs(fresh["truth"].mean() / before.mean() - 1) > 0.15
    assert fresh["truth"].mean() / after.mean() == pytest.approx(1, abs=0.05)
    assert (after - fresh["truth"]).abs().mean() < 0.03
    (done,) = new.validation["updates"]
    if not timed:
        assert done["recalibration"]["slopes"] == [1 if slope == 1 else pytest.approx(slope, abs=0.1)]
    brier = done["figures"].query("metric == 'brier'")
    assert (brier["after"] < brier["before"]).all() and not old.validation["updates"]


def test_an_updated_model_is_validated_and_explained_with_its_new_risks(model):
    later, fresh = cohort(2000, 2, level=-0.8), cohort(2000, 3, level=-0.8)
    new = model.update(later)
    result = new.validate(pd.concat([later, fresh]))
    with pytest.warns(rc.RecidiaWarning, match="outside the training range"):
        risk = new.predict(fresh.assign(a=fresh["a"].where(fresh.index > 0, 7)))["risk"][1:]
    np.testing.assert_allclose(result.predictions.query("model == 'logistic'")["risk"][1:], risk)
    explanation = rc.explainer("shap").explain(new, fresh[1:4])
    np.testing.assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, risk[:3])


@pytest.mark.parametrize(
    ("later", "message"),
    [(cohort(60, 2), "needs 25 people with the event"), (cohort(900, 2, slope=-1), "no recalibration")],
)
def test_an_update_that_cannot_help_is_refused(model, later, message):
    with pytest.raises(rc.RecidiaError, match=message):
        model.update(later)


def test_the_command_reports_before_and_after(cli, tmp_path):
    experiment(dataset()).run().save(tmp_path / "m")
    people(500, seed=1).to_csv(tmp_path / "later.csv", index=False)
    code, printed = cli("update", tmp_path / "m", tmp_path / "later.csv", "--out", tmp_path / "new")
    assert code == 0 and "before" in printed and "Refitted the intercept" in printed
    assert "recalibrated" in repr(rc.load(tmp_path / "new"))
    assert (
        "is an input"
        in cli("update", tmp_path / "m", tmp_path / "later.csv", "--out", tmp_path / "m", "--force")[1]
    )
