from itertools import compress, product

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter
from numpy.testing import assert_allclose
from scipy.special import softmax

import recidia as rc
from recidia.api import Observed
from recidia_plugins.regression.partial_likelihood import fit_cox
from recidia_plugins.regression.risk_sets import RiskSets
from tests.plugins.survival.helpers import cohort, outcome

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error:Too many subsets")


def by_lifelines(X, y):
    peer = CoxPHFitter().fit(X.join(y), "time", "event")
    return peer.log_likelihood_, peer.params_.to_numpy(), peer.standard_errors_.to_numpy() ** 2


def by_solver(X, y):
    found = fit_cox(RiskSets(Observed.of(y)), X.to_numpy(float))
    return found.log_likelihood, found.coefficients, found.covariance.diagonal()


def assert_matches_enumeration(X, y, solve=by_solver, window=20, inclusion_prior=0.5):
    dummies = pd.get_dummies(X, prefix_sep="=", drop_first=True, dtype=float)
    subsets = [tuple(compress(X, chosen)) for chosen in product([0, 1], repeat=X.shape[1])]
    evidence, (means, variances) = np.zeros(len(subsets)), np.zeros((2, len(subsets), dummies.shape[1]))
    for place, subset in enumerate(subsets):
        used = dummies.columns.str.split("=").str[0].isin(subset)
        evidence[place], means[place, used], variances[place, used] = (solve if subset else by_solver)(
            dummies.loc[:, used], y
        )
        evidence[place] += len(subset) * np.log(inclusion_prior / (1 - inclusion_prior))
        evidence[place] -= used.sum() * np.log(y["event"].sum()) / 2
    mass = softmax(np.where(evidence >= evidence.max() - np.log(window), evidence, -np.inf))

    model = rc.model("cox_bma", window=window, inclusion_prior=inclusion_prior).fit(X, y)
    expected = {subset: share for subset, share in zip(subsets, mass, strict=True) if share}
    assert dict(model.models().to_numpy()) == pytest.approx(expected, abs=1e-5)
    summary, mean = model.summary().loc[dummies.columns], mass @ means
    assert_allclose(summary["estimate"], mean, atol=1e-4)
    assert_allclose(summary["sd"], np.sqrt(mass @ (variances + means**2) - mean**2), atol=1e-4)
    assert_allclose(summary["inclusion"], mass @ (variances > 0), atol=1e-5)
    return summary, mass, means, variances


def test_a_factor_enters_whole_as_lifelines_would_have_it(rossi_xy):
    X, y = rossi_xy
    X = X[["fin", "age"]].assign(record=pd.cut(X["prio"], [-1, 1, 5, 99], labels=list("abc")).astype(str))
    assert_matches_enumeration(X, y, by_lifelines)


@pytest.mark.parametrize(
    "options", [{}, {"window": 1}, {"window": 1e9}, {"inclusion_prior": 0.1}, {"inclusion_prior": 0.97}]
)
def test_rossi_matches_full_enumeration(options, rossi_xy):
    assert_matches_enumeration(*rossi_xy, **options)


@pytest.mark.parametrize(("rows", "shared"), [(40, 0), (60, 1), (150, 3), (150, 0), (1000, 2)])
def test_strong_skewed_and_correlated_features_match_full_enumeration(rows, shared):
    random = np.random.default_rng(rows + shared)
    X = (random.normal(size=(rows, 7)) + shared * random.normal(size=(rows, 1))) / np.hypot(1, shared)
    X[:, ::3] = np.exp(X[:, ::3])
    when, until = (
        random.exponential(np.exp(-X[:, :5] @ [0.5, -1, 0.5, -0.3, 0.2])),
        random.exponential(2, rows),
    )
    assert_matches_enumeration(
        pd.DataFrame(X).add_prefix("x"), outcome(np.minimum(when, until), when <= until)
    )


def test_intervals_are_the_quantiles_of_the_mixture(rossi_xy):
    summary, mass, means, variances = assert_matches_enumeration(*rossi_xy)
    random = np.random.default_rng(0)
    chosen = random.choice(len(mass), 100_000, p=mass)
    draws = random.normal(means[chosen], np.sqrt(variances[chosen]))
    assert_allclose(summary[["low", "high"]].T, np.quantile(draws, [0.025, 0.975], axis=0), atol=0.02)


def test_thirty_features_give_up_the_three_that_matter():
    X, y = cohort(1000, lambda X: X[:, [4, 17, 29]] @ [0.5, -0.4, 0.3], columns=30)
    inclusion = rc.model("cox_bma").fit(X, y).summary()["inclusion"]
    assert inclusion[["x4", "x17", "x29"]].min() > 0.99
    assert inclusion.drop(["x4", "x17", "x29"]).mean() < 0.1


def test_twenty_weak_features_on_few_rows_get_an_answer():
    summary = rc.model("cox_bma").fit(*cohort(150, lambda X: 0.7 * X[:, 0], columns=20)).summary()
    assert summary["inclusion"].idxmax() == "x0" and summary["inclusion"].median() < 0.2


def test_among_too_many_subsets_the_likeliest_are_averaged_with_a_warning(monkeypatch, rossi_xy):
    every = rc.model("cox_bma").fit(*rossi_xy).models()
    monkeypatch.setattr("recidia_plugins.bayes.subsets.MAX_FITS", 5)
    with pytest.warns(rc.RecidiaWarning, match="Too many subsets of these 7 features"):
        few = rc.model("cox_bma").fit(*rossi_xy).models()
    assert few["features"][:3].equals(every["features"][:3]) and len(few) < len(every)
