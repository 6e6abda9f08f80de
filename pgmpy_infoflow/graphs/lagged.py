"""Graphs over time: a template of lagged edges, and its unrolling."""

from __future__ import annotations

from itertools import combinations
from typing import Any

from ..errors import InfoFlowError
from ..variables import Group, Name, is_timed, label
from .causal_graph import CausalGraph, Edge, reachable


def full_template(names: Group, lags: int) -> CausalGraph:
    """Any past may cause any present, and series at one step may share hidden causes."""
    present = [(name, 0) for name in names]
    past = [(name, -lag) for lag in range(1, lags + 1) for name in names]
    edges = [(cause, effect) for effect in present for cause in past]
    return CausalGraph(edges, nodes=present, bidirected=combinations(present, 2))


def as_template(graph: CausalGraph) -> CausalGraph:
    """A lagged graph with every edge moved in time so that it ends in the present."""
    graph.require_directed("a graph over time")
    for node in graph.nodes:
        if not is_timed(node):
            raise InfoFlowError(
                f"the nodes of a series' graph need a lag, as in ({node!r}, -1) -> ('Y', 0), "
                f"typed as {label(node)}[-1] -> Y"
            )
    edges: Any = graph.edges
    for cause, effect in edges:
        if cause[1] > effect[1]:
            raise InfoFlowError(f"the edge {label(cause)} -> {label(effect)} runs backward in time")
    nodes: Any = graph.nodes
    latents: Any = graph.latents
    return CausalGraph(
        map(_ending_now, graph.edges),
        nodes=[(name, 0) for name, _ in nodes],
        bidirected=map(_ending_now, graph.bidirected),
        latents=[(name, 0) for name, _ in latents],
    )


def series_of(template: CausalGraph) -> Group:
    """The measured series of a template."""
    nodes: Any = template.nodes
    return tuple(node[0] for node in nodes if node[1] == 0 and node not in template.latents)


def longest_lag(template: CausalGraph) -> int:
    nodes: Any = template.nodes
    return max(-step for _, step in nodes)


def unrolled(template: CausalGraph, depth: int) -> CausalGraph:
    """The graph from `depth` steps ago to the present.

    Earlier steps are hidden, so two nodes are confounded if the earlier past can reach both.
    """
    template_nodes: Any = template.nodes
    present = [node for node in template_nodes if node[1] == 0]
    steps = range(-depth, 1)
    nodes = [_moved(node, step) for step in steps for node in present]
    inside = set(nodes)

    def repeated(pairs: tuple[Edge, ...]) -> list[Any]:
        return [(_moved(a, step), _moved(b, step)) for step in steps for a, b in pairs]

    edges, shared = repeated(template.edges), repeated(template.bidirected)
    drivers: dict[Name, set[Name]] = {name: set() for name, _ in present}
    for cause, effect in edges:
        drivers[effect[0]].add(cause[0])
    for first, second in shared:
        for name, _ in (first, second):
            drivers[name].add(frozenset((first[0], second[0])))
        drivers[frozenset((first[0], second[0]))] = set()

    outside_causes: dict[Name, set[Name]] = {}
    for cause, effect in edges + shared + [pair[::-1] for pair in shared]:
        if cause not in inside:
            outside_causes.setdefault(effect, set()).add(cause[0])
    roots = {node: reachable(causes, drivers) for node, causes in outside_causes.items()}
    confounded = [(a, b) for a, b in combinations(roots, 2) if not roots[a].isdisjoint(roots[b])]
    return CausalGraph(
        [edge for edge in edges if edge[0] in inside],
        nodes=nodes,
        bidirected=[pair for pair in shared if inside.issuperset(pair)] + confounded,
        latents=[_moved(node, step) for step in steps for node in template.latents],
    )


def _moved(node: Any, steps: int) -> tuple[Name, int]:
    return node[0], int(node[1]) + steps


def _ending_now(pair: Any) -> Edge:
    latest = max(pair[0][1], pair[1][1])
    return _moved(pair[0], -latest), _moved(pair[1], -latest)
