"""Reads data frames from R's .rds and .rda files. Nothing in them is ever run."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
import rdata
import xarray

from recidia.arrays import Array
from recidia.io.column import Span
from recidia.io.labelled import sort_labels
from recidia.io.layout import names_found
from recidia.io.options import Request, choose
from recidia.io.packed import blocks, check_unpacked
from recidia.io.table import Codebook, Table, name_key

Attributes = Mapping[str, Array]
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 7 * 86_400}


class _Labelled(NamedTuple):
    """A column that the package haven took from Stata, SPSS or SAS."""

    values: Array
    attributes: Attributes


def read_r(file: Path, request: Request) -> Iterator[Table]:
    def table(columns: Mapping[str, object], attributes: Attributes) -> Table:
        return _table(columns, attributes, request.options.decimal or ".")

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": table,
        "Date": lambda days, _: _seconds(days, 86_400).astype("datetime64[s]"),
        "POSIXct": _local_times,
        "difftime": lambda amounts, about: _seconds(amounts, _SECONDS[about["units"][0]]) / _SECONDS["days"],
        "integer64": lambda bits, _: pd.arrays.IntegerArray(*_whole_numbers(bits)),
        "haven_labelled": _Labelled,
    }
    check_unpacked(file)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a tibble is read as the data frame that it also is
        parsed = rdata.parser.parse_data(b"".join(blocks(file)))
        content = rdata.conversion.convert(
            parsed, classes, default_encoding=request.options.encoding or "utf-8"
        )
    objects = content if isinstance(content, dict) else {file.stem: content}
    tables = {str(name): value for name, value in objects.items() if isinstance(value, Table)}
    fit = {name: names_found(table.names, request.wanted) for name, table in tables.items()}
    yield tables[choose("table", request.options.table, fit, file.name)]


def _table(columns: Mapping[str, object], attributes: Attributes, decimal: str) -> Table:
    plain, value_labels, variable_labels, missing = {}, {}, {}, {}
    for name, column in columns.items():
        key, plain[str(name)] = name_key(name), column
        if isinstance(column, _Labelled):
            plain[str(name)], about = column
            spans: list[Span] = [(code, code) for code in np.asarray(about.get("na_values", [])).tolist()]
            spans += [np.nan_to_num(about["na_range"]).tolist()] if "na_range" in about else []
            labels = _by_code(about["labels"]) if "labels" in about else {}
            value_labels[key], missing[key] = sort_labels(labels, spans, column.values.dtype.kind in "UO")
            variable_labels[key] = "".join(about.get("label", []))
    frame = rdata.conversion.DEFAULT_CLASS_MAP["data.frame"](plain, attributes)
    return Table(
        frame,
        Codebook(
            decimal=decimal, value_labels=value_labels, variable_labels=variable_labels, missing=missing
        ),
    )


def _by_code(codes: object) -> dict[float, str]:
    """rdata gives a vector with names as an xarray."""
    named = cast(xarray.DataArray, codes).to_series()
    return dict(zip(named.tolist(), map(str, named.index), strict=True))


def _seconds(amounts: Array, unit: int) -> Array:
    numbers = np.ma.filled(amounts.astype(float), np.nan)
    return np.where(np.isfinite(numbers), numbers * unit, np.nan)


def _local_times(seconds: Array, about: Attributes) -> Array:
    """The times on the clock of their zone. As in R, no zone means this computer's."""
    times = pd.DatetimeIndex(_seconds(seconds, 1).astype("datetime64[s]"), tz="UTC")
    return times.tz_convert(str(about.get("tzone", [""])[0]) or "tzlocal()").tz_localize(None).to_numpy()


def _whole_numbers(bits: Array) -> tuple[Array, Array]:
    """The package bit64 keeps long ids in the bits of floats, with the lowest for NA."""
    numbers = bits.astype(np.float64).view(np.int64)
    return numbers, numbers == np.iinfo(np.int64).min
