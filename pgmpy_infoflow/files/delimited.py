"""Tables in text: comma-, semicolon-, tab- or blank-separated."""

from __future__ import annotations

import io
import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InfoFlowError, TooLargeError
from . import numbers
from .cells import Cells, collect, require_cells
from .layout import choose_columns, find_layout, is_unnamed
from .options import ReadOptions, folded
from .rows import SEPARATORS, TOTAL, Row, find_separator, is_footnote, lines_of, split_rows
from .source import decode, not_text

HEAD_BYTES = 2**22
SAMPLE_ROWS = 300
_SAMPLE_CELLS = 100_000
_SMALL_BYTES = 2**15
_NOT_ASCII = bytes(range(128, 256))
_ARROW_GAPS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"]


class TextTable:
    """The way to read a text file, found from its first `HEAD_BYTES` bytes."""

    def __init__(self, head: bytes, options: ReadOptions) -> None:
        is_whole = len(head) < HEAD_BYTES
        # The head of a longer file may end inside a character, and inside a line.
        text, self.encoding = decode(
            head if is_whole else head.rstrip(_NOT_ASCII), options.encoding
        )
        if re.search(r"[\x01-\x08]|\0.?\0.?\0.?\0", text[:1000].partition("\n")[0]):
            raise not_text("Parquet, Excel (.xlsx) or plain")
        lines = list(islice(lines_of(text), 10 * SAMPLE_ROWS))
        if not is_whole and len(lines) < 4:
            raise TooLargeError(f"the file's lines pass the limit of {HEAD_BYTES // 4:,} bytes")
        lines = lines if is_whole else lines[:-1]
        self.options = options
        self.separator = options.separator or find_separator("".join(lines))
        sample: list[Row] = []
        with suppress(InfoFlowError):  # The sample may end inside a quote.
            n_cells = 0
            for row in split_rows(lines, self.separator):
                sample.append(row)
                n_cells += len(row.cells)
                if n_cells > _SAMPLE_CELLS and len(sample) > 10:
                    break
        if not sample:
            sample = list(split_rows(lines, self.separator))
        del sample[SAMPLE_ROWS + sum(line.startswith(("#", "%")) for line in lines) :]
        self.layout = find_layout(sample, options)
        self.chosen = choose_columns(self.layout.names, options)
        self.pads_quotes = any(f'{self.separator} "' in line for line in lines)
        self.gaps = [word for word in _ARROW_GAPS if word not in options.keep] + options.missing
        self.row_bytes = sum(map(len, lines)) / len(lines)
        self.decimal = options.decimal or file_decimal(sample, self.separator)
        first = collect(sample, self.layout, self.chosen, options).table
        self.typed = {
            name for name in first.column_names if self._arrow_can_type(name, first[name])
        }

    @property
    def description(self) -> str:
        separator = SEPARATORS.get(self.separator, repr(self.separator))
        commas = ", decimal commas" * (self.decimal == ",")
        return f"{separator}-separated text ({self.encoding.replace('_', '-').upper()}{commas})"

    def _arrow_can_type(self, name: str, cells: Any) -> bool:
        """Whether the first cells are plain numbers or ISO dates, which Arrow reads as we do."""
        fraction = {",": r"(,\d*)?", "?": ""}.get(self.decimal, r"(\.\d*)?")
        number = rf" *-?(0|[1-9]\d{{0,17}}){fraction}([eE][-+]?\d+)? *"
        plain = numbers.matches(cells, rf"^({number}|\d{{4}}-\d\d-\d\d.*)$")
        gaps = pc.is_in(cells, pa.array(self.gaps)).to_numpy(zero_copy_only=False)
        is_text = folded(name) in map(folded, self.options.text)
        return bool(plain.any() and (plain | gaps).all()) and not is_text

    def read(self, data: bytes, *, is_start: bool = True, is_end: bool = True) -> Cells:
        """The cells in the whole file, or in a part of it that holds whole lines."""
        require_cells(len(data) / self.row_bytes, len(self.chosen))
        layout = self.layout if is_start else replace(self.layout, first_line=1)
        options = self.options if is_start else replace(self.options, skip=())
        cells = None
        if len(data) > _SMALL_BYTES and max(options.skip, default=0) < layout.first_line:
            cells = self._read_tidy(data, layout.first_line)
        if cells is None:
            encoding = "utf_8_sig" if self.encoding == "utf_8" else self.encoding
            rows = split_rows(io.TextIOWrapper(io.BytesIO(data), encoding), self.separator)
            try:
                cells = collect(rows, layout, self.chosen, options, is_end=is_end)
            except UnicodeError:
                raise not_text(self.encoding) from None
        cells.notes[:0] = layout.notes
        cells.unnamed = [name for i, name in self.chosen.items() if is_unnamed(layout.names[i])]
        cells.decimal = self.decimal
        return cells

    def _read_tidy(self, data: bytes, first_line: int) -> Cells | None:
        """The cells at Arrow's speed, or None if some row may not be data."""
        from pyarrow import csv

        width = len(self.layout.names)
        end = len(data) - len(data[-100:]) + len(data[-100:].rstrip(b"\r\n"))
        last_line = data[max(0, end - 2000) : end].rpartition(b"\n")[2].decode("latin_1")
        last_row = Row(0, last_line.split(self.separator))
        if self.encoding.startswith(("utf_16", "utf_32")) or is_footnote(last_row, width):
            return None
        has_quotes = data.find(b'"', data.find(b"\n") + 1) >= 0
        # Arrow takes a quote after a blank as text, and lets an open one swallow the rest.
        if has_quotes and (self.pads_quotes or data.count(b'"') % 2):
            return None
        wanted = [str(i) for i in sorted({0, *self.chosen})]
        as_text = {str(i): pa.string() for i, name in self.chosen.items() if name not in self.typed}
        try:
            table = csv.read_csv(
                pa.BufferReader(pa.py_buffer(data)[:end]),
                csv.ReadOptions(
                    column_names=[str(i) for i in range(width)],
                    skip_rows=first_line - 1,
                    encoding=self.encoding.replace("utf_8", "utf8"),
                    block_size=HEAD_BYTES,
                ),
                csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=has_quotes,
                    ignore_empty_lines=False,
                ),
                csv.ConvertOptions(
                    include_columns=wanted,
                    column_types=as_text,
                    null_values=self.gaps,
                    true_values=[],
                    false_values=[],
                    decimal_point="," if self.decimal == "," else ".",
                ),
            )
        except (pa.ArrowInvalid, UnicodeError):
            return None
        if not self._holds_only_data(table, data, end):
            return None
        table = table.select(list(map(str, self.chosen))).rename_columns(list(self.chosen.values()))
        return Cells(table, lambda row: f"line {first_line + row}")

    def _holds_only_data(self, table: pa.Table, data: bytes, end: int) -> bool:
        types = [column.type for column in table.columns]
        if pa.binary() in types or pa.null() in types[1:]:
            return False
        may_be_empty = table["0"].null_count > 0
        if types[0] == pa.string():
            starts = pc.ascii_trim_whitespace(pc.unique(table["0"]))
            first_name = re.escape((self.layout.header or ["#"])[0])
            if numbers.matches(starts, rf"(?i)^(#|%|//|```|---|\x{{feff}}|{first_name}$)").any():
                return False
            if numbers.matches(starts, TOTAL).any():
                return False
            may_be_empty = numbers.matches(starts, "^$").any()
        if not may_be_empty:
            return True
        # A row that starts with an empty cell may be empty, a total or a repeated header.
        separator = re.escape(self.separator).encode()
        starts = b"|".join(re.escape(word).encode() for word in ["total", *self.layout.header[:1]])
        odd_row = rb'(?i)\n[%b "]*(\r|\n|\Z|%b)' % (separator, starts)
        return not re.compile(odd_row).search(data, 0, end)


def file_decimal(sample: list[Row], separator: str | None) -> str:
    """The decimal mark that the first rows show, or the doubt that `Column` describes."""
    marked = {cell for row in sample for cell in row.cells if "," in cell or "." in cell}
    cells = pc.utf8_trim_whitespace(pa.array(marked, pa.string()))
    return numbers.decimal_evidence(cells) or ("?" if separator == ";" else "")
