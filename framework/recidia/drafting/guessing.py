"""Guesses what each column of a file is, for a first draft of a study."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.arrays import Array
from recidia.cohort.codes import missing_codes, no_answers
from recidia.drafting.scales import ordered_by_numbers
from recidia.errors import RecidiaError
from recidia.io.column import Column
from recidia.io.table import Table
from recidia.levels import level_key, plain_level

_IDENTIFIER = "it identifies a person or a case"
_MOST_NOMINAL = 100
_LONGEST_RATING = 11
_RATING_WORDS = re.compile(
    r"\b(never|rarely|seldom|sometimes|occasionally|often|frequently|always|daily|weekly|monthly|none|low|medium"
    r"|moderate(ly)?|high|mild|severe|(dis)?agree|poor|fair|good|excellent|very|somewhat|little|less|more|least)\b"
)
_ID = r"\b(id|identifier|uid|uuid|ssn|caseid|personid|row ?names?)\b|^unnamed"
_PERSON = (
    r"\b(person|personid|offender|client|patient|subject|inmate|participant|respondent|defendant|youth)\b"
)
_PLACE_OR_CODE = (
    r"\b(code|zip|postcode|county|district|region|area|tract|state|site|office|court|facility|type)$"
)
_GROUP = r"\b(race|ethnic\w*|sex|gender)\b"
_EARLIER = r"\b(priors?|previous|prev|past|history|before|pre|baseline|risk|score|juv\w*)\b"
_LATER = (
    r"\b(recid\w*|re ?(arrest|convict|offen|incarcerat|imprison|admi)\w*|violations?|revoked|post|after|follow ?up"
    r"|outcome|censor\w*|cens|died|death|(days|time|months|weeks) (to|until))\b"
)


@frozen
class Guess:
    """A column's likely type. `remark` is for the reader, and says why if the column is `unused`."""

    name: str
    kind: Literal["numeric", "nominal", "ordinal", "unused"]
    levels: Sequence[Any] = ()
    missing: Sequence[Any] = ()
    remark: str = ""


def _has(pattern: str, name: str) -> bool:
    words = re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z\d])", " ", name).lower().strip()
    return bool(re.search(pattern, words))


def is_group(guess: Guess) -> bool:
    return _has(_GROUP, guess.name) and 2 <= len(guess.levels) <= 12


def sounds_later(name: str, flags: Sequence[str]) -> bool:
    """Whether a name suggests the outcome itself, or something recorded during follow-up."""
    stems = {re.sub(r"\d+", "#", flag) for flag in flags}
    return re.sub(r"\d+", "#", name) in stems or (_has(_LATER, name) and not _has(_EARLIER, name))


def guess_id(table: Table, guesses: Sequence[Guess]) -> str | None:
    """Of the identifiers, one that speaks of a person comes first, as a person may have several cases."""
    names = [guess.name for guess in guesses if guess.remark == _IDENTIFIER]
    names = [name for name in names if table.raw(name).notna().mean() > 0.9]
    return min(names, key=lambda name: (not _has(_PERSON, name), not _has(_ID, name)), default=None)


def guess(table: Table, name: str) -> Guess:
    try:
        return _guess(table, table.column(name))
    except RecidiaError as error:
        return Guess(name, "unused", remark=str(error))


def _guess(table: Table, column: Column) -> Guess:
    name, filled = column.name, int((~column.blank).sum())
    numbers = column.cells.numbers
    count = len(pd.unique(numbers[~np.isnan(numbers)])) + len(column.cells.words)
    if count < 2:
        return Guess(name, "unused", remark="it has only one value" if count else "it is blank")
    if count < 20 and _has(r"\b(split|fold|sample|partition)$", name):
        return Guess(name, "unused", remark='it may mark samples, for the validation scheme "column"')
    if column.is_dates():
        return Guess(
            name, "unused", remark="it holds dates, which can serve as `start` or for a temporal split"
        )
    if _is_identifier(column, count, filled):
        return Guess(name, "unused", remark=_IDENTIFIER)
    loose = column.loose_numbers()
    words = column.take(np.flatnonzero(np.isnan(loose) & ~column.blank))
    if len(words.cells.words_used()) > _MOST_NOMINAL:
        return Guess(name, "unused", remark=f"it has {count:,} different values; merge them with `recode`")
    missing = no_answers([*words.levels(), *column.labels.values(), *table.order(name)])
    rest = column.replace([(column.holds(missing), "")])
    declared = [level for level in table.order(name) if level not in missing]
    is_labelled = len(declared) > 1 and (rest.holds(declared) | rest.blank).all()
    if rest.is_numeric() and not is_labelled:
        return _guess_numbers(name, rest.numbers(), missing)
    if count > _MOST_NOMINAL or count > max(20, filled / 2):
        remark = f"it has {count:,} different values; if they are numbers, correct those that are not"
        return Guess(name, "unused", remark=remark)
    levels = declared if is_labelled else rest.levels()
    worded_rating = 2 * sum(bool(_RATING_WORDS.search(level_key(level))) for level in levels) > len(levels)
    if is_labelled and (table.is_ordered(name) or (worded_rating and len(levels) > 2)):
        return Guess(name, "ordinal", levels, missing, "in the file's own order")
    if not _has(_PLACE_OR_CODE, name):
        for codes in (missing_codes(rest.loose_numbers()), []):
            if len(order := ordered_by_numbers([level for level in levels if level not in codes]) or []) > 1:
                return Guess(name, "ordinal", order, [*missing, *codes])
    return Guess(name, "nominal", declared if is_labelled else column.levels())


def _is_identifier(column: Column, count: int, filled: int) -> bool:
    numbers = column.cells.numbers
    if (numbers % 1 > 0).any():
        return False
    is_named = _has(_ID, column.name) or _has(rf"{_PERSON}( (no|nr|num|number|key))?$", column.name)
    if is_named and count > (filled / 20 if _has(_PERSON, column.name) else filled / 2) and count > 12:
        return True
    is_counter = bool((np.diff(numbers) > 0).all()) and numbers[-1] - numbers[0] < 2 * count
    is_serial = _has(r"\b(no|nr|num|number|key)$", column.name) or len(column.cells.words) == count
    return count == filled > 20 and (
        is_counter or (is_serial and column.is_numeric() == (not len(column.cells.words)))
    )


def _guess_numbers(name: str, numbers: Array, missing: list[Any]) -> Guess:
    codes = missing_codes(numbers)
    values = numbers[~np.isnan(numbers) & ~np.isin(numbers, codes)]
    distinct, counts = np.unique(values, return_counts=True)
    missing = [*missing, *codes]
    if len(distinct) < 2:
        return Guess(name, "unused", remark="it has only one value")
    if (distinct % 1 > 0).any():
        return Guess(name, "numeric", missing=missing)
    levels = [plain_level(value) for value in distinct[: _MOST_NOMINAL + 1]]
    if (_has(_PLACE_OR_CODE, name) or _has(_GROUP, name) or _has(_ID, name)) and len(levels) <= _MOST_NOMINAL:
        return Guess(name, "nominal", levels, missing, "by its name, these numbers are codes")
    # A count thins out towards its top, and a later file may go beyond it.
    is_rating = distinct[0] == 1 or (distinct[0] == 0 and counts[-1] > 0.03 * len(values))
    if is_rating and len(distinct) > 2 and distinct[-1] < _LONGEST_RATING:
        return Guess(
            name, "ordinal", list(range(levels[0], levels[-1] + 1)), missing, "if these are codes: nominal"
        )
    is_numbering = len(distinct) > 2 and distinct[0] == 1 and distinct[-1] == len(distinct) <= _MOST_NOMINAL
    return Guess(
        name, "numeric", missing=missing, remark="if these are codes: nominal" if is_numbering else ""
    )
