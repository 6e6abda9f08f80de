"""Regressions of one column of a sample on others, each fitted once."""

from __future__ import annotations

from collections.abc import Collection
from functools import cached_property

import numpy as np

from ..errors import InfoFlowError, TooLargeError
from ..regression.candidates import TermSearch, by_promise, line
from ..regression.continuous import fit_mean
from ..regression.discrete import fit_levels
from ..regression.model import Model
from ..regression.terms import MOST_LEVELS, Input, Term, width_of
from ..variables import Group, Name, label, labels
from .resampling import Jackknife
from .sample import LINE, Sample

# Fewer rows than this cannot show a spread.
FEWEST_ROWS = 10
# The search for terms among more columns than this would take minutes.
MOST_PARENTS = 300
# Series that remember more steps than this trace curves against each other by chance.
_SLOW = 10
# A curve of a slow series acts like a trend, whose chi-squared a unit root about triples.
_UNIT_ROOT = 12


class Regressions:
    """A sample's columns as inputs, and the propensity model of any of them.

    Each of `n_sources` has two regressions, whose searches share one level and one limit on work.
    """

    def __init__(self, sample: Sample, n_sources: int = 1) -> None:
        self.sample, self._n_sources = sample, n_sources
        self._inputs: dict[Name, Input] = {}
        self._propensities: dict[object, Model] = {}

    @cached_property
    def weights(self) -> np.ndarray:
        """Weights that sum to the number of observations, or of rows for an exact distribution."""
        sample = self.sample
        if sample.weights is None:
            return np.ones(sample.n_rows)
        return sample.weights * max(sample.n_rows / sample.total, 1.0)

    @cached_property
    def jackknife(self) -> Jackknife:
        return Jackknife.of(self.sample)

    def input(self, name: Name) -> Input:
        if name not in self._inputs:
            column = self.sample.columns[name]
            self._inputs[name] = found = Input(name, column.numbers, not column.is_numeric)
            if found.is_categorical and len(found.levels) > MOST_LEVELS:
                raise TooLargeError(
                    f"{label(name)} has {len(found.levels):,} labels, and the limit in a "
                    f"regression is {MOST_LEVELS:,}. Merge the rare ones."
                )
        return self._inputs[name]

    def search(
        self,
        outcome: Name,
        parents: Group,
        weights: np.ndarray,
        tested: Collection[Name] = (),
        budget: float = 1.0,
    ) -> tuple[list[Term], TermSearch]:
        """The linear terms of the parents, and the search for further ones."""
        if len(parents) > MOST_PARENTS:
            raise TooLargeError(
                f"a regression of {label(outcome)} needs {len(parents):,} columns and the limit "
                f"is {MOST_PARENTS}. Use fewer variables or lags, or estimator='gaussian'."
            )
        own = self.input(outcome)
        values = own.values if own.is_categorical else own.columns("line")[0]
        inputs = by_promise([self.input(name) for name in parents], values, tested)
        terms = [line(variable) for variable in inputs]
        n_columns = sum(map(width_of, terms))
        if weights.sum() < max(FEWEST_ROWS, 1.5 * (n_columns + 2)):
            raise InfoFlowError(
                f"{np.count_nonzero(weights)} rows are too few to regress {label(outcome)} on "
                f"{labels(parents) or 'a constant'}"
            )
        units = None if self.sample.dependence.units is None else self.jackknife.groups
        straight = [own for own in inputs if self.sample.columns[own.name].treatment == LINE]
        n_alike = 1 if tested else 2 * self._n_sources - 1
        least_effect = self._least_effect(bool(tested))
        are_clusters = self.sample.dependence.slow_dof is None
        return terms, TermSearch(
            inputs,
            values,
            tested,
            weights,
            units,
            budget,
            n_alike,
            least_effect,
            are_clusters,
            straight,
        )

    def _least_effect(self, is_target: bool) -> float:
        """How much slow series inflate the evidence for a curve, which short blocks do not show.

        Only the target's regression has its own past in it, and so white residuals.
        """
        n_independent = self.sample.dependence.slow_dof or self.sample.n_rows
        if (memory := self.sample.n_rows / n_independent) <= _SLOW:
            return 1.0
        return 1 + _UNIT_ROOT / n_independent if is_target else memory

    def propensity(self, name: Name, parents: Group, rows: np.ndarray | None = None) -> Model:
        """Logistic regression of a categorical column, or least squares of another's linear term.

        `rows` marks the rows that count, if not all.
        """
        key = (name, frozenset(parents), None if rows is None else rows.tobytes())
        if key not in self._propensities:
            own, weights = self.input(name), self.weights if rows is None else self.weights * rows
            terms, search = self.search(name, parents, weights, budget=1 / self._n_sources)
            if own.is_categorical:
                codes = np.searchsorted(own.levels, own.values)
                self._propensities[key] = fit_levels(codes, weights, terms, search, ordered=False)
            else:
                self._propensities[key] = fit_mean(own.columns("line")[0], weights, terms, search)
        return self._propensities[key]
