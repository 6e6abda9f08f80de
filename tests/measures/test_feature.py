"""Feature transfer against closed forms, enumeration and simulated relays."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import pgmpy_infoflow as pif

from ..calibration import cases_recordings as cases
from ..calibration.study import study


def transfer(arrays, estimator="auto", **options):
    series = pif.TimeSeries.from_arrays(arrays, estimator=estimator)
    return pif.feature_transfer(series, "stimulus", "x", "y", **options)


def entropy(p):
    return -p * np.log2(p) - (1 - p) * np.log2(1 - p)


@pytest.mark.parametrize("estimator", ["auto", "gaussian"])
def test_a_gaussian_relay_passes_on_what_the_target_knows(estimator):
    arrays = cases.passed(np.random.default_rng(0), 10_000, kind="amount")
    table = transfer(arrays, estimator, max_delay=5, n_resamples=39)
    found = table[table["significant"]]
    assert found["delay"].to_dict() == dict.fromkeys(range(12, 16), 4)
    np.testing.assert_allclose(found["bits"], np.log2(1 + 0.64 / 1.64) / 2, atol=0.02)
    assert "first at 12" in table.attrs["summary"]


def test_counting_a_binary_relay_in_its_exact_proportions():
    """Each of two links flips a bit once in four, so the target's bit is wrong 3 times in 8."""
    flips = [0, 0, 0, 1]
    stimulus, first, second, noise = np.array([*product([0, 1], flips, flips, [0, 1])] * 20).T
    x, y = np.c_[stimulus ^ first, noise], np.c_[noise, stimulus ^ first ^ second]
    arrays = {"stimulus": np.c_[stimulus, stimulus], "x": x, "y": np.array(["off", "on"])[y]}
    series = pif.TimeSeries.from_arrays(arrays, time_effects=None)
    table = pif.feature_transfer(series, "stimulus", "x", "y")
    assert table.loc[1, "bits"] == pytest.approx(1 - entropy(3 / 8))
    assert table.loc[1, "significant"]


def test_every_information_is_of_the_same_four_variables():
    """As in Celotto et al.: the message, both pasts at one delay, and the target's present."""
    rng = np.random.default_rng(0)
    stimulus, (x, y) = rng.normal(size=(20_000, 1)), rng.normal(size=(2, 20_000, 6))
    x[:, 1:4] += stimulus
    y[:, 3:] += x[:, :-3]
    arrays = {"stimulus": stimulus.repeat(6, axis=1), "x": x, "y": y}
    table = transfer(arrays, "gaussian", max_delay=5, by_delay=True, n_resamples=0)
    for time, delay, found in table[["delay", "bits"]].itertuples():
        four = [stimulus[:, 0], x[:, time - delay], y[:, time - delay], y[:, time]]
        bits = -np.log2(1 - np.triu(np.corrcoef(four), 1) ** 2) / 2
        shared = np.min([bits[0, 1], bits[0, 3]]), np.min([bits[1, 3], bits[0, 3]])
        expected = max(min(shared[0] - bits[0, 2], shared[1] - bits[2, 3]), 0)
        assert found == pytest.approx(expected, abs=1e-4)
    assert table.loc[5].set_index("delay")["bits"].idxmax() == 3


def test_the_map_holds_each_times_best_row():
    arrays = cases.passed(np.random.default_rng(0), 100)
    best, every = transfer(arrays), transfer(arrays, by_delay=True)
    assert len(every) == sum(min(time, 10) for time in range(cases.STEPS))
    rows = every.set_index("delay", append=True).loc[[*best["delay"].items()]]
    pd.testing.assert_frame_equal(rows.reset_index("delay"), best)


def test_relays_are_found_and_the_rest_is_not():
    chosen = [c for c in cases.decisions() if c.estimator == "Feature transfer" and c.n_rows == 100]
    rates = pd.Series([study(case, 4).rejected for case in chosen], [c.truth for c in chosen])
    assert rates[1].mean() >= 0.8
    # Three standard errors of the pooled rate above the level.
    assert rates[0].mean() <= 0.05 + 3 * np.sqrt(0.0475 / (4 * len(rates[0])))


def test_gaps_and_constant_steps():
    arrays = cases.passed(np.random.default_rng(0), 200)
    arrays["x"][:5, 3], arrays["x"][:, 0], arrays["y"][:150, -2:] = np.nan, 0, np.nan
    table = transfer(arrays)
    assert table.index.tolist() == list(range(1, 28))
    assert table.query("significant").index.tolist() == [12, 13, 14, 15]
    assert "195 complete of 200" in table.attrs["summary"]


@pytest.mark.parametrize(
    ("question", "options", "cause"),
    [
        (("x", "stimulus", "y"), {}, "varies within trial"),
        (("stimulus", "x", "x"), {}, "both"),
        (("stimulus", ["x", "y"], "y"), {}, "one source and one target"),
        (("stimulus", "x", "y"), {"max_delay": 0.3}, "whole number of steps from 1 to 29"),
    ],
)
def test_refusals(question, options, cause):
    series = pif.TimeSeries.from_arrays(cases.passed(np.random.default_rng(0), 20))
    with pytest.raises(pif.InfoFlowError, match=cause):
        pif.feature_transfer(series, *question, **options)
