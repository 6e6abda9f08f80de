"""Time series, as a table of lagged columns with an unrolled graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..distributions.sample import Column
from ..distributions.timeline import Timeline
from ..errors import InfoFlowError, TooLargeError
from ..graphs.causal_graph import CausalGraph
from ..graphs.conversion import as_causal_graph
from ..graphs.identification import require_measured
from ..graphs.lagged import as_template, full_template, longest_lag, series_of, unrolled
from ..queries import Options
from ..variables import (
    Group,
    Name,
    Names,
    as_group,
    is_timed,
    label,
    labels,
    require_known,
    without,
)
from .base import MAX_LAGS, TimedSystem
from .columns import Bins
from .data import DataSystem, Selection
from .frame import Typing
from .lagged_rows import LaggedRows
from .tables import as_table

_MAX_UNROLLED_EDGES = 2_000_000


class TimeSeries(DataSystem, TimedSystem):
    """Series measured at evenly spaced steps, in one run or in many trials.

    Parameters
    ----------
    data
        A pandas or Dask DataFrame with a row for each step and a column for each series.
    graph
        Lagged edges such as `(("X", -1), ("Y", 0))`. If None, any past may cause any present, and
        series at one step may share hidden causes.
    lags
        How many steps back a cause may lie, or "aic" or "bic" to choose by a linear model. It is
        at least the graph's longest lag.
    time, trial
        The columns that order the rows and split them into trials. An index of dates serves as the
        time. A lag never crosses a trial's boundary, a hole in time or a missing value.
    series
        The columns to use, if not all the others.

    `estimator`, `bins` and `types` are those of `Observations`.
    """

    def __init__(
        self,
        data: Any,
        graph: Any = None,
        *,
        lags: int | str = 1,
        time: Name | None = None,
        trial: Name | None = None,
        series: Names = None,
        estimator: str = "auto",
        bins: Bins | Mapping[Name, Bins] | None = None,
        types: Mapping[Name, str] | None = None,
    ) -> None:
        data = as_table(data)
        self.data, self.estimator, self.time, self.trial = data, estimator, time, trial
        self.typing = Typing(estimator, bins, dict(types or {}))
        self.typing.check(data.columns)
        self._template = None if graph is None else as_template(as_causal_graph(graph))
        roles = [name for name in (time, trial) if name is not None]
        self._series = as_group(series) or without(data.columns, roles)
        if self._template is not None:
            self._series = series_of(self._template)
        require_known([*roles, *self._series], data.columns, "a column of the data")
        self._rows: Any
        if isinstance(data, pd.DataFrame):
            self._rows = LaggedRows(data, self.typing, time, trial)
        else:
            from .partitions import PartitionedSeries

            self._rows = PartitionedSeries(data, self.typing, time, trial)
        self.lags = max(
            self._chosen_lags(lags), longest_lag(self._template) if self._template else 1
        )

    @classmethod
    def from_arrays(
        cls, arrays: Any, names: Sequence[Name] | None = None, **options: Any
    ) -> TimeSeries:
        """Series from NumPy arrays. The options are those of the constructor.

        `arrays` has shape (steps, series) or (trials, steps, series), or maps each name to an array
        of shape (steps,) or (trials, steps).
        """
        if not isinstance(arrays, Mapping):
            stacked = np.moveaxis(np.asarray(arrays), -1, 0)
            names = range(len(stacked)) if names is None else names
            if stacked.ndim not in (2, 3) or len(names) != len(stacked):
                raise InfoFlowError(
                    "arrays must have shape (steps, series) or (trials, steps, series), with a "
                    f"name for each series, not shape {np.shape(arrays)} with {len(names)} names"
                )
            arrays = dict(zip(names, stacked, strict=True))
        shapes = {np.shape(array) for array in arrays.values()}
        if len(shapes) != 1 or len(shape := next(iter(shapes))) not in (1, 2):
            raise InfoFlowError(
                f"the arrays need one shape, (steps,) or (trials, steps), not {sorted(shapes)}"
            )
        data = pd.DataFrame({name: np.ravel(array) for name, array in arrays.items()}, copy=False)
        if len(shape) == 2:
            options["trial"] = trial = "trial" if "trial" not in arrays else "trial number"
            data[trial] = np.repeat(np.arange(shape[0]), shape[1])
        return cls(data, **options)

    def _chosen_lags(self, lags: Any) -> int:
        if lags in ("aic", "bic"):
            from ..estimators.granger.lag_order import select_lags

            values = np.column_stack([self.numbers(name) for name in self._series])
            return select_lags(values, self.timeline, lags)
        if not isinstance(lags, Integral) or not 1 <= int(lags) <= MAX_LAGS:
            raise InfoFlowError(
                f"lags must be 'aic', 'bic' or a whole number from 1 to {MAX_LAGS:,}, not {lags!r}"
            )
        return int(lags)

    @property
    def variables(self) -> Group:
        return self._series

    @cached_property
    def graph(self) -> CausalGraph:  # type: ignore[override]
        """The edges that end in the present."""
        return self._template or full_template(self._series, self.lags)

    @property
    def timeline(self) -> Timeline:
        return self._rows.timeline

    def column(self, name: Name) -> Column:
        """One series in the timeline's order, typed for the estimator."""
        return self._rows.frame.column(name)

    def numbers(self, name: Name) -> np.ndarray:
        """One series in the timeline's order, as floats with NaN where it is missing."""
        return self._rows.frame.numbers(name)

    def graph_for(self, names: Group) -> CausalGraph:
        reach = longest_lag(self._template) if self._template else self.lags
        depth = self._depth(names) + max(reach - 1, 0)
        # The earliest steps have hidden causes, which must not confound an edge within a step.
        edges: Any = self._template.edges if self._template else ()
        depth += any(cause[1] == 0 for cause, _ in edges) + bool(edges and self.graph.latents)
        if len(self._series) ** 2 * reach * depth > _MAX_UNROLLED_EDGES:
            raise TooLargeError(
                f"{len(self._series)} series with {reach} lags make a graph of more than "
                f"{_MAX_UNROLLED_EDGES:,} edges, the limit. Use fewer series or lags."
            )
        graph = _unrolled(self.graph, depth)
        require_measured(graph, names)
        return graph

    def select(self, names: Group, regimes: Sequence[int] | None = None) -> Selection:
        depth = self._depth(names)
        selection = self._rows.select(names, depth)
        if not selection.data.total:
            raise InfoFlowError(
                f"{labels(selection.treatments)} never have the {depth + 1} unbroken steps that "
                "the lags need"
            )
        return selection

    def require_variables(self, names: Group) -> None:
        self._depth(self.past(names, 1))

    @property
    def measured_graph(self) -> CausalGraph:
        present = [(name, 0) for name in self._series]
        graph = self.graph_for(tuple(present) + self.past(self._series, self.lags)).projected
        return CausalGraph([(cause, node) for node in present for cause in graph.parents[node]])

    def _depth(self, names: Any) -> int:
        for name in names:
            if not is_timed(name) or not -MAX_LAGS * 2 <= name[1] <= 0:
                raise InfoFlowError(
                    f"a node of a series is (name, lag) with a lag from {-MAX_LAGS * 2} to 0, "
                    f"as in ('X', -1), not {label(name)}"
                )
        return max(-step for _, step in names)

    def all_pairs(self, measure: str, conditional: bool, options: Options) -> np.ndarray | None:
        if measure != "transfer_entropy" or conditional or options.n_resamples != 0:
            return None
        return self._rows.all_transfers(self._series, self.lags)

    def to_var(self) -> Any:
        """statsmodels' fitted `VAR` of these series, for forecasts and impulse responses.

        statsmodels would splice across a break, so the series must be one complete run.
        """
        from statsmodels.tsa.api import VAR

        table = pd.DataFrame({label(name): self.numbers(name) for name in self._series}).dropna()
        if len(self.timeline.starts) > 1 or table.empty or len(table) != np.ptp(table.index) + 1:
            raise InfoFlowError("statsmodels' VAR needs one run with no holes or missing values")
        return VAR(table.reset_index(drop=True)).fit(self.lags)

    def retyped(self, typing: Typing, lags: int | None = None) -> TimeSeries:
        """The same series with their columns treated another way, or with other lags."""
        options: Any = {"time": self.time, "trial": self.trial, **vars(typing)}
        return TimeSeries(
            self.data, self._template, lags=lags or self.lags, series=list(self._series), **options
        )

    def __repr__(self) -> str:
        return f"TimeSeries({labels(self._series)}; lags={self.lags}, estimator={self.estimator!r})"


_unrolled = lru_cache(maxsize=4)(unrolled)
