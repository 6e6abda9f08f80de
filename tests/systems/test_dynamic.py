import numpy as np
import pytest
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork, DynamicBayesianNetwork

import pgmpy_infoflow as pif
from pgmpy_infoflow import papers
from pgmpy_infoflow.laws.markov_chain import stationary_distribution

from ..enumeration import brute_flow, brute_information, random_sets

# Each series' parents, as (series, lag). Z depends on its own slice only.
PARENTS = {"X": [("X", 1), ("Y", 1)], "Y": [("Z", 1), ("X", 0), ("Y", 1)], "Z": [("Y", 0)]}


def coupled(rng, n_slices):
    """A random dynamic network, and its first slices written out as an ordinary one."""
    dynamic, plain = DynamicBayesianNetwork(), DiscreteBayesianNetwork()
    values = {}
    for step in range(n_slices):
        for name, lagged in PARENTS.items():
            parents = [(parent, step - lag) for parent, lag in lagged if lag <= step]
            fresh = rng.dirichlet([1, 1], size=2 ** len(parents)).T
            table = values.setdefault((name, len(parents)), fresh)
            cpd = TabularCPD((name, step), 2, table, parents or None, [2] * len(parents) or None)
            plain.add_node((name, step))
            for model in [plain, dynamic] if step < 2 else [plain]:
                model.add_edges_from([(parent, (name, step)) for parent in parents])
            plain.add_cpds(cpd)
    given = [cpd for cpd in plain.cpds if cpd.variable[1] < 2 and cpd.variable != ("Z", 1)]
    dynamic.add_cpds(*given)
    return dynamic, plain


def test_slices_equal_enumeration_of_the_unrolled_network():
    rng = np.random.default_rng(0)
    for _ in range(20):
        dynamic, plain = coupled(rng, 4)
        a, b, s = random_sets(rng, plain.nodes())
        flow = pif.information_flow(dynamic, a, b, do=s).bits
        assert flow == pytest.approx(brute_flow(plain, a, b, s), abs=1e-10)
        transfer = pif.transfer_entropy(dynamic, ("Y", 2), ("X", 3), target_history=2).bits
        expected = brute_information(plain, [("Y", 2)], [("X", 3)], [("X", 2), ("X", 1)])
        assert transfer == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("lags", [1, 3])
def test_the_long_run_equals_late_slices(lags):
    model, _ = coupled(np.random.default_rng(lags), 2)
    chain = pif.stationary(model, lags=lags)
    past_y, past_x = ([(name, 300 - lag) for lag in range(1, lags + 1)] for name in "YX")
    flow = pif.information_flow(model, past_y, ("X", 300), do=past_x).bits
    assert pif.information_flow(chain, "Y", "X").bits == pytest.approx(flow, abs=1e-10)
    transfer = pif.mutual_information(model, past_y, ("X", 300), given=past_x).bits
    assert pif.transfer_entropy(chain, "Y", "X").bits == pytest.approx(transfer, abs=1e-10)
    effect = pif.causal_effect(model, ("X", 300), do=past_y).values
    assert pif.causal_effect(chain, "X", do="Y").values == pytest.approx(effect)


def test_series_that_share_a_past_have_no_flow_within_a_step():
    chain = pif.stationary(papers.scenario(1))
    assert pif.mutual_information(chain, ("X", -1), ("Y", -1)).bits > 0.9
    assert pif.information_flow(chain, ("X", -1), ("Y", -1)).bits == 0
    assert pif.is_causally_independent(chain, "Y", "X")
    assert not pif.is_causally_independent(chain, "X", "Y")


def test_a_periodic_chain_with_a_transient_state_has_a_long_run():
    model = papers.markov_chain([1, 0, 0], [[0, 1, 0], [0, 0, 1], [0, 1, 0]])
    assert pif.information_flow(pif.stationary(model), ("X", -1), ("X", 0)).bits == 1


def test_the_long_run_of_a_chain_that_almost_never_moves():
    model = papers.markov_chain([1, 0], [[1, 1e-20], [3e-20, 1]])
    assert pif.causal_effect(pif.stationary(model), "X", do=()).values == pytest.approx(
        [0.75, 0.25]
    )


def test_a_large_chain_is_left_as_it_is():
    transition = np.random.default_rng(0).dirichlet(np.full(150, 0.1), size=150)
    distribution = stationary_distribution(transition)
    assert distribution.sum() == pytest.approx(1)
    assert distribution @ transition == pytest.approx(distribution, rel=1e-12)


def test_the_models_own_nodes_are_names():
    model = papers.scenario(1)
    source, target = next(edge for edge in model.edges() if edge[1] == ("Y", 1))
    assert pif.information_flow(model, source, target).bits == pytest.approx(0.974788, abs=1e-6)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: pif.information_flow(model, "X", "Y"), r"name slices.*stationary"),
        (lambda model: pif.transfer_entropy(model, ("X", 0), ("Y", 0)), "before the first slice"),
        (lambda model: pif.information_flow(model, ("x", 0), ("Y", 1)), "Did you mean 'X'"),
        (lambda model: pif.information_flow(model, ("X", 0), ("Y", 10**30)), "limit of 200,000"),
        (pif.stationary, "no unique stationary distribution"),
        (lambda model: pif.stationary(model, lags=0), "lags must be"),
        (lambda _: pif.stationary(papers.example_3()), "needs a pgmpy DynamicBayesianNetwork"),
        (lambda _: pif.stationary(DynamicBayesianNetwork([(("X", 0), ("X", 1))])), "no CPD for"),
    ],
)
def test_refusals(ask, message):
    with pytest.raises(pif.InfoFlowError, match=message):
        ask(papers.example_6(1))
