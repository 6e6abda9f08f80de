"""A sheet of an Excel workbook, as the text that a spreadsheet would export."""

from __future__ import annotations

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice, zip_longest

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import coordinate_to_tuple, range_boundaries

from ..errors import InfoFlowError
from ..limits import memory_limit
from ..variables import labels, require_known
from .cells import Cells, require_cells
from .columns import UNCALCULATED
from .delimited import HEAD_BYTES, TextTable
from .options import ReadOptions, folded, option
from .source import require_size

_MAX_ROWS = 2**20  # Excel's own limit
# openpyxl streams values only. Merges, and formulas without a value, are in the sheet's XML.
_MERGE = rb'mergeCell ref="(\w+:\w+)"'
_FORMULA = rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v>%b</v>)?</c>'


def read_excel(data: bytes, options: ReadOptions) -> tuple[Cells, str]:
    """The cells of one sheet, and a description of it."""
    try:
        size = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        require_size("the unpacked workbook", size, memory_limit() / 8, "Save the sheet as CSV")
        with warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles that it drops.
            reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
            reader.read()
            name, *others = _sheet_names(reader, options)
            values = _mended(reader, name, list(_rows(reader, name)))
    except InfoFlowError:
        raise
    except Exception as error:  # A damaged workbook can raise nearly anything in openpyxl.
        raise InfoFlowError(
            f"the file is not a readable Excel (.xlsx) workbook: {error}. "
            "Unpack it if it is an archive, or save it as CSV."
        ) from None
    columns, text = list(zip_longest(*values)), io.StringIO()
    rows = (map(_text, row) for row in zip(*columns, strict=True))
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    options.separator, options.encoding, data = "\t", None, text.getvalue().encode()
    table = TextTable(data[:HEAD_BYTES], options)
    for i, title in table.chosen.items():
        texts = {value for value in columns[i] if isinstance(value, str)}
        if any(re.fullmatch(r"\d+\.\d+0", t) and t[:-1] in texts for t in texts):  # 1.1 and 1.10
            table.plain.discard(i)
            options.text += [] if folded(title) in options.floats else [folded(title)]
    cells = table.read(data)
    cells.epoch = str(reader.wb.epoch)
    if others:
        cells.notes.append(f"Other sheets: {labels(others)}; see {option('sheet', others[0])}.")
    return cells, f"Excel sheet {name!r}"


def _sheet_names(reader: ExcelReader, options: ReadOptions) -> list[str]:
    """The sheet that was asked for; or all that hold anything, tables before covers."""
    sheets = {sheet.title: sheet.sheet_state for sheet in reader.wb.worksheets}
    if options.sheet is not None:
        name, by_number = str(options.sheet), {str(n): name for n, name in enumerate(sheets, 1)}
        names = [name if name in sheets else by_number.get(name, name)]
        require_known(names, sheets, "a sheet of the workbook")
        return names
    promise = {}
    for name in (name for name in sheets if sheets[name] == "visible"):
        if top := list(islice(filter(None, _rows(reader, name)), 20)):
            is_table = sum(len(row) - row.count(None) > 1 for row in top) > 1
            known = {folded(str(cell)) for row in top for cell in row} & {
                *map(folded, options.spelling)
            }
            promise[name] = is_table * len(known), is_table
    if not promise:
        raise InfoFlowError("the workbook is empty")
    return sorted(promise, key=promise.__getitem__, reverse=True)


def _rows(reader: ExcelReader, name: str) -> Iterator[list[object]]:
    sheet, widest = reader.wb[name], 0
    sheet.reset_dimensions()  # The size that a sheet states is often wrong.
    for line, values in enumerate(islice(sheet.values, _MAX_ROWS), 1):
        if values:
            require_cells(line, widest := max(widest, len(values)))
        cells = list(values)
        while cells and cells[-1] in (None, ""):
            cells.pop()
        yield cells


def _text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    text = "" if value is None else " ".join(str(value).splitlines())
    # A fourth decimal shows that the point of a stored number is no thousands mark.
    return (
        text + "0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text
    )


def _mended(reader: ExcelReader, name: str, rows: list[list[object]]) -> list[list[object]]:
    """The rows with each merged cell copied downward, and each uncalculated formula marked."""

    def put(line: int, column: int, value: object) -> None:
        rows[line - 1] += [None] * (column - len(rows[line - 1]))
        rows[line - 1][column - 1] = value

    (path,) = (link.target for sheet, link in reader.parser.find_sheets() if sheet.name == name)
    sheet, book = map(reader.archive.read, (path, reader.parser.workbook_part_name))
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to calculate them.
    formula = _FORMULA % (b"0?" if b'fullCalcOnLoad="1"' in book else b"")
    places = re.findall(formula, sheet) if b"<f" in sheet else []
    if len(places) < len(re.findall(rb"<f\b", sheet)):
        places = re.findall(_FORMULA % b"", sheet)
    for place in places:
        line, column = coordinate_to_tuple(place.decode())
        put(line, column, UNCALCULATED)
    for span in re.findall(_MERGE, sheet):
        column, top, _, bottom = range_boundaries(span.decode())
        for line in range(top + 1, min(bottom, len(rows)) + 1):
            if rows[line - 1] and len(rows[top - 1]) >= column:
                put(line, column, rows[top - 1][column - 1])
    return rows
