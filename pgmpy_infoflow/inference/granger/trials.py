"""Granger causality fitted to each trial, and tested by pairing sources with other trials.

This is the analysis of "Differentiating Granger causal influence and stimulus-related information
flow", Figure 1b.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from ...design.alignment import aligned_steps
from ...design.design import Design
from ...design.moments import Encoding
from ...design.sample import Sample
from ...design.timeline import Timeline
from ...errors import InfoFlowError
from ...graphs.lagged import series_in
from ...limits import require_memory
from ...queries import Options, Query
from ...regression.least_squares import NEGLIGIBLE, least_squares, whitening
from ...variables import labels
from ..information import SamplingError
from ..nulls import Drawn, ScaledF
from .textbook import BITS_PER_INFLUENCE, Autoregression

# Fewer trials have too few orders for a permutation test to reach 5% with any room to spare.
FEWEST_TRIALS = 5
# Every pairing in a block of trials is fitted, so the work grows with the square of its size.
_LARGEST_BLOCK = 128
# A block is compared on its common steps, which must be this share of its longest trial.
_SHARED_ROWS = 0.8
# From this many trials, blocks of two give enough orders: 2^12.
_MANY_TRIALS = 24
# Pairings are fitted, and orders drawn, in batches of this many numbers, which stay in the cache.
_BATCH = 100_000
# Whitening squares rounding error, so a direction needs this share of a column's variance.
_FAINTEST = 100 * NEGLIGIBLE


@dataclass(frozen=True)
class Bases:
    """Orthonormal bases of shape (trials, columns, steps), and which trials have full rank.

    `target` spans the other predictors, and then the targets' residuals on them.
    """

    source: np.ndarray
    target: np.ndarray
    n_targets: int
    regular: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray, used: np.ndarray, n_source: int, n_targets: int) -> Bases:
        """From columns in the order others, source, targets, which are zero where not `used`."""
        counts = np.maximum(used.sum(axis=1), 1)[:, None, None]
        centred = (table - table.sum(axis=2, keepdims=True) / counts) * used[:, None]
        # A trial's own spread sets its scale, since offsets between trials may dwarf it.
        sizes = np.sqrt(np.vecdot(centred, centred))[..., None]
        centred /= np.where(sizes > NEGLIGIBLE * np.sqrt(counts), sizes, np.inf)
        others, source, targets = np.split(centred, [-n_source - n_targets, -n_targets], axis=1)
        others, source = _orthonormal(others), _orthonormal(source)
        errors = _orthonormal(targets - targets @ others.mT @ others)
        regular = np.vecdot(source, source).min(axis=1) * np.vecdot(errors, errors).min(axis=1) > 0
        return cls(source, np.concatenate([others, errors], axis=1), n_targets, regular)

    def take(self, trials: np.ndarray) -> Bases:
        return Bases(self.source[trials], self.target[trials], self.n_targets, self.regular[trials])

    def influences(self) -> np.ndarray:
        return self._influence(self.source @ self.target.mT)

    def crossed(self) -> np.ndarray:
        """The influence of the source of each trial (rows) on the target of each (columns)."""
        n, q, steps = self.source.shape
        targets, table = self.target.reshape(-1, steps).T, np.empty((n, n))
        batch = max(_BATCH // (q * targets.shape[1]), 1)
        for start in range(0, n, batch):
            products = self.source[start : start + batch].reshape(-1, steps) @ targets
            products = products.reshape(-1, q, n, self.target.shape[1]).swapaxes(1, 2)
            table[start : start + batch] = self._influence(products)
        return table

    def _influence(self, products: np.ndarray) -> np.ndarray:
        """The log variance ratio, from the products of the source's basis with the target's."""
        m = self.n_targets
        shared, cross = np.ascontiguousarray(products[..., :-m]), products[..., -m:]
        # The source given the other predictors. A copy of one of them must not make it singular.
        gram = shared @ -shared.mT.copy()
        np.einsum("...ii->...i", gram)[...] += 1 + _FAINTEST
        left = np.eye(m) - cross.mT @ least_squares(gram, cross)
        return -np.log(np.clip(left[..., 0, 0] if m == 1 else np.linalg.det(left), NEGLIGIBLE, 1))


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    return whitening(columns @ columns.mT, _FAINTEST).mT @ columns


class TrialFits:
    """A query's regression, with an intercept, in every trial.

    Trials that are too short, constant or perfectly fitted are left out; `kept` numbers the rest.
    """

    def __init__(self, query: Query, design: Design, timeline: Timeline) -> None:
        sample = design.data
        assert isinstance(sample, Sample)
        encoding = Encoding.of(sample)
        order = [position for name in query.variables for position in encoding.positions[name]]
        self._sizes = [
            sum(len(encoding.positions[name]) for name in names)
            for names in (query.source, query.target)
        ]
        trials = timeline.trial_numbers()[design.rows]
        steps = np.unique(aligned_steps(timeline)[0][design.rows], return_inverse=True)[1]
        shape = (len(timeline.trial_starts), len(order), steps.max() + 1)
        require_memory(4 * math.prod(shape), "a fit to each trial", "Use pooled=True")
        table, used = np.zeros(shape), np.zeros((shape[0], shape[2]), bool)
        table[trials, :, steps], used[trials, steps] = encoding.matrix(sample)[order].T, True

        self._fewest_rows, names = len(order) + 2, labels(series_in(query.variables))
        long_enough = used.sum(axis=1) >= self._fewest_rows
        if 2 * long_enough.sum() <= shape[0]:
            raise InfoFlowError(
                f"{names}: most trials are too short for a fit of their own, which needs "
                f"{self._fewest_rows} complete rows. Use pooled=True or fewer lags."
            )
        bases = Bases.of(table, used, *self._sizes)
        overlap = bases.source @ bases.target.mT
        is_apart = np.linalg.eigvalsh(overlap @ overlap.mT)[:, -1] < 1 - _FAINTEST
        regular = long_enough & bases.regular & is_apart
        if 2 * regular.sum() <= shape[0]:
            first = np.flatnonzero(long_enough & ~regular)[0]
            try:
                own = sample.take(np.flatnonzero(trials == first))
                Autoregression(replace(design, data=own)).require_regular(query)
                cause = f"{names} are constant, collinear or perfectly fitted"
            except InfoFlowError as error:
                cause = str(error)
            raise InfoFlowError(
                f"most trials have no fit of their own (pooled=True fits them together); in trial "
                f"{timeline.trials[first]}, {cause}"
            )
        self.kept = np.flatnonzero(regular)
        self._table, self._used, self._bases = table[regular], used[regular], bases.take(regular)
        self.influences, self.n_rows = self._bases.influences(), self._used.sum(axis=1)

    def _blocks(self) -> list[np.ndarray]:
        """Groups of trials that have most of their steps in common."""
        n = len(self._used)
        least = 2 if n >= _MANY_TRIALS else FEWEST_TRIALS
        most = math.ceil(n / math.ceil(n / _LARGEST_BLOCK))
        blocks: list[list[int]] = []
        shared = self._used[0]
        for trial in np.argsort(-self.n_rows, kind="stable"):
            joined = shared & self._used[trial]
            is_alike = blocks and joined.sum() >= _SHARED_ROWS * self.n_rows[blocks[-1][0]]
            if blocks and len(blocks[-1]) < (most if is_alike else least):
                blocks[-1].append(trial)
                shared = joined
            else:
                blocks.append([trial])
                shared = self._used[trial]
        if len(blocks) > 1 and len(blocks[-1]) < least:
            blocks[-2:] = [blocks[-2] + blocks[-1]]
        return [np.array(block) for block in blocks]

    def permuted(self, options: Options) -> tuple[SamplingError, Drawn]:
        """The sampling error of the mean over trials, and its null, both in bits.

        A block is compared on the steps that all its trials have, so unequal trials stay
        exchangeable. The draws are the observed mean plus the change that a permutation makes.
        """
        rng, changes = options.generator(), np.zeros(options.n_draws())
        excesses, chance = [], []
        for block in self._blocks():
            shared = self._used[block].all(axis=0)
            if shared.sum() < self._fewest_rows:
                continue
            bases = self._bases.take(block)
            if (self.n_rows[block] != shared.sum()).any():
                common = self._table[block][..., shared], self._used[block][:, shared]
                bases = Bases.of(*common, *self._sizes)
                bases = bases.take(bases.regular)
            if (n := len(bases.source)) < 2:
                continue
            table = bases.crossed()
            matched = table.diagonal()
            for part in np.array_split(changes, len(changes) * n // _BATCH + 1):
                orders = rng.permuted(np.tile(np.arange(n), (len(part), 1)), axis=1)
                part += (table[orders, np.arange(n)] - matched).sum(axis=1)
            # A trial enters the mismatched mean twice, as a source and as a target.
            mismatched = (table.sum(axis=0) + table.sum(axis=1) - 2 * matched) / (n - 1)
            excesses.append(matched - mismatched + mismatched.mean() / 2)
            chance.append(table[~np.eye(n, dtype=bool)])
        if 2 * sum(map(len, excesses)) <= len(self.kept):
            raise InfoFlowError(
                "the trials have too few complete steps in common to be exchanged; use pooled=True"
            )
        excess = np.concatenate(excesses) * BITS_PER_INFLUENCE
        raw, n = self.influences.mean() * BITS_PER_INFLUENCE, len(excess)
        bias = np.maximum(raw - excess.mean(), NEGLIGIBLE)
        variance = max(np.concatenate(chance).var() * BITS_PER_INFLUENCE**2 / n, NEGLIGIBLE**2)
        noise = ScaledF(bias, np.maximum(2 * bias**2 / variance, 1.0), np.asarray(np.inf))
        # What the trials vary by beyond chance is the linear term, which is no smaller than
        # independent Gaussian rows would make it.
        size = max(excess.mean(), math.sqrt(variance))
        least = 4 * BITS_PER_INFLUENCE / self.n_rows.sum() / (1 + size / BITS_PER_INFLUENCE)
        slope = np.asarray(max((excess.var(ddof=1) / n - variance) / size, least))
        null = Drawn(raw + changes / n * BITS_PER_INFLUENCE, bias)
        return SamplingError(noise, slope, np.asarray(n - 1)), null
