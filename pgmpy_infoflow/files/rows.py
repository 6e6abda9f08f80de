"""Splitting text into rows of cells, and telling data from what surrounds it."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from ..errors import InfoFlowError
from .options import tidy

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "blank"}
TOTAL = r"^(?i:(grand |sub)?(totals?|sum|summe|gesamt):?)$"
_COMMENT_MARKS = ("#", "%", "//", "```")
_VOTING_LINES = 200


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(tidy, self.cells) if cell]


def split_rows(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Row]:
    """The rows of some lines of text. Runs of blanks count as one separator."""

    def prepared() -> Iterator[str]:
        for line in lines:
            if line.startswith(("# ", "% ", "// ")):
                line = line.replace('"', "")  # A comment's quotes need not close.
            yield line.replace("\t", " ").strip() + "\n" if separator == " " else line
        yield "\0"  # Becomes a row of its own unless a quote is still open.

    reader = csv.reader(prepared(), delimiter=separator, skipinitialspace=True)
    line, last = first_line, None
    with suppress(csv.Error):
        for cells in reader:
            if last is not None:
                yield last
            last, line = Row(line, cells), first_line + reader.line_num
    if last is None or last.cells != ["\0"]:
        start = last.line if last and last.cells and last.cells[-1].endswith("\0") else line
        raise InfoFlowError(f"line {start} opens a quote that never closes, or a cell is too long")


def lines_of(text: str) -> io.StringIO:
    return io.StringIO(text, newline=None)


def find_separator(text: str) -> str:
    """The separator that gives the most lines the same number of cells."""
    lines = [line for line in islice(lines_of(text), 10 * _VOTING_LINES) if line.strip()]
    if lines and (declared := re.fullmatch(r'"?sep=([\t -!#-~])"?\s*', lines[0])):
        return declared[1]
    lines = ([line for line in lines if not line.startswith(_COMMENT_MARKS)] or lines)[
        :_VOTING_LINES
    ]
    # Blanks inside the cells of a comma-separated file separate nothing.
    unquoted = (re.sub(r'"[^"]*"', "q", line) for line in lines)
    is_marked = 2 * sum(bool(re.search(r"[;|]|\D,|,\D", line)) for line in unquoted) > len(lines)
    votes = {}
    for separator in [mark for mark in SEPARATORS if not (is_marked and mark == " ")]:
        rows: list[Row] = []
        with suppress(InfoFlowError):
            rows.extend(split_rows(lines, separator))
        widths = Counter(len(row.cells) for row in rows)
        votes[separator] = max((n for width, n in widths.items() if width > 1), default=0)
    best = max(votes, key=votes.__getitem__)
    return best if votes[best] > 1 or len(lines) < 3 and votes[best] else ","


def is_comment(row: Row, width: int) -> bool:
    """Whether a row is a comment, and not data that starts with a cell such as `#1` or `#N/A`."""
    first = row.cells[0].lstrip() if row.cells else ""
    if first.startswith(_COMMENT_MARKS):
        spaced = re.match(r"(#+|%+|//)( |$)", first)
        return bool(spaced) or len(row.cells) != width or (len(row.filled) == 1 and width > 1)
    is_rule = first[:1] in "-:=" and all(re.fullmatch(r":?[-=]{3,}:?", c) for c in row.filled)
    return (is_rule and bool(row.filled)) or first.startswith("sep=")


def is_footnote(row: Row, width: int) -> bool:
    """Whether a row at the end of a table is a sentence, such as `Source: the census`."""
    if len(row.filled) == 1 and width > 1:
        return bool(re.search(r"[^\W\d].*: |\S \S+ \S|^\(\d+ rows", row.filled[0]))
    return len(row.cells) != width and bool(re.match(r"[^\W\d]+: ", row.cells[0]))
