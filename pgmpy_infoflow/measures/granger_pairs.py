"""Granger causality between the pairs of a table."""

from __future__ import annotations

import numpy as np

from ..queries import Estimate, Options
from ..systems.series import TimeSeries
from ..variables import Name, without
from .granger import each_trial, fits_each_trial, granger_query, one_fit


def one_pair(
    series: TimeSeries, conditional: bool, pair: tuple[Name, Name], options: Options
) -> Estimate:
    """What `granger` gives on linear series, without the textbook model that a row does not show."""
    given = without(series.variables, pair) if conditional else ()
    query = granger_query(series, [pair[0]], [pair[1]], list(given))
    return (each_trial if fits_each_trial(series) else one_fit)(series, query, options)


def all_pairs(series: TimeSeries, conditional: bool, options: Options) -> dict[str, np.ndarray]:
    return {}
