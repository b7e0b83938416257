"""Embeds figures in the page, within its limit of size."""

from base64 import b64encode
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from recidia.report.canvas import Canvas

_LARGE_SVG = 250_000
_PIXELS_TO_AN_INCH = 104


class Image(NamedTuple):
    source: str
    width: int
    height: int


def embedded(canvas: "Canvas") -> Image:
    """As SVG, or where that has too many marks, as PNG."""
    kind, content = "svg+xml", canvas.encoded("svg")
    if len(content) > _LARGE_SVG and len(pixels := canvas.encoded("png")) < len(content):
        kind, content = "png", pixels
    width, height = (round(inches * _PIXELS_TO_AN_INCH) for inches in canvas.get_size_inches())
    return Image(f"data:image/{kind};base64,{b64encode(content).decode()}", width, height)
