"""A large table as a Dask DataFrame, read part by part in the way that `read_table` reads it."""

from __future__ import annotations

import copy
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import pyarrow as pa

from ..errors import InfoFlowError, TooLargeError
from .cells import Cells
from .columns import Kind
from .delimited import HEAD_BYTES, TextTable
from .options import ReadOptions, option, shown
from .parquet import ParquetTable
from .source import Path, file_name, is_plain_file, opened
from .tables import PARQUET, ZIP, as_frame, read_columns, without_filler

PARTITION_CELLS = 2**21
_PARTITION_BYTES = 2**25
_N_SAMPLES, _SAMPLE_BYTES, _SAMPLE_ROWS = 16, 2**16, 2**14

Span: TypeAlias = tuple[int, int]


def scan(path: Path, options: ReadOptions) -> Any:
    try:
        import dask.dataframe as dd
    except ImportError:
        raise InfoFlowError("streaming needs Dask: install this package's [dask] extra") from None
    with opened(path) as stream:
        head = stream.read(HEAD_BYTES)
    if not is_plain_file(path) or head.startswith((ZIP, b"\xff\xfe", b"\xfe\xff")):
        raise InfoFlowError(
            f"{file_name(path)} cannot be read in parts; that needs an uncompressed UTF-8 text "
            "file or a Parquet file"
        )
    path = os.path.abspath(path)
    parts = _ParquetParts(path, options) if head[:4] == PARQUET else _TextParts(path, head, options)
    with parts.cells(parts.sample, None) as cells:
        if not cells.table.num_rows:
            raise InfoFlowError("the file has no rows of data")
        values, kinds = read_columns(cells, options)
    values = without_filler(values, cells, options)
    types = {name: column.type for name, column in values.items()}
    reader = _Reader(parts, options, {name: kinds[name] for name in values}, types)
    meta = as_frame(values, nullable=True).iloc[:0]
    return dd.from_map(reader, parts.spans, meta=meta, label="scan-table", enforce_metadata=False)


@dataclass
class _Reader:
    """Reads one partition, and holds its columns to the kinds and types of the sample."""

    parts: _TextParts | _ParquetParts
    options: ReadOptions
    kinds: dict[str, Kind]
    types: dict[str, Any]

    def __post_init__(self) -> None:
        self._token = uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self._token

    def __call__(self, span: Span, columns: list[str] | None = None) -> Any:
        names = list(self.kinds) if columns is None else list(columns)
        kinds = {name: self.kinds[name] for name in names or list(self.kinds)[:1]}
        with self.parts.cells([span], list(kinds)) as cells:
            values, _ = read_columns(cells, self.options, kinds)
        for name, column in values.items():
            if column.type != self.types[name] and column.null_count < len(column):
                raise InfoFlowError(
                    f"column {shown(name)} turns from {self.types[name]} to {column.type} later in "
                    f"the file. Read it as labels with {option('text', [name])}."
                )
        values = {name: column.cast(self.types[name]) for name, column in values.items()}
        return as_frame(values, nullable=True)[names]


def _narrowed(table: Any, names: list[str] | None) -> Any:
    table = copy.copy(table)
    table.chosen = {i: name for i, name in table.chosen.items() if names is None or name in names}
    return table


class _ParquetParts:
    """Spans of rows that follow the file's row groups."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self.table = ParquetTable(path, options)
        target = max(1, PARTITION_CELLS // max(1, len(self.table.chosen)))
        cuts = [0]
        ends = list(accumulate(self.table.group_rows))
        for end in ends:
            # Reaching the middle of a group means decoding its start, so cut only huge groups.
            cuts += range(cuts[-1] + 4 * target, end, 4 * target)
            if end - cuts[-1] >= target or end == ends[-1]:
                cuts.append(end)
        self.spans = [span for span in pairwise(cuts) if span[0] < span[1]]
        starts = [0, *ends[:-1]]
        starts = starts[:: max(1, len(starts) // _N_SAMPLES)]
        size = min(_SAMPLE_ROWS, max(100, target // _N_SAMPLES))
        self.sample = [(start, start + size) for start in starts]

    @contextmanager
    def cells(self, spans: list[Span], names: list[str] | None) -> Iterator[Cells]:
        pieces = [_narrowed(self.table, names).read(*span) for span in spans]
        cells = copy.copy(pieces[0])
        cells.table = pa.concat_tables(piece.table for piece in pieces)

        def where(row: int) -> str:
            for piece in pieces:
                if row < len(piece.table):
                    break
                row -= len(piece.table)
            return piece.where(row)

        cells.where = where
        yield cells


class _TextParts:
    """Spans of bytes. A line belongs to the span in which it starts."""

    def __init__(self, path: str, head: bytes, options: ReadOptions) -> None:
        self.path, self.size = path, os.path.getsize(path)
        self.table = TextTable(head, options)
        first_line = self.table.layout.first_line
        if max(options.skip, default=0) >= first_line:
            raise InfoFlowError("a file that is read in parts can skip only lines above its data")
        if b"\n" not in head and len(head) < self.size:
            raise InfoFlowError("a file that is read in parts needs Unix or Windows line ends")
        top = sum(map(len, head.splitlines(keepends=True)[:first_line]))
        rows = PARTITION_CELLS / len(self.table.chosen)
        step = int(min(_PARTITION_BYTES, rows * self.table.row_bytes)) + 1
        self.spans = list(pairwise([0, *range(top + step, self.size, step), self.size]))
        stride = max(_SAMPLE_BYTES, self.size // _N_SAMPLES)
        later = range(top + stride, self.size, stride)
        self.sample = [(0, top + _SAMPLE_BYTES), *((at, at + _SAMPLE_BYTES) for at in later)]

    def _lines(self, span: Span) -> tuple[int, bytes]:
        """The lines that start in a span, and the position of the first."""
        with opened(self.path) as stream:
            start, stop = (self._line_start(stream, position) for position in span)
            stream.seek(start)
            return start, stream.read(stop - start)

    def _line_start(self, stream: Any, position: int) -> int:
        if not 0 < position < self.size:
            return min(position, self.size)
        stream.seek(position - 1)
        if len(stream.readline(HEAD_BYTES)) == HEAD_BYTES:
            raise TooLargeError(f"a line of the file passes the limit of {HEAD_BYTES:,} bytes")
        return stream.tell()

    @contextmanager
    def cells(self, spans: list[Span], names: list[str] | None) -> Iterator[Cells]:
        pieces = [self._lines(span) for span in spans]
        data = b"".join(lines for _, lines in pieces)
        is_end = pieces[-1][0] + len(pieces[-1][1]) >= self.size
        try:
            yield _narrowed(self.table, names).read(data, is_start=not spans[0][0], is_end=is_end)
        except InfoFlowError as error:
            raise _renumbered(error, lambda line: self._line_in_file(pieces, line)) from None

    def _line_in_file(self, pieces: list[tuple[int, bytes]], line: int) -> int:
        while len(pieces) > 1 and line > pieces[0][1].count(b"\n"):
            line, pieces = line - pieces[0][1].count(b"\n"), pieces[1:]
        start = pieces[0][0]
        with opened(self.path) as stream:
            while chunk := stream.read(min(HEAD_BYTES, start - stream.tell())):
                line += chunk.count(b"\n")
        return line


def _renumbered(error: InfoFlowError, in_file: Callable[[int], int]) -> InfoFlowError:
    """An error with its line counted from the top of the file, which is too slow to do before."""
    message = re.sub(r"^line (\d+)", lambda match: f"line {in_file(int(match[1]))}", str(error))
    return type(error)(re.sub(r",( or)? leave [\w ]+ skip=\S+ \(--skip \d+\)", "", message))
