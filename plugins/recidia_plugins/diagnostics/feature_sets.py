"""What each set of features gives alone, and what it adds to another."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import pandas as pd

from recidia.api import FIGURES, DiagnosticContext, Exhibit, Item, side_by_side
from recidia_plugins.diagnostics.shared.comparing import (
    differences,
    differences_view,
    gain_caption,
    metric_plot,
)

_MOST_SETS_PAIRED = 3


def feature_sets(context: DiagnosticContext) -> Iterator[Item]:
    sets, candidate = context.data.feature_sets, context.with_features
    if len(sets) < 2 or candidate is None or context.evaluation.external or context.too_few:
        return
    unions: dict[str, tuple[str, ...]] = {"all sets": tuple(sets)}
    if len(sets) <= _MOST_SETS_PAIRED:
        unions = {" + ".join(pair): pair for pair in combinations(sets, 2)}
    columns = {
        label: [column for column in context.data.X.columns if any(column in sets[name] for name in names)]
        for label, names in {**{name: (name,) for name in sets}, **unions}.items()
    }
    found = context.variants(candidate, columns)
    rows = [
        [label, metric.name, horizon, estimate.value, *estimate.interval(metric.spec.bounds)]
        for label, estimates in found.items()
        for (metric, horizon), estimate in zip(context.headline, estimates, strict=True)
    ]
    yield Exhibit(
        "feature_sets",
        "Sets of features",
        pd.DataFrame(rows, columns=["features", "metric", "horizon", *FIGURES]).astype({"horizon": float}),
        f"{context.words.candidate(candidate.label)}, given each set alone and in combination.",
        partial(metric_plot, label="features"),
        "The test figures of each set of features, and of the sets together, as dots with intervals.",
        section="explanations",
        view=lambda frame: side_by_side(frame, {"Features": frame["features"]}),
        folded=True,
    )
    pairs = [
        (" + ".join(other for other in names if other != name), name, found[union], found[name])
        for union, names in unions.items()
        for name in names
    ]
    yield Exhibit(
        "feature_gain",
        "What one set adds to another",
        differences(context, ["added", "to"], pairs),
        gain_caption(context, candidate.label),
        section="explanations",
        view=differences_view,
    )
