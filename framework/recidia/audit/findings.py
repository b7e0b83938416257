"""What a reader should know, in plain words."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from recidia.audit import gains, ranking
from recidia.audit.cases import EVERYONE, Cases, at_last_horizon, remembered
from recidia.audit.contributed import contributions
from recidia.audit.disparities import judged_gaps
from recidia.audit.giveaway import Giveaway, giveaways
from recidia.audit.groups import groups
from recidia.audit.informants import informants
from recidia.audit.winner import winner
from recidia.audit.wording import figure, in_prose, joined, percent
from recidia.exhibits import Finding

LEVELS = ("serious", "caution", "note")
_EVENTS_FOR_A_TERM = 10
_OVERFITTED = 0.1
_GROUPS_NAMED = 3


def findings(cases: Cases, notes: Iterable[Finding]) -> pd.DataFrame:
    """level, code, text: the most serious first."""
    found = [*data_findings(cases), *notes]
    for check in (
        _ranking,
        _winner,
        _gaps,
        _small_groups,
        _calibration,
        _few_events,
        _overfitting,
        _unseen_levels,
        _warnings,
        _failures,
    ):
        found += check(cases)
    found += [item for origin in contributions(cases) for item in origin.items if isinstance(item, Finding)]
    order = {level: place for place, level in enumerate(LEVELS)}
    distinct = sorted({f.text: f for f in found}.values(), key=lambda f: order.get(f.level, len(order)))
    return pd.DataFrame([(f.level, f.code, f.text) for f in distinct], columns=["level", "code", "text"])


@remembered
def suspects(cases: Cases) -> list[Giveaway]:
    """Among every column that a finished candidate sees."""
    columns = dict.fromkeys(name for candidate in cases.evaluation.ranked for name in candidate.columns())
    sample = cases.sample(cases.one_row_each, cases.horizon)
    X = cases.data.columns(columns)
    X = X if cases.data.persons is None else X.take(cases.one_row_each)
    return giveaways(X, sample.events, sample.weights, cases.settings.min_group)


def data_findings(cases: Cases) -> Iterator[Finding]:
    for found in suspects(cases):
        advice = "If it was recorded after the outcome, remove it and run the study again."
        yield Finding(
            "serious", "giveaway", f"{found.column!r} gives the outcome away: {found.reason}. {advice}"
        )
    yield from cases.data.findings
    if cases.data.simulated:
        yield Finding("note", "simulated", "The data are simulated. Nobody in them is real.")


def _ranking(cases: Cases) -> Iterator[Finding]:
    table, best = ranking.ranking(cases).drop_duplicates("candidate"), cases.evaluation.best
    metric = in_prose(cases.headline[0].metric.name)
    if len(table) > 1 and not cases.too_few and not table["beats_baseline"].any():
        text = (
            f"By {metric}, no model is clearly better than the baseline, which gives everyone the same risk."
        )
        if apart := ranking.beating_chance(cases):
            text += f" Yet {cases.called(apart[0])} tells people apart better than chance."
        yield Finding("caution" if apart else "serious", "no_better_than_baseline", text)
    close = table["candidate"][(table["standing"] == ranking.NOISE) & (table["model"] != "baseline")]
    if len(close) and not best.is_baseline:
        text = (
            f"By {metric}, the lead of {cases.called(best.label)} over {joined(map(cases.called, close), 3)} is "
            "within the noise. Among them, prefer whichever is easiest to explain and check."
        )
        yield Finding("note", "within_noise", text)


def _winner(cases: Cases) -> Iterator[Finding]:
    table = winner(cases)
    if not table.empty and len(set(figures := [f"{value:.3f}" for value in table["estimate"]])) > 1:
        text = (
            f"{cases.evaluation.best.label} owes part of its lead to luck. On new people, expect its "
            f"{in_prose(table['metric'].iloc[0])} to be {figures[1]}, not {figures[0]}."
        )
        yield Finding("note", "winners_luck", text)


def _gaps(cases: Cases) -> Iterator[Finding]:
    judged = judged_gaps(cases)
    marked = judged[judged["stands_out"]].sort_values("p_value", kind="stable")
    for (candidate, cutoff), rows in marked.groupby(["candidate", "cutoff"]):
        # Each column's surest group comes before any column's second.
        named = rows.drop_duplicates(["column", "group"])
        named = named.iloc[np.argsort(named.groupby("column").cumcount(), kind="stable")]
        by_group, most = rows.groupby(["column", "group"]), max(_GROUPS_NAMED, named["column"].nunique())
        gaps = [
            _gap_in_words(by_group.get_group(tuple(key))) for key in named[["column", "group"]].values[:most]
        ]
        who = cases.called(candidate) + (f" at “{cutoff}”" if cutoff else "")
        more = [f"The table of gaps has {len(named) - most} more."] * (len(named) > most)
        lines = [f"The errors of {who} differ between groups.", *gaps, *more]
        yield Finding("caution", "group_gap", "\n".join(lines))


def _small_groups(cases: Cases) -> Iterator[Finding]:
    table = at_last_horizon(groups(cases))
    blank = table[(table["metric"] == "observed_rate") & table["estimate"].isna()].drop_duplicates(
        ["column", "group"]
    )
    for column, rows in blank[blank["column"] != ""].groupby("column", sort=False):
        reason = f"fewer than {cases.settings.min_group} people have a known outcome"
        reason += ", or nobody was followed to the horizon" if cases.horizon else ""
        yield Finding(
            "note",
            "small_group",
            f"By {column}, {joined(map(repr, rows['group']))} cannot be audited: {reason}.",
        )


def _gap_in_words(gaps: pd.DataFrame) -> str:
    figures = (
        f"{in_prose(metric)} {figure(metric, ours)} against {figure(metric, theirs)}"
        for metric, ours, theirs in gaps.sort_values("metric")[["metric", "in_group", "in_reference"]].values
    )
    column, group, reference = gaps[["column", "group", "reference"]].iloc[0]
    return f"By {column}, {group!r} beside {reference!r}: {', '.join(figures)}."


def overall(cases: Cases) -> pd.DataFrame:
    """The leader's figures for everyone at the last horizon, indexed by metric."""
    table = at_last_horizon(groups(cases))
    everyone = (table["column"] == "") & (table["group"] == EVERYONE)
    return table[everyone & (table["candidate"] == cases.leader.label)].set_index("metric")


def _calibration(cases: Cases) -> Iterator[Finding]:
    figures, faults = overall(cases), []
    for metric, tolerance, below, above in (
        ("observed_expected", 0.1, "too high", "too low"),
        ("calibration_slope", 0.2, "too extreme", "too close together"),
    ):
        row = figures.loc[metric]
        if abs(row["estimate"] - 1) > tolerance and not row["low"] <= 1 <= row["high"]:
            faults.append(
                f"{below if row['estimate'] < 1 else above} ({in_prose(metric)} {row['estimate']:.2f})"
            )
    if faults:
        who = cases.called(cases.leader.label)
        text = f"The risks of {who} are {joined(faults)}, so do not take them at face value."
        yield Finding("caution", "miscalibrated", text)


def _few_events(cases: Cases) -> Iterator[Finding]:
    candidate = cases.evaluation.best_with_features
    if candidate is None or cases.evaluation.external:
        return
    X, observed = cases.data.X[list(candidate.features)], cases.evaluation.splits[0].train_observed
    terms = sum(1 if getattr(v.dtype, "ordered", True) else len(v.cat.categories) - 1 for _, v in X.items())
    events = int(observed.event.sum())
    rarer, kind = (events, "events")
    if observed.time is None and len(observed) - events < events:
        rarer, kind = len(observed) - events, "rows without the event"
    if rarer < _EVENTS_FOR_A_TERM * terms:
        text = (
            f"There are too few {kind} for the features: the models learn {terms:,} effects from just {rarer:,}, where "
            f"{_EVENTS_FOR_A_TERM} for each is the usual minimum. Results may not hold in another cohort."
        )
        yield Finding("caution", "few_events", text)


def _overfitting(cases: Cases) -> Iterator[Finding]:
    table = ranking.train_test(cases)
    if table.empty or (metric := table["metric"].iloc[0]) not in ("auc", "concordance"):
        return
    train, test = (
        table[table["part"] == part].set_index("candidate")["estimate"] for part in ("train", "test")
    )
    over = train.index[train - test > _OVERFITTED]
    if len(over):
        example = f"{in_prose(metric)} {train[over[0]]:.2f} against {test[over[0]]:.2f}"
        text = (
            f"{joined(over, 3)} {'do' if len(over) > 1 else 'does'} much better on training rows than on new people "
            f"({over[0]}: {example}). Quote only the test figures, which already allow for this."
        )
        yield Finding("note", "overfitting", text)


def _unseen_levels(cases: Cases) -> Iterator[Finding]:
    if cases.evaluation.external:
        return
    for name, values in cases.data.X.items():
        if not getattr(values.dtype, "ordered", True):
            codes, unseen = values.array.codes.astype(np.intp) + 1, np.zeros(len(values), bool)
            for split in cases.evaluation.splits:
                absent = np.bincount(codes[split.train], minlength=len(values.cat.categories) + 1) == 0
                absent[0] = False
                unseen[split.test] |= absent[codes[split.test]]
            if rows := int(unseen.sum()):
                share = rows / len(cases.tested)
                text = (
                    f"{rows:,} test row{'s' * (rows > 1)} ({percent(share)}) had a level of {name!r} that was unseen "
                    "in training, so that level told the models nothing. `recode` can merge rare levels."
                )
                yield Finding("caution" if share > 0.05 else "note", "unseen_level", text)


def _warnings(cases: Cases) -> Iterator[Finding]:
    """Warnings that differ only in an unquoted number are one."""
    kinds: dict[str, tuple[str, dict[str, None]]] = {}
    for candidate in cases.evaluation.ranked:
        for text in (text for task in cases.evaluation.done[candidate] for text in task.warnings):
            kind = re.sub(r"('[^']*')|\b\d[\d.,]*(?:e[+-]?\d+)?", r"\1", text)
            kinds.setdefault(kind, (text, {}))[1][candidate.model.label] = None
    for text, models in kinds.values():
        yield Finding("note", "warning", f"{joined(models)}: {text}")


def _failures(cases: Cases) -> Iterator[Finding]:
    for candidate, cause in cases.evaluation.failed.items():
        yield Finding("caution", "candidate_failed", f"{candidate.label} failed, and is not ranked: {cause}")
    for diagnostic in (gains.feature_sets, gains.instrument_gain, informants):
        diagnostic(cases)
    for name, cause in cases.failed.items():
        yield Finding("caution", "part_failed", f"The table {name!r} could not be made: {cause}")
    for name, cause in cases.evaluation.metric_errors.items():
        yield Finding(
            "caution", "metric_failed", f"The metric {name} failed, and is blank where it did: {cause}"
        )
