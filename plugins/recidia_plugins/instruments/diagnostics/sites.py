"""How a candidate does at each site that it was not fitted on, and what to expect at a new one."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import recidia as rc
from recidia.api import (
    EVERYONE,
    FIGURES,
    HEADING,
    Array,
    Conclusion,
    DiagnosticContext,
    Exhibit,
    Finding,
    Group,
    Groups,
    Item,
    Measure,
    Z,
    at_last_horizon,
    forest_plot,
    heading,
    joined,
    side_by_side,
)
from recidia_plugins.instruments.diagnostics.scored import KEYS
from recidia_plugins.instruments.statistics.pooling import Pooled, pooled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

POOLED = "pooled"
# Each metric is pooled on a scale where it is nearly normal: there, and back.
_SCALES: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "auc": (logit, expit),
    "observed_expected": (np.log, np.exp),
    "calibration_slope": (np.positive, np.positive),
}
_GUIDES = {heading("auc"): 0.5, heading("observed_expected"): 1.0, heading("calibration_slope"): 1.0}
_RANGE = ["new_low", "new_high"]
_FAR_OFF = 1.25


def sites(context: DiagnosticContext) -> Iterator[Item]:
    rows = {split.site: split.test for split in context.evaluation.splits if split.site is not None}
    candidates = [c for c in context.featured if not c.is_baseline]
    if not rows or not candidates:
        return
    members = [Group("site", name, np.searchsorted(context.tested, own)) for name, own in rows.items()]
    everyone = Group("", EVERYONE, np.arange(len(context.tested)))
    groups = Groups([everyone, *members], context.person[context.tested], context.min_group)
    safe = {h: groups.denominators(context.sample(context.tested, h).known)[1:] > 0 for h in context.horizons}
    metrics, found = {name: rc.metric(name) for name in _SCALES}, []
    for position, (site, own) in enumerate(rows.items()):
        group = context.evaluation.group(own)
        for candidate, horizon, name in product(candidates, context.horizons, metrics):
            estimate = group.estimate(candidate, Measure(metrics[name], horizon))
            keys = [candidate.label, "", EVERYONE, horizon, site, name]
            counts = int(group.sample(horizon).people()), estimate.people * safe[horizon][position]
            found.append([*keys, *counts, estimate.value, estimate.low, estimate.high])
    frame = pd.DataFrame(found, columns=[*KEYS, "site", "metric", "people", "denominator", *FIGURES])
    frame = frame.astype({"horizon": float})
    by_metric = frame.groupby(["candidate", "horizon", "metric"], sort=False, dropna=False)
    frame = pd.concat([frame, *(_summary(own, context.min_group) for _, own in by_metric)], ignore_index=True)
    exhibit = Exhibit(
        "sites",
        "Each site, left out in turn",
        frame.drop(columns="denominator"),
        "Each site is judged by risks that were fitted on the other sites, with 95% intervals. The pooled figure is "
        "a random-effects mean. The range for a new site allows for real differences between sites, and needs three "
        "of them. Observed ÷ predicted is above 1 where risks are too low.",
        _draw,
        "A forest plot of each site's figures, with their pooled mean and the range for a new site at the top.",
        people=frame["denominator"],
        rates=(*FIGURES, *_RANGE),
        section="sites",
        view=_view,
    )
    yield exhibit
    table = at_last_horizon(context.published(exhibit))
    yield from _judged(context, table[table["candidate"] == candidates[0].label])


def _summary(frame: pd.DataFrame, min_group: int) -> pd.DataFrame:
    there, back = _SCALES[frame["metric"].iloc[0]]
    with np.errstate(all="ignore"):
        estimate, low, high = there(frame[FIGURES].to_numpy(float)).T
        usable = (
            np.isfinite(estimate + high - low) & (low < high) & (frame["denominator"] >= min_group).to_numpy()
        )
    figures = np.full(len(Pooled._fields), np.nan)
    if usable.sum() > 1:
        figures = back(np.array(pooled(estimate[usable], ((high[usable] - low[usable]) / (2 * Z)) ** 2)))
    counts = {name: frame[name][usable].sum() for name in ("people", "denominator")}
    return frame[:1].assign(site=POOLED, **counts, **dict(zip(Pooled._fields, figures, strict=True)))


def _judged(context: DiagnosticContext, table: pd.DataFrame) -> Iterator[Finding | Conclusion]:
    summary, each = table[table["site"] == POOLED].set_index("metric"), table[table["site"] != POOLED]
    who, aucs = context.words.called(table["candidate"].iloc[0]), each[each["metric"] == "auc"]
    if len(left_out := aucs["site"][aucs["estimate"].isna()]):
        text = (
            f"At {joined(map(repr, left_out))}, too few people had {context.words.event}, or too few did not, for an "
            "AUC. The pooled figures leave such sites out. `recode` can merge small sites."
        )
        yield Finding("note", "small_site", text)
    auc, ratio = summary.loc["auc"], summary.loc["observed_expected"]
    if auc[_RANGE].isna().any() or ratio[_RANGE].isna().any():
        text = "Fewer than three sites can be judged, so the study cannot say what to expect at a new one."
        yield from (Finding("note", "few_sites", text), Conclusion("accuracy", text))
        return
    rates = (
        f"{100 * ratio['new_low']:.0f} to {100 * ratio['new_high']:.0f} events for every 100 that it predicts"
    )
    yield Conclusion(
        "accuracy",
        f"At a new site, expect {who} to have an AUC from {auc['new_low']:.2f} to {auc['new_high']:.2f}, and {rates}.",
    )
    if ratio["new_low"] < 1 / _FAR_OFF or ratio["new_high"] > _FAR_OFF:
        text = (
            f"The risks of {who} may not travel: a new site should expect {rates}. Check them there with "
            "`recidia validate`, and recalibrate them with `recidia update`."
        )
        yield Finding("caution", "sites_differ", text)


def _with_range(frame: pd.DataFrame) -> pd.DataFrame:
    """At the last horizon, with the range for a new site as a row of its own."""
    frame = at_last_horizon(frame)
    new = frame.dropna(subset=_RANGE)
    new = new.assign(site="Range for a new site", low=new["new_low"], high=new["new_high"])
    return pd.concat([frame.replace({"site": {POOLED: "Pooled"}}), new], ignore_index=True)


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    frame = _with_range(frame)
    people = frame.groupby(["candidate", "site"])["people"].transform("max")
    keys = {HEADING: frame["candidate"]} if frame["candidate"].nunique() > 1 else {}
    return side_by_side(frame, keys | {"Site": frame["site"], "People": people})


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    frame = _with_range(frame)
    # The summaries come first, so that they keep their place however many sites there are.
    frame = pd.concat([frame.dropna(subset=_RANGE, how="all"), frame]).drop_duplicates(
        ["candidate", "site", "metric"]
    )
    shown = frame.assign(panel=frame["metric"].map(heading))
    forest_plot(figure, shown, "site", series="candidate", panel="panel", guide=_GUIDES)
