"""Everything that is decided about a query before any model is fitted."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..variables import Name
from .moments import Moments
from .sample import Sample

# Takes Gram matrices of shape (replicates, positions, positions), and each column's positions.
GramCorrection = Callable[[np.ndarray, Mapping[Name, list[int]]], np.ndarray]


@dataclass(frozen=True)
class Design:
    """The rows and columns that answer a query, and what was done to them.

    Attributes
    ----------
    data
        The complete rows, or their sums of products if they were streamed.
    n_dropped, treatments
        The observations left out for a missing value, and how each column was read.
    index
        Gives the label of each row.
    adjusted_for
        The lags, time effects, weights and clusters that were used, in words.
    search_weight
        If the source's lags were chosen by their effect, the share of the test's level that this
        choice was allotted in advance (a weighted Bonferroni correction).
    is_textbook
        Whether the columns are the user's own, unselected and unadjusted, so that `raw_bits` can
        be compared with other packages.
    is_series
        Whether the rows are steps in time.
    within_correction
        If units' means were subtracted, what removes Nickell's bias from the sums of products.
    rows
        For a table, the position of each row in it.
    """

    data: Sample | Moments
    n_dropped: float = 0
    treatments: Mapping[Name, str] = field(default_factory=dict)
    index: Callable[[], pd.Index] | None = None
    adjusted_for: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    search_weight: float = 1.0
    is_textbook: bool = True
    is_series: bool = False
    within_correction: GramCorrection | None = None
    rows: np.ndarray | slice = field(default_factory=lambda: slice(None))
