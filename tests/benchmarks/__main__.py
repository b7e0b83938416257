"""Runs benchmarks, each in a process of its own: `python -m tests.benchmarks [NAME ...] [--data DIR]`."""

import argparse
import importlib
import os
import resource
import subprocess
import sys
from pathlib import Path

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1"
)


def run_here(name, data):
    missed = False
    for row in importlib.import_module(f"tests.benchmarks.bench_{name}").measure(data):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        target = f"{'≤' if row.at_most else '≥'} {row.target:g}{row.unit}"
        verdict = "met " if row.met else "MISS"
        print(
            f"{verdict} {row.work}: {row.value:.4g}{row.unit} (target {target}) {row.detail} [peak {peak:.1f} GB]",
            flush=True,
        )
        missed |= not row.met
    return missed


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=f"Benchmarks: {', '.join(known)}")
    parser.add_argument("names", nargs="*", default=known)
    parser.add_argument("--data", type=Path, help="folder of public data sets; without it they are skipped")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.here:
        return run_here(arguments.names[0], arguments.data)
    data = ["--data", str(arguments.data)] if arguments.data else []
    command = [sys.executable, "-m", "tests.benchmarks", "--here", *data]
    failed = [
        name for name in arguments.names if subprocess.call([*command, name], env=os.environ | ONE_THREAD)
    ]
    if failed:
        print(f"Missed a target or failed: {', '.join(failed)}")
    return bool(failed)


sys.exit(int(main()))
