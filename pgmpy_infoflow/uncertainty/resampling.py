"""Random draws that estimators share: bootstrap weights, shuffled tables and shifts."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from ..queries import Options
from ..tasks import run_all

# Up to this length a series' null comes from circular shifts; past it, from its blocks.
LONGEST_SHIFTED = 50_000
MOST_BLOCKS = 200
USUAL_RESAMPLES = 999
_FEWEST_BLOCKS = 10
_ENOUGH_TRIALS = 20
_BATCH_NUMBERS = 1_000_000
_CHEAP_DRAW = 5_000

Draw = Callable[[np.random.Generator, int], np.ndarray]


def resample_count(options: Options, numbers_per_draw: float) -> int:
    if options.n_resamples is not None:
        return int(options.n_resamples)
    return USUAL_RESAMPLES if numbers_per_draw <= _CHEAP_DRAW else 199


def in_batches(
    draw: Draw, count: int, numbers_per_draw: float, rng: np.random.Generator, n_jobs: int | None
) -> np.ndarray:
    """`count` draws along the last axis, in batches that each have their own seed."""
    most = max(int(_BATCH_NUMBERS // numbers_per_draw), 1)
    sizes = [min(most, count - start) for start in range(0, count, most)]
    batches = list(zip(rng.integers(2**63, size=len(sizes)), sizes, strict=True))
    return np.concatenate(run_all(partial(_seeded, draw), batches, "resampling", n_jobs), axis=-1)


def _seeded(draw: Draw, batch: tuple[int, int]) -> np.ndarray:
    return draw(np.random.default_rng(batch[0]), batch[1])


def bootstrap_weights(
    rng: np.random.Generator, count: int, sizes: np.ndarray, n_fitted: int = 0
) -> np.ndarray:
    """Bayesian bootstrap weights, of mean one, for units that hold `sizes` observations.

    Unlike drawing rows, they never empty a unit, so a resample has no gaps that the data lack.
    They are spread a little wider when observations are few, as Student's t is wider than normal.
    """
    total = sizes.sum()
    shapes = sizes * max(1 - (4 + n_fitted) / total, 0.25)
    return rng.standard_gamma(shapes, (count, len(sizes))) / shapes


def shuffled_tables(rng: np.random.Generator, count: int, tables: np.ndarray) -> np.ndarray:
    """Whole-number tables of shape (strata, A, B), redrawn as if rows were shuffled in strata."""
    shuffled = np.empty((count, *tables.shape))
    columns_left = np.tile(tables.sum(axis=1), (count, 1, 1))
    for row, row_totals in enumerate(tables.sum(axis=2).T[:-1]):
        to_place = np.tile(row_totals, (count, 1))
        later = columns_left.sum(axis=2)
        for column in range(tables.shape[2] - 1):
            later -= columns_left[..., column]
            placed = rng.hypergeometric(columns_left[..., column], later, to_place)
            shuffled[:, :, row, column] = placed
            columns_left[..., column] -= placed
            to_place -= placed
        shuffled[:, :, row, -1] = to_place
        columns_left[..., -1] -= to_place
    shuffled[:, :, -1] = columns_left
    return shuffled


def circular_shifts(rng: np.random.Generator, count: int, n_rows: int) -> np.ndarray:
    """Up to `count` distinct shifts, none so short that it keeps the series nearly aligned."""
    margin = max(n_rows // 40, 1)
    choices = max(n_rows - 2 * margin + 1, 1)
    return margin + rng.choice(choices, min(count, choices), replace=False)


def block_starts(n_rows: int, trial_starts: np.ndarray, memory: float) -> np.ndarray:
    """The first rows of stretches that are long enough to be nearly independent.

    They are whole trials if there are enough of those. `memory` is the series' in steps.
    """
    if len(trial_starts) >= _ENOUGH_TRIALS:
        return trial_starts[:: math.ceil(len(trial_starts) / MOST_BLOCKS)]
    outlasting = max(int(n_rows / max(2 * memory, 1)), _FEWEST_BLOCKS)
    n_blocks = min(math.ceil(2 * math.sqrt(n_rows)), outlasting, MOST_BLOCKS, n_rows)
    return np.arange(n_blocks) * n_rows // n_blocks
