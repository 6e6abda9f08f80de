"""The information in fitted mechanisms, by Monte Carlo.

Arrays have three axes: the draws of the condition, the points that are scored under each, and the
pool of draws over which p(b | do a, do s) and p(b | do s) are averaged. Both averages use the same
noise, so a source without effect scores exactly zero, and the error shrinks with the effect.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...distributions.mechanisms.mechanism import Mechanism
from ...tasks import run_all
from ...variables import Name
from .simulation import Fitter, Step, Values, walk

_POOLS = (64, 256, 1024, 4096)
_LOCAL_POOL = 1024
_POINTS_A_POOL = 8
_BATCH = 1 << 17
_MOST_SELF_SHARE = 0.02


@dataclass(frozen=True)
class Points:
    """Draws from equation 9 with their pointwise information.

    `self_share` is how much of the averaged probabilities came from each point's own draw. It is
    near zero when the pool is large enough.
    """

    draws: Values
    bits: np.ndarray
    self_share: float
    group_size: int

    @property
    def error_variance(self) -> float:
        """The Monte Carlo variance of the mean of `bits`."""
        groups = self.bits.reshape(-1, self.group_size).mean(axis=1)
        return float(groups.var() / len(groups))


@dataclass(frozen=True)
class Intervention:
    """The steps of p(s), p(a | do s) and p(b | do a, do s), and the slots of the query's names."""

    condition: list[Step]
    source: list[Step]
    target: list[Step]
    fixed: Values
    slots: Mapping[Name, int]
    source_slots: tuple[int, ...]
    target_slots: tuple[int, ...]

    @classmethod
    def of(cls, fitter: Fitter, fixed: Mapping[Name, int]) -> Intervention:
        plan = fitter.plan
        slots = {name: fitter.slot() for name in fixed}
        values = {slots[name]: np.array(code) for name, code in fixed.items()}
        steps = [fitter.steps(part, slots) for part in (plan.condition, plan.source, plan.target)]
        source, target = (
            tuple(map(slots.__getitem__, g)) for g in (plan.query.source, plan.query.target)
        )
        return cls(steps[0], steps[1], steps[2], values, slots, source, target)

    @property
    def steps(self) -> list[Step]:
        return self.condition + self.source + self.target

    def points(self, n_points: int, rng: np.random.Generator, n_jobs: int | None) -> Points:
        """About `n_points` points; fewer where a strong link needs a large pool."""
        for pool in _POOLS:
            trial = self._batch(pool, (max(4096 // pool, 4), int(rng.integers(2**63))))
            if trial.self_share <= _MOST_SELF_SHARE:
                break
        n_groups = max(n_points * _POOLS[0] // pool, n_points // 8) // trial.group_size
        size = max(_BATCH // (pool * trial.group_size), 1)
        tasks = [(size, int(seed)) for seed in rng.integers(2**63, size=-(-n_groups // size))]
        batches = run_all(partial(self._batch, pool), tasks, "Simulating", n_jobs)
        return Points(
            {slot: np.concatenate([part.draws[slot] for part in batches]) for slot in trial.draws},
            np.concatenate([part.bits for part in batches]),
            float(np.mean([part.self_share for part in batches])),
            trial.group_size,
        )

    def _batch(self, pool: int, task: tuple[int, int]) -> Points:
        n_groups, seed = task
        size = max(pool // 64, _POINTS_A_POOL)
        shape = (n_groups, 1, pool)
        condition = walk(self.condition, self.fixed, (n_groups, 1, 1), seed)[0]
        sources = walk(self.source, condition, shape, seed + 1)[0]
        draws = {
            slot: np.broadcast_to(codes, shape)[:, 0, :size, None]
            for slot, codes in walk(self.target, sources, shape, seed + 2)[0].items()
        }
        logarithms, shares = [], []
        for probability in self._probabilities(draws, sources, shape, seed + 2):
            probability = np.broadcast_to(probability, (n_groups, size, pool))
            # Counting a point's own draw in full biases the logarithm of the mean up, and leaving
            # it out biases it down by as much.
            own = probability.diagonal(axis1=1, axis2=2) / 2
            total = probability.sum(axis=2) - own
            logarithms.append(np.log2(total))
            shares.append(float(np.mean(own / total)))
        flat = {slot: codes.ravel() for slot, codes in draws.items()}
        return Points(flat, (logarithms[0] - logarithms[1]).ravel(), max(shares), size)

    def _probabilities(
        self, points: Values, pool: Values, shape: tuple[int, ...], seed: int
    ) -> list[np.ndarray]:
        """The probability of each point's target under its own source, and under the pool's."""
        others = pool | {slot: points[slot] for slot in self.target_slots}
        own = others | {slot: points[slot] for slot in self.source_slots}
        return [walk(self.target, values, shape, seed)[1] for values in (own, others)]

    def local(
        self,
        codes: Mapping[Name, np.ndarray],
        seed: int,
    ) -> np.ndarray:
        """The pointwise information at given values of the query's variables that are not fixed."""
        n_rows, pool, bits = len(next(iter(codes.values()))), _LOCAL_POOL, []
        for rows in np.array_split(np.arange(n_rows), -(-n_rows * pool // _BATCH)):
            seed += 2
            points = self.fixed | {self.slots[n]: codes[n][rows, None, None] for n in codes}
            drawn = self.source_slots + self.target_slots
            condition = {slot: points[slot] for slot in points if slot not in drawn}
            sources = walk(self.source, condition, (1, 1, pool), seed)[0]
            own, others = (
                np.mean(probability, axis=(1, 2))
                for probability in self._probabilities(points, sources, (1, 1, pool), seed + 1)
            )
            bits.append(np.log2(own * (pool + 0.5) / (others * pool + own / 2)))
        return np.concatenate(bits)


def cut_edge_bits(mechanism: Mechanism, parent: int, rng: np.random.Generator) -> float:
    """The divergence of a mechanism from itself with an independent copy of one parent."""
    family, ranked = mechanism.family, np.sort(mechanism.parent_codes[parent])
    pool, bits = 256, []
    for rows in np.resize(rng.permutation(len(ranked)), (32, _BATCH // pool, 1)):
        codes = [column[rows] for column in mechanism.parent_codes]
        parameters = mechanism.parameters(codes)
        outcomes = family.draw(parameters, rng.random((2, *rows.shape)))
        own = family.probability(parameters, outcomes)[:, 0]
        codes[parent] = ranked[((np.arange(pool) + rng.random()) / pool * len(ranked)).astype(int)]
        cut = family.probability(mechanism.parameters(codes), outcomes).mean(axis=1)
        # The row's own value is among the copies, even if the evenly spaced pool steps over it.
        bits.append(np.log2(own / np.maximum(cut, own / len(ranked))))
    return max(float(np.mean(bits)), 0.0)
