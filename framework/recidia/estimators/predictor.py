"""A fitted encoder and model as one thing, which takes the user's own columns and checks what it returns."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen
from numpy.typing import ArrayLike

from recidia.arrays import Array
from recidia.errors import RecidiaError
from recidia.estimators.component import Component
from recidia.estimators.encoder import set_origins
from recidia.estimators.fitting import takes
from recidia.estimators.horizons import AtHorizons
from recidia.estimators.inputs import aligned, as_horizons
from recidia.estimators.timed import CauseSpecific, Timed
from recidia.protocols import AsksForColumns, has

# Boosters' own scikit-learn wrappers refuse these characters in a column's name.
_PLAIN_PUNCTUATION = str.maketrans(dict(zip('<[]{}":,', "\u2039()()';;", strict=True)))
_ROUNDING = 1e-6


@frozen(eq=False)
class Predicted:
    """For each row: `risk` at each horizon (one column for a yes/no outcome), a `score`, and maybe `curves`.

    Examples
    --------
    >>> predicted = Predicted(risk=np.array([[0.1, 0.2], [0.3, 0.5]]), score=np.array([-1.0, 1.0]))
    >>> predicted.take(np.array([1])).risk
    array([[0.3, 0.5]])
    """

    risk: Array
    score: Array
    curves: Array | None = None

    def take(self, rows: Array) -> "Predicted":
        return Predicted(
            self.risk[rows], self.score[rows], None if self.curves is None else self.curves[rows]
        )

    @classmethod
    def joined(cls, parts: Sequence["Predicted"]) -> "Predicted":
        curves = [part.curves for part in parts if part.curves is not None]
        risk, score = np.concatenate([p.risk for p in parts]), np.concatenate([p.score for p in parts])
        return cls(risk, score, np.concatenate(curves) if curves else None)


@frozen(eq=False)
class Predictor:
    """A fitted candidate.

    Parameters
    ----------
    encoder, model
        Both fitted. `encoder` is None for a model that takes no features, or raw ones.
    features
        The columns that the encoder takes.
    horizons
        Empty for a yes/no outcome.
    recalibration
        For an updated model: what is applied last to the risks, with their horizons.

    Examples
    --------
    >>> X, y = pd.DataFrame({"sex": ["F", "M"] * 20}), [0, 1, 0, 0] * 10
    >>> encoder = rc.encoder("none").fit(X, y)
    >>> predictor = Predictor(encoder, rc.model("logistic").fit(encoder.transform(X), y), ("sex",))
    >>> predictor.columns
    ['sex']
    >>> predictor.predict(X[:2]).round(2)
    array([0.04, 0.46])
    """

    encoder: Any
    model: Any
    features: tuple[str, ...]
    horizons: tuple[float, ...] = ()
    name: str = "model"
    recalibration: Callable[[Array, Sequence[float]], Array] | None = None

    @property
    def columns(self) -> list[str]:
        """Every column that a prediction needs."""
        return list(dict.fromkeys([*self.features, *raw_columns(self.model)]))

    @property
    def is_plain(self) -> bool:
        """Whether its parts are built on our base classes, whose state is sure to travel between processes."""
        return isinstance(_innermost(self.model), Component) and isinstance(self.encoder, Component | None)

    def encode(self, X: pd.DataFrame) -> pd.DataFrame:
        """What the encoder makes of `X`. `recidia.api.origins` gives the feature behind each column."""
        if not self.features:
            return pd.DataFrame(index=X.index)
        features = aligned(X, list(self.features), True, self.name)
        if self.encoder is None:
            return features
        return encoder_output(self.encoder, self.encoder.transform(features), features)

    def model_input(self, X: pd.DataFrame, encoded: pd.DataFrame | None = None) -> pd.DataFrame:
        return model_input(self.model, self.encode(X) if encoded is None else encoded, X)

    def predict_proba(self, X: pd.DataFrame) -> Array:
        """For a yes/no outcome, as in scikit-learn."""
        risk = self.risk(X)[:, -1]
        return np.column_stack([1 - risk, risk])

    def risk(
        self, X: pd.DataFrame, encoded: pd.DataFrame | None = None, after: ArrayLike | None = None
    ) -> Array:
        """One column for each fitted horizon, or a single one for a yes/no outcome."""
        return self._risks(self.model_input(X, encoded), self.horizons, after)

    def predict_risk(
        self, X: pd.DataFrame, horizons: ArrayLike | None = None, after: ArrayLike | None = None
    ) -> Array:
        """(rows, horizons), at the fitted horizons unless others are given, and counted from `after`."""
        times = self.horizons if horizons is None else as_horizons(horizons).tolist()
        return self._risks(self.model_input(X), times, after)

    def extrapolated(self, X: pd.DataFrame, encoded: pd.DataFrame | None = None) -> Array:
        """For a classifier, the rows like which almost nobody in training was followed to the last horizon."""
        if isinstance(self.model, AtHorizons) and self.model.unfollowed_:
            return self.model.extrapolated(self.model_input(X, encoded))
        return np.zeros(len(X), dtype=bool)

    def predict(self, X: pd.DataFrame) -> Array:
        """The risk score. For a yes/no outcome that is the risk."""
        return self.predicted(X).score

    def predicted(
        self, X: pd.DataFrame, times: Array | None = None, encoded: pd.DataFrame | None = None
    ) -> Predicted:
        """Risks and scores and, given `times`, curves."""
        given = self.model_input(X, encoded)
        if times is None:
            risk, curves = self._risks(given, self.horizons), None
        else:
            every, position = np.unique(np.concatenate([self.horizons, times]), return_inverse=True)
            risks = self._risks(given, every.tolist())[:, position]
            risk, curves = (
                risks[:, : len(self.horizons)].copy(),
                risks[:, len(self.horizons) :].astype(np.float32),
            )
        has_rivals = isinstance(self.model, Timed) and self.model.rivals_
        if not self.horizons or isinstance(self.model, AtHorizons) or has_rivals:
            return Predicted(risk, risk[:, -1], curves)
        return Predicted(risk, self._checked(self.model.predict(given), (len(X),), "predict"), curves)

    def _risks(self, given: pd.DataFrame, horizons: Sequence[float], after: ArrayLike | None = None) -> Array:
        later = {} if after is None else {"after": after}
        if later and (self.recalibration or not self.horizons or not takes(self.model.predict_risk, "after")):
            raise RecidiaError(
                f"{self.name} has no curves of its own, so it cannot give a risk after time spent event-free. "
                "That takes a survival model that has not been updated, or a study with `landmarks`."
            )
        if self.horizons:
            shape = (len(given), len(horizons))
            risk = self._checked(
                self.model.predict_risk(given, list(horizons), **later), shape, "predict_risk"
            )
            if (np.diff(risk[:, np.argsort(horizons)], axis=1) < -_ROUNDING).any():
                raise self._fault("predict_risk", "a risk that falls as the horizon grows")
        else:
            risk = self._checked(self.model.predict_proba(given), (len(given), 2), "predict_proba")[:, 1:]
        if risk.size and (risk.min() < -_ROUNDING or risk.max() > 1 + _ROUNDING):
            raise self._fault(
                "its prediction", f"risks from {risk.min():g} to {risk.max():g}, outside 0 to 1"
            )
        risk = np.clip(risk, 0, 1)
        return self.recalibration(risk, horizons) if self.recalibration else risk

    def _checked(self, output: ArrayLike, shape: tuple[int, ...], method: str) -> Array:
        values = np.asarray(output, dtype=float)
        if values.shape != shape:
            raise self._fault(method, f"the shape {values.shape} in place of {shape}")
        if not np.isfinite(values).all():
            raise self._fault(method, "NaN or infinity")
        return values

    def _fault(self, method: str, what: str) -> RecidiaError:
        return RecidiaError(
            f"The model {self.name!r} returned {what} from {method}. Check it with `recidia plugins check`."
        )


def raw_columns(model: object) -> list[str]:
    """The columns that a model asks for beside the features. They bypass the encoder.

    Examples
    --------
    >>> raw_columns(rc.model("cox", strata=["county"]))
    ['county']
    """
    asker = _innermost(model)
    return list(asker.raw_columns()) if has(asker, AsksForColumns) else []


def _innermost(model: object) -> object:
    if isinstance(model, AtHorizons):
        return model.classifier
    return model.model if isinstance(model, CauseSpecific) else model


def encoder_output(encoder: Any, output: Any, X: pd.DataFrame) -> pd.DataFrame:
    """Any transformer's output as a frame with the rows of `X`.

    Examples
    --------
    >>> from sklearn.preprocessing import StandardScaler
    >>> X, scaler = pd.DataFrame({"age": [20, 40]}), StandardScaler()
    >>> encoder_output(scaler, scaler.fit_transform(X), X)
       age
    0 -1.0
    1  1.0
    """
    output = output.toarray() if hasattr(output, "toarray") else output
    if np.ndim(output) != 2 or len(output) != len(X):
        raise RecidiaError(
            f"The encoder {type(encoder).__name__} returned the shape {np.shape(output)} for {len(X)} rows."
        )
    if isinstance(encoder, Component) and isinstance(output, pd.DataFrame):
        return output
    if isinstance(output, pd.DataFrame):
        frame = output.rename(columns=str).set_axis(X.index)
    else:
        named = hasattr(encoder, "get_feature_names_out")
        names = encoder.get_feature_names_out() if named else [f"x{i}" for i in range(np.shape(output)[1])]
        frame = pd.DataFrame(output, index=X.index, columns=[str(name) for name in names])
    # scikit-learn's transformers start an output's name with its input's.
    longest_first = sorted(X.columns, key=len, reverse=True)
    set_origins(
        frame, [next((c for c in longest_first if term.startswith(c)), term) for term in frame.columns], []
    )
    return frame


def model_input(model: object, encoded: pd.DataFrame, X: pd.DataFrame) -> pd.DataFrame:
    """The encoded frame as this model is given it.

    Examples
    --------
    >>> X = pd.DataFrame({"age": [30], "total": [7]})
    >>> model_input(rc.model("score", column="total"), X[["age"]], X).columns.tolist()
    ['age', 'total']
    """
    if not isinstance(_innermost(model), Component):
        # A copy too, since candidates share the encoding and a stranger's model may write to its input.
        encoded = encoded.rename(columns=lambda name: name.translate(_PLAIN_PUNCTUATION)).copy()
    if asked := raw_columns(model):
        encoded = encoded.copy(deep=False)
        for name in asked:
            encoded[name] = X[name]
    return encoded
