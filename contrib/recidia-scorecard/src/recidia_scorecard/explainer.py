"""The `points` explainer."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.api import (
    EVENT,
    MUTED,
    NO_EVENT,
    Array,
    AtHorizons,
    Evidence,
    Exhibit,
    Finding,
    Predictor,
    RecidiaError,
)
from recidia_scorecard.model import Scorecard

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@frozen(eq=False)
class FilledIn:
    """`points` has a column for each item. `values` holds them as log-odds, with a column for every feature."""

    points: pd.DataFrame
    values: Array
    base_values: float
    unit: str = "log-odds"

    @property
    def total(self) -> pd.Series:
        return self.points.sum(axis=1)


class Points:
    """Shows which items gave each person their points. For a time-to-event outcome, on the last horizon's card."""

    def explain(self, model: Any, X: pd.DataFrame, background: Any = None) -> FilledIn:
        """`model` is a scorecard, a fitted candidate or a saved model. Points need no `background`."""
        model = getattr(model, "predictor", model)
        model = model.model if isinstance(model, Predictor) else model
        card = model.at() if isinstance(model, AtHorizons) else model
        if not isinstance(card, Scorecard):
            raise RecidiaError(f"`points` explains a scorecard, not a {type(card).__name__}. Use `shap`.")
        frame = card.known_columns(X)
        points = pd.DataFrame(card.points(card.matrix(frame)), frame.index, frame.columns)
        return FilledIn(points.iloc[:, list(card.items_)], card.slope_ * points.to_numpy(), card.intercept_)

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
    axes.set_yticks(frame.index, [name[:40] for name in frame["item"]], parse_math=False)
    axes.set(xlim=(0, None), ylim=(len(frame) - 0.5, -0.5), xlabel="Mean points")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
