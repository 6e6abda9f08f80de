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


def test_a_season_that_grows_is_one_term():
    months = pd.date_range("2001", periods=180, freq="MS")
    for rng in np.random.default_rng(0).spawn(5):
        data = linked(rng, 180).set_index(months)
        season = np.resize(rng.normal(size=12), 180) * np.linspace(1, 12, 180)
        found = flow(data.add(season, axis=0))
        assert "a yearly cycle that changes" in found.adjusted_for
        assert found.bits == pytest.approx(flow(data).bits, abs=0.12)


def test_a_walk_lends_none_of_its_drift_to_a_cycle():
    walks = (0.5 + np.random.default_rng(0).normal(size=(40, 600))).cumsum(axis=1)
    effects = find_time_effects(walks[:1], build_timeline(600, None, None), [12])
    # Plain means would rise by 11 * 0.5 from the first step of the cycle to the last.
    assert np.ptp(effects.course(walks), axis=1).mean() < 1


def test_a_drifting_walk_has_a_trend():
    walks = (0.5 + np.random.default_rng(0).normal(size=(2, 600))).cumsum(axis=1)
    assert find_time_effects(walks, build_timeline(600, None, None)).size("trend")


@pytest.fixture(scope="module")
def climate():
    co2 = sm.datasets.co2.load_pandas().data["co2"].resample("MS").mean()
    sea = sm.datasets.elnino.load_pandas().data.set_index("YEAR").to_numpy().ravel()
    sea = pd.Series(sea, pd.date_range("1950", periods=len(sea), freq="MS"))
    return pd.DataFrame({"sea": sea, "co2": co2}).dropna()


@pytest.mark.parametrize("first", ["1958", "1964-06", "1965", "1975"])
def test_el_nino_leads_carbon_dioxide_by_months_and_not_the_reverse(climate, first):
    series = pif.TimeSeries(climate.loc[first:])
    forward, back = (pif.information_flow(series, *p) for p in [("sea", "co2"), ("co2", "sea")])
    assert 4 <= -forward.source[0][1] <= 9
    assert any(words.startswith("a yearly cycle") for words in forward.adjusted_for)
    assert back.p_value > 0.05
    assert back.bits < 0.005
    assert forward.interval[1] > 0.05


def test_noise_carries_nothing_to_heavy_tailed_breathing(reference_data):
    """A fitted scale must not vanish at the few rows that a curved location fits exactly."""
    breath = np.loadtxt(reference_data / "heart_breath.txt", comments=("%", "#"))[:, 1]
    rng = np.random.default_rng(0)
    for start in range(0, 800, 100):
        data = pd.DataFrame({"x": rng.normal(size=400), "y": breath[start : start + 400]})
        assert pif.information_flow(pif.TimeSeries(data), "x", "y").interval[1] < 0.15


def test_shifts_that_pass_for_memory_one_by_one_are_found_together():
    steps = np.array([0, 3, 0.5, 4])[np.searchsorted([150, 330, 470], T)]
    for rng in np.random.default_rng(0).spawn(10):
        values = lfilter([1], [1, -0.6], rng.normal(size=(2, 600))) + steps
        course = find_time_effects(values, build_timeline(600, None, None)).course(values)
        assert (course - steps).std() < 0.5


def false_links(make, **options):
    """Of 20 pairs. More than four has a chance of 0.3% at the nominal level."""
    found = (flow(make(rng), **options) for rng in np.random.default_rng(0).spawn(20))
    return sum(result.p_value < 0.05 for result in found)


def sharing(course, rng, index=None):
    noise = lfilter([1], [1, -0.3], rng.normal(size=(len(course), 2)), axis=0)
    return pd.DataFrame(noise + np.asarray(course)[:, None], index, ["x", "y"])


@pytest.mark.parametrize("effects", ["auto", [11]])
def test_a_cycle_keeps_its_phase_between_distant_campaigns(effects):
    days = np.r_[:100, 1000:1100, 2900:3000]
    dates = pd.Timestamp("2000") + pd.to_timedelta(days, "D")
    course = 2 * np.sin(2 * np.pi * days / 11)
    assert false_links(lambda rng: sharing(course, rng, dates), time_effects=effects) <= 4


def test_the_turn_of_the_month_is_no_link():
    days = pd.date_range("2020", periods=730)
    assert false_links(lambda rng: sharing(4.0 * (days.day <= 3), rng, days)) <= 4


def test_units_that_start_at_different_times_share_a_trend():
    def panel(rng):
        steps = (rng.integers(40, size=(5, 1)) + np.arange(40)).ravel()
        course = steps / 8 + rng.normal(size=5).repeat(40)
        return sharing(course, rng).assign(t=steps, unit=np.arange(200) // 40)

    assert false_links(panel, time="t", trial="unit") <= 4


def test_empty_weekends_leave_the_lags_that_they_can():
    days = pd.date_range("2020", periods=700)
    for rng in np.random.default_rng(0).spawn(5):
        data = sharing(np.zeros(700), rng, days)
        data["y"] += sum(0.8 * data["x"].shift(lag, fill_value=0) for lag in (1, 3, 5))
        assert flow(data.mask(pd.Series(days.day_of_week > 4, days), axis=0)).p_value < 0.001


def test_the_rare_changes_of_a_slow_chain_are_no_level_shifts():
    found = []
    for rng in np.random.default_rng(0).spawn(10):
        states = (rng.random(5001) < 0.003).cumsum() % 2
        values = 1.0 * np.array([states[:-1], states[1:]])
        found.append(find_time_effects(values, build_timeline(5000, None, None)).terms)
    assert sum(map(bool, found)) <= 2
