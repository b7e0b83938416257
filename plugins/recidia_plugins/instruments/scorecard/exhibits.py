"""A scorecard's part of the report."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recidia.api import Array, Exhibit, Finding, ReportContext, divided, percent
from recidia_plugins.instruments.scorecard.answers import BLANK

_MANY_BLANK = 0.05


def card_exhibits(card: pd.DataFrame, risks: Array, total: Array, context: ReportContext) -> list[Exhibit]:
    """`risks` is (totals from 0, horizons), and `total` holds each training row's."""
    tables = []
    for horizon, risk in zip(context.horizons or (None,), risks.T, strict=True):
        labels, weights = context.observed.at(horizon)
        weights = np.ones(len(total)) if weights is None else weights
        events, known = (np.bincount(total, values, len(risk)) for values in (weights * labels, weights))
        columns = {"total": np.arange(len(risk)), "horizon": horizon or np.nan, "risk": risk}
        people = np.bincount(total[weights > 0], minlength=len(risk))
        tables.append(pd.DataFrame(columns).assign(observed=divided(events, known), people=people))
    return [
        Exhibit(
            "scorecard",
            "The scorecard",
            card,
            "Take one answer for each item, add up their points, and look the total up in the next table. "
            "Items go with risk, and need not cause it.",
            folded=False,
        ),
        Exhibit(
            "scorecard_risks",
            "From points to risk",
            pd.concat(tables, ignore_index=True).dropna(axis=1, how="all"),
            "The card's risk at each total. The observed rate is among the people that it was fitted on, "
            "so it flatters the card: judge that by the held-out results.",
            people="people",
            rates=("observed",),
        ),
    ]


def blank_findings(card: pd.DataFrame, context: ReportContext) -> Iterator[Finding]:
    """Points for a blank are points for whoever tends to have one."""
    for item, points in card[(card["answer"] == BLANK) & (card["points"] > 0)][["item", "points"]].values:
        if (share := context.X[item].isna().mean()) >= _MANY_BLANK:
            text = (
                f"The scorecard's item {item!r} is blank for {percent(share)} of the people, who get {points} "
                f"point{'s' * (points > 1)} for it. Check who they are: the card scores them for the blank."
            )
            yield Finding("caution", "blank_item", text)
