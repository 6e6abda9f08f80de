"""Testing terms that vary between clusters, on the clusters' means (Donald and Lang 2007)."""

from __future__ import annotations

import numpy as np
from scipy.special import chdtri, fdtrc

from .least_squares import group_sums, least_squares


def between_effect(
    basis: np.ndarray, present: np.ndarray, residuals: np.ndarray, clusters: np.ndarray
) -> float:
    """The factor that takes the chi-squared of an orthonormal `basis` to that of this F test.

    A curve in a cluster's own trait can pass through each cluster's mean, which leaves a
    cluster-robust variance nothing to see. `residuals` are those from the `present` columns.
    """
    sizes = np.bincount(clusters)
    roots, width = np.sqrt(np.maximum(sizes, 1)), np.square(basis).sum()
    own = group_sums(basis, clusters) / roots
    # Less than half a direction between clusters leaves the robust variance intact.
    if (between := np.square(own).sum()) < 0.5:
        return 1.0
    held, effects = group_sums(present, clusters) / roots, basis @ residuals
    used = np.trace(least_squares(present @ present.T, held @ held.T)) + between
    if (dof := np.count_nonzero(sizes) - used) < 1:
        return np.inf
    left = np.square(np.bincount(clusters, residuals) / roots - effects @ own).sum()
    explained = effects @ effects
    p_value = fdtrc(width, dof, explained / width / max(left / dof, 1e-300))
    plain = len(residuals) * explained / (residuals @ residuals)
    return float(plain / chdtri(width, p_value)) if p_value else 1.0
