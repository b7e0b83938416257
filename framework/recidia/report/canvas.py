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
from matplotlib.gridspec import GridSpec
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import LogFormatter, LogFormatterMathtext

from recidia.report.marks import ABOVE, wrapped
from recidia.report.style import Style, style_for

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")

_NOTE, _NOTE_HEIGHT = "simulated", 0.2
_LETTERS_TO_AN_INCH = 12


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
            is_plain = isinstance(engine, ConstrainedLayoutEngine) and self._is_plain_grid()
            if engine is not None and not is_plain:
                engine.execute(self)
            # With an engine in place, saving would draw everything twice.
            self.set_layout_engine(None)
            if is_plain:
                self._fit_grid()
            super().savefig(file, format=kind, metadata=metadata)
            self.set_layout_engine(engine)
        return file.getvalue()

    def _is_plain_grid(self) -> bool:
        """Whether it holds equal panels and at most a legend above them, which one pass can arrange."""
        grids = {axes.get_gridspec() for axes in self.axes}
        return (
            len(grids) == 1
            and all(
                isinstance(grid, GridSpec) and not grid.locally_modified_subplot_params() for grid in grids
            )
            and all(
                artist.get_gid() in (ABOVE, _NOTE) for artist in (*self.legends, *self.texts, *self.subfigs)
            )
        )

    def _fit_grid(self) -> None:
        top = min((legend.get_window_extent().y0 / self.bbox.height for legend in self.legends), default=1)
        bottom = _NOTE_HEIGHT / self.get_figheight() * bool(self.texts)
        TightLayoutEngine(pad=0.5, w_pad=1.2, h_pad=1.2, rect=(0, bottom, 1, top)).execute(self)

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
        _reword_labels(canvas, reword)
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


def _reword_labels(canvas: Canvas, reword: Callable[[str], str]) -> None:
    """A label that has changed is wrapped anew, as it may now be longer than its panel."""

    def change(label: Text, inches: float) -> None:
        if (new := reword(old := label.get_text().replace("\n", " "))) != old:
            label.set_text(wrapped(new, max(int(inches * _LETTERS_TO_AN_INCH), 16)))
        label.set_text(_drawable(label.get_text()))

    for axes in canvas.axes:
        width, height = axes.get_position().size * canvas.get_size_inches()
        for label, inches in ((axes.title, width), (axes.xaxis.label, width), (axes.yaxis.label, height)):
            change(label, inches)
    for legend in filter(None, (*canvas.legends, *(axes.get_legend() for axes in canvas.axes))):
        change(legend.get_title(), 2)
        for label in legend.get_texts():
            change(label, 3.5)


def _label_simulated(canvas: Canvas) -> None:
    """In a strip of its own, so that a figure says so wherever it is pasted."""
    strip = _NOTE_HEIGHT / canvas.get_figheight()
    if (engine := canvas.get_layout_engine()) is not None and "rect" in engine.get():
        engine.set(rect=(0, strip, 1, 1 - strip))  # type: ignore[call-arg]
    canvas.text(
        0.995, strip / 4, "Simulated data", ha="right", fontsize=8, color="#666666", style="italic", gid=_NOTE
    )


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
