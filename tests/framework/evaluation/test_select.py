import numpy as np
import pandas as pd
import pytest

import recidia as rc
from recidia.evaluation.settings import Threshold
from tests.helpers import dataset, experiment, people

BOOSTER = rc.use("xgboost", n_estimators=60, learning_rate=0.3)


def selected(bend, select):
    """The log-odds are straight in x, with an interaction of this size that only the booster can learn."""
    random = np.random.default_rng(0)
    x, a, b = random.integers(2, size=(3, 6000))
    event = random.random(6000) < 1 / (1 + np.exp(1.5 - 3 * x - bend * (a == b)))
    frame = pd.DataFrame({"x": x, "a": a, "b": b, "event": event})
    data = rc.Dataset(frame, rc.Outcome("event"), rc.Features(numeric=["x", "a", "b"]))
    validation = rc.Validation(folds=3)
    result = rc.Experiment(
        data, ["none"], ["logistic", BOOSTER], ["brier"], [], validation, select=select
    ).run()
    return result.best[1].split("(")[0], result.evaluation.selected.model.spec.name


def test_simplest_passes_over_a_small_unclear_lead_only():
    assert selected(0.4, "simplest") == ("xgboost", "logistic")
    assert selected(1.5, "simplest") == ("xgboost", "xgboost")


def test_a_plain_name_selects_a_candidate_with_options():
    result = experiment(models=["logistic", BOOSTER], select="xgboost").run()
    assert result.evaluation.selected.model.label == BOOSTER.label
    with pytest.raises(rc.RecidiaError, match="Did you mean 'xgboost'"):
        experiment(models=[BOOSTER], select="xgbost").run()


def test_a_top_share_is_the_nearest_that_ties_allow():
    risk = np.repeat([0.1, 0.3, 0.6], [32, 58, 10])[:, None]
    assert Threshold(share=0.2).cuts(np.zeros(1), risk) == [0.6]
    assert Threshold(share=0.5).cuts(np.zeros(1), risk) == [0.3]
    assert Threshold(share=0.2).cuts(np.zeros(1), risk, np.where(risk[:, 0] == 0.1, 100, 1)) == [0.3]


def test_names_of_levels_without_their_risks_are_shown_the_way():
    with pytest.raises(rc.RecidiaError, match="Low = 0, Medium"):
        experiment(risk_levels=["Low", "High"]).run()


@pytest.mark.parametrize("survival", [False, True])
def test_an_instruments_order_and_flags_do_not_depend_on_the_folds(survival):
    def figures(seed, folds):
        models, validation = [rc.use("score", column="decile")], rc.Validation(folds=folds)
        table = (
            experiment(dataset(people(400), survival), models=models, seed=seed, validation=validation)
            .run()
            .metrics
        )
        by_order = table["metric"].isin(["auc", "concordance", "recall", "precision"])
        return table[by_order & (table["model"] != "baseline")].reset_index(drop=True)

    pd.testing.assert_frame_equal(figures(0, 3), figures(1, 5))


def test_a_label_names_a_candidate_without_changing_its_key():
    result = experiment(
        models=[{"name": "logistic", "label": "The plain model"}], select="The plain model"
    ).run()
    assert result.evaluation.selected.key[1] == "logistic"
    assert "The plain model" in " ".join(result.verdict)
