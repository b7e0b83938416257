"""Audits a saved model, unchanged, on a later cohort."""

import numpy as np
from attrs import evolve

from recidia.cohort.dataset import Dataset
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
from recidia.saving.stored_model import StoredModel
from recidia.scoring.newcomers import Newcomers, Problems


def revalidate(saved: StoredModel, data: Dataset, notes: list[Finding]) -> Result:
    record, predictor, levels, registry = (
        saved.validation,
        saved.predictor,
        saved.risk_levels,
        default_registry(),
    )
    study = Experiment(
        data,
        explainers=[],
        title=f"{record['title']}: validation on a later cohort",
        subgroups=record["subgroups"],
        min_group=record["min_group"],
        seed=record["seed"],
        risk_levels=dict(zip(levels.names, levels.lowest, strict=True)) if levels else None,
    )
    settings = evolve(study.settings(registry), threshold=Threshold(**record["threshold"]))

    def choice(kind: str, component: object, label: str, title: str = "") -> Choice:
        (made,) = choices_of(kind, [component], registry)
        return evolve(made, label=label, use=evolve(made.use, title=title))

    encoder = None if predictor.encoder is None else choice("encoder", predictor.encoder, record["encoder"])
    model = Candidate(
        encoder,
        choice("model", predictor.model, record["model"], record.get("label", "")),
        predictor.features,
    )
    baseline = (
        model if model.is_baseline else Candidate(None, choices_of("model", [BASELINE], registry)[0], ())
    )
    settings = evolve(settings, select=record["model"])

    X, nobody = data.columns(predictor.columns), np.arange(0)
    times = settings.curve_times if "curves" in model.model.spec.provides else None
    # The baseline too is what was known at training time.
    flat = np.tile(record["base_rates"], (len(X), 1))
    predictions = {baseline: Predicted(flat, flat[:, -1]), model: predictor.predicted(X, times)}
    cuts = {baseline: settings.threshold.cuts(record["base_rates"], flat), model: record["cuts"]}
    results = {c: [Done(made, made.take(nobody), cuts[c], "", ())] for c, made in predictions.items()}
    split = Split(nobody, np.arange(len(X)), 0, data.observed.take(nobody))
    fitted = f"fitted on {record['rows']:,} earlier rows"
    fitted += "".join(f" and recalibrated on {update['rows']:,}" for update in record["updates"][-1:])
    design = f"The saved model, {fitted}, scored all {len(X):,} rows unchanged."
    newcomers = Newcomers(saved, record["min_group"])
    newcomers.add(X, Problems(len(X)))
    evaluation = Evaluation(data, settings, [split], design, results, external=True)
    return Result(
        evaluation, Fits(data, {model: predictor}), [*notes, *newcomers.findings(in_validation=True)]
    )
