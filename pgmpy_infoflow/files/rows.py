"""Splitting lines of text into cells, and telling data from comments."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from statistics import mode
from typing import NamedTuple

from ..errors import InfoFlowError
from .options import tidy

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "blank"}
COMMENT_MARKS = ("#", "%", "//", "```")
_DIALECT_LINES, _DIALECT_CHARACTERS = 30, 10_000  # enough to outweigh a few footnotes
_MARKED_LINE = re.compile(r"(?m)^.*?([;|]|\S\t|[^\d\n],|,[^\d\n])")


class Row(NamedTuple):
    line: int
    cells: list[str]
    is_quoted: bool = False
    n_lines: int = 1

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))


def split_rows(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Row]:
    """The rows of some lines of text, without padding. Runs of blanks count as one separator."""
    quoted = []

    def prepared() -> Iterator[str]:
        for line in lines:
            quoted.append(line.startswith('"'))
            if line.startswith(("# ", "% ", "// ")):
                line = line.replace('"', "")  # A comment's quotes need not close.
            yield line.replace("\t", " ").strip() + "\n" if separator == " " else line
        yield "\0"  # Becomes a row of its own unless a quote is still open.

    reader = csv.reader(prepared(), delimiter=separator, skipinitialspace=True)
    start = 0
    with suppress(csv.Error):
        for cells in reader:
            if reader.line_num > len(quoted):
                if start == len(quoted):
                    return
                break
            yield Row(
                first_line + start, list(map(tidy, cells)), quoted[start], reader.line_num - start
            )
            start = reader.line_num
    raise InfoFlowError(
        f"line {first_line + start} opens a quote that never closes, or a cell is too long"
    )


def find_separator(lines: Iterable[str]) -> str:
    lines = [line.strip(" \n") for line in lines if line.strip()]
    if lines and (declared := re.fullmatch(r'"?sep=([\t -!#-~])"?\s*', lines[0])):
        return declared[1]
    lines = [line for line in lines if not line.startswith(COMMENT_MARKS)] or lines
    lines = lines[-_DIALECT_LINES:]
    tabs = [line.count("\t") for line in lines if "\t" in line]
    # Tabs that differ in number from line to line only align the columns.
    is_aligned = len(tabs) > 5 and tabs.count(mode(tabs)) < 0.8 * len(tabs) and "  " in lines[-1]
    blanks = "[ \0\t]+" if is_aligned else "[ \0]+"
    text = re.sub(blanks, " ", "\n".join(lines))[:_DIALECT_CHARACTERS]
    marks = [mark for mark in SEPARATORS if text.count(mark) > min(1, len(lines) - 2)]
    if 2 * len(_MARKED_LINE.findall(re.sub('"[^"]*"', "0", text))) > text.count("\n"):
        marks = [mark for mark in marks if mark != " "]  # Blanks are then inside the cells.
    if len(marks) > 1:
        from clevercsv import Detector

        dialect = Detector().detect(text, delimiters=marks)
        marks = [dialect.delimiter] if dialect and dialect.delimiter else marks
    return marks[0] if marks else ","


def is_comment(row: Row, width: int) -> bool:
    """Whether a row is a comment, and not data that starts with a cell such as `#1` or `#N/A`."""
    first = row.cells[0] if row.cells else ""
    if first.startswith(COMMENT_MARKS):
        is_alone = len(row.filled) == 1 and width > 1 and (" " in first or first.startswith("`"))
        is_spaced = re.match(r"(#+|%+|//)( |$)", first) and not row.is_quoted
        return bool(is_spaced) or is_alone or len(row.cells) != width
    is_rule = first[:1] in "-:=" and all(re.fullmatch(r":?[-=]{3,}:?", cell) for cell in row.filled)
    return (is_rule and bool(row.filled)) or first.startswith("sep=")


def is_footnote(row: Row, width: int) -> bool:
    """Whether a row at the end of a table is a remark, such as `Source: the census`."""
    if len(row.filled) == 1 and width > 1:
        return bool(re.search(r"[^\W\d].*: |\S \S+ \S|^\(\d+ rows|^[*†‡(\[]+ ?\w", row.filled[0]))
    return len(row.cells) != width and bool(re.match(r"[^\W\d]+: |[*†‡]", row.filled[0]))
