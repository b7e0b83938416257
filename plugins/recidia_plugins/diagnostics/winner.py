"""How much of the winner's figure is the luck of having been picked from many."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from attrs import evolve

from recidia.api import (
    FIGURES,
    Array,
    Candidate,
    DiagnosticContext,
    Exhibit,
    Finding,
    Item,
    Scorer,
    heading,
    in_prose,
    side_by_side,
)
from recidia_plugins.diagnostics.shared.comparing import picked

_RESAMPLES = (20, 200)
_ROWS_SCORED = 10_000_000
# A candidate this surely worse than the best is never picked in a resample.
_HOPELESS = 0.001


def winner(context: DiagnosticContext) -> Iterator[Item]:
    best, *others = context.candidates
    metric, horizon = context.headline[0]
    ranked = picked(context, context.table("metrics"), context.headline[:1])[FIGURES].to_numpy(float)[0]
    if context.evaluation.external or not others or np.isnan(ranked[0]):
        return
    behind = {c: context.estimates(c)[0] - context.estimates(best)[0] for c in others}
    rivals = [c for c, gap in behind.items() if not np.isnan(gap.value) and not gap.p_value() < _HOPELESS]
    sign = 1 if metric.spec.higher_is_better else -1
    optimism = _optimism(context, [best, *rivals], sign) if rivals else 0.0
    corrected = np.clip(ranked - sign * optimism, *metric.spec.bounds)
    about = [best.label, metric.name, horizon]
    frame = pd.DataFrame(
        [[*about, "as ranked", *ranked], [*about, "corrected", *corrected]],
        columns=["candidate", "metric", "horizon", "figure", *FIGURES],
    )
    yield Exhibit(
        "winner",
        "The winner, corrected for luck",
        frame.astype({"horizon": float}),
        "The best of many looks better than it is. The correction repeats the choice on resamples of people and tests "
        "it on the rest. Quote the corrected figure.",
        section="ranking",
        view=_view,
    )
    if f"{ranked[0]:.3f}" != f"{corrected[0]:.3f}" and not context.is_validation:
        text = (
            f"{context.words.candidate(best.label)} owes part of its lead to luck. On new people, expect its "
            f"{in_prose(metric.name)} to be {corrected[0]:.3f}, not {ranked[0]:.3f}."
        )
        yield Finding("note", "winners_luck", text)


def _optimism(context: DiagnosticContext, contenders: list[Candidate], sign: int) -> float:
    """Choose on a resample of people, and see how far that choice falls behind the winner on the rest."""
    measure = context.headline[0]
    pooled = [context.evaluation.pooled(candidate).once() for candidate in contenders]
    if measure.metric.takes != "curves":
        pooled = [evolve(one, predicted=evolve(one.predicted, curves=None)) for one in pooled]

    def scores(rows: Array, chosen: Array) -> Array:
        scorer = Scorer(context.observed.take(context.tested[rows]), context.settings)
        taken = (pooled[index] for index in chosen)
        return np.array([sign * scorer.value(measure, p.predicted.take(rows), p.cuts[rows]) for p in taken])

    person = np.unique(context.person[context.tested], return_inverse=True)[1]
    people, random, losses = person.max() + 1, np.random.default_rng(context.settings.seed), []
    for _ in range(np.clip(_ROWS_SCORED // (len(person) * len(pooled)), *_RESAMPLES)):
        times = np.bincount(random.integers(people, size=people), minlength=people)[person]
        drawn = scores(np.repeat(np.arange(len(person)), times), np.arange(len(pooled)))
        choice = np.nan_to_num(drawn, nan=-np.inf).argmax()
        if choice and not times.all():
            losses.append(np.subtract(*scores(np.flatnonzero(times == 0), np.array([0, choice]))))
        else:
            losses.append(0.0)
    return max(float(np.nan_to_num(losses).mean()), 0.0)


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    keys = {"Model": frame["candidate"], "Metric": frame["metric"].map(heading)}
    return side_by_side(frame, keys, frame["figure"].map(heading))
