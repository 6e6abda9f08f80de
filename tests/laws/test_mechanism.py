import numpy as np
import pytest

from pgmpy_infoflow.distributions.mechanisms.families import Categories, Mixture
from pgmpy_infoflow.distributions.mechanisms.levels import Levels
from pgmpy_infoflow.distributions.mechanisms.selection import fit
from pgmpy_infoflow.design.sample import Column

SHARES = np.full(4, 0.25)
EDGES = np.array([-1e30, -0.5, 0.1, 1.0, 1e30])
FAMILIES = [
    (Categories(SHARES), 3),
    (Mixture(SHARES, EDGES, False), 2),
    (Mixture(SHARES, EDGES, False), 8),
]


@pytest.mark.parametrize(("family", "n_parameters"), FAMILIES)
def test_slopes_are_the_derivatives_of_the_log_probability(family, n_parameters):
    parameters = 0.4 * np.random.default_rng(0).normal(size=(n_parameters, 20))
    codes = np.arange(20) % 4
    for slope, step in zip(family.slopes(parameters, codes)[1], np.eye(n_parameters), strict=True):
        up, down = (
            np.log(family.probability(parameters + h * step[:, None], codes)) for h in (1e-6, -1e-6)
        )
        np.testing.assert_allclose(slope, (up - down) / 2e-6, atol=1e-3)


@pytest.mark.parametrize(("family", "n_parameters"), FAMILIES)
def test_draws_follow_the_probabilities(family, n_parameters):
    rng = np.random.default_rng(1)
    parameters = 0.5 * rng.normal(size=n_parameters)
    shares = np.bincount(family.draw(parameters, rng.random((2, 100_000)))) / 100_000
    np.testing.assert_allclose(shares, family.probability(parameters, np.arange(4)), atol=0.006)


def fitted(outcome, *parents):
    outcome, *parents = (Levels.of(Column(values)) for values in (outcome, *parents))
    return fit(outcome, outcome.codes, parents, [parent.codes for parent in parents])


def test_a_linear_mechanism_seldom_gains_terms():
    tables = np.random.default_rng(2).normal(size=(30, 3, 400))
    extra = [len(fitted(x + y + noise, x, y).terms) > 4 for x, y, noise in tables]
    assert np.mean(extra) < 0.35


def test_a_curve_in_a_sum_is_found_with_its_weights():
    x, y, idle, noise = np.random.default_rng(3).normal(size=(4, 2000))
    parts = fitted(np.sin(2 * x + y) + 0.3 * noise, x, y, idle).blends[0].parts
    assert [parent for parent, _, _ in parts] == [0, 1]
    assert parts[0][2] / parts[1][2] == pytest.approx(2, abs=0.15)
