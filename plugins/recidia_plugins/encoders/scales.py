"""How a target encoder reads a column as positions on a scale."""

from collections.abc import Iterable
from typing import TypedDict

import numpy as np
import pandas as pd

from recidia import RecidiaError
from recidia.api import (
    MISSING,
    Array,
    Level,
    as_numbers,
    column_kind,
    level_codes,
    listed,
    quantile_edges,
    scale_codes,
)

MAX_INTEGER_RANGE = 100_000
_LONG = 2048


class Scale(TypedDict, total=False):
    """A column's positions, and what was learnt at each. It is a plain dict, so that it saves.

    Each array has `size` positions and then two slots that `UNKNOWN` (−2) and `MISSING` (−1) index.

    Attributes
    ----------
    kind
        `nominal` or `ordinal`, with `levels`; `bins`, with the highest value of each but the last in `edges`; or
        `integer`, which starts at `first` and has `margin` empty positions at each end.
    many
        Whether so many levels are in use that the training rows are cross-fitted.
    design_effect
        How many rows tell as much as one, where people repeat.
    """

    kind: str
    size: int
    levels: list[Level]
    edges: Array
    first: int
    margin: int
    events: Array
    counts: Array
    rates: Array
    many: bool
    design_effect: float
    prior_rows: float
    log_odds: Array
    sd: Array
    bend: float


def scale_of(
    values: pd.Series, levels: Iterable[Level] | None, bins: int | None, margin: int
) -> Scale | None:
    """The column's scale, or None for numbers that pass through.

    An integer column gains `margin` empty positions at each end, for later values outside its range.
    """
    kind, found = column_kind(values, levels)
    if kind != "numeric":
        return {"kind": kind, "size": len(found), "levels": found}
    if bins is not None:
        return _quantile_bins(as_numbers(values), bins)
    holds = values.dtype.kind if values.dtype.kind != "O" else pd.api.types.infer_dtype(values.dropna())
    if holds in ("b", "boolean"):
        return {"kind": "nominal", "size": 2, "levels": [False, True]}
    return _integer_range(values, margin) if holds in ("i", "u", "integer") else None


def positions(values: pd.Series, scale: Scale) -> Array:
    """Each value's position on the scale, or `MISSING`, or `UNKNOWN` for an unseen nominal level."""
    if scale["kind"] == "nominal":
        return level_codes(values, scale["levels"])
    if scale["kind"] == "ordinal":
        return scale_codes(values, scale["levels"])
    if scale["kind"] == "bins":
        numbers = as_numbers(values)
        return np.where(np.isnan(numbers), MISSING, np.searchsorted(scale["edges"], numbers))
    if _plain_integers(values):
        integers, first, last = values.to_numpy(), scale["first"], scale["first"] + scale["size"] - 1
        if len(integers) and first <= int(integers.min()) and int(integers.max()) <= last:
            # Both terms may wrap round in the narrow type, but their difference fits it.
            narrow = np.min_scalar_type(-scale["size"])
            return np.asarray(integers.astype(narrow) - np.array(first).astype(narrow))
    numbers = as_numbers(values)
    if (between := numbers % 1 > 0).any():
        raise RecidiaError(
            f"The column {values.name!r} was fitted as a scale of whole numbers, but holds "
            f"{listed(np.unique(numbers[between]))}. Correct these, or fit on it as floats."
        )
    places = (numbers - scale["first"]).clip(0, scale["size"] - 1)
    return np.asarray(np.nan_to_num(places, nan=MISSING), dtype=np.intp)


def labelled_positions(scale: Scale) -> dict[int, Level]:
    """What to call each position that belongs to the scale proper."""
    if scale["kind"] == "integer":
        return {at: scale["first"] + at for at in range(scale["margin"], scale["size"] - scale["margin"])}
    if scale["kind"] == "bins":
        edges = [f"{edge:g}" for edge in scale["edges"]]
        return dict(enumerate([*(f"up to {edge}" for edge in edges), f"over {edges[-1]}"]))
    return dict(enumerate(scale["levels"]))


def tally(codes: Array, size: int, labels: Array, weights: Array | None) -> tuple[Array, Array]:
    """The events and the rows in each slot of a scale. A label may be a chance, for someone censored early."""
    if labels.dtype.kind == "f":
        slots, weights = (
            codes.astype(np.intp) % (size + 2),
            np.ones(len(labels)) if weights is None else weights,
        )
        return np.bincount(slots, weights * labels, size + 2), np.bincount(slots, weights, size + 2)
    cells = np.multiply(codes, 2, dtype=np.min_scalar_type(-2 * size - 5), casting="unsafe")
    cells += labels + np.int8(4)
    both = np.bincount(cells, weights, minlength=2 * size + 4)
    both = np.concatenate([both[4:], both[:4]], dtype=float)
    return both[1::2], both[::2] + both[1::2]


def design_effect(codes: Array, size: int, residuals: Array, person: Array) -> float:
    """How much the variance of the levels' rates grows because a person's rows at one level are alike (Kish)."""
    together = np.bincount(pd.factorize(person * (size + 2) + codes)[0], residuals)
    return max(1.0, float(together @ together / (residuals @ residuals or 1)))


def by_column(frame: pd.DataFrame) -> pd.DataFrame:
    """A long frame of integers that lie row by row in memory, as narrow columns, which read far faster."""
    if len(frame) < _LONG or frame.dtypes.nunique() != 1 or not _plain_integers(frame.iloc[:, 0]):
        return frame
    if frame.iloc[:, 0].to_numpy().flags.contiguous:
        return frame
    values = frame.to_numpy()
    narrow = np.min_scalar_type(min(int(values.min()), -int(values.max()) - 1))
    columns = np.empty(values.shape, narrow if narrow.kind == "i" else values.dtype, order="F")
    for start in range(0, len(values), _LONG):
        columns[start : start + _LONG] = values[start : start + _LONG]
    narrowed = pd.DataFrame(columns, frame.index, frame.columns, copy=False)
    narrowed.attrs = frame.attrs
    return narrowed


def _plain_integers(values: pd.Series) -> bool:
    return isinstance(values.dtype, np.dtype) and values.dtype.kind in "iu"


def _integer_range(values: pd.Series, margin: int) -> Scale | None:
    present = (values if _plain_integers(values) else values.dropna()).to_numpy()
    if not len(present):
        return None
    low, high = int(present.min()), int(present.max())
    if high - low >= MAX_INTEGER_RANGE:
        raise RecidiaError(
            f"The integer column {values.name!r} runs from {low} to {high}, past the {MAX_INTEGER_RANGE:,} levels "
            "that a scale may have. Give it as floats to pass it through, or name it in `bins`."
        )
    return {"kind": "integer", "size": high - low + 1 + 2 * margin, "first": low - margin, "margin": margin}


def _quantile_bins(numbers: Array, bins: int) -> Scale | None:
    present = numbers[~np.isnan(numbers)]
    if not len(present) or present.min() == present.max():
        return None
    edges = quantile_edges(present, bins, np.ones(len(present)))
    # Where many rows share the top value, they keep a bin of their own.
    edges = np.unique(np.minimum(edges, present[present < present.max()].max()))
    return {"kind": "bins", "size": len(edges) + 1, "edges": edges}
