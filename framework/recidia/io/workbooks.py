"""Reads the sheets of Excel and OpenDocument."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, CellError, MergedCellsNotSupported

from recidia.io.cells import UNKNOWN_MARKERS, cell_text
from recidia.io.layout import HEAD_ROWS, extent, find_end, find_header, names_found, records_among
from recidia.io.limits import check_size, check_width
from recidia.io.numbers import decimal_mark
from recidia.io.options import Request, choose
from recidia.io.table import Codebook, Table


def read_workbook(file: Path, request: Request) -> Iterator[Table]:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), f"Unpacked, {file.name}")
    named, wanted = request.options.sheet, request.wanted
    # From a stream, the format is told by the content and not by the ending.
    with file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
        if named is not None:
            choose("sheet", named, dict.fromkeys(book.sheet_names, 0), file.name)
        sheets = {name: _sheet(book, name) for name in ([named] if named else book.sheet_names)}
    heads = {
        name: [[cell_text(cell) for cell in row] for row in sheet.to_python(nrows=HEAD_ROWS)]
        for name, (sheet, _) in sheets.items()
    }
    headers = {name: find_header(head, wanted) for name, head in heads.items() if any(map(extent, head))}
    name = choose(
        "sheet", None, {n: names_found(heads[n][at], wanted) for n, at in headers.items()}, file.name
    )
    (sheet, merged), at = sheets[name], headers[name]
    check_width(extent(heads[name][at]))

    rows = sheet.to_python(preserve_errors=True)
    cells = np.array([[_error(c) if isinstance(c, CellError) else c for c in row] for row in rows], object)
    filled = np.flatnonzero((cells != "").any(axis=1))  # a sheet may end in formulas that give nothing
    cells = cells[: max([filled[-1], *(bottom for top, _, bottom, _ in merged if top <= filled[-1])]) + 1]
    merged = [span for span in merged if span[0] < len(cells)]
    for top, left, bottom, _ in merged:
        cells[top : bottom + 1, left] = cells[top, left]
    header = [cell_text(cell) for cell in cells[at]]
    typed = [cell.strip() for cell in cells[at + 1 : at + HEAD_ROWS].flat if isinstance(cell, str)]
    decimal = request.options.decimal or decimal_mark(pa.array(typed, pa.string()))
    end = find_end(pd.DataFrame(cells[at + 1 :]), decimal)
    for top, left, bottom, right in merged:
        cells[top : bottom + 1, left : right + 1] = cells[top, left]

    def text(column: int) -> pa.Array:
        return pa.array(
            [cell if isinstance(cell, str) else "0" for cell in cells[at + 1 :, column]], pa.string()
        )

    skipped = Counter[str]()
    kept = cells[at + 1 :][records_among(text, header, end, bool(request.rows), True, skipped)]
    frame = pd.DataFrame(np.where(kept == "", np.nan, kept), columns=header, dtype=object).infer_objects()
    yield Table(frame, Codebook(decimal=decimal, skipped=dict(+skipped)))


def _sheet(book: CalamineWorkbook, name: str) -> tuple[CalamineSheet, list[tuple[int, int, int, int]]]:
    """A sheet, and the top, left, bottom and right of each merged cell, counted from the first filled cell."""
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), []
    row, column = sheet.start or (0, 0)
    spans = [(a - row, b - column, c - row, d - column) for (a, b), (c, d) in sheet.merged_cell_ranges]
    return sheet, [span for span in spans if 0 <= span[0] < sheet.height and 0 <= span[1] < sheet.width]


def _error(cell: CellError) -> str:
    return cell.value if cell.value.lower() in UNKNOWN_MARKERS else "#ERROR!"
