"""Held-out AUC of `logistic` after `adaptive_target`, against no encoding and against `filtered_target`."""

import numpy as np

import recidia as rc
from tests.benchmarks.classifier_data import draws, planted, real_sets
from tests.benchmarks.harness import Row

DRAWS = 60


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


def measure(data):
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
