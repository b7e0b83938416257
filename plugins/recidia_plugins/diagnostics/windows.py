"""Each model under encoders that differ in their window alone."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np
import pandas as pd

from recidia.api import (
    PLAIN_ENCODER,
    SHARES,
    DiagnosticContext,
    Exhibit,
    Item,
    Words,
    dots,
    each,
    has,
    heading,
    in_percent,
    legend_above,
    panels,
    side_by_side,
)
from recidia_plugins.diagnostics.shared.comparing import by_encoder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_MODELS = 4


class _Smooths(Protocol):
    @property
    def window(self) -> object: ...


def windows(context: DiagnosticContext) -> Iterator[Item]:
    """`window` is NaN for no encoding."""
    families: dict[str, dict[str, int]] = {}
    for choice in dict.fromkeys(c.encoder for c in context.candidates):
        if choice and "window" not in choice.use.tune and has(encoder := choice.build(), _Smooths):
            others = {option: value for option, value in choice.use.settings.items() if option != "window"}
            if isinstance(encoder.window, int | np.integer):
                families.setdefault(f"{choice.spec.name} {others}", {})[choice.label] = int(encoder.window)
    family = max(families.values(), key=len, default={})
    if len(set(family.values())) < 2:
        return
    frame = by_encoder(context)
    frame = frame[frame["encoder"].isin([PLAIN_ENCODER, *family])]
    yield Exhibit(
        "windows",
        "The encoder's window",
        frame.assign(window=frame["encoder"].map(family)),
        "A wider window W smooths each level's event rate over more of its neighbours. Up to four models are drawn, "
        "best first.",
        partial(_draw, context.words),
        "One panel for each metric, with a line for each model from no encoding to the widest window.",
        section="comparison",
        view=lambda frame: side_by_side(frame, {"Model": frame["candidate"]}),
        folded=True,
    )


def _draw(words: Words, frame: pd.DataFrame, figure: "Figure") -> None:
    frame = frame.fillna({"window": 0})
    models, sizes, metrics = (
        frame["model"].unique()[:_MOST_MODELS],
        np.unique(frame["window"]),
        each(frame, "metric"),
    )
    for axes, of_metric in zip(
        panels(figure, len(metrics), 2, (3.5, 2.2), sharex=True), metrics, strict=True
    ):
        for number, model in enumerate(models):
            own = of_metric[of_metric["model"] == model].sort_values("window")
            places = np.searchsorted(sizes, own["window"]) + 0.1 * (number - (len(models) - 1) / 2)
            dots(axes, places, own, number, words.candidate(model), linked=True)
        axes.set_xticks(range(len(sizes)), [f"W = {size:g}" if size else "Not encoded" for size in sizes])
        axes.set_title(heading(metric := of_metric["metric"].iloc[0]))
        axes.grid(axis="y")
        if metric in SHARES:
            in_percent(axes.yaxis)
    legend_above(figure)
