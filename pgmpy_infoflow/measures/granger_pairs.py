"""Granger causality between the pairs of a table."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..inference.granger.pairs import conditional_pairs
from ..queries import Estimate, Options
from ..systems.series import TimeSeries
from ..variables import Name, without
from .granger import each_trial, fits_each_trial, granger_query, one_fit


def one_pair(
    series: TimeSeries, conditional: bool, pair: tuple[Name, Name], options: Options
) -> Estimate:
    """What `granger` gives on linear series, less the textbook model, which no row shows."""
    names = [pair[0]], [pair[1]], list(without(series.variables, pair)) if conditional else []
    if fits_each_trial(series):
        return each_trial(series, *names, options)
    return one_fit(series, granger_query(series, *names), options)


def all_pairs(series: TimeSeries, conditional: bool, options: Options) -> dict[str, np.ndarray]:
    """Columns of the table as (sources, targets), if every pair belongs to one model."""
    is_one_model = conditional and not series.chooses_lags and not series.time_effects
    is_one_model = is_one_model and series.subject is None
    if not is_one_model or not isinstance(series.data, pd.DataFrame) or fits_each_trial(series):
        return {}
    names, order = series.variables, series.lags
    try:
        columns = [series.column(name) for name in names]
    except InfoFlowError:
        return {}
    if any(column.is_discrete or column.missing is not None for column in columns):
        return {}
    values = np.array([column.values for column in columns])
    found = conditional_pairs(
        values, series.timeline.usable(order), order, options.n_resamples != 0
    )
    note = " ".join(series.select(((names[0], 0),)).notes) if found else ""
    return found | ({"note": np.full(found["bits"].shape, note, object)} if note else {})
