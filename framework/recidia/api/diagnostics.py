"""Public names for whoever writes tables, figures and findings."""

from recidia.audit.context import DiagnosticContext
from recidia.audit.giveaway import giveaways
from recidia.audit.groups import EVERYONE, Group, Groups
from recidia.audit.words import SHARES, Words, capitalised, heading, in_prose, joined, percent
from recidia.cohort.review import mostly_missing
from recidia.estimators.metric import Metric
from recidia.estimators.sample import FIGURES, Z, divided
from recidia.evaluation.candidates import PLAIN_ENCODER, Candidate
from recidia.evaluation.intervals import Estimate, holm
from recidia.evaluation.risk_levels import risks_to_judge, study_levels
from recidia.evaluation.scoring import Measure, Scorer
from recidia.exhibits import Conclusion, Item
from recidia.report.cells import HEADING, Cell, p_text
from recidia.report.forest import forest_plot
from recidia.report.marks import (
    curves,
    dots,
    each,
    guide_line,
    in_percent,
    legend_above,
    legends_below,
    panels,
    wrapped,
)
from recidia.report.views import at_last_horizon, estimate_cells, group_names, horizon_names, side_by_side
from recidia.stats.bins import by_code, joined_edges, quantile_edges, round_edges

__all__ = [
    "EVERYONE",
    "FIGURES",
    "HEADING",
    "PLAIN_ENCODER",
    "SHARES",
    "Candidate",
    "Cell",
    "Conclusion",
    "DiagnosticContext",
    "Estimate",
    "Group",
    "Groups",
    "Item",
    "Measure",
    "Metric",
    "Scorer",
    "Words",
    "Z",
    "at_last_horizon",
    "by_code",
    "capitalised",
    "curves",
    "divided",
    "dots",
    "each",
    "estimate_cells",
    "forest_plot",
    "giveaways",
    "group_names",
    "guide_line",
    "heading",
    "holm",
    "horizon_names",
    "in_percent",
    "in_prose",
    "joined",
    "joined_edges",
    "legend_above",
    "legends_below",
    "mostly_missing",
    "p_text",
    "panels",
    "percent",
    "quantile_edges",
    "risks_to_judge",
    "round_edges",
    "side_by_side",
    "study_levels",
    "wrapped",
]
