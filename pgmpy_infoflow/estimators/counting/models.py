"""An information as a function of counts: on full tables, or on the cells that occur."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from functools import partial
from typing import TYPE_CHECKING, Protocol

import numpy as np

from ...design.counts import Cells, compact, tally
from ...laws.table import TableLaw, log2
from ...errors import TooLargeError
from ...uncertainty.resampling import shuffled_tables
from ...variables import Name
from ...design.plan import Plan
from .tables import CountTables, Tables, filled_probabilities, known_probabilities

if TYPE_CHECKING:
    import pandas as pd

_LARGEST_HYPERGEOMETRIC = 10**9 - 1
_MOST_SHUFFLED_ROWS = 2_000_000


class CountModel(Protocol):
    """What resampling needs of an estimate. Arrays have a leading axis of resamples."""

    plan: Plan
    cells: Cells
    size: int

    def pointwise(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability and the local bits of each configuration, from counts of the cells."""

    def can_shuffle(self) -> bool: ...

    def shuffled(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """The estimate after shuffling the source within the plan's strata."""

    def shifted(self, row_cells: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """The estimate after moving the source along the rows by each shift."""

    def cell_bits(self) -> np.ndarray:
        """The local bits of each cell."""

    def state_table(self) -> pd.DataFrame: ...


class FullTables:
    """Any plan, on tables that have an entry for every configuration."""

    def __init__(self, plan: Plan, cells: Cells) -> None:
        self.plan, self.cells = plan, cells
        query = plan.query
        self.tables = CountTables(cells, plan.terms, query.variables, query.source, plan.regimes)
        self.size = max(self.tables.size, len(cells.counts))
        for name, state in query.fixed.items():
            self.tables.state_code(name, state)
        self.counts = self.tables.count(cells.counts[None])
        self.filled = filled_probabilities(self.counts)

    def channels(self, probabilities: Tables) -> TableLaw:
        plan, query = self.plan, self.plan.query
        groups = (query.averaged, query.source, query.target)
        formulas = (plan.condition, plan.source, plan.target)
        return TableLaw(
            *(
                self.tables.evaluate(formula, probabilities, groups[: number + 1], query.fixed)
                for number, formula in enumerate(formulas)
            )
        )

    def single(self, probabilities: Tables) -> TableLaw:
        channels = self.channels(probabilities)
        return TableLaw(channels.condition[0], channels.source[0], channels.target[0])

    def pointwise(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.pointwise_of(self.tables.count(counts))

    def pointwise_of(self, counts: Tables) -> tuple[np.ndarray, np.ndarray]:
        channels = self.channels(filled_probabilities(counts))
        joint = channels.joint
        return joint.reshape(len(joint), -1), channels.local_bits().reshape(len(joint), -1)

    def can_shuffle(self) -> bool:
        return self.plan.tested is not None and _whole(self.cells, _LARGEST_HYPERGEOMETRIC)

    def shuffled(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return self._retested(lambda table: shuffled_tables(rng, count, table.astype(np.int64)))

    def shifted(self, row_cells: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        def recount(table: np.ndarray) -> np.ndarray:
            assert self.plan.tested is not None
            positions = self.tables.positions[self.plan.tested].astype(np.intp)[row_cells]
            _, n_sources, n_targets = table.shape
            source = positions // n_targets % n_sources * n_targets
            rest, twice, n_rows = positions - source, np.tile(source, 2), len(source)
            moved = [np.bincount(rest + twice[s : s + n_rows], None, table.size) for s in shifts]
            return np.reshape(moved, (-1, *table.shape))

        return self._retested(recount)

    def _retested(self, redraw: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        term = self.plan.tested
        assert term is not None
        redrawn = filled_probabilities({term: redraw(self.counts[term][0])})
        return self.channels(self.filled | redrawn).bits()

    def cell_bits(self) -> np.ndarray:
        query = self.plan.query
        positions, _ = self.cells.joint_codes(query.averaged + query.source + query.target)
        bits = self.single(self.filled).local_bits().ravel()[positions]
        for name, state in query.fixed.items():
            bits[self.cells.codes[name] != self.tables.state_code(name, state)] = np.nan
        return bits

    def state_table(self) -> pd.DataFrame:
        table = self.single(self.filled).state_table(self.plan.query, self.cells.states)
        return table[table["probability"] > 0]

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

    def pointwise(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        joint = counts / counts.sum(axis=-1, keepdims=True)
        condition, pairs, rest = (
            log2(tally(codes, size, joint))[:, codes]
            for codes, size in (self._condition, self._pairs, self._rest)
        )
        return joint, log2(joint) + condition - pairs - rest

    def can_shuffle(self) -> bool:
        return _whole(self.cells, _MOST_SHUFFLED_ROWS)

    def shuffled(self, rng: np.random.Generator, count: int) -> np.ndarray:
        row_cells = np.repeat(np.arange(self.size), self.cells.counts.astype(np.intp))
        strata = self._condition[0].astype(np.min_scalar_type(self._condition[1]))
        row_cells = row_cells[np.argsort(strata[row_cells], kind="stable")]
        mixed = (rng.permutation(row_cells) for _ in range(count))
        donors = (cells[np.argsort(strata[cells], kind="stable")] for cells in mixed)
        return np.array([self._rows_bits(row_cells, donor) for donor in donors])

    def shifted(self, row_cells: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        return np.array([self._rows_bits(row_cells, np.roll(row_cells, s)) for s in shifts])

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
        return self.pointwise(self.cells.counts[None])[1][0]

    def state_table(self) -> pd.DataFrame:
        import pandas as pd

        (joint,), (local,) = self.pointwise(self.cells.counts[None])
        codes, size = self._condition
        first = np.unique(codes, return_index=True)[1]
        names = self.plan.query.condition
        levels = [
            [self.cells.states[n][code] for code in self.cells.codes[n][first]] for n in names
        ]
        index = pd.MultiIndex.from_arrays(levels or [["all"]], names=names or None)
        probability = tally(codes, size, joint)
        return pd.DataFrame(
            {"probability": probability, "bits": tally(codes, size, joint * local) / probability},
            index=index if len(names) > 1 else index.get_level_values(0),
        )


def count_model(plan: Plan, cells: Cells) -> FullTables | SeenCells:
    """The cheaper model that can evaluate the plan."""
    size = math.prod(len(cells.states[name]) for name in plan.query.variables)
    is_sparse = size > max(10 * len(cells.counts), 2_000)
    if is_sparse and plan.is_observational and not plan.query.fixed and cells.regime is None:
        return SeenCells(plan, cells)
    return FullTables(plan, cells)


def total_bits(joint: np.ndarray, local: np.ndarray) -> np.ndarray:
    return np.einsum("rc,rc->r", joint, local)


def _whole(cells: Cells, most: float) -> bool:
    return bool(cells.counts.sum() <= most and (cells.counts == np.rint(cells.counts)).all())
