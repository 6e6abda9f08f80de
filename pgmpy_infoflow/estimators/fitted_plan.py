"""A plan with a mechanism fitted to each of its terms, and what can be read from them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..distributions.levels import Levels
from ..distributions.mechanism import Mechanism, Term
from ..distributions.neighbours import coordinates, local_information
from ..distributions.sample import Column, Sample
from ..graphs.formula import Probability
from ..queries import Options
from ..uncertainty.asymptotic import ErrorModel
from ..uncertainty.residuals import residual_p_value
from ..variables import Group, Name, without
from .integration import Intervention, Points, cut_edge_bits
from .overlap import is_out_of_range, unsupported_draws
from .plan import Plan
from .simulation import Fitted, Fitter, influence, walk

_POINTS_A_ROW = 6
_FEWEST_POINTS, _MOST_POINTS = 1 << 13, 1 << 19
_CHECKED_ROWS = 5000
_IMITATIONS = 2


@dataclass(frozen=True)
class Gaps:
    """The share of draws with no rows near them, the bits that they carry, and examples."""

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
        columns = self.sample.columns
        return {n: Levels.of(columns[n], self._asked.get(n)) for n in self.plan.variables}

    @cached_property
    def _fixed(self) -> dict[Name, int]:
        return {n: int(np.searchsorted(self.levels[n].values, v)) for n, v in self._asked.items()}

    @cached_property
    def fitter(self) -> Fitter:
        return Fitter(self.plan, self.levels, self.sample.regime, self.rng)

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
        return self.intervention.local({n: self.levels[n].codes for n in self.levels}, seed)

    def rows_at_fixed_states(self, term: Probability) -> np.ndarray:
        """The rows that count for a term and show the query's fixed discrete states."""
        rows = self.fitter.rows(term)
        for name in term.given:
            if name in self._fixed and self.levels[name].is_discrete:
                rows = rows[self.levels[name].codes[rows] == self._fixed[name]]
        return rows

    def unseen_states(self) -> dict[Name, object]:
        """The fixed states that are far from every row."""
        fixed = self.plan.query.fixed
        return {n: fixed[n] for n in fixed if is_out_of_range(self.levels[n], self._fixed[n])}

    def gaps(self) -> Gaps:
        checked, lacking, examples = unsupported_draws(
            self.fitter, self.intervention.steps, self.points.draws
        )
        share = float(lacking.mean())
        bits = abs(float(np.mean(self.points.bits[checked] * lacking)))
        for steps, draws in self.fitter.joints:
            _, lacking, more = unsupported_draws(self.fitter, steps, draws)
            share, bits = share + float(lacking.mean()), bits + float(lacking.mean()) * self.bits
            examples += more
        states = ({n: self._state(n, code) for n, code in each.items()} for each in examples)
        return Gaps(min(share, 1.0), bits, tuple(states))

    def _state(self, name: Name, code: int) -> object:
        value, states = self.levels[name].values[code], self.sample.columns[name].states
        return float(f"{value:.4g}") if states is None else states[int(value)]

    def resolution(self, names: Group) -> float:
        """The most bits that the rows can show in these columns."""
        return sum(math.log2(len(self.levels[name].values)) for name in names)

    @cached_property
    def carriers(self) -> list[tuple[Fitted, list[Term]]]:
        """The steps that the source reaches, each with the terms through which it does."""
        reached, carriers = set(self.intervention.source_slots), []
        for step in self.intervention.target:
            if isinstance(step, Fitted) and reached.intersection(step.parents):
                terms = [
                    term
                    for term in step.mechanism.terms
                    if any(step.parents[parent] in reached for parent, _ in term.product)
                ]
                reached.add(step.slot)
                carriers.append((step, terms))
        return carriers

    def error(self) -> ErrorModel:
        points, n_rows = self.points, self.sample.n_rows
        amounts = (points.bits - points.bits.mean()) / len(points.bits)
        moves = influence(self.intervention.steps, points.draws, amounts, n_rows)
        final = [each for each in self.carriers if each[0].slot in self.intervention.target_slots]
        n_terms = sum(len(terms) for _, terms in final)
        for step, _ in final:
            n_fitted = min(len(step.mechanism.codes), self.sample.n_rows)
            n_rows = min(
                n_rows, max(n_fitted - len(step.mechanism.terms) // step.mechanism.n_parameters, 1)
            )
        return ErrorModel.of(
            self.bits, moves, self.sample.blocks, n_terms, n_rows, points.error_variance
        )

    def p_value(self, term: Probability, n_resamples: int) -> float:
        """The test of "the source drops out of `term`"."""
        rows = self.rows_at_fixed_states(term)
        sources = tuple(name for name in self.plan.query.source if name in term.given)
        if not sources or not len(rows):
            return 1.0
        blocks = self.sample.blocks
        if blocks is not None:
            blocks = np.unique(np.searchsorted(rows, blocks) % len(rows))
        strata = without(term.given, sources)
        sides = (self._chain(names, strata, rows) for names in (sources, term.outcomes))
        return residual_p_value(*sides, blocks, n_resamples, self.rng)

    def _chain(self, names: Group, given: Group, rows: np.ndarray) -> list[Mechanism]:
        return [
            self.fitter.mechanism(name, self.fitter.ordered(given + names[:at]), rows)
            for at, name in enumerate(names)
        ]

    def missed(self, term: Probability) -> tuple[float, float]:
        """The bits about a term's outcomes that its mechanisms miss, and their standard error.

        Nearest neighbours measure the rows, and imitations of them drawn from the mechanisms. The
        estimator's own bias is the same in both, so it cancels.
        """
        slots = {name: self.fitter.slot() for name in term.given}
        rows = self.fitter.rows(term)
        rows = rows[:: -(-len(rows) // _CHECKED_ROWS)]
        real = {slots[name]: self.levels[name].codes[rows] for name in term.given}
        steps = self.fitter.steps(term, slots)
        seeds = self.rng.integers(2**63, size=_IMITATIONS)
        tables = [real | {slots[name]: self.levels[name].codes[rows] for name in term.outcomes}]
        tables += [walk(steps, real, rows.shape, int(seed))[0] for seed in seeds]

        def placed(names: Group, table: Mapping[int, np.ndarray]) -> np.ndarray:
            columns = [self._scored(name, table[slots[name]]) for name in names]
            return coordinates(columns, len(rows), self.rng)

        sources = tuple(name for name in self.plan.query.source if name in term.given)
        source, strata = placed(sources, real), placed(without(term.given, sources), real)
        values = np.array(
            [local_information(source, placed(term.outcomes, t), strata) for t in tables]
        )
        differences = values[0] - values[1:].mean(axis=0)
        return float(differences.mean()), float(differences.std() / math.sqrt(len(rows)))

    def _scored(self, name: Name, codes: np.ndarray) -> Column:
        column = self.sample.columns[name]
        values = codes if column.is_discrete else self.levels[name].scores[codes]
        return replace(column, values=values, scale=None)

    def is_near_resolution(self) -> bool:
        """Whether the estimate is close to the most that rows with few ties can show."""
        n_rows, query = self.sample.n_rows, self.plan.query
        finest = (
            max(
                len(self.levels[name].values) * (not self.levels[name].is_discrete) for name in side
            )
            for side in (query.source, query.target)
        )
        return min(finest) > n_rows / 2 and self.bits > math.log2(n_rows) - 2

    def causal_strength(self) -> float:
        """The divergence of the plan's one mechanism from itself fed a shuffled source."""
        assert isinstance(self.plan.target, Probability)
        rows = self.fitter.rows(self.plan.target)
        (source,), (target,) = self.plan.query.source, self.plan.query.target
        parents = self.fitter.ordered(self.plan.target.given)
        mechanism = self.fitter.mechanism(target, parents, rows)
        return cut_edge_bits(mechanism, parents.index(source), self.rng)
