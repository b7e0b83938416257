"""Whether the latest assessment predicts better than the first."""

from collections.abc import Iterator

from recidia.api import Conclusion, DiagnosticContext, Exhibit, Finding, Item, in_prose
from recidia_plugins.diagnostics.shared.comparing import differences, differences_view

_JUDGEMENTS = {
    1: "The latest assessment predicts better than the first",
    0: "The latest assessment predicts neither clearly better nor clearly worse than the first",
    -1: "The latest assessment predicts worse than the first",
}


def reassessment(context: DiagnosticContext) -> Iterator[Item]:
    """`estimate` is a metric with the latest values less the same metric with each person's first values."""
    first, selected = context.data.first_assessed, context.selected
    if context.evaluation.external or context.too_few:
        return
    if first is None:
        yield from _unused_changes(context)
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


def _unused_changes(context: DiagnosticContext) -> Iterator[Finding]:
    slices = context.data.slices
    if slices is None or slices.first_assessed is None:
        return
    names = [name for name in context.selected.columns() if name != context.data.elapsed]
    now, then = slices.columns(names), slices.first_assessed.columns(names)
    if changing := [name for name in names if not now[name].equals(then[name])]:
        yield Finding(
            "note",
            "first_assessment_only",
            f"People's values of {context.words.quoted(changing)} change during follow-up, but every prediction is "
            "made from their first slice. To learn whether later values predict better, list later `landmarks`, "
            'or set `landmarks = "each"`.',
        )
