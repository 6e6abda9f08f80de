"""Which experiments leave an observed probability unchanged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..variables import Group, Name
from .causal_graph import CausalGraph
from .formula import Probability
from .separation import is_m_separated


@dataclass(frozen=True)
class _Switch:
    """A new parent that says whether an experiment set `node`."""

    node: Name


def usable_regimes(
    graph: CausalGraph, term: Probability, regimes: Sequence[Group]
) -> tuple[int, ...]:
    """The positions of the regimes, each the variables that it set, in which `term` holds."""

    def holds(regime: Group) -> bool:
        switched = set(regime) ^ set(term.under)
        if not switched:
            return True
        edges = [(_Switch(node), node) for node in switched]
        both = graph.edited(cut=set(regime) & set(term.under), add=edges)
        return is_m_separated(both, map(_Switch, switched), term.outcomes, term.given)

    return tuple(position for position, regime in enumerate(regimes) if holds(regime))
