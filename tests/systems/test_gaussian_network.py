import numpy as np
import pytest
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.models import LinearGaussianBayesianNetwork

import pgmpy_infoflow as pif
from pgmpy_infoflow.queries import Options
from pgmpy_infoflow.systems.conversion import as_system

from ..bundled import FOLDER


def linear(equations, intercept=0.0):
    """A model from each node's noise and its parents' coefficients."""
    model = LinearGaussianBayesianNetwork()
    model.add_nodes_from(equations)
    for node, (std, weights) in equations.items():
        model.add_edges_from([(parent, node) for parent in weights])
        model.add_cpds(LinearGaussianCPD(node, [intercept, *weights.values()], std, list(weights)))
    return model


def confounded(z=1.0, x=1.0, y=1.0, intercept=0.0):
    return linear({"Z": (z, {}), "X": (x, {"Z": 0.7}), "Y": (y, {"X": 1.3, "Z": -2.1})}, intercept)


def capacity(signal_to_noise):
    return pytest.approx(np.log2(1 + signal_to_noise) / 2, abs=1e-9)


@pytest.mark.parametrize("z", [1e-6, 1, 1e6])
@pytest.mark.parametrize("x", [1e-6, 1, 1e6])
@pytest.mark.parametrize("y", [1e-6, 1, 1e6])
def test_closed_forms_at_any_scale(z, x, y):
    model = confounded(z, x, y)
    signal, direct = 1.3**2 * ((0.7 * z) ** 2 + x**2), (1.3 * x / y) ** 2
    assert pif.information_flow(model, "X", "Y").bits == capacity(signal / ((2.1 * z) ** 2 + y**2))
    assert pif.information_flow(model, "X", "Y", do={"Z": 5}).bits == capacity(direct)
    assert pif.mutual_information(model, "X", "Y", given="Z").bits == capacity(direct)
    assert as_system(model).causal_strength("X", "Y", Options()) == capacity(signal / y**2)


def test_noiseless_is_infinite_and_irrelevant_is_zero():
    model = linear(
        {"K": (0, {}), "A": (1, {}), "B": (0, {"A": 0.1, "K": 1}), "C": (0, {"B": 3, "A": -0.3})}
    )
    assert pif.information_flow(model, "A", "B").bits == np.inf
    assert pif.information_flow(model, "K", "B", do="A").bits == 0
    assert pif.information_flow(model, "A", "C").bits == 0
    assert pif.is_causally_independent(model, "A", "C")
    assert not pif.is_causally_independent(model, "A", "C", do="B")
    assert as_system(model).causal_strength("K", "B", Options()) == 0


def test_effect_is_a_linear_gaussian_cpd():
    model = confounded(intercept=1.0)
    cpd = pif.causal_effect(model, "Y", do="X")
    assert cpd.evidence == ["X"]
    assert [*cpd.beta, cpd.std] == pytest.approx([1 - 2.1, 1.3, np.hypot(1, 2.1)])
    assert pif.causal_effect(model, "Y", do={"X": 2}).beta == pytest.approx([1 - 2.1 + 2.6])
    first, second = pif.causal_effect(model, ["Z", "Y"], do="X")
    assert [*first.beta, first.std] == pytest.approx([1, 0, 1])
    assert second.evidence == ["X", "Z"]
    assert [*second.beta, second.std] == pytest.approx([1, 1.3, -2.1, 1])


@pytest.mark.parametrize("name", ["ecoli70", "arth150"])
def test_bundled_networks_agree_with_their_covariance(name):
    model = LinearGaussianBayesianNetwork.load(FOLDER / f"{name}.json")
    system = as_system(model)
    names = list(system.variables)
    weights = np.zeros((len(names), len(names)))
    for cpd in model.cpds:
        weights[names.index(cpd.variable), [*map(names.index, cpd.evidence)]] = cpd.beta[1:]
    effects = np.linalg.inv(np.eye(len(names)) - weights)
    covariance = effects * [model.get_cpds(node).std ** 2 for node in names] @ effects.T
    variance, pairs = covariance.diagonal(), ~np.eye(len(names), dtype=bool)
    information = -np.log2(1 - (covariance**2 / np.outer(variance, variance))[pairs]) / 2
    assert system.all_pairs("mutual_information", False, Options())[pairs] == pytest.approx(
        information, abs=1e-9
    )
    signal = effects.T**2 * variance[:, None]
    noise = variance - 2 * effects.T * covariance + signal
    flows = system.all_pairs("information_flow", False, Options())
    assert flows[pairs] == capacity(signal[pairs] / noise[pairs])
    source, target = np.unravel_index(flows.argmax(), flows.shape)
    assert pif.information_flow(model, names[source], names[target]).bits == pytest.approx(
        flows.max()
    )


@pytest.mark.parametrize(("forward", "back"), [(0.1, 0.01), (1e-5, 1e-6), (3.0, 7.0)])
def test_a_long_schalkwijk_kailath_chain(forward, back):
    equations = {"theta": (1, {})}
    for i in range(1, 101):
        last = ("estimate", i - 1)
        sent = (back, {"theta": 1, last: -1}) if i > 1 else (0, {"theta": 1})
        equations["X", i], equations["Y", i] = sent, (forward, {("X", i): 1})
        equations["estimate", i] = 0, {("Y", i): 1 / i} | ({last: 1} if i > 1 else {})
    system = as_system(linear(equations))

    def error(i):
        return (i * forward**2 + (i - 1) * back**2) / i**2

    assert pif.mutual_information(system, "theta", ("X", 1)).bits == np.inf
    for i in 2, 3, 10, 49, 100:
        assert pif.mutual_information(system, "theta", ("estimate", i)).bits == capacity(
            1 / error(i)
        )
        assert pif.mutual_information(system, "theta", ("X", i)).bits == capacity(0)
        given = pif.mutual_information(system, "theta", ("X", i), given=("estimate", i - 1))
        assert given.bits == capacity(error(i - 1) / ((1 + error(i - 1)) * back**2))


def test_a_long_oscillation_is_not_taken_for_rounding():
    equations = {0: (1, {}), 1: (0, {0: 1.5})}
    equations |= {n: (0, {n - 1: 1.5, n - 2: -1}) for n in range(2, 400)}
    model = linear(equations | {"end": (1, {399: 1})})
    angle = np.arccos(0.75)
    assert pif.information_flow(model, 0, "end").bits == capacity(
        (np.sin(400 * angle) / np.sin(angle)) ** 2
    )


@pytest.mark.parametrize("std", [-1, np.nan, np.inf, "wide", None])
def test_a_bad_noise_is_refused(std):
    with pytest.raises(pif.InfoFlowError, match="the CPD of X needs"):
        pif.information_flow(confounded(x=std), "X", "Y")


def test_a_state_must_be_a_number():
    with pytest.raises(pif.InfoFlowError, match="Z is continuous"):
        pif.information_flow(confounded(), "X", "Y", do={"Z": "high"})
