import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn import metrics

import recidia as rc

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
OF_RISKS = {"auc": metrics.roc_auc_score, "brier": metrics.brier_score_loss, "log_loss": metrics.log_loss}
OF_LABELS = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
    "false_positive_rate": lambda *given, **weight: 1 - metrics.recall_score(*given, pos_label=0, **weight),
}
people = st.lists(
    st.tuples(
        st.integers(0, 1), st.sampled_from([0, 0.1, 0.25, 0.5, 0.8, 1]), st.sampled_from([0, 0.5, 1, 3])
    ),
    max_size=30,
)


@given(people, st.booleans())
def test_metrics_equal_scikit_learns(rows, weighted):
    y, risk, weight = np.array([(0, 0.3, 1), (1, 0.6, 1), *rows]).T
    weight = weight if weighted else None
    for name, oracle in (OF_RISKS | OF_LABELS).items():
        expected = oracle(y, risk if name in OF_RISKS else (risk >= 0.25) * 1.0, sample_weight=weight)
        assert rc.metric(name)(y, risk, threshold=0.25, sample_weight=weight) == pytest.approx(expected), name


@pytest.mark.parametrize("seed", range(60))
def test_the_slope_is_that_of_a_general_optimiser_on_awkward_data(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([8, 40, 400])
    log_odds = np.append(np.clip(rng.standard_t(1.5, size) - 2, -13, 13), [-2.5, -2.5, -1.5, -1.5])
    y = np.append(rng.random(size) < expit(rng.normal(0, 3) * log_odds[:size] - 2), [0, 1, 0, 1])
    weight = np.append(rng.poisson(1, size) * rng.lognormal(size=size), np.full(4, 0.1))

    def loss(line):
        linear = line[0] + line[1] * log_odds
        errors = weight * (expit(linear) - y)
        return weight @ (np.logaddexp(0, linear) - y * linear), [errors.sum(), errors @ log_odds]

    expected = minimize(loss, [0, 0], jac=True, tol=1e-10).x[1]
    assert rc.metric("calibration_slope")(y, expit(log_odds), sample_weight=weight) == pytest.approx(
        expected, abs=1e-5
    )


def test_calibration_recovers_a_known_distortion():
    rng = np.random.default_rng(0)
    truth = rng.beta(2, 5, 100_000)
    y = rng.random(len(truth)) < truth
    assert rc.metric("calibration_slope")(y, expit(2 * logit(truth))) == pytest.approx(0.5, abs=0.015)
    assert rc.metric("observed_expected")(y, truth / 2) == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize(
    ("name", "y", "risk"),
    [
        ("auc", [1, 1, 0], [0.2, 0.4, 0.9]),
        ("balanced_accuracy", [1, 1, 0], [0.2, 0.6, 0.9]),
        ("recall", [0, 0, 1], [0.2, 0.6, 0.9]),
        ("false_positive_rate", [1, 1, 0], [0.2, 0.6, 0.9]),
        ("precision", [0, 1, 1], [0.2, 0.4, 0.9]),
        ("observed_expected", [0, 1, 1], [0, 0, 0.9]),
        ("calibration_slope", [0, 1, 1], [0.3, 0.3, 0.9]),
        ("calibration_slope", [0, 0, 1], [0.2, 0.4, 0.3]),
        ("calibration_slope", [0, 1, 0], [0.2, 0.4, 0.9]),
    ],
)
def test_undefined_is_nan(name, y, risk):
    assert np.isnan(rc.metric(name)(y, risk, sample_weight=[1, 1, 0]))


@pytest.mark.parametrize("name", ["brier", "log_loss", "calibration_slope", "observed_expected"])
def test_a_score_is_not_taken_for_a_probability(name):
    with pytest.raises(rc.RecidiaError, match=f"{name} needs probabilities"):
        rc.metric(name)([0, 1, 0], [-0.4, 2.0, 0.1])


def test_they_do_not_load_numba():
    names = [*OF_RISKS, *OF_LABELS, "calibration_slope", "observed_expected"]
    script = (
        f"import sys, recidia; [recidia.metric(n)([0, 1], [0.2, 0.7]) for n in {names}]; print(*sys.modules)"
    )
    assert "numba" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()
