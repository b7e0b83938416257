"""The random forest."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from recidia.api import Array, Training, Trees
from recidia_plugins.classifiers.options import positive_or, whole_or
from recidia_plugins.classifiers.trees import TreeClassifier, rounded_down

if TYPE_CHECKING:
    from sklearn.tree._tree import Tree

# shap's exact method numbers a tree's nodes in 16 bits.
MAX_LEAVES = 16_000
MAX_ROWS_PER_TREE = 50_000
MAX_DEPTH = 40


class RandomForest(TreeClassifier):
    """A random forest of scikit-learn's trees, with leaves large enough to estimate a rate.

    Parameters
    ----------
    n_estimators
        The number of trees.
    min_samples_leaf
        By default, it grows with the rows: 5 at 109 and 38 at 18,000.
    max_features
        The share of the columns tried at each split. By default, the square root of their number.
    max_depth
        The most splits above a leaf.

    Examples
    --------
    >>> import recidia as rc
    >>> priors = np.arange(200)[:, None] % 10
    >>> model = rc.model("random_forest", n_estimators=20).fit(priors, priors[:, 0] > 5)
    >>> model.predict([[1], [9]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        n_estimators: int = 100,
        min_samples_leaf: int | None = None,
        max_features: float | None = None,
        max_depth: int | None = None,
        n_jobs: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_depth = max_depth
        self.n_jobs = n_jobs
        self.random_state = random_state

    def grow(self, inputs: Array, data: Training) -> None:
        from joblib import Parallel, delayed, effective_n_jobs

        rows = min(len(inputs), MAX_ROWS_PER_TREE)
        leaf = whole_or("min_samples_leaf", self.min_samples_leaf, default=max(2, 0.75 * rows**0.4))
        settings: dict[str, object] = {
            "min_samples_leaf": leaf,
            "max_features": positive_or("max_features", self.max_features, default=0, most=1) or "sqrt",
            "max_depth": whole_or("max_depth", self.max_depth, default=MAX_DEPTH),
            "max_leaf_nodes": MAX_LEAVES if rows / leaf > MAX_LEAVES else None,
        }
        count = whole_or("n_estimators", self.n_estimators, default=100)
        seeds = np.random.RandomState(self.random_state or 0).randint(2**31 - 1, size=count)
        shares = np.array_split(seeds, effective_n_jobs(self.n_jobs or 1))
        parts = Parallel(len(shares), require="sharedmem")(
            delayed(_bagged)(inputs, data, rows, settings, share) for share in shares
        )
        trees = [tree for part in parts for tree in part]

        def joined(field: str) -> Array:
            return np.concatenate([getattr(tree, field) for tree in trees])

        sizes = [tree.node_count for tree in trees]
        self.roots_ = np.cumsum([0, *sizes[:-1]]).astype(np.uint32)
        self.depths_ = np.array([tree.max_depth for tree in trees])
        self.features_ = joined("feature").clip(0).astype(np.uint32)
        self.thresholds_ = rounded_down(joined("threshold"))
        children = np.column_stack([joined("children_left"), joined("children_right")])
        own = np.arange(len(children))[:, None]
        self.children_ = np.where(
            children < 0, own, children + np.repeat(self.roots_, sizes)[:, None]
        ).astype(np.uint32)
        # One more row at the base rate in every leaf, so that no risk is 0 or 1.
        self.counts_ = joined("n_node_samples").astype(np.int32)
        events = self.counts_ * joined("value")[:, 0, 1] + np.average(data.event, weights=data.weight)
        self.values_ = events / (self.counts_ + 1) / len(trees)

    def risk(self, matrix: Array) -> Array:
        from recidia_plugins.classifiers.forest_walk import leaf_sums

        return leaf_sums(
            self.inputs(matrix),
            self.roots_,
            self.depths_,
            self.features_,
            self.thresholds_,
            self.children_,
            self.values_,
        )

    def exact_form(self) -> Trees:
        trees = []
        for start, end in pairwise([*self.roots_.tolist(), len(self.values_)]):
            children = self.children_[start:end].astype(int) - start
            left, right = np.where(children == np.arange(end - start)[:, None], -1, children).T
            trees.append(
                {
                    "children_left": left,
                    "children_right": right,
                    "children_default": left,
                    "features": np.where(left < 0, -2, self.features_[start:end].astype(int)),
                    "thresholds": self.thresholds_[start:end].astype(float),
                    "values": self.values_[start:end, None],
                    "node_sample_weight": self.counts_[start:end].astype(float),
                }
            )
        return Trees({"trees": trees, "input_dtype": np.float32}, self.inputs, "probability")


def _bagged(
    inputs: Array, data: Training, rows: int, settings: dict[str, object], seeds: Array
) -> list["Tree"]:
    """The trees that `RandomForestClassifier` grows from these seeds.

    On a small cohort, that class spends most of its time on cloning and checks.
    """
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier

    random, trees = np.random.RandomState(), []
    learner = DecisionTreeClassifier(**settings, random_state=random)
    chances = None if data.weight is None else data.weight / data.weight.sum()
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for seed in seeds:
            random.seed(seed)
            drawn = np.bincount(random.choice(len(inputs), rows, p=chances), minlength=len(inputs))
            random.seed(seed)
            trees.append(learner.fit(inputs, data.event, drawn, check_input=False).tree_)
    return trees
