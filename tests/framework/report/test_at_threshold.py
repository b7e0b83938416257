"""Another threshold gives what a new run would, and fits nothing."""

import numpy as np
import pandas as pd
import pytest

import recidia as rc
from recidia.evaluation import training
from tests.framework.audit.helpers import cohort, study


def weighted_study(threshold):
    frame = cohort(400, follow_up=(30, 30)).assign(w=np.random.default_rng(0).uniform(1, 6, 400))
    frame["score"] = (10 * frame["risk"]).round()
    options = {
        "models": ["cox", rc.use("score", column="score")],
        "metrics": ["brier", "recall", "precision"],
    }
    data = {"groups": ["group"], "weight": "w"}
    return study(frame, True, data=data, threshold=threshold, explainers=["permutation"], **options)


@pytest.mark.parametrize("threshold", [0.3, "top 20%"])
def test_it_equals_a_run_at_that_threshold_and_refits_nothing(threshold, monkeypatch):
    first, fresh = weighted_study(None), weighted_study(threshold)
    expected, before = fresh.tables(), first.tables()
    monkeypatch.setattr(training.Trainer, "fit", None)
    moved = first.at_threshold(threshold)
    assert moved.verdict == fresh.verdict != first.verdict
    pd.testing.assert_frame_equal(moved.predictions, fresh.predictions)
    assert moved.table_names == list(expected)
    for name, table in expected.items():
        pd.testing.assert_frame_equal(moved.table(name), table, obj=name)
    pd.testing.assert_frame_equal(first.table("groups"), before["groups"])


def test_a_saved_model_keeps_it_and_its_validation_can_move_it_again(tmp_path):
    result = study(cohort(300), model=rc.use("logistic", label="Our tool")).at_threshold(0.25)
    later = rc.load(result.save(tmp_path / "model.recidia")).validate(cohort(300, seed=1))
    assert set(later.predictions["threshold"]) == {0.25}
    assert "The saved model, Our tool," in later.verdict[1]
    assert set(later.at_threshold(0.6).predictions["threshold"]) == {0.6}
    with pytest.raises(rc.RecidiaError, match="training rows"):
        later.at_threshold("top 10%")


@pytest.mark.parametrize("threshold", [None, 40, "high"])
def test_what_is_no_threshold_is_refused(threshold):
    with pytest.raises(rc.RecidiaError, match="between 0 and 1"):
        study(cohort(100)).at_threshold(threshold)
