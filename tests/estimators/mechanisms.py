"""Continuous and mixed mechanisms whose flow is known, or can be had by intervening."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pgmpy_infoflow.design.sample import Column
from pgmpy_infoflow.estimators.neighbours import coordinates, local_information
from pgmpy_infoflow.graphs.causal_graph import CausalGraph

CONFOUNDED = [("z", "a"), ("z", "b"), ("a", "b")]
FRONT_DOOR = CausalGraph([("a", "m"), ("m", "b")], bidirected=[("a", "b")])


def gaussian_bits(signal_to_noise):
    return np.log2(1 + signal_to_noise) / 2


@dataclass(frozen=True)
class Design:
    """`b(a, z, noise, rng)` and `a(z, noise)`, with standard normal z and noise."""

    b: Callable
    a: Callable = lambda z, e: 0.6 * z + 0.8 * e
    bits: float | None = None


def two_modes(a, z, e, rng):
    """The cause changes neither the mean nor the variance."""
    apart = 0.97 / (1 + np.exp(-3 * a))
    return 0.3 * z + apart * rng.choice([-1, 1], len(a)) + np.sqrt(1 - apart**2) * e


MECHANISMS = {
    "zero": Design(lambda a, z, e, rng: z + e, bits=0.0),
    "zero, curved confounding": Design(
        lambda a, z, e, rng: np.sin(2 * z) + z**2 + 0.5 * e, lambda z, e: 0.5 * z**2 + e, 0.0
    ),
    "weak": Design(lambda a, z, e, rng: 0.12 * a + z + e, bits=gaussian_bits(0.12**2 / 2)),
    "linear": Design(lambda a, z, e, rng: a + z + e, bits=gaussian_bits(1 / 2)),
    "square": Design(lambda a, z, e, rng: a**2 + z + 0.5 * e),
    "sine": Design(lambda a, z, e, rng: 2 * np.sin(2 * a) + z + 0.5 * e),
    "cause times confounder": Design(lambda a, z, e, rng: a * z + 0.5 * e),
    "noise scaling": Design(lambda a, z, e, rng: z + (0.3 + np.abs(a)) * e),
    "sine of a sum": Design(lambda a, z, e, rng: 2 * np.sin(2 * a + z) + 0.3 * e),
    "two modes": Design(two_modes),
    "cauchy": Design(lambda a, z, e, rng: a + z + 0.5 * rng.standard_cauchy(len(a))),
    "count": Design(lambda a, z, e, rng: rng.poisson(np.exp(0.5 + 0.5 * a + 0.4 * z)) * 1.0),
    "binary cause": Design(lambda a, z, e, rng: a * (1 + z) + z + e, lambda z, e: 0.6 * z + e > 0),
    "binary outcome": Design(lambda a, z, e, rng: a**2 - 1 + z + 1.5 * e > 0),
}


def confounded(name, n_rows, rng, intervene=False):
    design = MECHANISMS[name]
    z, e, f = rng.normal(size=(3, n_rows))
    a = rng.permutation(design.a(z, e)) if intervene else design.a(z, e)
    return pd.DataFrame({"z": z, "a": a, "b": design.b(a, z, f, rng)})


def simulated_flow(name, n_rows=60_000):
    """The information between cause and effect in the experiment that randomises the cause."""
    rng = np.random.default_rng(0)
    data = confounded(name, n_rows, rng, intervene=True)
    a, b = (coordinates([Column(data[name].to_numpy(float))], n_rows, rng) for name in "ab")
    return local_information(a, b).mean()


def front_door(slope, n_rows, rng):
    hidden, e, f, g = rng.normal(size=(4, n_rows))
    a = 0.6 * hidden + 0.8 * e
    return pd.DataFrame({"a": a, "m": a + f, "b": slope * (a + f) + hidden + g})
