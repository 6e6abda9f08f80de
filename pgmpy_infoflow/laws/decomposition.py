"""Partial information decomposition of what two sources tell about a target.

Each function gives the parts in the order: unique to each source, redundant, synergistic.
"""

from __future__ import annotations

import numpy as np

from .capacity import step_inside
from .gaussian import GaussianLaw
from .table import TableLaw, channel_bits, log2, normalised

# Every cell gets this much probability, so that the search can start inside the constraints.
_FLOOR = 1e-14
# The search stops at this many nats from the optimum, in about 15 steps.
_GAP, _MOST_STEPS = 1e-10, 60
# Each step aims at this share of the present gap; less after a full step, which shows it is safe.
_CENTRING, _BOLD_CENTRING = 0.3, 0.03
# One constraint follows from the others, so their equations get a relative ridge.
_RIDGE = 1e-12


def table_parts(law: TableLaw, sizes: tuple[int, int], redundancy: str) -> np.ndarray:
    """The parts in each state of the condition, averaged; the sources have `sizes` states."""
    joint = law.source[..., None] * law.target
    joint = np.moveaxis(joint.reshape(*joint.shape[:-2], *sizes, -1), -1, -3)
    outcomes = joint.sum(axis=(-2, -1))
    # Williams and Beer's (2010) specific information of each source, weighted by the outcome.
    specific = [
        (pair * (log2(normalised(pair, -1)) - log2(pair.sum(axis=-2, keepdims=True)))).sum(axis=-1)
        for pair in (joint.sum(axis=-1), joint.sum(axis=-2))
    ]
    first, second = (own.sum(axis=-1) for own in specific)
    if redundancy == "min":
        redundant = np.minimum(*specific).sum(axis=-1)
    else:
        least = _least_informative(joint).reshape(*outcomes.shape, -1)
        redundant = first + second - channel_bits(outcomes, normalised(least, -1))
    by_state = _parts(first, second, law.bits_by_state(), redundant)
    return (law.condition[..., None] * by_state).sum(axis=-2)


def gaussian_parts(law: GaussianLaw, widths: tuple[int, int]) -> np.ndarray:
    """With one target, both measures make the lesser information redundant (Barrett 2015)."""
    own = np.arange(sum(widths)) < widths[0]
    first, second = (law.part(columns, ~columns).bits() for columns in (own, ~own))
    return _parts(first, second, law.bits(), np.minimum(first, second))


def _parts(
    first: np.ndarray, second: np.ndarray, both: np.ndarray, redundant: np.ndarray
) -> np.ndarray:
    synergy = both - first - second + redundant
    return np.maximum(np.stack([first - redundant, second - redundant, redundant, synergy], -1), 0)


def _least_informative(joint: np.ndarray) -> np.ndarray:
    """The q(y, a, b) with the pairs (y, a) and (y, b) of `joint` that tells least about y.

    This is the convex problem of Bertschinger, Rauh, Olbrich, Jost and Ay (2014), solved by a
    primal-dual interior-point method. Its constraints bind within each y, and its curvature joins
    only the cells of one (a, b), so a Newton step needs no matrix over all the cells.
    """
    *leading, n_outcomes, rows, columns = joint.shape
    joint = joint.reshape(-1, n_outcomes, rows, columns) + _FLOOR
    start = normalised(joint.sum(-1, keepdims=True), -2) * joint.sum(-2, keepdims=True)
    start = start.reshape(len(joint), n_outcomes, -1)
    sums = np.vstack([np.repeat(np.eye(rows), columns, 1), np.tile(np.eye(columns), rows)])
    wanted, ridge = (start @ sums.T)[..., None], 1 + _RIDGE * np.eye(rows + columns)
    # The barrier weighs each cell equally, but for those that the constraints keep near zero.
    weights = normalised(np.minimum(start, 1 / start[0].size), (1, 2))
    cells, slack, step = start, weights / start, np.zeros((len(joint), 1, 1))
    for _ in range(_MOST_STEPS):
        gap = (cells * slack).sum(axis=(1, 2), keepdims=True)
        if gap.max() < _GAP:
            break
        barrier = np.where(step == 1, _BOLD_CENTRING, _CENTRING) * gap * weights
        descent = barrier / cells - np.log(cells / cells.sum(axis=1, keepdims=True))
        freedom = cells / (1 + slack)
        weighted = sums * freedom[..., None, :]
        missed = wanted - sums @ cells[..., None] - weighted @ descent[..., None]
        solved = np.linalg.solve(weighted @ sums.T * ridge, np.concatenate([weighted, missed], -1))
        pulls, forced = sums.T @ solved[..., -1:], solved[..., :-1]
        move = freedom * (descent + pulls[..., 0])
        stacked = (part.reshape(len(joint), -1, rows * columns) for part in (weighted, forced))
        coupling = next(stacked).mT @ next(stacked)
        coupling += np.eye(rows * columns) * (freedom * (slack + _RIDGE)).sum(axis=1)[..., None]
        growth = np.linalg.solve(coupling, move.sum(axis=1)[..., None])[:, None]
        move += freedom * (growth - sums.T @ (forced @ growth))[..., 0]
        slack_move = (barrier - slack * move) / cells - slack
        step = step_inside(move / cells, slack_move / slack, (1, 2)) * (gap >= _GAP)
        cells, slack = cells + step * move, slack + step * slack_move
    return cells.reshape(*leading, n_outcomes, rows, columns)
