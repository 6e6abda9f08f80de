"""The nearest-neighbour and nonlinear estimators."""

import ennemi
import numpy as np
import pandas as pd

import pgmpy_infoflow as pif

from .race import Race

CONFOUNDED = [("z", "a"), ("z", "b"), ("a", "b")]


def table(n_rows):
    z, e, f = np.random.default_rng(0).normal(size=(3, n_rows))
    a = 0.6 * z + 0.8 * e
    return pd.DataFrame({"z": z, "a": a, "b": a**2 + z + 0.5 * f})


def conditional_information(data):
    system = pif.Observations(data, CONFOUNDED)
    return pif.mutual_information(system, "a", "b", given="z", n_resamples=0).bits


def by_ennemi(data):
    a, b, z = (data[name].to_numpy() for name in "abz")
    return ennemi.estimate_mi(b, a, cond=z, k=4, max_threads=1).item() / np.log(2)


def races():
    for n_rows in 1000, 100_000:
        data = table(n_rows)
        yield Race(
            f"KSG conditional information, {n_rows:,} rows",
            lambda data=data: conditional_information(data),
            2,
            "ennemi",
            lambda data=data: by_ennemi(data),
            tolerance=1e-5,
        )
    for n_rows, seconds in (5000, 10), (50_000, 30):
        data = table(n_rows)
        yield Race(
            f"Nonlinear flow with its interval and test, {n_rows:,} rows",
            lambda data=data: pif.information_flow(pif.Observations(data, CONFOUNDED), "a", "b"),
            seconds,
        )
