"""An instrument's calibration: the risks that its norms or its probabilities state, against what happened."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import evolve
from scipy.special import ndtr

from recidia.api import (
    FIGURES,
    HEADING,
    Array,
    Cell,
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Finding,
    Item,
    RecidiaError,
    RiskLevels,
    Z,
    divided,
    estimate_cells,
    forest_plot,
    group_names,
    holm,
    joined,
    percent,
)
from recidia_plugins.instruments.diagnostics.level_rates import (
    crossed_note,
    headings,
    level_rates,
    pooled_levels,
    uncrossed,
)
from recidia_plugins.instruments.diagnostics.score_rates import score_bands
from recidia_plugins.instruments.diagnostics.scored import KEYS, Scored, scored
from recidia_plugins.instruments.score import Score

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALL = "all"
_DESCRIBING = ["people", "observed", "expected", *FIGURES]
_CLOSE_ENOUGH = 0.1
_MOST_NAMED = 4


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
        "above 1, it overstates the risk. The 95% interval follows from that of the observed rate."
        + crossed_note(frame, "norms"),
        _draw,
        "Expected ÷ observed for each level and group, as dots with intervals beside a line at 1.",
        people=frame["denominator"],
        rates=tuple(_DESCRIBING),
        printed=True,
        section="calibration",
        view=_view,
    )
    yield exhibit
    table = context.published(exhibit)
    for instrument in scored(context):
        if len(own := table[table["candidate"] == instrument.candidate.label]):
            yield from _judged(context, instrument, own)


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


def _judged(
    context: DiagnosticContext, instrument: Scored, frame: pd.DataFrame
) -> Iterator[Finding | Conclusion]:
    """Everyone's total is judged alone. Their levels, and the groups' totals, are judged as one family."""
    words, whole = context.words, frame["level"] == ALL
    overall, event = frame[whole].iloc[0], words.event + words.by(float(frame["horizon"].iloc[0]))
    if pd.isna(overall["observed"]):
        text = "Too few people have a known outcome to test the norms. Check the instrument's `horizon`."
        yield Finding("caution", "bad_norms", text)
        return

    def stated(row: pd.Series, standing: str = "") -> str:
        standing = standing or ("too high" if row["expected"] > row["observed"] else "too low")
        expected, observed = percent(row["expected"]), percent(row["observed"])
        return f"{standing}: {expected} were expected to have {event}, and {observed} did"

    (wrong,) = _wrong(frame[whole][:1])
    close = (
        "about right overall"
        if abs(overall["estimate"] - 1) <= _CLOSE_ENOUGH
        else "not clearly wrong overall"
    )
    who = words.called(instrument.candidate.label)
    text = f"The risks that {who} states are {stated(overall, '' if wrong else close)}."
    if instrument.candidate is context.selected and not instrument.options.recalibrate:
        yield Conclusion("instrument", text)
        return  # these are then the study's own risks, which the diagnostic `groups` judges
    parts, lines = frame[whole != (frame["column"] == "")], []
    for _, row in parts[_wrong(parts)].iterrows():
        whom = words.group(row["column"], row["group"]) if row["column"] else f"the level {row['level']!r}"
        lines.append(f"For {whom} they are {stated(row)}.")
    in_parts = " But they are wrong for some levels or groups: see the findings." * bool(lines and not wrong)
    yield Conclusion("instrument", text + in_parts)
    if wrong or lines:
        more = [f"The table has {len(lines) - _MOST_NAMED} more."] * (len(lines) > _MOST_NAMED)
        yield Finding("caution", "miscalibrated", "\n".join([text, *lines[:_MOST_NAMED], *more]))


def _wrong(frame: pd.DataFrame) -> Array:
    """Off by over a tenth, and beyond chance after Holm's adjustment."""
    expected, observed, low, high = frame[["expected", "observed", "low", "high"]].to_numpy(float).T
    gap = np.abs(expected - observed)
    nearer_limit = divided(expected, np.asarray(np.where(expected > observed, low, high)))
    p_values = 2 * ndtr(-Z * divided(gap, np.abs(nearer_limit - observed)))
    return np.asarray((holm(p_values) < 0.05) & (gap > _CLOSE_ENOUGH * observed))


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    frame = uncrossed(frame)
    columns = {
        HEADING: headings(frame),
        "Level": frame["level"].replace(ALL, "All"),
        "People": frame["people"],
        "Expected": frame["expected"].map(_share, na_action="ignore"),
        "Observed": frame["observed"].map(_share, na_action="ignore"),
        "Expected ÷ observed": estimate_cells(frame, "observed_expected"),
    }
    return pd.DataFrame(columns)


def _share(share: float) -> Cell:
    return Cell(f"{share:.1%}")


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    shown = frame[(frame["level"] == ALL) | (frame["column"] == "")]
    names = group_names(shown).where(shown["level"] == ALL, "Level: " + shown["level"])
    forest_plot(
        figure, shown.assign(name=names), "name", series="candidate", ratio=True, axis="Expected ÷ observed"
    )
