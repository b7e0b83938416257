"""An evaluation at another threshold. The predictions stay as they are, and only the cuts move."""

import numpy as np
from attrs import evolve

from recidia.errors import RecidiaError
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.fits import Fits
from recidia.evaluation.settings import Threshold
from recidia.evaluation.splits import Split
from recidia.evaluation.tasks import Done, Failed, scored_training_rows


def at_threshold(evaluation: Evaluation, fits: Fits, threshold: Threshold) -> Evaluation:
    """As if the study had been run with this risk, or this top share of each split's training rows."""
    if threshold.risk is None and (threshold.share is None or evaluation.external):
        raise RecidiaError(
            "Give a risk between 0 and 1. A share to flag is set on training rows, and a validation has none."
            if evaluation.external
            else 'Give a risk between 0 and 1, or a share to flag, as in "top 20%".'
        )

    def cut(task: Done, split: Split) -> Done:
        weight = split.train_observed.take(scored_training_rows(split)).weight
        return evolve(task, cuts=threshold.cuts(np.zeros_like(task.cuts), task.train.risk, weight))

    final = fits.rows([]).observed
    whole = Split(np.arange(len(final)), np.arange(0), 0, final)
    moved = evolve(
        evaluation,
        settings=evolve(evaluation.settings, threshold=threshold),
        results={
            candidate: tasks if isinstance(tasks, Failed) else list(map(cut, tasks, evaluation.splits))
            for candidate, tasks in evaluation.results.items()
        },
        unsplit={candidate: cut(task, whole) for candidate, task in evaluation.unsplit.items()},
    )
    moved.observed = evaluation.observed
    return moved
