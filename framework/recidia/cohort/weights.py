"""Sampling weights, and rows that stand for several people."""

import numpy as np
from attrs import evolve

from recidia.arrays import Array
from recidia.cohort.followed import Outcomes, copies
from recidia.cohort.slices import is_sliced
from recidia.cohort.source import Log, Source
from recidia.errors import RecidiaError


def weighed(source: Source, outcomes: Outcomes, log: Log) -> Outcomes:
    """With the study's weights, and without the rows that stand for nobody."""
    options = source.schema.options
    for key, name in (("weight", options.weight), ("count", options.count)):
        if not name:
            continue
        column = source.column(name).take(outcomes.rows)
        amounts = column.numbers()
        advice = "Correct these, or leave them out with `where`."
        column.refuse(
            ~(amounts >= 0), f"is the `{key}`, which cannot be negative or missing, but has", advice
        )
        if not amounts.any():
            raise RecidiaError(f"The `{key}` {name!r} is 0 for the whole cohort. Name another column.")
        if key == "weight":
            outcomes = evolve(outcomes, observed=evolve(outcomes.observed, weight=amounts, sampled=True))
        else:
            column.refuse(
                amounts % 1 > 0, "should count people, but has", "Name sampling weights with `weight`."
            )
            if is_sliced(source.schema):
                column.refuse(
                    _differs_within(outcomes.people, amounts),
                    "changes between the slices of one person, to",
                    "Give all the slices of an id the same `count`.",
                )
        log.count(f"Left out: {key} of 0", int((amounts == 0).sum()), name)
        outcomes = outcomes.take(amounts > 0).of_people(outcomes.people[amounts > 0])
    return outcomes


def repeated(source: Source, outcomes: Outcomes) -> Outcomes:
    """With a row for each person counted, so that folds divide them as they would any others."""
    if not (name := source.schema.options.count):
        return outcomes
    counts = source.column(name).loose_numbers()[outcomes.rows]
    positions, copy = copies(
        counts, f"The `count` {name!r}", "If it holds sampling weights, name it with `weight`."
    )
    person = outcomes.observed.person
    return outcomes.take(positions).of_people(
        None if person is None else person[positions] * len(copy) + copy
    )


def _differs_within(person: Array, values: Array) -> Array:
    _, first, position = np.unique(person, return_index=True, return_inverse=True)
    return np.asarray(values != values[first][position])
