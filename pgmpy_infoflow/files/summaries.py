"""Rows that are sums or means of other rows, known by their arithmetic and their place."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from . import numbers
from .cells import Cells
from .options import ReadOptions, refusal, shown

_MOST_ROWS = 10  # a mean, a deviation, quartiles and a note or two
_GLANCE = 300  # rows that show a column's spread and its labels
_HUGE = 10  # times the largest value; a total of other rows than these
_MOST_WORK = 500_000  # rows times pairs of columns; tables with subtotals are small
# The chance of a coincidence below which a row that stands apart is a summary, any other row is
# doubted, and a last total needs no label. Ten rows are tried, so one table in 1,000 is doubted.
_UNLIKELY, _RARE, _IMPOSSIBLE = 0.05, 1e-4, 1e-6

# Rows that look like a summary, the words that they are known by, and whether it is beyond doubt.
Suspects: TypeAlias = Iterator[tuple[np.ndarray, list[str], bool]]


@np.errstate(all="ignore")
def without_summaries(cells: Cells, options: ReadOptions, is_whole: bool = True) -> Cells:
    """The cells less the summary rows at either end. Subtotals and doubtful rows are refused."""
    table, figures = _figures(cells) if len(cells.lines) > 3 else (cells.table, [])
    inside = _subtotals(table, figures) if is_whole else ()
    suspects = chain(_at_the_ends(table, figures, is_whole), inside) if figures else ()
    for rows, words, is_sure in suspects:
        if set(words).isdisjoint(options.keep):
            if is_sure or words[0] in options.missing:
                return without_summaries(cells.without(rows, "summary row"), options, is_whole)
            fault = f"the figures beside {shown(words[0])} look like sums of the others, or means"
            leave = {"missing": words[:1]} if words[0] and len(rows) > 1 else {}
            leave = leave or {"skip": cells.lines[rows].tolist()}
            raise refusal(f"{cells.where(rows[0])}: {fault}", "", **leave, keep=words[:1])
    return cells


def _figures(cells: Cells) -> tuple[pa.Table, list[pa.ChunkedArray]]:
    """The table with its numbers read; and the columns that are mostly numbers, less the rest."""
    columns, mark = cells.table.columns, "," if cells.decimal == "," else "."
    figures = list(filter(numbers.is_numeric, columns))
    for i in (i for i, column in enumerate(columns) if _is_text(column) and not cells.is_typed):
        for text in (columns[i][:20], columns[i]):  # Labels and dates show in the first cells.
            text = numbers.plain_signs(pc.utf8_trim_whitespace(text))
            if (fits := numbers.matches(text, numbers.number_pattern(mark))).mean() <= 0.5:
                break
        else:
            figures.append(numbers.parse_numbers(pc.if_else(fits, text, None), mark))
            columns[i] = figures[-1] if (fits | numbers.among(text, [""])).all() else columns[i]
    return pa.table(columns, cells.table.column_names), figures


def _is_text(column: pa.ChunkedArray) -> bool:
    return column.type == pa.string() or pa.types.is_dictionary(column.type)


def _chances(
    values: np.ndarray, sums: np.ndarray, counts: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """The chances that rows like `others` come as near as `values` to the sums, and the means."""
    targets, n_terms = np.array([sums, sums / counts]), np.array([counts, 0 * counts])
    # The terms of a sum may have been rounded after it was taken.
    term = 2 * _half_unit(others[:20]).min(0) % 1
    slack = _half_unit(values) + term * np.sqrt(n_terms) + 1e-7 * np.abs(values)
    agree = (np.abs(values - targets) <= slack) & (values != 0)
    if not agree.any():
        return np.ones(agree.shape[:-1])
    # A mean that is a common value, as 3 is on a scale from 1 to 5, shows nothing.
    agree[1] &= (np.r_[others, values[:_GLANCE]][:, None] == values).sum(0) < 3
    is_far = np.abs(values) > 1.5 * np.fmax.reduce(np.abs(others))
    spread = np.ma.masked_invalid(others).std(0).filled(0)
    each = (2 * slack / spread / np.where(is_far, len(others) ** 2, 1)).clip(1e-9, 1)
    # A figure that disagrees about triples the ways to choose those that agree.
    n_off = np.isfinite(values).sum(-1) - agree.sum(-1)
    together = np.where(agree, each, 1).prod(-1) * 3.0**n_off
    return np.where(agree.sum(-1) >= n_off, np.fmin(together, 1), 1)


def _half_unit(values: np.ndarray) -> np.ndarray:
    scaled = values[..., None] * 10.0 ** np.arange(7)
    return 0.5 * 0.1 ** (np.abs(scaled - scaled.round()) > 1e-6).sum(-1)


def _at_the_ends(table: pa.Table, figures: list[pa.ChunkedArray], is_whole: bool) -> Suspects:
    """Summaries among the last rows, and a lone total in the first.

    The last part of a longer file cannot be added up, so there a total is known by its size.
    """
    totals = np.array([(pc.sum(v).as_py(), len(v) - v.null_count) for v in figures], float).T
    for step, near in [(1, slice(-_GLANCE, None)), (-1, slice(_GLANCE))][: 1 + is_whole]:
        apart = _stand_apart(table[near], step)[0 if step > 0 else -1 :]
        glance = np.array([column[near].to_numpy(False)[::step] for column in figures], float)
        others, last = np.split(glance.T, [-len(apart)])
        # A row may summarise all above it, or those above the last rows that stand apart.
        places, block = np.arange(len(apart)), len(apart) - np.cumprod(apart[::-1]).sum()
        starts = np.array([places, np.minimum(places, block)])
        below = np.nancumsum([last[::-1], np.isfinite(last[::-1])], 1)[:, ::-1]
        sums, counts = (totals[:, None] - below)[:, starts]
        of_sum, of_mean = _chances(last, sums, counts, others)
        if apart.any():  # A total below subtotals is half of its column's sum.
            of_sum = np.fmin(of_sum, _chances(2 * last * apart[:, None], sums, counts, others)[0])
        is_total = (places == places[-1]) & (of_sum < _UNLIKELY)
        limit = np.where(apart | is_total, _UNLIKELY, _RARE) * is_whole
        found = np.argwhere((of_sum < limit) | (of_mean < limit) & (step > 0))
        largest = np.fmax.reduce(np.abs(np.r_[others, last[:block]]))
        is_huge = (np.abs(last[block:]) > _HUGE * largest)[:, largest > 0].any()
        start, is_sure = block, not is_whole
        for at in map(tuple, found[:1]):
            start, is_sure = starts[at], at[1] >= block or is_total[at] and of_sum[at] < _IMPOSSIBLE
        if len(found) or (is_huge and len(apart) == _MOST_ROWS):
            rows = np.arange(len(table))[::step][start - len(apart) :]
            yield rows, [str(v) for c in table.columns if (v := c[rows[0]].as_py())], is_sure


def _stand_apart(table: pa.Table, step: int) -> np.ndarray:
    """Which of the last rows have a blank, or a label of a kind, that the rows above lack."""
    apart = np.zeros(n_last := min(_MOST_ROWS, len(table) // 2), bool)
    for column in (column for column in table.columns if _is_text(column) or column.null_count):
        labels = (column if _is_text(column) else column.is_null()).cast(pa.string())
        labels = labels.fill_null("").to_numpy().tolist()[::step]
        if 2 * len(set(labels)) > len(labels) + 2:  # Each row has its own: go by their shape.
            labels = [label and f"digits: {any(map(str.isdigit, label))}" for label in labels]
        # A new label on several rows starts a group of data, unless it is a blank or a shape.
        above, last, marks = set(labels[:-n_last]), labels[-n_last:], ("", "true", "digits: False")
        apart |= [word not in above and (word in marks or last.count(word) == 1) for word in last]
    return apart


def _subtotals(table: pa.Table, figures: list[pa.ChunkedArray]) -> Suspects:
    """Each label whose rows all summarise their group, or the run of rows above them."""
    texts, places = list(filter(_is_text, table.columns)), np.arange(len(table))
    if not 0 < len(table) * len(texts) * len(figures) <= _MOST_WORK:
        return
    texts = [pc.utf8_trim_whitespace(text.cast(pa.string()).fill_null("")) for text in texts]
    coded = [text.combine_chunks().dictionary_encode() for text in texts]
    coded = [labels for labels in coded if len(labels.dictionary) > 1]
    # Random weights give each combination of labels its own number. Names of rows make no groups.
    weights = np.random.default_rng(0).integers(2**62, size=len(coded))
    weights[[2 * len(labels.dictionary) > len(table) + 2 for labels in coded]] = 0
    keys = [labels.indices.to_numpy() * w for labels, w in zip(coded, weights, strict=True)]
    # A column of ones is added up with the figures, to count the rows of each sum.
    values = np.nan_to_num(np.array([*(v.to_numpy(False) for v in figures), places >= 0], float))
    running, figured = values.cumsum(1) - values, values[:-1].T
    for labels, key in zip(coded, keys, strict=True):
        code, groups = labels.indices.to_numpy(), pd.factorize(sum(keys) - key)[0]
        order, starts = np.argsort(code, kind="stable"), np.zeros_like(places)
        starts[order[1:]] = np.where(np.diff(code[order]), 0, order[:-1] + 1)
        in_group = np.array([np.bincount(groups, column)[groups] for column in values]) - values
        for *columns, counts in (in_group, running - running[:, starts]):
            targets = np.array([columns, columns / counts])
            is_off = np.abs(values[:-1] - targets) > 0.51 + 0.02 * np.abs(targets)
            misses = (2 * is_off.sum(1) > len(figures)).all(0) | (counts < 2)
            for label in np.flatnonzero(np.bincount(code, misses) == 0):
                rows, word = np.flatnonzero(code == label), labels.dictionary[label].as_py()
                others, sums = np.delete(figured, rows, 0)[:_GLANCE], targets[0].T[rows]
                chances = _chances(figured[rows], sums, counts[rows, None], others).prod(-1)
                chances *= max(1, len(labels.dictionary) / 4) ** 2  # Each label is another try.
                is_word = not word or any(map(str.isalpha, word))
                if is_word and (chances < [_UNLIKELY, _IMPOSSIBLE]).any():
                    yield rows, [word], False
