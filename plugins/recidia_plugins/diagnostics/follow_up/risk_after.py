"""The risk in the next period, by time already spent event-free."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.api import (
    EVERYONE,
    FIGURES,
    Array,
    DiagnosticContext,
    Exhibit,
    Item,
    Observed,
    by_code,
    capitalised,
    dots,
    each,
    in_percent,
    joined_edges,
    legend_above,
    number_option,
    panels,
    quantile_edges,
    side_by_side,
    wrapped,
)
from recidia_plugins.diagnostics.follow_up.by_group import clock, from_origin
from recidia_plugins.diagnostics.follow_up.incidence import incidence_at, rows_at_risk, since

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NAMES = {2: ("lower risk", "higher risk"), 3: ("lower risk", "middle risk", "higher risk")}
_PEOPLE_IN_A_GROUP = 100
_FEWEST_PERIODS, _MOST_PERIODS = 3, 25
_ROUND = [step * 10.0**power for power in range(-3, 7) for step in (1, 2, 5)]
_USUAL = {"day": (1, 7, 30, 90, 180, 365), "week": (1, 4, 13, 26, 52), "month": (1, 3, 6, 12)}


def risk_after(context: DiagnosticContext, period: float | None = None) -> Iterator[Item]:
    """`estimate` is the observed risk within `horizon`, among those who were event-free at `after`.

    `period` sets that horizon. By default it is the longest round one, up to a year, that fits three times.
    """
    rows = context.first_rows[np.isin(context.first_rows, context.tested)]
    observed, least = from_origin(context, rows), context.min_group
    if len(rows) < least:
        return
    first = 0.0 if observed.entry is None else observed.entry.min()
    reach = np.sort(observed.times)[-min(len(rows), max(least, 10))]
    period = (
        _period(context, observed, reach - first)
        if period is None
        else number_option("period", period, closed="neither")
    )
    starts = period * (np.ceil(first / period) + np.arange(min((reach - first) // period, _MOST_PERIODS)))
    groups = {EVERYONE: observed} | {
        name: observed.within(part) for name, part in _risk_groups(context, rows)
    }
    found = []
    for after in starts:
        figures = {name: _next_period(since(group, after), after, period) for name, group in groups.items()}
        shown = {name: row for name, row in figures.items() if row and row[0] >= least}
        # A risk group that is left out would follow from everyone less the others.
        whole = len(shown) == len(groups)
        found += [[name, after, period, *row] for name, row in shown.items() if whole or name == EVERYONE]
    frame = pd.DataFrame(found, columns=["group", "after", "horizon", "people", *FIGURES])
    by_risk = f" People are grouped by their first risk from {context.words.called(context.selected.label)}."
    time_axis = f"{capitalised(context.words.unit)}s{clock(context)} with no event so far"
    within = context.words.by(period)
    yield Exhibit(
        "risk_after",
        "Risk after time spent event-free",
        frame,
        f"Of those who had had no event so far, the share who then had {context.words.event}{within}, as observed."
        + by_risk * (len(groups) > 1),
        partial(_draw, time_axis, f"Risk{within}"),
        "The risk in the next period against the time already spent event-free, for each risk group, with intervals.",
        people="people",
        rates=tuple(FIGURES),
        section="timing",
        view=partial(_view, time_axis),
        folded=True,
    )


def _period(context: DiagnosticContext, observed: Observed, span: float) -> float:
    usual = _USUAL.get(context.words.unit, ())
    lengths = usual if usual and span <= _MOST_PERIODS * usual[-1] else _ROUND
    shortest = 1 if not (observed.times % 1).any() else lengths[0]
    return float(max([shortest, *(length for length in lengths if _FEWEST_PERIODS * length <= span)]))


def _risk_groups(context: DiagnosticContext, rows: Array) -> list[tuple[str, Array]]:
    """Thirds or halves of the out-of-fold risk, as far as there are people for them."""
    count = min(len(rows) // _PEOPLE_IN_A_GROUP, max(_NAMES))
    if count < min(_NAMES) or context.selected.is_baseline:
        return []
    risk = context.risk(context.selected, as_used=True)[-1][np.searchsorted(context.tested, rows)]
    edges = joined_edges(quantile_edges(risk, count), risk, context.min_group, context.person[rows])
    parts = [members for _, members in by_code(np.searchsorted(edges, risk, side="right"))]
    return list(zip(_NAMES.get(len(parts), ()), parts, strict=False))


def _next_period(observed: Observed, after: float, period: float) -> list[float] | None:
    """The people at risk as the period opens, and their risk. None unless it was watched from end to end."""
    end = after + period
    people, remaining = rows_at_risk(observed, np.array([np.nextafter(after, np.inf), end]))
    if not people or not remaining:
        return None
    estimate, low, high = np.ravel(incidence_at(observed, 1, np.array([end])))
    # With no event there is no variance, so the limit is the exact binomial one.
    return [people, estimate, low, high if estimate else 1 - 0.025 ** (2 / (people + remaining))]


def _view(time_axis: str, frame: pd.DataFrame) -> pd.DataFrame:
    keys = {time_axis: frame["after"].map("{:,g}".format)}
    return side_by_side(frame.assign(metric="observed_rate"), keys, frame["group"].map(capitalised))


def _draw(time_axis: str, risk_axis: str, frame: pd.DataFrame, figure: "Figure") -> None:
    (axes,) = panels(figure, 1, 1, (5.6, 3.5))
    by_risk = frame[frame["group"] != EVERYONE]
    groups = each(by_risk if len(by_risk) else frame, "group")
    for number, rows in enumerate(groups):
        aside = (number - (len(groups) - 1) / 2) * rows["horizon"] / 25
        dots(axes, rows["after"] + aside, rows, number, capitalised(rows["group"].iloc[0]), linked=True)
    ticks = np.unique(frame["after"])
    axes.set(
        xlabel=time_axis, ylabel=wrapped(risk_axis, 40), ylim=(0, None), xticks=ticks[:: len(ticks) // 9 + 1]
    )
    axes.grid(axis="y")
    in_percent(axes.yaxis)
    legend_above(figure)
