"""The few sentences with which a report opens."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from recidia.audit import ranking
from recidia.audit.cases import Cases, at_last_horizon
from recidia.audit.cutoffs import blank_shares, cutoff_rates
from recidia.audit.disparities import judged_gaps
from recidia.audit.findings import data_findings, overall, suspects
from recidia.audit.gains import against_instrument, instrument_gain
from recidia.audit.wording import by_horizon, in_prose, joined, percent
from recidia.exhibits import Finding

_MANY_BLANK = 0.2


def verdict(cases: Cases, notes: Iterable[Finding]) -> list[str]:
    """It runs no explainer."""
    sentences = (
        ["The data are simulated, so these figures describe no real people."] if cases.data.simulated else []
    )
    if names := [repr(found.column) for found in suspects(cases)]:
        verb = "seem" if len(names) > 1 else "seems"
        sentences.append(
            f"Do not rely on these figures yet: {joined(names)} {verb} to give the outcome away."
        )
    elif any(finding.level == "serious" for finding in (*data_findings(cases), *notes)):
        sentences.append("Read the serious findings first, as they put these figures in doubt.")
    if cases.too_few:
        least = cases.settings.min_group
        return [
            *sentences,
            f"Fewer than {least} tested people have a known outcome, so the figures are withheld.",
        ]
    sentences += _standing(cases)
    if not cases.leader.is_baseline:
        sentences += [*_flags(cases), *_unscored(cases), *_instrument(cases), _groups(cases)]
    return sentences


def _standing(cases: Cases) -> Iterator[str]:
    leader, figures = cases.leader, overall(cases)
    rate, people = figures.loc["observed_rate", ["estimate", "people"]]
    tested = f"{people:,} people tested" + f" ({len(cases.tested):,} records)" * int(
        people < len(cases.tested)
    )
    estimated = "" if cases.sample(cases.tested, cases.horizon).known.all() else "an estimated "
    yield f"Of the {tested}, {estimated}{percent(rate)} had the event{by_horizon(cases.data, cases.horizon)}."
    if leader.is_baseline:
        yield "There is no model to judge, only the baseline, which gives everyone the same risk."
        return
    table, models = ranking.ranking(cases), len(cases.evaluation.ranked) - 1
    own = table[table["candidate"] == leader.label].set_index("metric")
    if cases.evaluation.external:
        who = f"The saved model, {leader.label},"
    elif models > 1:
        who = f"The best of {models} models, {cases.called(leader.label)},"
    elif leader in cases.instruments:
        who = f"The instrument, {joined(leader.columns())},"
    else:
        who = f"The model, {leader.label},"
    if (metric := cases.headline[0].metric).takes == "label":
        who = f"Judged by {in_prose(metric.name)} alone, {who[0].lower()}{who[1:]}"
    if own["beats_baseline"].any():
        yield f"{who} predicts better than giving everyone the same risk."
    elif leader.label in ranking.beating_chance(cases):
        yield (
            f"{who} tells people apart better than chance. But the study does not show that its risks are more "
            "accurate than giving everyone the same risk."
        )
    else:
        luck = ", allowing for the luck of picking the best" if models > 1 else ""
        yield f"{who} is not clearly better than giving everyone the same risk{luck}."
    auc = (own if "auc" in own.index else figures).loc["auc"]
    if not np.isnan(auc["estimate"] + figures["estimate"]["auc"]):
        low, high = (f"{100 * auc[end]:.0f}" for end in ("low", "high"))
        interval = f" (plausibly {low} to {high})" * (low != high)
        yield (
            "Given one person who had the event and one who did not, it rates the first as riskier "
            f"{100 * auc['estimate']:.0f} times in 100{interval}. A coin would manage 50."
        )


def _flags(cases: Cases) -> Iterator[str]:
    """An instrument is described as it is used: at its own cutoff."""
    rates = cutoff_rates(cases)
    own = rates if rates.empty else at_last_horizon(rates[rates["column"] == ""])
    if own.empty or cases.leader.label not in set(own["candidate"]):
        cut = np.mean([task.cuts[-1] for task in cases.evaluation.done[cases.leader]])
        about = "" if cases.settings.threshold.risk else "about "
        yield from _errors(f"At a risk of {about}{percent(cut)} or more, it", overall(cases)["estimate"])
    if not own.empty:
        for (label, cutoff), rows in list(own.groupby(["candidate", "cutoff"], sort=False))[:2]:
            yield from _errors(f"At “{cutoff}”, {cases.called(label)}", rows.set_index("metric")["estimate"])


def _errors(who: str, rates: pd.Series) -> Iterator[str]:
    if rates[["flagged", "precision", "recall"]].notna().all():
        yield (
            f"{who} flags {percent(rates['flagged'])} of people. Of those flagged, {percent(1 - rates['precision'])} "
            f"did not have the event, and it misses {percent(1 - rates['recall'])} of those who did."
        )


def _unscored(cases: Cases) -> Iterator[str]:
    for label, blank in blank_shares(cases).itertuples(index=False):
        if blank >= _MANY_BLANK:
            yield (
                f"There is no score from {cases.called(label)} for {percent(blank)} of the people, so its place in "
                "the ranking does not show how well it predicts. See the findings."
            )


def _instrument(cases: Cases) -> Iterator[str]:
    table, metric = against_instrument(cases), cases.headline[0].metric.name
    if table.empty:
        return
    label, gain = cases.instruments[0].label, instrument_gain(cases)
    name = cases.called(label)
    ahead = table["candidate"][
        (table["instrument"] == label) & (table["metric"] == metric) & (table["better"] > 0)
    ]
    text = f"No model clearly beats {name}."
    if len(ahead):
        text = f"The model {ahead.iloc[0]}" if len(ahead) == 1 else f"Each of {len(ahead)} models"
        text += f" beats {name}."
    own = gain if gain.empty else gain[(gain["added"] == label) & (gain["metric"] == metric)]
    if not own.empty:
        text += f" The instrument adds {'something' if own['better'].iloc[0] > 0 else 'nothing clear'} to the features."
    yield text


def _groups(cases: Cases) -> str:
    if not cases.data.group_labels:
        return "No groups were audited, so the study cannot say whether errors fall evenly."
    judged = judged_gaps(cases)
    if judged.empty:
        return "The groups are too small to say whether errors fall evenly."
    if judged["stands_out"].any():
        uneven = judged["column"][judged["stands_out"]].unique()
        return f"Errors fall unevenly by {joined(uneven)}: see the findings."
    return f"No clear difference in errors was found by {joined(judged['column'].unique())}, though one may exist."
