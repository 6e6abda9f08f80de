"""A plan with a mechanism fitted to each of its terms, and what can be read from them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...distributions.mechanisms.levels import Levels
from ...distributions.mechanisms.mechanism import Mechanism
from ...distributions.mechanisms.selection import coarse_merit, thinned
from ...distributions.sample import Sample
from ...graphs.formula import Probability
from ...queries import Options
from ...variables import Group, Name, without
from ..plan import Plan
from .integration import Intervention, Points, cut_edge_bits
from .overlap import is_out_of_range, survey
from .simulation import MAX_FITTED_ROWS, Fitted, Fitter

_POINTS_A_ROW = 6
_FEWEST_POINTS, _MOST_POINTS = 1 << 13, 1 << 19


@dataclass(frozen=True)
class Gaps:
    """The share of draws with no rows near them, the bits that are in doubt, and examples."""

    share: float = 0.0
    bits: float = 0.0
    examples: tuple[Mapping[Name, object], ...] = ()


@dataclass
class FittedPlan:
    """Each part is fitted when it is first needed."""

    plan: Plan
    sample: Sample
    options: Options
    rng: np.random.Generator
    known: dict[Any, Mechanism] = field(default_factory=dict)

    @cached_property
    def _asked(self) -> dict[Name, Any]:
        """The fixed states, as they would stand in their columns."""
        asked: dict[Name, Any] = dict(self.plan.query.fixed)
        for name, state in asked.items():
            states = self.sample.columns[name].states
            asked[name] = float(state) if states is None else states.index(state)
        return asked

    @cached_property
    def levels(self) -> dict[Name, Levels]:
        names = sorted(self.plan.variables, key=repr)
        return {n: Levels.of(self.sample.columns[n], self._asked.get(n)) for n in names}

    @cached_property
    def _fixed(self) -> dict[Name, int]:
        return {n: int(np.searchsorted(self.levels[n].values, v)) for n, v in self._asked.items()}

    @cached_property
    def fitter(self) -> Fitter:
        return Fitter(
            self.plan, self.levels, self.sample.regime, self.sample.is_serial, self.rng, self.known
        )

    @cached_property
    def intervention(self) -> Intervention:
        return Intervention.of(self.fitter, self._fixed)

    @cached_property
    def points(self) -> Points:
        wanted = min(max(_POINTS_A_ROW * self.sample.n_rows, _FEWEST_POINTS), _MOST_POINTS)
        return self.intervention.points(wanted, self.rng, self.options.n_jobs)

    @property
    def bits(self) -> float:
        return max(float(self.points.bits.mean()), 0.0)

    def drawn(self, name: Name) -> np.ndarray:
        """The values of one of the query's variables at `points`."""
        return self.levels[name].values[self.points.draws[self.intervention.slots[name]]]

    def local(self, seed: int) -> np.ndarray:
        """The pointwise information of each row; NaN for those at other than the fixed states."""
        query = self.plan.query
        rows = self._at_fixed_states(np.arange(self.sample.n_rows), query.condition)
        codes = {
            name: self.levels[name].codes[rows] for name in without(query.variables, query.fixed)
        }
        local = np.full(self.sample.n_rows, np.nan)
        local[rows] = self.intervention.local(codes, seed) if len(rows) else ()
        return local

    def in_simpler_direction(self) -> FittedPlan:
        """Plain information is symmetric, but B = A squared is easier to fit than its inverse."""
        query = self.plan.query
        plan = Plan.observational(replace(query, source=query.target, target=query.source))
        other = replace(self, plan=replace(plan, regimes=dict.fromkeys(plan.terms, self._regimes)))
        return max(self, other, key=FittedPlan._merit)

    @property
    def _regimes(self) -> tuple[int, ...]:
        return next(iter(self.plan.regimes.values()), ())

    def _merit(self) -> float:
        query = self.plan.query
        rows = thinned(self.fitter.rows(self.plan.terms[-1]), MAX_FITTED_ROWS)
        chain = self.chain(query.source + query.target, query.condition, rows)
        return sum(map(coarse_merit, chain))

    def rows_at_fixed_states(self, term: Probability) -> np.ndarray:
        """The rows that count for a term and show the query's fixed discrete states."""
        return self._at_fixed_states(self.fitter.rows(term), term.given)

    def _at_fixed_states(self, rows: np.ndarray, names: Group) -> np.ndarray:
        for name in names:
            if name in self._fixed and self.levels[name].is_discrete:
                rows = rows[self.levels[name].codes[rows] == self._fixed[name]]
        return rows

    def unseen_states(self) -> dict[Name, object]:
        """The fixed states that are far from every row."""
        fixed = self.plan.query.fixed
        return {n: fixed[n] for n in fixed if is_out_of_range(self.levels[n], self._fixed[n])}

    def gaps(self) -> Gaps:
        found = survey(self.fitter, self.intervention.steps, self.points.draws)
        share, examples = float(found.unsupported.mean()), found.examples
        bits = float(np.mean(np.abs(self.points.bits[found.checked]) * found.doubtful))
        for steps, draws in self.fitter.joints:
            found = survey(self.fitter, steps, draws)
            share += float(found.unsupported.mean())
            bits += float(found.doubtful.mean()) * self.bits
            examples += found.examples
        states = ({n: self._state(n, code) for n, code in each.items()} for each in examples)
        return Gaps(min(share, 1.0), bits, tuple(states))

    def _state(self, name: Name, code: int) -> object:
        value, states = self.levels[name].values[code], self.sample.columns[name].states
        return float(f"{value:.4g}") if states is None else states[int(value)]

    def resolution(self, names: Group) -> float:
        """The most bits that the rows can show in these columns."""
        return sum(math.log2(len(self.levels[name].values)) for name in names)

    @cached_property
    def carriers(self) -> list[tuple[Fitted, set[int]]]:
        """The steps that the source reaches, each with the parents through which it does."""
        reached, carriers = set(self.intervention.source_slots), []
        for step in self.intervention.target:
            if isinstance(step, Fitted) and reached.intersection(step.parents):
                carriers.append((step, {at for at, s in enumerate(step.parents) if s in reached}))
                reached.add(step.slot)
        return carriers

    def chain(self, names: Group, given: Group, rows: np.ndarray) -> list[Mechanism]:
        """A mechanism for each name, given `given` and the names before it."""
        return [
            self.fitter.mechanism(name, self.fitter.ordered(given + names[:at]), rows)
            for at, name in enumerate(names)
        ]

    def causal_strength(self) -> float:
        """The divergence of the plan's one mechanism from itself fed a shuffled source."""
        assert isinstance(self.plan.target, Probability)
        rows = thinned(self.fitter.rows(self.plan.target), MAX_FITTED_ROWS)
        (source,), (target,) = self.plan.query.source, self.plan.query.target
        parents = self.fitter.ordered(self.plan.target.given)
        mechanism = self.fitter.mechanism(target, parents, rows)
        return cut_edge_bits(mechanism, parents.index(source), self.rng)
