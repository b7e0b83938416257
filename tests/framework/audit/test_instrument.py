"""An instrument as it is used, and what it, or a set of features, adds."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

import recidia as rc
from tests.framework.audit.helpers import cohort, figures, study, texts

DECILES = rc.use("score", column="decile", cutoffs=[5])


def scored(noise=0.0, rows=1500, **options):
    frame = cohort(rows, **options)
    jitter = np.random.default_rng(1).normal(size=(2, rows))
    return frame.assign(
        decile=np.ceil(10 * (frame["risk"] + noise * jitter[0]).rank(pct=True)), noise=jitter[1]
    )


def test_counts_and_rates_at_a_cutoff_need_no_features_and_leave_blank_scores_out():
    frame = scored()
    frame.loc[::20, "decile"] = np.nan
    result = study(frame, model=DECILES, features=())
    counts = result.table("cutoff_counts").set_index("group")
    assert set(counts["cutoff"]) == {"5 or more"}
    for group, rows in [("everyone", frame.dropna()), *frame.dropna().groupby("group")]:
        tn, fp, fn, tp = confusion_matrix(rows["truth"], rows["decile"] >= 5).ravel()
        assert counts.loc[group, "rows":].tolist() == [len(rows), tp, fp, fn, tn, 0]
        rates = figures(result, "cutoff_rates", group=group)["estimate"]
        assert rates.tolist() == pytest.approx(
            [(tp + fp) / len(rows), fp / (fp + tn), tp / (tp + fn), tp / (tp + fp)]
        )
    flagged = (frame["decile"].dropna() >= 5).mean()
    assert f"At “5 or more”, the instrument flags {flagged:.0%} of people" in " ".join(result.verdict)


def test_under_censoring_counts_set_the_unknown_apart_and_rates_are_weighted():
    frame = scored(rows=20_000, follow_up=(8, 8))
    result = study(frame, censored=True, model=DECILES, features=())
    counts = result.table("cutoff_counts").iloc[0]
    assert counts["unknown"] == len(frame.query("event == 0 and time < 10"))
    precision = figures(result, "cutoff_rates", group="everyone")["estimate"]["precision"]
    assert precision == pytest.approx(frame.query("decile >= 5")["truth"].mean(), abs=0.02)


@pytest.mark.parametrize(
    ("feature", "noise", "beaten", "adds", "sentence"),
    [
        ("x", 0.5, 1, 0, "Logistic regression beats the instrument. The instrument adds nothing clear"),
        ("noise", 0.0, -1, 1, "No model clearly beats the instrument. The instrument adds something"),
    ],
)
def test_whether_a_model_beats_it_and_whether_it_adds(feature, noise, beaten, adds, sentence):
    five = rc.Validation(folds=5)
    result = study(scored(noise), models=["logistic", DECILES], features=[feature], validation=five)
    assert result.table("against_instrument")["better"].tolist() == [beaten]
    assert result.table("instrument_gain")["better"].tolist() == [adds]
    assert sentence in " ".join(result.verdict)


def test_its_gaps_are_reported_though_a_model_beats_it():
    result = study(scored(0.2, 4000, overrated=1.5), models=["logistic", rc.use("score", column="decile")])
    assert result.best == ("none", "logistic")
    (finding,) = texts(result, "group_gap")
    assert "The errors of the instrument" in finding


def test_the_verdict_says_when_most_people_have_no_score():
    frame = scored()
    frame.loc[frame.index % 5 > 0, "decile"] = np.nan
    result = study(frame, model=DECILES, features=())
    assert "no score from the instrument for 80% of the people" in " ".join(result.verdict)
    assert "where" in result.findings.query("level == 'serious'")["text"].str.cat()


def test_each_set_of_features_is_tested_alone_and_added_to_the_other():
    features = rc.Features(numeric=["x", "noise"], sets={"self": ["x"], "partner": ["noise"]})
    data = rc.Dataset(scored(), rc.Outcome("truth"), features)
    settings = {
        "encoders": ["none"],
        "metrics": ["brier"],
        "explainers": [],
        "validation": rc.Validation(folds=5),
    }
    result = rc.Experiment(data, models=["logistic"], **settings).run()
    alone = rc.Experiment(data, models=[rc.use("logistic", features=["partner"])], **settings).run()
    sets = result.table("feature_sets").set_index("features")["estimate"]
    assert sets["partner"] == pytest.approx(figures(alone, "metrics")["estimate"]["brier"], abs=1e-4)
    gain = result.table("feature_gain").set_index(["added", "to"])
    assert gain["better"].to_dict() == {("partner", "self"): 0, ("self", "partner"): 1}
    assert gain["estimate"]["self", "partner"] == pytest.approx(sets["self + partner"] - sets["partner"])
