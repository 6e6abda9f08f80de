"""The bias, intervals and tests of Granger spectra, from their jackknife replicates.

The test is Wald's, of the filter from the source to the target (Schelter et al. 2006). That is
linear in the slopes, whereas the spectrum near a sharp peak is far from it.

`bits` has shape (pairs, 1 + replicates, frequencies), and `filters` an axis more, for the real and
imaginary parts of the filter's response.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..design.resampling import Replication
from ..queries import LEVEL
from .between import population_mean
from .information import SamplingError, infer


def by_frequency(
    bits: np.ndarray, filters: np.ndarray, replication: Replication, order: int
) -> dict[str, np.ndarray]:
    """Figures of shape (pairs, frequencies).

    The p-values allow for all frequencies, by Davies' (1987) bound on the largest value of a
    chi-squared process.
    """
    return _figures(bits.swapaxes(1, 2), filters.swapaxes(1, 2), replication, order)


def in_band(
    bits: np.ndarray, filters: np.ndarray, replication: Replication, weights: np.ndarray
) -> dict[str, np.ndarray]:
    """Figures of shape (pairs,), for sums with weights of shape (pairs, frequencies)."""
    used = weights.any(axis=0) | (not weights.any())
    filters, inside = filters[:, :, used], weights[:, None, used, None]
    # Each frequency counts by its precision, as it does in the bits.
    spreads = np.square(filters - filters[:, :1]).sum(axis=(1, 3), keepdims=True)
    filters = (filters * np.sqrt(inside / np.maximum(spreads, 1e-300))).reshape(*bits.shape[:2], -1)
    found = _figures(np.einsum("prf,pf->pr", bits, weights), filters, replication, 1)
    return {key: np.where(weights.any(axis=1), own, np.nan) for key, own in found.items()}


def _figures(
    bits: np.ndarray, filters: np.ndarray, replication: Replication, order: int
) -> dict[str, np.ndarray]:
    """Here the replicates are the last axis of `bits`, and the last but one of `filters`."""
    raw, centre = bits[..., 0], filters[..., :1, :]
    if bits.shape[-1] == 1:
        unknown = dict.fromkeys(("low", "high", "p_value"), np.full(raw.shape, np.nan))
        return {"bits": raw, "raw_bits": raw, "signed_bits": raw, **unknown}
    in_bits = np.sqrt(
        raw[..., None, None] / (np.square(centre).sum(axis=-1, keepdims=True) + 1e-300)
    )
    departures = (filters[..., 1:, :] - centre) * in_bits
    changes = bits[..., 1:] - raw[..., None] - np.einsum("...d,...d", departures, departures)
    errors, linear = replication.errors(departures), replication.errors(changes)
    error = SamplingError.of_errors(errors, linear, raw, replication.dof, replication.dof)
    found = infer(raw, error, error.noise, 1 / _chances(error.noise.p_value(raw), order))
    ends = {"low": found.low, "high": found.high, "p_value": found.p_value}
    # The jackknife's own estimate of the bias is noisy, but its mean over subjects is right.
    bias = replication.scale**2 * (bits[..., 1:] - raw[..., None]).sum(axis=-1)
    return {"bits": found.bits, "raw_bits": raw, "signed_bits": raw - bias, **ends}


def _chances(p_value: np.ndarray, order: float) -> np.ndarray:
    """Davies' factor for all frequencies. A filter of more lags can turn faster, and has more."""
    return 1 + np.sqrt(np.pi * (order**2 - 1) / 24 * np.maximum(-2 * np.log(p_value), 1))


def over_subjects(each: Sequence[Mapping[str, np.ndarray]], order: int) -> dict[str, np.ndarray]:
    """The population's figures from each subject's, with the t test that other measures have.

    An `order` above 1 allows for all frequencies. Squares turn faster than the filter itself.
    """
    raw, signed = (np.array([own[key] for own in each]) for key in ("raw_bits", "signed_bits"))
    found = [population_mean(own) for own in signed.reshape(len(each), -1).T]
    mean, low, high, p_value = np.transpose(found).reshape(4, *raw.shape[1:])
    p_value = np.minimum(p_value * _chances(p_value, np.sqrt(2 * order**2 - 1)), 1)
    p_value = np.where(mean <= 0, 1.0, p_value)
    low, high = np.maximum(low, 0) * (p_value < LEVEL), high - np.minimum(mean, 0)
    ends = {"low": low, "high": high, "p_value": p_value}
    if np.isnan([own["high"] for own in each]).all():
        ends = dict.fromkeys(ends, np.full(mean.shape, np.nan))
    return {"bits": np.maximum(mean, 0), "raw_bits": raw.mean(axis=0), **ends}
