"""Tables and figures of hazard, odds and time ratios."""

from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.api import MUTED, SERIES, Array, Design, Exhibit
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
        "Terms with a prime are the bends of a spline, and mean nothing alone: see the joint tests.": terms.knots,
        f"The figure shows the {_MOST_DRAWN} clearest terms.": len(frame) > _MOST_DRAWN,
    }
    return Exhibit(
        ratio.name,
        ratio.title or f"{ratio.quantity}s",
        frame if any(references) else frame.drop(columns="reference"),
        caption=" ".join(sentence for sentence, applies in sentences.items() if applies),
        draw=partial(_draw, ratio),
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
        of: ~matrix[:, is_level & (sources == of)].any(axis=1) for of in dict.fromkeys(sources[is_level])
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


def _draw(ratio: Ratio, frame: pd.DataFrame, figure: "Figure") -> None:

    shown = frame.dropna().nsmallest(_MOST_DRAWN, "p").sort_index()
    figure.set_size_inches(6.4, 1.2 + 0.28 * len(shown))
    axes, places = figure.subplots(), np.arange(len(shown))
    axes.axvline(1, color=MUTED, linewidth=0.8)
    axes.hlines(places, shown["low"], shown["high"], color=SERIES[0])
    axes.plot(shown[ratio.column], places, "o", color=SERIES[0])
    axes.set_yticks(places, shown["term"], parse_math=False)
    axes.set(xscale="log", xlabel=f"{ratio.quantity} (log scale)", ylim=(max(len(shown), 1) - 0.5, -0.5))
