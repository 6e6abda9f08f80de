"""Series in which nothing passes from X to Y, though a plain test would say so."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import pgmpy_infoflow as pif

from .study import Case

NOISE = 5e-3


def scenario_3(n_rows, rng):
    """Y copies itself and X copies Y, each with a little noise."""
    y_flips, x_flips = rng.random((2, n_rows + 1)) < NOISE / 2
    y = (y_flips.cumsum() + rng.integers(2)) % 2
    return pd.DataFrame({"X": y[:-1] ^ x_flips[1:], "Y": y[1:]})


def slow(n_rows, rng):
    """Independent slow processes seen through noise, so that one lag is far too few."""
    hidden = lfilter([1], [1, -0.95], rng.standard_normal((2, n_rows + 200)))[:, 200:]
    return pd.DataFrame((hidden + 2 * rng.standard_normal(hidden.shape)).T, columns=["X", "Y"])


def slow_signs(n_rows, rng):
    return slow(n_rows, rng) > 0


def reverse(n_rows, rng):
    y = lfilter([1], [1, -0.8], rng.standard_normal(n_rows + 101))
    x = lfilter([1], [1, -0.5], y[:-1] + rng.standard_normal(n_rows + 100))
    return pd.DataFrame({"X": x, "Y": y[1:]})[100:]


def driven(n_rows, rng):
    x = lfilter([1], [1, -0.8], rng.standard_normal(n_rows + 101))
    y = lfilter([1], [1, -0.5], 0.3 * x[:-1] + rng.standard_normal(n_rows + 100))
    return pd.DataFrame({"X": x[1:], "Y": y})[100:]


def walks(n_rows, rng):
    return pd.DataFrame(rng.standard_normal((n_rows, 2)).cumsum(axis=0), columns=["X", "Y"])


def trending(n_rows, rng):
    values = rng.standard_normal((n_rows, 2)) + np.linspace(0, 5, n_rows)[:, None]
    return pd.DataFrame(values, columns=["X", "Y"])


def measured(measure, estimator, simulate, n_rows, rng):
    return measure(pif.TimeSeries(simulate(n_rows, rng), estimator=estimator), "X", "Y", rng=rng)


def cases():
    for label, measure in [("flow", pif.information_flow), ("transfer", pif.transfer_entropy)]:
        for estimator, name, simulate, sizes in [
            ("counting", "Scenario 3", scenario_3, (10_000, 1_000_000)),
            ("counting", "too few lags", slow_signs, (500, 5_000, 100_000)),
            ("gaussian", "coupling the other way", reverse, (500,)),
            ("gaussian", "too few lags", slow, (500, 5_000)),
            ("gaussian", "random walks", walks, (500,)),
            ("gaussian", "shared trend", trending, (500,)),
        ]:
            for n_rows in sizes:
                option = "auto" if estimator == "counting" else estimator
                estimate = partial(measured, measure, option, simulate, n_rows)
                yield Case(estimator, f"series {label}, {name}", n_rows, 0.0, estimate, 600)
    truth = np.log2(1 + 0.3**2 / (1 - 0.8**2)) / 2
    estimate = partial(measured, pif.information_flow, "gaussian", driven, 500)
    yield Case("gaussian", "series flow, driven", 500, truth, estimate, 600)
