"""`filtered_target` beside scikit-learn's `TargetEncoder`, on simulated items."""

import numpy as np
import pandas as pd
from sklearn.preprocessing import TargetEncoder

import recidia as rc
from tests.benchmarks.harness import seconds, speedup

FORMS = {
    "integers": lambda frame: frame,
    "integers, row by row in memory": lambda frame: pd.DataFrame(np.ascontiguousarray(frame), copy=False),
    "ordered categories": lambda frame: frame.astype(pd.CategoricalDtype(range(1, 10), ordered=True)),
}


def measure(data):
    random = np.random.default_rng(0)
    for rows, target, repeats in ((109, 5, 30), (1_000_000, 10, 2)):
        items = pd.DataFrame({f"item{i}": random.integers(1, 10, rows) for i in range(20)})
        y = (random.random(rows) < 0.3).astype(int)
        for form, typed in FORMS.items():
            X = typed(items)
            # The peer's `fit_transform` cross-fits and ours does not, so both fit, and then transform.
            peer = seconds(lambda X=X, y=y: TargetEncoder().fit(X, y).transform(X), repeats)
            ours = seconds(lambda X=X, y=y: rc.encoder("filtered_target").fit(X, y).transform(X), repeats + 1)
            yield speedup(f"Encode {rows:,} × 20 {form}", ours, peer, "TargetEncoder", target)
