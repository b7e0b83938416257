"""`recidia predict` on a million rows, beside pandas reading the same input and writing the same output."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import recidia as rc
from tests.benchmarks.cohorts import agency_file
from tests.benchmarks.harness import Row, seconds

PANDAS = """
import sys, numpy, pandas
frame = pandas.read_csv(sys.argv[1])
risks = numpy.random.default_rng(0).random((int(sys.argv[3]), len(frame)))
pandas.DataFrame({"id": frame["id"], **dict(enumerate(risks))}).to_csv(sys.argv[2], index=False)
"""


def process_seconds(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 2, time.perf_counter)


def measure(data):
    frame, features = agency_file(1_000_000)
    with tempfile.TemporaryDirectory() as name:
        people, model, out = (Path(name) / file for file in ("people.csv", "model.recidia", "risks.csv"))
        frame.to_csv(people, index=False)
        for name, timing in (("logistic", {}), ("cox", {"time": "days", "horizons": [365, 730]})):
            cohort = rc.Dataset(
                frame[:20_000], outcome=rc.Outcome(event="arrest", **timing), features=features, id="id"
            )
            rc.Experiment(cohort, models=[name], validation=rc.Validation(folds=2)).run().save(
                model, model=name
            )
            ours = process_seconds("-m", "recidia", "predict", model, people, "--out", out, "--force")
            peer = process_seconds("-c", PANDAS, people, out, len(cohort.horizons) or 1)
            detail = f"{ours:.1f} s; pandas {peer:.1f} s, whole processes"
            yield Row(
                f"Predict 1,000,000 × 30, {name}, time over pandas'",
                ours / peer,
                2,
                at_most=True,
                detail=detail,
            )
