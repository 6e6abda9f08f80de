"""Random discrete networks against enumeration, the paper's theorems and pgmpy's inference."""

import itertools
import warnings

import networkx as nx
import numpy as np
import pytest
from pgmpy.factors.discrete import TabularCPD

import pgmpy_infoflow as pif
from pgmpy_infoflow.queries import Options
from pgmpy_infoflow.systems.conversion import as_system

from ..enumeration import brute_effect, brute_flow, brute_information, random_network, random_sets

with warnings.catch_warnings():
    warnings.simplefilter("ignore", FutureWarning)
    from pgmpy.inference import CausalInference, VariableElimination


def cases(count, **options):
    rng = np.random.default_rng(0)
    for _ in range(count):
        model = random_network(rng, int(rng.integers(3, 8)), **options)
        yield model, *random_sets(rng, model.nodes())


def close(value):
    return pytest.approx(value, abs=1e-10)


@pytest.mark.parametrize("deterministic", [0, 0.6])
def test_flow_and_information_equal_enumeration(deterministic):
    for model, a, b, s in cases(200, deterministic=deterministic):
        flow = pif.information_flow(model, a, b, do=s)
        information = pif.mutual_information(model, a, b, given=s)
        assert flow.bits == close(brute_flow(model, a, b, s))
        assert information.bits == close(brute_information(model, a, b, s))
        for result in flow, information:
            table = result.by_state()
            assert table["probability"] @ table["bits"] == close(result.bits)


def test_fixed_states_equal_enumeration_and_the_breakdown():
    for model, a, b, s in cases(100):
        states = {name: number % 2 for number, name in enumerate(s)}
        flow = pif.information_flow(model, a, b, do=states).bits
        assert flow == close(brute_flow(model, a, b, states))
        information = pif.mutual_information(model, a, b, given=states).bits
        assert information == close(brute_information(model, a, b, states))
        if len(s) == 2:
            assert pif.information_flow(model, a, b, do=s).by_state()["bits"][0, 1] == close(flow)


@pytest.mark.parametrize("deterministic", [0, 0.6])
def test_all_pairs_equal_enumeration(deterministic):
    for model, *_ in cases(25, deterministic=deterministic):
        system = as_system(model)
        flows = system.all_pairs("information_flow", False, Options())
        direct = system.all_pairs("information_flow", True, Options())
        information = system.all_pairs("mutual_information", False, Options())
        for (i, a), (j, b) in itertools.permutations(enumerate(system.variables), 2):
            others = [parent for parent in model.get_parents(b) if parent != a]
            assert flows[i, j] == close(brute_flow(model, [a], [b]))
            assert direct[i, j] == close(brute_flow(model, [a], [b], others))
            assert information[i, j] == close(brute_information(model, [a], [b]))


def test_causal_strength_is_the_divergence_from_the_cut_network():
    for model, *_ in cases(25, deterministic=0.3):
        nodes = list(model.nodes())
        joint = brute_effect(model, nodes)
        for source, target in model.edges():
            cut = model.copy()
            cpd = cut.get_cpds(target)
            axis = cpd.variables.index(source)
            mixed = np.average(cpd.values, axis, brute_effect(model, [source]), keepdims=True)
            cpd.values = np.broadcast_to(mixed, cpd.values.shape)
            ratio = joint[joint > 0] / brute_effect(cut, nodes)[joint > 0]
            strength = as_system(model).causal_strength(source, target, Options())
            assert strength == close(joint[joint > 0] @ np.log2(ratio))


def test_proposition_1_d_separation_implies_ud_separation():
    separated = [
        c for c in cases(300, edge_probability=0.3) if nx.is_d_separator(c[0], *map(set, c[1:]))
    ]
    assert len(separated) > 30
    assert all(pif.is_ud_separated(*case) for case in separated)


def test_theorem_2_ud_separation_is_causal_independence_in_every_model():
    for model, a, b, s in cases(150, max_states=2):
        if pif.is_ud_separated(model, a, b, s):
            assert pif.is_causally_independent(model, a, b, s)
            kernel = brute_effect(model, b, a + s)
            assert np.ptp(kernel, axis=tuple(range(len(a)))).max() < 1e-12
            continue
        # The proof's witness: copy along one open path, and toss coins everywhere else.
        open_graph = nx.DiGraph(model.edges()).subgraph(set(model) - set(s))
        paths = nx.multi_source_dijkstra_path(open_graph, set(a) & set(open_graph))
        path = next(paths[node] for node in b if node in paths)
        for cpd in model.get_cpds():
            cpd.values = np.full(cpd.values.shape, 0.5)
            if cpd.variable in path[1:]:
                codes = np.indices(cpd.values.shape)
                copied = cpd.variables.index(path[path.index(cpd.variable) - 1])
                cpd.values = 1.0 * (codes[0] == codes[copied])
        assert not pif.is_causally_independent(model, a, b, s)


def test_proposition_2_independence_is_zero_flow_in_positive_models():
    for model, a, b, s in cases(150, deterministic=0.7):
        if pif.is_causally_independent(model, a, b, s):
            assert brute_flow(model, a, b, s) == close(0)
    for model, a, b, s in cases(150):
        is_zero = pif.information_flow(model, a, b, do=s).bits < 1e-14
        assert pif.is_causally_independent(model, a, b, s) == is_zero


def test_zero_flow_does_not_imply_independence_at_unseen_states():
    model = random_network(0, 2, edge_probability=1, max_states=2)
    model.add_cpds(TabularCPD("V0", 2, [[1], [0]]))
    assert pif.information_flow(model, "V0", "V1").bits == 0
    assert not pif.is_causally_independent(model, "V0", "V1")


def test_single_interventions_agree_with_causal_inference():
    for model, *_ in cases(25, edge_probability=0.7):
        source, target = list(model)[1], list(model)[-1]
        theirs = CausalInference(model).query([target], do={source: 1}, show_progress=False)
        assert pif.causal_effect(model, target, do={source: 1}).values == close(theirs.values)


def test_all_interventions_agree_with_elimination_in_the_cut_model():
    for model, a, b, s in cases(40):
        do = dict.fromkeys(a + s, 1)
        theirs = VariableElimination(model.do(a + s)).query(b, do, show_progress=False)
        expected = theirs.values.transpose([theirs.variables.index(name) for name in b]).ravel()
        assert pif.causal_effect(model, b, do=do).values == close(expected)
        every_state = pif.causal_effect(model, b, do=a + s).values
        assert every_state[(slice(None), *do.values())] == close(expected)
