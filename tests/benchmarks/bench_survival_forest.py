"""The survival forest against scikit-survival's, both with 15 rows or more in a leaf."""

import pickle

import numpy as np

import recidia as rc
from tests.benchmarks import survival_data as cohorts
from tests.benchmarks.harness import Row, seconds, speedup
from tests.benchmarks.survival_data import parts, peer


def fit(X, y, trees):
    return rc.model("survival_forest", n_estimators=trees, min_samples_leaf=15, random_state=0).fit(X, y)


def gains(frame):
    """Our held-out concordance and integrated Brier score, less the peer's."""
    X, y, new, new_y = cohorts.halves(frame)
    times = np.quantile(y["time"][y["event"] == 1], np.linspace(0.1, 0.9, 17))
    ours, theirs = fit(X, y, 100), peer("forest_predictions", frame, *times)
    concordance, brier = rc.metric("concordance"), rc.metric("integrated_brier")
    return (
        ours.score(new, new_y) - concordance(new_y, theirs["score"]),
        brier(new_y, ours.predict_risk(new, times), horizons=times)
        - brier(new_y, theirs["risk"], horizons=times),
    )


def measure(data):
    small = cohorts.look_alike()
    size, theirs = len(pickle.dumps(fit(*parts(small), 100))), peer("forest_speed", small, 100)
    ours = seconds(lambda: fit(*parts(small), 100), 5)
    yield speedup("Forest, 3,068 × 4, 100 trees", ours, theirs["seconds"], "scikit-survival", 20)
    sizes = f"{size / 1e6:.2g} MB; scikit-survival {theirs['bytes'] / 1e6:.0f} MB"
    yield Row("Forest, 3,068 × 4, times smaller", theirs["bytes"] / size, 20, detail=sizes)

    large = cohorts.simulated(25_000, 30, days=True)
    ours, theirs = seconds(lambda: fit(*parts(large), 50), 2) / 50, peer("forest_speed", large, 1)
    yield speedup("Forest, 25,000 × 30, per tree", ours, theirs["seconds"], "scikit-survival", 100)

    own_splits = {"recid": cohorts.north_carolina(), "look-alike": small}
    sets = cohorts.published(data) | {name: cohorts.with_split(frame) for name, frame in own_splits.items()}
    concordance, brier = np.mean([gains(frame) for frame in sets.values()], axis=0)
    over = f"mean over {', '.join(sets)}"
    yield Row("Forest, concordance less scikit-survival's", concordance, -0.005, "", detail=over)
    yield Row("Forest, integrated Brier less scikit-survival's", brier, 0.002, "", at_most=True, detail=over)
