"""Routes, shares, decompositions, capacities, instruments and hidden confounding.

The truths are exact answers on the simulating model, which other tests hold to enumeration.
"""

from functools import partial
from types import SimpleNamespace

import numpy as np
from pgmpy.base import DAG
from scipy.special import expit

import pgmpy_infoflow as pif

from ..questions import (
    arrows,
    binary,
    edges_of,
    gate,
    gaussian_network,
    linear_rows,
    shifted_normals,
    table_network,
    table_rows,
)
from .study import Case

REPEATS = 300
INSTRUMENTED = DAG(arrows("ZX XY UX UY"), latents={"U"})


def as_result(table, row):
    own = table.iloc[row]
    return SimpleNamespace(
        bits=own.bits, raw_bits=own.raw_bits, interval=(own.low, own.high), p_value=own.p_value
    )


def routed(system, **routes):
    return pif.information_flow(system, "X", "Y", **routes)


def capacity(system):
    return pif.causal_capacity(system, "X", "Y", n_resamples=199)


def policy(system):
    return pif.information_flow(system, "X", "Y", source_distribution="uniform")


def shares(system):
    return pif.attribute(system, "Y")


def parts(system, redundancy="broja"):
    return pif.decompose(system, ["A", "B"], "Y", redundancy=redundancy, n_resamples=199)


def counted(tables, n_rows, rng):
    return pif.Observations(
        table_rows(tables, n_rows, rng), edges_of({n: t[0] for n, t in tables.items()})
    )


def regressed(equations, n_rows, rng):
    rows = linear_rows(equations, n_rows, rng)
    return pif.Observations(rows, edges_of(equations), estimator="gaussian")


def measured(tables, n_rows, rng):
    """The rows with Y's fine grid of states as a number."""
    data = counted(tables, n_rows, rng)
    return pif.Observations(data.data.assign(Y=data.data["Y"] + rng.random(n_rows)), data.graph)


def answer(ask, row, simulate, model, n_rows, rng):
    found = ask(simulate(model, n_rows, rng))
    return found if row is None else as_result(found, row)


def case(name, ask, simulate, model, n_rows, row=None):
    exact = ask((gaussian_network if simulate is regressed else table_network)(model))
    truth = exact.bits if row is None else exact["bits"][row]
    estimator = {counted: "counting", regressed: "linear", measured: "nonlinear"}[simulate]
    return Case(
        estimator, name, n_rows, truth, partial(answer, ask, row, simulate, model, n_rows), REPEATS
    )


def route_cases():
    for name, a, b in ("zero", 0, 1), ("weak", 0.3, 0.3), ("strong", 1, 1):
        ask, ones = partial(routed, through="M"), np.add.outer([-1, 0], [0, 2 * b])
        equations = {"Z": {}, "X": {"Z": 0.5}, "M": {"X": a / 2}, "Y": {"M": b, "X": 0.5, "Z": 1}}
        tables = {
            "X": ("", [0.6, 0.4]),
            "M": ("X", binary(expit([-a, a]))),
            "Y": ("XM", binary(expit(ones))),
        }
        yield case(f"route, {name}", ask, regressed, equations, 400)
        yield case(f"route, {name}", ask, counted, tables, 400)
    tables = tables | {"Y": ("XM", shifted_normals(ones))}
    yield case("route, strong", ask, measured, tables, 400)
    yield case("direct route", partial(routed, avoiding="M"), measured, tables, 400)


def share_cases():
    equations = {"A": {}, "B": {"A": 0.6}, "C": {"B": 0.3}, "Y": {"A": 1, "B": 0.15, "C": 0}}
    logits = np.add.outer(np.add.outer([-1, 1], [0, 0.6]), [0, 0])
    tables = {"A": ("", [0.5, 0.5]), "B": ("A", binary([0.3, 0.6])), "C": ("", [0.7, 0.3])}
    for row, name in enumerate(["strong", "weak", "zero"]):
        yield case(f"share, {name}", shares, regressed, equations, 400, row)
        yield case(
            f"share, {name}",
            shares,
            counted,
            tables | {"Y": ("ABC", binary(expit(logits)))},
            600,
            row,
        )
    yield case("share, weak", shares, measured, gate(shifted_normals([[0, 0.4], [1, 1.4]])), 400, 1)


def part_cases():
    gates = {
        "noisy and": binary([[0.1, 0.1], [0.1, 0.9]]),
        "one source": binary([[0.3, 0.3], [0.6, 0.6]]),
        "three states": np.random.default_rng(0).dirichlet([2, 2, 2], (3, 3)),
    }
    for row, part in enumerate(["first", "second", "redundant", "synergistic"]):
        for name, table in gates.items():
            yield case(f"decomposition, {name}, {part}", parts, counted, gate(table), 500, row)
        yield case(
            f"decomposition by min, {part}",
            partial(parts, redundancy="min"),
            counted,
            gate(binary([[0.2, 0.4], [0.45, 0.8]])),
            500,
            row,
        )
        equations = {"A": {}, "B": {}, "Y": {"A": 0.6, "B": 0.5}}
        yield case(f"decomposition, {part}", parts, regressed, equations, 300, row)


def capacity_cases():
    channels = {
        "zero, 2 values": [0.4] * 2,
        "zero, 8 values": [0.4] * 8,
        "weak": [0.4, 0.45, 0.5],
        "strong": [0.05, 0.5, 0.8],
        "8 tied values": [0.3] * 4 + [0.7] * 4,
        "8 graded values": np.linspace(0.3, 0.7, 8),
    }
    for name, ones in channels.items():
        usual = np.linspace(1, 3, len(ones))
        tables = {"X": ("", usual / usual.sum()), "Y": ("X", binary(ones))}
        for n_rows in 300, 5_000:
            yield case(f"capacity, {name}", capacity, counted, tables, n_rows)
    yield case("uniform policy", policy, counted, tables, 300)
    tables = {"Z": ("", [0.5, 0.5]), "X": ("Z", [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]])}
    table = np.random.default_rng(1).dirichlet([1.5] * 3, (2, 3))
    yield case("capacity, confounded", capacity, counted, tables | {"Y": ("ZX", table)}, 600)
    for name, means in ("zero", [0, 0, 0]), ("strong", [0, 0.2, 1.5]):
        table = shifted_normals(np.add.outer([0, 1], means))
        yield case(f"capacity, {name}", capacity, measured, tables | {"Y": ("ZX", table)}, 500)
    yield case("uniform policy", policy, measured, tables | {"Y": ("ZX", table)}, 500)


def by_instrument(simulate, model, estimator, n_rows, rng):
    found = pif.information_flow(
        pif.Observations(simulate(model, n_rows, rng), INSTRUMENTED, estimator=estimator), "X", "Y"
    )
    middle = found.bits if found.p_value is not None else np.mean(found.bounds)
    return SimpleNamespace(
        bits=middle, raw_bits=middle, interval=found.interval, p_value=found.p_value or np.nan
    )


def instrument_cases():
    for name, pull in ("strong", 1), ("weak", 0.1), ("useless", 0):
        for slope in 0, 1:
            equations = {"Z": {}, "U": {}, "X": {"Z": pull, "U": 2}, "Y": {"X": slope, "U": -2}}
            estimate = partial(by_instrument, linear_rows, equations, "gaussian", 300)
            yield Case(
                "linear",
                f"instrument, {name}",
                300,
                routed(gaussian_network(equations)).bits,
                estimate,
                1000,
            )
    for name, taken in ("partial", [[0.1, 0.3], [0.6, 0.9]]), ("full", [[0, 0], [1, 1]]):
        tables = {"Z": ("", [0.8, 0.2]), "U": ("", [0.5, 0.5]), "X": ("ZU", binary(taken))}
        tables["Y"] = "XU", binary([[0.05, 0.3], [0.7, 0.95]])
        estimate = partial(by_instrument, table_rows, tables, "auto", 500)
        yield Case(
            "counting",
            f"instrument, {name} compliance",
            500,
            routed(table_network(tables)).bits,
            estimate,
            REPEATS,
        )


def confounded(simulate, model, strength, n_rows, rng):
    rows = simulate(model, n_rows, rng)
    data = rows.data if simulate is measured else rows
    estimator = "gaussian" if simulate is linear_rows else "auto"
    observations = pif.Observations(data.drop(columns="U"), arrows("ZX ZY XY"), estimator=estimator)
    own = pif.sensitivity(observations, "X", "Y", strengths=[strength]).iloc[0]
    return SimpleNamespace(
        bits=own.least, raw_bits=own.most, interval=(own.low, own.high), p_value=float(own.low == 0)
    )


def confounding_cases():
    """Confounders that bias the estimate as far as their strength allows, either way."""
    for strength in 0.05, 0.3:
        pull = np.sqrt(strength / (1 - strength))
        for slope, sign in (0, 1), (0.5, 1), (0.5, -1), (2, 1):
            equations = {"Z": {}, "U": {}, "X": {"Z": 1, "U": pull}}
            equations["Y"] = {"X": slope, "Z": 1, "U": sign * pull / np.sqrt(1 - strength)}
            estimate = partial(confounded, linear_rows, equations, strength, 500)
            name = f"hidden confounder, R squared {strength}, slope {slope}, sign {sign:+}"
            yield Case(
                "linear", name, 500, routed(gaussian_network(equations)).bits, estimate, 1000
            )
    for effect, sign in (0, 1), (1.5, 1), (1.5, -1):
        chances = expit(np.add.outer([-0.4, 0.4], [-0.7, 0.7]))
        usual = chances.mean(axis=1, keepdims=True)
        strength = np.exp(np.abs(np.log(chances / (1 - chances) * (1 - usual) / usual)).max())
        tables = {"Z": ("", [0.5, 0.5]), "U": ("", [0.5, 0.5]), "X": ("ZU", binary(chances))}
        logits = np.add.outer(np.add.outer([0, 0.5], [-3 * sign, 3 * sign]), [0, effect])
        for estimator, simulate, table in [
            ("counting", table_rows, binary(expit(logits))),
            ("nonlinear", measured, shifted_normals(logits / 2)),
        ]:
            tables = tables | {"Y": ("ZUX", table)}
            estimate = partial(confounded, simulate, tables, strength, 1_000)
            name = f"hidden confounder, odds ratio {strength:.2f}, effect {effect}, sign {sign:+}"
            yield Case(
                estimator, name, 1_000, routed(table_network(tables)).bits, estimate, REPEATS
            )


def cases():
    for group in (
        route_cases,
        share_cases,
        part_cases,
        capacity_cases,
        instrument_cases,
        confounding_cases,
    ):
        yield from group()
