"""What an analyst says about the data. A study file's tables are these classes."""

from collections import Counter
from math import isfinite
from typing import Literal

from attrs import field, frozen

from recidia.arrays import Level
from recidia.cohort import converters as to
from recidia.cohort.converters import Competitor, SharedScale, naming_keys, one_of
from recidia.errors import RecidiaError, listed, suggest
from recidia.levels import level_key
from recidia.observed import MOST_CAUSES

ELAPSED = "time elapsed"  # the feature that holds each row's landmark


@frozen(field_transformer=naming_keys)
class Outcome:
    """What is predicted: yes or no, or with `time`, also when.

    Parameters
    ----------
    event
        The column that says who had the event, or one flag for each period.
    positive, negative, competing
        The values that mean the event, no event, and something that rules the event out. `""` is blank.
        0/1, true/false and yes/no need none. Each `competing` value is a cause of its own.
    time
        The column with the time to the event, or to the end of observation.
    horizons
        The times by which risks are predicted.
    follow_up
        A number, a date or a column: how long people without the event were observed. It overrides their
        `time`, and censors later events.
    start
        A date column. `time`, `entry` and `follow_up` are then dates, and horizons are days.
    entry
        The column that says when a row came under observation, on the clock of `time`.
    intervals
        Whether a person's rows are slices of one follow-up, as `entry` with an `id` implies. Without `entry`,
        each slice starts where the last ended. False says that the rows are separate follow-ups.
    landmarks
        The times at which predictions are made, from which `horizons` count. `"each"` is every row's start.
        By default, each person's first entry.
    label, unit
        The report's words for the event and for the unit of `time`, such as "rearrest" and "days".
    records, where
        In place of `event` and `time`: a table of records, and conditions. The event is the first record after
        `start` that meets them. Each of `competing` is then written as `{"records": "deaths", "where": [...]}`.
    custody
        With `records`, a table of spells. Only days at liberty then count.
    wait
        With `records` that have a `known` date, the days that a record may take to appear. Follow-up ends that
        much earlier. By default, the time within which 95% of the records appeared.

    Examples
    --------
    >>> import recidia as rc
    >>> outcome = rc.Outcome("status", positive="Rearrested", competing="Died", time="days", horizons=365)
    >>> outcome.horizons
    (365.0,)
    """

    event: str | tuple[str, ...] | None = field(default=None, converter=to.event_of)
    positive: tuple[Level, ...] = field(default=(), converter=to.levels_of)
    time: str | None = field(default=None, converter=to.optional_name)
    horizons: tuple[float, ...] = field(default=(), converter=to.horizons_of)
    negative: tuple[Level, ...] = field(default=(), converter=to.levels_of)
    competing: tuple[Level | Competitor, ...] = field(default=(), converter=to.competing_of)
    follow_up: float | str | None = field(default=None, converter=to.moment)
    start: str | None = field(default=None, converter=to.optional_name)
    entry: str | None = field(default=None, converter=to.optional_name)
    intervals: bool | None = field(default=None, validator=one_of(None, True, False))
    landmarks: tuple[float, ...] | Literal["each"] = field(default=(), converter=to.landmarks_of)
    label: str | None = field(default=None, converter=to.optional_name)
    unit: str | None = field(default=None, converter=to.optional_name)
    records: str | None = field(default=None, converter=to.optional_name)
    where: tuple[str, ...] = field(default=(), converter=to.names_of)
    custody: str | None = field(default=None, converter=to.optional_name)
    wait: int | None = field(default=None, converter=to.optional_days)

    def __attrs_post_init__(self) -> None:
        self._check_records()
        meanings = Counter(
            key
            for part in (self.positive, self.negative, self.competing_values)
            for key in set(map(level_key, part))
        )
        if twice := [key for key, count in meanings.items() if count > 1]:
            raise RecidiaError(
                f"{listed(twice)} can stand in only one of `positive`, `negative` and `competing`."
            )
        if len(self.flags) > 1 and (self.time or self.start or self.entry or self.intervals):
            raise RecidiaError(
                "With a flag for each period, the period is the time. Remove `time`, `start`, `entry` and `intervals`."
            )
        timed = {
            "horizons": self.horizons,
            "follow_up": self.follow_up is not None,
            "entry": self.entry,
            "intervals": self.intervals,
            "landmarks": self.landmarks,
        }
        for key in (key for key, given in timed.items() if given and not self.is_survival):
            raise RecidiaError(f"`{key}` needs `time`, the column that says when. Add it, or remove `{key}`.")
        if len(self.competing) >= MOST_CAUSES:
            raise RecidiaError(
                f"Each `competing` value is a cause of its own, and the limit is {MOST_CAUSES - 1}. "
                "Merge some with `recode`."
            )
        if self.start and self.unit not in (None, "days"):
            raise RecidiaError(f"With `start`, times are days, not {self.unit}. Remove `unit`.")
        if not isinstance(self.follow_up, str | None) and not (
            type(self.follow_up) in (int, float) and isfinite(self.follow_up) and self.follow_up > 0
        ):
            raise RecidiaError(
                f"`follow_up` must be a number above 0, a date or a column, not {self.follow_up}."
            )

    def _check_records(self) -> None:
        of_columns = {
            "event": self.event,
            "time": self.time,
            "positive": self.positive,
            "negative": self.negative,
            "entry": self.entry,
            "intervals": self.intervals,
        }
        of_records = {
            "where": self.where,
            "custody": self.custody,
            "wait": self.wait is not None,
            "competing": len(self.competing) > len(self.competing_values),
        }
        if self.records is None:
            for key in (key for key, given in of_records.items() if given):
                hint = " To choose rows of the data, put `where` under [data]." if key == "where" else ""
                raise RecidiaError(f"This `{key}` is for an outcome that comes from `records`.{hint}")
            if self.event is None:
                raise RecidiaError("`event` is needed under [outcome], or else `records`.")
            return
        for key in (key for key, given in of_columns.items() if given):
            raise RecidiaError(
                f"With `records`, the first record after the start is the event. Remove `{key}`."
            )
        if self.competing_values:
            raise RecidiaError('With `records`, `competing` names a table too, as in { records = "deaths" }.')
        if self.start is None:
            raise RecidiaError("`records` needs `start`, the column with the date of release.")
        if self.follow_up is None:
            raise RecidiaError(
                "`records` needs `follow_up`, the day on which the records were extracted, as in "
                "follow_up = 2020-12-31. The records cannot show how long nothing happened."
            )

    @property
    def flags(self) -> tuple[str, ...]:
        """The columns of `event`."""
        return (self.event,) if isinstance(self.event, str) else tuple(self.event or ())

    @property
    def competing_values(self) -> tuple[Level, ...]:
        """Those of `competing` that are values of the event's column."""
        return tuple(each for each in self.competing if not isinstance(each, dict))

    @property
    def ending_records(self) -> list[tuple[str, tuple[str, ...]]]:
        """With `records`, the table and the conditions of the event, and then of each competing event."""
        competing = [(each["records"], each["where"]) for each in self.competing if isinstance(each, dict)]
        return [(self.records, self.where), *competing] if self.records else []

    @property
    def tables(self) -> list[str]:
        """The tables of records that the outcome rests on."""
        return [*(table for table, _ in self.ending_records), *filter(None, [self.custody])]

    @property
    def is_survival(self) -> bool:
        return self.time is not None or self.records is not None or len(self.flags) > 1

    @property
    def has_landmarks(self) -> bool:
        """Whether predictions may be made later than at time 0."""
        return bool(self.entry or self.intervals or self.landmarks)

    @property
    def columns(self) -> tuple[str, ...]:
        """Every name that may be one of the outcome's columns. A `follow_up` date is among them."""
        names = (*self.flags, self.time, self.start, self.entry, self.follow_up)
        return tuple(dict.fromkeys(name for name in names if isinstance(name, str)))


@frozen(field_transformer=naming_keys)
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

    Examples
    --------
    >>> import recidia as rc
    >>> rc.Features(numeric=["age"], nominal=["offence"], ordinal={"drinking": ["Never", "Often"]}).names
    ('age', 'offence', 'drinking')
    """

    numeric: tuple[str, ...] = field(default=(), converter=to.names_of)
    nominal: tuple[str, ...] = field(default=(), converter=to.names_of)
    ordinal: dict[str, tuple[Level, ...]] = field(default=None, converter=to.ordinal_of)
    scales: tuple[SharedScale, ...] = field(default=(), converter=to.scales_of)
    sets: dict[str, tuple[str, ...]] = field(default=None, converter=to.sets_of)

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
    def ordered(self) -> dict[str, tuple[Level, ...]]:
        """The levels of each ordinal column, shared or not."""
        return {
            **self.ordinal,
            **{name: scale["levels"] for scale in self.scales for name in scale["columns"]},
        }


def elapsed_feature(outcome: Outcome, features: Features) -> str | None:
    """The name of the feature that holds the landmark, if there is one. No file has it."""
    return ELAPSED if outcome.has_landmarks and ELAPSED in features.numeric else None


@frozen(kw_only=True, field_transformer=naming_keys)
class Options:
    """The keys of a study's `[data]` table, which are `Dataset`'s keywords."""

    id: str | None = field(default=None, converter=to.optional_name)
    groups: tuple[tuple[str, ...], ...] = field(default=(), converter=to.groups_of)
    where: tuple[str, ...] = field(default=(), converter=to.names_of)
    missing: tuple[Level, ...] | dict[str, tuple[Level, ...]] = field(default=(), converter=to.missing_of)
    recode: dict[str, dict[str, Level]] = field(default=None, converter=to.recode_of)
    reference: dict[str, Level] = field(default=None, converter=to.reference_of)
    encoding: str | None = field(default=None, converter=to.optional_name)
    sheet: str | None = field(default=None, converter=to.optional_name)
    decimal: str | None = field(default=None, validator=one_of(None, ".", ","))
    day_first: bool | None = field(default=None, validator=one_of(None, True, False))
    simulated: bool = field(default=False, validator=one_of(True, False))
    weight: str | None = field(default=None, converter=to.optional_name)
    count: str | Literal[False] | None = field(default=None, converter=to.name_or_false)
    table: str | None = field(default=None, converter=to.optional_name)
    labels: dict[str, str] = field(default=None, converter=to.labels_of)

    @property
    def group_columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for group in self.groups for name in group))
