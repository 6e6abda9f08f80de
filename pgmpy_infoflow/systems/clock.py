"""Ordering a long table by trial and time, and finding the holes in its time column."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..distributions.timeline import Timeline
from ..errors import InfoFlowError

_ONE_TRIAL = pd.Index([0])
_JITTER = 0.4
_LONGEST_HOLIDAY = 2
_MOST_HOLIDAYS = 0.1


def build_timeline(n_rows: int, time: pd.Series | None, trial: pd.Series | None) -> Timeline:
    for role, values in (("time", time), ("trial", trial)):
        if values is not None and values.isna().any():
            row = values.index[values.isna().to_numpy().argmax()]
            raise InfoFlowError(f"the {role} column {values.name} is empty in row {row}")
    first = np.zeros(1, np.intp)
    if time is None and trial is None:
        return Timeline(n_rows, first, first, _ONE_TRIAL)

    numbers, trials = (np.zeros(n_rows, np.intp), _ONE_TRIAL)
    if trial is not None:
        numbers, trials = pd.factorize(trial, sort=True)
    times = None if time is None else _as_times(time)
    ticks = np.arange(n_rows) if times is None else _ticks(times)
    trial_steps, steps = np.diff(numbers), np.diff(ticks)
    order = None
    if not ((trial_steps > 0) | ((trial_steps == 0) & (steps >= 0))).all():
        order = np.lexsort((ticks, numbers))
        numbers, times = numbers[order], None if times is None else times[order]
    same_trial = np.diff(numbers) == 0
    continues = same_trial if times is None else _next_steps(times, same_trial, trial is not None)
    starts, trial_starts = (
        np.r_[0, np.flatnonzero(~joined) + 1] for joined in (continues, same_trial)
    )
    return Timeline(n_rows, starts, trial_starts, pd.Index(trials), order, times)


def _as_times(time: pd.Series) -> pd.Index:
    times = pd.Index(time)
    if isinstance(times, pd.CategoricalIndex):
        times = pd.Index(np.asarray(times))
    if isinstance(times, pd.PeriodIndex) or times.dtype.kind in "iufmM":
        return times
    try:
        return pd.Index(pd.to_numeric(times), name=time.name)
    except (TypeError, ValueError):
        pass
    try:
        return pd.DatetimeIndex(pd.to_datetime(times, format="ISO8601"), name=time.name)
    except (TypeError, ValueError):
        raise InfoFlowError(
            f"the time column {time.name} must hold numbers or dates, but has values like "
            f"{times[0]!r}. read_table reads most spellings of dates."
        ) from None


def _ticks(times: pd.Index) -> np.ndarray:
    if isinstance(times, (pd.PeriodIndex, pd.DatetimeIndex, pd.TimedeltaIndex)):
        return times.asi8
    return times.to_numpy(np.int64 if times.dtype.kind in "iu" else float)


def _next_steps(times: pd.Index, same_trial: np.ndarray, has_trials: bool) -> np.ndarray:
    """For each row after the first, whether it is one step after the row before it."""
    steps = np.diff(_ticks(times))
    repeated = same_trial & (steps == 0)
    if repeated.any():
        advice = "within one trial" if has_trials else "(if the rows are trials, name that column)"
        raise InfoFlowError(f"the time stamp {times[repeated.argmax()]} is repeated {advice}")
    if not same_trial.any():
        return same_trial
    if isinstance(times, pd.DatetimeIndex):
        steps = _calendar_steps(times, steps, same_trial)
    within = steps[same_trial]
    step, shortest = np.quantile(within, 0.25, method="lower"), within.min()
    if shortest < (1 - _JITTER) * step:
        row = int(np.flatnonzero(same_trial)[within.argmin()])
        raise InfoFlowError(
            f"the time stamps are not evenly spaced: {times[row]} to {times[row + 1]} is shorter "
            "than the usual step. Resample them, or leave out time to take the rows as steps."
        )
    return same_trial & (steps <= (1 + _JITTER) * step)


def _calendar_steps(
    times: pd.DatetimeIndex, steps: np.ndarray, same_trial: np.ndarray
) -> np.ndarray:
    """The steps in months or in trading days, if that is what the dates count."""
    days = times.tz_localize(None).to_numpy().astype("datetime64[D]")
    day_steps = np.diff(days).astype(int)[same_trial]
    months = np.diff(days.astype("datetime64[M]")).astype(int)
    if day_steps.min() >= 28 and months[same_trial].min() >= 1:
        return months
    if day_steps.min() == 1 and np.is_busday(days).all():
        trading = np.busday_count(days[:-1], days[1:])
        holidays = (trading > 1) & (trading <= 1 + _LONGEST_HOLIDAY)
        rare = holidays[same_trial].sum() <= max(_MOST_HOLIDAYS * same_trial.sum(), 1)
        return np.where(holidays & rare, 1, trading)
    return steps
