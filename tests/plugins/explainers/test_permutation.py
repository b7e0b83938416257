import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LogisticRegression

import recidia as rc
from tests.plugins.explainers.helpers import numbers

permutation = rc.explainer("permutation")


class Truth:
    """Knows the simulated risks, by the one time 1."""

    def predict_risk(self, X, horizons):
        return expit(1.5 * X[["signal"]].to_numpy())

    predict = predict_risk


def cohort(rows, seed, censored):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"signal": random.normal(size=rows), "noise": random.normal(size=rows)})
    when = random.exponential(1 / -np.log1p(-expit(1.5 * X["signal"])))
    until = random.uniform(0, 2.5, rows) if censored else 2
    return X, pd.DataFrame({"time": np.minimum(when, until), "event": (when <= until) * 1})


def test_agrees_with_scikit_learn_and_reads_worded_classes():
    X, y = numbers(1500)
    model = LogisticRegression().fit(X, y)
    theirs = permutation_importance(model, X, y, scoring="neg_brier_score", n_repeats=30, random_state=0)
    worded = y.map({0: "clean", 1: "rearrested"})
    ours = (
        rc.explainer("permutation", repeats=30).explain(model.fit(X, worded), X, worded).set_index("feature")
    )
    np.testing.assert_allclose(ours["importance"][X.columns], theirs.importances_mean, atol=0.003)


@pytest.mark.parametrize("censored", [False, True])
def test_intervals_cover_the_true_rise(censored):
    # Shuffling the only signal raises the Brier score by twice the variance of the true risks.
    truth = 2 * expit(1.5 * np.random.default_rng(0).normal(size=10**6)).var()
    found = pd.concat(
        permutation.explain(Truth(), *cohort(200, seed, censored), horizon=1)[:1] for seed in range(200)
    )
    assert found["importance"].mean() == pytest.approx(truth, abs=0.005)
    assert 0.92 <= ((found["low"] <= truth) & (truth <= found["high"])).mean() <= 0.995


def test_a_persons_repeated_rows_do_not_narrow_the_interval():
    X, y = cohort(150, 0, censored=False)
    rows = np.arange(150).repeat(9)

    def width(*arguments, **options):
        row = permutation.explain(Truth(), *arguments, horizon=1, **options).iloc[0]
        return row["high"] - row["low"]

    assert (
        width(X.iloc[rows], y.iloc[rows], groups=rows)
        > 0.75 * width(X, y)
        > 1.5 * width(X.iloc[rows], y.iloc[rows])
    )


def test_what_is_missing_is_named():
    X, y = cohort(50, 0, censored=False)
    with pytest.raises(rc.RecidiaError, match="outcome"):
        permutation.explain(Truth(), X)
    with pytest.raises(rc.RecidiaError, match="needs a horizon"):
        permutation.explain(Truth(), X, y)
    with pytest.raises(rc.RecidiaError, match="`time` and `event`"):
        permutation.explain(Truth(), X, y["event"], horizon=1)
