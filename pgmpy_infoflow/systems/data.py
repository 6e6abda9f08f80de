"""What observations and series share: answering a query from rows and a graph."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..design.moments import Moments
from ..design.sample import Sample
from ..errors import InfoFlowError, NotIdentifiableError, PositivityError, TooLargeError
from ..estimators import choice
from ..design.plan import Plan
from ..design.planning import acting_query, flow_plans, with_regimes
from ..estimators.ranges import over_orientations
from ..estimators.slow_causes import allowing_for_slow_causes
from ..graphs.causal_graph import CausalGraph
from ..graphs.identification import require_measured
from ..graphs.orientation import orientations
from ..queries import Estimate, Options, Query
from ..queries import LEVEL
from ..variables import Group, Name, label, without
from .base import System, zero_by_graph


@dataclass(frozen=True)
class Selection:
    """The complete rows of some columns.

    While they are still rows, `index` labels them and `places` gives each one's trial and step.
    """

    data: Sample | Moments
    n_dropped: float
    treatments: Mapping[Name, str]
    index: Callable[[], pd.Index] | None = None
    notes: tuple[str, ...] = ()
    places: Callable[[], tuple[np.ndarray, np.ndarray]] | None = None


class DataSystem(System):
    """A system that estimates from rows."""

    estimator: str
    regimes: Sequence[Group] = ()

    @abstractmethod
    def select(self, names: Group, regimes: Sequence[int] | None = None) -> Selection:
        """The rows that have all of `names`, from the given experiments."""

    def graph_for(self, names: Group) -> CausalGraph:
        """A graph that holds the names and what bears on them."""
        require_measured(self.graph, names)
        return self.graph

    def require_variables(self, names: Group) -> None:
        self.graph_for(names)

    @property
    def measured_graph(self) -> CausalGraph:
        return self.graph.projected

    def information(self, query: Query, options: Options) -> Estimate:
        if not query.causal:
            return self._estimate(self._observational(query), options)
        graph = self.graph_for(query.variables)
        done: dict[object, Estimate] = {}
        if not graph.undirected:
            return self._flow(query, options, done, graph)
        graphs = orientations(graph, query.variables)
        return over_orientations(graphs, partial(self._flow, query, options, done))

    def _observational(self, query: Query) -> Plan:
        plan = Plan.observational(query)
        if not self.regimes:
            return plan
        # Information describes one distribution, so every term takes the same rows.
        usable = with_regimes(plan, self.graph_for(query.variables), self.regimes).regimes
        common = set.intersection(*map(set, usable.values()))
        if not common:
            raise PositivityError(f"every row comes from an experiment that changes {query}")
        return replace(plan, regimes=dict.fromkeys(usable, tuple(sorted(common))))

    def _flow(
        self, query: Query, options: Options, done: dict[object, Estimate], graph: CausalGraph
    ) -> Estimate:
        acting = acting_query(query, graph)
        if acting is None:
            return self._proved_zero(query, options)
        answers: list[Estimate] = []
        refusals: list[InfoFlowError] = []
        for plan in flow_plans(acting, graph, self.regimes):
            key = (plan.query.source, plan.condition, plan.source, plan.target)
            try:
                found = done[key] = done.get(key) or self._estimate(plan, options)
            except (PositivityError, TooLargeError) as refusal:
                refusals.append(refusal)
                if self._counts(plan):
                    continue
                break
            answers.append(found)
            # Another formula may need only configurations that were seen.
            if not found.unsupported or found.estimator != "counting":
                break
        if answers:
            return min(answers, key=_uncertainty)
        raise min(refusals, key=_uncertainty)

    def _counts(self, plan: Plan) -> bool:
        return choice.counts(self.estimator, self.select(plan.variables).data)

    def _estimate(self, plan: Plan, options: Options) -> Estimate:
        usable = {regime for regimes in plan.regimes.values() for regime in regimes}
        selection = self.select(plan.variables, sorted(usable) if plan.regimes else None)
        data, notes = selection.data, selection.notes
        if len(set(plan.regimes.values())) == 1:
            data, plan = replace(data, regime=None), replace(plan, regimes={})
        found = choice.estimate(self.estimator, plan, data, options)
        is_found = found.p_value is not None and found.p_value <= LEVEL
        # Lagged mutual information is plain association, of which slow causes are a real part.
        if is_found and plan.strata and selection.places and isinstance(data, Sample):
            found = allowing_for_slow_causes(found, plan, data, *selection.places())
        is_distribution = data.is_distribution
        if is_distribution:
            notes += ("The weights are probabilities, so there is no sampling error to report.",)
        elif isinstance(data, Sample) and data.weights is not None and (data.weights % 1).any():
            notes += (
                "The weights count as frequencies. If they are survey weights, the interval and "
                "the test do not hold.",
            )
        local = found.local_values
        return replace(
            found,
            n_samples=None if is_distribution else _tidy(data.total),
            n_dropped=_tidy(selection.n_dropped),
            estimand=plan.estimand,
            columns=selection.treatments,
            notes=found.notes + notes,
            local_values=local and selection.index and partial(_labelled, local, selection.index),
        )

    def _proved_zero(self, query: Query, options: Options) -> Estimate:
        selection = self.select(query.variables)

        def zero_by_state() -> pd.DataFrame:
            seen = self.information(replace(query, causal=False), Options(n_resamples=0))
            if seen.state_table is None:
                raise InfoFlowError("the imposed variables have no discrete states")
            return seen.state_table().assign(bits=0.0)

        index = selection.index
        tested = options.n_resamples != 0
        return Estimate(
            bits=0.0,
            raw_bits=0.0,
            interval=(0.0, 0.0) if tested else None,
            p_value=1.0 if tested else None,
            null_hypothesis="no flow, which the graph assumes",
            n_samples=_tidy(selection.data.total),
            n_dropped=_tidy(selection.n_dropped),
            estimator="graph",
            estimand=f"{query} = 0",
            bounds=(0.0, 0.0),
            notes=(zero_by_graph("ud-separated"),),
            state_table=zero_by_state,
            local_values=index and (lambda: pd.Series(0.0, index(), name="bits")),
        )

    def effect(self, outcomes: Group, do: Group, fixed: Mapping[Name, Hashable]) -> Any:
        from .data_effects import estimated_effect

        return estimated_effect(self, outcomes, do, fixed)

    def causal_strength(self, source: Name, target: Name, options: Options) -> float:
        graph = self.graph_for((source, target))
        graph.require_directed("causal strength")
        if graph.projected.spouses[target] or not graph.latents.isdisjoint(graph.parents[target]):
            raise NotIdentifiableError(
                f"the strength of an edge needs every cause of {label(target)} to be measured"
            )
        edge = Query((source,), (target,), without(graph.parents[target], [source]), causal=False)
        usable = next(iter(self._observational(edge).regimes.values()), None)
        data = replace(self.select(edge.variables, usable).data, regime=None)
        return choice.causal_strength(self.estimator, edge, data, options)


def _uncertainty(outcome: Estimate | InfoFlowError) -> tuple[float, float]:
    """How much gaps leave open, for choosing among formulas."""
    low, high = getattr(outcome, "bounds", None) or (0.0, np.inf)
    return round(getattr(outcome, "unsupported", np.inf), 9), high - low


def _tidy(count: float) -> float:
    return int(count) if float(count).is_integer() else float(count)


def _labelled(values: Callable[[], pd.Series], index: Callable[[], pd.Index]) -> pd.Series:
    return pd.Series(np.asarray(values()), index(), name="bits")
