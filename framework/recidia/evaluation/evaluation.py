"""Out-of-fold predictions with everything needed to judge them. Each later stage starts from here."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

import numpy as np
from attrs import define, evolve, field

from recidia.arrays import Array
from recidia.cohort.dataset import Dataset
from recidia.errors import cause_of
from recidia.estimators.predictor import Predicted
from recidia.estimators.sample import Sample
from recidia.evaluation.candidates import Candidate, named
from recidia.evaluation.follow_up import censoring_findings, follow_up_columns
from recidia.evaluation.intervals import Estimate
from recidia.evaluation.pooled import Pooled
from recidia.evaluation.scoring import UNDEFINED, Measure, Scorer, measures_of, ranking_measure
from recidia.evaluation.settings import BEST, SIMPLEST, Settings
from recidia.evaluation.splits import Split
from recidia.evaluation.tasks import Done, Failed, scored_training_rows
from recidia.exhibits import Finding
from recidia.observed import Observed

Figure = TypeVar("Figure", float, Estimate)
SIGNIFICANT = 0.05
# `select = "simplest"` gives up at most this share of the best candidate's gain over the baseline.
SMALL_LOSS = 0.1


@define(slots=False, eq=False)
class Evaluation:
    """Plain data, from which figures are computed when first asked for.

    Attributes
    ----------
    design
        How the rows were split, in words.
    external
        Marks a saved model on a later cohort, which is one split with no training rows.
    unsplit
        For each instrument, its risks for every row from one fit. They keep its own order and ties, which folds
        would break.
    """

    data: Dataset
    settings: Settings
    splits: Sequence[Split]
    design: str
    results: Mapping[Candidate, list[Done] | Failed]
    external: bool = False
    unsplit: Mapping[Candidate, Done] = field(factory=dict)
    metric_errors: dict[str, str] = field(factory=dict, init=False)
    _estimates: dict[tuple[Candidate, Measure], Estimate] = field(factory=dict, init=False)
    _pooled: dict[tuple[Candidate, bool], Pooled] = field(factory=dict, init=False)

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
    def rows(self) -> Array:
        """The dataset's row behind each out-of-fold prediction."""
        return np.concatenate([split.test for split in self.splits])

    @cached_property
    def observed(self) -> Observed:
        """The outcome of the dataset's rows, with the censoring weights that judge every candidate."""
        observed, tested = self.data.observed, np.unique(self.rows)
        if observed.person is None and len(tested) < len(self.rows):  # repeats tell nothing new about people
            observed = evolve(observed, person=np.arange(len(observed)))
        if not self.settings.horizons:
            return observed
        columns = follow_up_columns(self.data, self.done, self.splits)
        return observed.given(columns, self.settings.horizons[-1], tested)

    @cached_property
    def findings(self) -> list[Finding]:
        return censoring_findings(self.data, self.observed.take(np.unique(self.rows)), self.settings)

    @cached_property
    def ranked(self) -> list[Candidate]:
        """The candidates that finished, best first. At a tie the simplest leads: the baseline is listed first."""
        ranked = sorted(self.done, key=lambda candidate: np.nan_to_num(self._loss(candidate), nan=np.inf))
        timed = next((c for c in ranked if "survival" in c.model.spec.outcomes and not c.is_baseline), None)
        if timed is None or not self.observed.set_aside(self.settings.risk_horizons[-1])[self.rows].any():
            return ranked
        # Nothing tests a classifier on the people who were set aside, so it must lead clearly on the rest.
        place = ranked.index(timed)
        ahead = [c for c in ranked[:place] if c.is_baseline or self._differ_clearly(c, timed)]
        return list(dict.fromkeys([*ahead, timed, *ranked]))

    @property
    def best(self) -> Candidate:
        return self.ranked[0]

    @cached_property
    def selected(self) -> Candidate:
        """The candidate that is audited, explained and saved: see `Experiment.select`."""
        select, best = self.settings.select, self.best
        if select not in (BEST, SIMPLEST):
            return next(iter(named(self.ranked, select)), best)
        if select == BEST or best.is_baseline:
            return best
        allowed = self._loss(best) + SMALL_LOSS * (self._loss(self.baseline) - self._loss(best))
        close = [c for c in self.ranked[1:] if self._loss(c) < allowed and not self._differ_clearly(c, best)]
        return max([best, *close], key=lambda candidate: candidate.transparency)

    @property
    def baseline(self) -> Candidate:
        return next(candidate for candidate in self.results if candidate.is_baseline)

    @property
    def best_with_features(self) -> Candidate | None:
        return next((candidate for candidate in (self.selected, *self.ranked) if candidate.features), None)

    def pooled(self, candidate: Candidate, as_used: bool = False) -> Pooled:
        """Out-of-fold predictions. `as_used` gives an instrument's from `unsplit`, for its order and its flags."""
        whole = self.unsplit.get(candidate) if as_used else None
        if (key := (candidate, whole is not None)) not in self._pooled:
            tasks = self.done[candidate] if whole is None else [whole.on(split) for split in self.splits]
            self._pooled[key] = Pooled.of(self.splits, tasks)
        return self._pooled[key]

    @cached_property
    def everyone(self) -> "Group":
        return Group(self, None)

    def group(self, rows: Array) -> "Group":
        """Some of the dataset's rows, given by position or as a mask."""
        chosen = np.zeros(len(self.data), dtype=bool)
        chosen[rows] = True
        return Group(self, np.flatnonzero(chosen[self.rows]))

    def estimate(self, candidate: Candidate, measure: Measure) -> Estimate:
        """The mean over splits, with an interval from the variance between people.

        It is the figure over all test rows for a pooled metric, a single split, and an instrument's own order.
        """
        if (candidate, measure) not in self._estimates:
            self._estimates[candidate, measure] = self._estimate(candidate, measure)
        return self._estimates[candidate, measure]

    def _estimate(self, candidate: Candidate, measure: Measure) -> Estimate:
        by_split = self.test_values[candidate][:, self.measures.index(measure)]
        defined, pooled = np.isfinite(by_split), self.everyone.estimate(candidate, measure)
        # What no split defines, such as the baseline's slope, must not arise from differences between splits.
        if not defined.any():
            return evolve(UNDEFINED, people=pooled.people)
        if len(self.splits) > 1 and candidate.features:
            pooled = self._with_overlap(candidate, measure, pooled)
        if len(self.splits) == 1 or measure.metric.spec.pooled:
            return pooled
        overlap = float(np.mean([len(split.test) / len(split.train) for split in self.splits]))
        pooled = evolve(pooled, by_split=by_split, overlap=overlap, at_random=self.splits[0].site is None)
        if candidate in self.unsplit and measure.metric.by_order:
            return pooled
        # Sites differ in size, where folds do not.
        sizes = np.array([1 if split.site is None else len(split.test) for split in self.splits])
        value = float(np.average(by_split[defined], weights=sizes[defined]))
        if candidate.is_baseline and measure.metric.by_order and not np.ptp(by_split[defined]):
            return evolve(pooled, value=value, low=value, high=value)
        shift = value - pooled.value
        return evolve(pooled, value=value, low=pooled.low + shift, high=pooled.high + shift)

    def _with_overlap(self, candidate: Candidate, measure: Measure, own: Estimate) -> Estimate:
        """Each person also helps to predict the others, so the part of a figure that was learnt varies more.

        That part's variance doubles where the model has learnt only noise, and stays as it is where noise is a small
        share of what it learnt. The share is about `features / (features + χ²)`, with χ² for the link to the outcome.
        """
        sample, features = self.everyone.sample(self.settings.risk_horizons[-1]), len(candidate.features)
        risk = self.pooled(candidate).predicted.risk[:, -1]
        if (
            not sample.rarer
            or not np.ptp(risk[sample.known])
            or not (variance := own.deviations @ own.deviations) > 0
        ):
            return own
        (of_risk, shared), (_, of_event) = np.cov(risk, sample.events, aweights=sample.weights)
        chi_squared = sample.people(sample.known) * max(shared, 0) ** 2 / (of_risk * of_event)
        learnt = np.inf
        if not measure.metric.by_order and (baseline := next((c for c in self.done if c.is_baseline), None)):
            learnt = (own - self.everyone.estimate(baseline, measure)).error ** 2
        widening = np.sqrt(1 + features / (features + chi_squared) * np.fmin(learnt / variance, 1))
        return evolve(
            own,
            low=own.value - widening * (own.value - own.low),
            high=own.value + widening * (own.high - own.value),
        )

    @cached_property
    def test_values(self) -> dict[Candidate, Array]:
        """(splits, measures) for each candidate."""
        scorers = [Scorer(self.observed.take(split.test), self.settings) for split in self.splits]
        return {c: self._values(c, scorers, lambda task: task.test, self.unsplit.get(c)) for c in self.done}

    @cached_property
    def train_values(self) -> dict[Candidate, Array]:
        if self.external:
            return {}
        scorers = [Scorer(self._trained_on(split), self.settings) for split in self.splits]
        return {
            candidate: self._values(candidate, scorers, lambda task: task.train) for candidate in self.done
        }

    def _trained_on(self, split: Split) -> Observed:
        scored = scored_training_rows(split)
        if len(self.splits) > 1 or not self.settings.horizons:
            return self.observed.take(split.train[scored])
        columns = follow_up_columns(self.data, self.done, self.splits).take(split.train[scored])
        return split.train_observed.take(scored).given(columns, self.settings.horizons[-1])

    def _values(
        self,
        candidate: Candidate,
        scorers: list[Scorer],
        part: Callable[[Done], Predicted],
        whole: Done | None = None,
    ) -> Array:
        values = []
        for scorer, split, task in zip(scorers, self.splits, self.done[candidate], strict=True):
            as_used = task if whole is None else whole.on(split)
            tasks = ((measure, as_used if measure.metric.by_order else task) for measure in self.measures)
            values.append([self.guarded(scorer.value, m, part(t), t.cuts, np.nan) for m, t in tasks])
        return np.array(values)

    def guarded(
        self,
        score: Callable[[Measure, Predicted, Array], Figure],
        measure: Measure,
        predicted: Predicted,
        cuts: Array,
        otherwise: Figure,
    ) -> Figure:
        """A plugin's metric must not cost the run. `metric_errors` says why one raised, by its name."""
        try:
            return score(measure, predicted, cuts)
        except Exception as error:
            self.metric_errors.setdefault(measure.metric.name, cause_of(error))
            return otherwise

    def _loss(self, candidate: Candidate) -> float:
        measure = ranking_measure(self.settings)
        return self.estimate(candidate, measure).value * (-1 if measure.metric.spec.higher_is_better else 1)

    def _differ_clearly(self, first: Candidate, second: Candidate) -> bool:
        measure = ranking_measure(self.settings)
        return (self.estimate(first, measure) - self.estimate(second, measure)).p_value() < SIGNIFICANT


class Group:
    """Some of the tested people, judged on all their out-of-fold predictions at once, with their own weights."""

    def __init__(self, evaluation: Evaluation, positions: Array | None) -> None:
        self._evaluation, self._positions = evaluation, positions
        self.rows = evaluation.rows if positions is None else evaluation.rows[positions]
        self._scorer = Scorer(evaluation.observed.within(self.rows), evaluation.settings, self.rows)
        self._estimates: dict[tuple[Candidate, Measure], Estimate] = {}
        self._latest: tuple[Pooled, Pooled] | None = None

    def sample(self, horizon: float | None) -> Sample:
        """For rates among `rows`."""
        return self._scorer.sample(horizon)

    def pooled(self, candidate: Candidate, as_used: bool = False) -> Pooled:
        """The candidate's predictions for `rows`."""
        every = self._evaluation.pooled(candidate, as_used)
        if self._latest is None or self._latest[0] is not every:
            self._latest = every, every if self._positions is None else every.take(self._positions)
        return self._latest[1]

    def estimate(self, candidate: Candidate, measure: Measure) -> Estimate:
        """Any metric's figure, its interval, and how many `people` it rests on."""
        if (key := (candidate, measure)) not in self._estimates:
            pooled, guarded = self.pooled(candidate, measure.metric.by_order), self._evaluation.guarded
            self._estimates[key] = guarded(
                self._scorer.estimate, measure, pooled.predicted, pooled.cuts, UNDEFINED
            )
        return self._estimates[key]
