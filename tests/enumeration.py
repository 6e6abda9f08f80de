"""Random networks, and the definitions evaluated on their full joint tables.

Nothing here uses the package, so tests can hold it to these values.
"""

import itertools

import numpy as np
import pandas as pd
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork


def random_network(
    rng, n_nodes, *, edge_probability=0.5, max_states=3, n_latents=0, deterministic=0.0
):
    """A network on V0, V1, ... in causal order, with states 0, 1, ...

    `n_latents` random nodes are hidden. Each table with parents is a function of them with
    probability `deterministic`; the others are strictly positive.
    """
    rng = np.random.default_rng(rng)
    names = [f"V{number}" for number in range(n_nodes)]
    sizes = {name: int(rng.integers(2, max_states + 1)) for name in names}
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(names)
    for position, name in enumerate(names):
        parents = [names[i] for i in rng.permutation(position) if rng.random() < edge_probability]
        model.add_edges_from([(parent, name) for parent in parents])
        shape = [sizes[parent] for parent in parents]
        n_columns = int(np.prod(shape))
        if parents and rng.random() < deterministic:
            columns = np.eye(sizes[name])[rng.integers(sizes[name], size=n_columns)]
        else:
            columns = rng.dirichlet(np.ones(sizes[name]), size=n_columns)
        model.add_cpds(TabularCPD(name, sizes[name], columns.T, parents or None, shape or None))
    model.latents = {names[i] for i in rng.choice(n_nodes, n_latents, replace=False)}
    return model


def random_sets(rng, names, most=2):
    """Disjoint lists A, B and S of up to `most` names each; only S may be empty."""
    names = [list(names)[i] for i in rng.permutation(len(names))]
    first, second = [names.pop()], [names.pop()]
    third = []
    for group in (third, first, second):
        extra = rng.integers(most - len(group) + 1)
        group += [names.pop() for _ in range(min(extra, len(names)))]
    return first, second, third


def brute_effect(model, outcomes, do=()):
    """p(outcomes | do) by equation 4, with an axis for each of `do` and then of `outcomes`."""
    axis = {node: number for number, node in enumerate(model.nodes())}
    joint = np.ones([model.get_cardinality(node) for node in axis])
    every = list(axis.values())
    for cpd in model.get_cpds():
        if cpd.variable not in do:
            joint = np.einsum(joint, every, cpd.values, [axis[v] for v in cpd.variables], every)
    return np.einsum(joint, every, [axis[node] for node in [*do, *outcomes]])


def brute_flow(model, A, B, S=()):
    """I(A -> B | do S) by equation 9. S is a list of names, or a dict from names to states."""
    weights = _point_mass(model, S) if isinstance(S, dict) else brute_effect(model, S)
    source = brute_effect(model, A, S).reshape(weights.size, -1, 1)
    target = brute_effect(model, B, [*S, *A]).reshape(*source.shape[:2], -1)
    return _conditional_information(weights.reshape(-1, 1, 1) * source * target)


def brute_information(model, A, B, S=()):
    """I(A : B | S). S is a list of names, or a dict from names to states."""
    joint = brute_effect(model, [*S, *A, *B])
    joint = joint.reshape([int(np.prod([model.get_cardinality(v) for v in g])) for g in (S, A, B)])
    if isinstance(S, dict):
        joint = joint * _point_mass(model, S).reshape(-1, 1, 1)
    return _conditional_information(joint / joint.sum())


def weighted_rows(model):
    """A row for each possible configuration of the measured nodes; "weight" is its probability."""
    names = [node for node in model.nodes() if node not in model.latents]
    states = [model.get_cpds(name).state_names[name] for name in names]
    rows = pd.DataFrame(itertools.product(*states), columns=names)
    rows["weight"] = brute_effect(model, names).ravel()
    return rows[rows["weight"] > 0].reset_index(drop=True)


def _point_mass(model, states):
    mass = np.zeros([model.get_cardinality(name) for name in states])
    mass[tuple(model.get_cpds(v).state_names[v].index(s) for v, s in states.items())] = 1
    return mass


def _conditional_information(joint):
    def entropy(summed):
        p = joint.sum(axis=summed)
        return -np.sum(p[p > 0] * np.log2(p[p > 0]))

    return float(entropy(1) + entropy(2) - entropy((1, 2)) - entropy(()))
