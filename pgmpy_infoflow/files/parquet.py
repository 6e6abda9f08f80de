"""Tables in Parquet files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InfoFlowError
from ..limits import require_memory
from .cells import TOO_LARGE, Cells, require_cells
from .layout import choose_columns, is_unnamed, require_width
from .options import ReadOptions, folded, shown, tidy


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).partition("\n")[0]
        raise InfoFlowError(f"the Parquet file cannot be read: {cause}") from None


class ParquetTable:
    """The way to read a Parquet file. `source` is a local path or the file's bytes."""

    def __init__(self, source: str | bytes, options: ReadOptions) -> None:
        self.source, self.options = source, options
        with _readable():
            file = self._open([])
            self.schema = file.schema_arrow
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            self.group_rows = [group.num_rows for group in groups]
        require_width(len(self.schema))
        names = options.columns or [tidy(name) for name in self.schema.names]
        if len(names) != len(self.schema):
            raise InfoFlowError(
                f"the file has {len(self.schema)} columns, but {len(names)} names were given"
            )
        self.chosen = choose_columns(names, options)
        self.unnamed = [name for i, name in self.chosen.items() if is_unnamed(names[i])]

    def _open(self, as_dictionary: list[str]) -> Any:
        from pyarrow.parquet import ParquetFile

        stream = pa.BufferReader if isinstance(self.source, bytes) else pa.OSFile
        return ParquetFile(stream(self.source), read_dictionary=as_dictionary, buffer_size=2**20)

    def read(self, start: int = 0, stop: int | None = None) -> Cells:
        """The cells in a range of rows."""
        stop = sum(self.group_rows) if stop is None else min(stop, sum(self.group_rows))
        require_cells(stop - start, len(self.chosen))
        fields = [self.schema[i] for i in self.chosen]
        with _readable():
            # Text is read as a dictionary, so that its size is known before it is spelled out.
            file = self._open([field.name for field in fields if _is_text(field.type)])
            table = self._rows(file, [field.name for field in fields], start, stop)
            names = list(self.chosen.values())
            columns = [self._plain(*pair) for pair in zip(names, table.columns, strict=True)]
        cells = Cells(pa.table(columns, names), lambda row: f"row {start + row + 1}")
        cells.unnamed, cells.decimal = self.unnamed, "."
        return cells

    def _rows(self, file: Any, stored: list[str], start: int, stop: int) -> pa.Table:
        if len(set(stored)) < len(stored):
            raise InfoFlowError("the Parquet file has two columns with the same name")
        batches, first = [], 0
        for group, n_rows in enumerate(self.group_rows):
            position, first = first, first + n_rows
            if position < stop and first > start:
                for batch in file.iter_batches(2**18, [group], stored):
                    if position + len(batch) > start:
                        batches.append(batch[max(0, start - position) : stop - position])
                    position += len(batch)
                    if position >= stop:
                        break
        if not batches:
            raise InfoFlowError("the file has no rows of data")
        return pa.Table.from_batches(batches)

    def _plain(self, name: str, column: Any) -> Any:
        kind = column.type
        if pa.types.is_nested(kind) or pa.types.is_binary(kind):
            raise InfoFlowError(
                f"column {shown(name)} holds {kind}, not single values. "
                "Name the other columns with needed=[...]."
            )
        if pa.types.is_dictionary(kind) and _is_text(kind.value_type):
            lengths = [pc.binary_length(c.dictionary).take(c.indices) for c in column.chunks]
            n_bytes = sum(pc.sum(length).as_py() or 0 for length in lengths)
            require_memory(n_bytes / 4, f"the text in column {shown(name)}", TOO_LARGE)
            is_ranked = kind.ordered and not self.options.missing_in(name)
            return column if is_ranked else column.cast(pa.string())
        if folded(name) in map(folded, self.options.text):
            return column.cast(pa.string())
        if pa.types.is_dictionary(kind):
            return column.cast(kind.value_type)
        is_odd = pa.types.is_decimal(kind) or pa.types.is_null(kind) or kind == pa.float16()
        return column.cast(pa.float64()) if is_odd else column


def _is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string())
