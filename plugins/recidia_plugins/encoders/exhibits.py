"""A target encoder's part of the report: its map, and what the map does to the most telling columns."""

from typing import TYPE_CHECKING, Protocol

import numpy as np
import pandas as pd

from recidia.api import (
    EVENT,
    MUTED,
    NO_EVENT,
    SERIES,
    Columns,
    Exhibit,
    Finding,
    Level,
    ReportContext,
    wrapped,
)
from recidia_plugins.encoders.scales import Scale, positions, tally

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_COLUMNS_DRAWN = 5
MOST_LEVELS_DRAWN = 30
_OUTCOMES = (("with_event", "With the event", EVENT), ("without_event", "Without the event", NO_EVENT))
_LETTERS_ACROSS = 36
_RATES = ("count", "positives", "encoding", "low", "high", "with_event", "without_event")


class Mapped(Protocol):
    """A fitted target encoder."""

    horizon: float | None
    base_rate_: float
    encoded_: list[str]
    scales_: dict[str, Scale]

    def known_columns(self, X: Columns) -> pd.DataFrame: ...
    def encoding_map(self) -> pd.DataFrame: ...
    def slots(self, column: str) -> dict[int, Level]: ...


def encoding_exhibits(encoder: Mapped, context: ReportContext) -> list[Exhibit | Finding]:
    table = _with_people(encoder, context)
    if table.empty:
        return []
    by = "" if context.observed.time is None else f" by time {encoder.horizon:g}, weighted for censoring"
    gaps = (
        f" Levels with fewer than {context.min_group} people are left blank." if context.min_group > 1 else ""
    )
    items: list[Exhibit | Finding] = [
        Exhibit(
            "encoding_map",
            "Encoding map",
            table.drop(columns=["ordered", "with_event", "without_event"]),
            f"The smoothed event rate{by} that stands for each level, fitted on all training rows.",
            people="people",
            rates=tuple(name for name in _RATES[:5] if name in table),
        )
    ]
    if parts := [
        _panels(rows, context.min_group) for rows in _most_telling(encoder, table, context.min_group)
    ]:
        items.append(
            Exhibit(
                "encoding",
                "What the encoding does",
                pd.concat(parts, ignore_index=True),
                "The features whose levels differ most in risk. Left: how people with and without the event spread "
                f"over the levels. Middle: each level's smoothed event rate{by}. Right: the same people by that "
                f"rate. These are the training rows, so they separate better than new people would.{gaps}",
                draw=_draw,
                alt="A row of three panels for each feature: bars of its levels by outcome, the rate for each level, "
                "and two density curves of that rate, one for each outcome.",
                people="people",
                rates=tuple(name for name in _RATES[2:] if name in table),
            )
        )
    return items


def _with_people(encoder: Mapped, context: ReportContext) -> pd.DataFrame:
    """The map, with the people at each level and each outcome's share there."""
    frame = encoder.known_columns(context.X)
    labels, weights = context.observed.at(encoder.horizon)
    known = None if weights is None else np.sign(weights)
    parts = []
    for column, rows in encoder.encoding_map().groupby("column", sort=False):
        scale, others = encoder.scales_[str(column)], rows["count"] - rows["positives"]
        people = tally(positions(frame[column], scale), scale["size"], labels, known)[1]
        part = rows.assign(
            level=rows["level"].map(str),
            people=people[list(encoder.slots(str(column)))].astype(int),
            ordered=(scale["kind"] != "nominal")
            & (np.arange(len(rows)) < len(rows) - bool(scale["counts"][-1])),
            with_event=rows["positives"] / rows["positives"].sum(),
            without_event=others / others.sum(),
        )
        # Among many levels, the very name of a rare one may point to a person.
        parts.append(part[part["people"] >= context.min_group] if scale["many"] or len(part) > 100 else part)
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _most_telling(encoder: Mapped, table: pd.DataFrame, min_group: int) -> list[pd.DataFrame]:
    def rank(rows: pd.DataFrame) -> tuple[bool, float]:
        spread = (rows["count"] * (rows["encoding"] - encoder.base_rate_) ** 2).sum()
        return rows["column"].iloc[0] in encoder.encoded_, float(spread)

    columns = [
        rows for _, rows in table.groupby("column", sort=False) if (rows["people"] >= min_group).sum() > 1
    ]
    return sorted(columns, key=rank, reverse=True)[:MOST_COLUMNS_DRAWN]


def _panels(rows: pd.DataFrame, min_group: int) -> pd.DataFrame:
    """A column's levels, and the density of its encoding over the levels that may be shown."""
    if not rows["ordered"].any():
        rows = rows.nlargest(MOST_LEVELS_DRAWN, "people").sort_index()
    shown = rows[rows["people"] >= min_group]
    rates = shown["encoding"].to_numpy()
    width = max(np.ptp(rates) / 8, 0.002)
    grid = np.linspace(max(0, rates.min() - 3 * width), min(1, rates.max() + 3 * width), 80)
    kernels = np.exp(-0.5 * ((grid[:, None] - rates) / width) ** 2) / (width * np.sqrt(2 * np.pi))
    density = pd.DataFrame({name: kernels @ shown[name].to_numpy() for name, _, _ in _OUTCOMES})
    density = density.assign(
        column=rows["column"].iloc[0], encoding=grid, people=shown["people"].sum(), ordered=False
    )
    levels = rows.drop(columns=["count", "positives", "bend"], errors="ignore")
    return pd.concat([levels.assign(panel="levels"), density.assign(panel="density")])


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    columns = frame.groupby("column", sort=False)
    is_wordy = frame["level"].dropna().map(str).map(len).max() > 10
    figure.set_size_inches(9.6, 0.7 + (2.1 + 0.9 * is_wordy) * len(columns))
    figure.set_layout_engine("constrained")
    grid = figure.subplots(len(columns), 3, squeeze=False)
    for (raw, mapped, encoded), (column, rows) in zip(grid, columns, strict=True):
        levels, density = rows[rows["panel"] == "levels"], rows[rows["panel"] == "density"]
        places, ordered = np.arange(len(levels)), levels["ordered"].to_numpy(dtype=bool)
        for side, (name, label, colour) in zip((-0.2, 0.2), _OUTCOMES, strict=True):
            raw.bar(places + side, levels[name], 0.4, color=colour, label=label)
            encoded.plot(density["encoding"], density[name], color=colour)
            encoded.fill_between(density["encoding"], density[name], color=colour, alpha=0.2, linewidth=0)
        if "low" in levels:
            mapped.vlines(places, levels["low"], levels["high"], color=MUTED, linewidth=1)
        mapped.plot(places[ordered], levels["encoding"][ordered], color=SERIES[0])
        mapped.plot(places, levels["encoding"], "o", color=SERIES[0], markersize=4)
        left = "" if "encoded" not in levels or levels["encoded"].all() else " (straight, so kept as ranks)"
        raw.set_title(
            wrapped(f"{column}{left}", 60), loc="left", fontsize="medium", fontweight="bold", parse_math=False
        )
        for axes, label in ((raw, "Share of people"), (mapped, "Event rate")):
            _label_levels(axes, levels["level"].tolist())
            axes.set_ylabel(label)
            axes.yaxis.set_major_formatter(_percent)
        encoded.set(xlabel="Event rate of the level", ylabel="Density", yticks=[], ylim=(0, None))
        encoded.xaxis.set_major_formatter(_percent)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)


def _percent(share: float, _: object) -> str:
    return f"{100 * share:.4g}%"


def _label_levels(axes: "Axes", levels: list[str]) -> None:
    step = 1 + (len(levels) - 1) // 12
    names = [
        wrapped(level, max(_LETTERS_ACROSS // len(levels), 22 * (len(levels) > 4)))
        for level in levels[::step]
    ]
    upright = len(levels) > 4 and len(names) * max(map(len, names)) > _LETTERS_ACROSS
    axes.set_xticks(
        range(0, len(levels), step), names, parse_math=False, fontsize="small", rotation=90 * upright
    )
    axes.set_xlim(-0.6, len(levels) - 0.4)
