"""Dask DataFrames, reduced a partition at a time to counts or to moments."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..distributions.counts import Cells
from ..distributions.moments import MOST_UNITS, Design, Moments
from ..distributions.sample import Sample
from ..distributions.timeline import Spacing
from ..errors import InfoFlowError, TooLargeError
from ..tasks import bar_options
from ..uncertainty.resampling import MOST_BLOCKS
from ..variables import Group, Name, label, labels, without
from .data import Selection
from .frame import Typing
from .lagged_rows import LaggedRows
from .regimes import hashable_regimes, read_regimes
from .rows import Rows

MAX_CELLS = 5_000_000
# Columns of a reduced table, named so that they cannot clash with the user's.
_WEIGHT, _REGIME, _BLOCK = "\0weight", "\0regime", "\0block"

# Selects the needed rows of one partition, with its columns typed in the given way.
Select = Callable[[Any, Typing], Selection | None]


class PartitionedRows:
    """Independent rows in a Dask DataFrame; the counterpart of `Rows`."""

    def __init__(
        self,
        data: Any,
        typing: Typing,
        weights: Name | None,
        regime: Name | None,
        nodes: Group,
        positions: Sequence[Name] | None,
    ) -> None:
        self._data, self._typing = data, _require_reducible(typing)
        self._roles = (weights, regime, nodes, positions)
        self._selections: dict[object, Selection] = {}
        self.regimes: list[Group] = []
        if regime is not None:
            parts = [_delayed(_distinct)(part) for part in data[regime].to_delayed()]
            self.regimes = read_regimes(pd.concat(_compute(parts)), nodes, positions)[1]

    def select(self, names: Group, regimes: Sequence[int] | None = None) -> Selection:
        key = (names, regimes and tuple(regimes))
        if key not in self._selections:
            parts = self._data[list(without(names + self._roles[:2], [None]))].to_delayed()
            select = partial(_select_rows, self._roles, self.regimes, names, regimes)
            self._selections[key] = _reduce(
                parts, select, self._typing, {name: name for name in names}, self._data.dtypes
            )
        return self._selections[key]


class PartitionedSeries:
    """Series in a Dask DataFrame that is in order; the counterpart of `LaggedRows`."""

    def __init__(self, data: Any, typing: Typing, time: Name | None, trial: Name | None) -> None:
        self._data, self._typing, self._roles = data, _require_reducible(typing), (time, trial)

    def select(self, nodes: Any, depth: int) -> Selection:
        columns = {node: node[0] for node in nodes}
        parts = self._data[list(without([*columns.values(), *self._roles], [None]))].to_delayed()
        # Each partition starts with the last rows before it, so that its lags are all there.
        joined, carried = [], None
        for part in parts:
            joined.append(_delayed(_joined)(carried, part))
            carried = joined[-1].tail(depth)
        select = partial(
            _select_lags,
            self._roles,
            self._spacing,
            nodes,
            depth,
            math.ceil(MOST_BLOCKS / len(parts)),
        )
        selection = _reduce(joined, select, self._typing, columns, self._data.dtypes)
        return replace(
            selection, treatments={columns[n]: how for n, how in selection.treatments.items()}
        )

    @cached_property
    def _spacing(self) -> Spacing | None:
        """The step of the first partition, which then holds for all."""
        first = self._data[list(without(self._roles, [None]))].partitions[0].compute()
        return LaggedRows(first, Typing(), *self._roles).timeline.spacing if len(first) else None

    def all_transfers(self, names: Group, lags: int) -> None:
        return None

    @property
    def frame(self) -> NoReturn:
        raise InfoFlowError("this needs the series in memory; call compute() on the Dask DataFrame")

    timeline = frame


def _require_reducible(typing: Typing) -> Typing:
    if typing.estimator in ("copula", "nonlinear"):
        raise InfoFlowError(
            f"the {typing.estimator} estimator needs the rows in memory; a Dask DataFrame takes "
            "counting and estimator='gaussian'"
        )
    return typing


def _delayed(function: Callable[..., Any]) -> Any:
    from dask import delayed

    return delayed(function)


def _compute(tasks: Sequence[Any]) -> list[Any]:
    import dask
    from tqdm.dask import TqdmCallback

    with TqdmCallback(**bar_options("reading partitions")):
        return list(dask.compute(*tasks))


def _distinct(values: pd.Series) -> pd.Series:
    return hashable_regimes(values).drop_duplicates()


def _joined(carried: pd.DataFrame | None, part: pd.DataFrame) -> pd.DataFrame:
    return part if carried is None or carried.empty else pd.concat([carried, part])


def _select_rows(
    roles: Any,
    every_regime: list[Group],
    names: Group,
    regimes: Sequence[int] | None,
    part: pd.DataFrame,
    typing: Typing,
) -> Selection:
    weights, regime, nodes, positions = roles
    return Rows(part, typing, weights, regime, nodes, positions, every_regime).select(
        names, regimes
    )


def _select_lags(
    roles: Any,
    spacing: Spacing | None,
    nodes: Group,
    depth: int,
    n_blocks: int,
    part: pd.DataFrame,
    typing: Typing,
) -> Selection:
    time, trial = roles
    in_order = True
    if trial is not None:
        numbers = pd.factorize(part[trial])[0]
        part, in_order = part.copy(deep=False), bool((np.diff(numbers) >= 0).all())
        part[trial] = np.where(numbers < 0, np.nan, numbers)
    rows = LaggedRows(part, typing, time, trial, spacing)
    if not in_order or rows.timeline.order is not None:
        raise InfoFlowError("a Dask DataFrame of series must be in order of trial and time")
    selection = rows.select(nodes, depth)
    sample: Any = selection.data
    blocks = sample.blocks[:: max(math.ceil(len(sample.blocks) / n_blocks), 1)]
    return replace(selection, data=replace(sample, blocks=blocks))


def _reduce(
    parts: Sequence[Any], select: Select, typing: Typing, columns: Mapping[Name, Name], dtypes: Any
) -> Selection:
    """One selection for all partitions. `columns` maps each variable to its column."""
    if typing.estimator == "gaussian":
        for column in columns.values():
            if dtypes[column].kind not in "biuf":
                raise InfoFlowError(
                    f"{label(column)} holds labels, and a streamed linear model needs numbers. "
                    "Make indicator columns of it, or read the rows into memory."
                )
        return _reduce_to_moments(parts, select, columns)
    found = _compute([_delayed(partial(_count, select))(part) for part in parts])
    tables = [table for table, _ in found if len(table)]
    if not tables:
        raise InfoFlowError(f"no row has a value for every one of {labels(columns)}")
    if sum(map(len, tables)) > MAX_CELLS:
        raise TooLargeError(
            f"the partitions hold more than {MAX_CELLS:,} configurations, the limit"
        )
    table = pd.concat(tables, ignore_index=True)
    for name, column in columns.items():
        dtype = dtypes[column]
        if isinstance(dtype, pd.CategoricalDtype):
            known = set(table[name]) <= set(dtype.categories)
            table[name] = table[name].astype(dtype if known else "category")

    def by_variable(choices: Mapping[Name, Any]) -> dict[Name, Any]:
        return {name: choices[column] for name, column in columns.items() if column in choices}

    bins = by_variable(typing.bins) if isinstance(typing.bins, Mapping) else typing.bins
    typing = Typing(typing.estimator, bins, by_variable(typing.types))
    selection = Rows(table, typing, _WEIGHT).select(tuple(columns))
    sample: Any = selection.data
    for name, column in sample.columns.items():
        if not column.is_discrete:
            _refuse_continuous(name)
    if _REGIME in table:
        sample = replace(sample, regime=table[_REGIME].to_numpy())
    if _BLOCK in table:
        sample = replace(sample, blocks=np.flatnonzero(table[_BLOCK]))
    return Selection(sample, sum(dropped for _, dropped in found), selection.treatments)


def _refuse_continuous(name: Name) -> NoReturn:
    raise InfoFlowError(
        f"{label(name)} is continuous, and streamed data are only counted or fitted linearly. Use "
        "the gaussian estimator, round or bin the column first, or read the rows into memory."
    )


def _count(select: Select, part: pd.DataFrame) -> tuple[pd.DataFrame, float]:
    """A partition as weighted rows, one for each configuration in each block of time."""
    if part.empty:
        return part, 0
    try:
        selection: Any = select(part, Typing("discrete"))
    except TooLargeError:
        _refuse_continuous(part.nunique().idxmax())
    sample: Sample = selection.data
    if not sample.n_rows:
        return part[:0], selection.n_dropped
    cells = Cells.of(sample, by_block=True)
    counts = cells.counts[None] if cells.block_counts is None else cells.block_counts
    block, cell = np.nonzero(counts)
    table: dict[Name, Any] = {
        name: pd.Index(cells.states[name], tupleize_cols=False)[codes[cell]]
        for name, codes in cells.codes.items()
    }
    table[_WEIGHT] = counts[block, cell]
    if cells.regime is not None:
        table[_REGIME] = cells.regime[cell]
    if sample.is_serial:
        table[_BLOCK] = np.diff(block, prepend=-1) > 0
    return pd.DataFrame(table), selection.n_dropped


def _reduce_to_moments(
    parts: Sequence[Any], select: Select, columns: Mapping[Name, Name]
) -> Selection:
    # Any partition's centre and scale serve to keep the sums of products well conditioned.
    designs = (_compute([_delayed(partial(_design, select))(part)])[0] for part in parts)
    design = next(filter(None, designs), None)
    if design is None:
        raise InfoFlowError(f"no row has a value for every one of {labels(columns)}")
    found = _compute([_delayed(partial(_moments, select, design))(part) for part in parts])
    merged = Moments.merged([moments for moments, _ in found if moments is not None])
    return Selection(
        merged, sum(dropped for _, dropped in found), dict.fromkeys(columns, "continuous")
    )


def _numbers(select: Select, part: pd.DataFrame) -> tuple[Sample | None, float]:
    if part.empty:
        return None, 0
    selection: Any = select(part, Typing("gaussian", types=dict.fromkeys(part, "continuous")))
    return selection.data if selection.data.n_rows else None, selection.n_dropped


def _design(select: Select, part: pd.DataFrame) -> Design | None:
    sample, _ = _numbers(select, part)
    return None if sample is None else Design.of(sample)


def _moments(select: Select, design: Design, part: pd.DataFrame) -> tuple[Moments | None, float]:
    sample, n_dropped = _numbers(select, part)
    return None if sample is None else Moments.of(sample, MOST_UNITS, design), n_dropped
