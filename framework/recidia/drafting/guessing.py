"""Guesses what each column of a file is, for a first draft of a study."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.arrays import Array, Level
from recidia.cohort.codes import missing_codes, no_answers
from recidia.cohort.names import COUNT, ID, PERSON, PERSON_KEY, suggests
from recidia.drafting.scales import ordered_by_numbers
from recidia.errors import RecidiaError
from recidia.io.column import Column
from recidia.io.table import Table
from recidia.levels import level_key, plain_level

_IDENTIFIER = "it identifies a person or a case"
_INDEX = "it numbers the rows"
_LONGEST_RUN = 15  # columns between two doubted ones
_MOST_NOMINAL = 100
_LONGEST_RATING = 11
_RATING_WORDS = re.compile(
    r"\b(never|rarely|seldom|sometimes|occasionally|often|frequently|always|daily|weekly|monthly|none|low|medium"
    r"|moderate(ly)?|high|mild|severe|(dis)?agree|poor|fair|good|excellent|very|somewhat|little|less|more|least)\b"
)
_NUMBER = r"(id|no|nr|num|number|key|ref|reference)"
_OWN_ID = rf"^({PERSON} ?)?(id|identifier|uid|uuid|pid|ssn)$|^{PERSON}( {_NUMBER})?$"
_CASE = rf"\b((case|docket|booking|file|record|study|doc|sid) ?{_NUMBER}|docket)$|^case$"
_ROW_INDEX = r"^(unnamed\b.*|index|idx|row ?(names?|no|nr|num|number|index|id)?|level 0|obs|index level 0)$"
_PLACE_OR_CODE = (
    r"\b(code|zip|postcode|county|district|region|area|tract|state|site|office|court|facility|type)$"
)
_GROUP = r"\b(race|ethnic\w*|sex|gender)\b"
_RACE_LEVEL = (
    r"^(is |non ?)?(black|white|caucasian|african american|hispanic|latin[oax]|asian|native american)$"
)
_RACE = (
    r"\b(race\w*|racial|eth|ethni\w*|etni\w*|raza|rasse|hisp(an(ic)?)?|indigenous|aboriginal|maori|ba?me)\b"
    rf"|^minority$|{_RACE_LEVEL}"
)
WEIGHT = r"^((sampl\w+|survey|design|final|case|p|ip|s) ?)?(weights?|wt|wgt)$|^(w|ipw|pw)$"
_FOLLOW_UP = r"^((t ?)?(start|stop)|from|to|entry|exit|end|(fu ?)?time|days|weeks?|months|duration|period)$"
_EARLIER = r"\b(priors?|previous|prev|past|history|before|pre|baseline|risk|score|juv\w*)\b"
_LATER = (
    r"\b(recid\w*|re ?(arrest|convict|offen|incarcerat|imprison|admi)\w*|violations?|revoked|post|after|follow ?up"
    r"|new (charge|arrest|offen|convict)\w*|outcome|censor\w*|cens|died|death"
    r"|(days|time|months|weeks) (to|until))\b"
)


@frozen
class Guess:
    """A column's likely type. `remark` is for the reader, and says why if the column is `unused`."""

    name: str
    kind: Literal["numeric", "nominal", "ordinal", "unused"]
    levels: Sequence[Level] = ()
    missing: Sequence[Level] = ()
    remark: str = ""


def is_race(guess: Guess) -> bool:
    named_levels = sum(suggests(_RACE_LEVEL, str(level)) for level in guess.levels)
    return suggests(_RACE, guess.name) or named_levels > 1


def is_group(guess: Guess) -> bool:
    return len(guess.levels) > 1 and (
        is_race(guess) or (suggests(_GROUP, guess.name) and len(guess.levels) <= 12)
    )


def sounds_later(name: str, flags: Sequence[str]) -> bool:
    """Whether a name suggests the outcome itself, or something recorded during follow-up."""
    stems = {re.sub(r"\d+", "#", flag) for flag in flags}
    return re.sub(r"\d+", "#", name) in stems or (suggests(_LATER, name) and not suggests(_EARLIER, name))


def unsuited(guess: Guess) -> str | None:
    """Why a column that may well be known in time is still no feature."""
    if is_race(guess):
        return "race and ethnicity are audited as groups, and not used to predict"
    if guess.kind != "nominal" and suggests(_FOLLOW_UP, guess.name):
        return "by its name, it may say when follow-up starts or ends"
    if guess.kind != "nominal" and suggests(COUNT, guess.name) and not suggests(r"^total$", guess.name):
        return "by its name, it may say how many people a row stands for"
    if guess.kind != "nominal" and suggests(WEIGHT, guess.name):
        return "if it holds sampling weights, name it with `weight` under [data]"
    return None


def among_doubted(guesses: Sequence[Guess], doubted: Collection[str]) -> list[str]:
    """Exports tend to keep what was recorded during follow-up together."""
    places = np.flatnonzero([guess.name in doubted for guess in guesses])
    runs = np.split(places, np.flatnonzero(np.diff(places) > _LONGEST_RUN) + 1)
    return [
        guess.name
        for run in runs
        for before, after in pairwise(run if len(run) > 2 else ())
        for guess in guesses[before + 1 : after]
        if not suggests(rf"{_EARLIER}|{_GROUP}|\bage\b", guess.name)
    ]


def guess_id(table: Table, guesses: Sequence[Guess]) -> str | None:
    """Of the identifiers, one that speaks of a person comes first, as a person may have several cases."""
    names = [guess.name for guess in guesses if guess.remark == _IDENTIFIER]
    names = [name for name in names if table.raw(name).notna().mean() > 0.9]

    def doubt(name: str) -> tuple[bool, bool, int]:
        return not suggests(PERSON, name), not suggests(ID, name), table.raw(name).nunique()

    return min(names, key=doubt, default=None)


def guess(table: Table, name: str) -> Guess:
    try:
        return _guess(table, table.column(name))
    except RecidiaError as error:
        return Guess(name, "unused", remark=str(error))


def _guess(table: Table, column: Column) -> Guess:
    name, filled = column.name, int((~column.blank).sum())
    numbers = column.plain
    count = len(pd.unique(numbers[~np.isnan(numbers)])) + len(column.words)
    if count < 2:
        return Guess(name, "unused", remark="it has only one value" if count else "it is blank")
    if count < 20 and suggests(r"\b(split|fold|sample|partition)$", name):
        return Guess(name, "unused", remark='it may mark samples, for the validation scheme "column"')
    if column.is_dates() or (suggests(r"\b(date|dob|datetime)\b", name) and (abs(numbers) > 3000).any()):
        return Guess(
            name, "unused", remark="it holds dates, which can serve as `start` or for a temporal split"
        )
    if count > max(filled / 2, 12) and suggests(_ROW_INDEX, name) and not (numbers % 1 > 0).any():
        return Guess(name, "unused", remark=_INDEX if column.is_numeric() else _IDENTIFIER)
    if _is_identifier(column, count, filled):
        return Guess(name, "unused", remark=_IDENTIFIER)
    if count == filled > 20 and _is_counter(numbers):
        return Guess(name, "unused", remark=_INDEX)
    loose = column.loose_numbers()
    words = column.take(np.flatnonzero(np.isnan(loose) & ~column.blank))
    if len(words.words_used) > _MOST_NOMINAL:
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
    if not suggests(_PLACE_OR_CODE, name):
        for codes in (missing_codes(rest.loose_numbers()), []):
            if len(order := ordered_by_numbers([level for level in levels if level not in codes]) or []) > 1:
                return Guess(name, "ordinal", order, [*missing, *codes])
    return Guess(name, "nominal", declared if is_labelled else column.levels())


def _is_identifier(column: Column, count: int, filled: int) -> bool:
    numbers = column.plain
    if (numbers % 1 > 0).any():
        return False
    name = column.name
    if count > 12 and (
        suggests(_OWN_ID, name)
        or (count > filled / 2 and suggests(PERSON_KEY, name))
        or (count > filled / 20 and (suggests(_CASE, name) or suggests(rf"{PERSON} {_NUMBER}$", name)))
    ):
        return True
    has_words = len(column.words) > 0
    digits = np.unique(np.floor(np.log10(np.fmax(numbers[~np.isnan(numbers)], 1)))) + 1
    # Amounts vary in length, and case numbers do not.
    is_long = count > 50 and len(digits) == 1 and digits[0] >= 6
    is_serial = is_long or suggests(rf"\b{_NUMBER}$", name) or len(column.words) == count
    return count == filled > 20 and is_serial and column.is_numeric() != has_words


def _is_counter(numbers: Array) -> bool:
    """Whether distinct numbers are a row index, even one that was since filtered or shuffled."""
    is_whole = (numbers % 1 == 0).all()
    return bool(is_whole and (np.ptp(numbers) < 2 * len(numbers) or (np.diff(numbers) > 0).all()))


def _guess_numbers(name: str, numbers: Array, missing: list[Level]) -> Guess:
    codes = missing_codes(numbers)
    values = numbers[~np.isnan(numbers) & ~np.isin(numbers, codes)]
    distinct, counts = np.unique(values, return_counts=True)
    missing = [*missing, *codes]
    if len(distinct) < 2:
        return Guess(name, "unused", remark="it has only one value")
    if (distinct % 1 > 0).any():
        return Guess(name, "numeric", missing=missing)
    levels = [plain_level(value) for value in distinct[: _MOST_NOMINAL + 1]]
    if suggests(ID, name) and len(levels) > _MOST_NOMINAL:
        return Guess(name, "unused", remark="by its name, these numbers are codes, and there are too many")
    if suggests(f"{_PLACE_OR_CODE}|{_GROUP}|{_RACE}|{ID}", name) and len(levels) <= _MOST_NOMINAL:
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
