import itertools
import warnings

import numpy as np
import pytest
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork
from scipy.stats import entropy

import pgmpy_infoflow as pif
from pgmpy_infoflow.queries import Options
from pgmpy_infoflow.systems.conversion import as_system
from pgmpy_infoflow.systems.discrete_network import DiscreteNetwork
from pgmpy_infoflow.systems.probability_tables import Table

from ..bundled import bundled_network
from ..enumeration import brute_flow, random_network

COIN = np.array([0.5, 0.5])


def h(p):
    return entropy([p, 1 - p], base=2)


def flip(p):
    return np.array([[1 - p, p], [p, 1 - p]])


def channel(values=((0.9, 0.1), (0.1, 0.9)), **options):
    model = DiscreteBayesianNetwork([("A", "B")])
    cpd = TabularCPD("B", len(values), values, ["A"], [len(values[0])], **options)
    model.add_cpds(TabularCPD("A", 2, [[0.5], [0.5]]), cpd)
    return model


def network(tables):
    """A system from pairs of names and values; pgmpy takes too long to build large ones."""
    cpds = {names[0]: Table(names, values, {}) for names, values in tables}
    return DiscreteNetwork({node: cpd.variables[1:] for node, cpd in cpds.items()}, cpds)


def test_sachs_reference_values():
    model = bundled_network("sachs")
    assert pif.information_flow(model, "PKA", "Erk").bits == pytest.approx(0.144715, abs=1e-6)
    imposed = pif.information_flow(model, "PKA", "Erk", do="Mek")
    assert imposed.bits == pytest.approx(0.280018, abs=1e-6)
    assert list(imposed.by_state().index) == ["LOW", "AVG", "HIGH"]
    assert imposed.estimand == "P(Mek) P(PKA | do(Mek)) P(Erk | do(PKA, Mek))"


def test_a_causal_inference_is_its_model():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        from pgmpy.inference import CausalInference
    assert pif.information_flow(CausalInference(channel()), "A", "B").bits == pytest.approx(
        1 - h(0.1)
    )


def test_only_a_zero_that_the_graph_proves_has_the_note():
    assert "ud-separated" in pif.information_flow(channel(), "B", "A").notes[0]
    assert pif.information_flow(channel(flip(0.5)), "A", "B").notes == ()
    diamond = pif.papers.example_3()
    assert "d-separated" in pif.mutual_information(diamond, "X", "Y", given="W").notes[0]


def test_local_values():
    local = pif.information_flow(channel(), "A", "B").local()
    assert local.tolist() == pytest.approx(np.log2([1.8, 0.2, 0.2, 1.8]))


def test_an_edit_changes_the_next_answer_but_not_the_last():
    model = channel()
    before = pif.information_flow(model, "A", "B")
    model.get_cpds("B").values[:] = np.eye(2)
    assert pif.information_flow(model, "A", "B").bits == 1
    model.remove_node("A")
    assert before.by_state()["bits"].item() == pytest.approx(1 - h(0.1))


@pytest.mark.parametrize("third", [0.33, 0.333, 0.3333333])
def test_rounding_is_removed_from_a_copy(third):
    model = channel([[third, 1], [third, 0], [third, 0]])
    assert pif.causal_effect(model, "B", do={"A": 0}).values == pytest.approx(1 / 3, abs=1e-15)
    assert model.get_cpds("B").values[0, 0] == third


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (channel([[0.5, 0.5], [0.5, 0.509]]), "sums to 1.009 at A=1"),
        (channel([[0.5, 0], [0.5, 0]]), "sums to 0 at A=1"),
        (channel([[0.5, np.inf], [0.5, 0]]), "sums to inf"),
        (channel([[0.5, np.nan], [0.5, 1]]), "negative or missing"),
        (channel(state_names={"A": [1, 0], "B": [0, 1]}), "in the same order"),
        (channel(state_names={"A": [0, 1], "B": [0, 1, 2]}), "2 rows for 3 state names"),
        (channel([[1, 1, 0], [0, 0, 1]]), r"gives A the states \[0, 1, 2\]"),
        (DiscreteBayesianNetwork([("A", "B")]), "no CPD for A"),
        (network([("AB", flip(0.1)), ("BA", flip(0.1))]), "cycle: . -> . -> ."),
        (network([("a", COIN), ("Ba", flip(0.1))]), "Did you mean 'a'"),
        ([("A", "B")], "a list is not a system"),
    ],
)
def test_a_faulty_model_is_refused_by_name(model, message):
    with pytest.raises(pif.InfoFlowError, match=message):
        pif.information_flow(model, "A", "B")


def test_a_cpd_must_have_the_parents_of_the_graph():
    model = channel()
    model.remove_edge("A", "B")
    with pytest.raises(pif.InfoFlowError, match=r"conditional on \[A\]"):
        pif.information_flow(model, "A", "B")


def test_an_impossible_state_can_be_imposed_but_not_given():
    model = pif.papers.example_3()
    assert pif.information_flow(model, "W", "X", do={"Z": 1}).bits == 1
    with pytest.raises(pif.InfoFlowError, match="Z=1 has probability 0"):
        pif.mutual_information(model, "W", "X", given={"Z": 1})
    with pytest.raises(pif.InfoFlowError, match="'on' is not a state of Z"):
        pif.information_flow(model, "X", "W", do={"Z": "on"})


def test_a_chain_of_thousands_with_numbers_for_names():
    chain = network([([0], COIN)] + [([n + 1, n], flip(1e-4)) for n in range(4000)])
    expected = 1 - h((1 - (1 - 2e-4) ** 4000) / 2)
    assert pif.information_flow(chain, 0, 4000).bits == pytest.approx(expected, abs=1e-10)


def test_thousands_of_given_states_do_not_underflow():
    clues = [([n, "A"], flip(0.1)) for n in range(2000)]
    model = network([("A", COIN), ("BA", flip(0.1)), *clues])
    balanced = {n: int(n < 1000) for n in range(2000)}
    bits = pif.mutual_information(model, "A", "B", given=balanced).bits
    assert bits == pytest.approx(1 - h(0.1), abs=1e-9)


def test_imposed_variables_cost_nothing_unless_they_matter():
    model = network([("A", COIN), ("BA", flip(0.1)), *[([n, "B"], flip(0.2)) for n in range(60)]])
    assert pif.information_flow(model, "A", "B", do=range(60)).bits == pytest.approx(1 - h(0.1))
    with pytest.raises(pif.TooLargeError, match="GB and the limit is 2 GB"):
        pif.mutual_information(model, "A", "B", given=range(60))


def test_a_node_with_one_state():
    model = network([("A", COIN), ("KA", np.ones((1, 2))), ("BKA", flip(0.1)[:, None])])
    expected = np.zeros((3, 3))
    expected[0, 2] = 1 - h(0.1)
    assert model.all_pairs("information_flow", False, Options()) == pytest.approx(expected)
    information = model.all_pairs("mutual_information", False, Options())
    assert information == pytest.approx(expected + expected.T)
    assert pif.information_flow(model, "K", "B", do="A").bits == 0


def test_a_latent_node_with_a_cpd_takes_part():
    model = random_network(3, 5, n_latents=2, edge_probability=1)
    assert pif.information_flow(model, "V2", "V4").bits == pytest.approx(
        brute_flow(model, ["V2"], ["V4"])
    )


@pytest.mark.parametrize("name", ["alarm", "insurance"])
@pytest.mark.parametrize("measure", ["information_flow", "mutual_information"])
def test_each_of_all_pairs_is_the_single_query(name, measure):
    system = as_system(bundled_network(name))
    bits = system.all_pairs(measure, False, Options())
    for (i, a), (j, b) in itertools.permutations(enumerate(system.variables), 2):
        assert bits[i, j] == pytest.approx(getattr(pif, measure)(system, a, b).bits, abs=1e-12)


def test_pairs_too_large_to_share_work_are_left_open(monkeypatch):
    system = as_system(bundled_network("insurance"))
    expected = system.all_pairs("information_flow", False, Options())
    monkeypatch.setenv("INFOFLOW_MEMORY_GB", "1e-4")
    bits = system.all_pairs("information_flow", False, Options())
    is_open = np.isnan(bits)
    assert is_open.any()
    assert bits[~is_open] == pytest.approx(expected[~is_open])


def test_pairs_whose_ancestors_are_too_tangled_for_one_pass():
    roots = [([n], COIN) for n in range(26)]
    either = np.moveaxis(np.eye(2)[[[0, 1], [1, 1]]], -1, 0)
    links = [([(a, b), a, b], either) for a, b in itertools.combinations(range(26), 2)]
    system = network(roots + links)
    bits = system.all_pairs("mutual_information", False, Options())
    groups = [set(np.ravel(name)) for name in system.variables]
    by_sizes = {3: h(0.25) - 0.5, 4: 2 * h(0.25) - entropy([1, 1, 1, 5], base=2)}
    for (i, a), (j, b) in itertools.combinations(enumerate(groups), 2):
        assert abs(bits[i, j] - (by_sizes[len(a) + len(b)] if a & b else 0)) < 1e-12


def test_tables_of_a_model_include_its_latent_nodes():
    model = random_network(3, 5, n_latents=2, edge_probability=0.7)
    edges = pif.edge_flows(model)
    assert set(zip(edges["source"], edges["target"], strict=True)) == set(model.edges())
    assert edges["strength"].notna().all()
    for row in pif.pairwise(model).itertuples():
        assert row.bits == pytest.approx(brute_flow(model, [row.source], [row.target]), abs=1e-10)
