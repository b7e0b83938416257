"""How each of the core's tables is shown, and in which section. Captions are filled in from `page.words`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd
from attrs import frozen

from recidia.report import contours, curves, dots, views

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@frozen
class Layout:
    """`draw` makes a figure of the frame, which `alt` describes. `view` arranges it as a table.

    Beside a figure, a table with more rows than `most_open` is folded away.
    """

    title: str
    caption: str
    view: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    draw: "Callable[[pd.DataFrame, Figure], None] | None" = None
    alt: str = ""
    most_open: int = 250


_GAIN = (
    "{with_features} was tested again on the same splits, with and without. The judgement goes by {metric}."
)
_GAPS = (
    "Each group minus its reference group, with rates in percentage points. The findings allow for the "
    "number of comparisons; these intervals do not."
)

LAYOUTS = {
    "ranking": Layout(
        "The ranking",
        "Ranked by {metric}{by}, where {better} is better, on people whom the model had not seen. The "
        "baseline gives everyone the same risk, and a dashed line marks that level. Two models are compared "
        "on the same people, so they can differ clearly though their intervals overlap. The judgements allow "
        "for the number of models.",
        views.ranking,
        dots.ranking,
        "Each model's test figures as dots with intervals, best first. The table below gives the numbers.",
    ),
    "winner": Layout(
        "The winner, corrected for luck",
        "The best of many looks better than it is. The correction repeats the choice on resamples of people "
        "and tests it on the rest. Quote the corrected figure.",
        views.winner,
    ),
    "encoders": Layout(
        "Models and encoders",
        "Each model under each encoding of the features, judged on the event{by}. "
        "A person is flagged at {threshold}.",
        draw=dots.encoders,
        alt="One panel for each metric, with a dot and an interval for each model under each encoder.",
    ),
    "windows": Layout(
        "The encoder's window",
        "A wider window W smooths each level's event rate over more of its neighbours. Up to four models are "
        "drawn, best first.",
        draw=dots.windows,
        alt="One panel for each metric, with a line for each model from no encoding to the widest window.",
    ),
    "feature_sets": Layout(
        "Sets of features",
        "{with_features}, given each set alone and in combination.",
        draw=dots.feature_sets,
        alt="The test figures of each set of features, and of the sets together, as dots with intervals.",
    ),
    "feature_gain": Layout("What one set adds to another", _GAIN, views.differences),
    "train_test": Layout(
        "Training beside test figures",
        "A model that does much better on its training rows has partly memorised them. Only the test figure "
        "says how it will do. Ranges, where given, hold the middle 95% of the splits, and are not confidence "
        "intervals.",
        views.train_test,
        dots.train_test,
        "Each model's figure on its training rows and on its test rows. The table below gives the numbers.",
        most_open=10,
    ),
    "all_metrics": Layout("Every metric", "A person is flagged at {threshold}.", views.all_metrics),
    "tuning": Layout("Options chosen by tuning", "Each split chose on its own training rows.", views.plain),
    "failures": Layout("Models that failed", "They are not ranked.", views.plain),
    "cutoff_counts": Layout(
        "Counts at each cutoff",
        "The instrument as it is used, unchanged, on the tested people who have a score.",
        views.cutoff_counts,
    ),
    "cutoff_rates": Layout(
        "Errors at each cutoff",
        "The false-positive rate is the share flagged among those without the event, recall the share "
        "flagged among those with it, and precision the share of the flagged who had it.",
        views.cutoff_rates,
    ),
    "cutoff_gaps": Layout("Gaps between groups at each cutoff", _GAPS, views.group_gaps),
    "against_instrument": Layout(
        "Does any model beat the instrument?",
        "Each model minus the instrument, on the same people. The judgement goes by {metric}, and allows for "
        "the number of models.",
        views.differences,
    ),
    "instrument_gain": Layout("Does the instrument add to the features?", _GAIN, views.differences),
    "calibration": Layout(
        "Calibration",
        "People are sorted by risk into parts of about equal size. On the dashed line, a risk means what it "
        "says. Points above it are risks that are too low, and points below it too high.",
        draw=curves.calibration,
        alt="The share who had the event against the predicted risk, with intervals and the diagonal of "
        "perfect calibration.",
    ),
    "risk_bands": Layout(
        "Risk bands",
        "The share who had the event{by} in each band of the risk from {leader}. A band with too few people "
        "is joined to its neighbour.",
        views.risk_bands,
        curves.risk_bands,
        "Bars of the share who had the event in each band of risk. The table below gives the numbers.",
        most_open=0,
    ),
    "subgroups": Layout(
        "Observed and predicted rates",
        "The share who had the event, beside the mean risk that the best models gave these people.",
        views.subgroups,
    ),
    "roc": Layout(
        "ROC curve",
        "A lower threshold catches more of those who have the event{by}, and flags more of those who do not. "
        "The further above the dashed line of chance, the better.",
        draw=curves.roc,
        alt="Recall against the false-positive rate as the threshold falls, with the diagonal of chance.",
    ),
    "decision_curve": Layout(
        "Decision curve",
        "A threshold of 20% says that catching one event is worth four false alarms. Net benefit is events "
        "caught for each person, less false alarms at that price. A model helps where it lies above both "
        "grey lines.",
        draw=curves.decision_curve,
        alt="Net benefit against the threshold, beside flagging everyone and flagging nobody.",
    ),
    "groups": Layout(
        "Errors by group",
        "The event{by}, with people flagged at {threshold}. The false-positive rate is the share flagged "
        "among those without the event, recall the share flagged among those with it, and precision the "
        "share of the flagged who had it. Observed ÷ predicted is above 1 where risks are too low. Where "
        "groups have different event rates, no imperfect model can make all of these equal.",
        views.groups,
        dots.groups,
        "Error rates and calibration in each group, as dots with intervals. The table below gives the numbers.",
    ),
    "group_gaps": Layout("Gaps between groups", _GAPS, views.group_gaps),
    "kaplan_meier": Layout(
        "Kaplan-Meier curves",
        "The share still without the event, as observed and with no model, for up to eight groups of a "
        "column.{first_rows} {tails}",
        draw=curves.kaplan_meier,
        alt="Step curves of the share still without the event over time, by group, with intervals.",
    ),
    "log_rank": Layout(
        "Log-rank tests", "A small p says that the curves above differ by more than chance.", views.plain
    ),
    "informants": Layout(
        "Two informants",
        "Closely matching features from two sets. Contours show where people with and without the event{by} "
        "are concentrated. {dots} An encoding was fitted on these same people, so it overstates how well "
        "they separate.",
        draw=contours.informants,
        alt="Contours of two informants' answers for people with and without the event, raw and, if any "
        "encoder changed them, encoded.",
    ),
    "cohort": Layout("How the cohort came about", "", views.plain),
}


class Section(NamedTuple):
    """`names` are the core's tables in it. Components' exhibits join the section whose `id` says so."""

    id: str
    title: str
    names: tuple[str, ...]


SECTIONS = (
    Section("ranking", "Which model predicts best?", ("ranking", "winner", "failures")),
    Section(
        "instrument",
        "How does the instrument do in use?",
        ("cutoff_counts", "cutoff_rates", "cutoff_gaps", "against_instrument", "instrument_gain"),
    ),
    Section(
        "calibration", "Can the risks be taken at face value?", ("calibration", "risk_bands", "subgroups")
    ),
    Section("thresholds", "What follows from flagging people?", ("roc", "decision_curve")),
    Section("audit", "Whom does it get wrong?", ("groups", "group_gaps")),
    Section("timing", "When do events happen?", ("kaplan_meier", "log_rank")),
    Section("explanations", "Which features matter?", ("feature_sets", "feature_gain", "informants")),
    Section(
        "comparison",
        "How do the models compare in detail?",
        ("all_metrics", "encoders", "windows", "train_test", "tuning"),
    ),
    Section("components", "What did each model learn?", ()),
    Section("method", "How was the study done?", ("cohort",)),
)
