import itertools

import networkx as nx
import numpy as np
import pytest
from pgmpy.base import ADMG, DAG, PDAG

import pgmpy_infoflow as pif
from pgmpy_infoflow.graphs.adjustment import adjustment_set
from pgmpy_infoflow.graphs.causal_graph import CausalGraph
from pgmpy_infoflow.graphs.conversion import as_causal_graph
from pgmpy_infoflow.graphs.orientation import orientations
from pgmpy_infoflow.graphs.separation import is_m_separated


def edges(text):
    return [tuple(pair) for pair in text.split()]


def random_dag(rng, n_nodes):
    graph = nx.DiGraph(p for p in itertools.combinations(range(n_nodes), 2) if rng.random() < 0.4)
    graph.add_nodes_from(range(n_nodes))
    return graph


@pytest.mark.parametrize(
    ("graph", "do", "method", "formula"),
    [
        (edges("XY"), "X", "no adjustment needed", "P(Y | X)"),
        (edges("YX"), "X", "no adjustment needed", "P(Y)"),
        (edges("ZX ZY XY"), "X", "adjustment", "sum_{Z} P(Z) P(Y | X, Z)"),
        # pgmpy offers the mediator M here.
        (edges("ZX ZM XM MY"), "X", "adjustment", "sum_{Z} P(Z) P(Y | X, Z)"),
        # An instrument would only add noise.
        (edges("IX ZX ZY XY"), "X", "adjustment", "sum_{Z} P(Z) P(Y | X, Z)"),
        (edges("XZ ZS ZY SY XY"), ["X", "S"], "g-formula", "sum_{Z} P(Z | X) P(Y | X, Z, S)"),
        (
            ADMG(edges("XM MY"), edges("XY")),
            "X",
            "front door",
            "sum_{M} P(M | X) sum_{X'} P(X') P(Y | X', M)",
        ),
        # Adjusting for the collider M would open a path.
        (ADMG(edges("XY"), edges("XM MY")), "X", "no adjustment needed", "P(Y | X)"),
    ],
)
def test_the_simplest_formula_is_chosen(graph, do, method, formula):
    found = pif.identify(graph, "Y", do=do)
    assert (found.method, str(found).split(" = ")[1]) == (method, formula)


def test_the_bow_is_refused_by_name():
    with pytest.raises(pif.NotIdentifiableError, match=r"X <-> Y.*latent nodes upstream are U"):
        pif.identify(DAG(edges("UX UY XY"), latents={"U"}), "Y", do="X")


def test_an_instrument_does_not_identify_a_distribution():
    with pytest.raises(pif.NotIdentifiableError, match="X <-> Y"):
        pif.identify(ADMG(edges("IX XY"), edges("XY")), "Y", do="X")


def test_one_effect_is_identified_just_when_no_child_shares_the_district():
    """Tian and Pearl's (2002) criterion for the effect of one node on all the others."""
    outcomes = set()
    for rng in np.random.default_rng(0).spawn(200):
        directed, hidden = random_dag(rng, 5), random_dag(rng, 5)
        graph = CausalGraph(directed.edges, nodes=range(5), bidirected=hidden.edges)
        district = nx.node_connected_component(hidden.to_undirected(), 1)
        try:
            identified = bool(pif.identify(graph, [0, 2, 3, 4], do=1))
        except pif.NotIdentifiableError:
            identified = False
        assert identified == district.isdisjoint(directed.successors(1))
        outcomes.add(identified)
    assert outcomes == {True, False}


def test_latex_keeps_names_as_text():
    latex = pif.identify([("a_b$", r"\input{x}")], r"\input{x}", do="a_b$").to_latex()
    assert r"\text{a\_b\$}" in latex
    assert r"\input" not in latex


def test_m_separation_agrees_with_networkx():
    for rng in np.random.default_rng(1).spawn(300):
        dag = random_dag(rng, 8)
        a, b, *rest = map(int, rng.permutation(np.arange(2, 8)))
        given = rest[: rng.integers(4)]
        graph = CausalGraph(dag.edges, nodes=dag, latents=[0, 1]).projected
        assert is_m_separated(graph, [a], [b], given) == nx.is_d_separator(dag, a, b, set(given))


def test_an_adjustment_set_is_found_whenever_a_back_door_set_exists():
    for rng in np.random.default_rng(2).spawn(200):
        dag = random_dag(rng, 7)
        dag.add_edge(4, 6)
        back_door = nx.restricted_view(dag, [], list(dag.out_edges(4)))
        allowed = set(dag) - {0, 4} - nx.descendants(dag, 4)
        found = adjustment_set(CausalGraph(dag.edges, nodes=dag, latents=[0]).projected, (6,), (4,))
        exists = nx.find_minimal_d_separator(back_door, 4, 6, restricted=allowed) is not None
        assert (found is not None) == exists
        assert found is None or nx.is_d_separator(back_door, 4, 6, set(found))


@pytest.mark.parametrize(
    ("undirected", "count"), [("AB BC", 3), ("AB BC AC", 6), ("AB AC AD", 4), ("AB BC CD DA", 14)]
)
def test_a_pdag_stands_for_its_equivalence_class(undirected, count):
    """The square has no member, so all of its 14 acyclic orientations count."""
    graph = as_causal_graph(PDAG([], edges(undirected)))
    assert len({frozenset(dag.edges) for dag in orientations(graph, graph.nodes)}) == count


def test_a_cycle_that_pgmpy_accepts_is_named():
    graph = DAG()
    graph.add_edges_from(edges("AB BC CA"))
    with pytest.raises(pif.InfoFlowError, match="cycle: . -> . -> . -> ."):
        pif.identify(graph, "A", do="B")


@pytest.mark.parametrize("graph", ["A -> B", nx.Graph(edges("AB")), [("A", "B", "C")], None])
def test_things_that_are_not_graphs_are_refused(graph):
    with pytest.raises(pif.InfoFlowError, match="graph|edge"):
        pif.identify(graph, "B", do="A")
