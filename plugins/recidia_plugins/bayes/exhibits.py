"""The tables and figures that Bayesian models bring to a report."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.api import MUTED, SERIES, Exhibit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DIAGNOSTICS = ["r_hat", "ess", "ess_tail"]
_MOST_DRAWN = 30
_PANELS = {
    "incidence:": "Incidence: above 0, likelier ever to happen",
    "latency:": "Latency: above 0, sooner",
}


def posterior_exhibit(summary: pd.DataFrame, reading: str) -> Exhibit:
    """A summary as a table, and its features' intervals as a figure."""
    frame = summary.drop(columns=_DIAGNOSTICS, errors="ignore").reset_index()
    slopes = len(_slopes(frame))
    cut = f" The figure shows the {_MOST_DRAWN} clearest terms." if slopes > _MOST_DRAWN else ""
    return Exhibit(
        "posterior",
        "Posterior estimates",
        frame,
        caption=f"Posterior means with 95% credible intervals. {reading} These are associations, not causes.{cut}",
        draw=_draw_intervals if slopes else None,
        alt="Each term's coefficient as a dot with its credible interval, beside a line at 0, which is no effect.",
        printed=True,
    )


def diagnostics_exhibit(summary: pd.DataFrame, sampler: str, chains: int, draws: int) -> Exhibit:
    return Exhibit(
        "diagnostics",
        "Sampler diagnostics",
        summary[_DIAGNOSTICS].reset_index(),
        caption=f"{chains} chains of {draws:,} draws, by {sampler}. An R-hat near 1 says that the chains "
        "agree, and ess is the number of independent draws that they are worth, in the bulk and in the tails.",
    )


def _slopes(frame: pd.DataFrame) -> pd.DataFrame:
    intercepts = frame["term"].isin(["intercept", "incidence:intercept", "latency:intercept"])
    return frame[~intercepts & frame["ratio"].notna() & (frame["sd"] > 0)]


def _draw_intervals(frame: pd.DataFrame, figure: "Figure") -> None:
    slopes = _slopes(frame)
    shown = slopes.loc[(slopes["estimate"] / slopes["sd"]).abs().nlargest(_MOST_DRAWN).index].sort_index()
    titles = _PANELS if "latency:intercept" in frame["term"].tolist() else {"": ""}
    panels = {prefix: rows for prefix in titles if len(rows := shown[shown["term"].str.startswith(prefix)])}
    figure.set_size_inches(6.4, 0.9 * len(panels) + 0.28 * len(shown))
    grid = figure.subplots(len(panels), squeeze=False, height_ratios=[len(rows) for rows in panels.values()])
    for axes, (prefix, rows) in zip(grid[:, 0], panels.items(), strict=True):
        places = np.arange(len(rows))
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.hlines(places, rows["low"], rows["high"], color=SERIES[0])
        axes.plot(rows["estimate"], places, "o", color=SERIES[0], markersize=4)
        axes.set_yticks(places, rows["term"].str.removeprefix(prefix), parse_math=False)
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.set_title(titles[prefix], loc="left", fontsize="medium")
    grid[-1, 0].set_xlabel("Coefficient for one unit more")
