"""The two permutation tests of feature transfer, each corrected for all steps and delays.

Both compare a cell with the largest value of the whole map in each permutation (Westfall and Young
1993). Maps have shape (steps, delays), and are NaN where a delay reaches before the trial.
"""

from __future__ import annotations

import numpy as np

from ..design.trial_drift import standardised
from ..design.trial_grid import TrialGrid
from ..estimators.feature import Informations, transfer
from ..regression.least_squares import NEGLIGIBLE, group_sums

# With fewer steps, a trial's mean is too much like each of them to stand for its level.
_STEPS_FOR_A_LEVEL = 8


def against_shuffled_message(
    model: Informations, max_delay: int, n_draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The bits, and their p-values if the source or the target knows nothing of the message.

    The message is shuffled against both signals, and against each alone. With only the first, a
    link that carries noise would pass for transfer whenever either end knows the message.
    """
    grid, trials = model.grid, np.arange(len(model.grid.strata))
    orders = rng.permuted(np.tile(trials, (max(n_draws, 1), 1)), axis=1)
    sent, received = model.with_message(0, trials[None])[0], model.with_message(1, trials[None])
    # Where drift took up evidence, chance gives that much more.
    shares = grid.kept_share[..., None]
    unsent = model.with_message(0, orders)[0] / shares[0]
    about_message, about_target = (own / shares[1] for own in model.with_message(1, orders))
    unreceived = about_message, about_target
    bits, largest = np.full((len(grid.seen), max_delay), np.nan), np.zeros(len(orders))
    for delay in range(1, max_delay + 1):
        seen = grid.seen[delay:] & grid.seen[:-delay]
        links = model.with_target(0, delay), model.with_target(1, delay), delay
        bits[delay:, delay - 1] = np.where(seen, transfer(sent, received, *links)[0], np.nan)
        for ends in (unsent, unreceived), (unsent, received), (sent, unreceived):
            largest = np.maximum(largest, (transfer(ends[0], ends[1], *links) * seen).max(axis=1))
    return bits, _p_values(bits, largest[:n_draws])


def against_shuffled_source(
    grid: TrialGrid, max_delay: int, has_levels: bool, n_draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The signals' correlations at a fixed message, and their p-values if each got it on its own.

    The source is shuffled among trials with the same message. The bits change under that only
    through this correlation, and stop at the target's own information, so it is the sharper test.
    """
    signals, strata, effects = grid.signals, grid.strata, grid.signals @ grid.basis.T
    left = (signals - effects @ grid.basis).reshape(-1, len(strata))
    left -= (group_sums(left, strata) / np.bincount(strata))[:, strata]
    left *= np.square(left).sum(axis=1, keepdims=True) > NEGLIGIBLE
    left = standardised(left).reshape(signals.shape)
    if has_levels and grid.seen.sum() >= _STEPS_FOR_A_LEVEL:
        # Arousal and the like raise both signals throughout a trial, with no link between them.
        levels = standardised(left.mean(axis=1, keepdims=True))
        left = standardised(left - left @ levels.mT * levels)
    orders = np.empty((1 + n_draws, len(strata)), int)
    orders[:, np.argsort(strata)] = np.argsort(strata + rng.random(orders.shape), axis=1)
    orders[0] = np.arange(len(strata))
    links, largest = np.full((len(grid.seen), max_delay), np.nan), np.zeros(n_draws)
    for step in range(len(links) - 1):
        later = np.arange(step + 1, min(step + 1 + max_delay, len(links)))
        # A link that passes the message on passes the source's noise on with the same sign.
        signs = np.sign(effects[1, later] @ effects[0, step])
        products = left[0, step][orders] @ left[1, later].T * signs
        links[later, later - step - 1] = products[0]
        largest = np.maximum(largest, products[1:].max(axis=1))
    return links, _p_values(links, largest)


def _p_values(values: np.ndarray, largest: np.ndarray) -> np.ndarray:
    reached = len(largest) - np.searchsorted(np.sort(largest), values - NEGLIGIBLE)
    return np.where(
        np.isnan(values) | (not len(largest)), np.nan, (reached + 1) / (len(largest) + 1)
    )
