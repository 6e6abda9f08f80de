"""Arrays, MNE's recordings and xarray's arrays as long tables. Neither package is imported."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..variables import Name, label, labels

if TYPE_CHECKING:
    from mne import BaseEpochs
    from mne.io import BaseRaw
    from xarray import DataArray, Dataset

AXES = ("trial", "time", "series")
# Usual names for each axis, with or without a plural's "s".
_SPELLINGS = {
    "trial": ("trial", "epoch"),
    "time": ("time", "step", "sample"),
    "series": ("serie", "channel", "ch_name", "roi", "region", "space", "sensor", "variable"),
}
_ROLES = {word: axis for axis, words in _SPELLINGS.items() for word in words}


@dataclass(frozen=True)
class Recording:
    """A long table, and the arguments of `TimeSeries` that describe it."""

    data: pd.DataFrame
    series: list[Name]
    time: Name | None = None
    trial: Name | None = None
    sampling_rate: float | None = None


def is_labelled(data: object) -> bool:
    """Whether this is one of MNE's or xarray's objects, or of a class derived from one."""
    return any(kind.__module__.split(".")[0] in ("mne", "xarray") for kind in type(data).__mro__)


def checked_rate(rate: object) -> float | None:
    if rate is None:
        return None
    if not isinstance(rate, Real) or not 0 < float(rate) < np.inf:
        raise InfoFlowError(f"sampling_rate must be a number of steps a second, not {rate!r}")
    return float(rate)


def as_recording(
    arrays: object, names: Sequence[Name] | None = None, axes: Sequence[str] | None = None
) -> Recording:
    """The arguments are those of `TimeSeries.from_arrays`."""
    if is_labelled(arrays):
        if hasattr(arrays, "dims"):
            return _from_xarray(cast("DataArray | Dataset", arrays), names, axes)
        if names is not None or axes is not None:
            raise InfoFlowError("MNE's recordings have their own names and axes; give neither")
        return _from_mne(cast("BaseEpochs | BaseRaw", arrays))
    if isinstance(arrays, Mapping):
        shapes = {np.shape(array) for array in arrays.values()}
        if len(shapes) != 1 or len(shape := shapes.pop()) not in (1, 2):
            shown = sorted({np.shape(array) for array in arrays.values()})
            raise InfoFlowError(
                f"the arrays need one shape, (steps,) or (trials, steps), not {shown}"
            )
        order = _order(axes or AXES[2 - len(shape) : 2], AXES[2 - len(shape) : 2])
        return _table([*arrays], [np.transpose(array, order) for array in arrays.values()])
    values = np.asarray(arrays)
    if values.ndim not in (2, 3):
        raise InfoFlowError(
            f"arrays must have shape (steps, series) or (trials, steps, series), not {values.shape}"
        )
    order = _order(axes or _plausible_axes(values.shape, names), AXES[-values.ndim :])
    each = np.moveaxis(values.transpose(order), -1, 0)
    return _table(range(len(each)) if names is None else names, each)


def _plausible_axes(shape: tuple[int, ...], names: Sequence[Name] | None) -> tuple[str, ...]:
    usual = AXES[-len(shape) :]
    swapped, (n_steps, n_series) = (*usual[:-2], "series", "time"), shape[-2:]
    if n_series <= n_steps or (names is not None and len(names) == n_series):
        return usual
    if names is not None and len(names) == n_steps:
        return swapped
    raise InfoFlowError(
        f"an array of shape {shape} would be {n_series:,} series of only {n_steps:,} steps. Give "
        f"axes={swapped} if time comes last, as in MNE, or axes={usual} if it is right."
    )


def _order(axes: Sequence[Hashable], wanted: Sequence[str]) -> list[int]:
    """Where each of the `wanted` axes is. One whose name is unknown takes the place left over."""
    roles = [_ROLES.get(str(axis).lower().removesuffix("s")) for axis in axes]
    if len(left := [axis for axis in wanted if axis not in roles]) == 1:
        roles = [role or left[0] for role in roles]
    if len(roles) != len(wanted) or set(roles) != set(wanted):
        raise InfoFlowError(
            f"the axes {tuple(axes)} are not {labels(wanted)} in some order. Name them in their "
            f"order, as in axes={tuple(wanted)}."
        )
    return [roles.index(axis) for axis in wanted]


def _table(
    names: Sequence[Name],
    arrays: np.ndarray | Sequence[np.ndarray],
    times: np.ndarray | None = None,
    per_trial: Mapping[Name, Sequence[Hashable] | np.ndarray] | None = None,
) -> Recording:
    """`arrays` holds one for each name, of shape (steps,) or (trials, steps)."""
    if len(names) != len(arrays) or not len(names):
        raise InfoFlowError(
            f"there are {len(arrays):,} series and {len(names):,} names; give a name for each"
        )
    if (repeated := pd.Index(list(names), tupleize_cols=False).duplicated()).any():
        raise InfoFlowError(f"more than one series is named {label(names[repeated.argmax()])}")
    columns = {name: np.ravel(array) for name, array in zip(names, arrays, strict=True)}
    *n_trials, n_steps = np.shape(arrays[0])
    numbers = np.arange(n_trials[0] if n_trials else 1).repeat(n_steps)
    for name, values in (per_trial or {}).items():
        columns[_unused(name, "of the trial", columns)] = pd.Series(values).array.take(numbers)
    time = trial = None
    if n_trials:
        columns[trial := _unused("trial", "number", columns)] = numbers
    if times is not None:
        columns[time := _unused("time", "stamp", columns)] = np.resize(times, len(numbers))
    return Recording(pd.DataFrame(columns, copy=False), list(names), time, trial)


def _unused(name: Name, suffix: str, columns: Mapping[Name, object]) -> Name:
    return _unused(f"{name} {suffix}", suffix, columns) if name in columns else name


def _from_mne(recording: BaseEpochs | BaseRaw) -> Recording:
    per_trial: dict[Name, Sequence[Hashable] | np.ndarray] = {}
    if hasattr(recording, "event_id"):
        # Reading the data drops the rejected epochs, and their events and metadata with them.
        values = recording.get_data(picks=recording.ch_names).swapaxes(0, 1)
        events = {code: name for name, code in recording.event_id.items()}
        per_trial = {} if recording.metadata is None else dict(recording.metadata.items())
        event = _unused("event", "name", per_trial)
        per_trial[event] = [events.get(code, str(code)) for code in recording.events[:, 2]]
    elif hasattr(recording, "first_samp"):
        values = recording.get_data(
            picks=recording.ch_names, reject_by_annotation="NaN", verbose=False
        )
    else:
        raise InfoFlowError(
            f"of MNE's objects, series come from Epochs and Raw, not {type(recording).__name__}"
        )
    kinds = zip(recording.ch_names, recording.get_channel_types(), strict=True)
    good = [name for name, kind in kinds if kind != "stim" and name not in recording.info["bads"]]
    found = _table(recording.ch_names, values, recording.times, per_trial)
    return replace(found, series=good, sampling_rate=float(recording.info["sfreq"]))


def _from_xarray(
    array: DataArray | Dataset, names: Sequence[Name] | None, axes: Sequence[str] | None
) -> Recording:
    attrs = array.attrs
    if hasattr(array, "data_vars"):
        widest = max((own.ndim for own in array.values()), default=0)
        array = array.set_coords([name for name, own in array.items() if own.ndim < widest])
        array, axes = array.to_array("series"), axes and ("series", *axes)
    if array.ndim not in (2, 3):
        raise InfoFlowError(f"the dimensions must be {labels(AXES)} or fewer, not {array.dims}")
    order = _order(axes or array.dims, AXES[-array.ndim :])
    *trial, time, series = (array.dims[at] for at in order)
    # frites keeps the stimulus as the trials' own coordinate, so that is a variable too.
    per_trial = {
        name: own.to_numpy()
        for name, own in array.coords.items()
        if trial and own.dims == (*trial,) and not isinstance(own.to_index(), pd.MultiIndex)
    }
    times, rate = array[time].to_numpy(), attrs.get("sampling_rate", attrs.get("sfreq"))
    if rate is None and times.dtype.kind in "fm" and len(times) > 1:
        step = abs(np.median(np.diff(times)))
        seconds = step / np.timedelta64(1, "s") if times.dtype.kind == "m" else step
        seconds /= 1000 if array[time].attrs.get("units") == "ms" else 1
        # Stamps in single precision are good to about this many digits.
        rate = float(f"{1 / seconds:.6g}") if seconds > 0 else None
    names = array[series].to_numpy().tolist() if names is None else names
    found = _table(names, array.transpose(series, *trial, time).to_numpy(), times, per_trial)
    return replace(found, sampling_rate=rate)
