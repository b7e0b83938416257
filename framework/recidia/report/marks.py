"""What figures share: panels, series that are not told apart by colour alone, legends and labels."""

from textwrap import fill
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from recidia.palette import MUTED, SERIES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

WIDTH = 7.0
ABOVE = "legend above"
_MARKERS = "osD^vP<X"
_DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1.2, 1.5)))
_MOST_LINES = 8


def wrapped(text: object, width: int = 30) -> str:
    """A label on as many lines as it needs.

    Examples
    --------
    >>> wrapped("Age at first arrest", 12)
    'Age at first\\narrest'
    """
    return fill(str(text), width, max_lines=_MOST_LINES, placeholder=" …", break_on_hyphens=False)


def _colour(number: int) -> str:
    """From the style in force, which is the house's unless the user has set their own."""
    from matplotlib import rcParams

    colours = rcParams["axes.prop_cycle"].by_key().get("color", SERIES)
    return cast(str, colours[number % len(colours)])


def each(frame: pd.DataFrame, column: str) -> list[pd.DataFrame]:
    """The rows of each value of a column, in their order of appearance.

    Examples
    --------
    >>> [len(rows) for rows in each(pd.DataFrame({"horizon": [52, 26, 52]}), "horizon")]
    [2, 1]
    """
    return [rows for _, rows in frame.groupby(column, sort=False, dropna=False)]


def panels(
    figure: "Figure",
    count: int,
    across: int,
    size: tuple[float, float],
    sharex: bool = False,
    sharey: bool = False,
) -> list["Axes"]:
    """`count` axes of this size in inches, in rows of `across`, on a figure no wider than the page.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> len(panels(Figure(), 3, 2, (3.5, 3)))
    3
    """
    across = min(across, count)
    down = -(-count // across)
    figure.set_size_inches(min(WIDTH, size[0] * across), size[1] * down)
    grid = figure.subplots(down, across, sharex=sharex, sharey=sharey, squeeze=False).ravel()
    for spare in grid[count:]:
        spare.remove()
    return list(grid[:count])


def dots(
    axes: "Axes",
    places: ArrayLike,
    rows: pd.DataFrame,
    number: int = 0,
    label: object = "",
    *,
    across: bool = False,
    linked: bool = False,
) -> None:
    """The rows' `estimate`, `low` and `high` as the series `number`: upright at `places`, or lying `across`.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> dots(Figure().subplots(), [1], pd.DataFrame({"estimate": [0.3], "low": [0.2], "high": [0.4]}))
    """
    figures = rows[["low", "estimate", "high"]].to_numpy(float).clip(-1e100, 1e100)
    whiskers, estimate = np.diff(figures).T.clip(0), figures[:, 1]
    axes.errorbar(
        estimate if across else places,
        places if across else estimate,
        yerr=None if across else whiskers,
        xerr=whiskers if across else None,
        color=_colour(number),
        marker=_MARKERS[number % len(_MARKERS)],
        markersize=4.5,
        linestyle="-" if linked else "",
        linewidth=1,
        elinewidth=1.1,
        label=wrapped(label, 45),
    )


def curves(axes: "Axes", frame: pd.DataFrame, x: str, series: str, step: bool = False) -> None:
    """A line through the `estimate` of each series, shaded from `low` to `high`.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> frame = pd.DataFrame({"week": [0, 52], "group": "men", "estimate": [0, 0.3], "low": 0.0, "high": 0.4})
    >>> curves(Figure().subplots(), frame, "week", "group")
    """
    for number, rows in enumerate(each(frame, series)):
        colour, label = _colour(number), wrapped(rows[series].iloc[0], 45)
        axes.fill_between(
            rows[x],
            rows["low"],
            rows["high"],
            color=colour,
            alpha=0.13,
            linewidth=0,
            step="post" if step else None,
        )
        (line,) = axes.plot(
            rows[x], rows["estimate"], color=colour, label=label, linestyle=_DASHES[number % 4]
        )
        line.set(drawstyle="steps-post" if step else "default", marker="o" if len(rows) == 1 else "")


def guide_line(line: "Line2D") -> None:
    """Style a line as the grey dashes that mark chance, or no effect.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> guide_line(Figure().subplots().axvline(0.5))
    """
    line.set(color=MUTED, linewidth=0.9, linestyle=(0, (3, 3)))


def in_percent(*axes: "Axis") -> None:
    """Label axes of shares with round percentages.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> in_percent(axis := Figure().subplots().yaxis)
    >>> axis.get_major_formatter()(0.25)
    '25%'
    """
    for axis in axes:
        axis.get_major_locator().set_params(steps=[1, 2, 5, 10])  # type: ignore[call-arg]
        axis.set_major_formatter(lambda share, _: f"{round(100 * share, 3) + 0:g}%")


def legend_above(figure: "Figure") -> None:
    """One legend for all panels, with room made for it.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> figure = Figure(layout="constrained")
    >>> _ = figure.subplots().plot([0, 1], label="Women")
    >>> legend_above(figure)
    """
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if not entries:
        return
    longest = max(len(line) for label in entries for line in label.splitlines())
    across = max(1, min(len(entries), int(figure.get_figwidth() / (0.6 + 0.062 * longest))))
    down, lines = -(-len(entries) // across), max(label.count("\n") + 1 for label in entries)
    across = -(-len(entries) // down)
    figure.set_figheight(figure.get_figheight() + 0.1 + down * (0.05 + 0.15 * lines))
    legend = figure.legend(
        entries.values(), entries, loc="outside upper center", ncols=across, columnspacing=1.4
    )
    legend.set_gid(ABOVE)


def legends_below(figure: "Figure") -> None:
    """A legend beneath each panel that has several series, with room made for it.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> figure = Figure(layout="constrained")
    >>> _ = figure.subplots().plot([[0, 1], [1, 0]], label=["Women", "Men"])
    >>> legends_below(figure)
    """
    from matplotlib.transforms import ScaledTranslation

    most_lines = 0
    for axes in figure.axes:
        if len(labels := axes.get_legend_handles_labels()[1]) > 1:
            across = 2 if max(map(len, labels)) < 18 else 1
            beneath = axes.transAxes + ScaledTranslation(0, -0.42, figure.dpi_scale_trans)
            legend = axes.legend(ncols=across, fontsize="small", loc="upper left", borderaxespad=0)
            legend.set_bbox_to_anchor((0, 0), beneath)
            most_lines = max(most_lines, -(-sum(label.count("\n") + 1 for label in labels) // across))
    rows = len({axes.get_position().y0 for axes in figure.axes})
    figure.set_figheight(figure.get_figheight() + rows * 0.17 * most_lines)
