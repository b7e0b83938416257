"""The forest plot: estimates as dots with their intervals, one row for each label."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.palette import MUTED
from recidia.report.marks import WIDTH, dots, each, guide_line, legend_above, panels, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS = 40
_MOST_SERIES = 8
# A ratio axis takes the finest of these ladders of ticks that leaves room for their labels.
_LADDERS = (
    np.arange(1, 41) / 20,
    np.arange(1, 31) / 10,
    np.arange(1, 26) / 5,
    np.array([0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10]),
    np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100]),
    10.0 ** np.arange(-4, 5),
    100.0 ** np.arange(-2, 3),
)


def forest_plot(
    figure: "Figure",
    frame: pd.DataFrame,
    label: str,
    estimate: str = "estimate",
    *,
    series: str | None = None,
    panel: str | None = None,
    guide: float | Mapping[str, float] | None = None,
    ratio: bool = False,
    axis: str = "",
) -> dict[Hashable, "Axes"]:
    """Draw a dot for each row of `frame`, with a line from its `low` to its `high`, and size the figure to fit.

    Parameters
    ----------
    label, estimate
        The columns that name each row of the plot, and that place each dot.
    series, panel
        Columns whose values get colours within a row, and panels side by side.
    guide
        Where a dashed line marks no effect, in all panels or by panel.
    ratio
        Use a logarithmic axis, with the guide at 1 and ticks on both sides of it.
    axis
        What the estimates are.

    Returns
    -------
    dict
        The axes, by the values of `panel`.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> frame = pd.DataFrame({"term": ["priors"], "estimate": [2.0], "low": [1.4], "high": [2.9]})
    >>> (axes,) = forest_plot(Figure(), frame, "term", ratio=True, axis="Hazard ratio").values()
    >>> axes.get_xticks().tolist()
    [0.7, 1.0, 1.5, 2.0]
    """
    keys = {
        "label": label,
        "estimate": estimate,
        "low": "low",
        "high": "high",
        "series": series,
        "panel": panel,
    }
    points = pd.DataFrame({key: frame[name].to_numpy() if name else "" for key, name in keys.items()})
    rows, names = list(points["label"].unique()[:_MOST_ROWS]), list(points["series"].unique()[:_MOST_SERIES])
    shown = points["label"].isin(rows) & points["series"].isin(names)
    if not shown.all():
        figure.supxlabel("There is no room for the rest, which the table holds.", color=MUTED)
    parts = each(points[shown], "panel")
    labels = [wrapped(row, 46 if len(parts) < 3 else 28) for row in rows]
    lines = max((text.count("\n") + 1 for text in labels), default=1)
    pitch = max(0.14 + 0.09 * len(names), 0.09 + 0.15 * lines)
    height = 0.6 + 0.2 * (bool(axis) + bool(panel)) + 0.15 * (len(parts) > 3) + pitch * len(rows)
    grid = panels(figure, max(len(parts), 1), 4, (WIDTH if len(parts) > 1 else 6.2, height), sharey=True)
    for axes, part in zip(grid, parts, strict=False):
        title = part["panel"].iloc[0]
        if ratio:
            _ratio_axis(axes, part, 7 if len(parts) == 1 else 4)
        else:
            axes.locator_params(axis="x", nbins=3 if len(parts) > 2 else 5)
        for own in each(part, "series"):
            number = names.index(own["series"].iloc[0])
            offset = (number - (len(names) - 1) / 2) * 0.7 / max(len(names), 2)
            dots(axes, own["label"].map(rows.index) + offset, own, number, names[number], across=True)
        for stripe in range(0, len(rows), 2):
            axes.axhspan(stripe - 0.5, stripe + 0.5, color=MUTED, alpha=0.07, linewidth=0, zorder=0)
        if (at := 1 if ratio else guide.get(title) if isinstance(guide, Mapping) else guide) is not None:
            guide_line(axes.axvline(at))
        axes.set_title(wrapped(title, max(14, 60 // len(parts))))
        axes.set(xlabel=wrapped(axis, 60 // len(parts)), ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(range(len(rows)), labels, parse_math=False)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
    if len(names) > 1:
        legend_above(figure)
    return {part["panel"].iloc[0]: axes for axes, part in zip(grid, parts, strict=False)}


def _ratio_axis(axes: "Axes", points: pd.DataFrame, most_ticks: int) -> None:
    values = points[["estimate", "low", "high"]].to_numpy(float)
    values = values[np.isfinite(values)].clip(_LADDERS[-1][0], _LADDERS[-1][-1])
    for ladder in _LADDERS:
        low, high = values.min(initial=ladder[ladder < 1][-1]), values.max(initial=ladder[ladder > 1][0])
        ticks = ladder[(ladder >= low) & (ladder <= high)]
        crowded = np.diff(np.log(ticks)).min() < np.log(high / low) / (1.6 * most_ticks)
        if ladder[0] <= low and high <= ladder[-1] and len(ticks) <= most_ticks and not crowded:
            break
    margin = (high / low) ** 0.04
    axes.set(xscale="log", xlim=(low / margin, high * margin))
    axes.set_xticks(ticks, [f"{tick:,g}" for tick in ticks])
    axes.set_xticks([], minor=True)
