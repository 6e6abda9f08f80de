"""Rows that are sums or means of other rows, known by their arithmetic and their place."""

from __future__ import annotations

from math import comb

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InfoFlowError
from . import numbers
from .cells import Cells
from .options import ReadOptions, counted, option, shown

_MOST_ROWS = 10  # a mean, a deviation, quartiles and a note or two
_GLANCE = 1_000  # rows that show a column's spread and its labels
_HUGE = 10  # times the largest value; a total of other rows than these
_MOST_WORK = 500_000  # rows times pairs of columns; tables with subtotals are small
# The chance of a coincidence that is accepted in a row that stands apart, and in any row.
_UNLIKELY, _IMPOSSIBLE = 0.05, 1e-6


@np.errstate(all="ignore")
def without_summaries(cells: Cells, options: ReadOptions, is_whole: bool = True) -> Cells:
    """The cells less the summary rows at either end. Subtotals and doubtful rows are refused.

    The last part of a longer file cannot be added up, so there a total is known by its size.
    """
    figures = _figures(cells) if len(cells.lines) > 3 else []
    for step in (1, -1)[: (1 + is_whole) * bool(figures)]:
        size = len(cells.lines)
        start = max(size - _GLANCE, 0) if step > 0 else 0
        apart = _stand_apart(cells.table.slice(start, _GLANCE), step)
        apart = apart if step > 0 else apart[-1:]  # Only a lone total stands at the top.
        glance = np.array([v.slice(start, _GLANCE).to_numpy(False)[::step] for v in figures], float)
        if step < 0 and not (apart[0] or (np.abs(glance).argmax(1) == glance.shape[1] - 1).any()):
            break
        n_rows, is_sure = _at_the_end(figures if is_whole else [], glance, apart)
        rows = np.arange(n_rows) + (size - n_rows if step > 0 else 0)
        words = [str(v) for row in rows[:1] for c in cells.table.columns if (v := c[row].as_py())]
        if words and set(words).isdisjoint(options.keep):
            if not is_sure:
                raise _refusal(cells, rows, "the row looks like a sum or a mean", words[0])
            note = f"Skipped {counted(n_rows, 'summary row')} at {cells.where(rows[0])}."
            figures = _figures(cells := cells.without(rows, note))
    return _without_subtotals(cells, figures, options) if is_whole and figures else cells


def _figures(cells: Cells) -> list[pa.ChunkedArray]:
    """The columns that are mostly numbers, with any other cell missing."""
    figures, mark = [], "," if cells.decimal == "," else "."
    for column in cells.table.columns:
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            figures.append(column)
        elif column.type == pa.string() and not cells.is_typed:
            for text in (column[:20], column):  # Labels and dates show in the first cells.
                text = numbers.plain_signs(pc.utf8_trim_whitespace(text))
                if (fits := numbers.matches(text, numbers.number_pattern(mark))).mean() <= 0.5:
                    break
            else:
                figures.append(numbers.parse_numbers(pc.if_else(fits, text, None), mark))
    return figures


def _stand_apart(table: pa.Table, step: int) -> np.ndarray:
    """Which of the last rows have a blank, or a label of a kind, that the rows above lack."""
    n_last = min(_MOST_ROWS, len(table) // 2)
    apart = np.zeros(n_last, bool)
    for column in table.columns:
        if _is_text(column) or column.null_count:
            labels = (column if _is_text(column) else column.is_null()).cast(pa.string())
            labels = labels.fill_null("").to_pylist()[::step]
            if 2 * len(set(labels)) > len(labels) + 2:  # Each row has its own: go by their shape.
                labels = [label and f"digits: {any(map(str.isdigit, label))}" for label in labels]
            # A new label on several rows starts a group of data, unless it is a blank or a shape.
            last, marks = labels[-n_last:], ("", "true", "digits: False")
            is_mark = [label in marks or labels.count(label) == 1 for label in last]
            apart |= ~np.isin(last, labels[:-n_last]) & is_mark
    return apart


def _is_text(column: pa.ChunkedArray) -> bool:
    return column.type == pa.string() or pa.types.is_dictionary(column.type)


def _chances(
    values: np.ndarray, targets: np.ndarray, others: np.ndarray, n_terms: np.ndarray
) -> np.ndarray:
    """For some rows, the chance that rows like `others` would come so near the targets.

    The arrays are columns by rows. `n_terms` counts the terms of a sum, and is 0 for a mean.
    """
    # The terms of a sum may have been rounded after it was taken.
    term = 2 * _half_unit(others[:, :20]).min(1, keepdims=True) % 1
    slack = _half_unit(values) + term * np.sqrt(n_terms) + 1e-7 * np.abs(values)
    agree = (np.abs(values - targets) <= slack) & (values != 0)
    n_filled = np.isfinite(values).sum(0)
    if not (2 * agree.sum(0) >= n_filled).any():
        return np.ones(len(n_terms))
    # A mean that is a common value, as 3 is on a scale from 1 to 5, shows nothing.
    agree &= (n_terms > 0) | (np.array([(others == row[:, None]).sum(1) for row in values.T]).T < 2)
    is_far = np.abs(values) > 1.5 * np.fmax.reduce(np.abs(others), 1, keepdims=True)
    spread = np.ma.masked_invalid(others).std(1, keepdims=True).filled(0)
    chances = 2 * slack / spread / np.where(is_far, others.shape[1] ** 2, 1)
    choices = [float(min(comb(n, k), 2**999)) for n, k in zip(n_filled, agree.sum(0), strict=True)]
    together = np.where(agree, chances.clip(1e-9, 1), 1).prod(0) * choices
    return np.where(2 * agree.sum(0) >= n_filled, np.fmin(together, 1), 1)


def _half_unit(values: np.ndarray) -> np.ndarray:
    scaled = values[..., None] * 10.0 ** np.arange(7)
    return 0.5 * 0.1 ** (np.abs(scaled - scaled.round()) > 1e-6).sum(-1)


def _at_the_end(
    figures: list[pa.ChunkedArray], glance: np.ndarray, apart: np.ndarray
) -> tuple[int, bool]:
    """How many of the last rows are a summary, and whether that is beyond doubt.

    `glance` holds the ends of the columns in `figures`, which is empty if they are not known.
    """
    n_last, places = len(apart), np.arange(len(apart))
    block = n_last - int(np.cumprod(apart[::-1]).sum())  # where the rows that stand apart start
    others, last = np.split(glance, [-n_last], axis=1)
    if figures:
        totals = np.array([(pc.sum(v).as_py(), len(v) - v.null_count) for v in figures], float)
        # The sums and counts of each column above each of the last rows.
        below = np.nancumsum(np.array([last, ~np.isnan(last)])[..., ::-1], 2)[..., ::-1]
        sums, counts = totals.T[..., None] - below
        for starts in (places, np.minimum(places, block)):
            total, n_terms = sums[:, starts], len(figures[0]) - n_last + starts
            of_sum = _chances(last, total, others, n_terms)
            of_mean = _chances(last, total / counts[:, starts], others, 0 * n_terms)
            # A total below subtotals is half of its column's sum.
            of_half = _chances(2 * last * apart, total, others, n_terms)
            chances = np.min([of_sum, of_half, of_mean if n_last > 1 else of_sum], 0)
            is_total = (places == n_last - 1) & (of_sum < _UNLIKELY)
            for row in np.flatnonzero(chances < np.where(apart | is_total, _UNLIKELY, _IMPOSSIBLE)):
                is_sure = row >= block or (is_total[row] and of_sum[row] < _IMPOSSIBLE)
                return int(n_last - starts[row]), bool(is_sure)
    largest = np.fmax.reduce(np.abs(np.c_[others, last[:, :block]]), 1, keepdims=True)
    is_huge = (np.abs(last[:, block:]) > _HUGE * largest) & (largest > 0)
    return (n_last - block) * bool(is_huge.any() and n_last == _MOST_ROWS), not figures


def _without_subtotals(cells: Cells, figures: list[pa.ChunkedArray], options: ReadOptions) -> Cells:
    """Refuse a label whose rows all summarise their group, or the run of rows above them."""
    texts = list(filter(_is_text, cells.table.columns))
    n_rows = len(cells.lines)
    if not 0 < n_rows * len(texts) * len(figures) <= _MOST_WORK:
        return cells
    texts = [pc.utf8_trim_whitespace(text.cast(pa.string()).fill_null("")) for text in texts]
    coded = [text.combine_chunks().dictionary_encode() for text in texts]
    coded = [labels for labels in coded if 2 < 2 * len(labels.dictionary) <= n_rows + 2]
    codes = np.array([labels.indices for labels in coded], np.uint64).reshape(-1, n_rows)
    # Random weights give each combination of labels its own number.
    keys = codes * np.random.default_rng(0).integers(2**63, size=(len(coded), 1), dtype=np.uint64)
    values = np.nan_to_num(np.array([v.to_numpy(False) for v in figures], float))
    places = np.arange(n_rows)
    running = np.c_[np.zeros(len(values)), values.cumsum(1)]
    for labels, code, key in zip(coded, codes.astype(int), keys, strict=True):
        is_word = numbers.matches(labels.dictionary, r"\pL|^$")
        groups = pd.factorize(keys.sum(0) - key)[0]
        starts = pd.Series(places + 1).groupby(code).shift(fill_value=0).to_numpy()
        in_group = np.array([np.bincount(groups, column)[groups] for column in values]) - values
        for sums, sizes in [
            (in_group, np.bincount(groups)[groups] - 1),
            (running[:, places] - running[:, starts], places - starts),
        ]:
            for targets, limit in [(sums, _UNLIKELY), (sums / np.maximum(sizes, 1), _IMPOSSIBLE)]:
                is_close = 2 * np.isclose(values, targets, 0.02, 0.51).sum(0) >= len(values)
                for label in np.flatnonzero(
                    (np.bincount(code, ~is_close | (sizes < 2)) == 0) & is_word
                ):
                    rows, word = np.flatnonzero(code == label), labels.dictionary[label].as_py()
                    others, n_terms = np.delete(values, rows, 1), sizes[rows] * (targets is sums)
                    chance = _chances(values[:, rows], targets[:, rows], others, n_terms).prod()
                    # Each label is another chance of a coincidence.
                    if (
                        chance * max(1, len(labels.dictionary) / 4) ** 2 >= limit
                        or word in options.keep
                    ):
                        continue
                    if word not in options.missing:
                        cause = f"the rows with {shown(word)} are sums of the others, or means"
                        raise _refusal(cells, rows, cause, word, is_label=bool(word))
                    cells = cells.without(rows, f"Skipped {counted(len(rows), 'summary row')}.")
                    return _without_subtotals(cells, _figures(cells), options)
    return cells


def _refusal(
    cells: Cells, rows: np.ndarray, cause: str, word: str, is_label: bool = False
) -> InfoFlowError:
    leave = option("missing", [word]) if is_label else option("skip", cells.lines[rows].tolist())
    return InfoFlowError(
        f"{cells.where(rows[0])}: {cause}. Leave such rows out with {leave}, or keep them with "
        f"{option('keep', [word])}."
    )
