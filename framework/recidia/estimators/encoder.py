"""The base of encoders, and how an encoded frame remembers the user's columns."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from recidia.arrays import Array, Columns
from recidia.estimators.component import Component
from recidia.estimators.scikit import TransformerMixin

# Held as JSON text, since pandas deep-copies `attrs` at every step.
_ORIGINS = "recidia.origins"


class Encoder(TransformerMixin, Component):
    """`fit` sets `terms_`, the encoded columns, and `sources_`, the user's column behind each.

    `references_` may name indicator columns that a regression should leave out. `transform` returns
    `self.encoded_frame(matrix, index)`.

    Examples
    --------
    >>> class Logged(Encoder):
    ...     def fit(self, X, y=None):
    ...         self.sources_ = list(self.remember_columns(X))
    ...         self.terms_ = [f"log {name}" for name in self.sources_]
    ...         return self
    ...
    ...     def transform(self, X):
    ...         frame = self.known_columns(X)
    ...         return self.encoded_frame(np.log10(frame.to_numpy(float)), frame.index)
    >>> Logged().fit_transform(pd.DataFrame({"fine": [10, 1000]}))
       log fine
    0       1.0
    1       3.0
    """

    terms_: list[str]
    sources_: list[str]
    references_: Sequence[str] = ()

    def transform(self, X: Columns) -> pd.DataFrame:
        """The rows of `X` as complete numbers."""
        raise NotImplementedError

    def encoded_frame(self, matrix: Array, index: pd.Index) -> pd.DataFrame:
        frame = pd.DataFrame(matrix, index=index, columns=self.terms_, copy=False)
        set_origins(frame, self.sources_, list(self.references_))
        return frame

    def get_feature_names_out(self, input_features: object = None) -> Array:
        self.require_fitted()
        return np.array(self.terms_, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []  # the output is a frame, whatever the input
        return tags


def set_origins(frame: pd.DataFrame, sources: list[str], references: list[str]) -> None:
    renamed = {term: source for term, source in zip(frame.columns, sources, strict=True) if term != source}
    if renamed:
        frame.attrs[_ORIGINS] = json.dumps([renamed, references])


def origins(frame: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The user's column behind each column of an encoded frame, and its reference indicators.

    Examples
    --------
    >>> encoded = rc.encoder("none").fit_transform(pd.DataFrame({"offence": ["Drug", "Fraud", "Theft"]}))
    >>> origins(encoded)
    (['offence', 'offence', 'offence'], ['offence=Drug'])
    """
    renamed, references = (
        json.loads(frame.attrs[_ORIGINS]) if _ORIGINS in frame.attrs else (dict[str, str](), [])
    )
    return [renamed.get(term, term) for term in frame.columns.tolist()], references
