from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from statsmodels.api import OLS
from statsmodels.tsa.stattools import grangercausalitytests

import pgmpy_infoflow as pif
from pgmpy_infoflow.papers.schalkwijk_kailath import simulate_schalkwijk_kailath
from tests.calibration.cases_granger import (
    REVERSE,
    STRONG,
    brief_response,
    coupled,
    evoked,
    series_of,
)


def influence(values, lags):
    restricted, full, _ = grangercausalitytests(values[:, ::-1], [lags])[lags][1]
    return np.log(restricted.ssr / full.ssr)


def ragged(trials, lags=1, **options):
    frames = [pd.DataFrame(v, columns=["x", "y"]).assign(trial=i) for i, v in enumerate(trials)]
    return pif.TimeSeries(pd.concat(frames, ignore_index=True), lags=lags, trial="trial", **options)


def test_each_trial_agrees_with_statsmodels():
    rng = np.random.default_rng(0)
    trials = [coupled(STRONG, rng, (length,)) for length in rng.integers(30, 90, 12)]
    expected = pd.Series([influence(values, 3) for values in trials])
    result = pif.granger(
        ragged([v + 1e4 * i for i, v in enumerate(trials)], 3, time_effects=None), "x", "y"
    )
    np.testing.assert_allclose(result.by_trial(), expected, rtol=1e-7)
    assert (result.influence, result.standard_error) == pytest.approx(
        (expected.mean(), expected.sem())
    )
    assert result.p_value < 0.01


def test_groups_in_each_trial_agree_with_one_fit_to_it():
    values = np.random.default_rng(0).normal(size=(6, 60, 5))
    query = {"source": ["x", "y"], "target": ["z", "u"], "given": "v"}
    expected = [
        pif.granger(series_of(trial, 2, time_effects=None), **query).influence for trial in values
    ]
    np.testing.assert_allclose(
        pif.granger(series_of(values, 2, time_effects=None), **query).by_trial(), expected
    )


def test_each_null_draw_is_the_mean_influence_of_some_permutation():
    values = coupled(STRONG, np.random.default_rng(0), (5, 40))
    table = np.array(
        [[influence(np.column_stack([a[:, 0], b[:, 1]]), 2) for b in values] for a in values]
    )
    means = np.array([table[order, range(5)].mean() for order in permutations(range(5))])
    result = pif.granger(series_of(values, 2, time_effects=None), "x", "y", n_resamples=200)
    assert np.abs(result.null[:, None] - means).min(axis=1).max() < 1e-9
    assert len(np.unique(result.null.round(9))) > 80
    assert result.p_value == (1 + np.sum(result.null > result.influence - 1e-9)) / 201


@pytest.mark.parametrize("ratio", [0.01, 0.1, 0.5])
def test_granger_causality_points_from_bob_to_alice(ratio):
    data = simulate_schalkwijk_kailath(feedback_noise=0.1 * ratio)
    series = pif.TimeSeries(data, lags=10, time="time", trial="trial")
    assert pif.granger(series, "bob", "alice", n_resamples=100).p_value == 1 / 101
    assert pif.granger(series, "alice", "bob", n_resamples=100).p_value > 0.05


@pytest.mark.parametrize("pooled", [False, True])
def test_unequal_trials_with_holes_and_a_shared_response_hold_the_level(pooled):
    rejected = 0
    for rng in np.random.default_rng(0).spawn(20):
        values = evoked(partial(coupled, REVERSE), rng, (30, 60))
        values[rng.random(values.shape) < 0.01] = np.nan
        series = ragged([trial[: rng.integers(25, 61)] for trial in values])
        rejected += pif.granger(series, "x", "y", pooled=pooled, rng=rng).p_value <= 0.05
    assert rejected <= 5


def test_a_few_unusable_trials_are_left_out_and_named():
    trials = list(coupled(STRONG, np.random.default_rng(0), (10, 40)))
    trials[2], trials[7][:, 0] = trials[2][:3], 0.1
    result = pif.granger(ragged(trials), "x", "y")
    assert list(result.by_trial().index) == [0, 1, 3, 4, 5, 6, 8, 9]
    assert result.notes[0].endswith("2, 7")


def test_mostly_unusable_trials_are_refused():
    values = np.random.default_rng(0).normal(size=(10, 40, 2))
    with pytest.raises(pif.InfoFlowError, match="too short.*pooled=True"):
        pif.granger(series_of(values[:, :5], 2), "x", "y")
    values[:, 1:, 1] = values[:, :-1, 0]
    for pooled in (False, True):
        with pytest.raises(pif.InfoFlowError, match=r"y\[0\] is perfectly fitted by x\[-1\]"):
            pif.granger(series_of(values[:, 1:]), "x", "y", pooled=pooled)
    values[..., 0] = values[:, :1, 0]
    for pooled in (False, True):
        with pytest.raises(pif.InfoFlowError, match=r"x(\[-1\])? is constant"):
            pif.granger(series_of(values), "x", "y", pooled=pooled)


def test_the_plain_pooled_test_is_the_two_way_fixed_effects_regression():
    values = evoked(partial(coupled, STRONG), np.random.default_rng(0), (20, 8))
    effects = np.hstack([np.repeat(np.eye(20), 7, axis=0), np.tile(np.eye(7), (20, 1))[:, 1:]])
    design = np.hstack([values[:, :-1].reshape(-1, 2), effects])
    expected = OLS(values[:, 1:, 1].ravel(), design).fit()
    result = pif.granger(series_of(values), "x", "y", pooled=True, plain=True)
    assert result.f_statistic == pytest.approx(expected.tvalues[0] ** 2)
    assert result.df == (1, expected.df_resid)


def test_pooling_short_trials_does_not_turn_coupling_around():
    series = series_of(coupled(REVERSE, np.random.default_rng(0), (5000, 6)))
    assert pif.granger(series, "x", "y", pooled=True, plain=True).p_value < 1e-6
    assert pif.granger(series, "x", "y", pooled=True).bits < 0.002
    assert pif.granger(series, "y", "x", pooled=True).p_value < 1e-6


def test_too_few_trials_to_permute_are_pooled():
    result = pif.granger(series_of(coupled(STRONG, np.random.default_rng(0), (2, 200))), "x", "y")
    assert result.p_value < 0.001
    assert result.trial_influences is None


def test_chosen_lags_are_pooled_unless_asked():
    series = series_of(coupled(STRONG, np.random.default_rng(0), (20, 40)), "auto")
    assert pif.granger(series, "x", "y").trial_influences is None
    assert len(pif.granger(series, "x", "y", pooled=False).by_trial()) == 20


def test_a_drifting_response_does_not_fool_the_permutations():
    response = np.linspace(0, 6, 60)[:, None, None] * np.exp(
        -((np.arange(30)[:, None] - 15) ** 2) / 28
    )
    bits = []
    for rng in np.random.default_rng(0).spawn(8):
        values = rng.normal(size=(60, 30, 2)) + response
        found = [pif.granger(series_of(values, time_effects=t), "x", "y") for t in (None, "auto")]
        bits.append([result.bits for result in found])
    naive, adjusted = np.mean(bits, axis=0)
    assert adjusted < 0.007 < naive
    assert "response" in found[1].adjusted_for[0]


@pytest.mark.parametrize("lags", ["auto", 2])
def test_five_trials_show_a_smooth_response(lags):
    for rng in np.random.default_rng(0).spawn(5):
        series = series_of(brief_response(rng, (5, 100)), lags)
        assert "a response that the trials share" in str(pif.granger(series, "x", "y").adjusted_for)
