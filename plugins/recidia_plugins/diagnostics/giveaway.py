"""Leakage: columns that give the outcome away, alone or together."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import recidia as rc
from recidia.api import Array, Candidate, Conclusion, DiagnosticContext, Finding, Item, Measure, giveaways

# Honest predictions of reoffending seldom pass an AUC of 0.8. A result is doubted if even its interval lies above this.
_TOO_GOOD = 0.92
_MOST_ROWS_SHUFFLED = 2_000
_MOST_NAMED = 4
_ADVICE = "recorded after the outcome, remove it and run the study again."


def giveaway(context: DiagnosticContext) -> Iterator[Item]:
    columns = dict.fromkeys(name for candidate in context.candidates for name in candidate.columns())
    X = context.data.columns(columns)
    X = X if len(context.first_rows) == len(X) else X.take(context.first_rows)
    names = list[str]()
    for labels, weights in _outcomes(context):
        for found in giveaways(X.drop(columns=names), labels, weights, context.min_group):
            names.append(found.column)
            text = f"{found.column!r} gives the outcome away: {found.reason}. If it was {_ADVICE}"
            yield Finding("serious", "giveaway", text)
    if (best := _too_good(context)) and (carriers := _carriers(context, best[0]))[0] not in names:
        names = list(dict.fromkeys([*names, *carriers]))
        yield Finding(
            "serious",
            "giveaway",
            f"The result of {context.words.called(best[0].label)} is too good to be true: "
            f"its AUC is {best[1]:.3f}, where "
            f"honest predictions seldom pass 0.8. It rests on {context.words.quoted(carriers)}. If "
            f"{'any of them' if len(carriers) > 1 else 'that'} was {_ADVICE}",
        )
    if names:
        who = f"{context.words.quoted(names)} {'seem' if len(names) > 1 else 'seems'}"
        yield Conclusion("doubt", f"Do not rely on these figures yet: {who} to give the outcome away.")


def _outcomes(context: DiagnosticContext) -> Iterator[tuple[Array, Array]]:
    """At the horizon, and then at any time: a later charge is also recorded for events after the horizon."""
    sample = context.sample(context.first_rows, context.horizon)
    yield sample.events, sample.weights
    observed = sample.observed
    if context.horizon is not None and observed.event[observed.times > context.horizon].any():
        yield observed.event, 1.0 * ((observed.status > 0) | (observed.times >= context.horizon))


def _too_good(context: DiagnosticContext) -> tuple[Candidate, float] | None:
    """The candidate with the highest AUC, if that is beyond belief."""
    auc = Measure(rc.metric("auc"), context.horizon)
    figures = {c: context.evaluation.everyone.estimate(c, auc) for c in context.candidates if c.columns()}
    doubted = {c: e.value for c, e in figures.items() if e.low > _TOO_GOOD and e.people >= context.min_group}
    return max(doubted.items(), key=lambda pair: pair[1], default=None)


def _carriers(context: DiagnosticContext, candidate: Candidate) -> list[str]:
    """The columns whose shuffling moves the candidate's risks most."""
    predictor, X = context.fits.predictor(candidate), context.data.columns(candidate.columns())
    X = X.sample(min(len(X), _MOST_ROWS_SHUFFLED), random_state=context.settings.seed, ignore_index=True)
    risk, moved = predictor.predicted(X).risk[:, -1], {}
    for name in X.columns:
        shuffled = X.copy()
        shuffled[name] = X[name].array[::-1]
        moved[name] = np.square(predictor.predicted(shuffled).risk[:, -1] - risk).mean()
    ranked = pd.Series(moved).nlargest(_MOST_NAMED)
    return list(ranked.index[ranked >= ranked.iloc[0] / 4])
