"""Numbers as people write them, and the codes that stand for a missing one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Values: TypeAlias = pa.Array | pa.ChunkedArray

# These mean "missing" in any column; the doubtful words only among numbers and dates.
SURE_GAPS = frozenset(
    {"", "nan", "-nan", "<na>", "nat", "\\n", "#n/a", "#div/0!", "#value!", "#num!", "#ref!"}
    | {"#name?", "#null!"}
)
DOUBTFUL_GAPS = frozenset({"na", "n/a", "n.a.", "null", "?", "."})
MISSING_WORDS = SURE_GAPS | DOUBTFUL_GAPS

_NINES = {99, 999, 9999, 99999, 999999, 99.9, 999.9, 9999.9, 99.99, 999.99, 9999.99}
_NEGATIVE_CODES = {-code for code in _NINES | {9, 77, 88, 200, 777, 888, 32768}}
_CURRENCY = r"[A-Z]{0,3}\p{Sc}|USD|EUR|GBP|CHF|kr\.?"
_UNIT = rf"^[-+(]?(?P<before>{_CURRENCY})|[\d)] ?(?P<after>\p{{Sc}}|%|[\pL°][\pL/²³]{{0,6}})\)?$"


def matches(text: Values, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def among(values: Values, items: Iterable[object]) -> np.ndarray:
    return pc.is_in(values, pa.array(items, values.type)).to_numpy(zero_copy_only=False)


def is_numeric(values: Values) -> bool:
    return pa.types.is_integer(values.type) or pa.types.is_floating(values.type)


def plain_signs(text: Values, words: bool = True) -> Values:
    """Numbers with a leading minus, and without the unit that most have. Others become "?".

    Without `words`, only currencies and percent signs are units.
    """
    if not matches(text, r"\d.*[^-\d.,eE]|[^-\d.,eE].*\d|\d-$|\$.*-|^[+−].*inf").any():
        return text
    text = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    text = pc.replace_substring_regex(text, "[−–]", "-")
    found = pc.extract_regex(text, _UNIT).drop_null()
    units = Counter(pc.binary_join_element_wise(*found.flatten(), "")[:1000].to_pylist())
    for unit, _ in units.most_common(1):
        pattern = rf"^([-+(]?)\Q{unit}\E ?| ?\Q{unit}\E(\)?)$"
        has_unit = matches(text, pattern)
        if 2 * has_unit.sum() > len(text) - text.null_count and (
            words or re.search(r"[^\w°/]", unit)
        ):
            others = pc.if_else(text.is_valid(), "?", None)
            text = pc.if_else(has_unit, pc.replace_substring_regex(text, pattern, r"\1\2"), others)
            text = pc.replace_substring_regex(text, "^-$", "0")  # the accountants' `$ -`
    for pattern in (r"^\((.*\d.*)\)$", r"^([\d.,]+)-$"):
        text = pc.replace_substring_regex(text, pattern, r"-\1")
    return pc.utf8_ltrim(text, "+")


def number_pattern(decimal: str) -> str:
    group = "," if decimal == "." else "."
    grouped = rf"[1-9]\d{{0,2}}([{group} '’]\d{{3}})+"
    grouped += r"|[1-9]\d?(,\d\d)+,\d{3}" * (decimal == ".")  # lakhs and crores
    digits = rf"((\d+|{grouped})([{decimal}]\d*)?|[{decimal}]\d+)"
    return rf"^-?({digits}([eE][-+]?\d+)?|(?i:inf|infinity))$"


def decimal_evidence(text: Values) -> str:
    """The decimal mark under which more of the text is numbers, if either."""
    point, comma = (matches(text, number_pattern(mark)).sum() for mark in ".,")
    return "" if point == comma else "." if point > comma else ","


def parse_numbers(text: Values, decimal: str) -> Values:
    """Text that fits `number_pattern`, as integers if they are written so, or else as floats."""
    for group in ("," if decimal == "." else ".", " ", "'", "’"):
        text = pc.replace_substring(text, group, "")
    is_whole = not matches(text, r"[^-\d]|\d{19}").any()
    return pc.replace_substring(text, decimal, ".").cast(pa.int64() if is_whole else pa.float64())


def fractional(values: np.ndarray) -> np.ndarray:
    """Which floats an integer column could not hold."""
    return (values != np.rint(values)) & ~np.isnan(values) | (np.abs(values) > 2**53)


def whole_if_possible(values: Values) -> Values:
    parts = (values[:1000], values)  # Most float columns show it at once.
    if not pa.types.is_floating(values.type) or any(
        fractional(p.to_numpy(False)).any() for p in parts
    ):
        return values
    return pa.array(values.to_numpy(False), from_pandas=True).cast(pa.int64())


def evident_code(numbers: Values) -> float | None:
    """A well-known code for "missing", such as -999, that lies far from all other values."""
    parts = [part.to_numpy(False) for part in getattr(numbers, "chunks", [numbers]) if len(part)]
    low, high = (end.reduce([np.nan, *map(end.reduce, parts)]).item() for end in (np.fmin, np.fmax))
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


def numbers_in(words: Iterable[str]) -> list[float]:
    found = []
    for word in words:
        with suppress(ValueError):
            found.append(float(word.replace(",", ".")))
    return found
