"""Whether there are enough events for the features."""

from collections.abc import Iterator

from recidia.api import DiagnosticContext, Finding, Item, column_kind

_EVENTS_FOR_A_TERM = 10


def few_events(context: DiagnosticContext) -> Iterator[Item]:
    if context.with_features is None or context.evaluation.external:
        return
    X, observed = (
        context.data.X[list(context.with_features.features)],
        context.evaluation.splits[0].train_observed,
    )
    kinds = [column_kind(values) for _, values in X.items()]
    terms = sum(len(levels) - 1 if kind == "nominal" else 1 for kind, levels in kinds)
    events = int(observed.event.sum())
    rarer, kind = events, "events"
    if observed.time is None and len(observed) - events < events:
        rarer, kind = len(observed) - events, "rows without the event"
    if rarer < _EVENTS_FOR_A_TERM * terms:
        text = (
            f"There are too few {kind} for the features: the models learn {terms:,} effects from just {rarer:,}, where "
            f"{_EVENTS_FOR_A_TERM} for each is the usual minimum. Results may not hold in another cohort."
        )
        yield Finding("caution", "few_events", text)
