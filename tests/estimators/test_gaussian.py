from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pgmpy.factors.continuous import LinearGaussianCPD
from pgmpy.models import LinearGaussianBayesianNetwork

import pgmpy_infoflow as pif

from ..calibration.cases_linear import confounded
from ..enumeration import random_sets
from ..properties.test_estimated import confounded_model


def linear_model(structure, rng):
    """Random linear mechanisms, and rows whose covariance is exactly the model's."""
    model = LinearGaussianBayesianNetwork(structure.edges())
    model.add_nodes_from(structure.nodes())
    nodes = list(model.nodes())
    noise = rng.standard_normal((60, len(nodes)))
    noise = np.linalg.qr(noise - noise.mean(axis=0))[0] * np.sqrt(60)
    slopes = pd.DataFrame(0.0, nodes, nodes)
    for node in nodes:
        parents = list(model.get_parents(node))
        slopes.loc[node, parents] = rng.standard_normal(len(parents))
        model.add_cpds(LinearGaussianCPD(node, [1.0, *slopes.loc[node, parents]], 1.0, parents))
    rows = np.linalg.solve(np.eye(len(nodes)) - slopes, (noise + 1).T).T
    return model, pd.DataFrame(rows, columns=nodes)


def test_identified_flows_and_effects_equal_the_exact_model():
    methods = set()
    for rng in np.random.default_rng(0).spawn(200):
        structure, names = confounded_model(rng)
        model, rows = linear_model(structure, rng)
        a, b, s = random_sets(rng, names)
        a, b = sorted([a, b])
        observations = pif.Observations(rows[names], structure, estimator="gaussian")
        try:
            flow = pif.information_flow(observations, a, b, do=s, n_resamples=0)
            effect = pif.causal_effect(observations, b[0], do=a)
        except pif.NotIdentifiableError:
            continue
        assert flow.bits == pytest.approx(pif.information_flow(model, a, b, do=s).bits, abs=1e-8)
        exact = pif.causal_effect(model, b[0], do=a)
        assert [*effect.beta, effect.std] == pytest.approx([*exact.beta, exact.std], abs=1e-7)
        methods |= {m for m in ("adjustment", "ID algorithm", "] / [") if m in flow.estimand}
    assert len(methods) == 3


def linear_flow(data, graph, estimator="gaussian", **options):
    observations = pif.Observations(data, graph, estimator=estimator, **options)
    return pif.information_flow(observations, "X", "Y")


def test_the_test_is_that_of_a_robust_regression():
    for rng in np.random.default_rng(1).spawn(5):
        data, graph = confounded(0.1, 400, rng)
        observations = pif.Observations(data, graph, estimator="gaussian")
        result = pif.mutual_information(observations, "X", "Y", given="Z")
        fit = smf.ols("Y ~ X + Z", data).fit()
        assert result.raw_bits == pytest.approx(np.log2(1 + fit.tvalues["X"] ** 2 / 397) / 2)
        robust = fit.get_robustcov_results("HC2").pvalues[1]
        assert result.p_value == pytest.approx(robust, abs=0.004)
        assert result.local().mean() == pytest.approx(result.raw_bits)


def test_offsets_scales_and_monotone_maps_change_nothing():
    data, graph = confounded(1.0, 500, np.random.default_rng(2))
    moved = data * [1e-6, 1e6, 1] + [0, 0, 1e8]
    assert linear_flow(moved, graph).bits == pytest.approx(linear_flow(data, graph).bits, abs=1e-7)
    assert linear_flow(np.exp(data), graph, "copula") == linear_flow(data, graph, "copula")


def test_weights_stand_for_repeated_rows():
    data, graph = confounded(1.0, 2000, np.random.default_rng(3))
    data["n"] = np.arange(2000) % 5
    for estimator in ("gaussian", "copula"):
        weighted = linear_flow(data, graph, estimator, weights="n", weight_type="frequency")
        repeated = linear_flow(data.loc[data.index.repeat(data["n"])], graph, estimator)
        assert weighted.raw_bits == pytest.approx(repeated.raw_bits)
        assert np.ptp(weighted.interval) == pytest.approx(np.ptp(repeated.interval), rel=0.2)


def test_a_labelled_confounder_is_adjusted_for():
    rng = np.random.default_rng(4)
    site = rng.integers(3, size=3000)
    offset = np.array([0, 3, 1])[site]
    x, y = offset + rng.standard_normal((2, 3000))
    data = pd.DataFrame({"Z": np.array(list("abc"))[site], "X": x, "Y": y})
    assert linear_flow(data, [("Z", "X"), ("Z", "Y"), ("X", "Y")]).interval[1] < 0.02


def test_degenerate_columns_give_infinity_zero_or_a_refusal():
    data, graph = confounded(1.0, 100, np.random.default_rng(5))
    assert linear_flow(data.assign(Y=3 * data["X"]), graph).bits == np.inf
    assert linear_flow(data.assign(Y=0.1), graph).bits == pytest.approx(0, abs=1e-12)
    assert linear_flow(data.assign(X=0.1), graph).bits == pytest.approx(0, abs=1e-12)
    with pytest.raises(pif.PositivityError, match="X is an exact linear function of Z"):
        linear_flow(data.assign(X=2 * data["Z"]), graph)
    with pytest.raises(pif.InfoFlowError, match="too few"):
        linear_flow(data[:4], graph)


@pytest.mark.parametrize("serial", [False, True])
def test_long_tables_are_summed_in_pieces(monkeypatch, serial):
    data, graph = confounded(1.0, 20_000, np.random.default_rng(6))
    data = data.assign(Y=data["Y"].shift()) if serial else data.sort_values("X")
    series = partial(pif.TimeSeries, lags=1, time_effects=None)
    system = series if serial else partial(pif.Observations, graph=graph)
    whole = pif.information_flow(system(data, estimator="gaussian"), "X", "Y")
    monkeypatch.setattr("pgmpy_infoflow.design.moments._PIECE", 3000)
    pieces = pif.information_flow(system(data, estimator="gaussian"), "X", "Y")
    assert pieces.raw_bits == pytest.approx(whole.raw_bits, abs=1e-12)
    assert np.ptp(pieces.interval) == pytest.approx(np.ptp(whole.interval), rel=0.2)


def test_a_two_valued_source_carries_no_more_than_its_entropy():
    x, noise = np.arange(2000) % 10 == 0, np.random.default_rng(7).standard_normal(2000)
    result = linear_flow(pd.DataFrame({"X": x.astype(int), "Y": 9 * x + noise}), [("X", "Y")])
    assert result.bits == pytest.approx(0.468996, abs=1e-6)


def test_the_copula_interval_allows_for_coarse_ranks():
    x, noise = np.random.default_rng(8).standard_normal((2, 200))
    low, high = linear_flow(
        pd.DataFrame({"X": x, "Y": x + 0.03 * noise}), [("X", "Y")], "copula"
    ).interval
    assert low < np.log2(1 + 0.03**-2) / 2 < high
