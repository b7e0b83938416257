"""interpret fits the model. It is kept as look-up tables, so it is saved without pickle."""

import warnings
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import asdict
from scipy.special import expit

from recidia.api import (
    Additive,
    Array,
    Bands,
    Classifier,
    Columns,
    Exhibit,
    Finding,
    ReportContext,
    Training,
    stratified_holdout,
    whole_option,
)
from recidia_ebm.shapes import shape_exhibits

if TYPE_CHECKING:
    from interpret.glassbox import ExplainableBoostingClassifier

_LIMITS = {"interactions": (0, 100), "max_bins": (2, 256), "min_people": (1, 10**6), "outer_bags": (1, 100)}
_HELD_OUT = 0.15


class Ebm(Classifier):
    """Log-odds as a sum of one step function for each feature, fitted by cyclic boosting.

    Parameters
    ----------
    interactions
        How many pairs of features get a term too. With none, the shape plots are the whole model and its
        Shapley values are exact.
    max_bins, min_people
        The most steps of a shape, and the fewest training rows in one.
    outer_bags
        How many fits are averaged. Each stops early, on 15% of the people.
    learning_rate
        The size of a boosting step.

    Examples
    --------
    >>> priors = np.arange(200)[:, None] % 10
    >>> Ebm(outer_bags=1, random_state=0).fit(priors, priors[:, 0] > 5).predict([[1], [9]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        interactions: int = 0,
        max_bins: int = 32,
        min_people: int = 10,
        outer_bags: int = 8,
        learning_rate: float = 0.015,
        n_jobs: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.interactions = interactions
        self.max_bins = max_bins
        self.min_people = min_people
        self.outer_bags = outer_bags
        self.learning_rate = learning_rate
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit_matrix(self, frame: pd.DataFrame) -> Array:
        for option, (least, most) in _LIMITS.items():
            whole_option(option, self.get_params()[option], least, most)
        self.bands_ = [
            asdict(Bands.of(values, self.max_bins, self.min_people)) for _, values in frame.items()
        ]
        return self.matrix(frame)

    def matrix(self, X: Columns) -> Array:
        """Each person's band of each feature."""
        columns = zip(self.known_columns(X).items(), self.bands_, strict=True)
        return np.column_stack([Bands(**bands).codes(values) for (_, values), bands in columns])

    def learn(self, data: Training) -> None:
        booster, sizes = self.booster(data), self._sizes()
        self.intercept_ = float(booster.intercept_[0])
        self.terms_, self.tables_ = [list(term) for term in booster.term_features_], []
        # Every band of every feature at once, and then every pair of bands for each pair of features.
        shapes = booster.eval_terms(self.with_gaps(np.minimum(np.arange(sizes.max())[:, None], sizes - 1)))
        for number, term in enumerate(self.terms_):
            scores = shapes[: sizes[term[0]], number]
            if len(term) > 1:
                grid = np.zeros((sizes[term].prod(), len(sizes)))
                grid[:, term] = np.indices(sizes[term].tolist()).reshape(len(term), -1).T
                scores = booster.eval_terms(self.with_gaps(grid))[:, number]
            self.tables_.append(scores.reshape(sizes[term]))

    def booster(self, data: Training) -> "ExplainableBoostingClassifier":
        """interpret's own model, fitted on the bands."""
        from interpret.glassbox import ExplainableBoostingClassifier

        # Bags of our own, as interpret's would part one person's rows.
        bags = np.ones((len(data.event), self.outer_bags), dtype=np.int8)
        for bag, seed in zip(
            bags.T, np.random.default_rng(self.random_state).spawn(self.outer_bags), strict=True
        ):
            bag[stratified_holdout(data.event, data.groups, _HELD_OUT, seed)[1]] = -1
        kinds = ["nominal" if bands["kind"] == "nominal" else "continuous" for bands in self.bands_]
        booster = ExplainableBoostingClassifier(
            feature_types=kinds,
            interactions=self.interactions,
            outer_bags=self.outer_bags,
            learning_rate=self.learning_rate,
            n_jobs=self.n_jobs or 1,
            random_state=self.random_state,
        )
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "Missing values detected"
            )  # its plots hide them, and ours do not
            return booster.fit(self.with_gaps(data.matrix), data.event, data.weight, bags)

    def with_gaps(self, matrix: Array) -> Array:
        """The missing band as NaN, which interpret keeps apart from the ordered ones."""
        return np.where(matrix == self._sizes() - 1, np.nan, matrix)

    def scores(self, matrix: Array) -> Array:
        """Log-odds, as (rows, terms)."""
        codes = matrix.astype(int).T
        terms = zip(self.terms_, self.tables_, strict=True)
        return np.column_stack([table[tuple(codes[term])] for term, table in terms])

    def risk(self, matrix: Array) -> Array:
        return np.asarray(expit(self.intercept_ + self.scores(matrix).sum(axis=1)))

    def exact_form(self) -> Additive | None:
        is_additive = self.terms_ == [[feature] for feature in range(len(self.bands_))]
        return Additive(self.scores, self.intercept_, "log-odds") if is_additive else None

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        return shape_exhibits(self, context)

    def _sizes(self) -> Array:
        return np.array([len(bands["labels"]) for bands in self.bands_])
