"""Observed against predicted rates in bands of risk."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from recidia.api import (
    FIGURES,
    Array,
    DiagnosticContext,
    Sample,
    by_code,
    guide_line,
    in_percent,
    joined,
    joined_edges,
)
from recidia_plugins.diagnostics.shared.instruments import is_refitted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Thinner bands show noise, not calibration.
_ROWS_IN_A_BAND = 60


def band_count(context: DiagnosticContext, fewest: int) -> int:
    return int(np.clip(len(context.tested) // _ROWS_IN_A_BAND, fewest, 10))


def refitted_note(context: DiagnosticContext) -> str:
    names = [context.words.called(c.label) for c in context.featured if is_refitted(context, c)]
    return (
        f" The risks of {joined(names)} were refitted in this study, so they do not test its own norms."
        * bool(names)
    )


def tests_risks(context: DiagnosticContext) -> bool:
    """Whether any featured risks are a candidate's own. Refitted ones fit by construction, and show nothing."""
    return not all(is_refitted(context, candidate) for candidate in context.featured)


def calibration_axes(axes: "Axes", rows: pd.DataFrame) -> None:
    """Equal scales that fit the rows, with the diagonal on which a risk means what it says."""
    top = min(1.02, 1.05 * rows[["predicted", "high"]].fillna(0.01).to_numpy().max())
    guide_line(axes.axline((0, 0), (1, 1)))
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted risk", ylabel="Had the event")
    axes.locator_params(nbins=5)
    in_percent(axes.xaxis, axes.yaxis)


def well_filled(context: DiagnosticContext, edges: Array, risk: Array, horizon: float | None) -> Array:
    """The edges that leave `min_group` people with a known outcome in every band of the tested rows' risks."""
    known = context.sample(context.tested, horizon).known
    return joined_edges(edges, risk[known], context.min_group, context.person[context.tested][known])


def mean_risk(sample: Sample, risk: Array) -> float:
    """Among the people whom the sample's observed rate describes, if there are any."""
    weights, followed = sample.observed.weights, ~sample.observed.set_aside(sample.horizon)
    return (
        float(np.average(risk, weights=weights * followed if followed.any() else weights))
        if len(risk)
        else np.nan
    )


def rates_in_bands(context: DiagnosticContext, edges_of: Callable[[Array], Array]) -> pd.DataFrame:
    rows = []
    for position, horizon in enumerate(() if context.too_few else context.horizons):
        for candidate in context.featured:
            risk = context.risk(candidate)[position]
            edges = well_filled(context, edges_of(risk), risk, horizon)
            limits = [0.0, *edges, 1.0]
            for band, members in by_code(np.searchsorted(edges, risk, side="right")):
                sample = context.sample(context.tested[members], horizon)
                about = [candidate.label, horizon, *limits[band : band + 2], int(sample.people())]
                rows.append([*about, mean_risk(sample, risk[members]), *sample.rate()])
    columns = ["candidate", "horizon", "risk_from", "risk_to", "people", "predicted", *FIGURES]
    return pd.DataFrame(rows, columns=columns).astype({"horizon": float})
