"""The options that settle what a table file leaves open."""

from __future__ import annotations

import shlex
import unicodedata
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeAlias

from ..errors import InfoFlowError
from ..variables import is_timed

Words: TypeAlias = Hashable | Iterable[Hashable]

_BLANKS = str.maketrans("\xa0\u202f\u2009", "   ", "\ufeff\u200b")
_SWITCHES = {
    "dayfirst": ("--monthfirst", "--dayfirst"),
    "header": ("--no-header", "--header"),
    "ignore_case": ("--match-case", "--ignore-case"),
}


class ReadOptions:
    """The keywords of `read_table`, which describes them."""

    def __init__(
        self,
        *,
        columns: Words = None,
        missing: Words = None,
        keep: Words = None,
        text: Words = None,
        floats: Words = None,
        skip: Words = None,
        header: bool | None = None,
        dayfirst: bool | None = None,
        ignore_case: bool | None = None,
        decimal: str | None = None,
        separator: str | None = None,
        encoding: str | None = None,
        sheet: str | int | None = None,
        spelling: Words = None,
        needed: Words = None,
        times: bool = False,
    ) -> None:
        by_column = missing if isinstance(missing, Mapping) else {}
        self.missing = [] if by_column else _words(missing)
        self.missing_by_column = {folded(str(name)): _words(by_column[name]) for name in by_column}
        self.columns, self.keep = _words(columns), _words(keep)
        self.text, self.floats = ([*map(folded, _words(names))] for names in (text, floats))
        self.needed = None if needed is None else _names(needed)
        self.spelling = _names(spelling) + _names(needed)
        self.header, self.dayfirst, self.ignore_case = header, dayfirst, ignore_case
        self.decimal, self.encoding, self.sheet, self.times = decimal, encoding, sheet, times
        if not all(line.isdecimal() for line in _words(skip)):
            raise InfoFlowError(f"skip takes line numbers, counted from 1, not {skip}")
        self.skip = set(map(int, _words(skip)))
        if decimal not in (None, ".", ","):
            raise InfoFlowError(f"the decimal mark must be '.' or ',', not {decimal!r}")
        self.separator = mark = {"tab": "\t", "\\t": "\t", "space": " "}.get(
            separator or "", separator
        )
        if mark is not None and (len(mark) != 1 or mark in '"\r\n\0' or mark > "~"):
            raise InfoFlowError(f"{mark!r} cannot separate cells; give one character")

    def missing_in(self, column: str) -> list[str]:
        return self.missing + self.missing_by_column.get(folded(column), [])


def _words(items: Words) -> list[str]:
    """Names and values as a file has them: `("X", -1)` is the column X."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        items = [] if items is None else [items]
    return [tidy(str(item[0] if isinstance(item, tuple) else item)) for item in items]


def _names(names: Words) -> list[str]:
    return _words([names] if isinstance(names, tuple) and is_timed(names) else names)


def tidy(text: str) -> str:
    """Text without padding, and with one spelling of accents and spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_BLANKS)
    return text.strip().strip("\0\x1a")


def folded(name: str) -> str:
    """What two names share when they differ only in letter case or padding."""
    return " ".join(unicodedata.normalize("NFKC", tidy(name)).casefold().split())


def option(name: str, value: Words) -> str:
    """An option as Python and the command spell it: `dayfirst=True (--dayfirst)`."""
    if name in _SWITCHES:
        return f"{name}={value} ({_SWITCHES[name][bool(value)]})"
    words = shlex.join(map(str, value if isinstance(value, list) else [value]))
    return f"{name}={value!r} (--{name} {words})"


def shown(text: str) -> str:
    """A cell or a line as a message quotes it."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'s' * (n != 1)}"
