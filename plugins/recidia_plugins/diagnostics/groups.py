"""The featured candidates' errors and calibration, for everyone and in each group."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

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
    each,
    group_names,
    in_prose,
    joined,
    percent,
    side_by_side,
)
from recidia_plugins.diagnostics.shared.by_group import (
    AUDIT_COLUMNS,
    auc_in_words,
    errors_in_words,
    for_everyone,
    of_featured,
    withheld,
)
from recidia_plugins.diagnostics.shared.comparing import metric_plot
from recidia_plugins.diagnostics.shared.instruments import is_refitted, judged_at_cutoffs
from recidia_plugins.instruments.diagnostics.scored import scored

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DRAWN = ("false_positive_rate", "recall", "precision", "observed_expected")
# The share flagged may miss the share asked for by this much, or by a tenth, before that is worth saying.
_NEAR_ENOUGH = 0.03
_MOST_DESCRIBED = 2


def groups(context: DiagnosticContext) -> Iterator[Item]:
    table, words = withheld(context, context.once(of_featured)), context.words
    yield Exhibit(
        "groups",
        "Errors by group",
        table[[*AUDIT_COLUMNS, "candidate", "people"]],
        f"Judged on who had {words.event}{words.by(context.horizon)}, with people flagged at "
        f"{context.settings.threshold.describe()}. Where groups have different event rates, no imperfect model can "
        "make all of these equal.",
        _draw,
        "Error rates and calibration in each group, as dots with intervals. The table below gives the numbers.",
        section="audit",
        view=_view,
        in_report=not judged_at_cutoffs(context),
    )
    overall = for_everyone(table, context.selected.label)
    yield Conclusion(
        "people", " ".join([_who_was_tested(context, overall.T["observed_rate"]), *_who_they_are(context)])
    )
    yield from _small_groups(context, at_last_horizon(table))
    if not context.selected.is_baseline:
        # The ranking gives the AUC, if it is among the study's metrics.
        if not context.measure("auc"):
            yield from auc_in_words(context, overall.T["auc"])
        yield from _flags(context, overall["estimate"])
        if not is_refitted(context, context.selected):
            yield from _miscalibration(context, overall)


def _who_was_tested(context: DiagnosticContext, rate: pd.Series) -> str:
    words, records = context.words, len(context.tested)
    tested = f"{rate['people']:,} people tested" + f" ({records:,} records)" * int(rate["people"] < records)
    exact = context.observed.weight is None and context.sample(context.tested, context.horizon).known.all()
    share = ("" if exact else "an estimated ") + percent(rate["estimate"])
    if context.set_aside:
        return (
            f"Of the {tested}, not all could be followed for long enough. Of those who could, "
            f"{share} had {words.event}{words.by(context.horizon)}."
        )
    if context.observed.sampled:
        return f"The {tested} stand for a population in which {share} had {words.event}{words.by(context.horizon)}."
    return f"Of the {tested}, {share} had {words.event}{words.by(context.horizon)}."


def _who_they_are(context: DiagnosticContext) -> Iterator[str]:
    words, weights = context.words, context.observed.weights[context.first_rows]
    if words.conditions:
        yield f"They were chosen by {words.conditions}."
    largest: dict[str, tuple[float, str]] = {}
    for column, name, members, _ in context.groups(context.first_rows):
        if column and " × " not in column:
            largest[column] = max(
                largest.get(column, (0, "")), (weights[members].sum() / weights.sum(), name)
            )
    shares = [
        f"{percent(share)} are in {words.group(column, name)}" for column, (share, name) in largest.items()
    ]
    if shares:
        yield f"In the whole cohort, {joined(shares[:_MOST_DESCRIBED])}."
    if not context.is_validation and not context.evaluation.external:
        yield "Each person was tested with a model that had not seen them."


def _small_groups(context: DiagnosticContext, table: pd.DataFrame) -> Iterator[Finding]:
    least, column_name = context.min_group, context.words.column
    for column, name, _, pooled in context.groups(context.rows):
        if pooled > 1:
            text = (
                f"By {column_name(column)}, {pooled} groups are audited as one, {name!r}. Apart, their figures would "
                f"describe fewer than {least} people, directly or by subtraction. `recode` can merge them another way."
            )
            yield Finding("note", "small_group", text)
    blank = table[(table["metric"] == "observed_rate") & table["estimate"].isna() & (table["column"] != "")]
    for rows in each(blank.drop_duplicates(["column", "group"]), "column"):
        reason = f"the rate would tell of fewer than {least} people with a known outcome"
        reason += ", or nobody was followed to the horizon" if context.horizon else ""
        text = (
            f"By {column_name(rows['column'].iloc[0])}, "
            f"{joined(map(repr, rows['group']))} cannot be audited: {reason}."
        )
        yield Finding("note", "small_group", text)


def _flags(context: DiagnosticContext, rates: pd.Series) -> Iterator[Item]:
    """An instrument with cutoffs is described as it is used, by the diagnostic `cutoffs`."""
    selected, threshold = context.selected, context.settings.threshold
    if selected in context.instruments and any(
        s.cutoffs for s in context.once(scored) if s.candidate is selected
    ):
        return
    cut = context.evaluation.pooled(selected, as_used=True).cuts[:, -1].mean()
    who = f"At a risk of {'' if threshold.risk else 'about '}{percent(min(cut, 1))} or more, it"
    if text := errors_in_words(context, who, rates):
        yield Conclusion("errors", text)
    if threshold.share and abs(rates["flagged"] - threshold.share) > max(_NEAR_ENOUGH, threshold.share / 10):
        text = (
            f"The study asks to flag the top {percent(threshold.share)}, but {context.words.called(selected.label)} "
            f"flags {percent(rates['flagged'])}. The threshold is the nearest that the training rows allow, and people "
            "with the same risk are flagged alike."
        )
        yield from (Finding("caution", "share_not_met", text), Conclusion("errors", text))


def _miscalibration(context: DiagnosticContext, figures: pd.DataFrame) -> Iterator[Finding]:
    faults = []
    for metric, tolerance, below, above in (
        ("observed_expected", 0.1, "too high", "too low"),
        ("calibration_slope", 0.2, "too extreme", "too close together"),
    ):
        estimate, low, high = figures.loc[[metric], FIGURES].to_numpy(float)[0]
        if abs(estimate - 1) > tolerance and not low <= 1 <= high:
            fault = "the wrong way round" if estimate < 0 else below if estimate < 1 else above
            faults.append(f"{fault} ({in_prose(metric)} {estimate:.2f})")
    if faults:
        who = context.words.called(context.selected.label)
        yield Finding(
            "caution",
            "miscalibrated",
            f"The risks of {who} are {joined(faults)}, so do not take them at face value.",
        )


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    frame = at_last_horizon(frame)
    return side_by_side(
        frame, {HEADING: frame["candidate"], "Group": group_names(frame), "People": frame["people"]}
    )


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    frame = at_last_horizon(frame[frame["metric"].isin(_DRAWN)])
    metric_plot(frame.assign(name=group_names(frame)), figure, "name", "candidate")
