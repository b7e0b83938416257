"""What an analyst says about tables of records, and about the columns to derive from them."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from typing import Any, Literal, TypeAlias, TypeVar

import pandas as pd
from attrs import asdict, evolve, field, fields_dict, frozen

from recidia.arrays import Level
from recidia.cohort import converters as to
from recidia.cohort.conditions import columns_named, parse
from recidia.cohort.converters import naming_keys, one_of
from recidia.errors import RecidiaError, listed, suggest

Rows: TypeAlias = pd.DataFrame | str | PathLike[str]
Settings = TypeVar("Settings", "Records", "Derived")
OF_RECORDS = ("count", "sum", "first", "last", "latest")
OF_DATES = ("years", "days")


@frozen(eq=False, field_transformer=naming_keys)
class Records:
    """A table with a row for each dated record, such as a charge, an assessment or a custody spell.

    Parameters
    ----------
    path
        A file or a frame. Without it, `table` or `sheet` is looked for in the data's own file.
    date
        The column that says when it happened.
    id
        The column that identifies the person, if it is not called as in the data.
    known
        The column that says when the agency learnt of it, such as the date of conviction. Blank is not yet.
    end
        For spells, the column that says when each ended. Blank is not yet.
    duplicates
        Whether to `"keep"` or `"drop"` records that repeat another in every column. By default they are kept
        and counted, unless the table looks as if it was exported twice.
    sparse
        Says that few people have a record here, and that most records are other people's, as in a national
        register of deaths. Otherwise such a table is taken for a failed join, and refused.
    missing
        Missing codes, for all columns or by column.
    table, sheet, encoding, decimal, day_first
        As in `Dataset`, for this file.

    Examples
    --------
    >>> import recidia as rc
    >>> rc.Records("charges.csv", date="offence_date", known="conviction_date").dated_columns
    ('offence_date', 'conviction_date')
    """

    path: Rows | None = field(default=None, repr=False)
    date: str | None = field(default=None, converter=to.optional_name)
    id: str | None = field(default=None, kw_only=True, converter=to.optional_name)
    known: str | None = field(default=None, kw_only=True, converter=to.optional_name)
    end: str | None = field(default=None, kw_only=True, converter=to.optional_name)
    duplicates: Literal["keep", "drop"] | None = field(
        default=None, kw_only=True, validator=one_of(None, "keep", "drop")
    )
    sparse: bool = field(default=False, kw_only=True, validator=one_of(True, False))
    missing: tuple[Level, ...] | dict[str, tuple[Level, ...]] = field(
        default=(), kw_only=True, converter=to.missing_of
    )
    table: str | None = field(default=None, kw_only=True, converter=to.optional_name)
    sheet: str | None = field(default=None, kw_only=True, converter=to.optional_name)
    encoding: str | None = field(default=None, kw_only=True, converter=to.optional_name)
    decimal: str | None = field(default=None, kw_only=True, validator=one_of(None, ".", ","))
    day_first: bool | None = field(default=None, kw_only=True, validator=one_of(None, True, False))

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.path, pd.DataFrame | str | PathLike | None):
            raise RecidiaError(f"Records come from a frame or a path, not from {type(self.path).__name__}.")

    @property
    def dated_columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.date, self.known, self.end) if name is not None)

    def without_file(self) -> "Records":
        """What holds for any file of these records. A table in the data's own file keeps its name."""
        return self if self.path is None else evolve(self, path=None, table=None, sheet=None, encoding=None)

    def from_file(self, given: "Rows | Records") -> "Records":
        """The same records in a later file, with whatever else `given` says about it."""
        later, unsaid = given if isinstance(given, Records) else Records(given), asdict(Records())
        said = {
            key: value
            for key, value in asdict(later, recurse=False).items()
            if key != "path" and value != unsaid[key]
        }
        return evolve(evolve(self, table=None, sheet=None), path=later.path, **said)


@frozen(kw_only=True, field_transformer=naming_keys)
class Derived:
    """One column of `[derived]`. Exactly one of the first seven keys is given."""

    count: str | None = field(default=None, converter=to.optional_name)
    sum: str | None = field(default=None, converter=to.optional_name)
    first: str | None = field(default=None, converter=to.optional_name)
    last: str | None = field(default=None, converter=to.optional_name)
    latest: str | None = field(default=None, converter=to.optional_name)
    years: tuple[str, ...] = field(default=(), converter=to.names_of)
    days: tuple[str, ...] = field(default=(), converter=to.names_of)
    column: str | None = field(default=None, converter=to.optional_name)
    where: tuple[str, ...] = field(default=(), converter=to.names_of)
    within: int | None = field(default=None, converter=to.optional_days)

    def __attrs_post_init__(self) -> None:
        if (
            sum(map(bool, (self.count, self.sum, self.first, self.last, self.latest, self.years, self.days)))
            != 1
        ):
            raise RecidiaError(f"It needs exactly one of {listed(OF_RECORDS + OF_DATES)}.")
        if self.dates and (len(self.dates) != 2 or self.where or self.within is not None):
            raise RecidiaError(
                '`years` and `days` take two dates and nothing else, as in years = ["born", "released"].'
            )
        if (self.column is None) == bool(self.sum or self.latest):
            raise RecidiaError(
                "`column` names the values for `sum` and `latest`. They need it, and no other has it."
            )
        if self.within == 0:
            raise RecidiaError("`within` must be 1 day or more.")

    @property
    def table(self) -> str | None:
        return self.count or self.sum or self.first or self.last or self.latest

    @property
    def dates(self) -> tuple[str, ...]:
        return self.years or self.days

    @property
    def record_columns(self) -> list[str]:
        return [*filter(None, [self.column]), *named_in(self.where)]

    def in_words(self) -> str:
        """The definition as a sentence."""
        if self.dates:
            return f"{'Whole years' if self.years else 'Days'} from {self.dates[0]} to {self.dates[1]}."
        what = (
            "The number of records" if self.count
            else f"The sum of {self.column} over the records" if self.sum
            else f"The value of {self.column} in the latest record" if self.latest
            else f"The date of the {'first' if self.first else 'last'} record"
        )  # fmt: skip
        when = f"in the {self.within:,} days up to the start" if self.within else "on or before the start"
        return f"{what} in {with_conditions(str(self.table), self.where)}, dated {when}."


def named_in(conditions: Iterable[str]) -> list[str]:
    return [name for text in conditions for name in columns_named(parse(text))]


def with_conditions(table: str, conditions: tuple[str, ...]) -> str:
    parts = [f"({text})" if len(conditions) > 1 and " or " in text else text for text in conditions]
    return f"{table} where {' and '.join(parts)}" if parts else table


def _tables(given: Mapping[str, Records | Mapping[str, Any]] | None) -> dict[str, Records]:
    example = '{"charges": rc.Records("charges.csv", date="offence_date")}'
    tables = {
        name: _built(Records, each, f"records.{name}", example) for name, each in _entries(given, example)
    }
    for name in (name for name, records in tables.items() if records.date is None):
        raise RecidiaError(f"The records {name!r} need `date`, the column that says when each happened.")
    return tables


def _derived(given: Mapping[str, Derived | Mapping[str, Any]] | None) -> dict[str, Derived]:
    example = '{ count = "charges" }'
    return {
        name: _built(Derived, each, f"derived.{name}", example) for name, each in _entries(given, example)
    }


def _entries(given: object, example: str) -> Iterable[tuple[str, object]]:
    if not isinstance(given, Mapping | None):
        raise RecidiaError(
            f"`records` and `derived` give each entry a name, and its settings, such as {example}."
        )
    return ((str(name), each) for name, each in (given or {}).items())


def _built(kind: type[Settings], given: object, place: str, example: str) -> Settings:
    if isinstance(given, kind):
        return given
    if not isinstance(given, Mapping):
        raise RecidiaError(f"`{place}` needs its settings, such as {example}.")
    for key in (key for key in given if key not in fields_dict(kind)):
        raise RecidiaError(f"`{place}` has no key {key!r}. {suggest(key, fields_dict(kind))}")
    try:
        return kind(**given)
    except RecidiaError as error:
        raise RecidiaError(f"In `{place}`: {error}") from None


@frozen(eq=False)
class Definitions:
    """A study's tables of records and derived columns.

    `coverage` is, for each table, the share of the study's rows that had a record by their start. Later data
    are held against it.
    """

    tables: dict[str, Records] = field(default=None, converter=_tables)
    derived: dict[str, Derived] = field(default=None, converter=_derived)
    coverage: Mapping[str, float] = field(factory=dict)

    def __attrs_post_init__(self) -> None:
        for name, derived in self.derived.items():
            if derived.table is not None:
                self.require(derived.table, f"derived.{name}")
            for date in (date for date in derived.dates if date in self.derived):
                if not (self.derived[date].first or self.derived[date].last or self.derived[date].latest):
                    self.needed([name])  # a circle is the better message
                    raise RecidiaError(f"`derived.{name}` needs two dates, but {date!r} is a number.")

    @property
    def computed(self) -> set[str]:
        """The derived columns that are worked out, and so hold no missing codes."""
        return {name for name, derived in self.derived.items() if derived.latest is None}

    def require(self, table: str, setting: str) -> None:
        if table not in self.tables:
            raise RecidiaError(
                f"`{setting}` names the records {table!r}, which `records` does not describe. "
                f"{suggest(table, self.tables)}"
            )

    def from_files(self, given: Mapping[str, Rows | Records] | None) -> "Definitions":
        """With the tables that are given for later data."""
        if not isinstance(given, Mapping | None):
            raise RecidiaError('Give `records` by name, as in {"charges": "charges.csv"}.')
        for name in (name for name in given or () if name not in self.tables):
            raise RecidiaError(f"The study has no records called {name!r}. {suggest(name, self.tables)}")
        later = {name: self.tables[name].from_file(each) for name, each in (given or {}).items()}
        return evolve(self, tables=self.tables | later)

    def without_files(self) -> "Definitions":
        return evolve(self, tables={name: records.without_file() for name, records in self.tables.items()})

    def needed(self, names: Iterable[str]) -> dict[str, Derived]:
        """The derived columns among `names`, each after those that it rests on."""
        rests_on, waiting = {}, [name for name in names if name in self.derived]
        for name in waiting:
            if name not in rests_on:
                rests_on[name] = [date for date in self.derived[name].dates if date in self.derived]
                waiting += rests_on[name]
        try:
            return {name: self.derived[name] for name in TopologicalSorter(rests_on).static_order()}
        except CycleError as error:
            raise RecidiaError(
                f"The derived columns {' → '.join(error.args[1])} are defined in a circle. "
                "Define one of them from a table of records, or from columns of the data."
            ) from None

    def tables_for(self, names: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(each.table for each in self.needed(names).values() if each.table))

    def dates_in_data(self, names: Iterable[str]) -> list[str]:
        """The data's own columns from which these columns are derived."""
        dates = (date for derived in self.needed(names).values() for date in derived.dates)
        return list(dict.fromkeys(date for date in dates if date not in self.derived))
