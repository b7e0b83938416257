"""The base of built-in encoders and models: a scikit-learn estimator whose fitted state is plain data."""

from typing import ClassVar

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from recidia.arrays import Columns
from recidia.errors import RecidiaError
from recidia.estimators.inputs import aligned, as_frame, without_repeats
from recidia.estimators.scikit import BaseEstimator


class Component(BaseEstimator):
    """Keeps what it learns in attributes that end in `_`, and so can be saved as it is.

    Such an attribute may hold None, numbers, text, bytes, NumPy arrays, frames, other registered components,
    and lists, tuples and dicts of these. Set `holds_rows` if the state holds people's own rows.

    Examples
    --------
    >>> class Mean(Component):
    ...     def fit(self, X):
    ...         self.mean_ = self.remember_columns(X).mean().tolist()
    ...         return self
    >>> Mean().fit(pd.DataFrame({"age": [20, 30]})).get_state()["mean_"]
    [25.0]
    """

    holds_rows: ClassVar[bool] = False

    def get_state(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name.endswith("_") and name[0] != "_"}

    def set_state(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)

    def remember_columns(self, X: Columns) -> pd.DataFrame:
        """In `fit`: `X` as a frame, its columns noted for `known_columns`."""
        frame = without_repeats(as_frame(X))
        if not len(frame):
            raise RecidiaError("There are no rows to fit on.")
        self.columns_: list[str] = frame.columns.tolist()
        self.n_features_in_ = len(self.columns_)
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame):
            self.feature_names_in_ = np.array(self.columns_, dtype=object)
        return frame

    def known_columns(self, X: Columns) -> pd.DataFrame:
        """After `fit`: the columns of `X` that were fitted on, in that order."""
        self.require_fitted()
        return aligned(X, self.columns_, hasattr(self, "feature_names_in_"), type(self).__name__)

    def require_fitted(self) -> None:
        if not hasattr(self, "columns_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags
