"""A law as a function of counts: on full tables, or on the cells that occur."""

from __future__ import annotations

import math
from collections.abc import Hashable
from functools import partial

import numpy as np
import pandas as pd

from ...design.counts import Cells, compact, tally
from ...design.plan import Plan
from ...design.resampling import shuffled_tables
from ...errors import TooLargeError
from ...laws.sample import SampleLaw
from ...laws.table import TableLaw, condition_index
from ...variables import Group, Name
from .tables import CountTables, Tables, filled_probabilities, known_probabilities

# Drawing one cell's count takes as long as shuffling the first number of rows, and starting on a
# cell as long as drawing the second number of counts.
_ROWS_A_CELL, _CALL_CELLS = 2, 100


def _shuffled_rows(rng: np.random.Generator, count: int, table: np.ndarray) -> np.ndarray:
    """What `shuffled_tables` draws, for tables that have about as many cells as rows."""
    strata, sources, outcomes = (np.repeat(own, table.ravel()) for own in np.indices(table.shape))
    places, shuffled = (strata * table.shape[1] + sources) * table.shape[2], []
    strata = strata.astype(np.min_scalar_type(len(table)))
    for _ in range(count):
        donors = rng.permutation(len(places))
        donors = donors[np.argsort(strata[donors], kind="stable")]
        shuffled.append(np.bincount(places + outcomes[donors], minlength=table.size))
    return np.array(shuffled, float).reshape(count, *table.shape)


class FullTables:
    """Any plan, on tables that have an entry for every configuration."""

    def __init__(self, plan: Plan, cells: Cells) -> None:
        self.plan, self.cells = plan, cells
        query = plan.query
        self.tables = CountTables(cells, plan.terms, query.variables, query.source, plan.regimes)
        self.size = max(self.tables.size, len(cells.counts))
        for name, state in query.fixed.items():
            self.tables.state_code(name, state)
        self._policy = plan.policy.table(query, cells.states) if plan.policy else None
        self.counts = self.tables.count(cells.counts[None])
        self.filled = filled_probabilities(self.counts)

    def channels(self, probabilities: Tables) -> TableLaw:
        plan, query = self.plan, self.plan.query
        groups = (query.averaged, query.source, query.target)
        formulas = (plan.condition, plan.source, plan.target)
        condition, source, target = (
            self.tables.evaluate(formula, probabilities, groups[: number + 1], query.fixed)
            for number, formula in enumerate(formulas)
        )
        if self._policy is not None:
            source = np.broadcast_to(self._policy, source.shape)
        return TableLaw(condition, source, target)

    def single(self, probabilities: Tables) -> TableLaw:
        channels = self.channels(probabilities)
        return TableLaw(channels.condition[0], channels.source[0], channels.target[0])

    def shuffled(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """The estimate after shuffling the source within the plan's strata."""
        term = self.plan.tested
        assert term is not None
        table = np.rint(self.counts[term][0]).astype(np.int64)
        cell_work = table.size + _CALL_CELLS * table[0].size / count
        shuffle = _shuffled_rows if table.sum() < _ROWS_A_CELL * cell_work else shuffled_tables
        tables = shuffle(rng, count, table)
        return self.channels(self.filled | filled_probabilities({term: tables})).bits()

    def cell_bits(self) -> np.ndarray:
        query = self.plan.query
        positions, _ = self.cells.joint_codes(query.averaged + query.source + query.target)
        bits = self.single(self.filled).local_bits().ravel()[positions]
        for name, state in query.fixed.items():
            bits[self.cells.codes[name] != self.tables.state_code(name, state)] = np.nan
        return bits

    def states(self) -> pd.Index:
        return condition_index(self.plan.query, self.cells.states)

    def has_gaps(self) -> bool:
        return any(not table.any(axis=-1).all() for table in self.counts.values())

    def known(self) -> TableLaw:
        return self.single(known_probabilities(self.counts))

    def certain_target(self) -> np.ndarray:
        """The part of p(b | do a, do s) that is there however the gaps are filled."""
        query, known = self.plan.query, known_probabilities(self.counts)
        evaluate = partial(
            self.tables.evaluate,
            self.plan.target,
            known,
            (query.averaged, query.source, query.target),
            query.fixed,
        )
        try:
            return evaluate(through_gaps=True)[0]
        except TooLargeError:
            return evaluate()[0]

    def weighty_gaps(self) -> list[dict[Name, Hashable]]:
        """Unseen conditions that the intervention reaches, the heaviest first."""
        gaps = self.tables.gaps(self.counts)
        # Each "resample" leaves one gap open, so the mass that it loses is that gap's weight.
        opened = {term: np.repeat(table, len(gaps), axis=0) for term, table in self.filled.items()}
        for number, (term, row) in enumerate(gaps):
            opened[term][number].reshape(-1, opened[term].shape[-1])[row] = 0
        lost = 1 - self.channels(opened).joint.sum(axis=(1, 2, 3))
        heaviest = [gaps[n] for n in np.argsort(-lost.round(12), kind="stable") if lost[n] > 1e-12]
        return [self.tables.condition_at(term, row) for term, row in heaviest]


class SeenCells:
    """Plain conditional mutual information on the cells that occur, for large alphabets."""

    def __init__(self, plan: Plan, cells: Cells) -> None:
        self.plan, self.cells, self.size = plan, cells, len(cells.counts)
        query = plan.query
        groups = (query.source, query.condition, query.condition + query.target)
        self._source, self._condition, self._rest = (
            compact(cells.joint_codes(group)[0]) for group in groups
        )
        self._pairs = compact(cells.joint_codes(query.condition + query.source)[0])

    def law(self, counts: np.ndarray) -> SampleLaw:
        joint = counts / counts.sum(axis=-1, keepdims=True)
        condition, pairs, rest = (
            tally(codes, size, joint)[:, codes]
            for codes, size in (self._condition, self._pairs, self._rest)
        )
        return SampleLaw(joint, pairs * rest / condition, self._condition[0], is_complete=False)

    def shuffled(self, rng: np.random.Generator, count: int) -> np.ndarray:
        row_cells = np.repeat(np.arange(self.size), np.rint(self.cells.counts).astype(np.intp))
        strata = self._condition[0].astype(np.min_scalar_type(self._condition[1]))
        row_cells = row_cells[np.argsort(strata[row_cells], kind="stable")]
        mixed = (rng.permutation(row_cells) for _ in range(count))
        donors = (cells[np.argsort(strata[cells], kind="stable")] for cells in mixed)
        return np.array([self._rows_bits(row_cells, donor) for donor in donors])

    def _rows_bits(self, row_cells: np.ndarray, donor_cells: np.ndarray) -> float:
        """The estimate when each row takes its source from a donor."""
        source, n_sources = self._source[0][donor_cells], self._source[1]
        condition, rest = self._condition[0][row_cells], self._rest[0][row_cells]
        signed = ((1, rest * n_sources + source), (-1, condition * n_sources + source))
        total = 0.0
        for sign, codes in (*signed, (-1, rest), (1, condition)):
            counts = np.unique(codes, return_counts=True)[1]
            total += sign * float(counts @ np.log2(counts))
        return max(total / len(row_cells), 0.0)

    def cell_bits(self) -> np.ndarray:
        return self.law(self.cells.counts[None]).local_bits()[0]

    def states(self) -> pd.Index:
        return seen_states(self.cells, self.plan.query.condition, self._condition[0])


CountModel = FullTables | SeenCells


def seen_states(cells: Cells, names: Group, codes: np.ndarray) -> pd.Index:
    """The states of `names` at the first cell with each code."""
    first = np.unique(codes, return_index=True)[1]
    levels = [[cells.states[name][code] for code in cells.codes[name][first]] for name in names]
    index = pd.MultiIndex.from_arrays(levels or [["all"]], names=names or None)
    return index if len(names) > 1 else index.get_level_values(0)


def count_model(plan: Plan, cells: Cells) -> CountModel:
    """The cheaper model that can evaluate the plan."""
    size = math.prod(len(cells.states[name]) for name in plan.query.variables)
    is_sparse = size > max(10 * len(cells.counts), 2_000)
    if is_sparse and plan.is_observational and not plan.query.fixed and cells.regime is None:
        return SeenCells(plan, cells)
    return FullTables(plan, cells)
