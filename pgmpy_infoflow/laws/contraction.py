"""Sums of products of tables with named axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import TypeAlias

import numpy as np

from ..limits import require_memory
from ..variables import Name
from .elimination import Axes, Plan, plan_elimination

Factor: TypeAlias = tuple[Sequence[Name], np.ndarray]

# From this product of two tables' sizes, a matrix product repays the rearranging that it needs.
_MATRIX_PRODUCT_FROM = 20_000
# A step holds its result, both operands and a rearranged copy.
_COPIES = 4

Tables = list[np.ndarray]
# Takes the place of a table that is no longer needed.
_FREED = np.empty(0)


def contract(factors: Sequence[Factor], keep: Sequence[Name]) -> np.ndarray:
    """The product of `factors`, summed over every name but `keep`, with its axes in that order.

    A factor pairs the names of an array's axes with the array. A kept name that no factor has gets
    an axis of length 1. Work past the memory limit raises `TooLargeError` before it starts.
    """
    return Contraction(factors, keep).evaluate()


class Contraction:
    """A planned sum of products; see `contract`. A `quick` plan is the first one found."""

    def __init__(
        self, factors: Sequence[Factor], keep: Sequence[Name], quick: bool = False
    ) -> None:
        self._factors = factors
        self._numbers: dict[Name, int] = {}
        self._sizes: list[float] = []
        self._tables: Tables = []
        numbers, scopes = self._numbers, []
        for names, values in factors or [((), np.ones(()))]:
            scope = []
            for name, size in zip(names, values.shape, strict=True):
                # Axes of length 1 are dropped, so tables that fit in memory fit NumPy's 52 labels.
                if size != 1:
                    if name not in numbers:
                        numbers[name] = len(numbers)
                        self._sizes.append(float(size))
                    scope.append(numbers[name])
            scopes.append(tuple(scope))
            self._tables.append(values.squeeze())
        self._keep = self._axes(keep)
        self._shape = [int(self._sizes[numbers[name]]) if name in numbers else 1 for name in keep]
        self.plan: Plan = plan_elimination(scopes, self._sizes, self._keep, quick)

    def evaluate(self) -> np.ndarray:
        _require_memory(_COPIES * self.plan.largest)
        return self._arranged(self._forward(_product, keep_steps=False)[-1])

    def evaluate_scaled(self) -> np.ndarray:
        """The answer times a constant, found in logarithms: slower, but nothing underflows."""
        _require_memory(_COPIES * self.plan.work)
        with np.errstate(divide="ignore"):
            logs = [np.log(table) for table in self._tables]
        answer = self._forward(_log_product, keep_steps=False, tables=logs)[-1]
        answer = _log_product(answer, self.plan.axes[-1], np.zeros(()), (), self._keep)
        return np.exp(answer - answer.max(initial=np.finfo(float).min)).reshape(self._shape)

    def without_each(self, *, put_back: bool = False) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """The answer, and by position the sum without each factor, with its first axis kept too.

        That axis leads, and the kept names follow as one flat axis. With `put_back` the factor is
        in the sum after all. One pass back through the plan serves every factor, but for those
        whose first axis has length 1 or is kept already.
        """
        steps, axes, keep = self.plan.steps, self.plan.axes, self._keep
        n_given, n_kept = len(self._tables), prod(self._shape)
        _require_memory(self.plan.stored + _COPIES * self.plan.largest * n_kept)
        tables = self._forward(_product, keep_steps=True)
        # Each entry is the product of everything outside one table, as seen from that table.
        pending = [(len(axes) - 1, np.ones([int(self._sizes[axis]) for axis in keep]), keep)]
        found = {}
        while pending:
            table, outside, outside_axes = pending.pop()
            first, second = steps[table - n_given]
            for this, other in (first, second), (second, first):
                is_given = this < n_given
                own = axes[this][:1] if is_given and not put_back else axes[this]
                there = outside_axes + axes[other]
                wanted = (*[axis for axis in own if axis in there and axis not in keep], *keep)
                seen = _product(outside, outside_axes, tables[other], axes[other], wanted)
                if not is_given:
                    pending.append((this, seen, wanted))
                elif len(self._factors[this][1]) > 1 and own[0] not in keep:
                    if put_back:
                        seen = _product(seen, wanted, tables[this], own, own[:1] + keep)
                    found[this] = seen.reshape(-1, n_kept)
        return self._arranged(tables[-1]), found

    def _arranged(self, last: np.ndarray) -> np.ndarray:
        label = self.plan.axes[-1].index
        return np.einsum(last, [*range(last.ndim)], [*map(label, self._keep)]).reshape(self._shape)

    def _axes(self, names: Sequence[Name]) -> Axes:
        return tuple([self._numbers[name] for name in names if name in self._numbers])

    def _forward(
        self, product: Callable[..., np.ndarray], keep_steps: bool, tables: Tables | None = None
    ) -> Tables:
        tables, axes = list(tables or self._tables), self.plan.axes
        for first, second in self.plan.steps:
            made = axes[len(tables)]
            tables.append(product(tables[first], axes[first], tables[second], axes[second], made))
            if not keep_steps:
                tables[first] = tables[second] = _FREED
        return tables


def _require_memory(n_numbers: float) -> None:
    require_memory(n_numbers, "this sum over states", "Ask about fewer or closer variables")


def _product(
    first: np.ndarray, first_axes: Axes, second: np.ndarray, second_axes: Axes, kept: Axes
) -> np.ndarray:
    """The product of two tables, summed over the axes that are not `kept`."""
    every = first_axes + second_axes
    if first.size * second.size >= _MATRIX_PRODUCT_FROM:
        summed = [axis for axis in first_axes if axis in second_axes and axis not in kept]
        if summed:
            return _matrix_product(first, first_axes, second, second_axes, kept, summed)
        every = tuple(dict.fromkeys(every))
    label = every.index
    labels = [*map(label, kept)]
    return np.einsum(first, [*range(first.ndim)], second, [*map(label, second_axes)], labels)


def _matrix_product(
    first: np.ndarray,
    first_axes: Axes,
    second: np.ndarray,
    second_axes: Axes,
    kept: Axes,
    summed: list[int],
) -> np.ndarray:
    sizes = dict(zip(first_axes + second_axes, first.shape + second.shape, strict=True))
    shared = [axis for axis in first_axes if axis in second_axes and axis in kept]
    left = [axis for axis in first_axes if axis not in second_axes and axis in kept]
    right = [axis for axis in second_axes if axis not in first_axes and axis in kept]

    def stacked(table: np.ndarray, axes: Axes, *groups: list[int]) -> np.ndarray:
        order = [axes.index(axis) for group in groups for axis in group]
        shape = [prod(map(sizes.__getitem__, group)) for group in groups]
        return np.einsum(table, [*range(table.ndim)], order).reshape(shape)

    matrices = stacked(first, first_axes, shared, left, summed)
    matrices = matrices @ stacked(second, second_axes, shared, summed, right)
    made = shared + left + right
    return matrices.reshape([sizes[axis] for axis in made]).transpose([*map(made.index, kept)])


def _log_product(
    first: np.ndarray, first_axes: Axes, second: np.ndarray, second_axes: Axes, kept: Axes
) -> np.ndarray:
    """`_product` for the logarithms of tables."""
    every = tuple(dict.fromkeys(kept + first_axes + second_axes))

    def aligned(table: np.ndarray, axes: Axes) -> np.ndarray:
        places = [every.index(axis) for axis in axes]
        padded = np.reshape(table, np.shape(table) + (1,) * (len(every) - len(axes)))
        return np.moveaxis(padded, range(len(axes)), places)

    total = aligned(first, first_axes) + aligned(second, second_axes)
    return np.logaddexp.reduce(total.reshape(*total.shape[: len(kept)], -1), axis=-1)
