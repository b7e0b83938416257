"""What a reader is told about a file."""

from collections.abc import Collection, Mapping, Sequence

from attrs import frozen

from recidia.errors import RecidiaError, listed, suggest
from recidia.io.table import name_keys


@frozen(kw_only=True)
class FileOptions:
    """What a file may not show for itself. `earlier` are the options of the file that a model was fitted on."""

    encoding: str | None = None
    sheet: str | None = None
    table: str | None = None
    decimal: str | None = None
    earlier: "FileOptions | None" = None


@frozen
class Request:
    """`wanted` names help to find the header and the sheet. With `only`, no other column need be read."""

    wanted: Collection[str]
    options: FileOptions
    only: bool = False
    is_long: bool = False  # whether it is limited in records, and not in bytes
    rows: int | None = None  # in each part, or None for the whole file

    def among(self, header: Sequence[str]) -> list[str]:
        """The names to read: at least one, so that the rows can be counted."""
        keys = name_keys(self.wanted)
        return [name for name in header if not self.only or name_keys([name]) & keys] or list(header[:1])


class SeveralTablesError(RecidiaError):
    """A file has several sheets or tables, and nothing says which to read."""


def choose(key: str, named: str | None, fit: Mapping[str, int], file: str) -> str:
    """The sheet or table that is named, or else the one that fits best."""
    if named is not None and named not in fit:
        raise RecidiaError(f"{file} has no {key} {named!r}. {suggest(named, fit)}")
    if not fit:
        raise RecidiaError(f"{file} holds no table. It needs a header, and a row for each record.")
    best = [named] if named else [name for name in fit if fit[name] == max(fit.values())]
    if len(best) > 1:
        raise SeveralTablesError(f"{file} has the {key}s {listed(best)}. Name the one to read with `{key}`.")
    return best[0]
