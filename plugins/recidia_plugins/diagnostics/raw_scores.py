"""Why an instrument's place in the ranking may mislead: it is often blank, or it runs backwards."""

from collections.abc import Iterator

import numpy as np

import recidia as rc
from recidia.api import Conclusion, DiagnosticContext, Finding, Item, Measure, Predicted, Scorer, percent
from recidia_plugins.diagnostics.shared.instruments import scored

_MANY_BLANK = 0.2


def raw_scores(context: DiagnosticContext) -> Iterator[Item]:
    for candidate, rows, scores, _ in context.once(scored):
        name = context.words.called(candidate.label)
        if (blank := 1 - len(rows) / len(context.tested)) >= _MANY_BLANK:
            yield Conclusion(
                "instrument",
                f"There is no score from {name} for {percent(blank)} of the people, so its place in the ranking does "
                "not show how well it predicts. See the findings.",
            )
        as_risks = Predicted(np.tile(scores[:, None], len(context.horizons)), scores)
        scorer = Scorer(context.observed.within(rows), context.settings)
        auc = scorer.estimate(
            Measure(rc.metric("auc"), context.horizon), as_risks, np.zeros(len(context.horizons))
        )
        if auc.high < 0.5 and auc.people >= context.min_group:
            cause = (
                f"{context.words.quoted(candidate.columns())} runs backwards: people with higher scores had "
                f"{context.words.event} less often (AUC {auc.value:.2f})."
            )
            yield Conclusion("doubt", f"Do not rely on the figures for {name}, because {cause}")
            cure = "If a low score means a high risk, list its `levels` from the lowest risk to the highest."
            yield Finding("serious", "runs_backwards", f"The instrument {cause} {cure}")
