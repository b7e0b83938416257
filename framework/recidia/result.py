"""What an experiment gives back."""

from functools import cached_property
from os import PathLike
from pathlib import Path

import pandas as pd

from recidia.components.predictor import Predictor
from recidia.errors import RecidiaError, listed
from recidia.evaluation import frames
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.evaluation import Evaluation


class Result:
    """Tidy frames, figures, a report and a saved model. Each is computed when first asked for.

    Frames list the best candidate first, and `horizon` is NaN where it does not apply.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """encoder, model, metric, horizon, estimate, low, high: test figures with 95% intervals."""
        return frames.metrics(self.evaluation)

    @cached_property
    def split_metrics(self) -> pd.DataFrame:
        """encoder, model, metric, horizon, part, split, value: each split's train and test figure."""
        return frames.split_metrics(self.evaluation)

    @cached_property
    def train_metrics(self) -> pd.DataFrame:
        """As `metrics`, on the training rows. `low` and `high` are percentiles over splits."""
        return frames.over_splits(self.split_metrics, "train")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Paired differences `against` the baseline and the best, with `p_value` and Holm's `p_adjusted`."""
        return frames.comparisons(self.evaluation)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every out-of-fold risk, with the person's `row` in the input, `id` and outcome. Personal data."""
        return frames.predictions(self.evaluation)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """encoder, model, cause: the candidates that are not ranked."""
        return frames.failures(self.evaluation)

    @property
    def best(self) -> tuple[str, str]:
        """The best candidate's encoder and model."""
        return self.evaluation.best.key

    def fitted(self, model: str | None = None, encoder: str | None = None) -> Predictor:
        """The best candidate with this model and encoder, refitted. See its `.model` and `.encoder`."""
        return self.evaluation.predictor(self._candidate(model, encoder))

    def save(
        self,
        path: str | PathLike[str],
        keep_rows: bool = False,
        model: str | None = None,
        encoder: str | None = None,
    ) -> Path:
        """Refit the best candidate, or the best with this model and encoder, and save it for `rc.load`.

        A model that holds people's rows, as the SVM and KNN do, is saved only with `keep_rows`.
        """
        from recidia.saving.final_model import final_model

        return final_model(self.evaluation, self._candidate(model, encoder), keep_rows).save(path, keep_rows)

    def _candidate(self, model: str | None, encoder: str | None) -> Candidate:
        for candidate in self.evaluation.ranked:
            if encoder in (None, candidate.key[0]) and model in (None, candidate.key[1]):
                return candidate
        finished = listed((candidate.label for candidate in self.evaluation.ranked), 40)
        raise RecidiaError(
            f"No finished candidate has model={model!r} and encoder={encoder!r}. There are {finished}."
        )
