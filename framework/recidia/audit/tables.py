"""The core's tables by name. Each is safe to pass on, and is empty where it does not apply."""

from collections.abc import Callable

import pandas as pd

from recidia.audit import calibration, cutoffs, gains, gaps, groups, kaplan_meier, ranking, thresholds
from recidia.audit.cases import Cases
from recidia.audit.informants import informants
from recidia.audit.subgroups import subgroups
from recidia.audit.winner import winner
from recidia.evaluation import frames

# Written even when empty, so that a script can count on them.
ALWAYS = ("metrics", "train_metrics", "comparisons", "audit", "failures", "cohort")

TABLES: dict[str, Callable[[Cases], pd.DataFrame]] = {
    "failures": lambda cases: frames.failures(cases.evaluation),
    "tuning": lambda cases: frames.tuning(cases.evaluation),
    "cohort": lambda cases: cases.data.cohort,
} | {
    diagnostic.__name__: diagnostic
    for diagnostic in (
        ranking.metrics,
        ranking.train_metrics,
        ranking.comparisons,
        ranking.ranking,
        ranking.all_metrics,
        ranking.encoders,
        ranking.windows,
        ranking.train_test,
        winner,
        gains.feature_sets,
        gains.feature_gain,
        gains.against_instrument,
        gains.instrument_gain,
        cutoffs.cutoff_counts,
        cutoffs.cutoff_rates,
        cutoffs.cutoff_gaps,
        calibration.calibration,
        calibration.risk_bands,
        subgroups,
        thresholds.roc,
        thresholds.decision_curve,
        groups.audit,
        groups.groups,
        gaps.gaps,
        gaps.group_gaps,
        kaplan_meier.kaplan_meier,
        kaplan_meier.log_rank,
        informants,
    )
}
