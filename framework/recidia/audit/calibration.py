"""Observed against predicted rates, in equal parts and in round bands of risk."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from recidia.arrays import Array
from recidia.audit.bins import quantile_edges, round_edges, thinned
from recidia.audit.cases import Cases, as_number, by_code, remembered
from recidia.estimators.sample import FIGURES

# Thinner parts show noise, not calibration.
_ROWS_IN_A_PART = 60


@remembered
def calibration(cases: Cases) -> pd.DataFrame:
    parts = _parts(cases, fewest=3)
    # An edge between equal parts is somebody's own risk.
    return _rates(cases, lambda risk: quantile_edges(risk, parts)).drop(columns=["risk_from", "risk_to"])


@remembered
def risk_bands(cases: Cases) -> pd.DataFrame:
    return _rates(cases, lambda risk: round_edges(risk, _parts(cases, fewest=5)))


def _parts(cases: Cases, fewest: int) -> int:
    return int(np.clip(len(cases.tested) // _ROWS_IN_A_PART, fewest, 10))


def _rates(cases: Cases, edges_of: Callable[[Array], Array]) -> pd.DataFrame:
    rows = []
    for position, horizon in enumerate(cases.settings.risk_horizons):
        everyone = cases.sample(cases.tested, horizon)
        for candidate in cases.featured:
            risk = cases.risk(candidate)[position]
            edges = thinned(edges_of(risk), risk, everyone)
            limits = [0.0, *edges, 1.0]
            for band, members in by_code(np.searchsorted(edges, risk, side="right")):
                sample = cases.sample(cases.tested[members], horizon)
                people = int(sample.people())
                predicted = risk[members].mean() if people >= sample.min_group else np.nan
                about = [candidate.label, as_number(horizon), *limits[band : band + 2], people, predicted]
                rows.append([*about, *sample.rate()])
    return pd.DataFrame(
        rows, columns=["candidate", "horizon", "risk_from", "risk_to", "people", "predicted", *FIGURES]
    )
