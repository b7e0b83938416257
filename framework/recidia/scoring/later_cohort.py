"""A later cohort with known outcomes, read as a saved model's study was, and without that study's own rows."""

from collections.abc import Sequence
from datetime import date
from typing import TypeAlias, TypeVar

import numpy as np
from attrs import evolve

from recidia.cohort.dataset import Dataset
from recidia.cohort.settings import Features
from recidia.errors import RecidiaError, listed
from recidia.estimators.capabilities import Trims
from recidia.estimators.inputs import as_horizons
from recidia.exhibits import Finding
from recidia.io.dates import read_date
from recidia.protocols import has
from recidia.saving.stored_model import StoredModel
from recidia.saving.training_rows import cohort_hash
from recidia.scoring.intake import Data, RecordTables

FollowUp: TypeAlias = float | str | date | None
Model = TypeVar("Model", bound=StoredModel)


def at_horizons(model: Model, horizons: Sequence[float] | None) -> Model:
    """The model for some of its horizons."""
    if horizons is None:
        return model
    own, asked = model.predictor.horizons, np.unique(as_horizons(horizons))
    if not np.isin(asked, own).all():
        has = f"the horizons {listed(f'{horizon:g}' for horizon in own)}" if own else "a yes/no outcome"
        raise RecidiaError(f"The model was saved for {has}. Choose among its horizons, or name none.")
    kept, record = np.isin(own, asked), model.validation.copy()
    record["base_rates"], record["cuts"] = record["base_rates"][kept], record["cuts"][kept]
    predictor = evolve(model.predictor, horizons=tuple(asked.tolist()))
    levels = model.risk_levels if kept[-1] else None  # they are cuts of the risk at the last horizon
    return evolve(model, predictor=predictor, validation=record, risk_levels=levels)


def later_cohort(
    model: StoredModel, source: Data, follow_up: FollowUp, records: RecordTables
) -> tuple[Dataset, list[Finding]]:
    """The cohort, and what a reader should know about it."""
    schema, notes = model.schema, list(model.findings)
    if follow_up is None:
        follow_up = schema.outcome.follow_up
        notes += _assumed(follow_up, schema.options.day_first)
    outcome = evolve(schema.outcome, horizons=model.predictor.horizons, follow_up=follow_up)
    if has(model.predictor.model, Trims):
        schema = evolve(schema, features=_only(schema.features, model.predictor.columns))
    data = Dataset.from_schema(evolve(schema, outcome=outcome), source, records)
    return _without_training_rows(model, data, notes)


def _assumed(follow_up: FollowUp, day_first: bool | None) -> list[Finding]:
    if isinstance(follow_up, int | float):
        text = (
            f"As in the model's study, people without the event count as observed for {follow_up:g}. If these "
            "were observed for less, the rates here are too low: give `follow_up`, or --follow-up."
        )
        return [Finding("caution", "assumed_follow_up", text)]
    if follow_up is not None and not np.isnan(read_date(follow_up, day_first, "`follow_up`")):
        raise RecidiaError(
            f"The records of the model's study ended on {follow_up}. Say when these records end, with `follow_up` "
            "or --follow-up, even if it is the same day."
        )
    return []


def _only(features: Features, names: list[str]) -> Features:
    return Features(
        numeric=[name for name in features.numeric if name in names],
        nominal=[name for name in features.nominal if name in names],
        ordinal={name: levels for name, levels in features.ordered.items() if name in names},
    )


def _without_training_rows(
    model: StoredModel, data: Dataset, notes: list[Finding]
) -> tuple[Dataset, list[Finding]]:
    columns = model.predictor.columns
    overlaps = [overlap for known in model.fitted_on if (overlap := known.find(data, columns))]
    seen = np.any([np.zeros(len(data), dtype=bool), *(overlap.rows for overlap in overlaps)], axis=0)
    is_same = cohort_hash(data.columns(columns), data.observed.event) == model.validation["cohort_hash"]
    if is_same or seen.all():
        text = "These are the data of the model's own study, so the figures flatter it. Validate on other people."
        return data, [Finding("serious", "training_data", text), *notes]
    if not overlaps:
        return data, notes
    if data.ids is None:
        text = (
            "These data include rows that the model was fitted on, so the figures flatter it. Without an `id` they "
            "cannot be told from new people with the same values: take them out of the file."
        )
        return data, [Finding("serious", "training_data", text), *notes]
    text = f"{seen.sum():,} of {len(data):,} rows were left out, because the model was fitted on them."
    if not all(overlap.exact for overlap in overlaps):
        text = (
            f"Some rows are ones that the model was fitted on, too few or too scattered to pick out exactly. "
            f"{seen.sum():,} of {len(data):,} rows were left out: those, and a random quarter of the others."
        )
    try:
        rest = data.without(seen, "Left out: the model was fitted on them")
    except RecidiaError as error:
        raise RecidiaError(f"{text} Among the rest: {error}") from error
    return rest, [Finding("caution", "training_rows", text), *notes]
