"""Every pair of a discrete network at once.

p(b | do a) is p(b) with the table of A left out. So one pass forward and one back through a
target's contraction give the kernels from all its ancestors.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from ..distributions.contraction import Contraction
from ..distributions.information import log2
from ..errors import TooLargeError
from ..graphs.causal_graph import reachable
from ..tasks import progress
from ..variables import Name

if TYPE_CHECKING:
    from .discrete_network import DiscreteNetwork

# The arithmetic that takes as long as a small query of its own.
_WORK_OF_A_QUERY = 1e6


def all_flows(network: DiscreteNetwork) -> np.ndarray:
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


def all_information(network: DiscreteNetwork) -> np.ndarray:
    """The mutual information of each pair; NaN where a query of its own is cheaper."""
    position = {name: number for number, name in enumerate(network.variables)}
    bits = np.zeros((len(position), len(position)))
    earlier: set[Name] = set()
    for target in progress(network.ancestry(position), "mutual information"):
        # Only nodes that share an ancestor with the target can tell anything about it.
        related = reachable(network.ancestry([target]), network.graph.children) & earlier
        earlier.add(target)
        others = [name for name in position if name in related and len(network.states[name]) > 1]
        if not others:
            continue
        nodes = network.ancestry([target, *others])
        contraction = Contraction([network.factors[node] for node in nodes], [target])
        values: np.ndarray | float = np.nan
        if contraction.plan.work < _WORK_OF_A_QUERY * len(others):
            with suppress(TooLargeError):
                _, found = contraction.without_each(put_back=True)
                by_name = {nodes[number]: joint for number, joint in found.items()}
                joints = [by_name[name] for name in others]
                values = _bits(np.concatenate(joints), [len(joint) for joint in joints])
        rows = [position[name] for name in others]
        bits[rows, position[target]] = bits[position[target], rows] = values
    return bits


def _bits(joints: np.ndarray, sizes: list[int]) -> np.ndarray:
    """I(A : B) for each of several tables p(a, b), stacked along A with these `sizes`."""
    starts = np.cumsum([0, *sizes[:-1]])
    targets = np.repeat(log2(np.add.reduceat(joints, starts)), sizes, axis=0)
    local = log2(joints) - log2(joints.sum(axis=1, keepdims=True)) - targets
    return np.maximum(np.add.reduceat((joints * local).sum(axis=1), starts), 0.0)
