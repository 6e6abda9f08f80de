"""Tables in text: comma-, semicolon-, tab- or blank-separated."""

from __future__ import annotations

import io
import re
from collections import Counter
from contextlib import suppress
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ..errors import InfoFlowError, TooLargeError
from .cells import Cells, choose_columns, require_cells
from .layout import Layout
from .numbers import decimal_evidence, matches
from .options import ReadOptions, counted, folded, refusal
from .rows import SEPARATORS, Row, find_separator, is_footnote, split_rows
from .source import decode, not_text

HEAD_BYTES = 2**22  # a header and a few rows, at the longest lines that are allowed
_SAMPLE_ROWS, _SAMPLE_BYTES = 300, 2**17  # enough to outnumber any titles
_SMALL_BYTES = 2**19  # so much can be read in full, and searched for codes such as 007, at no cost
_MOST_FOOTNOTES = 50  # Statistical offices end a table with up to a page of them.
_GAPS = {"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A"}
_CODE = r"(?m)(^|[^\d.:/+-])(0\d+|\d{19,})($|[^\d.:/-])"
_BINARY = re.compile(r"[^\n]*([\x01-\x08]|\0.?\0.?\0.?\0)|(?:[^\0]*\0){20}")
# A comment in C's style, and the line such as <1960 Q1> that follows it in JMulTi's files.
_PREAMBLE = re.compile(r"\A\s*/\*.*?\*/(\s*<[^>\n]*>)?", re.DOTALL)


class TextTable(Layout):
    """The way to read a text file, found from its first `HEAD_BYTES` bytes."""

    def __init__(self, head: bytes, options: ReadOptions) -> None:
        is_whole = len(head) < HEAD_BYTES
        # The head of a longer file may end inside a character, and inside a line.
        head = head if is_whole else head.rstrip(bytes(range(128, 256)))
        text, self.encoding = decode(head, options.encoding)
        if _BINARY.match(text[:1000]):
            raise not_text("Parquet, Excel, Stata, SPSS, SAS, R or plain")
        text = _PREAMBLE.sub(lambda found: "#" + "\n#" * found[0].count("\n"), text, 1)
        stream = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")
        lines = list(islice(stream, 10 * _SAMPLE_ROWS))
        if not is_whole and len(lines := lines[:-1]) < 3:
            raise TooLargeError(f"the file's lines pass the limit of {HEAD_BYTES // 4:,} bytes")
        self.row_bytes = sum(map(len, lines)) / max(len(lines), 1) + 1e-9
        n_rows = int(np.clip(_SAMPLE_BYTES / self.row_bytes, 12, _SAMPLE_ROWS))
        n_rows += sum(line[0] in "#%" for line in lines)
        self.separator = options.separator or find_separator(lines[:n_rows])
        super().__init__([*islice(split_rows(lines, self.separator), n_rows)], options)
        self.chosen = choose_columns(self.names, options, self.columns.__getitem__)
        marked = {cell for cell in chain(*self.columns) if "," in cell or "." in cell}
        self.decimal = options.decimal or decimal_evidence(pa.array(marked, pa.string()))
        self.decimal = self.decimal or ("?" if self.separator == ";" else "")
        padding = r"(?m)  |\t|^ | $" if self.separator == " " else re.escape(self.separator) + ' "'
        self.is_padded = bool(re.search(padding, "".join(lines)))
        self.gaps = [*_GAPS.difference(options.keep), *options.missing]
        self.plain = {str(i) for i, cells in enumerate(self.columns) if self._is_plain(cells)}
        self.plain -= {key for key, name in self.chosen.items() if folded(name) in options.text}
        if is_whole and len(head) < _SMALL_BYTES and matches(pa.array([text]), _CODE)[0]:
            self.plain = set()
        # How a blank line, a comment or a repeated header starts.
        name = re.escape("".join(self.header[:1]).partition(" ")[0]) or "$"
        blank = f'[\\s"\xa0\ufeff\\x{ord(self.separator):02x}]*'
        self._odd = rf"(?i)^{blank}($|#|%|//|```|:?[-=]{{3}}|{name}(\W|$))"
        kind = f"{SEPARATORS.get(self.separator, repr(self.separator))}-separated text"
        commas = ", decimal commas" * (self.decimal == ",")
        self.description = f"{kind} ({self.encoding.upper()}{commas})"

    def _is_plain(self, cells: list[str]) -> bool:
        """Whether the first cells are plain numbers or ISO dates, which Arrow reads as we do."""
        fraction = {",": r"(,\d*)?", "?": ""}.get(self.decimal, r"(\.\d*)?")
        number = rf"-?(0|[1-9]\d{{0,17}})?{fraction}([eE][-+]?\d+)?"
        date = r"\d{4}-\d\d-\d\d(?!.00:00[:.0]*[-+]).*"
        text = "\n".join(set(cells).difference(self.gaps)) + "\n"
        return bool(re.fullmatch(f"(?:(?:{number}|{date})\n)++", text))

    def read(self, data: bytes, first: int = 1, is_end: bool = True) -> Cells:
        """The cells in whole lines of the file, the first of which has the number `first`."""
        require_cells(len(data) / self.row_bytes, len(self.chosen))
        stream, notes = io.BytesIO(data := self._regular(data)), list(self.notes)
        top = sum(map(len, islice(stream, max(self.first_line - first, 0))))
        first, has_quotes = max(first, self.first_line), data.find(b'"', top) >= 0
        with suppress(InfoFlowError):  # Most files are tidy, which spares a pass over their lines.
            table = self._parse(data, top, has_quotes)
            has_breaks = has_quotes and len(table) != count_lines(data, top)
            is_listed = max(self.options.skip, default=0) >= first
            if not (has_breaks or is_listed or self._may_be_untidy(table["0"], data)):
                lines = np.arange(first, first + len(table))
                return Cells(table, lines, self.chosen, self.names, notes, self.decimal)
        kept, skipped = self._data_lines(data[top:], first, is_end)
        notes += [f"Skipped {counted(n, what)}." for what, n in Counter(skipped).items()]
        data = "".join(kept.values()).encode(errors="surrogateescape") or b"\n"
        if len(table := self._parse(data, 0, True)[: len(kept)]) != len(kept):
            raise InfoFlowError("the file has a quote that never closes")
        return Cells(table, np.fromiter(kept, int), self.chosen, self.names, notes, self.decimal)

    def _parse(self, data: bytes, top: int, has_quotes: bool) -> pa.Table:
        keys = list(map(str, range(self.width)))
        wanted = keys if len(data) < _SMALL_BYTES else sorted({"0", *self.chosen})
        # Arrow would read the label 0x10 as 16.
        has_hex = any(data.find(x, top) > 0 and b"0" + x in data for x in (b"x", b"X"))
        reading = csv.ReadOptions(column_names=keys, block_size=HEAD_BYTES)
        parsing = csv.ParseOptions(delimiter=self.separator, ignore_empty_lines=False)
        parsing.newlines_in_values = has_quotes
        converting = csv.ConvertOptions(
            include_columns=wanted,
            column_types={key: pa.string() for key in wanted if key not in self.plain or has_hex},
            null_values=self.gaps,
            true_values=[],
            false_values=[],
            decimal_point="," if self.decimal == "," else ".",
        )
        try:
            table = csv.read_csv(pa.py_buffer(data)[top:], reading, parsing, converting)
            texts = [c.cast("string") if c.type in ("null", "binary") else c for c in table.columns]
        except pa.ArrowInvalid as error:
            cause = InfoFlowError(f"the file cannot be read: {str(error)[:80]}")
            raise not_text("UTF-8") if "UTF8" in str(error) else cause from None
        return pa.table(texts, wanted)

    def _may_be_untidy(self, first: pa.ChunkedArray, data: bytes) -> bool:
        """Whether the first column, or the last line, shows a row that may not be data."""
        last = data[data.rfind(b"\n", 0, -1) + 1 :].decode(errors="replace")
        is_odd = first.type == pa.string() and matches(pc.unique(first), self._odd).any()
        if first.null_count or is_odd:
            return True
        return is_footnote(next(split_rows([last], self.separator)), self.width)

    def _data_lines(
        self, data: bytes, first: int, is_end: bool
    ) -> tuple[dict[int, str], list[str]]:
        """The text of each row of data by its line, and what the other rows are."""
        lines = list(io.StringIO(data.decode(errors="surrogateescape"), None))
        rest, kept, doubtful = enumerate(lines, first), {}, []
        tail, is_odd = first + len(lines) - _MOST_FOOTNOTES, re.compile(self._odd).match
        for number, line in rest:
            is_full = line.count(self.separator) == self.width - 1
            kept[number] = line
            if number in self.options.skip:
                doubtful.append(Row(number, []))
            elif not is_full or number >= tail or line.count('"') % 2 or is_odd(line):
                following = (line for _, line in rest)  # A quoted cell may run over them.
                doubtful.append(next(split_rows(chain([line], following), self.separator, number)))
        roles = {row.line: self.role(row) for row in doubtful}
        for row in doubtful[::-1] if is_end else ():
            if row.line < tail or not (roles[row.line] or is_footnote(row, self.width)):
                break
            roles[row.line] = roles[row.line] or "footnote"
        for row in doubtful:
            kept[row.line] = "" if roles[row.line] else self._full_line(row)
        return {n: line for n, line in kept.items() if line}, [*filter(None, roles.values())]

    def _full_line(self, row: Row) -> str:
        """A row at the table's width, if only empty cells or unnamed columns make it differ."""
        width, n_cells = self.width, len(row.cells)
        if any(row.cells[width:]) or any(self.names[n_cells:]):
            fault = f"{row.place} has {n_cells} cells where the table has {width}"
            raise refusal(fault, skip=[row.line], separator=";")
        cells = (cell.replace('"', '""') for cell in (row.cells + [""] * width)[:width])
        return self.separator.join(f'"{cell}"' for cell in cells) + "\n"

    def _regular(self, data: bytes) -> bytes:
        """The text in UTF-8, with line feeds, single blanks and no blank before a quote."""
        if self.encoding != "utf-8":
            data = decode(data, self.encoding)[0].encode()
        if b"\r" in data and (self.separator == " " or b"\n" not in data[:HEAD_BYTES]):
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if self.is_padded and self.separator == " ":
            data = data.replace(b"\t", b" ")
            while b"  " in data:
                data = data.replace(b"  ", b" ")
            data = data.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")
        elif self.is_padded:
            data = re.sub(b'(?<=%b) +"' % re.escape(self.separator).encode(), b'"', data)
        return data if data.endswith(b"\n") else data + b"\n"


def count_lines(data: bytes, start: int = 0) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8)[start:] == ord("\n")))
