import numpy as np
import pytest
from scipy.linalg import solve_discrete_lyapunov

import pgmpy_infoflow as pif


# Y drives X, and X drives Y by `gain`.
def panel(rng, n_units, n_steps, gain, spread=2.0):
    step = np.array([[0.5, 0.4], [gain, 0.4]])
    values = rng.normal(size=(n_units, n_steps + 50, 2))
    for t in range(1, n_steps + 50):
        values[:, t] += values[:, t - 1] @ step.T
    truth = np.log2(1 + gain**2 * solve_discrete_lyapunov(step, np.eye(2))[0, 0]) / 2
    return values[:, 50:] + spread * rng.normal(size=(n_units, 1, 1)), truth


def flow(values, **options):
    series = pif.TimeSeries.from_arrays(values, ["x", "y"], estimator="gaussian", **options)
    return pif.information_flow(series, "x", "y")


@pytest.mark.parametrize("gain", [0, 0.3])
def test_levels_are_removed_without_nickells_bias(gain):
    values, truth = panel(np.random.default_rng(0), 5000, 8, gain)
    found = flow(values, lags=1)
    assert "a level for each trial" in found.adjusted_for
    assert found.bits == pytest.approx(truth, abs=0.002, rel=0.15)
    demeaned = values - values.mean(axis=1, keepdims=True)
    assert abs(flow(demeaned, lags=1, time_effects=None).bits - truth) > 0.004


def test_trials_without_levels_seldom_get_them():
    found = [flow(panel(rng, 50, 10, 0, 0)[0]) for rng in np.random.default_rng(0).spawn(20)]
    assert sum("a level for each trial" in result.adjusted_for for result in found) <= 5


def test_a_drifting_response_is_not_a_link():
    rng = np.random.default_rng(0)
    response = np.linspace(1, 6, 80)[:, None] * np.exp(-np.square(np.arange(25) - 10) / 20)
    values = rng.normal(size=(80, 25, 2)) + response[..., None]
    assert flow(values).bits < 0.005 < 0.05 < flow(values, lags=1, time_effects=None).bits
