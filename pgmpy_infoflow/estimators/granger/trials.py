"""Granger causality fitted to each trial, and tested by pairing sources with other trials."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ...errors import InfoFlowError
from ...limits import require_memory
from ...variables import labels
from ...design.alignment import aligned_steps
from .autoregression import DEGENERATE, Lagged, Term

# Fewer trials have too few orders for a permutation test to reach 5% with any room to spare.
FEWEST_TRIALS = 5
# Trials are exchanged within blocks, and every pairing in a block is fitted once.
_LARGEST_BLOCK = 128
_SHARED_ROWS = 0.8
# From this many trials, blocks of two give enough orders.
_MANY_TRIALS = 24
_RIDGE = 1e-13


@dataclass(frozen=True)
class Bases:
    """Orthonormal bases of shape (trials, columns, steps), and which trials have full rank.

    `target` spans the other predictors and then the targets' residuals on them.
    """

    source: np.ndarray
    target: np.ndarray
    n_targets: int
    regular: np.ndarray

    def take(self, trials: np.ndarray) -> Bases:
        return Bases(self.source[trials], self.target[trials], self.n_targets, self.regular[trials])

    def influences(self) -> np.ndarray:
        return self._influence(self.source @ self.target.mT)

    def crossed(self) -> np.ndarray:
        """The influence of the source of each trial (rows) on the target of each (columns)."""
        n, q, steps = self.source.shape
        targets, table = self.target.reshape(-1, steps).T, np.empty((n, n))
        batch = max(100_000 // (q * targets.shape[1]), 1)
        for start in range(0, n, batch):
            products = self.source[start : start + batch].reshape(-1, steps) @ targets
            products = products.reshape(-1, q, n, self.target.shape[1]).swapaxes(1, 2)
            table[start : start + batch] = self._influence(products)
        return table

    def _influence(self, products: np.ndarray) -> np.ndarray:
        """The log variance ratio, from the products of the source's basis with the target's."""
        q, m = products.shape[-2], self.n_targets
        others = np.ascontiguousarray(products[..., :-m])
        joint = np.zeros((*products.shape[:-2], q + m, q + m))
        joint[..., :q, :q] = others @ -others.mT.copy()
        joint[..., q:, :q] = products[..., -m:].mT
        np.einsum("...ii->...i", joint)[...] += 1 + _RIDGE
        pivots = np.einsum("...ii->...i", np.linalg.cholesky(joint))[..., q:]
        return np.maximum(-2 * np.log(pivots).sum(axis=-1), 0.0)


class TrialModel:
    """The regression of `targets` on `others` and `source`, with an intercept, in every trial.

    Trials that are too short, constant or perfectly fitted are left out; `kept` numbers the rest.
    """

    def __init__(
        self, series: Lagged, others: list[Term], source: list[Term], targets: list[int]
    ) -> None:
        self.n_source, self.n_targets = len(source), len(targets)
        terms = source + others + [(target, 0) for target in targets]
        rows, timeline = series.rows_for(terms), series.timeline
        trials, steps = timeline.trial_numbers()[rows], aligned_steps(timeline)[0][rows]
        steps = np.unique(steps, return_inverse=True)[1]
        shape = (len(timeline.trial_starts), len(terms), steps.max(initial=0) + 1)
        require_memory(4 * math.prod(shape), "a fit to each trial", "Use pooled=True")
        self.table, self.used = np.zeros(shape), np.zeros((shape[0], shape[2]), dtype=bool)
        self.table[trials, :, steps] = series.columns(terms, rows).T
        self.used[trials, steps] = True
        self.fewest_rows = len(terms) + 2
        long_enough = self.used.sum(axis=1) >= self.fewest_rows
        if 2 * long_enough.sum() <= shape[0]:
            raise InfoFlowError(
                f"{labels(series.names)}: most trials are too short for a fit of their own, which "
                f"needs {self.fewest_rows} complete rows. Use pooled=True or fewer lags."
            )
        bases = self._bases(self.table, self.used)
        influences = bases.influences()
        overlap = np.linalg.svdvals(bases.source @ bases.target.mT)[:, 0]
        regular = long_enough & bases.regular & (1 - overlap > 10 * DEGENERATE)
        if 2 * regular.sum() <= shape[0]:
            first = np.flatnonzero(long_enough & ~regular)[0]
            try:
                series.refuse_dependent(terms, rows[trials == first])
                cause = f"{labels(series.names)} are collinear or perfectly fitted"
            except InfoFlowError as error:
                cause = str(error)
            raise InfoFlowError(
                f"most trials have no fit of their own (pooled=True fits them together); in trial "
                f"{timeline.trials[first]}, {cause}"
            )
        self.kept = np.flatnonzero(regular)
        self.table, self.used = self.table[regular], self.used[regular]
        self.bases, self.influences = bases.take(regular), influences[regular]
        self.n_rows = self.used.sum(axis=1)

    def _bases(self, table: np.ndarray, used: np.ndarray) -> Bases:
        mask = used[:, None]
        counts = np.maximum(mask.sum(axis=-1, keepdims=True), 1)
        centred = (table - (table * mask).sum(axis=-1, keepdims=True) / counts) * mask
        # A trial's own spread sets its scale, since offsets between trials may dwarf it.
        floor = np.maximum(DEGENERATE * (centred**2).sum(axis=-1), 1e-28 * counts[..., 0])
        spans, regular = [], np.ones(len(table), dtype=bool)
        for part in (slice(self.n_source), slice(self.n_source, None)):
            basis, factor = np.linalg.qr(centred[:, part].mT)
            regular &= (np.einsum("tii->ti", factor) ** 2 > floor[:, part]).all(axis=1)
            spans.append(np.ascontiguousarray(basis.mT))
        return Bases(spans[0], spans[1], self.n_targets, regular)

    def _blocks(self) -> list[np.ndarray]:
        """Groups of trials that have most of their steps in common."""
        n = len(self.used)
        least = 2 if n >= _MANY_TRIALS else FEWEST_TRIALS
        most = math.ceil(n / math.ceil(n / _LARGEST_BLOCK))
        blocks: list[list[int]] = []
        shared = self.used[0]
        for trial in np.argsort(-self.n_rows, kind="stable"):
            joined = shared & self.used[trial]
            if blocks and (
                len(blocks[-1]) < least
                or (
                    len(blocks[-1]) < most
                    and joined.sum() >= _SHARED_ROWS * self.n_rows[blocks[-1][0]]
                )
            ):
                blocks[-1].append(trial)
                shared = joined
            else:
                blocks.append([trial])
                shared = self.used[trial]
        if len(blocks) > 1 and len(blocks[-1]) < least:
            blocks[-2:] = [blocks[-2] + blocks[-1]]
        return [np.array(block) for block in blocks]

    def permute(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Null draws of the mean influence, and each trial's excess over mismatched pairings.

        A block is compared on the steps that all its trials have, so unequal trials stay
        exchangeable. The draws are the observed mean plus the change that a permutation makes.
        """
        changes, excesses = np.zeros(count), []
        for block in self._blocks():
            shared = self.used[block].all(axis=0)
            if shared.sum() < self.fewest_rows:
                continue
            if (self.n_rows[block] == shared.sum()).all():
                bases = self.bases.take(block)
            else:
                mask = np.ones((len(block), shared.sum()), dtype=bool)
                bases = self._bases(self.table[block][..., shared], mask)
                bases = bases.take(bases.regular)
            if (n := len(bases.source)) < 2:
                continue
            table = bases.crossed()
            matched = table.diagonal()
            for start in range(0, count, 10_000):
                part = changes[start : start + 10_000]
                orders = rng.permuted(np.tile(np.arange(n), (len(part), 1)), axis=1)
                part += (table[orders, np.arange(n)] - matched).sum(axis=1)
            # A trial enters the mismatched mean twice, as a source and as a target.
            mismatched = (table.sum(axis=0) + table.sum(axis=1) - 2 * matched) / (n - 1)
            excesses.append(matched - mismatched + mismatched.mean() / 2)
        if 2 * sum(map(len, excesses)) <= len(self.kept):
            raise InfoFlowError(
                "the trials have too few complete steps in common to be exchanged; use pooled=True"
            )
        excess = np.concatenate(excesses)
        return self.influences.mean() + changes / len(excess), excess
