"""Deciding whether a column is discrete or continuous, and encoding it."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from numbers import Integral

import numpy as np
import pandas as pd
from pandas.api import types

from ..errors import InfoFlowError, TooLargeError
from ..variables import Name, label
from .counts import tally
from .sample import Column, are_probabilities

# A column with more states than this is an identifier.
MAX_STATES = 100_000
# Scales, months and codes have up to about this many values.
FEW_VALUES = 12
# A look at this many rows settles most columns' kind.
_GLANCE = 2_000
# Offsets below the first fit two bytes, and the second many numbers stay in the processor's cache.
_SMALL_RANGE = _PIECE = 2**16

Bins = int | Sequence[float]


def encode(name: Name, values: pd.Series, kind: str | None, n_observations: float) -> Column:
    """A column as `kind` says: "discrete", "continuous", or None to go by its values."""
    values = _plain(name, values)
    if kind == "continuous":
        return _continuous(name, values)
    if not _is_number(values):
        return _discrete(name, values)
    # Whole numbers count as states for as long as three such columns would fill their table.
    most = MAX_STATES if kind else max(FEW_VALUES, (n_observations / 5) ** (1 / 3))
    column = _small_integers(values)
    if column is None and (kind or _n_first_values(values) <= most + 1):
        column = _discrete(name, values)
    if column is not None and (kind or _are_few(column, most, n_observations)):
        return column
    return _continuous(name, values)


def _n_first_values(values: pd.Series) -> int:
    return len(np.unique(np.asarray(values.array[:_GLANCE], float)))


def _are_few(column: Column, most: float, n_observations: float) -> bool:
    states = np.array(column.states, float)
    if np.isfinite(states).all() and not (states % 1).any():
        return len(states) <= most
    are_repeated = are_probabilities(n_observations) or n_observations >= 3 * len(states)
    return len(states) <= FEW_VALUES and are_repeated


def is_numeric(name: Name, values: pd.Series) -> bool:
    return _is_number(_plain(name, values))


def _is_number(values: pd.Series) -> bool:
    return types.is_numeric_dtype(values) and not types.is_bool_dtype(values)


def _plain(name: Name, values: pd.Series) -> pd.Series:
    """The column with numbers that were held as objects or times turned into numbers."""
    if values.dtype == object:
        if types.infer_dtype(values) in ("integer", "floating", "mixed-integer-float", "decimal"):
            return pd.to_numeric(values)
    elif values.dtype.kind in "mM":
        return (values - values.min()).dt.total_seconds()
    elif values.dtype.kind == "c":
        raise InfoFlowError(f"column {label(name)} holds complex numbers; split it into two")
    return values


def _continuous(name: Name, values: pd.Series) -> Column:
    try:
        numbers = values.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError):
        raise InfoFlowError(
            f"column {label(name)} holds text, so it cannot be continuous"
        ) from None
    finite = np.isfinite(numbers)
    if finite.all():
        return Column(numbers)
    if np.isinf(numbers).any():
        row = values.index[np.isinf(numbers).argmax()]
        raise InfoFlowError(f"column {label(name)} is infinite in row {row}; correct or blank it")
    return Column(numbers, missing=~finite)


def _small_integers(values: pd.Series) -> Column | None:
    """Plain integers as states without hashing them, if their range is small."""
    if not isinstance(values.dtype, np.dtype) or values.dtype.kind not in "iu":
        return None
    numbers = values.to_numpy()
    is_long = len(numbers) > _PIECE and numbers.dtype == np.int32 and numbers.flags.contiguous
    may_be_binary = is_long and numbers[:_GLANCE].min() == 0 and numbers[:_GLANCE].max() == 1
    if may_be_binary and np.bitwise_or.reduce(numbers) == 1:
        # Fresh memory for a copy would take longer than counting a narrow binary column.
        return Column(numbers, (0, 1), None, "discrete, 2 states")
    lowest, highest, codes = 0, 0, np.empty(len(numbers), np.uint8)
    # Most codes fit a byte. Checking and narrowing a piece at a time reads the memory once.
    for start in range(0, len(numbers), _PIECE):
        piece = numbers[start : start + _PIECE]
        highest |= int(np.bitwise_or.reduce(piece))
        if not 0 <= highest < 256:
            lowest, highest = int(numbers.min()), int(numbers.max())
            if highest - lowest >= _SMALL_RANGE:
                return None
            # The casts wrap around alike, which leaves the offsets from the lowest.
            codes = numbers.astype(np.uint16) - np.uint16(lowest % _SMALL_RANGE)
            break
        codes[start : start + _PIECE] = piece
    present = tally(codes[:_GLANCE], highest - lowest + 1) > 0
    present = present if present.all() else tally(codes, len(present)) > 0
    states = np.flatnonzero(present)
    if states[-1] >= len(states):
        codes = (present.cumsum() - 1).astype(np.min_scalar_type(len(states)))[codes]
    return _states(codes, [int(state) + lowest for state in states])


def _discrete(name: Name, values: pd.Series) -> Column:
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, states = values.cat.codes.to_numpy(), values.cat.categories
    else:
        try:
            codes, states = pd.factorize(values, sort=True)
        except TypeError as error:
            raise InfoFlowError(f"column {label(name)} cannot be read as states: {error}") from None
        if not _is_number(values):
            _refuse_numbers_as_text(name, states)
    if len(states) > MAX_STATES:
        raise TooLargeError(
            f"column {label(name)} has {len(states):,} states and the limit is {MAX_STATES:,}. "
            "Merge them, or use bins."
        )
    missing = codes < 0
    if missing.any():
        return _states(np.maximum(codes, 0), states.tolist(), missing)
    return _states(codes, states.tolist())


def _refuse_numbers_as_text(name: Name, states: pd.Index) -> None:
    if len(states) <= FEW_VALUES:
        return
    glance = pd.Series(states[:: len(states) // _GLANCE + 1]).astype(str)
    numbers = pd.to_numeric(glance.str.replace(",", "."), errors="coerce")
    if (numbers % 1 > 0).mean() > 0.5:
        raise InfoFlowError(
            f"column {label(name)} holds measurements as text, like {glance[numbers.idxmax()]!r}. "
            "Convert it to numbers, or to a categorical if they are labels."
        )


def _states(
    codes: np.ndarray, states: Sequence[Hashable], missing: np.ndarray | None = None
) -> Column:
    codes = codes.astype(np.min_scalar_type(max(len(states) - 1, 0)), copy=False)
    plural = "" if len(states) == 1 else "s"
    return Column(codes, tuple(states), missing, f"discrete, {len(states)} state{plural}")


def binned(name: Name, values: pd.Series, bins: Bins, weights: np.ndarray | None) -> Column:
    """A column cut at quantiles, if `bins` is a count, or at the given edges."""
    column = _continuous(name, _plain(name, values))
    seen = slice(None) if column.missing is None else ~column.missing
    numbers = column.values[seen]
    if not len(numbers):
        return _states(np.zeros(len(values), int), [], column.missing)
    cuts = _cuts(name, numbers, bins, None if weights is None else weights[seen])
    edges = [numbers.min(), *cuts, numbers.max()]
    digits = next(d for d in range(4, 18) if len({f"{e:.{d}g}" for e in edges}) == len(set(edges)))
    shown = [f"{edge:.{digits}g}" for edge in edges]
    states = [f"({low}, {high}]" for low, high in zip(shown, shown[1:], strict=False)]
    states[0] = "[" + states[0][1:]
    codes = np.searchsorted(cuts, column.values).astype(np.min_scalar_type(len(cuts)))
    treatment = f"{len(states)} bins with edges {', '.join(shown)}"
    return Column(codes, tuple(states), column.missing, treatment)


def _cuts(name: Name, numbers: np.ndarray, bins: Bins, weights: np.ndarray | None) -> np.ndarray:
    """The inner edges; each bin includes its upper one."""
    if isinstance(bins, Integral) and 2 <= int(bins) <= MAX_STATES:
        shares = np.arange(1, int(bins)) / int(bins)
        cuts = np.unique(np.quantile(numbers, shares, method="inverted_cdf", weights=weights))
        # Ties at the top would otherwise leave one bin.
        below = numbers[numbers < numbers.max()]
        return np.unique(np.minimum(cuts, below.max())) if len(below) else cuts[:0]
    try:
        cuts = np.asarray(bins, float)
    except (TypeError, ValueError):
        cuts = np.empty(0)
    if cuts.ndim != 1 or not len(cuts) or not (np.diff(cuts) > 0).all() or np.isnan(cuts).any():
        raise InfoFlowError(
            f"bins for {label(name)} must be a count from 2 to {MAX_STATES:,} or rising edges, "
            f"not {bins!r}"
        )
    if len(cuts) > 2 and cuts[0] <= numbers.min() and numbers.max() <= cuts[-1]:
        cuts = cuts[1:]
    return cuts[(numbers.min() <= cuts) & (cuts < numbers.max())]
