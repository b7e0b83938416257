"""The ROC curve at the last horizon."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.api import (
    FIGURES,
    DiagnosticContext,
    Exhibit,
    Item,
    curves,
    guide_line,
    in_percent,
    legend_above,
    panels,
    quantile_edges,
)
from recidia_plugins.diagnostics.shared.bands import well_filled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POINTS = 30


def roc(context: DiagnosticContext) -> Iterator[Item]:
    """`estimate` is the sensitivity at each false-positive rate."""
    sample, rows = context.sample(context.tested, context.horizon), []
    if sample.rarer < context.min_group:
        return
    for candidate in context.featured:
        risk = context.risk(candidate, as_used=True)[-1]
        for cut in (
            np.inf,
            *well_filled(context, quantile_edges(risk, _POINTS), risk, context.horizon)[::-1],
            -np.inf,
        ):
            flagged = risk >= cut
            wrongly = np.average(flagged, weights=sample.weights * sample.others)
            recall = sample.share(flagged, sample.events)[0] if np.isfinite(cut) else [wrongly] * 3
            rows.append([candidate.label, context.horizon, wrongly, *recall])
    frame = pd.DataFrame(rows, columns=["candidate", "horizon", "false_positive_rate", *FIGURES])
    yield Exhibit(
        "roc",
        "ROC curve",
        frame.astype({"horizon": float}),
        f"A lower threshold catches more of those who have {context.words.event}{context.words.by(context.horizon)}, "
        "and flags more of those who do not. The further above the dashed line of chance, the better.",
        _draw,
        "Sensitivity against the false-positive rate as the threshold falls, with the diagonal of chance.",
        section="thresholds",
    )


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    (axes,) = panels(figure, 1, 1, (4.4, 3.9))
    curves(axes, frame, "false_positive_rate", "candidate")
    guide_line(axes.axline((0, 0), (1, 1)))
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="False-positive rate")
    axes.set_ylabel("Sensitivity")
    in_percent(axes.xaxis, axes.yaxis)
    legend_above(figure)
