"""What discrete and Gaussian networks share: their structure, read only as far as it is needed."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypedDict, TypeVar

import numpy as np

from ..errors import InfoFlowError
from ..graphs.causal_graph import CausalGraph, reachable
from ..graphs.separation import m_connected
from ..laws.law import share_of
from ..limits import require_memory
from ..queries import Estimate, Options, Query
from ..variables import Group, Name, label, labels, require_known, without
from .base import System, zero_by_graph

if TYPE_CHECKING:
    import pandas as pd

Mechanism = TypeVar("Mechanism")


class Breakdowns(TypedDict, total=False):
    state_table: Callable[[], pd.DataFrame]
    local_values: Callable[[], pd.Series]


class Network(System, Generic[Mechanism]):
    """A causal model with a known mechanism at each node.

    A query reads and checks only the ancestors of its variables.

    Parameters
    ----------
    parents
        Each node's parents in the graph.
    cpds
        Each node's mechanism, with the attributes of pgmpy's CPDs.
    """

    def __init__(
        self,
        parents: Mapping[Name, Collection[Name]],
        cpds: Mapping[Name, Mechanism],
        latents: Collection[Name] = (),
    ) -> None:
        self.parents = parents
        self.cpds = cpds
        self._latents = latents
        self._checked: set[Name] = set()

    @cached_property
    def graph(self) -> CausalGraph:  # type: ignore[override]
        return self._subgraph(self.variables, self._latents)

    @property
    def variables(self) -> Group:
        return tuple(self.parents)

    def information(self, query: Query, options: Options) -> Estimate:
        self.check(query.variables)
        if query.causal:
            reaching = reachable(query.target, self.parents, query.condition)
            is_zero = reaching.isdisjoint(query.source)
            if query.condition:
                reaching |= reachable(query.source, self.parents, query.condition)
            proof = "ud-separated"
        elif query.condition:
            graph = self._subgraph(self.ancestry(query.variables))
            reaching = m_connected(graph, query.source, query.condition)
            is_zero = reaching.isdisjoint(query.target)
            reaching |= m_connected(graph, query.target, query.condition)
            proof = "d-separated"
        else:
            reaching = reachable(query.source, self.parents)
            is_zero = reaching.isdisjoint(reachable(query.target, self.parents))
            proof = "d-separated"
        # The rest of the condition cannot change the answer, and would multiply the work.
        needed = tuple(name for name in query.condition if name in reaching or name in query.fixed)
        self._check_states(query)
        reduced = query
        if len(needed) < len(query.condition):
            reduced = replace(query, condition=needed)
        bits, entropy = (0.0, None) if is_zero else self._bits_and_entropy(reduced)
        return Estimate(
            bits=bits,
            raw_bits=bits,
            share=share_of(bits, entropy),
            estimand=_estimand(query),
            notes=(zero_by_graph(proof),) if is_zero else (),
            **self._breakdowns(query),
        )

    def all_pairs(self, measure: str, conditional: bool, options: Options) -> np.ndarray | None:
        causal = measure == "information_flow"
        if not (causal or (measure == "mutual_information" and not conditional)):
            return None
        names = self.variables
        require_memory(8 * len(names) ** 2, "a table of all pairs", "Ask about single pairs")
        self.check(names)
        if not conditional:
            return self._all_pairs(causal)
        # With all the target's other parents imposed, only a parent can reach it.
        position = {name: number for number, name in enumerate(names)}
        bits = np.zeros((len(names), len(names)))
        for target in names:
            for source in self.parents[target]:
                query = Query((source,), (target,), without(self.parents[target], [source]))
                bits[position[source], position[target]] = self._bits_if_possible(query)
        return bits

    @abstractmethod
    def is_causally_independent(self, query: Query) -> bool:
        """Whether equation 6 holds at every state, however improbable."""

    def ancestry(self, names: Iterable[Name], cut: Collection[Name] = ()) -> list[Name]:
        """The names and their ancestors, causes first, stopping short of the nodes in `cut`."""
        done: dict[Name, None] = {}
        path: dict[Name, None] = {}
        waiting = [iter(names)]
        while waiting:
            for node in waiting[-1]:
                if node not in done and node not in cut:
                    if node in path:
                        self._subgraph(path)  # Raises, and names the cycle.
                    path[node] = None
                    waiting.append(iter(self.parents[node]))
                    break
            else:
                waiting.pop()
                if path:
                    done[path.popitem()[0]] = None
        return list(done)

    def check(self, names: Group) -> None:
        """Read the mechanisms of `names` and their ancestors; raise if one is wrong or missing."""
        require_known(names, self.parents, "a node of the model")
        nodes = self.ancestry(names, self._checked)
        for node in nodes:
            if node not in self.cpds:
                raise InfoFlowError(
                    f"the model has no CPD for {label(node)}. Add or fit its CPDs, or estimate "
                    "from data with Observations(data, graph)."
                )
            require_parents(node, self._listed_parents(self.cpds[node]), self.parents[node])
        if nodes:
            self._read(nodes)
            self._checked.update(nodes)

    def _check_edge(self, source: Name, target: Name) -> None:
        self.check((source, target))
        if source not in self.parents[target]:
            raise InfoFlowError(f"the model has no edge {label(source)} -> {label(target)}")

    def _bits_if_possible(self, query: Query) -> float:
        try:
            return self._bits(query)
        except InfoFlowError:
            return np.nan

    def _subgraph(self, nodes: Collection[Name], latents: Collection[Name] = ()) -> CausalGraph:
        edges = [(parent, node) for node in nodes for parent in self.parents[node]]
        return CausalGraph(edges, nodes=nodes, latents=latents)

    def _bits_and_entropy(self, query: Query) -> tuple[float, float | None]:
        """The bits, and those left in a discrete target given the condition."""
        return self._bits(query), None

    def _breakdowns(self, query: Query) -> Breakdowns:
        return {}

    @abstractmethod
    def _listed_parents(self, cpd: Mechanism) -> Sequence[Name]: ...

    @abstractmethod
    def _read(self, nodes: list[Name]) -> None:
        """Check and copy the mechanisms of `nodes`, which come causes first."""

    @abstractmethod
    def _check_states(self, query: Query) -> None:
        """Raise if the query fixes a variable at a state that it cannot be in."""

    @abstractmethod
    def _bits(self, query: Query) -> float: ...

    @abstractmethod
    def _all_pairs(self, causal: bool) -> np.ndarray: ...


def require_parents(node: Name, listed: Sequence[Name], parents: Collection[Name]) -> None:
    """Raise unless a node's CPD lists the parents that it has in the graph."""
    if len(listed) != len(parents) or set(listed) != set(parents):
        raise InfoFlowError(
            f"the CPD of {label(node)} is conditional on [{labels(listed)}], but its parents in "
            f"the graph are [{labels(parents)}]"
        )


def _estimand(query: Query) -> str:
    source, target, condition = map(labels, (query.source, query.target, query.condition))
    if not query.causal:
        return f"P({source}, {target} | {condition})" if condition else f"P({source}, {target})"
    if not condition:
        return f"P({source}) P({target} | do({source}))"
    weights = f"P({labels(query.averaged)}) " if query.averaged else ""
    return f"{weights}P({source} | do({condition})) P({target} | do({source}, {condition}))"
