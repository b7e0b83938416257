"""Vickers and Elkin's decision curve at the last horizon."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from recidia.api import (
    FIGURES,
    MUTED,
    DiagnosticContext,
    Exhibit,
    Item,
    curves,
    guide_line,
    in_percent,
    legend_above,
    panels,
    round_edges,
)
from recidia_plugins.diagnostics.shared.bands import well_filled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POINTS = 30


def decision_curve(context: DiagnosticContext) -> Iterator[Item]:
    """`estimate` is the net benefit of flagging at each threshold, and `flag_everyone` that of flagging all."""
    sample, rows = context.sample(context.tested, context.horizon), []
    rate = sample.rate()[0]
    for candidate in context.featured:
        risk = context.risk(candidate)[-1]
        edges = round_edges(risk, _POINTS)
        for cut in well_filled(context, edges[edges < 1], risk, context.horizon):
            odds = cut / (1 - cut)
            benefit = sample.mean((risk >= cut) * (sample.events - odds * sample.others))[0]
            rows.append([candidate.label, context.horizon, cut, *benefit, rate - odds * (1 - rate)])
    frame = pd.DataFrame(rows, columns=["candidate", "horizon", "threshold", *FIGURES, "flag_everyone"])
    yield Exhibit(
        "decision_curve",
        "Decision curve",
        frame.astype({"horizon": float}),
        "A threshold of 20% says that catching one event is worth four false alarms. Net benefit is events caught for "
        "each person, less false alarms at that price. A model helps where it lies above both grey lines.",
        _draw,
        "Net benefit against the threshold, beside flagging everyone and flagging nobody.",
        section="thresholds",
        in_report=not context.is_validation,
    )


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    (axes,), ordered = panels(figure, 1, 1, (5.6, 3.3)), frame.sort_values("threshold")
    curves(axes, frame, "threshold", "candidate")
    guide_line(*axes.plot(ordered["threshold"], ordered["flag_everyone"], label="Flag everyone"))
    axes.axhline(0, color=MUTED, linewidth=0.9, label="Flag nobody")
    top = 1.08 * max(frame[["high", "flag_everyone"]].fillna(0).to_numpy().max(), 0.01)
    axes.set_ylim(min(-0.2 * top, 1.1 * frame["estimate"].min()), top)
    axes.set(xlabel="Lowest risk that is flagged", ylabel="Net benefit")
    in_percent(axes.xaxis)
    legend_above(figure)
