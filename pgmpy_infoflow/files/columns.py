"""Turning one column of cells into numbers, dates or labels."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..design.columns import FEW_VALUES
from . import numbers
from .cells import Cells
from .dates import date_formats, dates_in, parse_dates
from .numbers import Values, among, matches
from .options import ReadOptions, folded, refusal, shown, tidy

UNCALCULATED = "=…"
_DATES_SEEN = 20  # across a column, enough to meet a day after the 12th


class Column:
    """One column of some cells, as text or already typed."""

    def __init__(self, source: Cells, key: str, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.name, self.cells = source.chosen[key], source.table[key]
        self.is_float = folded(self.name) in options.floats

    def read(self, sample: Values | None = None) -> Values:
        """The values. Text is judged together with `sample`, so that a file's parts agree."""
        values = self.cells
        if values.type == pa.string():
            values = self._from_text(sample)
        if numbers.is_numeric(values):
            values = self._from_numbers(values)
        if pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
            zone = getattr(values.type, "tz", None) if self.source.is_typed else None
            with suppress(pa.ArrowInvalid):  # Nanoseconds stay where they matter.
                values = values.cast(pa.timestamp("us", zone))
        return values

    def refuse(self, row: int, cause: str, *remedies: str, choice: str = "") -> NoReturn:
        cell = tidy(str(self.cells[row].as_py()))
        word = int(float(cell)) if re.fullmatch(r"-?[1-9]\d{0,8}(\.0)?", cell) else cell
        given = {"skip": int(self.source.lines[row]), "missing": word, "keep": word}
        fault = f"{self.source.where(row)}: {shown(cell)} in column {shown(self.name)} {cause}"
        raise refusal(fault, choice, **{name: [given.get(name, self.name)] for name in remedies})

    def _reject(self, flagged: np.ndarray, cause: str, *remedies: str, choice: str = "") -> None:
        """Refuse the first row that has a flagged one of the distinct cells."""
        if flagged.any():
            row = among(self.cells, self._distinct.filter(pa.array(flagged))).argmax()
            self.refuse(int(row), cause, *remedies, choice=choice)

    def _from_numbers(self, values: Values) -> Values:
        if codes := numbers.numbers_in(self.options.missing_in(self.name)):
            values = pc.if_else(among(values.cast(pa.float64(), safe=False), codes), None, values)
        code = numbers.evident_code(values)
        if code is not None and code not in numbers.numbers_in(self.options.keep):
            cause = "lies far from the other values, like a code for a missing one"
            self.refuse(pc.index(values, code).as_py(), cause, "missing", "keep")
        if self.is_float or self.source.is_typed:
            return values.cast(pa.float64(), safe=False) if self.is_float else values
        times = dates_in(self.name, values, self.source.epoch)
        return numbers.whole_if_possible(values) if times is None else pa.array(times)

    def _from_text(self, sample: Values | None) -> Values:
        known = sample.chunks if sample is not None and sample.type == pa.string() else []
        self._known = len(pc.unique(sample)) if known else None
        cells = pa.chunked_array(known + self.cells.chunks, pa.string())
        self._distinct, self._counts = pc.value_counts(cells).flatten()
        text = pc.ascii_trim_whitespace(self._distinct.fill_null(""))
        if matches(text, r"[^ -~]").any():
            text = pa.array(map(tidy, text.to_pylist()), pa.string())
        text = pc.if_else(among(text, ["", *self.options.missing_in(self.name)]), None, text)
        cause = "is a formula that was never calculated, which saving the workbook would do"
        self._reject(among(text, [UNCALCULATED]), cause, "skip")
        values = text if folded(self.name) in self.options.text else self._interpreted(text)
        if values.equals(self._distinct):
            return self.cells
        return values.take(pc.index_in(self.cells, self._distinct))

    def _interpreted(self, text: Values) -> Values:
        lower = pc.if_else(among(text, self.options.keep), None, pc.utf8_lower(text))
        # Some exports format the two halves of a number apart, and leave `5,NaN`.
        gaps = among(lower, numbers.SURE_GAPS) | matches(lower, r"^-?\d+[.,]nan$")
        doubtful = among(lower, numbers.DOUBTFUL_GAPS)
        sure = pc.if_else(gaps | doubtful, None, text)
        for read in (self._as_numbers, self._as_dates, self._as_truths):
            if (values := read(sure)) is not None:
                return values
        if not pc.any(pc.starts_with(text, "+")).as_py():  # Beside a plus, a dash is a result.
            doubtful = doubtful | among(pc.utf8_trim(lower, "-–—"), [""])
        self._reject(doubtful, "may be a missing value or a category", "missing", "keep")
        return sure if self.options.ignore_case is False else self._as_labels(sure)

    def _are_all(self, fits: np.ndarray, text: Values, what: str) -> bool:
        """Whether the column is of a kind, given the cells that fit it. Strays are refused."""
        strays, counts = ~fits & ~among(text, [None]), self._counts.to_numpy()
        mostly = counts[fits].sum() > counts[strays].sum() or fits.sum() > 2 * strays.sum()
        if self.is_float or (mostly and not self.source.is_typed):
            self._reject(strays, f"is not {what}", "missing", "text", "skip")
        return not strays.any()

    def _as_numbers(self, text: Values) -> Values | None:
        if not self.is_float and (self.source.is_typed or _are_codes(text)):
            return None
        # A few doses such as `10 mg` are states, which users name as they are written.
        text = numbers.plain_signs(text, words=self.is_float or len(text) > FEW_VALUES)
        evident = self.options.decimal or numbers.decimal_evidence(text)
        decimal = evident or ("," if self.source.decimal == "," else ".")
        if not self._are_all(matches(text, numbers.number_pattern(decimal)), text, "a number"):
            return None
        if not evident and (doubted := {"": ",", "?": "[.,]"}.get(self.source.decimal)):
            cause = "has a decimal mark or a thousands mark"
            self._reject(matches(text, doubted), cause, choice="decimal")
        return numbers.parse_numbers(text, decimal)

    def _as_dates(self, text: Values) -> Values | None:
        spread = text.drop_null()[:: len(text) // _DATES_SEEN + 1]
        forms = date_formats(spread.to_pylist(), self.options.dayfirst)
        if not forms or (forms == ["clock"] and len(text) <= FEW_VALUES):
            return None
        readings = [parse_dates(text.to_pandas(), form) for form in forms]
        times = max(readings, key=lambda times: times.count())
        if not self._are_all(times.notna().to_numpy(), text, "a date"):
            return None
        for other in readings:
            if other.count() == times.count() and not forms[0].startswith("%d."):
                differs = (times.notna() & (other != times)).to_numpy()
                self._reject(differs, "may have the day or the month first", choice="dayfirst")
        return pa.array(times)

    def _as_truths(self, text: Values) -> Values | None:
        is_truth = among(lower := pc.utf8_lower(text), ["true", "false", None]).all()
        return pc.equal(lower, "true") if is_truth and not self.source.is_typed else None

    def _as_labels(self, text: Values) -> Values:
        merged, spellings = [], dict[str, str]()
        for position, value in enumerate(text.to_pylist()):
            key = value and folded(value).removesuffix(".")
            # A label that the sample lacks must be spelled alike in every part of the file.
            is_new = self.options.ignore_case and position >= (self._known or len(text))
            merged.append(value and spellings.setdefault(key, key if is_new else value))
            if merged[-1] != value and not self.options.ignore_case:
                cause = f"differs from {shown(merged[-1])} only in letter case, spacing or a dot"
                self._reject(np.arange(len(text)) == position, cause, choice="ignore_case")
        return pa.array(merged, pa.string())


def _are_codes(text: Values) -> bool:
    """Leading zeros, or more digits than a number keeps, make codes of whole numbers."""
    return bool(matches(text, r"^(0\d+|\d{19,})$").any()) and not matches(text, r"^-|[.,]").any()
