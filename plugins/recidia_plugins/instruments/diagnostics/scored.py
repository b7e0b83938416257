"""What the diagnostics of an instrument start from: its raw scores, with no splits and no refitting."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.api import (
    Array,
    Candidate,
    Columns,
    DiagnosticContext,
    RecidiaError,
    RiskLevels,
    at_last_horizon,
    has,
)
from recidia_plugins.instruments.score import Score

KEYS = ["candidate", "column", "group", "horizon"]


class Instrument(Protocol):
    def instrument(self, X: Columns) -> Array: ...
    def instrument_cutoffs(self) -> dict[str, float]: ...


@frozen(eq=False, slots=False)
class Scored:
    """The tested `rows` that have a score, with their `scores`, and the model's input `X` for them.

    `filled` marks those rows among all that were tested.
    """

    candidate: Candidate
    model: Instrument
    rows: Array
    scores: Array
    X: pd.DataFrame
    filled: Array

    @cached_property
    def distinct(self) -> Array:
        return np.unique(self.scores)

    @property
    def column(self) -> str:
        return ", ".join(self.candidate.columns())

    @property
    def cutoffs(self) -> dict[str, float]:
        return self.model.instrument_cutoffs()

    @property
    def options(self) -> Score:
        """A plugin's instrument has none of the options of `score`."""
        return self.model if isinstance(self.model, Score) else Score()

    def levels(self) -> RiskLevels | None:
        """None also where they are faulty, which the diagnostic `risk_levels` reports."""
        try:
            return self.model.instrument_levels() if isinstance(self.model, Score) else None
        except RecidiaError:
            return None

    def named(self, score: float) -> str:
        names = self.model.score_names() if isinstance(self.model, Score) else {}
        return names.get(score, f"{score:z.10g}")

    def bands(self, lowest: Sequence[float]) -> RiskLevels:
        """Bands of scores from each of `lowest`. The outer ones are open, so that none names a lone person's score."""
        distinct, names = self.distinct, []
        starts = np.searchsorted(distinct, lowest).tolist()
        for start, stop in zip(starts, [*starts[1:], len(distinct)], strict=True):
            first, last = self.named(_short(distinct[start])), self.named(_short(distinct[stop - 1]))
            if stop - start == 1 or len(starts) == 1:
                names.append(first if stop - start == 1 else "Any")
            elif start and stop < len(distinct):
                names.append(f"{first} to {last}")
            else:
                names.append(f"{first} or more" if start else f"{last} or less")
        return RiskLevels(names, list(lowest))


def _short(score: float) -> float:
    return float(f"{score:.3g}") if score % 1 and abs(score) < 100 else float(score)


def scored(context: DiagnosticContext) -> list[Scored]:
    """Each instrument, in the order of the study, which no seed can change."""
    return context.once(_scored)


def _scored(context: DiagnosticContext) -> list[Scored]:
    found = []
    for candidate in (c for c in context.evaluation.done if c.is_instrument):
        predictor = context.fits.predictor(candidate)
        if not has(model := predictor.model, Instrument):
            raise RecidiaError(f"{candidate.label} provides an instrument, but lacks the methods of one.")
        X = predictor.model_input(context.data.columns(predictor.columns).take(context.tested))
        scores = np.asarray(model.instrument(X), dtype=float)
        filled = ~np.isnan(scores)
        rows = context.tested if filled.all() else context.tested[filled]
        found += [Scored(candidate, model, rows, scores[filled], X[filled], filled)] * bool(filled.any())
    return found


def everyones(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows about everyone at the last horizon."""
    return at_last_horizon(frame).query("column == ''")
