"""A DataFrame whose columns are encoded when a query first needs them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..variables import Name, label, require_known
from .columns import Bins, binned, encode, is_numeric
from .sample import Column

_KINDS = ("discrete", "continuous")


@dataclass(frozen=True)
class Typing:
    """How columns are treated: the user's arguments, and what the estimator needs of them.

    `numbers` is the kind that numbers are taken as, or None to go by their values.
    """

    estimator: str = "auto"
    bins: Bins | Mapping[Name, Bins] | None = None
    types: Mapping[Name, str] = field(default_factory=dict)
    numbers: str | None = None
    is_ranked: bool = False

    @property
    def arguments(self) -> dict[str, object]:
        return {"estimator": self.estimator, "bins": self.bins, "types": self.types}

    def check(self, columns: pd.Index) -> None:
        if columns.has_duplicates:
            name = columns[columns.duplicated()][0]
            raise InfoFlowError(f"the data have more than one column named {label(name)}")
        require_known([*self.types, *self.column_bins], columns, "a column of the data")
        for name, kind in self.types.items():
            if kind not in _KINDS:
                raise InfoFlowError(
                    f"the type of {label(name)} must be 'discrete' or 'continuous', not {kind!r}"
                )
        if self.bins is not None and self.is_linear:
            raise InfoFlowError(f"bins make columns discrete, so they cannot be {self.estimator}")

    @property
    def is_linear(self) -> bool:
        """Whether every number is a measurement that acts through a line."""
        return self.numbers == "continuous"

    @property
    def is_all_states(self) -> bool:
        """Whether every column has to be discrete."""
        return self.numbers == "discrete"

    @property
    def column_bins(self) -> Mapping[Name, Bins]:
        return self.bins if isinstance(self.bins, Mapping) else {}


class TypedFrame:
    """The columns of a DataFrame, with their rows in `order` if that is given."""

    def __init__(
        self,
        data: pd.DataFrame,
        typing: Typing,
        weights: np.ndarray | None = None,
        order: np.ndarray | None = None,
    ) -> None:
        if not len(data):
            raise InfoFlowError("the data have no rows")
        self.data, self.weights = data.copy(deep=False), weights
        self._typing, self._order = typing, order
        self._columns: dict[Name, Column] = {}

    def column(self, name: Name) -> Column:
        if name not in self._columns:
            require_known([name], self.data.columns, "a column of the data")
            self._columns[name] = self._ordered(self._encoded(name))
        return self._columns[name]

    def numbers(self, name: Name) -> np.ndarray:
        """A column as floats, with NaN where missing. Two labels become 0 and 1."""
        require_known([name], self.data.columns, "a column of the data")
        values = self.data[name]
        if is_numeric(name, values):
            return self._ordered(encode(name, values, "continuous", len(values))).values
        column = self.column(name)
        states = column.states or ()
        are_numbers = all(isinstance(state, (int, float)) for state in states)
        if len(states) > 2 and not are_numbers:
            raise InfoFlowError(
                f"{label(name)} holds {len(states)} labels, where numbers are needed"
            )
        numbers = np.array(states if are_numbers else range(2), float)[column.values]
        return numbers if column.missing is None else np.where(column.missing, np.nan, numbers)

    def _ordered(self, column: Column) -> Column:
        return column if self._order is None else column.take(self._order)

    def _encoded(self, name: Name) -> Column:
        typing, values = self._typing, self.data[name]
        if name in typing.column_bins:
            return binned(name, values, typing.column_bins[name], self.weights)
        kind = typing.types.get(name)
        if kind is None and typing.is_linear and is_numeric(name, values):
            kind = "continuous"
        if kind is None and typing.is_all_states and typing.bins is None:
            kind = "discrete"
        total = len(values) if self.weights is None else self.weights.sum()
        column = encode(name, values, kind, total)
        if column.is_discrete:
            return column
        if typing.bins is not None and not isinstance(typing.bins, Mapping) and kind is None:
            return binned(name, values, typing.bins, self.weights)
        if typing.is_all_states:
            raise InfoFlowError(f"{label(name)} is continuous; give it bins to count it")
        return replace(column, treatment="ranks") if typing.is_ranked else column
