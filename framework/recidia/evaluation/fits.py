"""The fitted candidates behind a result: a saved model as it is, or a study's, refitted when asked for."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from attrs import evolve

from recidia.arrays import Array
from recidia.cohort.dataset import Dataset
from recidia.errors import RecidiaError
from recidia.estimators.predictor import Predictor
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.runner import Runner
from recidia.evaluation.tasks import Failed
from recidia.evaluation.training import Rows
from recidia.observed import Observed

_AS_IT_IS = "A saved model is validated as it is. To fit anything, run a study."


class Fits:
    """Candidates that were fitted elsewhere, on other people."""

    def __init__(self, data: Dataset, fitted: Mapping[Candidate, Predictor]) -> None:
        self.data = data
        self._fitted: dict[Candidate, Predictor | Failed] = dict(fitted)

    def __contains__(self, candidate: Candidate) -> bool:
        return candidate in self._fitted

    def prepare(self, *candidates: Candidate) -> None:
        """Say which candidates will be asked for, so that they can be fitted side by side."""

    def predictor(self, candidate: Candidate) -> Predictor:
        """The candidate, fitted on all rows that the final model may use."""
        self.prepare(candidate)
        return _succeeded(self._fitted.get(candidate, Failed(_AS_IT_IS)), candidate)

    @property
    def positions(self) -> Array:
        """Where `rows` lie in the cohort."""
        return np.arange(len(self.data))

    def rows(self, columns: Sequence[str]) -> Rows:
        """The rows that a refitted candidate has seen or, for a saved model, the cohort."""
        frame, horizons = self.data.columns(columns), self.data.horizons
        return Rows(frame, self.data.observed.given(frame, horizons[-1] if horizons else None))

    def held_out(self, candidate: Candidate) -> Iterator[tuple[Predictor, Rows]]:
        """The candidate with rows that it has not seen, split by split. A person comes once."""
        predictor = self.predictor(candidate)
        yield predictor, self.rows(predictor.columns)

    def variants(
        self,
        evaluation: Evaluation,
        candidate: Candidate,
        features: Mapping[str, Sequence[str]],
        data: Dataset | None = None,
    ) -> Evaluation:
        """Cross-validate a candidate on other columns, on the same splits. Each key labels a variant's model.

        `data` holds other values of the columns, for the same rows.
        """
        raise RecidiaError(_AS_IT_IS)


class Refits(Fits):
    """A study's candidates. Each is fitted at most once."""

    def __init__(self, runner: Runner) -> None:
        super().__init__(runner.data, {})
        self._runner = runner

    def __contains__(self, candidate: Candidate) -> bool:
        return True

    def prepare(self, *candidates: Candidate) -> None:
        if new := [candidate for candidate in candidates if candidate not in self._fitted]:
            self._fitted.update(zip(new, self._runner.fit(new), strict=True))

    @property
    def positions(self) -> Array:
        return self._final[0]

    def rows(self, columns: Sequence[str]) -> Rows:
        return Rows(self.data.columns(columns), self.data.observed).take(*self._final)

    @cached_property
    def _final(self) -> tuple[Array, Observed]:
        rows, observed = self._runner.validation.refit(self.data)
        if observed.time is not None:
            observed = observed.given(self._runner.columns.take(rows), self.data.horizons[-1])
        return rows, observed

    def held_out(self, candidate: Candidate) -> Iterator[tuple[Predictor, Rows]]:
        rows, observed = self._final
        observed = observed if len(rows) == len(self.data) else self.data.observed
        every, seen = (
            Rows(self.data.columns(candidate.columns()), observed),
            np.zeros(len(self.data), dtype=bool),
        )
        for number, split in enumerate(self._runner.splits):
            if split.repeat > 0 and seen[split.test].any():
                return
            seen[split.test] = True
            yield _succeeded(self._runner.fit([candidate], number)[0], candidate), every.take(split.test)

    def variants(
        self,
        evaluation: Evaluation,
        candidate: Candidate,
        features: Mapping[str, Sequence[str]],
        data: Dataset | None = None,
    ) -> Evaluation:
        others = [
            evolve(candidate, model=evolve(candidate.model, label=label), features=tuple(columns))
            for label, columns in features.items()
        ]
        runner, changed = self._runner, [c for c in others if set(c.features) != set(candidate.features)]
        if data is not None:
            runner, changed = evolve(runner, data=data, columns=data.columns(runner.columns.columns)), others
        fresh = runner.cross_validate(changed)
        varied = evolve(evaluation, results={c: fresh.get(c, evaluation.results[candidate]) for c in others})
        if data is not None and candidate in evaluation.unsplit:
            varied.unsplit = runner.unsplit(others)
        varied.observed = evaluation.observed
        return varied


def _succeeded(fitted: Predictor | Failed, candidate: Candidate) -> Predictor:
    if isinstance(fitted, Failed):
        raise RecidiaError(f"{candidate.label} could not be fitted: {fitted.cause}")
    return fitted
