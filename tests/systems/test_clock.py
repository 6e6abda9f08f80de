import datetime

import numpy as np
import pandas as pd
import pytest

import pgmpy_infoflow as pif
from pgmpy_infoflow.design.clock import build_timeline


def timeline(time, trial=None, spacing=None):
    time = (
        pd.DataFrame(time) if isinstance(time, dict | pd.DataFrame) else pd.Series(time, name="t")
    )
    return build_timeline(len(time), time, trial, spacing)


def starts(time, trial=None):
    return timeline(time, trial).starts.tolist()


def diary(per_day, n_days=60):
    """Prompts at random times in equal windows between 9:00 and 21:00."""
    windows = np.arange(per_day) + np.random.default_rng(0).uniform(0, 0.95, (n_days, per_day))
    hours = 24 * np.arange(n_days)[:, None] + 9 + windows * 12 / per_day
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(hours.ravel(), "h")


@pytest.mark.parametrize("per_day", [3, 4, 6, 10])
def test_prompts_at_random_times_are_steps_and_the_night_is_a_hole(per_day):
    found = timeline(diary(per_day))
    assert found.starts.tolist() == list(range(0, 60 * per_day, per_day))
    assert found.spacing[0] == "irregular"


def test_irregular_numbers_break_only_at_long_gaps():
    gaps = np.random.default_rng(0).uniform(0.2, 3, 300)
    gaps[100] = 20
    assert starts(gaps.cumsum()) == [0, 100]


def test_a_part_of_a_table_follows_the_spacing_of_the_whole():
    times = diary(6)
    assert timeline(times[4:9], spacing=timeline(times).spacing).starts.tolist() == [0, 2]


@pytest.mark.parametrize("jitter", [0, 0.05, 0.18])
def test_a_regular_clock_has_a_hole_at_a_missing_stamp(jitter):
    times = np.arange(300) + np.random.default_rng(0).uniform(-jitter, jitter, 300)
    assert starts(np.delete(times, 100)) == [0, 100]


def test_a_stray_stamp_leaves_a_clock_regular():
    found = timeline(np.r_[0:50, 49.1, 50:70, 71:100])
    assert (found.starts.tolist(), found.spacing) == ([0, 71], ("ticks", 1))


DAYS = pd.date_range("2019-11-20", periods=500)
HOURS = pd.date_range("2019-12-28", periods=500, freq="h")
MONTHS = pd.date_range("1990-03-01", periods=200, freq="MS")
QUARTERS = pd.period_range("1960Q2", periods=200, freq="Q")
WEEKS = pd.date_range("2014-06-02", periods=400, freq="W-MON").isocalendar().reset_index(drop=True)


@pytest.mark.parametrize(
    "columns",
    [
        {"date": HOURS.normalize(), "time": HOURS - HOURS.normalize()},
        {"date": HOURS.date, "time": HOURS.time},
        {"date": HOURS.strftime("%Y-%m-%d"), "time": HOURS.strftime("%I:%M %p")},
        {"date": HOURS.strftime("%Y%m%d").astype(int), "hr": HOURS.hour + 1},
        {"day": np.arange(500) // 24, "hour": HOURS.hour},
        {"day": np.arange(500) // 24, "clock": HOURS.strftime("%H:%M")},
        {"year": HOURS.year, "month": HOURS.month, "day": HOURS.day, "hour": HOURS.hour},
        {"Jahr": DAYS.year, "Monat": DAYS.month, "Tag": DAYS.day},
        {"year": DAYS.year, "day_of_year": DAYS.day_of_year},
        {"Month": DAYS.month[42:400], "Day": DAYS.day[42:400]},
        {"year": MONTHS.year, "month": MONTHS.month},
        {"year": MONTHS.year, "quarter": MONTHS.quarter, "month": MONTHS.month},
        {"year": MONTHS.year - 1989, "m": MONTHS.strftime("%b")},
        {"year": QUARTERS.year.astype(float), "quarter": QUARTERS.quarter.astype(float)},
        {"year": QUARTERS.year, "q": QUARTERS.strftime("Q%q")},
        {"year": 1900 + np.arange(200) // 2, "half": np.arange(200) % 2 + 1},
        {"year": WEEKS["year"], "week": WEEKS["week"]},
        {"year": 2010 + np.arange(400) // 52, "week": np.arange(400) % 52 + 1},
        {"week": np.arange(2, 502) // 7, "weekday": DAYS.day_name()},
        {"year": DAYS.year, "date": DAYS},
        {"date": DAYS, "weekday": DAYS.day_name()},
        {"t": MONTHS.year + MONTHS.month / 100},
        {"t": QUARTERS.year + QUARTERS.quarter / 10},
        {"t": MONTHS.strftime("%Y%m").astype(float)},
    ],
    ids=lambda columns: " ".join(columns),
)
def test_calendar_columns_run_on_in_any_order_of_rows(columns):
    time = pd.DataFrame(columns).drop(index=100).sample(frac=1, random_state=0)
    found = timeline(time)
    assert time.index[found.order].is_monotonic_increasing
    assert found.starts.tolist() == [0, 100]


@pytest.mark.parametrize("days", [np.arange(20), DAYS[:20]])
def test_prompts_are_counted_afresh_each_day(days):
    time = pd.DataFrame({"day": np.repeat(days, 6), "beep": np.tile(np.arange(1, 7), 20)})
    assert starts(time.drop(index=116)[::-1]) == [*range(0, 120, 6), 116]


def test_the_months_of_a_season_do_not_run_on_to_the_next_year():
    time = {"year": np.repeat([2001, 2002, 2003], 4), "month": [1, 2, 3, 4] * 3}
    assert starts(time) == [0, 4, 8]


@pytest.mark.parametrize(
    "names",
    [
        DAYS.day_name(),
        pd.bdate_range("2024-01-03", periods=200).strftime("%a"),
        MONTHS.month_name(),
        HOURS.strftime("%H:%M"),
    ],
)
def test_names_and_clock_times_come_round_again(names):
    assert starts(names.delete(100)) == [0, 100]
    assert timeline(names[::-1]).order.tolist() == list(range(len(names)))[::-1]


def test_ordered_labels_are_steps():
    waves = pd.Categorical(["post", "pre", "mid"], ["pre", "mid", "post"], ordered=True)
    assert timeline(waves).order.tolist() == [1, 2, 0]


def test_each_combination_of_trial_columns_is_a_trial():
    trial = pd.DataFrame({"subject": list("bbbbaaaa"), "run": [1, 1, 2, 2] * 2})
    found = timeline([0, 1] * 4, trial)
    assert found.trials.tolist() == [("a", 1), ("a", 2), ("b", 1), ("b", 2)]
    assert found.order.tolist() == [4, 5, 6, 7, 0, 1, 2, 3]
    assert found.starts.tolist() == [0, 2, 4, 6]


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/Berlin", "America/New_York"])
@pytest.mark.parametrize("frequency", ["B", "D", "h", "MS"])
@pytest.mark.parametrize("as_text", [False, True])
def test_stamps_with_a_zone_keep_their_local_calendar(zone, frequency, as_text):
    times = pd.date_range("2023-03-01", periods=800, freq=frequency, tz=zone).delete(
        range(100, 103)
    )
    assert starts(times.astype(str) if as_text else times) == [0, 100]


def test_trading_days_of_tokyo_in_utc_are_consecutive():
    assert starts(pd.bdate_range("2023-01-02", periods=100, tz="Asia/Tokyo").tz_convert("UTC")) == [
        0
    ]


@pytest.mark.parametrize(
    ("time", "message"),
    [
        ([0, 1, np.inf], "t has inf in row 2, which is no time"),
        (["-inf", "1", "2"], "-inf in row 0"),
        ({"year": [2001, 2001], "month": [1, None]}, "month is empty in row 1"),
        ({"day": [1, 2, 1], "beep": [4, 1, 4]}, "time stamp 1, 4 is repeated"),
        ([datetime.time(8), datetime.time(8)], "08:00:00 is repeated"),
    ],
)
def test_bad_stamps_name_their_cause(time, message):
    with pytest.raises(pif.InfoFlowError, match=message):
        timeline(time)
