"""The `points` explainer."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import frozen

import recidia as rc
from recidia.api import (
    EVENT,
    MUTED,
    NO_EVENT,
    Array,
    AtHorizons,
    Columns,
    Evidence,
    Exhibit,
    Finding,
    Predictor,
    legend_above,
    wrapped,
)
from recidia_plugins.instruments.scorecard.model import Scorecard

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@frozen(eq=False)
class FilledIn:
    """`points` has a column for each item. `values` holds them in `unit`, with a column for every feature."""

    points: pd.DataFrame
    values: Array
    base_values: float
    unit: str

    @property
    def total(self) -> "pd.Series[int]":
        return self.points.sum(axis=1)


class Points:
    """Shows which items gave each person their points.

    Examples
    --------
    >>> X, y = pd.DataFrame({"priors": [0, 1, 2, 3] * 60}), [0, 0, 1, 1] * 40 + [0] * 40 + [1] * 40
    >>> card = rc.model("scorecard").fit(X, y)
    >>> rc.explainer("points").explain(card, X[:4]).total.tolist()
    [0, 0, 1, 1]
    """

    def explain(self, model: object, X: Columns, background: Columns | None = None) -> FilledIn:
        """`model` is a scorecard, a fitted candidate or a saved model. Points need no `background`."""
        model = model.predictor if isinstance(model, rc.SavedModel) else model
        model = model.model if isinstance(model, Predictor) else model
        card = model.at() if isinstance(model, AtHorizons) else model
        if not isinstance(card, Scorecard):
            raise rc.RecidiaError(f"`points` explains a scorecard, not a {type(card).__name__}. Use `shap`.")
        frame, form = card.known_columns(X), card.exact_form()
        points = pd.DataFrame(card.points(card.matrix(frame)), frame.index, frame.columns)
        return FilledIn(
            points.iloc[:, list(card.items_)], card.slope_ * points.to_numpy(), form.intercept, form.unit
        )

    def report_items(self, evidence: Evidence) -> list[Exhibit | Finding]:
        points = self.explain(evidence.predictor, evidence.X).points
        if points.empty:
            return []
        labels, weight = evidence.observed.at(max(evidence.predictor.horizons, default=None))
        weight = np.ones(len(labels)) if weight is None else weight
        sides = {"with_event": weight * labels, "without_event": weight * (1 - labels)}
        frame = pd.DataFrame({name: np.average(points, 0, side) for name, side in sides.items()})
        frame.insert(0, "item", points.columns)
        frame["smaller_group"] = min(map(np.count_nonzero, sides.values()))
        order = (frame["without_event"] - frame["with_event"]).argsort(kind="stable")
        exhibit = Exhibit(
            "points",
            "Where the points come from",
            frame.iloc[order].reset_index(drop=True),
            "Each item's mean points among the people who had the event, and among those who did not. The wider "
            "the gap, the more the item does to part the two groups' totals.",
            _draw,
            f"Mean points on each of {len(frame)} items, with and without the event.",
            people="smaller_group",
            rates=tuple(sides),
        )
        return [exhibit]


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    figure.set_size_inches(7, 1.3 + 0.3 * len(frame))
    axes = figure.subplots()
    axes.hlines(frame.index, frame["without_event"], frame["with_event"], color=MUTED, linewidth=1)
    axes.plot(frame["without_event"], frame.index, "s", color=NO_EVENT, label="No event")
    axes.plot(frame["with_event"], frame.index, "o", color=EVENT, label="Event")
    axes.set_yticks(frame.index, [wrapped(name) for name in frame["item"]], parse_math=False)
    axes.set(xlim=(0, None), ylim=(len(frame) - 0.5, -0.5), xlabel="Mean points")
    legend_above(figure)
