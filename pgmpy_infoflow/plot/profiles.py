"""A measure by delay, over time, and in groups or subjects."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from ..errors import InfoFlowError
from ..measures.result import Result
from ..queries import LEVEL
from ..rounding import p_is
from . import style
from .courses import course, mark_times, positions
from .estimates import named_rows
from .fonts import in_any_script
from .style import BLUE, VERMILION

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The differences among up to four groups fit under their picture.
_MOST_PAIRS = 6


@in_any_script
def delays(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw a measure at each delay, with its peak marked.

    Parameters
    ----------
    table
        The table from `sweep_delays`.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import numpy as np, pgmpy_infoflow as pif
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> series = pif.TimeSeries.from_arrays({"x": x, "y": np.roll(x, 2) + noise})
    >>> pif.plot.delays(pif.sweep_delays(series, "x", "y", [1, 2, 3])).get_xlabel()
    'delay, in steps'
    """
    style.require_table(table, ["delay", "bits"], "sweep_delays")
    ax = _band(table, table["delay"], "p_value", "corrected p", ax)
    if table.attrs.get("peak") is not None:
        ax.axvline(table.attrs["peak"], color=VERMILION, linewidth=0.8, zorder=0)
    ax.set_xlabel("delay, in steps")
    return ax


@in_any_script
def windows(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw a measure in each window, as a time course with its band.

    Parameters
    ----------
    table
        The table from `sweep_windows`.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import numpy as np, pgmpy_infoflow as pif
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> series = pif.TimeSeries.from_arrays({"x": x, "y": np.roll(x, 1) + noise})
    >>> pif.plot.windows(pif.sweep_windows(series, "x", "y", width=250)).get_xlabel()
    'the middle of the window'
    """
    style.require_table(table, ["start", "end", "bits"], "sweep_windows")
    start, end = table["start"], table["end"]
    has_middle = start.dtype.kind in "iufM"
    ax = _band(table, start + (end - start) / 2 if has_middle else start, "q_value", "q", ax)
    ax.set_xlabel(f"the {'middle' if has_middle else 'start'} of the window")
    return ax


def _band(table: pd.DataFrame, times: pd.Series, test: str, words: str, ax: Axes | None) -> Axes:
    ax = style.axes(ax, 7, 3.8)
    course(ax, positions(times), table.assign(p_value=style.floats(table, test)), 0)
    mark_times(ax, times)
    ax.set_ylim(bottom=-0.02 * ax.get_ylim()[1])
    ax.set_ylabel(style.bits_axis(table))
    is_found = style.floats(table, test) <= LEVEL
    filled = style.key(BLUE, marker="o", linestyle="", markersize=4), f"{words} ≤ {LEVEL}"
    style.legend(ax, [filled] * bool(is_found.any()))
    style.titled(ax, table.attrs.get("summary", ""))
    return ax


@in_any_script
def groups(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the groups side by side, above their differences.

    Parameters
    ----------
    table
        The table from `contrast`.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import numpy as np, pandas as pd, pgmpy_infoflow as pif
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 400))
    >>> data = pd.DataFrame({"x": x, "y": x + noise, "arm": ["a", "b"] * 200})
    >>> table = pif.contrast(pif.Observations(data, [("x", "y")]), "x", "y", by="arm")
    >>> [tick.get_text() for tick in pif.plot.groups(table).get_yticklabels()]
    ['a', 'b']
    """
    style.require_table(table, ["first", "second", "difference"], "contrast")
    if "groups" not in table.attrs:
        raise InfoFlowError("this picture needs the table as contrast returns it, with its attrs")
    each = pd.DataFrame(table.attrs["groups"])
    shown = table.sort_values("q_value").head(_MOST_PAIRS).dropna(subset="low")
    lines = [
        f"{style.wrapped(style.value_of(row.second), 30, 1)} less "
        f"{style.wrapped(style.value_of(row.first), 30, 1)}: "
        f"{style.change(row.difference, row.low, row.high)}, {p_is(row.q_value, 'q')}"
        for row in shown.itertuples()
    ]
    names = [*map(style.value_of, each["group"])]
    ax = named_rows(ax, names, each, footer=0.4 + 0.17 * len(lines))
    ax.set_xlabel("\n".join([ax.get_xlabel(), *[""] * bool(lines), *lines]), **style.LITERAL)
    style.titled(ax, table.attrs["title"])
    return ax


@in_any_script
def subjects(result: Result, *, ax: Axes | None = None) -> Axes:
    """Draw each subject over the population's interval.

    Parameters
    ----------
    result
        The answer to a question about series with `subject=`.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import numpy as np, pandas as pd, pgmpy_infoflow as pif
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 600))
    >>> data = pd.DataFrame({"x": x, "y": np.roll(x, 1) + noise, "who": np.arange(600) // 200})
    >>> result = pif.granger(pif.TimeSeries(data, subject="who"), "x", "y")
    >>> len(pif.plot.subjects(result).get_yticks())
    3
    """
    if not isinstance(result, Result):
        raise InfoFlowError("this picture takes the Result of a measure on series with subjects")
    each = result.by_subject()
    ax = named_rows(ax, [*map(style.value_of, each.index)], each, footer=0.4)
    ax.axvline(result.bits, color=VERMILION, linewidth=1.2)
    if result.interval is not None:
        ax.axvspan(*result.interval, color=VERMILION, alpha=0.15, linewidth=0)
    ax.set_ylabel("subject")
    style.legend(ax, [(style.key(VERMILION), "population mean")], below=True)
    style.titled(ax, result.headline)
    return ax
