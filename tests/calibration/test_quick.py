"""A quick part of the calibration study. Rates are pooled, so that few runs pin them down."""

import numpy as np
import pytest

from . import cases_counting, cases_linear, cases_series
from .study import study


def summaries(module, n_rows, repeats):
    cases = [case for case in module.cases() if case.n_rows == n_rows]
    return cases, [study(case, repeats) for case in cases]


@pytest.mark.parametrize(
    ("module", "n_rows", "widest"),
    # Nearly empty strata widen the jackknife's interval; see docs/calibration.md.
    [(cases_counting, 200, 6), (cases_counting, 100_000, 5), (cases_linear, 200, 5)],
    ids=["counting, few rows", "counting, many rows", "linear"],
)
def test_intervals_cover_and_tests_hold_their_level(module, n_rows, widest):
    cases, found = summaries(module, n_rows, 100)
    nulls = [summary for case, summary in zip(cases, found, strict=True) if case.truth < 1e-12]
    assert np.mean([summary.coverage for summary in found]) >= 0.93
    assert np.mean([summary.width for summary in found]) <= widest
    # Three standard errors of the pooled rate above the level.
    assert np.mean([summary.rejected for summary in nulls]) <= 0.05 + 3 * np.sqrt(0.0475 / 300)
    assert max(summary.rejected for summary in found) == 1


def test_series_tests_hold_their_level():
    cases, found = summaries(cases_series, 500, 10)
    rates = [summary.rejected for case, summary in zip(cases, found, strict=True) if not case.truth]
    # Three standard errors of the pooled rate above the level.
    assert np.mean(rates) <= 0.05 + 3 * np.sqrt(0.0475 / (10 * len(rates)))
