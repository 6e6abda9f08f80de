"""Adjustment sets and front-door sets (Pearl 1995), on graphs without latent nodes."""

from __future__ import annotations

from collections.abc import Iterable

from ..variables import Group, Name
from .causal_graph import CausalGraph
from .separation import is_m_separated, m_connected


def causal_nodes(graph: CausalGraph, target: Group, do: Group) -> set[Name]:
    """The nodes after the first on directed paths that leave `do` once and reach `target`."""
    upstream = graph.ancestors(target, cut=do) - set(do)
    reached = set(do)
    for node in graph.ordered(upstream):
        if not reached.isdisjoint(graph.parents[node]):
            reached.add(node)
    return reached - set(do)


def without_effects(graph: CausalGraph, causes: Iterable[Name], effects: set[Name]) -> CausalGraph:
    return graph.edited(remove={(cause, effect) for cause in causes for effect in effects})


def separator(
    graph: CausalGraph, first: Group, second: Group, forbidden: Iterable[Name] = ()
) -> Group | None:
    """A small set that m-separates the groups and lies close to `second`; None if there is none.

    If any allowed set separates them, their allowed ancestors do (van der Zander et al. 2019).
    Dropping the members that no open path reaches leaves the separation intact.
    """
    members = graph.ancestors(first + second) - {*first, *second, *forbidden}
    reached = m_connected(graph, second, members)
    if not reached.isdisjoint(first):
        return None
    members &= reached
    return graph.ordered(members & m_connected(graph, first, members))


def adjustment_set(graph: CausalGraph, target: Group, do: Group) -> Group | None:
    """A set that meets the full adjustment criterion (Shpitser et al. 2010), or None.

    It lies close to the target, which gives the steadiest estimate.
    """
    on_paths = causal_nodes(graph, target, do)
    return separator(without_effects(graph, do, on_paths), do, target, graph.descendants(on_paths))


def front_door_set(graph: CausalGraph, target: Group, do: Group) -> Group | None:
    """Mediators that meet Pearl's front-door criterion: the first on each path, or the last."""
    on_paths = causal_nodes(graph, target, do)
    first = {child for node in do for child in graph.children[node]} & on_paths
    last = {parent for node in target for parent in graph.parents[node]} & on_paths - set(target)
    for mediators in map(graph.ordered, (first, last)):
        if (
            mediators
            and set(mediators).isdisjoint(target)
            and graph.descendants(mediators).isdisjoint(do)
            and graph.ancestors(target, cut=mediators).isdisjoint(do)
            and is_m_separated(without_effects(graph, do, on_paths), do, mediators, ())
            and is_m_separated(without_effects(graph, mediators, on_paths), mediators, target, do)
        ):
            return mediators
    return None
