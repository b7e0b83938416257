"""What a diagnostic, or any component's `report_items(context)`, brings to the report."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Literal

import pandas as pd
from attrs import field, frozen

from recidia.arrays import Array, Level
from recidia.observed import Observed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TOPICS = ("doubt", "people", "accuracy", "errors", "instrument", "fairness", "advice")


@frozen
class Finding:
    """Something that a reader should know, in plain words. A `serious` one opens the report.

    Examples
    --------
    >>> Finding("caution", "short_follow_up", "Half of the people were followed for under a month.").level
    'caution'
    """

    level: Literal["serious", "caution", "note"]
    code: str
    text: str


@frozen
class Conclusion:
    """A sentence of the verdict, from a diagnostic whose spec has `provides="verdict"`.

    Sentences are ordered by `topic`: doubt, people, accuracy, errors, instrument, fairness, advice, and then any other.

    Examples
    --------
    >>> Conclusion("fairness", "Women are flagged as often as men.").topic
    'fairness'
    """

    topic: str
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
        The column that counts the people behind each row, or these counts themselves, and the columns to blank
        where the count is under `min_group`.
    printed
        Whether `recidia run` also prints the table.
    within
        Rows that agree in these columns are the parts of a total, or the points of one curve. Where a blank part
        would follow from the total and the other parts, the next smallest is blanked too. Left out, rows count as
        parts if their people add up to the cohort.
    steps
        For a curve: how many people have had an event by each row. Rows are left out until each step holds
        `min_group` of them, and the curve ends where `people` falls below that.
    section
        Where it stands in the report: the id of one of its sections, or the heading of a new one.
    view
        Arranges `frame` as a table for reading. The CSV file holds `frame` itself.
    folded
        Whether that table opens on a click. By default, a long table does, as do a figure's unarranged numbers.
    in_report
        False for a table that is only written as a file, even when it is empty.

    Examples
    --------
    >>> frame = pd.DataFrame({"district": ["North", "South"], "people": [120, 4], "rate": [0.31, 0.5]})
    >>> Exhibit("districts", "Rates by district", frame, people="people", rates=("rate",)).name
    'districts'
    """

    name: str
    title: str
    frame: pd.DataFrame
    caption: str = ""
    draw: "Callable[[pd.DataFrame, Figure], None] | None" = None
    alt: str = ""
    people: "str | Array | pd.Series | None" = None
    rates: tuple[str, ...] = ()
    printed: bool = False
    within: tuple[str, ...] | None = field(default=None, kw_only=True)
    steps: "Array | pd.Series | None" = field(default=None, kw_only=True)
    section: str = field(default="", kw_only=True)
    view: Callable[[pd.DataFrame], pd.DataFrame] | None = field(default=None, kw_only=True)
    folded: bool | None = field(default=None, kw_only=True)
    in_report: bool = field(default=True, kw_only=True)


Item = Exhibit | Finding | Conclusion


@frozen(eq=False)
class ReportContext:
    """What a fitted encoder or model is given: `X` is its own training input.

    With competing events, `causes` holds the user's own value for each cause code.

    Examples
    --------
    >>> ReportContext(pd.DataFrame({"age": [19, 44]}), Observed.of([1, 0]), horizons=(), min_group=10).X.shape
    (2, 1)
    """

    X: pd.DataFrame
    observed: Observed
    horizons: tuple[float, ...]
    min_group: int
    causes: Mapping[int, Level] = field(factory=dict, kw_only=True)
