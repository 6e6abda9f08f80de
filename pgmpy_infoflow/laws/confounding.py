"""The flows that a hidden confounder allows under the marginal sensitivity model (Tan 2006).

It may multiply the odds of each value of the source by up to some ratio. The units that took a
value show their outcomes under it. Among the other units, each outcome under that value may then be
up to that ratio more or less likely than adjustment says.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .table import TableLaw, log2, normalised

# The searches over p(b) stop after this many rounds, or when it moves by less than `_SETTLED`.
_MOST_ROUNDS, _SETTLED = 300, 1e-10
# The upper bound holds at every round, and gains little after this many.
_UPPER_ROUNDS = 40
# Keeps ratios finite where an outcome is impossible.
_TINY = 1e-100


@dataclass(frozen=True)
class Box:
    """Every p(b | do a, do s) from `low` to `high`, which have the shape of `law.target`."""

    law: TableLaw
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, extended: TableLaw, ratio: float) -> Box:
        """From the law of `with_natural_source`."""
        size = extended.source.shape[-1]
        joint = extended.target.reshape(*extended.target.shape[:-1], size, -1)
        whole, shown = joint.sum(axis=-2), np.einsum("...aab->...ab", joint)
        low, high = (shown + np.maximum(whole - shown, 0) * factor for factor in (1 / ratio, ratio))
        # No outcome can take more than the others leave, or less.
        low, high = (
            np.maximum(low, 1 + high - high.sum(axis=-1, keepdims=True)),
            np.minimum(high, 1 + low - low.sum(axis=-1, keepdims=True)),
        )
        return cls(replace(extended, target=whole), low, np.maximum(high, low))

    def weakest_outcomes(self) -> np.ndarray:
        """p(b) under the least flow, by alternating minimisation with the channel."""
        outcomes = self._outcomes(self.law.target)
        for _ in range(_MOST_ROUNDS):
            once = self._outcomes(self.nearest(outcomes).target)
            twice = self._outcomes(self.nearest(once).target)
            if np.abs(twice - once).max() < _SETTLED:
                return twice
            # The rounds crawl where the boxes barely overlap, so they are extrapolated (SQUAREM;
            # Varadhan and Roland 2008) whenever that helps.
            step, bend = once - outcomes, twice - 2 * once + outcomes
            length = np.linalg.norm(step) / max(np.linalg.norm(bend), np.linalg.norm(step) * 1e-4)
            leap = normalised(
                np.maximum(outcomes + 2 * length * step + length**2 * bend, twice / 2), -1
            )
            leap = self._outcomes(self.nearest(leap).target)
            outcomes = min(leap, twice, key=lambda own: self.nearest(own).bits().item())
        return outcomes

    def nearest(self, outcomes: np.ndarray) -> TableLaw:
        """The law whose rows are closest to `outcomes`: multiples of it, cut to the box."""
        outcomes = np.broadcast_to(outcomes + _TINY, self.low.shape)
        corners = np.concatenate([self.low, self.high], axis=-1) / np.tile(outcomes, 2)
        order = corners.argsort(axis=-1)
        corners, masses, weights = (
            np.take_along_axis(own, order, -1)
            for own in (
                corners,
                np.concatenate([-self.low, self.high], -1),
                np.concatenate([outcomes, -outcomes], -1),
            )
        )
        # A row's total is linear in the multiple between corners.
        held, free = self.low.sum(-1, keepdims=True) + masses.cumsum(-1), weights.cumsum(-1)
        piece = np.maximum((held + free * corners < 1)[..., :-1].sum(-1, keepdims=True) - 1, 0)
        held, free, least = (np.take_along_axis(own, piece, -1) for own in (held, free, corners))
        most = np.take_along_axis(corners, piece + 1, -1)
        multiple = np.clip((1 - held) / np.maximum(free, _TINY), least, most)
        return replace(
            self.law, target=normalised(np.clip(multiple * outcomes, self.low, self.high), -1)
        )

    def strongest(self) -> tuple[np.ndarray, np.ndarray]:
        """A bound on the most flow, and the order in which outcomes fill to come near it.

        The flow is at most the mean divergence of the rows from any p(b), and each term of a
        divergence lies below its chord across the box.
        """
        outcomes, found = self._outcomes(self.law.target), []
        for number in range(_UPPER_ROUNDS):
            low, high = (own * (log2(own) - log2(outcomes)) for own in (self.low, self.high))
            chords = (high - low) / np.maximum(self.high - self.low, 1e-12)
            order = np.argsort(-chords, axis=-1)
            target = self.filled(order).target
            rows = (low + chords * (target - self.low)).sum(axis=-1)
            found.append(((self.law.condition[..., None] * self.law.source * rows).sum(), order))
            outcomes = outcomes + (self._outcomes(target) - outcomes) / (1 + number / 2)
        return min(found, key=lambda pair: pair[0])

    def filled(self, order: np.ndarray) -> TableLaw:
        """The law that gives all it can to each outcome in turn."""
        order = np.broadcast_to(order, self.low.shape)
        room = np.take_along_axis(self.high - self.low, order, -1)
        spare = 1 - self.low.sum(axis=-1, keepdims=True) - room.cumsum(axis=-1) + room
        added = np.empty(room.shape)
        np.put_along_axis(added, order, np.clip(spare, 0, room), -1)
        return replace(self.law, target=self.low + added)

    def _outcomes(self, target: np.ndarray) -> np.ndarray:
        return self.law.source[..., None, :] @ target
