"""Validating an instrument: the time on a million rows, and how often the bias tests are right in simulation."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import recidia as rc
from tests.benchmarks.harness import Row, seconds
from tests.plugins.instruments.helpers import ITEMS, LEVELS, cohort, said, validation

STUDIES = 200
NORMS = {"Low": 0.2, "Medium": 0.35, "High": 0.6}


def validate(frame, timed):
    options = {"risk_levels": LEVELS, "norms": NORMS, "items": ITEMS}
    result = validation(
        frame, timed, {"validation": rc.Validation()}, {"groups": ["group", "region"]}, **options
    )
    with tempfile.TemporaryDirectory() as folder:
        result.report(Path(folder) / "report.html")
    assert not said(result, "part_failed"), said(result, "part_failed")


def skewed(seed, rows=3000):
    """An unbiased count of priors, whose log-odds are curved, and which is much higher in one group."""
    random = np.random.default_rng(seed)
    in_b = random.random(rows) < 0.4
    total = random.poisson(random.gamma(1.5, np.where(in_b, 5, 2)))
    arrest = random.random(rows) < expit(1.1 * np.log1p(total) - 2.5)
    return pd.DataFrame({"total": total, "arrest": arrest, "group": in_b})


def share_biased(make, studies, timed=False):
    alone = {"diagnostics": ["predictive_bias"], "metrics": ["brier"]}
    return 100 * np.mean(
        [bool(said(validation(make(seed), timed, alone), "predictive_bias")) for seed in range(studies)]
    )


def three_groups(seed):
    frame = cohort(2000, seed)
    return frame.assign(group=frame["group"].mask(frame.index % 7 == 0, "C"))


def bias_rows():
    for name, make, timed in (
        ("a straight line, three groups", three_groups, False),
        ("skewed scores with curved log-odds", skewed, False),
        ("censored times", lambda seed: cohort(2000, seed), True),
    ):
        yield Row(
            f"Bias findings for an unbiased instrument: {name}",
            share_biased(make, STUDIES, timed),
            8,
            "%",
            True,
        )
    for name, planted in (("intercept", {"intercept": 0.4}), ("slope", {"slope": 0.15})):
        found = share_biased(lambda seed, planted=planted: cohort(3000, seed, **planted), STUDIES // 4)
        yield Row(f"Planted {name} bias is found, 3,000 people", found, 80, "%")


def million(timed, rows=1_000_000):
    frame = cohort(rows)
    frame = frame.assign(region=frame.index % 4, weeks=np.ceil(7 * frame["weeks"]) / 7)
    took = seconds(lambda: validate(frame, timed), repeats=1)
    kind = "censored times" if timed else "yes or no"
    return Row(f"Validating an instrument, 1,000,000 rows, {kind}", took, 20, "s", True, "with its report")


def measure(data):
    yield from map(million, (False, True))
    yield from bias_rows()
