"""Bits along a setting or along time."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..queries import LEVEL
from . import style
from .estimates import direction, measure_name
from .fonts import in_any_script
from .matrices import named_map
from .style import COLOURS, FONT_SIZE, GREY, LITERAL, MARKERS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHES = ("-", "--", ":", "-.")
_key = partial(style.marker_key, markersize=4.5)


@in_any_script
def sweep(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the table from `sweep_lags` or `sweep_bins`: a line per measure and direction.

    Parameters
    ----------
    table
        The table from `sweep_lags` or `sweep_bins`.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import numpy as np, pgmpy_infoflow as pif
    >>> series = pif.TimeSeries.from_arrays(np.random.default_rng(0).integers(2, size=(200, 2)))
    >>> pif.plot.sweep(pif.sweep_lags(series, 0, 1, [1, 2])).get_xlabel()
    'lags'
    """
    setting = "lags" if "lags" in getattr(table, "columns", ()) else "bins"
    columns = [setting, "measure", "source", "target", "bits"]
    style.require_table(table, columns, "sweep_lags or sweep_bins")
    pairs = np.array([direction(*ends) for ends in zip(table.source, table.target, strict=True)])
    measures, ways = list(dict.fromkeys(table["measure"])), list(dict.fromkeys(pairs))
    names = [style.wrapped(str(way), 30, 5) for way in ways]
    ax = style.axes(ax, 6 + max(1.4, style.inches(names)[0]), 4)
    entries: list[style.Entry] = []
    for kind, measure in enumerate(measures):
        for way, pair in enumerate(ways):
            rows = table[(table["measure"] == measure).to_numpy() & (pairs == pair)]
            rows = rows.sort_values(setting)
            course(ax, rows[setting].to_numpy(), rows, kind, _DASHES[way % 4])
        entries.append((_key(kind), measure_name(measure)))
    entries += [(style.key(linestyle=_DASHES[k % 4]), name) for k, name in enumerate(names)]
    if table[setting].nunique() <= 12:
        ax.set_xticks(np.unique(table[setting]))
    _finish(ax, table, setting, entries)
    return ax


@in_any_script
def message(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the time course from `message_information`, or those from `message_flow`.

    A few signals are lines. More than six become a grid of signals and times.

    Parameters
    ----------
    table
        The table from either function.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> course = pif.message_information(pif.papers.schalkwijk_kailath(5), "theta", "bob")
    >>> pif.plot.message(course).get_title()
    'Information about theta in bob'
    """
    style.require_table(table, ["bits"], "message_information or message_flow")
    if "source" in table and "time" not in table:
        raise InfoFlowError("this picture takes the table of message_information or message_flow")
    steps, subject = str(table.index.name or "time"), table.attrs.get("subject")
    table = table if "time" in table else table.rename_axis("time").reset_index()
    signals = np.array([style.name_of(name) for name in table.get("signal", [""] * len(table))])
    distinct = list(dict.fromkeys(signals.tolist()))
    if len(distinct) > len(COLOURS):
        return _message_grid(ax, table, signals, distinct)
    names = [style.wrapped(signal, 26) for signal in distinct]
    ax = style.axes(ax, 6.4 + max(1.0, style.inches(names)[0]), 3.8)
    entries: list[style.Entry] = []
    has_best = bool(np.any(style.floats(table, "best_bits") > style.floats(table, "bits") + 1e-9))
    for kind, signal in enumerate(distinct):
        rows = table[signals == signal]
        times = positions(rows["time"])
        if has_best:
            # The test is of the best value, so the markers go on that line.
            course(ax, times, rows.drop(columns="p_value", errors="ignore"), kind, marked=False)
            best = rows.assign(bits=rows["best_bits"], low=np.nan, high=np.nan)
            course(ax, times, best, kind, "--")
        else:
            course(ax, times, rows, kind)
        entries += [(_key(kind), names[kind])] if signal else []
    if has_best:
        entries += [(style.key(), "alone"), (style.key(linestyle="--"), "given other signals")]
    _finish(ax, table, "time", entries)
    ax.set_xlabel(steps, **LITERAL)
    if subject:
        ax.set_title(style.wrapped(subject, 70, 2), fontsize=FONT_SIZE + 1, **LITERAL)
    return ax


def positions(times: pd.Series) -> np.ndarray:
    return times.to_numpy() if times.dtype.kind in "iufM" else times.astype(str).to_numpy(object)


def _message_grid(
    ax: Axes | None, table: pd.DataFrame, signals: np.ndarray, distinct: list[str]
) -> Axes:
    names = [style.wrapped(signal, 26, 2) for signal in distinct]
    bits = style.floats(table, "best_bits" if "best_bits" in table else "bits")
    p_values = style.floats(table, "p_value")
    ax = named_map(ax, names, pd.factorize(signals)[0], table["time"], bits, p_values <= LEVEL)
    ax.set_xlabel("time")
    words = "alone, or given the signals that help most" * ("best_bits" in table)
    words += f"     • p ≤ {LEVEL}" * bool(np.isfinite(p_values).any())
    ax.set_title(words, loc="right", fontsize=FONT_SIZE)
    return ax


def course(
    ax: Axes, x: np.ndarray, rows: pd.DataFrame, kind: int, dashes: str = "-", marked: bool = True
) -> None:
    """A line with its interval as a band. Open markers are not shown to differ from zero."""
    bits, low, high = (style.floats(rows, column) for column in ("bits", "low", "high"))
    colour = COLOURS[kind % 6]
    ax.plot(x, style.finite(bits), color=colour, linestyle=dashes, linewidth=1.4)
    if np.isfinite(high - np.nan_to_num(low)).any():
        ax.fill_between(x, style.finite(low), style.finite(high), color=colour, alpha=0.15, lw=0)
    is_open = style.floats(rows, "p_value") > LEVEL
    look: style.Look = {
        "color": colour,
        "linestyle": "none",
        "markersize": 4.5 if len(x) <= 60 else 2,
    }
    for chosen, face in [(is_open, "white"), (~is_open, colour)] if marked else []:
        y = style.finite(bits)[chosen]
        ax.plot(x[chosen], y, **(look | {"marker": MARKERS[kind % 6], "markerfacecolor": face}))
    for time in x[bits == np.inf]:
        top = ("data", "axes fraction")
        ax.annotate("∞", (time, 1), xycoords=top, color=colour, ha="center", va="top")


def mark_times(ax: Axes, times: pd.Series) -> None:
    """Ticks that suit dates, labels or whole numbers."""
    from matplotlib.dates import ConciseDateFormatter
    from matplotlib.ticker import FixedLocator, MaxNLocator

    kind, locator = times.dtype.kind, ax.xaxis.get_major_locator()
    if kind == "M":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    elif kind not in "iuf":
        distinct = list(dict.fromkeys(positions(times)))
        shown = distinct[:: -(-len(distinct) // 6)]
        ax.set_xticks(shown, [style.wrapped(time, 10) for time in shown], **LITERAL)
    elif kind != "f" and not isinstance(locator, FixedLocator):
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))


def _finish(ax: Axes, table: pd.DataFrame, along: str, entries: list[style.Entry]) -> None:
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel=along, ylabel=style.bits_axis(table))
    mark_times(ax, table[along])
    if np.isfinite(style.floats(table, "p_value")).any():
        look: style.Look = {"marker": "o", "markersize": 4.5, "linestyle": "none"}
        entries.append((style.key(**look), f"p ≤ {LEVEL}"))
        entries.append((style.key(**(look | {"markerfacecolor": "white"})), f"p > {LEVEL}"))
    style.legend(ax, entries)
