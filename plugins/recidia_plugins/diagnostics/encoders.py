"""Each model under each encoding of the features."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from recidia.api import PLAIN_ENCODER, DiagnosticContext, Exhibit, Item, side_by_side
from recidia_plugins.diagnostics.shared.comparing import by_encoder, metric_plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def encoders(context: DiagnosticContext) -> Iterator[Item]:
    yield Exhibit(
        "encoders",
        "Models and encoders",
        by_encoder(context),
        f"Each model under each encoding of the features, judged on {context.words.event}"
        f"{context.words.by(context.horizon)}. A person is flagged at {context.settings.threshold.describe()}.",
        _draw,
        "One panel for each metric, with a dot and an interval for each model under each encoder.",
        section="comparison",
        view=lambda frame: side_by_side(frame, {"Model": frame["candidate"]}),
        folded=True,
    )


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    place = pd.factorize(frame["model"])[0]
    frame = frame.assign(place=place, encoded=frame["encoder"] != PLAIN_ENCODER)
    frame = frame.sort_values(["place", "encoded", "encoder"], kind="stable")
    metric_plot(frame.replace({"encoder": {PLAIN_ENCODER: "not encoded"}}), figure, "model", "encoder")
