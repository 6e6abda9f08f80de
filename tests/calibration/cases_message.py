"""Information about a message. "Rejected" counts data sets with any significant step."""

import math
from functools import partial
from types import SimpleNamespace

import numpy as np
from scipy.signal import lfilter
from scipy.special import entr, ndtr

import pgmpy_infoflow as pif

from .study import Case


def trials_of(message, estimator="auto", **signals):
    """A TimeSeries from a message of shape (trials,) and signals of shape (trials, steps)."""
    n_steps = next(iter(signals.values())).shape[1]
    columns = {"m": np.repeat(message[:, None], n_steps, axis=1), **signals}
    return pif.TimeSeries.from_arrays(columns, estimator=estimator)


def smooth(rng, shape):
    return lfilter([0.6], [1, -0.8], rng.normal(size=shape))


def classes(rng, n):
    return rng.choice(["left", "right", "none"], n, p=[0.6, 0.3, 0.1])


def unrelated(rng, shape):
    return rng.normal(size=shape[0]), {"x": smooth(rng, shape), "z": smooth(rng, shape)}


def unrelated_spikes(rng, shape):
    rate = np.exp(0.5 * smooth(rng, shape))
    spikes = {"x": rng.poisson(0.1 * rate), "z": np.minimum(rng.poisson(rate), 3)}
    return classes(rng, shape[0]), spikes


def linear_relay(rng, shape):
    message = rng.normal(size=shape[0])
    z = message[:, None] + 0.3 * smooth(rng, shape)
    return message, {"x": z + 0.3 * smooth(rng, shape), "z": z}


def bent_relay(rng, shape):
    message = classes(rng, shape[0])
    z = 2.0 * (message == "left")[:, None] + smooth(rng, shape)
    return message, {"x": np.tanh(z) + 0.2 * np.abs(z) * rng.normal(size=shape), "z": z}


def counted_relay(rng, shape):
    message = rng.integers(2, size=shape[0])
    z = rng.binomial(3, 0.15 + 0.6 * message[:, None], shape)
    return message, {"x": rng.binomial(z, 0.7), "z": z}


def carried(rng, shape):
    message = rng.normal(size=shape[0])
    return message, {"x": message[:, None] + rng.normal(size=shape)}


def drifting(block, drift, effect, rng, shape):
    """A binary message in blocks of trials (1 for a random order), and a signal that drifts."""
    n = shape[0]
    message = rng.integers(2, size=n) if block == 1 else np.arange(n) // block % 2
    order = np.linspace(0, 1, n)[:, None]
    wander = lfilter([math.sqrt(1 - 0.95**2)], [1, -0.95], rng.normal(size=(n + 60, 1)), axis=0)
    level = {
        "no drift": 0,
        "a smooth drift": 2 * order + np.sin(2 * np.pi * (1.5 * order + rng.random())),
        "a weak trend": 0.5 * order,
        "a random drift": wander[60:],
        "drifting counts": 0.5 * wander[60:],
    }[drift] + effect * np.outer(message, np.arange(shape[1]) == shape[1] - 1)
    if drift == "drifting counts":
        return message, {"x": rng.poisson(3 * np.exp(level))}
    return message, {"x": level + rng.normal(size=shape)}


def drifting_relay(block, rng, shape):
    """z drifts and carries the message, and x is a noisy copy of it."""
    message, signals = drifting(block, "a random drift", 2, rng, shape)
    return message, {"x": signals["x"] + 0.5 * rng.normal(size=shape), "z": signals["x"]}


def dosed(rng, shape):
    """A new amount for each block of ten trials, and a signal that only drifts."""
    signals = drifting(10, "a random drift", 0, rng, shape)[1]
    return rng.normal(size=shape[0] // 10).repeat(10), signals


def drifting_choice(block, effect, rng, shape):
    """Whether a drifting signal is positive."""
    message, signals = drifting(block, "a random drift", effect, rng, shape)
    return message, {"x": signals["x"] > 0}


def choice_bits(effect):
    """What a fair label shares with `drifting_choice` when the standard normal drift is known."""
    drift, weights = np.polynomial.hermite_e.hermegauss(40)
    chances = ndtr(drift + np.array([[0], [effect]]))
    lost = [entr(p) + entr(1 - p) for p in (chances.mean(axis=0), chances)]
    return np.average(lost[0] - lost[1].mean(axis=0), weights=weights) / math.log(2)


def estimate(simulate, shape, given, rng):
    """The last step's estimate, with the smallest p-value of all; `given` None searches."""
    message, signals = simulate(rng, shape)
    series = trials_of(message, **signals)
    if given is None:
        table = pif.message_flow(series, "m", rng=rng).assign(raw_bits=lambda table: table.bits)
    else:
        table = pif.message_information(series, "m", "x", given=given, rng=rng)
    last = table.iloc[-1]
    if "cannot be told from time's" in last.note:
        raise pif.PositivityError(last.note)
    return SimpleNamespace(
        bits=last.bits,
        raw_bits=last.raw_bits,
        interval=(last.low, last.high),
        p_value=table["p_value"].min(),
    )


DESIGNS = {
    "unrelated message": (unrelated, (100, 20), (), 0),
    "unrelated label, sparse spikes": (unrelated_spikes, (150, 20), (), 0),
    "unrelated message, search": (unrelated, (60, 6), None, 0),
    "unrelated label, search": (unrelated_spikes, (150, 6), None, 0),
    "given carries it, linearly": (linear_relay, (100, 10), "z", 0),
    "given carries it, nonlinearly": (bent_relay, (200, 4), "z", 0),
    "given carries it, in counts": (counted_relay, (200, 10), "z", 0),
    "signal carries it": (carried, (100, 2), (), math.log2(2) / 2),
}

BLOCKS = {1: "interleaved", 10: "blocks of 10", 25: "blocks of 25", 50: "four blocks"}
# Two unit normals 0.7 apart share this much with a fair label. That is with the drift known.
SHIFT, SHIFT_BITS = 0.7, 0.0834
for block, layout in BLOCKS.items():
    for drift in ("a smooth drift", "a random drift"):
        DESIGNS[f"{layout}, {drift}"] = partial(drifting, block, drift, 0), (200, 2), (), 0
    simulate = partial(drifting, block, "a random drift", SHIFT)
    DESIGNS[f"{layout}, a random drift and a shift"] = simulate, (200, 2), (), SHIFT_BITS
for block in (1, 25):
    layout = BLOCKS[block]
    DESIGNS[f"{layout}, a drifting relay"] = partial(drifting_relay, block), (200, 2), "z", 0
    for effect, name in [(0, "a drifting choice"), (1.5, "a drifting choice and a shift")]:
        simulate = partial(drifting_choice, block, effect)
        DESIGNS[f"{layout}, {name}"] = simulate, (200, 2), (), choice_bits(effect)
DESIGNS |= {
    "few trials, a shift": (partial(drifting, 1, "no drift", SHIFT), (40, 2), (), SHIFT_BITS),
    "blocks of 10 with their own amounts, a random drift": (dosed, (200, 2), (), 0),
    "blocks of 25, drifting counts": (partial(drifting, 25, "drifting counts", 0), (200, 2), (), 0),
    "two blocks, no drift": (partial(drifting, 100, "no drift", 0), (200, 2), (), 0),
    "two blocks, a shift": (partial(drifting, 100, "no drift", SHIFT), (200, 2), (), SHIFT_BITS),
    "two blocks, a weak trend": (partial(drifting, 100, "a weak trend", 0), (200, 2), (), 0),
}


def cases():
    for design, (simulate, shape, given, truth) in DESIGNS.items():
        work = partial(estimate, simulate, shape, given)
        repeats = 1000 if design == "unrelated message" else 300
        yield Case("Message", f"{design}, {shape[1]} steps", shape[0], truth, work, repeats)
