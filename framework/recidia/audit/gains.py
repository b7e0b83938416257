"""What a set of features, or an instrument, adds. The best candidate is cross-validated again on other columns."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from attrs import evolve

from recidia.audit.cases import Cases, as_number, optional, remembered
from recidia.errors import RecidiaError
from recidia.estimators.sample import FIGURES
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.intervals import Estimate, holm

_MOST_SETS_PAIRED = 3
_ALL = "all sets"
# A candidate's estimates, in the order of the headline measures.
Estimates = list[Estimate]


def _estimates(cases: Cases, evaluation: Evaluation, candidate: Candidate) -> Estimates:
    return [evaluation.estimates[candidate, measure] for measure in cases.headline]


def _variants(cases: Cases, features: Mapping[str, Sequence[str]]) -> dict[str, Estimates]:
    candidate = cases.evaluation.best_with_features
    if candidate is None or cases.evaluation.external or not features or cases.too_few:
        return {}
    variants = cases.fits.variants(cases.evaluation, candidate, features)
    for variant, cause in variants.failed.items():
        raise RecidiaError(f"{candidate.label} failed on {variant.model.label}: {cause}")
    metrics = tuple(measure.metric for measure in cases.headline)
    variants = evolve(variants, settings=evolve(cases.settings, metrics=metrics))
    return {variant.model.label: _estimates(cases, variants, variant) for variant in variants.done}


def _differences(
    cases: Cases, keys: list[str], pairs: Iterable[tuple[str, str, Estimates, Estimates]]
) -> pd.DataFrame:
    """`better` is 1 or −1 where the first of a pair is surely better or worse, after Holm's adjustment."""
    rows = []
    for first, second, ours, theirs in pairs:
        for measure, our, their in zip(cases.headline, ours, theirs, strict=True):
            gap, sign = our - their, 1 if measure.metric.spec.higher_is_better else -1
            about = [first, second, measure.metric.name, as_number(measure.horizon)]
            rows.append([*about, gap.value, *gap.interval(), gap.p_value(), np.sign(sign * gap.value)])
    frame = pd.DataFrame(rows, columns=[*keys, "metric", "horizon", *FIGURES, "p_adjusted", "better"])
    adjusted = frame.groupby("metric")["p_adjusted"].transform(lambda p: holm(p.to_numpy(dtype=float)))
    return frame.assign(p_adjusted=adjusted, better=frame["better"].where(adjusted < 0.05, 0).astype(int))


def _unions(cases: Cases) -> dict[str, tuple[str, ...]]:
    """Each two of a few sets, or else all of many."""
    names = tuple(cases.data.feature_sets)
    if len(names) > _MOST_SETS_PAIRED:
        return {_ALL: names}
    return {" + ".join(pair): pair for pair in combinations(names, 2)}


@remembered
def _by_set(cases: Cases) -> dict[str, Estimates]:
    sets, unions = cases.data.feature_sets, _unions(cases)
    chosen = ({name: (name,) for name in sets} | unions) if unions else {}
    return _variants(
        cases,
        {
            label: [c for c in cases.data.X if any(c in sets[n] for n in names)]
            for label, names in chosen.items()
        },
    )


@optional
def feature_sets(cases: Cases) -> pd.DataFrame:
    rows = [
        [label, m.metric.name, as_number(m.horizon), estimate.value, *estimate.interval(m.metric.spec.bounds)]
        for label, estimates in _by_set(cases).items()
        for m, estimate in zip(cases.headline, estimates, strict=True)
    ]
    return pd.DataFrame(rows, columns=["features", "metric", "horizon", *FIGURES])


@remembered
def feature_gain(cases: Cases) -> pd.DataFrame:
    if feature_sets(cases).empty:
        return pd.DataFrame()
    found = _by_set(cases)
    pairs = [
        (" + ".join(other for other in names if other != name), name, found[union], found[name])
        for union, names in _unions(cases).items()
        for name in names
    ]
    return _differences(cases, ["added", "to"], pairs)


@remembered
def against_instrument(cases: Cases) -> pd.DataFrame:
    """Each candidate with features, minus each instrument."""
    evaluation = cases.evaluation
    pairs = [
        (
            c.label,
            instrument.label,
            _estimates(cases, evaluation, c),
            _estimates(cases, evaluation, instrument),
        )
        for instrument in cases.instruments
        for c in evaluation.ranked
        if c.features and not cases.too_few
    ]
    return _differences(cases, ["candidate", "instrument"], pairs)


@optional
def instrument_gain(cases: Cases) -> pd.DataFrame:
    """The best candidate with each instrument's column among its features, minus the same without."""
    candidate, pairs = cases.evaluation.best_with_features, []
    for instrument in cases.instruments if candidate else ():
        own = instrument.columns()
        others = [column for column in candidate.features if column not in own] if candidate else []
        if others and (found := _variants(cases, {"the features": others, "both": [*others, *own]})):
            pairs.append((instrument.label, "the features", found["both"], found["the features"]))
    return _differences(cases, ["added", "to"], pairs)
