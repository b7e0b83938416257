"""The scorecard."""

from numbers import Integral

import numpy as np
import pandas as pd
from attrs import asdict
from scipy.special import expit

from recidia.api import (
    Additive,
    Array,
    Bands,
    Classifier,
    Exhibit,
    Finding,
    RecidiaError,
    ReportContext,
    Training,
)
from recidia_scorecard.search import choose, whole_points
from recidia_scorecard.steps import Step, answers, bands_of, steps_of


class Scorecard(Classifier):
    """A few items, each a feature whose answers are worth whole points. The risk follows from their total alone.

    Parameters
    ----------
    max_items
        The most items, up to 20. The card is shorter where no further item beats chance.
    max_points
        The most points for one item, up to 20.
    min_people
        The fewest training rows on either side of a change in an item's points.
    """

    def __init__(self, max_items: int = 10, max_points: int = 10, min_people: int = 10) -> None:
        self.max_items = max_items
        self.max_points = max_points
        self.min_people = min_people

    def fit_matrix(self, frame: pd.DataFrame) -> Array:
        for option, most in {"max_items": 20, "max_points": 20, "min_people": 10**6}.items():
            if not (isinstance(value := getattr(self, option), Integral) and 1 <= int(value) <= most):
                raise RecidiaError(f"`{option}` must be a whole number from 1 to {most:,}, not {value!r}.")
        self.bands_ = [asdict(bands_of(values, self.min_people)) for _, values in frame.items()]
        return self.matrix(frame)

    def matrix(self, X: pd.DataFrame) -> Array:
        """Each person's band of each feature."""
        columns = zip(self.known_columns(X).items(), self.bands_, strict=True)
        return np.column_stack([Bands(**bands).codes(values) for (_, values), bands in columns])

    def learn(self, data: Training) -> None:
        steps: list[Step] = []
        for feature, bands in enumerate(self.bands_):
            people = np.bincount(data.matrix[:, feature], minlength=len(bands["labels"]))
            steps += steps_of(feature, Bands(**bands), people, self.min_people)
        weight = np.ones(len(data.event)) if data.weight is None else data.weight
        chosen, fit = choose(steps, data.matrix, data.event, weight, self.max_items)
        self.items_, self.intercept_, self.slope_ = whole_points(chosen, fit, self.max_points)

    def risk(self, matrix: Array) -> Array:
        return self.risk_of_total(self.points(matrix).sum(axis=1))

    def risk_of_total(self, total: Array) -> Array:
        return np.asarray(expit(self.intercept_ + self.slope_ * total))

    def points(self, matrix: Array) -> Array:
        """(rows, features). A feature that is no item has none."""
        points = np.zeros(matrix.shape, dtype=int)
        for feature, by_band in self.items_.items():
            points[:, feature] = by_band[matrix[:, feature].astype(int)]
        return points

    def card(self) -> pd.DataFrame:
        """The `points` for each `answer` to each `item`."""
        self.require_fitted()
        lines = [
            (self.columns_[feature], *line)
            for feature, by_band in self.items_.items()
            for line in answers(Bands(**self.bands_[feature]), by_band)
        ]
        return pd.DataFrame(lines, columns=["item", "answer", "points"])

    def exact_form(self) -> Additive:
        return Additive(lambda matrix: self.slope_ * self.points(matrix), self.intercept_, "log-odds")

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        if not self.items_:
            text = (
                "The scorecard is empty, as no item beats chance in these rows. Everyone gets the same risk."
            )
            return [Finding("note", "empty_scorecard", text)]
        card, total = self.card(), self.points(self.matrix(context.X)).sum(axis=1)
        totals = np.arange(card.groupby("item")["points"].max().sum() + 1)
        labels, weight = context.observed.at(max(context.horizons, default=None))
        weight = np.ones(len(total)) if weight is None else weight
        events, counts = (np.bincount(total, values, len(totals)) for values in (weight * labels, weight))
        risks = pd.DataFrame({"total": totals, "risk": self.risk_of_total(totals)})
        risks["observed"] = events / np.where(counts > 0, counts, np.nan)
        risks["people"] = np.bincount(total[weight > 0], minlength=len(totals))
        return [
            Exhibit(
                "scorecard",
                "The scorecard",
                card,
                "Take one answer for each item, add up their points, and look the total up in the next table. "
                "Items go with risk, and need not cause it.",
            ),
            Exhibit(
                "scorecard_risks",
                "From points to risk",
                risks,
                "The card's risk at each total. The observed rate is among the people that it was fitted on, "
                "so it flatters the card: judge that by the held-out results.",
                people="people",
                rates=("observed",),
            ),
        ]
