"""How well an instrument's raw scores tell people apart, for everyone and in each group."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recidia.api import (
    FIGURES,
    HEADING,
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Finding,
    Item,
    at_last_horizon,
    group_names,
    side_by_side,
)
from recidia_plugins.instruments.diagnostics.scored import KEYS, Scored, everyones, scored
from recidia_plugins.instruments.statistics.bias import ScoreRegression
from recidia_plugins.instruments.statistics.effect_sizes import UNDEFINED, cohens_d, concordance, delong


def discrimination(context: DiagnosticContext) -> Iterator[Item]:
    if not (instruments := scored(context)):
        return
    rows = [row for instrument in instruments for row in _rows(context, instrument)]
    frame = pd.DataFrame(rows, columns=[*KEYS, "metric", *FIGURES, "people"]).astype({"horizon": float})
    ratio = "Odds ratio" if context.horizon is None else "Hazard ratio"
    headings = {"auc": "AUC", "concordance": "Concordance", "cohens_d": "Cohen's d"}
    headings["ratio_per_point"] = f"{ratio} per point"

    def view(frame: pd.DataFrame) -> pd.DataFrame:
        frame = at_last_horizon(frame)
        keys = {HEADING: frame["candidate"]} if len(instruments) > 1 else {}
        return side_by_side(frame, keys | {"Group": group_names(frame)}, frame["metric"].map(headings))

    exhibit = Exhibit(
        "discrimination",
        "How well the scores tell people apart",
        frame.drop(columns="people"),
        f"From the raw scores of those who have one, with 95% intervals. The AUC is the chance that a person who had "
        f"{context.words.event}{context.words.by(context.horizon)} has a higher score than one who did not, and its "
        "interval is DeLong's. Cohen's d is the gap between those two groups' mean scores, in standard deviations.",
        people=frame["people"],
        rates=tuple(FIGURES),
        printed=True,
        section="instrument",
        view=view,
    )
    yield exhibit
    overall = everyones(context.published(exhibit)).query("metric == 'auc'").dropna(subset="estimate")
    for instrument in instruments:
        for auc, low, high in overall[overall["candidate"] == instrument.candidate.label][FIGURES].to_numpy():
            yield from _judged(context, instrument, auc, low, high)


def _rows(context: DiagnosticContext, instrument: Scored) -> Iterator[list[object]]:
    groups = context.groups(instrument.rows)
    for horizon in context.horizons:
        whole = context.sample(instrument.rows, horizon)
        for group, people in zip(groups, groups.denominators(whole.events, whole.others), strict=True):
            sample = context.sample(instrument.rows[group.members], horizon) if group.column else whole
            scores, keys = (
                instrument.scores[group.members],
                [instrument.candidate.label, group.column, group.name],
            )
            yield [*keys, horizon, "auc", *delong(scores, sample), people]
            yield [*keys, horizon, "cohens_d", *cohens_d(scores, sample), people]
            if horizon != context.horizon:
                continue
            if horizon is not None:
                yield [*keys, None, "concordance", *concordance(scores, sample), people]
            ratio = ScoreRegression(scores, sample.observed).ratio_per_point() if sample.rarer else UNDEFINED
            yield [*keys, None, "ratio_per_point", *ratio, people]


def _judged(
    context: DiagnosticContext, instrument: Scored, auc: float, low: float, high: float
) -> Iterator[Finding | Conclusion]:
    name = context.words.called(instrument.candidate.label)
    who = name[:1].upper() + name[1:]
    if high < 0.5:
        cause = (
            f"{instrument.column!r} runs backwards: people with higher scores had {context.words.event} less often "
            f"(AUC {auc:.2f})."
        )
        cure = "If a low score means a high risk, list its `levels` from the lowest risk to the highest."
        yield Finding("serious", "runs_backwards", f"The instrument {cause} {cure}")
        yield Conclusion("doubt", f"Do not rely on the figures for {name}, because {cause}")
        return
    standing = "tells people apart better than chance" if low > 0.5 else "is not clearly better than chance"
    selected = instrument.candidate is context.selected or not context.with_features
    if low <= 0.5:
        yield Finding(
            "serious" if selected else "caution",
            "no_better_than_baseline",
            f"{who} {standing}: its AUC is {auc:.2f}.",
        )
    times, least, most = np.rint(100 * np.array([auc, low, high])).astype(int)
    interval = f" (plausibly {least} to {most})" if least < most else ""
    if instrument.candidate is not context.selected:
        text = (
            f"{who} {standing}, and gives the riskier of two the higher score {times} times in 100{interval}."
        )
        yield Conclusion("instrument", text)
        return
    yield Conclusion(
        "accuracy" if selected else "instrument",
        f"{who} {standing}. Given one person who had {context.words.event} and one who did not, it gives the first "
        f"the higher score {times} times in 100{interval}. A coin would manage 50.",
    )
