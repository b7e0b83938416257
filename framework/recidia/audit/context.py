"""What a diagnostic is given: the tested rows, their predictions and groups, and the study around them."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar, cast

import numpy as np
import pandas as pd
from attrs import evolve

from recidia.arrays import Array
from recidia.audit.groups import Groups
from recidia.audit.privacy import Exit
from recidia.audit.words import Words
from recidia.cohort.dataset import Dataset
from recidia.errors import RecidiaError
from recidia.estimators.sample import FIGURES, Sample
from recidia.evaluation import frames
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.fits import Fits
from recidia.evaluation.intervals import Estimate
from recidia.evaluation.rethreshold import at_threshold
from recidia.evaluation.scoring import Measure, ranking_measure
from recidia.evaluation.settings import Threshold
from recidia.exhibits import Exhibit, Finding
from recidia.observed import Observed

T = TypeVar("T")


class DiagnosticContext:
    """The one argument of a diagnostic. Everything is computed when first asked for, and is not to be changed.

    Attributes
    ----------
    data, settings, min_group
        The `Dataset`, and the study's options.
    horizons, horizon
        The horizon of each series of risks, and the last. A yes/no outcome has the one horizon None.
    rows, tested
        The dataset's row behind each out-of-fold prediction, and each such row once, in order.
    evaluation, fits
        The splits with each candidate's estimates, and the candidates refitted, as by `fits.predictor(candidate)`.

    Examples
    --------
    >>> import recidia as rc
    >>> from recidia.api import Exhibit, Finding
    >>> def sizes(context):
    ...     frame = pd.DataFrame([(g.name, len(g.members)) for g in context.groups()], columns=["group", "rows"])
    ...     return [Exhibit("sizes", "Rows in each group", frame)]
    >>> frame = pd.DataFrame({"arrest": [0, 1, 0] * 20, "sex": ["F", "M", "M", "M"] * 15})
    >>> data = rc.Dataset(frame, rc.Outcome("arrest"), groups=["sex"])
    >>> spec = rc.DiagnosticSpec("sizes", sizes, "Rows in each group")
    >>> rc.Experiment(data, models=[], explainers=[], diagnostics=[spec]).run().table("sizes").values.tolist()
    [['everyone', 60], ['M', 45], ['F', 15]]
    """

    def __init__(
        self,
        evaluation: Evaluation,
        fits: Fits,
        tables: Callable[[str], pd.DataFrame],
        findings: Callable[[], list[Finding]],
    ) -> None:
        self.evaluation, self.fits, self._tables, self._findings = evaluation, fits, tables, findings
        self.data, self.settings = evaluation.data, evaluation.settings
        self.min_group, self.horizons = self.settings.min_group, self.settings.risk_horizons
        self.horizon = self.horizons[-1]
        self.rows = evaluation.rows
        self.tested, self._first = np.unique(self.rows, return_index=True)
        self.exit = Exit(self.data, self.min_group, evaluation.results)
        self._memory: dict[object, object] = {}
        # What took fitting to find. The same study at another threshold shares it.
        self.varied: dict[object, Evaluation] = {}

    # The candidates

    @property
    def candidates(self) -> list[Candidate]:
        """Those that finished, best first."""
        return self.evaluation.ranked

    @cached_property
    def selected(self) -> Candidate:
        """The one that the report is about: the study's choice or, if that is the baseline, the best other."""
        preferred = (self.evaluation.selected, *self.candidates)
        return next((c for c in preferred if not c.is_baseline), self.evaluation.baseline)

    @cached_property
    def with_features(self) -> Candidate | None:
        """The selected candidate if it uses features, or else the best that does."""
        return self.evaluation.best_with_features

    @cached_property
    def instruments(self) -> list[Candidate]:
        """Those whose model provides `"instrument"`: a score that is already in use."""
        return [c for c in self.candidates if c.is_instrument]

    @cached_property
    def featured(self) -> list[Candidate]:
        """The few that are examined closely: `selected`, `with_features`, and up to two instruments."""
        return [c for c in dict.fromkeys([self.selected, self.with_features, *self.instruments[:2]]) if c]

    @cached_property
    def is_validation(self) -> bool:
        """Whether the study's only models are instruments, so that there is nothing to choose or explain."""
        models = [c for c in self.evaluation.results if not c.is_baseline]
        return bool(self.instruments) and all(c.is_instrument for c in models)

    # Their predictions

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """As `result.predictions`. These are personal data: publish summaries of them only."""
        return frames.predictions(self.evaluation)

    def risk(self, candidate: Candidate, as_used: bool = False) -> Array:
        """Each row's first out-of-fold risk, as (`horizons`, `tested`).

        `as_used` keeps an instrument's own order and ties, which folds would break.
        """
        return self.evaluation.pooled(candidate, as_used).predicted.risk[self._first].T

    def flagged(self, candidate: Candidate) -> Array:
        """Who is flagged, as (`horizons`, `rows`)."""
        return self._kept(candidate, lambda: self.evaluation.pooled(candidate, as_used=True).flagged.T.copy())

    # The study's metrics

    @cached_property
    def headline(self) -> list[Measure]:
        """The ranking's measure, and then those of the study that say how well people are told apart."""
        apart = [m for name in ("concordance", "auc") if (m := self.measure(name))]
        return list(dict.fromkeys([ranking_measure(self.settings), *apart]))

    def measure(self, name: str) -> Measure | None:
        """A metric at the last horizon, if the study has it."""
        return next((m for m in reversed(self.evaluation.measures) if m.metric.name == name), None)

    def over_splits(self, part: str) -> pd.DataFrame:
        """The metrics on the `"train"` or `"test"` rows: their means, and the middle 95% of the splits."""
        by_split = self._kept("by split", lambda: frames.split_metrics(self.evaluation))
        return self.published(self.scores("", frames.over_splits(by_split, part)))

    def scores(self, name: str, frame: pd.DataFrame) -> Exhibit:
        """Rows like those of `result.metrics`, with the people behind each.

        A metric of flags tells of the flagged, the unflagged and each outcome, so it rests on the fewest of them.
        """
        people, of_flags = np.zeros(len(frame)), [m.name for m in self.settings.metrics if m.takes == "label"]
        for position, horizon in enumerate(self.horizons):
            sample, here = self.sample(self.rows, horizon), ~(frame["horizon"] < (horizon or 0))
            people[here] = sample.people(sample.known)
            for candidate in self.candidates if of_flags else ():
                flagged = self.flagged(candidate)[position]
                sides = sample.people(
                    np.array([sample.events, sample.others, flagged, ~flagged]) & sample.known
                )
                rows = (frame["encoder"] == candidate.key[0]) & (frame["model"] == candidate.key[1])
                if "against" in frame and candidate is self.evaluation.best:
                    rows |= frame["against"] == "best"
                rows &= here & frame["metric"].isin(of_flags)
                people[rows] = np.minimum(people[rows], sides[sides > 0].min(initial=len(flagged)))
        rates = tuple(column for column in (*FIGURES, "p_value", "p_adjusted") if column in frame)
        return Exhibit(name, name, frame, people=people, rates=rates, in_report=False)

    def estimates(self, candidate: Candidate) -> list[Estimate]:
        """A candidate's `headline` figures. Subtracting two candidates' gives their paired difference."""
        return [self.evaluation.estimate(candidate, measure) for measure in self.headline]

    def variants(
        self, candidate: Candidate, features: Mapping[str, Sequence[str]], data: Dataset | None = None
    ) -> dict[str, list[Estimate]]:
        """The `estimates` of a candidate that is cross-validated again on each list of columns, or on other `data`."""
        if (key := (candidate, repr(features), data is None)) not in self.varied:
            self.varied[key] = self.fits.variants(self.evaluation, candidate, features, data)
        variants, threshold = self.varied[key], self.settings.threshold
        # A variant is fitted at the first threshold, and only a metric of flags can tell.
        if threshold != Threshold() and self.headline[0].metric.takes == "label":
            variants = at_threshold(variants, self.fits, threshold)
        for variant, cause in variants.failed.items():
            raise RecidiaError(f"{candidate.label} failed on {variant.model.label}: {cause}")
        metrics = tuple(measure.metric for measure in self.headline)
        variants = evolve(variants, settings=evolve(self.settings, metrics=metrics))
        return {v.model.label: [variants.estimate(v, m) for m in self.headline] for v in variants.done}

    # The people

    @cached_property
    def person(self) -> Array:
        """A code for the person of each of the dataset's rows."""
        return np.arange(len(self.data)) if self.data.persons is None else self.data.persons

    @property
    def observed(self) -> Observed:
        """The outcome of the dataset's rows, with the censoring weights that judge every candidate."""
        return self.evaluation.observed

    @cached_property
    def first_rows(self) -> Array:
        """Each person's first row, tested or not, for methods in which nobody may count twice."""
        landmarks = self.data.landmarks
        order = np.arange(len(self.data)) if landmarks is None else np.argsort(landmarks, kind="stable")
        return order[np.unique(self.person[order], return_index=True)[1]]

    @cached_property
    def too_few(self) -> bool:
        """Whether even the whole study's figures are withheld."""
        sample = self.sample(self.rows, self.horizon)
        return bool(sample.people(sample.known) < self.min_group)

    @cached_property
    def set_aside(self) -> bool:
        """Whether some tested people could not be followed to the last horizon, so that no rate describes them."""
        return bool(self.observed.set_aside(self.horizon)[self.tested].any())

    def sample(self, rows: Array, horizon: float | None) -> Sample:
        """Some rows at a horizon, under their own censoring weights, for rates with intervals."""
        if rows is self.rows:
            return self.evaluation.everyone.sample(horizon)
        return self._for(rows, ("sample", horizon), lambda: Sample(self.observed.take(rows), horizon))

    def regardless_of_outcome(self, rows: Array) -> Sample:
        """For a figure that needs no outcome, so that censored people count too."""
        whole = self.observed.take(rows)
        return Sample(
            Observed(whole.event, weight=whole.weight, sampled=whole.sampled, person=whole.person), None
        )

    def groups(self, rows: Array | None = None) -> Groups:
        """Everyone and the audit's groups, small ones pooled, among `rows` or else among `tested`."""
        chosen = self.tested if rows is None else rows

        def compute() -> Groups:
            labels = {column: values[chosen] for column, values in self.data.group_labels.items()}
            return Groups.of(labels, self.person[chosen], self.min_group)

        return self._for(chosen, "groups", compute)

    # Other diagnostics, and the reader

    def table(self, name: str) -> pd.DataFrame:
        """Another diagnostic's table as it is published. It is empty where it does not apply."""
        return self._tables(name)

    def findings(self) -> list[Finding]:
        """What the checks of the data found, and the other diagnostics that provide `"verdict"`."""
        return self._findings()

    def published(self, exhibit: Exhibit) -> pd.DataFrame:
        """An exhibit's table as it will be published. Findings and conclusions should quote no other figures."""
        return self.exit.exhibit(exhibit).frame

    def once(self, compute: Callable[["DiagnosticContext"], T]) -> T:
        """`compute(context)`, kept for the other diagnostics that ask for it."""
        return self._kept(compute, lambda: compute(self))

    @cached_property
    def words(self) -> Words:
        return Words(self.evaluation)

    @property
    def design(self) -> str:
        """How the rows were split, in the study's words."""
        return self.words.reworded(self.evaluation.design)

    def _for(self, rows: Array, key: object, compute: Callable[[], T]) -> T:
        """Nearly every diagnostic asks about all `rows`, or all that were `tested`, so those answers are kept."""
        return self._kept((key, id(rows)), compute) if rows is self.rows or rows is self.tested else compute()

    def _kept(self, key: object, compute: Callable[[], T]) -> T:
        if key not in self._memory:
            self._memory[key] = compute()
        return cast(T, self._memory[key])
