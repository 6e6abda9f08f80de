"""Separation in a causal graph: along directed paths (ud) and along all paths (m)."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ..variables import Name, Names, as_group, require_disjoint
from .causal_graph import CausalGraph
from .conversion import GraphLike, as_causal_graph


def is_ud_separated(graph: GraphLike, source: Names, target: Names, do: Names = ()) -> bool:
    """Whether every directed path from `source` to `target` passes through `do`.

    This is Ay and Polani's Definition 2. By their Theorem 2 it holds exactly when the flow is zero
    in every model with this graph.

    Parameters
    ----------
    graph
        Any graph that `Observations` takes.
    source, target, do
        A name, or a list of names.

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.is_ud_separated([("X", "M"), ("M", "Y")], "X", "Y", "M")
    True
    """
    graph = as_causal_graph(graph)
    graph.require_directed("ud-separation")
    source, target, do = (as_group(names, graph.parents) for names in (source, target, do))
    graph.require_nodes(source + target + do)
    require_disjoint(source=source, target=target, do=do)
    return graph.ancestors(target, cut=do).isdisjoint(source)


def layers(graph: GraphLike) -> list[set[Name]]:
    """The layers of Ay and Polani's Example 1: the roots, their children, and so on.

    A layer ud-separates the earlier layers from the later ones.

    Parameters
    ----------
    graph
        Any graph that `Observations` takes.

    References
    ----------
    Ay and Polani (2008), Information flows in causal networks.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> pif.layers([("X", "M"), ("M", "Y")])
    [{'X'}, {'M'}, {'Y'}]
    """
    graph = as_causal_graph(graph)
    graph.require_directed("layering")
    found: list[set[Name]] = []
    placed: set[Name] = set()
    layer = {node for node in graph.nodes if not graph.parents[node]}
    while layer:
        found.append(layer)
        placed |= layer
        layer = {child for node in layer for child in graph.children[node]} - placed
    return found


def m_connected(graph: CausalGraph, start: Iterable[Name], given: Collection[Name]) -> set[Name]:
    """The nodes that an open path joins to `start`: d-connection with bidirected edges."""
    # Each visit records whether the walk arrived at an arrowhead, which makes colliders local.
    visits = {(node, False) for node in start}
    frontier = list(visits)
    while frontier:
        node, at_arrowhead = frontier.pop()
        is_given = node in given
        steps = [] if is_given else [(child, True) for child in graph.children[node]]
        if is_given == at_arrowhead:
            steps += [(parent, False) for parent in graph.parents[node]]
            steps += [(spouse, True) for spouse in graph.spouses[node]]
        for step in steps:
            if step not in visits:
                visits.add(step)
                frontier.append(step)
    return {node for node, _ in visits}


def is_m_separated(
    graph: CausalGraph, first: Iterable[Name], second: Iterable[Name], given: Iterable[Name]
) -> bool:
    return m_connected(graph, first, set(given)).isdisjoint(second)
