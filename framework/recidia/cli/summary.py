"""What a run prints of its result."""

import numpy as np

from recidia.cli.output import say, say_findings, say_table
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.scoring import ranking_measure
from recidia.exhibits import Finding
from recidia.report.content import printed_tables
from recidia.result import Result

_ALSO_SHOWN = 2


def say_ranking(result: Result) -> None:
    """A study of instruments alone is a validation, which ranks nothing."""
    evaluation = result.evaluation
    models = [candidate for candidate in evaluation.results if not candidate.is_baseline]
    if not (models and all(candidate.is_instrument for candidate in models)):
        _say_figures(evaluation)
    for candidate, cause in evaluation.failed.items():
        say(f"{candidate.label} failed: {cause}", "red")


def _say_figures(evaluation: Evaluation) -> None:
    ranking, last = ranking_measure(evaluation.settings), evaluation.settings.risk_horizons[-1]
    others = [m for m in evaluation.measures if m.metric is not ranking.metric and m.horizon in (None, last)]
    # Scores over the whole follow-up come first, as the ranking usually shows a horizon already.
    shown = [ranking, *sorted(others, key=lambda measure: measure.metric.at_horizon)[:_ALSO_SHOWN]]
    rows = []
    for rank, candidate in enumerate(evaluation.ranked, start=1):
        estimates = [evaluation.estimate(candidate, measure) for measure in shown]
        cells = ["" if np.isnan(estimate.value) else f"{estimate.value:.4f}" for estimate in estimates]
        low, high = estimates[0].interval(ranking.metric.spec.bounds)
        rows.append([str(rank), *candidate.key[::-1], cells[0], f"{low:.4f} to {high:.4f}", *cells[1:]])
    names = [m.metric.name if m.horizon is None else f"{m.metric.name} at {m.horizon:g}" for m in shown]
    title = evaluation.settings.title
    title += " (simulated data)" if evaluation.data.simulated and "simulated" not in title.lower() else ""
    say_table(title, ["", "model", "encoder", names[0], "95% interval", *names[1:]], rows)


def say_verdict(result: Result) -> None:
    for sentence in result.verdict:
        say(sentence)
    found = (Finding(*row) for row in result.findings[["level", "code", "text"]].itertuples(index=False))
    say_findings(item for item in found if item.level != "note" and item.text not in result.verdict)


def say_tables(result: Result) -> None:
    """The tables that components want printed, and the subgroups if the study names any."""
    for title, table in printed_tables(result.auditor):
        for heading, rows in table.blocks:
            cells = ([cell.text for cell in row] for row in rows)
            say_table(". ".join(filter(None, (title, heading))), table.columns, cells)
