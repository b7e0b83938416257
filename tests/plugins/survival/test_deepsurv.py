import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime

import recidia as rc
from recidia.api import Observed, Training
from tests.plugins.survival.helpers import bent, cohort, linear, outcome

torch = pytest.importorskip("torch")

from recidia_plugins.survival import network  # noqa: E402


def deepsurv(**options):
    return rc.model("deepsurv", **{"random_state": 0} | options)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_the_loss_with_ties_and_with_extreme_scores(order):
    def loss(time, event, score):
        time, event, score = (np.array(values)[list(order)] for values in (time, event, score))
        return network.cox_loss(Observed(event, time), np.zeros(3, int), score.astype(np.float32))[0]

    assert loss([5, 5, 5], [1, 0, 0], [2, 0, -2]) == pytest.approx(0.1429, abs=5e-5)
    assert loss([1, 2, 3], [1, 1, 1], [40, 0, 1]) == pytest.approx(0.4378, abs=5e-5)


def test_the_gradient_is_that_of_the_loss():
    rng = np.random.default_rng(0)
    observed = Observed(rng.integers(0, 2, 20), rng.integers(0, 4, 20), weight=rng.uniform(0.5, 2, 20))
    batch, score = (observed, np.arange(20) // 10), rng.normal(size=20)
    numeric = approx_fprime(score, lambda values: network.cox_loss(*batch, values)[0])
    assert_allclose(network.cox_loss(*batch, score)[1], numeric, atol=1e-6)


def test_the_optimiser_is_adamw():
    ours, theirs = torch.ones(5), torch.ones(5, requires_grad=True)
    adam = network._Averaged(ours, network.Plan(1, 1, 0, 0.01, 2, 0.5, 1, 1, 1))
    peer = torch.optim.AdamW([theirs], lr=0.01, weight_decay=0.5)
    for gradient in torch.tensor(np.random.default_rng(0).normal(size=(20, 5)), dtype=torch.float32):
        theirs.grad = gradient.clone()
        peer.step()
        adam.step(gradient)
    assert_allclose(ours, theirs.detach(), atol=1e-6)


@pytest.mark.parametrize("rows", [400, 2000])
def test_it_beats_cox_on_a_bent_hazard_and_is_calibrated(rows):
    (X, y), (new, new_y) = cohort(rows, bent), cohort(2000, bent, seed=1)
    model = deepsurv().fit(X, y)
    assert model.score(new, new_y) > rc.model("cox").fit(X, y).score(new, new_y) + 0.1
    truth = 1 - np.exp(-0.3 * np.exp(bent(new.to_numpy())))
    assert np.abs(model.predict_risk(new, 0.3)[:, 0] - truth).mean() < 0.07


def test_it_loses_little_to_cox_on_a_straight_hazard():
    (X, y), new = cohort(400, linear, columns=8), cohort(3000, linear, columns=8, seed=1)
    assert deepsurv().fit(X, y).score(*new) > rc.model("cox").fit(X, y).score(*new) - 0.015


@pytest.mark.parametrize("patience", [0, 2])
def test_batches_without_events_and_an_odd_row_train(patience):
    X, y = cohort(65, linear)
    y["event"] = (np.arange(65) < 2).astype(int)
    model = deepsurv(batch_size=4, max_epochs=3, patience=patience).fit(X, y)
    assert np.isfinite(model.predict_risk(X, y["time"].max())).all()


def test_early_stopping_keeps_the_best_epoch():
    X, y = cohort(300, linear)
    stopped = deepsurv(patience=3).fit(X, y)
    best = int(np.argmin(stopped.held_out_loss_)) + 1
    assert len(stopped.held_out_loss_) == best + 3
    assert_array_equal(deepsurv(max_epochs=best).fit(X, y).predict(X), stopped.predict(X))


def test_people_are_held_out_whole():
    groups = np.arange(200) // 4
    data = Training(np.zeros((200, 1)), Observed(groups % 2, np.ones(200), person=groups))
    fitted, held = network._inner_splits(
        data, network.Plan(1, 1, 0, 1, 2, 0, 5, 1, 1), np.random.default_rng(0)
    )
    assert sorted(np.concatenate(held)) == list(range(200))
    assert all(set(groups[one]).isdisjoint(groups[other]) for one, other in zip(fitted, held, strict=True))


def test_the_paper_preset_and_its_grid():
    X, y = cohort(120, linear)
    model = deepsurv(preset="paper", max_epochs=1).fit(X, y)
    assert [layer.shape for layer in model.layers_[::2]] == [(1, 3, 256), *[(1, 256, 256)] * 3, (1, 256, 1)]
    grid = {
        "hidden_layers": [1, 2],
        "hidden_units": [8],
        "batch_size": [64],
        "dropout": [0],
        "learning_rate": [0.01],
    }
    data = rc.Dataset(
        X.join(y),
        outcome=rc.Outcome(event="event", time="time", horizons=[1]),
        features=rc.Features(numeric=list(X)),
    )
    choice = rc.use("deepsurv", preset="paper", max_epochs=2, tune=grid)
    result = rc.Experiment(
        data, encoders=["none"], models=[choice], explainers=[], validation=rc.Validation(folds=2)
    ).run()
    assert choice.label in set(result.metrics["model"])
    assert not len(result.failures)


def test_refusals():
    X, y = cohort(50, linear)
    with pytest.raises(rc.RecidiaError, match="device 'gpu'"):
        deepsurv(device="gpu").fit(X, y)
    with pytest.raises(rc.RecidiaError, match="two or more people"):
        deepsurv().fit(X, outcome(y["time"], np.arange(50) == 0))
    with pytest.raises(rc.RecidiaError, match="Lower `learning_rate`"):
        deepsurv(learning_rate=1e20).fit(X, y)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_learns_the_same():
    X, y = cohort(500, bent)
    on_gpu, on_cpu = (
        deepsurv(device=device, max_epochs=5).fit(X, y).predict(X) for device in ("cuda", "cpu")
    )
    assert_allclose(on_gpu, on_cpu, atol=0.01)


def test_without_torch_it_predicts_and_says_what_fitting_needs(tmp_path):
    X, y = cohort(50, linear)
    pd.to_pickle((deepsurv(max_epochs=1).fit(X, y), X), tmp_path / "model")
    script = (
        "import sys, pandas, recidia; model, X = pandas.read_pickle(sys.argv[1]); "
        "print(model.predict_risk(X, 1).shape, 'torch' in sys.modules); "
        "sys.modules['torch'] = None; recidia.model('deepsurv')"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path / "model"], capture_output=True, text=True)
    assert done.stdout.strip() == "(50, 1) False"
    assert "pip install torch" in done.stderr
