"""Finds the header below any title."""

from collections import Counter
from collections.abc import Collection, Sequence

HEAD_ROWS = 200


def extent(row: Sequence[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _keys(names: Collection[str]) -> set[str]:
    return {" ".join(name.casefold().split()) for name in names}


def names_found(row: Sequence[str], wanted: Collection[str]) -> int:
    return len(_keys(wanted) & _keys(row)) if wanted else 0


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The first row with the most of the wanted names, or else the first that is as full as the table."""
    keys = _keys(wanted)
    found = [len(keys & _keys(row)) for row in rows[:50] if keys]
    if max(found, default=0) > 0:
        return found.index(max(found))
    width = Counter(filter(None, map(extent, rows))).most_common(1)[0][0]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    full = (
        at for at, row in enumerate(rows) if extent(row) >= width - (width > 4) and 2 * filled[at] > width
    )
    return next(full, filled.index(max(filled)))
