"""Matplotlib's settings for a figure: the house style, giving way to the user's own outside a report."""

from collections.abc import Mapping

import matplotlib
from matplotlib.rcsetup import cycler

from recidia.palette import SERIES

Style = Mapping[str, object]
_INK, _RULE = "#26282b", "#9a9da1"
_TEXT_STAYS_TEXT = {
    "text.parse_math": False,  # or "$5-$10" becomes a formula
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
}
_COLOURS = {
    "grid.color": "#e8e9eb",
    **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"], _INK),
    **dict.fromkeys(["axes.edgecolor", "xtick.color", "ytick.color"], _RULE),
}
_FONTS = {
    "font.family": ["sans-serif", "DejaVu Sans"],
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans", "Helvetica"],
}
_SIZES = {"font.size": 9.5, "axes.titlesize": 10, "figure.titlesize": 10.5, "figure.labelsize": 9.5}
_OTHERS = {
    "text.hinting": "no_hinting",  # so that text is as wide in the layout as in a browser
    "axes.prop_cycle": cycler(color=SERIES),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # finding room for a title would measure the whole panel again
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "savefig.dpi": 160,
    "svg.fonttype": "none",
    "svg.hashsalt": "recidia",
    "pdf.fonttype": 42,
}
_NO_STYLE = ("backend", "backend_fallback", "interactive")


def style_for(in_report: bool) -> Style:
    """A report looks the same whoever writes it. Elsewhere, whatever the user has changed holds."""
    defaults = matplotlib.rcParamsDefault
    users = {
        key: value
        for key in matplotlib.rcParams
        if key not in _NO_STYLE and (value := matplotlib.rcParams[key]) != defaults[key]
    }
    if in_report:
        return {key: defaults[key] for key in users} | _COLOURS | _FONTS | _SIZES | _OTHERS | _TEXT_STAYS_TEXT
    # Settings that suit one another go together: the house's dark ink would vanish on a dark background.
    sets = ({} if users.keys() & part.keys() else part for part in (_COLOURS, _FONTS, _SIZES))
    return {key: value for part in (*sets, _OTHERS, users, _TEXT_STAYS_TEXT) for key, value in part.items()}
