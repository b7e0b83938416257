"""Times an agency's jobs through each interface: `python -m tests.benchmarks.sweep_jobs [JOB ...] [--sizes ROWS ...]`.

Each cell has processor seconds for the component's fit, for `Experiment.run` with its metrics, and for `recidia run`.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import warnings
from importlib.resources import files
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import recidia as rc
from recidia.data.agency import agency_tables
from tests.benchmarks.bench_commands import write_study
from tests.benchmarks.cohorts import agency_file
from tests.benchmarks.harness import seconds

TIMED = 'time = "days"\nhorizons = [365]\n'
COMPETING = f"{TIMED}positive = 1\nnegative = 0\ncompeting = 2"
# By job: the model, and what it adds to [data] and to [outcome].
JOBS = {
    "landmarks": ({"name": "cox"}, "", f'{TIMED}entry = "entry"\nlandmarks = [0, 100]'),
    "competing": ({"name": "cox"}, "", COMPETING),
    "fine_gray": ({"name": "fine_gray"}, "", COMPETING),
    "weights": ({"name": "logistic"}, 'weight = "weight"', ""),
    "terms": (
        {"name": "cox", "strata": ["c0"], "splines": ["n0"], "interactions": [["n1", "n2"]]},
        "",
        TIMED,
    ),
    "instrument": ({"name": "score", "column": "o0", "cutoffs": [5]}, "", TIMED),
    "scorecard": ({"name": "scorecard"}, "", ""),
    "records": ({"name": "cox"}, "", ""),
}
LATER = {
    "`run --word`": "run study.toml --word --out word --jobs 1",
    "`update`": "update results/model.recidia later.csv --out updated.recidia",
    "`explain`": "explain results/model.recidia later.csv --row 1 --out person.html",
    "`form`": "form results/model.recidia --out form.html",
}


def write(job, rows, folder):
    if job == "records":
        for name, frame in agency_tables(people=rows).items():
            frame.to_csv(folder / f"{name}.csv", index=False)
        (folder / "study.toml").write_text(
            (files("recidia") / "demo/simulated-agency.toml").read_text("utf-8")
        )
        return
    (model, data, outcome), random = JOBS[job], np.random.default_rng(0)
    frame = agency_file(rows, seed=2)[0].filter(regex=r"^(id|days|arrest|[noc][012])$")
    if job == "landmarks":
        frame["id"], later = np.arange(rows) // 2, np.arange(rows) % 2
        frame = frame.assign(
            entry=100 * later, days=100 + later * frame["days"], arrest=frame["arrest"] * later
        )
    if outcome == COMPETING:
        frame["arrest"] += 2 * (frame["arrest"] == 0) * (random.random(rows) < 0.2)
    if job == "weights":
        frame["weight"] = random.uniform(1, 5, rows)
    options = ", ".join(f"{key} = {value!r}" for key, value in model.items())
    columns = ([f"{kind}{i}" for i in range(3)] for kind in "nco")
    top = (
        f"models = [{{ {options} }}]\nvalidation = {{ folds = 3 }}\n"
        + 'risk_levels = 3\nselect = "scorecard"' * (job == "scorecard")
    )
    write_study(folder, frame, *columns, top=top, data=f'groups = ["c1"]\n{data}', outcome=outcome)


def command(line, folder):
    process = subprocess.Popen(
        [sys.executable, "-m", "recidia", *line.split()],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    said = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert not status, said.decode()
    return usage.ru_utime + usage.ru_stime


def timed(job, rows):
    with tempfile.TemporaryDirectory() as name:
        write(job, rows, folder := Path(name))
        study, options = rc.Study.read(folder / "study.toml"), dict(JOBS[job][0])
        data, model = study.dataset(), rc.model(options.pop("name"), **options)
        rows_of, repeats = data.slices or data, 2 if rows < 10_000 else 1
        fit = study.dataset if job == "records" else lambda: model.fit(rows_of.X, rows_of.observed)
        times = [seconds(fit, repeats), seconds(lambda: study.experiment().run(1).metrics, repeats)]
        yield job, " / ".join(f"{time:.3g}" for time in [*times, command("run study.toml --jobs 1", folder)])
        if job == "scorecard":
            agency_file(rows, seed=3)[0].assign(id=np.arange(rows) + rows).to_csv(
                folder / "later.csv", index=False
            )
            yield from ((label, f"{command(line, folder):.3g}") for label, line in LATER.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--sizes", nargs="+", type=int, default=[109, 100_000, 1_000_000])
    given = parser.parse_args()
    warnings.simplefilter("ignore", rc.RecidiaWarning)
    with threadpool_limits(1):
        for rows in given.sizes:
            for job in given.jobs:
                for label, cell in timed(job, rows):
                    print(f"{label}, {rows:,} rows: {cell}", flush=True)


if __name__ == "__main__":
    main()
