"""Ordering a long table by trial and time, and finding the holes in its time column."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..distributions.timeline import Spacing, Timeline
from ..errors import InfoFlowError

_ONE_TRIAL = pd.Index([0])
_JITTER = 0.4
_LONGEST_HOLIDAY = 2
_MOST_HOLIDAYS = 0.1
_MOST_DAYS = 1_000_000


def build_timeline(
    n_rows: int, time: pd.Series | None, trial: pd.Series | None, spacing: Spacing | None = None
) -> Timeline:
    """`spacing` is the step of a longer table that holds these rows; otherwise it is inferred."""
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
    continues = same_trial
    if times is not None and same_trial.any():
        _require_no_repeats(times, same_trial, trial is not None)
        continues, spacing = _next_steps(times, same_trial, spacing)
    starts, trial_starts = (
        np.r_[0, np.flatnonzero(~joined) + 1] for joined in (continues, same_trial)
    )
    return Timeline(n_rows, starts, trial_starts, pd.Index(trials), order, times, spacing)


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


def _require_no_repeats(times: pd.Index, same_trial: np.ndarray, has_trials: bool) -> None:
    repeated = same_trial & (np.diff(_ticks(times)) == 0)
    if repeated.any():
        advice = "within one trial" if has_trials else "(if the rows are trials, name that column)"
        raise InfoFlowError(f"the time stamp {times[repeated.argmax()]} is repeated {advice}")


def _next_steps(
    times: pd.Index, same_trial: np.ndarray, spacing: Spacing | None
) -> tuple[np.ndarray, Spacing]:
    """For each row after the first, whether it is one step after the row before it."""
    counts = _steps_by_unit(times, same_trial)
    spacings = [
        (unit, np.quantile(steps[same_trial], 0.25, method="lower"))
        for unit, steps in counts.items()
    ]
    if spacing is not None and spacing[0] in counts:
        spacings = [spacing]
    # The unit that the stamps count is the one that leaves the fewest uneven steps.
    spacing = max(spacings, key=lambda s: np.isclose(counts[s[0]][same_trial], s[1]).sum())
    steps, step = counts[spacing[0]], spacing[1]
    early = same_trial & (steps < (1 - _JITTER) * step)
    if early.any():
        row = int(early.argmax())
        raise InfoFlowError(
            f"the time stamps are not evenly spaced: {times[row]} to {times[row + 1]} is shorter "
            "than the usual step. Resample them, or leave out time to take the rows as steps."
        )
    return same_trial & (steps <= (1 + _JITTER) * step), spacing


def _steps_by_unit(times: pd.Index, same_trial: np.ndarray) -> dict[str, np.ndarray]:
    """The distance from each row to the next, in each unit that the stamps could count."""
    counts = {"ticks": np.diff(_ticks(times))}
    days = _days(times)
    if days is None or (day_steps := np.diff(days).astype(int))[same_trial].min() < 1:
        return counts
    counts["days"] = day_steps
    months = np.diff(days.astype("datetime64[M]")).astype(int)
    if day_steps[same_trial].min() >= 28 and months[same_trial].min() >= 1:
        counts["months"] = months
    if day_steps[same_trial].min() == 1 and np.is_busday(days).all():
        trading = np.busday_count(days[:-1], days[1:])
        holidays = (trading > 1) & (trading <= 1 + _LONGEST_HOLIDAY)
        rare = holidays[same_trial].sum() <= max(_MOST_HOLIDAYS * same_trial.sum(), 1)
        counts["trading days"] = np.where(holidays & rare, 1, trading)
    return counts


def _days(times: pd.Index) -> np.ndarray | None:
    """The stamps as calendar days, if they are dates or numbers such as 202401 and 20240131."""
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    elif times.dtype.kind in "iu":
        digits = {len(str(end)) for end in (times.min(), times.max())}
        if digits not in ({6}, {8}) or len(times) > _MOST_DAYS:
            return None
        numbers = times * 100 + 1 if digits == {6} else times
        times = pd.to_datetime(numbers.astype(str), format="%Y%m%d", errors="coerce")
    if not isinstance(times, pd.DatetimeIndex) or times.hasnans:
        return None
    return times.tz_localize(None).to_numpy().astype("datetime64[D]")
