"""Granger spectra, and transfer about a message by time and delay."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..queries import LEVEL
from . import style
from .courses import message
from .estimates import direction
from .fonts import in_any_script
from .matrices import draw_map, named_map
from .style import COLOURS, FONT_SIZE, LITERAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_THIN, _THICK = 0.8, 2.4  # in points: a spectrum, and its significant part


@in_any_script
def spectrum(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the table of `spectral_granger` with its interval and bands, or that of all pairs.

    A few pairs are lines. More than six become a grid, of at most the 80 strongest.

    Parameters
    ----------
    table
        The table from `spectral_granger` or `pairwise(series, "spectral_granger")`, or some rows.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import numpy as np, pgmpy_infoflow as pif
    >>> series = pif.TimeSeries.from_arrays(np.random.default_rng(0).normal(size=(200, 2)))
    >>> pif.plot.spectrum(pif.spectral_granger(series, 0, 1)).get_xlabel()
    'frequency, in cycles a step'
    """
    style.require_table(table, ["raw_bits"], "spectral_granger")
    if "frequency" not in (table := table.reset_index()):
        raise InfoFlowError("this picture takes the table that spectral_granger returns")
    test = "q_value" if "q_value" in table else "p_value"
    ends = table.filter(["source", "target"]).to_numpy()
    rows, pairs = pd.factorize(pd.Series([*map(tuple, ends)]))
    bits, low, high, frequency = (
        style.floats(table, n) for n in ("bits", "low", "high", "frequency")
    )
    is_found, claim = style.floats(table, test) < LEVEL, f"{test[0]} < {LEVEL}"
    names = [style.wrapped(direction(*pair), 26, 2) if pair else "" for pair in pairs]
    if len(names) > len(COLOURS):
        kept = np.sort(np.argsort(-np.bincount(rows, np.nan_to_num(bits)))[: style.MOST_TICKS])
        shown = np.isin(rows, kept)
        cells = np.searchsorted(kept, rows[shown]), table["frequency"][shown], bits[shown]
        ax = named_map(ax, [names[row] for row in kept], *cells, is_found[shown])
        fewer = f"the {len(kept)} strongest of {len(names):,} pairs     " * (len(kept) < len(names))
        ax.set_title(fewer + f"• {claim}" * bool(is_found.any()), loc="right", fontsize=FONT_SIZE)
    else:
        ax, entries = style.axes(ax, 7 + style.inches(names)[0], 3.8), list[style.Entry]()
        for row, (name, colour) in enumerate(zip(names, COLOURS, strict=False)):
            x, own = frequency[rows == row], rows == row
            ax.fill_between(x, low[own], high[own], color=colour, alpha=0.18, linewidth=0)
            ax.plot(x, bits[own], color=colour, linewidth=_THIN)
            ax.plot(
                x, np.where(is_found, bits, np.nan)[own], ".-", color=colour, lw=_THICK, ms=_THICK
            )
            entries += [(style.key(colour), name)] * bool(name)
        ax.set(ylabel=style.bits_axis(table), ylim=(0, None))
        ax.margins(x=0)
        _shade(ax, table.attrs.get("bands", ()), frequency.min(), frequency.max())
        thick = style.key(linewidth=_THICK), f"{claim}, corrected"
        style.legend(ax, entries + [thick] * bool(is_found.any()), below=not entries)
        style.titled(ax, table.attrs.get("subject", "Granger causality by frequency"))
    ax.set_xlabel("frequency" + f", in {table.attrs.get('unit')}" * ("unit" in table.attrs))
    return ax


def _shade(ax: Axes, bands: list[dict], lowest: float, highest: float) -> None:
    named = dict.fromkeys(
        (b["band"], max(b["start"], lowest), min(b["end"], highest)) for b in bands
    )
    for number, (name, start, end) in enumerate(band for band in named if band[1] < band[2]):
        ax.axvspan(start, end, color=style.PALE, alpha=0.8 - 0.4 * (number % 2), lw=0, zorder=0)
        place = {"transform": ax.get_xaxis_transform(), "ha": "center", "va": "top"}
        text = style.wrapped(str(name), 12, 1)
        ax.text(
            (start + end) / 2, 0.99 - 0.05 * (number % 2), text, place | LITERAL, size=FONT_SIZE
        )
    ax.set_ylim(top=ax.get_ylim()[1] * (1.12 if named else 1))


@in_any_script
def feature(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the table of `feature_transfer`: a map if it is `by_delay`, and otherwise a time course.

    Parameters
    ----------
    table
        The table from `feature_transfer`.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> data = pif.papers.simulate_schalkwijk_kailath(50, 6)
    >>> series = pif.TimeSeries(data, time="time", trial="trial")
    >>> table = pif.feature_transfer(series, "theta", "alice", "bob", by_delay=True)
    >>> pif.plot.feature(table).get_ylabel()
    'delay, in steps'
    """
    style.require_table(table, ["delay", "bits", "significant"], "feature_transfer")
    if table.index.is_unique:
        return message(table, ax=ax)
    ax, rows = style.axes(ax, 7.5, 4), table["delay"].to_numpy() - 1
    is_found = table["significant"].to_numpy()
    draw_map(ax, rows, table.index, style.floats(table, "bits"), is_found)
    ticks = range(0, rows.max() + 1, rows.max() // 12 + 1)
    ax.set_yticks(ticks, [str(tick + 1) for tick in ticks])
    ax.invert_yaxis()
    ax.set_ylabel("delay, in steps")
    marked = f"     • p ≤ {LEVEL}, corrected" * bool(is_found.any())
    ax.set_xlabel(f"{table.index.name} of the target{marked}", **LITERAL)
    style.titled(ax, table.attrs.get("subject", ""))
    return ax
