"""Functions of a column across trials, for a test of conditional independence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice

import numpy as np
from scipy.special import ndtr

from ...design.sample import Column
from ...design.trial_drift import indicators, orthonormal
from ...regression.terms import FEW_LEVELS, normal_scores, standardised

# More features than this dilute the test more than they widen it.
_MOST_FEATURES = 32
# Cochran's rule for the cells of a chi-squared test.
_TRIALS_A_FEATURE = 5
# A column with a value this many standard deviations out is ranked, and residuals are clipped
# nearer in, so that no one trial decides a correlation.
_OUTLIER, _CLIP = 5.0, 3.0
# A function with less than this share of its length left is explained.
_EXPLAINED = 1e-7


@dataclass(frozen=True)
class Features:
    """Orthonormal rows. The first `n_plain` stand for linear dependence, the rest for any other.

    `linear` spans the residuals themselves, which `rows` clip.
    """

    rows: np.ndarray
    n_plain: int
    linear: np.ndarray


@dataclass(frozen=True)
class Variable:
    """A column in the trials that a test uses. If `linear`, only its values themselves count."""

    column: Column
    linear: bool

    @cached_property
    def codes(self) -> np.ndarray:
        return np.unique(self.column.values, return_inverse=True)[1]

    @cached_property
    def is_label(self) -> bool:
        return not self.column.is_numeric

    @cached_property
    def lead(self) -> np.ndarray:
        """The values with unit variance, or contrasts between labels."""
        if self.is_label or (self.linear and self.column.is_discrete):
            rows = indicators(self.codes)
            rows = rows - rows.mean(axis=1, keepdims=True)
            return rows / rows.std(axis=1, keepdims=True)
        values = standardised(self.column.values.astype(float))[0]
        if not self.linear and np.abs(values).max() > _OUTLIER:
            values = standardised(normal_scores(values))[0]
        return values[None][: self.codes.max()]

    @property
    def is_smooth(self) -> bool:
        return not self.linear and not self.is_label and self.codes.max() > 1


def _orthonormal(rows: np.ndarray, variance: float = 1e-6) -> np.ndarray:
    return orthonormal(rows, variance * rows.shape[1])


def _waves(standard: np.ndarray, first: int, last: int) -> np.ndarray:
    return np.cos(np.pi * np.arange(first, last + 1)[:, None] * ndtr(standard))


def _joint_codes(variables: Sequence[Variable]) -> np.ndarray:
    codes = variables[0].codes
    for variable in variables[1:]:
        joint = codes * (variable.codes.max() + 1) + variable.codes
        codes = np.unique(joint, return_inverse=True)[1]
    return codes


def _products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left[:_MOST_FEATURES, None] * right[:_MOST_FEATURES]).reshape(-1, left.shape[1])


class Strata:
    """The given variables, as the functions of them that are taken out of every feature."""

    def __init__(self, given: Sequence[Variable], n: int) -> None:
        self.n, self._room = n, max(n // _TRIALS_A_FEATURE, 2)
        leads = [variable.lead for variable in given]
        pairs = [_products(*pair) for pair in combinations(leads, 2)]
        self._modifiers = np.vstack([np.empty((0, n)), *leads, *pairs])
        self._cells = np.empty((0, n))
        linear = all(variable.linear for variable in given)
        codes = _joint_codes(given) if given else np.zeros(n, dtype=int)
        if linear:
            functions = leads
        elif codes.max() < self._room or all(variable.is_label for variable in given):
            self._cells = indicators(codes, n)
            functions = [self._cells]
        else:
            smooth = [variable.lead for variable in given if variable.is_smooth]
            count = min(round(2 * n ** (1 / 3)), n // (4 * max(len(smooth), 1)))
            functions = [indicators(v.codes, n) if v.is_label else v.lead for v in given]
            functions += [np.vstack([lead**2, _waves(lead, 1, count)]) for lead in smooth]
            bent = [
                np.vstack([v.lead, _waves(v.lead, 2, 3)]) if v.is_smooth else v.lead for v in given
            ]
            curved = islice(combinations(bent, 2), max(self._room // 2 - len(pairs), 0))
            crossed = pairs + [_products(*pair) for pair in curved]
            functions.append(np.vstack([np.empty((0, n)), *crossed])[: self._room // 2])
        # The second pass restores the digits that a Gram matrix loses.
        self.basis = _orthonormal(_orthonormal(np.vstack([np.ones(n), *functions]), 1e-13), 1e-13)
        # The share of each trial's error that is left in its residual.
        self.freedom = np.maximum(1 - (self.basis**2).sum(axis=0), 1e-6)

    def _without(self, rows: np.ndarray) -> np.ndarray:
        """The residuals with unit variance, of those rows that leave any."""
        left = rows - rows @ self.basis.T @ self.basis
        spread = np.sqrt((left**2).mean(axis=1))
        kept = spread > _EXPLAINED * np.sqrt((rows**2).mean(axis=1))
        return left[kept] / spread[kept, None]

    def features(self, variables: Sequence[Variable], interacting: bool) -> Features:
        """Functions of the variables' residuals; if `interacting`, also times the strata."""
        plain, further = [], [np.empty((0, self.n))]
        linear = [self._without(variable.lead) for variable in variables]
        for variable, residuals in zip(variables, linear, strict=True):
            if not variable.is_smooth:
                plain.append(residuals)
                continue
            plain.append(np.clip(residuals, -_CLIP, _CLIP))
            # The residual of a few states can be all but constant, so its shape means nothing.
            shaped = variable.lead if variable.codes.max() < FEW_LEVELS else residuals
            further += [_waves(row, 2, 4) for row in shaped]
        if not variables[0].linear:
            further += [_products(*pair) for pair in combinations(plain, 2)]
            if interacting:
                further.append(_products(np.vstack(plain), self._modifiers))
            if all(variable.column.is_discrete for variable in variables):
                further += self._states(_joint_codes(variables), interacting)
        first = _orthonormal(self._without(np.vstack(plain)))
        most = max(min(self._room, 2 * _MOST_FEATURES) - len(first), 0)
        rest = self._without(np.vstack(further)[:most])
        rows = np.vstack([first, _orthonormal(rest - rest @ first.T @ first)])
        return Features(rows, len(first), _orthonormal(np.vstack(linear)))

    def _states(self, codes: np.ndarray, interacting: bool) -> list[np.ndarray]:
        """Every function of the states, also within each stratum, if the trials fill them."""
        counts = np.bincount(codes)
        if counts.min() < _TRIALS_A_FEATURE:
            return []
        states = self._without(indicators(codes))
        if interacting and len(counts) * (len(self._cells) + 1) <= self._room:
            return [states, _products(states, self._cells)]
        return [states]
