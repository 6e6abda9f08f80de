"""Reducing rows to sums of products, which is all that a linear estimator needs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..limits import require_memory
from ..variables import Name
from .sample import Column, Sample, are_probabilities

MOST_UNITS = 500
_MOST_NUMBERS = 4_000_000


@dataclass(frozen=True)
class Design:
    """How columns become standardised numbers. Position 0 holds the constant one.

    A discrete column takes one indicator for each state after its first.
    """

    positions: Mapping[Name, list[int]]
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, sample: Sample) -> Design:
        positions: dict[Name, list[int]] = {}
        width = 1
        for name, column in sample.columns.items():
            own = 1 if column.states is None else max(len(column.states) - 1, 1)
            positions[name] = list(range(width, width + own))
            width += own
        require_memory(
            4 * MOST_UNITS * width**2,
            f"a linear model of {width - 1} columns",
            "Use fewer variables, lags or states",
        )
        # A rough centre and scale are enough to keep the sums well conditioned.
        spread = sample.take(slice(None, None, sample.n_rows * width // _MOST_NUMBERS + 1))
        numbers = [row for column in spread.columns.values() for row in _numbers(column)]
        centre = np.array([0.0, *(row.mean() for row in numbers)])
        scale = np.array([1.0, *(row.std() or 1.0 for row in numbers)])
        return cls(positions, centre, scale)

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
    """Sums of products over units: rows, random groups of rows, or stretches of a series.

    `products` has shape (units, positions, positions). Resampling treats a unit as `sizes`
    observations. `regime` is each unit's experiment.
    """

    design: Design
    products: np.ndarray
    sizes: np.ndarray
    regime: np.ndarray | None = None
    is_serial: bool = False

    @property
    def total(self) -> float:
        return float(self.products[:, 0, 0].sum())

    @property
    def is_distribution(self) -> bool:
        return are_probabilities(self.total)

    @classmethod
    def of(cls, sample: Sample, n_units: int, design: Design | None = None) -> Moments:
        design = design or Design.of(sample)
        if sample.n_rows * len(design.centre) > _MOST_NUMBERS and (halves := _halves(sample)):
            share = max(n_units // 2, 1) if sample.is_serial else n_units
            return cls.merged([cls.of(half, share, design) for half in halves])
        matrix = design.matrix(sample)
        weights = np.ones(sample.n_rows) if sample.weights is None else sample.weights
        if sample.weights is not None:
            matrix *= np.sqrt(weights)
        units = _units(sample, n_units)
        products = np.array([(part := matrix[:, unit]) @ part.T for unit, _ in units])
        if sample.is_serial:
            return cls(design, products, np.ones(len(units)), is_serial=True)
        sizes = np.array([(part := weights[unit]) @ part / part.sum() for unit, _ in units])
        regime = None if sample.regime is None else np.array([number for _, number in units])
        return cls(design, products, sizes, regime)

    @classmethod
    def merged(cls, parts: Sequence[Moments]) -> Moments:
        """The moments of all the parts' rows, which share one design."""
        first = parts[0]
        products = np.concatenate([part.products for part in parts])
        sizes = np.concatenate([part.sizes for part in parts])
        if first.is_serial:
            return cls(first.design, products, sizes, is_serial=True)
        # Each unit draws on every part, since the parts of a sorted table are not alike.
        slots = np.arange(len(products)) % MOST_UNITS
        if first.regime is not None:
            slots += MOST_UNITS * np.concatenate([np.asarray(part.regime) for part in parts])
        used, unit = np.unique(slots, return_inverse=True)
        sums = np.zeros((len(used), *products.shape[1:]))
        np.add.at(sums, unit, products)
        sizes = np.bincount(unit, sizes * products[:, 0, 0]) / sums[:, 0, 0]
        return cls(first.design, sums, sizes, None if first.regime is None else used // MOST_UNITS)


def _halves(sample: Sample) -> tuple[Sample, ...]:
    """The sample in two, cut between blocks; nothing if it is a single block."""
    if sample.blocks is None:
        middle = sample.n_rows // 2
        return sample.take(slice(middle)), sample.take(slice(middle, None))
    if len(sample.blocks) == 1:
        return ()
    early, late = np.array_split(sample.blocks, 2)
    return sample.take(slice(late[0]), early), sample.take(slice(late[0], None), late - late[0])


def _units(sample: Sample, n_units: int) -> list[tuple[np.ndarray | slice, int]]:
    """The rows of each unit, and its experiment."""
    if sample.blocks is not None:
        starts = sample.blocks[:: -(-len(sample.blocks) // n_units)]
        return [(rows, 0) for rows in map(slice, starts, [*starts[1:], None])]
    if n_units == 1 and sample.regime is None:
        return [(slice(None), 0)]
    # Groups must be random: neighbouring rows of a sorted table are alike. They only summarise
    # the rows, so one fixed grouping serves every seed.
    groups = np.random.default_rng(0).permutation(np.arange(sample.n_rows) % n_units)
    if sample.regime is not None:
        groups += sample.regime.astype(np.intp) * n_units
    groups = groups.astype(np.min_scalar_type(groups.max()))
    order = np.argsort(groups, kind="stable")
    units = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    return [(rows, int(groups[rows[0]]) // n_units) for rows in units]
