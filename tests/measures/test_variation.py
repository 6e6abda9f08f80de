"""How a measure varies with the delay, over time, between groups and among subjects."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pgmpy_infoflow as pif
from pgmpy_infoflow.inference.between import Bounded, difference, population_mean

from ..calibration import links
from ..calibration.links import pair, stacked, subjects

WHITE = (0, 0)


def bits_of(slope):
    return np.log2(1 + np.square(slope)) / 2


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("delay", "measure"), [(7, "information_flow"), (25, pif.transfer_entropy), (100, "granger")]
)
def test_the_peak_is_the_true_delay(delay, measure, rng):
    series = pif.TimeSeries(pair(rng, 1500, 0.5, delay))
    table = pif.sweep_delays(series, "x", "y", range(delay - 2, delay + 3), measure=measure)
    assert table.attrs["peak"] == delay
    assert table.attrs["p_value"] < 1e-6


def test_a_delay_is_the_single_query_with_a_corrected_test(rng):
    series = pif.TimeSeries(pair(rng, 500, 0.3, 2), estimator="gaussian")
    row = pif.sweep_delays(series, "x", "y", range(1, 5), measure="transfer_entropy").iloc[1]
    single = pif.transfer_entropy(series, "x", "y", delay=2, source_history=1)
    assert (row["bits"], row["p_value"]) == pytest.approx((single.bits, 4 * single.p_value), abs=0)


def test_windows_follow_a_link_that_switches_on(rng):
    data = pair(rng, 3000, np.repeat([0, 1], 1500), 3, WHITE)
    data.index = pd.date_range("2020-01-01", periods=3000, freq="s")
    table = pif.sweep_windows(pif.TimeSeries(data), "x", "y", width=1500, step=750)
    assert table["end"].tolist() == data.index[[1499, 2249, 2999]].tolist()
    assert table["bits"][[0, 2]].tolist() == pytest.approx([0, 0.5], abs=0.08)
    assert table.attrs["p_value"] < 1e-6


def test_windows_across_trials(rng):
    data = stacked([pair(rng, 12, np.repeat([0, 1, 0], 4), 1, WHITE) for _ in range(200)], "trial")
    table = pif.sweep_windows(pif.TimeSeries(data, trial="trial"), "x", "y", width=4)
    assert table["bits"].tolist() == pytest.approx([0, 0.5, 0], abs=0.1)


def test_conditions_that_alternate_within_a_recording(rng):
    is_on = np.arange(4000) // 50 % 2
    data = pair(rng, 4000, 0.5 + 0.5 * is_on, 2, WHITE).assign(state=np.where(is_on, "on", "off"))
    (row,) = pif.contrast(pif.TimeSeries(data), "x", "y", by="state").itertuples()
    assert (row.first, row.second) == ("off", "on")
    assert 0 < row.low < row.difference < row.high
    assert row.difference == pytest.approx(bits_of(1) - bits_of(0.5), abs=0.09)


def test_a_contrast_of_counts_is_the_difference_of_the_groups_information():
    counts = pd.DataFrame({"x": [0, 0, 1, 1] * 2, "y": [0, 1] * 4, "g": [*"aaaabbbb"]})
    counts["n"] = np.array([9, 1, 1, 9, 5, 5, 5, 5]) * 1000
    table = pif.contrast(pif.Observations(counts, [("x", "y")], weights="n"), "x", "y", by="g")
    assert table["difference"][0] == pytest.approx(stats.entropy([9, 1], base=2) - 1, abs=0.001)
    graph = [("x", "y"), ("x", "g")]
    with pytest.raises(pif.InfoFlowError, match="affected by"):
        pif.contrast(pif.Observations(counts, graph, weights="n"), "x", "y", by="g")


def test_equal_flows_seldom_differ_and_unequal_ones_do():
    assert links.rejected(links.table_contrast, (0.25, 0.25), 60) <= 0.15
    assert links.rejected(links.table_contrast, (0.1, 0.45), 10) >= 0.8


def test_symmetric_cases_are_students_and_walds():
    values = np.array([1.0, 2, 3, 4, 5])
    test = stats.ttest_1samp(values, 0)
    assert population_mean(values) == pytest.approx((3, *test.confidence_interval(), test.pvalue))
    z = stats.norm.ppf(0.975)
    found = difference(Bounded(1, 1 - 3 * z, 1 + 3 * z), Bounded(11, 11 - 4 * z, 11 + 4 * z))
    assert found == pytest.approx((10, 10 - 5 * z, 10 + 5 * z, 2 * stats.norm.sf(2)))


def test_the_interval_of_a_skewed_mean_covers_and_agrees_with_its_test(rng):
    found = np.array([population_mean(v - 1) for v in rng.exponential(size=(1500, 15))])
    covers = (found[:, 1] <= 0) & (found[:, 2] >= 0)
    assert covers.mean() > 0.91
    assert (covers == (found[:, 3] >= 0.05)).all()


def test_subjects_with_opposite_signs_at_a_far_lag(rng):
    slopes = np.array([0.6, -0.6, 0.8, -0.8, 1, -1])
    data = stacked([pair(rng, 600, slope, 4, WHITE) + 9 * slope for slope in slopes], "who")
    result = pif.granger(pif.TimeSeries(data, subject="who"), "x", "y")
    assert result.by_subject()["bits"].tolist() == pytest.approx(bits_of(slopes), abs=0.13)
    assert 0 < result.interval[0] < bits_of(slopes).mean() < result.interval[1]
    assert len(json.loads(json.dumps(result.to_dict()))["subjects"]) == 6


def test_one_subject_is_not_the_population(rng):
    data = subjects(rng, [2, 0, 0, 0, 0, 0])
    options = {"lags": 1, "time_effects": ["levels"], "estimator": "gaussian"}
    result = pif.information_flow(pif.TimeSeries(data, subject="who", **options), "x", "y")
    assert result.by_subject()["p_value"][0] < 1e-6
    assert result.p_value > 0.05


def test_subjects_in_both_conditions_are_paired(rng):
    runs = [
        pair(rng, 2000, s + more, 1, WHITE) for s in (0.3, 0.6, 0.9, 1.2, 1.5) for more in (0, 0.4)
    ]
    data = stacked(runs, "run").assign(who=lambda d: d["run"] // 2, drug=lambda d: d["run"] % 2)
    series = pif.TimeSeries(
        data, subject="who", trial="drug", series=["x", "y"], lags=1, time_effects=None
    )
    (row,) = pif.contrast(series, "x", "y", by="drug", measure="granger").itertuples()
    assert row.low > 0
    assert "Paired within 5" in row.note


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda s: pif.sweep_delays(s, "x", "y", range(10**12)), "delays must list"),
        (lambda s: pif.sweep_delays(s, "x", "y", 5), "delays must list"),
        (lambda s: pif.sweep_delays(s, "x", "x", [1]), "different series"),
        (lambda s: pif.sweep_delays(s, "x", "y", [1], given="g"), "a flow takes do"),
        (lambda s: pif.sweep_windows(s, "x", "y", width=500), "from 1 to 200"),
        (lambda s: pif.sweep_windows(s, "x", "y", width=5), "at least 20"),
        (lambda s: pif.sweep_windows(s, "x", "y", width=50, measure="te"), "measure must be"),
        (lambda s: pif.contrast(s, "x", "y", by="x"), "up to 30 groups"),
        (lambda s: pif.contrast(s, "x", "g", by="g"), "defines the groups"),
        (lambda s: pif.contrast(s, "x", "y", by="h"), "not a column"),
        (lambda s: pif.TimeSeries(s.data, subject="g"), "needs 3 subjects"),
        (lambda s: pif.granger(s, "x", "y").by_subject(), "no subjects"),
    ],
)
def test_refusals_name_their_cause(ask, cause, rng):
    with pytest.raises(pif.InfoFlowError, match=cause):
        ask(pif.TimeSeries(pair(rng, 200).assign(g=np.arange(200) // 100), time_effects=None))
