"""Granger causality: one recording, a fit to each trial, and pooled trials."""

import math
from functools import partial

import numpy as np
from scipy.linalg import solve_discrete_lyapunov
from scipy.signal import lfilter

import pgmpy_infoflow as pif

from .study import Case


def series_of(values, lags=1, **options):
    """A TimeSeries of x, y, z ... from an array (steps, series) or (trials, steps, series)."""
    return pif.TimeSeries.from_arrays(values, "xyzuv"[: values.shape[-1]], lags=lags, **options)


def autoregressive(weights, rng, shape, burn_in=200):
    """Two independent series."""
    noise = rng.normal(size=(*shape[:-1], shape[-1] + burn_in, 2))
    return lfilter([1], [1, *-np.array(weights)], noise, axis=-2)[..., burn_in:, :]


def coupled(matrix, rng, shape, burn_in=50):
    """A first-order autoregression; `matrix[i][j]` is the effect of series j on series i."""
    values = rng.normal(size=(shape[-1] + burn_in, *shape[:-1], len(matrix)))
    weights = np.transpose(matrix)
    for step in range(1, len(values)):
        values[step] += values[step - 1] @ weights
    return np.moveaxis(values[burn_in:], 0, -2)


def true_bits(matrix):
    """From x to y at one lag."""
    covariance = solve_discrete_lyapunov(np.array(matrix), np.eye(2))
    unknown = covariance[0, 0] - covariance[0, 1] ** 2 / covariance[1, 1]
    return math.log2(1 + matrix[1][0] ** 2 * unknown) / 2


def walks(rng, shape, drift=0.0):
    return np.cumsum(rng.normal(drift, size=(*shape, 2)), axis=-2)


def trends(rng, shape):
    return rng.normal(size=(*shape, 2)) + np.linspace(0, 6, shape[-1])[:, None]


def scenario_3(rng, shape):
    """y copies itself and x copies y, each wrongly once in 200 steps."""
    flips = rng.random((shape[0] + 1, 2)) < 0.005
    y = np.cumsum(flips[:, 1]) % 2
    return np.column_stack([y[:-1] ^ flips[1:, 0], y[1:]]).astype(float)


def shared_volatility(rng, shape):
    return rng.normal(size=(*shape, 2)) * np.exp(0.3 * autoregressive([0.9], rng, shape)[..., :1])


def drifting(simulate, rng, shape):
    """The same with a shared response that fades over the trials."""
    response = np.sin(np.linspace(0, 3 * np.pi, shape[1]))[:, None] * np.array([1, -0.7])
    return simulate(rng, shape) + np.geomspace(6, 1, shape[0])[:, None, None] * response


def evoked(simulate, rng, shape):
    """The same with a large offset for each trial, and a response that all trials share."""
    steps = np.arange(shape[1])[:, None] - np.array([0.3, 0.5]) * shape[1]
    response = 4 * np.exp(-((4 * steps / shape[1]) ** 2))
    return simulate(rng, shape) + response + 10 * rng.normal(size=(shape[0], 1, 2))


def brief_response(rng, shape):
    """A smooth bump that reaches y two steps after x, and so passes for memory and for a link."""
    steps = np.arange(shape[1])[:, None] - shape[1] / 3 - np.array([0, 2])
    return coupled(REVERSE, rng, shape) + 5 * np.exp(-((steps / 4) ** 2))


WEAK, STRONG = [[0.5, 0], [0.1, 0.5]], [[0.9, 0], [0.5, 0.3]]
REVERSE = [[0.5, 0.5], [0, 0.7]]

# Design: simulator, truth, lags, shapes.
ONE_RECORDING = {
    "independent": (partial(autoregressive, [0.5]), 0, 3, [30, 1000]),
    "weak coupling": (partial(coupled, WEAK), true_bits(WEAK), "auto", [500]),
    "strong coupling": (partial(coupled, STRONG), true_bits(STRONG), "auto", [100, 1000]),
    "random walks": (walks, 0, "auto", [50, 200, 2000]),
    "random walks with drift": (partial(walks, drift=0.3), 0, 2, [200]),
    "roots of 0.97": (partial(autoregressive, [0.97]), 0, "auto", [200, 1000]),
    "noisy trends": (trends, 0, "auto", [200]),
    "too few lags, smooth": (partial(autoregressive, [1.6, -0.7]), 0, 1, [100, 1000]),
    "too few lags, slow": (partial(autoregressive, [0.4, 0.2, 0.3]), 0, 1, [100, 1000]),
    "too few lags, slight": (partial(autoregressive, [0.7, 0.15]), 0, 1, [200]),
    "Scenario 3": (scenario_3, 0, "auto", [3000, 20_000]),
    "shared volatility": (shared_volatility, 0, 2, [500]),
}
EACH_TRIAL = {
    "brief response": (brief_response, 0, 2, [(5, 100)]),
    "fading response": (partial(drifting, partial(autoregressive, [0.3])), 0, 1, [(40, 40)]),
    "evoked, reverse coupling": (partial(evoked, partial(coupled, REVERSE)), 0, 1, [(30, 50)]),
    "random walks": (walks, 0, 2, [(20, 50)]),
    "weak coupling": (partial(coupled, WEAK), true_bits(WEAK), 1, [(30, 100)]),
    "strong coupling": (partial(coupled, STRONG), true_bits(STRONG), 1, [(20, 200)]),
}
POOLED = {
    "brief response": (brief_response, 0, "auto", [(5, 100)]),
    "evoked, reverse coupling": (
        partial(evoked, partial(coupled, REVERSE)),
        0,
        "auto",
        [(300, 6), (3, 200)],
    ),
    "too few lags": (partial(autoregressive, [1.6, -0.7]), 0, 1, [(50, 12)]),
    "random walks": (walks, 0, "auto", [(100, 10), (3, 200)]),
    "weak coupling": (
        partial(evoked, partial(coupled, WEAK)),
        true_bits(WEAK),
        "auto",
        [(200, 12)],
    ),
    "strong coupling": (partial(coupled, STRONG), true_bits(STRONG), "auto", [(50, 40)]),
}


def estimate(simulate, shape, lags, pooled, rng):
    values = simulate(rng, shape)
    return pif.granger(series_of(values, lags), "x", "y", pooled=pooled, rng=rng)


def cases():
    kinds = {"Granger": ONE_RECORDING, "Granger by trial": EACH_TRIAL, "Granger, pooled": POOLED}
    for kind, designs in kinds.items():
        for design, (simulate, truth, lags, shapes) in designs.items():
            for shape in map(np.atleast_1d, shapes):
                work = partial(estimate, simulate, tuple(shape), lags, designs is POOLED)
                trials = f", {shape[0]} trials" if len(shape) == 2 else ""
                yield Case(kind, design + trials, int(shape.prod()), truth, work)
