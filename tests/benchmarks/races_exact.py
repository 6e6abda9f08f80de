"""Exact flows on pgmpy's bundled networks. Our times include reading and checking the model."""

import warnings
from functools import partial

import numpy as np
import pyagrum as gum
from scipy.special import rel_entr

import pgmpy_infoflow as pif
from pgmpy_infoflow.graphs.conversion import as_causal_graph

from ..bundled import bundled_network
from .race import Race

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)
    from pgmpy.inference import VariableElimination

SINGLE = ["alarm", "hepar2", "pigs"]
ALL_PAIRS = [
    "alarm",
    "insurance",
    "hepar2",
    "hailfinder",
    "win95pts",
    "water",
    "pathfinder",
    "pigs",
    "andes",
]
LARGE = ["barley", "mildew", "munin1", "link"]


def bits(source, kernel):
    kernel = np.array(kernel)
    possible = source > 0
    return source[possible] @ rel_entr(kernel[possible], source @ kernel).sum(axis=1) / np.log(2)


def deep_pair(model):
    """The node with most ancestors, and the middle one of those that have parents."""
    graph = as_causal_graph(model)
    target = max(graph.nodes, key=lambda node: len(graph.ancestors([node])))
    inner = [node for node in graph.ordered(graph.ancestors([target])) if graph.parents[node]]
    return inner[len(inner) // 2], target


def our_flow(model, source, target):
    return pif.information_flow(model, source, target).bits


def our_pairs(model):
    table = pif.pairwise(model)
    return table["bits"].to_numpy()


def pgmpy_flow(model, source, target):
    marginal = VariableElimination(model).query([source], show_progress=False)
    cut = VariableElimination(model.do([source]))
    states = marginal.state_names[source]
    kernel = [cut.query([target], {source: state}, show_progress=False).values for state in states]
    return bits(marginal.values, kernel)


def to_agrum(model):
    network = gum.BayesNet()
    for node in model.nodes():
        network.add(gum.RangeVariable(node, "", 0, int(model.get_cardinality(node)) - 1))
    for cpd in model.cpds:
        for parent in cpd.variables[1:]:
            network.addArc(parent, cpd.variable)
        network.cpt(cpd.variable).fillWith(cpd.values.T.ravel().tolist())
    return network


def agrum_engine(network, targets):
    engine = gum.LazyPropagation(network)
    engine.setNumberOfThreads(1)
    engine.setTargets(set(targets))
    return engine


def agrum_kernels(network, source, targets):
    """p(target | do source) for each target: one propagation per state, in a cut view."""
    cut = gum.BayesNetFragment(network)
    for target in targets:
        cut.installAscendants(target)
    cut.installMarginal(source, gum.Tensor().add(network.variable(source)).fillWith(1).normalize())
    engine = agrum_engine(cut, targets)
    kernels = {target: [] for target in targets}
    for state in range(network.variable(source).domainSize()):
        engine.setEvidence({source: state})
        engine.makeInference()
        for target in targets:
            kernels[target].append(engine.posterior(target).toarray())
    return kernels


def agrum_flow(network, source, target):
    marginal = agrum_engine(network, [source]).posterior(source).toarray()
    return bits(marginal, agrum_kernels(network, source, [target])[target])


def agrum_pairs(network, names):
    engine = agrum_engine(network, names)
    engine.makeInference()
    flows = np.zeros((len(names), len(names)))
    for row, source in enumerate(names):
        targets = {names[column]: column for column in network.descendants(source)}
        if targets:
            marginal = engine.posterior(source).toarray()
            for target, kernel in agrum_kernels(network, source, targets).items():
                flows[row, targets[target]] = bits(marginal, kernel)
    return flows[~np.eye(len(names), dtype=bool)]


def races():
    for name in SINGLE:
        model = bundled_network(name)
        pair = deep_pair(model)
        work, ours = f"One exact flow, {name}", partial(our_flow, model, *pair)
        yield Race(work, ours, 15, "pgmpy", partial(pgmpy_flow, model, *pair))
        yield Race(work, ours, 2, "pyAgrum", partial(agrum_flow, to_agrum(model), *pair))
    for name in ALL_PAIRS:
        model = bundled_network(name)
        theirs = partial(agrum_pairs, to_agrum(model), list(model.nodes()))
        yield Race(f"Exact all-pairs flow, {name}", partial(our_pairs, model), 5, "pyAgrum", theirs)
    for name in LARGE:
        yield Race(f"Exact all-pairs flow, {name}", partial(our_pairs, bundled_network(name)), 3)
