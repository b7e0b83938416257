"""Kaplan-Meier curves by group, and the log-rank test between them."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from recidia.api import (
    FIGURES,
    Array,
    DiagnosticContext,
    Exhibit,
    Item,
    Observed,
    StepCurve,
    Z,
    capitalised,
    curves,
    divided,
    each,
    in_percent,
    p_text,
    panels,
    wrapped,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_CURVES = 8
_MOST_TIMES = 120
_MOST_PANELS = 6


def kaplan_meier(context: DiagnosticContext) -> Iterator[Item]:
    """`estimate` is the share who have not had the event."""
    rows, least = context.first_rows, context.min_group
    by_column: dict[str, dict[str, Observed]] = {}
    for column, name, members, _ in context.groups(rows):
        if column or not context.data.group_labels:
            by_column.setdefault(column, {})[name] = context.observed.within(rows[members])
    parts, tests = [], []
    for column, every in by_column.items():
        largest = sorted(every, key=lambda name: -len(every[name]))[:_MOST_CURVES]
        shown = {name: observed for name, observed in every.items() if name in largest}
        # The test takes rows for people, which sampling weights deny.
        test = _log_rank(list(shown.values())) if len(shown) > 1 and context.observed.weight is None else None
        tests += [[column, len(shown), *test]] if test else []
        times = np.unique(np.concatenate([[0], *(observed.times for observed in shown.values())]))
        times = times if len(times) <= _MOST_TIMES else np.linspace(0, times[-1], _MOST_TIMES + 1)
        about = {"log_rank_p": test[-1] if test else np.nan, "unit": context.words.unit}
        parts += [
            pd.DataFrame({"column": column, "group": name, **_curve(observed, times), **about})
            for name, observed in shown.items()
        ]
    frame = pd.concat(parts, ignore_index=True)
    exhibit = Exhibit(
        "kaplan_meier",
        "Kaplan-Meier curves",
        frame.drop(columns="events"),
        f"The share still without {context.words.event}, as observed and with no model, for up to eight groups of a "
        "column."
        + " Each person counts once, by their first row."
        * (len(rows) < len(context.data))
        + f" Points are at least {least} events apart, and are joined by straight lines. A curve ends when fewer than "
        f"{least} people remain, and a group with fewer events has none." * (least > 1),
        partial(_draw, step=least == 1),
        "Curves of the share still without the event over time, by group, with intervals.",
        people="at_risk",
        within=("column", "group"),
        steps=frame["events"],
        section="timing",
    )
    if len(context.published(exhibit)):
        yield exhibit
        yield Exhibit(
            "log_rank",
            "Log-rank tests",
            pd.DataFrame(tests, columns=["column", "groups", "chi_square", "degrees_of_freedom", "p_value"]),
            "A small p says that the curves above differ by more than chance.",
            section="timing",
        )


def _tally(observed: Observed, times: Array) -> tuple[Array, Array]:
    """The weight at risk, and that of the events, at each time. People with a competing event stay at risk."""
    table = observed.risk_table()
    place = np.searchsorted(table.times, times)
    events = np.append(table.leaving(1), 0)[place] * (np.append(table.times, np.nan)[place] == times)
    if observed.cause is None:
        return np.append(table.at_risk(), 0)[place], events
    watched = observed.weights.sum() * table.censoring().just_before(times)
    return watched * (1 - table.incidence().just_before(times)), events


def _curve(observed: Observed, times: Array) -> dict[str, Array]:
    happened = np.sort(observed.times[observed.event > 0])
    at_risk, events = _tally(observed, steps := np.unique(happened))
    # Greenwood's variance. Sampling weights count in it by their squares.
    squares, event_squares = _tally(observed.weighted(observed.weight), steps)
    hazard = events / at_risk
    terms = divided(
        event_squares * (1 - hazard) ** 2 + (squares - event_squares) * hazard**2, (at_risk - events) ** 2
    )
    error = np.sqrt(StepCurve(steps, np.append(0, np.cumsum(np.nan_to_num(terms).clip(0)))).at(times))
    free = 1 - observed.incidence().at(times)
    # The interval is symmetric in log(−log S).
    power = np.exp(np.nan_to_num(divided(Z * error, -np.log(np.maximum(free, 1e-300)))).clip(0, 100))
    return {
        "time": times,
        "at_risk": len(observed) - np.searchsorted(np.sort(observed.times), times),
        **dict(zip(FIGURES, (free, free**power, free ** (1 / power)), strict=True)),
        "events": np.searchsorted(happened, times, side="right"),
    }


def _log_rank(groups: list[Observed]) -> tuple[float, int, float] | None:
    times = np.unique(np.concatenate([group.times[group.event > 0] for group in groups]))
    at_risk, events = np.array([_tally(group, times) for group in groups], float).swapaxes(0, 1)
    total, happened = at_risk.sum(axis=0), events.sum(axis=0)
    share = at_risk / total
    weighted = share * happened * (total - happened) / np.maximum(total - 1, 1)
    covariance = (np.diag(weighted.sum(axis=1)) - weighted @ share.T)[1:, 1:]
    if not (freedom := int(np.linalg.matrix_rank(covariance))):
        return None
    excess = (events - share * happened).sum(axis=1)[1:]
    statistic = excess @ np.linalg.pinv(covariance) @ excess
    return statistic, freedom, chdtrc(freedom, statistic)


def _draw(frame: pd.DataFrame, figure: "Figure", step: bool) -> None:
    columns = each(frame, "column")[:_MOST_PANELS]
    grid = panels(figure, len(columns), 2, (5.6, 3.5) if len(columns) == 1 else (3.5, 3.3), sharey=True)
    bottom = max(0, 1 - 1.15 * max(1 - frame["low"].min(), 0.05))
    for axes, rows in zip(grid, columns, strict=True):
        curves(axes, rows, "time", "group", step=step)
        column, p_value, unit = rows[["column", "log_rank_p", "unit"]].iloc[0]
        test = "" if pd.isna(p_value) else f"\nlog-rank p {'' if p_value < 0.001 else '= '}{p_text(p_value)}"
        axes.set(
            title=wrapped(column, 40) + test,
            xlabel=wrapped(f"{capitalised(unit)}s", 40),
            ylabel="Still without the event",
        )
        axes.set(xlim=(0, None), ylim=(bottom, 1 + (1 - bottom) / 50))
        axes.grid(axis="y")
        in_percent(axes.yaxis)
        if column:
            axes.legend(loc="best", fontsize=8.5)
