"""Tables whose columns have types: Parquet files and folders, and Arrow tables."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InfoFlowError
from ..limits import require_memory
from .cells import TOO_LARGE, Cells, choose_columns, require_cells
from .options import ReadOptions, counted, folded, shown, tidy

if TYPE_CHECKING:
    import pyarrow.dataset as ds

_TEXT = (pa.string(), pa.large_string(), pa.string_view())


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error).partition("\n")[0]
        raise InfoFlowError(f"the Parquet file cannot be read: {cause[-150:]}") from None


def _parquet(source: str | bytes) -> tuple[pa.Schema, list[ds.Fragment]]:
    """The columns and the row groups of a file, a folder or some bytes."""
    import pyarrow.dataset as ds

    def files(form: ds.FileFormat) -> list[ds.Fragment]:
        if isinstance(source, bytes):
            return [form.make_fragment(pa.py_buffer(source))]
        found = ds.dataset(source, format=form, partitioning="hive").get_fragments()
        return sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.path))

    schemas = [file.physical_schema for file in files(ds.ParquetFileFormat())]
    if isinstance(source, str) and os.path.isdir(source):
        schemas.append(ds.dataset(source, partitioning="hive").schema)  # with the folders' keys
    if len(set(schemas[0].names)) < len(schemas[0]):
        raise InfoFlowError("the Parquet file has two columns with the same name")
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    # Text is read as a dictionary, so that its size is known before it is spelled out.
    texts, coded = (
        [f.name for f in schema if f.type in _TEXT],
        pa.dictionary(pa.int32(), pa.string()),
    )
    form = ds.ParquetFileFormat(dictionary_columns=texts)
    schema = pa.schema([f.with_type(coded) if f.name in texts else f for f in schema])
    return schema, [group for file in files(form) for group in file.split_by_row_group()]


class TypedTable:
    """The way to read an Arrow table, or Parquet at an absolute path or in bytes."""

    def __init__(self, source: pa.Table | str | bytes, options: ReadOptions) -> None:
        self.options = options
        with _readable():
            if isinstance(source, pa.Table):
                self.schema, self.groups = source.schema, [source]
                self.ends = [len(source)]
            else:
                self.schema, self.groups = _parquet(source)
                self.ends = list(accumulate(group.row_groups[0].num_rows for group in self.groups))
            if not any(self.ends):
                raise InfoFlowError("the file has no rows of data")
            require_cells(1, len(self.schema))
            self.names = options.columns or [tidy(name) for name in self.schema.names]
            if len(self.names) != len(self.schema):
                raise InfoFlowError(
                    f"the file has {len(self.schema)} columns, "
                    f"but {len(self.names)} names were given"
                )
            top = self._rows(self.schema.names, 0, 100) if options.times else pa.table({})
        self.chosen = choose_columns(
            self.names, options, lambda i: [str(v) for v in top[i].drop_null().to_pylist()]
        )

    def read(self, start: int = 0, stop: int | None = None) -> Cells:
        """The cells in a range of rows."""
        stop = min(stop or self.ends[-1], self.ends[-1])
        require_cells(stop - start, len(self.chosen))
        chosen = {str(i): name for i, name in self.chosen.items()}
        with _readable():
            table = self._rows([self.schema.names[i] for i in self.chosen], start, stop)
            columns = list(map(self._plain, chosen.values(), table.columns))
        cells = Cells(
            pa.table(columns, list(chosen)),
            np.arange(start, stop) + 1,
            chosen,
            self.names,
            is_typed=True,
        )
        listed = [row - start - 1 for row in self.options.skip if start < row <= stop]
        note = f"Skipped {counted(len(listed), 'listed row')}."
        return cells.without(listed, note) if listed else cells

    def _rows(self, names: list[str], start: int, stop: int) -> pa.Table:
        if isinstance(self.groups[0], pa.Table):
            return self.groups[0].select(names)[start:stop]
        batches = []
        for group, position, end in zip(self.groups, [0, *self.ends], self.ends, strict=False):
            if position < stop and end > start:
                # A scan that is left early goes on in the background, so each runs to its end.
                for batch in group.to_batches(self.schema, names, batch_readahead=0):
                    rows = np.arange(max(start - position, 0), min(stop - position, len(batch)))
                    batches.append(batch if len(rows) == len(batch) else batch.take(rows))
                    position += len(batch)
        table = pa.Table.from_batches(batches)
        if len(table) != min(stop, self.ends[-1]) - start:
            raise InfoFlowError("the Parquet file cannot be read: it lacks some of its rows")
        return table

    def _plain(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        kind = column.type
        if pa.types.is_nested(kind) or pa.types.is_binary(kind):
            raise InfoFlowError(
                f"column {shown(name)} holds {kind}, not single values. "
                "Name the other columns with needed=[...]."
            )
        if pa.types.is_dictionary(kind) and kind.value_type in _TEXT:
            lengths = [pc.binary_length(c.dictionary).take(c.indices) for c in column.chunks]
            n_bytes = sum(pc.sum(length).as_py() or 0 for length in lengths)
            require_memory(n_bytes / 4, f"the text in column {shown(name)}", TOO_LARGE)
            is_ranked = kind.ordered and not self.options.missing_in(name)
            return column if is_ranked else column.cast(pa.string())
        if kind in _TEXT or pa.types.is_time(kind) or folded(name) in self.options.text:
            return column.cast(pa.string())
        if pa.types.is_dictionary(kind):
            return column.cast(kind.value_type)
        is_odd = pa.types.is_decimal(kind) or pa.types.is_null(kind) or kind == pa.float16()
        return column.cast(pa.float64()) if is_odd else column
