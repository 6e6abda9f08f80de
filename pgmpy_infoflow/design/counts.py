"""Reducing rows of discrete columns to counts of their distinct configurations."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..variables import Name
from .sample import Sample

# This leaves a signed 64-bit code room for one more addition.
_LARGEST_CODE = 2**62
# Codes are counted in pieces that stay in the processor's cache.
_CHUNK = 2**16
# Packed bits take a pass for each configuration, which pays for up to 32 of them.
_MOST_PACKED_COLUMNS = 5
# NumPy unravels an index over at most this many axes.
_MOST_AXES = 32


def joint_codes(parts: Sequence[tuple[np.ndarray, int]], n_rows: int) -> tuple[np.ndarray, int]:
    """One code a row for several `(codes, size)` parts, and a bound on it.

    Codes sort as the configurations do. Unless the sizes' product overflows, they are the flat
    positions in a table of that shape.
    """
    dtype = np.min_scalar_type(min(math.prod(size for _, size in parts), _LARGEST_CODE))
    joint, bound = np.zeros(n_rows, np.int64 if dtype.itemsize == 8 else dtype), 1
    for codes, size in parts:
        if bound * size > _LARGEST_CODE:
            joint, bound = compact(joint)
        if bound > 1:
            joint *= size
        np.add(joint, codes, out=joint, casting="unsafe")
        bound *= size
    return joint, bound


def compact(codes: np.ndarray) -> tuple[np.ndarray, int]:
    """The codes renumbered without holes, in the same order, and how many there are."""
    distinct, renumbered = np.unique(codes, return_inverse=True)
    return renumbered, len(distinct)


def tally(codes: np.ndarray, size: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The total weight of each code below `size`. Leading axes of `weights` are kept."""
    if weights is not None and weights.ndim > 1:
        offsets = np.arange(len(weights))[:, None] * size
        flat = np.bincount((codes + offsets).ravel(), weights.ravel(), len(weights) * size)
        return flat.reshape(len(weights), size)
    if weights is not None or len(codes) < _CHUNK or size > _CHUNK:
        return np.bincount(codes, weights, size).astype(float, copy=False)
    if size <= 2:
        n_ones = np.count_nonzero(codes)
        return np.array([len(codes) - n_ones, n_ones], float)[:size]
    # bincount widens its input first, which is far quicker on pieces that stay in the cache.
    pieces = (codes[start : start + _CHUNK] for start in range(0, len(codes), _CHUNK))
    return sum((np.bincount(piece, minlength=size) for piece in pieces), np.zeros(size))


@dataclass(frozen=True)
class Cells:
    """The configurations that occur in a sample, in sorted order, and their weighted counts."""

    codes: Mapping[Name, np.ndarray]
    states: Mapping[Name, tuple[Hashable, ...]]
    counts: np.ndarray
    regime: np.ndarray | None = None

    @classmethod
    def of(cls, sample: Sample) -> Cells:
        states = {name: column.states or () for name, column in sample.columns.items()}
        parts = _parts(sample)
        shape = [length for _, length in parts]
        size = math.prod(shape)
        is_packed = {*shape} == {2} and len(shape) <= _MOST_PACKED_COLUMNS
        first = None
        if is_packed and sample.weights is None:
            counts = _packed_counts([values for values, _ in parts])
        else:
            joint, _ = joint_codes(parts, sample.n_rows)
            if size > max(sample.n_rows, _CHUNK) or len(shape) > _MOST_AXES:
                _, first, joint = np.unique(joint, return_index=True, return_inverse=True)
                size = len(first)
            counts = tally(joint, size, sample.weights)
        seen = np.flatnonzero(counts)
        codes = (
            np.unravel_index(seen, shape) if first is None else [v[first[seen]] for v, _ in parts]
        )
        return cls(
            dict(zip(states, codes, strict=False)),
            states,
            counts[seen],
            None if sample.regime is None else codes[-1],
        )

    def joint_codes(self, names: Sequence[Name]) -> tuple[np.ndarray, int]:
        parts = [(self.codes[name], len(self.states[name])) for name in names]
        return joint_codes(parts, len(self.counts))

    def configuration(self, cell: int, names: Sequence[Name]) -> dict[Name, Hashable]:
        return {name: self.states[name][self.codes[name][cell]] for name in names}


def cells_of_rows(sample: Sample) -> np.ndarray:
    """For each row of positive weight, its position in `Cells.of(sample)`."""
    joint, size = joint_codes(_parts(sample), sample.n_rows)
    if size > max(sample.n_rows, _CHUNK):
        return compact(joint)[0]
    return (np.cumsum(tally(joint, size) > 0) - 1)[joint]


def _parts(sample: Sample) -> list[tuple[np.ndarray, int]]:
    parts = [(column.values, len(column.states or ())) for column in sample.columns.values()]
    if sample.regime is not None:
        parts.append((sample.regime, int(sample.regime.max()) + 1))
    return parts


def _packed_counts(columns: Sequence[np.ndarray]) -> np.ndarray:
    """The table of a few binary columns, counted 64 rows at a time."""
    n_rows = len(columns[0])
    packed = np.zeros((len(columns), -(-n_rows // 64)), np.uint64)
    # Pieces stay in the cache, and need no fresh memory.
    for start in range(0, n_rows, step := 2 * _CHUNK):
        for words, column in zip(packed.view(np.uint8), columns, strict=True):
            bits = np.packbits(column[start : start + step].astype(np.uint8, copy=False))
            words[start // 8 : start // 8 + len(bits)] = bits

    def counted(rows: np.ndarray, rest: np.ndarray) -> list[int]:
        if not len(rest):
            return [int(np.bitwise_count(rows).sum(dtype=np.min_scalar_type(n_rows + 64)))]
        ones = rows & rest[0]
        return counted(rows ^ ones, rest[1:]) + counted(ones, rest[1:])

    counts = np.array(counted(~packed[0], packed[1:]) + counted(packed[0], packed[1:]), float)
    counts[0] -= 64 * packed.shape[1] - n_rows
    return counts
