"""Any fitted model, seen as a function of the user's own columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from sklearn.pipeline import Pipeline

from recidia.api import (
    Array,
    AtHorizons,
    Component,
    Predictor,
    RecidiaError,
    aligned,
    as_frame,
    as_horizons,
)

SCORE = "risk score"
# Rows times columns in one call of the model.
CELLS_AT_ONCE = 2_000_000


@frozen(eq=False)
class Subject:
    """`model` is the last estimator, and `steps` turn a frame of `columns` into its input.

    `encoders` are the fitted transformers behind the steps, and `horizons` the times that the model was built for.
    """

    model: Any
    columns: list[str]
    steps: tuple[Callable[[Any], Any], ...] = ()
    encoders: tuple[Any, ...] = ()
    horizons: tuple[float, ...] = ()
    named: bool = True

    @classmethod
    def of(cls, model: Any, X: Any) -> "Subject":
        """Open an estimator, a pipeline, a search, a fitted candidate, a saved model or a plain function."""
        model = getattr(model, "predictor", model)
        if isinstance(model, Predictor):
            encoders = () if model.encoder is None else (model.encoder,)
            return cls(None, model.columns, (model.model_input,), encoders, model.horizons).around(
                model.model
            )
        if isinstance(model, Component):
            model.require_fitted()
        given, fitted = as_frame(X).columns.tolist(), getattr(model, "feature_names_in_", None)
        is_frame = isinstance(X, pd.DataFrame)
        if fitted is None:
            takes_frames = is_frame and not hasattr(model, "n_features_in_")
            return cls(None, given, () if takes_frames else (pd.DataFrame.to_numpy,), named=is_frame).around(
                model
            )
        return cls(None, [str(name) for name in fitted]).around(model)

    def around(self, model: Any) -> "Subject":
        """The same steps, leading to `model`."""
        model = getattr(model, "best_estimator_", model)
        if isinstance(model, Pipeline):
            encoders = tuple(step for _, step in model.steps[:-1] if step not in (None, "passthrough"))
            steps = self.steps + tuple(encoder.transform for encoder in encoders)
            return evolve(self, steps=steps, encoders=self.encoders + encoders).around(model[-1])
        if not callable(model) and not hasattr(model, "predict") and not hasattr(model, "predict_proba"):
            raise RecidiaError(f"A {type(model).__name__} makes no predictions. Pass a fitted model first.")
        built_for = getattr(model, "horizons", None)
        own = () if built_for is None else tuple(np.unique(built_for).tolist())
        return evolve(self, model=model, horizons=self.horizons or own)

    def frame(self, X: Any, name: str = "X") -> pd.DataFrame:
        frame = aligned(X, self.columns, self.named, "the model")
        if not frame.size:
            raise RecidiaError(f"{name} needs at least one row, and the model at least one feature.")
        return frame

    def model_input(self, frame: pd.DataFrame) -> Any:
        given = frame
        for step in self.steps:
            given = step(given)
        return given

    @property
    def is_survival(self) -> bool:
        return hasattr(self.model, "predict_risk") and not hasattr(self.model, "classes_")

    def times(self, horizons: Any = None) -> list[float]:
        """The horizons asked for, or else the model's own. Empty for a yes/no model."""
        if not self.is_survival:
            if horizons is not None:
                raise RecidiaError("This model predicts whether, not when, so it takes no horizon.")
            return []
        if horizons is None and not self.horizons:
            raise RecidiaError("A survival model's risk needs a horizon: the time by which events count.")
        return list(as_horizons(self.horizons if horizons is None else horizons))

    def risk(self, frame: pd.DataFrame, times: list[float]) -> Array:
        """(rows, times), or one column for a yes/no model."""
        if times:
            return self._checked(self.model.predict_risk(self.model_input(frame), times), frame, len(times))
        if not hasattr(self.model, "predict_proba"):
            raise RecidiaError(
                f"{type(self.model).__name__} gives no probabilities, as it has no `predict_proba`."
            )
        return self._checked(self.model.predict_proba(self.model_input(frame)), frame, 2)[:, 1:]

    def output(self, horizon: float | None) -> tuple[Callable[[pd.DataFrame], Array], str]:
        """The one number to explain, and its unit: the risk, or with no horizon a survival model's score."""
        if horizon is not None or isinstance(self.model, AtHorizons):
            times = self.times(horizon)[-1:]
        elif not self.is_survival and hasattr(self.model, "predict_proba"):
            times = []
        else:
            score = getattr(self.model, "decision_function", getattr(self.model, "predict", self.model))
            unit = getattr(self.model, "score_unit", SCORE)
            return lambda frame: self._checked(score(self.model_input(frame)), frame, 1)[:, 0], unit
        return lambda frame: self.risk(frame, times)[:, 0], "probability"

    def _checked(self, output: Any, frame: pd.DataFrame, columns: int) -> Array:
        values = np.asarray(output, dtype=float)
        if values.size != len(frame) * columns or not np.isfinite(values).all():
            raise RecidiaError(
                f"For {len(frame)} rows, {type(self.model).__name__} returned the shape {values.shape} or values "
                "that are not finite. Only models of one yes/no or time-to-event outcome can be explained."
            )
        return values.reshape(len(frame), columns)


def mixed(pool: pd.DataFrame, donors: Array) -> pd.DataFrame:
    """Made-up people: row i takes column j from the row `donors[j, i]` of `pool`."""
    columns = {name: cells.array.take(rows) for (name, cells), rows in zip(pool.items(), donors, strict=True)}
    return pd.DataFrame(columns, copy=False)


def some_rows(rows: int, most: float, seed: int | None) -> Array:
    """A random sample of positions, in random order."""
    return np.random.default_rng(seed).choice(rows, int(min(rows, most)), replace=False)
