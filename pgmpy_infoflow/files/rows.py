"""Splitting lines of text into cells, and telling data from comments."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..errors import InfoFlowError
from .options import shown, tidy

SEPARATORS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "blank"}
COMMENT_MARKS = ("#", "%", "//", "```")
_DIALECT_LINES, _DIALECT_CHARACTERS = 30, 10_000  # enough to outweigh a few footnotes
_MARKED_LINE = re.compile(r"(?m)^.*?([;|]|\S\t|[^\d\n],|,[^\d\n])")  # Its blanks are in cells.


class Row(NamedTuple):
    line: int
    cells: list[str]
    is_quoted: bool = False

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))

    @property
    def place(self) -> str:
        return f"line {self.line}, {shown(' | '.join(self.cells))},"


def split_rows(lines: Iterable[str], separator: str, first_line: int = 1) -> Iterator[Row]:
    """The rows of some lines of text, without padding. Runs of blanks count as one separator."""
    taken: list[str] = []

    def prepared() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            if line.startswith(("# ", "% ", "// ")):
                line = line.replace('"', "")  # A comment's quotes need not close.
            yield line.replace("\t", " ").strip() + "\n" if separator == " " else line
        if taken:
            raise csv.Error

    try:
        for cells in csv.reader(prepared(), delimiter=separator, skipinitialspace=True):
            yield Row(first_line, list(map(tidy, cells)), taken[0].startswith('"'))
            first_line += len(taken)
            taken.clear()
    except csv.Error:
        fault = "opens a quote that never closes, or a cell is too long"
        raise InfoFlowError(f"line {first_line} {fault}") from None


def find_separator(lines: Iterable[str]) -> str:
    lines = [line.strip(" \n") for line in lines if line.strip()]
    if lines and (declared := re.fullmatch(r'"?sep=([\t -!#-~])"?\s*', lines[0])):
        return declared[1]
    lines = [line for line in lines if not line.startswith(COMMENT_MARKS)] or lines
    text = "\n".join(lines[-_DIALECT_LINES:])[:_DIALECT_CHARACTERS].replace("\0", " ")
    tabs = [line.count("\t") for line in text.split("\n") if "\t" in line]
    if len(tabs) > 5 and max(map(tabs.count, tabs)) < 0.8 * len(tabs) and "  " in lines[-1]:
        text = text.replace("\t", " ")  # They only align the columns.
    is_marked = 2 * len(_MARKED_LINE.findall(re.sub('"[^"]*"', "0", text))) > text.count("\n")
    marks = [mark for mark in SEPARATORS if text.count(mark) > min(1, len(lines) - 2)]
    marks = [mark for mark in marks if mark != " " or not is_marked] or [","]
    if len(marks) == 1:
        return marks[0]
    from clevercsv import Detector

    dialect = Detector().detect(re.sub(" +", " ", text), marks)
    return (dialect and dialect.delimiter) or marks[0]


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
    return len(row.cells) != width and bool(re.match(r"[^\W\d]+: |[*†‡]", " ".join(row.filled)))
