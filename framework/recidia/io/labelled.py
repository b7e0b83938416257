"""Reads the files of Stata, SPSS and SAS, with their labels, declared missing codes and date formats."""

import codecs
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

from recidia.errors import RecidiaError
from recidia.io.cells import as_typed
from recidia.io.column import Span, is_within
from recidia.io.limits import check_length, check_size, check_width
from recidia.io.options import Request
from recidia.io.table import Codebook, Table, name_key
from recidia.levels import level_key

_READERS = {
    "dta": pyreadstat.read_dta,
    "sav": pyreadstat.read_sav,
    "por": pyreadstat.read_por,
    "sas7bdat": pyreadstat.read_sas7bdat,
    "xpt": pyreadstat.read_xport,
}
# Display formats that mark dates: what the numbers count, and from when. Durations have no origin.
_STATA = {
    r"%-?t[cC]\+?[hH]{2}[^YyDdNnJj]*": ("ms", None),
    r"%-?t[cC].*": ("ms", "1960-01-01"),
    r"%-?t?d.*": ("D", "1960-01-01"),
    r"%-?tw.*": ("W", "1960"),
    r"%-?tm.*": ("M", "1960-01"),
    r"%-?tq.*": ("3M", "1960-01"),
    r"%-?th.*": ("6M", "1960-01"),
}
_SPSS = {
    r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)[\d.]*": ("s", "1582-10-14"),
    r"[DM]?TIME[\d.]*": ("s", None),
}
_SAS = {
    r"(DATETIME|DATEAMPM|MDYAMPM|DT[A-Z]+|NLDATM[A-Z]*|EURDFDT|(B|E|IS)8601(D[NTXZ]|LX))[\d.]*": (
        "s",
        "1960-01-01",
    ),
    r"(TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|NLTIM[A-Z]*|(B|E|IS)8601(T[MXZ]|LZ))[\d.]*": ("s", None),
    r"(DATE|DAY|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|(WEEK|WORD)DAT[EX]|WEEK[UVW]|WEEKDAY"
    r"|DOWNAME|MONNAME|MONTH|QTRR?|YEAR|JULIAN|JULDAY|NLDATE[A-Z]*|EURDF[A-Z]+|(B|E|IS)8601DA)[\d.]*": (
        "D",
        "1960-01-01",
    ),
}
_DATE_FORMATS = {"dta": _STATA, "sav": _SPSS, "por": _SPSS, "sas7bdat": _SAS, "xpt": _SAS}
# ReadStat takes iconv's names for encodings, which are not all Python's.
_ICONV = {"mac-roman": "macintosh", "utf-8-sig": "utf-8", "iso8859-1": "iso-8859-1"}


def read_labelled(file: Path, request: Request, kind: str) -> Iterator[Table]:
    read, named = _READERS[kind], request.options.encoding
    name = codecs.lookup(named).name if named and kind != "por" else None
    encoding = {"encoding": _ICONV.get(name, name)} if name else {}
    options: dict[str, object] = {"disable_datetime_conversion": True, **encoding}
    if kind not in ("por", "xpt"):
        options["user_missing"] = True
    try:
        _, about = read(str(file), metadataonly=True, **options)
        header, names = about.column_names, request.among(about.column_names)
        check_width(len(names))
        check_length(about.number_rows or 0, file.name)
        check_size((about.number_rows or 0) * len(names) * 4, f"Unpacked, {file.name}")
        # In a frame, pyreadstat leaves junk for each "." that follows a ".a" in a column of whole numbers.
        cells, about = read(
            str(file), output_format="dict", usecols=names if names != header else None, **options
        )
    except (pyreadstat.ReadstatError, UnicodeError) as error:
        if not isinstance(error, UnicodeError) and "encoding" not in str(error):
            raise
        raise RecidiaError(
            f"Some text in {file.name} has a stray byte that is not valid in {named or 'its declared encoding'}, "
            'as when a long answer was cut short. Set `encoding = "latin-1"`, which accepts every byte, or name '
            "the true encoding."
        ) from error

    value_labels = about.variable_value_labels
    if kind == "sas7bdat":
        formats = _catalog(file, encoding)
        value_labels = {
            name: formats[used] for name, used in about.variable_to_label.items() if used in formats
        }
    columns, labels, missing = {}, {}, {}
    for name in list(cells):
        columns[name] = pd.Series(cells.pop(name))
        stored = about.readstat_variable_types[name]
        spans = [_span(span["lo"], span["hi"]) for span in about.missing_ranges.get(name, [])]
        labels[name_key(name)], missing[name_key(name)] = sort_labels(
            value_labels.get(name, {}), spans, stored == "string"
        )
        if stored != "string":
            shown = about.original_variable_types.get(name) or ""
            forms = (form for pattern, form in _DATE_FORMATS[kind].items() if re.fullmatch(pattern, shown))
            columns[name] = _typed(
                columns[name], stored == "float", next(forms, None), spans, labels[name_key(name)]
            )
    yield Table(
        pd.DataFrame(columns, copy=False),
        Codebook(
            decimal=request.options.decimal or ".",
            value_labels=labels,
            variable_labels={
                name_key(n): text.strip() for n, text in about.column_names_to_labels.items() if text
            },
            missing=missing,
            ordinal=[
                name_key(name) for name, measure in about.variable_measure.items() if measure == "ordinal"
            ],
            header=header,
        ),
    )


def sort_labels(
    by_code: Mapping[float, str] | Mapping[str, str], spans: Sequence[Span], is_text: bool
) -> tuple[dict[str, str], list[Span]]:
    """The labels of real values, and the missing codes with their own labels, which an export may hold instead."""
    labels, missing = {}, list(spans)
    usable = [(code, label.strip()) for code, label in by_code.items() if label.strip() and code == code]
    for code, label in sorted(usable, key=lambda pair: (isinstance(pair[0], str), pair[0])):
        if isinstance(code, str) != is_text or is_within(code, spans):
            missing += [(label, label)] * any(map(str.isalpha, label))
        else:
            labels[level_key(code)] = label
    real = set(map(level_key, labels.values()))
    return labels, [span for span in missing if span in spans or level_key(span[0]) not in real]


def _span(low: float | str, high: float | str) -> Span:
    """Open ends become the largest numbers, which JSON can hold."""
    if isinstance(low, str) or isinstance(high, str):
        return low, high
    return max(low, -sys.float_info.max), min(high, sys.float_info.max)


def _catalog(file: Path, encoding: Mapping[str, str]) -> dict[str, dict[float, str]]:
    """The formats of the catalog beside a SAS file, if there is one."""
    for catalog in filter(Path.is_file, (file.with_suffix(".sas7bcat"), file.with_name("formats.sas7bcat"))):
        try:
            return dict(pyreadstat.read_sas7bcat(str(catalog), **encoding)[1].value_labels)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise RecidiaError(
                f"{catalog.name}, which holds the value labels of {file.name}, cannot be read ({error}). "
                "Export it again, or move it out of the folder to read the codes without their labels."
            ) from error
    return {}


def _typed(
    values: pd.Series,
    is_single: bool,
    date_format: tuple[str, str | None] | None,
    spans: Sequence[Span],
    labels: Mapping[str, str],
) -> pd.Series:
    """Numbers, or the dates that they count. Missing codes, and labelled codes among dates, stay as they are."""
    numbers = pd.to_numeric(values, errors="coerce")
    # ReadStat gives the missing code .a as "a".
    codes = ("." + values[numbers.isna() & values.notna()].astype(str)).astype(object)
    typed = pd.Series(as_typed(numbers.to_numpy(float)), values.index) if is_single else numbers
    if date_format:
        special = (
            [n for n in numbers.dropna().unique() if is_within(n, spans) or level_key(n) in labels]
            if spans or labels
            else []
        )
        codes = codes.combine_first(numbers[numbers.isin(special)].astype(object))
        typed = _dates(numbers.astype(float).mask(numbers.isin(special)), *date_format)
        if len(codes) and typed.dtype.kind == "M":
            typed = pd.Series(typed.to_numpy().astype("datetime64[D]").astype(str), values.index)
    return typed.astype(object).mask(values.index.isin(codes.index), codes) if len(codes) else typed


def _dates(counts: pd.Series, unit: str, origin: str | None) -> pd.Series:
    numbers = np.floor(counts.to_numpy())
    if origin is None:
        return pd.Series(numbers.astype(f"timedelta64[{unit}]").astype("timedelta64[s]"), counts.index)
    if unit == "W":  # Stata starts each year anew, with 52 weeks
        years = np.datetime64(origin) + (numbers // 52).astype("timedelta64[Y]")
        dates = years + (numbers % 52 * 7).astype("timedelta64[D]")
    else:
        dates = np.datetime64(origin) + numbers.astype(f"timedelta64[{unit}]")
    return pd.Series(dates.astype("datetime64[s]"), counts.index)
