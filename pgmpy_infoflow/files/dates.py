"""Dates as people write them."""

from __future__ import annotations

import re
from typing import Any

import pandas as pd

_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H.%M.%S")
_QUARTER = r"^(?:(\d{4})[-: ]?[Qq]([1-4])|[Qq]([1-4])[-/ ]?(\d{4}))$"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
# The start of a cell, and the formats that it may then have.
_SPELLINGS = {
    r"\d{4}-\d\d-\d\d": ["ISO8601"],
    r"\d{4}([-/.])\d\d?\1\d": ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"],
    r"\d{4}[-/M]\d\d?$": ["%Y-%m", "%Y/%m", "%YM%m"],
    r"\d{4}m\d\d?$": ["%Ym%m"],
    r"\d\d?[-/]\d{4}$": ["%m/%Y", "%m-%Y"],
    r"\d\d?\.\d\d?\.\d\d": ["%d.%m.%Y", "%d.%m.%y", "%m.%d.%Y"],
    r"\d\d?/\d\d?/\d\d": ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y"],
    r"\d\d?-\d\d?-\d\d": ["%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y"],
    rf"\d\d?[- ]?{_MONTH}[- ]?\d\d": ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y"],
    rf"{_MONTH} \d\d?,? \d{{4}}": ["%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"],
    rf"{_MONTH}[- ]\d{{4}}$": ["%b %Y", "%B %Y", "%b-%Y", "%B-%Y"],
    rf"{_MONTH}-\d\d$": ["%b-%y"],
    rf"\d{{4}}[- ]{_MONTH}$": ["%Y %b", "%Y %B", "%Y-%b"],
    _QUARTER: ["quarter"],
}


def date_formats(samples: list[str], dayfirst: bool | None) -> list[str]:
    """The formats that fit at least one of a few cells."""
    excluded = {True: "%m.%d", False: "%d.%m", None: "^$"}[dayfirst]
    has_clock = any(re.search(r"\d \d\d?[:.]\d\d", sample) for sample in samples)
    formats = [
        day + clock
        for start, days in _SPELLINGS.items()
        if any(re.match(start, sample) for sample in samples)
        for day in days
        if not re.match(excluded, day)
        for clock in (_CLOCKS if has_clock and "%d" in day else [""])
    ]
    return [form for form in formats if parse_dates(pd.Series(samples), form).notna().any()]


def parse_dates(text: Any, form: str) -> Any:
    """A Series of text as times, NaT where it does not fit. Times with a zone become UTC."""
    if form == "quarter":
        parts = text.str.extract(_QUARTER)
        months = parts[1].where(parts[1].notna(), parts[2]).map({"1": 1, "2": 4, "3": 7, "4": 10})
        years = parts[0].where(parts[0].notna(), parts[3])
        text, form = years.astype("string") + "-" + months.astype("Int64").astype("string"), "%Y-%m"
    times = pd.to_datetime(text, format=form, errors="coerce", utc=True).dt.tz_localize(None)
    if "%y" in form:
        # Two-digit years are in the past: 59 is 1959, or a series would jump a century in 1969.
        times = times.mask(times.dt.year > 2040, times - pd.DateOffset(years=100))
    return times.where(text.str.contains(r"\d", na=False))


def numbered_dates(name: str, numbers: Any) -> Any:
    """A column called "date" of integers such as 20240131, or Excel's 45322, as times."""
    if not re.search(r"(?i)(?<![a-z])(date|datum|fecha)(?![a-z])", name):
        return None
    days = pd.Series(numbers.to_pandas(), dtype=float).clip(0, 10**9).astype("Int64")
    if days.dropna().between(25_569, 65_000).all():
        times = pd.to_datetime(days.astype(float), unit="D", origin="1899-12-30")
    else:
        times = parse_dates(days.where(days > 10**7).astype("string"), "%Y%m%d")
    return times if times.count() == days.count() > 0 else None
