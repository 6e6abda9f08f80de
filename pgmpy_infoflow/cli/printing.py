"""Answers as text and as JSON."""

from __future__ import annotations

import json
import re
import sys
from typing import TYPE_CHECKING

from ..files.output import flat

if TYPE_CHECKING:
    import pandas as pd

    from ..measures.result import Result

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_MOST_ROWS = 200  # a few screens


def printable(text: str) -> str:
    """Text that a terminal shows as it is: names cannot carry escape codes or unknown letters."""
    encoding = sys.stdout.encoding or "utf-8"
    shown = _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def as_json(answer: Result | pd.DataFrame, by_state: pd.DataFrame | None = None) -> str:
    """A result's fields, with its table by state if that is given; or a table's rows."""
    from ..measures.result import Result, jsonable

    def rows(table: pd.DataFrame) -> object:
        return jsonable(flat(table).to_dict("records"))

    if not isinstance(answer, Result):
        return json.dumps(rows(answer), allow_nan=False)
    states = {} if by_state is None else {"by_state": rows(by_state)}
    return json.dumps(answer.to_dict() | states, allow_nan=False)


def as_text(table: pd.DataFrame) -> str:
    """A table in columns, under its summary and above its long notes."""
    from ..plot.cells import shown_cells, summary_of

    whole = flat(table)
    header, rows, notes = shown_cells(whole.head(_MOST_ROWS))
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)]
    if len(whole) > _MOST_ROWS:
        lines.append(f"... and {len(whole) - _MOST_ROWS:,} more rows; --output writes them all")
    parts = [summary_of(whole), "\n".join(lines) if rows else "", "\n".join(notes)]
    return "\n\n".join(filter(None, parts)) or "The table has no rows."
