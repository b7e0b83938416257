"""The shape plots, and the table of terms."""

from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.api import MUTED, SERIES, Exhibit, Finding, ReportContext, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from recidia_ebm.model import Ebm

_MOST_PANELS = 9
_MOST_LABELS = 12


def shape_exhibits(model: "Ebm", context: ReportContext) -> list[Exhibit | Finding]:
    matrix = model.matrix(context.X)
    names = [" × ".join(model.columns_[feature] for feature in term) for term in model.terms_]
    terms = pd.DataFrame({"term": names, "importance": np.abs(model.scores(matrix)).mean(axis=0)})
    terms = terms.sort_values("importance", ascending=False, kind="stable")
    parts = []
    for number in (number for number in terms.index if len(model.terms_[number]) == 1):
        (feature,) = model.terms_[number]
        bands, table = model.bands_[feature], model.tables_[number]
        part = pd.DataFrame({"feature": names[number], "value": bands["labels"], "log_odds": table})
        part["ordered"] = (bands["kind"] != "nominal") & (part.index < len(table) - 1)
        part["people"] = np.bincount(matrix[:, feature], minlength=len(table))
        parts.append(part[part["people"] > 0])
    shapes = pd.concat(parts, ignore_index=True)
    caption = (
        f"What each value of a feature adds to the log-odds, against the average person, for up to {_MOST_PANELS} "
        "features, the most important first. Bands are evenly spaced, whatever their width. The shapes describe "
        "the model, and are no evidence of cause."
        + " The terms for pairs of features are not drawn."
        * (len(parts) < len(terms))
    )
    alt = f"Log-odds by the value of each feature, led by {listed(shapes['feature'].unique()[:3])}."
    return [
        Exhibit("ebm_shapes", "The shape of each link", shapes, caption, _draw, alt, "people", ("log_odds",)),
        Exhibit("ebm_terms", "The terms, by importance", terms, "Importance is the mean absolute log-odds."),
    ]


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    features = list(frame.groupby("feature", sort=False))[:_MOST_PANELS]
    across = min(3, len(features))
    down = -(-len(features) // across)
    figure.set_size_inches(1 + 2.6 * across, 2.5 * down)
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, (name, rows) in zip(panels, features, strict=False):
        x, ordered, y = np.arange(len(rows)), rows["ordered"].to_numpy(), rows["log_odds"].to_numpy()
        axes.plot(x[ordered], y[ordered], ".-", drawstyle="steps-mid", color=SERIES[0])
        axes.bar(x[~ordered], y[~ordered], 0.6, color=MUTED if ordered.any() else SERIES[0])
        axes.axhline(0, color=MUTED, linewidth=0.8)
        ticks = np.unique(np.linspace(0, len(x) - 1, min(len(x), _MOST_LABELS)).round().astype(int))
        labels = [text if len(text) <= 22 else f"{text[:21]}…" for text in rows["value"].iloc[ticks]]
        axes.set_xticks(ticks, labels, rotation=40, ha="right", fontsize=8, parse_math=False)
        axes.set_title(fill(str(name), 36, max_lines=2), fontsize=9, parse_math=False)
    for axes in panels[len(features) :]:
        axes.remove()
    figure.supylabel("Added log-odds")
