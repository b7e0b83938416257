"""The forest plot: estimates as dots with their intervals, one row for each label."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.arrays import Array
from recidia.palette import MUTED
from recidia.report.cells import UNDER
from recidia.report.marks import WIDTH, dots, each, guide_line, legend_above, panels, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS = 40
_MOST_SERIES = 8
_ACROSS = 4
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
    lines = _lines(rows, 46 if len(parts) < 3 else 28, 0.14 + 0.09 * len(names))
    middles = lines["height"].cumsum() - lines["height"] / 2
    height = 0.6 + 0.2 * (bool(axis) + bool(panel)) + 0.3 * (len(parts) > 3) + lines["height"].sum()
    places = dict(zip(rows, middles[~lines["is_heading"]], strict=True))
    stripes = np.column_stack([middles - lines["height"] / 2, middles + lines["height"] / 2])[
        ~lines["is_heading"]
    ][::2]
    grid = panels(figure, max(len(parts), 1), _ACROSS, (WIDTH if len(parts) > 1 else 6.2, height))
    for axes, part in zip(grid, parts, strict=False):
        title = part["panel"].iloc[0]
        if ratio:
            _ratio_axis(axes, part, 7 if len(parts) == 1 else 4)
        else:
            axes.locator_params(axis="x", nbins=(5, 4, 3, 2)[min(len(parts), 4) - 1])
        for own in each(part, "series"):
            number = names.index(own["series"].iloc[0])
            offset = (number - (len(names) - 1) / 2) * 0.1
            dots(axes, own["label"].map(places) + offset, own, number, names[number], across=True)
        _shade(axes, stripes)
        if (at := 1 if ratio else guide.get(title) if isinstance(guide, Mapping) else guide) is not None:
            guide_line(axes.axvline(at))
        axes.set_title(wrapped(title, max(14, 60 // len(parts))))
        axes.set(xlabel=wrapped(axis, 60 // len(parts)), ylim=(lines["height"].sum(), 0))
        axes.spines["left"].set_visible(False)
        axes.tick_params(axis="y", length=0)
        # Ticks are slow to make, so only the first panel of each row has them.
        axes.set_yticks([] if grid.index(axes) % _ACROSS else middles)
    for axes in grid[::_ACROSS] if parts else ():
        texts = axes.set_yticklabels(lines["text"], parse_math=False)
        for text, is_heading in zip(texts, lines["is_heading"], strict=True):
            text.set_fontweight("bold" if is_heading else "normal")
    if len(names) > 1:
        legend_above(figure)
    return {part["panel"].iloc[0]: axes for axes, part in zip(grid, parts, strict=False)}


def _lines(rows: list[Hashable], width: int, least_height: float) -> pd.DataFrame:
    """The rows' labels and the headings among them, each with its height in inches."""
    lines, current = [], ""
    for row in map(str, rows):
        heading, _, name = row.partition(UNDER) if UNDER in row else ("", "", row)
        if heading not in ("", current):
            lines.append((wrapped(heading, width - 3), True))
        lines.append((wrapped(name, width), False))
        current = heading
    heights = [max(0.09 + 0.15 * (text.count("\n") + 1), least_height * (not above)) for text, above in lines]
    return (
        pd.DataFrame(lines, columns=["text", "is_heading"])
        .astype({"is_heading": bool})
        .assign(height=heights)
    )


def _shade(axes: "Axes", stripes: Array) -> None:
    from matplotlib.collections import PolyCollection

    corners = [[(0, top), (1, top), (1, bottom), (0, bottom)] for top, bottom in stripes]
    shading = PolyCollection(corners, color=MUTED, alpha=0.07, linewidth=0, zorder=0)
    axes.add_collection(shading, autolim=False).set_transform(axes.get_yaxis_transform())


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
