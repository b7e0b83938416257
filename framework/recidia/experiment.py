"""Describes a comparison of encoders × models, checks it, and runs it."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from pickle import PicklingError
from typing import SupportsIndex, TypeAlias

import joblib
from attrs import define, evolve, field

from recidia.cohort.dataset import Dataset
from recidia.errors import RecidiaError, cause_of, listed, suggest
from recidia.estimators.options import whole_option
from recidia.evaluation.candidates import Candidate, named, pair_up
from recidia.evaluation.checkpoints import Checkpoints
from recidia.evaluation.choices import BASELINE, Choice, choices_of
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.fits import Refits
from recidia.evaluation.follow_up import follow_up_columns
from recidia.evaluation.runner import Progress, Runner
from recidia.evaluation.settings import BEST, SIMPLEST, Settings, Threshold, checked_risk_levels
from recidia.evaluation.splits import Validation
from recidia.evaluation.tasks import Done, Failed
from recidia.evaluation.workers import Workers
from recidia.protocols import Fittable, has
from recidia.provenance import versions
from recidia.registry import SCRIPT, Registry, default_registry
from recidia.result import Result
from recidia.specs import Use

DEFAULT_RANKING = "brier"
# Names, `rc.use(...)` choices, tables as in a study file, or objects. One needs no list.
Listed: TypeAlias = Iterable[object] | Use | Fittable


@define
class Experiment:
    """A comparison in which every candidate sees the same splits, and is fitted on training rows alone.

    Parameters
    ----------
    data
        The cohort.
    encoders, models, metrics, explainers, diagnostics
        Lists of names, `rc.use(...)` choices or objects. Left out, each gets a set that suits the outcome and
        the number of rows. `baseline` is always among the models.
    validation
        How rows are split.
    seed
        Decides every split, fit and resample.
    rank_by
        The metric that picks the best candidate and tunes, read at the last horizon.
    threshold
        Who is flagged: a risk, or a share as in `"top 20%"`. By default, the training rows' event rate.
    subgroups
        Conditions such as `"age < 25"`, for which observed and predicted rates are shown side by side.
    min_group
        No rate in a table or report rests on fewer people. 1 shows everything.
    title
        The report's heading.
    select
        The candidate that is audited, explained and saved: `"best"`, a model's name, or `"simplest"`, which is the
        most transparent one whose loss against the best is neither clear nor large.
    risk_levels
        For that candidate: a number of levels to propose, or each level's lowest risk, by its name.

    Examples
    --------
    >>> import recidia as rc
    >>> from lifelines.datasets import load_rossi
    >>> data = rc.Dataset(load_rossi(), rc.Outcome("arrest"), rc.Features(numeric=["age", "prio"]))
    >>> Experiment(data, encoders=["none"], models=["logistic"]).run().best
    ('none', 'logistic')
    """

    data: Dataset
    encoders: Listed | None = None
    models: Listed | None = None
    metrics: Listed | None = None
    explainers: Listed | None = None
    validation: Validation = field(factory=Validation)
    seed: int = 0
    rank_by: str = DEFAULT_RANKING
    threshold: float | str | None = None
    subgroups: list[str] = field(factory=list)
    min_group: int = 10
    title: str = "Recidia study"
    diagnostics: Listed | None = None
    select: str = "best"
    risk_levels: SupportsIndex | Mapping[str, float] | None = None

    def __attrs_post_init__(self) -> None:
        for key in ("encoders", "models", "metrics", "explainers", "diagnostics"):
            if isinstance(given := getattr(self, key), int | float):
                raise RecidiaError(f"`{key}` must be a list, not {given!r}. For none, write [].")

    def run(
        self,
        jobs: int | None = None,
        *,
        resume: str | PathLike[str] | None = None,
        progress: Progress | None = None,
        registry: Registry | None = None,
    ) -> Result:
        """Fit and test every candidate on every split.

        Parameters
        ----------
        jobs
            Processes, each on one thread; −1 is every core, once the work repays starting them. By default
            `joblib.parallel_config` decides.
        resume
            A folder in which finished tasks are kept, and from which the same study takes them up again.
        progress
            Called with the number of tasks done and their total.
        registry
            Where names are looked up, if not among the installed plugins.
        """
        if jobs == 0:
            raise RecidiaError("`jobs` must be 1 or more, or -1 for every core.")
        registry = registry or default_registry()
        settings = self.settings(registry)
        if (data := self.data.with_common_references(settings.min_group)) is not self.data:
            return evolve(self, data=data).run(jobs, resume=resume, progress=progress, registry=registry)
        models = self._choices("model", self.models, registry, always=[BASELINE])
        encoders = self._choices("encoder", self.encoders, registry)
        candidates = pair_up(self.data, encoders, models)
        _check_explainers(settings.explainers, models)
        if self.select not in (BEST, SIMPLEST) and not named(candidates, self.select):
            choices = [BEST, SIMPLEST, *(model.spec.name for model in models)]
            raise RecidiaError(
                f"`select` names {self.select!r}, which is not in the study. {suggest(self.select, choices)}"
            )
        results: dict[Candidate, list[Done] | Failed] = {c: f for c in candidates if (f := _cannot_load(c))}
        ready = [candidate for candidate in candidates if candidate not in results]
        validation, notes = self.validation.possible(self.data)
        splits = validation.splits(self.data, self.seed)
        from_scripts = tuple(entry.spec for entry in registry.entries if entry.distribution == SCRIPT)
        runner = Runner(
            self.data,
            follow_up_columns(self.data, ready, splits),
            validation,
            splits,
            settings,
            from_scripts,
            Workers(jobs),
        )
        checkpoints = Checkpoints(Path(resume), self.fingerprint(registry)) if resume else None
        results = runner.cross_validate(ready, checkpoints, progress) | results
        unsplit = runner.unsplit([c for c in ready if c.is_instrument and not isinstance(results[c], Failed)])
        design = validation.describe(self.data)
        evaluation = Evaluation(self.data, settings, splits, design, results, unsplit=unsplit)
        if evaluation.baseline in evaluation.failed:
            raise RecidiaError(
                f"Not even the baseline could be fitted: {evaluation.failed[evaluation.baseline]}"
            )
        if self.select not in (BEST, SIMPLEST) and not named(evaluation.done, self.select):
            cause = evaluation.failed[named(evaluation.failed, self.select)[0]]
            raise RecidiaError(f"`select` names {self.select!r}, which failed: {cause}")
        return Result(evaluation, Refits(runner), notes)

    def fingerprint(self, registry: Registry | None = None) -> str:
        """Changes with the data, the software, and any setting that a task's result depends on."""
        listed_parts = (self.encoders, self.models, self.metrics, self.rank_by, self.threshold)
        software = versions(registry or default_registry())
        try:
            return str(
                joblib.hash((self.data.fingerprint, self.validation, self.seed, listed_parts, software))
            )
        except PicklingError as error:
            raise RecidiaError(
                "`resume` cannot tell whether a listed object has changed, as it cannot be pickled. Define its "
                "classes and functions at the top of a module, or run without `resume`."
            ) from error

    def settings(self, registry: Registry) -> Settings:
        """The options, checked and resolved."""
        for name, kind in (("data", Dataset), ("validation", Validation)):
            if not isinstance(given := getattr(self, name), kind):
                raise RecidiaError(
                    f"`{name}` must be an rc.{kind.__name__}(...), not {type(given).__name__}."
                )
        chosen = self._choices("metric", self.metrics, registry)
        ranking = next((c for c in chosen if self.rank_by in (c.label, c.spec.name)), None)
        if ranking is None:
            chosen += choices_of("metric", [self.rank_by], registry)
            ranking = chosen[-1]
        for choice in chosen:
            choice.check()
        metrics = {choice: choice.build() for choice in chosen}
        if metrics[ranking].spec.higher_is_better is None:
            raise RecidiaError(
                f"{ranking.label!r} has an ideal value, so it cannot rank. Rank by 'brier' or 'auc'."
            )
        if not self.data.horizons and (timed := [m.name for m in metrics.values() if not m.at_horizon]):
            raise RecidiaError(
                f"The metrics {listed(timed)} need an outcome with a `time`. Use 'auc' or 'brier'."
            )
        subgroups = [str(condition) for condition in _as_list(self.subgroups)]
        for expression in subgroups:
            self.data.select(expression)
        return Settings(
            horizons=self.data.horizons,
            metrics=tuple(metrics.values()),
            rank_by=metrics[ranking],
            explainers=tuple(self._choices("explainer", self.explainers, registry)),
            threshold=Threshold.of(self.threshold),
            subgroups=tuple(subgroups),
            min_group=whole_option("min_group", self.min_group),
            seed=whole_option("seed", self.seed, 0),
            title=self.title,
            time_unit=self.data.outcome.unit or self.validation.time_unit,
            diagnostics=tuple(self._choices("diagnostic", self.diagnostics, registry)),
            select=self.select,
            risk_levels=checked_risk_levels(self.risk_levels),
            offered_diagnostics=tuple(e.spec for e in registry.entries if e.spec.kind == "diagnostic"),
        )

    def _choices(
        self, kind: str, given: Listed | None, registry: Registry, always: Sequence[str] = ()
    ) -> list[Choice]:
        if given is None:
            names = registry.defaults(kind, self.data.observed.kind, len(self.data))
            return [choice.as_default() for choice in choices_of(kind, [*always, *names], registry)]
        return choices_of(kind, [*always, *_as_list(given)], registry)


def _as_list(given: Listed) -> list[object]:
    if isinstance(given, str | Mapping) or has(given, Fittable) or not isinstance(given, Iterable):
        return [given]
    return list(given)


def _cannot_load(candidate: Candidate) -> Failed | None:
    """A missing library costs one candidate. A mistyped option stops the study, as it is quick to put right."""
    choices = [choice for choice in (candidate.encoder, candidate.model) if choice]
    try:
        for choice in choices:
            choice.spec.load()
    except RecidiaError as error:
        return Failed(str(error))
    for choice in choices:
        choice.check()
    try:
        candidate.columns()
    except (Exception, SystemExit) as error:
        return Failed(cause_of(error))
    return None


def _check_explainers(explainers: Sequence[Choice], models: Sequence[Choice]) -> None:
    for explainer in explainers:
        if explainer.use.options:
            explainer.check()
        if not any(set(explainer.spec.needs) <= set(model.spec.provides) for model in models):
            raise RecidiaError(
                f"The explainer {explainer.label!r} needs a model that provides {listed(explainer.spec.needs)}. "
                "Add such a model, or leave the explainer out."
            )
