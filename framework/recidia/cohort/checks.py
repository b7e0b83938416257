"""Checks of a study's settings against its data."""

from collections.abc import Iterable, Iterator

from recidia.cohort.conditions import columns_named, parse
from recidia.cohort.schema import Schema
from recidia.cohort.settings import elapsed_feature
from recidia.errors import RecidiaError, listed
from recidia.levels import level_key


def named_columns(schema: Schema) -> Iterator[tuple[str, str]]:
    """Each column that the cohort needs, and the setting that names it. `follow_up` may be a date."""
    outcome, options = schema.outcome, schema.options
    elapsed = elapsed_feature(outcome, schema.features)
    settings: dict[str, Iterable[str | None]] = {
        "event": outcome.flags,
        "time": [outcome.time],
        "start": [outcome.start],
        "entry": [outcome.entry],
        "id": [options.id],
        "weight": [options.weight],
        "count": [options.count or None],
        "features": [name for name in schema.features.names if name != elapsed],
        "groups": options.group_columns,
    }
    yield from ((name, setting) for setting, names in settings.items() for name in names if name is not None)
    yield from ((name, "where") for text in options.where for name in columns_named(parse(text)))


def check_settings(schema: Schema) -> None:
    """Refuse settings that contradict each other."""
    outcome, features, options = schema.outcome, schema.features, schema.options
    own = set(outcome.columns)
    if outcome.entry in features.names:
        raise RecidiaError(
            f"{outcome.entry!r} is the `entry`. Remove it from the features: where it varies, the time elapsed "
            "becomes a feature by itself."
        )
    if outcome.intervals and options.id is None:
        raise RecidiaError("`intervals` needs `id` under [data], to say whose slices the rows are.")
    for key, name in (("weight", options.weight), ("count", options.count)):
        if name and name in (*own, options.id, key == "weight" and options.count):
            raise RecidiaError(
                f"{name!r} is the `{key}`, and has another part in the study. Name another column."
            )
    if leaking := [name for name in features.names if name in own]:
        raise RecidiaError(
            f"{listed(leaking)} is part of the outcome, so as a feature it would give the outcome away. "
            "Remove it from the features."
        )
    if options.id in (*features.names, *own):
        raise RecidiaError(
            f"{options.id!r} is the id, so it cannot be a feature or part of the outcome. Remove it."
        )
    if options.id in (*options.recode, *(options.missing if isinstance(options.missing, dict) else ())):
        raise RecidiaError(f"The id {options.id!r} is kept as it is. Remove it from `missing` and `recode`.")
    if options.id in options.group_columns:
        raise RecidiaError(
            f"The id {options.id!r} would make a group of each person. Remove it from `groups`."
        )
    if idle := [
        name for name in options.reference if name not in (*features.nominal, *options.group_columns)
    ]:
        raise RecidiaError(
            f"`reference` names {listed(idle)}, but applies only to nominal features and `groups`: "
            f"{listed((*features.nominal, *options.group_columns), 25) or 'there are none'}."
        )
    for name, levels in features.ordered.items():
        if both := [code for code in schema.missing_codes(name) if level_key(code) in map(level_key, levels)]:
            raise RecidiaError(
                f"{listed(both)} is both a level of {name!r} and a `missing` code. Take it off the scale, "
                "or give `missing` by column, as in { Other = [9] }."
            )
