"""Feature-specific information transfer (Celotto et al. 2023) from pairwise informations.

Each information has a last axis for its part at each state of the variable that it is about.
Counting fills that axis, which gives Williams and Beer's redundancy. A Gaussian model has one
entry, which gives the smallest mutual information (Barrett 2015), as in frites.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import psi, rel_entr

from ..design.trial_grid import TrialGrid
from ..design.trials import Trials
from ..errors import InfoFlowError
from ..laws.law import BITS_PER_NAT
from ..regression.least_squares import NEGLIGIBLE
from ..variables import Name
from .choice import LINEAR

# Signals with no more states are counted by default. Celotto et al. use two to four bins.
_FEW_STATES = 4
# A class needs this many trials for a variance of its own.
_TRIALS_A_VARIANCE = 5


class Informations(Protocol):
    """The signals are numbered 0 for the source and 1 for the target."""

    grid: TrialGrid
    method: str
    n_cells: int

    def with_message(self, side: int, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """About the message, and about the signal: (orders of the message, steps, states)."""

    def with_target(self, side: int, delay: int) -> np.ndarray:
        """About the target, in a signal this much earlier: (steps from the delay on, states)."""


def informations(estimator: str, trials: Trials, ends: tuple[Name, Name]) -> Informations:
    """Counting for signals with few states and otherwise normal scores, unless one is named."""
    grid = TrialGrid.of(trials, ends, are_ranked=estimator != "gaussian")
    n_states = max(len(np.unique(own[grid.seen])) for own in grid.recorded)
    columns = [trials.columns[name] for name in ends]
    has_labels = any(not c.is_numeric and len(c.states or ()) > 2 for c in columns)
    # Counts cannot have a drift taken out, which matters only if the message comes in blocks.
    can_count = grid.has_classes and not trials.is_in_blocks and n_states**2 <= len(grid.strata)
    if estimator == "discrete" or has_labels:
        if not can_count:
            raise InfoFlowError(
                "counting needs signals and a message with few values, in interleaved trials. Give "
                "them bins, give time_effects=None if nothing drifts, or use estimator='copula'."
            )
        return Counted(grid)
    if can_count and n_states <= _FEW_STATES and estimator not in LINEAR:
        return Counted(grid)
    # A class that is all one value, as counts often are, would have infinite information.
    has_ties = (np.diff(np.sort(grid.recorded[:, grid.seen])) == 0).any()
    by_class = estimator == "copula" and grid.has_classes and not has_ties
    method = "a Gaussian model" if estimator == "gaussian" else "a Gaussian copula"
    method += ", with drift over the trials held fixed" * grid.has_drift
    return Gaussian(grid, by_class and np.bincount(grid.strata).min() >= _TRIALS_A_VARIANCE, method)


def transfer(
    sent: np.ndarray,
    received: tuple[np.ndarray, np.ndarray],
    from_source: np.ndarray,
    from_target: np.ndarray,
    delay: int,
) -> np.ndarray:
    """The bits of shape (orders, steps from the delay on), from the results of `Informations`.

    They are the lesser of two atoms of partial information: what the source's past and the
    target's present both say of the message, and what the source's past and the message both say
    of the target's present; each beyond the target's past.
    """

    def atom(first: np.ndarray, second: np.ndarray, known: np.ndarray) -> np.ndarray:
        return np.maximum(np.minimum(first, second) - known, 0).sum(axis=-1)

    message, target = received
    about_message = atom(sent[:, :-delay], message[:, delay:], message[:, :-delay])
    return np.minimum(about_message, atom(from_source, target[:, delay:], from_target))


@dataclass
class Gaussian:
    """For amounts, corrected for bias as in Ince et al. (2017).

    With `by_class`, each class of the message has a variance of its own.
    """

    grid: TrialGrid
    by_class: bool
    method: str
    n_cells: int = 1

    def with_message(self, side: int, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, strata = self.grid.signals[side].T, self.grid.strata
        if self.by_class:
            bits = _entropy(np.ones(1), len(strata) - 1)
            for number, size in enumerate(np.bincount(strata)):
                members = 1.0 * (strata[orders] == number)
                squares = members @ np.square(values) - np.square(members @ values) / size
                bits = bits - size / len(strata) * _entropy(squares, size - 1)
        else:
            explained = sum(np.square(row[orders] @ values) for row in self.grid.basis)
            bits = self._bits(np.asarray(explained), len(self.grid.basis))
        return bits[..., None], bits[..., None]

    def with_target(self, side: int, delay: int) -> np.ndarray:
        products = np.einsum(
            "sn,sn->s", self.grid.signals[side, :-delay], self.grid.signals[1, delay:]
        )
        return self._bits(np.square(products), 1)[:, None]

    def _bits(self, explained: np.ndarray, n_slopes: int) -> np.ndarray:
        dof = self.grid.signals.shape[-1] - 1
        return _entropy(np.ones(1), dof) - _entropy(1 - explained, dof - n_slopes)


def _entropy(squares: np.ndarray, dof: int) -> np.ndarray:
    """That of a normal variable, without bias and up to a constant, from its sum of squares."""
    return (np.log(np.maximum(squares, NEGLIGIBLE)) - psi(dof / 2)) * BITS_PER_NAT / 2


class Counted:
    """For signals with few states and a message with classes: plain relative frequencies."""

    def __init__(self, grid: TrialGrid) -> None:
        self.grid, self.method, self._strata = grid, "counting", grid.strata
        self._states = [
            1.0 * (own[..., None] == np.unique(own[grid.seen])) for own in grid.recorded
        ]
        self.n_cells = sum(own.shape[-1] for own in self._states) * (int(grid.strata.max()) + 1)

    def with_message(self, side: int, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        classes = range(self._strata.max() + 1)
        states = self._states[side]
        counts = [np.tensordot(1.0 * (self._strata[orders] == k), states, (1, 1)) for k in classes]
        terms = self._terms(np.stack(counts, axis=-2))
        return terms.sum(axis=-1), terms.sum(axis=-2)

    def with_target(self, side: int, delay: int) -> np.ndarray:
        return self._terms(self._states[side][:-delay].mT @ self._states[1][delay:]).sum(axis=-2)

    def _terms(self, counts: np.ndarray) -> np.ndarray:
        joint = counts / len(self._strata)
        apart = joint.sum(axis=-1, keepdims=True) * joint.sum(axis=-2, keepdims=True)
        return np.asarray(rel_entr(joint, apart) * BITS_PER_NAT)
