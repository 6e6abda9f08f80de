"""Equation 9 as a chain of fitted mechanisms, to draw from and to evaluate."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from ...distributions.mechanisms.levels import Levels
from ...distributions.mechanisms.mechanism import Mechanism
from ...distributions.mechanisms.selection import fit, thinned
from ...errors import PositivityError
from ...graphs.formula import Conditional, Formula, Probability
from ...variables import Group, Name, labels
from ..plan import Plan

# Codes by slot. A variable has a slot for each time that the formulas draw it.
Values: TypeAlias = dict[int, np.ndarray]

MAX_FITTED_ROWS = 100_000
_SIMULATED_ROWS = 20_000


@dataclass(frozen=True)
class Observed:
    """Columns that depend on nothing, drawn as whole rows of the data."""

    slots: tuple[int, ...]
    codes: Sequence[np.ndarray]
    rows: np.ndarray
    row_slot: int


@dataclass(frozen=True)
class Fitted:
    """One column drawn from a mechanism, fitted to `rows` of the data or, if None, to draws.

    `to_data` carries the influence of the mechanism's rows to those of the data.
    """

    slot: int
    parents: tuple[int, ...]
    parent_names: Group
    mechanism: Mechanism
    rows: np.ndarray | None
    to_data: Callable[[np.ndarray], np.ndarray]


Step: TypeAlias = Observed | Fitted


def walk(
    steps: Iterable[Step], values: Values, shape: tuple[int, ...], seed: int
) -> tuple[Values, Any]:
    """Draw every slot that `values` lacks, and multiply the probabilities of those it has.

    The noise has `shape` and depends only on `seed`, so walks can share it.
    """
    values = dict(values)
    probability: Any = 1.0
    rng = np.random.default_rng(seed)
    for step in steps:
        if isinstance(step, Observed):
            # Taking every row before any comes twice lowers the error of an average.
            rounds, rest = divmod(math.prod(shape), len(step.rows))
            rows = np.r_[np.tile(step.rows, rounds), rng.choice(step.rows, rest, replace=False)]
            rng.shuffle(rows)
            values[step.row_slot] = rows = rows.reshape(shape)
            values.update(zip(step.slots, (codes[rows] for codes in step.codes), strict=True))
            continue
        uniforms = rng.random((2, *shape))
        parameters = step.mechanism.parameters([values[slot] for slot in step.parents])
        if step.slot in values:
            family = step.mechanism.family
            probability = probability * family.probability(parameters, values[step.slot])
        else:
            values[step.slot] = step.mechanism.family.draw(parameters, uniforms)
    return values, probability


def influence(steps: Iterable[Step], draws: Values, amounts: np.ndarray, n_rows: int) -> np.ndarray:
    """How much each row of the data moves a mean over `draws`, given its centred parts."""
    total = np.zeros(n_rows)
    for step in steps:
        if isinstance(step, Observed):
            total += np.bincount(draws[step.row_slot], amounts, n_rows)
        else:
            parents = [draws[slot] for slot in step.parents]
            total += step.to_data(step.mechanism.influence(parents, draws[step.slot], amounts))
    return total


def _scatter(rows: np.ndarray, n_rows: int, amounts: np.ndarray) -> np.ndarray:
    return np.bincount(rows, amounts, n_rows)


@dataclass
class Fitter:
    """Turns the formulas of a plan into steps, and fits each mechanism once."""

    plan: Plan
    levels: Mapping[Name, Levels]
    regime: np.ndarray | None
    is_serial: bool
    rng: np.random.Generator
    known: dict[Any, Mechanism]
    n_slots: int = 0
    # The steps behind each `Conditional`, with their draws.
    joints: list[tuple[list[Step], Values]] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.levels.values())).codes)

    def slot(self) -> int:
        self.n_slots += 1
        return self.n_slots

    def rows(self, term: Probability) -> np.ndarray:
        counted = self.plan.counts_for(term, self.regime)
        if counted is not None and not counted.any():
            raise PositivityError(f"no row shows {labels(term.outcomes)} in the needed experiment")
        return np.arange(self.n_rows) if counted is None else np.flatnonzero(counted)

    def mechanism(self, name: Name, parents: Group, rows: np.ndarray) -> Mechanism:
        key = name, parents, rows.tobytes()
        if key not in self.known:
            codes = {each: self.levels[each].codes[rows] for each in (name, *parents)}
            self.known[key] = self._fit(name, parents, codes, self.is_serial)
        return self.known[key]

    def ordered(self, names: Iterable[Name]) -> Group:
        """Names in one order, so that equal sets of parents share their mechanism."""
        wanted = set(names)
        return tuple(name for name in self.levels if name in wanted)

    def steps(self, formula: Formula, slots: dict[Name, int]) -> list[Step]:
        """The steps that draw a formula's outcomes, whose slots are added to `slots`."""
        inner = dict(slots)
        # A formula does not depend on a variable that is left free, so any observed value will do.
        free = tuple(name for name in formula.given if name not in slots)
        steps: list[Step] = [self._observed(free, np.arange(self.n_rows), inner)] if free else []
        if isinstance(formula, Probability):
            steps += self._term(formula, inner)
        elif isinstance(formula, Conditional):
            steps += self._conditional(formula, inner)
        else:
            for factor in formula.factors:
                steps += self.steps(factor, inner)
        slots.update({name: inner[name] for name in formula.outcomes})
        return steps

    def _fit(
        self, name: Name, parents: Group, codes: Mapping[Name, np.ndarray], is_serial: bool
    ) -> Mechanism:
        levels = [self.levels[parent] for parent in parents]
        return fit(
            self.levels[name], codes[name], levels, [codes[parent] for parent in parents], is_serial
        )

    def _observed(self, names: Group, rows: np.ndarray, slots: dict[Name, int]) -> Observed:
        slots.update({name: self.slot() for name in names})
        codes = [self.levels[name].codes for name in names]
        return Observed(tuple(slots[name] for name in names), codes, rows, self.slot())

    def _term(self, term: Probability, slots: dict[Name, int]) -> list[Step]:
        rows, n_rows = self.rows(term), self.n_rows
        if not term.given and set(term.outcomes).isdisjoint(self.plan.query.target):
            return [self._observed(term.outcomes, rows, slots)]
        rows = thinned(rows, MAX_FITTED_ROWS)
        return self._chain(
            term,
            slots,
            lambda name, parents: self.mechanism(name, parents, rows),
            rows,
            partial(_scatter, rows, n_rows),
        )

    def _conditional(self, formula: Conditional, slots: dict[Name, int]) -> list[Step]:
        """Mechanisms fitted to draws from the joint distribution."""
        drawn: dict[Name, int] = {}
        joint: list[Step] = [self._observed(formula.joint.given, np.arange(self.n_rows), drawn)]
        joint += self.steps(formula.joint, drawn)
        n_rows, seed = self.n_rows, int(self.rng.integers(2**63))
        draws = walk(joint, {}, (min(max(_SIMULATED_ROWS, 2 * n_rows), MAX_FITTED_ROWS),), seed)[0]
        self.joints.append((joint, draws))
        codes = {name: draws[slot] for name, slot in drawn.items()}
        return self._chain(
            formula,
            slots,
            lambda name, parents: self._fit(name, parents, codes, False),
            None,
            partial(influence, joint, draws, n_rows=n_rows),
        )

    def _chain(
        self,
        formula: Formula,
        slots: dict[Name, int],
        mechanism: Callable[[Name, Group], Mechanism],
        rows: np.ndarray | None,
        to_data: Callable[[np.ndarray], np.ndarray],
    ) -> list[Step]:
        steps: list[Step] = []
        for at, name in enumerate(formula.outcomes):
            names = self.ordered(formula.given + formula.outcomes[:at])
            parents = tuple(slots[parent] for parent in names)
            slots[name] = self.slot()
            steps.append(Fitted(slots[name], parents, names, mechanism(name, names), rows, to_data))
        return steps
