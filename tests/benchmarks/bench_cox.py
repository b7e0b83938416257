"""Cox regression and concordance, against `survival` and lifelines."""

import numpy as np

import recidia as rc
from tests.benchmarks.harness import seconds, speedup
from tests.benchmarks.survival_data import look_alike, parts, peer, simulated


def cox(work, frame, repeats, over_lifelines):
    X, y = parts(frame)
    model = rc.model("cox").fit(X, y)
    ours, theirs = seconds(lambda: rc.model("cox").fit(X, y), repeats), peer("cox", frame, repeats)
    np.testing.assert_allclose(model.coef_, theirs["coefficients"], atol=1e-5)
    yield speedup(work, ours, theirs["frame"], "survival, given the same frame,", 2)
    yield speedup(work, ours, theirs["arrays"], "survival, given bare arrays,", 2)
    yield speedup(work, ours, theirs["lifelines"], "lifelines", over_lifelines)


def measure(data):
    yield from cox("Cox, 3,068 × 4", look_alike(), 50, 30)
    yield from cox("Cox, 100,000 × 30", simulated(100_000, 30, days=True), 3, 5)

    frame = simulated(100_000, 2)
    X, y = parts(frame)
    theirs = peer("concordance", frame)
    np.testing.assert_allclose(rc.metric("concordance")(y, X["x0"]), theirs["value"], atol=1e-9)
    ours = seconds(lambda: rc.metric("concordance")(y, X["x0"]), 5)
    yield speedup("Concordance, 100,000", ours, theirs["survival"], "survival", 4)
    yield speedup("Concordance, 100,000", ours, theirs["lifelines"], "lifelines", 20)
