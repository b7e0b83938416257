"""The audit by group, against scikit-learn, lifelines, a real bootstrap and known truths."""

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from scipy.special import logit
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import recidia as rc
from recidia.observed import Observed
from tests.framework.audit.helpers import (
    CUT,
    HORIZON,
    cohort,
    false_alarms,
    figures,
    gap_coverage,
    study,
    texts,
)
from tests.helpers import dataset, experiment, people


def by_scikit_learn(y, risk, flagged):
    return {
        "observed_rate": y.mean(),
        "flagged": flagged.mean(),
        "false_positive_rate": flagged[y == 0].mean(),
        "recall": metrics.recall_score(y, flagged),
        "precision": metrics.precision_score(y, flagged),
        "auc": metrics.roc_auc_score(y, risk),
        "brier": metrics.brier_score_loss(y, risk),
        "observed_expected": y.mean() / risk.mean(),
        "calibration_slope": LogisticRegression(C=1e9, tol=1e-9).fit(logit(risk).to_frame(), y).coef_[0, 0],
    }


@pytest.mark.parametrize("threshold", [None, 0.5, "top 30%"])
def test_crossed_groups_match_scikit_learn_on_the_out_of_fold_predictions(threshold):
    frame = people(900)
    data = dataset(frame, groups=["sex", ["sex", "offence"]])
    result = experiment(data, threshold=threshold, metrics=["brier"]).run()
    own = result.predictions.query("model == 'logistic'").join(frame[["sex", "offence"]], on="row")
    assert " ".join(result.audit) == "encoder model column group metric horizon estimate low high"
    for column in (["sex"], ["sex", "offence"]):
        for levels, rows in own.groupby(column):
            found = figures(result, column=" × ".join(column), group=" × ".join(levels))["estimate"]
            expected = by_scikit_learn(rows["event"], rows["risk"], rows["flagged"])
            assert found.to_dict() == pytest.approx(expected, rel=1e-4)


def test_a_share_threshold_flags_about_that_share():
    result = study(cohort(3000), model="logistic", threshold="top 20%")
    assert figures(result, "groups", group="everyone")["estimate"]["flagged"] == pytest.approx(0.2, abs=0.01)


def test_a_plain_rate_has_wilsons_interval():
    frame = cohort()
    flagged = frame.query("group == 'b' and truth == 1")["risk"] >= CUT
    expected = binomtest(flagged.sum(), len(flagged)).proportion_ci(method="wilson")
    found = figures(study(frame), group="b").loc["recall"]
    assert [found["low"], found["high"]] == pytest.approx(list(expected))


@pytest.mark.parametrize(("reference", "first", "other"), [({}, "a", "b"), ({"group": "b"}, "b", "a")])
def test_gaps_are_against_the_reference_or_else_the_largest_group(reference, first, other):
    result = study(cohort(overrated=1), data={"groups": ["group"], "reference": reference})
    gaps = figures(result, "gaps")
    assert set(zip(gaps["group"], gaps["reference"], strict=True)) == {(other, first)}
    ours, theirs = (figures(result, group=group)["estimate"] for group in (other, first))
    pd.testing.assert_series_equal(gaps["estimate"], ours - theirs)
    assert ((gaps["p_value"] < 0.05) == ((gaps["low"] > 0) | (gaps["high"] < 0))).all()


def test_under_censoring_each_group_recovers_its_uncensored_figures():
    frame = cohort(40_000, overrated=0.5, follow_up=(50, 7))
    result = study(frame, censored=True)
    for group, rows in frame.groupby("group"):
        found = figures(result, group=group)["estimate"]
        expected = by_scikit_learn(rows["truth"], rows["risk"], rows["risk"] >= CUT)
        assert found.to_dict() == pytest.approx(expected, rel=0.05)
        curve = KaplanMeierFitter().fit(rows["time"], rows["event"])
        assert found["observed_rate"] == pytest.approx(1 - curve.predict(HORIZON), abs=0.005)


def test_intervals_match_a_bootstrap_that_estimates_the_weights_again():
    frame = cohort(1200, follow_up=(9, 9))
    frame["time"] = np.ceil(frame["time"])
    found = figures(study(frame, censored=True, data={}), "groups").drop(["observed_rate", "flagged"])
    observed, risk = Observed(frame["event"].to_numpy(), frame["time"].to_numpy()), frame["risk"].to_numpy()
    scored = [rc.metric(name) for name in found.index]
    draws = np.random.default_rng(0).integers(len(frame), size=(400, len(frame)))
    values = [
        [m(observed.take(rows), risk[rows], horizon=HORIZON, threshold=CUT) for m in scored] for rows in draws
    ]
    assert ((found["high"] - found["low"]) / 3.92).tolist() == pytest.approx(np.std(values, axis=0), rel=0.12)


@pytest.mark.parametrize("censored", [False, True])
def test_repeated_rows_and_repeated_splits_do_not_narrow_an_interval(censored):
    frame = cohort(follow_up=(30, 30)).reset_index(names="id")
    data = {"groups": ["group"], "id": "id"}
    once = figures(study(frame, censored, data=data), group="b")
    for again in (
        study(pd.concat([frame] * 3), censored, data=data),
        study(frame, censored, data=data, validation=rc.Validation(folds=3, repeats=3)),
    ):
        pd.testing.assert_frame_equal(figures(again, group="b"), once, rtol=1e-4)


@pytest.mark.parametrize("last_has_the_event", [0, 1])
def test_a_group_that_nobody_followed_to_the_horizon_has_no_figures(last_has_the_event):
    frame = cohort()
    cut_short = (frame["group"] == "b") & (frame["time"] > 3)
    frame.loc[cut_short, ["time", "event"]] = 3, 0
    frame.loc[cut_short.idxmax(), ["time", "event"]] = 4, last_has_the_event
    result = study(frame, censored=True)
    assert figures(result, group="b")["estimate"].dropna().index.tolist() == ["flagged"]
    assert "'b' cannot be audited" in texts(result, "small_group")[0]
    assert not texts(result, "group_gap")


def test_intervals_cover_a_planted_gap_under_censoring():
    assert gap_coverage(25, censored=True, rows=500).mean() >= 0.88


def test_unequal_censoring_alone_seldom_gives_a_finding():
    assert false_alarms(20, rows=300, follow_up=(60, 4)) <= 0.1
