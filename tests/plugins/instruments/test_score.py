import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import recidia as rc
from tests.helpers import experiment, people
from tests.plugins.classifiers.helpers import failed_checks, risk

DECILES = pd.DataFrame({"decile": range(1, 11)})
RATINGS = ["Low", "Medium", "High"]


def deciles(rows, slope=0.3):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"decile": rng.integers(1, 11, rows)})
    return X, (rng.random(rows) < expit(slope * (X["decile"].to_numpy() - 7))).astype(int)


def timed(rate):
    rng = np.random.default_rng(1)
    when, until = rng.exponential(1 / rate), rng.uniform(0, 4, len(rate))
    return pd.DataFrame({"time": np.minimum(when, until), "event": when <= until})


def score(**options):
    return rc.model("score", column="decile", **options)


def test_scikit_learns_checks():
    assert failed_checks(rc.model("score", column="x0")).keys() == {
        "check_classifier_data_not_an_array",  # its frames have no column called x0
        "check_sample_weights_pandas_series",  # nor has this one's
    }


def test_recalibration_recovers_the_true_risks():
    np.testing.assert_allclose(
        risk(score().fit(*deciles(20_000)), DECILES), expit(0.3 * np.arange(-6, 4)), atol=0.012
    )


def test_recalibration_recovers_the_true_risks_under_censoring():
    X = deciles(20_000)[0]
    model = score().fit(X, timed(0.1 * np.exp(0.2 * X["decile"])))
    truth = 1 - np.exp(-np.outer(0.1 * np.exp(0.2 * DECILES["decile"]), [0, 1, 2]))
    np.testing.assert_allclose(model.predict_risk(DECILES, [0, 1, 2]), truth, atol=0.015)


@pytest.mark.parametrize("survival", [False, True])
def test_a_reversed_instrument_is_reported_and_not_turned_round(survival):
    X, y = deciles(2000, slope=-0.3)
    with pytest.warns(rc.RecidiaWarning, match="go with fewer events"):
        model = score().fit(X, timed(np.exp(-0.2 * X["decile"])) if survival else y)
    assert (np.diff(model.predict_risk(DECILES, [1])[:, 0] if survival else risk(model, DECILES)) > 0).all()


def test_levels_from_high_to_low_turn_it_round():
    model = score(levels=range(10, 0, -1), cutoffs=[3]).fit(*deciles(2000, slope=-0.3))
    assert (np.diff(risk(model, DECILES)) < -0.02).all()
    flagged = model.instrument(DECILES) >= model.instrument_cutoffs()["3 or riskier"]
    assert DECILES["decile"][flagged].tolist() == [1, 2, 3]


def test_a_worded_rating():
    X, y = deciles(500)
    X["decile"] = np.array(RATINGS)[X["decile"] // 4]
    model = score(levels=RATINGS, cutoffs=["medium"]).fit(X, y)
    assert (np.diff(risk(model, pd.DataFrame({"decile": ["low ", "MEDIUM", "High"]}))) > 0.1).all()
    assert model.instrument_cutoffs() == {"Medium or riskier": 1}
    with pytest.raises(rc.RecidiaError, match="holds words"):
        score().fit(X, y)
    with pytest.raises(rc.RecidiaError, match="must be among the levels"):
        score(levels=RATINGS, cutoffs=["Severe"]).fit(X, y)


def test_a_probability_is_taken_as_it_is():
    X, y = deciles(3000)
    X, given = X / 11, DECILES / 11
    np.testing.assert_array_equal(risk(score(recalibrate=False).fit(X, y), given), given["decile"])
    model = score(recalibrate=False, horizon=2).fit(X, timed(-np.log1p(-X["decile"]) / 2))
    risks = model.predict_risk(given, [1, 2])
    np.testing.assert_array_equal(risks[:, 1], given["decile"])
    np.testing.assert_allclose(risks[:, 0], 1 - np.sqrt(1 - given["decile"]), atol=0.02)


def test_blank_scores_get_their_own_rate_and_leave_the_rest_alone():
    X, y = deciles(1000)
    padded = pd.concat([X, pd.DataFrame({"decile": [np.nan] * 4000})], ignore_index=True)
    outcome = np.append(y, np.arange(4000) % 10 > 0)
    model = score().fit(padded, outcome)
    np.testing.assert_allclose(risk(model, DECILES), risk(score().fit(X, y), DECILES))
    assert risk(model, padded[-1:]) == pytest.approx(0.9, abs=1e-3)


def test_blank_scores_get_their_own_rate_under_censoring():
    X = deciles(6000)[0].astype(float)
    X[:3000] = np.nan
    model = score().fit(X, timed(0.1 * np.exp(0.2 * X["decile"].fillna(12))))
    assert model.predict_risk(X[:1], [1])[0, 0] == pytest.approx(1 - np.exp(-0.1 * np.exp(2.4)), abs=0.04)


def test_risks_are_right_when_something_else_predicts_both_follow_up_and_the_event():
    X, random = deciles(12_000)[0], np.random.default_rng(2)
    late = random.random(len(X)) < 0.4
    hazard = 0.06 * np.exp(0.15 * X["decile"] + 1.3 * late)
    when, until = random.exponential(1 / hazard), random.exponential(np.where(late, 1.6, 30))
    frame = X.assign(late=late, time=np.minimum(when, until), event=when <= until)
    data = rc.Dataset(frame, rc.Outcome(event="event", time="time", horizons=[1, 2]), groups=["late"])
    fitted = experiment(data, models=[rc.use("score", column="decile")]).run().fitted("score")
    errors = pd.DataFrame(fitted.risk(X) + np.expm1(-np.outer(hazard, [1, 2])))
    assert errors.mean().abs().max() < 0.012
    assert errors.groupby(X["decile"] > 5).mean().abs().max().max() < 0.025


def test_under_a_competing_event_the_risks_are_incidences():
    X, random = deciles(15_000)[0], np.random.default_rng(2)
    hazard = 0.1 * np.exp(0.15 * X["decile"].to_numpy())
    ends = [random.uniform(0, 6, len(X)), random.exponential(1 / hazard), random.exponential(3, len(X))]
    y = pd.DataFrame({"time": np.min(ends, axis=0), "event": np.argmin(ends, axis=0)})
    truth = hazard / (hazard + 1 / 3) * -np.expm1(-2 * (hazard + 1 / 3))
    assert np.abs(score(horizons=[2]).fit(X, y).predict_risk(X, [2])[:, 0] - truth).max() < 0.025


def test_yearly_flags_give_the_yearly_rates():
    X = deciles(20_000)[0]
    years = np.ceil(np.random.default_rng(2).exponential(3 * np.exp(-0.1 * X["decile"])))
    model = score().fit(X, pd.DataFrame({"time": years.clip(max=3), "event": years <= 3}))
    rates = [(years <= year).mean() for year in (1, 2, 3)]
    np.testing.assert_allclose(model.predict_risk(X, [1, 2, 3]).mean(axis=0), rates, atol=0.005)


def test_whole_weights_equal_repeated_rows():
    X, y = deciles(300)
    rows = np.repeat(np.arange(300), weight := 1 + np.arange(300) % 3)
    np.testing.assert_allclose(
        risk(score().fit(X, y, weight), X), risk(score().fit(X.iloc[rows], y[rows]), X)
    )


@pytest.mark.parametrize(
    "options",
    [
        {"risk_levels": {"Low": 1, "High": 6}, "norms": {"low": 0.1, "High": 0.4}},
        {"norms": {str(decile): 0.1 if decile < 6 else 0.4 for decile in range(1, 11)}},
    ],
)
def test_norms_go_by_level_or_by_score_and_can_be_the_risks(options):
    expected = [0.1] * 5 + [0.4] * 5
    assert score(**options).fit(*deciles(300)).published_risks(DECILES).tolist() == expected
    assert risk(score(recalibrate=False, **options).fit(*deciles(300)), DECILES).tolist() == expected


def test_levels_are_predicted_and_are_the_default_cutoffs():
    model = score(risk_levels={"Low": 1, "Medium": 4, "High": 8}).fit(*deciles(300))
    levels = model.prediction_columns(pd.DataFrame({"decile": [3, 4, 8, np.nan, 0]}))["risk_level"]
    assert levels.tolist() == ["Low", "Medium", "High", None, None]
    assert model.instrument_cutoffs() == {"Medium or above": 4, "High or above": 8}


def test_in_a_study_with_no_features_it_ranks_as_the_column_does():
    frame = people()
    data = rc.Dataset(frame, rc.Outcome(event="arrest"), id="id")
    result = experiment(data, encoders=["none", "one_hot"], models=[rc.use("score", column="decile")]).run()
    (estimate,) = result.metrics.query("metric == 'auc' and model != 'baseline'")["estimate"]
    assert estimate == pytest.approx(roc_auc_score(frame["arrest"], frame["decile"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs the instrument's column"),
        ({"column": "decil"}, "Did you mean 'decile'"),
        ({"column": "decile", "recalibrate": False}, "from 0 to 1"),
        ({"column": "decile", "recalibrate": "no"}, "true or false"),
        ({"column": "decile", "cutoffs": ["High"]}, "must be numbers"),
        ({"column": "decile", "levels": [1, 2]}, "off its scale"),
        ({"column": "decile", "levels": "Low"}, "must be a list"),
        ({"column": "blank"}, "filled in for 0 training rows"),
    ],
)
def test_bad_options_are_refused(options, message):
    X, y = deciles(50)
    with pytest.raises(rc.RecidiaError, match=message):
        rc.model("score", **options).fit(X.assign(blank=np.nan), y)
