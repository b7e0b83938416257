"""Hands tasks to joblib, wherever it is configured to run them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np
import pandas as pd
from attrs import frozen
from joblib import Parallel, delayed, parallel_config
from joblib.parallel import LokyBackend, get_active_backend

from recidia.cohort.dataset import Dataset
from recidia.errors import RecidiaError
from recidia.estimators.predictor import Predictor
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.checkpoints import Checkpoints
from recidia.evaluation.settings import Settings
from recidia.evaluation.splits import Split, Validation
from recidia.evaluation.tasks import Done, Failed, Task, Work, fit_split, forget_fold, predict_split
from recidia.evaluation.training import Rows
from recidia.specs import Spec

Progress = Callable[[int, int], None]
T = TypeVar("T")


@frozen(eq=False)
class Runner:
    """Fits candidates on one study's splits. `columns` are those that may predict the length of follow-up."""

    data: Dataset
    columns: pd.DataFrame
    validation: Validation
    splits: Sequence[Split]
    settings: Settings
    script_specs: tuple[Spec, ...]
    jobs: int | None

    def cross_validate(
        self,
        candidates: Sequence[Candidate],
        checkpoints: Checkpoints | None = None,
        progress: Progress | None = None,
    ) -> dict[Candidate, list[Done] | Failed]:
        """Each candidate's finished tasks in split order, or else why it failed."""
        work = self._work(candidates)
        tasks = [
            Task(work, n, split, candidate) for n, split in enumerate(self.splits) for candidate in candidates
        ]
        done = {task.key: kept for task in tasks if checkpoints and (kept := checkpoints.load(task.key))}
        failed: dict[tuple[str, ...], Failed] = {}
        # Read lazily, so that a failed candidate's later splits are not tried.
        waiting = (task for task in tasks if task.key not in done and task.candidate.key not in failed)

        def report() -> None:
            if progress:
                progress(
                    sum(key[1:] not in failed for key in done) + len(failed) * len(self.splits), len(tasks)
                )

        report()
        for key, result in self._map(predict_split, waiting, self.jobs):
            if isinstance(result, Failed):
                failed.setdefault(key[1:], result)
            else:
                done[key] = result
                if checkpoints:
                    checkpoints.save(key, result)
            report()
        return {
            c: failed.get(c.key) or [done[n, *c.key] for n in range(len(self.splits))] for c in candidates
        }

    def fit(self, candidates: Sequence[Candidate], split: int | None = None) -> list[Predictor | Failed]:
        """Fit on one split's training rows or, by default, on all that the final model may use."""
        if split is None:
            rows, observed = self.validation.refit(self.data)
            number, chosen = len(self.splits), Split(rows, np.arange(0), 0, observed)
        else:
            number, chosen = split, self.splits[split]
        work = self._work(candidates)
        tasks = [Task(work, number, chosen, candidate) for candidate in candidates]
        fitted = dict(self._map(fit_split, tasks, self.jobs if len(tasks) > 1 else 1))
        return [fitted[task.key] for task in tasks]

    def unsplit(self, instruments: Sequence[Candidate]) -> dict[Candidate, Done]:
        """Each one's predictions for every row, from one fit."""
        rows, observed = self.validation.refit(self.data)
        work, split = self._work(instruments), Split(rows, np.arange(len(self.data)), 0, observed)
        done = dict(
            self._map(predict_split, [Task(work, len(self.splits), split, c) for c in instruments], 1)
        )
        return {c: task for c in instruments if isinstance(task := done[len(self.splits), *c.key], Done)}

    def _work(self, candidates: Sequence[Candidate]) -> Work:
        frame = self.columns
        if absent := dict.fromkeys(name for c in candidates for name in c.columns() if name not in frame):
            frame = pd.concat([frame, self.data.columns(absent)], axis=1)
        return Work(uuid4().hex, Rows(frame, self.data.observed), self.settings, self.script_specs)

    def _map(self, function: Callable[[Task], T], tasks: Iterable[Task], jobs: int | None) -> Iterator[T]:
        backend, configured_jobs = get_active_backend()
        jobs = configured_jobs if jobs is None else jobs
        local: dict[str, Any] = {"backend": "loky", "inner_max_num_threads": 1}
        try:
            with parallel_config(**(local if isinstance(backend, LokyBackend) else {})):
                mode = "generator_unordered" if backend.supports_return_generator else "list"
                parallel = Parallel(n_jobs=jobs, return_as=mode)
            yield from parallel(delayed(function)(task) for task in tasks)
        except BrokenExecutor as error:
            raise RecidiaError(
                "A worker process died, most often for lack of memory. Run again with fewer jobs."
            ) from error
        finally:
            forget_fold()
