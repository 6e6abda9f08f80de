"""Series in a Dask DataFrame that is in order of trial and time."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, NoReturn

import numpy as np
import pandas as pd

from ..design.adjusted_series import AdjustedSeries
from ..design.blocks import with_blocks
from ..design.counts import compact
from ..design.design import Design
from ..design.frame import Typing
from ..design.lagged_rows import LaggedRows
from ..design.panel import demeaned
from ..design.plan import Plan
from ..design.resampling import MOST_GROUPS
from ..design.sample import Column, Sample
from ..design.series_design import SeriesDesigner
from ..design.timeline import Spacing
from ..errors import InfoFlowError
from ..estimators.streamed import is_linear, require_reducible
from ..graphs.lagged import Node, as_nodes, series_in
from ..limits import memory_limit
from ..queries import Query
from ..variables import Group, Name, as_group, is_timed, without
from .partitions import first_partition
from .reduction import Counts, moments

if TYPE_CHECKING:
    from dask.dataframe import DataFrame

# Beside the series, the searches for lags and time effects hold about this many lagged columns.
_WORKING_COLUMNS = 100
_TRIAL, _TIME = "\0trial", "time within the partition"

Role = Name | Sequence[Name] | None
# Selects the rows of some nodes from one partition.
Reader = Callable[[LaggedRows, Sequence[Node]], Design]


def collected_if_small(data: DataFrame, names: Group, typing: Typing) -> DataFrame | pd.DataFrame:
    """The columns that series need as a pandas DataFrame, if their analysis fits in memory."""
    needed = data[list(without([*names, *typing.types, *typing.column_bins], ()))]
    n_bytes = 8 * len(needed) * (len(needed.columns) + _WORKING_COLUMNS)
    return needed.compute() if n_bytes <= memory_limit() else data


@dataclass(frozen=True)
class _Clock:
    """The columns that order the rows, and the step that holds for all partitions."""

    time: Group
    trial: Group
    spacing: Spacing | None = None

    def rows(self, part: pd.DataFrame, typing: Typing) -> LaggedRows:
        if self.trial:
            # Trials may come in any order, so long as each is in one piece.
            numbers = part.groupby(list(self.trial), sort=False, observed=True).ngroup()
            part = part.assign(**{_TRIAL: numbers.to_numpy()})
        trial = _TRIAL if self.trial else None
        rows = LaggedRows(part, typing, list(self.time) or None, trial, self.spacing)
        if rows.timeline.order is not None:
            raise InfoFlowError("a Dask DataFrame of series must be in order of trial and time")
        return rows


class PartitionedSeries:
    """The counterpart of `LaggedRows`, which reads one partition at a time."""

    def __init__(self, data: DataFrame, typing: Typing, time: Role, trial: Role) -> None:
        self._data, self.typing = data, require_reducible(typing)
        self._roles = as_group(time, data.columns), as_group(trial, data.columns)

    def _with_roles(self, names: Group) -> DataFrame:
        return self._data[list(without(names + sum(self._roles, ()), ()))]

    @cached_property
    def _clock(self) -> _Clock:
        clock, first = _Clock(*self._roles), first_partition(self._with_roles(()))
        return replace(clock, spacing=clock.rows(first, Typing()).timeline.spacing)

    def first(self, series: Group) -> LaggedRows:
        return self._clock.rows(first_partition(self._with_roles(series)), self.typing)

    def select(self, nodes: Sequence[Node]) -> Design:
        return self.reduced(nodes, LaggedRows.select, is_linear(self.typing))

    def reduced(
        self, nodes: Sequence[Node], read: Reader, linear: bool, holds_time: bool = False
    ) -> Design:
        """If `holds_time`, partitions get means of their own, or are counted apart."""
        import dask

        columns: dict[Name, Name] = {node: node[0] for node in nodes}
        data, depth = self._with_roles(series_in(nodes)), max(-step for _, step in nodes)
        # Each partition starts with the last rows before it, so that its lags are all there.
        parts, carried = [], None
        for part in data.to_delayed():
            parts.append(dask.delayed(_joined)(carried, part))
            carried = parts[-1].tail(depth)
        n_blocks = math.ceil(MOST_GROUPS / len(parts))
        select = partial(_in_blocks, self._clock, read, nodes, n_blocks)
        if linear:
            design = moments(parts, select, columns, data.dtypes, centred=holds_time)
        else:
            counts = Counts(parts, select, columns, data.dtypes, _TIME if holds_time else None)
            design = counts.design(self.typing, tuple(nodes))
        return replace(design, is_series=True)

    @property
    def frame(self) -> NoReturn:
        raise InfoFlowError("this needs the series in memory; call compute() on the Dask DataFrame")

    timeline = frame


class PartitionedDesigner(SeriesDesigner):
    """Chooses lags on the first partition, and holds time fixed within each."""

    def __init__(
        self,
        partitions: PartitionedSeries,
        series: Group,
        lags: int | None,
        time_effects: Sequence[str | float],
    ) -> None:
        super().__init__(partitions.first(series), series, lags, time_effects)
        self._partitions, self._time_effects = partitions, time_effects

    def select(self, nodes: Sequence[Node]) -> Design:
        if not is_linear(self._partitions.typing) or not self._time_effects:
            return self._partitions.select(nodes)
        read = partial(_less_time_effects, series_in(nodes), self._time_effects, False)
        return self._partitions.reduced(nodes, read, True, True)

    def design(self, plan: Plan) -> tuple[Plan, Design]:
        within, first = super().design(plan)
        assert isinstance(first.data, Sample)
        columns, effects = first.data.columns, self._time_effects
        nodes = as_nodes(filter(is_timed, columns))
        ends = as_nodes(plan.query.target + plan.query.source)
        context = tuple(filter(is_timed, without(within.query.condition, plan.query.condition)))
        linear = not all(columns[node].is_discrete for node in nodes)
        read: Reader = LaggedRows.select
        if effects and linear:
            is_within = first.within_correction is not None
            read = partial(_less_time_effects, series_in(ends), effects, is_within)
        elif effects:
            read, context = partial(_beside_time_effects, ends, effects), (*context, _TIME)
        design = self._partitions.reduced(nodes, read, linear, bool(effects))
        note = "The series were streamed, so what was adjusted for is that of the first partition."
        if effects:
            note += " Each partition has time effects of its own."
        if linear and not is_linear(self._partitions.typing):
            note += " Streamed continuous series are fitted linearly."
        return plan.given(context), replace(
            first,
            data=design.data,
            n_dropped=design.n_dropped,
            treatments=design.treatments,
            index=None,
            rows=design.rows,
            notes=(note,),
            is_textbook=first.is_textbook and not effects,
        )


def designer_for(
    rows: LaggedRows | PartitionedSeries,
    series: Group,
    lags: int | None,
    time_effects: Sequence[str | float],
) -> SeriesDesigner:
    if isinstance(rows, PartitionedSeries):
        return PartitionedDesigner(rows, series, lags, time_effects)
    return SeriesDesigner(rows, series, lags, time_effects)


def _joined(carried: pd.DataFrame | None, part: pd.DataFrame) -> pd.DataFrame:
    return part if carried is None or carried.empty else pd.concat([carried, part])


def _in_blocks(
    clock: _Clock,
    read: Reader,
    nodes: Sequence[Node],
    n_blocks: int,
    part: pd.DataFrame,
    typing: Typing,
) -> Design:
    """A partition's rows, with its trials or blocks joined into at most `n_blocks`."""
    design = read(clock.rows(part, typing), nodes)
    if len(nodes) < 2 or not design.data.total:
        return design
    *earlier, last = sorted(nodes, key=lambda node: node[1])
    design = with_blocks(design, Plan.observational(Query(tuple(earlier), (last,), causal=False)))
    sample = design.data
    assert isinstance(sample, Sample)
    assert sample.dependence.units is not None
    units = sample.dependence.units.astype(np.intp)
    joined = np.arange(units.max() + 1) * n_blocks // (units.max() + 1)
    dependence = replace(sample.dependence, units=compact(joined[units[0] :])[0][units - units[0]])
    return replace(design, data=replace(sample, dependence=dependence))


def _less_time_effects(
    main: Group,
    time_effects: Sequence[str | float],
    is_within: bool,
    rows: LaggedRows,
    nodes: Sequence[Node],
) -> Design:
    adjusted = AdjustedSeries(rows, main, time_effects)
    design = rows.select(nodes, {name: adjusted.column(name) for name in series_in(nodes)})
    if not is_within or not design.data.total:
        return design
    assert isinstance(design.data, Sample)
    return replace(
        design, data=demeaned(design.data, rows.timeline.trial_numbers()[design.rows])[0]
    )


def _beside_time_effects(
    ends: Sequence[Node],
    time_effects: Sequence[str | float],
    rows: LaggedRows,
    nodes: Sequence[Node],
) -> Design:
    """The rows with a column of codes for the binned course of the target, if it has one."""
    design = rows.select(nodes)
    sample = design.data
    assert isinstance(sample, Sample)
    context = AdjustedSeries(rows, series_in(ends), time_effects).context(ends, design.rows)
    codes = next((c.values for c in context.values()), np.zeros(sample.n_rows, np.uint8))
    column = Column(codes, tuple(range(int(codes.max(initial=0)) + 1)))
    return replace(design, data=replace(sample, columns={**sample.columns, _TIME: column}))
