"""Linear designs, with truths in closed form."""

from functools import partial

import numpy as np
import pandas as pd
from pgmpy.base import DAG

import pgmpy_infoflow as pif

from .study import Case

STRENGTHS = {"zero": 0.0, "weak": 0.1, "strong": 1.0}


def confounded(link, n_rows, rng):
    z, x_noise, y_noise = rng.standard_normal((3, n_rows))
    x = 0.8 * z + x_noise
    data = pd.DataFrame({"Z": z, "X": x, "Y": link * x + z + y_noise})
    return data, [("Z", "X"), ("Z", "Y"), ("X", "Y")]


def mediated(link, n_rows, rng):
    u, x_noise, m_noise, y_noise = rng.standard_normal((4, n_rows))
    x = u + x_noise
    m = x + m_noise
    data = pd.DataFrame({"X": x, "M": m, "Y": link * m + u + y_noise})
    return data, DAG([("U", "X"), ("U", "Y"), ("X", "M"), ("M", "Y")], latents={"U"})


def uneven_noise(link, n_rows, rng):
    """Heavy-tailed noise whose size follows the confounder, and so the source."""
    z = rng.standard_normal(n_rows)
    size = np.exp(z / 3)
    data = pd.DataFrame({"Z": z, "X": z + size * rng.standard_normal(n_rows)})
    data["Y"] = z + size * rng.standard_t(6, n_rows)
    return data, [("Z", "X"), ("Z", "Y"), ("X", "Y")]


def flow(estimator, simulate, link, n_rows, rng):
    data, graph = simulate(link, n_rows, rng)
    observations = pif.Observations(
        np.exp(data) if estimator == "copula" else data, graph, estimator=estimator
    )
    return pif.information_flow(observations, "X", "Y", rng=rng)


def cases():
    for strength, link in STRENGTHS.items():
        adjusted = np.log2(1 + link**2 * 1.64 / 2) / 2
        front_door = np.log2(1 + link**2 * 2 / (link**2 + 2)) / 2
        for estimator, name, simulate, truth, sizes in [
            ("gaussian", "adjustment", confounded, adjusted, (50, 200, 5_000)),
            ("gaussian", "front door", mediated, front_door, (200, 5_000)),
            ("copula", "adjustment, log-normal", confounded, adjusted, (200, 5_000)),
        ]:
            for n_rows in sizes:
                estimate = partial(flow, estimator, simulate, link, n_rows)
                # This test rests on the bootstrap alone, so its level needs the closest look.
                repeats = 4000 if name == "front door" and not link else 500
                yield Case(estimator, f"{name}, {strength}", n_rows, truth, estimate, repeats)
    estimate = partial(flow, "gaussian", uneven_noise, 0.0, 1_000)
    yield Case("gaussian", "adjustment, uneven heavy-tailed noise, zero", 1_000, 0.0, estimate, 500)
