"""Each finding appears where it should, and only there. So does the winner's correction."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import recidia as rc
from recidia.api import Words
from tests.framework.audit.helpers import CUT, cohort, study, texts
from tests.helpers import dataset, experiment, people

FIVE = rc.Validation(folds=5)


def given(column):
    return rc.use("score", column=column, recalibrate=False)


def test_a_sound_study_has_no_finding_and_a_verdict_with_its_true_figures():
    frame = cohort(3000)
    result = study(frame, validation=FIVE)
    assert result.findings.empty
    flagged, event = frame["risk"] >= CUT, frame["truth"] == 1
    assert result.verdict[0] == f"Of the 3,000 people tested, {event.mean():.0%} had the event."
    assert "predicts better than giving everyone the same risk" in result.verdict[1]
    assert result.verdict[3] == (
        f"At a risk of 40% or more, it flags {flagged.mean():.0%} of people. Of those flagged, "
        f"{(~event)[flagged].mean():.0%} did not have the event, and it misses {(~flagged)[event].mean():.0%} "
        "of those who did."
    )


def test_a_give_away_opens_the_verdict_and_the_findings():
    frame = cohort()
    frame["jobs"] = frame["x"].mask((frame["truth"] == 0) & (frame.index % 4 == 0))
    result = study(frame, model="logistic", features=["x", "jobs"])
    assert result.verdict[0].startswith("Do not rely on these figures yet: 'jobs'")
    assert tuple(result.findings.iloc[0, :2]) == ("serious", "giveaway")
    assert len(texts(result, "giveaway")) == 1


def test_noise_is_no_better_than_the_baseline_and_has_too_few_events():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 12))).add_prefix("n")
    result = study(cohort(150).join(noise), model="random_forest", features=noise, metrics=["brier", "auc"])
    levels = result.findings.set_index("code")["level"]
    assert levels["no_better_than_baseline"] == "serious"
    assert "12 effects" in texts(result, "few_events")[0]
    assert "random_forest does much better on training rows" in texts(result, "overfitting")[0]
    assert "is not clearly better" in result.verdict[1]


def test_a_good_order_with_poor_risks_is_called_just_that():
    frame = cohort(3000)
    result = study(frame.assign(risk=frame["risk"] / 10), metrics=["brier", "auc"], validation=FIVE)
    assert "tells people apart better than chance" in result.verdict[1]
    assert result.findings.set_index("code")["level"]["no_better_than_baseline"] == "caution"
    assert "too low" in texts(result, "miscalibrated")[0]


def test_overconfident_risks_are_too_extreme():
    frame = cohort(3000)
    (finding,) = texts(study(frame.assign(risk=expit(2 * logit(frame["risk"])))), "miscalibrated")
    assert "too extreme" in finding


def test_only_a_close_rival_is_within_the_noise():
    frame = cohort(2000)
    jitter = np.random.default_rng(1).normal(size=len(frame))
    frame = frame.assign(close=expit(logit(frame["risk"]) + jitter / 50), far=expit(jitter))
    result = study(frame, models=[given("risk"), given("close"), given("far")], validation=FIVE)
    (finding,) = texts(result, "within_noise")
    assert "close" in finding
    assert "far" not in finding
    assert result.table("ranking")["standing"].tolist() == ["best", "within the noise", "worse", "worse"]


def test_a_planted_gap_is_named_with_both_rates():
    frame = cohort(3000, overrated=1)
    result = study(frame, data={"groups": ["group", "sex"]})
    rates = (frame["risk"] >= CUT)[frame["truth"] == 0].groupby(frame["group"]).mean()
    (finding,) = texts(result, "group_gap")
    assert f"'b' beside 'a': false-positive rate {rates['b']:.0%} against {rates['a']:.0%}" in finding
    assert result.verdict[-1] == "Errors fall unevenly by group: see the findings."


def test_levels_unseen_in_training_are_counted():
    frame = people()
    frame.loc[[3, 4], "offence"] = ["arson", "fraud"]
    (finding,) = texts(experiment(dataset(frame), metrics=["brier"]).run(), "unseen_level")
    assert finding.startswith("2 test rows")


def test_the_luck_of_the_best_of_many_guesses_is_taken_off():
    names, ranked, corrected = [f"guess{number}" for number in range(10)], [], []
    for seed in range(8):
        guesses = pd.DataFrame(np.random.default_rng(seed + 99).random((150, 10)), columns=names)
        options = {"models": [given(name) for name in names], "metrics": ["auc"], "rank_by": "auc"}
        table = study(cohort(150, seed).join(guesses), **options).table("winner").set_index("figure")
        ranked.append(table["estimate"]["as ranked"])
        corrected.append(table["estimate"]["corrected"])
    assert np.mean(ranked) > 0.56
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.03)


def test_a_clear_winner_needs_no_correction():
    assert study(cohort(2000)).table("winner")["estimate"].nunique() == 1


@pytest.mark.parametrize(("column", "words"), [("Weeks", " by week 8"), ("at_large", " by at_large = 8")])
def test_a_horizon_reads_well_whatever_the_column_is_called(column, words):
    data = rc.Dataset(
        people().rename(columns={"weeks": column}), rc.Outcome("arrest", time=column, horizons=[8])
    )
    assert Words(data).by(8) == words
