"""The weight-of-evidence encoder."""

from typing import Self

import numpy as np
import pandas as pd
from attrs import asdict
from numpy.typing import ArrayLike
from scipy.special import logit

from recidia.api import (
    Bands,
    Columns,
    Encoder,
    Exhibit,
    Finding,
    RecidiaError,
    ReportContext,
    Y,
    as_weights,
    check_paired,
    is_survival,
    number_option,
    two_classes,
    whole_option,
)

_FEWEST_PEOPLE = 10


class WeightOfEvidence(Encoder):
    """Replaces each band of a feature by its log-odds of the event, less the log-odds of all training rows.

    Missing is a band, and thin or unseen nominal levels share one. A band with no training row gets 0.

    Parameters
    ----------
    bins
        The most bands for a feature.
    min_share
        The least share of the training rows in a band, and never under ten rows. It stops a thin level from
        handing people their own outcome.
    smoothing
        Each band counts this many more people, at the base rate.

    Examples
    --------
    >>> X = pd.DataFrame({"employed": ["no"] * 40 + ["yes"] * 40})
    >>> encoder = WeightOfEvidence().fit(X, [1] * 30 + [0] * 40 + [1] * 10)
    >>> encoder.transform(X)["employed"].round(2).unique().tolist()
    [0.85, -0.85]
    """

    def __init__(self, bins: int = 10, min_share: float = 0.05, smoothing: float = 10.0) -> None:
        self.bins = bins
        self.min_share = min_share
        self.smoothing = smoothing

    def fit(self, X: Columns, y: Y, sample_weight: ArrayLike | None = None) -> Self:
        whole_option("bins", self.bins, least=2)
        number_option("min_share", self.min_share, most=0.5, closed="both")
        number_option("smoothing", self.smoothing, closed="neither")
        frame = self.remember_columns(X)
        check_paired(X, y)
        if is_survival(y):
            raise RecidiaError(
                "`woe` takes a yes/no outcome. An experiment gives it one, at the last horizon."
            )
        event, weight = two_classes(y)[1], as_weights(sample_weight, X)
        weight = np.ones(len(event)) if weight is None else weight
        rate, least = np.average(event, weights=weight), max(_FEWEST_PEOPLE, int(self.min_share * len(event)))
        if not 0 < rate < 1:
            raise RecidiaError("The rows that have weight hold one class only, so there is nothing to learn.")
        self.terms_ = self.sources_ = self.encoded_ = self.columns_
        self.bands_, self.evidence_, self.information_ = [], [], []
        for _, values in frame.items():
            bands = Bands.of(values, self.bins, least)
            codes, size = bands.codes(values), len(bands.labels)
            events, counts = (np.bincount(codes, part, size) for part in (weight * event, weight))
            evidence = logit((events + self.smoothing * rate) / (counts + self.smoothing)) - logit(rate)
            gaps = events / events.sum() - (counts - events) / (counts - events).sum()
            self.bands_.append(asdict(bands))
            self.evidence_.append(evidence)
            self.information_.append(float(gaps @ evidence))
        return self

    def transform(self, X: Columns) -> pd.DataFrame:
        frame = self.known_columns(X)
        columns = zip(frame.items(), self.bands_, self.evidence_, strict=True)
        encoded = [evidence[Bands(**bands).codes(values)] for (_, values), bands, evidence in columns]
        return self.encoded_frame(np.column_stack(encoded), frame.index)

    def information_values(self) -> pd.Series:
        """By feature, largest first: how far apart the bands of people with and without the event lie."""
        self.require_fitted()
        values = pd.Series(
            self.information_, pd.Index(self.columns_, name="feature"), name="information_value"
        )
        return values.sort_values(ascending=False, kind="stable")

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        ranked, parts = self.information_values(), []
        for name in ranked.index:
            position = self.columns_.index(name)
            bands, evidence = Bands(**self.bands_[position]), self.evidence_[position]
            people = np.bincount(bands.codes(context.X[name]), minlength=len(evidence))
            part = {"feature": name, "band": bands.labels, "people": people, "weight_of_evidence": evidence}
            parts.append(pd.DataFrame(part)[people > 0])
        return [
            Exhibit(
                "information_values",
                "Information value of each feature",
                ranked.reset_index(),
                "How well each feature alone parts the people with the event from the others, in the training "
                "rows. 0 is not at all. In a small cohort, noise alone gives more than 0.",
            ),
            Exhibit(
                "woe",
                "Weights of evidence",
                pd.concat(parts, ignore_index=True),
                "The log-odds of the event in each band, less those of everybody. Above 0 is riskier than average.",
                people="people",
                rates=("weight_of_evidence",),
            ),
        ]
