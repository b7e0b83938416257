"""Checks of diagnostics."""

from functools import cache, cached_property

import numpy as np
import pandas as pd

from recidia.audit.context import DiagnosticContext
from recidia.cohort.dataset import Dataset
from recidia.cohort.settings import Features, Outcome
from recidia.conformance.cohort import HORIZONS, TRAINING_ROWS, simulated
from recidia.conformance.items import check_items
from recidia.conformance.trial import Checks, Skipped, Trial, require
from recidia.errors import listed
from recidia.evaluation.splits import Validation
from recidia.exhibits import Exhibit, Item
from recidia.experiment import Experiment
from recidia.result import Result
from recidia.specs import DiagnosticSpec, Use


class DiagnosticTrial(Trial):
    spec: DiagnosticSpec

    def checks(self) -> Checks:
        return [report, declared_tables, repeatable, input_unchanged]

    def build(self) -> object:
        self.spec.check_options(self.spec.kit_options)
        return self.spec.load()

    def context(self) -> DiagnosticContext:
        partners = (self.partner("model", (needs,)) for needs in ("summary", "instrument"))
        result = _study(self.outcome, *(Use(spec.name, spec.kit_options) for spec in partners))
        return DiagnosticContext(result.evaluation, result.fits, result.table, lambda: [])

    def run(self, context: DiagnosticContext) -> list[Item]:
        return list(self.spec.load()(context, **self.spec.kit_options))

    @cached_property
    def items(self) -> list[Item]:
        return self.run(self.context())


@cache
def _study(outcome: str, *models: Use) -> Result:
    """A regression beside an instrument, with a group to audit."""
    cohort, timed = simulated(outcome, TRAINING_ROWS, seed=0), outcome == "survival"
    frame = cohort.X.assign(rating=cohort.rating, event=cohort.observed.event, time=cohort.observed.time)
    data = Dataset(
        frame,
        Outcome("event", time="time", horizons=HORIZONS) if timed else Outcome("event"),
        Features(numeric=["age", "priors", "debt<100"], nominal=["offence"], ordinal={"drinks": []}),
        groups="debt<100",
    )
    return Experiment(data, models=models, explainers=[], validation=Validation(folds=3)).run()


def _frames(items: list[Item]) -> dict[str, pd.DataFrame]:
    return {item.name: item.frame for item in items if isinstance(item, Exhibit)}


def report(trial: DiagnosticTrial) -> None:
    if not trial.items:
        raise Skipped("It has nothing to say about the kit's study.")
    check_items(trial.items, trial.context().data)


def declared_tables(trial: DiagnosticTrial) -> None:
    if not trial.spec.tables:
        raise Skipped("It lists no `tables`, so asking for one of them by name runs every diagnostic.")
    strays = _frames(trial.items).keys() - set(trial.spec.tables)
    require(not strays, f"It makes the tables {listed(sorted(strays))}. Add them to its `tables`.")


def repeatable(trial: DiagnosticTrial) -> None:
    first, second = _frames(trial.items), _frames(trial.run(trial.context()))
    require(
        first.keys() == second.keys() and all(frame.equals(second[name]) for name, frame in first.items()),
        "Two runs on one study differ. Draw every random number from `context.settings.seed`.",
    )


def input_unchanged(trial: DiagnosticTrial) -> None:
    context = trial.context()
    predictions, X, event = (
        context.predictions.copy(),
        context.data.X.copy(),
        context.data.observed.event.copy(),
    )
    trial.run(context)
    unchanged = context.predictions.equals(predictions) and context.data.X.equals(X)
    if not (unchanged := unchanged and np.array_equal(context.data.observed.event, event)):
        _study.cache_clear()
    require(
        unchanged, "It writes to the predictions or the data, which other diagnostics share. Work on a copy."
    )
