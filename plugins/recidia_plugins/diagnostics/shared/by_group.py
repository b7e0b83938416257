"""Errors and calibration in each group, with the people behind each figure, and the gaps between groups."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtr

from recidia.api import (
    FIGURES,
    HEADING,
    Array,
    Candidate,
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Groups,
    Sample,
    Z,
    at_last_horizon,
    group_names,
    percent,
    side_by_side,
)
from recidia_plugins.diagnostics.shared.performance import of_flags, of_risks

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
RATES_CAPTION = (
    "The false-positive rate is the share flagged among those without the event, recall the share flagged among "
    "those with it, and precision the share of the flagged who had it."
)
AUDIT_COLUMNS = ["encoder", "model", "column", "group", "metric", "horizon", *FIGURES]
_CELLS_AT_ONCE = 100_000


def by_group(
    context: DiagnosticContext, rows: Array, horizon: float | None, flagged: Array, risk: Array | None = None
) -> pd.DataFrame:
    """A row for each group, figure and `series`: of candidates' risks and flags, or of flags at rising cutoffs.

    `own` counts the people in a figure's denominator, `described` the fewest that it would tell of, and `margins`
    the fewest that the whole 2 × 2 table would.
    """
    groups, whole, found = context.groups(rows), context.sample(rows, horizon), []
    described = _described(groups, whole, flagged, nested=risk is None)
    for place, (column, name, members, _) in enumerate(groups):
        own_rows = rows[members] if place else rows
        sample, everybody = context.sample(own_rows, horizon), context.regardless_of_outcome(own_rows)
        people, at_once = int(everybody.people()), _CELLS_AT_ONCE // len(members) + 1
        for start in range(0, len(flagged), at_once):
            flags = flagged[start : start + at_once, members]
            figures = {"flagged": (everybody.share(flags), everybody.people())} | of_flags(sample, flags)
            if risk is not None:
                rate = np.tile(sample.rate(), (len(flags), 1)), sample.people(sample.known)
                figures = (
                    {"observed_rate": rate}
                    | figures
                    | of_risks(sample, risk[start : start + at_once, members])
                )
            for metric, (values, counts) in figures.items():
                for series, (three, own) in enumerate(
                    zip(values, np.broadcast_to(counts, len(flags)), strict=True), start
                ):
                    fewest = min(own, described[series].get(metric, described[series]["known"])[place])
                    margins = described[series]["precision"][place]
                    found.append(
                        [series, place, column, name, metric, horizon, *three, people, own, fewest, margins]
                    )
    columns = [
        "series",
        "place",
        "column",
        "group",
        "metric",
        "horizon",
        *FIGURES,
        "people",
        "own",
        "described",
        "margins",
    ]
    return pd.DataFrame(found, columns=columns).astype({"horizon": float})


def _described(groups: Groups, sample: Sample, flagged: Array, nested: bool) -> list[dict[str, Array]]:
    """The rates of a 2 × 2 table follow from one another, so one small margin withholds more than its own rate."""
    everybody, known = groups.denominators(), groups.denominators(sample.known)
    events, others = groups.denominators(sample.events), groups.denominators(sample.others)
    outcomes, found = groups.denominators(sample.events, sample.others), []
    for series, flags in enumerate(flagged):
        between = [flagged[series - 1] & ~flags] if nested and series else []
        sides = groups.denominators(*(side & sample.known for side in (flags, ~flags, *between)))
        # The share flagged, less the flagged of one outcome, is the flagged of the other.
        telling = (sides > 0) & (outcomes == 0) & (events + others > 0)
        found.append(
            {
                "known": known,
                "flagged": everybody * ~telling,
                "false_positive_rate": np.minimum(others, sides),
                "recall": np.minimum(events, sides),
                "precision": np.minimum(outcomes, sides),
            }
        )
    return found


def of_candidates(context: DiagnosticContext, candidates: Sequence[Candidate]) -> pd.DataFrame:
    parts = []
    for position, horizon in enumerate(context.horizons):
        risk, flagged = (
            np.array([context.out_of_fold(c)[part][position] for c in candidates]) for part in (0, 1)
        )
        parts.append(by_group(context, context.rows, horizon, flagged, risk))
    frame = pd.concat(parts).sort_values(["series", "place"], kind="stable", ignore_index=True)
    names = pd.DataFrame([(*c.key, c.label) for c in candidates], columns=["encoder", "model", "candidate"])
    frame = frame.join(names, on="series")
    # The baseline's risks differ between splits only, which gives no slope.
    flat = frame["series"].isin([series for series, c in enumerate(candidates) if c.is_baseline])
    frame.loc[flat & (frame["metric"] == "calibration_slope"), FIGURES] = np.nan
    return frame


def of_featured(context: DiagnosticContext) -> pd.DataFrame:
    return of_candidates(context, context.featured)


def withheld(context: DiagnosticContext, frame: pd.DataFrame, by: str = "described") -> pd.DataFrame:
    return context.published(Exhibit("", "", frame, people=frame[by], rates=tuple(FIGURES)))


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
        f"not have {context.words.event}, and it misses {percent(1 - rates['recall'])} of those who did."
    )


def auc_in_words(context: DiagnosticContext, auc: pd.Series) -> Iterator[Conclusion]:
    if pd.notna(auc["estimate"]):
        estimate, low, high = (f"{100 * auc[figure]:.0f}" for figure in FIGURES)
        yield Conclusion(
            "accuracy",
            f"Given one person who had {context.words.event} and one who did not, it rates the first as riskier "
            f"{estimate} times in 100{f' (plausibly {low} to {high})' * (low != high)}. A coin would manage 50.",
        )
