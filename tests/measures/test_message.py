from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy.linalg import toeplitz
from scipy.signal import lfilter

import pgmpy_infoflow as pif
from pgmpy_infoflow.design.trial_drift import DriftRegression
from pgmpy_infoflow.measures.message import message_rows
from pgmpy_infoflow.queries import Options
from tests.calibration import cases_message
from tests.calibration.cases_message import trials_of
from tests.calibration.study import study


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def scheme(n_trials=100, n_steps=20, **options):
    data = pif.papers.simulate_schalkwijk_kailath(n_trials, n_steps)
    return pif.TimeSeries(data, time="time", trial="trial", **options)


@pytest.mark.parametrize("estimator", ["auto", "gaussian"])
@pytest.mark.parametrize(("n_trials", "error"), [(100, 0.45), (3000, 0.08)])
def test_estimates_converge_to_the_closed_forms(estimator, n_trials, error):
    series, curves = (
        scheme(n_trials, 8, estimator=estimator),
        pif.papers.schalkwijk_kailath_curves(8),
    )
    options = {"n_resamples": 99}
    bob = pif.message_information(series, "theta", "bob", **options)
    alice = pif.message_information(series, "theta", "alice", given=[("bob", -1)], **options)
    np.testing.assert_allclose(bob["bits"], curves["bob"], atol=error)
    np.testing.assert_allclose(alice["bits"], curves["alice_given_bob"], atol=error)
    assert list(alice.index) == list(range(1, 9))
    assert list(alice["significant"]) == [False] + [True] * 7
    assert "0 trials have" in alice["note"][1]


@pytest.mark.parametrize("estimator", ["auto", "gaussian", "copula", "nonlinear", "discrete"])
def test_every_estimator_finds_the_one_step_that_carries_a_label(rng, estimator):
    message = rng.choice(["left", "right"], 200)
    x = rng.normal(size=(200, 3)) + np.outer(message == "left", [0, 1.5, 0])
    x = x.round().clip(-1, 2) if estimator == "discrete" else x
    table = pif.message_information(trials_of(message, estimator, x=x), "m", "x")
    assert list(table["significant"]) == [False, True, False]
    # Two unit normals 1.5 apart share 0.316 bits with their label.
    assert table["bits"][1] == pytest.approx(0.316, abs=0.12)
    assert list(table["low"] > 0) == [False, True, False]


def test_a_nonlinear_code_is_not_mistaken_for_a_gaussian_one(rng):
    message = rng.normal(size=300)
    x = np.column_stack([np.cos(3 * message), message**2]) + 0.3 * rng.normal(size=(300, 2))
    table = pif.message_information(trials_of(message, x=x), "m", "x")
    assert table["significant"].all()
    assert (table["bits"] > 0.6).all()


def test_a_message_of_several_columns(rng):
    a, b = rng.integers(2, size=(2, 400, 1)).repeat(2, axis=2)
    x = np.column_stack([(a ^ b)[:, 0], rng.integers(2, size=400)])
    series = pif.TimeSeries.from_arrays({"a": a, "b": b, "x": x})
    both = pif.message_information(series, ["a", "b"], "x")
    np.testing.assert_allclose(both["bits"], [1, 0], atol=0.03)
    assert list(both["significant"]) == [True, False]
    assert not pif.message_information(series, "a", "x")["significant"].any()


def test_a_step_uses_the_trials_that_have_it_and_no_lag_crosses_a_hole():
    data = pif.papers.simulate_schalkwijk_kailath(60, 6)
    data = data[(data["time"] != 3) | (data["trial"] < 40)].sample(frac=1, random_state=0)
    data.loc[data["trial"] == 0, "theta"] = np.nan
    series = pif.TimeSeries(data, time="time", trial="trial", estimator="gaussian")
    table = pif.message_information(series, "theta", "alice", given=[("bob", -1)])
    wide = data.pivot(index="trial", columns="time")
    for time in (3, 4, 5):
        columns = wide[[("theta", time), ("alice", time), ("bob", time - 1)]].dropna()
        precision = np.linalg.inv(columns.cov())
        partial = precision[0, 1] ** 2 / (precision[0, 0] * precision[1, 1])
        assert table["raw_bits"][time] == pytest.approx(-np.log2(1 - partial) / 2)


def test_a_clock_that_runs_on_between_trials_gives_way_to_positions():
    data = pif.papers.simulate_schalkwijk_kailath(30, 4)
    running = data.assign(time=np.arange(len(data)))
    bits = [
        pif.message_information(pif.TimeSeries(frame, time="time", trial="trial"), "theta", "bob")
        for frame in (data, running)
    ]
    np.testing.assert_array_equal(bits[0]["bits"], bits[1]["bits"])


def test_a_signal_that_is_constant_at_a_step_carries_nothing(rng):
    x = rng.normal(size=(30, 2)) * [0, 1]
    row = pif.message_information(trials_of(rng.normal(size=30), x=x), "m", "x").iloc[0]
    assert (row["bits"], row["high"], row["p_value"]) == (0, 0, 1)


def test_the_search_finds_half_of_an_exclusive_or(rng):
    message = rng.integers(2, size=200)
    key, coded, noise = rng.integers(2, size=(3, 200, 3))
    coded[:, 2] = message ^ key[:, 1]
    sex = rng.integers(2, size=(200, 1)).repeat(3, axis=1)
    table = pif.message_flow(trials_of(message, key=key, coded=coded, noise=noise, sex=sex), "m")
    assert list(table["signal"].unique()) == ["key", "coded", "noise"]
    (found,) = table[table["p_value"] < 0.005].itertuples()
    assert (found.signal, found.time, found.given) == ("coded", 2, [("key", -1)])
    assert (found.bits, found.best_bits) == pytest.approx((0, 1), abs=0.04)
    assert "up to 2 values" in table.attrs["summary"]


def test_three_shares_need_a_cap_of_two(rng):
    message, (a, b) = rng.integers(2, size=300), rng.integers(2, size=(2, 300, 2))
    series = trials_of(message, a=a, b=b, c=a ^ b ^ message[:, None])
    assert pif.message_flow(series, "m", max_given=1)["best_bits"].max() < 0.05
    np.testing.assert_allclose(pif.message_flow(series, "m")["best_bits"], 1, atol=0.1)


def test_the_message_falls_in_alice_and_rises_in_bob():
    series = scheme(n_steps=10)
    table = pif.message_flow(series, "theta")
    alice = table[(table["signal"] == "alice") & (table["time"] > 1)]
    assert alice["bits"].max() < 0.1
    assert alice["best_bits"].min() > 1
    assert "falls in alice and rises in bob" in table.attrs["summary"]
    rows = message_rows(series, "theta", "alice", "bob", Options())
    assert list(rows["source"]) == ["alice", "bob"]
    expected = pif.papers.schalkwijk_kailath_curves(10)["alice_given_bob"].mean()
    assert rows["bits"][0] == pytest.approx(expected, abs=0.15)
    assert "falls in alice and rises in bob" in rows.attrs["summary"]


def test_a_steady_amount_neither_rises_nor_falls(rng):
    message, signals = cases_message.carried(rng, (100, 20))
    summary = pif.message_flow(trials_of(message, **signals), "m").attrs["summary"]
    assert "no clear rise or fall" in summary


def test_the_interval_starts_above_zero_exactly_when_the_step_is_significant(rng):
    message = rng.normal(size=80)
    x = np.outer(message, np.linspace(0.1, 0.6, 25)) + rng.normal(size=(80, 25))
    for estimator, signal in [("gaussian", x), ("auto", x[:, ::3]), ("auto", x > 0)]:
        table = pif.message_information(trials_of(message > 0, estimator, x=signal), "m", "x")
        assert table["significant"].nunique() == 2
        assert list(table["low"] > 0) == list(table["p_value"] < 0.05) == list(table["significant"])
        assert table["bits"].between(table["low"], table["high"]).all()


def wandering(rng, message, shift=0.0, **options):
    x = rng.normal(size=(len(message), 1)).cumsum(axis=0) / 4 + rng.normal(size=(len(message), 2))
    arrays = {"m": np.c_[message, message], "x": x + np.outer(message, [0, shift])}
    return pif.TimeSeries.from_arrays(arrays, **options)


def test_blocks_are_not_confused_with_a_random_walk(rng):
    def found(**options):
        series = wandering(rng, np.arange(240) // 30 % 2, estimator="gaussian", **options)
        return pif.message_information(series, "m", "x", n_resamples=99)["significant"].any()

    assert np.mean([found() for _ in range(60)]) < 0.2
    assert np.mean([found(time_effects=None) for _ in range(30)]) > 0.3


def test_drift_does_not_hide_an_interleaved_message(rng):
    table = pif.message_information(wandering(rng, rng.integers(2, size=1500), 1.5), "m", "x")
    # Two unit normals 1.5 apart share 0.316 bits with their label.
    assert table["bits"][1] == pytest.approx(0.316, abs=0.07)
    assert "drift over the trials is held fixed" in table["note"][1]


def test_drift_does_not_absorb_a_message_in_blocks(rng):
    message = np.arange(1200) // 25 % 2
    tables = [pif.message_information(wandering(rng, message, 1.5), "m", "x") for _ in range(8)]
    assert np.mean([table["bits"][1] for table in tables]) == pytest.approx(0.316, abs=0.05)


@pytest.mark.parametrize("block", [1, 10])
def test_a_binary_signal_has_the_bits_that_it_would_with_its_drift_known(block, rng):
    """Without the drift it shares 0.110 bits with the message, and with it 0.151."""
    draws = (cases_message.drifting_choice(block, 1.5, rng, (10_000, 1)) for _ in range(8))
    each = (trials_of(message, **signals) for message, signals in draws)
    bits = [pif.message_information(own, "m", "x", n_resamples=0)["bits"] for own in each]
    assert np.mean(bits) == pytest.approx(cases_message.choice_bits(1.5), rel=0.1)


def test_few_trials_still_show_a_curve(rng):
    message = rng.normal(size=60)
    signal = np.abs(message)[:, None] + 0.4 * rng.normal(size=(60, 9))
    assert pif.message_information(trials_of(message, x=signal), "m", "x")["bits"].median() > 0.4


def test_the_drift_regression_is_generalised_least_squares(rng):
    message = np.arange(2000) // 40 % 2 - 0.5
    errors = lfilter([0.3], [1, -0.95], rng.normal(size=(200, 2000))) + rng.normal(size=(200, 2000))
    model = DriftRegression(errors + message, message[None] / np.linalg.norm(message))
    covariance = toeplitz(0.09 / (1 - 0.95**2) * 0.95 ** np.arange(2000)) + np.eye(2000)
    textbook = (message @ np.linalg.solve(covariance, message)) ** -0.5
    slopes = model.fit()[0][:, -1] / np.linalg.norm(message)
    claimed = np.sqrt(np.linalg.inv(model.gram)[:, -1, -1]).mean() / np.linalg.norm(message)
    assert slopes.mean() == pytest.approx(1, abs=0.03)
    assert [slopes.std(), claimed] == pytest.approx([textbook, textbook], rel=0.17)


def test_a_faint_trend_does_not_pass_for_two_blocks(rng):
    def found():
        message, signals = cases_message.drifting(100, "a weak trend", 0, rng, (200, 2))
        series = trials_of(message, "gaussian", **signals)
        return pif.message_information(series, "m", "x", n_resamples=99)["significant"].any()

    assert np.mean([found() for _ in range(40)]) < 0.2


def test_a_ramp_cannot_be_told_from_a_drift(rng):
    table = pif.message_information(wandering(rng, np.linspace(0, 1, 200)), "m", "x")
    assert table[["bits", "p_value"]].isna().all(axis=None)
    assert "cannot be told from time's" in table.attrs["summary"]
    message = np.arange(200) // 100
    perfect = pif.message_information(trials_of(message, x=np.c_[message, message]), "m", "x")
    assert perfect["significant"].all()


def test_an_exclusive_or_in_blocks_is_counted(rng):
    message, key = np.arange(200) // 25 % 2, rng.integers(2, size=(200, 2))
    series = trials_of(message, key=key, x=key ^ message[:, None])
    table = pif.message_information(series, "m", "x", given="key")
    np.testing.assert_allclose(table["bits"], 1, atol=0.04)


def test_a_constant_baseline_is_no_drift(rng):
    message = np.arange(70) // 35
    table = pif.message_information(trials_of(message, x=np.full((70, 2), 0.1)), "m", "x")
    assert list(table["bits"]) == [0, 0]


def test_workers_change_nothing():
    series = scheme(40, 4)
    with parallel_config("threading"):
        spread = pif.message_flow(series, "theta", n_jobs=2)
    pd.testing.assert_frame_equal(spread, pif.message_flow(series, "theta"))


def test_without_resamples_there_is_no_test():
    table = pif.message_information(scheme(40, 4), "theta", "bob", n_resamples=0)
    assert table["bits"].equals(table["raw_bits"].rename("bits"))
    assert table[["low", "high", "p_value"]].isna().all(axis=None)


def test_the_contrast_reaches_the_visual_cortex(reference_data):
    data = pd.read_csv(reference_data / "mouse_area_spike_counts.csv")
    series = pif.TimeSeries(data, time="bin", trial="trial")
    table = pif.message_information(series, "contrast_right", "VISp")
    assert table["significant"].idxmax() == 6
    assert table["bits"].idxmax() in (7, 8)


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda s: pif.message_information(s, "alice", "bob"), "alice varies within trial 0"),
        (lambda s: pif.message_information(s, "theta", "theta"), "theta is the message"),
        (lambda s: pif.message_information(s, "theta", "bobb"), "Did you mean 'bob'"),
        (lambda s: pif.message_information(s, "theta", "bob", given="bob"), "overlap"),
        (lambda s: pif.message_information(s, "theta", "bob", given=("bob", 1)), "0 or negative"),
        (lambda s: pif.message_flow(s, "theta", max_given=-1), "max_given"),
        (lambda s: pif.message_flow(pif.TimeSeries(s.data), "theta"), "trial="),
        (lambda s: pif.message_flow(s.data, "theta"), "not a system"),
    ],
)
def test_bad_questions_are_refused(ask, cause):
    with pytest.raises(pif.InfoFlowError, match=cause):
        ask(scheme(12, 3))


def test_a_search_past_the_limit_is_refused(rng):
    signals = dict(zip("abcdefghijkl", rng.normal(size=(12, 10, 3)), strict=True))
    with pytest.raises(pif.TooLargeError, match="Lower max_given"):
        pif.message_flow(trials_of(rng.normal(size=10), **signals), "m", max_given=10)


@pytest.mark.parametrize(
    "design", ["unrelated label, sparse spikes", "given carries it, in counts"]
)
def test_false_positives_are_held_over_the_whole_course(design):
    simulate, _, given, _ = cases_message.DESIGNS[design]
    work = partial(cases_message.estimate, simulate, (60, 6), given)
    # Uncorrected tests of six steps would reject in about a quarter of the data sets.
    assert study(replace(next(cases_message.cases()), estimate=work), 40).rejected <= 0.175
