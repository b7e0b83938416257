"""Checks what a component brings to the report."""

from typing import Any

from recidia.conformance.cohort import TRAINING_ROWS
from recidia.conformance.trial import require
from recidia.exhibits import Exhibit, Finding

MIN_GROUP = 10


def check_items(items: Any) -> None:
    for item in items:
        require(
            isinstance(item, Exhibit | Finding),
            f"`report_items` returned a {type(item).__name__}, not an Exhibit or a Finding.",
        )
        if isinstance(item, Exhibit):
            _check_exhibit(item)


def _check_exhibit(exhibit: Exhibit) -> None:
    frame, it = exhibit.frame.copy(), f"The exhibit {exhibit.name!r}"
    require(
        len(frame) != TRAINING_ROWS, f"{it} has a row for each person. Show bands: see recidia.api.Bands."
    )
    if exhibit.rates:
        require(
            {exhibit.people, *exhibit.rates} <= set(frame.columns),
            f"{it} must have the columns that `people` and `rates` name.",
        )
        # The report blanks thin rates before it draws.
        frame[list(exhibit.rates)] = frame[list(exhibit.rates)].where(frame[exhibit.people] >= MIN_GROUP)
    if exhibit.draw is not None:
        from matplotlib.figure import Figure

        require(exhibit.alt, f"{it} is a figure with no `alt` text.")
        figure = Figure()
        exhibit.draw(frame, figure)
        require(figure.axes, f"{it} draws nothing on the figure that it is given.")
