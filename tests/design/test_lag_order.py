import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from statsmodels.tsa.api import VAR

from pgmpy_infoflow import InfoFlowError
from pgmpy_infoflow.design.lag_order import select_order
from pgmpy_infoflow.design.timeline import Timeline


def select_lags(values, timeline, criterion):
    return select_order(values.T, timeline, criterion)


def trials(count, length):
    starts = np.arange(count) * length
    return Timeline(count * length, starts, starts, pd.RangeIndex(count))


def third_order(rng, shape):
    return lfilter([1], [1, -0.3, 0, -0.4], rng.normal(size=shape), axis=-2)


@pytest.mark.parametrize("criterion", ["aic", "bic"])
def test_an_unbroken_series_gets_the_order_that_statsmodels_picks(criterion):
    for rng in np.random.default_rng(0).spawn(20):
        n, k = rng.integers(25, 400), rng.integers(2, 5)
        values = third_order(rng, (n, k)) @ rng.normal(size=(k, k))
        expected = max(VAR(values).select_order().selected_orders[criterion], 1)
        assert select_lags(values + 1e8, trials(1, n), criterion) == expected


def test_white_noise_gets_one_lag_not_zero():
    assert select_lags(np.random.default_rng(0).normal(size=(500, 2)), trials(1, 500), "bic") == 1


def test_lags_do_not_cross_trials_or_missing_values():
    # Each trial repeats the one before, which only a lag across the boundary could use.
    rng = np.random.default_rng(0)
    walk = np.cumsum(rng.normal(size=(300, 6, 2)), axis=0) * 0.1 + rng.normal(size=(300, 6, 2))
    values = walk.reshape(-1, 2)
    assert select_lags(values, trials(1, 1800), "bic") >= 6
    assert select_lags(values, trials(300, 6), "bic") <= 3
    gapped = np.concatenate([walk, np.full((300, 1, 2), np.nan)], axis=1).reshape(-1, 2)
    assert select_lags(gapped, trials(1, 2100), "bic") <= 3


def test_offsets_between_trials_are_not_taken_for_memory():
    rng = np.random.default_rng(0)
    values = third_order(rng, (20, 200, 2)) + 10 * rng.normal(size=(20, 1, 2))
    assert select_lags(values.reshape(-1, 2), trials(20, 200), "bic") == 3


def test_constant_and_copied_series_do_not_change_the_order():
    x = third_order(np.random.default_rng(0), (2000, 1))
    assert select_lags(np.hstack([x, 2 * x, np.ones_like(x)]), trials(1, 2000), "bic") == 3


def test_an_unknown_criterion_is_refused():
    with pytest.raises(InfoFlowError, match="'aic' or 'bic'"):
        select_lags(np.zeros((9, 1)), trials(1, 9), "hqic")
