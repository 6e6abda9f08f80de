"""Independent rows of data, with a causal graph."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..distributions.sample import Sample
from ..errors import InfoFlowError
from ..graphs.conversion import as_causal_graph
from ..variables import Group, Name, label, require_known, suggestion, without
from .columns import Bins
from .data import DataSystem, Selection, require_rows
from .frame import TypedFrame, Typing, checked_weights, require_table
from .regimes import read_regimes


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
        require_table(data)
        self.data, self.graph, self.estimator = data, as_causal_graph(graph), estimator
        self.typing = Typing(estimator, bins, dict(types or {}))
        self.typing.check(data.columns)
        self._roles = {"weights": weights, "regime": regime}
        self._regime_positions = regime_positions
        self._check_columns()
        self._open()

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

    @property
    def variables(self) -> Group:
        return without(self.graph.nodes, self.graph.latents)

    def select(self, names: Group, regimes: Sequence[int] | None = None) -> Selection:
        for name in names:
            if name in self.graph.latents:
                self.graph_for((name,))
        return self._rows.select(names, regimes)

    def retyped(self, typing: Typing) -> Observations:
        """The same observations with their columns treated another way."""
        options: Any = self._roles | vars(typing)
        return Observations(
            self.data, self.graph, regime_positions=self._regime_positions, **options
        )

    def __repr__(self) -> str:
        return f"Observations({len(self.variables)} variables, estimator={self.estimator!r})"


class Rows:
    """Independent rows in memory."""

    def __init__(
        self,
        data: pd.DataFrame,
        typing: Typing,
        weights: Name | None,
        regime: Name | None,
        nodes: Group,
        positions: Sequence[Name] | None,
    ) -> None:
        self._weights = None if weights is None else checked_weights(weights, data[weights])
        if self._weights is not None and len(data) and not self._weights.any():
            raise InfoFlowError(f"every weight in column {label(weights)} is zero")
        self._frame = TypedFrame(data, typing, self._weights)
        self._regime: np.ndarray | None = None
        self.regimes: list[Group] = []
        if regime is not None:
            self._regime, self.regimes = read_regimes(data[regime], nodes, positions)

    def select(self, names: Group, regimes: Sequence[int] | None = None) -> Selection:
        columns = {name: self._frame.column(name) for name in names}
        weights, regime = self._weights, self._regime
        unwanted = [] if weights is None else [weights == 0]
        if regimes is not None and regime is not None:
            unwanted.append(~np.isin(regime, regimes))
        missing = [column.missing for column in columns.values() if column.missing is not None]
        rows: np.ndarray | slice = slice(None)
        n_dropped = 0.0
        if unwanted or missing:
            left_out = np.logical_or.reduce(unwanted + missing)
            incomplete = left_out & ~np.logical_or.reduce(unwanted) if unwanted else left_out
            n_dropped = incomplete.sum() if weights is None else weights[incomplete].sum()
            rows = np.flatnonzero(~left_out) if left_out.any() else rows
        sample = Sample(
            {name: column.take(rows) for name, column in columns.items()},
            None if weights is None else weights[rows],
            None if regime is None else regime[rows],
        )
        require_rows(sample.total, names)
        treatments = {name: column.treatment for name, column in columns.items()}
        return Selection(sample, n_dropped, treatments, lambda: self._frame.data.index[rows])
