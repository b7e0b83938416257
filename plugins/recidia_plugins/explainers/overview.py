"""Shapley values over a cohort, as a figure and as a table of features."""

from collections.abc import Sequence
from functools import partial
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.api import (
    MUTED,
    SERIES,
    Bands,
    Evidence,
    Exhibit,
    column_kind,
    linearity_p,
    listed,
    ordered_numbers,
    wrapped,
)
from recidia_plugins.explainers.attribution import CohortValues
from recidia_plugins.explainers.model_view import some_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TOP = 20
_MOST_DOTS = 500
_MOST_TESTED_CELLS = 3_000_000
_SHORTEST_LINE = 13
# In points: the width of a letter, and the space between a dot's centre and its name.
_LETTER, _GAP = 4.4, 9
_GREEN = SERIES[2]


def shap_figure(
    before: CohortValues | None, after: CohortValues, encoded: list[str], min_group: int
) -> Exhibit:
    """`before` is None where the model had no encoding to compare."""
    frame = _marks(after, min_group).assign(stage="after encoding" if before else "model")
    frame["encoded"] = frame["feature"].isin(encoded)
    frame["rise"] = 0
    if before:
        frame["rise"] = before.importance.index.get_indexer(pd.Index(frame["feature"])) + 1 - frame["rank"]
        plain = _marks(before, min_group).assign(stage="before encoding", encoded=False, rise=0)
        frame = pd.concat([plain, frame], ignore_index=True)
    marks = (
        "Each dot is a person."
        if min_group == 1
        else "Each dot is the mean for people with similar values, and its area shows their number."
    )
    caption = (
        f"How far each feature moves the prediction ({after.unit}), the most important first. {marks} "
        "Red is a high value of the feature, blue a low one, and grey a level with no order or a missing value. "
        "Such levels are named where there is room, and always the two outermost. "
        + "A green frame marks an encoded feature. " * bool(encoded)
        + "An arrow gives the places that a feature rose by. " * bool(before)
        + f"{after.how} They describe the model, and are no evidence of cause."
    )
    return Exhibit(
        "shap",
        "What drives the predictions" + ", before and after encoding" * bool(before),
        frame[["stage", *frame.columns.drop("stage")]],
        caption,
        partial(_draw, unit=after.unit, by_person=min_group == 1),
        f"Shapley values by feature. The most important are {listed(after.importance.index[:3])}.",
        people="people",
        rates=("shap",),
    )


def _marks(cohort: CohortValues, min_group: int) -> pd.DataFrame:
    """A row for each dot. `height` runs from 0 for a feature's lowest values to 1 for its highest."""
    parts = []
    for rank, (name, importance) in enumerate(cohort.importance.iloc[:TOP].items(), start=1):
        cells, values = cohort.X[name], cohort.values[:, cohort.X.columns.get_loc(name)]
        bands = Bands.of(cells, most=12, least=min_group)
        codes, ordered = bands.codes(cells), len(bands.edges) + 1
        heights = np.full(len(bands.labels), np.nan)
        if bands.kind != "nominal" and ordered > 1:
            heights[:ordered] = np.linspace(0, 1, ordered)
        if min_group == 1:
            shown, shap = codes[:_MOST_DOTS], values[:_MOST_DOTS]
            people = np.ones(len(shown), dtype=int)
        else:
            counts = np.bincount(np.unique([codes, cohort.persons], axis=1)[0])
            shown = np.flatnonzero(counts >= min_group)
            totals, sizes = (np.bincount(codes, cohort.weights * part)[shown] for part in (values, 1))
            people, shap = counts[shown], totals / sizes
        dots = {
            "value": np.array(bands.labels)[shown],
            "height": heights[shown],
            "people": people,
            "shap": shap,
        }
        # A feature whose every band is too thin keeps its place in the ranking.
        part = (
            pd.DataFrame(dots)
            if len(shown)
            else pd.DataFrame({"value": ["any"], "people": 0, "shap": np.nan})
        )
        parts.append(part.assign(feature=str(name), rank=rank, importance=importance))
    columns = ["feature", "rank", "importance", "value", "height", "people", "shap"]
    return pd.concat(parts, ignore_index=True).reindex(columns=columns)


def _draw(frame: pd.DataFrame, figure: "Figure", unit: str, by_person: bool) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    colours = LinearSegmentedColormap.from_list("height", [SERIES[0], SERIES[3], "#C1121F"]).with_extremes(
        bad=MUTED
    )
    stages = frame.groupby("stage", sort=False)
    lines = max(2, *(wrapped(name).count("\n") + 1 for name in frame["feature"].unique()))
    figure.set_size_inches(2.0 + 4.8 * len(stages), 1.4 + 0.19 * lines * max(frame["rank"].max(), 4))
    figure.set_layout_engine("constrained")
    panels = figure.subplots(1, len(stages), sharex=True, squeeze=False)[0]
    for axes, (stage, dots) in zip(panels, stages, strict=True):
        spread = np.random.default_rng(0).uniform(-0.28, 0.28, len(dots)) * by_person
        share = dots["people"] / dots.groupby("feature")["people"].transform("sum").clip(lower=1)
        drawn = axes.scatter(
            dots["shap"],
            dots["rank"] + spread,
            s=9 if by_person else 14 + 190 * share,
            c=dots["height"],
            cmap=colours,
            vmin=0,
            vmax=1,
            plotnonfinite=True,
            alpha=0.85,
            linewidths=0 if by_person else 0.5,
            edgecolors="white",
            zorder=3,
        )
        _label_features(axes, dots.drop_duplicates("feature"))
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.set_xlabel(f"Shapley value ({unit})", parse_math=False)
        if len(stages) > 1:
            axes.set_title(str(stage).capitalize())
    bar = figure.colorbar(drawn, ax=panels, aspect=40, ticks=[0, 1])
    bar.set_ticklabels(["low", "high"])
    bar.set_label("Feature's value", labelpad=-14)
    _name_levels(figure, panels, [dots for _, dots in stages])


def _label_features(axes: "Axes", features: pd.DataFrame) -> None:
    axes.set_yticks(features["rank"], [wrapped(name) for name in features["feature"]], parse_math=False)
    axes.set_ylim(len(features) + 0.7, 0.3)
    axes.tick_params(axis="y", length=0, pad=6)
    axes.grid(False)
    axes.grid(axis="y", color="#DDDDDD", linewidth=0.6)
    marks = features[["rank", "encoded", "rise"]].to_numpy()
    for label, (rank, encoded, rise) in zip(axes.get_yticklabels(), marks, strict=True):
        if encoded:
            label.set_bbox({"edgecolor": _GREEN, "facecolor": "none", "pad": 2})
        if rise > 0:
            place = axes.get_yaxis_transform()
            axes.text(1.01, rank, f"↑{rise}", transform=place, va="center", color=_GREEN)


def _name_levels(figure: "Figure", panels: "Sequence[Axes]", stages: list[pd.DataFrame]) -> None:
    """Grey has no direction, so the dots of a feature with no order are named: at each end, and above between."""
    levels = [
        (axes, marks.groupby("value", as_index=False)[["shap", "rank"]].mean().dropna().sort_values("shap"))
        for axes, dots in zip(panels, stages, strict=True)
        for _, marks in dots.groupby("feature", sort=False)
        if marks["height"].isna().all() and marks["shap"].nunique() > 1
    ]
    if not levels:
        return
    figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
    points = 72 * figure.get_figwidth() * panels[0].get_position().width
    letters = max(_SHORTEST_LINE, int(points / 4 / _LETTER))

    def two_lines(name: str) -> str:
        return fill(
            name, max(letters, min(len(name) // 2 + 3, 2 * _SHORTEST_LINE)), max_lines=2, placeholder=" …"
        )

    def share(name: str) -> float:
        return float(_GAP + 2 + _LETTER * max(map(len, two_lines(name).split("\n")))) / points

    ends = [
        (marks["shap"].iloc[end], side * share(marks["value"].iloc[end]))
        for _, marks in levels
        for end, side in ((0, -1), (-1, 1))
    ]
    low, high = panels[0].get_xlim()
    for _ in range(4):  # a wider axis makes each label cover more of it
        reach = [at + share * (high - low) for at, share in ends]
        low, high = min(low, *reach), max(high, *reach)
    panels[0].set_xlim(low, high)
    for axes, marks in levels:
        places = (marks["shap"].to_numpy() - low) / (high - low) * points
        names = [two_lines(name) for name in marks["value"]]
        # A name of several lines at either end takes up the room above it too.
        free = places[0] - _GAP if "\n" in names[0] else 0
        last = places[-1] + _GAP if "\n" in names[-1] else points
        for number, (name, at, rank) in enumerate(marks.to_numpy()):
            half = _LETTER * len(name) / 2
            if number in (0, len(marks) - 1):
                name, offset, align = (
                    names[number],
                    (_GAP if number else -_GAP, 0),
                    "left" if number else "right",
                )
            elif free < places[number] - half and places[number] + half < last:
                offset, align, free = (0, _GAP + 1), "center", places[number] + half + _LETTER
            else:
                continue
            label = axes.annotate(name, (at, rank), offset, textcoords="offset points", ha=align, va="center")
            label.set(fontsize=7.5, linespacing=1, color="#555555", parse_math=False, in_layout=False)
            label.set_bbox({"facecolor": "white", "linewidth": 0, "pad": 0.5})


def feature_table(cohort: CohortValues, evidence: Evidence, horizon: float | None) -> Exhibit:
    times = evidence.predictor.horizons
    labels, weights = evidence.observed.at(times[-1] if horizon is None and times else horizon)
    tested = some_rows(len(labels), _MOST_TESTED_CELLS / len(cohort.X.columns), evidence.seed)
    rows = []
    for rank, (name, importance) in enumerate(cohort.importance.items(), start=1):
        cells = evidence.X[name].iloc[tested]
        kind, levels = column_kind(cells)
        p_value = np.nan
        if kind != "nominal":
            numbers = ordered_numbers(cells, levels)
            p_value = linearity_p(numbers, labels[tested], None if weights is None else weights[tested])
        linearity = "" if np.isnan(p_value) else "non-linear" if p_value < 0.05 else "linear"
        rows.append((rank, name, "binary" if cells.nunique() == 2 else kind, importance, linearity, p_value))
    return Exhibit(
        "features",
        "The features, by importance",
        pd.DataFrame(rows, columns=["rank", "feature", "type", "importance", "linearity", "p_value"]),
        f"Importance is the mean absolute Shapley value ({cohort.unit}). A link with the outcome is called "
        f"non-linear where a score test of a quadratic term, on {len(tested):,} rows, gives p < 0.05. One straight "
        "link in twenty gets that label by chance, and in a small cohort a real bend may be missed.",
    )
