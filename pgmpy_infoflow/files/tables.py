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
from .dates import date_formats
from .delimited import HEAD_BYTES, TextTable
from .numbers import Values
from .options import ReadOptions, Words, counted
from .packages import package_of, read_package
from .source import Path, file_name, opened, read_bytes
from .summaries import without_summaries
from .typed import TypedTable

PARQUET, ZIP = b"PAR1", b"PK\x03\x04"


def read_table(
    path: Path, *, columns: Words = None, missing: Words = (), **options: Any
) -> pd.DataFrame:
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
    settings = ReadOptions(columns=columns, missing=missing, **options)
    try:
        cells, description = _read_cells(path, settings)
        cells = without_summaries(cells, settings)
        values = read_columns(cells, settings)[0]
        frame = as_frame(values)
    except MemoryError:
        raise TooLargeError(f"{file_name(path)} does not fit in memory. {TOO_LARGE}.") from None
    size = f"{counted(len(frame), 'row')} and {counted(frame.shape[1], 'column')}"
    notes = [f"Read {size} of {description} from {file_name(path)}.", *cells.notes]
    n_gaps = {name: column.null_count for name, column in values.items()}
    if gaps := [f"{n:,} in {name}" for name, n in n_gaps.items() if n]:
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


def read_columns(
    cells: Cells, options: ReadOptions, kinds: Mapping[str, Kind] | None = None
) -> tuple[dict[str, Values], dict[str, Kind]]:
    """Each column's values and kind, held to `kinds` if given.

    Otherwise the columns without a name are left out if they are empty or only number the rows.
    """
    if not (len(cells.lines) or kinds):
        raise InfoFlowError("the file has no rows of data")
    values, found = {}, {}
    for key, name in cells.chosen.items():
        try:
            column, found[name] = Column(cells, key, options).read(kinds[name] if kinds else None)
        except InfoFlowError:
            # Of the columns that nobody named, only dates matter enough to stop the reading.
            is_named = kinds or name in (options.needed or [name])
            if is_named or date_formats([str(cells.table[key][0])], None):
                raise
            continue
        if not kinds and cells.is_unnamed(key) and name not in options.spelling:
            if column.null_count == len(column):
                continue
            if pa.types.is_integer(column.type) and len(cells.chosen) > 1 and _numbers_rows(column):
                cells.notes.append("Left out a column of row numbers.")
                continue
        values[name] = column
    return values, found


def _numbers_rows(column: Values) -> bool:
    # Numbers that start higher may be years. Rows may have been filtered or shuffled.
    return pc.min(column).as_py() < 1000 and pc.count_distinct(column).as_py() == len(column)


def as_frame(values: dict[str, Values], nullable: bool = False) -> pd.DataFrame:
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
        elif pa.types.is_primitive(column.type) and not getattr(column.type, "tz", None):
            # Arrow lends its memory read-only, and users assign to their frames.
            frame[name] = np.require(column.to_numpy(zero_copy_only=False), requirements="W")
        else:
            frame[name] = column.to_pandas()
    return pd.DataFrame(frame, copy=False)
