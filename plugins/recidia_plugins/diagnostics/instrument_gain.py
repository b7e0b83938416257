"""A candidate with each instrument's column among its features, minus the same without."""

from collections.abc import Iterator

from recidia.api import Conclusion, DiagnosticContext, Exhibit, Item
from recidia_plugins.diagnostics.shared.comparing import differences, differences_view, gain_caption


def instrument_gain(context: DiagnosticContext) -> Iterator[Item]:
    if (candidate := context.with_features) is None or context.evaluation.external or context.too_few:
        return
    pairs = []
    for instrument in context.instruments:
        own = instrument.columns()
        if others := [column for column in candidate.features if column not in own]:
            found = context.variants(candidate, {"the features": others, "both": [*others, *own]})
            pairs.append((instrument.label, "the features", found["both"], found["the features"]))
    if pairs:
        frame, caption = differences(context, ["added", "to"], pairs), gain_caption(context, candidate.label)
        title = "Does the instrument add to the features?"
        yield Exhibit("instrument_gain", title, frame, caption, section="ranking", view=differences_view)
        if pairs[0][0] == context.instruments[0].label:
            adds = "something" if frame["better"].iloc[0] > 0 else "nothing clear"
            yield Conclusion("instrument", f"The instrument adds {adds} to the features.")
