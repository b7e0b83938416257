"""Held-out AUC of `logistic` after `adaptive_target`, against no encoding and against `filtered_target`."""

from itertools import product

import numpy as np

import recidia as rc
from tests.benchmarks.classifier_data import HALVES, SHAPES, draws, planted, r_set, real_sets, shaped
from tests.benchmarks.harness import Row

DRAWS = 60
SHAPE_DRAWS = 10
# The sd of each bent item's log-odds, and how many of the 20 items are bent.
STRENGTHS = ((0.4, 3), (0.4, 8), (0.6, 3), (0.9, 2))
# Below this, the gain of `filtered_target` is no more than noise.
REAL_GAIN = 0.02


def gains(samples, encoders):
    """Each encoder's AUC minus that of `none`: (samples, encoders)."""
    auc, aucs = rc.metric("auc"), []
    for X, y, X_held, y_held in samples:
        for name in ("none", *encoders):
            encoder = rc.encoder(name)
            model = rc.model("logistic").fit(encoder.fit_transform(X, y), y)
            aucs.append(auc(y_held, model.predict_proba(encoder.transform(X_held))[:, 1]))
    aucs = np.reshape(aucs, (-1, 1 + len(encoders)))
    return aucs[:, 1:] - aucs[:, :1]


def on_shapes(half):
    for name, shape in SHAPES[half].items():
        rng, cells = np.random.default_rng(1), []
        for levels, strength in product((3, 5, 9), STRENGTHS):
            held = shaped(1000, rng, shape, levels, *strength)
            samples = ((*shaped(109, rng, shape, levels, *strength), *held) for _ in range(SHAPE_DRAWS))
            cells.append(gains(samples, ["adaptive_target", "filtered_target"]).mean(axis=0))
        adaptive, filtered = np.transpose(cells)
        if (real := filtered > REAL_GAIN).any():
            shares = 100 * adaptive[real] / filtered[real]
            detail = f"{real.sum()} of 12 settings, from {shares.min():.0f}% to {shares.max():.0f}%"
            share = 100 * adaptive[real].sum() / filtered[real].sum()
            yield Row(f"adaptive_target, share of the gain, {name}, {half}", share, 80, "%", detail=detail)
        else:
            detail = f"filtered_target {filtered.mean():+.3f}"
            yield Row(
                f"adaptive_target, change in AUC, {name}, {half}", adaptive.mean(), 0, "", detail=detail
            )


def on_r_sets(half):
    changes = {}
    for name in HALVES[half]:
        X, y = r_set(name)
        if any(X[column].cat.ordered for column in X.select_dtypes("category")):
            samples = draws(X, y, 109, DRAWS, np.random.default_rng(1), 800)
            changes[name] = gains(samples, ["adaptive_target"]).mean()
    worst = min(changes, key=changes.get)
    detail = f"{worst}; the mean of {len(changes)} is {np.mean(list(changes.values())):+.4f}"
    yield Row(
        f"adaptive_target, worst change in AUC at 109 rows, {half}", changes[worst], -0.003, "", detail=detail
    )


def measure(data):
    for half in HALVES:
        yield from on_shapes(half)
        yield from on_r_sets(half)
    for rows in (109, 400):
        rng = np.random.default_rng(rows)
        samples = ((*planted(rows, rng), *planted(2000, rng)) for _ in range(DRAWS))
        adaptive, filtered = gains(samples, ["adaptive_target", "filtered_target"]).mean(axis=0)
        detail = f"AUC {adaptive:+.3f} against {filtered:+.3f}"
        work = f"adaptive_target, share of the gain on planted U-shapes, {rows} rows"
        yield Row(work, 100 * adaptive / filtered, 80, "%", detail=detail)
    for name, (X, y) in real_sets(data).items():
        # A set of under 500 people trains on four fifths of them.
        for rows in (109, min(400, len(y) * 4 // 5)):
            change = gains(draws(X, y, rows, DRAWS, np.random.default_rng(rows)), ["adaptive_target"])
            detail = f"± {change.std(ddof=1) / DRAWS**0.5:.4f}"
            yield Row(
                f"adaptive_target, change in AUC, {name}, {rows} rows",
                change.mean(),
                -0.003,
                "",
                detail=detail,
            )
