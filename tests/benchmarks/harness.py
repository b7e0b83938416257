"""What the benchmarks share. Each `bench_*.py` defines `measure(data)`, which yields `Row`s."""

import json
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Row:
    """One target. It is met when `value` is at least `target`, or at most if `at_most` is set."""

    work: str
    value: float
    target: float
    unit: str = "×"
    at_most: bool = False
    detail: str = ""

    @property
    def met(self):
        return bool(self.value <= self.target if self.at_most else self.value >= self.target)


def speedup(work, ours, peer, peer_name, target):
    """The row for two times in seconds."""
    return Row(work, peer / ours, target, detail=f"{ours:.3g} s; {peer_name} {peer:.3g} s")


def seconds(work, repeats=3, clock=time.process_time):
    """The best time of a few calls. Benchmarks run on one thread, so processor time is the default."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def in_peer_environment(script, *arguments):
    """Run `peers/<script>` where scikit-survival and pycox live. It prints JSON on its last line."""
    python = os.environ.get("RECIDIA_PEER_PYTHON", Path(__file__).parents[2] / ".venv-peers/bin/python")
    command = [python, Path(__file__).parent / "peers" / script, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(done.stdout.splitlines()[-1])
