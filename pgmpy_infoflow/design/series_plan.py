"""The formulas for a flow between series, once the parents of their presents are known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..graphs.formula import Formula, Probability, summed
from ..graphs.lagged import Node
from ..queries import Query
from ..variables import Group, Name, labels, without
from .plan import Plan

# Imposed values further back than this are taken to leave the source's distribution as it is.
FEEDBACK_WINDOW = 4


@dataclass(frozen=True)
class SeriesQuery(Query):
    """A flow or a transfer entropy whose lags have been settled.

    `adjusted` holds the target's other parents, `search_weight` is that of `Design`, and
    `left_out` names the series that were too patchy to adjust for.
    """

    adjusted: Group = ()
    search_weight: float = 1.0
    left_out: Group = ()


def flow_plan(query: SeriesQuery, source_parents: Mapping[Name, Sequence[Node]]) -> Plan:
    """Back-door adjustment for the target's other parents, with the source left to run.

    `source_parents` gives the parents of the present of each of the source's series.
    """
    tested = Probability(query.target, query.source + query.condition + query.adjusted)
    target = summed(query.adjusted, [Probability(query.adjusted), tested])
    source = _source_formula(query, source_parents)
    estimand = f"P({labels(query.target)} | {labels(tested.given)})"
    if query.adjusted:
        estimand += f", averaged over {labels(query.adjusted)} (back-door adjustment)"
    if not isinstance(source, Probability):
        estimand += f"\n{labels(query.source)} follows the imposed values (g-formula)"
    condition = summed((), [Probability(query.averaged)])
    return Plan(query, condition, source, target, tested, estimand=estimand)


def _source_formula(query: Query, parents: Mapping[Name, Sequence[Node]]) -> Formula:
    """p(a | do s) by the g-formula (Robins 1986) for the values that an imposed one can reach."""
    driven: dict[Node, Probability] = {}
    for step in range(1 - FEEDBACK_WINDOW, 0):
        for name, own in parents.items():
            causes = tuple((cause, lag + step) for cause, lag in own)
            is_reached = any(c in driven or c in query.condition for c in causes)
            if is_reached and (name, step) not in query.condition:
                driven[name, step] = Probability(((name, step),), causes)
    needed, factors = list(query.source), []
    for node in reversed(driven):
        if node in needed:
            factors.append(driven[node])
            needed += driven[node].given
    free = without(needed, [*driven, *query.condition])
    over = without(needed, query.source + query.condition)
    return summed(over, [Probability(free), *reversed(factors)])
