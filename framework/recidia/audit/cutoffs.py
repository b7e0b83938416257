"""An instrument as it is used: 2 × 2 counts and error rates by group, at each of its cutoffs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recidia.arrays import Array
from recidia.audit.cases import Cases, as_number, optional, remembered
from recidia.audit.gaps import against_reference
from recidia.audit.performance import of_flags
from recidia.estimators.sample import FIGURES, Sample
from recidia.evaluation.candidates import Candidate

KEYS = ["candidate", "cutoff", "column", "group", "horizon"]
CELLS = ["true_positives", "false_positives", "false_negatives", "true_negatives"]


def _scores(cases: Cases, candidate: Candidate) -> Array:
    predictor = cases.fits.predictor(candidate)
    given = predictor.model_input(cases.data.columns(predictor.columns).take(cases.tested))
    return np.asarray(predictor.model.instrument(given), dtype=float)


@optional
def blank_shares(cases: Cases) -> pd.DataFrame:
    return pd.DataFrame([(c.label, np.isnan(_scores(cases, c)).mean()) for c in cases.instruments])


def _flagged(cases: Cases) -> Iterator[tuple[list[object], Array, Array, Sample]]:
    """For each cutoff, group and horizon: keys, rows, flags and sample. A blank score is left out."""
    for candidate in cases.instruments:
        scores = _scores(cases, candidate)
        rows, scores = cases.tested[~np.isnan(scores)], scores[~np.isnan(scores)]
        for label, cutoff in cases.fits.predictor(candidate).model.instrument_cutoffs().items():
            for horizon in cases.settings.risk_horizons:
                for column, group, members in cases.groups(rows, everyone=True):
                    keys = [candidate.label, label, column, group, as_number(horizon)]
                    yield keys, rows[members], scores[members] >= cutoff, cases.sample(rows[members], horizon)


@optional
def cutoff_counts(cases: Cases) -> pd.DataFrame:
    """Rows in each cell. All four are withheld where a margin holds some, but under `min_group`, people."""
    found = []
    for keys, _, flagged, sample in _flagged(cases):
        sides, outcomes = (flagged & sample.known, ~flagged & sample.known), (sample.events, sample.others)
        margins = sample.people(np.array([*sides, *outcomes]))
        shown = margins.any() and (margins[margins > 0] >= sample.min_group).all()
        cells = [(side & outcome).sum() if shown else None for side in sides for outcome in outcomes]
        found.append([*keys, len(flagged), *cells, (~sample.known).sum() if shown else None])
    frame = pd.DataFrame(found, columns=[*KEYS, "rows", *CELLS, "unknown"])
    return frame.astype(dict.fromkeys([*CELLS, "unknown"], "Int64"))


@optional
def cutoff_rates(cases: Cases) -> pd.DataFrame:
    found = []
    for keys, rows, flagged, sample in _flagged(cases):
        figures = {"flagged": cases.regardless_of_outcome(rows).share(flagged)} | of_flags(sample, flagged)
        found += [[*keys, metric, *values[0]] for metric, values in figures.items()]
    return pd.DataFrame(found, columns=[*KEYS, "metric", *FIGURES])


@remembered
def cutoff_gaps(cases: Cases) -> pd.DataFrame:
    rates = cutoff_rates(cases)
    return rates if rates.empty else against_reference(cases, rates, ["candidate", "cutoff"])
