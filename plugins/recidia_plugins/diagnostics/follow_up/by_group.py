"""Each group's curves since the start of follow-up, which the Kaplan-Meier and incidence diagnostics share."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from attrs import evolve

from recidia import Dataset
from recidia.api import (
    FIGURES,
    Array,
    DiagnosticContext,
    Exhibit,
    Groups,
    Observed,
    capitalised,
    curves,
    each,
    in_percent,
    legends_below,
    p_text,
    panels,
    wrapped,
)
from recidia_plugins.diagnostics.follow_up.incidence import group_test, incidence_at, rows_at_risk, since

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CURVES = 8
_MOST_TIMES, _MOST_STEPS = 120, 1_000
_MOST_PANELS = 6
# With late entry, one event among very few people would decide the whole of a curve.
_VERY_FEW, _ENOUGH = 5, 10


class Curves(NamedTuple):
    """Every cause's incidence in each group, and the tests between groups. `cause` is the code in both."""

    points: pd.DataFrame
    tests: pd.DataFrame
    caption: str
    time_axis: str


def curves_by_group(context: DiagnosticContext) -> Curves:
    observed, groups, of_slices = _follow_ups(context)
    by_column: dict[str, dict[str, Observed]] = {}
    for column, name, members, _ in groups:
        by_column.setdefault(column, {})[name] = observed.within(members)
    # Flat curves in the other groups would show where the few people with a rare competing event are.
    causes = [k for k in observed.causes if k == 1 or (observed.status == k).sum() >= context.min_group]
    parts, tests = [], []
    for column, every in by_column.items():
        largest = sorted(every, key=lambda name: -len(every[name]))[:_MOST_CURVES]
        shown = {name: group for name, group in every.items() if name in largest}
        start = _start(shown.values())
        times = _times(context, np.concatenate([group.times for group in shown.values()]), start)
        for cause in causes:
            # The tests take rows for people, which sampling weights deny.
            if len(shown) > 1 and observed.weight is None and (test := group_test([*shown.values()], cause)):
                tests.append([cause, column, len(shown), *test])
            parts += [
                pd.DataFrame({"cause": cause, "column": column, "group": name, **_curve(later, cause, times)})
                for name, group in shown.items()
                if len(later := since(group, start))
            ]
    least = context.min_group
    sentences = {
        "Each person counts once, up to their first event.": context.data.persons is not None,
        "Time counts from the start of follow-up, and people count only while they were under observation. A curve "
        "describes those who were event-free where it begins.": observed.entry is not None,
        f"Points are at least {least} events apart, and are joined by straight lines. A curve ends when fewer than "
        f"{least} people remain, and a group with fewer events has none.": least > 1,
    }
    return Curves(
        pd.concat(parts, ignore_index=True),
        pd.DataFrame(
            tests, columns=["cause", "column", "groups", "chi_square", "degrees_of_freedom", "p_value"]
        ),
        " ".join(sentence for sentence, applies in sentences.items() if applies),
        f"{capitalised(context.words.unit)}s{'' if of_slices else clock(context)}",
    )


def clock(context: DiagnosticContext) -> str:
    """What follows the unit where some time does not count, as in "days at risk"."""
    return " at liberty" if context.data.outcome.custody else " at risk" * context.data.has_gaps


def from_origin(context: DiagnosticContext, rows: Array) -> Observed:
    """The outcome of some rows, which enter at their landmarks."""
    observed, landmarks = context.observed.take(rows), context.data.landmarks
    if landmarks is None or not landmarks[rows].any():
        return observed
    return evolve(observed, entry=landmarks[rows], time=observed.times + landmarks[rows], censoring=None)


def _follow_ups(context: DiagnosticContext) -> tuple[Observed, Groups, bool]:
    """Each person's time under observation up to their first event, and whether it took the slices to find it."""
    rows, slices = context.first_rows, context.data.slices
    observed = from_origin(context, rows)
    if slices is not None:
        spells, first, person = _spells(slices)
        # Otherwise the first rows say the same, and they bring their censoring weights.
        if observed.entry is not None or len(spells) != len(rows):
            labels = {column: values[first] for column, values in slices.group_labels.items()}
            return spells, Groups.of(labels, person, context.min_group), True
    return observed, context.groups(rows), False


def _spells(slices: Dataset) -> tuple[Observed, Array, Array]:
    """Slices that meet, joined. For each such spell: its outcome, its person's first slice, and its person."""
    observed = slices.observed
    person = np.arange(len(observed)) if observed.person is None else observed.person
    entry = np.zeros(len(observed)) if observed.entry is None else observed.entry
    if slices.outcome.intervals is False:
        order = np.unique(person, return_index=True)[1]
    else:
        order = np.lexsort((entry, person))
        ended = pd.Series(observed.status[order] > 0)
        order = order[(ended.groupby(person[order]).cumsum() == ended).to_numpy()]
    is_first = np.diff(person[order], prepend=-1) != 0
    opens = is_first | (entry[order] != np.roll(observed.times[order], 1))
    first = order[is_first][np.cumsum(is_first) - 1][opens]
    return evolve(observed.take(order[np.roll(opens, -1)]), entry=entry[order[opens]]), first, person[first]


def _start(groups: Iterable[Observed]) -> float:
    """The first entry or, if a group had an event while very few were at risk, when it first had enough."""
    firsts, starts = [], [0.0]
    for group in groups:
        if group.entry is None:
            return 0.0
        entries = np.unique(group.entry)
        firsts.append(entries[0])
        if len(enough := entries[rows_at_risk(group, np.nextafter(entries, np.inf)) >= _ENOUGH]):
            early = group.times[(group.status > 0) & (group.times <= enough[0])]
            starts += [enough[0]] * bool((rows_at_risk(group, early) < _VERY_FEW).any())
    return float(max(min(firsts), *starts))


def _times(context: DiagnosticContext, ends: Array, start: float) -> Array:
    """Where curves are read: at every step if there are few, or else evenly and at the horizons."""
    times = np.unique(np.append(ends[ends > start], start))
    if len(times) <= (most := _MOST_TIMES if context.min_group > 1 else _MOST_STEPS):
        return times
    even = np.append(np.linspace(start, times[-1], most + 1), context.data.horizons).clip(start, times[-1])
    return np.unique(even if (times % 1).any() else even.round())


def _curve(observed: Observed, cause: int, times: Array) -> dict[str, Array]:
    # Those who enter as the curve begins count at its first point.
    counted = times if observed.entry is None else np.append(np.nextafter(times[0], np.inf), times[1:])
    return {
        "time": times,
        "at_risk": rows_at_risk(observed, counted),
        **dict(zip(FIGURES, incidence_at(observed, cause, times), strict=True)),
        "events": np.searchsorted(np.sort(observed.times[observed.status == cause]), times, side="right"),
    }


def curve_exhibit(
    name: str,
    title: str,
    points: pd.DataFrame,
    caption: str,
    draw: "Callable[[pd.DataFrame, Figure], None]",
    alt: str,
) -> Exhibit:
    """The exit joins these curves' steps."""
    keys = tuple(key for key in ("cause", "column", "group") if key in points)
    frame, steps = points.drop(columns="events"), points["events"]
    return Exhibit(
        name, title, frame, caption, draw, alt, "at_risk", within=keys, steps=steps, section="timing"
    )


def group_panels(
    frame: pd.DataFrame, figure: "Figure", test: str, p_values: str, time_axis: str, step: bool
) -> list["Axes"]:
    """A panel of curves for each column of groups, headed by the `test` between them."""
    columns = each(frame, "column")[:_MOST_PANELS]
    grid = panels(figure, len(columns), 2, (5.6, 3.5) if len(columns) == 1 else (3.5, 3.3), sharey=True)
    for axes, rows in zip(grid, columns, strict=True):
        column, p_value = rows[["column", p_values]].iloc[0]
        result = "" if pd.isna(p_value) else f"\n{test} p {'' if p_value < 0.001 else '= '}{p_text(p_value)}"
        draw_curves(axes, rows, "group", time_axis, step)
        is_alone = column and rows["group"].nunique() == 1  # and so has no legend
        axes.set_title(wrapped(f"{column}: {rows['group'].iloc[0]}" if is_alone else column, 40) + result)
    legends_below(figure)
    return grid


def draw_curves(axes: "Axes", rows: pd.DataFrame, series: str, time_axis: str, step: bool) -> None:
    curves(axes, rows, "time", series, step=step)
    first, last = rows["time"].min(), rows["time"].max()
    axes.set(xlabel=wrapped(time_axis, 40), xlim=(first if first > last / 3 else 0, None))
    axes.grid(axis="y")
    in_percent(axes.yaxis)
