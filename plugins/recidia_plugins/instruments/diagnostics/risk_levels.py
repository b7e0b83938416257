"""The norm table: how many people each risk level holds, and how often they had the event."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from recidia.api import (
    FIGURES,
    HEADING,
    Array,
    Candidate,
    Cell,
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Finding,
    Item,
    RecidiaError,
    RiskLevels,
    at_last_horizon,
    divided,
    dots,
    each,
    estimate_cells,
    in_percent,
    legends_below,
    panels,
    percent,
    risks_to_judge,
    study_levels,
    wrapped,
)
from recidia_plugins.instruments.diagnostics.level_rates import (
    crossed_note,
    headings,
    level_rates,
    pooled_levels,
    uncrossed,
)
from recidia_plugins.instruments.diagnostics.scored import KEYS, everyones, scored
from recidia_plugins.instruments.score import Score
from recidia_plugins.instruments.scorecard.model import Scorecard

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DESCRIBING = ["people", "share", "percentile", "risk_ratio", *FIGURES]
_MOST_PANELS = 6
_MOST_GROUPS = 8


class Levelled(NamedTuple):
    """A candidate's levels, the scores or risks that put `rows` in them, and each level's lowest score in words."""

    levels: RiskLevels
    rows: Array
    values: Array
    lowest_scores: dict[float, str]


def risk_levels(context: DiagnosticContext) -> Iterator[Item]:
    chosen: dict[Candidate, Levelled] = {}
    yield from _instruments_levels(context, chosen)
    yield from _studys_levels(context, chosen)
    tables = []
    for candidate, (levels, rows, values, lowest_scores) in chosen.items():
        shown = pooled_levels(context, rows, values, levels)
        for name in set(shown.names) - set(levels.names):
            text = (
                f"The levels {name} are shown as one, as one of them holds under {context.min_group} people."
            )
            yield Finding("note", "small_level", text)
        rates = level_rates(context, rows, values, shown, context.horizons)
        rates["candidate"], rates["from_score"] = candidate.label, rates["from"].map(lowest_scores)
        tables += [_with_ranks(own) for _, own in rates.groupby(KEYS, sort=False, dropna=False)]
    if not tables:
        return
    frame = pd.concat(tables, ignore_index=True)
    exhibit = Exhibit(
        "risk_levels",
        "Risk levels",
        frame[[*KEYS, "level", "from", "from_score", *_DESCRIBING]].astype({"people": "Int64"}),
        f"The share of each level who had {context.words.event}{context.words.by(context.horizon)}, with 95% "
        "intervals. The percentile is that of the level's middle person. The risk ratio is against the level that "
        "holds the median person. A model's levels are judged on its held-out predictions."
        + crossed_note(frame, "risk_levels"),
        _draw,
        "The observed rate in each level, for everyone and by group. It should rise, and be alike for all groups.",
        people=frame["denominator"],
        rates=tuple(_DESCRIBING),
        printed=True,
        section="levels",
        view=_view,
    )
    yield exhibit
    for label, own in everyones(context.published(exhibit)).groupby("candidate", sort=False):
        yield from _judged(context, context.words.called(str(label)), own.dropna(subset="estimate"))


def _instruments_levels(context: DiagnosticContext, chosen: dict[Candidate, Levelled]) -> Iterator[Finding]:
    for instrument in scored(context):
        try:
            levels = instrument.model.instrument_levels() if isinstance(instrument.model, Score) else None
        except RecidiaError as error:
            yield Finding("caution", "bad_risk_levels", f"{error} Until then, there is no table of levels.")
            continue
        if levels is None:
            continue
        inside = instrument.scores >= levels.lowest[0]
        if not inside.all():
            text = (
                f"Some scores of {instrument.column!r} lie below {levels.lowest[0]:g}, where its lowest level starts, "
                "so those people have no level. Start the lowest of its `risk_levels` lower."
            )
            yield Finding("caution", "bad_risk_levels", text)
        rows = instrument.rows if inside.all() else instrument.rows[inside]
        names = {lowest: instrument.named(lowest) for lowest in levels.lowest}
        if inside.any():
            chosen[instrument.candidate] = Levelled(levels, rows, instrument.scores[inside], names)


def _studys_levels(context: DiagnosticContext, chosen: dict[Candidate, Levelled]) -> Iterator[Finding]:
    asked, candidate = context.settings.risk_levels, context.selected
    levels = study_levels(context.evaluation, context.fits, candidate)
    if isinstance(asked, int) and (found := len(levels.names) if levels else 0) < asked:
        text = (
            f"{f'Only {found}' if found else 'No'} risk levels are proposed, in place of {asked}. More would hold too "
            "few people each, or their rates would not rise from one to the next."
        )
        yield Finding("caution", "fewer_levels", text)
    if levels:
        _, risk = risks_to_judge(context.evaluation, context.fits, candidate)
        chosen[candidate] = Levelled(levels, context.tested, risk, _lowest_scores(context, candidate, levels))


def _lowest_scores(context: DiagnosticContext, candidate: Candidate, levels: RiskLevels) -> dict[float, str]:
    """For an instrument or a card, whose users need levels of risk as levels of points."""
    own = next((instrument for instrument in scored(context) if instrument.candidate is candidate), None)
    predictor = context.fits.predictor(candidate) if candidate.transparency == 3 else None
    if own and predictor:
        scores, first = np.unique(own.scores, return_index=True)
        names, risk = list(map(own.named, scores)), predictor.risk(own.X.iloc[first])[:, -1]
    elif predictor and isinstance(predictor.model, Scorecard):
        risk = predictor.model.risk_table(predictor.horizons)[:, -1]
        names = list(map(str, range(len(risk))))
    else:
        return {}
    codes, starts = np.unique(levels.codes(risk), return_index=True)
    return {levels.lowest[code]: names[start] for code, start in zip(codes, starts, strict=True)}


def _with_ranks(rates: pd.DataFrame) -> pd.DataFrame:
    """For one group's levels. Nothing is derived from a level whose own figures are withheld."""
    share, withheld = divided(rates["weight"].to_numpy(), rates["weight"].sum()), rates["denominator"] == 0
    rate, up_to = rates["estimate"].mask(withheld), np.cumsum(share)
    percentile = np.nan if (withheld & (share > 0)).any() else 100 * (up_to - share / 2)
    median = rate.iloc[int(np.argmax(up_to >= 0.5 - 1e-12))]
    return rates.assign(share=share, percentile=percentile, risk_ratio=divided(rate.to_numpy(), median))


def _judged(context: DiagnosticContext, who: str, rates: pd.DataFrame) -> Iterator[Finding | Conclusion]:
    levels, event = list(rates[["level", "estimate"]].itertuples(index=False)), context.words.event
    for name in rates["level"][rates["estimate"] == 0]:
        text = f"Nobody in the level {name!r} of {who} had {event}. Its true rate may be as high as its interval shows."
        yield Finding("note", "level_without_events", text)
    falls = [(lower, higher) for lower, higher in pairwise(levels) if higher[1] <= lower[1]]
    for (lower, lower_rate), (higher, rate) in falls:
        text = (
            f"The levels of {who} do not rise: {percent(rate)} of those in {higher!r} had {event}, against "
            f"{percent(lower_rate)} in {lower!r}. Consider joining the two, or moving the cut between them."
        )
        yield Finding("caution", "levels_not_rising", text)
    if len(levels) > 1:
        (lowest, least), (highest, most) = levels[0], levels[-1]
        yield Conclusion(
            "instrument",
            f"In the lowest level of {who} ({lowest}), {percent(least)} had {event}, and in the highest ({highest}), "
            f"{percent(most)}. The rate {'does not rise' if falls else 'rises'} with every level.",
        )


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    frame = at_last_horizon(uncrossed(frame))
    columns = {
        HEADING: headings(frame),
        "Level": frame["level"],
        "From": frame["from_score"].fillna(frame["from"].map(lambda risk: f"{100 * risk:g}%")),
        "People": frame["people"],
        "Share": frame["share"].map(lambda share: Cell(percent(share)), na_action="ignore"),
        "Percentile": frame["percentile"].round(),
        "Observed rate": estimate_cells(frame, "observed_rate"),
        "Risk ratio": frame["risk_ratio"].round(2),
    }
    return pd.DataFrame(columns)


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    frame = at_last_horizon(uncrossed(frame))
    every = [rows for _, rows in frame.groupby(["candidate", "column"], sort=False)]
    parts = [rows for rows in every if rows["group"].nunique() <= _MOST_GROUPS][:_MOST_PANELS]
    if len(parts) < len(every):
        figure.supxlabel("There is no room for the rest, which the table holds.")
    size = (3.5, 3.0) if len(parts) > 1 else (5.5, 3.2)
    for axes, part in zip(panels(figure, len(parts), 2, size, sharey=True), parts, strict=True):
        groups, names = each(part, "group"), part["level"].unique()
        for number, rows in enumerate(groups):
            offset = 0.4 * ((number + 0.5) / len(groups) - 0.5)
            dots(axes, np.arange(len(rows)) + offset, rows, number, rows["group"].iloc[0], linked=True)
        axes.set_xticks(
            range(len(names)), [wrapped(name, 40 // len(names)) for name in names], parse_math=False
        )
        candidate = f"{part['candidate'].iloc[0]}: " * (frame["candidate"].nunique() > 1)
        axes.set_title(wrapped(candidate + (part["column"].iloc[0] or "Everyone"), 38))
        axes.set(ylabel="Observed rate", xlim=(-0.5, len(names) - 0.5))
        in_percent(axes.yaxis)
    figure.axes[0].set_ylim(bottom=0)
    legends_below(figure)
