"""Dates as people write them."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from ..design.stamps import CLOCK, ZONE, clock_times, numbered_dates
from .numbers import Values

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H.%M.%S")
_QUARTER = r"^(?:(\d{4})[-: ]?[Qq]([1-4])|[Qq]([1-4])[-/ ]?(\d{4}))$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_WEEKDAY = r"(?i)\b(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b\.?,?"
_EXCEL_DAYS = (25_569, 65_000)  # 1970 to 2077; smaller numbers may be years or counts
# The start of a cell, and the formats that it may then have.
_SPELLINGS = {
    r"\d{4}-\d\d-\d\d": ["ISO8601"],
    r"\d{4}([-/.])\d\d?\1\d": ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"],
    r"\d{4}[-/Mm]\d\d?$": ["%Y-%m", "%Y/%m", "%YM%m"],
    r"\d\d?[-/]\d{4}$": ["%m/%Y", "%m-%Y"],
    r"\d\d?\.\d\d?\.\d\d": ["%d.%m.%Y", "%d.%m.%y", "%m.%d.%Y"],
    r"\d\d?/\d\d?/\d\d": ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"],
    r"\d\d?-\d\d?-\d\d": ["%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y"],
    rf"\d\d?[- ]?{_MONTH}[- ]?\d\d": ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y"],
    rf"{_MONTH} \d\d? [\d:]+ \d{{4}}$": ["%b %d %H:%M:%S %Y"],
    rf"{_MONTH} \d\d?,? \d{{4}}": ["%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"],
    rf"{_MONTH}[- ]\d{{4}}$": ["%b %Y", "%B %Y", "%b-%Y", "%B-%Y"],
    rf"{_MONTH}-\d\d$": ["%b-%y"],
    rf"\d{{4}}[- ]{_MONTH}$": ["%Y %b", "%Y %B", "%Y-%b"],
    _QUARTER: ["quarter"],
    r"\d{4}-?W\d\d(-?[1-7])?$": ["week"],
    rf"{CLOCK}|[012]\d\.[0-5]\d\.00$": ["clock"],
}


def date_formats(samples: list[str], dayfirst: bool | None) -> list[str]:
    """The formats that fit the most of a few cells."""
    excluded = {True: "%m.%d", False: "%d.%m", None: "^$"}[dayfirst]
    samples = [re.sub(_WEEKDAY, "", sample).strip(" ,()") for sample in samples]
    has_clock = any(re.search(r"\d \d\d?[:.]\d\d", sample) for sample in samples)
    formats = [
        day + clock
        for start, days in _SPELLINGS.items()
        if any(re.match(start, sample) for sample in samples)
        for day in days
        if not re.match(excluded, day)
        for clock in (_CLOCKS if has_clock and "%d" in day and "%H" not in day else [""])
    ]
    fits = {form: parse_dates(pd.Series(samples), form).count() for form in formats}
    return [form for form in formats if 0 < fits[form] == max(fits.values())]


def parse_dates(text: pd.Series, form: str) -> pd.Series:
    """Text as times, NaT where it does not fit.

    Times with a zone become UTC, except that local midnights are dates.
    """
    if form == "clock":
        return clock_times(text.str.replace(r"^(\d\d)\.(\d\d)\.00$", r"\1:\2", regex=True))
    if form == "week":
        text = text.str.replace(r"^(\d{4})-?W(\d\d)-?(\d?)$", r"\1 \2 \g<3>1", regex=True)
        text, form = text.str[:9], "%G %V %u"
    if form == "quarter":
        parts = text.str.extract(_QUARTER).astype("string").fillna("")
        months = (parts[1] + parts[2]).map({"1": "-1", "2": "-4", "3": "-7", "4": "-10"})
        text, form = parts[0] + parts[3] + months.astype("string"), "%Y-%m"
    if any(re.search(_WEEKDAY, cell) for cell in text.dropna()[:20]):
        text = text.str.replace(_WEEKDAY, "", regex=True).str.strip(" ,()")
    if form == "ISO8601" and text.dropna().str.match(r".{10}[ T]00:00[:.0]* ?[-+]").all():
        text = text.str.replace(ZONE, "", regex=True)
    times = pd.to_datetime(text, format=form, errors="coerce", utc=True).dt.tz_localize(None)
    if "%y" in form:
        # Two-digit years are in the past: 59 is 1959, or a series would jump a century in 1969.
        times = times.mask(times.dt.year > 2040, times - pd.DateOffset(years=100))
    return times.where(text.str.contains(r"\d", na=False))


def dates_in(name: str, numbers: Values, epoch: str) -> pd.Series | None:
    """A column called "date" of numbers such as 20240131, 2024.01 or Excel's 45322, as times."""
    if not re.search(r"(?i)(?<![a-z])(date|datum|fecha)(?![a-z])", name):
        return None
    known = pd.Series(numbers.to_numpy(zero_copy_only=False), dtype=float).dropna()
    if len(known) and known.between(*_EXCEL_DAYS).all():
        times = pd.Timestamp(epoch) + pd.to_timedelta((known * 86_400).round(), unit="s")
    elif (times := numbered_dates(pd.Index(known))) is None:
        return None
    return pd.Series(times, known.index).reindex(range(len(numbers)))


def may_be_times(cells: list[str]) -> bool:
    """Whether the first cells of a column are dates, or numbers that mostly run one way."""
    cells = list(filter(None, cells))
    try:
        steps = np.sign(np.diff([float(cell.replace(",", ".")) for cell in cells]))
    except ValueError:
        return bool(date_formats(cells[:3], None))
    return len(steps) > 1 and min((steps > 0).mean(), (steps < 0).mean()) <= 1 / 3
