"""The share who have had each competing cause, for everyone and by group, with Gray's test."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd
from attrs import evolve

from recidia.api import DiagnosticContext, Exhibit, Item, Level, capitalised, legend_above, panels
from recidia_plugins.diagnostics.follow_up.by_group import (
    curve_exhibit,
    curves_by_group,
    draw_curves,
    group_panels,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def cumulative_incidence(context: DiagnosticContext) -> Iterator[Item]:
    """`cause` is the user's own value. With one cause the table is only a file: the report has Kaplan-Meier's."""
    points, tests, about_curves, time_axis = context.once(curves_by_group)
    values = {code: context.data.causes.get(code, code) for code in context.observed.causes}
    names = {value: f"Competing event “{value}”" for value in values.values()}
    names[values[1]] = capitalised(context.data.outcome.label or f"the event (“{values[1]}”)")
    step, competing = context.min_group == 1, len(values) > 1
    every_cause = curve_exhibit(
        "cumulative_incidence",
        "The event and the events that compete with it",
        points.assign(cause=points["cause"].map(values)),
        "The share of everyone whose first event was of each kind (the Aalen-Johansen cumulative incidence), as "
        f"observed and with no model. The rest have had none. {about_curves}".strip(),
        partial(_draw_causes, names, time_axis, step),
        "A rising curve for the event and for each competing event, with intervals.",
    )
    yield evolve(every_cause, in_report=competing)
    if not competing:
        return
    own = points[(points["cause"] == 1) & (points["column"] != "")].drop(columns="cause")
    p_values = own["column"].map(tests[tests["cause"] == 1].set_index("column")["p_value"]).astype(float)
    by_group = curve_exhibit(
        "incidence_by_group",
        "Cumulative incidence in each group",
        own.assign(gray_p=p_values),
        f"The share who have had {context.words.event}, for up to eight groups of a column. People with a competing "
        "event count as not having had it.",
        partial(_draw_groups, time_axis, step),
        "Curves of the share who have had the event over time, by group, with intervals.",
    )
    if len(own) and len(context.published(by_group)):
        yield by_group
        totals = points[points["column"] == ""].groupby("cause")["events"].max()
        tests = tests[tests["cause"].map(totals) >= context.min_group]
        yield Exhibit(
            "gray_test",
            "Gray's tests",
            tests.assign(cause=tests["cause"].map(values)),
            "A small p says that the groups' cumulative incidences of a cause differ by more than chance.",
            section="timing",
        )


def _draw_causes(
    names: dict[Level, str], time_axis: str, step: bool, frame: pd.DataFrame, figure: "Figure"
) -> None:
    (axes,) = panels(figure, 1, 1, (5.6, 3.5))
    everyone = frame[frame["column"] == ""]
    draw_curves(axes, everyone.assign(cause=everyone["cause"].map(names)), "cause", time_axis, step)
    axes.set(ylabel="Cumulative incidence", ylim=(0, None))
    legend_above(figure)


def _draw_groups(time_axis: str, step: bool, frame: pd.DataFrame, figure: "Figure") -> None:
    for axes in group_panels(frame, figure, "Gray's", "gray_p", time_axis, step):
        axes.set(ylabel="Had the event", ylim=(0, 1.05 * frame["high"].max()))
