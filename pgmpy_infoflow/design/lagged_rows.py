"""Lagged columns of series held in memory."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .sample import Column, Sample
from .timeline import Spacing, lagged
from ..estimators.counting.pairs import all_transfers
from ..uncertainty.resampling import block_starts
from ..variables import Group, Name
from .clock import build_timeline
from .data import Selection
from .frame import TypedFrame, Typing

_GLANCE = 5_000


class LaggedRows:
    def __init__(
        self,
        data: pd.DataFrame,
        typing: Typing,
        time: Name | None,
        trial: Name | None,
        spacing: Spacing | None = None,
    ) -> None:
        times = None if time is None else data[time]
        if time is None and isinstance(
            data.index, (pd.DatetimeIndex, pd.PeriodIndex, pd.TimedeltaIndex)
        ):
            times = data.index.to_series(name=data.index.name or "time")
        self.timeline = build_timeline(
            len(data), times, None if trial is None else data[trial], spacing
        )
        self.frame = TypedFrame(data, typing, order=self.timeline.order)
        self._is_linear = typing.estimator in ("gaussian", "copula")

    def usable(self, nodes: Any, depth: int) -> np.ndarray | slice:
        reaches: dict[Name, int] = {}
        for name, step in nodes:
            reaches[name] = max(reaches.get(name, 0), -step)
        missing = [(self.frame.column(name).missing, reach) for name, reach in reaches.items()]
        return self.timeline.usable(depth, missing)

    def select(self, nodes: Any, depth: int) -> Selection:
        series = {name: self.frame.column(name) for name, _ in nodes}
        rows = self.usable(nodes, depth)
        scaled = {name: _with_scale(column) for name, column in series.items()}
        sample = Sample(
            {(name, step): scaled[name].take(lagged(rows, -step)) for name, step in nodes}
        )
        trial_starts = self.timeline.trial_starts
        if not isinstance(rows, slice):
            trial_starts = np.unique(np.searchsorted(rows, trial_starts))
        memory = max(map(_memory, series.values()))
        blocks = block_starts(sample.n_rows, trial_starts[trial_starts < sample.n_rows], memory)
        lengths = np.diff(self.timeline.starts, append=self.timeline.n_rows)
        n_holes = len(lengths) - len(self.timeline.trial_starts)
        return Selection(
            replace(sample, blocks=blocks),
            int(np.maximum(lengths - depth, 0).sum()) - sample.n_rows,
            {name: column.treatment for name, column in series.items()},
            lambda: self._index()[rows],
            (f"The time column has {n_holes:,} holes, which no lag crosses.",) if n_holes else (),
            lambda: self._places(rows),
        )

    def _places(self, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray]:
        trials = self.timeline.trial_numbers()[rows]
        return trials, np.arange(self.timeline.n_rows)[rows] - self.timeline.trial_starts[trials]

    def _index(self) -> pd.Index:
        order = self.timeline.order
        return self.frame.data.index if order is None else self.frame.data.index[order]

    def all_transfers(self, names: Group, lags: int) -> np.ndarray | None:
        columns = [self.frame.column(name) for name in names]
        if self._is_linear or any(not c.is_discrete or c.missing is not None for c in columns):
            return None
        rows = self.timeline.usable(lags)
        return all_transfers(columns, [lagged(rows, lag) for lag in range(lags + 1)])


def _memory(column: Column) -> float:
    """About how many steps one independent value is worth, judged from the start of the series."""
    values = column.values[:_GLANCE].astype(float)
    if column.missing is not None:
        values = values[~column.missing[:_GLANCE]]
    if len(values) < 2 or values.min() == values.max():
        return 1.0
    changes, values = np.diff(values), values - values.mean()
    return 4 * float(values @ values / (changes @ changes)) - 1


def _with_scale(column: Column) -> Column:
    """Every lag of a series is measured on the whole series' scale."""
    if column.is_discrete or (column.missing is not None and column.missing.all()):
        return column
    values = column.values if column.missing is None else column.values[~column.missing]
    return replace(column, scale=float(values.std()))
