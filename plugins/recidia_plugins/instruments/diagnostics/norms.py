"""An instrument's calibration: the risks that its norms or its probabilities state, against what happened."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import evolve

from recidia.api import (
    FIGURES,
    HEADING,
    Array,
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Finding,
    Item,
    RecidiaError,
    RiskLevels,
    divided,
    estimate_cells,
    forest_plot,
    group_names,
    joined,
    percent,
)
from recidia_plugins.instruments.diagnostics.level_rates import level_rates, pooled_levels
from recidia_plugins.instruments.diagnostics.score_rates import score_bands
from recidia_plugins.instruments.diagnostics.scored import KEYS, Scored, scored
from recidia_plugins.instruments.score import Score

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALL = "all"
_DESCRIBING = ["people", "observed", "expected", *FIGURES]
_CLOSE_ENOUGH = 0.1


def norms(context: DiagnosticContext) -> Iterator[Item]:
    tables = []
    for instrument in scored(context):
        who = context.words.called(instrument.candidate.label)
        try:
            risk = (
                instrument.model.published_risks(instrument.X)
                if isinstance(instrument.model, Score)
                else None
            )
        except RecidiaError as error:
            yield Finding(
                "caution", "bad_norms", f"The norms of {instrument.column!r} cannot be tested. {error}"
            )
            continue
        if risk is None:
            if not context.evaluation.external:
                text = f"No norms were given for {who}, so the study cannot say whether its stated risks are right."
                yield Conclusion("instrument", text)
            continue
        if (missed := np.isnan(risk)).any():
            yield _missed(instrument, missed)
            instrument = evolve(instrument, rows=instrument.rows[~missed], scores=instrument.scores[~missed])
        if not missed.all():
            tables.append(_table(context, instrument, risk[~missed]))
    if not tables:
        return
    frame = pd.concat(tables, ignore_index=True)
    exhibit = Exhibit(
        "norms",
        "The stated risks against what happened",
        frame[[*KEYS, "level", *_DESCRIBING]].astype({"people": "Int64"}),
        "The expected rate is the mean of the risks that the instrument itself states. Where expected ÷ observed is "
        "above 1, it overstates the risk. The 95% interval follows from that of the observed rate.",
        _draw,
        "Expected ÷ observed for each level and group, as dots with intervals beside a line at 1.",
        people=frame["denominator"],
        rates=tuple(_DESCRIBING),
        printed=True,
        section="calibration",
        view=_view,
    )
    yield exhibit
    for label, own in context.published(exhibit).groupby("candidate", sort=False):
        yield from _judged(context, context.words.called(str(label)), own)


def _missed(instrument: Scored, missed: Array) -> Finding:
    levels, scores = instrument.levels(), np.unique(instrument.scores[missed])
    names = levels.names_of(scores) if levels else [None] * len(scores)
    lacking = dict.fromkeys(
        f"{instrument.named(s)}" + f" ({name})" * bool(name) for s, name in zip(scores, names, strict=True)
    )
    text = (
        f"The `norms` of {instrument.column!r} give no risk for the score{'s' * (len(lacking) > 1)} {joined(lacking)}. "
        "Those people are left out of the comparison with the norms. Give a risk for every level, or for every score."
    )
    return Finding("caution", "norms_incomplete", text)


def _table(context: DiagnosticContext, instrument: Scored, risk: Array) -> pd.DataFrame:
    rows, scores, own = instrument.rows, instrument.scores, instrument.levels()
    levels = pooled_levels(context, rows, scores, own) if own else score_bands(context, instrument)
    horizon = None if context.horizon is None else instrument.options.horizon or context.horizon
    parts = [
        level_rates(context, rows, scores, each, [horizon], risk)
        for each in (levels, RiskLevels([ALL], [-np.inf]))
    ]
    frame = pd.concat(parts, ignore_index=True).rename(columns={"estimate": "observed"})
    frame[FIGURES] = divided(frame[["expected"]].to_numpy(), frame[["observed", "high", "low"]].to_numpy())
    order = frame.groupby(["column", "group"], sort=False).ngroup().argsort(kind="stable")
    return frame.iloc[order].assign(candidate=instrument.candidate.label)


def _judged(context: DiagnosticContext, who: str, frame: pd.DataFrame) -> Iterator[Finding | Conclusion]:
    totals = frame[frame["level"] == ALL]
    overall, event = totals.iloc[0], context.words.event + context.words.by(frame["horizon"].iloc[0])
    if pd.isna(overall["observed"]):
        text = f"Too few people are known to have had {event}, or not, to test the norms. Check the model's `horizon`."
        yield Finding("caution", "bad_norms", text)
        return
    off = ((frame["low"] > 1) | (frame["high"] < 1)) & ~((frame["estimate"] - 1).abs() <= _CLOSE_ENOUGH)

    def in_words(row: pd.Series) -> str:
        return f"{percent(row['expected'])} were expected to have {event}, and {percent(row['observed'])} did"

    def direction(row: pd.Series) -> str:
        return "too high" if row["expected"] > row["observed"] else "too low"

    standing = direction(overall) if off[overall.name] else "about right overall"
    if not off[overall.name] and abs(overall["estimate"] - 1) > _CLOSE_ENOUGH:
        standing = "not clearly wrong overall"
    text = f"The risks that {who} states are {standing}: {in_words(overall)}."
    yield Conclusion("instrument", text)
    lines = []
    for _, row in frame[off & ((frame["level"] == ALL) != (frame["column"] == ""))].iterrows():
        whom = (
            f"By {context.words.column(row['column'])}, for {row['group']!r}"
            if row["column"]
            else f"For the level {row['level']!r}"
        )
        lines.append(f"{whom} they are {direction(row)}: {in_words(row)}.")
    if off[overall.name] or lines:
        more = [f"The table has {len(lines) - 4} more."] * (len(lines) > 4)
        yield Finding(
            "caution" if off[overall.name] else "note", "miscalibrated", "\n".join([text, *lines[:4], *more])
        )


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    several = frame["candidate"].nunique() > 1
    columns = {
        HEADING: (frame["candidate"] + ". " if several else "") + group_names(frame),
        "Level": frame["level"].replace(ALL, "All"),
        "People": frame["people"],
        "Expected": frame["expected"].map("{:.1%}".format, na_action="ignore"),
        "Observed": frame["observed"].map("{:.1%}".format, na_action="ignore"),
        "Expected ÷ observed": estimate_cells(frame, "observed_expected"),
    }
    return pd.DataFrame(columns)


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    shown = frame[(frame["level"] == ALL) | (frame["column"] == "")]
    names = group_names(shown).where(shown["level"] == ALL, "Level: " + shown["level"])
    forest_plot(
        figure, shown.assign(name=names), "name", series="candidate", ratio=True, axis="Expected ÷ observed"
    )
