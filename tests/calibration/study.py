"""Measuring how often intervals cover the truth and tests reject."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import pgmpy_infoflow as pif


@dataclass(frozen=True)
class Case:
    """`estimate(rng)` simulates one data set and returns the default Result on it."""

    estimator: str
    design: str
    n_rows: int
    truth: float
    estimate: Callable
    repeats: int = 1000


@dataclass(frozen=True)
class Summary:
    answered: int
    refused: float
    bias: float
    coverage: float
    rejected: float
    width: float


def study(case, repeats=None):
    """Run a case on seeds that its name fixes. `width` is in standard deviations of `raw_bits`."""
    repeats = repeats or case.repeats
    seed = zlib.crc32(f"{case.estimator} {case.design} {case.n_rows}".encode())
    rows = []
    for rng in np.random.default_rng(seed).spawn(repeats):
        try:
            result = case.estimate(rng)
        except pif.InfoFlowError:
            continue
        rows.append((result.bits, result.raw_bits, *result.interval, result.p_value))
    bits, raw, low, high, p_value = np.array(rows).reshape(-1, 5).T
    return Summary(
        answered=len(rows),
        refused=1 - len(rows) / repeats,
        bias=bits.mean() - case.truth,
        coverage=np.mean((low - 1e-12 <= case.truth) & (case.truth <= high + 1e-12)),
        rejected=np.mean(p_value <= 0.05),
        width=(high - low).mean() / raw.std() if raw.std() else np.nan,
    )
