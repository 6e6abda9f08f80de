"""Reducing the partitions of a Dask DataFrame to counts or to moments."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..design.counts import Cells
from ..design.moments import MOST_UNITS, Design, Moments
from ..design.sample import Sample
from ..errors import InfoFlowError, TooLargeError
from ..tasks import bar_options
from ..variables import Name, label, labels
from .data import Selection
from ..design.frame import Typing
from .rows import Rows

MAX_CELLS = 5_000_000
# Columns of a reduced table, named so that they cannot clash with the user's.
_WEIGHT, _REGIME, _BLOCK = "\0weight", "\0regime", "\0block"

# Selects the needed rows of one partition, with its columns typed in the given way.
Select = Callable[[Any, Typing], Selection | None]


def delayed(function: Callable[..., Any]) -> Any:
    import dask

    return dask.delayed(function)


def compute(tasks: Sequence[Any]) -> list[Any]:
    import dask
    from tqdm.dask import TqdmCallback

    with TqdmCallback(**bar_options("reading partitions")):
        return list(dask.compute(*tasks))


def reduce(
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
    found = compute([delayed(partial(_count, select))(part) for part in parts])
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
    designs = (compute([delayed(partial(_design, select))(part)])[0] for part in parts)
    design = next(filter(None, designs), None)
    if design is None:
        raise InfoFlowError(f"no row has a value for every one of {labels(columns)}")
    found = compute([delayed(partial(_moments, select, design))(part) for part in parts])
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
