import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from matplotlib.figure import Figure
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import recidia as rc
from recidia.api import Observed, ReportContext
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
    exhibit, finding = model.report_items(ReportContext(padded, Observed.of(outcome), (), 10))
    assert exhibit.frame.iloc[-1][["score", "people"]].tolist() == ["(blank)", 4000]
    assert finding.level == "serious"
    assert "only 20%" in finding.text
    assert "where" in finding.text


def test_blank_scores_get_their_own_rate_under_censoring():
    X = deciles(6000)[0].astype(float)
    X[:3000] = np.nan
    model = score().fit(X, timed(0.1 * np.exp(0.2 * X["decile"].fillna(12))))
    assert model.predict_risk(X[:1], [1])[0, 0] == pytest.approx(1 - np.exp(-0.1 * np.exp(2.4)), abs=0.04)


def test_the_observed_rate_at_each_score():
    X, y = deciles(400)
    (exhibit,) = score().fit(X, y).report_items(ReportContext(X, Observed.of(y), (), 10))
    assert exhibit.frame["score"].tolist() == [str(decile) for decile in range(1, 11)]
    for row in exhibit.frame.itertuples():
        own = y[X["decile"] == int(row.score)]
        wilson = binomtest(own.sum(), len(own)).proportion_ci(method="wilson")
        assert [row.people, row.observed, row.low, row.high] == pytest.approx([len(own), own.mean(), *wilson])


def test_under_censoring_the_observed_rate_is_one_minus_kaplan_meier():
    X = deciles(600)[0]
    y = timed(0.1 * X["decile"])
    (exhibit,) = score().fit(X, y).report_items(ReportContext(X, Observed.of(y), (1.0, 2.0), 10))
    own = y[X["decile"] == 4]
    expected = 1 - KaplanMeierFitter().fit(own["time"], own["event"]).predict([1, 2])
    np.testing.assert_allclose(exhibit.frame.query("score == '4'")["observed"], expected)
    exhibit.draw(exhibit.frame, figure := Figure())
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == ["By 1", "By 2"]


def test_a_fine_score_is_shown_in_tenths():
    X, y = pd.DataFrame({"decile": np.linspace(0, 1, 500)}), np.arange(500) % 2
    (exhibit,) = score().fit(X, y).report_items(ReportContext(X, Observed.of(y), (), 10))
    assert exhibit.frame["people"].tolist() == [50] * 10


def test_in_a_study_with_no_features_it_ranks_as_the_column_does():
    frame = people()
    data = rc.Dataset(frame, rc.Outcome(event="arrest"), id="id")
    result = experiment(data, encoders=["none", "one_hot"], models=[rc.use("score", column="decile")]).run()
    (estimate,) = result.metrics.query("metric == 'auc' and model != 'baseline'")["estimate"]
    by_split = [
        roc_auc_score(frame["arrest"][s.test], frame["decile"][s.test]) for s in result.evaluation.splits
    ]
    assert estimate == pytest.approx(np.mean(by_split))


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
