"""Where tasks run: in this process while that is quicker, and otherwise wherever joblib is configured to."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from copy import copy
from time import perf_counter
from typing import TypeVar

from joblib import Parallel, delayed, effective_n_jobs, parallel_config
from joblib.parallel import LokyBackend, get_active_backend

from recidia.errors import RecidiaError
from recidia.evaluation.tasks import Task, Work, forget_fold

T = TypeVar("T")
EVERY_CORE = -1
# A worker spends about this long importing its libraries before it does anything useful.
_SECONDS_TO_START = 3.5
_CELLS_THAT_REPAY_WORKERS = 2_000_000


class Workers:
    """Runs one study's tasks. Asked for every core, it starts processes only once they would save time."""

    def __init__(self, jobs: int | None) -> None:
        self._jobs, self._started = jobs, False
        self._seconds: dict[tuple[str, str], list[float]] = {}
        self._sent: dict[str, object] = {}

    def map(
        self,
        function: Callable[[Work, Task], T],
        work: Work,
        tasks: list[Task],
        wanted: Callable[[Task], bool] = bool,
    ) -> Iterator[T]:
        """Results in any order. `wanted` is asked just before a task is handed out."""
        backend, configured = get_active_backend()
        jobs, is_local = configured if self._jobs is None else self._jobs, isinstance(backend, LokyBackend)
        try:
            done = 0
            while done < len(tasks) and (
                len(tasks) == 1 or (is_local and self._stays_here(work, tasks, done, jobs))
            ):
                if wanted(task := tasks[done]):
                    start, result = perf_counter(), function(work, task)
                    self._seconds.setdefault(task.candidate.key, []).append(perf_counter() - start)
                    yield result
                done += 1
            if done < len(tasks):
                forget_fold()
                self._started = True
                yield from self._elsewhere(function, work, filter(wanted, tasks[done:]), jobs)
        except BrokenExecutor as error:
            raise RecidiaError(
                "A worker process died, most often for lack of memory. Run again with fewer jobs."
            ) from error
        finally:
            forget_fold()

    def _stays_here(self, work: Work, tasks: list[Task], done: int, jobs: int | None) -> bool:
        cores = effective_n_jobs(jobs)
        if (
            cores == 1
            or jobs != EVERY_CORE
            or self._started
            or work.rows.frame.size > _CELLS_THAT_REPAY_WORKERS
        ):
            return bool(cores == 1)
        # A candidate's first task also pays for imports, so it counts only for what exceeds any import.
        typical = {
            key: min(seconds[1:], default=max(seconds[0] - _SECONDS_TO_START / 2, 0))
            for key, seconds in self._seconds.items()
        }
        remaining = sum(typical.get(task.candidate.key, 0) for task in tasks[done : done + 1000])
        return bool(remaining * (1 - 1 / cores) < _SECONDS_TO_START)

    def _elsewhere(
        self, function: Callable[[Work, Task], T], work: Work, tasks: Iterable[Task], jobs: int | None
    ) -> Iterator[T]:
        backend = get_active_backend()[0]
        local = {"backend": "loky", "inner_max_num_threads": 1} if isinstance(backend, LokyBackend) else {}
        with parallel_config(**local):
            parallel = Parallel(
                jobs, return_as="generator_unordered" if backend.supports_return_generator else "list"
            )
        if (cluster := getattr(backend, "client", None)) and work.token not in self._sent:
            # Dask keeps one copy on each worker, and unlike scattered data, this outlives their deaths.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                self._sent[work.token] = cluster.submit(copy, work, pure=False)
        yield from parallel(delayed(function)(self._sent.get(work.token, work), task) for task in tasks)
