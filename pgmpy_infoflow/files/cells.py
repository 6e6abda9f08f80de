"""The cells of a table, and the choice of its columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from ..errors import InfoFlowError, TooLargeError
from ..limits import require_memory
from ..variables import require_known
from .dates import may_be_times
from .options import ReadOptions, counted, folded, refusal, shown

MAX_COLUMNS = 20_000  # past Excel's 16,384; a wider table has its variables in rows
TOO_LARGE = "Stream the unpacked file with scan_table"
UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__|__null_dask_index__|#")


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

    def where(self, row: int) -> str:
        return f"{'row' if self.is_typed else 'line'} {self.lines[row]}"

    def without(self, rows: np.ndarray, what: str) -> Cells:
        kept = np.ones(len(self.lines), bool)
        kept[rows] = False
        notes = [*self.notes, f"Skipped {counted(len(rows), what)} at {self.where(rows[0])}."]
        return replace(self, table=self.table.filter(kept), lines=self.lines[kept], notes=notes)


def require_cells(n_rows: float, n_columns: int) -> None:
    """Refuse a table that is too wide, or whose cells as read and as returned fill the memory."""
    if n_columns > MAX_COLUMNS:
        raise TooLargeError(
            f"the table has {n_columns:,} columns and the limit is {MAX_COLUMNS:,}. "
            "It needs a row per observation and a column per variable."
        )
    what = f"a table of about {n_rows:,.0f} rows and {n_columns:,} columns"
    require_memory(2 * n_rows * n_columns, what, TOO_LARGE)


def given_names(options: ReadOptions, width: int, filled: Sequence[int]) -> list[str]:
    """The names in `columns`, if any, laid over all columns or over those that are filled."""
    names, places = list(options.columns), range(width) if len(options.columns) == width else filled
    if names and len(names) != len(places):
        raise InfoFlowError(
            f"the file has {len(filled)} columns, but {len(names)} names were given"
        )
    return names and [names[places.index(i)] if i in places else "" for i in range(width)]


def choose_columns(
    header: list[str], options: ReadOptions, first_cells: Callable[[int], list[str]]
) -> dict[str, str]:
    """The columns to read, by position, under the names that the caller uses."""
    spellings = {folded(name): name for name in options.spelling}
    alike = Counter(map(folded, [*header, *set(options.spelling) - set(spellings.values())]))
    names = [spellings.get(folded(n), n) if alike[folded(n)] == 1 else n for n in header]
    names = [f"column{i}" if UNNAMED.fullmatch(name) else name for i, name in enumerate(names, 1)]
    unknown = {*options.text, *options.floats, *options.missing_by_column} - {*map(folded, names)}
    require_known(sorted(unknown) + (options.needed or []), names, "a column of the file")
    needed = set(names if options.needed is None else options.needed)
    chosen = {
        str(i): name
        for i, name in enumerate(names)
        if name in needed or (options.times and may_be_times(first_cells(i)))
    }
    for name, count in Counter(chosen.values()).items():
        if count > 1:
            raise refusal(f"{count} columns are called {shown(name)}", columns=["A", "B"])
    return chosen
