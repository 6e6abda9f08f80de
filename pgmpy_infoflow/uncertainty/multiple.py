"""Corrections for the number of tests."""

from __future__ import annotations

import numpy as np


def q_values(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's false-discovery rates. NaN is no test, and stays NaN."""
    order, ranked = _ranked(p_values)
    scaled = ranked * len(ranked) / np.arange(1, len(ranked) + 1)
    return _in_place(np.minimum.accumulate(scaled[::-1])[::-1], order, len(p_values))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's p-values, which bound the chance of any false positive. NaN stays NaN."""
    order, ranked = _ranked(p_values)
    scaled = ranked * np.arange(len(ranked), 0, -1)
    return _in_place(np.maximum.accumulate(scaled), order, len(p_values))


def _ranked(p_values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    tested = np.flatnonzero(~np.isnan(p_values))
    order = tested[np.argsort(p_values[tested], kind="stable")]
    return order, p_values[order]


def _in_place(adjusted: np.ndarray, order: np.ndarray, length: int) -> np.ndarray:
    placed = np.full(length, np.nan)
    placed[order] = np.minimum(adjusted, 1.0)
    return placed
