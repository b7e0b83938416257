"""Refits a study's candidate, and saves it."""

from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from os import PathLike
from pathlib import Path

import numpy as np
from attrs import asdict, evolve

from recidia.estimators.capabilities import Trims
from recidia.estimators.predictor import Predictor
from recidia.evaluation import frames
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.fits import Fits
from recidia.evaluation.risk_levels import study_levels
from recidia.exhibits import Finding
from recidia.protocols import has
from recidia.provenance import versions
from recidia.registry import default_registry
from recidia.saving.archive import write_archive
from recidia.saving.population import profile_of
from recidia.saving.stored_model import StoredModel, ValidationRecord, reasons_explainer
from recidia.saving.training_rows import TrainingRows, cohort_hash

_ROWS_FOR_THRESHOLD = 20_000


def save_model(
    evaluation: Evaluation,
    fits: Fits,
    candidate: Candidate,
    path: str | PathLike[str],
    keep_rows: bool,
    doubts: Iterable[Finding] = (),
) -> Path:
    """The serious ones among `doubts`, such as a leak of the outcome, go with the model."""
    # Trying the unfitted parts first spares the refit of a model that would be refused.
    unfitted = [choice.build() for choice in (candidate.encoder, candidate.model) if choice]
    write_archive(BytesIO(), unfitted, keep_rows)
    predictor, settings, data = _trimmed(fits.predictor(candidate)), evaluation.settings, evaluation.data
    rows, columns = fits.rows(predictor.columns), predictor.columns
    base_rates = rows.base_rates(settings)
    sample = rows.take(
        np.random.default_rng(settings.seed).permutation(len(rows.frame))[:_ROWS_FOR_THRESHOLD]
    )
    metrics = frames.metrics(evaluation)
    own = metrics[(metrics["encoder"] == candidate.key[0]) & (metrics["model"] == candidate.key[1])]
    validation = ValidationRecord(
        title=settings.title,
        encoder=candidate.key[0],
        model=candidate.key[1],
        label=candidate.model.use.title,
        design=evaluation.design,
        rank=evaluation.ranked.index(candidate) + 1,
        candidates=len(evaluation.ranked),
        metrics=own.reset_index(drop=True),
        rows=len(rows.observed),
        base_rates=base_rates,
        threshold=asdict(settings.threshold),
        cuts=settings.threshold.cuts(base_rates, predictor.risk(sample.frame), sample.observed.weight),
        subgroups=[text for text in settings.subgroups if not data.schema.names_id(text)],
        min_group=settings.min_group,
        seed=settings.seed,
        simulated=data.simulated,
        cohort_hash=cohort_hash(rows.frame, rows.observed.event),
        versions=versions(default_registry()),
        updates=[],
    )
    model = StoredModel(predictor, data.schema, profile_of(rows.frame, settings.min_group), validation)
    if columns:
        model = evolve(
            model,
            risk_levels=study_levels(evaluation, fits, candidate),
            findings=[doubt for doubt in doubts if _bears_on(doubt, columns, data.X.columns)],
            fitted_on=TrainingRows.of(data, columns, fits.positions),
        )
        with suppress(
            Exception
        ):  # a plugin's faulty form must not cost the model, and `reasons` will show it
            model = evolve(
                model, usual_terms=reasons_explainer().usual_terms(model, rows.frame, rows.observed.weight)
            )
    return model.save(path, keep_rows)


def _bears_on(doubt: Finding, used: list[str], features: Iterable[str]) -> bool:
    """Whether it is serious, and not only about features that this model does without."""
    named = {name for name in features if repr(name) in doubt.text}
    return doubt.level == "serious" and (not named or not named.isdisjoint(used))


def _trimmed(predictor: Predictor) -> Predictor:
    if predictor.encoder is not None or not has(predictor.model, Trims):
        return predictor
    model = predictor.model.trimmed()
    return evolve(predictor, model=model, features=tuple(model.columns_))
