"""Reading the column that says which variables each row's experiment set."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from numbers import Number

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..variables import Group, Name, suggestion


def hashable_regimes(values: pd.Series) -> pd.Series:
    """The column with its lists and sets as frozensets, so that it can be grouped."""
    if values.dtype != object:
        return values
    return values.map(lambda cell: frozenset(cell) if _is_group(cell) else cell)


def read_regimes(
    values: pd.Series,
    nodes: Collection[Name],
    columns: Sequence[Name] | None,
    known: Sequence[Group] = (),
) -> tuple[np.ndarray, list[Group]]:
    """For each row the number of its regime, and for each regime the variables that it set.

    With `columns`, a cell is the position of the set column, counted from 1, and 0 means none.
    `known` regimes are numbered too, whether or not they occur here.
    """
    codes, cells = pd.factorize(hashable_regimes(values), use_na_sentinel=False)
    sets = [frozenset(_set_variables(cell, nodes, columns)) for cell in cells]
    groups = [tuple(node for node in nodes if node in chosen) for chosen in sets]
    regimes = sorted({*groups, *known}, key=lambda group: (len(group), repr(group)))
    renumbered = np.array([regimes.index(group) for group in groups], np.uint16)
    return renumbered[codes], regimes


def _is_group(cell: object) -> bool:
    return isinstance(cell, (list, set, frozenset, np.ndarray))


def _set_variables(
    cell: object, nodes: Collection[Name], columns: Sequence[Name] | None
) -> list[Name]:
    if cell in nodes and columns is None:
        return [cell]
    if isinstance(cell, Iterable) and (_is_group(cell) or isinstance(cell, tuple)):
        return [name for part in cell for name in _set_variables(part, nodes, columns)]
    if pd.isna(cell) or (isinstance(cell, str) and not cell.strip()):
        return []
    if isinstance(cell, str):
        parts = re.split(r"[,;|+]", cell)
        parts = [part.strip() for part in parts] if len(parts) > 1 else cell.split()
        if parts != [cell]:
            return _set_variables(parts, nodes, columns)
    if columns is not None:
        position = pd.to_numeric(cell, errors="coerce")
        if position not in range(len(columns) + 1):
            raise InfoFlowError(
                f"the regime {cell!r} is no column position from 0 to {len(columns)}"
            )
        return _set_variables(columns[int(position) - 1], nodes, None) if position else []
    advice = suggestion(cell, nodes) + " Leave the cell empty for an observed row."
    if isinstance(cell, Number):
        advice = (
            "If the numbers are column positions counted from 1, with 0 for none, pass "
            "regime_positions=True (--regime-positions)."
        )
    raise InfoFlowError(f"the regime column names {cell}, which is not in the graph. {advice}")
