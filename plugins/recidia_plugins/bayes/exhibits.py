"""The tables and figures that Bayesian models bring to a report."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.api import Array, Exhibit, Model, ReportContext, curves, forest_plot, in_percent
from recidia_plugins.bayes.predictions import PosteriorCurves
from recidia_plugins.regression.ratios import people_behind
from recidia_plugins.regression.terms import Terms

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DIAGNOSTICS = ["r_hat", "ess", "ess_tail"]
_MOST_DRAWN = 30
_PANELS = {"incidence": "Incidence: above 0, likelier", "latency": "Latency: above 0, sooner"}


def posterior_exhibit(model: Model, summary: pd.DataFrame, reading: str, context: ReportContext) -> Exhibit:
    """A summary as a table with the people behind each term, and its features' intervals as a figure."""
    frame = summary.drop(columns=_DIAGNOSTICS, errors="ignore").reset_index()
    design, person = model.design_, context.observed.person
    counts = people_behind(Terms.plain(design), design, model.matrix(context.X), person)
    behind = dict(zip(design.terms_, counts, strict=True))
    everyone = len(context.X) if person is None else len(pd.unique(person))
    frame["people"] = [behind.get(name, everyone) for name in _parts(frame)["name"]]
    figures = tuple(frame.columns[1:-1])
    frame.loc[frame["low"].isna(), list(figures)] = np.nan
    slopes = len(_slopes(frame))
    sentences = {
        f"Posterior means with 95% credible intervals. {reading} These are associations, not causes.": True,
        "They are cause-specific: they describe the event among people who have had no event of any kind, and "
        "treat a competing event as the end of follow-up.": isinstance(model, PosteriorCurves)
        and model.rivals_,
        "A term with no estimate is constant, or cannot be told apart from another.": frame["low"]
        .isna()
        .any(),
        "People counts the smaller side of each comparison.": True,
        f"The figure shows the {_MOST_DRAWN} clearest terms.": slopes > _MOST_DRAWN,
    }
    return Exhibit(
        "posterior",
        "Posterior estimates",
        frame,
        caption=" ".join(sentence for sentence, applies in sentences.items() if applies),
        draw=_draw_intervals if slopes else None,
        alt="Each term's coefficient as a dot with its credible interval, beside a line at 0, which is no effect.",
        people="people",
        rates=figures,
        printed=True,
    )


def diagnostics_exhibit(summary: pd.DataFrame, sampler: str, chains: int, draws: int) -> Exhibit:
    return Exhibit(
        "diagnostics",
        "Sampler diagnostics",
        summary[_DIAGNOSTICS].reset_index(),
        caption=f"{chains} chains of {draws:,} draws, by {sampler}. An R-hat near 1 says that the chains agree, "
        "and ess is the number of independent draws that they are worth, in the bulk and in the tails.",
    )


def ever_after_exhibit(frame: pd.DataFrame, people: Array, doubt: str) -> Exhibit:
    """`people` are those still at risk. They are not published, as their differences could single someone out."""
    return Exhibit(
        "ever_after",
        "Chance of ever having the event, by time spent event-free",
        frame,
        caption="Of those who are still event-free at each time, the share who will yet have the event, with a "
        "95% credible band. Events after the "
        f"follow-up are extrapolated. {doubt}".strip(),
        draw=_draw_ever_after,
        alt="A falling curve of the chance of ever having the event, against the time already spent without it.",
        people=people,
        rates=("estimate", "low", "high"),
    )


def _parts(frame: pd.DataFrame) -> pd.DataFrame:
    """Each term's `name`, apart from the `part` of a cure model that it stands in."""
    if "latency:intercept" not in frame["term"].tolist():
        return frame.assign(name=frame["term"], part="")
    pieces = frame["term"].str.partition(":")
    return frame.assign(name=pieces[2], part=pieces[0].map(_PANELS))


def _slopes(frame: pd.DataFrame) -> pd.DataFrame:
    frame = _parts(frame)
    return frame[(frame["name"] != "intercept") & frame["ratio"].notna() & (frame["sd"] > 0)]


def _draw_intervals(frame: pd.DataFrame, figure: "Figure") -> None:
    slopes = _slopes(frame)
    shown = slopes.loc[(slopes["estimate"] / slopes["sd"]).abs().nlargest(_MOST_DRAWN).index].sort_index()
    panel = "part" if shown["part"].any() else None
    forest_plot(figure, shown, "name", panel=panel, guide=0, axis="Coefficient for one unit more")


def _draw_ever_after(frame: pd.DataFrame, figure: "Figure") -> None:
    figure.set_size_inches(6.2, 3.2)
    axes = figure.subplots()
    curves(axes, frame.dropna().assign(group="everyone"), "after", "group")
    axes.set(xlabel="Time spent event-free", ylabel="Chance of ever having the event", ylim=(0, None))
    in_percent(axes.yaxis)
