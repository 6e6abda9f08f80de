"""An effect in the target's own units."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from . import style
from .fonts import in_any_script

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@in_any_script
def effect(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the target's mean under each value of the source, and its difference from the first.

    Parameters
    ----------
    table
        The table from `average_effect`.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import pandas as pd, pgmpy_infoflow as pif
    >>> counts = pd.DataFrame({"x": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [80, 20, 50, 50]})
    >>> table = pif.average_effect(pif.Observations(counts, [("x", "y")], weights="n"), "x", "y")
    >>> pif.plot.effect(table).get_xlabel()
    'mean of the target, with 95% intervals'
    """
    style.require_table(table, ["value", "mean", "difference"], "average_effect")
    names = [style.wrapped(style.value_of(value), 30, 2) for value in table["value"]]
    width, height = style.inches(names)
    ax = style.axes(ax, 7 + width, 1.9 + (height + 0.16) * min(len(names), style.MOST_TICKS))
    mean, low, high = (style.floats(table, column) for column in ("mean", "low", "high"))
    y = np.arange(len(table))
    ax.axvline(mean[0], color=style.GREY, linewidth=0.8)
    ax.hlines(y, low, high, color=style.BLUE)
    ax.plot(mean, y, "o", color=style.BLUE)
    changes = np.array([style.floats(table, f"difference{end}") for end in ("", "_low", "_high")]).T
    for row in y[:: style.tick_step(len(y))]:
        style.in_margin(ax, row, style.change(*changes[row]) if row else "reference")
    style.name_rows(ax, names)
    ax.set_ylabel("the source is set to")
    ax.set_xlabel("mean of the target" + ", with 95% intervals" * bool(np.isfinite(low).any()))
    style.as_rows(ax, y[-1])
    style.titled(ax, table.attrs.get("summary", ""))
    return ax
