"""Graphs over time: a template of lagged edges, and its unrolling."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import combinations
from typing import cast

from ..errors import InfoFlowError
from ..variables import Group, Name, is_timed, label, without
from .causal_graph import CausalGraph, Edge, reachable

# A series and a step, which is 0 for the present and negative for a lag.
Node = tuple[Name, int]


def as_nodes(names: Iterable[Name]) -> tuple[Node, ...]:
    """Names that are known to be nodes in time, typed as such."""
    return cast(tuple[Node, ...], tuple(names))


def series_in(nodes: Iterable[Name]) -> Group:
    return without((name for name, _ in as_nodes(nodes)), ())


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
    for cause, effect in map(as_nodes, graph.edges):
        if cause[1] > effect[1]:
            raise InfoFlowError(f"the edge {label(cause)} -> {label(effect)} runs backward in time")
    return CausalGraph(
        map(_ending_now, graph.edges),
        nodes=[(name, 0) for name in series_in(graph.nodes)],
        bidirected=map(_ending_now, graph.bidirected),
        latents=[(name, 0) for name in series_in(graph.latents)],
    )


def series_of(template: CausalGraph) -> Group:
    """The measured series of a template."""
    nodes = as_nodes(template.nodes)
    return tuple(node[0] for node in nodes if node[1] == 0 and node not in template.latents)


def longest_lag(template: CausalGraph) -> int:
    return max(-step for _, step in as_nodes(template.nodes))


def unrolled(template: CausalGraph, depth: int) -> CausalGraph:
    """The graph from `depth` steps ago to the present.

    Earlier steps are hidden, so two nodes are confounded if the earlier past can reach both.
    """
    present = [node for node in as_nodes(template.nodes) if node[1] == 0]
    steps = range(-depth, 1)
    nodes = [_moved(node, step) for step in steps for node in present]
    inside = set(nodes)

    def repeated(pairs: tuple[Edge, ...]) -> list[tuple[Node, Node]]:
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


def _moved(node: Name, steps: int) -> Node:
    name, step = cast(Node, node)
    return name, int(step) + steps


def _ending_now(pair: Edge) -> Edge:
    latest = max(step for _, step in as_nodes(pair))
    return _moved(pair[0], -latest), _moved(pair[1], -latest)
