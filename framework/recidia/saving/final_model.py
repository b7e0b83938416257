"""Turns a study's candidate into a model that can be saved."""

from io import BytesIO

from attrs import asdict

from recidia.evaluation import frames
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.fits import Fits
from recidia.provenance import versions
from recidia.registry import default_registry
from recidia.saving.archive import write_archive
from recidia.saving.population import cohort_hash, profile_of
from recidia.saving.saved_model import SavedModel

_ROWS_FOR_THRESHOLD = 20_000


def final_model(evaluation: Evaluation, fits: Fits, candidate: Candidate, keep_rows: bool) -> SavedModel:
    # Trying the unfitted parts first spares the refit of a model that would be refused.
    write_archive(
        BytesIO(), [choice.build() for choice in (candidate.encoder, candidate.model) if choice], keep_rows
    )
    predictor, settings, data = fits.predictor(candidate), evaluation.settings, evaluation.data
    rows = fits.rows(predictor.columns)
    base_rates = rows.base_rates(settings)
    sample = rows.frame.sample(min(len(rows.frame), _ROWS_FOR_THRESHOLD), random_state=settings.seed)
    metrics = frames.metrics(evaluation)
    own = metrics[(metrics["encoder"] == candidate.key[0]) & (metrics["model"] == candidate.key[1])]
    validation = {
        "title": settings.title,
        "encoder": candidate.key[0],
        "model": candidate.key[1],
        "design": evaluation.design,
        "rank": evaluation.ranked.index(candidate) + 1,
        "candidates": len(evaluation.ranked),
        "metrics": own.reset_index(drop=True),
        "rows": len(rows.observed),
        "base_rates": base_rates,
        "threshold": asdict(settings.threshold),
        "cuts": settings.threshold.cuts(base_rates, predictor.risk(sample)),
        "subgroups": list(settings.subgroups),
        "min_group": settings.min_group,
        "seed": settings.seed,
        "simulated": data.simulated,
        "cohort_hash": cohort_hash(data.columns(predictor.columns), data.observed.event),
        "versions": versions(default_registry()),
    }
    return SavedModel(predictor, data.schema, profile_of(rows.frame), validation)
