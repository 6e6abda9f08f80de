"""Instrumental variables, on graphs without latent nodes."""

from __future__ import annotations

from typing import NamedTuple

from ..variables import Group, Name, labels
from .adjustment import causal_nodes, separator, without_effects
from .causal_graph import CausalGraph
from .separation import is_m_separated


class Instruments(NamedTuple):
    """Variables that, within each value of `given`, reach the target only through the source."""

    names: Group
    given: Group

    def __str__(self) -> str:
        return labels(self.names) + (f" (given {labels(self.given)})" if self.given else "")


def find_instruments(graph: CausalGraph, source: Name, target: Name) -> Instruments | None:
    """The ancestral instruments of van der Zander, Textor and Liśkiewicz (2015), if any.

    Of the sets that are valid together, this is the one with the most direct causes of the source.
    """
    cut = without_effects(graph, [source], causal_nodes(graph, (target,), (source,)))
    affected = graph.descendants([source])
    # A direct cause of the source is a stronger instrument than that cause's own causes.
    causes = graph.parents[source]
    candidates = sorted(graph.ordered(set(graph.nodes) - affected), key=lambda n: n not in causes)
    found: list[Instruments] = []
    for first in candidates:
        if found and first not in causes:
            break
        given = separator(cut, (first,), (target,), affected)
        if given is not None and not is_m_separated(graph, [first], [source], given):
            names: Group = (first,)
            for other in candidates:
                if (
                    other not in names + given
                    and is_m_separated(cut, [other], [target], given)
                    and not is_m_separated(graph, [other], [source], given + names)
                ):
                    names += (other,)
            found.append(Instruments(names, given))
    return max(found, key=lambda own: len(set(own.names) & set(causes)), default=None)
