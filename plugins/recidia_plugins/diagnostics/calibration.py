"""Observed against predicted rates, in equal parts of the cohort."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from recidia.api import (
    FIGURES,
    DiagnosticContext,
    Exhibit,
    Item,
    dots,
    each,
    horizon_names,
    legend_above,
    panels,
    quantile_edges,
)
from recidia_plugins.diagnostics.shared.bands import (
    band_count,
    calibration_axes,
    rates_in_bands,
    refitted_note,
    tests_risks,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS = 6


def calibration(context: DiagnosticContext) -> Iterator[Item]:
    weight = context.observed.take(context.tested).weight
    frame = rates_in_bands(context, lambda risk: quantile_edges(risk, band_count(context, fewest=3), weight))
    yield Exhibit(
        "calibration",
        "Calibration",
        # An edge between equal parts is somebody's own risk.
        frame.drop(columns=["risk_from", "risk_to"]),
        "People are sorted by risk into parts of about equal size. On the dashed line, a risk means what it says. "
        "Points above it are risks that are too low, and points below it too high."
        + f" The figure shows the last {_MOST_PANELS} horizons." * (len(context.horizons) > _MOST_PANELS)
        + refitted_note(context),
        _draw,
        "The share who had the event against the predicted risk, with intervals and the diagonal of perfect "
        "calibration.",
        people="people",
        rates=("predicted", *FIGURES),
        section="calibration",
        in_report=tests_risks(context),
    )


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    horizons, names = each(frame, "horizon")[-_MOST_PANELS:], horizon_names(frame, "Within ")
    size = (4.4, 3.9) if len(horizons) == 1 else (3.5, 3.2 if len(horizons) in (2, 4) else 2.5)
    grid = panels(figure, len(horizons), 2 if len(horizons) == 4 else 3, size)
    for axes, at_horizon in zip(grid, horizons, strict=True):
        for number, rows in enumerate(each(at_horizon, "candidate")):
            dots(axes, rows["predicted"], rows, number, rows["candidate"].iloc[0], linked=True)
        calibration_axes(axes, at_horizon)
        axes.set_title(names[at_horizon.index[0]])
    legend_above(figure)
