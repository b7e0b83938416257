"""The figure that everything is drawn on. It has the house style, and keeps users' text as text."""

import io
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogFormatter, LogFormatterMathtext

from recidia.palette import SERIES

_INK, _RULE = "#26282b", "#9a9da1"
_STYLE: Any = {
    "text.parse_math": False,  # or "$5-$10" becomes a formula
    "text.usetex": False,
    "text.hinting": "no_hinting",  # so that text is as wide in the layout as in a browser
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "axes.formatter.use_mathtext": False,
    "font.family": ["sans-serif", "DejaVu Sans"],
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans", "Helvetica"],
    "font.size": 9.5,
    "axes.titlesize": 10,
    "figure.titlesize": 10.5,
    "figure.labelsize": 9.5,
    "axes.prop_cycle": cycler(color=SERIES),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e8e9eb",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "savefig.dpi": 160,
    "svg.fonttype": "none",
    "svg.hashsalt": "recidia",
    "pdf.fonttype": 42,
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], _INK),
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], _RULE),
}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f]")


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE):
        yield


class Canvas(Figure):
    """A Matplotlib figure. Ticks are made when it is rendered, so the style holds then too."""

    def draw(self, renderer: Any) -> None:
        with _styled():
            super().draw(renderer)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with _styled():
            super().savefig(*args, **kwargs)

    def svg(self) -> bytes:
        """For a browser, which brings its own fonts. The same bytes every time."""
        file, engine = io.BytesIO(), self.get_layout_engine()
        with _styled(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            if engine is not None:
                engine.execute(self)
            # With an engine in place, saving would draw everything twice.
            self.set_layout_engine(None)
            self.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
            self.set_layout_engine(engine)
        return file.getvalue()

    def _repr_svg_(self) -> str:
        return self.svg().decode()


def drawn(draw: Callable[[pd.DataFrame, Figure], None], frame: pd.DataFrame, simulated: bool) -> Canvas:
    with _styled():
        canvas = Canvas(figsize=(7, 3.8), layout="constrained")
        FigureCanvasAgg(canvas)
        draw(_as_labels(frame), canvas)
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


def _as_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy whose text can be drawn. A legend skips a label that starts with `_`, but not after an empty space."""

    def label(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return "\N{ZERO WIDTH SPACE}" * value.startswith("_") + _CONTROL.sub(" ", value)

    frame = frame.copy()
    for position, (_, values) in enumerate(frame.items()):
        if values.dtype.kind == "O" and any(isinstance(v, str) and label(v) != v for v in values):
            frame.isetitem(position, values.map(label))
    return frame
