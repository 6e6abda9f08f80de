"""The law behind a flow, from a model or from data, for measures that are statistics of it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce

import numpy as np

from ..design.design import Design
from ..design.interventions import independently, under_policy
from ..design.plan import Plan
from ..design.policy import Policy, States
from ..design.sample import Sample
from ..errors import InfoFlowError
from ..estimators import choice
from ..estimators.fit import Fit, Replicates
from ..estimators.linear.kernels import LinearModel
from ..inference.estimate import estimate
from ..laws.gaussian import GaussianLaw
from ..laws.law import Law, share_of
from ..laws.table import TableLaw
from ..queries import Estimate, Options, Query
from ..variables import Group, Names, labels
from .base import System
from .data import DataSystem, Fitter, described
from .discrete_network import DiscreteNetwork
from .dynamic import UnrolledNetwork
from .gaussian_network import GaussianNetwork


@dataclass(frozen=True)
class Fitted:
    """A fit with the query that it answers, which from data lacks the sources that cannot act.

    `states` holds those of the discrete variables. A model has no `analysis`.
    """

    query: Query
    fit: Fit
    states: States
    analysis: tuple[Plan, Design] | None = None

    def is_tested(self, options: Options) -> bool:
        is_sampled = self.analysis is not None and not self.analysis[1].data.is_distribution
        return is_sampled and options.n_resamples != 0

    @property
    def search_weight(self) -> float:
        return self.fit.search_weight * (self.analysis[1].search_weight if self.analysis else 1)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.fit.notes + (self.analysis[1].notes if self.analysis else ())

    def size(self, names: Group) -> int:
        """The number of states that some sources have in a table, or of columns in a Gaussian."""
        if isinstance(self.fit.law, TableLaw):
            return math.prod(len(self.states[name]) for name in names)
        model = self.fit.model
        return len(model.positions(names) if isinstance(model, LinearModel) else names)

    def estimate(self, options: Options) -> Estimate:
        """The law's information, with the usual correction, interval and test from data."""
        if self.analysis is not None:
            return described(estimate(self.fit, *self.analysis, options), self.analysis[1], None)
        law, entropy, table = self.fit.law, None, None
        if isinstance(law, TableLaw):
            single = TableLaw(law.condition[0], law.source[0], law.target[0])
            entropy = float(single.target_entropy())
            table = partial(single.state_table, self.query, self.states)
        bits = float(law.bits()[0])
        return Estimate(bits=bits, raw_bits=bits, share=share_of(bits, entropy), state_table=table)


def policy_law(system: System, policy: Policy, options: Options) -> Fitted | None:
    """The law when the source follows a policy; None if the graph proves the flow zero."""
    query = policy.query
    if isinstance(system, DataSystem):
        fitter = choice.fit_table if policy.variance is None else choice.fit_normal
        return data_law(system, query, options, lambda plan: under_policy(plan, policy), fitter)
    network = network_of(system, query)
    if isinstance(network, DiscreteNetwork):
        law = network.channels(query)
        return model_law(network, query, replace(law, source=policy.table(query, network.states)))
    if policy.variance is None:
        raise choice.needs_states(query.source)
    source = np.full((1, 1, 1), policy.variance)
    return model_law(network, query, replace(network.law(query), source=source))


def independent_law(
    system: System, query: Query, groups: Sequence[Group], options: Options, fitter: Fitter
) -> Fitted | None:
    """The law when each group of the query's sources is drawn apart from the others."""
    if isinstance(system, DataSystem):

        def apart(plan: Plan) -> Plan:
            acting = [*filter(None, acting_groups(plan.query, groups))]
            ordered = replace(plan.query, source=tuple(name for own in acting for name in own))
            return independently(replace(plan, query=ordered), acting)

        return data_law(system, query, options, apart, fitter)
    network = network_of(system, query)
    if isinstance(network, GaussianNetwork):
        law, owners = network.law(query), np.repeat(range(len(groups)), [*map(len, groups)])
        source = law.source * np.equal.outer(owners, owners)
        return model_law(network, query, replace(law, source=source))
    table = network.channels(query)
    sizes = [math.prod(len(network.states[name]) for name in group) for group in groups]
    joint, axes = table.source.reshape(-1, *sizes), set(range(1, len(sizes) + 1))
    margins = (joint.sum(tuple(axes - {axis}), keepdims=True) for axis in axes)
    source = reduce(np.multiply, margins).reshape(table.source.shape)
    return model_law(network, query, replace(table, source=source))


def acting_groups(query: Query, groups: Sequence[Group]) -> list[Group]:
    return [tuple(name for name in group if name in query.source) for group in groups]


def source_groups(
    system: System, sources: Group, target: Names, do: Names
) -> tuple[Query, list[Group]]:
    """The query of several sources and the nodes of each, as a series has one for each lag."""
    query = system.query(list(sources), target, do, causal=True)
    groups: list[Group] = [
        (name,)
        if name in query.source
        else tuple(n for n in query.source if isinstance(n, tuple) and n[0] == name)
        for name in sources
    ]
    if sum(map(len, groups)) > len(query.source):
        raise InfoFlowError(f"the sources {labels(sources)} overlap")
    return query, groups


def data_law(
    system: DataSystem,
    query: Query,
    options: Options,
    changed: Callable[[Plan], Plan],
    fitter: Fitter,
) -> Fitted | None:
    require_one_fit(system, "this question")
    analyses = ((changed(plan), design) for plan, design in system.analyses(query))
    best = system.best_fit(query, analyses, options, fitter)
    return best and fitted_rows(*best)


def require_one_fit(system: DataSystem, purpose: str) -> None:
    """Refuse systems whose answer is combined from several graphs or several subjects."""
    system.graph.require_directed(purpose)
    if getattr(system, "subject", None) is not None:
        raise InfoFlowError(f"{purpose} is not averaged over subjects. Name them as trials.")


def fitted_rows(fit: Fit, plan: Plan, design: Design) -> Fitted:
    columns = design.data.columns if isinstance(design.data, Sample) else {}
    states = {name: column.states for name, column in columns.items() if column.states}
    return Fitted(
        plan.query, replace(fit, replicates=cache(fit.replicates)), states, (plan, design)
    )


def network_of(
    system: System, query: Query, others: Group = ()
) -> DiscreteNetwork | GaussianNetwork:
    names = query.variables + others
    network = system._network(names) if isinstance(system, UnrolledNetwork) else system
    assert isinstance(network, (DiscreteNetwork, GaussianNetwork))
    network.check(names)
    return network


def model_law(
    network: DiscreteNetwork | GaussianNetwork, query: Query, law: TableLaw | GaussianLaw
) -> Fitted:
    batch: Law = (
        TableLaw(law.condition[None], law.source[None], law.target[None])
        if isinstance(law, TableLaw)
        else law.standardised()
    )
    states = network.states if isinstance(network, DiscreteNetwork) else {}
    return Fitted(query, Fit("exact", batch, lambda: Replicates(batch, [])), states)
