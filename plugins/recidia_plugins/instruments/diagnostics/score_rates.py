"""The observed rate at each score of an instrument, and the scores that are blank or far out."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.api import (
    Array,
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Finding,
    Item,
    RiskLevels,
    by_code,
    dots,
    each,
    horizon_names,
    in_percent,
    joined,
    joined_edges,
    legend_above,
    mostly_missing,
    panels,
    percent,
    quantile_edges,
    wrapped,
)
from recidia_plugins.instruments.diagnostics.scored import Scored, scored

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SCORES = 60
_MOST_NAMED = 5
_MANY_BLANK = 0.2
_FEWEST_TO_JUDGE_BY = 3
_BLANK = "(blank)"
_CODE = re.compile(r"-\d+|(\d)\1+\d?|\d0+")


def score_rates(context: DiagnosticContext) -> Iterator[Item]:
    rows = []
    for instrument in scored(context):
        bands = score_bands(context, instrument)
        members = {
            bands.names[code]: instrument.rows[own] for code, own in by_code(bands.codes(instrument.scores))
        }
        if len(blank := context.tested[~instrument.filled]):
            members[_BLANK] = blank
        for horizon in context.horizons:
            for name, own in members.items():
                sample = context.sample(own, horizon)
                counts = int(sample.people()), int(sample.people(sample.known))
                rows.append([instrument.candidate.label, name, horizon, *counts, *sample.rate()])
        yield from _blanks(context, instrument)
        yield from _far_out(context, instrument)
    columns = ["candidate", "score", "horizon", "people", "known", "observed", "low", "high"]
    frame = pd.DataFrame(rows, columns=columns).astype({"horizon": float})
    yield Exhibit(
        "score_rates",
        "Observed rate at each score",
        frame.drop(columns="known"),
        f"The share of people who had {context.words.event}, with 95% intervals. Rare scores are pooled.",
        _draw,
        "The observed rate at each score, as dots with intervals. It should rise from left to right.",
        people=frame["known"],
        rates=("observed", "low", "high"),
        within=("candidate", "horizon"),
        section="instrument",
    )


def score_bands(context: DiagnosticContext, instrument: Scored, most: int = _MOST_SCORES) -> RiskLevels:
    """Each score, or tenths if there are over `most`, pooled until each band holds enough people.

    No band straddles a cutoff or a level, so that two tables cannot differ by a few people.
    """
    known = context.sample(instrument.rows, context.horizon).known
    scores, person, distinct = (
        instrument.scores[known],
        context.person[instrument.rows[known]],
        instrument.distinct,
    )
    edges = distinct[1:] if len(distinct) <= most else quantile_edges(instrument.scores, 10)
    levels = instrument.levels() or RiskLevels([], [])
    fixed = np.unique([*levels.lowest, *instrument.cutoffs.values()])
    lowest = []
    for start, stop in pairwise([-np.inf, *joined_edges(fixed, scores, context.min_group, person), np.inf]):
        within, inner = (start <= scores) & (scores < stop), edges[(start < edges) & (edges < stop)]
        lowest += [start, *joined_edges(inner, scores[within], context.min_group, person[within])]
    return instrument.bands(lowest)


def far_out(scores: Array) -> Array:
    """The scores beyond a gap that is wider than the way from that gap back to the opposite quartile."""
    found: list[float] = []
    rising, quartiles = np.unique(scores), np.quantile(scores, [0.25, 0.5, 0.75])
    for sign in (1, -1):
        distinct, (quartile, median, _) = sign * rising[::sign], sign * quartiles[::sign]
        inside, gaps = distinct[:-1], np.diff(distinct)
        passed = np.arange(len(gaps)) - np.searchsorted(distinct, quartile)
        wide = (inside >= median) & (passed >= _FEWEST_TO_JUDGE_BY - 1) & (gaps > inside - quartile)
        found += (sign * distinct[wide.argmax() + 1 :]).tolist() if wide.any() else []
    return np.sort(found)


def _far_out(context: DiagnosticContext, instrument: Scored) -> Iterator[Finding]:
    if len(odd := far_out(instrument.scores)):
        told = [*dict.fromkeys(_told(instrument, score, context.min_group) for score in odd[:_MOST_NAMED])]
        names = joined(told + ["others"] * (len(odd) > _MOST_NAMED))
        rows = np.isin(instrument.scores, odd).sum()
        held = f"{rows:,}" if rows >= context.min_group else f"fewer than {context.min_group}"
        text = (
            f"In {held} rows, {instrument.column!r} holds {names}, far outside its other scores. They are counted as "
            "real scores, and can distort its figures. If they are codes for no answer, list them under `missing`."
        )
        yield Finding("caution", "far_out_scores", text)


def _told(instrument: Scored, score: float, min_group: int) -> str:
    """A rare score may be someone's real one, so it is rounded unless it looks like a code, such as −9 or 999."""
    name, common = instrument.named(score), np.count_nonzero(instrument.scores == score) >= min_group
    return name if common or _CODE.fullmatch(name) else f"about {float(f'{score:.1g}'):.10g}"


def _blanks(context: DiagnosticContext, instrument: Scored) -> Iterator[Finding | Conclusion]:
    filled = instrument.filled
    if (share := 1 - filled.mean()) >= _MANY_BLANK:
        yield mostly_missing(instrument.column, filled, context.data.observed.event[context.tested])
        who = context.words.called(instrument.candidate.label)
        text = (
            f"There is no score from {who} for {percent(share)} of the people, who may differ from the rest."
        )
        yield Conclusion("instrument", text)
    elif share:
        text = (
            f"The instrument {instrument.column!r} is blank in {(~filled).sum():,} rows. Its discrimination, levels "
            "and cutoffs are judged without them. Where a risk is needed, they get their own observed rate."
        )
        yield Finding("note", "blank_scores", text)


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    instruments = each(frame.rename(columns={"observed": "estimate"}), "candidate")
    for axes, own in zip(panels(figure, len(instruments), 1, (6.4, 3.4)), instruments, strict=True):
        horizons, scores = (
            each(own.assign(name=horizon_names(own, "Within ")), "horizon"),
            own["score"].unique(),
        )
        for number, rows in enumerate(horizons):
            offset = 0.5 * ((number + 0.5) / len(horizons) - 0.5)
            dots(axes, np.arange(len(rows)) + offset, rows, number, rows["name"].iloc[0])
        ticks = np.arange(len(scores))[:: -(1 + (len(scores) - 1) // 20)]
        slanted = sum(len(scores[tick]) + 2 for tick in ticks) > 70
        axes.set_xticks(
            ticks, scores[ticks], parse_math=False, rotation=35 * slanted, ha="right" if slanted else "center"
        )
        axes.set(xlabel="Score", ylabel="Observed rate", ylim=(0, None), xlim=(-0.6, len(scores) - 0.4))
        axes.set_title(wrapped(own["candidate"].iloc[0], 70) if len(instruments) > 1 else "")
        in_percent(axes.yaxis)
    legend_above(figure)
