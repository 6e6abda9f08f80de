"""Inference on one of many estimates, whose tests share one error rate."""

from __future__ import annotations

import numpy as np

from ..estimators.fit import Fit
from ..queries import LEVEL, Estimate, Options
from .information import SamplingError, infer
from .nulls import Drawn, permutation_p_value


def family_wise(fit: Fit, statistic: float, largest: np.ndarray, options: Options) -> Estimate:
    """Correct, bound and test a fit by Westfall and Young's (1993) single-step method.

    `statistic` is positive and grows like the bits, and `largest` holds the largest statistic of
    the whole family under each permutation. In the units of the estimate, those are its null.
    """
    raw = fit.law.bits()[0]
    if np.isinf(raw):
        p_value = permutation_p_value(statistic, largest)
        bits, low, high = np.inf, np.inf if p_value < LEVEL else 0.0, np.inf
    else:
        error = SamplingError.of(fit.replicates())
        bias = error.noise.mean if fit.null is None else fit.null(options).mean()
        null = Drawn(raw * largest / statistic, bias)
        found = infer(raw, error, null, open_range=fit.open_range and fit.open_range())
        bits, low, high, p_value = map(float, (found.bits, found.low, found.high, found.p_value))
    bits, low, high = (min(value, fit.ceiling) for value in (bits, low, high))
    return Estimate(
        bits=bits, raw_bits=float(raw), interval=(low, high), p_value=p_value, notes=fit.notes
    )
