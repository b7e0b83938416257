"""Each candidate with features, minus each instrument."""

from collections.abc import Iterator

from recidia.api import Conclusion, DiagnosticContext, Exhibit, Item, in_prose
from recidia_plugins.diagnostics.shared.comparing import differences, differences_view


def against_instrument(context: DiagnosticContext) -> Iterator[Item]:
    pairs = [
        (candidate.label, instrument.label, context.estimates(candidate), context.estimates(instrument))
        for instrument in context.instruments
        for candidate in context.candidates
        if candidate.features
    ]
    if not pairs or context.too_few:
        return
    frame, metric = differences(context, ["candidate", "instrument"], pairs), context.headline[0].metric.name
    yield Exhibit(
        "against_instrument",
        "Does any model beat the instrument?",
        frame,
        "Each model minus the instrument, on the same people. "
        f"The judgement goes by {in_prose(metric)}, and allows for "
        "the number of models.",
        section="ranking",
        view=differences_view,
    )
    label = context.instruments[0].label
    ahead = frame["candidate"][
        (frame["instrument"] == label) & (frame["metric"] == metric) & (frame["better"] > 0)
    ]
    if len(ahead) == 1:
        who = context.words.candidate(ahead.iloc[0])
    else:
        who = f"Each of {len(ahead)} models" if len(ahead) else "No model clearly"
    yield Conclusion("instrument", f"{who} beats {context.words.called(label)}.")
