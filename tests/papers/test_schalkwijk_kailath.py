import networkx as nx
import numpy as np
import pytest

import pgmpy_infoflow as pif
from pgmpy_infoflow.papers import (
    schalkwijk_kailath,
    schalkwijk_kailath_curves,
    simulate_schalkwijk_kailath,
)


def test_the_closed_forms_give_the_reference_values():
    curves = schalkwijk_kailath_curves().loc[[2, 10, 100]]
    np.testing.assert_allclose(curves["bob"], [3.82195, 4.97716, 6.63682], atol=1e-5)
    np.testing.assert_allclose(curves["alice_given_bob"], [3.32200, 1.80425, 0.50718], atol=1e-5)


@pytest.mark.parametrize("feedback_noise", [0.001, 0.01, 0.2])
def test_the_network_matches_the_closed_forms(feedback_noise):
    network = schalkwijk_kailath(feedback_noise=feedback_noise)
    curves = schalkwijk_kailath_curves(feedback_noise=feedback_noise)
    questions = {
        "bob": ("bob", ()),
        "alice": ("alice", ()),
        "alice_given_bob": ("alice", ("bob", -1)),
    }
    for column, (signal, given) in questions.items():
        table = pif.message_information(network, "theta", signal, given=given)
        np.testing.assert_allclose(table["bits"], curves[column], rtol=0, atol=1e-8)


def test_the_simulator_has_the_covariance_of_the_network():
    noises = {"forward_noise": 0.5, "feedback_noise": 0.3}
    network = schalkwijk_kailath(4, **noises)
    wide = simulate_schalkwijk_kailath(100_000, 4, **noises).pivot(index="trial", columns="time")
    nodes = [("theta", 1) if node == "theta" else node for node in nx.topological_sort(network)]
    np.testing.assert_allclose(wide[nodes].cov(), network.to_joint_gaussian()[1], atol=0.02)


def test_the_exact_search_finds_what_alice_carries_given_bob():
    table = pif.message_flow(schalkwijk_kailath(6), "theta", max_given=1)
    alice = table[(table["signal"] == "alice") & (table["time"] > 1)]
    np.testing.assert_allclose(
        alice["best_bits"], schalkwijk_kailath_curves(6)["alice_given_bob"][1:]
    )
    assert list(alice["given"]) == [[("bob", -1)]] * 5


@pytest.mark.parametrize("options", [{"n_steps": 0}, {"forward_noise": -1}, {"n_trials": 1.5}])
def test_bad_settings_are_refused(options):
    with pytest.raises(pif.InfoFlowError, match="must be"):
        simulate_schalkwijk_kailath(**options)
