"""Transforms of series of shape (series, rows), in which NaN is missing."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import ndtri


def carried_forward(values: np.ndarray) -> np.ndarray:
    """`values` (series, rows) with each NaN replaced by the last value seen, or else by zero."""
    if not (missing := np.isnan(values)).any():
        return values
    last = np.maximum.accumulate(np.where(missing, 0, np.arange(values.shape[1])), axis=1)
    return np.nan_to_num(np.take_along_axis(values, last, axis=1))


def standard_scores(values: np.ndarray) -> np.ndarray:
    """The series that vary, each with mean 0 and variance 1."""
    values = values[np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)]
    return (values - np.nanmean(values, axis=1)[:, None]) / np.nanstd(values, axis=1)[:, None]


def rank_scores(values: np.ndarray) -> np.ndarray:
    """Van der Waerden's normal scores."""
    ranks = pd.DataFrame(values.T).rank().to_numpy().T
    return ndtri(ranks / (np.count_nonzero(~np.isnan(values), axis=1, keepdims=True) + 1))
