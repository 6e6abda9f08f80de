"""The nonlinear estimator, which is the default for continuous columns."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import pgmpy_infoflow as pif

from ..estimators.mechanisms import (
    CONFOUNDED,
    FRONT_DOOR,
    MECHANISMS,
    confounded,
    gaussian_bits,
    simulated_flow,
)
from ..estimators.mechanisms import front_door as front_door_table
from .study import Case


def flow(name, n_rows, rng):
    return pif.information_flow(
        pif.Observations(confounded(name, n_rows, rng), CONFOUNDED), "a", "b"
    )


def front_door(slope, n_rows, rng):
    data = front_door_table(slope, n_rows, rng)
    return pif.information_flow(pif.Observations(data, FRONT_DOOR), "a", "b")


def information(slope, n_rows, rng):
    a, noise = rng.normal(size=(2, n_rows))
    data = pd.DataFrame({"a": a, "b": np.exp(slope * a + noise)})
    return pif.mutual_information(pif.Observations(data, [("a", "b")]), "a", "b")


def given_a_strong_cause(n_rows, rng):
    z, e, f = rng.normal(size=(3, n_rows))
    shared = np.sin(2 * z) + np.abs(z)
    data = pd.DataFrame({"z": z, "a": shared + 0.2 * e, "b": shared + 0.2 * f})
    return pif.mutual_information(pif.Observations(data, CONFOUNDED), "a", "b", given="z")


def too_few_lags(noise):
    return lfilter([1], [1, -1.8, 0.82], noise)


def coupled_the_other_way(noise):
    y = lfilter([1], [1, -0.9], noise[1])
    return lfilter([1], [1, -0.5], np.tanh(np.roll(y, 1)) + 0.5 * noise[0]), y


def coupled(noise):
    return noise[0], lfilter([1], [1, -0.5], 0.3 * np.roll(noise[0], 1) + noise[1])


def transfer(process, n_rows, rng):
    x, y = process(rng.normal(size=(2, n_rows + 200)))
    return pif.transfer_entropy(pif.TimeSeries(pd.DataFrame({"x": x, "y": y})[200:]), "x", "y")


def cases():
    def case(design, n_rows, truth, estimate, repeats=300):
        return Case("nonlinear", design, n_rows, truth, partial(estimate, n_rows), repeats)

    for name, n_rows, repeats in [
        ("zero", 100, 500),
        ("zero", 1000, 400),
        ("zero, curved confounding", 500, 300),
        ("weak", 1000, 300),
        ("linear", 100, 300),
        ("square", 1000, 150),
        ("noise scaling", 1000, 150),
        ("binary cause", 500, 200),
        ("binary outcome", 500, 200),
    ]:
        truth = MECHANISMS[name].bits
        truth = simulated_flow(name, 400_000) if truth is None else truth
        yield case(f"flow, {name}", n_rows, truth, partial(flow, name), repeats)
    for name, slope in ("zero", 0.0), ("linear", 1.0):
        truth = gaussian_bits(slope**2 / (slope**2 + 2))
        yield case(f"front door, {name}", 500, truth, partial(front_door, slope), 200)
    for name, slope in ("zero", 0.0), ("weak", 0.15), ("strong", 2.0):
        truth = gaussian_bits(slope**2)
        yield case(f"information, skewed, {name}", 300, truth, partial(information, slope))
    yield case("information given a strong cause, zero", 500, 0.0, given_a_strong_cause, 200)
    for name, process, truth in [
        ("too few lags", too_few_lags, 0.0),
        ("coupled the other way", coupled_the_other_way, 0.0),
        ("coupled", coupled, gaussian_bits(0.09)),
    ]:
        yield case(f"transfer entropy, {name}", 400, truth, partial(transfer, process))
