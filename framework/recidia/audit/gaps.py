"""Differences between each group and its column's reference group."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from recidia.audit.cases import Cases, remembered
from recidia.audit.groups import audit, groups
from recidia.estimators.sample import FIGURES, Z


@remembered
def gaps(cases: Cases) -> pd.DataFrame:
    return against_reference(cases, audit(cases), ["encoder", "model"])


@remembered
def group_gaps(cases: Cases) -> pd.DataFrame:
    """The featured candidates' gaps."""
    return against_reference(cases, groups(cases), ["candidate"])


def against_reference(cases: Cases, figures: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Group minus reference, with Newcombe's interval from the two groups' own, and its unadjusted p-value."""
    references = {column: str(labels.categories[0]) for column, labels in cases.data.group_labels.items()}
    figures = figures[figures["column"].isin(references)]
    figures = figures.assign(reference=figures["column"].map(references))
    is_reference, shared = figures["group"] == figures["reference"], [*keys, "column", "metric", "horizon"]
    pairs = figures[~is_reference].merge(
        figures.loc[is_reference, shared + FIGURES], "left", shared, suffixes=("", "_reference")
    )
    ours, low, high = pairs[FIGURES].to_numpy(float).T
    theirs, their_low, their_high = pairs[[f"{name}_reference" for name in FIGURES]].to_numpy(float).T
    gap = ours - theirs
    down, up = np.hypot(ours - low, their_high - theirs), np.hypot(high - ours, theirs - their_low)
    p_value = 2 * ndtr(-Z * np.abs(gap) / np.maximum(np.where(gap > 0, down, up), 1e-9))
    return pairs[[*keys, "column", "group", "reference", "metric", "horizon"]].assign(
        estimate=gap, low=gap - down, high=gap + up, p_value=p_value, in_group=ours, in_reference=theirs
    )
