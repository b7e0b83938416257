"""Cox, the survival forest and every metric at 100,000 and at 1,000,000 rows. It takes about two minutes."""

import resource
import sys
from functools import partial

import numpy as np

import recidia as rc
from recidia_plugins.metrics import recidia_metrics
from tests.benchmarks.harness import Row, seconds
from tests.benchmarks.survival_data import parts, simulated

TIMES = np.linspace(0.1, 1, 10)


def timings(rows, repeats):
    X, y = parts(simulated(rows, 30))
    took = {}
    for name, runs in (("survival_forest", 1), ("cox", repeats)):
        model = rc.model(name)
        took[f"{name}, fit"] = seconds(partial(model.fit, X, y), runs)
        took[f"{name}, predict"] = seconds(partial(model.predict_risk, X, TIMES), runs)
    risks = model.predict_risk(X, TIMES)
    for spec in recidia_metrics():
        prediction = risks if "curves" in spec.needs else risks[:, -1].copy()
        took[spec.name] = seconds(
            partial(rc.metric(spec.name), y, prediction, horizon=1, horizons=TIMES), repeats
        )
    return took


def measure(data):
    timings(1000, 1)  # compiles
    small, large = timings(100_000, 5), timings(1_000_000, 2)
    for work, took in large.items():
        yield Row(f"Ten times the rows: {work}", took / small[work], 15, at_most=True, detail=f"{took:.3g} s")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    yield Row("Survival at 1,000,000 × 30, peak memory", peak, 8, " GB", at_most=True)
