"""Fits a candidate on training rows: the encoder, the model, and the search of their grids."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recidia.arrays import Array
from recidia.cohort.dataset import Dataset
from recidia.errors import RecidiaError
from recidia.estimators.fitting import fill_for_study, fit_model, takes
from recidia.estimators.horizons import AtHorizons
from recidia.estimators.predictor import Predictor, encoder_output, model_input
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.choices import Choice
from recidia.evaluation.scoring import Scorer, ranking_measure
from recidia.evaluation.settings import Settings
from recidia.observed import Observed
from recidia.stats.folds import stratified_folds

Options = Mapping[str, Any]


@frozen(eq=False)
class Rows:
    """Cases: their columns and their outcomes."""

    frame: pd.DataFrame
    observed: Observed

    @classmethod
    def of(cls, data: Dataset, columns: Sequence[str]) -> "Rows":
        return cls(data.columns(list(columns)), evolve(data.observed, person=data.persons))

    @property
    def persons(self) -> Array | None:
        return self.observed.person

    def take(self, rows: Array, observed: Observed | None = None) -> "Rows":
        frame = self.frame.take(rows)
        frame.index = pd.RangeIndex(len(rows))
        taken = self.observed.take(rows)
        return Rows(frame, taken if observed is None else evolve(observed, person=taken.person))

    def base_rates(self, settings: Settings) -> Array:
        return np.array([self.observed.rate(horizon) for horizon in settings.risk_horizons])


class Trainer:
    """Fits candidates on one set of rows. Consecutive ones with the same encoder share its fit."""

    def __init__(self, rows: Rows, settings: Settings, seed: int) -> None:
        self.rows, self.settings, self.seed = rows, settings, seed
        self._encoding_key: object = None
        self._encoding: tuple[Any, pd.DataFrame] = (None, pd.DataFrame())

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
        horizons = self.settings.horizons
        if horizons and "survival" not in candidate.model.spec.outcomes:
            model = AtHorizons(model, horizons)
        given = model_input(model, encoded, self.rows.frame)
        fit_model(model, given, self.rows.observed.as_y().copy(), groups=self.rows.persons)
        return Predictor(encoder, model, candidate.features, horizons, candidate.model.label)

    def _built(self, choice: Choice, options: Options) -> Any:
        component = choice.build(**options)
        fill_for_study(component, self.seed, self.settings.horizons)
        return component

    def _fit_encoder(self, candidate: Candidate, options: Options) -> tuple[Any, pd.DataFrame]:
        X, observed, persons = (
            self.rows.frame[list(candidate.features)],
            self.rows.observed,
            self.rows.persons,
        )
        if candidate.encoder is None:
            return None, X
        encoder = self._built(candidate.encoder, options)
        if observed.kind in candidate.encoder.spec.outcomes:
            people = (
                {"groups": persons} if persons is not None and takes(encoder.fit_transform, "groups") else {}
            )
            output = encoder.fit_transform(X, observed.as_y(), **people)
        else:
            labels, weights = observed.at(self.settings.horizons[-1])
            assert weights is not None
            known = np.flatnonzero(weights)
            fit_model(encoder, X.iloc[known], labels[known], weights[known] / weights[known].mean())
            output = encoder.transform(X)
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
                    measure, predicted, self.settings.threshold.cuts(rates, predicted.risk)
                )
        scored = values[~np.isnan(values).any(axis=1)]
        if not len(scored):
            raise RecidiaError(
                f"{measure.metric.name} is undefined on the inner folds. Tune by another `rank_by`."
            )
        means = scored.mean(axis=0)
        return grid[int(means.argmax() if measure.metric.spec.higher_is_better else means.argmin())]


def _combinations(choice: Choice | None) -> list[dict[str, Any]]:
    grid = choice.use.tune if choice else {}
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
