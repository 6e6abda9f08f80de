"""Whether columns are jointly normal, as far as their rows can tell."""

from __future__ import annotations

import math

import numpy as np

from .sample import Sample

_NOT_GAUSSIAN = 1e-5


def looks_gaussian(sample: Sample) -> bool:
    """Mardia's tests of joint skewness and kurtosis, for continuous columns."""
    from scipy.special import chdtrc, ndtr

    if sample.weights is not None or any(column.is_discrete for column in sample.columns.values()):
        return False
    table = np.column_stack([column.values for column in sample.columns.values()])
    table = table - table.mean(axis=0)
    basis, sizes, _ = np.linalg.svd(table / np.abs(table).max(axis=0), full_matrices=False)
    white = basis[:, sizes > 1e-10 * sizes[0]] * math.sqrt(len(table))
    n, k = white.shape
    skewness = sum(np.square((white.T * axis) @ white / n).sum() for axis in white.T)
    kurtosis = ((white**2).sum(axis=1) ** 2).mean() / (k * (k + 2) * (n - 1) / (n + 1))
    # The logarithm tames the long upper tail that the kurtosis has in small samples.
    peaked = abs(math.log(kurtosis)) * math.sqrt(n * k * (k + 2) / 8)
    skewed = chdtrc(k * (k + 1) * (k + 2) / 6, n * skewness / 6)
    return min(skewed, 2 * ndtr(-peaked)) > _NOT_GAUSSIAN
