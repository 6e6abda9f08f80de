"""A quick part of the study of routes, shares, capacities and hidden causes, with pooled rates."""

import numpy as np

from . import cases_questions
from .study import study


def test_intervals_cover():
    cases = [case for case in cases_questions.cases() if case.estimator != "nonlinear"]
    assert np.mean([study(case, 4).coverage for case in cases]) >= 0.92
