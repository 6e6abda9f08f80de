"""Splitting an effect by route: the edge g-formula (Shpitser 2013).

The edges that leave the source along the chosen routes read its set value. The others read an
independent draw of it, which is named by a `Copy`.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ..errors import NotIdentifiableError
from ..variables import Group, Name, label, labels, without
from .adjustment import causal_nodes
from .causal_graph import CausalGraph, Edge
from .districts import factorised
from .formula import Conditional, Formula, Probability, Sum


@dataclass(frozen=True)
class Copy:
    """A second variable with the distribution of `name`."""

    name: Name

    def __str__(self) -> str:
        return f"{label(self.name)}*"


@dataclass(frozen=True)
class Routes:
    """The directed paths that pass through any of `through`, and through none of `avoiding`."""

    through: Group = ()
    avoiding: Group = ()

    def __str__(self) -> str:
        parts = (f"{word} {labels(names)}" for word, names in vars(self).items() if names)
        return " and ".join(parts)

    def first_edges(
        self, graph: CausalGraph, source: Group, target: Group, do: Group
    ) -> dict[Edge, bool]:
        """For each edge that starts a path to the target, whether its paths are the chosen ones."""
        # For each node, whether its paths onward meet `through`, and whether they meet `avoiding`.
        kinds: dict[Name, set[tuple[bool, bool]]] = {}
        for node in reversed(graph.ordered(causal_nodes(graph, target, source + do))):
            onward = {kind for child in graph.children[node] for kind in kinds.get(child, ())}
            onward |= {(not self.through, False)} if node in target else set()
            kinds[node] = {
                (passes or node in self.through, hits or node in self.avoiding)
                for passes, hits in onward
            }
        edges = {}
        for name, child in ((n, c) for n in source for c in graph.children[n] if c in kinds):
            chosen = {passes and not hits for passes, hits in kinds[child]}
            if len(chosen) > 1:
                raise NotIdentifiableError(
                    f"the flow {self} is not identified: {label(child)} is a recanting witness, "
                    f"since it passes {label(name)} on both along those routes and along others. "
                    f"Ask about all routes through {label(child)}, or all that avoid it."
                )
            edges[name, child] = chosen.pop()
        return edges


def route_formula(
    graph: CausalGraph, source: Group, target: Group, do: Group, edges: Mapping[Edge, bool]
) -> tuple[Sum, dict[Name, set[Name]]]:
    """p(target | do) as a factor a node, and for each node the sources that it reads as set."""
    nodes = graph.ancestors(target, cut=source + do) - {*source, *do}
    whole = factorised(graph, target, source + do)
    steps = whole.factors if len(nodes) > 1 and isinstance(whole, Sum) else (whole,)
    reads: dict[Name, set[Name]] = {}
    for node in nodes:
        district = graph.ordered(graph.district(node, nodes))
        reads[node] = {name for name in source if any(edges.get((name, n)) for n in district)}
        for name in reads[node]:
            if not all(edges.get((name, n), True) for n in district):
                raise NotIdentifiableError(
                    f"the flow along those routes is not identified: {labels(district)} share "
                    f"hidden causes and get {label(name)} both along them and along others, which "
                    "makes a recanting witness (a recanting district). Measure those causes."
                )
    # What precedes every intervention keeps its joint distribution, which needs no model.
    earlier = nodes - graph.descendants(source + do)
    if earlier and all(graph.district(node, nodes) <= earlier for node in earlier):
        steps = tuple(step for step in steps if step.outcomes[0] not in earlier)
        needed = earlier & {*target, *(name for step in steps for name in step.given)}
        steps = (Probability(graph.ordered(needed)), *steps)
    return Sum(without((n for step in steps for n in step.outcomes), target), steps), reads


def with_copies(formula: Formula, names: Collection[Name]) -> Formula:
    """The formula with each of `names` replaced by its copy."""

    def renamed(group: Group) -> Group:
        return tuple(Copy(name) if name in names else name for name in group)

    if isinstance(formula, Probability):
        return Probability(renamed(formula.outcomes), renamed(formula.given), formula.under)
    if isinstance(formula, Conditional):
        return Conditional(renamed(formula.outcomes), with_copies(formula.joint, names))
    return Sum(renamed(formula.over), tuple(with_copies(f, names) for f in formula.factors))
