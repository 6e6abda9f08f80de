"""The cells of a table, and the choice of its columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ..errors import InfoFlowError, TooLargeError
from ..limits import require_memory
from ..variables import require_known
from .dates import may_be_times
from .options import ReadOptions, folded, option, shown

MAX_COLUMNS = 20_000
TOO_LARGE = "Stream the unpacked file with scan_table"


@dataclass
class Cells:
    """Columns of text or typed values, and for each row its line or its number in the file.

    The columns of `table` are called by their positions in `header`. `chosen` names the wanted
    ones; the others help to find summary rows.
    `decimal` is the mark to assume where cells do not show theirs: "" if the file leaves a comma
    in doubt, and "?" if it leaves a point in doubt too.
    """

    table: pa.Table
    lines: np.ndarray
    chosen: dict[str, str]
    header: list[str]
    notes: list[str] = field(default_factory=list)
    decimal: str = "."
    is_typed: bool = False
    epoch: str = "1899-12-30"

    def is_unnamed(self, key: str) -> bool:
        return is_unnamed(self.header[int(key)])

    def where(self, row: int) -> str:
        return f"{'row' if self.is_typed else 'line'} {self.lines[row]}"

    def without(self, rows: np.ndarray | list[int], note: str) -> Cells:
        kept = np.ones(len(self.lines), bool)
        kept[rows] = False
        table, notes = self.table.filter(kept), [*self.notes, note]
        return replace(self, table=table, lines=self.lines[kept], notes=notes)


def require_cells(n_rows: float, n_columns: int) -> None:
    """Refuse a table that is too wide, or whose cells as read and as returned fill the memory."""
    if n_columns > MAX_COLUMNS:
        raise TooLargeError(
            f"the table has {n_columns:,} columns and the limit is {MAX_COLUMNS:,}. "
            "It needs a row per observation and a column per variable."
        )
    what = f"a table of about {n_rows:,.0f} rows and {n_columns:,} columns"
    require_memory(2 * n_rows * n_columns, what, TOO_LARGE)


def choose_columns(
    names: list[str], options: ReadOptions, first_cells: Callable[[int], list[str]]
) -> dict[int, str]:
    """The columns to read, by position, under the names that the caller uses."""
    alike = Counter(map(folded, names))
    spellings = {folded(name): name for name in options.spelling}
    alike.update(folded(name) for name in set(options.spelling) - set(spellings.values()))
    chosen = {}
    for position, name in enumerate(names):
        name = spellings.get(folded(name), name) if alike[folded(name)] == 1 else name
        chosen[position] = f"column{position + 1}" if is_unnamed(name) else name
    known = {folded(name) for name in chosen.values()}
    mentioned = [*options.text, *options.floats, *options.missing_by_column]
    unknown = [name for name in mentioned if name not in known]
    require_known(unknown + (options.needed or []), list(chosen.values()), "a column of the file")
    if options.needed is not None:
        chosen = {
            i: name
            for i, name in chosen.items()
            if name in options.needed or (options.times and may_be_times(first_cells(i)))
        }
    for name, count in Counter(chosen.values()).items():
        if count > 1:
            raise InfoFlowError(
                f"{count} columns are called {shown(name)}. "
                f"Name them all with {option('columns', ['A', 'B'])}."
            )
    return chosen


def is_unnamed(name: str) -> bool:
    return bool(re.fullmatch(r"|Unnamed: \d+|__index_level_\d+__|__null_dask_index__|#", name))
