"""Recalibrates a saved model on a later cohort, and judges the gain by cross-validation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from attrs import asdict, evolve
from scipy.special import expit

from recidia.arrays import Array
from recidia.cohort.dataset import Dataset
from recidia.errors import RecidiaError
from recidia.estimators.metric import metric
from recidia.estimators.recalibration import Recalibration, log_odds
from recidia.evaluation.settings import Threshold
from recidia.exhibits import Finding
from recidia.observed import Observed
from recidia.saving.stored_model import Update
from recidia.saving.training_rows import TrainingRows
from recidia.scoring.later_cohort import Model
from recidia.stats.folds import stratified_folds
from recidia.stats.logistic import fit_log_odds

FEWEST_EVENTS = 25
_ENOUGH_EVENTS = 100  # Vergouwe and others (2005)
_FOLDS = 10
_CLEAR = 1.96
_FAINT_PRIOR = 1e-6
_MEASURES = ("observed_expected", "calibration_slope", "brier")


def update(model: Model, data: Dataset) -> tuple[Model, list[Finding]]:
    """Each update starts from the model as its study fitted it, so that errors do not pile up."""
    horizons, record = model.predictor.horizons, model.validation.copy()
    X, times = data.columns(model.predictor.columns), list(horizons or [0.0])
    observed = data.observed.given(X, times[-1])
    counts = [_events_and_others(observed, time) for time in times]
    if min(counts[-1]) < FEWEST_EVENTS:
        raise RecidiaError(
            f"An update needs {FEWEST_EVENTS} people with the event and {FEWEST_EVENTS} without, and these data have "
            f"{counts[-1][0]:,} and {counts[-1][1]:,}. Its own error would outweigh the gain: wait for more outcomes."
        )
    original = evolve(model.predictor, recalibration=None).risk(X)
    # A horizon with too few events takes the correction of its neighbours.
    usable = [position for position, count in enumerate(counts) if min(count) >= FEWEST_EVENTS]

    def fitted(rows: Array) -> Recalibration:
        some = observed.take(rows)
        lines = [_line(log_odds(original[rows, at]), some, times[at]) for at in usable]
        return Recalibration([times[at] for at in usable], [a for a, _ in lines], [b for _, b in lines])

    recalibration, held_out = fitted(np.arange(len(X))), np.empty_like(original)
    if min(recalibration.slopes) <= 0:
        raise RecidiaError(
            "In these data, people with higher predicted risks do not have the event more often, which no "
            "recalibration can mend. Check how the columns are coded, or run a new study."
        )
    for train, test in stratified_folds(observed.event, data.persons, _FOLDS, record["seed"]):
        held_out[test] = fitted(train)(original[test], horizons)
    figures = _figures(observed, horizons, before=model.recalibrated(original), after=held_out)
    done = Update(rows=len(X), events=counts[-1][0], recalibration=asdict(recalibration), figures=figures)
    record["updates"] = [*record["updates"], done]
    record["base_rates"] = np.array([observed.rate(time) for time in times])
    record["cuts"] = Threshold(**record["threshold"]).cuts(
        record["base_rates"], recalibration(original, horizons), observed.weight
    )
    updated = evolve(
        model,
        predictor=evolve(model.predictor, recalibration=recalibration),
        validation=record,
        risk_levels=model.risk_levels and evolve(model.risk_levels, rates=[]),
        fitted_on=[*model.fitted_on[:1], *TrainingRows.of(data, model.predictor.columns)],
    )
    return updated, _cautions(done)


def _events_and_others(observed: Observed, time: float) -> tuple[int, int]:
    labels, weights = observed.at(time)
    known = labels if weights is None else labels[weights > 0]
    return int(known.sum()), int(len(known) - known.sum())


def _line(score: Array, observed: Observed, time: float) -> tuple[float, float]:
    """The intercept and slope. The slope stays 1 unless it differs clearly, by a robust Wald test."""
    labels, weights = observed.at(time)
    weights = np.ones(len(labels)) if weights is None else weights / weights.mean()
    columns = np.column_stack([np.ones(len(score)), score - (centre := score.mean())])
    if np.ptp(score) > 1e-6:
        (level, steeper), information = fit_log_odds(
            columns, weights * labels, weights, np.full(2, _FAINT_PRIOR), score
        )
        residuals = weights * (labels - expit(score + columns @ [level, steeper]))
        influence = (columns @ np.linalg.inv(information)[1]) * residuals
        by_person = influence if observed.person is None else np.bincount(observed.person, influence)
        if abs(steeper) > _CLEAR * np.linalg.norm(by_person):
            return float(level - steeper * centre), float(1 + steeper)
    (level,), _ = fit_log_odds(columns[:, :1], weights * labels, weights, np.full(1, _FAINT_PRIOR), score)
    return float(level), 1.0


def _figures(observed: Observed, horizons: Sequence[float], before: Array, after: Array) -> pd.DataFrame:
    rows = []
    for position, horizon in enumerate(horizons or [np.nan]):
        risks = (before[:, position], after[:, position])
        for name in _MEASURES:
            values = (metric(name)(observed, risk, horizon=horizon if horizons else None) for risk in risks)
            rows.append((name, horizon, *values))
    return pd.DataFrame(rows, columns=["metric", "horizon", "before", "after"])


def _cautions(done: Update) -> list[Finding]:
    found = []
    if done["events"] < _ENOUGH_EVENTS:
        text = (
            f"The update rests on {done['events']} events, so the new risks may be off by about "
            f"{2 / np.sqrt(done['events']):.0%} of their size. Repeat it when there are {_ENOUGH_EVENTS} or more."
        )
        found.append(Finding("caution", "few_events", text))
    brier = done["figures"].query("metric == 'brier'").iloc[-1]
    if brier["after"] >= brier["before"]:
        text = "In cross-validation the update did not lower the Brier score, so keep the old model."
        found.append(Finding("caution", "no_gain", text))
    return found
