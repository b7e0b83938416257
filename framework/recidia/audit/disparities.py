"""Which gaps between groups are beyond chance, and large enough to matter."""

import pandas as pd

from recidia.audit.cases import Cases, at_last_horizon, remembered
from recidia.audit.cutoffs import cutoff_gaps
from recidia.audit.gaps import group_gaps
from recidia.audit.ranking import SIGNIFICANT
from recidia.evaluation.intervals import holm

# Among a million people every gap is beyond chance.
SMALLEST = {
    "false_positive_rate": 0.03,
    "recall": 0.03,
    "precision": 0.03,
    "auc": 0.03,
    "observed_expected": 0.1,
}


@remembered
def judged_gaps(cases: Cases) -> pd.DataFrame:
    """The leader's gaps and those at an instrument's cutoffs, adjusted as one family. `stands_out` marks some."""
    leader, at_cutoffs = group_gaps(cases), cutoff_gaps(cases)
    leader = leader[leader["candidate"] == cases.leader.label].assign(cutoff="")
    if not at_cutoffs.empty and cases.leader.label in set(at_cutoffs["candidate"]):
        leader = leader[~leader["metric"].isin(at_cutoffs["metric"])]  # its own cutoffs say who is flagged
    parts = [leader, at_cutoffs]
    frame = at_last_horizon(
        pd.concat([part for part in parts if not part.empty] or parts[:1], ignore_index=True)
    )
    frame = frame[frame["metric"].isin(SMALLEST) & frame["p_value"].notna()]
    sure = holm(frame["p_value"].to_numpy(float)) < SIGNIFICANT
    return frame.assign(stands_out=sure & (frame["estimate"].abs() >= frame["metric"].map(SMALLEST)))
