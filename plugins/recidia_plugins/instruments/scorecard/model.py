"""The scorecard."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Self

import numpy as np
import pandas as pd
from attrs import asdict

from recidia.api import (
    Additive,
    Array,
    Bands,
    Columns,
    Exhibit,
    Finding,
    FormContext,
    Observed,
    RecidiaError,
    ReportContext,
    choice_option,
    suggest,
    whole_option,
)
from recidia_plugins.instruments.one_score import OneScore
from recidia_plugins.instruments.scorecard.answers import answers, kind_of_numbers
from recidia_plugins.instruments.scorecard.exhibits import blank_findings, card_exhibits
from recidia_plugins.instruments.scorecard.form import form_page
from recidia_plugins.instruments.scorecard.search import Search
from recidia_plugins.instruments.scorecard.steps import Step, bands_of, steps_of


class Scorecard(OneScore):
    """A few items, each a feature whose answers are worth whole points. The risk follows from their total alone.

    One card serves every horizon.

    Parameters
    ----------
    max_items
        The most items, up to 20. The card is shorter where no further item adds to it.
    max_points
        The most points for one item, up to 20.
    min_people
        The fewest training rows on either side of a change in an item's points.
    signs
        By feature, `"+"` if its points may only rise with it, or `"-"` if they may only fall.
    blanks
        `"highest"` gives a blank at least the points of any answer, so that leaving an item out never lowers a
        score. `"learned"` gives it the points that the training rows with a blank call for.
    horizons
        The times at which the mean risk is matched to the observed rate. A study passes its own.

    Examples
    --------
    >>> import recidia as rc
    >>> X, y = pd.DataFrame({"priors": [0, 1, 2, 3] * 60}), [0, 0, 1, 1] * 40 + [0] * 40 + [1] * 40
    >>> rc.model("scorecard", signs={"priors": "+"}).fit(X, y).card()
         item     answer  points
    0  priors     0 to 1       0
    1  priors  2 or more       1
    2  priors    Missing       1
    """

    former_plugins = ("recidia-scorecard",)
    state_version = 2

    def __init__(
        self,
        max_items: int = 10,
        max_points: int = 10,
        min_people: int = 10,
        signs: Mapping[str, str] | None = None,
        blanks: str = "highest",
        horizons: Sequence[float] | None = None,
    ) -> None:
        self.max_items = max_items
        self.max_points = max_points
        self.min_people = min_people
        self.signs = signs
        self.blanks = blanks
        self.horizons = horizons

    def learn(self, frame: pd.DataFrame, observed: Observed) -> None:
        most_items = whole_option("max_items", self.max_items, 1, 20)
        most_points = whole_option("max_points", self.max_points, 1, 20)
        least = whole_option("min_people", self.min_people)
        highest = choice_option("blanks", self.blanks, ("highest", "learned")) == "highest"
        signs = self._checked_signs()
        bands = [bands_of(values, least) for _, values in frame.items()]
        self.bands_ = [asdict(own) for own in bands]
        codes = self.matrix(frame)
        steps: list[Step] = []
        for feature, (name, own) in enumerate(zip(self.columns_, bands, strict=True)):
            people = np.bincount(codes[:, feature], minlength=len(own.labels))
            steps += steps_of(feature, name, own, people, least, signs.get(name), highest)
        search = Search(steps, codes, observed, highest)
        search.choose(most_items)
        self.items_ = search.whole_points(most_points)
        numeric = (feature for feature in self.items_ if bands[feature].kind == "numeric")
        self.numbers_ = {self.columns_[f]: kind_of_numbers(frame.iloc[:, f]) for f in numeric}
        total = self.points(codes).sum(axis=1)
        self.learn_line(total, observed)
        if observed.time is not None:
            self.learn_hazard(self.link(total), observed)
            self.match_rates(self.link(total), frame, observed)

    def risks(self, frame: pd.DataFrame, horizons: Array | None) -> Array:
        return self.risks_of_link(self.risk_score(frame), horizons)

    def risk_score(self, frame: pd.DataFrame) -> Array:
        return self.link(self.total(frame))

    def card(self) -> pd.DataFrame:
        """The `points` for each `answer` to each `item`."""
        self.require_fitted()
        lines = []
        for feature, by_band in self.items_.items():
            name, bands = self.columns_[feature], Bands(**self.bands_[feature])
            lines += [(name, *line) for line in answers(bands, by_band, self.numbers_.get(name, "real"))]
        return pd.DataFrame(lines, columns=["item", "answer", "points"])

    def total(self, X: Columns) -> Array:
        """Each person's points."""
        frame = self.known_columns(X)
        items = (points[self._codes(frame, feature)] for feature, points in self.items_.items())
        return sum(items, np.zeros(len(frame), dtype=int))

    def risk_of_total(self, total: Array, horizon: float | None = None) -> Array:
        """The risk at each total. With times, it is by the last horizon unless another is given."""
        horizon = max(self.fitted_horizons(), default=self.follow_up_) if horizon is None else horizon
        times = None if self.follow_up_ is None else np.array([horizon])
        return self.risks_of_link(self.link(np.atleast_1d(total)), times).reshape(np.shape(total))

    def matrix(self, X: Columns) -> Array:
        """Each person's band of each feature."""
        frame = self.known_columns(X)
        return np.array([self._codes(frame, feature) for feature in range(len(self.bands_))]).T

    def points(self, matrix: Array) -> Array:
        """(rows, features). A feature that is no item has none."""
        points = np.zeros(matrix.shape, dtype=int)
        for feature, by_band in self.items_.items():
            points[:, feature] = by_band[matrix[:, feature].astype(int)]
        return points

    def exact_form(self) -> Additive:
        unit = "log-odds" if self.follow_up_ is None else "log-hazard"
        return Additive(
            lambda matrix: self.slope_ * self.points(matrix), float(self.link(np.zeros(1))[0]), unit
        )

    def prediction_columns(self, X: Columns) -> dict[str, Array]:
        return {"points": self.total(X)}

    def trimmed(self) -> Self:
        """The same card, which asks only for its own items."""
        kept, card = list(self.items_) or [0], copy(self)
        card.columns_ = [self.columns_[feature] for feature in kept]
        card.n_features_in_, card.feature_names_in_ = len(kept), np.array(card.columns_, dtype=object)
        card.bands_ = [self.bands_[feature] for feature in kept]
        card.items_ = dict(enumerate(self.items_.values()))
        return card

    def form(self, context: FormContext) -> str:
        """One offline page, to fill in on paper or on a screen."""
        risks = context.recalibrated(self.risk_table(context.horizons))
        return form_page(self.card(), risks, context)

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        if not self.items_:
            text = (
                "The scorecard is empty, as no item beats chance in these rows. Everyone gets the same risk."
            )
            return [Finding("note", "empty_scorecard", text)]
        card = self.card()
        exhibits = card_exhibits(card, self.risk_table(context.horizons), self.total(context.X), context)
        return [*exhibits, *blank_findings(card, context)]

    def migrate_state(self, state: dict[str, object], version: int) -> dict[str, object]:
        """The first cards were for yes/no outcomes alone."""
        return {"follow_up_": None, "centre_": 0.0, "numbers_": {}} | state

    def _codes(self, frame: pd.DataFrame, feature: int) -> Array:
        return Bands(**self.bands_[feature]).codes(frame[self.columns_[feature]])

    def risk_table(self, horizons: Sequence[float]) -> Array:
        """(totals from 0, horizons)."""
        totals = np.arange(sum(points.max() for points in self.items_.values()) + 1)
        return self.risks_of_link(self.link(totals), None if self.follow_up_ is None else np.array(horizons))

    def _checked_signs(self) -> dict[str, str]:
        if not isinstance(self.signs, Mapping | None):
            raise RecidiaError(
                '`signs` must give a sign for each feature, as in { priors = "+", age = "-" }.'
            )
        signs = {str(name): sign for name, sign in (self.signs or {}).items()}
        for name in signs.keys() - set(self.columns_):
            raise RecidiaError(f"`signs` names {name!r}, which is no feature. {suggest(name, self.columns_)}")
        return {name: choice_option(f"signs.{name}", sign, ("+", "-")) for name, sign in signs.items()}
