"""Evaluating formulas on tables of counts, many resamples at once."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from ...design.counts import Cells, compact, joint_codes, tally
from ...graphs.formula import Conditional, Formula, Probability, Sum
from ...laws.contraction import contract
from ...laws.table import normalised
from ...limits import require_memory
from ...queries import Query
from ...variables import Group, Name, labels, require_state, without

# For each term, an array of shape (resamples, other givens, given sources, outcomes).
Tables: TypeAlias = dict[Probability, np.ndarray]

_RESAMPLE = "\0resample"
# Evaluating a law holds about this many arrays of its size at once.
_WORKING_COPIES = 6
# Enough gaps to find a few heavy ones for an error message.
_MOST_GAPS_TRIED = 200


class CountTables:
    """The layout of a formula's terms over the cells of a sample.

    Parameters
    ----------
    named
        The variables of the question; the terms' other variables are summed out.
    source
        The variables that a neutral fill pools over.
    regimes
        For each term, the experiments that count for it; empty if all rows count.
    """

    def __init__(
        self,
        cells: Cells,
        terms: Iterable[Probability],
        named: Group,
        source: Group = (),
        regimes: Mapping[Probability, tuple[int, ...]] | None = None,
    ) -> None:
        self.cells, self._source, terms = cells, source, tuple(terms)
        self._members = _bundles(terms, named)
        self._codes = {axis: self._axis_codes(axis) for axis in self._members}
        self._axes = {term: self._given_axes(term) + self._present(term.outcomes) for term in terms}
        sizes = {axes: math.prod(self._shape(axes)) for axes in [*self._axes.values(), named]}
        largest = max(sizes, key=sizes.__getitem__)
        self.size = sizes[largest]
        table = f"the table of {labels(name for axis in largest for name in self._members[axis])}"
        require_memory(_WORKING_COPIES * self.size, table, "Use fewer variables or states")
        self.positions = {
            term: joint_codes([self._codes[axis] for axis in axes], len(cells.counts))[0]
            for term, axes in self._axes.items()
        }
        self._counted = {
            term: np.isin(cells.regime, usable)
            for term, usable in (regimes or {}).items()
            if cells.regime is not None
        }

    def _axis_codes(self, axis: Name) -> tuple[np.ndarray, int]:
        codes = self.cells.joint_codes(self._members[axis])
        return compact(codes[0]) if len(self._members[axis]) > 1 else codes

    def _present(self, names: Iterable[Name]) -> Group:
        return tuple(name for name in names if name in self._members)

    def _given_axes(self, term: Probability) -> Group:
        sources = tuple(name for name in self._source if name in term.given)
        return self._present(without(term.given, sources)) + sources

    def _shape(self, axes: Iterable[Name]) -> tuple[int, ...]:
        return tuple(self._codes[axis][1] for axis in axes)

    def _layout(self, term: Probability) -> tuple[int, int, int]:
        """The numbers of configurations of the other givens, the sources and the outcomes."""
        sources = [name for name in term.given if name in self._source]
        others = self._present(without(term.given, sources))
        outcomes = self._present(term.outcomes)
        first, second, third = (math.prod(self._shape(g)) for g in (others, sources, outcomes))
        return first, second, third

    def count(self, counts: np.ndarray) -> Tables:
        """Each term's counts, of shape (resamples, others, sources, outcomes), from cell counts."""
        tables = {}
        for term, positions in self.positions.items():
            layout = self._layout(term)
            weights = counts * self._counted[term] if term in self._counted else counts
            tables[term] = tally(positions, math.prod(layout), weights).reshape(-1, *layout)
        return tables

    def evaluate(
        self,
        formula: Formula,
        probabilities: Tables,
        groups: Sequence[Group],
        fixed: Mapping[Name, Hashable],
        through_gaps: bool = False,
    ) -> np.ndarray:
        """A formula's values, with an axis for the resamples and one for each group of names.

        Mass that meets a gap is lost. With `through_gaps`, what any fill would pass on is kept.
        """
        names, values = (self._certain if through_gaps else self._factor)(formula, probabilities)
        picks = [
            self.state_code(name, fixed[name]) if name in fixed else slice(None) for name in names
        ]
        order = [_RESAMPLE, *(name for group in groups for name in group)]
        names, whole = without(names, fixed), values[tuple(picks)]
        if list(names) != order:
            whole = contract([(names, whole)], order)
            whole = np.broadcast_to(whole, (len(whole), *self._shape(order[1:])))
        return whole.reshape(-1, *(math.prod(self._shape(group)) for group in groups))

    def spread(self, term: Probability, query: Query, values: np.ndarray) -> np.ndarray:
        """Values of shape (condition, source, target), in the layout of the query's tested term."""
        names = query.averaged + query.source + query.target
        axes = self._axes[term]
        factor = names, values.reshape(self._shape(names))
        unread = math.prod(self._shape(without(names, axes)))
        spread = np.broadcast_to(contract([factor], axes) / unread, self._shape(axes))
        return spread.reshape(self._layout(term))

    def state_code(self, name: Name, state: Hashable) -> int:
        return require_state(name, state, self.cells.states[name])

    def _factor(self, formula: Formula, probabilities: Tables) -> tuple[Group, np.ndarray]:
        if isinstance(formula, Probability):
            axes = self._axes[formula]
            return (_RESAMPLE, *axes), probabilities[formula].reshape(-1, *self._shape(axes))
        if isinstance(formula, Conditional):
            names, joint = self._factor(formula.joint, probabilities)
            own, every = _axes(names, formula.outcomes), _axes(names, formula.joint.outcomes)
            # Mass lost to gaps might all belong here, so this is what is known for certain.
            lost = np.maximum(1 - joint.sum(axis=every, keepdims=True) - 1e-14, 0.0)
            return names, joint / np.maximum(joint.sum(axis=own, keepdims=True) + lost, 1e-300)
        names = (_RESAMPLE, *self._present(formula.given + formula.outcomes))
        return names, contract([self._factor(f, probabilities) for f in formula.factors], names)

    def _certain(self, formula: Formula, probabilities: Tables) -> tuple[Group, np.ndarray]:
        """Sum from the last factor back, sending each gap's mass to its least favourable state."""
        if not isinstance(formula, Sum):
            return self._factor(formula, probabilities)
        later: tuple[Group, np.ndarray] = (_RESAMPLE,), np.ones(1)
        for factor in reversed(formula.factors):
            own = self._certain(factor, probabilities)
            summed = set(factor.outcomes) & set(formula.over)
            names = without(own[0] + later[0], summed)
            values = contract([own, later], names)
            if summed == set(factor.outcomes):
                lost = without(own[0], summed), np.maximum(1 - own[1].sum(_axes(own[0], summed)), 0)
                least = without(later[0], summed), later[1].min(_axes(later[0], summed))
                values = values + contract([lost, least], names)
            later = names, values
        return later

    def gaps(self, counts: Tables) -> list[tuple[Probability, int]]:
        """Some unseen conditions, each as a term and a row of its flattened table."""
        most = min(_MOST_GAPS_TRIED, 2_000_000 // self.size + 1)
        unseen = {
            term: np.flatnonzero(table[0].sum(axis=-1) == 0) for term, table in counts.items()
        }
        return [
            (term, int(row))
            for term, rows in unseen.items()
            for row in rows[:: len(rows) // most + 1]
        ]

    def condition_at(self, term: Probability, row: int) -> dict[Name, Hashable]:
        """The states of a term's given variables at one row of its flattened table."""
        axes = self._given_axes(term)
        states: dict[Name, Hashable] = {}
        for axis, code in zip(axes, np.unravel_index(row, self._shape(axes)), strict=True):
            if len(self._members[axis]) == 1:
                states[axis] = self.cells.states[axis][code]
            else:
                cell = int(np.argmax(self._codes[axis][0] == code))
                states |= self.cells.configuration(cell, self._members[axis])
        return {name: states[name] for name in term.given}


def known_probabilities(counts: Tables) -> Tables:
    """Relative frequencies. An unseen condition has no mass at all."""
    return {term: normalised(table, -1) for term, table in counts.items()}


def filled_probabilities(counts: Tables) -> Tables:
    """Relative frequencies, with each unseen condition filled as if the source did not matter."""
    filled = known_probabilities(counts)
    for term, table in counts.items():
        for pooled in ((2,), (1, 2)):
            unseen = ~filled[term].any(axis=-1, keepdims=True)
            if not unseen.any():
                break
            filled[term] += unseen * normalised(table.sum(axis=pooled, keepdims=True), -1)
    return filled


def with_prior(counts: Tables, rng: np.random.Generator) -> Tables:
    """The counts with a random draw of their prior counts added."""
    return {term: table + rng.standard_gamma(prior_counts(table)) for term, table in counts.items()}


def prior_counts(table: np.ndarray) -> np.ndarray:
    """Two observations shared by the outcomes of each seen condition (Agresti and Caffo 2000)."""
    seen = np.broadcast_to(table.any(axis=-1, keepdims=True), table.shape)
    return 2 / max(table.shape[-1], 2) * seen


def _axes(names: Group, chosen: Collection[Name]) -> tuple[int, ...]:
    return tuple(axis for axis, name in enumerate(names) if name in chosen)


def _bundles(terms: Sequence[Probability], named: Group) -> dict[Name, Group]:
    """The axes, each with its variables.

    Summed variables that always appear together share an axis, which holds only the
    configurations that occur. That keeps a large adjustment set small.
    """
    mentioned = [name for term in terms for name in term.given + term.outcomes]
    together: dict[object, list[Name]] = {}
    for name in without(mentioned, named):
        roles = tuple((name in term.given, name in term.outcomes) for term in terms)
        together.setdefault(roles, []).append(name)
    return {name: (name,) for name in named} | {group[0]: (*group,) for group in together.values()}
