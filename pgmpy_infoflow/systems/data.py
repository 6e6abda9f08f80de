"""What observations and series share: the pipeline from a query to its answer."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..design.design import Design
from ..design.plan import Plan
from ..design.planning import acting_query, flow_plans, with_regimes
from ..design.sample import Sample
from ..errors import InfoFlowError, NotIdentifiableError, PositivityError, TooLargeError
from ..estimators import choice
from ..estimators.fit import Fit
from ..estimators.positivity import require_positivity
from ..graphs.causal_graph import CausalGraph
from ..graphs.identification import require_measured
from ..graphs.orientation import orientations
from ..inference.estimate import estimate
from ..queries import Estimate, Means, Options, Query
from ..variables import Group, Name, label, without
from .base import ASSUMED_ZERO, System, assumed_zero, zero_by_graph
from .data_effects import estimated_effect, estimated_means
from .orientations import over_orientations

if TYPE_CHECKING:
    from .cpds import Cpd

Fitter = Callable[[str, Plan, Design, Options], Fit]


class DataSystem(System):
    """A system that estimates from rows."""

    estimator: str
    regimes: Sequence[Group] = ()

    @abstractmethod
    def select(self, names: Group, regimes: Sequence[int] | None = None) -> Design:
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
        if query.causal and self.graph.undirected:
            graphs = orientations(self.graph_for(query.variables), query.variables)
            return over_orientations(graphs, partial(self._oriented, query, options, {}))
        return self._answer(query, self.analyses(query), options)

    def analyses(self, query: Query) -> Iterator[tuple[Plan, Design]]:
        """The ways to answer a query, best first; none if the graph proves it zero."""
        if not query.causal:
            return iter([self.designed(self._observational(query))])
        return map(self.designed, self.plans(query, self.graph_for(query.variables)))

    def plans(self, query: Query, graph: CausalGraph) -> Iterator[Plan]:
        if (acting := acting_query(query, graph)) is not None:
            yield from flow_plans(acting, graph, self.regimes)

    @abstractmethod
    def designed(self, plan: Plan) -> tuple[Plan, Design]:
        """A plan with its rows."""

    def _answer(
        self, query: Query, analyses: Iterator[tuple[Plan, Design]], options: Options
    ) -> Estimate:
        """Design, fit, law, inference."""
        if (best := self.best_fit(query, analyses, options)) is None:
            return self._proved_zero(query, options)
        fit, plan, design = best
        if (sequel := options.sequel) is not None and plan.query.source == query.source:
            options = replace(options, sequel=None)
            limit = options.max_unsupported
            sequel.means = partial(estimated_means, self.estimator, plan, design, None, limit, fit)
            if fit.flexible is not None and _is_one_regression(plan):
                sequel.strength = partial(self._strength, plan, design, options, fit)
        return described(estimate(fit, plan, design, options), design, fit.local_bits)

    def best_fit(
        self,
        query: Query,
        analyses: Iterator[tuple[Plan, Design]],
        options: Options,
        fitter: Fitter = choice.fit,
    ) -> tuple[Fit, Plan, Design] | None:
        """The fit that leaves least open, if it meets positivity; None if there is no analysis."""
        fits: list[tuple[Fit, Plan, Design]] = []
        refusal: InfoFlowError | None = None
        for plan, design in analyses:
            _require_states(plan.query.fixed, design)
            try:
                fits.append((fitter(self.estimator, plan, design, options), plan, design))
            except TooLargeError as error:
                refusal = refusal or error
                continue
            if not choice.has_avoidable_gaps(fits[-1][0]):
                break
        if not fits:
            if refusal is not None:
                raise refusal
            return None
        fit, plan, design = min(fits, key=lambda found: _openness(found[0]))
        offers_overlap = not design.is_series and query.among is None and plan.tested is not None
        offers_overlap &= not plan.independent and plan.policy is None
        require_positivity(query, fit.gaps, options.max_unsupported, offers_overlap)
        return fit, plan, design

    def _oriented(
        self, query: Query, options: Options, done: dict[object, Estimate], graph: CausalGraph
    ) -> Estimate:
        best = next(self.plans(query, graph), None)
        key = best and (best.query.source, best.condition, best.source, best.target)
        if key not in done:
            done[key] = self._answer(query, map(self.designed, self.plans(query, graph)), options)
        return done[key]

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

    def _proved_zero(self, query: Query, options: Options) -> Estimate:
        design = self.select(query.variables)
        _require_states(query.fixed, design)

        def zero_by_state() -> pd.DataFrame:
            seen = self.information(replace(query, causal=False), Options(n_resamples=0))
            if seen.state_table is None:
                raise InfoFlowError("the imposed variables have no discrete states")
            return seen.state_table().assign(bits=0.0)

        zero = replace(
            assumed_zero(zero_by_graph("ud-separated"), options.n_resamples != 0),
            null_hypothesis=ASSUMED_ZERO,
            estimand=f"{query} = 0",
            bounds=(0.0, 0.0),
            state_table=zero_by_state,
        )
        return described(zero, design, lambda: np.zeros(1))

    def means(self, query: Query, state: Hashable, options: Options) -> Means:
        self.graph.require_directed("an average effect")
        if options.sequel and options.sequel.means:
            return options.sequel.means()
        analysis = next(self.analyses(query), None)
        if analysis is None or analysis[0].query.source != query.source:
            raise InfoFlowError(f"the graph assumes that {query} is zero, so there is no effect")
        _require_states(query.fixed, analysis[1])
        return estimated_means(self.estimator, *analysis, state, options.max_unsupported)

    def effect(self, outcomes: Group, do: Group, fixed: Mapping[Name, Hashable]) -> Cpd:
        graph = self.graph_for(outcomes + do)
        return estimated_effect(
            self.estimator, self.select, graph, self.regimes, outcomes, do, fixed
        )

    def causal_strength(self, source: Name, target: Name, options: Options) -> float:
        graph = self.graph_for((source, target))
        graph.require_directed("causal strength")
        if graph.projected.spouses[target] or not graph.latents.isdisjoint(graph.parents[target]):
            raise NotIdentifiableError(
                f"the strength of an edge needs every cause of {label(target)} to be measured"
            )
        if options.sequel and options.sequel.strength:
            return options.sequel.strength()
        edge = Query((source,), (target,), without(graph.parents[target], [source]), causal=False)
        return self._strength(*self.designed(self._observational(edge)), options)

    def _strength(
        self, plan: Plan, design: Design, options: Options, flow: Fit | None = None
    ) -> float:
        found = choice.fit_strength(self.estimator, plan, design, options, flow)
        return estimate(found, plan, design, options).bits if isinstance(found, Fit) else found


def _is_one_regression(plan: Plan) -> bool:
    """Whether the target is regressed on all else that the plan reads, in every row."""
    is_whole = {*plan.variables} == {*plan.query.variables} and not plan.regimes
    return is_whole and plan.target == plan.tested and {*plan.strata} == {*plan.query.condition}


def described(found: Estimate, design: Design, local: Callable[[], np.ndarray] | None) -> Estimate:
    """An estimate with what its design says about the rows."""
    notes, index, is_exact = design.notes, design.index, design.data.is_distribution
    if is_exact:
        notes += ("The weights are probabilities, so there is no sampling error to report.",)
    return replace(
        found,
        n_samples=None if is_exact else _tidy(design.data.total),
        n_dropped=_tidy(design.n_dropped),
        columns=design.treatments,
        adjusted_for=design.adjusted_for,
        notes=found.notes + notes,
        local_values=local and index and partial(_labelled, local, index),
    )


def _require_states(fixed: Mapping[Name, Hashable], design: Design) -> None:
    if isinstance(design.data, Sample):
        design.data.require_values(fixed)


def _openness(fit: Fit) -> tuple[float, float]:
    """How much gaps leave open, for choosing among formulas."""
    low, high = fit.gaps.bounds or (0.0, 0.0)
    return round(fit.gaps.unsupported, 9), high - low


def _tidy(count: float) -> float:
    return int(count) if float(count).is_integer() else float(count)


def _labelled(values: Callable[[], np.ndarray], index: Callable[[], pd.Index]) -> pd.Series:
    labels, bits = index(), values()
    if len(bits) not in (1, len(labels)):
        raise InfoFlowError("pointwise values need a row for each observation, and at most 500,000")
    return pd.Series(np.broadcast_to(bits, len(labels)), labels, name="bits")
