"""A sheet of an Excel workbook, as the text that a spreadsheet would export."""

from __future__ import annotations

import csv
import datetime
import io
import re
import warnings
from itertools import chain, islice, zip_longest

from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import coordinate_to_tuple, range_boundaries

from ..errors import InfoFlowError
from ..limits import memory_limit
from ..variables import labels, require_known
from .cells import Cells, require_cells
from .columns import UNCALCULATED
from .delimited import HEAD_BYTES, TextTable
from .options import ReadOptions, folded
from .source import failing_as, require_size

_MAX_ROWS = 2**20  # Excel's own limit
# openpyxl streams values only. Merges, and formulas without a value, are in the sheet's XML.
_MERGE = rb'mergeCell ref="(\w+:\w+)"'
_FORMULA = rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v>(0?)</v>)?</c>'


def read_excel(data: bytes, options: ReadOptions) -> tuple[Cells, str]:
    """The cells of one sheet, and a description of it."""
    fault = "the file is not a readable Excel (.xlsx) workbook; unpack it if it is an archive"
    with failing_as(fault), warnings.catch_warnings(action="ignore"):  # of styles that are dropped
        reader = ExcelReader(io.BytesIO(data), read_only=True, data_only=True)
        size = sum(member.file_size for member in reader.archive.infolist())
        require_size("the unpacked workbook", size, memory_limit() / 8, "Save the sheet as CSV")
        reader.read()
        name, *others = _sheet_names(reader, options)
        columns = _columns(reader, name)
    text, rows = io.StringIO(), zip(*(map(_text, column) for column in columns), strict=True)
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(rows)
    options.separator, options.encoding, data = "\t", None, text.getvalue().encode()
    table = TextTable(data[:HEAD_BYTES], options)
    for key, title in table.chosen.items():
        texts = {value for value in columns[int(key)] if isinstance(value, str)}
        if any(re.fullmatch(r"\d+\.\d+0", t) and t[:-1] in texts for t in texts):  # 1.1 and 1.10
            table.plain.discard(key)
            options.text = [*options.text, *{folded(title)}.difference(options.floats)]
    cells = table.read(data)
    cells.epoch = str(reader.wb.epoch)
    cells.notes += [f"Other sheets: {labels(others)}; sheet (--sheet) names one."] * bool(others)
    return cells, f"Excel sheet {name!r}"


def _sheet_names(reader: ExcelReader, options: ReadOptions) -> list[str]:
    """The sheet that was asked for; or all that hold anything, tables before covers."""
    sheets, promise = {sheet.title: sheet for sheet in reader.wb.worksheets}, {}
    for name, sheet in sheets.items():
        sheet.reset_dimensions()  # The size that a sheet states is often wrong.
        top = [set(row) - {None} for row in islice(sheet.values, 50)]
        if any(top) and sheet.sheet_state == "visible":
            is_table = sum(len(row) > 1 for row in top) > 1
            known = {folded(str(cell)) for cell in chain(*top)} & {*map(folded, options.spelling)}
            promise[name] = is_table * len(known), is_table
    if options.sheet is not None:
        known_as = {str(n): name for n, name in enumerate(sheets, 1)} | {n: n for n in sheets}
        require_known([str(options.sheet)], known_as, "a sheet of the workbook")
        return [known_as[str(options.sheet)]]
    if not promise:
        raise InfoFlowError("the workbook is empty")
    return sorted(promise, key=promise.__getitem__, reverse=True)


def _columns(reader: ExcelReader, name: str) -> list[list[object]]:
    """The values, with each merged cell copied downward and each uncalculated formula marked."""
    rows, widest = [], 0
    for line, row in enumerate(islice(reader.wb[name].values, _MAX_ROWS), 1):
        require_cells(line, widest := max(widest, len(row)))
        rows.append(row)
    columns = list(map(list, zip_longest(*rows)))
    (path,) = (link.target for sheet, link in reader.parser.find_sheets() if sheet.name == name)
    sheet, book = map(reader.archive.read, (path, reader.parser.workbook_part_name))
    formulas = re.findall(_FORMULA, sheet) if b"<f" in sheet else []
    # XlsxWriter stores 0 for every formula, and asks the spreadsheet to calculate them.
    is_stale = b'fullCalcOnLoad="1"' in book and len(formulas) == len(re.findall(rb"<f\b", sheet))
    for place, zero in formulas:
        line, column = coordinate_to_tuple(place.decode())
        columns[column - 1][line - 1] = UNCALCULATED if is_stale or not zero else 0
    for column, top, _, bottom in map(
        range_boundaries, map(bytes.decode, re.findall(_MERGE, sheet))
    ):
        for i in range(top, min(bottom, len(rows)) if column <= widest else 0):
            if any(value is not None for value in rows[i]):
                columns[column - 1][i] = columns[column - 1][top - 1]
    return columns


def _text(value: object) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    text = "" if value is None else " ".join(str(value).splitlines())
    # A fourth decimal shows that the point of a stored number is no thousands mark.
    return text + "0" * (isinstance(value, float) and text[-4:-3] == "." and "e" not in text)
