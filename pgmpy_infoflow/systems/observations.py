"""Rows of data, with a causal graph."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import pandas as pd

from ..design.clusters import assignment_groups, clustered, require_replication
from ..design.columns import Bins
from ..design.design import Design
from ..design.frame import Typing
from ..design.learner import with_learned_scores
from ..design.plan import Plan
from ..design.population import among_overlap, among_treated, subgroup_graph, subgroup_rows
from ..design.rows import Roles, Rows
from ..design.sample import Sample
from ..design.weights import is_survey
from ..errors import InfoFlowError, NotIdentifiableError
from ..estimators.choice import typing_for
from ..graphs.causal_graph import CausalGraph
from ..graphs.conversion import GraphLike, as_causal_graph
from ..graphs.instruments import find_instruments
from ..queries import Estimate, Means, Options, Query
from ..variables import Group, Name, label, labels, require_known, suggestion, without
from .data import DataSystem, described
from .tables import as_table

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from .partitions import PartitionedRows

_COUNT_NAME = re.compile(r"(?i)n|freq|frequency|counts?|weights?")
# Tables of counts are short, so longer tables are not searched for forgotten weights.
_LONGEST_COUNT_TABLE = 5_000
# Up to this many ancestors help to explain who is missing; more would only add noise.
_MOST_EXPLAINING = 30


class Observations(DataSystem):
    """Rows of data, and the graph of what causes what.

    Parameters
    ----------
    data
        A pandas, Polars, Arrow or Dask table with a column for each measured node. A query leaves
        out the rows that lack a value that it needs, and weights the rest if they differ.
    graph
        A pgmpy `DAG` (with `latents`), `ADMG`, `PDAG`, network or fitted structure search, a
        networkx `DiGraph`, or a list of edges.
    weights, weight_type
        The column of weights, and whether they are a "frequency" or "survey" weights. A table of
        counts needs no type, and weights that sum to one are an exact distribution.
    cluster, strata
        The columns that name the groups that were sampled or assigned together, and the strata
        within which they were sampled.
    regime, regime_positions
        The column that lists the variables that each row's experiment set at random, which is empty
        for observed rows; and whether it holds column positions counted from 1, with 0 for none.
    estimator
        "auto" uses the simplest model that fits. The others are "discrete", "gaussian", "copula"
        and "nonlinear".
    learner
        A scikit-learn estimator that predicts the source and the target from the confounders.
    bins
        A number of quantile bins or a list of edges for the continuous columns, or a mapping from
        columns to either.
    types
        A mapping from columns to "discrete" or "continuous", where the default is wrong.

    References
    ----------
    Hernán and Robins (2020), Causal Inference: What If.

    Examples
    --------
    >>> import pandas as pd, pgmpy_infoflow as pif
    >>> counts = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [45, 5, 5, 45]})
    >>> table = pif.Observations(counts, [("x", "y")], weights="n")
    >>> round(pif.information_flow(table, "x", "y").raw_bits, 3)
    0.531
    """

    has_subgroups = True

    def __init__(
        self,
        data: pd.DataFrame,
        graph: GraphLike,
        *,
        weights: Name | None = None,
        weight_type: str | None = None,
        cluster: Name | None = None,
        strata: Name | None = None,
        regime: Name | None = None,
        regime_positions: bool = False,
        estimator: str = "auto",
        learner: BaseEstimator | None = None,
        bins: Bins | Mapping[Name, Bins] | None = None,
        types: Mapping[Name, str] | None = None,
    ) -> None:
        data = as_table(data)
        self.data, self.graph, self.estimator = data, as_causal_graph(graph), estimator
        self.typing = typing_for(estimator, bins, types)
        self.typing.check(data.columns)
        self._roles, self._learner = Roles(weights, regime, cluster, strata), learner
        self._weight_type, self._regime_positions = weight_type, regime_positions
        if learner is not None and not hasattr(learner, "fit"):
            raise InfoFlowError(f"learner must be a scikit-learn estimator, not {learner!r}")
        self._check_columns()
        self._rows = self._opened()
        self.regimes = self._rows.regimes
        self.unused = without(data.columns, {*self.graph.parents, *self._roles.names})
        if any(_COUNT_NAME.fullmatch(str(n)) and data[n].dtype.kind in "iu" for n in self.unused):
            self.require_single_rows()

    def _check_columns(self) -> None:
        columns = self.data.columns
        for node in self.variables:
            if node not in columns:
                raise InfoFlowError(
                    f"the graph's node {node!r} is neither a column of the data nor declared "
                    f"latent. {suggestion(node, columns)}"
                )
        for role, name in vars(self._roles).items():
            if name is not None:
                if not pd.api.types.is_scalar(name) and not isinstance(name, tuple):
                    raise InfoFlowError(f"{role} must be the name of a column")
                require_known([name], columns, f"a column of the data, so it cannot be the {role}")
                if name in self.graph.parents and role in ("weights", "regime"):
                    raise InfoFlowError(f"{label(name)} cannot be both the {role} and a node")

    def _opened(self) -> Rows | PartitionedRows:
        data, roles, in_memory = self.data, self._roles, isinstance(self.data, pd.DataFrame)
        positions = list(data.columns) if self._regime_positions else None
        glance = data if in_memory or roles.weights is None else data.partitions[0].compute()
        survey = is_survey(glance, roles.weights, self._weight_type, self.variables)
        if in_memory:
            return Rows(data, self.typing, roles, survey, self.variables, positions)
        if survey or roles.cluster is not None or roles.strata is not None:
            raise InfoFlowError("clusters, strata and survey weights need the rows in memory")
        from .partitions import PartitionedRows

        return PartitionedRows(data, self.typing, roles, self.variables, positions)

    def require_single_rows(self) -> None:
        """Refuse a table of counts without its weights, in which everything looks independent."""
        data = self.data
        if self._roles.weights is not None or not isinstance(data, pd.DataFrame):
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

    def information(self, query: Query, options: Options) -> Estimate:
        try:
            return super().information(query, options)
        except NotIdentifiableError as refusal:
            self.require_variables(query.variables)
            if self.regimes or self.graph.undirected:
                raise
            from .instruments import instrumented

            found = instrumented(
                refusal, self.estimator, self.graph, self._select_assigned, query, options
            )
            return described(*found, None)

    def means(self, query: Query, state: Hashable, options: Options) -> Means:
        try:
            return super().means(query, state, options)
        except NotIdentifiableError as refusal:
            self.require_variables(query.variables)
            is_plain = len(query.variables) == 2 and query.among is None and not self.regimes
            if not is_plain or not (
                found := find_instruments(self.graph.projected, *query.variables)
            ):
                raise
            raise NotIdentifiableError(
                f'{refusal} Or use the instrument {found}: a flow with estimator="gaussian" '
                "(--estimator gaussian) assumes a linear effect, and gives its size."
            ) from None

    def plans(self, query: Query, graph: CausalGraph) -> Iterator[Plan]:
        if isinstance(query.among, Mapping):
            graph = subgroup_graph(graph, query, query.among)
        return super().plans(query, graph)

    def designed(self, plan: Plan) -> tuple[Plan, Design]:
        usable = {regime for regimes in plan.regimes.values() for regime in regimes}
        states = plan.query.among if isinstance(plan.query.among, Mapping) else None
        design = self.select(plan.variables, sorted(usable) if plan.regimes else None, states)
        design = self._with_noticed_clusters(design, plan.query.source, plan.query.target)
        if len(set(plan.regimes.values())) == 1 and isinstance(design.data, Sample):
            # Experiments that count for every term alike are simply pooled.
            plan = replace(plan, regimes={})
            design = replace(design, data=replace(design.data, regime=None))
        if self._learner is not None:
            plan, design = with_learned_scores(plan, design, self._learner)
        if plan.query.among == "overlap":
            return among_overlap(plan, design)
        return among_treated(plan, design) if plan.query.among == "treated" else (plan, design)

    def _select_assigned(self, names: Group, assigned: Group, target: Group) -> Design:
        return self._with_noticed_clusters(self.select(names), assigned, target)

    def _with_noticed_clusters(self, design: Design, source: Group, target: Group) -> Design:
        """The design with clusters, if the source was assigned by an unused column's groups."""
        sample = design.data
        if not isinstance(sample, Sample) or design.index is None:
            return design
        if self._roles.cluster is not None:
            require_replication(sample, source)
            return design
        columns = assignment_groups(self.data, source, self.unused)
        if not columns or sample.frequencies is not None:
            return design
        groups = {name: numbers[design.rows] for name, numbers in columns.items()}
        if (found := clustered(sample, source, target, groups)) is None:
            return design
        note = (
            f"{labels(source)} is constant and {labels(target)} is correlated within "
            f"{found.dependence.name}, so the interval and the test are clustered by it."
        )
        adjusted = (*design.adjusted_for, found.dependence.name)
        return replace(design, data=found, adjusted_for=adjusted, notes=(*design.notes, note))

    def select(
        self,
        names: Group,
        regimes: Sequence[int] | None = None,
        states: Mapping[Name, Hashable] | None = None,
    ) -> Design:
        self.require_variables(without(names, set(self.data.columns) - self.graph.latents))
        if isinstance(self._rows, Rows):
            wanted = subgroup_rows(self._rows.frame, states) if states else None
            design = self._rows.select(names, regimes, wanted, lambda: self._explaining(names))
        elif states:
            raise InfoFlowError("among needs the rows in memory; filter the Dask DataFrame instead")
        else:
            design = self._rows.select(names, regimes, lambda: self._explaining(names))
        if not design.data.total:
            weighted = "" if self._roles.weights is None else " and a weight above zero"
            raise InfoFlowError(f"no row has a value for every one of {labels(names)}{weighted}")
        return design

    def _explaining(self, names: Group) -> Group:
        """The measured causes of some variables, nearest last, which may explain who is missing."""
        causes = self.graph.ancestors(name for name in names if name in self.graph.parents)
        return without(self.graph.ordered(causes), {*names, *self.graph.latents})[
            -_MOST_EXPLAINING:
        ]

    def retyped(self, typing: Typing) -> Observations:
        """The same observations with their columns treated another way."""
        return self.rebuilt(typing=typing)

    def rebuilt(
        self,
        data: pd.DataFrame | None = None,
        graph: CausalGraph | None = None,
        typing: Typing | None = None,
    ) -> Observations:
        """The same settings with other rows, another graph or another treatment of the columns."""
        typing = typing or self.typing
        return Observations(
            self.data if data is None else data,
            graph or self.graph,
            weight_type=self._weight_type,
            regime_positions=self._regime_positions,
            learner=self._learner,
            **vars(self._roles),
            estimator=typing.estimator,
            bins=typing.bins,
            types=typing.types,
        )

    def __repr__(self) -> str:
        return f"Observations({len(self.variables)} variables, estimator={self.estimator!r})"
