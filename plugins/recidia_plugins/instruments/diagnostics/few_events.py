"""Whether the cohort is large enough for its features, by Riley's sample size."""

from collections.abc import Iterator

import numpy as np

from recidia.api import DiagnosticContext, Finding, column_kind, percent
from recidia_plugins.instruments.statistics.sample_size import largest_r2, people_needed

# What Riley and others advise assuming, of the largest possible R², when no earlier model says more.
_SHARE_EXPLAINED = 0.15


def few_events(context: DiagnosticContext) -> Iterator[Finding]:
    if (candidate := context.with_features) is None or context.evaluation.external:
        return
    kinds = (column_kind(context.data.X[name]) for name in candidate.features)
    parameters = sum(max(len(levels) - 1, 0) if kind == "nominal" else 1 for kind, levels in kinds)
    observed, timed = context.fits.rows([]).observed, context.horizon is not None
    people = len(observed) if observed.person is None else len(np.unique(observed.person))
    rate = float(observed.event.mean())
    needed = people_needed(parameters, rate, _SHARE_EXPLAINED * largest_r2(rate, timed), timed)
    if people < needed:
        text = (
            f"The cohort is small for its features. To estimate {parameters:,} effect{'s' * (parameters != 1)} when "
            f"{percent(rate)} have {context.words.event}, Riley's criteria call for {needed:,} people, and the models "
            f"learn from {people:,}. Results may not hold in another cohort. Use fewer features, or more people."
        )
        yield Finding("caution", "few_events", text)
