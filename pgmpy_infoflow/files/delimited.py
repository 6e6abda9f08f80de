"""Tables in text: comma-, semicolon-, tab- or blank-separated."""

from __future__ import annotations

import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv

from ..errors import InfoFlowError, TooLargeError
from .cells import Cells, choose_columns, require_cells
from .layout import find_layout
from .lines import Lines
from .numbers import decimal_evidence
from .options import ReadOptions, counted, folded
from .rows import SEPARATORS, Row, find_separator, split_rows
from .source import decode, not_text

HEAD_BYTES = 2**22
_SAMPLE_ROWS, _SAMPLE_CELLS = 300, 30_000  # enough to outnumber any titles
_SMALL_BYTES = 2**19  # below this, reading the unwanted columns too costs nothing
_TINY_BYTES = 2**15  # below this, so does checking every cell for codes such as 007
_GAPS = {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"}
_BINARY = re.compile(r"[^\n]*([\x01-\x08]|\0.?\0.?\0.?\0)|(?:[^\0]*\0){20}")
# A comment in C's style, and the line such as <1960 Q1> that follows it in JMulTi's files.
_PREAMBLE = re.compile(r"\A\s*/\*.*?\*/(\s*<[^>\n]*>)?", re.DOTALL)


class TextTable:
    """The way to read a text file, found from its first `HEAD_BYTES` bytes."""

    def __init__(self, head: bytes, options: ReadOptions) -> None:
        is_whole = len(head) < HEAD_BYTES
        # The head of a longer file may end inside a character, and inside a line.
        head = head if is_whole else head.rstrip(bytes(range(128, 256)))
        text, self.encoding = decode(head, options.encoding)
        if _BINARY.match(text[:1000]):
            raise not_text("Parquet, Excel, Stata, SPSS, SAS, R or plain")
        lines = list(islice(io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8"), 3_000))
        if preamble := _PREAMBLE.match(text):
            lines[: len(preamble[0].splitlines())] = ["#\n"] * len(preamble[0].splitlines())
        if not is_whole and len(lines) < 4:
            raise TooLargeError(f"the file's lines pass the limit of {HEAD_BYTES // 4:,} bytes")
        n_rows = _SAMPLE_ROWS + sum(line.startswith(("#", "%")) for line in lines)
        lines = lines if is_whole else lines[:-1]
        self.options, self.row_bytes = options, sum(map(len, lines)) / max(len(lines), 1)
        self.separator = options.separator or find_separator(lines[:n_rows])
        sample: list[Row] = []
        try:
            for row in islice(split_rows(lines, self.separator), n_rows):
                sample.append(row)
                if len(sample) > 10 and len(sample) * len(row.cells) > _SAMPLE_CELLS:
                    break
        except InfoFlowError:
            if len(sample) < 2:  # Otherwise the sample may just end inside a quote.
                raise
        self.layout = layout = find_layout(sample, options)
        self.lines = Lines(layout, self.separator, options.skip)
        body = [row for row in sample if row.line >= layout.first_line and not self.lines.role(row)]
        cells = [row.cells for row in body if len(row.cells) == layout.width]
        columns = [*map(list, zip(*cells, strict=True))] or [[] for _ in layout.names]
        self.chosen = choose_columns(layout.names, options, columns.__getitem__)
        marked = {cell for cells in columns for cell in cells if "," in cell or "." in cell}
        self.decimal = options.decimal or decimal_evidence(pa.array(marked, pa.string()))
        self.decimal = self.decimal or ("?" if self.separator == ";" else "")
        self.pads_quotes = any(f'{self.separator} "' in line for line in lines)
        self.gaps = [*_GAPS.difference(options.keep), *options.missing]
        texts = [i for i, name in self.chosen.items() if folded(name) in options.text]
        self.plain = {i for i, cells in enumerate(columns) if self._is_plain(cells)} - set(texts)
        if len(lines) > n_rows and len(head) < _TINY_BYTES:
            self.plain = set()

    @property
    def description(self) -> str:
        separator = SEPARATORS.get(self.separator, repr(self.separator))
        commas = ", decimal commas" * (self.decimal == ",")
        return f"{separator}-separated text ({self.encoding.upper()}{commas})"

    def _is_plain(self, cells: list[str]) -> bool:
        """Whether the first cells are plain numbers or ISO dates, which Arrow reads as we do."""
        fraction = {",": r"(,\d*)?", "?": ""}.get(self.decimal, r"(\.\d*)?")
        number = rf"-?(0|[1-9]\d{{0,17}})?{fraction}([eE][-+]?\d+)?"
        date = r"\d{4}-\d\d-\d\d(?!.00:00[:.0]*[-+]).*"
        text = "\n".join(set(cells).difference(self.gaps)) + "\n"
        return bool(re.fullmatch(f"(?:(?:{number}|{date})\n)++", text))

    def read(self, data: bytes, first_line: int = 1, *, is_end: bool = True) -> Cells:
        """The cells in whole lines of the file, the first of which is `first_line`."""
        require_cells(len(data) / self.row_bytes, len(self.chosen))
        stream, notes = io.BytesIO(data := self._regular(data)), list(self.layout.notes)
        top = sum(map(len, islice(stream, max(self.layout.first_line - first_line, 0))))
        first_line, table = max(first_line, self.layout.first_line), None
        with suppress(InfoFlowError):  # Most large files are tidy, which spares a pass over them.
            if len(data) > _SMALL_BYTES and max(self.options.skip, default=0) < first_line:
                table = self._parse(data, top)
        if table is not None and self.lines.are_data(data, top, table):
            lines = np.arange(first_line, first_line + len(table))
        else:
            data, lines, skipped = self.lines.data(data[top:], first_line, is_end)
            notes += [f"Skipped {counted(n, what)}." for what, n in Counter(skipped).items()]
            table = self._parse(data, 0) if data else self._parse(b"\n", 0)[:0]
            if len(table) != len(lines):
                raise InfoFlowError("the file has a quote that never closes")
        chosen = {str(i): name for i, name in self.chosen.items()}
        return Cells(table, lines, chosen, self.layout.names, notes, self.decimal)

    def _parse(self, data: bytes, top: int) -> pa.Table:
        keys = list(map(str, range(self.layout.width)))
        wanted = keys if len(data) < _SMALL_BYTES else [keys[i] for i in sorted({0, *self.chosen})]
        has_hex = any(x in data and b"0" + x in data for x in (b"x", b"X"))  # Arrow's 0x10 is 16.
        texts = {key: pa.string() for key in wanted if int(key) not in self.plain or has_hex}
        try:
            table = csv.read_csv(
                pa.BufferReader(memoryview(data)[top:]),
                csv.ReadOptions(column_names=keys, block_size=HEAD_BYTES),
                csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=data.find(b'"', top) >= 0,
                    ignore_empty_lines=False,
                ),
                csv.ConvertOptions(
                    include_columns=wanted,
                    column_types=texts,
                    null_values=self.gaps,
                    true_values=[],
                    false_values=[],
                    decimal_point="," if self.decimal == "," else ".",
                ),
            )
            types = [
                pa.string() if t in (pa.null(), pa.binary()) else t for t in table.schema.types
            ]
            return table.cast(pa.schema(zip(wanted, types, strict=True)))
        except pa.ArrowInvalid as error:
            cause = InfoFlowError(f"the file cannot be read: {str(error)[:80]}")
            raise not_text("UTF-8") if "UTF8" in str(error) else cause from None

    def _regular(self, data: bytes) -> bytes:
        """The text in UTF-8, with line feeds, single blanks and no blank before a quote."""
        if self.encoding != "utf-8":
            data = decode(data, self.encoding)[0].encode()
        if b"\r" in data and (self.separator == " " or b"\n" not in data[:HEAD_BYTES]):
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if self.separator == " ":
            data = data.replace(b"\t", b" ")
            while b"  " in data:
                data = data.replace(b"  ", b" ")
            data = data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
        elif self.pads_quotes:
            data = re.sub(b'(?<=%b) +"' % re.escape(self.separator).encode(), b'"', data)
        return data if data.endswith(b"\n") else data + b"\n"
