"""How the time to build a landmark cohort grows with the number of slices."""

from functools import partial

import numpy as np
import pandas as pd

import recidia as rc
from tests.benchmarks.harness import Row, seconds

FEATURES = [f"x{number}" for number in range(10)]


def slices(rows):
    """Simulated monthly slices, ten for each person, with some gaps and in no order."""
    random = np.random.default_rng(0)
    entry = np.arange(rows) % 10 * 30
    frame = pd.DataFrame(random.normal(size=(rows, len(FEATURES))), columns=FEATURES).assign(
        id=np.arange(rows) // 10,
        entry=entry,
        time=entry + random.choice([30, 25], rows, p=[0.9, 0.1]),
        event=random.random(rows) < 0.04,
    )
    return frame.sample(frac=1, random_state=0)


def measure(data):
    frames = slices(100_000), slices(1_000_000)
    for landmarks in ([0, 90, 180], "each"):
        outcome = rc.Outcome("event", time="time", entry="entry", landmarks=landmarks, horizons=60)
        build = partial(rc.Dataset, outcome=outcome, features=rc.Features(FEATURES), id="id")
        small, large = (seconds(partial(build, frame), repeats=2) for frame in frames)
        work = f"Landmarks {landmarks}: 1,000,000 slices against 100,000"
        yield Row(work, large / small, 15, at_most=True, detail=f"{large:.2f} s; {small:.2f} s")
