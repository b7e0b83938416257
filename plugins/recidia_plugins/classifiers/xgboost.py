"""XGBoost."""

import atexit
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from recidia.api import Array, Training, Trees
from recidia_plugins.classifiers.options import positive_or, whole_or
from recidia_plugins.classifiers.trees import TreeClassifier, rarer_count

if TYPE_CHECKING:
    from xgboost import Booster

# Above this, fewer and longer steps on all the rows are as accurate, and several times as fast.
MANY_ROWS = 100_000


class XgBoost(TreeClassifier):
    """Gradient-boosted trees, kept in XGBoost's own format.

    The options are XGBoost's. Those left at None follow the number of rows in the smaller class.

    Examples
    --------
    >>> import recidia as rc
    >>> priors = np.arange(200)[:, None] % 10
    >>> model = rc.model("xgboost").fit(priors, priors[:, 0] > 5)
    >>> model.predict([[1], [9]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        n_estimators: int | None = None,
        learning_rate: float | None = None,
        max_depth: int | None = None,
        min_child_weight: float | None = None,
        reg_lambda: float | None = None,
        subsample: float | None = None,
        colsample_bynode: float = 0.5,
        n_jobs: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.min_child_weight = min_child_weight
        self.reg_lambda = reg_lambda
        self.subsample = subsample
        self.colsample_bynode = colsample_bynode
        self.n_jobs = n_jobs
        self.random_state = random_state

    def grow(self, inputs: Array, data: Training) -> None:
        import xgboost

        size, is_large = rarer_count(data), len(inputs) > MANY_ROWS
        usual, rate = min(300, 22 * size**0.3), np.clip(0.006 * size**0.25, 0.05, 0.15)
        if is_large and self.n_estimators is None:
            fewer = max(50, usual * MANY_ROWS / len(inputs))
            usual, rate = fewer, min(0.35, rate * usual / fewer)
        rounds = whole_or("n_estimators", self.n_estimators, usual)
        settings = {
            "objective": "binary:logistic",
            "tree_method": "hist",
            "base_score": float(np.average(data.event, weights=data.weight)),
            "learning_rate": positive_or("learning_rate", self.learning_rate, rate, most=1),
            "max_depth": whole_or("max_depth", self.max_depth, np.clip(0.5 + np.log10(size), 2, 6), most=14),
            "min_child_weight": positive_or("min_child_weight", self.min_child_weight, size**0.5 / 8),
            "reg_lambda": positive_or("reg_lambda", self.reg_lambda, size**0.5),
            "subsample": positive_or("subsample", self.subsample, 1 if is_large else 0.7, most=1),
            "colsample_bynode": positive_or("colsample_bynode", self.colsample_bynode, 0.5, most=1),
            "nthread": self.n_jobs or 1,
            "seed": self.random_state or 0,
        }
        rows = xgboost.QuantileDMatrix(inputs, data.event, weight=data.weight, nthread=self.n_jobs or 1)
        self.booster_ = bytes(xgboost.train(settings, rows, rounds).save_raw("ubj"))

    def risk(self, matrix: Array) -> Array:
        if not len(matrix):
            return np.empty(0)
        log_odds = _loaded(self.booster_, self.n_jobs or 1).inplace_predict(
            self.inputs(matrix), predict_type="margin"
        )
        return np.asarray(expit(log_odds.astype(float)))

    def exact_form(self) -> Trees:
        return Trees(_loaded(self.booster_, self.n_jobs or 1), self.inputs, "log-odds")


@lru_cache(maxsize=8)
def _loaded(booster: bytes, threads: int) -> "Booster":
    import xgboost

    return xgboost.Booster({"nthread": threads}, model_file=bytearray(booster))


# A booster that outlives XGBoost's library prints a traceback as Python exits.
atexit.register(_loaded.cache_clear)
