from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from scipy.stats import entropy

import pgmpy_infoflow as pif
from pgmpy_infoflow import papers

from ..enumeration import weighted_rows

X2, Y2, Y3 = ("X", 2), ("Y", 2), ("Y", 3)


def h(p):
    return entropy([p, 1 - p], base=2)


def flow(*arguments, **options):
    return pytest.approx(pif.information_flow(*arguments, **options).bits, abs=1e-12)


def information(*arguments, **options):
    return pytest.approx(pif.mutual_information(*arguments, **options).bits, abs=1e-12)


def test_example_1_a_layer_separates_earlier_layers_from_later_ones():
    graph = papers.example_1()
    layers = pif.layers(graph)
    assert layers == [{1, 2}, {3, 4}, {5, 7}, {6}]
    for early, middle, late in combinations(layers, 3):
        assert pif.is_ud_separated(graph, early, late, middle)


def test_example_2_is_ud_separated_but_not_d_separated():
    graph = papers.example_2()
    assert pif.is_ud_separated(graph, 1, [4, 5], 3)
    assert not nx.is_d_separator(graph, {1}, {4, 5}, {3})


def test_example_3_flow_can_be_below_or_above_information():
    model = papers.example_3()
    assert (information(model, "X", "Y"), flow(model, "X", "Y")) == (1, 0)
    assert (information(model, "X", "Y", given="W"), flow(model, "X", "Y", do="W")) == (0, 0)
    assert (information(model, "W", "Z", given="Y"), flow(model, "W", "Z", do="Y")) == (0, 1)


def test_example_4_imposing_y_blocks_the_second_bit():
    model = papers.example_4([0.1, 0.2, 0.3, 0.4])
    assert flow(model, "X", "Z", do="Y") == h(0.3)
    assert flow(model, "X", "Z") == entropy([0.1, 0.2, 0.3, 0.4], base=2)


def test_example_5_the_same_observations_hide_different_flows():
    first, second = papers.example_5(1), papers.example_5(2)
    assert weighted_rows(first).equals(weighted_rows(second))
    assert flow(first, "X", "Z", do="Y") == 1
    assert flow(first, "X", "Z") == 1
    assert information(first, "X", "Z", given="Y") == 0
    assert flow(second, "X", "Z", do="Y") == 0.75 * np.log2(4 / 3)


def test_in_a_markov_chain_flow_between_intervals_is_their_information():
    rng = np.random.default_rng(0)
    initial, transition = rng.dirichlet(np.ones(3)), rng.dirichlet(np.ones(3), size=3)
    chain = papers.markov_chain(initial, transition)
    past, future = [("X", 1), ("X", 2)], [("X", 4), ("X", 5), ("X", 6)]
    two_steps = transition @ transition
    at_2 = initial @ two_steps
    expected = entropy(at_2 @ two_steps, base=2) - at_2 @ entropy(two_steps, base=2, axis=1)
    assert flow(chain, past, future) == expected
    assert information(chain, past, future) == expected


@pytest.mark.parametrize(("case", "bits"), [(1, 1), (2, 0)])
@pytest.mark.parametrize("step", [0, 1, 6])
def test_example_6_only_flow_sees_the_exchange(case, bits, step):
    model = papers.example_6(case)
    assert information(model, ("X", step), ("Y", step)) == 1
    assert flow(model, ("Y", step), ("X", step + 1), do=("X", step)) == bits
    assert flow(model, ("X", step), ("Y", step + 1), do=("Y", step)) == bits
    assert pif.transfer_entropy(model, ("Y", step), ("X", step + 1)).bits == 0


@pytest.mark.parametrize("beta", [0, 0.3, 1, 4, 30])
def test_example_7_matches_its_closed_forms(beta):
    chain, a = pif.stationary(papers.example_7(beta)), 1 / (1 + np.exp(2 * beta))
    assert flow(chain, "Y", "X") == 1 - h(a)
    expected = h(3 * a * (1 - a) ** 2 + a**3) - h(a)
    assert pif.transfer_entropy(chain, "Y", "X").bits == pytest.approx(expected, abs=1e-12)


SCENARIOS = [(1, [0.974788, 0.038245, 0.974788]), (2, [0, 0, 0]), (3, [0, 0, 0.936543])]


def three_measures(system):
    return [
        pif.information_flow(system, X2, Y3, do=Y2, n_resamples=0).bits,
        pif.mutual_information(system, X2, Y3, given=Y2, n_resamples=0).bits,
        pif.mutual_information(system, X2, Y3, n_resamples=0).bits,
    ]


@pytest.mark.parametrize(("number", "expected"), SCENARIOS)
def test_scenarios_exactly(number, expected):
    assert three_measures(papers.scenario(number)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("number", "expected"), SCENARIOS)
def test_scenarios_from_samples_with_both_crossing_arrows(number, expected):
    data, graph = papers.scenario_samples(number)
    assert {(X2, Y3), (Y2, ("X", 3))} <= set(graph)
    # Half of Scenario 1's flow rests on 5,000 rows, which gives it a standard error of 0.003.
    tolerance = 0.012 if number == 1 else 0.002
    assert three_measures(pif.Observations(data, graph)) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize(
    "build",
    [
        lambda: papers.example_4([1]),
        lambda: papers.example_5(3),
        lambda: papers.example_6(0),
        lambda: papers.markov_chain([1], [[1, 0]]),
        lambda: papers.scenario(4),
        lambda: papers.scenario_samples(1, 0),
        lambda: papers.scenario_samples(1, 10**12),
    ],
)
def test_bad_arguments_are_refused(build):
    with pytest.raises(pif.InfoFlowError):
        build()
