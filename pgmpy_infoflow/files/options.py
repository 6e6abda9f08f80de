"""The options that settle what a table file leaves open."""

from __future__ import annotations

import shlex
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..errors import InfoFlowError

_BLANKS = str.maketrans("\xa0\u202f\u2009", "   ", "\ufeff\u200b")
_CHOICES = {
    "dayfirst": "dayfirst=True (--dayfirst) or dayfirst=False (--monthfirst)",
    "header": "header=True (--header) or header=False (--no-header)",
    "ignore_case": "ignore_case=True (--ignore-case) or ignore_case=False (--match-case)",
    "decimal": "decimal='.' (--decimal .) or decimal=',' (--decimal ,)",
}
_REMEDIES = {
    "missing": "mark it missing with",
    "keep": "keep it with",
    "skip": "leave the line out with",
    "text": "read the column as labels with",
    "floats": "read the column as floats with",
}


@dataclass
class ReadOptions:
    """The keywords of `read_table`. One name or value may stand for a list of them."""

    columns: Sequence[str] = ()
    missing: Sequence[str] = ()
    keep: Sequence[str] = ()
    text: Sequence[str] = ()
    floats: Sequence[str] = ()
    skip: Collection[int] = ()
    header: bool | None = None
    dayfirst: bool | None = None
    ignore_case: bool | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    spelling: Sequence[str] = ()
    needed: list[str] | None = None
    times: bool = False

    def __post_init__(self) -> None:
        by_column: Mapping[object, object] = (
            self.missing if isinstance(self.missing, Mapping) else {}
        )
        self.missing_by_column = {folded(str(name)): _words(by_column[name]) for name in by_column}
        self.missing = [] if by_column else _words(self.missing)
        self.columns, self.keep = _words(self.columns), _words(self.keep)
        self.text, self.floats = ([*map(folded, _words(n))] for n in (self.text, self.floats))
        self.needed = None if self.needed is None else _words(self.needed)
        self.spelling = _words(self.spelling) + (self.needed or [])
        if not all(line.isdecimal() for line in _words(self.skip)):
            raise InfoFlowError(f"skip takes line numbers, counted from 1, not {self.skip}")
        self.skip = set(map(int, _words(self.skip)))
        if self.decimal not in (None, ".", ","):
            raise InfoFlowError(f"the decimal mark must be '.' or ',', not {self.decimal!r}")
        named = {"tab": "\t", "\\t": "\t", "space": " "}
        self.separator = mark = named.get(self.separator or "", self.separator)
        if mark is not None and (len(mark) != 1 or mark in '"\r\n\0' or mark > "~"):
            raise InfoFlowError(f"{mark!r} cannot separate cells; give one character")

    def missing_in(self, column: str) -> list[str]:
        return [*self.missing, *self.missing_by_column.get(folded(column), [])]


def _words(items: object) -> list[str]:
    """Names and values as a file has them: `("X", -1)` is the column X."""
    if isinstance(items, str) or not isinstance(items, Iterable):
        items = [] if items is None else [items]
    return [tidy(str(item[0] if isinstance(item, tuple) else item)) for item in items]


def tidy(text: str) -> str:
    """Text without padding, and with one spelling of accents and spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_BLANKS)
    return text.strip().strip("\0\x1a")


def folded(name: str) -> str:
    """What two names share when they differ only in letter case or padding."""
    return " ".join(unicodedata.normalize("NFKC", tidy(name)).casefold().split())


def refusal(fault: str, choice: str = "", **remedies: object) -> InfoFlowError:
    """An error that names the options which settle it, as Python and the command spell them."""
    ways = [f"say which with {_CHOICES[choice]}"] if choice else []
    for name, value in remedies.items():
        words = shlex.join(map(str, value if isinstance(value, list) else [value]))
        remedy = _REMEDIES.get(name, f"name the {name}, as in")
        ways.append(f"{remedy} {name}={value!r} (--{name} {words})")
    advice = ", or ".join(ways)
    return InfoFlowError(f"{fault}. {advice[:1].upper()}{advice[1:]}.")


def shown(text: str) -> str:
    """A cell or a line as a message quotes it."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def counted(n: int, thing: str) -> str:
    return f"{n:,} {thing}{'s' * (n != 1)}"
