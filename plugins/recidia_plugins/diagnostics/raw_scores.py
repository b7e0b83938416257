"""Why an instrument's place in the ranking may mislead: it is often blank, or it runs backwards."""

from collections.abc import Iterator

from recidia.api import Conclusion, DiagnosticContext, Finding, Item, percent
from recidia_plugins.diagnostics.shared.instruments import scored
from recidia_plugins.diagnostics.shared.performance import auc, rarer_outcome

_MANY_BLANK = 0.2


def raw_scores(context: DiagnosticContext) -> Iterator[Item]:
    for candidate, rows, scores, _ in context.once(scored):
        name, sample = context.words.called(candidate.label), context.sample(rows, context.horizon)
        if (blank := 1 - len(rows) / len(context.tested)) >= _MANY_BLANK:
            yield Conclusion(
                "instrument",
                f"There is no score from {name} for {percent(blank)} of the people, so its place in the ranking does "
                "not show how well it predicts. See the findings.",
            )
        estimate, _, high = auc(sample, scores[None])[0]
        if high < 0.5 and rarer_outcome(sample) >= context.min_group:
            cause = (
                f"{context.words.quoted(candidate.columns())} runs backwards: people with higher scores had "
                f"{context.words.event} less often (AUC {estimate:.2f})."
            )
            yield Conclusion("doubt", f"Do not rely on the figures for {name}, because {cause}")
            cure = "If a low score means a high risk, list its `levels` from the lowest risk to the highest."
            yield Finding("serious", "runs_backwards", f"The instrument {cause} {cure}")
