"""Taking out of a text the lines that are no rows of data, before Arrow reads it."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InfoFlowError
from .layout import Layout
from .numbers import matches
from .options import folded, option, shown
from .rows import Row, is_comment, is_footnote, split_rows

_MOST_FOOTNOTES = 50


@dataclass(frozen=True)
class Lines:
    """What the lines below a table's header are. `skip` lists some to leave out."""

    layout: Layout
    separator: str
    skip: Collection[int]

    def role(self, row: Row) -> str:
        """What a row is, if not data."""
        filled, header = row.filled, self.layout.header
        if row.line in self.skip:
            return "listed line"
        if not filled:
            return "empty row"
        if [folded(filled[0])] == header[:1] and list(map(folded, filled)) == header:
            return "repeated header"
        return "comment" * is_comment(row, self.layout.width)

    def are_data(self, text: bytes, top: int, table: pa.Table) -> bool:
        """Whether each line from `top` on is a row of data, given the table that they make."""
        first, last = table.column(0), text[text.rfind(b"\n", 0, -1) + 1 :].decode(errors="replace")
        starts = (
            pc.unique(first).cast(pa.binary()) if first.type == pa.string() else pa.array(["0"])
        )
        (row,) = split_rows([last.replace('"', "")], self.separator)
        if first.null_count or self._start_oddly(starts).any() or not row.filled:
            return False
        has_breaks = text.find(b'"', top) >= 0 and len(table) != text.count(b"\n", top)
        return not (has_breaks or is_footnote(row, self.layout.width))

    def data(self, text: bytes, first: int, is_end: bool) -> tuple[bytes, np.ndarray, list[str]]:
        """The text of the rows of data, the line of each, and the roles of the other rows."""
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        starts = np.r_[0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1]
        listed = [line - first for line in self.skip if 0 <= line - first < len(starts) - 1]
        rows = {i: Row(first + i, []) for i in listed}
        is_start = np.ones(len(starts) - 1, bool)
        for i in np.flatnonzero(self._doubtful(text, starts)).tolist():
            if is_start[i] and i not in rows:
                rest = (text[a:b].decode(errors="replace") for a, b in pairwise(starts[i:]))
                rows[i] = next(split_rows(rest, self.separator, first + i))
                is_start[i + 1 : i + rows[i].n_lines] = False
        roles = {i: self.role(rows[i]) for i in sorted(rows) if is_start[i]}
        for i in np.flatnonzero(is_start)[::-1] if is_end else ():
            if i not in rows or not (roles[i] or is_footnote(rows[i], self.layout.width)):
                break
            roles[i] = roles[i] or "footnote"
        pieces, end = [], 0
        for i, role in roles.items():
            if role or len(rows[i].cells) != self.layout.width:
                pieces += [text[starts[end] : starts[i]], b"" if role else self._fitted(rows[i])]
                end, is_start[i] = i + rows[i].n_lines, not role
        body = b"".join([*pieces, text[starts[end] :]])
        return body, first + np.flatnonzero(is_start), list(filter(None, roles.values()))

    def _start_oddly(self, texts: pa.Array) -> np.ndarray:
        """Which texts are blank, or start like a comment or the header."""
        name = re.escape(re.split(r"[^!-~]", "".join(self.layout.header[:1]))[0]) or "$"
        blank = rf'[\s"\x80-\xff\x{ord(self.separator):02x}]*'
        return matches(texts, rf"(?i)^{blank}($|#|%|//|```|:?[-=]{{3}}|{name}(\W|$))")

    def _doubtful(self, text: bytes, starts: np.ndarray) -> np.ndarray:
        """The few lines that need a closer look."""
        buffers = [None, pa.py_buffer(starts), pa.py_buffer(text)]
        odd = self._start_oddly(pa.Array.from_buffers(pa.large_binary(), len(starts) - 1, buffers))
        odd[-_MOST_FOOTNOTES:] = True
        codes = np.frombuffer(text, np.uint8)
        in_quotes = np.logical_xor.accumulate(codes == ord('"'))
        marks = np.flatnonzero((codes == ord(self.separator)) & ~in_quotes)
        is_ragged = np.diff(np.searchsorted(marks, starts)) != self.layout.width - 1
        return odd | is_ragged | in_quotes[starts[1:] - 1] | in_quotes[starts[:-1] - 1]

    def _fitted(self, row: Row) -> bytes:
        """A full line, if only empty cells or unnamed columns make the row differ."""
        width, n_cells = self.layout.width, len(row.cells)
        if any(row.cells[width:]) or any(self.layout.names[n_cells:]):
            raise InfoFlowError(
                f"line {row.line}, {shown(' | '.join(row.cells))}, has {n_cells} cells where the "
                f"table has {width}. Mend it, leave it out with {option('skip', [row.line])}, or "
                f"name the separator, as in {option('separator', ';')}."
            )
        cells = (cell.replace('"', '""') for cell in (row.cells + [""] * width)[:width])
        return (self.separator.join(f'"{cell}"' for cell in cells) + "\n").encode()
