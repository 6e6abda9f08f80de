"""Accepting the graphs that users already have."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeAlias

from ..errors import InfoFlowError
from ..variables import Name
from .causal_graph import CausalGraph, Edge

if TYPE_CHECKING:
    from networkx import DiGraph

# pgmpy's graphs and networks are networkx graphs. A fitted search serves too.
GraphLike: TypeAlias = "CausalGraph | DiGraph | Iterable[Edge]"


def is_pgmpy(thing: object, class_name: str) -> bool:
    """`isinstance` for a pgmpy class, without the seconds that importing pgmpy takes."""
    return "pgmpy" in sys.modules and any(
        base.__name__ == class_name and base.__module__.startswith("pgmpy.")
        for base in type(thing).__mro__
    )


def plain_name(node: Any) -> Name:
    """A node of a dynamic network as a tuple; any other node as it is."""
    return node.to_tuple() if type(node).__name__ == "DynamicNode" else node


def no_dag(kind: str) -> InfoFlowError:
    """The refusal of a MAG or a PAG."""
    return InfoFlowError(
        f"the graph is a {kind}, whose edges leave hidden common causes open. Give a DAG or an "
        "ADMG: settle any circles, and mark each hidden common cause with <->."
    )


def as_causal_graph(graph: object) -> CausalGraph:
    """Read a pgmpy graph, model or fitted search, a networkx `DiGraph`, or a list of edges."""
    if isinstance(graph, CausalGraph):
        return graph
    if is_pgmpy(graph, "CausalInference") and hasattr(graph, "model"):
        return as_causal_graph(graph.model)
    if hasattr(graph, "causal_graph_"):
        return as_causal_graph(graph.causal_graph_)
    if hasattr(graph, "is_directed"):
        return _from_networkx(graph)
    if isinstance(graph, Iterable) and not isinstance(graph, (str, bytes, dict)):
        return CausalGraph(map(_as_edge, graph))
    raise InfoFlowError(
        "a graph must be a pgmpy DAG, ADMG, PDAG or network, a networkx DiGraph or a list of "
        f"(cause, effect) pairs, not {type(graph).__name__}. Use read_graph for a file."
    )


def _as_edge(edge: object) -> Edge:
    if not isinstance(edge, (tuple, list)) or len(edge) != 2:
        raise InfoFlowError(f"an edge must be a pair (cause, effect), not {edge!r}")
    return edge[0], edge[1]


def _from_networkx(graph: DiGraph) -> CausalGraph:
    if is_pgmpy(graph, "AncestralBase"):
        raise no_dag("MAG" if is_pgmpy(graph, "MAG") else "PAG")
    if not graph.is_directed():
        raise InfoFlowError(
            f"a {type(graph).__name__} does not say which way its edges point; use a directed graph"
        )
    nodes = [plain_name(node) for node in graph.nodes()]
    latents = [plain_name(node) for node in getattr(graph, "latents", ())]
    if is_pgmpy(graph, "PDAG"):
        # `directed_edges` and `undirected_edges` miss what was added or removed since the start.
        arrows = sorted(graph.edges(), key=repr)
        return CausalGraph(
            [edge for edge in arrows if not graph.has_edge(*edge[::-1])],
            nodes=sorted(nodes, key=repr),
            undirected=[edge for edge in arrows if graph.has_edge(*edge[::-1])],
            latents=latents,
        )
    directed: list[Edge] = []
    bidirected: list[Edge] = []
    for first, second, kind in graph.edges(data="type"):
        edges = bidirected if kind == "bidirected" else directed
        edges.append((plain_name(first), plain_name(second)))
    return CausalGraph(directed, nodes=nodes, bidirected=bidirected, latents=latents)
