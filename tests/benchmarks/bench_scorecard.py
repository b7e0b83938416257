"""The scorecard against FasterRisk and against the strongest classifiers, on the same folds."""

from functools import cache, partial
from inspect import getsource

import numpy as np
import pandas as pd
from scipy.special import expit

import recidia as rc
from recidia.api import fill_unset, stratified_folds, stratified_holdout
from tests.benchmarks.classifier_data import nij, real_sets
from tests.benchmarks.harness import Row, seconds, speedup

RIVALS = ("logistic", "pairwise_logistic", "random_forest", "xgboost", "catboost")
TRAINING_ROWS = 1954
# The search was tuned on the first three of these sets only.
SETS = ("nij", "recid", "simulated", "crime1", "drugs", "affairs")
auc = rc.metric("auc")


def simulated(rows=12_000):
    """38 correlated flags and counts, of which 12 matter, less and less."""
    random = np.random.default_rng(0)
    traits = random.normal(size=(rows, 38)) + 0.6 * random.normal(size=(rows, 1))
    X = pd.DataFrame(
        np.where(np.arange(38) % 2, traits > 0.5, random.poisson(np.exp(traits / 2)))
    ).add_prefix("x")
    log_odds = ((X - X.mean()) / X.std()).to_numpy()[:, :12] @ (
        0.35 * 0.85 ** np.arange(12) * ([1, 1, -1] * 4)
    )
    return X, (random.random(rows) < expit(log_odds - 0.8)).astype(int)


def numbers(values):
    return values.cat.codes.where(values.notna()) if values.dtype == "category" else values


def is_ordered(values):
    return values.dtype != "category" or values.cat.ordered


def signs_of(X, y):
    """What an analyst would know beforehand: the direction of each ordered feature that clearly has one."""
    links = {name: numbers(v).corr(pd.Series(y, v.index)) for name, v in X.items() if is_ordered(v)}
    return {name: "+" if link > 0 else "-" for name, link in links.items() if abs(link) > 0.05}


def flags(X, train):
    """FasterRisk takes yes/no columns: each level, blank, and cut at up to five quantiles."""
    columns = []
    for _, values in X.items():
        coded = numbers(values)
        if is_ordered(values):
            columns += [
                coded > cut for cut in np.unique(coded.iloc[train].quantile(np.arange(1, 6) / 6, "lower"))
            ]
        else:
            columns += [coded == code for code in range(len(values.cat.categories))]
        columns.append(coded.isna())
    matrix = np.column_stack(columns).astype(float)
    return matrix[:, np.ptp(matrix[train], axis=0) > 0]


@cache
def peer_optimizer():
    """FasterRisk calls `ndarray.tostring`, which NumPy now knows only as `tobytes`."""
    from fasterrisk import rounding

    exec(getsource(rounding).replace(".tostring()", ".tobytes()"), vars(rounding))
    from fasterrisk.fasterrisk import RiskScoreOptimizer

    return RiskScoreOptimizer


def faster_risk(matrix, y):
    optimizer = peer_optimizer()(matrix, 2.0 * y - 1, k=10)
    optimizer.optimize()
    return optimizer.get_models(0)[2]


def against_faster_risk(name, X, y, draws=2):
    signs, gains, ours, theirs = signs_of(X, y), [], 0, 0
    for seed in range(draws):
        test, train = stratified_holdout(y, None, min(TRAINING_ROWS / len(y), 0.6), seed)
        card, matrix, points = rc.model("scorecard", signs=signs), flags(X, train), []
        ours += seconds(partial(card.fit, X.iloc[train], y[train]))
        theirs += seconds(lambda: points.append(faster_risk(matrix[train], y[train])), repeats=1)  # noqa: B023
        gains.append([auc(y[test], total) for total in (card.total(X.iloc[test]), matrix[test] @ points[0])])
    own, peer = np.mean(gains, axis=0)
    work = f"Scorecard with signs, {name}, {len(train):,} × {X.shape[1]}"
    yield speedup(work, ours / draws, theirs / draws, "FasterRisk", 10)
    return own, peer


def against_classifiers(X, y):
    aucs, items = {name: [] for name in ("scorecard", *RIVALS)}, []
    for train, test in stratified_folds(y, None, 5, seed=0):
        for name, values in aucs.items():
            model = rc.model(name)
            fill_unset(model, random_state=0, n_jobs=1)
            values.append(auc(y[test], model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])[:, 1]))
            if name == "scorecard":
                items.append(model.card()["item"].nunique())
    means = {name: np.mean(values) for name, values in aucs.items()}
    gap = max(means[name] for name in RIVALS) - means["scorecard"]
    detail = "; ".join(f"{name} {value:.4f}" for name, value in means.items())
    yield Row("Scorecard, NIJ year 1: AUC below the best classifier", gap, 0.02, "", True, detail)
    yield Row("Scorecard, NIJ year 1: items", max(items), 10, "", True)


def measure(data):
    sets, aucs = real_sets(data) | {"simulated": simulated()}, {}
    for name in (name for name in SETS if name in sets):
        aucs[name] = yield from against_faster_risk(name, *sets[name])
    detail = "; ".join(f"{name} {own:.3f} against {peer:.3f}" for name, (own, peer) in aucs.items())
    gain = np.mean([own - peer for own, peer in aucs.values()])
    yield Row("Scorecard with signs: mean AUC above FasterRisk's", gain, 0, "", detail=detail)
    if data is not None:
        yield from against_classifiers(*nij(data))
