"""Granger causality against statsmodels, frites and pyMVGC."""

import numpy as np
import pandas as pd

import pgmpy_infoflow as pif

from .race import Race

ORDER, PERMUTATIONS = 10, 100


def paper_races():
    """The test of the Schalkwijk-Kailath paper in both directions. The mean influences agree."""
    from frites.conn import conn_covgc
    from statsmodels.tsa.stattools import grangercausalitytests

    data = pif.papers.simulate_schalkwijk_kailath()
    alice, bob = (data[name].to_numpy().reshape(100, 100) for name in ("alice", "bob"))
    rng = np.random.default_rng(0)
    orders = [np.arange(100), *(rng.permutation(100) for _ in range(PERMUTATIONS))]

    def ours():
        series = pif.TimeSeries(data, lags=ORDER, time_effects=None, time="time", trial="trial")
        pairs = [("alice", "bob"), ("bob", "alice")]
        return [pif.granger(series, *pair, n_resamples=PERMUTATIONS).influence for pair in pairs]

    def influence(source, target):
        tests = grangercausalitytests(np.column_stack([target, source]), [ORDER])
        restricted, full, _ = tests[ORDER][1]
        return np.log(restricted.ssr / full.ssr)

    def statsmodels():
        return [
            [np.mean(list(map(influence, *pair))) for pair in [(alice[o], bob), (bob, alice[o])]]
            for o in orders
        ][0]

    def frites():
        window = {"dt": 100 - ORDER, "lag": ORDER, "t0": [ORDER], "method": "gauss"}
        pairs = (np.stack([alice[order], bob], axis=1) for order in orders)
        fits = [conn_covgc(pair, **window, n_jobs=1, verbose="error") for pair in pairs]
        return fits[0].to_numpy()[:, 0, 0, :2].mean(axis=0)

    work = "Granger test of 100 trials x 100 steps, order 10, 100 permutations, both ways"
    yield Race(work, ours, 200, "statsmodels in a loop", statsmodels)
    # frites computes in single precision.
    yield Race(work, ours, 20, "frites", frites, tolerance=1e-3)


def network_races(n_series=30, n_steps=10_000, order=5):
    from pyMVGC import ts_to_pMVGC

    rng = np.random.default_rng(0)
    links = rng.normal(0, 0.15, (n_series, n_series)) * (rng.random((n_series, n_series)) < 0.1)
    matrix = np.where(np.eye(n_series), 0.4, links)
    values = rng.normal(size=(n_steps, n_series))
    for step in range(1, n_steps):
        values[step] += matrix @ values[step - 1]
    data, pairs = pd.DataFrame(values), ~np.eye(n_series, dtype=bool)

    def ours(n_resamples=0):
        series = pif.TimeSeries(data, lags=order, time_effects=None)
        table = pif.pairwise(series, "granger", conditional=True, n_resamples=n_resamples)
        return table["bits"].to_numpy()

    def theirs():
        return ts_to_pMVGC(values.copy(), order).T[pairs] / (2 * np.log(2))

    # pyMVGC derives its restricted model from the full one, and has no test.
    work = f"All-pairs conditional Granger, {n_series} series x {n_steps:,}, order {order}"
    yield Race(work, ours, 10, "pyMVGC", theirs, tolerance=5e-3)
    tested = "The same with our intervals and tests"
    yield Race(tested, lambda: ours(None), 10, "pyMVGC", theirs, tolerance=5e-3)


def races():
    yield from paper_races()
    yield from network_races()
