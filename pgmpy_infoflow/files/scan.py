"""A large table as a Dask DataFrame, read part by part in the way that `read_table` reads it."""

from __future__ import annotations

import copy
import os
import uuid
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InfoFlowError
from .cells import Cells
from .columns import Column
from .delimited import HEAD_BYTES, TextTable, count_lines
from .numbers import fractional
from .options import ReadOptions
from .source import PACKED, Path, file_name, opened
from .summaries import without_summaries
from .tables import ZIP, as_frame, is_parquet, read_columns
from .typed import TypedTable, package_of

if TYPE_CHECKING:
    from dask.dataframe import DataFrame

PARTITION_CELLS = 2**21  # 16 MB of floats, so that every core can hold a few
_PARTITION_BYTES = 2**25  # of text, in which the columns that are not read take room too
_N_SAMPLES, _SAMPLE_BYTES, _SAMPLE_ROWS = 16, 2**16, 2**10  # read in a fraction of a second

Span: TypeAlias = tuple[int, int]  # rows of Parquet, or bytes of whole lines
Plan: TypeAlias = tuple[TypedTable | TextTable, list[Span], list[Span]]  # partitions and samples


def scan_table(path: Path, **options: Any) -> DataFrame:
    """Open large text or Parquet as a Dask DataFrame.

    Each column's type comes from samples across the file. A later cell of another type raises
    InfoFlowError when its partition is read.

    Parameters
    ----------
    path
        An uncompressed text file, a Parquet file, or a folder of Parquet files.
    options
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
    parts = _Parts(path, ReadOptions(**options))
    return dd.from_map(parts, parts.spans, meta=parts.meta, label="scan", enforce_metadata=False)


class _Parts:
    """Reads any partition, and holds its columns to the types of the samples."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.options, self._token = options, uuid.uuid4().hex
        table, self.spans, samples = (self._parquet if is_parquet(path) else self._text)(path)
        pieces, plain = [self._cells(table, span) for span in samples], table.plain
        if mixed := {key for key in table.chosen if len({p.table[key].type for p in pieces}) > 1}:
            table.plain = plain - mixed  # As text, these samples can be joined.
            pieces = [self._cells(table, span) for span in samples]
        self.sample = pa.concat_tables(piece.table.select(list(table.chosen)) for piece in pieces)
        lines = np.concatenate([piece.lines for piece in pieces])
        values = read_columns(replace(pieces[0], table=self.sample, lines=lines), options)
        self.types = {column.name: column.type for column in values.schema}
        self.table, self.meta = table, as_frame(values[:0], nullable=True)
        table.plain = {key for key in plain if self.types.get(table.chosen.get(key)) != "string"}

    def __dask_tokenize__(self) -> str:
        return self._token

    def __call__(self, span: Span, columns: list[str] | None = None) -> pd.DataFrame:
        names, table = list(self.types if columns is None else columns), copy.copy(self.table)
        wanted = names or list(self.types)[:1]
        table.chosen = {key: name for key, name in table.chosen.items() if name in wanted}
        cells, values = self._cells(table, span), {}
        for key, name in table.chosen.items():
            column, kind = Column(cells, key, self.options), self.types[name]
            found = column.read(self.sample[key])
            if found.type == pa.float64() and kind == pa.int64():
                row = int(fractional(found.to_numpy(False)).argmax())
                column.refuse(row, "follows whole numbers only", "floats")
            is_whole = found.type == pa.int64() and kind == pa.float64()
            if found.type != kind and found.null_count < len(found) and not is_whole:
                column.refuse(0, f"starts a part of the file that is not {kind}", "text")
            values[name] = found.cast(kind, safe=False)
        return as_frame(pa.table(values), nullable=True)[names]

    def _parquet(self, path: Path) -> Plan:
        table = TypedTable(os.path.abspath(path), self.options)
        target, cuts = max(1, PARTITION_CELLS // max(1, len(table.chosen))), [0]
        for end in table.ends:
            # Reaching the middle of a group means decoding its start, so cut only huge groups.
            cuts += range(cuts[-1] + 4 * target, end, 4 * target)
            if end - cuts[-1] >= target or cuts[-1] < end == table.ends[-1]:
                cuts.append(end)
        # The file gives the types, so one sample would do but for text.
        starts = cuts[: -1 : max(1, len(cuts) // _N_SAMPLES)] if table.has_text else [0]
        return table, list(pairwise(cuts)), [(start, start + _SAMPLE_ROWS) for start in starts]

    def _text(self, path: Path) -> Plan:
        with opened(path) as stream:
            head = stream.read(HEAD_BYTES)
            is_plain = os.path.isfile(path) and b"\n" in head and not package_of(head)
            if not is_plain or head.startswith((*PACKED, ZIP, b"\xff\xfe", b"\xfe\xff")):
                raise InfoFlowError(
                    f"{file_name(path)} cannot be read in parts; that needs Parquet, or "
                    "uncompressed UTF-8 text with Unix or Windows line ends"
                )
            table, line = TextTable(head, self.options), 1
            self.path, self.line_at = os.path.abspath(path), {0: 1}
            stream.seek(0)
            while chunk := stream.read(_SAMPLE_BYTES):
                line += count_lines(chunk) + stream.readline(HEAD_BYTES).count(b"\n")
                self.line_at[stream.tell()] = line
        *marks, size = self.line_at
        marks = marks[:-1] or marks  # The last part needs enough rows to show up a total.
        part = min(_PARTITION_BYTES, PARTITION_CELLS / len(table.chosen) * table.row_bytes)
        cuts = marks[:: int(part / _SAMPLE_BYTES) + 1]
        samples = list(pairwise([*marks, size]))[:: max(1, len(marks) // _N_SAMPLES)]
        return table, list(pairwise([*cuts, size])), samples

    def _cells(self, table: TypedTable | TextTable, span: Span) -> Cells:
        if isinstance(table, TypedTable):
            return table.read(*span)
        with opened(self.path) as stream:
            start = stream.seek(span[0])
            data, is_end = stream.read(span[1] - start), not stream.read(1)
        cells = table.read(data, self.line_at[start], is_end)
        return without_summaries(cells, self.options, is_whole=not start) if is_end else cells
