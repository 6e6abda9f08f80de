"""Dask DataFrames as independent rows or as series."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..design.timeline import Spacing
from ..errors import InfoFlowError
from ..uncertainty.resampling import MOST_BLOCKS
from ..variables import Group, Name, without
from .data import Selection
from ..design.frame import Typing
from ..design.lagged_rows import LaggedRows
from .reduction import compute, delayed, reduce
from ..design.regimes import hashable_regimes, read_regimes
from .rows import Rows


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
            parts = [delayed(_distinct)(part) for part in data[regime].to_delayed()]
            self.regimes = read_regimes(pd.concat(compute(parts)), nodes, positions)[1]

    def select(self, names: Group, regimes: Sequence[int] | None = None) -> Selection:
        key = (names, regimes and tuple(regimes))
        if key not in self._selections:
            parts = self._data[list(without(names + self._roles[:2], [None]))].to_delayed()
            select = partial(_select_rows, self._roles, self.regimes, names, regimes)
            self._selections[key] = reduce(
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
            joined.append(delayed(_joined)(carried, part))
            carried = joined[-1].tail(depth)
        select = partial(
            _select_lags,
            self._roles,
            self._spacing,
            nodes,
            depth,
            math.ceil(MOST_BLOCKS / len(parts)),
        )
        selection = reduce(joined, select, self._typing, columns, self._data.dtypes)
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
