"""The figure that everything is drawn on. It keeps its style, and users' text as text."""

import io
import re
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, LogFormatterMathtext

from recidia.report.style import Style, style_for

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")


class Canvas(Figure):
    """A Matplotlib figure. Ticks are made when it is rendered, so the style in which it was made holds then too."""

    def __init__(self, style: Style) -> None:
        self._style = dict(style)
        with self.styled():
            super().__init__(figsize=(7, 3.8), layout="constrained")
            FigureCanvasAgg(self)

    def styled(self) -> AbstractContextManager[None]:
        return matplotlib.rc_context(self._style)  # type: ignore[arg-type]

    def draw(self, renderer: RendererBase) -> None:
        with self.styled():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with self.styled():
            super().savefig(*args, **kwargs)

    def svg(self) -> bytes:
        """For a browser, which brings its own fonts. The same bytes every time."""
        return self._rendered("svg", {"Date": None, "Creator": None})

    def png(self) -> bytes:
        return self._rendered("png", {"Software": None})

    def _rendered(self, kind: str, metadata: dict[str, None]) -> bytes:
        file, engine = io.BytesIO(), self.get_layout_engine()
        with self.styled(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            if engine is not None:
                engine.execute(self)
            # With an engine in place, saving would draw everything twice.
            self.set_layout_engine(None)
            super().savefig(file, format=kind, metadata=metadata)
            self.set_layout_engine(engine)
        return file.getvalue()

    def _repr_svg_(self) -> str:
        return self.svg().decode()


def drawn(
    draw: Callable[[pd.DataFrame, Figure], None],
    frame: pd.DataFrame,
    simulated: bool,
    in_report: bool = False,
    reword: Callable[[str], str] = str,
) -> Canvas:
    """`reword` puts the study's own words into the labels of axes, panels and legends."""
    canvas = Canvas(style_for(in_report))
    with canvas.styled():
        draw(_as_labels(frame), canvas)
        labels = [text for legend in canvas.legends for text in (legend.get_title(), *legend.get_texts())]
        labels += [text for axes in canvas.axes for text in (axes.title, axes.xaxis.label, axes.yaxis.label)]
        for label in labels:
            label.set_text(_drawable(reword(label.get_text())))
        for axis in (axis for axes in canvas.axes for axis in (axes.xaxis, axes.yaxis)):
            # A logarithmic axis writes its own ticks as formulas.
            if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
                axis.set_major_formatter("{x:g}")
            if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
                axis.set_minor_formatter(LogFormatter())
            axis.get_major_ticks()  # or asking for them later would make them outside the style
        if simulated:
            _label_simulated(canvas)
    return canvas


def _label_simulated(canvas: Canvas) -> None:
    """In a strip of its own, so that a figure says so wherever it is pasted."""
    strip = 0.2 / canvas.get_figheight()
    if (engine := canvas.get_layout_engine()) is not None and "rect" in engine.get():
        engine.set(rect=(0, strip, 1, 1 - strip))  # type: ignore[call-arg]
    canvas.text(0.995, strip / 4, "Simulated data", ha="right", fontsize=8, color="#666666", style="italic")


def _drawable(text: str) -> str:
    return _CONTROL.sub(" ", text)


def _as_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy whose text can be drawn. A legend skips a label that starts with `_`, but not after an empty space."""

    def label(value: object) -> object:
        if not isinstance(value, str):
            return value
        return "\N{ZERO WIDTH SPACE}" * value.startswith("_") + _drawable(value)

    frame = frame.copy()
    for position, (_, values) in enumerate(frame.items()):
        if values.dtype.kind == "O" and any(isinstance(v, str) and label(v) != v for v in values):
            frame.isetitem(position, values.map(label).array)
    return frame
