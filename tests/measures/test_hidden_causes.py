"""Sensitivity to a hidden confounder, and instruments."""

import itertools
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG

import pgmpy_infoflow as pif

from ..enumeration import brute_flow, weighted_rows
from ..questions import (
    arrows,
    binary,
    edges_of,
    gaussian_network,
    information,
    linear_rows,
    table_network,
    table_rows,
)

INSTRUMENTED = DAG(arrows("ZX XY UX UY"), latents={"U"})


@pytest.mark.skipif(not find_spec("sensemakr"), reason="pip install --no-deps PySensemakr")
def test_darfur_gives_the_published_values():
    package = Path(find_spec("sensemakr").origin).parent
    source, target = "directlyharmed", "peacefactor"
    confounders = [
        "age",
        "farmer_dar",
        "herder_dar",
        "pastvoted",
        "hhsize_darfur",
        "female",
        "village",
    ]
    graph = [(source, target), *itertools.product(confounders, (source, target))]
    darfur = pif.Observations(pd.read_csv(package / "data/darfur.csv"), graph, estimator="gaussian")
    found = pif.sensitivity(darfur, source, target, benchmark="female").attrs
    assert (found["robustness"], found["robustness_significant"]) == pytest.approx(
        (0.138776, 0.076258), abs=1e-6
    )
    # Their confounder as strong as `female` takes the coefficient from 0.0973 to 0.0752.
    female, whole = (
        r / np.sqrt(1 - r) for r in (found["benchmark"]["female"], found["robustness"])
    )
    assert 0.0973 * (1 - female / whole) == pytest.approx(0.0752, abs=1e-4)


@pytest.mark.parametrize(("sign", "end"), [(1, "least"), (-1, "most")])
@pytest.mark.parametrize("do", [(), "S", "M"])
def test_the_worst_linear_confounder_lies_on_the_edge_of_the_range(sign, end, do):
    equations = {"Z": {}, "U": {}, "S": {"Z": 1}, "X": {"Z": 1, "S": 0.5, "U": 0.5}, "M": {"X": 0}}
    equations["Y"] = {"X": 1, "Z": -1, "S": 0.7, "M": 0.6, "U": sign * 0.5 / np.sqrt(0.8)}
    if do == "M":
        equations["M"]["X"] = 1e-3
    else:
        del equations["Y"]["M"]
    rows = linear_rows(equations, 200_000, np.random.default_rng(0)).drop(columns="U")
    data = pif.Observations(
        rows, [e for e in edges_of(equations) if "U" not in e], estimator="gaussian"
    )
    truth = pif.information_flow(gaussian_network(equations), "X", "Y", do=do).bits
    assert pif.sensitivity(data, "X", "Y", do=do, strengths=0.2)[end].item() == pytest.approx(
        truth, abs=0.012
    )


def test_the_range_closes_at_the_robustness_values():
    equations = {"Z": {}, "X": {"Z": 0.5}, "Y": {"X": 0.5, "Z": 1}}
    rows = linear_rows(equations, 1_000, np.random.default_rng(0))
    for data in (rows, rows > 0):
        system = pif.Observations(data, edges_of(equations))
        table = pif.sensitivity(system, "X", "Y", benchmark="Z")
        assert table["least"][0] == pytest.approx(
            pif.information_flow(system, "X", "Y").bits, abs=0.003
        )
        assert (np.diff(table[["low", "least", "most", "high"]]) >= 0).all()
        for column, key in ("least", "robustness"), ("low", "robustness_significant"):
            around = table.attrs[key] * np.array([0.8, 1.01])
            before, after = pif.sensitivity(system, "X", "Y", strengths=around)[column]
            assert before > 1e-9 > after


def test_odds_ratio_bounds_are_those_of_a_search_over_hidden_outcomes():
    source, channel, ratio = np.array([0.4, 0.6]), binary([0.2, 0.7]), 1.8
    model = table_network({"X": ("", source), "Y": ("X", channel)})
    flows = []
    for tilts in itertools.product(np.linspace(1 / ratio, ratio, 9), repeat=2):
        zeros = np.clip(channel[:, 0] * tilts, 1 - channel[:, 1] * ratio, 1 - channel[:, 1] / ratio)
        effect = source[:, None] * channel + source[::-1, None] * binary(1 - zeros)
        flows.append(information((source[:, None] * effect)[None]))
    data = pif.Observations(weighted_rows(model), model, weights="weight")
    (found,) = pif.sensitivity(data, "X", "Y", strengths=[ratio]).itertuples()
    assert (found.low, found.high) == pytest.approx((min(flows), max(flows)), abs=1e-4)


def test_odds_ratio_bounds_hold_any_confounder_of_that_strength():
    rng = np.random.default_rng(0)
    for _ in range(15):
        chances = rng.dirichlet([4] * 3, (2, 2))
        tables = {"Z": ("", [0.3, 0.7]), "U": ("", [0.5, 0.5]), "X": ("ZU", chances)}
        model = table_network(tables | {"Y": ("ZUX", rng.dirichlet([0.3] * 3, (2, 2, 3)))})
        model.latents, usual = {"U"}, chances.mean(axis=1, keepdims=True)
        ratio = np.exp(np.abs(np.log(chances / (1 - chances) * (1 - usual) / usual)).max())
        data = pif.Observations(weighted_rows(model), arrows("ZX ZY XY"), weights="weight")
        (found,) = pif.sensitivity(data, "X", "Y", strengths=[ratio]).itertuples()
        assert found.low <= brute_flow(model, ["X"], ["Y"]) <= found.high


def test_bad_sensitivity_questions_are_named():
    rows = linear_rows({"Z": {}, "X": {"Z": 1}, "Y": {"X": 1}}, 300, np.random.default_rng(0))
    data = pif.Observations(rows, arrows("ZX XY"), estimator="gaussian")
    for system, source, options, message in [
        (data, "X", {"strengths": [2]}, "partial R squared, from 0 to below 1"),
        (pif.Observations(rows > 0, arrows("XY")), "X", {"strengths": [0.5]}, "odds ratio, from 1"),
        (data, "X", {"benchmark": "Z"}, "not a confounder that is adjusted for"),
        (data, ["Z", "X"], {}, "one source"),
        (pif.papers.example_3(), "X", {}, "needs Observations"),
        (pif.Observations(rows, arrows("YX")), "X", {}, "assumes that"),
        (
            pif.Observations(rows.assign(Y=rows.X**2 + rows.Z), arrows("XY")),
            "X",
            {},
            "linear fit or",
        ),
    ]:
        with pytest.raises(pif.InfoFlowError, match=message):
            pif.sensitivity(system, source, "Y", **options)


def test_a_linear_instrument_recovers_the_flow():
    equations = {"W": {}, "Z": {"W": 1}, "V": {}, "U": {}, "X": {"Z": 1, "V": 0.5, "U": 1}}
    equations["Y"] = {"X": 0.5, "U": 2, "W": 1}
    rows, graph = (
        linear_rows(equations, 50_000, np.random.default_rng(0)),
        DAG(edges_of(equations), latents={"U"}),
    )
    found = pif.information_flow(pif.Observations(rows, graph, estimator="gaussian"), "X", "Y")
    assert found.bits == pytest.approx(
        pif.information_flow(gaussian_network(equations), "X", "Y").bits, abs=0.01
    )
    assert found.interval[1] - found.interval[0] < 0.03
    with pytest.raises(pif.NotIdentifiableError, match=r"the instrument [ZV]"):
        pif.information_flow(pif.Observations(rows[:500], graph), "X", "Y")
    with pytest.raises(pif.NotIdentifiableError) as refusal:
        pif.information_flow(
            pif.Observations(rows[:500], DAG([*INSTRUMENTED.edges, "ZY"], latents={"U"})), "X", "Y"
        )
    assert "instrument" not in str(refusal.value)


def test_balke_and_pearls_vitamin_a_trial():
    counts = [
        (0, 0, 0, 74),
        (0, 0, 1, 11_514),
        (1, 0, 0, 34),
        (1, 0, 1, 2_385),
        (1, 1, 0, 12),
        (1, 1, 1, 9_663),
    ]
    rows = pd.DataFrame(counts, columns=[*"ZXYn"])
    found = pif.information_flow(pif.Observations(rows, INSTRUMENTED, weights="n"), "X", "Y")
    # Their effect of -0.1946 to 0.0054 is a survival of 0.9936 untreated, and 0.7990 to 0.9990.
    source = np.array([14_007, 9_675]) / 23_682
    most = information((source[:, None] * binary([0.9936, 0.9936 - 0.1946]))[None])
    assert np.isnan(found.bits)
    assert found.bounds == pytest.approx((0, most), abs=2e-4)
    assert found.interval[1] > found.bounds[1]


def test_instrument_bounds_hold_the_flow_and_a_false_instrument_is_caught():
    rng = np.random.default_rng(0)
    for size in (2, 3) * 4:
        tables = {
            "Z": ("", [0.2, 0.3, 0.5]),
            "U": ("", [0.4, 0.6]),
            "X": ("ZU", rng.dirichlet([0.2] * size, (3, 2))),
        }
        model = table_network(tables | {"Y": ("XU", rng.dirichlet([0.3] * size, (size, 2)))})
        model.latents = {"U"}
        low, high = pif.information_flow(
            pif.Observations(weighted_rows(model), model, weights="weight"), "X", "Y"
        ).bounds
        assert low - 1e-6 <= brute_flow(model, ["X"], ["Y"]) <= high + 1e-6
    tables = {"Z": ("", [0.5, 0.5]), "X": ("", [0.9, 0.1]), "Y": ("Z", binary([0.05, 0.95]))}
    with pytest.raises(pif.InfoFlowError, match="instrumental inequality"):
        pif.information_flow(
            pif.Observations(table_rows(tables, 2_000, rng), INSTRUMENTED), "X", "Y"
        )


def test_a_rare_cell_leaves_the_flow_at_a_ratio_of_one():
    counts = pd.DataFrame({"z": [*"aaaabbbb"], "x": [0, 0, 1, 1] * 2, "y": [0, 1] * 4})
    counts["n"] = [80, 20, 50, 50, 60, 3, 40, 45]
    rows = pif.Observations(counts, [("z", "x"), ("z", "y"), ("x", "y")], weights="n")
    first = pif.sensitivity(rows, "x", "y", strengths=[1, 2]).iloc[0]
    assert first["least"] == pytest.approx(pif.information_flow(rows, "x", "y").bits, abs=0.002)
