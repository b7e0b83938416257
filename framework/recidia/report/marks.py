"""What the core's figures share."""

from collections.abc import Iterator
from textwrap import fill
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from recidia.arrays import Array
from recidia.palette import MUTED, SERIES

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

WIDTH = 7.0
GUIDE: dict[str, Any] = {"color": MUTED, "linewidth": 0.9, "linestyle": (0, (3, 3))}
_GUTTERS = {"wspace": 0.07, "hspace": 0.06}
# So that no series is told by its colour alone.
_MARKERS = "osD^vP<X"
_DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1.2, 1.5)))


def wrapped(text: object, width: int = 30) -> str:
    return fill(str(text), width, max_lines=2, placeholder=" …", break_on_hyphens=False)


def each(frame: pd.DataFrame, column: str) -> list[pd.DataFrame]:
    """The rows of each value, in their order of appearance."""
    return [rows for _, rows in frame.groupby(column, sort=False, dropna=False)]


def marker(number: int) -> dict[str, Any]:
    return {
        "color": SERIES[number % len(SERIES)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 4.5,
    }


def bands(axes: Any, frame: pd.DataFrame, x: str, series: str, step: bool = False) -> None:
    """A line for each series, with its interval shaded."""
    for number, rows in enumerate(each(frame, series)):
        colour, label = SERIES[number % len(SERIES)], wrapped(rows[series].iloc[0], 45)
        axes.fill_between(
            rows[x],
            rows["low"],
            rows["high"],
            color=colour,
            alpha=0.13,
            linewidth=0,
            step="post" if step else None,
        )
        style = {"drawstyle": "steps-post" if step else "default", "marker": "o" if len(rows) == 1 else ""}
        axes.plot(
            rows[x], rows["estimate"], color=colour, label=label, linestyle=_DASHES[number % 4], **style
        )


def whiskers(rows: pd.DataFrame) -> Array:
    return np.asarray(np.diff(rows[["low", "estimate", "high"]].to_numpy(float)).T.clip(0))


def in_percent(*axes: "Axis") -> None:
    for axis in axes:
        axis.get_major_locator().set_params(steps=[1, 2, 5, 10])  # type: ignore[call-arg]
        axis.set_major_formatter(lambda share, _: f"{round(100 * share, 3) + 0:g}%")


def panels(
    figure: "Figure", count: int, across: int, size: tuple[float, float], **shared: Any
) -> Iterator[Any]:
    """`count` axes of this size, in rows of `across`."""
    across = min(across, count)
    down = -(-count // across)
    figure.set_size_inches(min(WIDTH, size[0] * across), size[1] * down)
    grid = figure.subplots(down, across, squeeze=False, gridspec_kw=_GUTTERS, **shared).ravel()
    for spare in grid[count:]:
        spare.remove()
    return iter(list(grid[:count]))


def legend_above(figure: "Figure") -> None:
    """One legend for all panels, with room made for it."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    longest = max((len(line) for label in entries for line in label.splitlines()), default=0)
    across = max(1, min(len(entries), int(figure.get_figwidth() / (0.6 + 0.062 * longest))))
    down = -(-len(entries) // across)
    across = -(-len(entries) // down)
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.2 * down)
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=across, columnspacing=1.4)
