"""The causal strength of Janzing, Balduzzi, Grosse-Wentrup and Schölkopf (2013)."""

from __future__ import annotations

import numpy as np

from .table import log2


def edge_strength(p_parents_joint: np.ndarray, cpd: np.ndarray, axis: int) -> float:
    """The divergence, in bits, from feeding one edge an independent copy of its source.

    `p_parents_joint` has an axis for each parent of the edge's target, and the source is at `axis`.
    `cpd` has the same axes, then one for the target.
    """
    parents = p_parents_joint[..., None]
    others = tuple(other for other in range(p_parents_joint.ndim) if other != axis)
    after_cut = (parents.sum(axis=others, keepdims=True) * cpd).sum(axis=axis, keepdims=True)
    return max(float((parents * cpd * (log2(cpd) - log2(after_cut))).sum()), 0.0)
