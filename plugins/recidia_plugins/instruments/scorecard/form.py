"""A scorecard as one offline page."""

from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined

from recidia.api import Array, FormContext, RecidiaError, RiskLevels, percent


class Total(NamedTuple):
    """What the form says of one total. `rate` is that of its level."""

    points: int
    risks: list[str]
    level: str
    rate: str


def form_page(card: pd.DataFrame, risks: Array, context: FormContext) -> str:
    """`risks` is (totals from 0, horizons). The page looks these up, so it cannot differ from `predict`."""
    if card.empty:
        raise RecidiaError(
            "This scorecard has no items, as none beat chance, so there is no form to fill in."
        )
    levels = context.levels or RiskLevels([], [])
    names, rates = [*levels.names, ""], dict(enumerate(map(_rate, levels.rates)))
    totals = [
        Total(points, [percent(risk) for risk in row], names[code], rates.get(code, ""))
        for points, (row, code) in enumerate(zip(risks, levels.codes(risks[:, -1]), strict=True))
    ]
    items = [
        (item, context.labels.get(str(item), str(item).replace("_", " ")), lines[["answer", "points"]].values)
        for item, lines in card.groupby("item", sort=False)
    ]
    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = templates.from_string(files(__package__).joinpath("form.html").read_text(encoding="utf-8"))
    return template.render(
        context=context,
        items=items,
        totals=totals,
        rated=any(total.rate for total in totals),
        levels=list(_levels(totals)),
        times=[_within(horizon, context.unit or "") for horizon in context.horizons] or [""],
    )


def _within(horizon: float, unit: str) -> str:
    return f" within {horizon:g} {unit.removesuffix('s') if horizon == 1 else unit}".rstrip()


def _rate(figures: list[float]) -> str:
    return "" if np.isnan(figures).any() else "{} ({} to {})".format(*map(percent, figures))


def _levels(totals: list[Total]) -> Iterator[tuple[str, str, str]]:
    """Each level that a total can reach: its name, its points and its rate."""
    for level in dict.fromkeys(total.level for total in totals if total.level):
        own = [total for total in totals if total.level == level]
        yield level, " to ".join(dict.fromkeys([str(own[0].points), str(own[-1].points)])), own[0].rate
