"""Times every component and command over sizes and shapes: `python -m tests.benchmarks.sweep --help`.

It has no targets. It prints Markdown tables of seconds, in which to look for gaps.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

import recidia as rc
from recidia.registry import default_registry
from tests.benchmarks.cohorts import SHAPES, agency_file
from tests.benchmarks.harness import seconds

HORIZON = 730
OPTIONS = {"score": {"column": "o0"}}
SCORED_ROWS = 20_000
EXPLAINED_ROWS = 100


def dataset(rows, shape):
    frame, features = agency_file(rows, shape, seed=1)
    return rc.Dataset(frame, rc.Outcome(event="arrest", time="days", horizons=[HORIZON]), features)


def component_work(spec, data):
    """Fit on every row and use the result; None for a metric, which `bench_scale` times."""
    X, event, options = data.X, data.observed.event, OPTIONS.get(spec.name, {})
    if spec.kind == "encoder":
        return lambda: rc.encoder(spec.name).fit_transform(X, event)
    if spec.kind == "explainer":
        model, extra = rc.model("logistic").fit(X, event), {"vary": "n0"} if spec.name == "what_if" else {}
        outcome = {"y": event[:SCORED_ROWS]} if spec.name == "permutation" else {}
        rows = X[: SCORED_ROWS if outcome else EXPLAINED_ROWS]
        return lambda: rc.explainer(spec.name, **extra).explain(model, rows, background=X[:100], **outcome)
    if "binary" in spec.outcomes:
        return lambda: rc.model(spec.name, **options).fit(X, event).predict_proba(X[:SCORED_ROWS])
    return lambda: rc.model(spec.name, **options).fit(X, data.y).predict_risk(X[:SCORED_ROWS], [HORIZON])


def components(shape, sizes, names, patience):
    entries = default_registry().entries
    specs = [e.spec for e in entries if e.spec.kind != "metric" and (not names or e.spec.name in names)]
    cohorts = {rows: dataset(rows, shape) for rows in sizes}
    for spec in specs:
        cells, rate = [], 0
        for rows, data in cohorts.items():
            if rate * rows > patience:
                cells.append("not run")
                continue
            try:
                work = component_work(spec, data)
                taken = seconds(work, 1 if cells else 2)  # the first call imports and compiles
            except rc.RecidiaError as error:
                print(f"{spec.name}, {rows:,} rows: {error}", file=sys.stderr)
                cells.append("refused")
            else:
                cells.append(f"{taken:.2g}" if taken < 10 else f"{taken:.0f}")
                rate = taken / rows if rows >= 100_000 else 0
        yield f"`{spec.name}`", cells


def write_study(folder, rows, shape, survival):
    frame, features = agency_file(rows, shape, seed=1)
    frame.to_csv(folder / "cases.csv", index=False)
    numeric, nominal = (json.dumps(list(names)) for names in (features.numeric, features.nominal))
    ordinal = json.dumps([name for name in frame if name[0] == "o"])
    (folder / "study.toml").write_text(
        '[data]\npath = "cases.csv"\nid = "id"\ngroups = ["c1"]\n[outcome]\nevent = "arrest"\n'
        + f'time = "days"\nhorizons = [{HORIZON}]\n' * survival
        + f"[features]\nnumeric = {numeric}\nnominal = {nominal}\n"
        f"scales = [{{ columns = {ordinal}, levels = [1, 2, 3, 4, 5, 6, 7] }}]\n"
    )


def command_cell(line, folder):
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "recidia", *line.split(), "--force"], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    return "failed" if status else f"{time.perf_counter() - start:.1f} ({usage.ru_maxrss / 1e6:.1f} GB)"


def commands(shape, sizes):
    """Default studies on every core. The memory is that of the largest process."""
    cells = {}
    for rows in sizes:
        for kind in ("yes/no", "survival"):
            with tempfile.TemporaryDirectory() as name:
                write_study(Path(name), rows, shape, kind == "survival")
                lines = ["run study.toml", "predict results/model.recidia cases.csv --out risks.csv"]
                if kind == "survival":
                    lines += ["validate results/model.recidia cases.csv", "init cases.csv --event arrest"]
                for line in lines:
                    cells.setdefault(f"`{line.split()[0]}`, {kind}", []).append(command_cell(line, name))
    return cells.items()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="components, or `commands`; every component by default")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["plain"])
    parser.add_argument("--sizes", nargs="+", type=int, default=[109, 3_068, 100_000, 1_000_000])
    parser.add_argument("--patience", type=float, default=300, help="skip what would take more seconds")
    given = parser.parse_args()
    warnings.simplefilter("ignore", rc.RecidiaWarning)
    for shape in given.shapes:
        print(f"\n| {shape} |", *(f"{rows:,} |" for rows in given.sizes))
        print("|---" * (len(given.sizes) + 1) + "|")
        with threadpool_limits(1):
            if given.names == ["commands"]:
                table = commands(shape, given.sizes)
            else:
                table = components(shape, given.sizes, given.names, given.patience)
            for name, cells in table:
                print(f"| {name} |", *(f"{cell} |" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
