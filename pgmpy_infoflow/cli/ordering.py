"""Finding the columns that put a table's rows in time order, when the user names none."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..design.stamps import CLOCK, numbered_dates, time_stamps, unit_of
from ..errors import InfoFlowError
from ..variables import Name

_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
_TIME = re.compile(
    r"(?i)(?<![a-z])(t|time(stamp|step)?|step|period|frame|sample|jahr|zeit)s?(?![a-z])"
)


def time_columns(data: pd.DataFrame, trials: list[Name], asked: list[Name]) -> list[Name]:
    """Dates, a calendar or a counter; none if the order of the file is all there is."""
    trial = (
        data.groupby(trials, observed=True, dropna=False).ngroup().to_numpy()
        if trials
        else np.zeros(len(data), int)
    )
    free = data.drop(
        columns=[
            name
            for name in data
            if name in trials or (name in asked and data[name].dtype.kind != "M")
        ]
    )
    dates = [name for name in free if free[name].dtype.kind == "M"]
    for names, is_sure in _candidates(free.dropna(axis=1), dates):
        try:
            stamps = pd.Series(time_stamps(free[names], trial)[0])
        except InfoFlowError:
            continue
        if not pd.DataFrame({"trial": trial, "stamp": stamps}).duplicated().any():
            each = stamps.groupby(trial)
            if is_sure or (each.is_monotonic_increasing | each.is_monotonic_decreasing).all():
                return names
    # Dates that are coarser than the steps leave the order to the file, if that runs forward.
    for name in dates:
        each = free[name].reset_index(drop=True).dropna().pipe(lambda d: d.groupby(trial[d.index]))
        if not each.is_monotonic_increasing.all() and (
            len(dates) == 1 or each.is_monotonic_decreasing.all()
        ):
            return [name]
    return counters(free)[:1]


def _candidates(data: pd.DataFrame, dates: list[Name]) -> Iterator[tuple[list[Name], bool]]:
    """Sets of columns, likeliest first, and whether they are times even in shuffled rows."""
    clocks = [
        n
        for n in data
        if data[n].dtype.kind == "m" or data[n].head(3).astype(str).str.match(CLOCK).all()
    ]
    units = {unit_of(name): name for name in reversed(data.columns) if name not in dates}
    calendar = [units[unit] for unit in _UNITS if unit in units]
    hours = [units[unit] for unit in _UNITS[5:] if unit in units]
    for name in (name for name in dates if name in data):
        for finer in ([], clocks[:1], hours):
            yield [name, *finer], len(dates) == 1 and not finer
    for end in range(1, len(calendar) + 1):
        yield calendar[:end], end > 1 and "year" in units
    if calendar and clocks:
        yield list(dict.fromkeys([*calendar, clocks[0]])), False
    for name in data:
        numbers = pd.Index(pd.to_numeric(data[name].head(100), errors="coerce"))
        if name in clocks or _TIME.search(str(name)) or numbered_dates(numbers) is not None:
            yield [name], False


def counters(data: pd.DataFrame) -> list[Name]:
    """The columns of whole numbers that rise evenly, such as a year or a row number."""
    whole = data.select_dtypes("integer", "timedelta").dropna(axis=1)
    steps = {name: np.diff(values.to_numpy(np.int64)) for name, values in whole.items()}
    return [name for name, step in steps.items() if len(step) and 0 < step.min() == step.max()]
