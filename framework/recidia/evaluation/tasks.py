"""The unit of work: one candidate on one split. A task is pure, so it may run anywhere, or not again."""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

import numpy as np
from attrs import evolve, frozen
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import ThreadpoolController

from recidia.arrays import Array
from recidia.errors import RecidiaWarning, cause_of
from recidia.estimators.predictor import Predicted, Predictor
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.settings import Settings
from recidia.evaluation.splits import Split
from recidia.evaluation.training import Rows, Trainer
from recidia.registry import register
from recidia.specs import Spec

MAX_TRAINING_ROWS_SCORED = 5_000
# A split's number, and a candidate's encoder and model.
Key = tuple[int, str, str]


@frozen(eq=False)
class Work:
    """What all tasks of a run share. `token` tells one run from another in a worker that serves many."""

    token: str
    rows: Rows
    settings: Settings
    script_specs: tuple[Spec, ...]


@frozen(eq=False)
class Task:
    """`number` is the split's place in the run, from which its seed follows. `keep` asks for the fit back."""

    number: int
    split: Split
    candidate: Candidate
    keep: bool = False

    @property
    def key(self) -> Key:
        return self.number, *self.candidate.key


@frozen(eq=False)
class Done:
    """Predictions for a split's test rows and for `scored_training_rows`, and the thresholds by horizon."""

    test: Predicted
    train: Predicted
    cuts: Array
    tuned: str
    warnings: tuple[str, ...]

    def on(self, split: Split) -> "Done":
        """Of a task that predicted every row of the dataset, the part for a split's test rows."""
        return evolve(self, test=self.test.take(split.test))


@frozen
class Failed:
    cause: str


def scored_training_rows(split: Split) -> Array:
    """Positions among a split's training rows: all of them, or a fixed random sample of a large set."""
    rows = len(split.train)
    if rows <= MAX_TRAINING_ROWS_SCORED:
        return np.arange(rows)
    return np.sort(np.random.default_rng(rows).choice(rows, MAX_TRAINING_ROWS_SCORED, replace=False))


class _Fold:
    """A split's rows and its latest encoding, which consecutive tasks in a worker share."""

    def __init__(self, work: Work, task: Task) -> None:
        self.key = (work.token, task.number)
        seed = int(np.random.SeedSequence([work.settings.seed, task.number]).generate_state(1)[0] >> 1)
        training = work.rows.take(task.split.train, task.split.train_observed)
        self.trainer = Trainer(training.with_censoring(work.settings), work.settings, seed)
        self.base_rates = self.trainer.rows.base_rates(work.settings)
        self.weight = training.observed.take(scored_training_rows(task.split)).weight
        # One call predicts both, since a small fit costs less than a call's checks.
        both = np.concatenate([task.split.test, task.split.train[scored_training_rows(task.split)]])
        self.scored = work.rows.take(both).frame
        self._encoder: object = self

    def predicted(self, predictor: Predictor, times: Array | None) -> Predicted:
        if predictor.encoder is None or predictor.encoder is not self._encoder:
            self._encoded, self._encoder = predictor.encode(self.scored), predictor.encoder
        return predictor.predicted(self.scored, times, self._encoded)


_local = threading.local()


def forget_fold() -> None:
    vars(_local).clear()


def _fold_of(work: Work, task: Task) -> _Fold:
    fold: _Fold | None = getattr(_local, "fold", None)
    if fold is None or fold.key != (work.token, task.number):
        for spec in work.script_specs:  # a blend may name one of them
            register(spec)
        fold = _local.fold = None  # free the last fold's rows first
        fold = _local.fold = _Fold(work, task)
    return fold


@lru_cache(maxsize=1)
def _thread_pools(modules_imported: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, and only an import can bring a new one."""
    return ThreadpoolController()


@contextmanager
def _one_thread_noting_warnings() -> Iterator[list[str]]:
    # One thread for each task makes the numbers the same for any `jobs`.
    noted: list[str] = []
    with _thread_pools(len(sys.modules)).limit(limits=1), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield noted
    meant_for_users = (RecidiaWarning, ConvergenceWarning)
    noted += dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, meant_for_users))


def predict_split(work: Work, task: Task) -> tuple[Key, Done | Failed, Predictor | None]:
    settings = work.settings
    times = settings.curve_times if "curves" in task.candidate.model.spec.provides else None
    try:
        with _one_thread_noting_warnings() as noted:
            fold = _fold_of(work, task)
            predictor, tuned = fold.trainer.fit(task.candidate)
            both = fold.predicted(predictor, times)
    except (Exception, SystemExit) as error:
        return task.key, Failed(cause_of(error)), None
    test, train = map(both.take, np.split(np.arange(len(both.score)), [len(task.split.test)]))
    chosen = ", ".join(f"{option}={value}" for option, value in tuned.items())
    cuts = settings.threshold.cuts(fold.base_rates, train.risk, fold.weight)
    return (
        task.key,
        Done(test, train, cuts, chosen, tuple(noted)),
        predictor if task.keep and predictor.is_plain else None,
    )


def fit_split(work: Work, task: Task) -> tuple[Key, Predictor | Failed]:
    try:
        with _one_thread_noting_warnings():
            return task.key, _fold_of(work, task).trainer.fit(task.candidate)[0]
    except (Exception, SystemExit) as error:
        return task.key, Failed(cause_of(error))
