"""Two informants' answers to one question, raw and encoded, as densities for each outcome."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter, uniform_filter

from recidia.arrays import Array
from recidia.audit.cases import Cases, optional
from recidia.estimators.sample import Sample
from recidia.evaluation.candidates import PLAIN_ENCODER

_PAIRS = 2
_GRID = 36
_ROWS_FOR_PAIRING = 5_000
_ALIKE = 0.2


@optional
def informants(cases: Cases) -> pd.DataFrame:
    """`density` is relative to its peak. `people` counts each cell only when `min_group` is 1."""
    if len(cases.data.feature_sets) < 2:
        return pd.DataFrame()
    X, parts = cases.data.X.take(cases.one_row_each), []
    sample = cases.sample(cases.one_row_each, cases.horizon)
    for pair in _pairs(X, cases.data.feature_sets.values(), sample):
        views = {"raw": [_axis(X[name]) for name in pair]} | _encoded(cases, X, pair)
        for view, ((x_label, x), (y_label, y)) in views.items():
            about = {"pair": " and ".join(pair), "view": view, "x_label": x_label, "y_label": y_label}
            parts += [pd.DataFrame(about | density) for density in _densities(x, y, sample)]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _axis(values: pd.Series) -> tuple[str, Array]:
    """A column's label and numbers. Worded levels count from 1."""
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return str(values.name), values.to_numpy(float)
    levels, label = values.cat.categories, str(values.name)
    if levels.dtype.kind not in "iuf":
        label, levels = f"{label} (1 = {levels[0]}, {len(levels)} = {levels[-1]})", np.arange(len(levels)) + 1
    return label, np.append(levels, np.nan)[values.array.codes]


def _pairs(X: pd.DataFrame, sets: Iterable[list[str]], sample: Sample) -> list[tuple[str, str]]:
    """Columns of two sets that are each other's closest match, those most related to the outcome first."""
    known = np.flatnonzero(sample.known)
    rows = known[:: len(known) // _ROWS_FOR_PAIRING + 1]
    X = X.take(rows)
    scaled = {name: _axis(values)[1] for name, values in X.items() if getattr(values.dtype, "ordered", True)}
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
                (a, b)
                for a, b in alike.idxmax(axis=1).items()
                if nearest[b] == a and alike.loc[a, b] > _ALIKE
            }
    return sorted(pairs, key=lambda pair: (-related[list(pair)].sum(), pair))[:_PAIRS]


def _encoded(cases: Cases, X: pd.DataFrame, pair: tuple[str, str]) -> dict[str, list[tuple[str, Array]]]:
    evaluation, tried = cases.evaluation, {PLAIN_ENCODER}
    for candidate in evaluation.ranked:
        if candidate.key[0] not in tried and set(pair) <= set(candidate.features):
            tried.add(candidate.key[0])
            predictor = evaluation.predictor(candidate)
            if changed := set(pair) & set(getattr(predictor.encoder, "encoded_", ())):
                encoded = predictor.encode(X)
                axes = [
                    (f"{name}, encoded", encoded[name].to_numpy(float)) if name in changed else _axis(X[name])
                    for name in pair
                ]
                return {f"encoded by {candidate.key[0]}": axes}
    return {}


def _densities(x: Array, y: Array, sample: Sample) -> Iterator[dict[str, object]]:
    present = sample.known & ~np.isnan(x + y)
    if min(sample.people(present & sample.events), sample.people(present & sample.others)) < sample.min_group:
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
        density = np.round(density / max(density.max(), 1e-300), 2) * (near.round() >= sample.min_group)
        people = binned(members).ravel() if sample.min_group == 1 else np.nan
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
