"""Independent rows of data, with a causal graph."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..graphs.conversion import as_causal_graph
from ..variables import Group, Name, label, labels, require_known, suggestion, without
from .columns import Bins
from .data import DataSystem, Selection
from .frame import Typing
from .rows import Rows
from .tables import as_table

_COUNT_NAME = re.compile(r"(?i)n|freq|frequency|counts?|weights?")
_LONGEST_COUNT_TABLE = 5_000


class Observations(DataSystem):
    """Independent rows of data, and the graph of what causes what.

    Parameters
    ----------
    data
        A pandas or Dask DataFrame with a column for each measured node. A query leaves out the rows
        that lack a value that it needs.
    graph
        A pgmpy `DAG` (with `latents`), `ADMG`, `PDAG`, network or fitted structure search, a
        networkx `DiGraph`, or a list of edges.
    weights
        The column that says how many observations each row stands for. Weights that sum to one are
        an exact distribution.
    regime
        The column that lists the variables that each row's experiment set at random. It is empty
        for observed rows.
    regime_positions
        Whether `regime` holds column positions counted from 1, with 0 for none.
    estimator
        "auto" counts if every needed column is discrete and is "nonlinear" otherwise. The others
        are "discrete", "gaussian" and "copula".
    bins
        A number of quantile bins or a list of edges for the continuous columns, or a mapping from
        columns to either.
    types
        A mapping from columns to "discrete" or "continuous", where the default is wrong.
    """

    def __init__(
        self,
        data: Any,
        graph: Any,
        *,
        weights: Name | None = None,
        regime: Name | None = None,
        regime_positions: bool = False,
        estimator: str = "auto",
        bins: Bins | Mapping[Name, Bins] | None = None,
        types: Mapping[Name, str] | None = None,
    ) -> None:
        data = as_table(data)
        self.data, self.graph, self.estimator = data, as_causal_graph(graph), estimator
        self.typing = Typing(estimator, bins, dict(types or {}))
        self.typing.check(data.columns)
        self._roles = {"weights": weights, "regime": regime}
        self._regime_positions = regime_positions
        self._check_columns()
        self._open()
        spare = without(data.columns, self.graph.parents)
        if any(_COUNT_NAME.fullmatch(str(n)) and data[n].dtype.kind in "iu" for n in spare):
            self.require_single_rows()

    def _check_columns(self) -> None:
        columns = self.data.columns
        for node in self.variables:
            if node not in columns:
                raise InfoFlowError(
                    f"the graph's node {node!r} is neither a column of the data nor declared "
                    f"latent. {suggestion(node, columns)}"
                )
        for role, name in self._roles.items():
            if name is not None:
                if not np.isscalar(name) and not isinstance(name, tuple):
                    raise InfoFlowError(f"{role} must be the name of a column")
                require_known([name], columns, f"a column of the data, so it cannot be the {role}")
                if name in self.graph.parents:
                    raise InfoFlowError(f"{label(name)} cannot be both the {role} and a node")

    def _open(self) -> None:
        weights, regime = self._roles.values()
        positions = list(self.data.columns) if self._regime_positions else None
        self._rows: Any
        if isinstance(self.data, pd.DataFrame):
            self._rows = Rows(self.data, self.typing, weights, regime, self.variables, positions)
        else:
            from .partitions import PartitionedRows

            self._rows = PartitionedRows(
                self.data, self.typing, weights, regime, self.variables, positions
            )
        self.regimes = self._rows.regimes

    def require_single_rows(self) -> None:
        """Refuse a table of counts without its weights, in which everything looks independent."""
        data = self.data
        if self._roles["weights"] is not None or not isinstance(data, pd.DataFrame):
            return
        if len(data) > _LONGEST_COUNT_TABLE or len(self.variables) < 2:
            return
        columns = data[list(self.variables)]
        repeats, possible = columns.value_counts(), math.prod(columns.nunique().tolist())
        filled = len(repeats) == possible or (repeats.max() == 1 and 2 * len(repeats) > possible)
        if repeats.nunique() == 1 and filled and (columns.nunique() > 1).sum() > 1:
            raise InfoFlowError(
                f"each combination of {labels(self.variables)} has equally many rows, so this "
                "looks like a table of counts. Name the column of counts with weights= (--weights)."
            )

    @property
    def variables(self) -> Group:
        return without(self.graph.nodes, self.graph.latents)

    def select(self, names: Group, regimes: Sequence[int] | None = None) -> Selection:
        self.require_variables(without(names, set(self.data.columns) - self.graph.latents))
        selection = self._rows.select(names, regimes)
        if not selection.data.total:
            weighted = "" if self._roles["weights"] is None else " and a weight above zero"
            raise InfoFlowError(f"no row has a value for every one of {labels(names)}{weighted}")
        return selection

    def retyped(self, typing: Typing) -> Observations:
        """The same observations with their columns treated another way."""
        options: Any = self._roles | vars(typing)
        return Observations(
            self.data, self.graph, regime_positions=self._regime_positions, **options
        )

    def __repr__(self) -> str:
        return f"Observations({len(self.variables)} variables, estimator={self.estimator!r})"
