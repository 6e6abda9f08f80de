"""A law as tables of probabilities, and the information in it."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..queries import Query
from ..variables import Name
from .law import BITS_PER_NAT

if TYPE_CHECKING:
    import pandas as pd

_TINY = np.finfo(float).tiny


def log2(probabilities: np.ndarray) -> np.ndarray:
    """The logarithm, finite at zero so that 0 log 0 is 0."""
    return np.log2(np.maximum(probabilities, _TINY))


def entropy(probabilities: np.ndarray) -> np.ndarray:
    """The entropy along the last axis, in bits."""
    return -(probabilities * log2(probabilities)).sum(axis=-1)


def normalised(weights: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """Weights scaled to sum to one along `axis`; all-zero slices stay zero."""
    return weights / np.maximum(weights.sum(axis=axis, keepdims=True), _TINY)


def channel_local_bits(source: np.ndarray, channel: np.ndarray) -> np.ndarray:
    """log p(b | a) / p(b), for p(a) of shape (..., A) and p(b | a) of shape (..., A, B)."""
    return log2(channel) - log2(source[..., None, :] @ channel)


def channel_bits(source: np.ndarray, channel: np.ndarray) -> np.ndarray:
    """I(A : B) for p(a) of shape (..., A) and p(b | a) of shape (..., A, B)."""
    local = channel_local_bits(source, channel)
    return np.maximum(np.einsum("...a,...ab,...ab->...", source, channel, local), 0.0)


@dataclass(frozen=True)
class TableLaw:
    """The three factors of equation 9, with each group of variables flattened to one axis.

    `condition` is p(s) of shape (..., S), `source` is p(a | s) of shape (..., S, A) and `target`
    is p(b | a, s) of shape (..., S, A, B). Leading axes hold resamples. S ranges over
    `query.averaged`.
    """

    condition: np.ndarray
    source: np.ndarray
    target: np.ndarray

    @classmethod
    def of_joint(cls, joint: np.ndarray) -> TableLaw:
        """The factors of counts or probabilities of shape (..., S, A, B)."""
        pairs = joint.sum(axis=-1)
        return cls(normalised(pairs.sum(axis=-1), -1), normalised(pairs, -1), normalised(joint, -1))

    @property
    def joint(self) -> np.ndarray:
        return (self.condition[..., None] * self.source)[..., None] * self.target

    def bits_by_state(self) -> np.ndarray:
        return channel_bits(self.source, self.target)

    def bits(self) -> np.ndarray:
        return (self.condition * self.bits_by_state()).sum(axis=-1)

    def local_bits(self) -> np.ndarray:
        return channel_local_bits(self.source, self.target)

    def target_entropy(self) -> np.ndarray:
        """H(B | S), which no flow can exceed."""
        outcomes = (self.source[..., None, :] @ self.target)[..., 0, :]
        return (self.condition * entropy(outcomes)).sum(axis=-1)

    def departures(self, centre: TableLaw) -> np.ndarray:
        outcomes = centre.source[..., None, :] @ centre.target
        # Relative changes, so that cells of few rows count as they do in Pearson's chi-squared.
        changes = (self.target - centre.target) / np.maximum(centre.target, _TINY)
        own = self.source[..., None, :] @ self.target
        changes -= (own - outcomes) / np.maximum(outcomes, _TINY)
        possible = np.where(centre.joint > 0, changes, 0.0)
        return (np.sqrt(centre.joint * BITS_PER_NAT / 2) * possible).reshape(len(changes), -1)

    def part(self, sizes: Sequence[int], own: int, hidden: Collection[int]) -> TableLaw:
        """For independent sources of `sizes` states, the law of one given all but the `hidden`."""
        joint = self.joint
        joint = joint.reshape(len(joint), joint.shape[1], *sizes, -1)
        joint = np.moveaxis(joint.sum(tuple(2 + n for n in hidden), keepdims=True), 2 + own, -2)
        return TableLaw.of_joint(joint.reshape(len(joint), -1, *joint.shape[-2:]))

    def at(self, state: int) -> TableLaw:
        own = slice(state, state + 1)
        return TableLaw(np.ones(1), self.source[..., own, :], self.target[..., own, :, :])

    def state_probabilities(self) -> np.ndarray:
        return self.condition.ravel()

    def state_table(self, query: Query, states: Mapping[Name, Sequence[Hashable]]) -> pd.DataFrame:
        """The probability of each state of the condition, and the information at it."""
        import pandas as pd

        figures = {"probability": self.condition, "bits": self.bits_by_state()}
        return pd.DataFrame(figures, index=condition_index(query, states))

    def local_table(self, query: Query, states: Mapping[Name, Sequence[Hashable]]) -> pd.Series:
        """The pointwise information of each configuration that can occur."""
        import pandas as pd

        index = state_index(query.averaged + query.source + query.target, states)
        local = pd.Series(self.local_bits().ravel(), index=index, name="bits")
        return local[self.joint.ravel() > 0]


def condition_index(query: Query, states: Mapping[Name, Sequence[Hashable]]) -> pd.Index:
    """Every state of a query's condition."""
    held = {name: [state] for name, state in query.fixed.items()}
    return state_index(query.condition, {**states, **held})


def state_index(names: Sequence[Name], states: Mapping[Name, Sequence[Hashable]]) -> pd.Index:
    """Every configuration of the variables, with the last one changing fastest."""
    import pandas as pd

    levels = [pd.Index(list(states[name]), name=name, tupleize_cols=False) for name in names]
    if len(levels) > 1:
        return pd.MultiIndex.from_product(levels)
    return levels[0] if levels else pd.Index(["all"])
