"""Whether the latest assessment predicts better than the first."""

from collections.abc import Iterator

from recidia.api import Conclusion, DiagnosticContext, Exhibit, Item, in_prose
from recidia_plugins.diagnostics.shared.comparing import differences, differences_view

_JUDGEMENTS = {
    1: "The latest assessment predicts better than the first",
    0: "The latest assessment predicts neither clearly better nor clearly worse than the first",
    -1: "The latest assessment predicts worse than the first",
}


def reassessment(context: DiagnosticContext) -> Iterator[Item]:
    """`estimate` is a metric with the latest values less the same metric with each person's first values."""
    first, selected = context.data.first_assessed, context.selected
    if first is None or context.evaluation.external or context.too_few:
        return
    if first.columns(selected.columns()).equals(context.data.columns(selected.columns())):
        return
    latest = context.estimates(selected)
    earliest = context.variants(selected, {"first": selected.features}, first)["first"]
    frame = differences(context, ["assessment", "against"], [("latest", "first", latest, earliest)])
    yield Exhibit(
        "reassessment",
        "The latest assessment against the first",
        frame,
        f"{context.words.candidate(selected.label)} was fitted and tested again on the same rows and splits, with "
        "every column as it stood in each person's first slice. The judgement goes by "
        f"{(metric := in_prose(context.headline[0].metric.name))}.",
        section="timing",
        view=differences_view,
    )
    yield Conclusion(
        "accuracy",
        f"{_JUDGEMENTS[frame['better'].iloc[0]]} ({metric} {latest[0].value:.3f} against {earliest[0].value:.3f}).",
    )
