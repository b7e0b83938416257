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
    """The gaps of the leader and the instruments, adjusted as one family. `stands_out` marks some."""
    frame, at_cutoffs = group_gaps(cases).assign(cutoff=""), cutoff_gaps(cases)
    frame = frame[frame["candidate"].isin([c.label for c in (cases.leader, *cases.instruments)])]
    if not at_cutoffs.empty:
        # An instrument's own cutoffs say who is flagged.
        replaced = frame["candidate"].isin(at_cutoffs["candidate"]) & frame["metric"].isin(
            at_cutoffs["metric"]
        )
        frame = pd.concat([frame[~replaced], at_cutoffs], ignore_index=True)
    frame = at_last_horizon(frame)
    frame = frame[frame["metric"].isin(SMALLEST) & frame["p_value"].notna()]
    sure = holm(frame["p_value"].to_numpy(float)) < SIGNIFICANT
    return frame.assign(stands_out=sure & (frame["estimate"].abs() >= frame["metric"].map(SMALLEST)))
