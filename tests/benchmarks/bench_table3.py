"""Repeated holdouts of the simulated convictions: 100 splits and three models. It takes about two minutes.

The peers run a few splits, and their time is scaled up. They give concordance only, where the experiment gives
every default metric with its interval.
"""

import time

import recidia as rc
from tests.benchmarks.harness import Row, speedup
from tests.benchmarks.survival_data import look_alike, parts, peer

SPLITS = 100
PEER_SPLITS = 4


def measure(data):
    frame = look_alike()
    models = [
        "cox",
        rc.use("survival_forest", n_estimators=100, min_samples_leaf=15),
        rc.use("deepsurv", preset="paper"),
    ]
    outcome = rc.Outcome(event="event", time="time", horizons=[1.096, 3.652])
    start = time.process_time()
    result = rc.Experiment(
        rc.Dataset(frame, outcome=outcome, features=rc.Features(numeric=list(parts(frame)[0]))),
        encoders=["none"],
        models=models,
        explainers=[],
        validation=rc.Validation(scheme="holdout", test_size=0.2, repeats=SPLITS),
        seed=0,
    ).run(jobs=1)
    train, test = (
        table[table["metric"] == "concordance"].set_index("model")["estimate"]
        for table in (result.train_metrics, result.metrics)
    )
    ours, theirs = time.process_time() - start, peer("table3", frame, PEER_SPLITS)
    yield speedup("Table 3", ours, theirs["seconds"] * SPLITS, f"peers (scaled from {PEER_SPLITS} splits)", 3)
    for choice, (peer_train, peer_test) in zip(map(rc.Use.of, models), theirs["concordance"], strict=True):
        detail = (
            f"training {train[choice.label]:.3f}; peer {peer_train:.3f} and {peer_test:.3f} on its own splits"
        )
        # The mean of a few splits is uncertain by about 0.007.
        yield Row(
            f"Table 3, test concordance of {choice.name}",
            test[choice.label],
            peer_test - 0.015,
            "",
            detail=detail,
        )
