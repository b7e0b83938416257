"""What follows from each threshold at the last horizon: the ROC curve and the decision curve."""

import numpy as np
import pandas as pd

from recidia.audit.bins import quantile_edges, round_edges, thinned
from recidia.audit.cases import Cases, as_number, remembered
from recidia.estimators.sample import FIGURES

_POINTS = 30


@remembered
def roc(cases: Cases) -> pd.DataFrame:
    """`estimate` is the recall at each false-positive rate."""
    sample, rows = cases.sample(cases.tested, cases.horizon), []
    if min(sample.people(sample.events), sample.people(sample.others)) < sample.min_group:
        return pd.DataFrame()
    for candidate in cases.featured:
        risk = cases.risk(candidate)[-1]
        for cut in (np.inf, *thinned(quantile_edges(risk, _POINTS), risk, sample)[::-1], -np.inf):
            flagged = risk >= cut
            wrongly = np.average(flagged, weights=sample.weights * sample.others)
            recall = sample.share(flagged, sample.events)[0] if np.isfinite(cut) else [wrongly] * 3
            rows.append([candidate.label, as_number(cases.horizon), wrongly, *recall])
    return pd.DataFrame(rows, columns=["candidate", "horizon", "false_positive_rate", *FIGURES])


@remembered
def decision_curve(cases: Cases) -> pd.DataFrame:
    """`estimate` is the net benefit of flagging at each threshold, and `flag_everyone` that of flagging all."""
    sample, rows = cases.sample(cases.tested, cases.horizon), []
    rate = sample.rate()[0]
    for candidate in cases.featured:
        risk = cases.risk(candidate)[-1]
        edges = round_edges(risk, _POINTS)
        for cut in thinned(edges[edges < 1], risk, sample):
            odds = cut / (1 - cut)
            benefit = sample.mean((risk >= cut) * (sample.events - odds * sample.others))[0]
            rows.append([candidate.label, as_number(cases.horizon), cut, *benefit, rate - odds * (1 - rate)])
    return pd.DataFrame(rows, columns=["candidate", "horizon", "threshold", *FIGURES, "flag_everyone"])
