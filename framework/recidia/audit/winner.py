"""How much of the winner's figure is the luck of having been picked from many."""

import numpy as np
import pandas as pd
from attrs import evolve

from recidia.arrays import Array
from recidia.audit.cases import Cases, as_number, remembered
from recidia.audit.ranking import ranking
from recidia.estimators.sample import FIGURES
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.scoring import Scorer

_RESAMPLES = (20, 200)
_ROWS_SCORED = 10_000_000
# A candidate this surely worse than the best is never picked in a resample.
_HOPELESS = 0.001


@remembered
def winner(cases: Cases) -> pd.DataFrame:
    """The best candidate's figure as ranked, and corrected."""
    evaluation, measure = cases.evaluation, cases.headline[0]
    best = evaluation.estimates[evaluation.best, measure]
    if evaluation.external or len(evaluation.ranked) < 2 or pd.isna(ranking(cases)["estimate"].iloc[0]):
        return pd.DataFrame()
    behind = {c: evaluation.estimates[c, measure] - best for c in evaluation.ranked[1:]}
    rivals = [c for c, gap in behind.items() if not np.isnan(gap.value) and not gap.p_value() < _HOPELESS]
    sign = 1 if measure.metric.spec.higher_is_better else -1
    optimism = _optimism(cases, [evaluation.best, *rivals], sign) if rivals else 0.0
    bounds = measure.metric.spec.bounds
    ranked = np.array([best.value, *best.interval(bounds)])
    about = [evaluation.best.label, measure.metric.name, as_number(measure.horizon)]
    rows = [
        [*about, "as ranked", *ranked],
        [*about, "corrected", *np.clip(ranked - sign * optimism, *bounds)],
    ]
    return pd.DataFrame(rows, columns=["candidate", "metric", "horizon", "figure", *FIGURES])


def _optimism(cases: Cases, contenders: list[Candidate], sign: int) -> float:
    """Choose on a resample of people, and see how far that choice falls behind the winner on the rest."""
    measure, persons = cases.headline[0], cases.data.persons
    pooled = [cases.evaluation.pooled(candidate).once() for candidate in contenders]
    if measure.metric.takes != "curves":
        pooled = [evolve(each, predicted=evolve(each.predicted, curves=None)) for each in pooled]

    def scores(rows: Array, chosen: Array) -> Array:
        scorer = Scorer(cases.data.observed.take(cases.tested[rows]), cases.settings)
        taken = (pooled[index] for index in chosen)
        return np.array([sign * scorer.value(measure, p.predicted.take(rows), p.cuts[rows]) for p in taken])

    person = np.unique(cases.tested if persons is None else persons[cases.tested], return_inverse=True)[1]
    people, random, losses = person.max() + 1, np.random.default_rng(cases.settings.seed), []
    for _ in range(np.clip(_ROWS_SCORED // (len(person) * len(pooled)), *_RESAMPLES)):
        times = np.bincount(random.integers(people, size=people), minlength=people)[person]
        drawn = scores(np.repeat(np.arange(len(person)), times), np.arange(len(pooled)))
        choice = np.nan_to_num(drawn, nan=-np.inf).argmax()
        if choice and not times.all():
            losses.append(np.subtract(*scores(np.flatnonzero(times == 0), np.array([0, choice]))))
        else:
            losses.append(0.0)
    return max(float(np.nan_to_num(losses).mean()), 0.0)
