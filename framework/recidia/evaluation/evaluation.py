"""Out-of-fold predictions with everything needed to judge them. Each later stage starts from here."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from attrs import define

from recidia.arrays import Array
from recidia.cohort.dataset import Dataset
from recidia.errors import cause_of
from recidia.estimators.predictor import Predicted
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.intervals import Bootstrap, Estimate
from recidia.evaluation.pooled import Pooled
from recidia.evaluation.scoring import Measure, Scorer, measures_of, ranking_measure
from recidia.evaluation.settings import Settings
from recidia.evaluation.splits import Split
from recidia.evaluation.tasks import Done, Failed, scored_training_rows
from recidia.exhibits import Finding


@define(slots=False, eq=False)
class Evaluation:
    """Figures are computed when first asked for.

    `design` says in words how the rows were split. `external` marks a saved model on a later cohort, which is one
    split with no training rows.
    """

    data: Dataset
    settings: Settings
    splits: Sequence[Split]
    design: str
    results: Mapping[Candidate, list[Done] | Failed]
    external: bool = False

    @property
    def selected(self) -> Candidate:
        """The candidate that is audited, explained and saved."""
        return self.best

    @property
    def findings(self) -> list[Finding]:
        return []

    @cached_property
    def done(self) -> dict[Candidate, list[Done]]:
        return {
            candidate: tasks for candidate, tasks in self.results.items() if not isinstance(tasks, Failed)
        }

    @property
    def failed(self) -> dict[Candidate, str]:
        return {candidate: f.cause for candidate, f in self.results.items() if isinstance(f, Failed)}

    @cached_property
    def measures(self) -> list[Measure]:
        return measures_of(self.settings.metrics, self.settings)

    @cached_property
    def ranked(self) -> list[Candidate]:
        """The candidates that finished, best first. At a tie the simplest leads: the baseline is listed first."""
        measure = ranking_measure(self.settings)
        sign = -1 if measure.metric.spec.higher_is_better else 1
        values = {candidate: sign * self.estimates[candidate, measure].value for candidate in self.done}
        return sorted(self.done, key=lambda candidate: np.nan_to_num(values[candidate], nan=np.inf))

    @property
    def best(self) -> Candidate:
        return self.ranked[0]

    @property
    def baseline(self) -> Candidate:
        return next(candidate for candidate in self.results if candidate.is_baseline)

    @property
    def best_with_features(self) -> Candidate | None:
        return next((candidate for candidate in self.ranked if candidate.features), None)

    def pooled(self, candidate: Candidate) -> Pooled:
        return Pooled.of(self.splits, self.done[candidate])

    @cached_property
    def test_values(self) -> dict[Candidate, Array]:
        """(splits, measures) for each candidate."""
        scorers = [Scorer(self.data.observed.take(split.test), self.settings) for split in self.splits]
        return self._values(scorers, "test")

    @cached_property
    def train_values(self) -> dict[Candidate, Array]:
        if self.external:
            return {}
        scorers = [Scorer(s.train_observed.take(scored_training_rows(s)), self.settings) for s in self.splits]
        return self._values(scorers, "train")

    def _values(self, scorers: list[Scorer], part: str) -> dict[Candidate, Array]:
        return {
            candidate: np.array(
                [
                    [
                        self._value(scorer, measure, getattr(task, part), task.cuts)
                        for measure in self.measures
                    ]
                    for scorer, task in zip(scorers, tasks, strict=True)
                ]
            )
            for candidate, tasks in self.done.items()
        }

    @cached_property
    def estimates(self) -> dict[tuple[Candidate, Measure], Estimate]:
        """Means over splits, or for a pooled metric or a single split, the figure over all test rows."""
        single = len(self.splits) == 1
        overlap = 0.0 if single else float(np.mean([len(s.test) / len(s.train) for s in self.splits]))
        estimates = {
            (candidate, measure): Estimate.over_splits(values[:, column], overlap)
            for candidate, values in self.test_values.items()
            for column, measure in enumerate(self.measures)
        }
        # What no split defines, such as the baseline's slope, must not arise from differences between splits.
        defined = [key for key, estimate in estimates.items() if not np.isnan(estimate.value)]
        return estimates | self._bootstrapped([key for key in defined if single or key[1].metric.spec.pooled])

    def _bootstrapped(
        self, keys: list[tuple[Candidate, Measure]]
    ) -> dict[tuple[Candidate, Measure], Estimate]:
        observed, persons = self.data.observed, self.data.persons
        every_row = np.concatenate([split.test for split in self.splits])
        rows = np.unique(every_row)
        bootstrap = Bootstrap(
            observed.event[rows], None if persons is None else persons[rows], self.settings.seed
        )
        resamples = list(bootstrap) if keys else []
        scorers = [Scorer(observed.take(rows[resample]), self.settings) for resample in resamples]
        of_all, of_once = (Scorer(observed.take(taken), self.settings) for taken in (every_row, rows))
        estimates = {}
        for candidate in dict.fromkeys(candidate for candidate, _ in keys):
            measures = [measure for owner, measure in keys if owner is candidate]
            pooled = self.pooled(candidate)
            once = pooled.once()

            def values(scorer: Scorer, of: Pooled, measures: list[Measure] = measures) -> list[float]:
                return [self._value(scorer, measure, of.predicted, of.cuts) for measure in measures]

            replicates = np.array([values(s, once.take(r)) for s, r in zip(scorers, resamples, strict=True)])
            centres = values(of_once, once)
            points = centres if len(rows) == len(every_row) else values(of_all, pooled)
            for measure, point, draws, centre in zip(measures, points, replicates.T, centres, strict=True):
                estimates[candidate, measure] = bootstrap.estimate(point, draws, centre)
        return estimates

    @cached_property
    def metric_errors(self) -> dict[str, str]:
        """Why a metric raised, by its name. It fills as figures are computed."""
        return {}

    def _value(self, scorer: Scorer, measure: Measure, predicted: Predicted, cuts: Array) -> float:
        try:
            return scorer.value(measure, predicted, cuts)
        except Exception as error:  # a plugin's metric must not cost the run
            self.metric_errors.setdefault(measure.metric.name, cause_of(error))
            return np.nan
