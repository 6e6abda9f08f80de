import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config

import pgmpy_infoflow as pif
from pgmpy_infoflow.limits import MEMORY_VARIABLE

from ..calibration.cases_granger import REVERSE, coupled
from ..calibration.cases_linear import confounded
from .test_series import copying

MEASURED, GRAPH = confounded(1.0, 6000, np.random.default_rng(0))
COUNTS = {"weights": "n", "weight_type": "frequency"}
TEXTBOOK = {"lags": 1, "time_effects": None}


def both(make, data, n_partitions=7):
    return make(data), make(dd.from_pandas(data, npartitions=n_partitions, sort=False))


def untidy_counts():
    data = (MEASURED > 0).astype(int).assign(n=np.arange(6000) % 3).sort_values("X")
    data["Z"] = data["Z"].map({0: "low", 1: "high"}).where(np.arange(6000) % 50 > 0)
    data["regime"] = np.where(np.arange(6000) > 5500, "X", "")
    return data.reset_index(drop=True)


def test_counts_equal_those_in_memory():
    def flow(data):
        return pif.information_flow(
            pif.Observations(data, GRAPH, regime="regime", **COUNTS), "X", "Y"
        )

    in_memory, partitioned = both(flow, untidy_counts())
    assert partitioned == in_memory
    assert partitioned.n_dropped > 0


def test_moments_of_a_sorted_table_equal_those_in_memory():
    def flow(data):
        return pif.information_flow(pif.Observations(data, GRAPH, estimator="gaussian"), "X", "Y")

    in_memory, partitioned = both(flow, MEASURED.sort_values("X", ignore_index=True) + 1e6)
    assert partitioned.raw_bits == pytest.approx(in_memory.raw_bits, abs=1e-10)
    assert np.ptp(partitioned.interval) == pytest.approx(np.ptp(in_memory.interval), rel=0.2)


@pytest.mark.parametrize("estimator", ["auto", "gaussian"])
@pytest.mark.parametrize(("n_rows", "n_partitions"), [(3000, 7), (60, 45)])
def test_lags_are_kept_across_partitions(estimator, n_rows, n_partitions):
    data = copying(n_rows).assign(trial=-(np.arange(n_rows) // 31), t=np.arange(n_rows) % 31)

    def transfer(data):
        series = pif.TimeSeries(
            data, lags=2, time_effects=None, time="t", trial="trial", estimator=estimator
        )
        return pif.transfer_entropy(series, "X", "Y")

    in_memory, partitioned = both(transfer, data, n_partitions)
    assert partitioned.n_samples == in_memory.n_samples
    assert partitioned.raw_bits == pytest.approx(in_memory.raw_bits, abs=1e-10)
    assert partitioned.interval[0] < in_memory.bits < partitioned.interval[1]


def test_what_cannot_be_reduced_is_refused():
    measured = dd.from_pandas(MEASURED, npartitions=3)
    with pytest.raises(pif.InfoFlowError, match="is continuous"):
        pif.information_flow(pif.Observations(measured, GRAPH), "X", "Y")
    with pytest.raises(pif.InfoFlowError, match="needs the rows in memory"):
        pif.Observations(measured, GRAPH, estimator="nonlinear")
    backward = dd.from_pandas(copying(100).assign(t=range(100, 0, -1)), npartitions=3)
    with pytest.raises(pif.InfoFlowError, match="in order"):
        pif.transfer_entropy(pif.TimeSeries(backward, time="t", **TEXTBOOK), "X", "Y")


def test_two_workers_match_one_process():
    data = untidy_counts()
    alone = pif.Observations(data, GRAPH, **COUNTS)
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        assert len(client.nthreads()) == 2
        spread = pif.Observations(dd.from_pandas(data, npartitions=4), GRAPH, **COUNTS)
        flow = pif.information_flow(spread, "X", "Y")
        with parallel_config(backend="dask"):
            table = pif.pairwise(alone, n_jobs=2)
    assert flow == pif.information_flow(alone, "X", "Y")
    pd.testing.assert_frame_equal(table, pif.pairwise(alone))


def test_the_time_step_is_the_same_in_every_partition():
    data = copying(900).assign(t=np.r_[np.arange(700), 700 + 2 * np.arange(200)])
    in_memory, partitioned = both(
        lambda d: pif.transfer_entropy(pif.TimeSeries(d, time="t", **TEXTBOOK), "X", "Y"), data
    )
    assert partitioned.n_samples == in_memory.n_samples == 700


def test_labels_are_not_streamed_as_numbers():
    labelled = dd.from_pandas(MEASURED.assign(Z=pd.Categorical(np.arange(6000) % 3)), npartitions=3)
    with pytest.raises(pif.InfoFlowError, match="Z holds labels"):
        pif.information_flow(pif.Observations(labelled, GRAPH, estimator="gaussian"), "X", "Y")


@pytest.mark.parametrize("pair", [("X", "Y"), ("Z", "Y")])
def test_missing_values_are_weighted_as_in_memory(pair):
    data = (MEASURED > 0).astype(int)
    lost = np.random.default_rng(0).random(6000) < 0.1 + 0.5 * data["X"]
    in_memory, partitioned = both(
        lambda d: pif.information_flow(pif.Observations(d, GRAPH), *pair),
        data.assign(Y=data["Y"].mask(lost)),
    )
    assert "inverse-probability" in partitioned.adjusted_for[0]
    assert partitioned.n_dropped == in_memory.n_dropped == lost.sum()
    assert partitioned.raw_bits == pytest.approx(in_memory.raw_bits, abs=1e-10)
    assert partitioned.interval == pytest.approx(in_memory.interval, rel=0.1)


def seasonal(n_rows, gain):
    """x reaches y after seven steps, and both follow a daily cycle and a trend."""
    x, noise = np.random.default_rng(0).normal(size=(2, n_rows))
    course = np.sin(2 * np.pi * np.arange(n_rows) / 24) + np.linspace(0, 2, n_rows)
    return pd.DataFrame({"x": x + course, "y": gain * np.roll(x, 7) + noise + course})


@pytest.mark.parametrize("measure", [pif.transfer_entropy, pif.granger])
def test_series_that_fit_in_memory_get_the_same_default_analysis(measure):
    in_memory, partitioned = both(
        lambda d: measure(pif.TimeSeries(d), "x", "y"), seasonal(1000, 0.5)
    )
    assert partitioned == in_memory


@pytest.mark.parametrize("measure", [pif.information_flow, pif.transfer_entropy, pif.granger])
@pytest.mark.parametrize("gain", [0, 0.5])
def test_past_the_limit_lags_and_time_effects_are_still_found(monkeypatch, measure, gain):
    monkeypatch.setenv(MEMORY_VARIABLE, "0.005")
    series = pif.TimeSeries(dd.from_pandas(seasonal(12_000, gain), npartitions=4))
    result = measure(series, "x", "y")
    assert "streamed" in result.notes[-1]
    assert result.bits == pytest.approx(np.log2(1 + gain**2) / 2, rel=0.15, abs=0.001)


def test_past_the_limit_counted_series_hold_time_fixed(monkeypatch):
    monkeypatch.setenv(MEMORY_VARIABLE, "0.02")
    data = dd.from_pandas((seasonal(40_000, 0) > 1).astype(int), npartitions=4)
    naive, result = (
        pif.transfer_entropy(pif.TimeSeries(data, **options), "x", "y")
        for options in (TEXTBOOK, {})
    )
    assert result.estimator == "counting"
    assert result.bits < 0.002 < 0.02 < naive.bits


def test_past_the_limit_short_trials_get_levels_without_bias(monkeypatch):
    monkeypatch.setenv(MEMORY_VARIABLE, "0.005")
    rng = np.random.default_rng(0)
    values = coupled(REVERSE, rng, (2000, 8)) + 5 * rng.normal(size=(2000, 1, 2))
    data = pd.DataFrame(values.reshape(-1, 2)).assign(trial=np.arange(16_000) // 8)
    series = pif.TimeSeries(dd.from_pandas(data, npartitions=4), lags=1, trial="trial")
    assert pif.granger(series, 0, 1, pooled=True).bits < 0.002
    assert pif.granger(series, 1, 0, pooled=True).p_value < 1e-6


def test_streamed_granger_has_the_textbook_test():
    in_memory, partitioned = both(
        lambda d: pif.granger(pif.TimeSeries(d, **TEXTBOOK), "x", "y"), seasonal(3000, 0)
    )
    assert partitioned.df == in_memory.df
    assert partitioned.f_statistic == pytest.approx(in_memory.f_statistic)
    assert partitioned.interval == pytest.approx(in_memory.interval, rel=0.15)
