"""Tables in Excel workbooks."""

from __future__ import annotations

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from ..errors import InfoFlowError, TooLargeError
from ..limits import memory_limit
from ..variables import labels, require_known
from .cells import Cells, collect, require_cells
from .delimited import SAMPLE_ROWS, file_decimal
from .layout import choose_columns, find_layout, is_unnamed
from .options import ReadOptions, folded, option
from .rows import Row
from .source import require_size

_MAX_ROWS = 2**20


def read_excel(data: bytes, options: ReadOptions) -> tuple[Cells, str]:
    """The cells of one sheet, and a description of it."""
    import openpyxl

    try:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        require_size("the unpacked workbook", size, memory_limit() / 8, "Save the sheet as CSV")
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles that it drops.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return _read_sheet(book, options)
    except InfoFlowError:
        raise
    except Exception as error:  # A damaged workbook can raise nearly anything in openpyxl.
        raise InfoFlowError(
            f"the file is not a readable Excel (.xlsx) workbook: {error}. "
            "Unpack it if it is an archive, or save it as CSV."
        ) from None


def _read_sheet(book: Any, options: ReadOptions) -> tuple[Cells, str]:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if options.sheet is None:
        visible = [name for name in sheets if sheets[name].sheet_state == "visible"]
        tops = {name: list(islice(_filled_rows(sheets[name]), 20)) for name in visible}
        filled = [name for name in visible if tops[name]]
        filled.sort(key=lambda name: _promise(tops[name], options), reverse=True)
    else:
        by_number = {str(number): name for number, name in enumerate(sheets, 1)}
        name = str(options.sheet)
        filled = [name if name in sheets else by_number.get(name, name)]
        require_known(filled, sheets, "a sheet of the workbook")
    if not filled:
        raise InfoFlowError("the workbook is empty")
    rows = _filled_rows(sheets[filled[0]])
    sample = list(islice(rows, SAMPLE_ROWS))
    width = max((len(row.cells) for row in sample), default=0)

    def padded(row: Row) -> Row:
        return Row(row.line, row.cells + [""] * (width - len(row.cells)))

    layout = find_layout(list(map(padded, sample)), options)
    chosen = choose_columns(layout.names, options)
    cells = collect(map(padded, chain(sample, rows)), layout, chosen, options)
    cells.notes[:0] = layout.notes
    if filled[1:]:
        cells.notes.append(f"Other sheets: {labels(filled[1:])}; see {option('sheet', filled[1])}.")
    cells.unnamed = [name for i, name in chosen.items() if is_unnamed(layout.names[i])]
    cells.decimal = file_decimal(sample, None)
    return cells, f"Excel sheet {filled[0]!r}"


def _promise(top: list[Row], options: ReadOptions) -> tuple[int, bool]:
    """How likely a sheet is to be the data rather than a cover."""
    cells = {folded(cell) for row in top for cell in row.cells}
    is_table = sum(len(row.filled) > 1 for row in top) > 1
    return is_table * len(cells.intersection(map(folded, options.spelling))), is_table


def _text(value: Any) -> str:
    text = "" if value is None else str(value)
    # A fourth decimal shows that the point of a stored number is no thousands mark.
    return text + "0" if isinstance(value, float) and re.search(r"\.\d{3}$", text) else text


def _filled_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # The size that a sheet states is often wrong.
    widest = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if line > _MAX_ROWS:
            raise TooLargeError(f"the sheet passes Excel's limit of {_MAX_ROWS:,} rows")
        widest = max(widest, len(values))
        if values:
            require_cells(line, widest)
        cells = list(map(_text, values))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells)
