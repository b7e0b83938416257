"""Each group minus its reference, and which of these gaps are beyond chance and large enough to matter."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recidia.api import (
    SHARES,
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Finding,
    Item,
    at_last_horizon,
    holm,
    in_prose,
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
from recidia_plugins.diagnostics.shared.instruments import at_each_cutoff

_GROUPS_NAMED = 3
_KEYS = ["candidate", "cutoff"]


def group_gaps(context: DiagnosticContext) -> Iterator[Item]:
    gaps = against_reference(withheld(context, context.once(of_featured)), ["candidate"])
    yield Exhibit("group_gaps", "Gaps between groups", gaps, GAPS_CAPTION, section="audit", view=gaps_view)
    if context.selected.is_baseline:
        return
    judged = _judged(context)
    marked = judged[judged["stands_out"]]
    yield from _findings(context, marked.sort_values("p_value", kind="stable"))
    columns = joined(map(context.words.column, (marked if len(marked) else judged)["column"].unique()))
    if not context.data.group_labels:
        text = "No groups were audited, so the study cannot say whether errors fall evenly."
    elif judged.empty:
        text = "The groups are too small to say whether errors fall evenly."
    elif len(marked):
        text = f"Errors fall unevenly by {columns}: see the findings."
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
    frame = at_last_horizon(frame[frame["metric"].isin(list(SMALLEST_GAP))])
    gaps, published = (against_reference(withheld(context, frame, by), _KEYS) for by in ("own", "described"))
    gaps = gaps.assign(quotable=published["estimate"].notna()).dropna(subset="p_value")
    sure = holm(gaps["p_value"].to_numpy(float)) < SIGNIFICANT
    return gaps.assign(stands_out=sure & (gaps["estimate"].abs() >= gaps["metric"].map(SMALLEST_GAP)))


def _findings(context: DiagnosticContext, marked: pd.DataFrame) -> Iterator[Finding]:
    for (candidate, cutoff), rows in marked.groupby(_KEYS):
        # Each column's surest group comes before any column's second.
        named = rows.drop_duplicates(["column", "group"])[["column", "group"]]
        named = named.iloc[np.argsort(named.groupby("column").cumcount(), kind="stable")]
        most, of_group = max(_GROUPS_NAMED, named["column"].nunique()), rows.groupby(["column", "group"])
        gaps = [_in_words(context, of_group.get_group(tuple(key))) for key in named.to_numpy()[:most]]
        who = context.words.called(str(candidate)) + (f" at “{cutoff}”" if cutoff else "")
        more = [f"The table of gaps has {len(named) - most} more."] * (len(named) > most)
        yield Finding(
            "caution", "group_gap", "\n".join([f"The errors of {who} differ between groups.", *gaps, *more])
        )


def _in_words(context: DiagnosticContext, gaps: pd.DataFrame) -> str:
    def figures(metric: str, ours: float, theirs: float, quotable: bool) -> str:
        if not quotable:
            return f"{in_prose(metric)} clearly {'higher' if ours > theirs else 'lower'} (the figures are withheld)"
        shown = [percent(value) if metric in SHARES else f"{value:.2f}" for value in (ours, theirs)]
        return f"{in_prose(metric)} {' against '.join(shown)}"

    rows = gaps.sort_values("metric")[["metric", "in_group", "in_reference", "quotable"]].to_numpy()
    column, group, reference = gaps[["column", "group", "reference"]].iloc[0]
    return (
        f"By {context.words.column(column)}, {group!r} beside {reference!r}: "
        f"{', '.join(figures(*row) for row in rows)}."
    )
