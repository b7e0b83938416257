"""Embeds figures in the page, within its limit of size."""

from base64 import b64encode
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from recidia.report.canvas import Canvas

_MANY_MARKS = 600
_PIXELS_TO_AN_INCH = 104


class Image(NamedTuple):
    source: str
    width: int
    height: int


def embedded(canvas: "Canvas") -> Image:
    """As SVG, in which a cloud of dots becomes pixels."""
    for marks in (marks for axes in canvas.axes for marks in axes.collections):
        if max(np.size(marks.get_offsets(), 0), len(marks.get_paths())) > _MANY_MARKS:
            marks.set_rasterized(True)
    width, height = (round(inches * _PIXELS_TO_AN_INCH) for inches in canvas.get_size_inches())
    return Image(f"data:image/svg+xml;base64,{b64encode(canvas.svg()).decode()}", width, height)
