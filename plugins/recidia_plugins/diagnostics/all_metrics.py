"""Every metric of the featured candidates and the baseline."""

from collections.abc import Iterator

import pandas as pd

from recidia.api import HEADING, DiagnosticContext, Exhibit, Item, heading, horizon_names, side_by_side
from recidia_plugins.diagnostics.shared.comparing import picked


def all_metrics(context: DiagnosticContext) -> Iterator[Item]:
    frame = picked(context, context.table("metrics"), context.evaluation.measures)
    frame = frame[
        frame["candidate"].isin([c.label for c in (*context.featured, context.evaluation.baseline)])
    ]
    caption = f"A person is flagged at {context.settings.threshold.describe()}."
    yield Exhibit("all_metrics", "Every metric", frame, caption, section="comparison", view=_view)


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    metrics = {"Metric": frame["metric"].map(heading)}
    if frame["horizon"].nunique() < 2:
        return side_by_side(frame, metrics, frame["candidate"])
    across = horizon_names(frame, "Within ").replace("", "Over all times")
    return side_by_side(frame, {HEADING: frame["candidate"]} | metrics, across).fillna("")
