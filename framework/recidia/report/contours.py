"""Two informants' answers, as contours for each outcome."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.palette import EVENT, NO_EVENT
from recidia.report.marks import each, legend_above, panels, wrapped

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEVELS = (0.3, 0.55, 0.8)
_STYLES = {"event": ("Had the event", EVENT, "solid"), "no event": ("Did not", NO_EVENT, "dashed")}


def informants(frame: pd.DataFrame, figure: "Figure") -> None:
    views = [view for pair in each(frame, "pair") for view in each(pair, "view")]
    for axes, view in zip(panels(figure, len(views), 2, (3.5, 3.1)), views, strict=True):
        for side, (outcome, (label, colour, dashes)) in zip((1, -1), _STYLES.items(), strict=True):
            rows = view[view["outcome"] == outcome]
            grid = rows.pivot(index="y", columns="x", values="density")
            axes.contourf(grid.columns, grid.index, grid, [_LEVELS[1], 2], colors=colour, alpha=0.1)
            axes.contour(
                grid.columns, grid.index, grid, _LEVELS, colors=colour, linewidths=1.1, linestyles=dashes
            )
            axes.plot([], [], color=colour, linestyle=dashes, label=label)
            dots, beside = rows[rows["people"] > 0], side * 0.4 * (grid.columns[1] - grid.columns[0])
            sizes = dots["people"] * 9 / np.maximum(1, view["people"].max() / 12)
            axes.scatter(dots["x"] + beside, dots["y"], sizes, colour, alpha=0.7, linewidths=0)
        first = view.iloc[0]
        axes.set(xlabel=wrapped(first["x_label"], 48), ylabel=wrapped(first["y_label"], 40))
        axes.set_title(wrapped(first["view"].capitalize()[0] + first["view"][1:], 44))
    legend_above(figure)
