"""Errors and calibration in each group, with the people behind each figure, and the gaps between groups."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

import recidia as rc
from recidia.api import (
    FIGURES,
    HEADING,
    Array,
    Candidate,
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Groups,
    Measure,
    Metric,
    Sample,
    Z,
    at_last_horizon,
    group_names,
    percent,
    side_by_side,
)

# Among a million people every gap is beyond chance, so these are the smallest that matter.
SMALLEST_GAP = {
    "false_positive_rate": 0.03,
    "recall": 0.03,
    "precision": 0.03,
    "auc": 0.03,
    "observed_expected": 0.1,
}
GAPS_CAPTION = (
    "Each group minus its reference group, with rates in percentage points. The findings allow for the number of "
    "comparisons; these intervals do not."
)
AUDIT_COLUMNS = ["encoder", "model", "column", "group", "metric", "horizon", *FIGURES]
_ALWAYS = (
    "false_positive_rate",
    "recall",
    "precision",
    "auc",
    "brier",
    "observed_expected",
    "calibration_slope",
)
# `own` counts the people in a figure's denominator, and `described` the fewest that it would tell of.
BY_GROUP = ["column", "group", "metric", "horizon", *FIGURES, "own", "described"]


class Described:
    """For each group and metric, the fewest people that a figure would tell of."""

    def __init__(self, groups: Groups, sample: Sample) -> None:
        self._groups, self._sample = groups, sample
        self.everybody, self.known = groups.denominators(), groups.denominators(sample.known)
        self._events, self._others = groups.denominators(sample.events), groups.denominators(sample.others)
        self._outcomes = groups.denominators(sample.events, sample.others)

    def of_flags(self, flagged: Array, *others: Array) -> dict[str, Array]:
        """The rates of a 2 × 2 table follow from one another, so one small margin withholds more than its own rate.

        `others` are further people whom the flags would tell of. The key `table` stands for any other rate.
        """
        sides = self._groups.denominators(
            *(side & self._sample.known for side in (flagged, ~flagged, *others))
        )
        # The share flagged, less the flagged of one outcome, is the flagged of the other.
        telling = (sides > 0) & (self._outcomes == 0) & (self._events + self._others > 0)
        return {
            "flagged": self.everybody * ~telling,
            "false_positive_rate": np.minimum(self._others, sides),
            "recall": np.minimum(self._events, sides),
            "table": np.minimum(self._outcomes, sides),
        }


def of_candidates(
    context: DiagnosticContext, candidates: Sequence[Candidate], metrics: Sequence[Metric]
) -> pd.DataFrame:
    """Each group's rate, its share flagged, the usual figures of an audit, and then any other of `metrics`."""
    usual = {name: rc.metric(name) for name in _ALWAYS}
    every = (usual | {metric.name: metric for metric in metrics}).values()
    groups, evaluation, found = context.groups(context.rows), context.evaluation, []
    described = [Described(groups, context.sample(context.rows, horizon)) for horizon in context.horizons]
    of_flags = {
        c: [d.of_flags(f) for d, f in zip(described, context.flagged(c), strict=True)] for c in candidates
    }
    for place, (column, name, members, _) in enumerate(groups):
        group = evaluation.group(context.rows[members]) if place else evaluation.everyone
        everybody = context.regardless_of_outcome(group.rows)
        people = int(everybody.people())
        for position, horizon in enumerate(context.horizons):
            sample, known = group.sample(horizon), described[position].known
            rate = [*sample.rate(), int(sample.people(sample.known))]
            measures = [
                Measure(m, horizon if m.at_horizon else None)
                for m in every
                if m.at_horizon or horizon == context.horizon
            ]
            for order, candidate in enumerate(candidates):
                limits, flagged = of_flags[candidate][position], context.flagged(candidate)[position, members]
                figures = [
                    ["observed_rate", horizon, *rate, known[place]],
                    ["flagged", horizon, *everybody.share(flagged)[0], people, limits["flagged"][place]],
                ]
                for metric, at in measures:
                    if metric.takes != "curves" or evaluation.pooled(candidate).predicted.curves is not None:
                        fewest = (
                            limits.get(metric.name, limits["table"]) if metric.takes == "label" else known
                        )
                        estimate = group.estimate(candidate, Measure(metric, at))
                        interval = estimate.interval(metric.spec.bounds)
                        figures.append(
                            [metric.name, at, estimate.value, *interval, estimate.people, fewest[place]]
                        )
                found += [
                    [order, *candidate.key, candidate.label, people, column, name, *row] for row in figures
                ]
    frame = pd.DataFrame(found, columns=["order", "encoder", "model", "candidate", "people", *BY_GROUP])
    # The baseline's risks differ between splits only, which gives no slope.
    frame.loc[
        (frame["candidate"] == evaluation.baseline.label) & (frame["metric"] == "calibration_slope"), FIGURES
    ] = np.nan
    return frame.astype({"horizon": float}).sort_values("order", kind="stable", ignore_index=True)


def of_featured(context: DiagnosticContext) -> pd.DataFrame:
    """With those of the study's metrics that it does not have by default."""
    return of_candidates(
        context, context.featured, [m for m in context.settings.metrics if not m.spec.default_for]
    )


def withheld(context: DiagnosticContext, frame: pd.DataFrame, by: str = "described") -> pd.DataFrame:
    people = frame[["own", by]].min(axis=1)
    return context.published(Exhibit("", "", frame, people=people, rates=tuple(FIGURES)))


def against_reference(figures: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Group minus reference, with Newcombe's interval from the two groups' own, and its unadjusted p-value."""
    figures = figures[figures["column"] != ""]
    figures = figures.assign(reference=figures.groupby([keys[0], "column"])["group"].transform("first"))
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


def at_cutoffs(frame: pd.DataFrame) -> pd.Series:
    return frame["candidate"] + " at “" + frame["cutoff"].astype(str) + "”"


def gaps_view(frame: pd.DataFrame) -> pd.DataFrame:
    frame = at_last_horizon(frame[frame["metric"].isin([*SMALLEST_GAP, "brier"])])
    who = at_cutoffs(frame) if "cutoff" in frame else frame["candidate"]
    return side_by_side(
        frame, {HEADING: who, "Group": group_names(frame), "Reference": frame["reference"]}, gap=True
    )


def for_everyone(frame: pd.DataFrame, label: str) -> pd.DataFrame:
    """One candidate's figures for everyone at the last horizon, by metric."""
    return at_last_horizon(frame[(frame["column"] == "") & (frame["candidate"] == label)]).set_index("metric")


def errors_in_words(context: DiagnosticContext, who: str, rates: pd.Series) -> str:
    """Empty where the rates are withheld."""
    if rates[["flagged", "precision", "recall"]].isna().any():
        return ""
    return (
        f"{who} flags {percent(rates['flagged'])} of people. Of those flagged, {percent(1 - rates['precision'])} did "
        f"not have {context.words.event}, and it misses {percent(1 - rates['recall'])} of those who did. That is a "
        f"positive predictive value of {percent(rates['precision'])} and a sensitivity of {percent(rates['recall'])}."
    )


def auc_in_words(context: DiagnosticContext, auc: pd.Series) -> Iterator[Conclusion]:
    if pd.notna(auc["estimate"]) and not context.selected.is_instrument:
        estimate, low, high = (f"{100 * auc[figure]:.0f}" for figure in FIGURES)
        yield Conclusion(
            "accuracy",
            f"Given one person who had {context.words.event} and one who did not, it rates the first as riskier "
            f"{estimate} times in 100{f' (plausibly {low} to {high})' * (low != high)}. A coin would manage 50.",
        )
