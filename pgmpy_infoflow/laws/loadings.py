"""Gaussian variables as rows of loadings on independent unit noises.

A covariance adds variances of 1e12 and 1e-12 and forgets the second. Loadings keep each noise in a
column of its own, so a small one survives when the large ones cancel.
"""

from __future__ import annotations

import numpy as np

# A sum this much smaller than its terms is their rounding error.
_ROUNDING = 1e-12


def settled(total: np.ndarray, magnitude: np.ndarray) -> np.ndarray:
    """`total`, with exact zeros where terms of that `magnitude` have cancelled."""
    return np.where(np.abs(total) <= _ROUNDING * magnitude, 0.0, total)


def lengths(rows: np.ndarray) -> np.ndarray:
    """The standard deviation of each row, with no square that could leave the range of floats."""
    scale = np.abs(rows).max(axis=-1, keepdims=True, initial=np.finfo(float).tiny)
    return scale[..., 0] * np.linalg.norm(rows / scale, axis=-1)


def residual_lengths(rows: np.ndarray) -> np.ndarray:
    """The standard deviation of each row given those before it; exactly 0 if they determine it."""
    # Elimination cancels column by column, so it can tell rounding from a small noise. What it
    # leaves is far from parallel, and safe to orthogonalise.
    rows = np.array(rows, dtype=float)
    magnitude = np.abs(rows)
    scales = np.zeros(len(rows))
    for number, row in enumerate(rows):
        if row.any():
            pivot = np.abs(row).argmax()
            scales[number] = abs(row[pivot])
            row /= row[pivot]
            later = slice(number + 1, None)
            shared = np.outer(rows[later, pivot], row)
            magnitude[later] += np.abs(shared)
            rows[later] = settled(rows[later] - shared, magnitude[later])
    free = scales > 0
    scales[free] *= np.abs(np.diagonal(np.linalg.qr(rows[free].T, mode="r")))
    return scales


def shrinkage_bits(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The information that shrinks standard deviations from `before` to `after`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(before > after, np.log2(before) - np.log2(after), 0.0)


def gaussian_bits(source: np.ndarray, target: np.ndarray, given: np.ndarray) -> float:
    """I(source : target | given), for three sets of rows."""
    before = residual_lengths(np.vstack([given, target]))[-len(target) :]
    after = residual_lengths(np.vstack([given, source, target]))[-len(target) :]
    return float(shrinkage_bits(before, after).sum())


def signal_bits(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """What a signal plus independent noise tells about the signal, from standard deviations."""
    return shrinkage_bits(np.hypot(signal, noise), noise)


def bits_from_row(row: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The mutual information of one variable with each of `rows`."""
    if not row.any():
        return np.zeros(len(rows))
    pivot = np.abs(row).argmax()
    row = row / row[pivot]
    shared = np.outer(rows[:, pivot], row)
    rest = settled(rows - shared, np.abs(shared))
    rest -= np.outer(rest @ row / (row @ row), row)
    return shrinkage_bits(lengths(rows), lengths(rest))
