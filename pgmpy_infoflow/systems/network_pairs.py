"""Every pair of a discrete network at once.

p(b | do a) is p(b) with the table of A left out. So one pass forward and one back through a
target's contraction give the kernels from all its ancestors.
"""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from ..errors import TooLargeError
from ..laws.contraction import Contraction, Factor
from ..laws.table import log2
from ..tasks import progress
from ..variables import Name
from .network import Network
from .probability_tables import Table

# The arithmetic that takes as long as Python does to plan and start one step.
_WORK_OF_A_STEP = 20_000


class FactoredNetwork(Network[Table]):
    """A network whose `states` and `factors` hold the nodes that `check` has read."""

    states: dict[Name, list[Hashable]]
    factors: dict[Name, Factor]


def all_flows(network: FactoredNetwork) -> np.ndarray:
    """The flow from each variable to each other; NaN where the shared pass is too large."""
    position = {name: number for number, name in enumerate(network.variables)}
    bits = np.zeros((len(position), len(position)))
    marginals: dict[Name, np.ndarray] = {}
    for target in progress(network.ancestry(position), "flows"):
        nodes = network.ancestry([target])
        if len(nodes) == 1:
            marginals[target] = network.factors[target][1]
            continue
        try:
            contraction = Contraction([network.factors[node] for node in nodes], [target])
            marginals[target], found = contraction.without_each()
        except TooLargeError:
            bits[[position[node] for node in nodes[:-1]], position[target]] = np.nan
            continue
        kernels = {nodes[number]: kernel for number, kernel in found.items()}
        sources = [source for source in kernels if source in marginals]
        bits[[position[node] for node in kernels], position[target]] = np.nan
        if sources:
            weights = np.concatenate([marginals[source] for source in sources])
            joints = weights[:, None] * np.concatenate([kernels[source] for source in sources])
            sizes = [len(marginals[source]) for source in sources]
            bits[[position[node] for node in sources], position[target]] = _bits(joints, sizes)
    return bits


def all_information(network: FactoredNetwork) -> np.ndarray:
    """The mutual information of each pair; NaN where the shared pass is too large."""
    position = {name: number for number, name in enumerate(network.variables)}
    bits = np.zeros((len(position), len(position)))
    # Walking back from the last effects keeps nodes with common ancestors side by side.
    order = network.ancestry(reversed(network.graph.order))
    order = [name for name in order if len(network.states[name]) > 1]
    for number, target in enumerate(progress(order, "mutual information")):
        # Only nodes that share an ancestor with the target can tell anything about it.
        related = network.graph.descendants(network.ancestry([target]))
        others = [name for name in order[:number] if name in related]
        for group in _groups(network, target, others)[0] if others else []:
            rows, column = [position[name] for name in group], position[target]
            bits[rows, column] = bits[column, rows] = _information_with(network, target, group)
    return bits


def _groups(
    network: FactoredNetwork, target: Name, others: list[Name]
) -> tuple[list[list[Name]], float]:
    """`others` in groups that each share a pass, and the cost of them all.

    One pass is best unless the ancestors of all its members together are tangled.
    """
    factors = [network.factors[node] for node in network.ancestry([target, *others])]
    work = Contraction(factors, [target], quick=True).plan.work * len(network.states[target])
    overhead = _WORK_OF_A_STEP * len(factors)
    if len(others) > 1 and work > 4 * overhead:
        first, first_cost = _groups(network, target, others[: len(others) // 2])
        second, second_cost = _groups(network, target, others[len(others) // 2 :])
        if first_cost + second_cost < work + overhead:
            return first + second, first_cost + second_cost
    return [others], work + overhead


def _information_with(network: FactoredNetwork, target: Name, others: list[Name]) -> np.ndarray:
    nodes = network.ancestry([target, *others])
    contraction = Contraction([network.factors[node] for node in nodes], [target])
    try:
        _, found = contraction.without_each(put_back=True)
    except TooLargeError:
        return np.full(len(others), np.nan)
    by_name = {nodes[number]: joint for number, joint in found.items()}
    joints = [by_name[name] for name in others]
    return _bits(np.concatenate(joints), [len(joint) for joint in joints])


def _bits(joints: np.ndarray, sizes: list[int]) -> np.ndarray:
    """I(A : B) for each of several tables p(a, b), stacked along A with these `sizes`."""
    starts = np.cumsum([0, *sizes[:-1]])
    targets = np.repeat(log2(np.add.reduceat(joints, starts)), sizes, axis=0)
    local = log2(joints) - log2(joints.sum(axis=1, keepdims=True)) - targets
    return np.maximum(np.add.reduceat((joints * local).sum(axis=1), starts), 0.0)
