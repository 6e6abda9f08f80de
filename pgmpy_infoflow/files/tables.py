"""Reading a table as people save it."""

from __future__ import annotations

import os
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InfoFlowError, TooLargeError
from ..limits import memory_limit
from ..variables import labels
from .cells import TOO_LARGE, UNNAMED, Cells
from .columns import Column
from .dates import date_formats
from .delimited import HEAD_BYTES, TextTable
from .options import ReadOptions, counted
from .source import Path, file_name, opened, read_bytes
from .summaries import without_summaries
from .typed import TypedTable, package_of, read_package

PARQUET, ZIP = b"PAR1", b"PK\x03\x04"


def read_table(path: Path, **options: Any) -> pd.DataFrame:
    """Read separated text, Excel, Parquet, Stata, SPSS, SAS or R data into a DataFrame.

    Titles, comments, empty rows and columns, repeated headers, padding, row numbers and summary
    rows are left out, and `frame.attrs["read"]` says so. Where the file is ambiguous, the error
    names the option that settles it.

    Parameters
    ----------
    path
        A local file, which may be compressed (.gz, .bz2, .xz); a folder of Parquet files; or "-"
        for standard input.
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
        In an R workspace, the name of a data frame.
    spelling
        Names that replace headers which differ from them only in letter case or padding.
    needed
        The only columns to read. They are respelled too.
    times
        With `needed`, whether to read also the columns that may date or count the rows.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "air.csv")
    ...     _ = path.write_text("Station 4\\n\\nsite;CO\\nA;2,6\\nB;-200\\n")
    ...     read_table(path, missing=[-200])
      site   CO
    0    A  2.6
    1    B  NaN
    """
    settings = ReadOptions(**options)
    try:
        cells, description = _read_cells(path, settings)
        cells = without_summaries(cells, settings)
        values = read_columns(cells, settings)
        frame = as_frame(values)
    except MemoryError:
        raise TooLargeError(f"{file_name(path)} does not fit in memory. {TOO_LARGE}.") from None
    size = f"{counted(len(frame), 'row')} and {counted(frame.shape[1], 'column')}"
    notes = [f"Read {size} of {description} from {file_name(path)}.", *cells.notes]
    if gaps := [f"{n:,} in {name}" for name in frame if (n := values[name].null_count)]:
        notes.append(f"Missing values: {labels(gaps, 6)}.")
    frame.attrs["read"] = notes
    return frame


def is_parquet(path: Path) -> bool:
    """Whether a path is a folder or a file of Parquet, any part of which can be read directly."""
    if path == "-" or not os.path.isfile(file_name(path)):
        return path != "-" and os.path.isdir(path)
    with opened(path) as stream:
        return stream.read(4) == PARQUET


def _read_cells(path: Path, options: ReadOptions) -> tuple[Cells, str]:
    if is_parquet(path):
        return TypedTable(os.path.abspath(path), options).read(), "Parquet"
    data = read_bytes(path, memory_limit() / 2, TOO_LARGE)
    if data.startswith(PARQUET):
        return TypedTable(data, options).read(), "Parquet"
    if data.startswith(ZIP):
        from .excel import read_excel

        return read_excel(data, options)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InfoFlowError("the file is an old or encrypted workbook; save it as .xlsx or CSV")
    if package := package_of(data):
        return read_package(data, package, options), f"{package} data"
    text = TextTable(data[:HEAD_BYTES], options)
    return text.read(data), text.description


def read_columns(cells: Cells, options: ReadOptions) -> pa.Table:
    """The columns' values, less those without a name that are empty or only number the rows."""
    if not len(cells.lines):
        raise InfoFlowError("the file has no rows of data")
    values = {}
    for key, name in cells.chosen.items():
        try:
            values[name] = column = Column(cells, key, options).read()
        except InfoFlowError:
            # Of the columns that nobody named, only dates matter enough to stop the reading.
            if name in (options.needed or [name]) or date_formats([str(cells.table[key][0])], None):
                raise
            continue
        if UNNAMED.fullmatch(cells.header[int(key)]) and name not in options.spelling:
            # Numbers that start higher may be years. Rows may have been filtered or shuffled.
            counts = pa.types.is_integer(column.type) and (pc.min(column).as_py() or 0) < 1000
            if column.null_count == len(column):
                del values[name]
            elif counts and len(cells.chosen) > 1 and len(pc.unique(column)) == len(column):
                cells.notes.append("Left out a column of row numbers.")
                del values[name]
    return pa.table(values)


def as_frame(values: pa.Table, nullable: bool = False) -> pd.DataFrame:
    """A DataFrame whose integers and truth values are nullable if asked, or if some are missing."""
    frame = values.to_pandas()
    for name, column in zip(values.column_names, values.columns, strict=True):
        is_whole = pa.types.is_boolean(column.type) or pa.types.is_integer(column.type)
        if is_whole and (nullable or column.null_count):
            frame[name] = pd.array(column[:0].to_numpy()).dtype.__from_arrow__(column)
    return frame
