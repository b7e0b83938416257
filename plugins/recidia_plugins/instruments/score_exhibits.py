"""An instrument's part of the report: the observed rate at each score, and how often it is blank."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from recidia.api import SERIES, Array, Exhibit, Finding, NoFollowUpError, Observed, ReportContext

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SCORES = 60
BANDS = 10
SERIOUS_BLANK_SHARE = 0.2
_BLANK = "(blank)"


def score_items(
    column: str, values: Array, names: dict[float, Any] | None, context: ReportContext
) -> list[Exhibit | Finding]:
    rows = [
        {"score": label, "horizon": np.nan if horizon is None else horizon, "people": len(members)}
        | _observed_rate(context.observed.take(members), horizon)
        for horizon in context.horizons or (None,)
        for label, members in _by_score(values, names).items()
    ]
    censored = " Rates are one minus Kaplan-Meier." if context.horizons else ""
    exhibit = Exhibit(
        "score_rates",
        f"Observed rate at each score of {column}",
        pd.DataFrame(rows),
        f"The share of the training rows at each score who had the event, with 95% intervals.{censored}",
        draw=partial(_draw, column),
        alt="The observed event rate at each score, as dots with intervals. It should rise from left to right.",
        people="people",
        rates=("observed", "low", "high"),
    )
    return [exhibit, *_blanks(column, np.isnan(values))]


def _by_score(values: Array, names: dict[float, Any] | None) -> dict[str, Array]:
    """The rows at each score, or in each tenth where there are many scores."""
    blank = np.isnan(values)
    tops = np.unique(values[~blank])
    if names is not None:
        labels = [str(names[top]) for top in tops]
    elif len(tops) <= MOST_SCORES:
        labels = [f"{top:.10g}" for top in tops]
    else:
        edges = np.quantile(values[~blank], np.arange(1, BANDS) / BANDS)
        edges = np.unique([float(f"{edge:.4g}") for edge in edges])
        labels, tops = (
            [*(f"up to {edge:g}" for edge in edges), f"over {edges[-1]:g}"],
            np.append(edges, np.inf),
        )
    band = np.searchsorted(tops, values)  # NaN sorts last
    members = {label: np.flatnonzero(band == place) for place, label in enumerate([*labels, _BLANK])}
    return {label: rows for label, rows in members.items() if len(rows)}


def _observed_rate(observed: Observed, horizon: float | None) -> dict[str, float]:
    """With Wilson's interval, on the number of people that the censoring weights are worth."""
    try:
        labels, weights = observed.at(horizon)
    except NoFollowUpError:
        return dict.fromkeys(("observed", "low", "high"), np.nan)
    rate = float(np.average(labels, weights=weights))
    people = len(labels) if weights is None else weights.sum() ** 2 / (weights @ weights)
    pull = ndtri(0.975) ** 2 / people
    middle, margin = rate + pull / 2, np.sqrt(pull * (rate * (1 - rate) + pull / 4))
    return {
        "observed": rate,
        "low": max(0, middle - margin) / (1 + pull),
        "high": min(1, (middle + margin) / (1 + pull)),
    }


def _blanks(column: str, blank: Array) -> list[Finding]:
    if not blank.any():
        return []
    rule = "They all get the event rate of the rows without a score"
    way_out = f'To validate it on those who were scored, add `where = ["`{column}` is not missing"]`.'
    if blank.mean() < SERIOUS_BLANK_SHARE:
        return [
            Finding(
                "note",
                "blank_scores",
                f"The instrument {column!r} is blank in {blank.sum():,} rows. {rule}. {way_out}",
            )
        ]
    text = (
        f"The instrument {column!r} is filled in for only {1 - blank.mean():.0%} of the rows. The other "
        f"{blank.sum():,} rows all get one risk, so the figures for it do not show how well it predicts. {way_out}"
    )
    return [Finding("serious", "mostly_missing", text)]


def _draw(column: str, frame: pd.DataFrame, figure: "Figure") -> None:
    figure.set_size_inches(6.4, 3.8)
    figure.set_layout_engine("constrained")
    axes, scores = figure.subplots(), frame["score"].unique().tolist()
    horizons = frame.groupby("horizon", dropna=False)
    for index, (horizon, rows) in enumerate(horizons):
        places = np.arange(len(rows)) + 0.5 * ((index + 0.5) / horizons.ngroups - 0.5)
        colour = SERIES[index % len(SERIES)]
        axes.vlines(places, rows["low"], rows["high"], color=colour, linewidth=1)
        axes.plot(places, rows["observed"], "o", color=colour, markersize=5, label=f"By {horizon:g}")
    step = 1 + (len(scores) - 1) // 20
    ticks = list(range(len(scores)))[::-step]
    slant: dict[str, Any] = (
        {"rotation": 35, "ha": "right"} if sum(len(scores[tick]) + 1 for tick in ticks) > 55 else {}
    )
    axes.set_xticks(ticks, [scores[tick] for tick in ticks], parse_math=False, **slant)
    axes.set_xlabel(column, parse_math=False)
    axes.set(ylabel="Observed rate", ylim=(0, None), xlim=(-0.6, len(scores) - 0.4))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.4g}%")
    if frame["horizon"].notna().any():
        axes.legend(frameon=False)
