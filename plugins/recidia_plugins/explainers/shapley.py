"""The `shap` explainer."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import evolve
from sklearn.base import BaseEstimator

from recidia.api import (
    Array,
    Columns,
    Evidence,
    Exhibit,
    Finding,
    RecidiaError,
    column_kind,
    has,
    level_codes,
    ordered_numbers,
    whole_option,
)
from recidia_plugins.explainers.attribution import MOST_BACKGROUND, cohort_values, sampled_method
from recidia_plugins.explainers.exact import Method, exact_method, is_additive, members
from recidia_plugins.explainers.model_view import CELLS_AT_ONCE, ModelView, Saved, one_horizon, some_rows
from recidia_plugins.explainers.overview import feature_table, shap_figure

if TYPE_CHECKING:
    from shap import Explanation

# Below this share of a person's largest value, a value is rounding and no reason.
_ROUNDING = 1e-9


class Shapley(BaseEstimator):  # type: ignore[misc]
    """Interventional Shapley values: each feature's share of the gap between a person and the background.

    Parameters
    ----------
    horizon
        For a time-to-event model: explain the risk by this time. By default, the score.
    permutations
        Where values are sampled: the least number of feature orders. Every background row gets at least one.
    rows
        How many people the report explains. By default, as many as take a second or two.
    random_state
        Decides the feature orders, and the background where none is given.

    Examples
    --------
    >>> X = pd.DataFrame({"age": [20, 30, 40], "priors": [4, 1, 1]})
    >>> Shapley().contributions(lambda rows: 2 * rows["priors"] - rows["age"] / 10, X).loc[0].round(6).to_dict()
    {'age': 1.0, 'priors': 4.0}
    """

    def __init__(
        self,
        horizon: float | None = None,
        permutations: int = 32,
        rows: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.horizon = horizon
        self.permutations = permutations
        self.rows = rows
        self.random_state = random_state

    def explain(
        self, model: object, X: Columns, background: Columns | None = None, *, horizon: float | None = None
    ) -> "Explanation":
        """A `shap.Explanation` with `values` of (rows, features), and the extra fields `unit` and `method`.

        Every row of `background` is used. Without one, a saved model is measured against its own summary of its
        training rows, and any other against up to 100 rows of `X`.
        """
        import shap

        frame, method, values, base = self._values(model, X, background, horizon)
        numbers = np.column_stack([_colouring(cells) for _, cells in frame.items()])
        is_plain = all(dtype.kind in "biuf" for dtype in frame.dtypes)
        explanation = shap.Explanation(
            values,
            base_values=np.broadcast_to(base, len(frame)).copy(),
            data=numbers,
            display_data=None if is_plain else frame.to_numpy(dtype=object),
            feature_names=frame.columns.tolist(),
            output_names=method.unit,
        )
        explanation.unit, explanation.method = method.unit, method.name
        return explanation

    def contributions(self, model: object, X: Columns, background: Columns | None = None) -> pd.DataFrame:
        """The values as a frame. For a model that was updated, they are those from before, which rank alike."""
        frame, _, values, _ = self._values(model, X, background, None, recalibrated=False)
        return pd.DataFrame(values, frame.index, frame.columns)

    def reasons(
        self, predictor: object, X: Columns, top: int = 3, background: Columns | None = None
    ) -> pd.DataFrame:
        """`reason_1`, …: the features that raise each person's risk most, as in "prio = 7". Blank if fewer do."""
        top = whole_option("top", top)
        frame, _, values, _ = self._values(predictor, X, background, None, recalibrated=False)
        reasons = np.full((len(frame), top), "", dtype=object)
        order = np.argsort(-values, axis=1, kind="stable")[:, :top]
        raises = np.take_along_axis(values, order, axis=1) > _ROUNDING * np.abs(values).max(
            axis=1, keepdims=True
        )
        order[~raises] = -1
        for number, (name, cells) in enumerate(frame.items()):
            rows, places = np.nonzero(order == number)
            codes, distinct = pd.factorize(cells.iloc[rows])
            words = [_in_words(str(name), value) for value in [*distinct, ""]]
            reasons[rows, places] = np.array(words, dtype=object)[codes]
        return pd.DataFrame(reasons, index=frame.index, columns=[f"reason_{n + 1}" for n in range(top)])

    def usual_terms(self, model: Saved, X: Columns, weights: Array | None) -> Array | None:
        """What a saved additive model keeps so that its values are exactly those against all its training rows.

        That is their mean values against its typical people, with a row for each horizon's classifier.
        """
        view, typical, means = ModelView.of(model, X), model.typical_people(), []
        frame, step = view.frame(X), max(1_000, CELLS_AT_ONCE // len(view.columns))
        shares = np.full(len(frame), 1 / len(frame)) if weights is None else weights / weights.sum()
        for member in members(view):
            means.append(mean := np.zeros(len(view.columns)))
            for start in range(0, len(frame), step):
                part = frame.iloc[start : start + step]
                method = is_additive(member) and exact_method(member, None, pd.concat([part, typical]))
                if not method:
                    return None
                mean += shares[start : start + step] @ method.values(part, typical)[0]
        return np.array(means)

    def report_items(self, evidence: Evidence) -> list[Exhibit | Finding]:
        horizon, rows = (
            one_horizon(self.horizon),
            None if self.rows is None else whole_option("rows", self.rows),
        )
        after = cohort_values(evidence.predictor, evidence, horizon, rows)
        encoded = getattr(evidence.predictor.encoder, "encoded_", None)
        plain = None if encoded == [] else evidence.unencoded()  # an encoder may have left every column alone
        before = None if plain is None else cohort_values(plain, evidence, horizon, rows)
        return [
            shap_figure(before, after, encoded or [], evidence.min_group),
            feature_table(after, evidence, horizon),
        ]

    def _values(
        self,
        model: object,
        X: Columns,
        background: Columns | None,
        horizon: float | None,
        recalibrated: bool = True,
    ) -> tuple[pd.DataFrame, Method, Array, Array | float]:
        view, horizon, usual = ModelView.of(model, X), one_horizon(horizon, self.horizon), None
        view = view if recalibrated else evolve(view, recalibration=None)
        frame = view.frame(X)
        if background is not None:
            others = view.frame(background, "The background")
        elif has(model, Saved):
            others, usual = view.frame(model.typical_people()), model.usual_terms
        else:
            others = frame.iloc[some_rows(len(frame), MOST_BACKGROUND, self.random_state)]
        permutations = whole_option("permutations", self.permutations)
        exact = exact_method(view, horizon, pd.concat([frame, others], ignore_index=True), usual)
        method = exact or sampled_method(view, horizon, permutations, self.random_state)
        values, base = method.values(frame, others)
        if background is None and not has(model, Saved) and not others.nunique(dropna=False).gt(1).any():
            raise RecidiaError(
                "Shapley values compare a person with others, and these rows have nobody to compare with. "
                "Give some training rows as `background`, or explain a saved model."
            )
        return frame, method, values, base


def _colouring(cells: pd.Series) -> Array:
    """shap's plots colour by number, so levels become their positions."""
    kind, levels = column_kind(cells)
    if kind != "nominal":
        return ordered_numbers(cells, levels)
    codes = level_codes(cells, levels)
    return np.where(codes < 0, np.nan, codes)


def _in_words(name: str, value: object) -> str:
    text = f"{value:.10g}" if isinstance(value, float) else str(value).strip()
    return f"{name} = {text}" if text else f"{name} is missing"
