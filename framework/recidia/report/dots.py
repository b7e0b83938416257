"""Figures that set estimates with their intervals side by side, one panel for each metric."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.audit.cases import at_last_horizon
from recidia.audit.wording import SHARES, heading
from recidia.palette import MUTED
from recidia.report.cells import group_names
from recidia.report.marks import (
    GUIDE,
    WIDTH,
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

_MOST_ROWS = 40
_MOST_SERIES = 8
_GUIDES = {"auc": 0.5, "concordance": 0.5, "balanced_accuracy": 0.5, "observed_expected": 1.0}


def _dot_panels(
    frame: pd.DataFrame, figure: "Figure", row: pd.Series, series: pd.Series | None = None
) -> None:
    """Rows keep the order of `row`, and series that of `frame`."""
    frame = frame.assign(row=row, series="" if series is None else series)
    rows, names = list(row.unique()[:_MOST_ROWS]), list(frame["series"].unique()[:_MOST_SERIES])
    shown = frame["row"].isin(rows) & frame["series"].isin(names)
    if not shown.all():
        figure.supxlabel("There is no room for the rest, which the table holds.", color=MUTED)
    frame = frame[shown]
    labels, metrics = (
        [wrapped(row, 46 if frame["metric"].nunique() < 4 else 24) for row in rows],
        each(frame, "metric"),
    )
    pitch = max(0.14 + 0.09 * len(names), 0.36 if any("\n" in label for label in labels) else 0.25)
    size = (WIDTH if len(metrics) > 1 else 6.2, 0.75 + 0.15 * (len(metrics) > 3) + pitch * len(rows))
    for axes, of_metric in zip(panels(figure, len(metrics), 4, size, sharey=True), metrics, strict=True):
        metric = of_metric["metric"].iloc[0]
        for own in each(of_metric, "series"):
            number = names.index(own["series"].iloc[0])
            y = own["row"].map(rows.index) + (number - (len(names) - 1) / 2) * 0.7 / max(len(names), 2)
            label = wrapped(names[number], 45)
            axes.errorbar(
                own["estimate"],
                y,
                xerr=whiskers(own),
                linestyle="",
                elinewidth=1.2,
                label=label,
                **marker(number),
            )
        for stripe in range(0, len(rows), 2):
            axes.axhspan(stripe - 0.5, stripe + 0.5, color="#f4f5f6", linewidth=0, zorder=0)
        if metric in _GUIDES:
            axes.axvline(_GUIDES[metric], **GUIDE)
        axes.locator_params(axis="x", nbins=3 if len(metrics) > 2 else 5)
        if metric in SHARES:
            in_percent(axes.xaxis)
        axes.set(title=wrapped(heading(metric), 20 if len(metrics) < 4 else 14), ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(range(len(rows)), labels)
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
    if len(names) > 1:
        legend_above(figure)


def ranking(frame: pd.DataFrame, figure: "Figure") -> None:
    _dot_panels(frame, figure, frame["candidate"])
    baseline = frame[frame["model"] == "baseline"].set_index("metric")["estimate"]
    first = frame["metric"].iloc[0]
    if first in baseline and first not in _GUIDES:
        figure.axes[0].axvline(baseline[first], **GUIDE)


def encoders(frame: pd.DataFrame, figure: "Figure") -> None:
    ordered = frame.sort_values("encoder", key=lambda names: names.where(names != "none", ""), kind="stable")
    _dot_panels(ordered, figure, frame["model"], frame["encoder"].replace("none", "not encoded"))


def windows(frame: pd.DataFrame, figure: "Figure") -> None:
    """The four best models, from no encoding to the widest window."""
    models, sizes = frame["model"].unique()[:4], sorted(frame["window"].fillna(0).unique())
    metrics = each(frame.assign(window=frame["window"].fillna(0)), "metric")
    for axes, of_metric in zip(
        panels(figure, len(metrics), 2, (3.5, 2.2), sharex=True), metrics, strict=True
    ):
        for number, model in enumerate(models):
            own = of_metric[of_metric["model"] == model].sort_values("window")
            x = np.searchsorted(sizes, own["window"]) + 0.1 * (number - (len(models) - 1) / 2)
            style = {"linewidth": 1, "elinewidth": 0.9, "label": wrapped(model, 45), **marker(number)}
            axes.errorbar(x, own["estimate"], whiskers(own), **style)
        axes.set_xticks(range(len(sizes)), [f"W = {size:g}" if size else "Not encoded" for size in sizes])
        axes.set_title(heading(of_metric["metric"].iloc[0]))
        axes.grid(axis="y")
        if of_metric["metric"].iloc[0] in SHARES:
            in_percent(axes.yaxis)
    legend_above(figure)


def feature_sets(frame: pd.DataFrame, figure: "Figure") -> None:
    _dot_panels(frame, figure, frame["features"])


def train_test(frame: pd.DataFrame, figure: "Figure") -> None:
    frame = frame.sort_values("part", kind="stable")
    parts = frame["part"].map({"train": "Training rows", "test": "Test rows"})
    _dot_panels(frame, figure, frame["candidate"], parts)


def groups(frame: pd.DataFrame, figure: "Figure") -> None:
    frame = at_last_horizon(frame)
    frame = frame[frame["metric"].isin(["false_positive_rate", "recall", "precision", "observed_expected"])]
    names = group_names(frame)
    shown = names.isin(names[frame["estimate"].notna() | (frame["column"] == "")])
    _dot_panels(frame[shown], figure, names[shown], frame["candidate"])
