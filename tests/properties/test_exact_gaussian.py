"""Random linear Gaussian networks against covariances in exact rational arithmetic."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

import pgmpy_infoflow as pif
from pgmpy_infoflow.queries import Options
from pgmpy_infoflow.systems.gaussian_network import Equation, GaussianNetwork

from ..enumeration import random_sets

NOISES = {
    "ordinary": lambda rng: rng.uniform(0.5, 2),
    "any scale": lambda rng: 10 ** rng.uniform(-6, 6),
    "extremes": lambda rng: rng.choice([1e-6, 1e6]),
    "some noiseless": lambda rng: rng.choice([0, 0, 1e-6, 1, 1e6]),
}


def random_equations(rng, noise):
    equations = {}
    for node in range(rng.integers(3, 10)):
        parents = [parent for parent in range(node) if rng.random() < 0.45]
        equations[node] = Equation(parents, rng.normal(size=len(parents) + 1), float(noise(rng)))
    return equations


def system_of(equations):
    return GaussianNetwork({node: cpd.evidence for node, cpd in equations.items()}, equations)


def draw(equations, imposed, copy):
    """Each node's loadings in one of three independent copies of the network."""
    size, rows = len(equations), {}
    for node, (parents, beta, std) in equations.items():
        row = np.full(3 * size, Fraction(0))
        row[copy * size + node] = Fraction(std)
        row = row + sum(Fraction(b) * rows[p] for b, p in zip(beta[1:], parents, strict=True))
        rows[node] = imposed.get(node, row)
    return rows


def variances_in_turn(rows):
    covariance = np.array(rows) @ np.array(rows).T
    for number in range(len(rows)):
        yield (variance := covariance[number, number])
        if variance:
            covariance = covariance - np.outer(covariance[number], covariance[number]) / variance


def rational_bits(equations, a, b, s, causal):
    rows = draw(equations, {}, 0)
    if causal:
        rows = draw(equations, {node: rows[node] for node in s}, 1)
        rows = draw(equations, {node: rows[node] for node in s + a}, 2)
    before, after = (
        list(variances_in_turn([rows[n] for n in order]))[-len(b) :] for order in (s + b, s + a + b)
    )
    return sum(
        math.log2(x / y) / 2 if y else math.inf for x, y in zip(before, after, strict=True) if x
    )


@pytest.mark.parametrize("noise", NOISES)
def test_sets(noise):
    rng = np.random.default_rng(0)
    for _ in range(100):
        equations = random_equations(rng, NOISES[noise])
        system, (a, b, s) = system_of(equations), random_sets(rng, equations, most=3)
        flow = pif.information_flow(system, a, b, do=s).bits
        assert flow == pytest.approx(rational_bits(equations, a, b, s, True), abs=1e-9)
        information = pif.mutual_information(system, a, b, given=s).bits
        assert information == pytest.approx(rational_bits(equations, a, b, s, False), abs=1e-9)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("measure", ["information_flow", "mutual_information"])
def test_all_pairs(noise, measure):
    rng = np.random.default_rng(1)
    for _ in range(12):
        system = system_of(random_equations(rng, NOISES[noise]))
        bits = system.all_pairs(measure, False, Options())
        assert np.isnan(bits).mean() < 0.1
        for a, b in itertools.permutations(system.variables, 2):
            single = getattr(pif, measure)(system, a, b).bits
            assert np.isnan(bits[a, b]) or bits[a, b] == pytest.approx(single, abs=1e-9)
