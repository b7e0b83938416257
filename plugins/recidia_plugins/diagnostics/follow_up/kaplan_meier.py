"""Kaplan-Meier curves by group, and the log-rank test between them."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd
from attrs import evolve

from recidia.api import FIGURES, DiagnosticContext, Exhibit, Item
from recidia_plugins.diagnostics.follow_up.by_group import curve_exhibit, curves_by_group, group_panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def kaplan_meier(context: DiagnosticContext) -> Iterator[Item]:
    """`estimate` is the share who have not had the event.

    Under competing events that is one minus its cumulative incidence, and the test is Gray's. The report then
    shows `cumulative_incidence` instead.
    """
    points, tests, about_curves, time_axis = context.once(curves_by_group)
    points, tests = (frame[frame["cause"] == 1].drop(columns="cause") for frame in (points, tests))
    points = points[points["column"] != ""] if context.data.group_labels else points
    points[FIGURES] = 1 - points[["estimate", "high", "low"]].to_numpy()
    p_values = points["column"].map(tests.set_index("column")["p_value"]).astype(float)
    alone = context.observed.cause is None
    exhibit = curve_exhibit(
        "kaplan_meier",
        "Kaplan-Meier curves" if alone else "One minus the cumulative incidence",
        points.assign(log_rank_p=p_values, unit=context.words.unit),
        f"The share still without {context.words.event}, as observed and with no model, for up to eight groups of a "
        f"column. {about_curves}".strip(),
        partial(_draw, "log-rank" if alone else "Gray's", time_axis, context.min_group == 1),
        "Curves of the share still without the event over time, by group, with intervals.",
    )
    if len(context.published(exhibit)):
        yield evolve(exhibit, in_report=alone)
        caption = "A small p says that the curves above differ by more than chance."
        yield Exhibit("log_rank", "Log-rank tests", tests, caption, section="timing", in_report=alone)


def _draw(test: str, time_axis: str, step: bool, frame: pd.DataFrame, figure: "Figure") -> None:
    bottom = max(0, 1 - 1.15 * max(1 - frame["low"].min(), 0.05))
    for axes in group_panels(frame, figure, test, "log_rank_p", time_axis, step):
        axes.set(ylabel="Still without the event", ylim=(bottom, 1 + (1 - bottom) / 50))
