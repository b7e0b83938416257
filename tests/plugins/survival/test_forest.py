import numpy as np
import pandas as pd
import pytest
import shap
from lifelines import KaplanMeierFitter, NelsonAalenFitter
from numpy.testing import assert_allclose, assert_array_equal

import recidia as rc
from recidia_plugins.survival import tree
from tests import simulation
from tests.plugins.survival.helpers import bent, cohort, linear, outcome


def forest(**options):
    return rc.model("survival_forest", **{"n_estimators": 40, "random_state": 0} | options)


def test_a_tree_takes_the_best_log_rank_cut_and_keeps_kaplan_meier_leaves():
    rng = np.random.default_rng(0)
    bins = rng.integers(0, 12, (3, 120)).astype(np.uint8)
    time = np.minimum(np.ceil(rng.exponential(np.where(bins[1] > 6, 2, 6))), 9)
    order = np.argsort(time)
    bins, time = np.ascontiguousarray(bins[:, order]), time[order]
    event, weight = (rng.random(120) < 0.7) * 1.0, rng.integers(1, 4, 120) * 1.0

    def hazard(rows):
        fitter = NelsonAalenFitter(nelson_aalen_smoothing=False)
        fitter.fit(time[rows], event[rows], timeline=np.arange(10), weights=weight[rows])
        return fitter.cumulative_hazard_.to_numpy()[:, 0]

    expected, observed = weight * hazard(slice(None))[time.astype(int)], weight * event

    def statistic(left):
        return sum(
            (observed[side].sum() - expected[side].sum()) ** 2 / expected[side].sum()
            for side in (left, ~left)
        )

    cuts = [(j, c) for j in range(3) for c in range(12) if 10 <= (bins[j] <= c).sum() <= 110]
    best = max(cuts, key=lambda cut: statistic(bins[cut[0]] <= cut[1]))
    feature, cut, child, _, *steps = tree.grow(
        bins,
        np.full(3, 11),
        time.astype(np.int32),
        event,
        weight,
        np.ones(10),
        np.ones(10),
        np.arange(0),
        10,
        3,
        1,
        1,
    )
    assert (feature[0], cut[0]) == best
    risk = np.zeros((120, 10))
    leaves = tree.leaves(np.ascontiguousarray(bins.T), feature, cut, child)
    tree.add_risks(leaves, *steps[:2], steps[2].astype(np.float32), np.arange(10), risk)
    left = bins[best[0]] <= best[1]
    for side in (left, ~left):
        curve = KaplanMeierFitter().fit(time[side], event[side], np.arange(10), weights=weight[side])
        assert_allclose(risk[side] - curve.cumulative_density_.to_numpy()[:, 0], 0, atol=1e-6)


def test_it_learns_what_cox_cannot():
    (X, y), (new, new_y) = cohort(2000, bent), cohort(2000, bent, seed=1)
    model = forest().fit(X, y)
    assert model.score(new, new_y) > rc.model("cox").fit(X, y).score(new, new_y) + 0.12
    truth = 1 - np.exp(-0.3 * np.exp(bent(new.to_numpy())))
    assert np.abs(model.predict_risk(new, 0.3)[:, 0] - truth).mean() < 0.07


def test_a_group_that_was_followed_briefly_keeps_its_risk():
    frame = simulation.cohort("year of release", 8000, seed=1)
    X = frame[simulation.features("year of release")]
    risk = forest().fit(X, frame[["time", "event"]]).predict_risk(X, simulation.HORIZON)[:, 0]
    assert (risk - frame["true_risk"]).groupby(frame["marked"]).mean().abs().max() < 0.03


def test_the_score_is_the_mean_risk_at_the_event_times(rossi_xy):
    X, y = rossi_xy
    model = forest().fit(X, y)
    assert_allclose(
        model.predict(X), model.predict_risk(X, y["time"][y["event"] == 1]).mean(axis=1), atol=1e-6
    )


def test_threads_change_nothing():
    X, y = cohort(500, linear)
    many = X.sample(70_000, replace=True, random_state=0)
    one, two = (forest(n_estimators=6, n_jobs=jobs).fit(X, y) for jobs in (1, 2))
    assert_array_equal(two.predict_risk(many, [0.5, 1]), one.predict_risk(X, [0.5, 1])[many.index])


def test_out_of_bag_concordance_is_honest_even_when_people_repeat():
    X, y = cohort(400, lambda X: 0 * X[:, 0])
    rows = np.tile(np.arange(400), 3)
    model = forest(oob_score=True, min_samples_leaf=3).fit(X.iloc[rows], y.iloc[rows], groups=rows)
    assert model.score(X, y) > 0.8
    assert model.oob_score_ == pytest.approx(0.5, abs=0.05)
    assert "oob_prediction_" not in model.get_state()
    X, y = cohort(1500, linear)
    model = forest(oob_score=True).fit(X, y)
    assert model.oob_score_ == pytest.approx(model.score(*cohort(3000, linear, seed=1)), abs=0.03)


def test_weights_shift_the_curve():
    early = np.arange(2000) < 1000
    y = outcome(np.where(early, 1, 2), early)
    X = pd.DataFrame({"same": np.ones(2000)})
    risk = forest().fit(X, y, sample_weight=np.where(early, 1, 9)).predict_risk(X[:1], 1)
    assert risk[0, 0] == pytest.approx(0.1, abs=0.003)


def test_a_rare_tail_keeps_its_own_bins():
    rng = np.random.default_rng(0)
    amount = np.where(rng.random(100_000) < 0.004, rng.uniform(1, 2, 100_000), 0)
    y = outcome(rng.exponential(np.where(amount > 1.5, 0.1, 1)), np.ones(100_000))
    model = forest(n_estimators=5, min_samples_leaf=30).fit(pd.DataFrame({"amount": amount}), y)
    low, high = model.predict_risk(pd.DataFrame({"amount": [1.2, 1.8]}), 0.2)[:, 0]
    assert low < 0.35 < 0.7 < high


@pytest.mark.parametrize("leaf", [5, 400])
def test_shapley_values_add_up(leaf, rossi_xy):
    X, y = rossi_xy
    model = forest(min_samples_leaf=leaf).fit(X, y)
    form = model.exact_form()
    inputs = form.inputs(model.matrix(X))
    explainer = shap.TreeExplainer(form.ensemble, inputs[:30], feature_perturbation="interventional")
    total = explainer.shap_values(inputs[30:60]).sum(axis=1) + explainer.expected_value
    assert_allclose(form.offset + form.factor * total, model.predict(X[30:60]), atol=1e-6)
