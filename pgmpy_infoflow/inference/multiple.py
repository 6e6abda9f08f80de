"""Corrections for the number of tests."""

from __future__ import annotations

import numpy as np


def q_values(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's false-discovery rates. NaN is no test, and stays NaN."""
    rates, tested = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    if tested.any():
        from scipy.stats import false_discovery_control

        rates[tested] = false_discovery_control(p_values[tested])
    return rates
