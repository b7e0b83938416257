"""Observed beside predicted percentages, for everyone and for each of the study's subgroups."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from recidia.api import (
    EVERYONE,
    FIGURES,
    HEADING,
    Cell,
    DiagnosticContext,
    Exhibit,
    Item,
    Words,
    estimate_cells,
    horizon_names,
)
from recidia_plugins.diagnostics.shared.bands import mean_risk

_ABOUT = ["subgroup", "horizon", "people"]
_OBSERVED = ["observed", "low", "high"]
_MOST_MODELS = 6


def subgroups(context: DiagnosticContext) -> Iterator[Item]:
    """After `observed` and its interval, one column for each candidate: the mean of the members' risks."""
    data, tested = context.data, context.tested
    # A condition on the id may list people.
    chosen = {
        f"subgroup {number}" if data.schema.names_id(text) else text: np.flatnonzero(
            data.select(text)[tested]
        )
        for number, text in enumerate(dict.fromkeys(context.settings.subgroups), 1)
    }
    groups = context.groups().with_subgroups(chosen)
    risks = {c.label: context.risk(c) for c in context.candidates if not c.is_baseline}
    rows, described = [], []
    for position, horizon in enumerate(context.horizons):
        fewest = groups.denominators(np.ones(len(tested), bool), context.sample(tested, horizon).known)
        for group, people in zip(groups, fewest, strict=True):
            if not group.column:
                sample = context.sample(tested[group.members], horizon)
                predicted = [mean_risk(sample, risk[position, group.members]) for risk in risks.values()]
                rows.append(
                    [group.name, horizon, int(sample.people()), *100 * np.append(sample.rate(), predicted)]
                )
                described.append(people)
    yield Exhibit(
        "subgroups",
        "Observed and predicted rates",
        pd.DataFrame(rows, columns=[*_ABOUT, *_OBSERVED, *risks]).astype({"horizon": float}),
        f"The share who had {context.words.event}, beside the mean risk that the best models gave these people.",
        people=np.array(described),
        rates=(*_OBSERVED, *risks),
        printed=bool(chosen),
        section="calibration",
        in_report=bool(chosen),
        view=partial(_view, context.words),
    )


def _view(words: Words, frame: pd.DataFrame) -> pd.DataFrame:
    def cells(columns: list[str]) -> list[Cell]:
        return estimate_cells(frame[columns].set_axis(FIGURES, axis=1) / 100, "observed_rate")

    about = {
        HEADING: horizon_names(frame, "Within "),
        "Subgroup": frame["subgroup"].replace(EVERYONE, "Everyone").map(words.condition),
        "People": frame["people"],
    }
    models = frame.columns.drop([*_ABOUT, *_OBSERVED])[:_MOST_MODELS]
    predicted = {words.candidate(label): cells([label] * 3) for label in models}
    return pd.DataFrame({**about, "Observed": cells(_OBSERVED), **predicted})
