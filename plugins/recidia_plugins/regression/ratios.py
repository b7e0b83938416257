"""Tables and figures of hazard, odds and time ratios."""

from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from scipy.special import ndtri

from recidia.api import Array, Design, Exhibit, curves, forest_plot, guide_line, panels
from recidia_plugins.regression.terms import Terms

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DRAWN = 30


@frozen
class Ratio:
    """How a table of ratios is named and worded.

    `quantity` is singular, and `meaning` goes in the caption. `column` holds the ratios. `kind` fills a column of
    that name, where competing events make it matter.
    """

    name: str
    quantity: str
    meaning: str
    column: str = "ratio"
    kind: str = ""
    title: str = ""

    def shrunk(self) -> "Ratio":
        """For a penalised fit."""
        warning = "The ratios are shrunk towards 1, which predicts better but understates strong links."
        return evolve(self, meaning=f"{self.meaning} {warning}")


def ratio_exhibit(
    ratio: Ratio, summary: pd.DataFrame, terms: Terms, references: list[str], people: list[int]
) -> Exhibit:
    """The exponentials of a `wald_table`, with each term's reference level and the people behind it."""
    with np.errstate(over="ignore"):
        limits = np.exp(summary[["low", "high"]].to_numpy())
    columns = {"term": summary.index, "reference": references, ratio.column: summary["ratio"].to_numpy()}
    columns |= {"low": limits[:, 0], "high": limits[:, 1], "p": summary["p"].to_numpy(), "people": people}
    frame = pd.DataFrame(columns | ({"kind": ratio.kind} if ratio.kind else {}))
    sentences = {
        "For one unit more of each term, or for a level against its reference, the others held equal, with 95% "
        f"intervals. {ratio.meaning} These are associations, not causes. A unit of an ordinal feature is one level; "
        "a target-encoded feature runs from a rate of 0 to a rate of 1. People counts the smaller side of each "
        "comparison.": True,
        "A term with no ratio is constant, or cannot be told apart from another.": summary["sd"].isna().any(),
        "A term with a colon multiplies the ratios of its parts, each of which holds where the other is 0 or at its "
        "reference.": terms.products.any(),
        "A spline's terms mean nothing one by one: see its curve and the joint tests.": terms.knots,
        f"The figure shows the {_MOST_DRAWN} clearest terms.": len(frame) > _MOST_DRAWN,
    }
    return Exhibit(
        ratio.name,
        ratio.title or f"{ratio.quantity}s",
        frame if any(references) else frame.drop(columns="reference"),
        caption=" ".join(sentence for sentence, applies in sentences.items() if applies),
        draw=partial(_draw_ratios, ratio, bool(terms.knots)),
        alt=f"Each term's {ratio.quantity.lower()} as a dot with its interval, beside a line at 1, which is no effect.",
        people="people",
        rates=(ratio.column, "low", "high", "p"),
    )


def reference_levels(terms: Terms, design: Design) -> list[str]:
    """By term, the level that it is measured against, or nothing."""

    def reference(name: str, feature: str) -> str:
        prefix = f"{feature}="
        if not name.startswith(prefix) or name == f"{prefix}missing":
            return ""
        return next((known[len(prefix) :] for known in design.references_ if known.startswith(prefix)), "")

    return [
        reference(name, columns[0]) if len(columns) == 1 else ""
        for name, columns in zip(terms.names, terms.made_of, strict=True)
    ]


def people_behind(terms: Terms, design: Design, matrix: Array, person: Array | None) -> list[int]:
    """By term, the people on the smallest side of the comparison that its ratio makes. `matrix` is the design's."""
    sources, names = np.array(design.sources_, dtype=object), design.terms_
    is_level = np.array(
        [
            name.startswith(f"{of}=") and name != f"{of}=missing"
            for name, of in zip(names, sources, strict=True)
        ],
        dtype=bool,
    )
    at_reference = {
        of: np.count_nonzero(matrix[:, is_level & (sources == of)], axis=1) == 0
        for of in dict.fromkeys(sources[is_level])
    }

    def sides(column: int) -> list[Array]:
        values = matrix[:, column]
        if is_level[column]:  # a blank holds the column's mean, so it is on neither side
            return [values == 1, at_reference[sources[column]]]
        codes, distinct = pd.factorize(values)
        if len(distinct) == 3 and (distinct.min(), distinct.max()) == (0, 1):  # a flag with blanks
            return [values == 1, values == 0]
        usual = codes == np.bincount(codes).argmax()
        return [~usual, usual] if len(distinct) == 2 else [~usual]

    def count(rows: Array) -> int:
        return int(rows.sum()) if person is None else len(pd.unique(person[rows]))

    # A spline's bend rests on the same people as its column.
    behind = [*range(terms.width), *(j for j, knots in terms.knots.items() for _ in knots[2:])]
    return [
        min(count(np.logical_and.reduce(cell)) for cell in product(*(sides(behind[f]) for f in factors)))
        for factors in terms.factors
    ]


def spline_exhibit(
    ratio: Ratio, terms: Terms, matrix: Array, coefficients: Array, covariance: Array
) -> Exhibit:
    """Each spline's ratio against the middle of its column, from the 5th to the 95th percentile."""
    frames, single = [], np.flatnonzero(~terms.products)
    for column, knots in terms.knots.items():
        low, middle, high = np.quantile(matrix[:, column], [0.05, 0.5, 0.95])
        low, high = (low, high) if low < high else (knots[0], knots[-1])
        step = 10 ** np.floor(np.log10((high - low) / 10))
        values = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
        people = np.zeros((len(values), terms.width))
        people[:, column] = values
        contrast = terms.expand(people)[:, single]
        contrast -= contrast[np.abs(values - middle).argmin()].copy()
        if (own := np.flatnonzero(contrast.any(axis=0))).size:
            contrast, own = contrast[:, own], single[own]
            sd = np.sqrt(((contrast @ covariance[np.ix_(own, own)]) * contrast).sum(axis=1))
            limits = np.exp(
                (contrast @ coefficients[own])[:, None] + np.outer(sd, ndtri([0.5, 0.025, 0.975]))
            )
            frame = pd.DataFrame(limits, columns=["estimate", "low", "high"])
            frames.append(frame.assign(column=terms.made_of[own[0]][0], value=values.round(12)))
    others = " Columns that interact with it are at 0, or at their reference." if terms.products.any() else ""
    return Exhibit(
        "spline_ratios",
        f"{ratio.quantity}s along each spline",
        pd.concat(frames, ignore_index=True)[["column", "value", "estimate", "low", "high"]],
        f"Each value against the median, the other features held equal, with 95% intervals. {ratio.meaning}{others}",
        draw=partial(_draw_splines, ratio),
        alt=f"For each spline, a curve of the {ratio.quantity.lower()} with its interval.",
    )


def _draw_ratios(ratio: Ratio, has_splines: bool, frame: pd.DataFrame, figure: "Figure") -> None:
    # A spline's bends are named with primes. Neither they nor its first term mean anything alone.
    factors = frame["term"].str.split(":").explode()
    splined = factors[factors.str.endswith("'") & has_splines].str.rstrip("'")
    bends = factors.str.rstrip("'").isin(splined).groupby(level=0).any()
    shown = frame[~bends].dropna().nsmallest(_MOST_DRAWN, "p").sort_index()
    if "reference" in shown:
        against = (" (against " + shown["reference"] + ")").where(shown["reference"] != "", "")
        shown = shown.assign(term=shown["term"] + against)
    forest_plot(figure, shown, "term", ratio.column, ratio=True, axis=ratio.quantity)


def _draw_splines(ratio: Ratio, frame: pd.DataFrame, figure: "Figure") -> None:
    features = frame.groupby("column", sort=False)
    size = (min(3.6 * len(features) + 1, 9), 2.8 * -(-len(features) // 3))
    for axes, (name, rows) in zip(panels(figure, len(features), 3, size), features, strict=False):
        curves(axes, rows, "value", "column")
        guide_line(axes.axhline(1))
        axes.set_xlabel(str(name), parse_math=False)
        axes.set(ylabel=ratio.quantity, ylim=(0, min(rows["high"].max(), 2 * rows["estimate"].max()) * 1.05))
