"""Figures of rates against risk, threshold or time."""

from typing import TYPE_CHECKING

import pandas as pd

from recidia.audit.cases import at_last_horizon
from recidia.audit.wording import percent
from recidia.palette import MUTED, SERIES
from recidia.report.cells import band_names, p_text
from recidia.report.marks import (
    GUIDE,
    bands,
    each,
    in_percent,
    legend_above,
    marker,
    panels,
    whiskers,
    wrapped,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS = 6


def calibration(frame: pd.DataFrame, figure: "Figure") -> None:
    horizons = each(frame, "horizon")[-_MOST_PANELS:]
    size = (4.4, 3.9) if len(horizons) == 1 else (3.5, 3.2 if len(horizons) in (2, 4) else 2.5)
    grid = panels(figure, len(horizons), 2 if len(horizons) == 4 else 3, size)
    for axes, at_horizon in zip(grid, horizons, strict=True):
        for number, rows in enumerate(each(at_horizon, "candidate")):
            style = {"linewidth": 1, "elinewidth": 0.9, "label": wrapped(rows["candidate"].iloc[0], 45)}
            axes.errorbar(rows["predicted"], rows["estimate"], whiskers(rows), **style, **marker(number))
        top = min(1.02, 1.05 * at_horizon[["predicted", "high"]].fillna(0.01).to_numpy().max())
        axes.axline((0, 0), (1, 1), **GUIDE)
        horizon = at_horizon["horizon"].iloc[0]
        axes.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted risk", ylabel="Had the event")
        axes.set_title("" if pd.isna(horizon) else f"Horizon {horizon:g}")
        axes.locator_params(nbins=5)
        in_percent(axes.xaxis, axes.yaxis)
    legend_above(figure)


def risk_bands(frame: pd.DataFrame, figure: "Figure") -> None:
    """The leader, at the last horizon."""
    rows = at_last_horizon(each(frame, "candidate")[0])
    axes = next(panels(figure, 1, 1, (max(4.4, 1 + 0.7 * len(rows)), 3.1)))
    x = range(len(rows))
    axes.bar(x, rows["estimate"], 0.62, color=SERIES[0], alpha=0.3, linewidth=0)
    axes.errorbar(x, rows["estimate"], whiskers(rows), linestyle="", elinewidth=1.2, color=SERIES[0])
    for place, rate, high in zip(x, rows["estimate"], rows["high"], strict=True):
        if pd.notna(rate):
            axes.annotate(percent(rate), (place, high), (0, 3), textcoords="offset points", ha="center")
    names = [f"{name}\n{people:,}" for name, people in zip(band_names(rows), rows["people"], strict=True)]
    axes.set_xticks(x, names, fontsize=8.5)
    axes.set(xlabel="Predicted risk, and people in the band", ylabel="Had the event")
    axes.margins(y=0.12)
    in_percent(axes.yaxis)


def roc(frame: pd.DataFrame, figure: "Figure") -> None:
    axes = next(panels(figure, 1, 1, (4.4, 3.9)))
    bands(axes, frame, "false_positive_rate", "candidate")
    axes.axline((0, 0), (1, 1), **GUIDE)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Flagged, of those without the event (false-positive rate)")
    axes.set_ylabel("Flagged, of those with the event (recall)")
    in_percent(axes.xaxis, axes.yaxis)
    legend_above(figure)


def decision_curve(frame: pd.DataFrame, figure: "Figure") -> None:
    axes = next(panels(figure, 1, 1, (5.6, 3.3)))
    bands(axes, frame, "threshold", "candidate")
    ordered = frame.sort_values("threshold")
    axes.plot(ordered["threshold"], ordered["flag_everyone"], label="Flag everyone", **GUIDE)
    axes.axhline(0, color=MUTED, linewidth=0.9, label="Flag nobody")
    top = 1.08 * max(frame[["high", "flag_everyone"]].fillna(0).to_numpy().max(), 0.01)
    axes.set_ylim(min(-0.2 * top, 1.1 * max(frame["estimate"].min(), -top / 2)), top)
    axes.set(xlabel="Lowest risk that is flagged", ylabel="Net benefit")
    in_percent(axes.xaxis)
    legend_above(figure)


def kaplan_meier(frame: pd.DataFrame, figure: "Figure") -> None:
    columns = each(frame, "column")[:_MOST_PANELS]
    grid = panels(figure, len(columns), 2, (5.6, 3.5) if len(columns) == 1 else (3.5, 3.3), sharey=True)
    for axes, rows in zip(grid, columns, strict=True):
        bands(axes, rows, "time", "group", step=True)
        column, p_value, unit = rows[["column", "log_rank_p", "unit"]].iloc[0]
        test = "" if pd.isna(p_value) else f"\nlog-rank p {'' if p_value < 0.001 else '= '}{p_text(p_value)}"
        axes.set(title=wrapped(column, 40) + test, xlabel=wrapped(unit, 40), ylabel="Still without the event")
        axes.set(xlim=(0, None), ylim=(0, 1.02))
        axes.grid(axis="y")
        in_percent(axes.yaxis)
        if column:
            axes.legend(loc="lower left" if rows["estimate"].min() > 0.3 else "best", fontsize=8.5)
