"""What users wait for: a default `recidia run` as a whole process, on every core."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from tests.benchmarks.cohorts import agency_file
from tests.benchmarks.harness import Row

AS_A_USER = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}


def waited(*arguments):
    """Seconds on the clock, and the most gigabytes that the command and its workers held together."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *map(str, arguments)], env=AS_A_USER, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            process.wait(0.02 if time.perf_counter() - start < 10 else 0.5)
        except psutil.TimeoutExpired:
            try:
                family = [process, *process.children(recursive=True)] * (time.perf_counter() - start > 10)
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            except psutil.Error:
                continue
    assert not process.returncode, arguments
    return time.perf_counter() - start, peak / 1e9


def write_study(folder, frame, numeric, nominal=(), ordinal=(), top="", data="", outcome=""):
    frame.to_csv(folder / "data.csv", index=False)
    (folder / "study.toml").write_text(
        f'{top}\n[data]\npath = "data.csv"\nid = "id"\n{data}\n[outcome]\nevent = "arrest"\n{outcome}\n[features]\n'
        f"numeric = {json.dumps(list(numeric))}\nnominal = {json.dumps(list(nominal))}\n"
        f"ordinal = {json.dumps(list(ordinal))}\n"
    )
    return folder / "study.toml"


def agency_study(folder, rows, each=10, seed=0, **keys):
    frame = agency_file(rows, seed=seed)[0]
    columns = ([f"{kind}{i}" for i in range(each)] for kind in "nco")
    return write_study(folder, frame, *columns, data='groups = ["c1"]', **keys)


def many_levels(folder, seed=0):
    frame = agency_file(20_000, seed=seed)[0]
    frame["officer"] = [
        f"officer {code}" for code in np.random.default_rng(seed).integers(4000, size=len(frame))
    ]
    return write_study(folder, frame, ["n0", "n1", "n2", "n3"], ["c1", "c2", "officer"], ["o0", "o1"])


def wide(folder, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(1000, 2000)).round(2)).add_prefix("x")
    frame = X.assign(
        id=range(1000), arrest=(X.iloc[:, :5].sum(axis=1) / 2 + random.logistic(size=1000) > 1) * 1
    )
    return write_study(folder, frame, X.columns)


def run(study, *options):
    return waited("-m", "recidia", "run", study, "--out", study.parent / "out", "--force", *options)


def measure(data):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        imports = min(
            waited("-c", "import pandas, sklearn.linear_model, matplotlib.pyplot")[0] for _ in range(3)
        )
        for kind, outcome in (("yes or no", ""), ("with a time", 'time = "days"\nhorizons = [730]')):
            study = agency_study(folder, 150, each=8, outcome=outcome)
            default, one = (min(run(study, *options)[0] for _ in range(3)) for options in ([], ["--jobs", 1]))
            detail = f"{default:.2f} s; the imports {imports:.2f} s"
            yield Row(f"Default run, 150 × 24, {kind}", default / imports, 2.5, "× the imports", True, detail)
            yield Row(
                f"The same against one job, {kind}", default / one, 1.05, "×", True, f"one job {one:.2f} s"
            )
        yield Row("Default run, 20,000 rows with 4,000 levels", run(many_levels(folder))[0], 15, " s", True)
        yield Row("Default run, 1,000 × 2,000", run(wide(folder))[0], 40, " s", True)
        seconds, memory = run(agency_study(folder, 1_000_000))
        yield Row("Default run, 1,000,000 × 30, yes or no", seconds, 60, " s", True)
        yield Row("Its memory, with the workers'", memory, 4, " GB", True)
