"""How well people are told apart in training and in testing: the mean and percentiles of the splits."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.api import DiagnosticContext, Exhibit, Finding, Item, heading, in_prose, joined, side_by_side
from recidia_plugins.diagnostics.shared.comparing import metric_plot, picked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OVERFITTED = 0.1


def train_test(context: DiagnosticContext) -> Iterator[Item]:
    if context.evaluation.external:
        return
    measure, splits = (
        context.measure("concordance") or context.measure("auc") or context.headline[0],
        context.evaluation.splits,
    )
    parts = [
        picked(context, context.over_splits(part), [measure]).assign(part=part) for part in ("train", "test")
    ]
    frame = pd.concat(parts, ignore_index=True)
    frame = frame[frame["candidate"] != context.evaluation.baseline.label]
    # The percentiles are close to single splits' figures.
    smallest = 0 if len(splits) == 1 else min(len(split.test) for split in splits)
    yield Exhibit(
        "train_test",
        "Training beside test figures",
        frame,
        "A model that does much better on its training rows has partly memorised them. Only the test figure says how "
        "it will do. Ranges, where given, hold the middle 95% of the splits, and are not confidence intervals.",
        _draw,
        "Each model's figure on its training rows and on its test rows. The table below gives the numbers.",
        people=np.full(len(frame), smallest),
        rates=("low", "high"),
        section="comparison",
        view=_view,
        folded=len(frame) > 20,
    )
    train, test = (part.set_index("candidate")["estimate"] for part in parts)
    if measure.metric.name in ("auc", "concordance") and len(over := train.index[train - test > _OVERFITTED]):
        names = [context.words.candidate(label) for label in over]
        example = f"{in_prose(measure.metric.name)} {train[over[0]]:.2f} against {test[over[0]]:.2f}"
        text = (
            f"{joined(names, 3)} {'do' if len(over) > 1 else 'does'} much better on training rows than on new people "
            f"({names[0]}: {example}). Quote only the test figures, which already allow for this."
        )
        yield Finding("note", "overfitting", text)


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    return side_by_side(
        frame, {"Model": frame["candidate"]}, frame["metric"].map(heading) + ", " + frame["part"]
    )


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    frame = frame.sort_values("part", kind="stable").replace(
        {"part": {"train": "Training rows", "test": "Test rows"}}
    )
    metric_plot(frame, figure, "candidate", "part")
