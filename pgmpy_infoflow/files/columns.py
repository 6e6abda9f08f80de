"""Turning one column of cells into numbers, dates or labels."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..design.columns import FEW_VALUES
from ..errors import InfoFlowError
from . import numbers
from .cells import Cells
from .dates import date_formats, dates_in, parse_dates
from .numbers import Values, matches
from .options import ReadOptions, folded, option, shown, tidy

UNCALCULATED = "=…"
# Leading zeros, or more digits than a number keeps, make a code.
_CODE = r"^(0\d+|\d{19,})$"


@dataclass(frozen=True)
class Kind:
    """How a column was read, so that the rest of a large file can be read the same way."""

    name: str
    form: str = ""
    spellings: Mapping[str, str] = field(default_factory=dict)


class Column:
    """One column of some cells, as text or already typed."""

    def __init__(self, source: Cells, key: str, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.name, self.cells = source.chosen[key], source.table[key]
        self.is_float = folded(self.name) in options.floats

    def read(self, kind: Kind | None = None) -> tuple[Values, Kind]:
        """The values. With `kind`, cells of any other kind are refused."""
        values = self.cells
        if pa.types.is_string(values.type):
            values, kind = self._read_text(kind)
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            values, kind = self._read_numbers(values, kind)
            if not (self.source.is_typed or self.is_float):
                times = dates_in(self.name, values, self.source.epoch)
                values = values if times is None else pa.array(times)
        if pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
            zone = getattr(values.type, "tz", None) if self.source.is_typed else None
            with suppress(pa.ArrowInvalid):  # Nanoseconds stay where they matter.
                values = values.cast(pa.timestamp("us", zone))
            return values, kind or Kind("date", "ISO8601")
        return values, kind or Kind("other")

    def _refuse(self, row: int, cause: str) -> InfoFlowError:
        place, value = self.source.where(row), shown(tidy(str(self.cells[row].as_py())))
        return InfoFlowError(f"{place}: {value} in column {shown(self.name)} {cause}")

    def _skip(self, row: int) -> str:
        return f"leave the line out with {option('skip', [int(self.source.lines[row])])}"

    def _first(self, flagged: np.ndarray) -> tuple[int, str]:
        """The row and the text of the first flagged one of the distinct cells."""
        cell = self._distinct[int(flagged.argmax())]
        return pc.index(self.cells, cell).as_py(), tidy(cell.as_py())

    def _read_text(self, kind: Kind | None) -> tuple[Values, Kind]:
        cells = self.cells.fill_null("") if self.cells.null_count else self.cells
        self._distinct, self._counts = pc.value_counts(cells).flatten()
        text = _tidied(self._distinct)
        text = pc.if_else(_among(text, ["", *self.options.missing_in(self.name)]), None, text)
        if (is_blank := _among(text, [UNCALCULATED])).any():
            row = self._first(is_blank)[0]
            advice = f"Open the workbook and save it, or {self._skip(row)}."
            raise self._refuse(row, f"is a formula that was never calculated. {advice}")
        if folded(self.name) in self.options.text:
            values, kind = text, Kind("label")
        else:
            lower = pc.if_else(_among(text, self.options.keep), None, pc.utf8_lower(text))
            # Some exports format the two halves of a number apart, and leave `5,NaN`.
            gaps = _among(lower, numbers.SURE_GAPS) | matches(lower, r"^-?\d+[.,]nan$")
            text = pc.if_else(gaps, None, text)
            doubtful = _among(lower, numbers.DOUBTFUL_GAPS)
            sure = pc.if_else(doubtful, None, text)
            values, kind = (
                self._as_numbers(sure, kind)
                or self._as_dates(sure, kind)
                or self._as_truths(sure, kind)
                or self._as_labels(text, doubtful, kind)
            )
        if values.equals(self._distinct):
            return self.cells, kind
        return values.take(pc.index_in(self.cells, self._distinct)), kind

    def _require_all(self, fits: np.ndarray, text: Values, what: str, expected: bool) -> bool:
        """Whether the column is of a kind, given the cells that fit it. Strays are refused."""
        strays = ~fits & text.is_valid().to_numpy(zero_copy_only=False)
        if not strays.any():
            return True
        counts = self._counts.to_numpy()
        mostly = counts[fits].sum() > counts[strays].sum()
        if not expected and (self.source.is_typed or not (mostly or fits.sum() > 2 * strays.sum())):
            return False
        row, value = self._first(strays)
        raise self._refuse(
            row,
            f"is not {what}. Mark it missing with {option('missing', [value])}, "
            f"read the column as labels with {option('text', [self.name])}, or {self._skip(row)}.",
        )

    def _as_numbers(self, text: Values, kind: Kind | None) -> tuple[Values, Kind] | None:
        is_text = kind.name not in ("integer", "float") if kind else self.source.is_typed
        if is_text and not self.is_float:
            return None
        # A few doses such as `10 mg` are states, which users name as they are written.
        text = numbers.plain_signs(
            text, words=bool(kind) or self.is_float or len(text) > FEW_VALUES
        )
        decimal = self.options.decimal or (kind and kind.form) or numbers.decimal_evidence(text)
        doubted = "" if decimal else {"": ",", "?": ".,"}.get(self.source.decimal, "")
        decimal = decimal or ("," if self.source.decimal == "," else ".")
        fits = matches(text, numbers.number_pattern(decimal))
        is_code = matches(text, _CODE).any() and not matches(text, r"^-|[.,]").any()
        if is_code and not (kind or self.is_float):
            return None
        if not self._require_all(fits, text, "a number", expected=bool(kind) or self.is_float):
            return None
        marked = matches(text, f"[{doubted or '.,'}]")
        if doubted and marked.any():
            raise self._refuse(
                self._first(marked)[0],
                "has a decimal mark or a thousands mark. Name the decimal mark with "
                f"{option('decimal', '.')} or {option('decimal', ',')}.",
            )
        form = decimal if marked.any() else ""
        return numbers.parse_numbers(text, decimal), kind or Kind("", form)

    def _read_numbers(self, values: Values, kind: Kind | None) -> tuple[Values, Kind]:
        if codes := numbers.numbers_in(self.options.missing_in(self.name)):
            coded = pc.is_in(values.cast(pa.float64(), safe=False), pa.array(codes, pa.float64()))
            values = pc.if_else(coded, None, values)
        code = numbers.evident_code(values)
        if code is not None and code not in numbers.numbers_in(self.options.keep):
            code = int(code) if code == int(code) else code
            raise self._refuse(
                pc.index(values, code).as_py(),
                "lies far from the other values, like a code for a missing one. Use "
                f"{option('missing', [code])} if it is, or {option('keep', [code])} if not.",
            )
        name, form = (kind.name, kind.form) if kind else ("", "")
        if name == "float" or self.is_float:
            return values.cast(pa.float64(), safe=False), Kind("float", form)
        if pa.types.is_floating(values.type) and self.source.is_typed:
            return values, Kind("other")
        if pa.types.is_floating(values.type):
            for part in (values[:1000], values):  # Most float columns show it at once.
                floats = part.to_numpy(zero_copy_only=False)
                flagged = numbers.fractional(floats)
                if flagged.any() and name == "integer":
                    raise self._refuse(
                        int(flagged.argmax()),
                        "follows whole numbers only. Read the column with "
                        f"{option('floats', [self.name])}.",
                    )
                if flagged.any():
                    return values.cast(pa.float64()), Kind("float", form)
            values = pa.array(floats, from_pandas=True).cast(pa.int64())
        return values, Kind("integer", form)

    def _as_dates(self, text: Values, kind: Kind | None) -> tuple[Values, Kind] | None:
        if kind and kind.name != "date":
            return None
        samples = text.drop_null()[:20].to_pylist()
        forms = [kind.form] if kind else date_formats(samples, self.options.dayfirst)
        if not forms or (forms == ["clock"] and not kind and len(text) <= FEW_VALUES):
            return None
        series = text.to_pandas()
        readings = {form: parse_dates(series, form) for form in forms}
        form = max(forms, key=lambda form: readings[form].count())
        times = readings[form]
        if not self._require_all(times.notna().to_numpy(), text, "a date", expected=bool(kind)):
            return None
        for other in readings.values():
            differs = (times.notna() & (other != times)).to_numpy()
            if other.count() == times.count() and differs.any() and not form.startswith("%d."):
                raise self._refuse(
                    self._first(differs)[0],
                    "may have the day or the month first. "
                    f"Say which with {option('dayfirst', True)} or {option('dayfirst', False)}.",
                )
        return pa.array(times), Kind("date", form)

    def _as_truths(self, text: Values, kind: Kind | None) -> tuple[Values, Kind] | None:
        fits = matches(text, "(?i)^(true|false)$")
        is_truth = fits.sum() == len(text) - text.null_count and not self.source.is_typed
        if not (kind.name == "truth" if kind else is_truth):
            return None
        self._require_all(fits, text, "true or false", expected=True)
        return pc.equal(pc.utf8_lower(text), "true"), Kind("truth")

    def _as_labels(
        self, text: Values, doubtful: np.ndarray, kind: Kind | None
    ) -> tuple[Values, Kind]:
        if not matches(text, r"^\+").any():  # Beside a plus, a dash is a result.
            doubtful = doubtful | (matches(text, "^[-–—]+$") & ~_among(text, self.options.keep))
        if doubtful.any():
            row, value = self._first(doubtful)
            raise self._refuse(
                row,
                f"may be a missing value or a category. Say which with "
                f"{option('missing', [value])} or {option('keep', [value])}.",
            )
        if self.options.ignore_case is False:
            return text, Kind("label")
        spellings = dict(kind.spellings) if kind else {}
        merged = []
        for position, value in enumerate(text.to_pylist()):
            # A label first met in a later part of a file must be spelled alike in all of them.
            key = value and folded(value).removesuffix(".")
            new = key if kind and self.options.ignore_case else value
            merged.append(value and spellings.setdefault(key, new))
            if merged[-1] != value and not self.options.ignore_case:
                raise self._refuse(
                    self._first(np.arange(len(text)) == position)[0],
                    f"differs from {shown(merged[-1])} only in letter case, spacing or a dot. "
                    f"Merge them with {option('ignore_case', True)} or keep them apart with "
                    f"{option('ignore_case', False)}.",
                )
        return pa.array(merged, pa.string()), Kind("label", spellings=spellings)


def _tidied(text: Values) -> Values:
    if matches(text, r"[^ -~]").any():
        return pa.array(map(tidy, text.to_pylist()), pa.string())
    return pc.ascii_trim_whitespace(text)


def _among(text: Values, words: Iterable[str]) -> np.ndarray:
    return pc.is_in(text, pa.array(list(words), pa.string())).to_numpy(zero_copy_only=False)
