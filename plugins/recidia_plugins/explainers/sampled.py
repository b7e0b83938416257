"""Shapley values of any function, by the antithetic permutation sampler.

The method is that of shap's `PermutationExplainer`. That class compiles for seconds in every process, calls the
model once for each row and permutation, and reseeds NumPy's global generator.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from recidia.api import Array
from recidia_plugins.explainers.model_view import CELLS_AT_ONCE, mixed


def sampled_values(
    output: Callable[[pd.DataFrame], Array],
    X: pd.DataFrame,
    background: pd.DataFrame,
    permutations: int,
    seed: int | None,
) -> tuple[Array, float]:
    """Values and the base value, which add up to `output(X)` however few the permutations.

    Each background row is turned into the explained row one feature at a time, in an order of its own and in the
    reverse. All explained rows share these orders, so a person's values do not depend on who else is explained.
    """
    rows, features = X.shape
    pool = pd.concat([X, background], ignore_index=True)
    ends = output(pool)
    starts = np.tile(np.arange(rows, len(pool)), -(-permutations // len(background)))
    turns = np.random.default_rng(seed).permuted(np.tile(np.arange(features), (len(starts), 1)), axis=1)
    values, pairs = np.zeros(X.shape), rows * len(starts)
    at_once = max(1, CELLS_AT_ONCE // (2 * features**2))
    for first in range(0, pairs, at_once):
        row, walk = np.divmod(np.arange(first, min(first + at_once, pairs)), len(starts))
        # What turning the first k features gains, less what turning all the others gains, for k = 0, 1, …
        gains = np.empty((len(row), features + 1))
        gains[:, -1] = ends[row] - ends[starts[walk]]
        gains[:, 0] = -gains[:, -1]
        if features > 1:
            turned = turns[walk].T[:, :, None] < np.arange(1, features)
            own = np.stack([turned, ~turned], axis=1)
            donors = np.where(own, row[:, None], starts[walk, None]).reshape(features, -1)
            forward, backward = output(mixed(pool, donors)).reshape(2, len(row), -1)
            gains[:, 1:-1] = forward - backward
        np.add.at(values, row, np.take_along_axis(np.diff(gains), turns[walk], axis=1))
    return values / (2 * len(starts)), float(ends[rows:].mean())
