"""The random survival forest."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import check_random_state

import recidia
from recidia.api import Array, SurvivalModel, Training, Trees, choice_option, quantile_edges, whole_option
from recidia_plugins.regression.risk_sets import RiskSets
from recidia_plugins.survival import tree

_MAX_EDGES = 255
_TAIL_STEPS = 40
_ROWS_AT_ONCE = 2**15
_NODE_ARRAYS = ("feature", "cut", "child", "score", "step_end")
_STEP_ARRAYS = ("step_period", "step_risk")
_Result = TypeVar("_Result")


class SurvivalForest(SurvivalModel):
    """Log-rank trees on bootstrap samples of people, with a Kaplan-Meier curve in each leaf.

    The risk is the mean of the trees' risks. The score is that risk averaged over the training events' times.

    Parameters
    ----------
    n_estimators
        The number of trees.
    min_samples_leaf
        The fewest distinct rows in a leaf. By default 15, or a third of the root of the rows drawn if more.
    max_features
        How many encoded columns each split tries: a number, `"sqrt"` or `"all"`.
    max_depth
        The most splits above a leaf. No limit by default.
    max_samples
        The most people drawn for one tree, which bounds its time and size.
    oob_score
        Score each training row with the trees that never saw it, as `oob_prediction_`, and keep the
        concordance of those scores as `oob_score_`.
    n_jobs
        Threads, or −1 for all cores. The results do not depend on it.

    Examples
    --------
    >>> from lifelines.datasets import load_rossi
    >>> import recidia as rc
    >>> rossi = load_rossi().rename(columns={"week": "time", "arrest": "event"})
    >>> forest = rc.model("survival_forest", n_estimators=20).fit(rossi[["age", "prio"]], rossi[["time", "event"]])
    >>> forest.predict_risk(rossi.head(3), [26, 52]).shape
    (3, 2)
    """

    def __init__(
        self,
        n_estimators: int = 200,
        min_samples_leaf: int | None = None,
        max_features: int | str = "sqrt",
        max_depth: int | None = None,
        max_samples: int = 100_000,
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_depth = max_depth
        self.max_samples = max_samples
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state

    def learn(self, data: Training) -> None:
        order = np.argsort(data.time, kind="stable")
        event = data.event[order].astype(float)
        weight = data.observed.weights[order]
        person = order if data.groups is None else np.unique(data.groups, return_inverse=True)[1][order]
        people = int(person.max()) + 1
        draws = min(people, whole_option("max_samples", self.max_samples))
        limits = self._limits(draws * len(order) // people, data.matrix.shape[1])
        seeds = check_random_state(self.random_state).randint(
            1, 2**31 - 1, whole_option("n_estimators", self.n_estimators)
        )

        self.times_ = np.unique(data.time[data.event > 0])
        period = np.searchsorted(self.times_, data.time[order], side="right").astype(np.int32)
        events_left = np.cumsum(np.bincount(period, event * weight)[::-1])[::-1] / (event @ weight)
        pooled = RiskSets(data.observed).baseline_hazard(np.zeros(len(order)))
        tail = np.union1d(quantile_edges(period[event > 0], _TAIL_STEPS), len(self.times_))
        self.edges_ = [_edges(column) for column in data.matrix.T]
        bins = self._bins(data.matrix)[order]

        columns, last_bin = np.ascontiguousarray(bins.T), np.array([len(edges) for edges in self.edges_], int)
        # Weighted people are drawn by their weight. Weighing them within small leaves would bias the risks.
        mean_weight = np.bincount(person, weight) / np.bincount(person)
        chance = mean_weight / mean_weight.sum() if np.ptp(mean_weight) else None
        weight = weight / mean_weight[person]

        def times_drawn(seed: int) -> Array:
            if chance is None:
                return tree.bootstrap(person, people, draws, seed)
            return np.random.default_rng(seed).multinomial(draws, chance)[person]

        def grow(seed: int) -> dict[str, Array]:
            counts = times_drawn(seed)
            # A sample of a large cohort is gathered, so that it fits the processor's cache.
            bag = np.flatnonzero(counts) if draws < people else slice(None)
            own = np.ascontiguousarray(bins[bag].T) if draws < people else columns
            outcome = period[bag], event[bag], weight[bag] * counts[bag]
            arrays = tree.grow(own, last_bin, *outcome, events_left, pooled, tail, *limits, seed)
            # The copies free the tree's working arrays.
            grown = {
                name: array.copy() for name, array in zip(_NODE_ARRAYS + _STEP_ARRAYS, arrays, strict=True)
            }
            return grown | {"step_risk": grown["step_risk"].astype(np.float32)}

        trees = self._map(grow, seeds.tolist())
        self.bounds_ = np.cumsum(
            [(0, 0)] + [(len(one["child"]), len(one["step_risk"])) for one in trees], axis=0
        )
        self.arrays_ = {name: np.concatenate([one.pop(name) for one in trees]) for name in list(trees[0])}
        for stale in ("oob_prediction_", "oob_score_"):
            self.__dict__.pop(stale, None)
        if self.oob_score:
            self._score_out_of_bag(data, order, bins, map(times_drawn, seeds.tolist()))

    def risk_score(self, matrix: Array) -> Array:
        def add(one: dict[str, Array], leaves: Array, total: Array) -> None:
            total += one["score"][leaves]

        return self._mean_over_trees(matrix, (), add)

    def risk(self, matrix: Array, horizons: Array) -> Array:
        periods, columns = np.unique(
            np.searchsorted(self.times_, horizons, side="right"), return_inverse=True
        )

        def add(one: dict[str, Array], leaves: Array, total: Array) -> None:
            tree.add_risks(leaves, one["step_end"], one["step_period"], one["step_risk"], periods, total)

        return self._mean_over_trees(matrix, periods.shape, add)[:, columns]

    def exact_form(self) -> Trees | None:
        """The score, as trees over bin numbers. None where the score rests on several causes' forests."""
        self.require_fitted()
        if self.rivals_:
            return None
        trees = []
        for one in self._trees():
            is_leaf = one["child"] == np.arange(len(one["child"]))
            left = np.where(is_leaf, -1, one["child"])
            trees.append(
                {
                    "children_left": left,
                    "children_right": np.where(is_leaf, -1, left + 1),
                    "children_default": left,
                    "features": np.where(is_leaf, -2, one["feature"]),
                    "thresholds": one["cut"] + 0.5,
                    "values": one["score"][:, None],
                    "node_sample_weight": np.ones(len(left)),
                }
            )
        return Trees(
            {"trees": trees},
            lambda matrix: self._bins(matrix).astype(float),
            "probability",
            factor=1 / len(trees),
        )

    def get_state(self) -> dict[str, object]:
        """Without `oob_prediction_`, which has a number for each person."""
        return {name: value for name, value in super().get_state().items() if name != "oob_prediction_"}

    def _limits(self, rows: int, columns: int) -> tuple[int, int, int]:
        """The smallest leaf, the columns tried and the greatest depth."""
        leaf = max(15, math.isqrt(rows) // 3) if self.min_samples_leaf is None else self.min_samples_leaf
        if isinstance(self.max_features, str):
            named = {"sqrt": math.ceil(math.sqrt(columns)), "all": columns}
            tried = named[choice_option("max_features", self.max_features, named)]
        else:
            tried = whole_option("max_features", self.max_features)
        depth = rows if self.max_depth is None else whole_option("max_depth", self.max_depth)
        return whole_option("min_samples_leaf", leaf), tried, depth

    def _score_out_of_bag(self, data: Training, order: Array, bins: Array, bags: Iterable[Array]) -> None:
        total, trees = np.zeros((2, len(order)))
        for one, counts in zip(self._trees(), bags, strict=True):
            unseen = np.flatnonzero(counts == 0)
            total[order[unseen]] += one["score"][_leaves(one, bins[unseen])]
            trees[order[unseen]] += 1
        scored = np.flatnonzero(trees)
        self.oob_prediction_ = total / np.where(trees > 0, trees, np.nan)
        self.oob_score_ = recidia.metric("concordance")(
            data.observed.take(scored), self.oob_prediction_[scored]
        )

    def _mean_over_trees(
        self, matrix: Array, shape: tuple[int, ...], add: Callable[[dict[str, Array], Array, Array], None]
    ) -> Array:
        total, trees = np.zeros((len(matrix), *shape)), list(self._trees())

        def fill(start: int) -> None:
            rows = slice(start, start + _ROWS_AT_ONCE)
            bins = self._bins(matrix[rows])
            for one in trees:
                add(one, _leaves(one, bins), total[rows])

        self._map(fill, range(0, len(matrix), _ROWS_AT_ONCE))
        total /= len(trees)
        return total

    def _trees(self) -> Iterator[dict[str, Array]]:
        for (node, step), (next_node, next_step) in pairwise(self.bounds_.tolist()):
            nodes = {name: self.arrays_[name][node:next_node] for name in _NODE_ARRAYS}
            yield nodes | {name: self.arrays_[name][step:next_step] for name in _STEP_ARRAYS}

    def _bins(self, matrix: Array) -> Array:
        bins = np.empty(matrix.shape, dtype=np.uint8)
        for column, edges in enumerate(self.edges_):
            bins[:, column] = np.searchsorted(edges, matrix[:, column])
        return bins

    def _map(self, work: Callable[[int], _Result], items: Iterable[int]) -> list[_Result]:
        jobs = (
            1
            if self.n_jobs is None
            else effective_n_jobs(-1)
            if self.n_jobs == -1
            else whole_option("n_jobs", self.n_jobs)
        )
        if jobs == 1:
            return list(map(work, items))
        with ThreadPoolExecutor(jobs) as pool:
            return list(pool.map(work, items))


def _leaves(one: dict[str, Array], bins: Array) -> Array:
    return tree.leaves(bins, one["feature"], one["cut"], one["child"])


def _edges(column: Array) -> Array:
    """Cuts midway between neighbouring values: all of them, or else about equally many rows apart."""
    ordered = np.sort(column)
    rises = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(rises) > _MAX_EDGES:
        # Half the weight goes to distinct values, so that a column of mostly zeros keeps detail in its tail.
        position = (rises + 1) / len(ordered) + np.arange(len(rises)) / len(rises)
        wanted = np.linspace(position[0], position[-1], _MAX_EDGES)
        rises = rises[np.unique(np.searchsorted(position, wanted))]
    return np.asarray(ordered[rises] / 2 + ordered[rises + 1] / 2)
