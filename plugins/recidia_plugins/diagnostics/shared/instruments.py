"""An instrument as it is used: its raw scores, and its errors at its own cutoffs."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from recidia.api import Array, Candidate, Columns, DiagnosticContext, RecidiaError, has
from recidia_plugins.diagnostics.shared.by_group import by_group


class Instrument(Protocol):
    def instrument(self, X: Columns) -> Array: ...
    def instrument_cutoffs(self) -> dict[str, float]: ...


class Scored(NamedTuple):
    """The tested `rows` that have a score, with their `scores`."""

    candidate: Candidate
    rows: Array
    scores: Array
    cutoffs: dict[str, float]

    @property
    def flagged(self) -> Array:
        """(cutoffs, rows)."""
        return np.asarray(self.scores >= np.array(list(self.cutoffs.values()))[:, None])


def scored(context: DiagnosticContext) -> list[Scored]:
    return list(_scored(context))


def _scored(context: DiagnosticContext) -> Iterator[Scored]:
    for candidate in context.instruments:
        predictor = context.fits.predictor(candidate)
        if not has(model := predictor.model, Instrument):
            raise RecidiaError(f"{candidate.label} lacks `instrument` or `instrument_cutoffs`.")
        given = predictor.model_input(context.data.columns(predictor.columns).take(context.tested))
        scores = np.asarray(model.instrument(given), dtype=float)
        present = ~np.isnan(scores)
        rows = context.tested if present.all() else context.tested[present]
        yield Scored(candidate, rows, scores[present], model.instrument_cutoffs())


def at_each_cutoff(context: DiagnosticContext) -> pd.DataFrame:
    """`by_group` for every instrument that has cutoffs."""
    parts = []
    for each in (each for each in context.once(scored) if each.cutoffs and len(each.rows)):
        frame = pd.concat(
            [by_group(context, each.rows, horizon, each.flagged) for horizon in context.horizons]
        )
        cutoff = frame["series"].map(dict(enumerate(each.cutoffs)))
        parts.append(
            frame.assign(candidate=each.candidate.label, cutoff=cutoff).sort_values("series", kind="stable")
        )
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
