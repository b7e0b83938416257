"""The tables and findings that every study has, whatever its diagnostics: the record of the run itself."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from attrs import evolve

from recidia.audit.context import DiagnosticContext
from recidia.audit.words import heading, joined
from recidia.evaluation import frames
from recidia.evaluation.contributions import Contribution
from recidia.exhibits import Exhibit, Finding

_COUNTS_OUTCOMES = r"^(?:Competing events|Conflict: event|Events|Never at liberty|In custody)"


def _failures(context: DiagnosticContext) -> Exhibit:
    frame = frames.failures(context.evaluation)
    frame = frame.assign(cause=frame["cause"].map(context.exit.text))
    return Exhibit("failures", "Models that failed", frame, "They are not ranked.", section="ranking")


def _cohort(context: DiagnosticContext) -> Exhibit:
    words = context.words

    def view(frame: pd.DataFrame) -> pd.DataFrame:
        details = [
            words.term(text) if text in context.data.labels else words.condition(text)
            for text in frame["detail"]
        ]
        return frame.assign(detail=details).rename(columns=heading)

    frame, least = context.data.cohort, context.min_group
    exhibit = Exhibit("cohort", "How the cohort came about", frame, section="sample", view=view)
    people = np.where(frame["step"].str.contains(_COUNTS_OUTCOMES), frame["rows"], np.inf)
    if (people >= least).all():
        return exhibit
    caption = f"A count is blank where it would give away the outcome of fewer than {least} people."
    frame = frame.astype({"rows": "Int64"})
    return evolve(exhibit, frame=frame, caption=caption, people=people, rates=("rows",), within=("step",))


def _definitions(context: DiagnosticContext) -> Exhibit:
    def view(frame: pd.DataFrame) -> pd.DataFrame:
        return frame.assign(name=frame["name"].map(context.words.column)).rename(columns=heading)

    title = "What was taken from the records"
    return Exhibit("definitions", title, context.data.definitions, section="sample", view=view)


TABLES: dict[str, Callable[[DiagnosticContext], Exhibit]] = {
    "metrics": lambda context: context.scores("metrics", frames.metrics(context.evaluation)),
    "train_metrics": lambda context: context.scores("train_metrics", context.over_splits("train")),
    "comparisons": lambda context: context.scores("comparisons", frames.comparisons(context.evaluation)),
    "failures": _failures,
    "cohort": _cohort,
    "definitions": _definitions,
}


def part_findings(context: DiagnosticContext, made: Contribution) -> Iterator[Finding]:
    """What went wrong while a component made its part of the report."""
    who, cited = f"The {made.source.spec.kind} `{made.source.spec.name}`", context.words.cited
    if made.failure:
        yield Finding("caution", "part_failed", f"{who} could not add its part: {cited(made.failure)}")
    for warning in made.warnings:
        yield Finding("note", "warning", f"{who} warns: {cited(warning)}")


def run_findings(context: DiagnosticContext) -> Iterator[Finding]:
    """What went wrong while fitting and scoring. Warnings that differ only in an unquoted number are one."""
    evaluation, kinds = context.evaluation, dict[str, tuple[str, dict[str, None]]]()
    words = context.words
    for candidate in evaluation.ranked:
        for text in (
            context.exit.text(text) for task in evaluation.done[candidate] for text in task.warnings
        ):
            kind = re.sub(r"('[^']*')|\b\d[\d.,]*(?:e[+-]?\d+)?", r"\1", text)
            kinds.setdefault(kind, (text, {}))[1][candidate.model.label] = None
    for text, models in kinds.values():
        yield Finding("note", "warning", f"{joined(map(words.candidate, models))}: {words.cited(text)}")
    for candidate, cause in evaluation.failed.items():
        name = f"{words.candidate(candidate.label)} (`{candidate.model.spec.name}`)"
        yield Finding(
            "caution", "candidate_failed", f"{name} failed, and is not ranked: {words.cited(cause)}"
        )
    for name, cause in evaluation.metric_errors.items():
        text = (
            f"The metric `{name.partition('(')[0]}` failed, and is blank where it did: {words.cited(cause)}"
        )
        yield Finding("caution", "metric_failed", text)
    if context.data.simulated:
        yield Finding("note", "simulated", "The data are simulated. Nobody in them is real.")
