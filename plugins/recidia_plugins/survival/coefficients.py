"""Tables, figures and warnings about regression coefficients."""

import warnings
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from recidia.api import MUTED, SERIES, Array, Exhibit, RecidiaWarning, Training, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DRAWN = 30


def wald_table(terms: list[str], estimate: Array, covariance: Array) -> pd.DataFrame:
    """Coefficients with 95% intervals. A term with no variance was left out of the fit, and gets none."""
    variance = covariance.diagonal()
    sd = np.sqrt(np.where(variance > 0, variance, np.nan))
    margin = ndtri(0.975) * sd
    with np.errstate(over="ignore"):
        ratio = np.exp(estimate)
    columns = {"estimate": estimate, "sd": sd, "low": estimate - margin, "high": estimate + margin}
    columns |= {"ratio": ratio, "p": 2 * ndtr(-np.abs(estimate / sd))}
    return pd.DataFrame(columns, pd.Index(terms, name="term"))


def needs_robust_errors(data: Training) -> bool:
    """Whether people repeat, or weights are other than counts of rows."""
    return data.groups is not None or (data.weight is not None and bool((data.weight % 1).any()))


def sandwich(covariance: Array, scores: Array, groups: Array | None, penalty: Array) -> Array:
    """The robust covariance, from each row's share of the gradient. A person's rows are summed first."""
    if groups is not None:
        scores = pd.DataFrame(scores).groupby(groups, sort=False).sum().to_numpy()
    # Without the prior's share, a ridged coefficient would look more certain than the data make it.
    return np.asarray(covariance @ (scores.T @ scores + np.diag(penalty)) @ covariance)


def warn_of_degenerate(terms: list[str], dropped: Array, ridged: Array) -> None:
    for marked, text in (
        (
            dropped,
            "Left out of the regression: {}. Each is constant, or follows from earlier columns (a copy, a "
            "complement or a total). Remove it from the features.",
        ),
        (
            ridged,
            "The effect of {} cannot be estimated, so it was shrunk towards none. Probably nobody, or everybody, "
            "with one of its values had the event. Merge rare levels, or remove the feature.",
        ),
    ):
        if marked.any():
            names = listed(terms[column] for column in np.flatnonzero(marked))
            warnings.warn(text.format(names), RecidiaWarning, stacklevel=5)


def ratio_exhibit(name: str, quantity: str, meaning: str, summary: pd.DataFrame) -> Exhibit:
    """The exponentials of a `wald_table`, as a table and a figure."""
    with np.errstate(over="ignore"):
        frame = summary[["ratio"]].join(np.exp(summary[["low", "high"]])).join(summary["p"]).reset_index()
    cut = f" The figure shows the {_MOST_DRAWN} clearest terms." if len(frame) > _MOST_DRAWN else ""
    return Exhibit(
        name,
        f"{quantity}s",
        frame,
        caption=f"For one unit more of each term, the others held equal, with 95% intervals. {meaning} "
        f"These are associations, not causes.{cut}",
        draw=partial(_draw_ratios, quantity),
        alt=f"Each term's {quantity.lower()} as a dot with its interval, beside a line at 1, which is no effect.",
    )


def _draw_ratios(quantity: str, frame: pd.DataFrame, figure: "Figure") -> None:
    from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

    shown = frame.dropna().nsmallest(_MOST_DRAWN, "p").sort_index()
    figure.set_size_inches(6.4, 1.2 + 0.28 * len(shown))
    axes, places = figure.subplots(), np.arange(len(shown))
    axes.axvline(1, color=MUTED, linewidth=0.8)
    axes.hlines(places, shown["low"], shown["high"], color=SERIES[0])
    axes.plot(shown["ratio"], places, "o", color=SERIES[0])
    axes.set_yticks(places, shown["term"], parse_math=False)
    axes.set(xscale="log", xlabel=f"{quantity} (log scale)", ylim=(max(len(shown), 1) - 0.5, -0.5))
    low, high = axes.get_xlim()
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 200 * low else (1, 2, 5)))
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.xaxis.set_minor_formatter(NullFormatter() if high > 4 * low else FormatStrFormatter("%g"))
