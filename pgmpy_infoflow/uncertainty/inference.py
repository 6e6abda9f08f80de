"""Bias, interval and p-value of an information estimate, from its resamples.

Near zero an information estimate behaves like a noncentral chi-squared variable, so neither its
bootstrap percentiles nor a normal interval cover the truth. If the truth is t, the estimate is

    t + sqrt(t) * linear + noise,

where `noise` is the information in the sampling error alone and is all that remains at t = 0. The
resamples give both terms, and the interval is every t under which the estimate is unremarkable.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

LEVEL = 0.05
_GRID_POINTS = 48
_GRID_STANDARD_ERRORS = 6
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Inference:
    bits: float
    low: float
    high: float
    p_value: float
    null: np.ndarray


def p_value(observed: float, null: np.ndarray) -> float:
    """The share of draws at least as large, counting the observation, so never zero."""
    reached = np.count_nonzero(null >= observed - _ROUNDING * max(abs(observed), 0.01))
    return (int(reached) + 1) / (len(null) + 1)


def joint_p_value(observed: float, nulls: Sequence[np.ndarray]) -> float:
    """The largest p-value against several sets of draws."""
    most = max(map(len, nulls))
    return max((p_value if len(n) == most else extended_p_value)(observed, n) for n in nulls)


def extended_p_value(observed: float, null: np.ndarray) -> float:
    """The p-value against draws that are all there are, such as a short series' shifts.

    Past the largest draw it falls off exponentially, at half the rate that the upper draws show.
    """
    p, beyond = p_value(observed, null), observed - float(null.max())
    threshold = np.quantile(null, 0.8)
    scale = 2 * float((null[null >= threshold] - threshold).mean())
    return p * math.exp(-min(beyond / scale, 50)) if beyond > 0 and scale > 0 else p


def infer(
    raw: float,
    replicates: np.ndarray,
    noise: np.ndarray,
    nulls: Sequence[np.ndarray],
    plausible: np.ndarray,
) -> Inference:
    """Correct, bound and test a plug-in estimate.

    Parameters
    ----------
    raw
        The estimate.
    replicates
        The estimate on each bootstrap resample.
    noise
        For each resample, the information in its departure from the data.
    nulls
        Draws of the estimate when there is no information. The estimate has to stand out from
        each set of draws.
    plausible
        Draws of the truth given the data, such as `replicates`. Where the estimate's spread changes
        fast with the truth, as near a ceiling or with rare states, their percentiles reach further.
    """
    p = joint_p_value(raw, nulls)
    null = max(nulls, key=lambda draws: float(np.quantile(draws, 1 - LEVEL)))
    null_bias, bootstrap_bias = float(null.mean()), float(noise.mean())
    # The bias moves from its null value at t = 0 to its bootstrap value at t = raw.
    excess = raw - null_bias
    bits = 0.0 if excess <= 0 else min(raw * excess / max(excess + bootstrap_bias, excess), raw)

    linear = _linear_term(raw, replicates, noise)
    spread = float(linear.std() / 2 + math.sqrt(max(noise.std(), null.std())))
    lowest, highest = map(float, np.quantile(plausible, [LEVEL / 2, 1 - LEVEL / 2]))
    # Those draws carry the bias twice, from the data and from resampling, which matters most when
    # the signal is weak.
    lowest *= bits / max(raw + bootstrap_bias, bits, _ROUNDING)
    highest -= (raw + bootstrap_bias - bits) * (1 - (bits / max(raw, _ROUNDING)) ** 2)
    if spread < _ROUNDING:
        return Inference(bits, min(lowest, bits), max(highest, raw), p, null)
    roots = np.linspace(
        max(math.sqrt(bits) - _GRID_STANDARD_ERRORS * spread, 0.0),
        math.sqrt(max(raw, 0.0)) + _GRID_STANDARD_ERRORS * spread,
        _GRID_POINTS,
    )
    truths = roots**2
    null_noise = _rank_matched(null, noise)
    # In sparse tables the bootstrap understates the noise, so the null keeps most of the weight.
    share = np.minimum(truths / max(raw, _ROUNDING), 1.0)[:, None] ** 2
    estimates = (
        truths[:, None] + roots[:, None] * linear + null_noise + share * (noise - null_noise)
    )
    estimates.sort(axis=1)

    def truth_at(estimate: float, quantiles: float | np.ndarray) -> float:
        """The truth under which `estimate` lies at the given quantile of its distribution."""
        positions = np.clip(np.rint(quantiles * (len(noise) + 1) - 1), 0, len(noise) - 1)
        curve = estimates[np.arange(_GRID_POINTS), positions.astype(int)]
        return float(np.interp(estimate, np.maximum.accumulate(curve), truths))

    # An estimate below the null's median counts as the median, so no interval shrinks to nothing.
    # Truths below that interval's end are never rejected as too large, which frees the whole
    # error rate for the other side and makes the interval leave zero just when the test rejects.
    median = float(np.median(null))
    shortest = max(truth_at(median, LEVEL / 2), _ROUNDING)
    high = truth_at(max(raw, median), LEVEL / 2)
    tail = LEVEL * (1 - np.minimum(truths / shortest, 1.0) / 2)
    low = truth_at(raw, 1 - tail) if p <= LEVEL else 0.0
    return Inference(bits, min(low, lowest, bits), max(high, highest, bits), p, null)


def _linear_term(raw: float, replicates: np.ndarray, noise: np.ndarray) -> np.ndarray:
    if raw > _ROUNDING:
        linear = replicates - noise
        return (linear - linear.mean()) / math.sqrt(raw)
    # The data show no direction to follow, so take each resample's own, which is the widest.
    return 2 * np.sqrt(np.abs(noise)) * np.resize([1.0, -1.0], len(noise))


def _rank_matched(null: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """For each noise draw, the null draw of the same rank."""
    ranks = (noise.argsort().argsort() + 0.5) / len(noise)
    return np.sort(null)[(ranks * len(null)).astype(int)]
