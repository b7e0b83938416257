"""The headline figures, and how each candidate stands to the best and to the baseline."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.api import (
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Finding,
    Item,
    Measure,
    guide_line,
    in_prose,
    joined,
    side_by_side,
)
from recidia_plugins.diagnostics.shared.by_group import auc_in_words
from recidia_plugins.diagnostics.shared.comparing import GUIDES, SIGNIFICANT, metric_plot, picked
from recidia_plugins.diagnostics.shared.instruments import is_refitted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NOISE = "within the noise"


def ranking(context: DiagnosticContext) -> Iterator[Item]:
    paired = picked(context, context.table("comparisons"), context.headline[:1]).query("against == 'best'")
    verdicts = np.where(paired["p_adjusted"] < SIGNIFICANT, "worse", _NOISE).tolist()
    standing = dict(zip(paired["candidate"], verdicts, strict=True)) | {context.evaluation.best.label: "best"}
    frame = picked(context, context.table("metrics"), context.headline)
    frame = frame.assign(
        standing=frame["candidate"].map(standing).fillna(""),
        beats_baseline=frame["candidate"].isin(_ahead_of_baseline(context, context.headline[0])),
    )
    metric = context.headline[0].metric
    yield Exhibit(
        "ranking",
        "The ranking",
        frame,
        f"Ranked by {in_prose(metric.name)}{context.words.by(context.horizon)}, where "
        f"{'higher' if metric.spec.higher_is_better else 'lower'} is better, "
        "on people whom the model had not seen. The "
        "baseline gives everyone the same risk, and a dashed line marks that level. Two models are compared on the "
        "same people, so they can differ clearly though their intervals overlap. The judgements allow for the number "
        "of models.",
        _draw,
        "Each model's test figures as dots with intervals, best first. The table below gives the numbers.",
        section="ranking",
        view=_view,
    )
    # A small study can show that people are told apart, and yet not that the risks are better.
    apart = _ahead_of_baseline(context, context.headline[-1])
    models = [candidate for candidate in context.candidates if not candidate.is_baseline]
    # An instrument alone is judged by its raw scores, and not by risks that depend on the folds.
    if not (models and all(is_refitted(context, candidate) for candidate in models)):
        yield from _findings(context, frame.drop_duplicates("candidate"), apart)
        yield Conclusion("accuracy", _standing(context, frame, apart))
    auc = frame[(frame["candidate"] == context.selected.label) & (frame["metric"] == "auc")]
    if (
        len(auc)
        and not context.selected.is_baseline
        and context.sample(context.rows, context.horizon).rarer >= context.min_group
    ):
        yield from auc_in_words(context, auc.iloc[0])


def _ahead_of_baseline(context: DiagnosticContext, measure: Measure) -> list[str]:
    """The candidates that are surely better than the baseline, after Holm's adjustment."""
    paired = picked(context, context.table("comparisons"), [measure])
    better = (paired["estimate"] > 0) == measure.metric.spec.higher_is_better
    sure = (paired["against"] == "baseline") & (paired["p_adjusted"] < SIGNIFICANT)
    return list(paired["candidate"][sure & better])


def _findings(context: DiagnosticContext, table: pd.DataFrame, apart: list[str]) -> Iterator[Finding]:
    best, called, metric = (
        context.evaluation.best,
        context.words.called,
        in_prose(context.headline[0].metric.name),
    )
    if len(table) > 1 and not context.too_few and not table["beats_baseline"].any():
        text = (
            f"By {metric}, no model is clearly better than the baseline, which gives everyone the same risk."
        )
        if apart:
            text += f" Yet {called(apart[0])} tells people apart better than chance."
        yield Finding("caution" if apart else "serious", "no_better_than_baseline", text)
    close = table["candidate"][(table["standing"] == _NOISE) & (table["model"] != "baseline")]
    if len(close) and not best.is_baseline:
        text = (
            f"By {metric}, the lead of {called(best.label)} over {joined(map(called, close), 3)} is within the noise. "
            "Among them, prefer whichever is easiest to explain and check."
        )
        yield Finding("note", "within_noise", text)


def _standing(context: DiagnosticContext, table: pd.DataFrame, apart: list[str]) -> str:
    selected, words, models = context.selected, context.words, len(context.candidates) - 1
    if selected.is_baseline:
        return "There is no model to judge, only the baseline, which gives everyone the same risk."
    picked_as_best = models > 1 and selected is next(c for c in context.candidates if not c.is_baseline)
    if context.evaluation.external:
        who = f"The saved model, {words.candidate(selected.label)},"
    elif models > 1:
        who = f"The {'best' if picked_as_best else 'selected one'} of {models} models, {words.called(selected.label)},"
    elif selected in context.instruments:
        who = f"The instrument, {joined(map(words.column, selected.columns()))},"
    else:
        who = f"The model, {words.candidate(selected.label)},"
    if (metric := context.headline[0].metric).takes == "label":
        who = f"Judged by {in_prose(metric.name)} alone, {who[0].lower()}{who[1:]}"
    if table["beats_baseline"][table["candidate"] == selected.label].any():
        return f"{who} predicts better than giving everyone the same risk."
    if selected.label in apart:
        return (
            f"{who} tells people apart better than chance. But the study does not show that its risks are more "
            "accurate than giving everyone the same risk."
        )
    luck = ", allowing for the luck of picking the best" * picked_as_best
    return f"{who} is not clearly better than giving everyone the same risk{luck}."


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    table, rows = (
        side_by_side(frame, {"Model": frame["candidate"]}),
        frame.drop_duplicates("candidate").reset_index(),
    )
    beats = rows["beats_baseline"].map({True: "better", False: "not clearly better"})
    table.insert(0, "Rank", np.arange(len(table)) + 1)
    table["Against the best"] = rows["standing"]
    table["Against the baseline"] = beats.where(rows["model"] != "baseline", "")
    return table


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    metric_plot(frame, figure, "candidate")
    baseline, first = (
        frame[frame["model"] == "baseline"].set_index("metric")["estimate"],
        frame["metric"].iloc[0],
    )
    if first in baseline and first not in GUIDES:
        guide_line(figure.axes[0].axvline(baseline[first]))
