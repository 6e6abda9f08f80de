"""Normal scores: ranks on the scale of a standard normal variable."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .sample import Column, Sample


def scores_of_ranks(mass: np.ndarray) -> np.ndarray:
    """The normal quantile at the middle of each rank, given the observations at each."""
    from scipy.special import ndtri

    return ndtri((mass.cumsum() - mass / 2) / mass.sum())


def normal_scores(sample: Sample) -> Sample:
    """The sample with each continuous column replaced by the scores of its ranks."""

    def scored(column: Column) -> Column:
        _, ranks = np.unique(column.values, return_inverse=True)
        return replace(column, values=scores_of_ranks(np.bincount(ranks, sample.weights))[ranks])

    columns = {name: c if c.is_discrete else scored(c) for name, c in sample.columns.items()}
    return replace(sample, columns=columns)
