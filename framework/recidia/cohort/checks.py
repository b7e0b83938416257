"""Checks of a study's settings against its data."""

from collections.abc import Iterable, Iterator

from recidia.cohort.definitions import named_in
from recidia.cohort.schema import Schema
from recidia.cohort.settings import elapsed_feature
from recidia.errors import RecidiaError, listed
from recidia.levels import level_key


def named_columns(schema: Schema) -> Iterator[tuple[str, str]]:
    """Each column that the cohort needs, and the setting that names it. `follow_up` may be a date."""
    outcome, options = schema.outcome, schema.options
    elapsed, derived = elapsed_feature(outcome, schema.features), schema.definitions.derived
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
        "where": named_in(options.where),
        "derived": schema.definitions.dates_in_data(derived),
    }
    for setting, names in settings.items():
        yield from ((name, setting) for name in names if name is not None and name not in derived)


def check_settings(schema: Schema) -> None:
    """Refuse settings that contradict each other."""
    outcome, features, options = schema.outcome, schema.features, schema.options
    own = set(outcome.columns)
    _check_records(schema)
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


def _check_records(schema: Schema) -> None:
    outcome, definitions = schema.outcome, schema.definitions
    derived, tables = definitions.derived, definitions.tables
    for name in outcome.tables:
        definitions.require(name, "outcome")
    if outcome.start and not outcome.is_survival and not derived:
        raise RecidiaError("`start` needs `time`, the column that says when. Add it, or remove `start`.")
    if tables and schema.id is None:
        raise RecidiaError("`records` need `id` under [data], to say whose they are.")
    if outcome.start is None and any(each.table for each in derived.values()):
        raise RecidiaError(
            "Columns are derived from the records up to each row's start, so that none sees the future. "
            "Name the column with that date as `start` under [outcome]."
        )
    if outcome.custody and tables[outcome.custody].end is None:
        raise RecidiaError(f"`custody` needs spells, so the records {outcome.custody!r} need `end`.")
    for name in derived.keys() & {schema.id, *outcome.columns}:
        raise RecidiaError(f"{name!r} is the id or part of the outcome, so it cannot be derived. Rename it.")
    for name in set(definitions.dates_in_data(derived)) & {*outcome.columns} - {outcome.start}:
        raise RecidiaError(
            f"{name!r} is part of the outcome, so a column derived from it would give that away."
        )
    for name in (name for name in schema.features.names if name in derived):
        if derived[name].first or derived[name].last:
            raise RecidiaError(
                f"{name!r} is a date, which cannot be a feature. Derive the time since then, as in "
                f'{{ days = ["{name}", "{outcome.start}"] }}.'
            )
    for table, conditions in (
        *outcome.ending_records,
        *((each.table, each.where) for each in derived.values()),
    ):
        if table and (tables[table].id or schema.id) in named_in(conditions):
            raise RecidiaError(
                f"A condition on {table!r} names the id, and would be saved with the model. "
                "Leave people out with `where` under [data]."
            )
