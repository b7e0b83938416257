"""Each group minus its reference, and which of these gaps are beyond chance and large enough to matter."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recidia.api import (
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Finding,
    Item,
    at_last_horizon,
    capitalised,
    holm,
    joined,
    percent,
)
from recidia_plugins.diagnostics.shared.by_group import (
    GAPS_CAPTION,
    SMALLEST_GAP,
    against_reference,
    gaps_view,
    of_featured,
    withheld,
)
from recidia_plugins.diagnostics.shared.comparing import SIGNIFICANT
from recidia_plugins.diagnostics.shared.instruments import at_each_cutoff, is_refitted, judged_at_cutoffs

_GROUPS_NAMED = 3
_GAPS_IN_VERDICT = 3
# In the order in which they matter to the people wronged.
_HARMS = ["false_positive_rate", "observed_expected", "recall", "precision", "auc"]
_KEYS = ["candidate", "cutoff"]


def group_gaps(context: DiagnosticContext) -> Iterator[Item]:
    gaps = against_reference(withheld(context, context.once(of_featured)), ["candidate"])
    title, shown = "Gaps between groups", not judged_at_cutoffs(context)
    yield Exhibit("group_gaps", title, gaps, GAPS_CAPTION, section="audit", view=gaps_view, in_report=shown)
    if context.selected.is_baseline:
        return
    judged = _judged(context)
    marked = judged[judged["stands_out"]].sort_values("p_value", kind="stable")
    marked = marked.assign(text=[_in_words(context, gap) for _, gap in marked.iterrows()])
    yield from _findings(context, marked)
    named = (marked if len(marked) else judged)["column"].str.split(" × ").explode().unique()
    columns = joined(map(context.words.column, named))
    if not context.data.group_labels:
        text = "No groups were audited, so the study cannot say whether errors fall evenly."
    elif judged.empty:
        text = "The groups are too small to say whether errors fall evenly."
    elif len(marked):
        text = "\n".join(_clearest(context, marked, f"Errors fall unevenly by {columns}"))
    else:
        text = f"No clear difference in errors was found by {columns}, though one may exist."
    yield Conclusion("fairness", text)


def _judged(context: DiagnosticContext) -> pd.DataFrame:
    """The gaps of the selected candidate and the instruments, adjusted as one family.

    A rate that is withheld only to protect another is still judged, or a group in which almost nobody is flagged
    would hide the very gap that matters most. Such a gap is not `quotable`.
    """
    frame, at_cutoffs = context.once(of_featured).assign(cutoff=""), context.once(at_each_cutoff)
    frame = frame[frame["candidate"].isin([c.label for c in (context.selected, *context.instruments)])]
    if len(at_cutoffs):
        # An instrument's own cutoffs say who is flagged.
        replaced = frame["candidate"].isin(at_cutoffs["candidate"]) & frame["metric"].isin(
            at_cutoffs["metric"]
        )
        frame = pd.concat([frame[~replaced], at_cutoffs], ignore_index=True)
    # Refitted risks are not ones that an instrument states. The tests of predictive bias judge its scores.
    refitted = frame["candidate"].isin([c.label for c in context.instruments if is_refitted(context, c)])
    frame = frame[
        frame["metric"].isin(list(SMALLEST_GAP)) & ~(refitted & (frame["metric"] == "observed_expected"))
    ]
    frame = at_last_horizon(frame)
    gaps, published = (against_reference(withheld(context, frame, by), _KEYS) for by in ("own", "described"))
    gaps = gaps.assign(quotable=published["estimate"].notna()).dropna(subset="p_value")
    sure = holm(gaps["p_value"].to_numpy(float)) < SIGNIFICANT
    return gaps.assign(
        stands_out=sure & (gaps["estimate"].abs() >= gaps["metric"].map(SMALLEST_GAP).astype(float))
    )


def _clearest(context: DiagnosticContext, marked: pd.DataFrame, opening: str) -> list[str]:
    """For the first page: different kinds of harm, about the selected candidate if it has any."""
    label = (
        context.selected.label
        if context.selected.label in set(marked["candidate"])
        else marked["candidate"].iloc[0]
    )
    rows = marked[marked["candidate"] == label].drop_duplicates(["column", "metric"])
    rows = rows.assign(harm=rows["metric"].map(_HARMS.index), crossed=rows["column"].str.contains(" × "))
    # A crossed column mostly repeats its parts.
    rows = rows[rows["crossed"] == rows["crossed"].min()].sort_values("harm", kind="stable")
    rows = rows.iloc[np.argsort(rows.groupby("column").cumcount(), kind="stable")[:_GAPS_IN_VERDICT]]
    who = "it" if label == context.selected.label else context.words.called(label)
    texts = [
        capitalised(f"At “{cutoff}”, " * bool(cutoff) + who + text.removeprefix("It"))
        for cutoff, text in zip(rows["cutoff"], rows["text"], strict=True)
    ]
    return [opening + ", most clearly as follows" * (len(marked) > len(texts)) + ".", *texts]


def _findings(context: DiagnosticContext, marked: pd.DataFrame) -> Iterator[Finding]:
    for (candidate, cutoff), rows in marked.groupby(_KEYS):
        # Each column's surest group comes before any column's second.
        named = rows.drop_duplicates(["column", "group"])[["column", "group"]]
        named = named.iloc[np.argsort(named.groupby("column").cumcount(), kind="stable")]
        most = max(_GROUPS_NAMED, named["column"].nunique())
        harms = rows.sort_values("metric", key=lambda metric: metric.map(_HARMS.index))
        texts = harms.groupby(["column", "group"])["text"].agg(" ".join)
        gaps = [texts[column, group] for column, group in named.to_numpy()[:most]]
        more = [f"The table of gaps has {len(named) - most} more."] * (len(named) > most)
        who = context.words.called(str(candidate)) + f" at “{cutoff}”" * bool(cutoff)
        opening = f"The errors of {who} differ between groups."
        yield Finding("caution", "group_gap", "\n".join([opening, *gaps, *more]))


def _in_words(context: DiagnosticContext, gap: pd.Series) -> str:
    """Whom the gap wrongs, be that the group or its reference, and how."""
    metric, event = gap["metric"], context.words.event

    def fault(value: float) -> float:
        if metric == "observed_expected":
            return float(abs(np.log(max(value, 1e-9))))
        return value if metric == "false_positive_rate" else -value

    sides = [(gap["group"], gap["in_group"]), (gap["reference"], gap["in_reference"])]
    (other, theirs), (wronged, ours) = sorted(sides, key=lambda side: fault(side[1]))
    whom, beside = context.words.group(gap["column"], wronged), f"for “{other}”"
    if metric == "observed_expected":
        claim = f"It {'overstates' if ours < 1 else 'understates'} the risk of {whom}"
        figures = _predicted_and_observed(context, gap, wronged, ours)
    elif metric == "false_positive_rate":
        claim = f"It wrongly flags more of {whom}"
        figures = (
            f"{_count(ours)} in 100 of those who did not have {event}, against {_count(theirs)} {beside}"
        )
    elif metric == "recall":
        claim = f"It misses more of {whom}"
        figures = f"{_count(1 - ours)} in 100 of those who had {event}, against {_count(1 - theirs)} {beside}"
    elif metric == "precision":
        claim = f"It is more often wrong when it flags someone in {whom}"
        figures = f"{_count(1 - ours)} in 100 did not have {event}, against {_count(1 - theirs)} {beside}"
    else:
        claim, figures = (
            f"It is worse at telling people apart in {whom}",
            f"an AUC of {ours:.2f}, against {theirs:.2f} {beside}",
        )
    if not (gap["quotable"] and figures):
        return f"{claim}, compared with “{other}” (the figures are withheld)."
    return f"{claim}: {figures}."


def _predicted_and_observed(context: DiagnosticContext, gap: pd.Series, group: str, ratio: float) -> str:
    rates = at_last_horizon(context.table("groups"))
    own = rates[(rates[["column", "group", "metric"]] == [gap["column"], group, "observed_rate"]).all(axis=1)]
    if not (rate := own["estimate"].iloc[0]) > 0:
        return ""
    return f"it predicts that {_count(rate / ratio)} in 100 will have {context.words.event}, and {_count(rate)} did"


def _count(share: float) -> str:
    """In 100, with a decimal where it is small."""
    return percent(share).removesuffix("%").removesuffix(".0")
