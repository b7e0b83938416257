"""Counts what was done to a cohort's values, and finds what could mislead."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import pandas as pd

from recidia.arrays import Array
from recidia.cohort.codes import missing_codes, no_answers
from recidia.cohort.layouts import SAMPLE, chance_of_agreeing
from recidia.cohort.periods import still_at_risk
from recidia.cohort.source import Log, Source
from recidia.errors import RecidiaError, listed
from recidia.exhibits import Finding
from recidia.io.column import Column
from recidia.observed import Observed

_FEW = 10  # a value that fewer people hold is not quoted, since findings are passed on


class Cohort(Protocol):
    X: pd.DataFrame
    observed: Observed
    source_rows: Array
    ids: "pd.Series | None"

    def column(self, name: str) -> Column: ...


def review(dataset: Cohort, source: Source, log: Log) -> None:
    if dataset.observed.person is not None:
        log.count(
            "People", int(dataset.observed.person.max()) + 1, "A person's rows stay together in every split"
        )
    for setting, step in (("missing", "Missing codes"), ("recode", "Values recoded")):
        for name, rows in source.changes(setting, dataset.source_rows):
            log.count(step, rows, name)
    if not source.is_later:
        _refuse_merged_codes(source)
    gaps = dataset.X.isna().sum()
    for name in gaps.index:
        log.count("Values missing, and so imputed", gaps[name], name)
    if (empty := list(gaps.index[gaps == len(dataset.X)])) and not source.is_later:
        raise RecidiaError(f"The features {listed(empty)} are blank for the whole cohort. Remove them.")
    for name in gaps.index[gaps > len(dataset.X) / 2]:
        log.findings.append(mostly_missing(name, dataset.X[name].notna().to_numpy(), dataset.observed.event))
    for check in (_earlier_events, _undeclared_codes, _idle_settings, _repeated_rows):
        log.findings.extend(check(dataset, source))


def mostly_missing(name: str, filled: Array, event: Array) -> Finding:
    """The finding for a feature or an instrument that few rows have.

    Examples
    --------
    >>> finding = mostly_missing("total", filled=np.arange(100) < 20, event=np.arange(100) % 2)
    >>> print(finding.text.split(",")[0])
    'total' is filled in for only 20% of the rows
    """
    rates = [event[rows].mean() if rows.any() else np.nan for rows in (filled, ~filled)]
    error = event.std() * np.sqrt(1 / max(filled.sum(), 1) + 1 / max((~filled).sum(), 1))
    advice = (
        "Whether it is filled in depends on the outcome, so check that it is known at the time of prediction. "
        "Those who have it are no fair sample of the cohort."
        if abs(rates[0] - rates[1]) > 2 * error
        else f'To study those who have it, add `where = ["`{name}` is not missing"]`.'
    )
    text = f"{name!r} is filled in for only {filled.mean():.0%} of the rows, which hides how well it predicts. {advice}"
    return Finding("serious", "mostly_missing", text)


def _refuse_merged_codes(source: Source) -> None:
    """Sections 2.1 and 2.10 of a statute are one number, and would be one level."""
    for name in dict.fromkeys((*source.schema.features.nominal, *source.schema.options.group_columns)):
        if name not in source.table or not (source.column(name).plain % 1 > 0).any():
            continue
        texts = pd.Series(source.table.text(name).dropna().unique()).astype(str).str.strip().drop_duplicates()
        texts = texts[texts.str.fullmatch(r"\d+\.\d*[1-9]\d*")]
        if len(alike := sorted(texts[texts.str.rstrip("0").duplicated(keep=False)])):
            raise RecidiaError(
                f"The column {name!r} holds {listed(alike)}, which are the same numbers, and would count as the same "
                "levels. If they are different codes, put a letter before each, as in s2.10. If not, write them alike."
            )


def _earlier_events(dataset: Cohort, source: Source) -> Iterator[Finding]:
    if conditions := still_at_risk(source, dataset.source_rows, dataset.observed.event):
        text = (
            f"{source.schema.outcome.event!r} is never the event for people who had it in an earlier period, so they "
            f"count as successes and the rate is too low. To study those still at risk, set `where` to {conditions}, "
            "or list the flags of all periods in `event`."
        )
        yield Finding("serious", "earlier_events", text)


def _undeclared_codes(dataset: Cohort, source: Source) -> Iterator[Finding]:
    suspects = {}
    for name in source.schema.features.numeric:
        column = dataset.column(name)
        labelled = [label for label in no_answers(column.labels.values()) if column.holds([label]).any()]
        if labelled:
            suspects[name] = listed(labelled)
        elif codes := missing_codes(dataset.X[name].to_numpy()[:: len(dataset.X) // SAMPLE + 1]):
            # A high one may be somebody's real age or income.
            shown = [code for code in codes if code < 0 or _people(dataset, column.equals([code])) >= _FEW]
            suspects[name] = listed(shown) or "a rare, high value that looks like a code"
    if suspects:
        cases = "; ".join(f"{name!r} holds {codes}" for name, codes in list(suspects.items())[:10])
        text = (
            f"{cases}. These were used as numbers. If they stand for a missing value, list them in `missing`."
        )
        yield Finding("caution", "undeclared_missing_codes", text)
    for name in dict.fromkeys((*source.schema.features.nominal, *source.schema.options.group_columns)):
        if "NA" in source.column(name).markers:
            text = (
                f"'NA' in {name!r} was read as missing. If it is a level, name it: "
                f'`recode = {{ "{name}" = {{ NA = "..." }} }}`.'
            )
            yield Finding("note", "na_read_as_missing", text)


def _people(dataset: Cohort, rows: Array) -> int:
    person = dataset.observed.person
    return int(rows.sum()) if person is None else len(np.unique(person[rows]))


def _idle_settings(dataset: Cohort, source: Source) -> Iterator[Finding]:
    schema = source.schema
    codes = schema.options.missing
    for name in sorted(schema.only_compared) if isinstance(codes, tuple) else ():
        if held := [code for code in codes if dataset.column(name).holds([code]).any()]:
            text = (
                f"`where` took {listed(held)} in {name!r} as a real value, since the list in `missing` is for "
                "features. If it means missing there too, give `missing` by column."
            )
            yield Finding("caution", "missing_code_in_where", text)
    for name, changes in () if source.is_later else schema.options.recode.items():
        column = source.table.column(name, set(map(str.casefold, changes)))
        if absent := [old for old in changes if old and not source.schema.find(column, [old]).any()]:
            text = f"`recode` names {listed(absent)}, which {name!r} never holds. Check the spelling."
            yield Finding("caution", "recode_unused", text)


def _repeated_rows(dataset: Cohort, source: Source) -> Iterator[Finding]:
    """Copies of a record, as a join makes them, let a model meet its test rows in training."""
    ids, schema = dataset.ids, source.schema
    repeat = dataset.observed.person is not None
    if ids is not None and repeat and ids.iloc[:1000].astype(str).str.fullmatch(r"\d[.,]\d+E\+\d+").any():
        text = "Some ids look like 1.23E+15: a spreadsheet has rounded them, and merged people. Export them as text."
        yield Finding("serious", "rounded_ids", text)
    if ids is not None or repeat or schema.options.count or dataset.X.shape[1] < 2:
        return
    sample = dataset.X.iloc[:SAMPLE, :50]
    if chance_of_agreeing(sample) * len(sample) > 1e-4:
        return
    if sample.duplicated().mean() > 0.1 and (copies := dataset.X.iloc[:SAMPLE].duplicated().mean()) > 0.1:
        text = (
            f"{copies:.0%} of the rows repeat another in every feature. If they are the same people, the models "
            "look better than they are: name the `id`, so that a person's rows stay together."
        )
        yield Finding("caution", "repeated_rows", text)
