"""An instrument as it is used: 2 × 2 counts and error rates by group, at each of its cutoffs."""

from collections.abc import Iterator

import pandas as pd

from recidia.api import (
    FIGURES,
    HEADING,
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Item,
    group_names,
    horizon_names,
    side_by_side,
)
from recidia_plugins.diagnostics.shared.by_group import (
    GAPS_CAPTION,
    against_reference,
    at_cutoffs,
    errors_in_words,
    for_everyone,
    gaps_view,
    withheld,
)
from recidia_plugins.diagnostics.shared.instruments import CELLS, at_each_cutoff

_KEYS = ["candidate", "cutoff", "column", "group", "horizon"]
_CELL_NAMES = (
    "Flagged, had the event",
    "Flagged, did not",
    "Not flagged, had the event",
    "Not flagged, did not",
    "Outcome unknown",
)
_MOST_IN_VERDICT = 2


def cutoffs(context: DiagnosticContext) -> Iterator[Item]:
    if (frame := context.once(at_each_cutoff)).empty:
        return
    counts = frame[frame["metric"] == "flagged"]
    yield Exhibit(
        "cutoff_counts",
        "Counts at each cutoff",
        counts[[*_KEYS, "rows", *CELLS]],
        "The instrument as it is used, unchanged, on the tested people who have a score.",
        people=counts["in_table"],
        rates=tuple(CELLS),
        section="thresholds",
        view=_counts_view,
    )
    rates = withheld(context, frame)[[*_KEYS, "metric", *FIGURES]]
    yield Exhibit("cutoff_rates", "Errors at each cutoff", rates, section="audit", view=_rates_view)
    gaps, title = against_reference(rates, _KEYS[:2]), "Gaps between groups at each cutoff"
    yield Exhibit("cutoff_gaps", title, gaps, GAPS_CAPTION, section="audit", view=gaps_view)
    for label, cutoff in rates[_KEYS[:2]].drop_duplicates().to_numpy()[:_MOST_IN_VERDICT]:
        overall = for_everyone(rates[rates["cutoff"] == cutoff], label)["estimate"]
        if text := errors_in_words(context, f"At “{cutoff}”, {context.words.called(label)}", overall):
            yield Conclusion("errors", text)


def _about(frame: pd.DataFrame) -> dict[str, pd.Series]:
    return {HEADING: at_cutoffs(frame) + horizon_names(frame), "Group": group_names(frame)}


def _rates_view(frame: pd.DataFrame) -> pd.DataFrame:
    return side_by_side(frame, _about(frame))


def _counts_view(frame: pd.DataFrame) -> pd.DataFrame:
    counts = {
        name: frame[cell]
        for cell, name in zip(CELLS, _CELL_NAMES, strict=True)
        if cell != "unknown" or frame[cell].any()
    }
    return pd.DataFrame(_about(frame) | {"Scored": frame["rows"]} | counts)
