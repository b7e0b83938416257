"""The survival forest against scikit-survival's and comprisk's, all with 15 rows or more in a leaf."""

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


def speed(shape, frame):
    X, y = parts(frame)
    ours, theirs = seconds(lambda: fit(X, y, 100), 5), peer("forest_speed", frame, 100)["seconds"]
    return speedup(f"Forest, {len(X):,} × {X.shape[1]}, {shape}", ours, theirs, "scikit-survival", 20)


def competing(shape, frame):
    """With 50 trees, fitted on 20,000 rows and judged on the other 5,000."""
    frame = cohorts.with_split(frame)
    X, y, new, new_y = cohorts.halves(frame)
    times = np.quantile(y["time"][y["event"] == 1], np.linspace(0.1, 0.9, 9), method="higher")
    ours, theirs = seconds(lambda: fit(X, y, 50), 2), peer("competing_forest", frame, *times)
    work, brier = (
        f"Forest with competing events, {len(X):,} × {X.shape[1]}, {shape}",
        rc.metric("integrated_brier"),
    )
    yield speedup(work, ours, theirs["seconds"], "comprisk", 10)
    risks = fit(X, y, 50).predict_risk(new, times), theirs["risk"]
    gap = np.subtract(*(brier(new_y, risk, horizons=times) for risk in risks))
    yield Row(f"{work}, integrated Brier less comprisk's", gap, 0.002, "", at_most=True)


def measure(data):
    tumours, chains = cohorts.set_aside(25_000)
    yield speed("real, in months", cohorts.prison_records(4000))
    yield speed("set aside", tumours[:4000])
    yield from competing("simulated", cohorts.with_competitor(cohorts.simulated(25_000, 20, days=True)))
    yield from competing("set aside", chains)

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
