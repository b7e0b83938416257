"""Observed beside predicted percentages, for everyone and for each of the study's subgroups."""

import numpy as np
import pandas as pd

from recidia.audit.cases import EVERYONE, Cases, as_number, remembered


@remembered
def subgroups(cases: Cases) -> pd.DataFrame:
    """After `observed` and its interval, one column for each candidate: the mean of the members' risks."""
    chosen = {EVERYONE: np.ones(len(cases.tested), bool)}
    chosen |= {text: cases.data.select(text)[cases.tested] for text in cases.settings.subgroups}
    risks = {c.label: cases.risk(c) for c in cases.evaluation.ranked if not c.is_baseline}
    rows = []
    for position, horizon in enumerate(cases.settings.risk_horizons):
        for number, (text, members) in enumerate(chosen.items()):
            sample = cases.sample(cases.tested[members], horizon)
            people = int(sample.people())
            shown = people >= sample.min_group
            predicted = [risk[position, members].mean() if shown else np.nan for risk in risks.values()]
            observed = sample.rate() if shown else [np.nan] * 3
            # A condition on the id may list people.
            name = f"subgroup {number}" if number and cases.data.schema.names_id(text) else text
            rows.append([name, as_number(horizon), people, *100 * np.array([*observed, *predicted])])
    return pd.DataFrame(rows, columns=["subgroup", "horizon", "people", "observed", "low", "high", *risks])
