"""Decides what each value of an outcome column means."""

import numpy as np

from recidia.arrays import Array, Level
from recidia.cohort import names
from recidia.cohort.settings import Outcome
from recidia.errors import RecidiaError, listed, suggest
from recidia.io.column import Column
from recidia.levels import level_key

BLANK, NO, YES, COMPETING = -1, 0, 1, 2  # each further competing value has the next code
NO_WORDS = frozenset({"0", "no", "n", "false"})
YES_WORDS = frozenset({"1", "yes", "y", "true"})


def check_direction(outcome: Outcome) -> None:
    """Refuse a flag whose name says that 1 means no event."""
    for name in () if outcome.positive or outcome.negative else outcome.flags:
        if names.suggests(names.CENSORED, name):
            raise RecidiaError(
                f"By its name, {name!r} may mark the people who did not have the event. Say which value means the "
                "event with `positive`: 0 if 1 means censored, and otherwise 1."
            )


def read_status(column: Column, outcome: Outcome) -> Array:
    """Each row as `BLANK`, `NO`, `YES` or a competing code. A value whose meaning is unclear is refused."""
    status = np.full(len(column.rows), BLANK, dtype=np.int8)
    competing = list(enumerate(([value] for value in outcome.competing_values), COMPETING))
    for meaning, values in ((NO, outcome.negative), (YES, outcome.positive), *reversed(competing)):
        if values:
            status[column.holds(values)] = meaning
    rest = np.flatnonzero((status == BLANK) & ~column.blank)
    undeclared = column.take(rest)
    if not outcome.positive and (column.name == outcome.time or undeclared.is_dates()):
        if not outcome.negative:
            raise RecidiaError(
                f"The outcome {column.name!r} says when the event happened. If a blank means that it did not, "
                'set `negative = ""`.'
            )
        if column.name != outcome.time:
            undeclared.dates("List what means no event under `negative`.")
        status[rest] = YES
        return status
    levels = undeclared.levels()
    meanings = _meanings(column, levels, outcome, bool((status == YES).any()))
    status[rest] = np.array(meanings, dtype=np.int8)[undeclared.positions(levels)]
    return status


def _meanings(column: Column, levels: list[Level], outcome: Outcome, has_positive: bool) -> list[int]:
    """Infer the values that the outcome does not declare."""
    said = [plain_meaning(level_key(level)) for level in levels]
    if set(said) == {BLANK}:  # labels that are plainly yes or no count before their codes: No may be coded 1
        codes = {level_key(label): code for code, label in column.labels.items()}
        by_code = [plain_meaning(codes.get(level_key(level), "")) for level in levels]
        said = said if outcome.positive or outcome.negative else by_code
    if not outcome.positive:
        if BLANK not in said and not _is_reversed(column, outcome.negative, YES):
            return said
        if len(levels) == 1 and outcome.negative:
            return [YES]
        raise RecidiaError(
            f"The outcome {column.name!r} holds {listed(column.levels())}, so it is not clear which is the event. "
            "Name it with `positive`. List any third value under `negative`, `competing` or the column's `missing`."
        )
    if all(meaning == NO for meaning in said) and not _is_reversed(column, outcome.positive, NO):
        return said
    if len(levels) <= 1 and not outcome.negative:
        return [NO] * len(levels)
    if not has_positive and len(outcome.flags) == 1:
        raise RecidiaError(
            f"There are no events: the outcome {column.name!r} never holds {listed(outcome.positive)}, which "
            f"`positive` names. {suggest(outcome.positive[0], levels)}"
        )
    raise RecidiaError(
        f"Beside {listed(outcome.positive + outcome.negative + outcome.competing_values)}, the outcome {column.name!r} "
        f"holds {listed(levels)}. List each under `positive`, `negative` or `competing`, or, if it means unknown, "
        "under the column's name in `missing`."
    )


def plain_meaning(key: str) -> int:
    return YES if key in YES_WORDS else NO if key in NO_WORDS else BLANK


def _is_reversed(column: Column, declared: tuple[Level, ...], meaning: int) -> bool:
    return any(plain_meaning(column.key(value)) == meaning for value in declared)
