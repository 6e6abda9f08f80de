"""Tian and Pearl's identification algorithm, which is complete (Shpitser and Pearl 2006).

The effect is a product over districts: sets of nodes joined by hidden causes. A district's factor
is kept as one conditional distribution per node, in causal order. Without hidden causes each
district is one node, and the product is the g-formula.
"""

from __future__ import annotations

from collections.abc import Collection

from ..errors import NotIdentifiableError
from ..variables import Group, Name, label, labels, without
from .causal_graph import CausalGraph, reachable
from .formula import Conditional, Formula, Probability, Sum, summed

Steps = dict[Name, Formula]


def factorised(graph: CausalGraph, target: Group, do: Group, under: Group = ()) -> Formula:
    """p(target | do) in terms of the distribution of the experiment `under`."""
    relevant = graph.ancestors(target)
    remaining = graph.ancestors(target, cut=do) - set(do)
    steps: Steps = {}
    for node in graph.ordered(remaining):
        if node not in steps:
            whole = graph.ordered(graph.district(node, relevant))
            observed: Steps = {
                member: Probability(
                    (member,), _markov_pillow(graph, member, whole[: end + 1]), under
                )
                for end, member in enumerate(whole)
            }
            try:
                steps |= _isolate(graph, graph.district(node, remaining), observed)
            except _Hedge as hedge:
                raise NotIdentifiableError(_explain(graph, target, do, hedge.nodes)) from None
    order = graph.ordered(remaining)
    in_scope = remaining | set(do)
    return summed(without(order, target), [_closed(steps[node], in_scope, under) for node in order])


class _Hedge(Exception):
    """A district that is all ancestors of the part that has to be isolated from it."""

    def __init__(self, nodes: Collection[Name]) -> None:
        self.nodes = nodes


def _markov_pillow(graph: CausalGraph, node: Name, earlier: Group) -> Group:
    """The nodes before `node` that make the other earlier nodes irrelevant to it."""
    district = graph.district(node, set(earlier))
    parents = {parent for member in district for parent in graph.parents[member]}
    return graph.ordered((district | parents) - {node})


def _isolate(graph: CausalGraph, wanted: set[Name], steps: Steps) -> Steps:
    """The factor of the district `wanted`, from that of a district that contains it."""
    while len(steps) > len(wanted):
        inside = {node: [p for p in graph.parents[node] if p in steps] for node in steps}
        ancestors = reachable(wanted, inside)
        if len(ancestors) == len(steps):
            raise _Hedge(steps)
        hidden = set(steps) - ancestors
        district = graph.district(next(iter(wanted)), ancestors)
        steps = {node: _marginal_step(steps, node, hidden) for node in graph.ordered(district)}
    return steps


def _marginal_step(steps: Steps, node: Name, hidden: set[Name]) -> Formula:
    """The node's distribution given the earlier nodes, once `hidden` is summed out."""
    order = list(steps)
    earlier: list[Name] = []
    read = set(steps[node].given)
    for other in reversed(order[: order.index(node)]):
        # A hidden node that nothing reads sums to one.
        if other not in hidden or other in read:
            earlier.insert(0, other)
            read.update(steps[other].given)
    # A factor that shares no summed variable with the node's own cancels from the conditional.
    scope = {other: hidden & {other, *steps[other].given} for other in [*earlier, node]}
    links = {a: [b for b in scope if scope[a] & scope[b]] for a in scope}
    linked = reachable([node], links)
    kept = [other for other in scope if other in linked]
    joint = summed([other for other in kept if other in hidden], [steps[other] for other in kept])
    return joint if joint.outcomes == (node,) else Conditional((node,), joint)


def _closed(step: Formula, in_scope: set[Name], under: Group) -> Formula:
    """Average over the variables that a step mentions but, by the graph, does not depend on."""
    idle = without(step.given, in_scope)
    return Sum(idle, (Probability(idle, (), under), step)) if idle else step


def _explain(graph: CausalGraph, target: Group, do: Group, hedge: Collection[Name]) -> str:
    links = [f"{label(a)} <-> {label(b)}" for a, b in graph.bidirected if a in hedge and b in hedge]
    blocked = [node for node in do if node in hedge]
    return (
        f"the effect of {labels(do)} on {labels(target)} cannot be identified: hidden common "
        f"causes ({labels(links)}) confound {labels(blocked)} with its effects. Measure one of "
        "those causes or a mediator that they do not touch, or add rows in which "
        f"{labels(blocked)} was set by experiment."
    )
