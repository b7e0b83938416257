"""The study's metrics, arranged for comparing candidates."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from recidia.audit.cases import Cases, as_number, at_last_horizon, remembered
from recidia.estimators.sample import FIGURES
from recidia.evaluation import frames
from recidia.evaluation.candidates import PLAIN_ENCODER, Candidate
from recidia.evaluation.scoring import Measure

SIGNIFICANT = 0.05
BEST, NOISE, WORSE = "best", "within the noise", "worse"
_CLASSIC = ("balanced_accuracy", "auc", "precision", "recall")


def _withheld(cases: Cases, frame: pd.DataFrame) -> pd.DataFrame:
    """Blank the rates that rest on the flagged, or on one class, where these are too few."""
    frame, least = frame.copy(), cases.settings.min_group
    figures = [name for name in frame if name in (*FIGURES, "p_value", "p_adjusted")]
    for position, horizon in enumerate(cases.settings.risk_horizons):
        sample = cases.sample(cases.rows, horizon)
        here = (frame["horizon"] == horizon) | (horizon is None)
        if sample.people(sample.known) < least:
            frame.loc[here | frame["horizon"].isna(), figures] = np.nan
        for metric, among in (("recall", sample.events), ("false_positive_rate", sample.others)):
            if sample.people(among) < least:
                frame.loc[here & frame["metric"].isin([metric, "balanced_accuracy"]), figures] = np.nan
        for candidate in cases.evaluation.ranked:
            if sample.people(cases.predictions(candidate)[1][position] & sample.known) < least:
                rows = _of(frame, candidate)
                if "against" in frame:
                    rows |= (frame["against"] == "best") & (candidate is cases.evaluation.best)
                frame.loc[here & rows & (frame["metric"] == "precision"), figures] = np.nan
    return frame


def _of(frame: pd.DataFrame, candidate: Candidate) -> pd.Series:
    return (frame["encoder"] == candidate.key[0]) & (frame["model"] == candidate.key[1])


@remembered
def metrics(cases: Cases) -> pd.DataFrame:
    return _withheld(cases, frames.metrics(cases.evaluation))


@remembered
def comparisons(cases: Cases) -> pd.DataFrame:
    return _withheld(cases, frames.comparisons(cases.evaluation))


@remembered
def by_split(cases: Cases) -> pd.DataFrame:
    """Not for passing on: one split's rate may rest on very few people."""
    return frames.split_metrics(cases.evaluation)


@remembered
def train_metrics(cases: Cases) -> pd.DataFrame:
    return _withheld(cases, frames.over_splits(by_split(cases), "train"))


def _picked(cases: Cases, frame: pd.DataFrame, measures: Sequence[Measure]) -> pd.DataFrame:
    """The rows of these measures, in their order, with each candidate's label."""
    labels = [[c.label, *c.key] for c in cases.evaluation.ranked]
    keys = [[m.metric.name, as_number(m.horizon)] for m in measures]
    wanted = pd.DataFrame(
        [label + key for label in labels for key in keys], columns=["candidate", *frames.KEYS]
    )
    return wanted.merge(frame.astype({"horizon": float}), on=frames.KEYS)


@remembered
def ranking(cases: Cases) -> pd.DataFrame:
    """The headline figures, and by the first of them, how each candidate stands to the best and the baseline."""
    paired = _picked(cases, comparisons(cases), cases.headline[:1])
    sure = paired["p_adjusted"] < SIGNIFICANT
    to_best = paired["against"] == "best"
    standing = dict(
        zip(paired["candidate"][to_best], np.where(sure[to_best], WORSE, NOISE).tolist(), strict=True)
    )
    frame = _picked(cases, metrics(cases), cases.headline)
    return frame.assign(
        standing=frame["candidate"].map(standing | {cases.evaluation.best.label: BEST}).fillna(""),
        beats_baseline=frame["candidate"].isin(ahead_of_baseline(cases, cases.headline[0])),
    )


def ahead_of_baseline(cases: Cases, measure: Measure) -> list[str]:
    """The candidates that are surely better than the baseline, after Holm's adjustment."""
    paired = _picked(cases, comparisons(cases), [measure])
    better = (paired["estimate"] > 0) == measure.metric.spec.higher_is_better
    sure = (paired["against"] == "baseline") & (paired["p_adjusted"] < SIGNIFICANT)
    return list(paired["candidate"][sure & better])


def beating_chance(cases: Cases) -> list[str]:
    """The candidates that surely tell people apart. A small study can show that, yet not that risks are better."""
    return ahead_of_baseline(cases, cases.headline[-1])


@remembered
def all_metrics(cases: Cases) -> pd.DataFrame:
    """Every figure of the featured candidates and the baseline."""
    frame = _picked(cases, metrics(cases), cases.evaluation.measures)
    return frame[frame["candidate"].isin([c.label for c in (*cases.featured, cases.evaluation.baseline)])]


@remembered
def encoders(cases: Cases) -> pd.DataFrame:
    """Four yes/no metrics for each model under each encoder."""
    measures = [m for name in _CLASSIC if (m := cases.measure(name))] or cases.headline
    frame = _picked(cases, metrics(cases), measures)
    frame = frame[frame["candidate"].isin([c.label for c in cases.evaluation.ranked if c.features])]
    return at_last_horizon(frame if frame["candidate"].nunique() > 1 else frame[:0]).reset_index(drop=True)


@remembered
def windows(cases: Cases) -> pd.DataFrame:
    """The rows of `encoders` that differ in the encoder's window alone. `window` is NaN for no encoding."""
    families: dict[str, dict[str, int]] = {}
    for choice in dict.fromkeys(c.encoder for c in cases.evaluation.ranked):
        if choice and "window" not in choice.use.tune:
            window = getattr(choice.build(), "window", None)
            others = {option: value for option, value in choice.use.settings.items() if option != "window"}
            if isinstance(window, int | np.integer):
                families.setdefault(f"{choice.spec.name} {others}", {})[choice.label] = int(window)
    family = max(families.values(), key=len, default={})
    if len(set(family.values())) < 2:
        return pd.DataFrame()
    frame = encoders(cases)
    frame = frame[frame["encoder"].isin([PLAIN_ENCODER, *family])].reset_index(drop=True)
    return frame.assign(window=frame["encoder"].map(family))


@remembered
def train_test(cases: Cases) -> pd.DataFrame:
    """How well people are told apart in training and in testing: the mean and percentiles of the splits."""
    if cases.evaluation.external:
        return pd.DataFrame()
    measure = cases.measure("concordance") or cases.measure("auc") or cases.headline[0]
    parts = [
        _picked(cases, _withheld(cases, frames.over_splits(by_split(cases), part)), [measure]).assign(
            part=part
        )
        for part in ("train", "test")
    ]
    frame, splits = pd.concat(parts, ignore_index=True), cases.evaluation.splits
    if len(splits) == 1 or min(len(split.test) for split in splits) < cases.settings.min_group:
        frame[["low", "high"]] = np.nan
    return frame[frame["candidate"] != cases.evaluation.baseline.label].reset_index(drop=True)
