"""The model that a default yes/no study saves, by Brier skill on held-out rows of real sets."""

import time
import warnings

import numpy as np

import recidia as rc
from tests.benchmarks.classifier_data import HALVES, draws, r_set
from tests.benchmarks.harness import Row

RIVALS = {"logistic alone": ["logistic"], "logistic, svm and catboost": ["logistic", "svm", "catboost"]}


def skill(models, X, y, X_held, y_held):
    """In points, with the seconds taken."""
    nominal = [name for name in X.select_dtypes("category") if not X[name].cat.ordered]
    scales = [
        {"columns": [name], "levels": X[name].cat.categories.tolist()}
        for name in X.select_dtypes("category").columns.drop(nominal)
    ]
    features = rc.Features(numeric=list(X.select_dtypes("number")), nominal=nominal, scales=scales)
    data, start = rc.Dataset(X.assign(event=y), rc.Outcome("event"), features), time.process_time()
    fitted = rc.Experiment(data, None, models, ["brier"], [], rc.Validation(folds=5)).run().fitted()
    seconds = time.process_time() - start
    risk = fitted.risk(data.schema.prepare(X_held, fitted.columns))[:, 0]
    return 100 * (1 - np.mean((risk - y_held) ** 2) / np.mean((y.mean() - y_held) ** 2)), seconds


def on_sets(half):
    sets = [r_set(name) for name in HALVES[half]]
    for rows, count in ((150, 2), (600, 1)):
        rng = np.random.default_rng(rows)
        samples = [one for X, y in sets if len(y) > 1.3 * rows for one in draws(X, y, rows, count, rng)]
        ours = np.array([skill(None, *sample) for sample in samples])
        for name, models in RIVALS.items():
            theirs = np.array([skill(models, *sample) for sample in samples])
            gain = ours[:, 0] - theirs[:, 0]
            detail = f"± {gain.std() / len(gain) ** 0.5:.2f}"
            detail += f"; {ours[:, 1].mean():.2f} s against {theirs[:, 1].mean():.2f} s"
            yield Row(
                f"Default models over {name}, {rows} rows, {half}", gain.mean(), 0, " points", False, detail
            )


def measure(data):
    warnings.simplefilter("ignore", rc.RecidiaWarning)
    for half in HALVES:
        yield from on_sets(half)
