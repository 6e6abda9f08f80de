"""Ordering a long table by trial and time, and finding the holes in its time column."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from .stamps import numbered_dates, time_stamps
from .timeline import Spacing, Timeline

_ONE_TRIAL = pd.Index([0])
_JITTER = 0.4  # of a step; any more, and a late stamp looks like a missing one
_MOST_OFF_GRID = 0.05  # a few stray stamps leave a clock regular
_LONG_GAP = 4  # median gaps; stamps at purely random times exceed it once in 16
_DAWN = pd.Timedelta(hours=4)  # the hour at which the fewest people are awake
_LONGEST_HOLIDAY = 2  # weekdays, as at Easter
_MOST_HOLIDAYS = 0.1  # exchanges close on under a tenth of the weekdays


def build_timeline(
    n_rows: int,
    time: pd.Series | pd.DataFrame | None,
    trial: pd.Series | pd.DataFrame | None,
    spacing: Spacing | None = None,
) -> Timeline:
    """Put the rows in order, and find the unbroken runs of steps.

    Several `time` columns go from coarse to fine, and each combination of several `trial` columns
    is a trial. `spacing` is the step of a longer table that holds these rows; otherwise it is
    inferred. Stamps on no grid get the unit "irregular" and their median gap.
    """
    time, trial = _filled(time, "time"), _filled(trial, "trial")
    first = np.zeros(1, np.intp)
    if time is None and trial is None:
        return Timeline(n_rows, first, first, _ONE_TRIAL)

    numbers, trials = (np.zeros(n_rows, np.intp), _ONE_TRIAL)
    if trial is not None:
        labels = trial.iloc[:, 0] if trial.shape[1] == 1 else pd.MultiIndex.from_frame(trial)
        numbers, trials = pd.factorize(labels, sort=True)
    times, sessions = (None, None) if time is None else time_stamps(time, numbers)
    ticks = np.arange(n_rows) if times is None else _ticks(times)
    trial_steps, steps = np.diff(numbers), np.diff(ticks)
    order = None
    if not ((trial_steps > 0) | ((trial_steps == 0) & (steps >= 0))).all():
        order = np.lexsort((ticks, numbers))
        numbers, steps = numbers[order], np.diff(ticks[order])
        times, sessions = (
            None if values is None else values[order] for values in (times, sessions)
        )
    same_trial = np.diff(numbers) == 0
    continues = same_trial if sessions is None else same_trial & (np.diff(sessions) == 0)
    if time is not None and times is not None and continues.any():
        if (repeated := continues & (steps == 0)).any():
            row = repeated.argmax() if order is None else order[repeated.argmax()]
            stamp = ", ".join(str(values.iloc[row]) for _, values in time.items())
            advice = "(if the rows are trials, name that column)"
            raise InfoFlowError(
                f"the time stamp {stamp} is repeated "
                f"{advice if trial is None else 'within one trial'}"
            )
        continues, spacing = _next_steps(times, continues, spacing)
    starts, trial_starts = (
        np.r_[0, np.flatnonzero(~joined) + 1] for joined in (continues, same_trial)
    )
    return Timeline(n_rows, starts, trial_starts, pd.Index(trials), order, times, spacing)


def _filled(columns: pd.Series | pd.DataFrame | None, role: str) -> pd.DataFrame | None:
    if columns is None:
        return None
    frame = columns.to_frame(columns.name) if isinstance(columns, pd.Series) else columns
    for name, values in frame.items():
        if (empty := values.isna().to_numpy()).any():
            raise InfoFlowError(
                f"the {role} column {name} is empty in row {values.index[empty.argmax()]}"
            )
    return frame if frame.shape[1] else None


def _ticks(times: pd.Index) -> np.ndarray:
    if isinstance(times, (pd.PeriodIndex, pd.DatetimeIndex, pd.TimedeltaIndex)):
        return times.asi8
    return times.to_numpy(np.int64 if times.dtype.kind in "iu" else float)


def _next_steps(
    times: pd.Index, joined: np.ndarray, spacing: Spacing | None
) -> tuple[np.ndarray, Spacing]:
    """For each row after the first, whether it is one step after the row before it."""
    gaps = _gaps_by_unit(times, joined)
    if spacing is None or spacing[0] not in (*gaps, "irregular"):
        spacing = _spacing({unit: lengths[joined] for unit, lengths in gaps.items()})
    unit, step = spacing
    if unit != "irregular":
        return joined & (gaps[unit] < 1.5 * step), spacing
    is_long = gaps["ticks"] > _LONG_GAP * step
    if isinstance(times, pd.DatetimeIndex) and pd.Timedelta(step, times.unit) < 3 * _DAWN:
        # With few stamps a day, the night is not many gaps long.
        overnight = np.diff((times.tz_localize(None) - _DAWN).normalize().asi8) > 0
        is_long |= overnight & (gaps["ticks"] > step)
    return joined & ~is_long, spacing


def _spacing(gaps: dict[str, np.ndarray]) -> Spacing:
    # The lower quartile is one step even if most gaps are holes.
    quartiles = {unit: np.quantile(gaps[unit], 0.25, method="lower") for unit in gaps}
    # The unit that the stamps count is the one that leaves the fewest uneven steps.
    unit = max(gaps, key=lambda unit: np.isclose(gaps[unit] / quartiles[unit], 1).sum())
    step = np.quantile(gaps[unit][gaps[unit] < 1.5 * quartiles[unit]], 0.5, method="lower")
    steps = gaps[unit] / step
    off_grid = (np.abs(steps - 1) > _JITTER) & (steps < 2 - _JITTER)
    if off_grid.mean() > _MOST_OFF_GRID:
        return "irregular", float(np.median(gaps["ticks"]))
    return unit, float(step)


def _gaps_by_unit(times: pd.Index, joined: np.ndarray) -> dict[str, np.ndarray]:
    """The distance from each row to the next, in each unit that the stamps could count."""
    gaps = {"ticks": np.diff(_ticks(times))}
    dates = times.to_timestamp() if isinstance(times, pd.PeriodIndex) else times
    if not isinstance(dates, pd.DatetimeIndex) and (dates := numbered_dates(dates)) is None:
        return gaps
    days = dates.tz_localize(None).to_numpy().astype("datetime64[D]")
    day_gaps = np.diff(days).astype(int)
    shortest = day_gaps[joined].min()
    if shortest < 1:
        return gaps
    gaps["days"] = day_gaps
    months = np.diff(days.astype("datetime64[M]")).astype(int)
    if shortest >= 28 and months[joined].min() >= 1:
        gaps["months"] = months
    if shortest == 1 and (week := _working_week(days)) is not None:
        trading = np.busday_count(days[:-1], days[1:], week)
        holidays = (trading > 1) & (trading <= 1 + _LONGEST_HOLIDAY)
        rare = holidays[joined].sum() <= max(_MOST_HOLIDAYS * joined.sum(), 1)
        gaps["trading days"] = np.where(holidays & rare, 1, trading)
    return gaps


def _working_week(days: np.ndarray) -> str | None:
    """Monday to Friday; or Sunday to Thursday, as in the Gulf and for Tokyo's midnights in UTC."""
    return next((week for week in ("1111100", "1111001") if np.is_busday(days, week).all()), None)
