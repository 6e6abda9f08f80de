"""Rows of data, ready for an estimator."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..variables import Name


@dataclass(frozen=True)
class Column:
    """One variable: unsigned codes into `states`, or floats if `states` is None.

    `missing` marks the rows whose value means nothing. `treatment` tells the user how the column
    was read. `scale` is the standard deviation to standardise by, if not that of `values`.
    """

    values: np.ndarray
    states: tuple[Hashable, ...] | None = None
    missing: np.ndarray | None = None
    treatment: str = "continuous"
    scale: float | None = None

    @property
    def is_discrete(self) -> bool:
        return self.states is not None

    def take(self, rows: np.ndarray | slice) -> Column:
        missing = None if self.missing is None else self.missing[rows]
        return replace(self, values=self.values[rows], missing=missing)


@dataclass(frozen=True)
class Sample:
    """Complete rows of the columns that one query needs.

    Attributes
    ----------
    weights
        How many observations each row stands for; one each if None.
    regime
        For each row, the number of the experiment that it comes from.
    blocks
        None if the rows are independent. Otherwise the rows are in time order, and this holds the
        first row of each stretch that has to be resampled whole.
    """

    columns: Mapping[Name, Column]
    weights: np.ndarray | None = None
    regime: np.ndarray | None = None
    blocks: np.ndarray | None = None

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.columns.values())).values)

    @cached_property
    def total(self) -> float:
        """The number of observations."""
        return self.n_rows if self.weights is None else float(self.weights.sum())

    def take(self, rows: slice, blocks: np.ndarray | None = None) -> Sample:
        """Some of the rows, with blocks of their own."""
        weights, regime = (None if a is None else a[rows] for a in (self.weights, self.regime))
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Sample(columns, weights, regime, blocks)

    @property
    def is_serial(self) -> bool:
        return self.blocks is not None

    @property
    def is_distribution(self) -> bool:
        return self.weights is not None and are_probabilities(self.total)


def are_probabilities(total_weight: float) -> bool:
    """Whether weights sum to one, give or take rounding, and so carry no sample size."""
    return total_weight < 1.05
