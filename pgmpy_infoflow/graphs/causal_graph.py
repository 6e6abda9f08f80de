"""The package's own graph: light, validated and free of pgmpy's import time."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from typing import TYPE_CHECKING, TypeAlias

from ..errors import InfoFlowError
from ..variables import Group, Name, label, require_known

if TYPE_CHECKING:
    from pgmpy.base import ADMG, DAG, PDAG

Edge: TypeAlias = tuple[Name, Name]


def reachable(
    start: Iterable[Name], neighbours: Mapping[Name, Iterable[Name]], stop: Collection[Name] = ()
) -> set[Name]:
    """The start nodes and all that `neighbours` leads to; nodes in `stop` are not passed."""
    found = set(start)
    frontier = list(found)
    while frontier:
        node = frontier.pop()
        if node not in stop:
            for neighbour in neighbours[node]:
                if neighbour not in found:
                    found.add(neighbour)
                    frontier.append(neighbour)
    return found


class CausalGraph:
    """An acyclic graph of causes.

    Parameters
    ----------
    edges
        Pairs `(cause, effect)`.
    nodes
        Nodes that may have no edge. Their order comes first in `nodes`.
    bidirected
        Pairs that share a hidden cause.
    undirected
        Pairs joined by an edge of unknown direction.
    latents
        Nodes that are not measured.
    """

    def __init__(
        self,
        edges: Iterable[Edge] = (),
        *,
        nodes: Iterable[Name] = (),
        bidirected: Iterable[Edge] = (),
        undirected: Iterable[Edge] = (),
        latents: Iterable[Name] = (),
    ) -> None:
        self.edges = tuple(dict.fromkeys(edges))
        self.bidirected = _unordered_pairs(bidirected)
        self.undirected = _unordered_pairs(undirected)
        self.latents = frozenset(latents)
        ends = [node for edge in self.edges + self.bidirected + self.undirected for node in edge]
        self.nodes: Group = tuple(dict.fromkeys([*nodes, *ends, *sorted(self.latents, key=repr)]))
        self.parents = self._neighbours((effect, cause) for cause, effect in self.edges)
        self.children = self._neighbours(self.edges)
        self.spouses = self._neighbours(
            [*self.bidirected, *((second, first) for first, second in self.bidirected)]
        )
        try:
            self.order: Group = tuple(TopologicalSorter(self.parents).static_order())
        except CycleError as error:
            cycle = " -> ".join(map(label, error.args[1]))
            raise InfoFlowError(f"the graph has a cycle: {cycle}") from None

    def _neighbours(self, pairs: Iterable[Edge]) -> dict[Name, list[Name]]:
        neighbours: dict[Name, list[Name]] = {node: [] for node in self.nodes}
        for node, neighbour in pairs:
            neighbours[node].append(neighbour)
        return neighbours

    def __repr__(self) -> str:
        links = {"->": self.edges, "<->": self.bidirected, "--": self.undirected}
        return "; ".join(
            f"{label(first)} {link} {label(second)}"
            for link, pairs in links.items()
            for first, second in pairs
        )

    def require_nodes(self, names: Iterable[Name]) -> None:
        require_known(names, self.parents, "a node of the graph")

    def require_directed(self, purpose: str) -> None:
        if self.undirected:
            first, second = map(label, self.undirected[0])
            raise InfoFlowError(f"{purpose} needs a direction for the edge {first} -- {second}")

    def ancestors(self, names: Iterable[Name], cut: Collection[Name] = ()) -> set[Name]:
        """The names and their ancestors, once the edges into `cut` are removed."""
        return reachable(names, self.parents, cut)

    def descendants(self, names: Iterable[Name]) -> set[Name]:
        """The names and their descendants."""
        return reachable(names, self.children)

    def district(self, name: Name, within: Collection[Name]) -> set[Name]:
        """The nodes of `within` that a chain of hidden causes inside it joins to `name`."""
        inside = {node: [s for s in self.spouses[node] if s in within] for node in within}
        return reachable([name], inside)

    @cached_property
    def _position(self) -> dict[Name, int]:
        return {node: position for position, node in enumerate(self.order)}

    def ordered(self, names: Iterable[Name]) -> Group:
        """The names with causes before their effects."""
        return tuple(sorted(set(names), key=self._position.__getitem__))

    def edited(
        self,
        *,
        cut: Collection[Name] = (),
        remove: Collection[Edge] = (),
        add: Iterable[Edge] = (),
    ) -> CausalGraph:
        """A copy without the arrowheads at `cut` or the edges in `remove`, and with `add`."""
        kept = [edge for edge in self.edges if edge[1] not in cut and edge not in remove]
        return CausalGraph(
            [*kept, *add],
            nodes=self.nodes,
            bidirected=[(a, b) for a, b in self.bidirected if a not in cut and b not in cut],
            latents=self.latents,
        )

    @cached_property
    def projected(self) -> CausalGraph:
        """The graph over the measured nodes, with hidden common causes as bidirected edges."""
        if not self.latents:
            return self
        measured = dict.fromkeys(node for node in self.nodes if node not in self.latents)

        def first_measured(start: Iterable[Name]) -> list[Name]:
            return [
                n for n in self.ordered(reachable(start, self.children, measured)) if n in measured
            ]

        hidden_causes = [[node] for node in self.ordered(self.latents)] + [
            *map(list, self.bidirected)
        ]
        return CausalGraph(
            [(node, child) for node in measured for child in first_measured(self.children[node])],
            nodes=measured,
            bidirected=[
                pair for cause in hidden_causes for pair in combinations(first_measured(cause), 2)
            ],
            undirected=self.undirected,
        )

    def to_pgmpy(self) -> DAG | ADMG | PDAG:
        """The same graph as a pgmpy `DAG`, `ADMG` (with `<->`) or `PDAG` (with `--`)."""
        from pgmpy.base import ADMG, DAG, PDAG

        if self.bidirected:
            self.require_directed("a graph with hidden common causes")
            graph = ADMG(list(self.edges), list(self.bidirected))
        elif self.undirected:
            graph = PDAG(list(self.edges), list(self.undirected))
        else:
            graph = DAG(list(self.edges))
        graph.add_nodes_from(self.nodes)
        graph.latents = set(self.latents)
        return graph


def _unordered_pairs(pairs: Iterable[Edge]) -> tuple[Edge, ...]:
    distinct: dict[frozenset[Name], Edge] = {}
    for first, second in pairs:
        if first == second:
            raise InfoFlowError(f"the graph joins {label(first)} to itself")
        distinct.setdefault(frozenset((first, second)), (first, second))
    return tuple(distinct.values())
