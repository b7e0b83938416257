"""Arranges tidy frames as tables for reading: the pieces from which an exhibit's `view` is made."""

from collections.abc import Collection, Mapping

import pandas as pd

from recidia.audit.words import heading
from recidia.report.cells import Cell, estimate_cell, range_cells


def at_last_horizon(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows at the last horizon, and those that have none.

    Examples
    --------
    >>> at_last_horizon(pd.DataFrame({"horizon": [26, 52, None]})).index.tolist()
    [1, 2]
    """
    return frame[~(frame["horizon"] < frame["horizon"].max())]


def horizon_names(frame: pd.DataFrame, before: str = ", at horizon ") -> pd.Series:
    """Each row's horizon as text, which is empty unless there are several.

    Examples
    --------
    >>> horizon_names(pd.DataFrame({"horizon": [26, 52]}), "Week ").tolist()
    ['Week 26', 'Week 52']
    """
    several = frame["horizon"].nunique() > 1
    return frame["horizon"].map(
        lambda horizon: f"{before}{horizon:g}" if several and pd.notna(horizon) else ""
    )


def group_names(frame: pd.DataFrame) -> pd.Series:
    """Each row's `column` and `group` as one name.

    Examples
    --------
    >>> group_names(pd.DataFrame({"column": ["", "sex"], "group": ["everyone", "F"]})).tolist()
    ['Everyone', 'sex: F']
    """
    return (frame["column"] + ": " + frame["group"]).where(frame["column"] != "", "Everyone")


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


def as_it_is(frame: pd.DataFrame, features: Collection[object]) -> pd.DataFrame:
    """The view of an exhibit that has none, without blank columns, and with `low` and `high` as one."""
    frame = frame.loc[:, frame.notna().any().to_numpy() | frame.empty]
    if {"low", "high"} <= set(frame) and all(frame[end].dtype.kind == "f" for end in ("low", "high")):
        frame = frame.assign(low=pd.Series(range_cells(frame["low"], frame["high"]), frame.index, object))
        frame = frame.drop(columns="high").rename(columns={"low": "interval"})
    return frame.rename(columns=lambda name: name if name in features else heading(name))
