"""Collecting the cells of a table below its header, column by column."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice

import numpy as np
import pyarrow as pa

from ..errors import InfoFlowError
from ..limits import require_memory
from .layout import Layout, is_figure
from .options import ReadOptions, counted, folded, option, shown, tidy
from .rows import TOTAL, Row, is_comment, is_footnote

TOO_LARGE = "Stream the unpacked file with scan_table"
_BATCH_CELLS = 200_000
_PLAIN = re.compile(rf"(?!{TOTAL})-?\w[-\w.,/]*", re.ASCII)


@dataclass
class Cells:
    """Columns of text or typed values. `where` names the place of a row in the file."""

    table: pa.Table
    where: Callable[[int], str]
    notes: list[str] = field(default_factory=list)
    unnamed: Sequence[str] = ()
    decimal: str = ""


def require_cells(n_rows: float, n_columns: int) -> None:
    """Refuse a table whose cells, as read and as returned, would pass the memory limit."""
    what = f"a table of about {n_rows:,.0f} rows and {n_columns:,} columns"
    require_memory(2 * n_rows * n_columns, what, TOO_LARGE)


def collect(
    rows: Iterable[Row],
    layout: Layout,
    chosen: dict[int, str],
    options: ReadOptions,
    *,
    is_end: bool = True,
) -> Cells:
    """The chosen columns of the rows that hold data. `is_end` allows totals and footnotes."""
    skipped: Counter[str] = Counter()
    data = _data_rows(rows, layout, options, skipped, is_end)
    schema = pa.schema([(name, pa.string()) for name in chosen.values()])
    batches, lines, n_rows = [], [np.zeros(0, int)], 0
    while batch := list(islice(data, _BATCH_CELLS // len(layout.names))):
        columns = list(zip(*(row.cells for row in batch), strict=True))
        batches.append(pa.record_batch([columns[i] for i in chosen], schema=schema))
        lines.append(np.array([row.line for row in batch]))
        n_rows += len(batch)
        require_cells(n_rows, len(chosen))
    line_of = np.concatenate(lines)
    notes = [f"Skipped {counted(n, what)}." for what, n in skipped.items()]
    return Cells(pa.Table.from_batches(batches, schema), lambda row: f"line {line_of[row]}", notes)


def _data_rows(
    rows: Iterable[Row], layout: Layout, options: ReadOptions, skipped: Counter[str], is_end: bool
) -> Iterator[Row]:
    width = len(layout.names)
    # Totals and footnotes wait here, since they are data if more data follow.
    held: list[tuple[str, Row]] = []
    n_totals = 0
    for row in rows:
        if row.line < layout.first_line:
            continue
        role = "listed line" if row.line in options.skip else _role(row, layout)
        if role == "totals row":
            n_totals += 1
            # Several such rows, or one with other labels, make "total" a category.
            has_labels = not all(map(is_figure, row.filled[1:]))
            role = "" if n_totals > 1 or has_labels or row.filled[0] in options.keep else role
        if role in ("totals row", "footnote"):
            held.append((role, row))
        elif role:
            skipped[role] += 1
        else:
            if held:
                yield from (_fitted(waiting, layout) for _, waiting in held)
                held.clear()
            yield row if len(row.cells) == width else _fitted(row, layout)
    if is_end:
        skipped.update(role for role, _ in held)
    else:
        yield from (_fitted(waiting, layout) for _, waiting in held)


def _role(row: Row, layout: Layout) -> str:
    """What a row looks like, if not data."""
    first_name = layout.header[0] if layout.header else ""
    if row.cells and _starts_data(row.cells[0][:40], first_name):
        return ""
    filled, width = row.filled, len(layout.names)
    if not filled:
        return "empty row"
    if is_comment(row, width):
        return "comment"
    if folded(filled[0]) == first_name and list(map(folded, filled)) == layout.header:
        return "repeated header"
    return "totals row" if re.match(TOTAL, filled[0]) else "footnote" * is_footnote(row, width)


@lru_cache(4096)
def _starts_data(cell: str, first_name: str) -> bool:
    """Whether a row's first cell spares it a closer look, as nearly all do."""
    return bool(_PLAIN.fullmatch(cell)) and cell.casefold() != first_name


def _fitted(row: Row, layout: Layout) -> Row:
    """A row with a cell per column, if only empty cells or unnamed columns make it differ."""
    width, n_cells = len(layout.names), len(row.cells)
    if any(map(tidy, row.cells[width:])) or any(layout.names[n_cells:]):
        raise InfoFlowError(
            f"line {row.line}, {shown(' | '.join(row.cells))}, has {n_cells} cells where the table "
            f"has {width}. Mend it, leave it out with {option('skip', [row.line])}, or name the "
            f"separator, as in {option('separator', ';')}."
        )
    return Row(row.line, (row.cells + [""] * width)[:width])
