"""The `shap` explainer."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from recidia.api import Array, Evidence, Exhibit, Finding, column_kind, level_codes, ordered_numbers
from recidia_plugins.explainers.attribution import MOST_BACKGROUND, cohort_values, method_for
from recidia_plugins.explainers.exact import Method
from recidia_plugins.explainers.options import count, one_horizon
from recidia_plugins.explainers.overview import feature_table, shap_figure
from recidia_plugins.explainers.subject import Subject, some_rows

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

    def explain(self, model: Any, X: Any, background: Any = None, *, horizon: float | None = None) -> Any:
        """A `shap.Explanation` with `values` of (rows, features), and the extra fields `unit` and `method`.

        Every row of `background` is used. Without one, up to 100 rows of `X` serve.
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

    def reasons(self, predictor: Any, X: Any, top: int = 3, background: Any = None) -> pd.DataFrame:
        """`reason_1`, …: the features that raise each person's risk most, as in "prio = 7". Blank if fewer do."""
        reasons = np.full((len(X), count("top", top)), "", dtype=object)
        frame, _, values, _ = self._values(predictor, X, background, None)
        order = np.argsort(-values, axis=1, kind="stable")[:, :top]
        raises = np.take_along_axis(values, order, axis=1) > _ROUNDING * np.abs(values).max(
            axis=1, keepdims=True
        )
        order[~raises] = -1
        for number, (name, cells) in enumerate(frame.items()):
            rows, places = np.nonzero(order == number)
            codes, distinct = pd.factorize(cells.iloc[rows])
            words = [_in_words(name, value) for value in [*distinct, ""]]
            reasons[rows, places] = np.array(words, dtype=object)[codes]
        return pd.DataFrame(reasons, index=frame.index, columns=[f"reason_{n + 1}" for n in range(top)])

    def report_items(self, evidence: Evidence) -> list[Exhibit | Finding]:
        horizon, rows = one_horizon(self.horizon), None if self.rows is None else count("rows", self.rows)
        after = cohort_values(evidence.predictor, evidence, horizon, rows)
        encoded = getattr(evidence.predictor.encoder, "encoded_", None)
        plain = None if encoded == [] else evidence.unencoded()  # an encoder may have left every column alone
        before = None if plain is None else cohort_values(plain, evidence, horizon, rows)
        return [
            shap_figure(before, after, encoded or [], evidence.min_group),
            feature_table(after, evidence, horizon),
        ]

    def _values(
        self, model: Any, X: Any, background: Any, horizon: float | None
    ) -> tuple[pd.DataFrame, Method, Array, Array | float]:
        subject = Subject.of(model, X)
        frame = subject.frame(X)
        if background is None:
            others = frame.iloc[some_rows(len(frame), MOST_BACKGROUND, self.random_state)]
        else:
            others = subject.frame(background, "The background")
        method = method_for(
            subject,
            one_horizon(horizon, self.horizon),
            pd.concat([frame, others], ignore_index=True),
            count("permutations", self.permutations),
            self.random_state,
        )
        return frame, method, *method.values(frame, others)


def _colouring(cells: pd.Series) -> Array:
    """shap's plots colour by number, so levels become their positions."""
    kind, levels = column_kind(cells)
    if kind != "nominal":
        return ordered_numbers(cells, levels)
    codes = level_codes(cells, levels)
    return np.where(codes < 0, np.nan, codes)


def _in_words(name: str, value: Any) -> str:
    text = f"{value:.10g}" if isinstance(value, float) else str(value).strip()
    return f"{name} = {text}" if text else f"{name} is missing"
