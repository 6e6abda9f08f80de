"""Given a model's exact distribution as weighted rows, estimates must equal enumeration."""

import numpy as np
import pandas as pd
import pytest
from pgmpy.base import ADMG
from pgmpy.factors.discrete import TabularCPD
from pgmpy.models import DiscreteBayesianNetwork

import pgmpy_infoflow as pif

from ..enumeration import (
    brute_effect,
    brute_flow,
    brute_information,
    random_network,
    random_sets,
    weighted_rows,
)


def exact_observations(model, graph=None):
    return pif.Observations(weighted_rows(model), graph or model, weights="weight")


def with_random_tables(edges, latents, rng, nodes=()):
    model = DiscreteBayesianNetwork(edges)
    model.add_nodes_from(nodes)
    for node in model.nodes():
        parents = list(model.get_parents(node))
        table = rng.dirichlet(np.ones(2), size=2 ** len(parents)).T
        model.add_cpds(TabularCPD(node, 2, table, parents, [2] * len(parents)))
    model.latents = set(latents)
    return model


def confounded_model(rng):
    """Four to six measured nodes, with hidden causes mostly between nodes that are not adjacent."""
    names = [f"V{number}" for number in range(rng.integers(4, 7))]
    edges, latents = [], []
    for later, effect in enumerate(names):
        for earlier, cause in enumerate(names[:later]):
            adjacent = rng.random() < (0.9 if later - earlier == 1 else 0.2)
            edges += [(cause, effect)] * adjacent
            if rng.random() < (0.05 if adjacent else 0.4):
                latents.append(f"U{earlier}{later}")
                edges += [(latents[-1], cause), (latents[-1], effect)]
    return with_random_tables(edges, latents, rng, names), names


def test_every_query_is_answered_without_hidden_variables():
    for rng in np.random.default_rng(0).spawn(200):
        model = random_network(rng, int(rng.integers(3, 7)))
        observations = exact_observations(model)
        a, b, s = random_sets(rng, model.nodes())
        flow = pif.information_flow(observations, a, b, do=s)
        assert flow.bits == pytest.approx(brute_flow(model, a, b, s), abs=1e-10)
        information = pif.mutual_information(observations, a, b, given=s)
        assert information.bits == pytest.approx(brute_information(model, a, b, s), abs=1e-10)
        states = dict.fromkeys(s, 1)
        at_state = pif.information_flow(observations, a, b, do=states)
        assert at_state.bits == pytest.approx(brute_flow(model, a, b, states), abs=1e-10)
        at_state = pif.mutual_information(observations, a, b, given=states)
        assert at_state.bits == pytest.approx(brute_information(model, a, b, states), abs=1e-10)
        effect = pif.causal_effect(observations, b[0], do=a + s)
        truth = brute_effect(model, b[:1], a + s)
        np.testing.assert_allclose(np.moveaxis(effect.values, 0, -1), truth, atol=1e-10)


def test_identifiable_flows_of_latent_models_match_enumeration():
    methods = {"front door": 0, "ID algorithm": 0, "adjustment": 0, "] / [": 0}
    n_identified = 0
    for number, rng in enumerate(np.random.default_rng(1).spawn(900)):
        if number % 3:
            model, names = confounded_model(rng)
        else:
            model = random_network(rng, 7, max_states=2, n_latents=2)
            names = [node for node in model.nodes() if node not in model.latents]
        a, b, s = random_sets(rng, names)
        a, b = sorted([a, b])
        try:
            flow = pif.information_flow(exact_observations(model), a, b, do=s)
        except pif.NotIdentifiableError:
            continue
        truth = brute_flow(model, a, b, s)
        if np.isnan(flow.bits):  # an instrument gives bounds alone
            assert flow.bounds[0] - 1e-6 <= truth <= flow.bounds[1] + 1e-6
            continue
        assert flow.bits == pytest.approx(truth, abs=1e-9)
        n_identified += flow.estimator == "counting"
        for method in methods:
            methods[method] += method in flow.estimand
    assert n_identified >= 500
    assert all(methods.values()), methods


@pytest.mark.parametrize(
    ("directed", "bidirected"),
    [
        pytest.param(["XM", "MY"], ["XY"], id="front door"),
        pytest.param(["WZ", "ZX", "XY"], ["WX", "WY"], id="napkin"),
    ],
)
def test_named_graphs_as_latent_dags_and_as_admgs(directed, bidirected):
    directed, bidirected = [*map(tuple, directed)], [*map(tuple, bidirected)]
    hidden = [("".join(pair), node) for pair in bidirected for node in pair]
    for rng in np.random.default_rng(2).spawn(10):
        model = with_random_tables(directed + hidden, dict(hidden), rng)
        truth = brute_flow(model, ["X"], ["Y"])
        for graph in (model, ADMG(directed, bidirected)):
            flow = pif.information_flow(exact_observations(model, graph), "X", "Y")
            assert flow.bits == pytest.approx(truth, abs=1e-10)


def test_bounds_hold_the_truth_when_deterministic_tables_leave_gaps():
    n_gaps = 0
    for rng in np.random.default_rng(3).spawn(400):
        model = random_network(rng, 5, edge_probability=0.7, deterministic=0.5)
        rows = weighted_rows(model)
        for node in model.nodes():
            rows[node] = pd.Categorical(rows[node], range(model.get_cardinality(node)))
        a, b, s = random_sets(rng, model.nodes())
        observations = pif.Observations(rows, model, weights="weight")
        flow = pif.information_flow(observations, a, b, do=s, max_unsupported=1)
        truth = brute_flow(model, a, b, s)
        assert flow.bounds[0] - 1e-9 <= truth <= flow.bounds[1] + 1e-9
        if not flow.unsupported:
            assert flow.bits == pytest.approx(truth, abs=1e-9)
        n_gaps += flow.unsupported > 0
    assert n_gaps > 20


def test_pooled_experiments_match_enumeration():
    n_rescued = 0
    for rng in np.random.default_rng(4).spawn(120):
        model, names = confounded_model(rng)
        a, b, s = random_sets(rng, names)
        a, b = sorted([a, b])
        parts = [weighted_rows(model).assign(regime="")]
        for chosen in (a + s, [names[rng.integers(len(names))]]):
            experiment = model.copy()
            experiment.latents = model.latents
            for node in chosen:
                experiment.remove_edges_from([(p, node) for p in model.get_parents(node)])
                experiment.remove_cpds(node)
                experiment.add_cpds(TabularCPD(node, 2, [[0.2], [0.8]]))
            parts.append(weighted_rows(experiment).assign(regime=",".join(chosen)))
        rows = pd.concat(parts).eval("weight = weight / 3")
        pooled = pif.Observations(rows, model, weights="weight", regime="regime")
        try:
            flow = pif.information_flow(pooled, a, b, do=s)
        except pif.NotIdentifiableError:
            assert s, "an experiment on the source settles its flow"
            continue
        assert flow.bits == pytest.approx(brute_flow(model, a, b, s), abs=1e-9)
        n_rescued += "P_{do(" in flow.estimand
    assert n_rescued
