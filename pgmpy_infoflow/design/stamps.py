"""Time stamps from one column or several, such as a date and a clock time."""

from __future__ import annotations

import re
from collections.abc import Hashable
from datetime import timezone

import numpy as np
import pandas as pd

from ..errors import InfoFlowError

ZONE = r"(?<=\d)\s*(?:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d:?\d\d)$|(?<=:\d\d)[+-]\d\d$"
CLOCK = r"(?i)^(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?\s*(?:([ap])\.?m\.?)?$"
_NAMES = {
    "month": "january february march april may june july august september october november "
    "december",
    "day": "monday tuesday wednesday thursday friday saturday sunday",
    "quarter": "q1 q2 q3 q4",
}
_HEADERS = {
    "day": "day|doy|dd|date|weekday",
    "year": "year|yr|yy|yyyy",
    "quarter": "quarter|qtr",
    "month": "month|mon|mo",
    "week": "week|wk",
    "hour": "hour|hr|hh",
    "minute": "minute|min",
    "second": "second|sec",
}
# The units that divide each unit, with the numbers of values by which an unnamed one is known.
_PARTS: dict[str | None, dict[str, range]] = {
    "year": {
        "quarter": range(4, 5),
        "month": range(12, 13),
        "week": range(52, 55),
        "day": range(365, 367),
    },
    "month": {"day": range(28, 32)},
    "week": {"day": range(7, 8)},
    "day": {"hour": range(24, 25)},
    "hour": {"minute": range(60, 61)},
    "minute": {"second": range(60, 61)},
}
_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}


def time_stamps(time: pd.DataFrame, trials: np.ndarray) -> tuple[pd.Index, np.ndarray | None]:
    """For each row its stamp; and its session, if the last column counts within sessions.

    The columns go from coarse to fine. Calendar units run on, as January follows December. Any
    other counter, such as the prompts of a day, starts afresh.
    """
    columns = [_numbers_or_times(values) for _, values in time.items()]
    if len(columns) == 1:
        return _unwrapped(*columns[0], trials), None
    columns = [(values, named or unit_of(values.name)) for values, named in columns]
    if any(unit == "month" for _, unit in columns):
        columns = [(values, unit) for values, unit in columns if unit != "quarter"]
    (times, unit), sessions = columns[0], None
    if (dates := numbered_dates(times)) is not None or isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp() if dates is None else dates
    if isinstance(times, pd.DatetimeIndex):
        times = times.tz_localize(None)
        unit = "month" if (times.day == 1).all() and times.nunique() > 1 else "day"
    elif unit is None and times.dtype.kind in "iuf" and 1000 <= times.min() <= times.max() < 3000:
        unit = "year"
    for values, named in columns[1:]:
        parts = _PARTS.get(unit, {})
        part = named or next((p for p, sizes in parts.items() if values.nunique() in sizes), None)
        if isinstance(values, pd.DatetimeIndex) and values.normalize().nunique() == 1:
            values = values - values.normalize()  # a clock time on a spreadsheet's dummy date
        if isinstance(values, pd.TimedeltaIndex) and unit != "year":
            times, unit = _as_time(times, unit or "day") + values, None
        elif values.dtype.kind not in "iuf":
            times, unit = values, None  # a full date says all that the columns before it do
        elif unit == "year":
            times, unit = _within_years(times.to_numpy(int), values.to_numpy(int), part), part
        elif unit is not None and part is not None and part in parts:
            first = 1 if part == "day" and values.min() > 0 else 0
            leap = bool(((times == 2) & (values == 29)).any())
            times = _as_time(times, unit, leap) + _as_time(values - first, part)
            unit = part
        elif pd.MultiIndex.from_arrays([trials, times]).has_duplicates:
            whole = times.dtype.kind in "iu"
            sessions = times.to_numpy() if whole else pd.factorize(times, sort=True)[0] + 1
            # Prompt 2 of day 3 gets the stamp 32, or 302 if there are many prompts.
            width = 10.0 ** np.ceil(np.log10(2 * np.abs(values).max() + 1))
            times, unit = pd.Index(sessions * width + values.to_numpy(float)), None
    return times.rename(", ".join(map(str, time.columns))), sessions


def clock_times(texts: pd.Series) -> pd.Series:
    """The time since midnight of texts such as 8:05, 08:05:30 and 8:05 pm; NaT for others."""
    parts = texts.str.extract(CLOCK)
    hours, minutes, seconds = (parts[place].astype(float) for place in range(3))
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * parts[3].isin(["p", "P"]))
    return pd.to_timedelta(3600 * hours + 60 * minutes + seconds.fillna(0), unit="s")


def in_local_zone(instants: pd.Series, local: pd.Series) -> pd.Series:
    """UTC `instants` at the offset that keeps most of the dates that `local` clocks showed.

    Text gives offsets and no zone, and daylight saving makes them differ within a column.
    """
    offsets = (local - instants.dt.tz_localize(None)).value_counts().index
    dates = local.dt.normalize()
    return max(
        (instants.dt.tz_convert(timezone(offset)) for offset in offsets),
        key=lambda times: (times.dt.tz_localize(None).dt.normalize() == dates).sum(),
        default=instants,
    )


def numbered_dates(times: pd.Index) -> pd.DatetimeIndex | None:
    """The dates that numbers such as 20240131, 202401, 2024.01 and 2024.1 (a quarter) stand for."""
    if times.dtype.kind not in "iuf" or not len(times) or not 1000 <= times.min() < 1e8:
        return None
    numbers = times.to_numpy(float)
    if numbers.max() < 10_000:
        years, parts = np.divmod((numbers * 100).round(6), 100)
        is_quarter = np.isin(parts, [10, 20, 30, 40]).all()
        numbers = years * 100 + (parts * 0.3 - 2 if is_quarter else parts)
    if numbers.max() < 1_000_000:
        numbers = numbers * 100 + 1
    years, months, days = numbers // 10_000, numbers // 100 % 100, numbers % 100
    valid = (years >= 1000) & (years < 10_000) & (months >= 1) & (months <= 12) & (days >= 1)
    if not (valid & (days <= 31) & (days % 1 == 0)).all():
        return None
    starts = _month_starts(years.astype(int), months.astype(int))
    dates = starts + (days.astype(int) - 1).astype("timedelta64[D]")
    return dates if (dates.month == months).all() else None


def _numbers_or_times(time: pd.Series) -> tuple[pd.Index, str | None]:
    """One column as numbers or times; and its unit, if it names months, weekdays or quarters."""
    times, unit = pd.Index(time), None
    if isinstance(times, pd.CategoricalIndex):
        times = pd.Index(np.asarray(times))
    if not isinstance(times, pd.PeriodIndex) and times.dtype.kind not in "iufmM":
        codes, distinct = pd.factorize(times)
        parsed, unit = _parsed(pd.Series(distinct).astype(str).str.strip())
        if parsed is not None:
            times = pd.Index(parsed).take(codes)
        elif isinstance(time.dtype, pd.CategoricalDtype) and time.cat.ordered:
            times = pd.Index(time.cat.codes.astype(int))
        else:
            raise InfoFlowError(
                f"the time column {time.name} must hold numbers or dates, but has values like "
                f"{times[0]!r}. read_table reads most spellings of dates."
            )
    if isinstance(times.dtype, pd.ArrowDtype) and times.dtype.kind in "mM":
        times = pd.Index(times.tolist())
    if times.dtype.kind == "f" and not (finite := np.isfinite(times.to_numpy(float))).all():
        row = finite.argmin()
        raise InfoFlowError(
            f"the time column {time.name} has {times[row]} in row {time.index[row]}, which is no "
            "time"
        )
    return times.rename(time.name), unit


def _parsed(texts: pd.Series) -> tuple[pd.Series | None, str | None]:
    words = texts.str.lower().str.rstrip(".")
    for unit, names in _NAMES.items():
        places = {
            spelling: place
            for place, name in enumerate(names.split(), 1)
            for spelling in (name, name[:3], name[:4])
        }
        if words.isin(list(places)).all():
            return words.map(places), unit
    if (numbers := pd.to_numeric(texts, errors="coerce")).notna().all():
        return numbers, None
    if texts.str.match(CLOCK).all():
        return clock_times(texts), None
    instants = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
    if instants.isna().any():
        return None, None
    local = texts.str.replace(ZONE, "", regex=True)
    if local.equals(texts):
        return instants.dt.tz_localize(None), None
    return in_local_zone(instants, pd.to_datetime(local, format="ISO8601")), None


def _unwrapped(times: pd.Index, unit: str | None, trials: np.ndarray) -> pd.Index:
    """Names and clock times come round again: count the turns if the rows are in time order."""
    if unit is not None:
        period = 5 if unit == "day" and times.max() == 5 else len(_NAMES[unit].split())
    elif isinstance(times, pd.TimedeltaIndex) and (times.days == 0).all():
        period = pd.Timedelta(days=1)
    else:
        return times
    moves = pd.Series(times / period).groupby(trials).diff().dropna()
    turns = -moves.round()
    if np.sign(moves).nunique() < 2 or np.sign(moves + turns).nunique() > 1:
        return times
    turns = turns.reindex(range(len(times)), fill_value=0).groupby(trials).cumsum()
    return (times + pd.Index(turns.to_numpy(int)) * period).rename(times.name)


def unit_of(header: Hashable) -> str | None:
    """The unit that a header such as `Year`, `day_of_month` or `HourOfDay` names first."""
    for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", str(header)):
        for unit, spellings in _HEADERS.items():
            if re.fullmatch(f"({spellings})s?", word.lower()):
                return unit
    return None


def _month_starts(years: np.ndarray | int, months: np.ndarray) -> pd.DatetimeIndex:
    months = (12 * (years - 1970) + months - 1).astype("datetime64[M]")
    return pd.DatetimeIndex(months.astype("datetime64[s]"))


def _as_time(values: pd.Index, unit: str, leap: bool = False) -> pd.Index:
    if values.dtype.kind in "mM":
        return values
    if unit not in _SECONDS:
        return _month_starts(2000 if leap else 2001, values.to_numpy(int))
    microseconds = (values.to_numpy(float) * _SECONDS[unit] * 1e6).round()
    return pd.TimedeltaIndex(microseconds.astype("timedelta64[us]"))


def _within_years(years: np.ndarray, parts: np.ndarray, unit: str | None) -> pd.Index:
    parts = parts + (parts.min() == 0)
    if unit in ("quarter", "month"):
        return _month_starts(years, 3 * parts - 2 if unit == "quarter" else parts)
    starts = _month_starts(years, np.ones_like(years))
    if unit == "day":
        return starts + (parts - 1).astype("timedelta64[D]")
    if unit != "week":
        return pd.Index(years + (parts - 1) / parts.max())
    # Calendars disagree on which years have 53 weeks, so the data decide.
    lengths = np.full(np.ptp(years) + 1, 52)
    np.maximum.at(lengths, years - years.min(), parts)
    weeks = (lengths.cumsum() - lengths)[years - years.min()] + parts - 1
    fourth = starts.min() + np.timedelta64(3, "D")
    monday = (fourth - np.timedelta64(fourth.weekday(), "D")).to_datetime64()
    return pd.DatetimeIndex(monday + weeks.astype("timedelta64[W]"))
