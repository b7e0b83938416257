"""Guesses what each table of case records holds, and proposes the usual history features."""

import re
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np
from attrs import define, evolve, field

from recidia.cohort.definitions import Definitions, Derived, Records
from recidia.cohort.names import PERSON_KEY, suggests
from recidia.cohort.settings import Outcome
from recidia.drafting.design import RELEASE
from recidia.drafting.guessing import Guess, guess
from recidia.errors import RecidiaError, listed
from recidia.io.options import SeveralTablesError
from recidia.io.reading import FileOptions, is_database, read_table
from recidia.io.table import Table

_BIRTH = r"\b(born|birth\w*|dob)\b"
_KNOWN = r"\b(convict\w*|dispos\w*|sentenc\w*|verdict|known|recorded|entered|registered|reported|filed)\b"
_END = r"\b(left|end\w*|releas\w*|discharg\w*|exit\w*|out|to|until|stop)\b"
_HAPPENED = r"\b(offen[cs]e|commit\w*|incident|admi\w*|start|from|in)\b"
_OFFENCES = r"\b(charge|offen[cs]e|(re)?arrest|(re)?conviction|crime|case|booking)s?\b"
_CUSTODY = r"\b(custody|prison\w*|jail\w*|incarcerat\w*|imprison\w*|detention\w*)\b"
_DEATHS = r"\b(deaths?|died|mortality)\b"
_RECENT = 730  # days
_SAMPLE = 50_000


@define
class HistoryDraft:
    """The tables, derived columns and features that a study of these records might begin with."""

    data: Table
    id: str | None
    start: str = ""
    born: str | None = None
    tables: dict[str, Records] = field(factory=dict)
    derived: dict[str, Derived] = field(factory=dict)
    features: list[Guess] = field(factory=list)
    last_days: dict[str, str] = field(factory=dict)

    @classmethod
    def of(
        cls, data: Table, data_path: Path, id: str | None, paths: Mapping[str, str | PathLike[str]]
    ) -> "HistoryDraft":
        draft = cls(data, id)
        if not paths:
            return draft
        found = {name: _read(name, Path(path), data_path) for name, path in paths.items()}
        shared = [name for name in data.names if all(name in table for _, table in found.values())]
        draft.id = _first(shared, PERSON_KEY) or id or next(iter(shared), None)
        dates = _date_columns(data)
        draft.born = _first(dates, _BIRTH)
        starts = [name for name in dates if name != draft.born]
        if draft.id is None or not starts:
            raise RecidiaError(
                "To use records, the data need a column that identifies the person and one with the date of "
                f"release, written as 2020-12-31. Their columns are {listed(data.names, 25)}."
            )
        draft.start = _first(starts, r"\b(releas|discharg)") or _first(starts, RELEASE) or starts[0]
        if draft.born and not any(name.casefold().startswith("age") for name in data.names):
            draft._add("age", Derived(years=(draft.born, draft.start)))
        for name, (records, table) in found.items():
            draft._add_table(name, records, table)
        return draft

    @property
    def definitions(self) -> Definitions:
        return Definitions(self.tables, self.derived)

    def outcome(self, named: Outcome | None, events_in: str | None, remarks: dict[str, str]) -> Outcome:
        """The outcome that was `named`, or else the first record after the start."""
        remarks["start"] = "check: the date on which risk is assessed"
        if named is not None:
            is_duration = named.time is not None and not self.data.column(named.time).is_dates()
            remarks["unit"] = "check: with `start`, times must be days"
            return evolve(named, start=self.start, unit="days" if is_duration else None)
        points = [name for name, records in self.tables.items() if records.end is None]
        events_in = events_in or _first(list(self.tables), _OFFENCES) or next(iter(points or self.tables))
        others = [name for name in self.tables if name != events_in]
        deaths = _first(others, _DEATHS)
        remarks |= {
            "records": "the event is the first of these records after the start",
            "follow_up": "check: the day on which the records were extracted, taken from the last of them",
            "custody": "only days at liberty count; delete this line for calendar days",
        }
        return Outcome(
            start=self.start,
            records=events_in,
            follow_up=self.last_days[events_in],
            custody=_first([name for name in others if name not in points], _CUSTODY),
            competing={"records": deaths} if deaths else None,
        )

    def _add_table(self, name: str, records: Records, table: Table) -> None:
        id_name = self.id if str(self.id) in table else _first(table.names, PERSON_KEY)
        dates = [column for column in _date_columns(table) if not suggests(_BIRTH, column)]
        if id_name is None or not dates:
            raise RecidiaError(
                f"The records {name!r} need a column with the person's id, as {self.id!r} in the data, and one "
                f"with a date, written as 2020-12-31. Their columns are {listed(table.names, 25)}."
            )
        plain = [column for column in dates if not suggests(f"{_KNOWN}|{_END}", column)]
        date = _first(plain, _HAPPENED) or (plain or dates)[0]
        rest = [column for column in dates if column != date]
        is_offence = suggests(_OFFENCES, name)
        end = None if is_offence else _first(rest, _END)
        known = None if end else _first(rest, _KNOWN)
        own_id = None if id_name == self.id else id_name
        self.tables[name] = evolve(records, id=own_id, date=date, known=known, end=end)
        self.last_days[name] = _last_day(table, known or date)
        sample = table.take(np.arange(0, len(table), len(table) // _SAMPLE + 1))
        columns = [guess(sample, column) for column in table.names if column not in (id_name, *dates)]
        columns = [entry for entry in columns if entry.kind != "unused" and entry.name not in self.data]
        if is_offence or (known and not end):
            self._add_offences(name, sample, columns)
        elif end or not (columns or suggests(_DEATHS, name)):
            self._add(f"prior_{name}", Derived(count=name))
        elif not suggests(_DEATHS, name):
            for entry in columns:
                self._add(f"latest_{entry.name}", Derived(latest=name, column=entry.name), entry)

    def _add_offences(self, name: str, table: Table, columns: list[Guess]) -> None:
        self._add(f"prior_{name}", Derived(count=name))
        self._add(f"recent_{name}", Derived(count=name, within=_RECENT))
        for entry in columns:
            column = table.column(entry.name)
            for no, yes in (("0", "1"), ("no", '"yes"'), ("n", '"y"'), ("false", "true")):
                if (column.holds([no, yes.strip('"')]) | column.blank).all() and "`" not in entry.name:
                    quoted = entry.name if re.fullmatch(r"[A-Za-z]\w{3,}", entry.name) else f"`{entry.name}`"
                    recent = Derived(count=name, where=f"{quoted} == {yes}", within=_RECENT)
                    self._add(f"recent_{entry.name}_{name}", recent)
                    break
        one = name.removesuffix("s")
        last = self._add(f"last_{one}", Derived(last=name))
        self._add(f"days_since_last_{one}", Derived(days=(last, self.start)))
        if self.born:
            first = self._add(f"first_{one}", Derived(first=name))
            self._add(f"age_at_first_{one}", Derived(years=(self.born, first)))

    def _add(self, name: str, derived: Derived, like: Guess | None = None) -> str:
        while name in self.data or name in self.derived:
            name += "_derived"
        self.derived[name] = derived
        if not (derived.first or derived.last):
            self.features.append(evolve(like, name=name) if like else Guess(name, "numeric"))
        return name


def _read(name: str, path: Path, data_path: Path) -> tuple[Records, Table]:
    """In a file of several tables or sheets, the records' name is the one to read."""
    if path.resolve() != data_path.resolve():
        with suppress(SeveralTablesError):
            return Records(path), read_table(path, (), FileOptions(), records=True)
    records = Records(path, table=name) if is_database(path) else Records(path, sheet=name)
    return records, read_table(path, (), FileOptions(table=records.table, sheet=records.sheet), records=True)


def _first(names: list[str], pattern: str) -> str | None:
    return next((name for name in names if suggests(pattern, name)), None)


def _date_columns(table: Table) -> list[str]:
    head = table.take(np.arange(min(len(table), _SAMPLE)))
    return [name for name in table.names if head.column(name).is_dates()]


def _last_day(table: Table, name: str) -> str:
    """The latest date, but for a stray one that lies far beyond the others."""
    days = np.unique(table.column(name).loose_dates())
    days = days[days <= np.datetime64("today").astype(float)]
    if not len(days):
        raise RecidiaError(f"The column {name!r} holds no date in the past. Check how its dates are written.")
    tail = days[-1 - min(3, len(days) // 100) :]
    last = tail[np.append(np.diff(tail) > 90, True).argmax()]
    return str(np.datetime64(int(last), "D"))
