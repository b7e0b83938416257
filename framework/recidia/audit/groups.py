"""Each candidate's figures within each group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from recidia.audit.cases import Cases, as_number, remembered
from recidia.audit.performance import of_flags, of_risks
from recidia.estimators.sample import FIGURES
from recidia.evaluation.candidates import Candidate

COLUMNS = ["encoder", "model", "column", "group", "metric", "horizon", *FIGURES]
_CELLS_AT_ONCE = 100_000


@remembered
def audit(cases: Cases) -> pd.DataFrame:
    return _by_group(cases, cases.evaluation.ranked, everyone=False)[COLUMNS]


@remembered
def groups(cases: Cases) -> pd.DataFrame:
    """The featured candidates' audit, with the groups' sizes and a row for everyone."""
    return _by_group(cases, cases.featured, everyone=True)


def _by_group(cases: Cases, candidates: Sequence[Candidate], everyone: bool) -> pd.DataFrame:
    found: dict[Candidate, list[list[object]]] = {candidate: [] for candidate in candidates}
    for column, group, members in cases.groups(cases.rows, everyone):
        everybody = cases.regardless_of_outcome(cases.rows[members])
        people, at_once = int(everybody.people()), _CELLS_AT_ONCE // len(members) + 1
        for position, horizon in enumerate(cases.settings.risk_horizons):
            sample = cases.sample(cases.rows[members], horizon)
            rate = sample.rate()
            for start in range(0, len(candidates), at_once):
                batch = candidates[start : start + at_once]
                risk, flagged = (
                    np.array([cases.predictions(c)[part][position, members] for c in batch])
                    for part in (0, 1)
                )
                figures = {
                    "observed_rate": np.tile(rate, (len(batch), 1)),
                    "flagged": everybody.share(flagged),
                }
                figures |= of_flags(sample, flagged) | of_risks(sample, risk)
                # The baseline's risks differ between splits only, which gives no slope.
                figures["calibration_slope"][[c.is_baseline for c in batch]] = np.nan
                for metric, values in figures.items():
                    for c, three in zip(batch, values.tolist(), strict=True):
                        found[c].append(
                            [*c.key, column, group, metric, as_number(horizon), *three, c.label, people]
                        )
    rows = [row for rows in found.values() for row in rows]
    return pd.DataFrame(rows, columns=[*COLUMNS, "candidate", "people"])
