"""CatBoost."""

from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from recidia.api import Array, Training, Trees
from recidia_plugins.classifiers.options import positive_or, whole_or
from recidia_plugins.classifiers.trees import TreeClassifier, rarer_count

if TYPE_CHECKING:
    from catboost import CatBoostClassifier

MOST_COLUMNS_TRIED = 100


class CatBoost(TreeClassifier):
    """Gradient-boosted symmetric trees, kept in CatBoost's own format.

    The options are CatBoost's. Those left at None follow the number of rows in the smaller class.

    Examples
    --------
    >>> import recidia as rc
    >>> priors = np.arange(200)[:, None] % 10
    >>> model = rc.model("catboost", iterations=20).fit(priors, priors[:, 0] > 5)
    >>> model.predict([[1], [9]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        iterations: int | None = None,
        learning_rate: float | None = None,
        depth: int | None = None,
        l2_leaf_reg: float | None = None,
        n_jobs: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.iterations = iterations
        self.learning_rate = learning_rate
        self.depth = depth
        self.l2_leaf_reg = l2_leaf_reg
        self.n_jobs = n_jobs
        self.random_state = random_state

    def grow(self, inputs: Array, data: Training) -> None:
        from catboost import CatBoostClassifier

        size = rarer_count(data)
        booster = CatBoostClassifier(
            iterations=whole_or("iterations", self.iterations, min(600, 30 * size**0.35)),
            learning_rate=positive_or(
                "learning_rate", self.learning_rate, np.clip(0.004 * size**0.25, 0.04, 0.1), most=1
            ),
            depth=whole_or("depth", self.depth, np.clip(1.5 + np.log10(size), 3, 6), most=14),
            l2_leaf_reg=positive_or("l2_leaf_reg", self.l2_leaf_reg, size**0.5 / 2),
            border_count=64,
            rsm=min(1, MOST_COLUMNS_TRIED / inputs.shape[1]),
            leaf_estimation_iterations=1,
            boost_from_average=True,
            thread_count=self.n_jobs or 1,
            random_seed=self.random_state or 0,
            allow_writing_files=False,
            logging_level="Silent",
        ).fit(inputs, data.event, sample_weight=data.weight)
        with TemporaryDirectory() as folder:
            booster.save_model(f"{folder}/model")
            self.booster_ = Path(folder, "model").read_bytes()

    def risk(self, matrix: Array) -> Array:
        if not len(matrix):
            return np.empty(0)
        booster = _loaded(self.booster_)
        return np.asarray(
            expit(booster.predict(self.inputs(matrix), "RawFormulaVal", thread_count=self.n_jobs or 1))
        )

    def exact_form(self) -> Trees:
        return Trees(_loaded(self.booster_), self.inputs, "log-odds")


@lru_cache(maxsize=8)
def _loaded(booster: bytes) -> "CatBoostClassifier":
    from catboost import CatBoostClassifier

    return CatBoostClassifier().load_model(blob=booster)
