"""Small models with known answers, for routes, shares, policies and hidden confounding."""

import itertools
import math

import numpy as np
import pandas as pd
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork, LinearGaussianBayesianNetwork
from scipy.stats import entropy

MEDIATED = [("X", "M"), ("M", "Y"), ("X", "Y")]


def information(joint):
    """I(A : B | S) of a table of shape (S, A, B)."""
    sums = [entropy(joint.sum(axis=axes).ravel(), base=2) for axes in (1, 2, (1, 2), ())]
    return sums[0] + sums[1] - sums[2] - sums[3]


def shapley(value, count):
    """The mean, over every order, of what each player adds to `value(players)`."""
    shares = np.zeros(count)
    for order in itertools.permutations(range(count)):
        shares[[*order]] += np.diff([0, *(value(sorted(order[: n + 1])) for n in range(count))])
    return shares / math.factorial(count)


def arrows(pairs):
    return [tuple(pair) for pair in pairs.split()]


def edges_of(equations):
    return [(parent, name) for name, slopes in equations.items() for parent in slopes]


def gaussian_network(equations):
    """`equations` maps each node, causes first, to its parents' slopes. Noises have variance 1."""
    model = LinearGaussianBayesianNetwork(edges_of(equations))
    model.add_nodes_from(equations)
    model.add_cpds(*(LinearGaussianCPD(n, [0, *s.values()], 1, [*s]) for n, s in equations.items()))
    return model


def linear_rows(equations, n_rows, rng):
    rows = {}
    for name, slopes in equations.items():
        rows[name] = rng.standard_normal(n_rows) + sum(s * rows[p] for p, s in slopes.items())
    return pd.DataFrame(rows)


def table_network(tables):
    """`tables` maps each node, causes first, to its parents and an array with its own axis last."""
    model = DiscreteBayesianNetwork(edges_of({name: own[0] for name, own in tables.items()}))
    model.add_nodes_from(tables)
    for name, (parents, values) in tables.items():
        *shape, size = np.shape(values)
        columns = np.reshape(values, (-1, size)).T
        model.add_cpds(TabularCPD(name, size, columns, [*parents] or None, shape or None))
    return model


def table_rows(tables, n_rows, rng):
    rows = {}
    for name, (parents, values) in tables.items():
        chances = np.asarray(values)[tuple(rows[parent] for parent in parents)]
        rows[name] = (rng.random((n_rows, 1)) > chances.cumsum(axis=-1)[..., :-1]).sum(axis=-1)
    return pd.DataFrame(rows)


def binary(ones):
    return np.stack([1 - np.asarray(ones, float), ones], axis=-1)


def gate(table):
    """Two uniform sources A and B into Y, which has the given table."""
    first, second, _ = np.shape(table)
    return {
        "A": ("", np.ones(first) / first),
        "B": ("", np.ones(second) / second),
        "Y": ("AB", table),
    }


def shifted_normals(means):
    """A channel from each mean to a fine grid of outcomes with unit normal noise."""
    grid = np.linspace(np.min(means) - 7, np.max(means) + 7, 240)
    density = np.exp(-np.square(grid - np.asarray(means)[..., None]) / 2)
    return density / density.sum(axis=-1, keepdims=True)


def by_dit(tables, redundancy, **options):
    """dit's unique, unique, redundant and synergistic parts of a `gate`."""
    import dit
    from dit.pid import PID_BROJA, PID_WB

    joint = np.einsum("a,b,aby->aby", *(tables[name][1] for name in "ABY"))
    law = dit.Distribution([*map(tuple, np.argwhere(joint).tolist())], joint[joint > 0])
    measure = {"broja": PID_BROJA, "min": PID_WB}[redundancy]

    def parts():
        found = measure(law, [[0], [1]], [2], **options)
        return [found.get_pi(node) for node in (((0,),), ((1,),), ((0,), (1,)), ((0, 1),))]

    return parts
