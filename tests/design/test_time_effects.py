import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter

import pgmpy_infoflow as pif
from pgmpy_infoflow.design.clock import build_timeline
from pgmpy_infoflow.design.time_search import find_time_effects

T = np.arange(600)
COURSES = {
    "cycle": 3 * np.sin(2 * np.pi * T / 19.4),
    "huge cycle": 1000 * np.sin(2 * np.pi * T / 19.4),
    "spikes": 8.0 * (T % 30 == 0),
    "line": T / 50,
    "hump": 6 * np.exp(-(((T - 250) / 90) ** 2)),
    "shift": 3.0 * (T >= 410),
    "interlude": 4.0 * ((T >= 100) & (T < 180)),
}


def linked(rng, n_rows=600):
    x = lfilter([1], [1, -0.3], rng.normal(size=n_rows + 1))
    y = lfilter([1], [1, -0.3], 0.6 * x[:-1] + rng.normal(size=n_rows))
    return pd.DataFrame({"x": x[1:], "y": y})


def flow(data, **options):
    return pif.information_flow(pif.TimeSeries(data, estimator="gaussian", **options), "x", "y")


@pytest.mark.parametrize("course", COURSES)
def test_adding_a_course_leaves_the_answer_as_it_was(course):
    pairs = [linked(rng) for rng in np.random.default_rng(0).spawn(8)]
    changes = [flow(d.add(COURSES[course], axis=0)).bits - flow(d).bits for d in pairs]
    assert abs(np.median(changes)) < 0.02


@pytest.mark.parametrize("memory", [[0], [0.95], [1.6, -0.9], [1.0]])
def test_memory_and_rhythm_keep_their_variance(memory):
    kept = []
    for rng in np.random.default_rng(0).spawn(20):
        values = lfilter([1], [1, *-np.array(memory)], rng.normal(size=(2, 1000)))[:, 300:]
        effects = find_time_effects(values, build_timeline(700, None, None))
        kept.append((values - effects.course(values)).var() / values.var(axis=1).mean())
    assert np.mean(kept) > 0.9


def test_named_terms_are_those_of_least_squares():
    values = linked(np.random.default_rng(0))[["y"]].to_numpy().T + T / 30
    values[0, 40:55] = np.nan
    columns = np.column_stack([T, pd.get_dummies(T % 24)]).astype(float)
    expected = sm.OLS(values[0], columns, missing="drop").fit().predict(columns)
    effects = find_time_effects(values, build_timeline(600, None, None), ["trend", 24])
    assert effects.names == ("a linear trend", "a cycle of 24 steps")
    assert effects.course(values)[0] == pytest.approx(expected, abs=1e-6)


def test_a_cycle_keeps_its_phase_across_holes():
    data = linked(np.random.default_rng(0)).assign(t=T)
    data[["x", "y"]] += 5 * np.sin(2 * np.pi * T / 20)[:, None]
    found = flow(data.drop(index=[*range(100, 107), *range(300, 351)]), time="t")
    assert found.bits == pytest.approx(np.log2(1 + 0.36 / 0.91) / 2, abs=0.1)
    assert any(words.startswith("a cycle of") for words in found.adjusted_for)


def test_the_calendar_follows_the_local_clock():
    hours = pd.date_range("2021-03-01", periods=1500, freq="h", tz="Europe/Paris")
    data = linked(np.random.default_rng(0), 1500).set_index(hours)
    busy = data.add(20.0 * (hours.hour == 8), axis=0)
    assert "a daily cycle" in flow(busy).adjusted_for
    assert flow(busy).bits == pytest.approx(flow(data).bits, abs=0.03)


@pytest.mark.parametrize("estimator", ["auto", "discrete"])
def test_binary_series_that_share_a_season_are_not_linked(estimator):
    found = []
    for rng in np.random.default_rng(0).spawn(5):
        x, y = rng.random((2, 600)) < 0.5 + 0.45 * np.sin(2 * np.pi * T / 30)
        data = pd.DataFrame({"x": x, "y": y})
        found.append(
            [
                pif.transfer_entropy(pif.TimeSeries(data, estimator=estimator, **o), "x", "y").bits
                for o in ({}, {"lags": 1, "time_effects": None})
            ]
        )
    adjusted, textbook = np.median(found, axis=0)
    assert adjusted < 0.015 < 0.04 < textbook


@pytest.mark.parametrize("course", ["cycle", "spikes", "line", "shift"])
def test_a_source_that_is_only_a_course_is_refused(course):
    data = linked(np.random.default_rng(0)).assign(x=COURSES[course])
    data["y"] += np.roll(data["x"], 1)
    with pytest.raises(pif.InfoFlowError, match="cannot be told from time's"):
        flow(data)
    assert flow(data, lags=1, time_effects=None).p_value < 0.05


def test_mutual_information_stays_plain_association():
    data = linked(np.random.default_rng(0)).add(COURSES["line"], axis=0)
    found = pif.mutual_information(pif.TimeSeries(data, estimator="gaussian"), "x", "y")
    correlation = data["x"].shift().corr(data["y"])
    assert found.raw_bits == pytest.approx(-np.log2(1 - correlation**2) / 2)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("seasons", "time_effects must be"),
        ([1], "time_effects must be"),
        ([400], "at least 800 steps"),
        (["day"], "needs dates"),
        (["levels"], "needs several trials"),
    ],
)
def test_bad_time_effects_name_their_cause(option, message):
    with pytest.raises(pif.InfoFlowError, match=message):
        flow(linked(np.random.default_rng(0)), time_effects=option)
