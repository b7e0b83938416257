"""Which of a study's columns may predict the length of follow-up, and what a reader is told if they do."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from recidia.cohort.dataset import Dataset
from recidia.errors import listed
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.settings import Settings
from recidia.evaluation.splits import Split
from recidia.exhibits import Finding
from recidia.observed import Observed

_NAMED = 5


def follow_up_columns(
    data: Dataset, candidates: Iterable[Candidate], splits: Sequence[Split]
) -> pd.DataFrame:
    """The features, every candidate's own columns and, for a time to the event, the audit's groups and the site."""
    names = dict.fromkeys(
        [*data.X.columns, *(name for candidate in candidates for name in candidate.columns())]
    )
    frame = data.X if len(names) == data.X.shape[1] else data.columns(names)
    if data.observed.time is None:
        return frame
    others: dict[str, pd.Categorical] = {
        name: labels for name, labels in data.group_labels.items() if name not in names
    }
    if splits[0].site is not None:
        site = np.zeros(len(data), dtype=int)
        for number, split in enumerate(splits):
            site[split.test] = number
        others["the site"] = pd.Categorical(site)
    return pd.concat([frame, pd.DataFrame(others)], axis=1) if others else frame


def censoring_findings(data: Dataset, tested: Observed, settings: Settings) -> list[Finding]:
    """What predicts follow-up, how many were set aside, and which horizon everyone could reach."""
    if (censoring := tested.censoring) is None:
        return []
    names = listed((data.labels.get(name, name) for name in censoring.predictors), _NAMED)
    text = (
        f"How long people were followed depends on {names}. Observed rates and test figures therefore weigh people "
        "within strata that were followed alike (inverse probability of censoring weights)."
    )
    horizon, unit = settings.horizons[-1], f" {settings.time_unit}" if settings.time_unit else ""
    if not (set_aside := tested.set_aside(horizon)).any():
        return [Finding("note", "dependent_censoring", text)]
    people = int(set_aside.sum() if tested.person is None else len(np.unique(tested.person[set_aside])))
    who = f"{people:,} people ({set_aside.mean():.0%})" if people >= settings.min_group else "a few people"
    times = np.linspace(0, horizon, 201)
    reached = times[censoring.reached(times)[np.unique(censoring.stratum)].all(axis=0)].max()
    step = 10 ** (np.floor(np.log10(reached or 1)) - 1)
    earlier = f" A horizon of up to {reached // step * step:g}{unit} would test everyone." if reached else ""
    text += (
        f" Almost nobody like {who} was followed for {horizon:g}{unit}, so they are set aside, and the figures at that "
        "horizon describe the others. The models still learn from them, but their risks at that horizon are "
        f"extrapolated and untested.{earlier}"
    )
    return [Finding("caution", "dependent_censoring", text)]
