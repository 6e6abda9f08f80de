"""How an answer depends on the number of lags or of bins."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from ..errors import InfoFlowError
from ..systems.observations import Observations
from ..systems.series import TimeSeries
from ..tasks import progress
from ..variables import Names, as_group, labels
from .comparison import compare
from .flow import information_flow
from .rows import Row, table_of


def sweep_lags(
    series: TimeSeries,
    source: Names,
    target: Names,
    lags: Iterable[int] = range(1, 6),
    **options: Any,
) -> pd.DataFrame:
    """`compare` at each number of lags, in one table with a leading `lags` column.

    Parameters
    ----------
    series, source, target, **options
        As in `compare`. The series keep their time effects.
    lags
        The numbers of lags to try, each for the source and the target alike.

    Examples
    --------
    >>> import numpy as np, pgmpy_infoflow as pif
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    >>> series = pif.TimeSeries.from_arrays({"x": x, "y": np.roll(x, 2) + noise})
    >>> table = pif.sweep_lags(series, "x", "y", lags=[1, 2])
    >>> table.groupby("lags")["bits"].first().round(1).tolist()
    [0.0, 0.5]

    References
    ----------
    Wibral et al. (2013), Measuring information-transfer delays, PLoS ONE 8, e55809.
    """
    if not isinstance(series, TimeSeries):
        raise InfoFlowError("a sweep over lags needs a TimeSeries")
    # A graph sets a least number of lags, so several requests can be the same system.
    systems = {system.lags: system for system in map(partial(series.retyped, series.typing), lags)}
    if not systems:
        raise InfoFlowError("give at least one number of lags")
    tables = [compare(s, source, target, **options) for s in progress(systems.values(), "lags")]
    table = pd.concat(tables, keys=list(systems), names=["lags", None])
    table.attrs = {}
    return table.reset_index("lags").reset_index(drop=True)


def sweep_bins(
    system: Observations | TimeSeries,
    source: Names,
    target: Names,
    bins: Iterable[int] = range(2, 9),
    **options: Any,
) -> pd.DataFrame:
    """The flow at each number of quantile bins.

    Parameters
    ----------
    system, source, target, **options
        As in `information_flow`.
    bins
        The numbers of bins into which every continuous column is cut.

    Examples
    --------
    >>> import numpy as np, pandas as pd, pgmpy_infoflow as pif
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    >>> rows = pif.Observations(pd.DataFrame({"x": x, "y": x + noise}), [("x", "y")])
    >>> pif.sweep_bins(rows, "x", "y", bins=[2, 6])["bits"].round(1).tolist()
    [0.2, 0.4]

    References
    ----------
    Cover and Thomas (2006), Elements of Information Theory, section 8.3, on quantised variables.
    """
    if not isinstance(system, (Observations, TimeSeries)):
        raise InfoFlowError("a sweep over bins needs Observations or a TimeSeries")
    query = system.query(source, target, options.get("do", ()), causal=True)
    system.require_variables(query.variables)
    counts = list(bins)
    systems = (system.retyped(replace(system.typing, estimator="auto", bins=n)) for n in counts)
    rows = [
        Row.of(partial(information_flow, binned, source, target, **options))
        for binned in progress(systems, "bins", len(counts))
    ]
    same = {
        "measure": "information_flow",
        "source": labels(as_group(source)),
        "target": labels(as_group(target)),
    }
    return table_of(rows, bins=counts, **{key: [value] * len(rows) for key, value in same.items()})
