"""Fits a candidate on training rows: the encoder, the model, and the search of their grids."""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.arrays import Array
from recidia.errors import RecidiaError
from recidia.estimators.fitting import fill_for_study, fit_model, supported, takes, wants_observed
from recidia.estimators.horizons import AtHorizons
from recidia.estimators.predictor import Predictor, encoder_output, model_input
from recidia.estimators.timed import for_causes
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.choices import Choice
from recidia.evaluation.scoring import Scorer, ranking_measure
from recidia.evaluation.settings import Settings
from recidia.observed import Observed
from recidia.protocols import Transforms
from recidia.stats.folds import stratified_folds

Options = Mapping[str, object]


@frozen(eq=False)
class Rows:
    """Cases: their columns and their outcomes."""

    frame: pd.DataFrame
    observed: Observed

    @property
    def persons(self) -> Array | None:
        return self.observed.person

    def take(self, rows: Array, observed: Observed | None = None) -> "Rows":
        frame = self.frame.take(rows)
        frame.index = pd.RangeIndex(len(rows))
        return Rows(frame, self.observed.take(rows) if observed is None else observed)

    def with_censoring(self, settings: Settings) -> "Rows":
        """With censoring weights that depend on these rows' columns, if they must."""
        return Rows(self.frame, self.observed.given(self.frame, settings.risk_horizons[-1]))

    def base_rates(self, settings: Settings) -> Array:
        completed = (self.observed.completed(horizon) for horizon in settings.risk_horizons)
        return np.array([np.average(labels, weights=weights) for labels, weights in completed])


class Trainer:
    """Fits candidates on one set of rows. Consecutive ones with the same encoder share its fit."""

    def __init__(self, rows: Rows, settings: Settings, seed: int) -> None:
        self.rows, self.settings, self.seed = rows, settings, seed
        self._encoding_key: object = None
        self._encoding: tuple[Transforms | None, pd.DataFrame] = (None, pd.DataFrame())

    def fit(self, candidate: Candidate) -> tuple[Predictor, Options]:
        """The fitted candidate, and the options that tuning chose."""
        tuned = candidate.model.use.tune or (candidate.encoder and candidate.encoder.use.tune)
        for_encoder, for_model = self._best_options(candidate) if tuned else ({}, {})
        return self._fit_with(candidate, for_encoder, for_model), {**for_encoder, **for_model}

    def _fit_with(self, candidate: Candidate, for_encoder: Options, for_model: Options) -> Predictor:
        key = (candidate.key[0], candidate.features, repr(for_encoder))
        if key != self._encoding_key:
            self._encoding, self._encoding_key = self._fit_encoder(candidate, for_encoder), key
        encoder, encoded = self._encoding
        model = self._built(candidate.model, for_model)
        horizons, observed = self.settings.horizons, self.rows.observed
        if horizons and "survival" not in candidate.model.spec.outcomes:
            model = AtHorizons(model, horizons)
        elif horizons:
            model = for_causes(model, observed)
        fit_model(model, model_input(model, encoded, self.rows.frame), observed)
        return Predictor(encoder, model, candidate.features, horizons, candidate.model.label)

    def _built(self, choice: Choice, options: Options) -> Any:
        component = choice.build(**options)
        fill_for_study(component, self.seed, self.settings.horizons)
        return component

    def _fit_encoder(self, candidate: Candidate, options: Options) -> tuple[Transforms | None, pd.DataFrame]:
        X, observed = self.rows.frame[list(candidate.features)], self.rows.observed
        if candidate.encoder is None:
            return None, X
        encoder = self._built(candidate.encoder, options)
        if wants_observed(encoder.fit_transform):
            output = encoder.fit_transform(X, observed)
        elif observed.kind in candidate.encoder.spec.outcomes:
            y = (observed if "competing" in supported(encoder) else observed.of_cause(1)).as_y()
            extras = {
                "groups": observed.person if takes(encoder.fit_transform, "groups") else None,
                "sample_weight": observed.weight if takes(encoder.fit, "sample_weight") else None,
            }
            output = encoder.fit_transform(
                X, y, **{key: part for key, part in extras.items() if part is not None}
            )
        else:
            rows, known = observed.yes_no(self.settings.horizons[-1])
            output = fit_model(encoder, X.iloc[rows].reset_index(drop=True), known).transform(X)
        return encoder, encoder_output(encoder, output, X)

    def _best_options(self, candidate: Candidate) -> tuple[Options, Options]:
        grid = list(product(_combinations(candidate.encoder), _combinations(candidate.model)))
        measure = ranking_measure(self.settings)
        curves = measure.metric.takes == "curves" and "curves" in candidate.model.spec.provides
        times = self.settings.curve_times if curves else None
        folds = 5 if len(self.rows.observed) < 2_000 else 3
        values = np.full((folds, len(grid)), np.nan)
        for fold, (train, test) in enumerate(
            stratified_folds(self.rows.observed.event, self.rows.persons, folds, self.seed)
        ):
            inner, held = Trainer(self.rows.take(train), self.settings, self.seed), self.rows.take(test)
            scorer, rates = Scorer(held.observed, self.settings), inner.rows.base_rates(self.settings)
            for point, options in enumerate(grid):
                try:
                    predicted = inner._fit_with(candidate, *options).predicted(held.frame, times)
                except RecidiaError as error:
                    raise RecidiaError(f"Tuning failed at {options[0] | options[1]}: {error}") from error
                values[fold, point] = scorer.value(
                    measure,
                    predicted,
                    self.settings.threshold.cuts(rates, predicted.risk, held.observed.weight),
                )
        scored = values[~np.isnan(values).any(axis=1)]
        if not len(scored):
            raise RecidiaError(
                f"{measure.metric.name} is undefined on the inner folds. Tune by another `rank_by`."
            )
        means = scored.mean(axis=0)
        return grid[int(means.argmax() if measure.metric.spec.higher_is_better else means.argmin())]


def _combinations(choice: Choice | None) -> list[dict[str, object]]:
    grid = choice.use.tune if choice else {}
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
