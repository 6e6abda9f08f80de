"""The confidence interval of a flow that rests on a slope which is tested, not estimated.

Each trial slope implies some moments that should be zero, and a flow. The interval holds the flows
of every slope whose moments are not rejected, as in Anderson and Rubin (1949), and what a slope
leaves of the critical value goes to the flow's other errors. Where the slope is well determined
this is the delta method.
"""

from __future__ import annotations

import numpy as np

from ..laws.law import BITS_PER_NAT


def distances(moments: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Wald's statistic for moments of shape (slopes, k), with errors of shape (replicates, ...)."""
    return np.einsum("gk,gkl,gl->g", moments, _precision(errors), moments)


def profile_interval(
    ratios: np.ndarray,
    ratio_errors: np.ndarray,
    moments: np.ndarray,
    moment_errors: np.ndarray,
    critical: float,
) -> tuple[float, float]:
    """In bits. `ratios` holds, for each slope, the signal's standard deviation over the noise's."""
    room = critical - distances(moments, moment_errors)
    cross = np.einsum("rg,rgk->gk", ratio_errors, moment_errors)
    gain = np.einsum("gkl,gl->gk", _precision(moment_errors), cross)
    variance = np.square(ratio_errors).sum(axis=0) - (gain * cross).sum(axis=1)
    centres = (ratios - (gain * moments).sum(axis=1))[room >= 0]
    reach = np.sqrt(np.maximum(room * variance, 0.0))[room >= 0]
    low, high = ratio_bits(np.array([max((centres - reach).min(), 0.0), (centres + reach).max()]))
    return float(low), float(high)


def ratio_bits(ratios: np.ndarray) -> np.ndarray:
    return np.log1p(np.square(ratios)) * BITS_PER_NAT / 2


def _precision(errors: np.ndarray) -> np.ndarray:
    covariance = np.einsum("rgk,rgl->gkl", errors, errors)
    # Rows without any noise would leave it singular.
    return np.linalg.inv(covariance + 1e-30 * np.eye(errors.shape[-1]))
