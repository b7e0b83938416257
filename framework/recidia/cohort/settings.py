"""What an analyst says about the data. A study file's tables are these classes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from math import isfinite
from typing import Any

from attrs import NOTHING, Attribute, Converter, field, frozen

from recidia.errors import RecidiaError, listed, suggest
from recidia.levels import level_key, plain_level


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def _level(value: Any, key: str) -> Any:
    if _is_list(value) or isinstance(value, Mapping):
        raise RecidiaError(f"`{key}` holds {value!r} where one value belongs.")
    return "" if value is None or value != value else plain_level(value)


def levels_of(value: Any, key: str) -> tuple[Any, ...]:
    if value is None:
        return ()
    return tuple(_level(item, key) for item in (value if _is_list(value) else [value]))


def _name(value: Any, key: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise RecidiaError(f"`{key}` needs text in quotes, not {value!r}.")
    return str(value)


def _names(value: Any, key: str) -> tuple[str, ...]:
    return (
        () if value is None else tuple(_name(item, key) for item in (value if _is_list(value) else [value]))
    )


def _table(value: Any, key: str, example: str) -> dict[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise RecidiaError(f"`{key}` must be a table, such as {example}, not {value!r}.")
    return {str(name): item for name, item in (value or {}).items()}


def _scale(value: Any, key: str) -> tuple[Any, ...]:
    if not _is_list(value) or isinstance(value, set | frozenset):
        raise RecidiaError(f"`{key}` must list the levels from lowest to highest, not {value!r}.")
    levels = levels_of(value, key)
    keys = Counter(map(level_key, levels))
    if wrong := [level for level in levels if level == "" or keys[level_key(level)] > 1]:
        raise RecidiaError(
            f"The scale `{key}` has blank or repeated levels: {listed(wrong)}. List each once."
        )
    return levels


def _ordinal(value: Any, key: str) -> dict[str, tuple[Any, ...]]:
    if _is_list(value):
        value = dict.fromkeys(_names(value, key), ())
    scales = _table(value, key, '{ Drinking = ["Never", "Often"] }')
    return {name: _scale(levels, f"ordinal.{name}") for name, levels in scales.items()}


def _scales(value: Any, key: str) -> tuple[dict[str, tuple[Any, ...]], ...]:
    scales = []
    for item in value if _is_list(value) else [value]:
        scale = _table(item, key, '[{ columns = ["Q1", "Q2"], levels = [1, 2, 3] }]')
        for name in sorted(scale.keys() - {"columns", "levels"}):
            raise RecidiaError(f"`scales` has no key {name!r}. {suggest(name, ['columns', 'levels'])}")
        if len(scale) < 2:
            raise RecidiaError("Each of `scales` needs both `columns` and `levels`.")
        scales.append({"columns": _names(scale["columns"], key), "levels": _scale(scale["levels"], key)})
    return tuple(scales)


def _sets(value: Any, key: str) -> dict[str, tuple[str, ...]]:
    return {name: _names(item, key) for name, item in _table(value, key, '{ self = ["Q1", "Q2"] }').items()}


def _horizons(value: Any, key: str) -> tuple[float, ...]:
    times = levels_of(value, key)
    if not all(type(time) in (int, float) and isfinite(time) and time > 0 for time in times):
        raise RecidiaError(f"`horizons` must be numbers above 0, in the unit of `time`, not {value!r}.")
    return tuple(sorted(set(map(float, times))))


def _event(value: Any, key: str) -> str | tuple[str, ...]:
    names = _names(value, key)
    if not names or len(set(names)) < len(names):
        raise RecidiaError("`event` must name the outcome's column, or a different column for each period.")
    return names if len(names) > 1 else names[0]


def moment(value: Any, key: str) -> Any:
    if isinstance(value, date):
        return value.isoformat()[:10]
    return None if value is None else _level(value, key)


def _groups(value: Any, key: str) -> tuple[tuple[str, ...], ...]:
    groups = [_names(group, key) for group in (value if _is_list(value) else [value])]
    return tuple(dict.fromkeys(group for group in groups if group))


def _missing(value: Any, key: str) -> tuple[Any, ...] | dict[str, tuple[Any, ...]]:
    if isinstance(value, Mapping):
        return {str(name): levels_of(codes, key) for name, codes in value.items()}
    return levels_of(value, key)


def _recode(value: Any, key: str) -> dict[str, dict[str, Any]]:
    example = '{ Release = { "Parole Granted" = "Parole" } }'
    recode = {}
    for name, changes in _table(value, key, example).items():
        _table(changes, f"recode.{name}", example)
        recode[name] = {str(_level(old, key)): _level(new, key) for old, new in (changes or {}).items()}
    return recode


def _reference(value: Any, key: str) -> dict[str, Any]:
    return {name: _level(level, key) for name, level in _table(value, key, '{ race = "White" }').items()}


def optional_name(value: Any, key: str) -> str | None:
    return None if value is None else _name(value, key)


def setting(convert: Callable[[Any, str], Any], default: Any = NOTHING) -> Any:
    """An attrs field whose converter can name its key in a message."""
    converter: Any = Converter(lambda value, attribute: convert(value, attribute.name), takes_field=True)
    return field(default=default, converter=converter, hash=False)


def one_of(*choices: Any) -> Any:
    """An attrs validator that offers the nearest choice."""

    def check(_: object, attribute: "Attribute[Any]", value: Any) -> None:
        if value not in choices:
            named = [choice for choice in choices if choice is not None]
            raise RecidiaError(f"`{attribute.name}` cannot be {value!r}. {suggest(value, named)}")

    return check


@frozen
class Outcome:
    """What is predicted: yes or no, or with `time`, also when.

    Parameters
    ----------
    event
        The column that says who had the event, or one flag for each period.
    positive, negative, competing
        The values that mean the event, no event, and something that rules the event out. `""` is blank.
        0/1, true/false and yes/no need none.
    time
        The column with the time to the event, or to the end of observation.
    horizons
        The times by which risks are predicted.
    follow_up
        A number, a date or a column: how long people without the event were observed. It overrides their
        `time`, and censors later events.
    start
        A date column. `time` and `follow_up` are then dates, and horizons are days.
    """

    event: Any = setting(_event)
    positive: Any = setting(levels_of, ())
    time: Any = setting(optional_name, None)
    horizons: Any = setting(_horizons, ())
    negative: Any = setting(levels_of, ())
    competing: Any = setting(levels_of, ())
    follow_up: Any = setting(moment, None)
    start: Any = setting(optional_name, None)

    def __attrs_post_init__(self) -> None:
        meanings = Counter(
            key
            for part in (self.positive, self.negative, self.competing)
            for key in set(map(level_key, part))
        )
        if twice := [key for key, count in meanings.items() if count > 1]:
            raise RecidiaError(
                f"{listed(twice)} can stand in only one of `positive`, `negative` and `competing`."
            )
        if len(self.flags) > 1 and (self.time or self.start):
            raise RecidiaError(
                "With a flag for each period, the period is the time. Remove `time` and `start`."
            )
        for key in ("horizons", "follow_up", "start"):
            if not self.is_survival and getattr(self, key) not in (None, ()):
                raise RecidiaError(
                    f"`{key}` needs `time`, the column that says when. Add it, or remove `{key}`."
                )
        if not isinstance(self.follow_up, str | None) and not (
            type(self.follow_up) in (int, float) and isfinite(self.follow_up) and self.follow_up > 0
        ):
            raise RecidiaError(
                f"`follow_up` must be a number above 0, a date or a column, not {self.follow_up}."
            )

    @property
    def flags(self) -> tuple[str, ...]:
        """The columns of `event`."""
        return (self.event,) if isinstance(self.event, str) else tuple(self.event)

    @property
    def is_survival(self) -> bool:
        return self.time is not None or len(self.flags) > 1

    @property
    def columns(self) -> tuple[str, ...]:
        """Every name that may be one of the outcome's columns. A `follow_up` date is among them."""
        names = (*self.flags, self.time, self.start, self.follow_up)
        return tuple(dict.fromkeys(name for name in names if isinstance(name, str)))


@frozen
class Features:
    """The predictors. No other column reaches a model.

    Parameters
    ----------
    numeric, nominal
        Columns of numbers, and of unordered levels.
    ordinal
        Each column's levels, from lowest to highest. With no levels, the order is that of the value labels,
        of an ordered categorical, or of the numbers.
    scales
        Ordinal columns that share levels: `[{"columns": [...], "levels": [...]}]`.
    sets
        Named lists of features, to which a candidate can be limited.
    """

    numeric: Any = setting(_names, ())
    nominal: Any = setting(_names, ())
    ordinal: Any = setting(_ordinal, None)
    scales: Any = setting(_scales, ())
    sets: Any = setting(_sets, None)

    def __attrs_post_init__(self) -> None:
        counts = Counter(self.names)
        if twice := [name for name, count in counts.items() if count > 1]:
            raise RecidiaError(f"The features {listed(twice)} are listed more than once. Give each one type.")
        for label, names in self.sets.items():
            if not names:
                raise RecidiaError(f"The feature set {label!r} is empty. List its features, or remove it.")
            for name in names:
                if name not in counts:
                    raise RecidiaError(
                        f"The set {label!r} names {name!r}, which is not a feature. {suggest(name, counts)}"
                    )

    @property
    def names(self) -> tuple[str, ...]:
        """Every feature, in the order of a dataset's `X`."""
        shared = (name for scale in self.scales for name in scale["columns"])
        return (*self.numeric, *self.nominal, *self.ordinal, *shared)

    @property
    def ordered(self) -> dict[str, tuple[Any, ...]]:
        """The levels of each ordinal column, shared or not."""
        return {
            **self.ordinal,
            **{name: scale["levels"] for scale in self.scales for name in scale["columns"]},
        }


@frozen(kw_only=True)
class Options:
    """The keys of a study's `[data]` table, which are `Dataset`'s keywords."""

    id: Any = setting(optional_name, None)
    groups: Any = setting(_groups, ())
    where: Any = setting(_names, ())
    missing: Any = setting(_missing, ())
    recode: Any = setting(_recode, None)
    reference: Any = setting(_reference, None)
    encoding: Any = setting(optional_name, None)
    sheet: Any = setting(optional_name, None)
    decimal: str | None = field(default=None, validator=one_of(None, ".", ","))
    day_first: bool | None = field(default=None, validator=one_of(None, True, False))
    simulated: bool = field(default=False, validator=one_of(True, False))

    @property
    def group_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for group in self.groups for name in group))
