import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.svm import SVC

import recidia as rc
from recidia.api import Observed, ReportContext
from tests.plugins.classifiers.helpers import risk, sample

# Of 100 people without the flag 20 had the event, and of 50 with it 25.
TWO_BY_TWO = pd.DataFrame({"flag": [0] * 100 + [1] * 50}), np.repeat([1, 0, 1, 0], [20, 80, 25, 25])
WOOLF_SD = np.sqrt(1 / 20 + 1 / 80 + 1 / 25 + 1 / 25)


def test_svm_calibration_never_reverses_the_ranking():
    for seed in range(20):
        X, y, _ = sample(87, seed, strength=0.1, columns=20)
        model, standard = rc.model("svm").fit(X, y), (X - X.mean()) / X.std(ddof=0)
        machine = SVC(C=0.5, gamma=model.gamma_, class_weight="balanced").fit(standard, y)
        assert np.corrcoef(machine.decision_function(standard), risk(model, X))[0, 1] > 0.9


def test_svm_calibrated_on_one_held_out_part():
    model = rc.model("svm").fit(*sample(3100, columns=2)[:2])
    X, _, truth = sample(1000, seed=1, columns=2)
    assert np.abs(risk(model, X) - truth).mean() < 0.06


@pytest.mark.parametrize("name", ["svm", "naive_bayes"])
def test_calibration_keeps_a_persons_rows_together(name):
    """Otherwise a person's copies vouch for each other, and noise looks like signal."""
    X, y, _ = sample(60, strength=0, columns=30)
    person, new = np.repeat(np.arange(60), 5), sample(300, 1, columns=30)[0]
    X, y = X.iloc[person], y[person]
    assert (
        risk(rc.model(name).fit(X, y, groups=person), new).std()
        < risk(rc.model(name).fit(X, y), new).std() / 2
    )


def test_knn_on_identical_rows_in_any_order():
    X, y = np.array([[0.3, 7.0]] * 10 + [[5, 1], [6, 2]]), np.array([0] * 5 + [1] * 5 + [0, 1])
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(12)
        assert risk(rc.model("knn", n_neighbors=3).fit(X[order], y[order]), X[:1]) == pytest.approx(0.5)


def test_naive_bayes_with_a_flag_that_is_constant_in_one_class():
    X, y, _ = sample(109)
    model = rc.model("naive_bayes").fit(X.assign(flag=y * (np.arange(109) % 2)), y)
    without, flagged = risk(model, X.assign(flag=0)), risk(model, X.assign(flag=1))
    assert 1e-4 < without.min() < flagged.max() < 1 - 1e-6
    assert (flagged > without).all()


def test_odds_ratio_and_its_sd_in_a_two_by_two_table():
    summary = rc.model("logistic", C=np.inf).fit(*TWO_BY_TWO).summary().loc["flag"]
    assert summary[["ratio", "sd"]].tolist() == pytest.approx([4, WOOLF_SD])
    assert summary["low"] == pytest.approx(np.log(4) - 1.959964 * WOOLF_SD)


def test_a_persons_repeated_rows_do_not_narrow_the_interval():
    X, y = TWO_BY_TWO
    person = np.repeat(np.arange(150), 4)
    model = rc.model("logistic", C=np.inf).fit(X.iloc[person], y[person], groups=person)
    assert model.summary().loc["flag", "sd"] == pytest.approx(WOOLF_SD)


def test_nominal_terms_are_measured_against_the_first_level():
    X = pd.DataFrame({"offence": np.repeat(["drug", "theft", "violent"], 10)})
    y = np.repeat([1, 0] * 3, [2, 8, 5, 5, 8, 2])
    for given in (X, rc.encoder("none").fit_transform(X)):
        ratios = rc.model("logistic", C=np.inf).fit(given, y).summary()["ratio"]
        assert ratios.to_dict() == pytest.approx({"offence=theft": 4, "offence=violent": 16})


def test_logistic_shrinks_where_events_are_few():
    assert rc.model("logistic").fit(*sample(109, columns=40)[:2]).C_ < 0.2
    assert rc.model("logistic").fit(*sample(2000, columns=40)[:2]).C_ == 1


def test_the_odds_ratio_of_a_rare_flag_counts_its_few_people():
    X, y = TWO_BY_TWO
    X = X.assign(rare=np.arange(150) % 50 == 0)
    (exhibit,) = rc.model("logistic").fit(X, y).report_items(ReportContext(X, Observed.of(y), (), 10))
    assert exhibit.frame[exhibit.people].tolist() == [50, 3]
    assert "odds_ratio" in exhibit.rates


def test_pairwise_logistic_finds_a_product_and_a_square():
    X = sample(6000, columns=3)[0]
    truth = expit(0.5 * X["x0"] + 0.5 * X["x0"] * X["x1"] + 0.3 * X["x2"] ** 2 - 1)
    y = np.random.default_rng(1).random(6000) < truth
    errors = {
        name: np.abs(risk(rc.model(name).fit(X, y), X) - truth).mean()
        for name in ("logistic", "pairwise_logistic")
    }
    assert errors["pairwise_logistic"] < 0.02 < 0.07 < errors["logistic"]


def test_pairwise_logistic_without_its_products_is_logistic():
    X, y, _ = sample(109, columns=20)
    ours = rc.model("pairwise_logistic", interactions=1e-6, bends=1e-6).fit(X, y)
    np.testing.assert_allclose(risk(ours, X), risk(rc.model("logistic").fit(X, y), X), atol=2e-3)
