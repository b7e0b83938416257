"""The report protocol: any component may define `report_items(context) -> list[Exhibit | Finding]`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import pandas as pd
from attrs import frozen

from recidia.observed import Observed

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@frozen
class Finding:
    """Something that a reader should know, in plain words. A `serious` one opens the report."""

    level: Literal["serious", "caution", "note"]
    code: str
    text: str


@frozen(eq=False)
class Exhibit:
    """A table or, with `draw`, a figure and its numbers.

    Parameters
    ----------
    name
        For `result.table(name)` and `result.figure(name)`.
    frame
        Tidy numbers. Never a person's row, unless `min_group` is 1.
    draw
        Draws `frame` on an empty Matplotlib figure, which it may resize. It computes nothing.
    alt
        What the figure shows, for a reader who cannot see it.
    people, rates
        The column that counts the people behind each row, and the columns to blank where that count is
        under `min_group`.
    printed
        Whether `recidia run` also prints the table.
    """

    name: str
    title: str
    frame: pd.DataFrame
    caption: str = ""
    draw: "Callable[[pd.DataFrame, Figure], None] | None" = None
    alt: str = ""
    people: str | None = None
    rates: tuple[str, ...] = ()
    printed: bool = False


@frozen(eq=False)
class ReportContext:
    """What a fitted encoder or model is given: `X` is its own training input."""

    X: pd.DataFrame
    observed: Observed
    horizons: tuple[float, ...]
    min_group: int
