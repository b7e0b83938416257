"""Recognises an outcome that is one of several flags for the period of the first event."""

import json
import re

import numpy as np

from recidia.arrays import Array
from recidia.cohort.events import YES_WORDS
from recidia.cohort.source import Source
from recidia.errors import RecidiaError

_CHANCE = 5  # people expected to have both flags, were the periods independent


def still_at_risk(source: Source, rows: Array, event: Array) -> list[str]:
    """Conditions that leave out the people who cannot have the event, since they had it in an earlier period."""
    outcome = source.schema.outcome
    if outcome.is_survival or not (parts := re.fullmatch(r"(.*?)(\d{1,4})(\D*)", outcome.flags[0])):
        return []
    sibling = re.compile(rf"{re.escape(parts[1])}(\d{{1,4}}){re.escape(parts[3])}", re.IGNORECASE)
    conditions = []
    for name in source.table.names:
        if (found := sibling.fullmatch(name)) and int(found[1]) < int(parts[2]):
            try:
                column = source.schema.cleaned(source.table, name)[0].take(rows)
                earlier = column.holds(outcome.positive or YES_WORDS)
                levels = column.take(np.flatnonzero(earlier)).levels()
            except RecidiaError:
                continue
            if earlier.sum() * event.mean() > _CHANCE and not event[earlier].any():
                conditions.append(f"`{name}` not in {json.dumps(levels, ensure_ascii=False)}")
    return conditions
