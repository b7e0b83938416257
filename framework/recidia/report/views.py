"""Arranges tidy frames as tables for reading: the pieces from which an exhibit's `view` is made."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from recidia.audit.spans import span
from recidia.audit.words import Words, heading
from recidia.report.cells import UNDER, Cell, estimate_cell, range_cells

_LONGEST_REPEATED = 20


def at_last_horizon(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows at the last horizon, and those that have none.

    Examples
    --------
    >>> at_last_horizon(pd.DataFrame({"horizon": [26, 52, None]})).index.tolist()
    [1, 2]
    """
    return frame.iloc[np.flatnonzero(~(frame["horizon"] < frame["horizon"].max()))]


def horizon_names(frame: pd.DataFrame, before: str = ", within ") -> pd.Series:
    """Each row's horizon in words, which are empty unless there are several. A view's frame brings its unit.

    Examples
    --------
    >>> frame = pd.DataFrame({"horizon": [26, 52]})
    >>> frame.attrs["unit"] = "week"
    >>> horizon_names(frame, "Within ").tolist()
    ['Within 26 weeks', 'Within 52 weeks']
    """
    several, unit = frame["horizon"].nunique() > 1, frame.attrs.get("unit", "time unit")
    return frame["horizon"].map(
        lambda horizon: before + span(horizon, unit) if several and pd.notna(horizon) else ""
    )


def group_names(frame: pd.DataFrame) -> pd.Series:
    """Each row's `column` and `group` as one name. Tables and forest plots write a long column once, as a heading.

    Examples
    --------
    >>> group_names(pd.DataFrame({"column": ["", "sex"], "group": ["everyone", "F"]})).tolist()
    ['Everyone', 'sex: F']
    """
    between = UNDER if frame["column"].map(len).max() > _LONGEST_REPEATED else ": "
    return (frame["column"] + between + frame["group"]).where(frame["column"] != "", "Everyone")


def estimate_cells(frame: pd.DataFrame, metric: str | None = None, gap: bool = False) -> list[Cell]:
    """Each row's `estimate` with its interval, as suits its `metric`. A `gap` is signed.

    Examples
    --------
    >>> estimate_cells(pd.DataFrame({"estimate": [0.31], "low": [0.27], "high": [0.35]}), "observed_rate")
    [Cell(text='31.0%', interval='27.0–35.0')]
    """
    frame = frame if metric is None else frame.assign(metric=metric)
    # A metric whose intervals are narrow gets a fourth decimal throughout.
    widths = (frame["high"] - frame["low"]).groupby(frame["metric"]).transform("max")
    rows = frame[["metric", "estimate", "low", "high"]].itertuples(index=False)
    return [
        estimate_cell(name, estimate, low, high, 4 if width < 0.012 else 3, gap)
        for (name, estimate, low, high), width in zip(rows, widths, strict=True)
    ]


def side_by_side(
    frame: pd.DataFrame, keys: Mapping[str, object], across: pd.Series | None = None, gap: bool = False
) -> pd.DataFrame:
    """A row for each combination of `keys`, and a column for each `metric`, or for each value of `across`.

    The key `HEADING` puts its values above their rows.

    Examples
    --------
    >>> frame = pd.DataFrame({"model": "cox", "metric": ["auc", "brier"], "estimate": 0.5, "low": 0.4, "high": 0.6})
    >>> side_by_side(frame, {"Model": frame["model"]}).columns.tolist()
    ['Model', 'AUC', 'Brier score']
    """
    names = frame["metric"].map(heading) if across is None else across
    long = pd.DataFrame({**keys, "name": names, "cell": estimate_cells(frame, gap=gap)}, index=frame.index)
    rows: dict[tuple[object, ...], dict[object, object]] = {}
    for *key, name, cell in long.itertuples(index=False):
        rows.setdefault(tuple(key), dict(zip(keys, key, strict=True)))[name] = cell
    return pd.DataFrame(list(rows.values()))


def as_it_is(frame: pd.DataFrame, words: Words, features: Collection[object]) -> pd.DataFrame:
    """The view of an exhibit that has none, with `low` and `high` as one column. The user's own names stay."""
    if frame.columns.is_unique:
        if {"low", "high"} <= set(frame) and all(frame[end].dtype.kind == "f" for end in ("low", "high")):
            frame = frame.assign(low=pd.Series(range_cells(frame["low"], frame["high"]), frame.index, object))
            frame = frame.drop(columns="high").rename(columns={"low": "interval"})
        namers = {"model": words.candidate, "encoder": words.candidate, "metric": heading}
        keys = {
            key: frame[key].map(name) for key, name in namers.items() if key in frame and key not in features
        }
        if "horizon" in frame and frame["horizon"].dtype.kind in "fi" and "horizon" not in features:
            keys["horizon"] = frame["horizon"].map(lambda time: span(time, words.unit), na_action="ignore")
        frame = frame.assign(**keys)
    return frame.rename(columns=lambda name: words.column(name) if name in features else heading(name))
