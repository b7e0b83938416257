"""Observed rates in round bands of risk."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.api import (
    FIGURES,
    HEADING,
    SERIES,
    DiagnosticContext,
    Exhibit,
    Item,
    at_last_horizon,
    each,
    estimate_cells,
    horizon_names,
    in_percent,
    panels,
    percent,
    round_edges,
)
from recidia_plugins.diagnostics.shared.bands import band_count, rates_in_bands, refitted_note, tests_risks

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def risk_bands(context: DiagnosticContext) -> Iterator[Item]:
    words = context.words
    yield Exhibit(
        "risk_bands",
        "Risk bands",
        rates_in_bands(context, lambda risk: round_edges(risk, band_count(context, fewest=5))),
        f"The share who had {words.event}{words.by(context.horizon)} in each band of the risk from "
        f"{words.called(context.selected.label)}. A band with too few people is joined to its neighbour."
        + refitted_note(context),
        _draw,
        "Bars of the share who had the event in each band of risk. The table below gives the numbers.",
        people="people",
        rates=("predicted", *FIGURES),
        section="calibration",
        view=_view,
        folded=True,
        in_report=tests_risks(context),
    )


def _names(bands: pd.DataFrame) -> list[str]:
    def name(low: float, high: float) -> str:
        start, end = (percent(edge).removesuffix("%").removesuffix(".0") for edge in (low, high))
        if low == 0:
            return "any" if high == 1 else f"< {end}%"
        return f"≥ {start}%" if high == 1 else f"{start}–{end}%"

    return [name(*edges) for edges in zip(bands["risk_from"], bands["risk_to"], strict=True)]


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            HEADING: frame["candidate"] + horizon_names(frame),
            "Risk": _names(frame),
            "People": frame["people"],
            "Predicted": estimate_cells(
                frame.assign(estimate=frame["predicted"], low=0, high=0), "observed_rate"
            ),
            "Had the event": estimate_cells(frame, "observed_rate"),
        }
    )


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    """The selected candidate, at the last horizon."""
    rows = at_last_horizon(each(frame, "candidate")[0])
    (axes,), places = panels(figure, 1, 1, (max(4.4, 1 + 0.7 * len(rows)), 3.1)), np.arange(len(rows))
    axes.bar(places, rows["estimate"], 0.62, color=SERIES[0], alpha=0.3, linewidth=0)
    axes.vlines(places, rows["low"], rows["high"], linewidth=1.2, color=SERIES[0])
    for place, rate, high in zip(places, rows["estimate"], rows["high"], strict=True):
        if pd.notna(rate):
            axes.annotate(percent(rate), (place, high), (0, 3), textcoords="offset points", ha="center")
    names = [f"{name}\n{people:,}" for name, people in zip(_names(rows), rows["people"], strict=True)]
    axes.set_xticks(places, names, fontsize=8.5)
    axes.set(xlabel="Predicted risk, and people in the band", ylabel="Had the event")
    axes.margins(y=0.12)
    in_percent(axes.yaxis)
