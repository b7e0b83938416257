import numpy as np
import pandas as pd
import pytest

import recidia as rc
from recidia.estimators.metric import Metric
from tests.plugins.survival.helpers import outcome

Y = outcome([1, 1, 2, 3], [1, 0, 1, 0])
RISK = np.array([0.9, 0.5, 0.3, 0.1])


def given_to(function_fields, *arguments, options=None, **keywords):
    """What the core hands to a plugin's function."""
    seen = {}

    def record(y, prediction, *, sample_weight=None, threshold=None, horizon=None):
        seen.update(y=y, prediction=prediction, weight=sample_weight, threshold=threshold, horizon=horizon)
        return 0.0

    Metric(rc.MetricSpec("record", record, "", **function_fields), options)(*arguments, **keywords)
    return seen


def test_a_yes_no_function_gets_labels_and_censoring_weights():
    seen = given_to({}, Y, RISK, horizon=2.5)
    assert seen["y"].tolist() == [1, 0, 1, 0]
    assert seen["weight"] == pytest.approx([1, 0, 1.5, 1.5])
    assert seen["prediction"].tolist() == RISK.tolist()


def test_a_risk_at_the_threshold_is_flagged():
    seen = given_to({"needs": "label"}, [1, 0, 1, 0], RISK, threshold=0.3)
    assert seen["prediction"].tolist() == [1, 1, 1, 0]
    assert seen["threshold"] == 0.3


def test_a_survival_function_gets_the_times_and_its_own_horizon_wins():
    fields = {"outcomes": "survival"}
    seen = given_to(fields, Y, RISK, horizon=2)
    assert seen["y"].time.tolist() == [1, 1, 2, 3]
    assert seen["horizon"] == 2
    assert given_to(fields, Y, RISK, horizon=2, options={"horizon": 1})["horizon"] == 1


def test_curves_arrive_as_a_frame_of_times():
    fields, risks = {"outcomes": "survival", "needs": "curves"}, np.column_stack([RISK / 2, RISK])
    assert given_to(fields, Y, risks, horizons=[1, 2])["prediction"].columns.tolist() == [1, 2]
    assert given_to(fields, Y, pd.DataFrame(risks, columns=[1, 3]))["prediction"].columns.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("name", "y", "prediction", "message"),
    [
        ("brier", Y, RISK, "needs a `horizon`"),
        ("concordance", [1, 0, 1, 0], RISK, "`time` and `event`"),
        ("concordance", Y, pd.Series(RISK, index=[3, 2, 1, 0]), "different indexes"),
        ("concordance", Y, RISK[:3], "inconsistent numbers"),
        ("concordance", Y, [0.1, np.nan, 0.2, 0.3], "finite prediction"),
        ("auc", [1, 0, 1, 0], np.column_stack([1 - RISK, RISK]), "one number for each row"),
        ("auc", [1, 2, 1, 2], RISK, "not clear which is the event"),
        ("integrated_brier", Y, np.column_stack([RISK, RISK]), "times as `horizons`"),
    ],
)
def test_bad_input_is_refused(name, y, prediction, message):
    with pytest.raises(rc.RecidiaError, match=message):
        rc.metric(name)(y, prediction)
