"""The bias, confidence interval and test of an information estimate.

Near zero such an estimate is a noncentral chi-squared variable, so neither percentiles nor a normal
interval cover the truth. If the truth is t, it is modelled as

    t + sqrt(t) * linear + noise,

where `noise` is the information in the sampling error alone and is all that remains at t = 0. The
jackknife gives both terms. The interval is every t that a test does not reject, and at t = 0 that
test is the one reported, so the two always agree.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ..estimators.fit import Replicates
from ..laws.law import Law
from ..queries import LEVEL
from .nulls import Drawn, ScaledF

_TINY = 1e-100
# Stands in for infinitely many degrees of freedom.
_LARGE_DOF = 1e6
# Two degrees of freedom already widen an interval more than twofold, and fewer have no mean.
_FEWEST_DOF = 2.0
# An estimate below this share of its noise shows no direction for the linear term to follow.
_FAINT = 0.1


@dataclass(frozen=True)
class SamplingError:
    """The terms of the model. The fields may be arrays, for many estimates at once.

    Attributes
    ----------
    noise
        The distribution of the noise.
    slope, slope_dof
        The variance of the linear term, and the degrees of freedom that it was estimated on.
    """

    noise: ScaledF
    slope: np.ndarray
    slope_dof: np.ndarray

    @classmethod
    def of(cls, replicates: Replicates[Law]) -> SamplingError:
        centre, errors, linear, dofs = replicates.centre, [], [], []
        bits = centre.bits()[0]
        for laws, replication in replicates.batches:
            departures = laws.departures(centre)
            changes = laws.bits() - bits - np.einsum("rd,rd->r", departures, departures)
            terms, slow_dof = replication.slow_errors(np.nan_to_num(changes, posinf=0.0))
            errors.append(replication.errors(departures))
            linear.append(terms)
            dofs.append((replication.dof, slow_dof))
        return cls.of_errors(np.concatenate(errors), np.concatenate(linear), bits, *dofs[0])

    @classmethod
    def of_errors(
        cls,
        errors: np.ndarray,
        linear: np.ndarray,
        bits: np.ndarray,
        dof: float,
        slow_dof: float | np.ndarray,
    ) -> SamplingError:
        """From departures of shape (..., replicates, directions), and the linear changes."""
        sizes = np.einsum("...rd,...rd->...r", errors, errors).astype(float)
        mean = np.maximum(sizes.sum(axis=-1), _TINY)
        thin = errors if errors.shape[-1] > errors.shape[-2] else errors.mT
        squares = np.square(thin @ thin.mT).sum(axis=(-2, -1), dtype=float)
        variance_dof = np.full(mean.shape, _LARGE_DOF)
        noise_dof = mean**2 / np.maximum(squares, _TINY**2)
        if np.isfinite(dof):
            # A variance that rests on a few units is itself uncertain (Pan and Wall 2002).
            scatter = np.maximum(sizes.var(axis=-1) * sizes.shape[-1], _TINY**2)
            variance_dof = np.clip(2 * mean**2 / scatter, _FEWEST_DOF, None)
            # Each unit's own square inflates the sum of squares (Bai and Saranadasa 1996).
            noise_dof = np.clip(
                1 / np.maximum(1 / noise_dof - 1 / dof, _TINY), noise_dof, errors.shape[-1]
            )
            variance_dof = np.minimum(variance_dof, np.maximum(noise_dof, 1) * dof)
        noise_dof = np.maximum(noise_dof, 1.0)
        variance = np.square(linear).sum(axis=-1)
        slope = (variance + 4 * mean / noise_dof * _FAINT * mean) / (bits + _FAINT * mean)
        slope_dof = np.minimum(variance_dof, np.maximum(slow_dof, _FEWEST_DOF))
        return cls(ScaledF(mean, noise_dof, variance_dof), slope, slope_dof)


@dataclass(frozen=True)
class Inference:
    bits: np.ndarray
    low: np.ndarray
    high: np.ndarray
    p_value: np.ndarray


def corrected(raw: np.ndarray, error: SamplingError, null_mean: np.ndarray) -> np.ndarray:
    """The estimate less a bias that moves from the null's mean at zero to the noise's at `raw`."""
    excess = np.maximum(raw - null_mean, 0.0)
    return raw * (excess / (excess + error.noise.mean))


def infer(
    raw: np.ndarray,
    error: SamplingError,
    null: ScaledF | Drawn,
    search_weight: float | np.ndarray = 1.0,
    open_range: tuple[float, float] | None = None,
    n_rivals: float = 1.0,
) -> Inference:
    """Correct, bound and test a plug-in estimate.

    Parameters
    ----------
    null
        The estimate's distribution when there is no information.
    search_weight
        The share of the level that a weighted Bonferroni correction gives the selected model.
    open_range
        The ends of an estimate that the data leave open. The interval then covers the whole
        range (Horowitz and Manski 2000), and the test is of its lower end.
    n_rivals
        How many estimates this one was the largest of, which raises its bias at zero.
    """
    least, most = (raw, raw) if open_range is None else np.array(open_range)
    p_value = np.minimum(null.p_value(least) / search_weight, 1.0)
    critical = null.critical_value(LEVEL * search_weight)
    null_mean = np.minimum(null.mean, critical)
    at_zero = null_mean
    if n_rivals > 1:
        at_zero = np.minimum(null.critical_value(null.p_value(null.mean) / n_rivals), critical)
    bits, lower = (corrected(value, error, at_zero) for value in (raw, least))

    slope, dof = np.maximum(error.slope, _TINY), error.noise.dof
    quantile = stdtrit(error.slope_dof, 1 - LEVEL / 2)
    # The variance of the noise that lies across the signal's direction.
    across = 2 * np.maximum(error.noise.mean, null_mean) ** 2 * (dof - 1) / dof**2

    def limit(centre: np.ndarray, sign: int) -> np.ndarray:
        """sqrt(slope * t + across) is normal, with the same variance whatever t."""
        root = np.sqrt(np.maximum(across + slope * (centre + slope / 4), 0.0))
        return (np.maximum(root + sign * quantile * slope / 2, 0.0) ** 2 - across) / slope

    # An estimate below the null's median counts as the median, so no interval shrinks to nothing.
    median = null_mean * ((1 - 2 / (9 * dof)) ** 3 - 1)
    # At the upper limit the bias is the noise's, however large it is at zero.
    upper = np.maximum(raw - np.minimum(null_mean, error.noise.mean), median)
    upper = np.where(bits > 0, np.maximum(upper, bits), upper) + (most - raw)
    # Near zero no truth can be rejected as too large, which frees the whole level for the other
    # side: there the critical value rises from the test's own by the linear term's quantile.
    reach = quantile * np.sqrt(slope) / 2
    beyond = np.maximum(least - critical, _TINY**0.5)
    near_zero = (beyond / (np.sqrt(reach**2 + beyond) + reach)) ** 2
    low = np.clip(limit(lower, -1), np.minimum(near_zero, lower), lower)
    high = np.maximum(limit(upper, 1), bits)
    return Inference(bits, np.where(p_value < LEVEL, low, 0.0), high, p_value)
