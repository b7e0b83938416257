"""Whether a score means the same risk in every group: the tests of intercept and slope bias."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr

from recidia.api import (
    FIGURES,
    HEADING,
    Array,
    Candidate,
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Finding,
    Group,
    Item,
    Z,
    divided,
    estimate_cells,
    group_names,
    holm,
    joined,
)
from recidia_plugins.instruments.diagnostics.scored import KEYS, scored
from recidia_plugins.instruments.statistics.bias import ScoreRegression
from recidia_plugins.instruments.statistics.effect_sizes import UNDEFINED

# Wald's test needs this many people with the event and without it, in a group and in its reference.
_FEWEST = {"intercept": 5, "slope": 10}
_SIGNIFICANT = 0.05
_NEAREST_TO_CERTAIN = 1e-6
# Past this many rows a model's log-odds are rounded, so that many people share a row of the regression.
_MANY_ROWS = 100_000
# In a large cohort, more groups than this meet their reference in batches, as the cost grows with their square.
_MOST_GROUPS_AT_ONCE = 12
_MOST_NAMED = 4


class Tested(NamedTuple):
    """A candidate's score for some of the dataset's rows."""

    candidate: Candidate
    rows: Array
    scores: Array


def predictive_bias(context: DiagnosticContext) -> Iterator[Item]:
    subjects = list(_subjects(context)) if context.data.group_labels else []
    tables = [_table(context, subject) for subject in subjects]
    if not sum(map(len, tables)):
        return
    frame = pd.concat([table for table in tables if len(table)], ignore_index=True)
    scale = "log-odds" if context.horizon is None else "log-hazard"
    yield Exhibit(
        "predictive_bias",
        "Does a score mean the same in every group?",
        frame[[*KEYS, "reference", "term", *FIGURES, "sd", "p_value"]],
        f"Each group's difference from its reference in {scale}, with 95% intervals. An intercept above 0 means that "
        f"at the same score, the group had {context.words.event} more often. A slope above 0 means that its risk "
        "rises faster with the score. An instrument's score is its raw one, and a model's is its held-out log-odds. "
        "A finding is raised only if a difference survives Holm's adjustment and a spline in the score.",
        people=frame["people"],
        rates=(*FIGURES, "sd", "p_value"),
        section="audit",
        view=_view,
    )
    for label, own in frame.groupby("candidate", sort=False):
        yield from _judged(context, str(label), own)


def _subjects(context: DiagnosticContext) -> Iterator[Tested]:
    yield from (Tested(own.candidate, own.rows, own.scores) for own in scored(context))
    for candidate in context.featured:
        if not (candidate.is_instrument or candidate.is_baseline):
            scores = logit(context.risk(candidate)[-1].clip(_NEAREST_TO_CERTAIN, 1 - _NEAREST_TO_CERTAIN))
            yield Tested(candidate, context.tested, scores.round(3) if len(scores) > _MANY_ROWS else scores)


def _table(context: DiagnosticContext, subject: Tested) -> pd.DataFrame:
    groups, event = context.groups(subject.rows), context.observed.event[subject.rows] > 0
    by_column: dict[str, list[tuple[Group, int]]] = {}
    for group, people in zip(
        groups, groups.denominators(event, *[~event] * (context.horizon is None)), strict=True
    ):
        by_column.setdefault(group.column, []).append((group, people))
    found = []
    for column, (reference, *others) in by_column.items():
        for term, fewest in _FEWEST.items():
            # A slope needs scores that differ.
            usable = {
                group.name: group.members
                for group, people in (reference, *others)
                if people >= max(fewest, context.min_group)
                and (term == "intercept" or np.ptp(subject.scores[group.members]))
            }
            figures = _tested(context, subject, usable, term) if reference[0].name in usable else {}
            for group, people in others:
                found.append(
                    [column, group.name, reference[0].name, term, people, *figures.get(group.name, UNDEFINED)]
                )
    frame = pd.DataFrame(
        found, columns=["column", "group", "reference", "term", "people", "estimate", "sd", "z"]
    )
    return frame.assign(
        candidate=subject.candidate.label,
        horizon=context.horizon or np.nan,
        low=frame["estimate"] - Z * frame["sd"],
        high=frame["estimate"] + Z * frame["sd"],
        p_value=2 * ndtr(-np.abs((frame["estimate"] / frame["sd"]).to_numpy(float))),
        biased=holm(2 * ndtr(-frame["z"].to_numpy(float))) < _SIGNIFICANT,
    )


def _tested(
    context: DiagnosticContext, subject: Tested, members: dict[str, Array], term: str
) -> dict[str, Array]:
    """For each group but the first: the difference, its sd, and its z with a line or a spline, whichever is smaller."""
    if len(members) < 2:
        return {}
    if len(members) > _MOST_GROUPS_AT_ONCE and sum(map(len, members.values())) > _MANY_ROWS // 2:
        reference, *others = members.items()
        halves = (dict([reference, *others[start::2]]) for start in (0, 1))
        return {name: row for half in halves for name, row in _tested(context, subject, half, term).items()}
    positions = np.concatenate(list(members.values()))
    group = np.repeat(np.arange(len(members)), list(map(len, members.values())))
    regression = ScoreRegression(
        subject.scores[positions], context.observed.take(subject.rows[positions]), group
    )
    test = regression.intercepts if term == "intercept" else regression.slopes
    estimate, variance = test().T
    sd = np.sqrt(np.where(variance > 0, variance, np.nan))
    z = np.abs(estimate / sd)
    if (z > Z).any():
        # Curved log-odds pass for bias in a straight line, wherever the groups' scores differ.
        curved, variance = test(curved=True).T
        z = np.minimum(z, np.nan_to_num(divided(curved * np.sign(estimate), np.sqrt(variance))).clip(0))
    return dict(
        zip(list(members)[1:], np.column_stack([np.where(sd > 0, estimate, np.nan), sd, z]), strict=True)
    )


def _judged(context: DiagnosticContext, label: str, frame: pd.DataFrame) -> Iterator[Finding | Conclusion]:
    words, who = context.words, context.words.called(label)
    for (column, term), rows in frame[frame["estimate"].isna()].groupby(["column", "term"], sort=False):
        names, fewest = joined(map(repr, rows["group"])), max(_FEWEST[str(term)], context.min_group)
        text = (
            f"By {words.column(str(column))}, {names} cannot be tested for {term} bias. The group and its reference "
            f"each need {fewest} people who had {words.event}, as many who did not, and scores that differ. "
            "`recode` can merge small groups."
        )
        yield Finding("note", "bias_untested", text)
    biased = frame[frame["biased"]].sort_values(["term", "p_value"], kind="stable")
    lines = [_in_words(context, row) for _, row in biased.iterrows()]
    first = f"A score from {who} does not mean the same risk in every group."
    if lines:
        more = [f"The table has {len(lines) - _MOST_NAMED} more."] * (len(lines) > _MOST_NAMED)
        yield Finding("caution", "predictive_bias", "\n".join([first, *lines[:_MOST_NAMED], *more]))
    if any(c.label == label for c in context.instruments) and frame["estimate"].notna().any():
        tested = frame["column"][frame["estimate"].notna()].str.split(" × ").explode()
        columns = joined(map(words.column, tested.unique()))
        fair = f"A score from {who} means about the same risk whatever the {columns}, as far as this study can tell."
        yield Conclusion("fairness", f"{first} {lines[0]}" if lines else fair)


def _in_words(context: DiagnosticContext, row: pd.Series) -> str:
    words, above = context.words, row["estimate"] > 0
    group, reference = words.group(row["column"], row["group"]), f"“{row['reference']}”"
    if row["term"] == "slope":
        return f"Risk rises {'faster' if above else 'more slowly'} with the score in {group} than in {reference}."
    ratio = f"{'odds' if context.horizon is None else 'hazard'} ratio {np.exp(row['estimate']):.2f}"
    return (
        f"It {'understates' if above else 'overstates'} the risk of {group} beside {reference}: at the same "
        f"score, they had {words.event} {'more' if above else 'less'} often ({ratio})."
    )


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    columns = {
        HEADING: frame["candidate"] if frame["candidate"].nunique() > 1 else "",
        "Group": group_names(frame),
        "Reference": frame["reference"],
        "Term": frame["term"].str.capitalize(),
        "Difference": estimate_cells(frame, "difference", gap=True),
        "p": frame["p_value"],
    }
    return pd.DataFrame(columns)
