"""Reducing the partitions of a Dask DataFrame to counts or to sums of products."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NoReturn, TypeVar

import numpy as np
import pandas as pd

from ..design.counts import Cells, compact
from ..design.design import Design
from ..design.frame import Typing
from ..design.moments import Encoding, Moments
from ..design.resampling import FAY, MOST_GROUPS, Replication
from ..design.rows import Roles, Rows
from ..design.sample import Column, Dependence, Sample
from ..errors import InfoFlowError, TooLargeError
from ..estimators.choice import typing_for
from ..tasks import bar_options
from ..variables import Group, Name, label, labels

if TYPE_CHECKING:
    from dask.delayed import Delayed

Outcome = TypeVar("Outcome")
# Selects the needed rows of one partition, with its columns typed in the given way.
Select = Callable[[pd.DataFrame, Typing], Design]

# A table of this many configurations takes about as much memory as a few partitions.
MAX_CELLS = 5_000_000
# Columns of a reduced table, named so that they cannot clash with the user's.
_WEIGHT, _REGIME, _UNIT = "\0weight", "\0regime", "\0unit"


def on_each(work: Callable[[pd.DataFrame], Outcome], parts: Sequence[Delayed]) -> list[Outcome]:
    """The outcomes on the partitions that have rows, in order."""
    import dask
    from tqdm.dask import TqdmCallback

    tasks = [dask.delayed(partial(_unless_empty, work))(part) for part in parts]
    with TqdmCallback(**bar_options("reading partitions")):
        return [outcome for found in dask.compute(*tasks) for outcome in found]


def _unless_empty(work: Callable[[pd.DataFrame], Outcome], part: pd.DataFrame) -> list[Outcome]:
    return [work(part)] if len(part) else []


class Counts:
    """The partitions as one weighted table, with a row for each configuration in each unit.

    A missing value is a state of its own, so the table shows who is missing as the rows do.
    `columns` maps each variable to its column, and `context` names a variable that has none, whose
    states mean something else in each partition.
    """

    def __init__(
        self,
        parts: Sequence[Delayed],
        select: Select,
        columns: Mapping[Name, Name],
        dtypes: pd.Series,
        context: Name | None = None,
    ) -> None:
        found = on_each(partial(_count, select), parts)
        self._columns, self._context = columns, context
        self._n_dropped = sum(n_dropped for _, n_dropped, _ in found)
        self._dependences = [dependence for table, _, dependence in found if len(table)]
        tables = [table for table, _, _ in found if len(table)]
        if not tables:
            _refuse_empty(columns)
        if sum(map(len, tables)) > MAX_CELLS:
            raise TooLargeError(
                f"the partitions hold more than {MAX_CELLS:,} configurations, the limit"
            )
        self._table = table = pd.concat(tables, ignore_index=True)
        self._partition = np.repeat(np.arange(len(tables)), [len(own) for own in tables])
        for name, column in columns.items():
            if isinstance(dtype := dtypes[column], pd.CategoricalDtype):
                known = set(table[name].dropna()) <= set(dtype.categories)
                table[name] = table[name].astype(dtype if known else "category")

    def _numbered(self, name: Name) -> tuple[np.ndarray, int]:
        """A column of codes, with those of each partition kept apart."""
        codes = self._table[name].to_numpy(np.int64)
        return compact(self._partition * (codes.max() + 1) + codes)

    def design(
        self,
        typing: Typing,
        names: Group,
        regimes: Sequence[int] | None = None,
        helpers: Group = (),
    ) -> Design:
        """The table as `Rows.select` gives it, with `helpers` to explain who is missing."""
        table, columns = self._table, self._columns
        bins = typing.bins
        if isinstance(bins, Mapping):
            bins = {name: bins[own] for name, own in columns.items() if own in bins}
        types = {name: typing.types[own] for name, own in columns.items() if own in typing.types}
        rows = Rows(table, typing_for(typing.estimator, bins, types), Roles(_WEIGHT))
        for name in names:
            if not rows.frame.column(name).is_discrete:
                _refuse_continuous(columns[name])
        wanted = None if regimes is None else table[_REGIME].isin(regimes).to_numpy()
        design = rows.select(names, None, wanted, lambda: helpers)
        sample, kept = design.data, design.rows
        assert isinstance(sample, Sample)
        if _REGIME in table:
            sample = replace(sample, regime=table[_REGIME].to_numpy(np.intp)[kept])
        if _UNIT in table:
            units, count = self._numbered(_UNIT)
            slow_dof = sum(own.slow_dof or 0 for own in self._dependences) or None
            dependence = Dependence(f"{count:,} blocks", units[kept], slow_dof=slow_dof)
            sample = replace(sample, dependence=dependence)
        if self._context is not None:
            codes, count = self._numbered(self._context)
            states = tuple(map(str, range(count)))
            column = Column(codes[kept].astype(np.min_scalar_type(count)), states)
            sample = replace(sample, columns={**sample.columns, self._context: column})
        treatments = {columns[name]: how for name, how in design.treatments.items()}
        dropped = self._n_dropped + design.n_dropped
        return Design(sample, dropped, treatments, adjusted_for=design.adjusted_for)


def _count(select: Select, part: pd.DataFrame) -> tuple[pd.DataFrame, float, Dependence]:
    try:
        design = select(part, typing_for("discrete"))
    except TooLargeError:
        _refuse_continuous(part.nunique().idxmax())
    sample = design.data
    assert isinstance(sample, Sample)
    if not sample.n_rows:
        return part[:0], design.n_dropped, Dependence()
    columns = {name: _with_missing_state(column) for name, column in sample.columns.items()}
    if (units := sample.dependence.units) is not None:
        columns[_UNIT] = Column(units, tuple(range(units.max() + 1)))
    cells = Cells.of(replace(sample, columns=columns))
    table = {
        name: pd.Index(cells.states[name], tupleize_cols=False)[codes]
        for name, codes in cells.codes.items()
    }
    table |= {_WEIGHT: cells.counts} | ({} if cells.regime is None else {_REGIME: cells.regime})
    return pd.DataFrame(table), design.n_dropped, replace(sample.dependence, units=None)


def _with_missing_state(column: Column) -> Column:
    if column.missing is None or not column.missing.any():
        return column
    states = (*(column.states or ()), np.nan)
    return Column(np.where(column.missing, np.intp(len(states) - 1), column.values), states)


def moments(
    parts: Sequence[Delayed],
    select: Select,
    columns: Mapping[Name, Name],
    dtypes: pd.Series,
    n_regimes: int = 1,
    centred: bool = False,
) -> Design:
    """The sums of products of all partitions. If `centred`, each is moved to the first's means."""
    for column in columns.values():
        if dtypes[column].kind not in "biuf":
            raise InfoFlowError(
                f"{label(column)} holds labels, and a streamed linear model needs numbers. "
                "Make indicator columns of it, or read the rows into memory."
            )
    typing = typing_for("gaussian", types=dict.fromkeys(columns.values(), "continuous"))
    # Any partition's centre and scale serve to keep the sums of products well conditioned.
    encodings = (on_each(partial(_encoding, select, typing), [part]) for part in parts)
    encoding = next((own for found in encodings for own in found if own), None)
    if encoding is None:
        _refuse_empty(columns)
    found = on_each(partial(_moments, select, typing, encoding, n_regimes, centred), parts)
    merged = Moments.merged([own for own, _ in found if own is not None])
    return Design(merged, sum(n for _, n in found), dict.fromkeys(columns.values(), "continuous"))


def _encoding(select: Select, typing: Typing, part: pd.DataFrame) -> Encoding | None:
    sample = select(part, typing).data
    return Encoding.of(sample) if isinstance(sample, Sample) and sample.n_rows else None


def _moments(
    select: Select,
    typing: Typing,
    encoding: Encoding,
    n_regimes: int,
    centred: bool,
    part: pd.DataFrame,
) -> tuple[Moments | None, float]:
    design = select(part, typing)
    sample = design.data
    assert isinstance(sample, Sample)
    if not sample.n_rows:
        return None, design.n_dropped
    if centred:
        means = [column.values.mean() for column in sample.columns.values()]
        encoding = replace(encoding, centre=np.array([0.0, *means]))
    units = sample.dependence.units
    if units is None and sample.frequencies is None and sample.n_rows > MOST_GROUPS**2:
        # So many rows fill random groups evenly, which is far quicker than dealing them out.
        units = np.random.default_rng(0).integers(MOST_GROUPS, size=sample.n_rows, dtype=np.uint16)
        sample = replace(sample, dependence=Dependence(units=units))
    if sample.n_rows > 1 and (units is None or units.any()):
        return Moments.of(sample, True, encoding, n_regimes), design.n_dropped
    # A partition too small to divide is one group of the jackknife.
    whole = Moments.of(sample, False, encoding, n_regimes)
    replication = Replication(0, slow_dof=sample.dependence.slow_dof)
    return replace(
        whole, changes=-FAY * whole.gram[None], replication=replication
    ), design.n_dropped


def _refuse_empty(columns: Mapping[Name, Name]) -> NoReturn:
    raise InfoFlowError(f"no row has a value for every one of {labels(columns)}")


def _refuse_continuous(name: Name) -> NoReturn:
    raise InfoFlowError(
        f"{label(name)} is continuous, and streamed data are only counted or fitted linearly. Use "
        "the gaussian estimator, round or bin the column first, or read the rows into memory."
    )
