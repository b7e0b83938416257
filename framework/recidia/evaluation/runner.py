"""Turns a study into tasks, and gathers what they return."""

from collections.abc import Callable, Sequence
from functools import cached_property
from uuid import uuid4

import numpy as np
import pandas as pd
from attrs import define, evolve, field

from recidia.cohort.dataset import Dataset
from recidia.estimators.predictor import Predictor
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.checkpoints import Checkpoints
from recidia.evaluation.settings import Settings
from recidia.evaluation.splits import Split, Validation
from recidia.evaluation.tasks import Done, Failed, Key, Task, Work, fit_split, predict_split
from recidia.evaluation.training import Rows
from recidia.evaluation.workers import Workers
from recidia.specs import Spec

Progress = Callable[[int, int], None]
# Explainers ask for the first splits' fits until they have about this many test rows.
_ROWS_EXPLAINED = 500
_MOST_FITS_KEPT = 10


@define(eq=False, slots=False)
class Runner:
    """Fits candidates on one study's splits. `columns` are those that may predict the length of follow-up."""

    data: Dataset
    columns: pd.DataFrame
    validation: Validation
    splits: Sequence[Split]
    settings: Settings
    script_specs: tuple[Spec, ...]
    workers: Workers
    _kept: dict[Key, Predictor] = field(factory=dict, init=False)

    def cross_validate(
        self,
        candidates: Sequence[Candidate],
        checkpoints: Checkpoints | None = None,
        progress: Progress | None = None,
    ) -> dict[Candidate, list[Done] | Failed]:
        """Each candidate's finished tasks in split order, or else why it failed."""
        tested = np.cumsum([len(split.test) for split in self.splits[:_MOST_FITS_KEPT]])
        last_kept = min(int(np.searchsorted(tested, _ROWS_EXPLAINED)), _MOST_FITS_KEPT - 1)
        tasks = [Task(n, split, c, n <= last_kept) for n, split in enumerate(self.splits) for c in candidates]
        done = {task.key: kept for task in tasks if checkpoints and (kept := checkpoints.load(task.key))}
        failed: dict[tuple[str, ...], Failed] = {}
        waiting = [task for task in tasks if task.key not in done]

        def report() -> None:
            if progress:
                progress(
                    sum(key[1:] not in failed for key in done) + len(failed) * len(self.splits), len(tasks)
                )

        report()
        work = self._work(candidates)
        for key, result, fitted in self.workers.map(
            predict_split, work, waiting, lambda t: t.candidate.key not in failed
        ):
            if fitted is not None:
                self._kept[key] = fitted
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
        tasks = [Task(number, chosen, candidate) for candidate in candidates]
        new = [task for task in tasks if task.key not in self._kept]
        fitted = dict(self.workers.map(fit_split, self._work(candidates), new))
        return [self._kept.get(task.key) or fitted[task.key] for task in tasks]

    def unsplit(self, instruments: Sequence[Candidate]) -> dict[Candidate, Done]:
        """Each one's predictions for every row, from one fit."""
        rows, observed = self.validation.refit(self.data)
        number, split = len(self.splits), Split(rows, np.arange(len(self.data)), 0, observed)
        tasks = [Task(number, split, candidate) for candidate in instruments]
        done = {
            key: result for key, result, _ in Workers(1).map(predict_split, self._work(instruments), tasks)
        }
        return {task.candidate: result for task in tasks if isinstance(result := done[task.key], Done)}

    @cached_property
    def _shared(self) -> Work:
        return Work(uuid4().hex, Rows(self.columns, self.data.observed), self.settings, self.script_specs)

    def _work(self, candidates: Sequence[Candidate]) -> Work:
        absent = dict.fromkeys(name for c in candidates for name in c.columns() if name not in self.columns)
        if not absent:
            return self._shared
        frame = pd.concat([self.columns, self.data.columns(absent)], axis=1)
        return evolve(self._shared, token=uuid4().hex, rows=Rows(frame, self.data.observed))
