"""Each finding appears where it should, and only there. So does the winner's correction."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import recidia as rc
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
    assert result.verdict[0] == (
        f"Of the 3,000 people tested, {event.mean():.0%} had the event. In the whole cohort, "
        f"{(frame['group'] == 'a').mean():.0%} are in the group “a” (group)."
    )
    assert "predicts better than giving everyone the same risk" in result.verdict[1]
    assert (
        f"At a risk of 40% or more, it flags {flagged.mean():.0%} of people. Of those flagged, "
        f"{(~event)[flagged].mean():.0%} did not have the event, and it misses {(~flagged)[event].mean():.0%} "
        f"of those who did. That is a positive predictive value of {event[flagged].mean():.0%} and a sensitivity of "
        f"{flagged[event].mean():.0%}."
    ) in result.verdict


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
    assert "Random forest does much better on training rows" in texts(result, "overfitting")[0]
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
    in_b = frame[frame["group"] == "b"]
    for sentence in (
        f"It wrongly flags more of the group “b” (group): {100 * rates['b']:.0f} in 100 of those who did not have the "
        f"event, against {100 * rates['a']:.0f} for “a”.",
        f"It overstates the risk of the group “b” (group): it predicts that {100 * in_b['risk'].mean():.0f} in 100 "
        f"will have the event, and {100 * in_b['truth'].mean():.0f} did.",
    ):
        assert sentence in finding
        assert sentence in "".join(result.verdict)
    assert "It misses more of the group “a” (group)" in finding
    assert any(sentence.startswith("Decide whether the differences") for sentence in result.verdict)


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


def test_a_result_too_good_to_be_true_names_the_columns_that_carry_it():
    frame = cohort().assign(flag=lambda frame: frame.index % 2)
    frame["was_right"] = (frame["flag"] == frame["truth"]).astype(int)
    result = study(frame, model="pairwise_logistic", features=["x", "flag", "was_right"])
    (finding,) = texts(result, "giveaway")
    assert [repr(name) in finding for name in ("flag", "was_right", "x")] == [True, True, False]
    assert result.verdict[0].startswith("Do not rely on these figures yet")


def test_a_blank_that_coincides_with_a_group_names_both_columns():
    frame = cohort()
    frame["gang"] = (frame["x"] > 1).astype(float).mask(frame["sex"] == "f")
    frame["tests"] = frame["x"].mask(frame.index % 3 == 0)
    result = study(frame, features=["gang", "tests"], data={"groups": ["sex", "group"]})
    (finding,) = texts(result, "blank_marks_group")
    assert finding.startswith("'gang' is blank for exactly the people whose 'sex' is 'f'")
    assert not texts(result, "blank_in_test")


def test_a_column_that_is_blank_in_test_rows_only_is_named():
    frame = cohort().assign(year=np.repeat([2019, 2020], 300))
    frame.loc[300::5, "x"] = np.nan
    result = study(
        frame, model="logistic", validation=rc.Validation(scheme="temporal", column="year", cutoff=2020)
    )
    assert texts(result, "blank_in_test")[0].startswith("'x' is blank in 20% of a split's test rows")


def test_the_share_that_ties_allow_is_stated():
    frame = cohort(900)
    frame["risk"] = np.array([0.1, 0.4, 0.7])[np.searchsorted([0.3, 0.65], frame["risk"].rank(pct=True))]
    result = study(frame, threshold="top 20%")
    assert "asks to flag the top 20%, but the instrument flags 35%" in " ".join(result.verdict)
    assert not texts(study(cohort(900), threshold="top 20%"), "share_not_met")


def test_rates_say_whom_they_describe_when_people_are_set_aside():
    frame = cohort(3000)
    late = frame["x"] > 0.6
    frame.loc[late & (frame["time"] > 3), ["time", "event"]] = 3, 0
    result = study(frame, censored=True, data={})
    assert "Of those who could" in " ".join(result.verdict)
    everyone = result.table("subgroups").iloc[0]
    truth = 100 * frame.loc[~late, "truth"].mean()
    assert [everyone["observed"], everyone.iloc[-1]] == pytest.approx([truth, truth], abs=2.5)
