"""The flow along some of the routes from the source to the target."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import cast

import numpy as np

from ..design.design import Design
from ..design.interventions import along_routes
from ..design.plan import Plan
from ..design.planning import with_regimes
from ..design.population import subgroup_graph
from ..errors import InfoFlowError, PositivityError
from ..graphs.causal_graph import CausalGraph, Edge
from ..graphs.routes import Copy, Routes, route_formula
from ..laws.gaussian import GaussianLaw
from ..queries import Estimate, Options, Query
from ..variables import Name, require_disjoint
from .base import System, assumed_zero
from .data import DataSystem
from .discrete_network import DiscreteNetwork
from .fitted import fitted_rows, model_law, network_of, require_one_fit
from .gaussian_network import Equation, GaussianNetwork
from .probability_tables import Table

_NOT_ADDITIVE = "The flows along some routes and along the rest need not add up to the total."


def route_flow(system: System, query: Query, routes: Routes, options: Options) -> Estimate:
    require_disjoint(source=query.source, target=query.target, do=query.condition, **vars(routes))
    if isinstance(query.among, str):
        raise InfoFlowError(f'among="{query.among}" is for the whole flow, and not for routes')
    named = routes.through + routes.avoiding
    if isinstance(system, DataSystem):
        require_one_fit(system, "a flow along routes")
        graph = system.graph_for(query.variables + named).projected
        if isinstance(query.among, Mapping):
            graph = subgroup_graph(graph, query, query.among)
    else:
        graph = (network := network_of(system, query, named)).graph
    edges = routes.first_edges(graph, query.source, query.target, query.condition)
    if all(edges.values()):
        found = system.information(query, options)
        return replace(found, notes=(*found.notes, f"Every route is one {routes}."))
    if not any(edges.values()):
        note = f"Zero by the graph alone: it has no route {routes}."
        return assumed_zero(note, isinstance(system, DataSystem) and options.n_resamples != 0)
    if isinstance(system, DataSystem):
        best = system.best_fit(query, _analyses(system, query, graph, edges), options)
        assert best is not None
        found = fitted_rows(*best).estimate(options)
    else:
        found = _exact(network, query, [edge for edge in edges if not edges[edge]], options)
    claim = found.null_hypothesis and found.null_hypothesis.replace(" = 0", f" {routes} = 0")
    return replace(found, null_hypothesis=claim, notes=(*found.notes, _NOT_ADDITIVE))


def _analyses(
    system: DataSystem, query: Query, graph: CausalGraph, edges: Mapping[Edge, bool]
) -> Iterator[tuple[Plan, Design]]:
    whole = next(system.plans(query, system.graph_for(query.variables)))
    formula, reads = route_formula(graph, whole.query.source, query.target, query.condition, edges)
    plan = with_regimes(replace(whole, target=formula, tested=None), graph, system.regimes)
    if not all(plan.regimes.values()):
        raise PositivityError("every row comes from an experiment that sets a node on the routes")
    yield along_routes(*system.designed(plan), reads)


def _exact(
    network: DiscreteNetwork | GaussianNetwork,
    query: Query,
    others: Collection[Edge],
    options: Options,
) -> Estimate:
    """Move the `others` edges to a copy of the source, set both, and average over the copy."""
    copies = tuple(map(Copy, query.source))
    parents: dict[Name, list[Name]] = {copy: [] for copy in copies}
    cpds: dict[Name, Table | Equation] = {}
    for node in network.ancestry(query.variables):
        if isinstance(network, DiscreteNetwork):
            (_, *listed), values = network.factors[node]
        else:
            listed = network.cpds[node].evidence
        parents[node] = [Copy(name) if (name, node) in others else name for name in listed]
        if isinstance(network, DiscreteNetwork):
            cpds[node] = Table([node, *parents[node]], values, {node: network.states[node]})
        else:
            cpds[node] = Equation(parents[node], network.cpds[node].beta, network.cpds[node].std)
    both = replace(query, source=query.source + copies)
    if isinstance(network, DiscreteNetwork):
        # The copies are set, so any distribution will do for them.
        for copy in copies:
            size = len(network.states[copy.name])
            cpds[copy] = Table([copy], np.full(size, 1 / size), {})
        law = network.channels(query)
        table = network_of(DiscreteNetwork(parents, cast("dict[Name, Table]", cpds)), both)
        assert isinstance(table, DiscreteNetwork)
        split = table.kernel(query.target, query.condition + both.source, query.fixed)
        split = split.reshape(*law.source.shape, *law.target.shape[1:])
        found = model_law(
            network, query, replace(law, target=np.einsum("sc,sacb->sab", law.source, split))
        )
    else:
        rewired = GaussianNetwork(parents, cpds | dict.fromkeys(copies, Equation((), [0.0], 0.0)))
        rewired.check(both.variables)
        apart, is_set = rewired.law(both), np.arange(len(both.source)) < len(copies)
        source = np.kron(np.eye(2), network.law(query).source)
        found = model_law(
            network, query, GaussianLaw(source, apart.slopes, apart.noise).part(is_set, ~is_set)
        )
    estimand = "equation 9, with an independent draw of the source on the other routes"
    return replace(found.estimate(options), estimand=estimand)
