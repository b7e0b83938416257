"""Converters from what an analyst writes to a setting's one form.

Each takes a single argument, whose type is what mypy accepts for the setting. A class with
`field_transformer=naming_keys` puts the setting's key before a converter's message.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from functools import partial
from math import isfinite
from typing import Any, Literal, TypeAlias, TypedDict, TypeGuard, TypeVar

from attrs import Attribute

from recidia.arrays import Level
from recidia.errors import RecidiaError, listed, suggest
from recidia.levels import level_key, plain_level

T = TypeVar("T")
Names: TypeAlias = str | Iterable[str] | None
Levels: TypeAlias = Level | Iterable[Level | None] | None
Times: TypeAlias = float | Iterable[float] | None
Groups: TypeAlias = str | Iterable[str | Iterable[str]] | None
Missing: TypeAlias = Levels | Mapping[str, Levels]
# A mapping's keys are invariant, so a narrower type would reject a plain dict of numbers.
Recode: TypeAlias = Mapping[str, Mapping[Any, Level | None]] | None


class SharedScale(TypedDict):
    columns: tuple[str, ...]
    levels: tuple[Level, ...]


class Competitor(TypedDict):
    records: str
    where: tuple[str, ...]


def _keyed(key: str, convert: Callable[[Any], T], value: object) -> T:
    try:
        return convert(value)
    except RecidiaError as error:
        raise RecidiaError(f"`{key}` {error}") from None


def naming_keys(_: type, attributes: list[Any]) -> list[Any]:
    """An attrs `field_transformer`."""
    return [
        each.evolve(converter=partial(_keyed, each.name, each.converter), hash=False)
        if each.converter
        else each
        for each in attributes
    ]


def one_of(*choices: object) -> Callable[[object, "Attribute[Any]", object], None]:
    """An attrs validator that offers the nearest choice."""

    def check(_: object, attribute: "Attribute[Any]", value: object) -> None:
        if value not in choices:
            named = [choice for choice in choices if choice is not None]
            raise RecidiaError(f"`{attribute.name}` cannot be {value!r}. {suggest(value, named)}")

    return check


def _is_list(value: object) -> TypeGuard[Iterable[object]]:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def _items(value: object) -> list[object]:
    return [] if value is None else list(value) if _is_list(value) else [value]


def _entries(value: object, example: str, part: str = "") -> dict[str, Any]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise RecidiaError(f"{part}must be a table, such as {example}, not {value!r}.")
    return {key if isinstance(key, str) else str(_level(key)): item for key, item in value.items()}


def _level(value: object) -> Level:
    if _is_list(value) or isinstance(value, Mapping):
        raise RecidiaError(f"holds {value!r} where one value belongs.")
    level: Level = "" if value is None or value != value else plain_level(value)
    return level


def _name(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise RecidiaError(f"needs text in quotes, not {value!r}.")
    return str(value)


def _scale(value: object, name: str = "a scale") -> tuple[Level, ...]:
    if not _is_list(value) or isinstance(value, set | frozenset):
        raise RecidiaError(f"must list the levels of {name} from lowest to highest, not {value!r}.")
    levels = tuple(map(_level, value))
    keys = Counter(map(level_key, levels))
    if wrong := [level for level in levels if level == "" or keys[level_key(level)] > 1]:
        raise RecidiaError(f"gives {name} blank or repeated levels: {listed(wrong)}. List each once.")
    return levels


def _times(value: object, allowed: Callable[[float], bool], rule: str) -> tuple[float, ...]:
    times = set()
    for time in map(_level, _items(value)):
        if isinstance(time, str | bool) or not (isfinite(time) and allowed(time)):
            raise RecidiaError(f"must be {rule}, in the unit of `time`, not {value!r}.")
        times.add(float(time))
    return tuple(sorted(times))


def levels_of(value: Levels) -> tuple[Level, ...]:
    return tuple(map(_level, _items(value)))


def names_of(value: Names) -> tuple[str, ...]:
    return tuple(map(_name, _items(value)))


def optional_name(value: str | None) -> str | None:
    return None if value is None else _name(value)


def name_or_false(value: str | Literal[False] | None) -> str | Literal[False] | None:
    return False if value is False else optional_name(value)


def moment(value: float | str | date | None) -> float | str | None:
    if isinstance(value, date):
        return value.isoformat()[:10]
    return None if value is None else _level(value)


def event_of(value: Names) -> str | tuple[str, ...] | None:
    if value is None:
        return None
    names = names_of(value)
    if not names or len(set(names)) < len(names):
        raise RecidiaError("must name the outcome's column, or a different column for each period.")
    return names if len(names) > 1 else names[0]


def competing_of(
    value: Levels | Mapping[str, Names] | Iterable[Mapping[str, Names]],
) -> tuple[Level | Competitor, ...]:
    return tuple(_competitor(item) if isinstance(item, Mapping) else _level(item) for item in _items(value))


def _competitor(entry: Mapping[str, Names]) -> Competitor:
    for name in sorted(entry.keys() - {"records", "where"}):
        raise RecidiaError(f"has no key {name!r}. {suggest(name, ['records', 'where'])}")
    if "records" not in entry:
        raise RecidiaError('must name a table of records, as in { records = "deaths" }.')
    return Competitor(records=_name(entry["records"]), where=names_of(entry.get("where")))


def optional_days(value: float | None) -> int | None:
    if value is None:
        return None
    days = _level(value)
    if isinstance(days, bool) or not isinstance(days, int) or not 0 <= days < 100_000:
        raise RecidiaError(f"must be a whole number of days, not {value!r}.")
    return days


def horizons_of(value: Times) -> tuple[float, ...]:
    return _times(value, lambda time: time > 0, "numbers above 0")


def landmarks_of(value: Times | Literal["each"]) -> tuple[float, ...] | Literal["each"]:
    if isinstance(value, str) and value == "each":
        return "each"
    return _times(value, lambda time: time >= 0, '"each" or numbers from 0')


def ordinal_of(value: Mapping[str, Iterable[Level]] | list[str] | None) -> dict[str, tuple[Level, ...]]:
    if _is_list(value):
        return {_name(name): () for name in value}
    scales = _entries(value, '{ Drinking = ["Never", "Often"] }')
    return {name: _scale(levels, repr(name)) for name, levels in scales.items()}


def scales_of(value: Iterable[Mapping[str, object]] | Mapping[str, object]) -> tuple[SharedScale, ...]:
    scales = []
    for item in _items(value):
        scale = _entries(item, '[{ columns = ["Q1", "Q2"], levels = [1, 2, 3] }]')
        for name in sorted(scale.keys() - {"columns", "levels"}):
            raise RecidiaError(f"has no key {name!r}. {suggest(name, ['columns', 'levels'])}")
        if len(scale) < 2:
            raise RecidiaError("needs both `columns` and `levels` in each of its entries.")
        scales.append(SharedScale(columns=names_of(scale["columns"]), levels=_scale(scale["levels"])))
    return tuple(scales)


def sets_of(value: Mapping[str, Names] | None) -> dict[str, tuple[str, ...]]:
    return {name: names_of(item) for name, item in _entries(value, '{ self = ["Q1", "Q2"] }').items()}


def groups_of(value: Groups) -> tuple[tuple[str, ...], ...]:
    groups = [tuple(map(_name, _items(group))) for group in _items(value)]
    return tuple(dict.fromkeys(group for group in groups if group))


def missing_of(value: Missing) -> tuple[Level, ...] | dict[str, tuple[Level, ...]]:
    if isinstance(value, Mapping):
        return {str(name): levels_of(codes) for name, codes in value.items()}
    return levels_of(value)


def recode_of(value: Recode) -> dict[str, dict[str, Level]]:
    example = '{ Release = { "Parole Granted" = "Parole" } }'
    return {
        name: {old.strip(): _level(new) for old, new in _entries(changes, example, f"for {name!r} ").items()}
        for name, changes in _entries(value, example).items()
    }


def reference_of(value: Mapping[str, Level] | None) -> dict[str, Level]:
    return {name: _level(level) for name, level in _entries(value, '{ race = "White" }').items()}


def labels_of(value: Mapping[str, str] | None) -> dict[str, str]:
    return {name: _name(label) for name, label in _entries(value, '{ V1_sexe = "Sex" }').items()}
