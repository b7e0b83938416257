"""Checks what a component brings to the report."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from recidia.audit.privacy import Exit
from recidia.cohort.dataset import Dataset
from recidia.cohort.settings import Outcome
from recidia.conformance.cohort import TRAINING_ROWS
from recidia.conformance.trial import require
from recidia.exhibits import Exhibit, Item

MIN_GROUP = 10


def check_items(items: Iterable[object], data: Dataset | None = None) -> None:
    people = data or Dataset(pd.DataFrame({"event": np.arange(TRAINING_ROWS) % 2}), Outcome("event"))
    for item in items:
        require(isinstance(item, Item), f"It returned a {type(item).__name__}, not an Exhibit or a Finding.")
        if isinstance(item, Exhibit):
            _check_exhibit(item, Exit(people, MIN_GROUP))


def _check_exhibit(exhibit: Exhibit, publish: Exit) -> None:
    it = f"The exhibit {exhibit.name!r}"
    require(
        len(exhibit.frame) != TRAINING_ROWS,
        f"{it} has a row for each person. Show bands: see recidia.api.Bands.",
    )
    named = {exhibit.people} if isinstance(exhibit.people, str) else set()
    require(
        {*named, *exhibit.rates} <= set(exhibit.frame.columns)
        and (exhibit.people is not None or not exhibit.rates),
        f"{it} must have the columns that `people` and `rates` name.",
    )
    frame = publish.exhibit(exhibit).frame
    if exhibit.view is not None and len(frame):
        require(isinstance(exhibit.view(frame), pd.DataFrame), f"{it} has a `view` that returns no frame.")
    if exhibit.draw is not None and len(frame):
        from matplotlib.figure import Figure

        require(exhibit.alt, f"{it} is a figure with no `alt` text.")
        figure = Figure()
        exhibit.draw(frame, figure)
        require(figure.axes, f"{it} draws nothing on the figure that it is given.")
