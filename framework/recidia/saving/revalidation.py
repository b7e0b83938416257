"""Audits a saved model, unchanged, on a later cohort."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve

from recidia.cohort.dataset import Dataset
from recidia.errors import RecidiaError, listed
from recidia.estimators.inputs import as_horizons
from recidia.estimators.predictor import Predicted
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.choices import BASELINE, Choice, choices_of
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.fits import Fits
from recidia.evaluation.settings import Threshold
from recidia.evaluation.splits import Split
from recidia.evaluation.tasks import Done
from recidia.exhibits import Finding
from recidia.experiment import Experiment
from recidia.registry import default_registry
from recidia.result import Result
from recidia.saving.population import Newcomers, cohort_hash
from recidia.saving.saved_model import SavedModel, Source


def _at_horizons(saved: SavedModel, horizons: Sequence[float]) -> SavedModel:
    own, asked = saved.predictor.horizons, np.unique(as_horizons(horizons))
    if not np.isin(asked, own).all():
        has = f"the horizons {listed(f'{horizon:g}' for horizon in own)}" if own else "a yes/no outcome"
        raise RecidiaError(f"The model was saved for {has}. Choose among its horizons, or name none.")
    kept = {name: saved.validation[name][np.isin(own, asked)] for name in ("base_rates", "cuts")}
    predictor = evolve(saved.predictor, horizons=tuple(asked.tolist()))
    return evolve(saved, predictor=predictor, validation=saved.validation | kept)


def revalidate(saved: SavedModel, source: Source, horizons: Sequence[float] | None, follow_up: Any) -> Result:
    saved = saved if horizons is None else _at_horizons(saved, horizons)
    record, predictor, registry = saved.validation, saved.predictor, default_registry()
    outcome = evolve(saved.schema.outcome, horizons=predictor.horizons)
    outcome = outcome if follow_up is None else evolve(outcome, follow_up=follow_up)
    data = Dataset.from_schema(evolve(saved.schema, outcome=outcome), source)
    kept = {name: record[name] for name in ("subgroups", "min_group", "seed")}
    study = Experiment(data, explainers=[], title=f"{record['title']}: validation on a later cohort", **kept)
    settings = evolve(study.settings(registry), threshold=Threshold(**record["threshold"]))

    def choice(kind: str, component: object) -> Choice:
        return evolve(choices_of(kind, [component], registry)[0], label=record[kind])

    encoder = None if predictor.encoder is None else choice("encoder", predictor.encoder)
    model = Candidate(encoder, choice("model", predictor.model), predictor.features)
    baseline = (
        model if model.is_baseline else Candidate(None, choices_of("model", [BASELINE], registry)[0], ())
    )

    X, nobody = data.columns(predictor.columns), np.arange(0)
    times = settings.curve_times if "curves" in model.model.spec.provides else None
    # The baseline too is what was known at training time.
    flat = np.tile(record["base_rates"], (len(X), 1))
    predictions = {baseline: Predicted(flat, flat[:, -1]), model: predictor.predicted(X, times)}
    cuts = {baseline: settings.threshold.cuts(record["base_rates"], flat), model: record["cuts"]}
    results = {c: [Done(made, made.take(nobody), cuts[c], "", ())] for c, made in predictions.items()}
    split = Split(nobody, np.arange(len(X)), 0, data.observed.take(nobody))
    design = (
        f"The saved model, fitted on {record['rows']:,} earlier rows, scored all {len(X):,} rows unchanged."
    )

    newcomers = Newcomers(saved.profile)
    newcomers.add(X)
    notes = newcomers.findings()
    if follow_up is None and isinstance(outcome.follow_up, int | float):
        text = (
            f"As in the model's study, people without the event count as observed for {outcome.follow_up:g}. If these "
            "were observed for less, the rates here are too low: give `follow_up`, or --follow-up."
        )
        notes.append(Finding("caution", "assumed_follow_up", text))
    if cohort_hash(X, data.observed.event) == record["cohort_hash"]:
        text = "These are the data of the model's own study, so the figures flatter it. Validate on other people."
        notes.insert(0, Finding("serious", "training_data", text))
    return Result(
        Evaluation(data, settings, [split], design, results, external=True),
        Fits(data, {model: predictor}),
        notes,
    )
