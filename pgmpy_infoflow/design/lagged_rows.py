"""Lagged columns of series held in memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..graphs.lagged import Node
from ..variables import Name, as_group
from .blocks import ENOUGH_TRIALS
from .clock import build_timeline
from .design import Design
from .frame import TypedFrame, Typing
from .sample import Column, Dependence, Sample
from .timeline import Rows, Spacing, lagged


class LaggedRows:
    """A table in order of trial and time. `time` and `trial` each name any number of columns."""

    def __init__(
        self,
        data: pd.DataFrame,
        typing: Typing,
        time: Name | Sequence[Name] | None,
        trial: Name | Sequence[Name] | None,
        spacing: Spacing | None = None,
    ) -> None:
        times, trials = (
            data[list(names)] if (names := as_group(role, data.columns)) else None
            for role in (time, trial)
        )
        dated = (pd.DatetimeIndex, pd.PeriodIndex, pd.TimedeltaIndex)
        if times is None and isinstance(data.index, dated):
            times = data.index.to_frame(name=data.index.name or "time")
        self.timeline = build_timeline(len(data), times, trials, spacing)
        self.typing = typing
        self.frame = TypedFrame(data, typing, order=self.timeline.order)

    def usable(self, nodes: Sequence[Node]) -> Rows:
        """The rows at which all the nodes have values."""
        missing = [(self.frame.column(name).missing, -step) for name, step in nodes]
        return self.timeline.usable(max(-step for _, step in nodes), missing)

    def select(
        self, nodes: Sequence[Node], replaced: Mapping[Name, Column] | None = None
    ) -> Design:
        """The complete rows of some nodes, with `replaced` standing in for some of their series.

        Trials are the units of resampling if there are enough; otherwise see `blocks`.
        """
        timeline = self.timeline
        # As recorded, a series has to be complete from its longest lag to the present.
        spanned = [(name, -lag) for name, step in nodes for lag in range(1 - step)]
        rows = self.usable(spanned if replaced is None else nodes)
        series = {
            name: _with_scale((replaced or {}).get(name) or self.frame.column(name))
            for name in dict(nodes)
        }
        columns: dict[Name, Column] = {
            (name, step): series[name].take(lagged(rows, -step)) for name, step in nodes
        }
        dependence = Dependence()
        if len(timeline.trial_starts) >= ENOUGH_TRIALS:
            trials = timeline.trial_numbers()[rows]
            if (count := np.count_nonzero(np.bincount(trials))) >= ENOUGH_TRIALS:
                dependence = Dependence(f"{count:,} trials", trials)
        sample = Sample(columns, dependence=dependence)
        lengths = np.diff(timeline.starts, append=timeline.n_rows)
        n_holes = len(lengths) - len(timeline.trial_starts)
        depth = max(-step for _, step in nodes)
        return Design(
            sample,
            int(np.maximum(lengths - depth, 0).sum()) - sample.n_rows,
            {name: column.treatment for name, column in series.items()},
            lambda: self._index()[rows],
            notes=(f"The time column has {n_holes:,} holes, which no lag crosses.",)
            * (n_holes > 0),
            is_series=True,
            rows=rows,
        )

    def _index(self) -> pd.Index:
        order = self.timeline.order
        return self.frame.data.index if order is None else self.frame.data.index[order]


def restricted(design: Design, wanted: np.ndarray) -> Design:
    """A design with only those of its rows whose present is `wanted`."""
    assert isinstance(design.data, Sample)
    rows = np.arange(len(wanted))[design.rows]
    sample = design.data.take(wanted[rows])
    if (units := sample.dependence.units) is not None and len(np.unique(units)) < ENOUGH_TRIALS:
        sample = replace(sample, dependence=Dependence(absorbed=sample.dependence.absorbed))
    return replace(design, data=sample, rows=rows[wanted[rows]], index=None, n_dropped=0)


def _with_scale(column: Column) -> Column:
    """Every lag of a series is measured on the whole series' scale."""
    if column.is_discrete or (column.missing is not None and column.missing.all()):
        return column
    values = column.values if column.missing is None else column.values[~column.missing]
    return replace(column, scale=float(values.std()))
