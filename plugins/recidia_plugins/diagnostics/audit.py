"""Every candidate's metrics in each group, and the gaps between groups, as files for further analysis."""

from collections.abc import Iterator

import pandas as pd

from recidia.api import DiagnosticContext, Exhibit, Item
from recidia_plugins.diagnostics.shared.by_group import (
    AUDIT_COLUMNS,
    against_reference,
    of_candidates,
    withheld,
)


def audit(context: DiagnosticContext) -> Iterator[Item]:
    if not context.data.group_labels:
        yield Exhibit("audit", "Audit", pd.DataFrame(columns=AUDIT_COLUMNS), in_report=False)
        return
    frame = withheld(context, of_candidates(context, context.candidates, context.settings.metrics))
    frame = frame[frame["column"] != ""]
    yield Exhibit("audit", "Audit", frame[AUDIT_COLUMNS], in_report=False)
    if len(gaps := against_reference(frame, ["encoder", "model"])):
        yield Exhibit("gaps", "Gaps", gaps, in_report=False)
