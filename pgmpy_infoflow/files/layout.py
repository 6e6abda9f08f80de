"""Finding the header and the first row of data from the first rows of a table."""

from __future__ import annotations

import re
from collections import Counter

from ..errors import InfoFlowError
from .cells import given_names, require_cells
from .numbers import MISSING_WORDS
from .options import ReadOptions, counted, folded, refusal
from .rows import Row, is_comment

_is_figure = re.compile(r"[-+−(]?([A-Z]*[$€£¥₹] ?)?[-(]?[.,]?\d[-+\d.,:/ 'eETZQW%)€]*").fullmatch
_MOST_TITLES = 12  # of those as wide as the table; a later row of words is a fault in the data
_FEWEST_ANSWERS = 10  # in fewer rows, any row may have labels of its own


class Layout:
    """Where the data are. `names` has an entry per cell of a row, empty where the header is."""

    def __init__(self, sample: list[Row], options: ReadOptions) -> None:
        sample = [row for row in sample if row.line not in options.skip and row.filled]
        widths = Counter(len(row.cells) for row in sample if not is_comment(row, len(row.cells)))
        self.options, self.width = options, max(widths, key=lambda n: (widths[n], n), default=0)
        require_cells(1, self.width)
        rows = [row for row in sample if not is_comment(row, self.width)]
        if not (full := [row for row in rows if len(row.cells) == self.width]):
            raise InfoFlowError("the file is empty, or has only comments")
        known = dict(enumerate([*filter(_is_value, c)] for c in self._columns(full[1:] or full)))
        self._used = [i for i in known if 2 * len(known[i]) >= len(full)]
        self._numeric = [i for i, c in known.items() if 2 * len([*filter(_is_figure, c)]) > len(c)]

        first, *body = rows[self._top(rows) :]
        above = [row for row in sample if row.line < first.line]
        names, cells = self._commented_names(above[-1]) if above else [], self._widened(first)
        is_data = names and self._numeric and all(_is_figure(cells[i]) for i in self._numeric)
        if is_data or not self._is_header(Row(first.line, cells), body):
            self.header, body, above = [], [first, *body], above[: len(above) - bool(names)]
        else:
            self._check_header(first, body)
            # A row that equals a header of numbers is data.
            self.header, names = first.filled * (not all(map(_is_figure, first.filled))), cells
        self.first_line, self.notes = body[0].line, []
        if above:
            self.notes.append(f"Skipped {counted(len(above), 'title or comment line')} at the top.")
        self.columns = self._columns([row for row in body if not self.role(row)])
        filled = [i for i, cells in enumerate(self.columns) if any(cells + names[i : i + 1])]
        if options.columns:
            self.notes += ["The given names replace the header."] * bool(names)
        elif not names:
            names = [f"column{i + 1}" * (i in filled) for i in range(self.width)]
            self.notes.append("There is no header; columns (--columns) names the columns.")
        self.names = given_names(options, self.width, filled) or names

    def role(self, row: Row) -> str:
        """What a row below the header is, if not data."""
        if row.line in self.options.skip or not row.filled:
            return "listed line" if row.line in self.options.skip else "empty row"
        is_header = row.filled[0].lower() == "".join(self.header[:1]).lower()
        is_header = is_header and [*map(folded, row.filled)] == [*map(folded, self.header)]
        return "repeated header" if is_header else "comment" * is_comment(row, self.width)

    def _columns(self, rows: list[Row]) -> list[list[str]]:
        full = [row.cells for row in rows if len(row.cells) == self.width]
        return [[cells[i] for cells in full] for i in range(self.width)]

    def _widened(self, row: Row) -> list[str]:
        # R leaves the column of row names out of the header.
        is_short = len(row.filled) == len(row.cells) == self.width - 1 > 1
        corner = [""] * (is_short and self.width - 1 in self._used)
        return (corner + row.cells + [""] * self.width)[: self.width]

    def _top(self, rows: list[Row]) -> int:
        """The position of the header, or else of the first data, below any titles."""
        wanted, sizes = set(map(folded, self.options.spelling)), dict[int, int]()
        for i, row in enumerate(rows):
            cells, words = self._widened(row), set(filter(_is_value, row.filled))
            size = 1 + sum(bool(cells[k]) for k in self._used[1:])  # The first may be unnamed.
            if len(wanted.intersection(map(folded, cells))) > 1:
                return i
            if 2 * size <= len(self._used) or any(row.cells[self.width :]):
                continue
            is_names = len(words) == len(row.filled) > 1 and not any(map(_is_figure, words))
            is_names = is_names and all(words.isdisjoint(later.cells) for later in rows[i + 1 :])
            titles = (self._is_title(rows[k], row, i - k, n < size) for k, n in sizes.items())
            if sizes and is_names and all(titles):
                return i
            if len(sizes := sizes | {i: size}) == _MOST_TITLES:
                break
        return min(sizes, default=0)

    def _is_title(self, row: Row, names: Row, n_between: int, is_sparser: bool) -> bool:
        """Whether a row holds names of groups, or details of the export, above a row of names."""
        is_apart = names.line - row.line > n_between and not _is_figure(row.filled[0])
        if not self._numeric:
            return is_apart and len(row.filled) <= 2
        is_groups = is_sparser or len(set(row.filled)) < len(row.filled)
        return is_apart or is_groups or row.filled[0].endswith(":")

    def _is_header(self, first: Row, below: list[Row]) -> bool:
        if self.options.header is not None:
            return self.options.header
        cells, numeric = first.cells, self._numeric
        words = {cells[i] for i in numeric if _is_value(cells[i]) and not _is_figure(cells[i])}
        figures = [cells[i] for i in numeric if _is_figure(cells[i])]
        if self.options.columns:
            is_same = list(map(folded, first.filled)) == list(map(folded, self.options.columns))
            return is_same or len(words) > len(figures)
        if not below or words.difference(self.options.missing):
            return not all(map(_is_figure, first.filled))
        others = self._columns([row for row in below if row.cells != cells])
        recur = [c in others[i] for i, c in enumerate(cells) if _is_value(c) and i not in numeric]
        if (recur and all(recur)) or not all(map(str.isdecimal, figures)):
            return False
        # pandas numbers the columns that have no name.
        counts_up = len(figures) > 1 and figures == [str(i) for i in range(len(figures))]
        is_whole = all(re.fullmatch(r"-?\d*", cell) for i in numeric for cell in others[i])
        if figures and (is_whole if counts_up else recur):
            raise refusal(f"{first.place} could be a header or data", "header")
        return counts_up or not figures

    def _check_header(self, header: Row, body: list[Row]) -> None:
        if not body:
            raise InfoFlowError("the file has a header but no rows of data")
        first, below = body[0], self._columns(body[1:])
        has_row_names = len(header.cells) < self.width and not self._widened(header)[0]
        if has_row_names and len({first.cells[0], *below[0]}) <= len(below[0]):
            fault = f"has {len(header.cells)} names, but the rows have {self.width} cells"
            raise refusal(f"{header.place} {fault}", columns=["A", "B"], skip=[header.line])
        # A row of questions has words that no column of repeated labels shows again.
        seen = {*self.options.keep, *self.options.missing}.union(*below)
        is_new = len(first.filled) > 1 and seen.isdisjoint(first.filled) and not self._numeric
        if (
            is_new
            and len(body) > _FEWEST_ANSWERS
            and any(1 < len({*c}) < len(c) / 3 for c in below)
        ):
            fault = f"{first.place} looks like a second header"
            raise refusal(fault, skip=[first.line], keep=first.filled[:1])

    def _commented_names(self, row: Row) -> list[str]:
        """The names in a comment just above the data, where `numpy.savetxt` puts them."""
        first, *rest = row.cells
        is_name = folded(first) in map(folded, self.options.spelling)
        if not (is_name or re.match(r"% \w|# of ", first)):  # `% fat`, `# of visits`
            first = first.lstrip("#%/ ")
        cells = rest if len(rest) == self.width and not first else [first, *rest]
        fits = len(cells) == self.width > 1 and not any(map(_is_figure, cells))
        return cells if fits and is_comment(row, self.width) and self.options.header is None else []


def _is_value(cell: str) -> bool:
    return cell.lower() not in MISSING_WORDS
