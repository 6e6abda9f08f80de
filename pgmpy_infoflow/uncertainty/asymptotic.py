"""The error of the information in a fitted model, from its size and its rows' influence."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

_NORMAL_QUANTILE = 1.96
_NAT = 1 / math.log(2)


def variance_of_sum(parts: np.ndarray, blocks: np.ndarray | None) -> float:
    """The variance of the sum of centred parts, which may be dependent within `blocks`."""
    variance = float(parts @ parts)
    if blocks is None or len(blocks) < 2:
        return variance
    return max(variance, len(blocks) * float(np.add.reduceat(parts, blocks).var(ddof=1)))


@dataclass(frozen=True)
class ErrorModel:
    """If the truth is t bits, the corrected estimate has variance `slope * t + floor`."""

    n_terms: float
    unit: float
    slope: float
    floor: float

    @classmethod
    def of(
        cls,
        bits: float,
        influence: np.ndarray,
        blocks: np.ndarray | None,
        n_terms: float,
        n_rows: int,
        extra_variance: float,
    ) -> ErrorModel:
        """`n_terms` counts the coefficients through which the source acts."""
        # A useless coefficient adds a chi-squared variable over 2n nats.
        unit = _NAT / (2 * n_rows)
        bits = max(bits, unit)
        normal_variance = -math.expm1(-2 * bits / _NAT) * _NAT**2 / n_rows
        variance = variance_of_sum(influence, blocks)
        # An estimate far below its own error says little about how the error grows.
        slope = max(variance / max(bits, math.sqrt(variance) / 3), normal_variance / bits)
        return cls(n_terms, unit, slope, 2 * n_terms * unit**2 + extra_variance)

    @property
    def bias(self) -> float:
        return self.n_terms * self.unit

    def interval(self, bits: float) -> tuple[float, float]:
        """Every truth within 1.96 of its own standard errors of `bits`."""
        pull = _NORMAL_QUANTILE**2 * self.slope / 2
        reach = math.sqrt(pull**2 + 2 * pull * bits + _NORMAL_QUANTILE**2 * self.floor)
        return max(bits + pull - reach, 0.0), bits + pull + reach

    def p_value(self, bits: float, price: float) -> float:
        """A Wald test of no information, less the `price` of having searched for a term."""
        from scipy.special import chdtrc

        return float(chdtrc(max(self.n_terms, 1), max(4 * bits / self.slope - price, 0.0)))
