"""The steps between fitting and the report, with their progress shown and the figures drawn on several cores."""

import multiprocessing
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from pathlib import Path

import joblib

from recidia.cli.output import progress_bar
from recidia.errors import RecidiaError
from recidia.evaluation.contributions import prepare_reporters
from recidia.report.writing import write_report
from recidia.result import Result
from recidia.specs import DiagnosticSpec

_MOST_DRAWING_AT_ONCE = 4
# Forked processes inherit these, which hold the whole study and so could not be sent to them cheaply.
_drawings: Sequence[Callable[[], str]] = ()


def audit_and_report(result: Result, path: Path, jobs: int) -> None:
    specs = [choice.spec for choice in result.evaluation.settings.diagnostics]
    tables = [spec.tables[0] for spec in specs if isinstance(spec, DiagnosticSpec) and spec.tables]
    with progress_bar("Auditing") as progress:
        prepare_reporters(result.evaluation, result.fits)
        for done, name in enumerate(tables):
            progress(done, len(tables))
            with suppress(RecidiaError):  # it does not apply, or the findings will say why it failed
                result.table(name)
        progress(len(tables), len(tables))
    with progress_bar("Explaining") as progress:
        progress(0, 1)
        result.table("findings")
        progress(1, 1)
    write_report([result], path, partial(_drawn, jobs))


def _drawn(jobs: int, drawings: Sequence[Callable[[], str]]) -> Iterator[str]:
    """A new process would spend longer on its imports than on drawing, so only a forked one can help."""
    global _drawings
    _drawings, cores = drawings, min(joblib.effective_n_jobs(jobs), _MOST_DRAWING_AT_ONCE)
    with ExitStack() as stack:
        parts: Iterator[str] = map(_draw, range(len(drawings)))
        if cores > 1 and sys.platform == "linux":
            import_module("recidia.report.canvas")
            pool = ProcessPoolExecutor(cores, multiprocessing.get_context("fork"))
            stack.callback(pool.shutdown, cancel_futures=True)
            with warnings.catch_warnings(
                action="ignore", category=DeprecationWarning
            ):  # of idle library threads
                parts = pool.map(_draw, range(len(drawings)))
        progress = stack.enter_context(progress_bar("Drawing"))
        for done, part in enumerate(parts, start=1):
            progress(done, len(drawings))
            yield part


def _draw(number: int) -> str:
    return _drawings[number]()
