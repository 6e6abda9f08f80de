"""A large table as a Dask DataFrame, read part by part in the way that `read_table` reads it."""

from __future__ import annotations

import copy
import os
import uuid
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InfoFlowError, TooLargeError
from .cells import Cells
from .columns import Kind
from .delimited import HEAD_BYTES, TextTable
from .numbers import Values
from .options import ReadOptions, Words, option, shown
from .packages import package_of
from .source import PACKED, Path, file_name, opened
from .summaries import without_summaries
from .tables import ZIP, as_frame, is_parquet, read_columns
from .typed import TypedTable

if TYPE_CHECKING:
    from dask.dataframe import DataFrame

PARTITION_CELLS = 2**21  # 16 MB of floats, so that every core can hold a few
_PARTITION_BYTES = 2**25
_N_SAMPLES, _SAMPLE_BYTES, _SAMPLE_ROWS = 16, 2**16, 2**10  # read in a fraction of a second

# Rows of Parquet, or bytes of text. A line belongs to the span in which it starts.
Span: TypeAlias = tuple[int, int]


def scan_table(
    path: Path, *, columns: Words = None, missing: Words = (), **options: Any
) -> DataFrame:
    """Open large text or Parquet as a Dask DataFrame.

    Each column's type comes from samples across the file. A later cell of another type raises
    InfoFlowError when its partition is read.

    Parameters
    ----------
    path
        An uncompressed text file, a Parquet file, or a folder of Parquet files.
    columns, missing, options
        Those of `read_table`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "air.csv")
    ...     _ = path.write_text("site,CO\\nA,2.5\\nB,1.5\\n")
    ...     print(scan_table(path)["CO"].sum().compute())
    4.0
    """
    try:
        import dask.dataframe as dd
    except ImportError:
        raise InfoFlowError("streaming needs Dask: install this package's [dask] extra") from None
    parts = _Parts(path, ReadOptions(columns=columns, missing=missing, **options))
    return dd.from_map(
        parts, parts.spans, meta=parts.meta, label="scan-table", enforce_metadata=False
    )


class _Parts:
    """Reads any partition, and holds its columns to the kinds and types of the samples."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.options, self._token = options, uuid.uuid4().hex
        self.table: TypedTable | TextTable
        self.spans, samples = (
            self._plan_parquet(path) if is_parquet(path) else self._plan_text(path)
        )
        values, self.kinds = self._read(self.table, samples, None)
        self.types = {name: column.type for name, column in values.items()}
        self.meta = as_frame(values, nullable=True).iloc[:0]

    def __dask_tokenize__(self) -> str:
        return self._token

    def __call__(self, span: Span, columns: list[str] | None = None) -> pd.DataFrame:
        names, table = list(self.types if columns is None else columns), copy.copy(self.table)
        wanted = names or list(self.types)[:1]
        table.chosen = {i: name for i, name in table.chosen.items() if name in wanted}
        values = self._read(table, [span], self.kinds)[0]
        for name, column in values.items():
            if column.type != self.types[name] and column.null_count < len(column):
                raise InfoFlowError(
                    f"column {shown(name)} turns from {self.types[name]} to {column.type} later in "
                    f"the file. Read it as labels with {option('text', [name])}."
                )
        values = {name: column.cast(self.types[name]) for name, column in values.items()}
        return as_frame(values, nullable=True)[names]

    def _plan_parquet(self, path: Path) -> tuple[list[Span], list[Span]]:
        self.table = table = TypedTable(os.path.abspath(path), self.options)
        target, cuts = max(1, PARTITION_CELLS // max(1, len(table.chosen))), [0]
        for end in table.ends:
            # Reaching the middle of a group means decoding its start, so cut only huge groups.
            cuts += range(cuts[-1] + 4 * target, end, 4 * target)
            if end - cuts[-1] >= target or cuts[-1] < end == table.ends[-1]:
                cuts.append(end)
        starts = cuts[: -1 : max(1, len(cuts) // _N_SAMPLES)]
        return list(pairwise(cuts)), [(start, start + _SAMPLE_ROWS) for start in starts]

    def _plan_text(self, path: Path) -> tuple[list[Span], list[Span]]:
        with opened(path) as stream:
            head = stream.read(HEAD_BYTES)
        is_plain = os.path.isfile(path) and b"\n" in head and not package_of(head)
        if not is_plain or head.startswith((*PACKED, ZIP, b"\xff\xfe", b"\xfe\xff")):
            raise InfoFlowError(
                f"{file_name(path)} cannot be read in parts; that needs Parquet, or uncompressed "
                "UTF-8 text with Unix or Windows line ends"
            )
        self.path, size = os.path.abspath(path), os.path.getsize(path)
        self.table = table = TextTable(head, self.options)
        if max(self.options.skip, default=0) >= table.layout.first_line:
            raise InfoFlowError("a file that is read in parts can skip only lines above its data")
        top = sum(map(len, head.splitlines(keepends=True)[: table.layout.first_line]))
        step = int(min(_PARTITION_BYTES, PARTITION_CELLS / len(table.chosen) * table.row_bytes)) + 1
        starts = range(top, size, max(_SAMPLE_BYTES, size // _N_SAMPLES))[1:]
        samples = [(0, top + _SAMPLE_BYTES), *((at, at + _SAMPLE_BYTES) for at in starts)]
        return list(pairwise([0, *range(top + step, size - step // 2, step), size])), samples

    def _read(
        self, table: TypedTable | TextTable, spans: list[Span], kinds: dict[str, Kind] | None
    ) -> tuple[dict[str, Values], dict[str, Kind]]:
        def read(cells_in: Callable[[Span], Cells]) -> tuple[dict[str, Values], dict[str, Kind]]:
            pieces = list(map(cells_in, spans))
            tables = [piece.table.select(list(piece.chosen)) for piece in pieces]
            lines = np.concatenate([piece.lines for piece in pieces])
            cells = replace(pieces[0], table=pa.concat_tables(tables), lines=lines)
            return read_columns(cells, self.options, kinds)

        if isinstance(table, TypedTable):
            return read(lambda span: table.read(*span))
        text = copy.copy(table)
        text.plain = (
            table.plain if kinds else set()
        )  # Samples stay text, so that they can be joined.
        try:
            return read(lambda span: self._text(text, span, is_numbered=False))
        except InfoFlowError:  # Counting the lines above a span is slow, so only a message gets it.
            return read(lambda span: self._text(text, span, is_numbered=True))

    def _text(self, table: TextTable, span: Span, is_numbered: bool) -> Cells:
        with opened(self.path) as stream:
            start, stop = (_line_start(stream, position) for position in span)
            first_line = table.layout.first_line if start and not is_numbered else 1
            stream.seek(0 if is_numbered else start)
            while chunk := stream.read(min(HEAD_BYTES, start - stream.tell())):
                first_line += chunk.count(b"\n")
            data, is_end = stream.read(stop - start), not stream.read(1)
        cells = table.read(data, first_line, is_end=is_end)
        return without_summaries(cells, self.options, is_whole=not start) if is_end else cells


def _line_start(stream: IO[bytes], position: int) -> int:
    stream.seek(max(position - 1, 0))
    if position and len(stream.readline(HEAD_BYTES)) == HEAD_BYTES:
        raise TooLargeError(f"a line of the file passes the limit of {HEAD_BYTES:,} bytes")
    return stream.tell()
