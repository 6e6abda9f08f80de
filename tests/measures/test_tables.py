from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pgmpy.base import ADMG

import pgmpy_infoflow as pif

from ..calibration.cases_counting import designs, sampled
from ..calibration.cases_linear import confounded
from ..enumeration import random_network, weighted_rows

DATA = Path(__file__).parents[2] / "data"
FUNCTIONS = {
    "information_flow": pif.information_flow,
    "mutual_information": pif.mutual_information,
    "transfer_entropy": pif.transfer_entropy,
    "granger": pif.granger,
}


def chain_of_series(n_series=4, n_rows=2000, n_states=3):
    rng = np.random.default_rng(0)
    values = rng.integers(n_states, size=(n_rows, n_series))
    copied = rng.random(n_rows) < 0.5
    values[:, 1] = np.where(copied, np.roll(values[:, 0], 1), values[:, 1])
    return pd.DataFrame(values).add_prefix("s")


@pytest.mark.parametrize("measure", FUNCTIONS)
@pytest.mark.parametrize("conditional", [False, True])
def test_each_pair_of_series_equals_its_single_query(measure, conditional):
    series = pif.TimeSeries(chain_of_series(3))
    table = pif.pairwise(series, measure, conditional=conditional)
    assert len(table) == 6
    for row in table.itertuples():
        others = [name for name in series.variables if name not in (row.source, row.target)]
        role = "do" if measure == "information_flow" else "given"
        single = FUNCTIONS[measure](series, row.source, row.target, **{role: others * conditional})
        expected = [single.bits, *single.interval, single.p_value]
        assert [row.bits, row.low, row.high, row.p_value] == pytest.approx(expected)
    assert table.loc[table["bits"].idxmax(), ["source", "target"]].tolist() == ["s0", "s1"]


@pytest.mark.parametrize(("lags", "n_states"), [(1, 2), (1, 5), (2, 3)])
def test_shared_counting_equals_single_queries(lags, n_states):
    data = chain_of_series(9, n_states=n_states).assign(
        s8=lambda d: d["s8"] % 2, trial=lambda d: d.index // 70
    )
    series = pif.TimeSeries(data, lags=lags, time_effects=None, trial="trial")
    for row in pif.pairwise(series, "transfer_entropy", n_resamples=0).itertuples():
        single = pif.transfer_entropy(series, row.source, row.target, n_resamples=0)
        assert row.bits == pytest.approx(single.bits, abs=1e-12)


def test_one_true_link_among_many_survives_the_correction():
    table = pif.pairwise(pif.TimeSeries(chain_of_series(9)), "transfer_entropy")
    found = table[table["q_value"] <= 0.05]
    assert ("s0", "s1") in zip(found["source"], found["target"], strict=True)


@pytest.mark.parametrize("conditional", [False, True])
@pytest.mark.parametrize("measure", ["information_flow", "mutual_information"])
def test_pairs_of_exact_rows_equal_those_of_the_model(measure, conditional):
    model = random_network(0, 5)
    observations = pif.Observations(weighted_rows(model), model, weights="weight")
    exact, counted = (
        pif.pairwise(s, measure, conditional=conditional) for s in (model, observations)
    )
    pd.testing.assert_frame_equal(exact.iloc[:, :3], counted.iloc[:, :3], atol=1e-10)


def test_a_pair_without_an_answer_holds_its_reason():
    model, _ = designs(0.6)["front door"]
    graph = ADMG([("X", "M"), ("M", "Y")], [("X", "M")])
    table = pif.pairwise(pif.Observations(weighted_rows(model), graph, weights="weight"))
    rows = table.set_index(["source", "target"])
    assert np.isnan(rows.loc[("X", "M"), "bits"])
    assert "X <-> M" in rows.loc[("X", "M"), "note"]
    assert rows.loc[("M", "Y"), "bits"] > 0


def test_edges_of_exact_rows_equal_those_of_the_model():
    model = random_network(1, 5, edge_probability=0.7)
    observations = pif.Observations(weighted_rows(model), model, weights="weight")
    exact, counted = (
        pif.edge_flows(system).drop(columns="note") for system in (model, observations)
    )
    order = ["source", "target"]
    pd.testing.assert_frame_equal(
        *(table.sort_values(order, ignore_index=True) for table in (exact, counted)), atol=1e-10
    )
    for row in exact.itertuples():
        others = [parent for parent in model.get_parents(row.target) if parent != row.source]
        assert row.bits == pytest.approx(
            pif.information_flow(model, row.source, row.target, do=others).bits
        )
        assert row.total_bits == pytest.approx(
            pif.information_flow(model, row.source, row.target).bits
        )


def test_linear_edges_match_their_closed_forms():
    data, graph = confounded(1.0, 50_000, np.random.default_rng(0))
    table = pif.edge_flows(pif.Observations(data, graph, estimator="gaussian"))
    row = table.set_index(["source", "target"]).loc[("X", "Y"), ["bits", "total_bits", "strength"]]
    assert row.tolist() == pytest.approx(np.log2([2, 1 + 1.64 / 2, 1 + 1.64]) / 2, abs=0.02)


def test_edges_of_a_series_are_its_lagged_links():
    table = pif.edge_flows(pif.TimeSeries(chain_of_series(2)))
    strongest = table.loc[table["bits"].idxmax()]
    assert (len(table), strongest["source"], strongest["target"]) == (4, ("s0", -1), ("s1", 0))


def test_compare_shows_a_flow_that_transfer_entropy_misses():
    table = pif.compare(pif.stationary(pif.papers.scenario(1)), "X", "Y")
    rows = table[table["source"] == "X"].set_index("measure")
    measured = rows.loc[["information_flow", "transfer_entropy", "mutual_information"], "bits"]
    assert measured.tolist() == pytest.approx([0.974788, 0.038245, 0.974788], abs=1e-6)
    assert np.isnan(rows.loc["granger", "bits"])
    assert "TimeSeries" in rows.loc["granger", "note"]
    assert "X drives Y much more than transfer entropy shows" in table.attrs["summary"]


def test_compare_without_time_sets_flow_beside_information():
    observations = pif.Observations(
        pd.read_csv(DATA / "ice_cream.csv"), pif.read_graph(DATA / "ice_cream.graph")
    )
    table = pif.compare(observations, "ice_cream", "sunburn")
    assert table["measure"].tolist() == ["information_flow"] * 2 + ["mutual_information"] * 2
    assert table["high"][0] < 0.01 < 0.1 < table["low"][2]
    assert "no sign of driving it" in table.attrs["summary"]
    with pytest.raises(pif.InfoFlowError, match="Did you mean 'sunburn'"):
        pif.compare(observations, "ice_cream", "sunbrun")


def test_a_sweep_over_lags_repeats_the_comparison():
    data = chain_of_series(2)
    sweep = pif.sweep_lags(pif.TimeSeries(data), "s0", "s1", [1, 2])
    single = pif.compare(pif.TimeSeries(data, lags=2), "s0", "s1")
    assert sweep[sweep["lags"] == 2]["bits"].tolist() == single["bits"].tolist()


class TestCheckGraph:
    model = designs(0.3)["g-formula"][0]

    def test_a_missing_edge_is_found(self):
        rows = weighted_rows(self.model)
        rows = rows.sample(5000, replace=True, weights=rows.pop("weight"), random_state=0)
        wrong = [edge for edge in self.model.edges() if edge != ("X", "Y")]
        table = pif.check_graph(pif.Observations(rows, wrong)).set_index("implication")
        assert table["contradicted"]["X and Y are independent given Z"]
        assert table["p_value"].min() == 0.001
        assert "contradict the graph" in table.attrs["summary"]

    def test_a_true_graph_is_rarely_contradicted(self):
        observed = weighted_rows(self.model)
        experiment = self.model.copy()
        experiment.remove_edge("X", "Z")
        experiment.remove_cpds("Z")
        experiment.add_cpds(type(self.model.get_cpds("X"))("Z", 3, [[0.1], [0.2], [0.7]]))
        set_rows = weighted_rows(experiment)
        alarms = []
        for rng in np.random.default_rng(0).spawn(100):
            parts = [sampled(self.model, rows, 400, rng).data for rows in (observed, set_rows)]
            rows = pd.concat(parts, keys=["", "Z"], names=["regime"]).reset_index("regime")
            table = pif.check_graph(
                pif.Observations(rows, self.model, weights="weight", regime="regime"),
                n_resamples=199,
                rng=rng,
            )
            alarms.append(table["contradicted"].any())
        assert (table["kind"] == "experiment").sum() == 3
        assert np.mean(alarms) <= 0.11

    def test_an_experiment_exposes_a_reversed_edge_between_measurements(self):
        cause, noise, coin = np.random.default_rng(0).standard_normal((3, 2000))
        is_set = np.arange(2000) < 1000
        rows = pd.DataFrame({"Y": cause, "X": np.where(is_set, coin + 2, cause + noise)})
        rows["regime"] = np.where(is_set, "X", "")
        wrong = pif.Observations(rows, [("X", "Y")], regime="regime", estimator="gaussian")
        assert pif.check_graph(wrong)["contradicted"].tolist() == [True]


@pytest.mark.parametrize(
    ("graph", "options", "said"),
    [
        ("X -> Y", {"n_resamples": 0}, "No test was run"),
        ("X; Y -> W", {}, "the graph assumes that X does not drive Y"),
        ("W -- X; W -> Y; X -> Y", {}, "X drives Y"),
    ],
)
def test_the_summary_claims_only_what_was_shown(graph, options, said):
    model = designs(0.6)["adjustment"][0]
    rows = sampled(model, weighted_rows(model), 2000, np.random.default_rng(0)).data
    observations = pif.Observations(
        rows.rename(columns={"Z": "W"}), pif.read_graph(graph), weights="weight"
    )
    assert said in pif.compare(observations, "X", "Y", **options).attrs["summary"]


def test_a_condition_with_few_observed_rows_does_not_contradict_a_true_graph():
    alarms = []
    for rng in np.random.default_rng(0).spawn(60):
        x = rng.random(700) < np.repeat([0.03, 0.5], [200, 500])
        rows = pd.DataFrame({"X": x, "Y": rng.random(700) < 0.1 + 0.7 * x})
        rows["regime"] = np.repeat(["", "X"], [200, 500])
        table = pif.check_graph(pif.Observations(rows, [("X", "Y")], regime="regime"), rng=rng)
        alarms.append(table["contradicted"].any())
    assert np.mean(alarms) <= 0.12


def test_a_clear_link_in_short_series_survives_the_correction():
    values = np.random.default_rng(0).standard_normal((100, 5))
    values[1:, 1] += 2 * values[:-1, 0]
    series = pif.TimeSeries.from_arrays(values, estimator="gaussian")
    assert pif.pairwise(series, "transfer_entropy")["q_value"][0] <= 0.05
