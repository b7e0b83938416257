"""Any fitted model, seen as a function of the user's own columns."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from recidia.api import (
    Array,
    AtHorizons,
    Columns,
    Component,
    Predictor,
    PredictsWhen,
    PredictsWhether,
    RecidiaError,
    aligned,
    as_frame,
    as_horizons,
    has,
    number_option,
)

SCORE = "risk score"
# Rows times columns in one call of the model.
CELLS_AT_ONCE = 2_000_000


class Saved(Protocol):
    """A saved model, which remembers what its training rows were like."""

    @property
    def predictor(self) -> Predictor: ...
    @property
    def usual_terms(self) -> Array | None: ...
    def typical_people(self) -> pd.DataFrame: ...


class _HasMargin(Protocol):
    def decision_function(self, X: Columns) -> Array: ...


class _Predicts(Protocol):
    def predict(self, X: Columns) -> Array: ...


@frozen(eq=False)
class ModelView:
    """`model` is the last estimator, and `steps` turn a frame of `columns` into its input.

    `encoders` are the fitted transformers behind the steps, and `horizons` the times that the model was built for.
    """

    model: object
    columns: list[str]
    steps: tuple[Callable[..., Columns], ...] = ()
    encoders: tuple[object, ...] = ()
    horizons: tuple[float, ...] = ()
    named: bool = True
    recalibration: Callable[[Array, Sequence[float]], Array] | None = None

    @classmethod
    def of(cls, model: object, X: Columns) -> "ModelView":
        """Open an estimator, a pipeline, a search, a fitted candidate, a saved model or a plain function."""
        model = model.predictor if has(model, Saved) else model
        if isinstance(model, Predictor):
            encoders = () if model.encoder is None else (model.encoder,)
            view = cls(None, model.columns, (model.model_input,), encoders, model.horizons)
            return evolve(view, recalibration=model.recalibration).around(model.model)
        if isinstance(model, Component):
            model.require_fitted()
        if (fitted := getattr(model, "feature_names_in_", None)) is not None:
            return cls(None, [str(name) for name in fitted]).around(model)
        is_frame = isinstance(X, pd.DataFrame)
        steps = () if is_frame and not hasattr(model, "n_features_in_") else (pd.DataFrame.to_numpy,)
        return cls(None, as_frame(X).columns.tolist(), steps, named=is_frame).around(model)

    def around(self, model: object) -> "ModelView":
        """The same steps, leading to `model`."""
        model = getattr(model, "best_estimator_", model)
        if isinstance(model, Pipeline):
            encoders = tuple(step for _, step in model.steps[:-1] if step not in (None, "passthrough"))
            steps = self.steps + tuple(encoder.transform for encoder in encoders)
            return evolve(self, steps=steps, encoders=self.encoders + encoders).around(model[-1])
        if not (callable(model) or has(model, _Predicts) or has(model, PredictsWhether)):
            raise RecidiaError(f"A {type(model).__name__} makes no predictions. Pass a fitted model first.")
        built_for = getattr(model, "horizons", None)
        own = () if built_for is None else tuple(np.unique(built_for).tolist())
        return evolve(self, model=model, horizons=self.horizons or own)

    def frame(self, X: Columns, name: str = "X") -> pd.DataFrame:
        frame = aligned(X, self.columns, self.named, "the model")
        if not frame.size:
            raise RecidiaError(f"{name} needs at least one row, and the model at least one feature.")
        return frame

    def model_input(self, frame: pd.DataFrame) -> Columns:
        given: Columns = frame
        for step in self.steps:
            given = step(given)
        return given

    @property
    def is_survival(self) -> bool:
        return has(self.model, PredictsWhen) and not hasattr(self.model, "classes_")

    @property
    def has_rivals(self) -> bool:
        """Whether other causes' models bear on the risk too, so that the model's own form and unit tell only a part."""
        return bool(getattr(self.model, "rivals_", None))

    def times(self, horizons: ArrayLike | None = None) -> list[float]:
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
        if times and has(self.model, PredictsWhen):
            risk = self._checked(self.model.predict_risk(self.model_input(frame), times), frame, len(times))
        elif has(self.model, PredictsWhether):
            risk = self._checked(self.model.predict_proba(self.model_input(frame)), frame, 2)[:, 1:]
        else:
            raise RecidiaError(
                f"{type(self.model).__name__} gives no probabilities, as it has no `predict_proba`."
            )
        return risk if self.recalibration is None else self.recalibration(risk, times)

    def output(self, horizon: float | None) -> tuple[Callable[[pd.DataFrame], Array], str]:
        """The one number to explain, and its unit: the risk, or with no horizon a survival model's score."""
        model = self.model
        if horizon is not None or isinstance(model, AtHorizons) or (self.has_rivals and self.horizons):
            times = self.times(horizon)[-1:]
        elif not self.is_survival and has(model, PredictsWhether):
            times = []
        else:
            score = _score_of(model)
            unit = SCORE if self.has_rivals else getattr(model, "score_unit", SCORE)
            return lambda frame: self._checked(score(self.model_input(frame)), frame, 1)[:, 0], unit
        return lambda frame: self.risk(frame, times)[:, 0], "probability"

    def _checked(self, output: ArrayLike, frame: pd.DataFrame, columns: int) -> Array:
        values = np.asarray(output, dtype=float)
        if values.size != len(frame) * columns or not np.isfinite(values).all():
            raise RecidiaError(
                f"For {len(frame)} rows, {type(self.model).__name__} returned the shape {values.shape} or values "
                "that are not finite. Only models of one yes/no or time-to-event outcome can be explained."
            )
        return values.reshape(len(frame), columns)


def _score_of(model: object) -> Callable[[Columns], ArrayLike]:
    if has(model, _HasMargin):
        return model.decision_function
    if has(model, _Predicts):
        return model.predict
    assert callable(model)
    return model


def one_horizon(*given: object) -> float | None:
    """The first that is set."""
    horizon = next((value for value in given if value is not None), None)
    if np.ndim(np.asarray(horizon)):
        raise RecidiaError(f"`horizon` must be one time, not {horizon!r}.")
    return None if horizon is None else number_option("horizon", horizon)


def mixed(pool: pd.DataFrame, donors: Array) -> pd.DataFrame:
    """Made-up people: row i takes column j from the row `donors[j, i]` of `pool`."""
    columns = {name: cells.array.take(rows) for (name, cells), rows in zip(pool.items(), donors, strict=True)}
    return pd.DataFrame(columns, copy=False)


def some_rows(rows: int, most: float, seed: int | None) -> Array:
    """A random sample of positions, in random order."""
    return np.random.default_rng(seed).choice(rows, int(min(rows, most)), replace=False)
