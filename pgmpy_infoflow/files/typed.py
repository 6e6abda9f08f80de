"""Formats whose columns have types: Parquet files and folders, Stata, SPSS, SAS and R."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Hashable, Mapping
from importlib.util import find_spec
from itertools import accumulate
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import InfoFlowError
from ..limits import require_memory
from ..variables import labels, require_known
from .cells import TOO_LARGE, Cells, choose_columns, given_names, require_cells
from .numbers import is_numeric, numbers_in, whole_if_possible
from .options import ReadOptions, folded, shown, tidy
from .source import failing_as

_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_FAULT = "the Parquet file cannot be read"
# How the files of each statistical package start, and pyreadstat's function for them.
_PACKAGES = {
    "Stata": (rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", "read_dta"),
    "SPSS": (rb"\$FL[23]", "read_sav"),
    "SAS transport": (rb"HEADER RECORD\*{7}LIB", "read_xport"),
    "SAS": (rb"\0{12}\xc2\xea\x81\x60", "read_sas7bdat"),
    "R": (rb"(RD[XB][23]\n)?[XB]\n[\0\2\3]\0\0", ""),
}

ValueLabels: TypeAlias = Mapping[Hashable, str]


class TypedTable:
    """The way to read an Arrow table, or Parquet at an absolute path or in bytes."""

    @failing_as(_FAULT)
    def __init__(self, source: pa.Table | str | bytes, options: ReadOptions) -> None:
        import pyarrow.dataset as ds

        if isinstance(source, pa.Table):
            self.schema, sizes = source.schema, [len(source)]
            self.groups = list(ds.dataset(source.combine_chunks()).get_fragments())
        else:
            if isinstance(source, bytes):
                files, keys = [ds.ParquetFileFormat().make_fragment(pa.py_buffer(source))], []
            else:
                found = ds.dataset(source, partitioning="hive")
                files, keys = list(found.get_fragments()), [found.schema]
                files.sort(key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.path))
            schemas = [file.physical_schema for file in files] + keys
            self.schema = pa.unify_schemas(schemas, promote_options="permissive")
            self.groups = [group for file in files for group in file.split_by_row_group()]
            sizes = [group.row_groups[0].num_rows for group in self.groups]
        self.options, self.ends, self.plain = options, list(accumulate(sizes)), set[str]()
        if not any(self.ends):
            raise InfoFlowError("the file has no rows of data")
        require_cells(1, width := len(self.schema))
        self.names = given_names(options, width, range(width)) or [*map(tidy, self.schema.names)]
        self.has_text = not all(map(is_numeric, self.schema))
        top = self._rows(self.schema.names, 0, 100) if options.times else pa.table({})
        self.chosen = choose_columns(
            self.names, options, lambda i: [str(v) for v in top[i].drop_null().to_pylist()]
        )

    @failing_as(_FAULT)
    def read(self, start: int = 0, stop: int | None = None) -> Cells:
        """The cells in a range of rows."""
        stop = min(stop or self.ends[-1], self.ends[-1])
        require_cells(stop - start, len(self.chosen))
        table = self._rows([self.schema.names[int(key)] for key in self.chosen], start, stop)
        table = pa.table([*map(self._plain, self.chosen.values(), table.columns)], [*self.chosen])
        cells = Cells(table, np.arange(start + 1, stop + 1), self.chosen, self.names, is_typed=True)
        listed = [row - start - 1 for row in sorted(self.options.skip) if start < row <= stop]
        return cells.without(np.array(listed), "listed row") if listed else cells

    def _rows(self, names: list[str], start: int, stop: int) -> pa.Table:
        batches, n_bytes = [], 0
        for group, position, end in zip(self.groups, [0, *self.ends], self.ends, strict=False):
            if position < stop and end > start:
                # A scan that is left early goes on in the background, so each runs to its end.
                for batch in group.to_batches(self.schema, names, batch_readahead=0):
                    if len(rows := batch[max(start - position, 0) : max(stop - position, 0)]):
                        batches.append(rows)
                        n_bytes += rows.nbytes  # Repeated text takes more than its file shows.
                        require_memory(n_bytes / 4, "the table", TOO_LARGE)
                    position += len(batch)
        if sum(map(len, batches)) != min(stop, self.ends[-1]) - start:
            raise InfoFlowError(f"{_FAULT}: it lacks some of its rows")
        return pa.Table.from_batches(batches)

    def _plain(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        kind = column.type
        if pa.types.is_nested(kind) or pa.types.is_binary(kind):
            advice = "Name the other columns with needed=[...]"
            raise InfoFlowError(f"column {shown(name)} holds {kind}, not single values. {advice}.")
        if pa.types.is_dictionary(kind):
            is_ranked = kind.ordered and not self.options.missing_in(name)
            return column if is_ranked else self._plain(name, column.cast(kind.value_type))
        if kind in _TEXT or pa.types.is_time(kind) or folded(name) in self.options.text:
            return column.cast(pa.string())
        is_odd = pa.types.is_decimal(kind) or pa.types.is_null(kind) or kind == pa.float16()
        return column.cast(pa.float64()) if is_odd else column


def package_of(data: bytes) -> str | None:
    return next((name for name, (start, _) in _PACKAGES.items() if re.match(start, data)), None)


def read_package(data: bytes, package: str, options: ReadOptions) -> Cells:
    if not find_spec("rdata" if package == "R" else "pyreadstat"):
        raise InfoFlowError(f"{package} files need this package's [formats] extra")
    # rdata warns of the classes that it lacks.
    with failing_as(f"the {package} file cannot be read"), warnings.catch_warnings(action="ignore"):
        if package == "R":
            frame, coded = _read_r(data, options), {}
        else:
            import pyreadstat

            read = getattr(pyreadstat, _PACKAGES[package][1])
            about = read(io.BytesIO(data), encoding=options.encoding, metadataonly=True)[1]
            require_cells(about.number_rows or 0, about.number_columns)
            frame, about = read(io.BytesIO(data), encoding=options.encoding)
            coded = about.variable_value_labels
        table = pa.table(
            {str(n): _labelled(v, coded.get(n, {}), options) for n, v in frame.items()}
        )
    cells = TypedTable(table, options).read()
    for key, name in cells.chosen.items():
        has_labels = table.column_names[int(key)] in coded and folded(name) not in options.floats
        if has_labels and is_numeric(cells.table[key]):
            cells.notes.append(f"Kept the numbers of {name}, as only some have value labels.")
    return cells


def _read_r(data: bytes, options: ReadOptions) -> pd.DataFrame:
    import rdata

    def labelled(values: np.ndarray, about: Mapping[str, pd.Series]) -> pd.Categorical | np.ndarray:
        codes = about["labels"].to_series().items() if "labels" in about else ()
        values = pd.Series(values).mask(lambda v: v.isin(about.get("na_values", ())))
        return _labelled(values, {code: word for word, code in codes}, options).to_pandas().array

    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": lambda days, _: pd.to_datetime(np.ma.filled(days * 1.0, np.nan), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
        "haven_labelled": labelled,
    }
    parsed = rdata.parser.parse_data(data, extension=".rda" if data[:1] == b"R" else ".rds")
    found = rdata.conversion.convert(parsed, classes, default_encoding=options.encoding or "utf-8")
    found = found if isinstance(found, dict) else {"": found}
    frames = {str(name): item for name, item in found.items() if isinstance(item, pd.DataFrame)}
    if options.sheet is None and len(frames) != 1:
        advice = f"; name one of {labels(frames)} with sheet (--sheet)" if frames else ""
        raise InfoFlowError(f"the R file holds {len(frames)} data frames{advice}")
    name = next(iter(frames)) if options.sheet is None else str(options.sheet)
    require_known([name], frames, "a data frame in the file")
    return frames[name]


def _labelled(values: pd.Series, names: ValueLabels, options: ReadOptions) -> pa.Array:
    """A column as its value labels, in the order of their codes, if every value has one."""
    if names and folded(name := str(values.name)) not in options.floats:
        values = values.mask(values.isin(["", *numbers_in(options.missing_in(name))]))
        codes, seen = pd.factorize(values, sort=True)
        if set(seen) <= set(names):
            words = [names[code] for code in seen]
            words = [names[c] + f" ({c})" * (words.count(names[c]) > 1) for c in seen]
            return pa.array(pd.Categorical.from_codes(codes, words, ordered=True))
    column = pa.array(values.astype("string") if values.dtype.kind == "c" else values)
    return whole_if_possible(column)  # These programs hold most whole numbers as floats.
