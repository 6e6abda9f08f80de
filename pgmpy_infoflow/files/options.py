"""The options that settle what a table file leaves open."""

from __future__ import annotations

import shlex
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import InfoFlowError
from ..variables import is_timed

_SWITCHES = {
    "dayfirst": ("--monthfirst", "--dayfirst"),
    "header": ("--no-header", "--header"),
    "ignore_case": ("--match-case", "--ignore-case"),
}


@dataclass
class ReadOptions:
    """The keywords of `read_table`, which describes them."""

    columns: Any = None
    missing: Any = ()
    keep: Any = ()
    text: Any = ()
    floats: Any = ()
    skip: Any = ()
    header: bool | None = None
    dayfirst: bool | None = None
    ignore_case: bool | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    spelling: Any = ()
    needed: Any = None

    def __post_init__(self) -> None:
        by_column = self.missing if isinstance(self.missing, Mapping) else {}
        self.missing = () if by_column else self.missing
        self.missing_by_column = {
            folded(str(name)): [tidy(str(code)) for code in _listed(codes)]
            for name, codes in by_column.items()
        }
        for field in ("missing", "keep", "text", "floats", "skip"):
            setattr(self, field, [tidy(str(item)) for item in _listed(getattr(self, field))])
        if self.columns is not None:
            self.columns = [str(name) for name in _listed(self.columns)] or None
        if self.needed is not None:
            self.needed = _series_names(self.needed)
        self.spelling = _series_names(self.spelling) + (self.needed or [])
        if not all(line.isdecimal() for line in self.skip):
            raise InfoFlowError(f"skip takes line numbers, counted from 1, not {self.skip}")
        self.skip = {int(line) for line in self.skip}
        if self.decimal not in (None, ".", ","):
            raise InfoFlowError(f"the decimal mark must be '.' or ',', not {self.decimal!r}")
        if self.separator is not None:
            self.separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(
                self.separator, self.separator
            )
            if len(self.separator) != 1 or self.separator in '"\r\n\0' or self.separator > "~":
                raise InfoFlowError(f"{self.separator!r} cannot separate cells; give one character")

    def missing_in(self, column: str) -> list[str]:
        return self.missing + self.missing_by_column.get(folded(column), [])


def _listed(items: Any) -> list[Any]:
    if items is None:
        return []
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _series_names(names: Any) -> list[str]:
    """Names as a header has them: `("X", -1)` is the column X."""
    group: list[Any] = [names] if is_timed(names) else _listed(names)
    return list(dict.fromkeys(str(name[0] if is_timed(name) else name) for name in group))


def tidy(text: str) -> str:
    """Text without padding, and with one spelling of accents and spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
        text = text.replace("\xa0", " ").replace("\u202f", " ").replace("\u2009", " ")
    return text.strip().strip("\0")


def folded(name: str) -> str:
    """What two names share when they differ only in letter case or padding."""
    return " ".join(unicodedata.normalize("NFKC", tidy(name)).casefold().split())


def option(name: str, value: Any) -> str:
    """An option as Python and the command spell it: `dayfirst=True (--dayfirst)`."""
    if name in _SWITCHES:
        return f"{name}={value} ({_SWITCHES[name][value]})"
    words = " ".join(shlex.quote(str(item)) for item in _listed(value))
    return f"{name}={value!r} (--{name} {words})"


def shown(text: str) -> str:
    """A cell or a line as a message quotes it."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'s' * (n != 1)}"
