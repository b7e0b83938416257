"""An instrument as it is used: its raw scores, and its errors at its own cutoffs."""

from collections.abc import Iterator
from itertools import product
from typing import Protocol

import pandas as pd

from recidia.api import Candidate, DiagnosticContext, has
from recidia_plugins.diagnostics.shared.by_group import BY_GROUP, Described
from recidia_plugins.instruments.diagnostics.scored import Scored, scored

CELLS = ["true_positives", "false_positives", "false_negatives", "true_negatives", "unknown"]


class _Recalibrates(Protocol):
    def refits_risks(self) -> bool: ...


def is_refitted(context: DiagnosticContext, candidate: Candidate) -> bool:
    """Whether an instrument's risks were fitted in this study, so that they say nothing of its own calibration."""
    if not candidate.is_instrument or context.evaluation.external:
        return False
    return has(model := candidate.model.build(), _Recalibrates) and model.refits_risks()


def judged_at_cutoffs(context: DiagnosticContext) -> bool:
    """Whether a validation's instruments all have cutoffs of their own, beside which a threshold would mislead."""
    return context.is_validation and all(instrument.cutoffs for instrument in scored(context))


def at_each_cutoff(context: DiagnosticContext) -> pd.DataFrame:
    """A row for each cutoff, horizon, group and rate. Each repeats its 2 × 2 counts, and whom those would tell of."""
    found = [row for one in scored(context) for row in _rates(context, one)]
    frame = pd.DataFrame(found, columns=["candidate", "cutoff", *BY_GROUP, "rows", *CELLS, "in_table"])
    return frame.astype({"horizon": "float"} | dict.fromkeys(CELLS, "Int64"))


def _rates(context: DiagnosticContext, instrument: Scored) -> Iterator[list[object]]:
    candidate, rows, scores, cutoffs = (
        instrument.candidate,
        instrument.rows,
        instrument.scores,
        instrument.cutoffs,
    )
    groups = context.groups(rows)
    for (label, cutoff), horizon in product(cutoffs.items(), context.horizons):
        # Two cutoffs together tell of the people between them.
        between = [(scores >= lower) & (scores < cutoff) for lower in cutoffs.values() if lower < cutoff]
        limits = Described(groups, context.sample(rows, horizon)).of_flags(scores >= cutoff, *between)
        for place, (column, name, members, _) in enumerate(groups):
            sample, everybody = (
                context.sample(rows[members], horizon),
                context.regardless_of_outcome(rows[members]),
            )
            flagged = scores[members] >= cutoff
            cells = [
                (side & outcome).sum()
                for side in (flagged, ~flagged)
                for outcome in (sample.events, sample.others)
            ]
            counts = [len(members), *cells, (~sample.known).sum(), limits["table"][place]]
            for metric, people, values, among in (
                ("flagged", everybody, flagged, everybody.known),
                ("false_positive_rate", sample, flagged, sample.others),
                ("recall", sample, flagged, sample.events),
                ("precision", sample, sample.events, flagged & sample.known),
            ):
                figures = [
                    *people.share(values, among)[0],
                    int(people.people(among)),
                    limits.get(metric, limits["table"])[place],
                ]
                yield [candidate.label, label, column, name, metric, horizon, *figures, *counts]
