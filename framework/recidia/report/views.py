"""Arranges tidy frames as tables for reading."""

from collections.abc import Collection, Mapping

import pandas as pd

from recidia.audit.cases import at_last_horizon
from recidia.audit.cutoffs import CELLS
from recidia.audit.disparities import SMALLEST
from recidia.audit.wording import heading
from recidia.report.cells import BLANK, HEADING, Cell, band_names, estimate_cell, group_names, range_cells

_MOST_MODELS = 6


def _estimates(frame: pd.DataFrame, metric: str | None = None, gap: bool = False) -> list[Cell]:
    """A metric whose intervals are narrow gets a fourth decimal throughout."""
    frame = frame if metric is None else frame.assign(metric=metric)
    widths = (frame["high"] - frame["low"]).groupby(frame["metric"]).transform("max")
    return [
        estimate_cell(row.metric, row.estimate, row.low, row.high, 4 if width < 0.012 else 3, gap)
        for row, width in zip(frame.itertuples(), widths, strict=True)
    ]


def _wide(
    frame: pd.DataFrame, keys: Mapping[str, object], across: object = None, gap: bool = False
) -> pd.DataFrame:
    """A row for each combination of `keys`, and a column for each metric, or for each value of `across`."""
    names = frame["metric"].map(heading) if across is None else across
    long = pd.DataFrame({**keys, "name": names, "cell": _estimates(frame, gap=gap)}, index=frame.index)
    rows: dict[tuple[object, ...], dict[object, object]] = {}
    for *key, name, cell in long.itertuples(index=False):
        rows.setdefault(tuple(key), dict(zip(keys, key, strict=True)))[name] = cell
    return pd.DataFrame(list(rows.values()))


def _horizons(frame: pd.DataFrame, before: str = ", at horizon ") -> pd.Series:
    """Empty unless there are several."""
    several = frame["horizon"].nunique() > 1
    return frame["horizon"].map(
        lambda horizon: f"{before}{horizon:g}" if several and pd.notna(horizon) else ""
    )


def _at_cutoffs(frame: pd.DataFrame) -> pd.Series:
    return frame["candidate"] + " at “" + frame["cutoff"].astype(str) + "”"


def plain(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.rename(columns=heading)


def contributed(frame: pd.DataFrame, features: Collection[str]) -> pd.DataFrame:
    """A plugin's table, with `low` and `high` as one column. The user's own names stay as they are."""
    if {"low", "high"} <= set(frame) and all(frame[end].dtype.kind == "f" for end in ("low", "high")):
        frame = frame.assign(low=range_cells(frame["low"], frame["high"]))
        frame = frame.drop(columns="high").rename(columns={"low": "interval"})
    return frame.rename(columns=lambda name: name if name in features else heading(name))


def ranking(frame: pd.DataFrame) -> pd.DataFrame:
    table = _wide(frame, {"Model": frame["candidate"]})
    rows = frame.drop_duplicates("candidate").reset_index()
    beats = rows["beats_baseline"].map({True: "better", False: "not clearly better"})
    table.insert(0, "", range(1, len(table) + 1))
    return table.assign(
        **{
            "Against the best": rows["standing"],
            "Against the baseline": beats.where(rows["model"] != "baseline", ""),
        }
    )


def all_metrics(frame: pd.DataFrame) -> pd.DataFrame:
    if frame["horizon"].nunique() < 2:
        return _wide(frame, {"Metric": frame["metric"].map(heading)}, frame["candidate"])
    across = _horizons(frame, "Horizon ").replace("", "Over all times")
    return _wide(frame, {HEADING: frame["candidate"], "Metric": frame["metric"].map(heading)}, across).fillna(
        ""
    )


def winner(frame: pd.DataFrame) -> pd.DataFrame:
    return _wide(
        frame,
        {"Model": frame["candidate"], "Metric": frame["metric"].map(heading)},
        frame["figure"].map(heading),
    )


def train_test(frame: pd.DataFrame) -> pd.DataFrame:
    return _wide(frame, {"Model": frame["candidate"]}, frame["metric"].map(heading) + ", " + frame["part"])


def differences(frame: pd.DataFrame) -> pd.DataFrame:
    first, second = frame.columns[:2]
    table = _wide(frame, {heading(first): frame[first], heading(second): frame[second]}, gap=True)
    ranked = frame.drop_duplicates([first, second])["better"]
    return table.assign(Judgement=ranked.map({1: "better", 0: "within the noise", -1: "worse"}).tolist())


def risk_bands(frame: pd.DataFrame) -> pd.DataFrame:
    predicted = frame.assign(estimate=frame["predicted"], low=0, high=0)
    columns = {
        HEADING: frame["candidate"] + _horizons(frame),
        "Risk": band_names(frame),
        "People": frame["people"],
    }
    rates = {
        "Predicted": _estimates(predicted, "observed_rate"),
        "Had the event": _estimates(frame, "observed_rate"),
    }
    return pd.DataFrame(columns | rates)


def subgroups(frame: pd.DataFrame) -> pd.DataFrame:
    observed = frame[["observed", "low", "high"]].rename(columns={"observed": "estimate"}) / 100
    columns = {
        HEADING: _horizons(frame, "Horizon "),
        "Subgroup": frame["subgroup"],
        "People": frame["people"],
    }
    predicted = frame.iloc[:, 6 : 6 + _MOST_MODELS].map(
        lambda value: Cell(BLANK if pd.isna(value) else f"{value:.1f}%")
    )
    return pd.DataFrame(columns | {"Observed": _estimates(observed, "observed_rate")}).join(predicted)


def groups(frame: pd.DataFrame) -> pd.DataFrame:
    frame = at_last_horizon(frame)
    return _wide(frame, {HEADING: frame["candidate"], "Group": group_names(frame), "People": frame["people"]})


def group_gaps(frame: pd.DataFrame) -> pd.DataFrame:
    frame = at_last_horizon(frame[frame["metric"].isin([*SMALLEST, "brier"])])
    who = _at_cutoffs(frame) if "cutoff" in frame else frame["candidate"]
    return _wide(
        frame, {HEADING: who, "Group": group_names(frame), "Reference": frame["reference"]}, gap=True
    )


def cutoff_rates(frame: pd.DataFrame) -> pd.DataFrame:
    return _wide(frame, {HEADING: _at_cutoffs(frame) + _horizons(frame), "Group": group_names(frame)})


def cutoff_counts(frame: pd.DataFrame) -> pd.DataFrame:
    names = [
        "Flagged, had the event",
        "Flagged, did not",
        "Not flagged, had the event",
        "Not flagged, did not",
    ]
    counts = dict(zip(CELLS, names, strict=True)) | (
        {"unknown": "Outcome unknown"} if frame["unknown"].any() else {}
    )
    about = {
        HEADING: _at_cutoffs(frame) + _horizons(frame),
        "Group": group_names(frame),
        "Scored": frame["rows"],
    }
    return pd.DataFrame(about | {name: frame[column] for column, name in counts.items()})
