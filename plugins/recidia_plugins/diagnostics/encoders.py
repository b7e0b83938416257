"""Each model under each encoding of the features."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from recidia.api import PLAIN_ENCODER, DiagnosticContext, Exhibit, Item, Words, side_by_side
from recidia_plugins.diagnostics.shared.comparing import by_encoder, metric_plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def encoders(context: DiagnosticContext) -> Iterator[Item]:
    frame = by_encoder(context)
    if frame.empty:
        return
    several = frame["encoder"].nunique() > 1
    yield Exhibit(
        "encoders",
        "Models and encoders",
        frame,
        f"Each model under each encoding of the features, judged on who had {context.words.event}"
        f"{context.words.by(context.horizon)}. A person is flagged at {context.settings.threshold.describe()}.",
        partial(_draw, context.words),
        "One panel for each metric, with a dot and an interval for each model.",
        section="comparison",
        view=lambda frame: side_by_side(frame, {"Model": frame["candidate"]}),
        folded=True,
        in_report=several,
    )


def _draw(words: Words, frame: pd.DataFrame, figure: "Figure") -> None:
    place = pd.factorize(frame["model"])[0]
    frame = frame.assign(place=place, encoded=frame["encoder"] != PLAIN_ENCODER)
    frame = frame.sort_values(["place", "encoded", "encoder"], kind="stable")
    names = {key: frame[key].map(words.candidate) for key in ("model", "encoder")}
    metric_plot(frame.assign(**names), figure, "model", "encoder")
