"""Reading a table as people save it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InfoFlowError, TooLargeError
from ..limits import memory_limit
from ..variables import labels
from .cells import TOO_LARGE, Cells
from .columns import Column, Kind
from .delimited import HEAD_BYTES, TextTable
from .numbers import matches
from .options import ReadOptions, counted, option, shown
from .parquet import ParquetTable
from .rows import TOTAL
from .source import Path, file_name, is_plain_file, opened, read_bytes

PARQUET, ZIP = b"PAR1", b"PK\x03\x04"
_MAX_MARGIN_ROWS = 100_000


def read_table(path: Path, *, columns: Any = None, missing: Any = (), **options: Any) -> Any:
    """Read CSV, TSV, blank-separated text, Parquet or Excel into a DataFrame.

    Titles, comments, empty rows and columns, repeated headers, padding and row numbers are left
    out, and `frame.attrs["read"]` says so. Where the file is ambiguous, the error names the option
    that settles it.

    Parameters
    ----------
    path
        A local file, which may be compressed (.gz, .bz2, .xz), or "-" for standard input.
    columns
        The names of the columns of a file without a header.
    missing, keep
        Values that mean "missing", such as -200; and real values that look so, such as "NA".
        `missing` may be a dict from a column to its own codes.
    text, floats
        Columns to read as labels, as they are written; and columns to read as floats.
    skip
        The numbers of lines to leave out, counted from 1.
    header
        Whether the first row names the columns.
    dayfirst
        Whether 01/02/2024 is in February.
    ignore_case
        Whether the labels `Aa` and `aa` are the same.
    decimal, separator, encoding
        The decimal mark, the character between cells, and the text encoding.
    sheet
        The name of an Excel sheet, or its number from 1. The default is the first with a table.
    spelling
        Names that replace headers which differ from them only in letter case or padding.
    needed
        The only columns to read. They are respelled too.
    """
    settings = ReadOptions(columns=columns, missing=missing, **options)
    try:
        return _read(path, settings)
    except MemoryError:
        raise TooLargeError(f"{file_name(path)} does not fit in memory. {TOO_LARGE}.") from None


def _read(path: Path, options: ReadOptions) -> pd.DataFrame:
    cells, description = _read_cells(path, options)
    if not cells.table.num_rows:
        raise InfoFlowError("the file has no rows of data")
    values = without_filler(read_columns(cells, options)[0], cells, options)
    _require_no_margins(values, cells, options)
    frame = as_frame(values)
    size = f"{counted(len(frame), 'row')} and {counted(len(values), 'column')}"
    notes = [f"Read {size} of {description} from {file_name(path)}.", *cells.notes]
    gaps = [(name, int(frame[name].isna().sum())) for name in values if values[name].null_count]
    if gaps:
        notes.append(f"Missing values: {labels((f'{n:,} in {name}' for name, n in gaps), 6)}.")
    frame.attrs["read"] = notes
    return frame


def scan_table(path: Path, *, columns: Any = None, missing: Any = (), **options: Any) -> Any:
    """Open a large text or Parquet file as a Dask DataFrame. The options are `read_table`'s.

    Each column's type comes from samples across the file. A later cell of another type raises
    InfoFlowError when its partition is read.
    """
    from .scan import scan

    return scan(path, ReadOptions(columns=columns, missing=missing, **options))


def _read_cells(path: Path, options: ReadOptions) -> tuple[Cells, str]:
    file_name(path)
    if is_plain_file(path):
        with opened(path) as stream:
            if stream.read(4) == PARQUET:
                return ParquetTable(os.fspath(path), options).read(), "Parquet"
    data = read_bytes(path, memory_limit() / 2, TOO_LARGE)
    if data.startswith(PARQUET):
        return ParquetTable(data, options).read(), "Parquet"
    if data.startswith(ZIP):
        from .excel import read_excel

        return read_excel(data, options)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InfoFlowError("the file is an old or encrypted workbook; save it as .xlsx or CSV")
    text = TextTable(data[:HEAD_BYTES], options)
    return text.read(data), text.description


def read_columns(
    cells: Cells, options: ReadOptions, kinds: Mapping[str, Kind] | None = None
) -> tuple[dict[str, Any], dict[str, Kind]]:
    """Each column's values and kind. With `kinds`, only those columns, held to those kinds."""
    values, found = {}, {}
    for name in kinds or cells.table.column_names:
        column = Column(name, cells.table[name], options, cells.where, cells.decimal)
        values[name], found[name] = column.read(kinds[name] if kinds else None)
    return values, found


def without_filler(values: dict[str, Any], cells: Cells, options: ReadOptions) -> dict[str, Any]:
    """The columns, less those without a name that are empty or only number the rows."""
    kept = dict(values)
    for name in cells.unnamed if options.needed is None else ():
        column = values[name]
        if column.null_count == len(column):
            del kept[name]
        elif pa.types.is_integer(column.type) and len(kept) > 1 and _numbers_rows(column):
            del kept[name]
            cells.notes.append("Left out a column of row numbers.")
    return kept


def _numbers_rows(column: Any) -> bool:
    # Numbers that start higher may be years. Rows may have been filtered or shuffled.
    return pc.min(column).as_py() < 1000 and pc.count_distinct(column).as_py() == len(column)


def _require_no_margins(values: dict[str, Any], cells: Cells, options: ReadOptions) -> None:
    """Refuse a table of counts that holds its own totals, which would count everything twice."""
    if cells.table.num_rows > _MAX_MARGIN_ROWS:
        return
    counts = [column for column in values.values() if pa.types.is_integer(column.type)]
    for name, column in values.items():
        if column.type != pa.string():
            continue
        is_total = matches(column, TOTAL) | matches(column, "^All$")
        if is_total.any() and any(
            pc.sum(count.filter(is_total)) == pc.sum(count.filter(~is_total)) for count in counts
        ):
            row = int(is_total.argmax())
            word = column[row].as_py()
            if word not in options.keep:
                raise InfoFlowError(
                    f"{cells.where(row)}: the rows with {shown(word)} in column {shown(name)} are "
                    f"the sums of the others. Leave them out with {option('missing', [word])}, or "
                    f"keep them with {option('keep', [word])}."
                )


def as_frame(values: dict[str, Any], nullable: bool = False) -> pd.DataFrame:
    """A DataFrame whose integers and truth values are nullable if asked, or if some are missing."""
    frame = {}
    for name, column in values.items():
        is_truth = pa.types.is_boolean(column.type)
        if (is_truth or pa.types.is_integer(column.type)) and (nullable or column.null_count):
            masked = pd.arrays.BooleanArray if is_truth else pd.arrays.IntegerArray
            filled = column.fill_null(False if is_truth else 0).to_numpy(zero_copy_only=False)
            gaps = np.zeros(len(column), bool)
            if column.null_count:
                gaps = column.is_null().to_numpy(zero_copy_only=False)
            frame[name] = masked(np.require(filled, requirements="W"), gaps)
        elif pa.types.is_primitive(column.type):
            # Arrow lends its memory read-only, and users assign to their frames.
            frame[name] = np.require(column.to_numpy(zero_copy_only=False), requirements="W")
        else:
            frame[name] = column.to_pandas()
    return pd.DataFrame(frame, copy=False)
