"""Numbers as people write them, and the codes that stand for a missing one."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# These mean "missing" in any column; the doubtful words only among numbers and dates.
SURE_GAPS = frozenset(
    {"", "nan", "-nan", "<na>", "nat", "\\n", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"}
    | {"#name?", "#null!"}
)
DOUBTFUL_GAPS = frozenset({"na", "n/a", "n.a.", "null", "?", "."})
MISSING_WORDS = SURE_GAPS | DOUBTFUL_GAPS

_NINES = {99, 999, 9999, 99999, 999999, 99.9, 999.9, 9999.9, 99.99, 999.99, 9999.99}
_NEGATIVE_CODES = {-code for code in _NINES | {9, 77, 88, 200, 777, 888, 32768}}


def matches(text: Any, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def plain_signs(text: Any) -> Any:
    """Numbers with a leading minus, and without a currency or percent sign."""
    if not matches(text, r"[−–($€£%+]|\d-$").any():
        return text
    for pattern, plain in [
        (r"^[−–]", "-"),
        (r"^\((.*\d.*)\)$", r"-\1"),
        (r"^([\d.,]+)-$", r"-\1"),
        (r"^\+", ""),
    ]:
        text = pc.replace_substring_regex(text, pattern, plain)
    for unit in (r"^(-?)\$ ?", r"^(-?)€ ?", r"^(-?)£ ?", r"() ?€$", r"() ?%$"):
        if matches(text, unit).sum() == len(text) - text.null_count:
            return pc.replace_substring_regex(text, unit, r"\1")
    return text


def number_pattern(decimal: str) -> str:
    group = "," if decimal == "." else "."
    grouped = rf"[1-9]\d{{0,2}}([{group} '’]\d{{3}})+"
    digits = rf"((\d+|{grouped})([{decimal}]\d*)?|[{decimal}]\d+)"
    return rf"^-?({digits}([eE][-+]?\d+)?|(?i:inf|infinity))$"


def decimal_evidence(text: Any) -> str | None:
    """The decimal mark under which more of the text is numbers."""
    if not matches(text, "[.,]").any():
        return None
    point, comma = (matches(text, number_pattern(mark)).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def parse_numbers(text: Any, decimal: str) -> Any:
    """Text that fits `number_pattern`, as integers if they are written so, or else as floats."""
    for group in ("," if decimal == "." else ".", " ", "'", "’"):
        text = pc.replace_substring(text, group, "")
    text = pc.replace_substring(text, decimal, ".")
    try:
        return text.cast(pa.int64())
    except pa.ArrowInvalid:
        return text.cast(pa.float64())


def fractional(values: np.ndarray) -> np.ndarray:
    """Which floats an integer column could not hold."""
    return (values != np.rint(values)) & ~np.isnan(values) | (np.abs(values) > 2**53)


def evident_code(numbers: Any) -> float | None:
    """A well-known code for "missing", such as -999, that lies far from all other values."""
    low, high = (end.as_py() for end in pc.min_max(numbers).values())
    for code in {low} & _NEGATIVE_CODES | {high} & _NINES:
        rest = numbers.filter(pc.not_equal(numbers, code))
        least, most = (end.as_py() for end in pc.min_max(rest).values())
        repeats = len(numbers) - numbers.null_count - len(rest) > 1
        if least == most or low == -high:
            continue
        if code < 0 and (repeats or code <= -99) and (least >= 0 or least - code > most - least):
            return code
        if code > 0 and (repeats or len(rest) >= 30 and code > 99) and code - most > 3 * most:
            return code
    return None
