import itertools
import json

import numpy as np
import pytest
from scipy.stats import norm

import pgmpy_infoflow as pif

from ..enumeration import brute_effect, random_network, weighted_rows
from ..questions import (
    arrows,
    binary,
    gaussian_network,
    information,
    linear_rows,
    shifted_normals,
    table_network,
    table_rows,
)


def channel(rows):
    return {"X": ("", np.ones(len(rows)) / len(rows)), "Y": ("X", rows)}


@pytest.mark.parametrize(
    ("ones", "bits", "best"), [([0.1, 0.9], 0.531004, 0.5), ([0, 0.5], 0.321928, 0.4)]
)
def test_textbook_channels(ones, bits, best):
    found = pif.causal_capacity(table_network(channel(binary(ones))), "X", "Y")
    assert (found.bits, found.source_distribution[1]) == pytest.approx((bits, best), abs=1e-6)
    assert json.loads(json.dumps(found.to_dict()))["source_distribution"]["1"] == pytest.approx(
        best
    )


def test_capacities_meet_the_dual_bound_and_beat_a_grid_of_policies():
    rng = np.random.default_rng(0)
    for _ in range(30):
        model = random_network(rng, 5, edge_probability=0.7, deterministic=0.3)
        effect, weights = brute_effect(model, ["V4"], ["V1", "V2"]), brute_effect(model, ["V1"])
        found = pif.causal_capacity(model, "V2", "V4", do="V1")
        policy = np.array([[*row.values()] for row in found.source_distribution.values()])
        assert found.bits == pytest.approx(
            information((weights[:, None] * policy)[..., None] * effect), abs=1e-7
        )
        ratios = np.log2(np.maximum(effect, 1e-300) / np.maximum(policy[:, None] @ effect, 1e-300))
        assert found.bits == pytest.approx(weights @ (effect * ratios).sum(-1).max(-1), abs=1e-6)
        for tried in itertools.product([0.01, 0.5, 1], repeat=policy.shape[1]):
            joint = np.outer(weights, tried)[..., None] * effect
            assert information(joint / joint.sum()) <= found.bits + 1e-9
        again = pif.information_flow(
            model, "V2", "V4", do="V1", source_distribution=found.source_distribution
        )
        assert again.bits == pytest.approx(found.bits, abs=1e-7)


def test_a_distribution_gives_its_models_answers():
    model = random_network(3, 4, edge_probability=1)
    rows = pif.Observations(weighted_rows(model), model, weights="weight")
    exact, counted = (pif.causal_capacity(system, ["V1", "V2"], "V3") for system in (model, rows))
    assert counted.bits == pytest.approx(exact.bits)
    chosen = pif.information_flow(
        rows, ["V1", "V2"], "V3", source_distribution=exact.source_distribution
    )
    assert chosen.bits == pytest.approx(exact.bits)


def test_a_continuous_target_matches_a_fine_table():
    means, rng = np.array([0, 1, 2.5]), np.random.default_rng(0)
    tables = channel(shifted_normals(means))
    rows = table_rows({"X": ("", [0.2, 0.6, 0.2])}, 20_000, rng)
    rows["Y"] = means[rows["X"]] + rng.standard_normal(len(rows))
    exact, fitted = (
        pif.causal_capacity(s, "X", "Y")
        for s in (table_network(tables), pif.Observations(rows, arrows("XY")))
    )
    assert fitted.bits == pytest.approx(exact.bits, abs=0.025)
    assert fitted.interval[0] < fitted.bits < fitted.interval[1]


def test_a_normal_policy_sets_the_signals_power():
    equations = {"Z": {}, "X": {"Z": 3}, "Y": {"X": 1, "Z": 1}}
    rows = linear_rows(equations, 20_000, np.random.default_rng(0))
    data = pif.Observations(rows, arrows("ZX ZY XY"), estimator="gaussian")
    for system, error in (gaussian_network(equations), 1e-12), (data, 0.04):
        found = pif.information_flow(system, "X", "Y", source_distribution=norm(5, 2))
        assert found.bits == pytest.approx(np.log2(3) / 2, abs=error)
        with pytest.raises(pif.InfoFlowError, match="X is continuous"):
            pif.causal_capacity(system, "X", "Y")


def test_a_policy_cannot_use_what_the_rows_never_show():
    tables = {
        "S": ("", [0.5, 0.5]),
        "X": ("S", binary([0, 0.5])),
        "Y": ("SX", binary([[0.2, 0.8]] * 2)),
    }
    data = pif.Observations(table_rows(tables, 2_000, np.random.default_rng(0)), arrows("SX SY XY"))
    assert pif.information_flow(data, "X", "Y", do="S").bits > 0
    with pytest.raises(pif.PositivityError):
        pif.causal_capacity(data, "X", "Y", do="S")


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({0: 0.5, 1: 0.6}, "sums to 1.1"),
        ({0: 1.5, 1: -0.5}, "not a probability"),
        ({2: 1}, "not a state of X"),
        ([0.5, 0.5], "must be"),
        (norm(), "X is discrete"),
    ],
)
def test_bad_policies_are_named(policy, message):
    with pytest.raises(pif.InfoFlowError, match=message):
        pif.information_flow(pif.papers.example_3(), "X", "Z", source_distribution=policy)


@pytest.mark.parametrize(("cell", "reachable"), [("1,1", 9), ("0,0", 6), ("0,1", 7)])
def test_empowerment_counts_the_cells_within_reach(cell, reachable):
    loop, actions = pif.papers.perception_action_loop(3), [("A", 0), ("A", 1)]
    found = pif.causal_capacity(loop, actions, ("S", 2), do={("W", 0): cell})
    assert found.bits == pytest.approx(np.log2(reachable))
