"""Reducing rows to sums of products, which is all that a linear estimator needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..limits import require_memory
from ..variables import Name
from .resampling import MOST_GROUPS, Jackknife, Replication
from .sample import Column, Sample, are_probabilities

# Rows are turned into numbers about this many at a time, to bound memory.
_PIECE = 2_000_000
# Wide models get fewer replicates, so that their Gram matrices hold about this many numbers.
_REPLICATE_NUMBERS = 10_000_000
_FEWEST_GROUPS = 40


@dataclass(frozen=True)
class Encoding:
    """How columns become standardised numbers. Position 0 holds the constant one.

    A discrete column takes one indicator for each state after its first.
    """

    positions: Mapping[Name, list[int]]
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, sample: Sample) -> Encoding:
        positions: dict[Name, list[int]] = {}
        width = 1
        for name, column in sample.columns.items():
            own = 1 if column.states is None else max(len(column.states) - 1, 1)
            positions[name] = list(range(width, width + own))
            width += own
        require_memory(
            4 * _FEWEST_GROUPS * width**2,
            f"a linear model of {width - 1} columns",
            "Use fewer variables, lags or states",
        )
        # A rough centre and scale are enough to keep the sums well conditioned.
        spread = sample.take(slice(None, None, sample.n_rows * width // _PIECE + 1))
        numbers = [row for column in spread.columns.values() for row in _numbers(column)]
        # Measuring from a member makes a constant column exactly zero.
        offsets = [row - row[0] for row in numbers]
        centre = [row[0] + offset.mean() for row, offset in zip(numbers, offsets, strict=True)]
        sizes = [np.abs(offset).max() or 1.0 for offset in offsets]
        scale = [s * (offset / s).std() or 1.0 for offset, s in zip(offsets, sizes, strict=True)]
        return cls(positions, np.array([0.0, *centre]), np.array([1.0, *scale]))

    def matrix(self, sample: Sample) -> np.ndarray:
        """The standardised numbers, of shape (positions, rows)."""
        matrix = np.ones((len(self.centre), sample.n_rows))
        for name, positions in self.positions.items():
            for position, row in zip(positions, _numbers(sample.columns[name]), strict=True):
                np.subtract(row, self.centre[position], out=matrix[position])
        matrix /= self.scale[:, None]
        return matrix


def _numbers(column: Column) -> list[np.ndarray]:
    if column.states is None:
        return [column.values]
    return [(column.values == code).astype(float) for code in range(1, max(len(column.states), 2))]


@dataclass(frozen=True)
class Moments:
    """The Gram matrix of each experiment's rows, and how each jackknife replicate changes it.

    `gram` has shape (experiments, positions, positions), and `changes` a leading axis more.
    """

    encoding: Encoding
    gram: np.ndarray
    changes: np.ndarray
    replication: Replication

    @property
    def total(self) -> float:
        return float(self.gram[:, 0, 0].sum())

    @property
    def is_distribution(self) -> bool:
        return are_probabilities(self.total)

    @classmethod
    def of(
        cls,
        sample: Sample,
        replicated: bool,
        encoding: Encoding | None = None,
        n_regimes: int | None = None,
    ) -> Moments:
        encoding = encoding or Encoding.of(sample)
        width = len(encoding.centre)
        n_regimes = n_regimes or (1 if sample.regime is None else int(sample.regime.max()) + 1)
        jackknife = Jackknife.of(sample, most_groups(width, n_regimes)) if replicated else None
        gram = np.zeros((n_regimes, width, width))
        changes = np.zeros((jackknife.n_groups if jackknife else 0, *gram.shape))
        for start in range(0, sample.n_rows, step := _PIECE // width + 1):
            rows = slice(start, start + step)
            piece = sample.take(rows)
            whole = encoding.matrix(piece)
            for regime in range(n_regimes):
                matrix = whole if piece.regime is None else whole * (piece.regime == regime)
                weighted = matrix if piece.weights is None else matrix * piece.weights
                gram[regime] += weighted @ matrix.T
                if jackknife:
                    _add_by_group(
                        changes[:, regime], matrix, jackknife.groups[rows], jackknife.shifts[rows]
                    )
        return cls(encoding, gram, changes, jackknife.replication if jackknife else Replication(0))

    @classmethod
    def merged(cls, parts: Sequence[Moments]) -> Moments:
        """The moments of all the parts' rows, which share one encoding."""
        changes = np.concatenate([part.changes for part in parts])
        replication, count = parts[0].replication, min(len(changes), MOST_GROUPS)
        # Blocks of a series stay in order. Otherwise each group draws on every part, since the
        # parts of a sorted table are not alike.
        groups = np.arange(len(changes)) % max(count, 1)
        if replication.slow_dof is not None:
            groups = np.sort(groups)
            slow_dof = sum(part.replication.slow_dof or 0 for part in parts)
            replication = replace(replication, slow_dof=slow_dof)
        sums = np.zeros((count, *changes.shape[1:]))
        np.add.at(sums, groups, changes)
        gram = np.sum([part.gram for part in parts], axis=0)
        return cls(parts[0].encoding, gram, sums, replace(replication, dof=count - 1))


def most_groups(width: int, n_regimes: int = 1) -> int:
    return int(np.clip(_REPLICATE_NUMBERS // (n_regimes * width**2), _FEWEST_GROUPS, MOST_GROUPS))


def _add_by_group(
    sums: np.ndarray, matrix: np.ndarray, groups: np.ndarray, weights: np.ndarray
) -> None:
    order = np.argsort(groups, kind="stable")
    rows = matrix.T[order]
    weighted, ends = rows * weights[order, None], np.bincount(groups).cumsum()
    for group, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
        if end > start:
            sums[group] += weighted[start:end].T @ rows[start:end]
