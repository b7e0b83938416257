"""An evaluation's figures as tidy frames, best candidate first."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recidia.evaluation.candidates import Candidate
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.intervals import holm
from recidia.evaluation.scoring import Measure

KEYS = ["encoder", "model", "metric", "horizon"]
FIGURES = ["estimate", "low", "high"]


def _keys(candidate: Candidate, measure: Measure) -> list[object]:
    return [*candidate.key, measure.metric.name, np.nan if measure.horizon is None else measure.horizon]


def _applicable(evaluation: Evaluation) -> Iterator[tuple[Candidate, int, Measure]]:
    for candidate in evaluation.ranked:
        has_curves = evaluation.done[candidate][0].test.curves is not None
        for column, measure in enumerate(evaluation.measures):
            if has_curves or measure.metric.takes != "curves":
                yield candidate, column, measure


def metrics(evaluation: Evaluation) -> pd.DataFrame:
    rows = []
    for candidate, _, measure in _applicable(evaluation):
        estimate = evaluation.estimate(candidate, measure)
        rows.append(
            [*_keys(candidate, measure), estimate.value, *estimate.interval(measure.metric.spec.bounds)]
        )
    return pd.DataFrame(rows, columns=KEYS + FIGURES)


def split_metrics(evaluation: Evaluation) -> pd.DataFrame:
    parts = {"test": evaluation.test_values, "train": evaluation.train_values}
    rows = [
        [*_keys(candidate, measure), part, split, value]
        for candidate, column, measure in _applicable(evaluation)
        for part, values in parts.items()
        if candidate in values
        for split, value in enumerate(values[candidate][:, column])
    ]
    return pd.DataFrame(rows, columns=[*KEYS, "part", "split", "value"])


def over_splits(by_split: pd.DataFrame, part: str) -> pd.DataFrame:
    """The mean of `split_metrics`, with the 2.5th and 97.5th percentiles of the splits."""
    values = (
        by_split[by_split["part"] == part]
        .astype({"value": float})
        .groupby(KEYS, sort=False, dropna=False)["value"]
    )
    figures = {"estimate": values.mean(), "low": values.quantile(0.025), "high": values.quantile(0.975)}
    return pd.DataFrame(
        {name: figure.to_numpy() for name, figure in figures.items()}, figures["estimate"].index
    ).reset_index()


def comparisons(evaluation: Evaluation) -> pd.DataFrame:
    """Each candidate minus the baseline, and minus the best. Holm's adjustment is within a metric and horizon."""
    rows = []
    for against, other in (("baseline", evaluation.baseline), ("best", evaluation.best)):
        for candidate, _, measure in _applicable(evaluation):
            ours, theirs = evaluation.estimate(candidate, measure), evaluation.estimate(other, measure)
            if candidate is not other and not np.isnan(ours.value - theirs.value):
                difference = ours - theirs
                figures = [difference.value, *difference.interval(), difference.p_value()]
                rows.append([*_keys(candidate, measure), against, *figures])
    frame = pd.DataFrame(rows, columns=[*KEYS, "against", *FIGURES, "p_value"])
    families = frame.groupby(["against", "metric", "horizon"], dropna=False)["p_value"]
    return frame.assign(p_adjusted=families.transform(lambda p: holm(p.to_numpy(dtype=float))))


def predictions(evaluation: Evaluation) -> pd.DataFrame:
    data, parts = evaluation.data, []
    for candidate in evaluation.ranked:
        pooled, as_used = evaluation.pooled(candidate), evaluation.pooled(candidate, as_used=True)
        rows = pooled.rows
        who: dict[str, object] = {"split": pooled.split, "row": data.source_rows[rows]}
        who |= {} if data.ids is None else {"id": data.ids.to_numpy()[rows]}
        who |= {} if data.observed.time is None else {"time": data.observed.time[rows]}
        who |= {"event": data.observed.status[rows]}
        who |= {} if data.observed.weight is None else {"weight": data.observed.weight[rows]}
        who |= {} if data.landmarks is None else {"landmark": data.landmarks[rows]}
        for column, horizon in enumerate(evaluation.settings.risk_horizons):
            what = {
                "horizon": np.nan if horizon is None else horizon,
                "risk": pooled.predicted.risk[:, column],
                "score": as_used.predicted.score,
                "threshold": as_used.cuts[:, column],
                "flagged": as_used.flagged[:, column],
            }
            parts.append(pd.DataFrame(dict(zip(KEYS, candidate.key, strict=False)) | who | what))
    return pd.concat(parts, ignore_index=True)


def failures(evaluation: Evaluation) -> pd.DataFrame:
    rows = [[*candidate.key, cause] for candidate, cause in evaluation.failed.items()]
    return pd.DataFrame(rows, columns=["encoder", "model", "cause"])


def tuning(evaluation: Evaluation) -> pd.DataFrame:
    """How often each combination of options was chosen."""
    rows = [[*c.key, task.tuned] for c in evaluation.ranked for task in evaluation.done[c] if task.tuned]
    chosen = pd.DataFrame(rows, columns=["encoder", "model", "chosen"])
    return chosen.groupby(list(chosen.columns), sort=False).size().reset_index(name="splits")
