"""The study's metrics, picked, subtracted and drawn for comparing candidates."""

from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pandas as pd

from recidia.api import (
    FIGURES,
    SHARES,
    DiagnosticContext,
    Estimate,
    Measure,
    at_last_horizon,
    forest_plot,
    heading,
    holm,
    in_percent,
    in_prose,
    side_by_side,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIGNIFICANT = 0.05
# Where a metric stands for a model that knows nothing, or that is right on average.
GUIDES = {"auc": 0.5, "concordance": 0.5, "balanced_accuracy": 0.5, "observed_expected": 1.0}
_ROOMY_PANELS = 3
_KEYS = ["encoder", "model", "metric", "horizon"]
_CLASSIC = ("balanced_accuracy", "auc", "precision", "recall")


class Encodes(Protocol):
    """A fitted encoder that says which columns it changed."""

    @property
    def encoded_(self) -> Collection[str]: ...


def picked(context: DiagnosticContext, frame: pd.DataFrame, measures: Sequence[Measure]) -> pd.DataFrame:
    """The rows of these measures, in their order, with each candidate's label."""
    rows = [[c.label, *c.key, m.metric.name, m.horizon] for c in context.candidates for m in measures]
    wanted = pd.DataFrame(rows, columns=["candidate", *_KEYS])
    return wanted.astype({"horizon": float}).merge(frame.astype({"horizon": float}), on=_KEYS)


def by_encoder(context: DiagnosticContext) -> pd.DataFrame:
    """Four yes/no metrics for each model under each encoder, if there are several such candidates."""
    measures = [m for name in _CLASSIC if (m := context.measure(name))] or context.headline
    frame = picked(context, context.table("metrics"), measures)
    frame = frame[frame["candidate"].isin([c.label for c in context.candidates if c.features])]
    return at_last_horizon(frame if frame["candidate"].nunique() > 1 else frame[:0]).reset_index(drop=True)


def differences(
    context: DiagnosticContext,
    keys: list[str],
    pairs: Iterable[tuple[str, str, list[Estimate], list[Estimate]]],
) -> pd.DataFrame:
    """`better` is 1 or −1 where the first of a pair is surely better or worse, after Holm's adjustment."""
    rows = []
    for first, second, ours, theirs in pairs:
        for (metric, horizon), our, their in zip(context.headline, ours, theirs, strict=True):
            gap, sign = our - their, 1 if metric.spec.higher_is_better else -1
            figures = [gap.value, *gap.interval(), gap.p_value(), np.sign(sign * gap.value)]
            rows.append([first, second, metric.name, horizon, *figures])
    frame = pd.DataFrame(rows, columns=[*keys, "metric", "horizon", *FIGURES, "p_adjusted", "better"])
    adjusted = frame.groupby("metric")["p_adjusted"].transform(lambda p: holm(p.to_numpy(dtype=float)))
    better = frame["better"].where(adjusted < SIGNIFICANT, 0).astype(int)
    return frame.assign(p_adjusted=adjusted, better=better).astype({"horizon": float})


def differences_view(frame: pd.DataFrame) -> pd.DataFrame:
    first, second = frame.columns[:2]
    table = side_by_side(frame, {heading(first): frame[first], heading(second): frame[second]}, gap=True)
    ranked = frame.drop_duplicates([first, second])["better"]
    return table.assign(Judgement=ranked.map({1: "better", 0: "within the noise", -1: "worse"}).tolist())


def gain_caption(context: DiagnosticContext, label: str) -> str:
    return (
        f"{context.words.candidate(label)} was tested again on the same splits, with and without. The judgement "
        f"goes by {in_prose(context.headline[0].metric.name)}."
    )


def metric_plot(frame: pd.DataFrame, figure: "Figure", label: str, series: str | None = None) -> None:
    """A forest plot with a panel for each metric."""
    frame = frame.assign(panel=frame["metric"].map(heading))
    guides = {heading(metric): at for metric, at in GUIDES.items()}
    grid = forest_plot(figure, frame, label, series=series, panel="panel", guide=guides)
    for title, axes in grid.items():
        if str(title) in map(heading, SHARES):
            in_percent(axes.xaxis)
        if len(grid) > _ROOMY_PANELS:
            low, high = axes.get_xlim()
            ticks = [tick for tick in axes.get_xticks() if low <= tick <= high]
            axes.set_xticks(ticks[:: 1 + (len(ticks) > 2)])
