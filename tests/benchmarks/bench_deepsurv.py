"""DeepSurv: the paper's network against pycox, and the defaults against published concordances."""

import numpy as np

import recidia as rc
from tests.benchmarks import survival_data as cohorts
from tests.benchmarks.harness import Row, seconds, speedup

SEEDS = 5
EPOCHS = 20
PUBLISHED = {"metabric": 0.643, "gbsg": 0.668}


def over_seeds(frame, **options):
    """The mean seconds of a fit, and the mean held-out concordance."""
    X, y, new, new_y = cohorts.halves(frame)
    models = [rc.model("deepsurv", random_state=seed, **options) for seed in range(SEEDS)]
    took = seconds(lambda: [model.fit(X, y) for model in models], 1)
    return took / SEEDS, np.mean([model.score(new, new_y) for model in models])


def measure(data):
    for name, frame in cohorts.published(data).items():
        yield Row(f"DeepSurv, concordance on {name}", over_seeds(frame)[1], PUBLISHED[name] - 0.005, "")

    bent = cohorts.with_split(cohorts.simulated(3000, 10, bent=True, seed=1))
    X, y, new, new_y = cohorts.halves(bent)
    gain = over_seeds(bent)[1] - rc.model("cox").fit(X, y).score(new, new_y)
    yield Row("DeepSurv, concordance over Cox on a non-linear hazard", gain, 0.05, "")

    frame = cohorts.with_split(cohorts.look_alike())
    (ours, concordance), theirs = (
        over_seeds(frame, preset="paper"),
        cohorts.peer("deepsurv", frame, SEEDS, EPOCHS),
    )
    row = speedup("DeepSurv, 2,454 × 4, 4 × 256, each to its early stop", ours, theirs["seconds"], "pycox", 2)
    fixed = rc.model("deepsurv", preset="paper", patience=0, max_epochs=EPOCHS)
    epoch = seconds(lambda: fixed.fit(*cohorts.halves(frame)[:2]), 1) / EPOCHS
    row.detail += f"; an epoch {epoch * 1e3:.0f} ms against {theirs['fixed'] / EPOCHS * 1e3:.0f} ms"
    yield row
    gap = concordance - theirs["concordance"]
    yield Row("DeepSurv, concordance less pycox's", gap, -0.002, "", detail=f"ours {concordance:.4f}")
