"""Exact answers from a discrete network, by truncated factorisation."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from math import prod

import numpy as np

from ..errors import InfoFlowError
from ..laws.contraction import Contraction, Factor, contract
from ..laws.strength import edge_strength
from ..laws.table import TableLaw
from ..limits import require_memory
from ..queries import Means, Options, Query
from ..variables import (
    Group,
    Name,
    amounts_of,
    describe_states,
    label,
    labels,
    require_known,
    without,
)
from .cpds import Cpd, tabular_cpd
from .network import Breakdowns
from .network_pairs import FactoredNetwork, all_flows, all_information
from .probability_tables import Table, own_states, renormalised

# Below this probability of the evidence, terms that matter may have underflowed.
_UNDERFLOW_RISK = 1e-200
# Information holds a table, its logarithm and their temporaries.
_COPIES = 5


class DiscreteNetwork(FactoredNetwork):
    """A network whose CPDs are `TabularCPD` or `Table` objects."""

    def __init__(
        self,
        parents: Mapping[Name, Collection[Name]],
        cpds: Mapping[Name, Table],
        latents: Collection[Name] = (),
    ) -> None:
        super().__init__(parents, cpds, latents)
        self.states, self.factors = {}, {}

    def effect(self, outcomes: Group, do: Group, fixed: Mapping[Name, Hashable]) -> Cpd:
        self.check(outcomes + do)
        values = self.kernel(outcomes, do, fixed)
        return tabular_cpd(outcomes, without(do, fixed), values, self.states)

    def means(self, query: Query, state: Hashable, options: Options) -> Means:
        self.check(query.variables)
        (source,), (target,), law = query.source, query.target, self.channels(query)
        amounts, state = amounts_of(target, self.states[target], state)
        return Means(self.states[source], law.condition @ (law.target @ amounts), None, state)

    def causal_strength(self, source: Name, target: Name, options: Options) -> float:
        self._check_edge(source, target)
        (_, *parents), table = self.factors[target]
        joint = self.kernel(tuple(parents), (), {})
        return edge_strength(joint, np.moveaxis(table, 0, -1), parents.index(source))

    def is_causally_independent(self, query: Query) -> bool:
        self.check(query.variables)
        self._check_states(query)
        reaching = {
            up for node in self.ancestry(query.target, query.condition) for up in self.parents[node]
        }
        source = tuple(name for name in query.source if name in reaching)
        if not source:
            return True
        imposed = tuple(name for name in query.condition if name in reaching)
        kernel = self.kernel(query.target, imposed + source, query.fixed)
        kernel = kernel.reshape(-1, self._size(source), self._size(query.target))
        return bool(np.allclose(kernel, kernel[:, :1], rtol=1e-12, atol=0))

    def kernel(self, outcomes: Group, do: Group, fixed: Mapping[Name, Hashable]) -> np.ndarray:
        """p(outcomes | do), with the axes of the unfixed members of `do`, then of `outcomes`."""
        axes = without(do, fixed) + outcomes
        self._require_room(axes)
        values = contract(self._factors_at(self.ancestry(outcomes, do), fixed), axes)
        shape = tuple([len(self.states[name]) for name in axes])
        return values if values.shape == shape else np.broadcast_to(values, shape)

    def channels(self, query: Query) -> TableLaw:
        """The three factors of equation 9, or their observed counterparts."""
        averaged, source, target = query.averaged, query.source, query.target
        self._require_room(averaged + source + target)
        shape = self._size(averaged), self._size(source), self._size(target)
        if not query.causal:
            return TableLaw.of_joint(
                self._given(averaged + source + target, query.fixed).reshape(shape)
            )
        return TableLaw(
            self.kernel(averaged, (), {}).ravel() if averaged else np.ones(1),
            self.kernel(source, query.condition, query.fixed).reshape(shape[:2]),
            self.kernel(target, query.condition + source, query.fixed).reshape(shape),
        )

    def _given(self, names: Group, seen: Mapping[Name, Hashable]) -> np.ndarray:
        """p(names | seen), up to a constant."""
        contraction = Contraction(self._factors_at(self.ancestry([*names, *seen]), seen), names)
        joint = contraction.evaluate()
        if joint.sum() < _UNDERFLOW_RISK:
            joint = contraction.evaluate_scaled()
        if not joint.any():
            states = labels(describe_states({name: seen[name]}) for name in seen)
            raise InfoFlowError(f"{states} has probability 0 in the model, so it cannot be given")
        return joint

    def _factors_at(self, nodes: list[Name], fixed: Mapping[Name, Hashable]) -> list[Factor]:
        factors = [self.factors[node] for node in nodes]
        if not fixed:
            return factors
        codes = self._codes(fixed)
        return [
            (without(names, codes), table[(*[codes.get(name, slice(None)) for name in names], ...)])
            for names, table in factors
        ]

    def _codes(self, fixed: Mapping[Name, Hashable]) -> dict[Name, int]:
        for name, state in fixed.items():
            if not isinstance(state, Hashable):
                raise InfoFlowError(f"{label(name)} must be at one state, not {state!r}")
            require_known([state], dict.fromkeys(self.states[name]), f"a state of {label(name)}")
        return {name: self.states[name].index(state) for name, state in fixed.items()}

    def _size(self, names: Group) -> int:
        return prod([len(self.states[name]) for name in names])

    def _require_room(self, names: Group) -> None:
        what = f"a table over {len(names)} variables"
        require_memory(_COPIES * self._size(names), what, "Name fewer, or fix their states")

    def _listed_parents(self, cpd: Table) -> Sequence[Name]:
        return cpd.variables[1:]

    def _read(self, nodes: list[Name]) -> None:
        cpds = [self.cpds[node] for node in nodes]
        for node, cpd in zip(nodes, cpds, strict=True):
            self.states[node] = own_states(cpd, self.states)
        for node, cpd, table in zip(nodes, cpds, renormalised(cpds, self.states), strict=True):
            self.factors[node] = tuple(cpd.variables), table

    def _check_states(self, query: Query) -> None:
        self._codes(query.fixed)
        if query.fixed and not query.causal:
            self._given((), query.fixed)

    def _bits(self, query: Query) -> float:
        return float(self.channels(query).bits())

    def _bits_and_entropy(self, query: Query) -> tuple[float, float | None]:
        law = self.channels(query)
        return float(law.bits()), float(law.target_entropy())

    def _breakdowns(self, query: Query) -> Breakdowns:
        return {
            "state_table": lambda: self._snapshot().channels(query).state_table(query, self.states),
            "local_values": lambda: (
                self._snapshot().channels(query).local_table(query, self.states)
            ),
        }

    def _snapshot(self) -> DiscreteNetwork:
        """The nodes read so far, free of any edit made to the model since."""
        copy = DiscreteNetwork({node: names[1:] for node, (names, _) in self.factors.items()}, {})
        copy.states, copy.factors = self.states, self.factors
        return copy

    def _all_pairs(self, causal: bool) -> np.ndarray:
        return (all_flows if causal else all_information)(self)
