"""The capacity of discrete channels, many at once."""

from __future__ import annotations

import numpy as np

from ..errors import TooLargeError
from .law import BITS_PER_NAT
from .table import channel_local_bits, normalised

# A Newton step takes the cube of the number of inputs; with this many the search takes seconds.
MOST_INPUTS = 1_500
# The search stops when the bound from duality is within this many bits, in about 15 steps.
_GAP, _MOST_STEPS = 1e-11, 100
# Each step aims at this share of the present gap, and goes this far towards the boundary.
_CENTRING, _REACH = 0.1, 0.99


def divergences(source: np.ndarray, channel: np.ndarray) -> np.ndarray:
    """D(p(b | a) || p(b)) for each a, whose mean is the information and whose maximum bounds it."""
    return (channel * channel_local_bits(source, channel)).sum(axis=-1)


def best_source(channel: np.ndarray, bonus: np.ndarray | float = 0.0) -> np.ndarray:
    """The p(a) with the most information plus mean `bonus`, for channels of shape (..., A, B).

    This is a primal-dual interior-point method (Boyd and Vandenberghe 2004, section 11.7). Blahut
    and Arimoto's iteration crawls on the weak channels that data give.
    """
    size = channel.shape[-2]
    if size > MOST_INPUTS:
        raise TooLargeError(
            f"the source has {size:,} states, and a capacity takes up to {MOST_INPUTS:,}"
        )
    source, slack = np.full(channel.shape[:-1], 1 / size), None
    for _ in range(_MOST_STEPS):
        gains = divergences(source, channel) + bonus
        gains -= (source * gains).sum(axis=-1, keepdims=True)
        gap = gains.max(axis=-1, keepdims=True)
        if gap.max() < _GAP:
            break
        slack = np.broadcast_to(gap + _GAP, source.shape) if slack is None else slack
        barrier = _CENTRING * np.maximum((source * slack).mean(-1, keepdims=True), gap / size)
        scaled = channel / np.sqrt(np.maximum(source[..., None, :] @ channel, 1e-300))
        curvature = BITS_PER_NAT * scaled @ scaled.mT + np.eye(size) * (slack / source)[..., None]
        sides = np.stack([gains + barrier / source, np.ones(source.shape)], axis=-1)
        free, level = np.moveaxis(np.linalg.solve(curvature, sides), -1, 0)
        move = free - level * free.sum(-1, keepdims=True) / level.sum(-1, keepdims=True)
        slack_move = (barrier - slack * move) / source - slack
        step = step_inside(move / source, slack_move / slack, -1) * (gap >= _GAP)
        source, slack = normalised(source + step * move, -1), slack + step * slack_move
    return source


def step_inside(first: np.ndarray, second: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """The longest step, up to one, at which two arrays of relative changes keep values positive."""
    return _REACH / np.maximum(-np.minimum(first, second).min(axis, keepdims=True), _REACH)
