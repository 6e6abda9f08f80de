"""Finding the header and the first row of data from the first rows of a table."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import InfoFlowError
from ..variables import labels
from .cells import require_cells
from .numbers import MISSING_WORDS
from .options import ReadOptions, counted, folded, option, shown
from .rows import Row, is_comment

_FIGURES = re.compile(r"[-+−(]?([A-Z]*[$€£¥₹] ?)?[-(]?[.,]?\d[-+\d.,:/ 'eETZQW%)€]*")
_FEWEST_ANSWERS = 10  # in fewer rows, any row may have labels of its own


@dataclass(frozen=True)
class Layout:
    """Where the data are. `names` has an entry per cell of a row, empty where the header is."""

    names: list[str]
    header: list[str]
    first_line: int
    notes: list[str]

    @property
    def width(self) -> int:
        return len(self.names)


def find_layout(sample: Sequence[Row], options: ReadOptions) -> Layout:
    sample = [row for row in sample if row.line not in options.skip and row.filled]
    if not sample:
        raise InfoFlowError("the file is empty")
    require_cells(1, max(len(row.cells) for row in sample))
    uncommented = [row for row in sample if not is_comment(row, len(row.cells))] or sample
    widths = Counter(len(row.cells) for row in uncommented)
    width = max(widths, key=lambda n: (widths[n], n))
    rows = [row for row in sample if not is_comment(row, width)]
    if not rows:
        raise InfoFlowError("the file has only comments")
    full = [row.cells for row in rows if len(row.cells) == width] or [[""] * width]
    body = full[1:] or full
    columns = [[cell for cell in column if not _is_gap(cell)] for column in zip(*body, strict=True)]
    used = [i for i, column in enumerate(columns) if 2 * len(column) > len(body)]
    numeric = [i for i in range(width) if 2 * sum(map(is_figure, columns[i])) > len(columns[i])]

    top = _top_row(rows, width, used, numeric, options)
    first, below = rows[top], rows[top + 1 :]
    cells = _widened(first.cells, width, used)
    above = [row for row in sample if row.line < first.line]
    names = _commented_names(above[-1], width, options) if above and options.header is None else []
    is_data = bool(names and numeric) and all(is_figure(cells[i]) for i in numeric)
    if not is_data and _is_header(Row(first.line, cells), below, numeric, options):
        if not below:
            raise InfoFlowError("the file has a header but no rows of data")
        header, names, first_line = first.cells, cells, below[0].line
        if not numeric:
            _require_one_header(below, options)
        if len(header) < width and not names[0] and len({row[0] for row in full}) < len(full):
            raise InfoFlowError(
                f"the header on line {first.line} has {len(header)} names, but the rows have "
                f"{width} cells. Name them all with {option('columns', ['A', 'B'])} and "
                f"{option('skip', [first.line])}."
            )
    else:
        header, first_line = [], first.line
    notes = []
    if n_above := sum(row.line < first_line for row in sample) - bool(names):
        notes.append(f"Skipped {counted(n_above, 'title or comment line')} at the top.")
    if options.columns:
        slots = [i for i in range(width) if any(cells[i] for cells in full)]
        slots = list(range(width)) if len(options.columns) == width else slots
        if len(options.columns) != len(slots):
            raise InfoFlowError(
                f"the file has {len(slots)} columns, but {len(options.columns)} names were given"
            )
        given = dict(zip(slots, options.columns, strict=True))
        names = [given.get(i, "") for i in range(width)]
        notes += ["The given names replace the header."] if header else []
    elif not names:
        names = [f"column{i + 1}" if any(row[i] for row in full) else "" for i in range(width)]
        notes.append(
            f"There is no header, so the columns are {labels(filter(None, names), 4)}; "
            f"{option('columns', ['A', 'B'])} names them."
        )
    # A row that equals a header of numbers is data.
    header = [] if all(map(is_figure, filter(None, header))) else header
    return Layout(names, [cell for cell in map(folded, header) if cell], first_line, notes)


def _is_gap(cell: str) -> bool:
    return cell.lower() in MISSING_WORDS


def is_figure(cell: str) -> bool:
    """Whether a cell is a number or a date."""
    return bool(_FIGURES.fullmatch(cell))


def _widened(cells: list[str], width: int, used: list[int]) -> list[str]:
    # R leaves the column of row names out of the header.
    if len(cells) == width - 1 and width > 2 and all(cells) and width - 1 in used:
        return ["", *cells]
    return (cells + [""] * width)[:width]


def _top_row(
    rows: list[Row], width: int, used: list[int], numeric: list[int], options: ReadOptions
) -> int:
    """The position of the header, or else of the first data, below any titles."""
    wanted = set(map(folded, options.spelling))
    spanning = []
    for position, row in enumerate(rows[:50]):
        cells = _widened(row.cells, width, used)
        if wanted and len(wanted.intersection(map(folded, cells))) > 1:
            return position
        n_filled = sum(bool(cells[i]) for i in used)
        unnamed_first = bool(used) and not cells[used[0]]
        if 2 * (n_filled + unnamed_first) > len(used) and not any(row.cells[width:]):
            spanning.append((position, cells, n_filled + unnamed_first))

    def has_figures(cells: list[str]) -> bool:
        return any(is_figure(cells[i]) for i in numeric)

    for (position, cells, n_filled), (following, after, n_after) in zip(
        spanning, spanning[1:], strict=False
    ):
        is_names = any(not _is_gap(after[i]) for i in numeric) and not has_figures(after)
        is_names &= len(set(filter(None, after))) == len(list(filter(None, after)))
        is_apart = rows[following].line > rows[position].line + 1
        is_detail = cells[0].endswith(":") or (is_apart and cells != after)
        is_groups = n_filled < n_after or len(set(cells)) < len(cells) - cells.count("")
        if not (is_names and (is_detail or is_groups)) and not _leads_block(rows, position, width):
            return position
    return spanning[-1][0] if spanning else 0


def _leads_block(rows: list[Row], position: int, width: int) -> bool:
    """Whether a row is one of a few `key, value` lines that an empty line parts from a header."""
    block = rows[position : position + 12]
    for size, (row, following) in enumerate(zip(block, block[1:], strict=False), 1):
        if len(row.filled) > 2 or is_figure(row.filled[0]):
            return False
        if following.line > row.line + 1:
            later = {cell for other in rows[position + size + 1 :] for cell in other.cells}
            names = following.filled
            is_header = later and later.isdisjoint(names) and not any(map(is_figure, names))
            return bool(is_header) and len(names) >= min(width, 2)
    return False


def _is_header(first: Row, below: list[Row], numeric: list[int], options: ReadOptions) -> bool:
    if options.header is not None:
        return options.header
    cells = first.cells
    words = [i for i in numeric if not _is_gap(cells[i]) and not is_figure(cells[i])]
    figures = [cells[i] for i in numeric if is_figure(cells[i])]
    if options.columns:
        same = list(map(folded, first.filled)) == list(map(folded, options.columns))
        return same or len(words) > len(figures)
    if not below or (words and not set(options.missing) >= {cells[i] for i in words}):
        return not all(map(is_figure, first.filled))
    others = [row.cells for row in below if row.cells != cells and len(row.cells) == len(cells)]
    named = [i for i, cell in enumerate(cells) if not _is_gap(cell) and i not in numeric]
    if named and all(any(row[i] == cells[i] for row in others) for i in named):
        return False
    if not figures:
        return True
    if not all(cell.isdecimal() for cell in figures):
        return False
    # pandas numbers the columns that have no name.
    counts_up = len(figures) > 1 and figures == [str(i) for i in range(len(figures))]
    whole_below = all(re.fullmatch(r"-?\d*", row[i]) for row in others for i in numeric)
    if counts_up and not whole_below:
        return True
    if counts_up or named:
        raise InfoFlowError(
            f"line {first.line}, {shown(', '.join(cells))}, could be a header or data. "
            f"Say which with {option('header', True)} or {option('header', False)}."
        )
    return False


def _require_one_header(rows: list[Row], options: ReadOptions) -> None:
    """Refuse a first row of words that no column of repeated labels shows again."""
    (first, *rest), pairs = rows, list(enumerate(rows[0].cells))
    if len(rest) < _FEWEST_ANSWERS or any(map(is_figure, first.filled)) or len(first.filled) < 2:
        return
    columns = [({row.cells[i] for row in rest if i < len(row.cells)}, cell) for i, cell in pairs]
    is_new = all(cell not in seen for seen, cell in columns if cell)
    is_settled = set(first.filled) & {*options.keep, *options.missing}
    if (
        is_new
        and not is_settled
        and any(3 * len(seen) < len(rest) for seen, cell in columns if cell)
    ):
        raise InfoFlowError(
            f"line {first.line}, {shown(', '.join(first.cells))}, looks like a second header. "
            f"Leave it out with {option('skip', [first.line])}, or keep it with "
            f"{option('keep', first.filled[:1])}."
        )


def _commented_names(row: Row, width: int, options: ReadOptions) -> list[str]:
    """The names in a comment just above the data, where `numpy.savetxt` puts them."""
    if not is_comment(row, width):
        return []
    is_name = folded(row.cells[0]) in map(folded, options.spelling)
    is_name |= bool(re.match(r"% \w|# of ", row.cells[0]))  # `% fat`, `# of visits`
    cells = row.cells if is_name else [row.cells[0].lstrip("#%/ "), *row.cells[1:]]
    cells = cells[1:] if len(cells) == width + 1 and not cells[0] else cells
    return cells if len(cells) == width > 1 and not any(map(is_figure, cells)) else []
