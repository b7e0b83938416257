"""Two informants' answers to one question, raw and encoded, as densities for each outcome."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter, uniform_filter

from recidia.api import (
    EVENT,
    NO_EVENT,
    PLAIN_ENCODER,
    Array,
    DiagnosticContext,
    Exhibit,
    Item,
    Sample,
    Words,
    column_kind,
    each,
    has,
    legend_above,
    panels,
    wrapped,
)
from recidia_plugins.diagnostics.shared.comparing import Encodes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAIRS = 2
_GRID = 36
_ROWS_FOR_PAIRING = 5_000
_ALIKE = 0.2
_LEVELS = (0.3, 0.55, 0.8)
_STYLES = {"event": ("Had the event", EVENT, "solid"), "no event": ("Did not", NO_EVENT, "dashed")}


def informants(context: DiagnosticContext) -> Iterator[Item]:
    """`density` is relative to its peak. `people` counts each cell only when `min_group` is 1."""
    if len(context.data.feature_sets) < 2:
        return
    X, parts, least = context.data.X.take(context.first_rows), [], context.min_group
    sample, called = context.sample(context.first_rows, context.horizon), context.words.column
    for pair in _pairs(X, context.data.feature_sets.values(), sample):
        views = {"raw": [_axis(X[name].rename(called(name))) for name in pair]} | _encoded(context, X, pair)
        for view, ((x_label, x), (y_label, y)) in views.items():
            about = {"pair": " and ".join(pair), "view": view, "x_label": x_label, "y_label": y_label}
            parts += [pd.DataFrame(about | density) for density in _densities(x, y, sample, least)]
    dots = "Dots grow with the number of people." if least == 1 else "Thinly peopled areas are left blank."
    yield Exhibit(
        "informants",
        "Two informants",
        pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(),
        f"Closely matching features from two sets. Contours show where people with and without {context.words.event}"
        f"{context.words.by(context.horizon)} are concentrated. {dots} An encoding was fitted on these same people, "
        "so it overstates how well they separate.",
        partial(_draw, context.words),
        "Contours of two informants' answers for people with and without the event, raw and, if any encoder changed "
        "them, encoded.",
        section="explanations",
    )


def _axis(values: pd.Series) -> tuple[str, Array]:
    """A column's label and numbers. Worded levels count from 1."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return str(values.name), values.to_numpy(float)
    levels, label = values.cat.categories, str(values.name)
    numbers = levels.to_numpy()
    if levels.dtype.kind not in "iuf":
        label, numbers = (
            f"{label} (1 = {levels[0]}, {len(levels)} = {levels[-1]})",
            np.arange(len(levels)) + 1,
        )
    return label, np.append(numbers, np.nan)[values.cat.codes]


def _pairs(X: pd.DataFrame, sets: Iterable[list[str]], sample: Sample) -> list[tuple[str, str]]:
    """Columns of two sets that are each other's closest match, those most related to the outcome first."""
    known = np.flatnonzero(sample.known)
    rows = known[:: len(known) // _ROWS_FOR_PAIRING + 1]
    X = X.take(rows)
    scaled = {name: _axis(values)[1] for name, values in X.items() if column_kind(values)[0] != "nominal"}
    ranks = pd.DataFrame(scaled).rank()
    ranks = ((ranks - ranks.mean()) / ranks.std()).loc[:, ranks.nunique() > 1].fillna(0)
    event = sample.events[rows] - sample.events[rows].mean()
    # A line and a parabola, so that a U-shaped link counts.
    squares = ranks.loc[:, ranks.nunique() > 2] ** 2
    related = ((event @ ranks) ** 2).add((event @ (squares / squares.std())) ** 2, fill_value=0)
    pairs = set()
    for first, second in combinations(sets, 2):
        ours, theirs = (
            [c for c in a if c in ranks and c not in b] for a, b in ((first, second), (second, first))
        )
        if ours and theirs:
            alike = (ranks[ours].T @ ranks[theirs]).abs() / len(rows)
            nearest = alike.idxmax(axis=0)
            pairs |= {
                (str(a), str(b))
                for a, b in alike.idxmax(axis=1).items()
                if nearest[b] == a and alike[b].max() > _ALIKE
            }
    return sorted(pairs, key=lambda pair: (-related[list(pair)].sum(), pair))[:_PAIRS]


def _encoded(
    context: DiagnosticContext, X: pd.DataFrame, pair: tuple[str, str]
) -> dict[str, list[tuple[str, Array]]]:
    tried, words = {PLAIN_ENCODER}, context.words
    for candidate in context.candidates:
        if (
            candidate in context.fits
            and candidate.key[0] not in tried
            and set(pair) <= set(candidate.features)
        ):
            tried.add(candidate.key[0])
            predictor = context.fits.predictor(candidate)
            if has(predictor.encoder, Encodes) and (changed := set(pair) & set(predictor.encoder.encoded_)):
                encoded = predictor.encode(X)
                axes = [
                    (f"{words.column(name)}, encoded", encoded[name].to_numpy(float))
                    if name in changed
                    else _axis(X[name].rename(words.column(name)))
                    for name in pair
                ]
                return {f"encoded by {candidate.key[0]}": axes}
    return {}


def _densities(x: Array, y: Array, sample: Sample, min_group: int) -> Iterator[dict[str, object]]:
    present = sample.known & ~np.isnan(x + y)
    if min(sample.people(present & sample.events), sample.people(present & sample.others)) < min_group:
        return
    centres, cells, widths = zip(*(_grid(values[present]) for values in (x, y)), strict=True)
    inside = np.all([(cell >= 0) & (cell < _GRID) for cell in cells], axis=0)
    cell, rows = (cells[0] * _GRID + cells[1])[inside], np.flatnonzero(present)[inside]

    def binned(weights: Array) -> Array:
        return np.bincount(cell, weights[rows], _GRID**2).reshape(_GRID, _GRID)

    reach = [2 * int(2 * width) + 1 for width in widths]
    near = uniform_filter(binned(sample.known), reach, mode="constant") * np.prod(reach)
    grid_x, grid_y = np.meshgrid(*centres, indexing="ij")
    for outcome, members in (("event", sample.events), ("no event", sample.others)):
        density = gaussian_filter(binned(sample.weights * members), widths, mode="constant")
        density = np.round(density / max(density.max(), 1e-300), 2) * (near.round() >= min_group)
        people = binned(members).ravel() if min_group == 1 else np.nan
        yield {
            "outcome": outcome,
            "x": grid_x.ravel(),
            "y": grid_y.ravel(),
            "density": density.ravel(),
            "people": people,
        }


def _grid(values: Array) -> tuple[Array, Array, float]:
    """The cells' centres, each value's cell, and the kernel's width in cells: Scott's, or half a level."""
    low, high = np.quantile(values, [0.01, 0.99])
    span = high - low or 1.0
    width = max(
        values.clip(low, high).std() * len(values) ** (-1 / 6), span / 2 / len(np.unique(values)), span / 20
    )
    centres = np.linspace(low - 2 * width, high + 2 * width, _GRID)
    step = centres[1] - centres[0]
    cells = np.rint((values - centres[0]) / step).astype(int)
    return centres.round(2 - int(np.floor(np.log10(step)))), cells, float(width / step)


def _draw(words: Words, frame: pd.DataFrame, figure: "Figure") -> None:
    views = [view for pair in each(frame, "pair") for view in each(pair, "view")]
    for axes, view in zip(panels(figure, len(views), 2, (3.5, 3.1)), views, strict=True):
        for side, (outcome, (label, colour, dashes)) in zip((1, -1), _STYLES.items(), strict=True):
            rows = view[view["outcome"] == outcome]
            grid = rows.pivot(index="y", columns="x", values="density")
            axes.contourf(grid.columns, grid.index, grid, [_LEVELS[1], 2], colors=colour, alpha=0.1)
            axes.contour(
                grid.columns, grid.index, grid, _LEVELS, colors=colour, linewidths=1.1, linestyles=dashes
            )
            axes.plot([], [], color=colour, linestyle=dashes, label=label)
            dots, beside = rows[rows["people"] > 0], side * 0.4 * np.diff(grid.columns)[0]
            sizes = dots["people"] * 9 / np.maximum(1, view["people"].max() / 12)
            axes.scatter(dots["x"] + beside, dots["y"], sizes, colour, alpha=0.7, linewidths=0)
        first = view.iloc[0]
        encoder = first["view"].removeprefix("encoded by ")
        axes.set(xlabel=wrapped(first["x_label"], 48), ylabel=wrapped(first["y_label"], 40))
        axes.set_title(wrapped("As answered" if encoder == "raw" else words.candidate(encoder), 44))
    legend_above(figure)
