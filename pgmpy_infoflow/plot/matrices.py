"""Bits as a grid of colours."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..errors import InfoFlowError, TooLargeError
from ..queries import LEVEL
from . import style
from .fonts import in_any_script
from .style import FONT_SIZE, INK, LITERAL

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_NAMES = 1_000  # beyond which a cell is smaller than a pixel
_MAX_NUMBERED = 12  # as many cells with a number as fit across a page
_NO_ANSWER = "#BDBDBD"


@in_any_script
def heatmap(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the table from `pairwise`: a row per source and a column per target.

    Parameters
    ----------
    table
        The table from `pairwise`.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import numpy as np, pgmpy_infoflow as pif
    >>> series = pif.TimeSeries.from_arrays(np.random.default_rng(0).integers(2, size=(200, 2)))
    >>> pif.plot.heatmap(pif.pairwise(series)).get_xlabel()
    'target'
    """
    style.require_table(table, ["source", "target", "bits"], "pairwise")
    sources, targets = ([style.name_of(n) for n in table[end]] for end in ("source", "target"))
    if len(set(zip(sources, targets, strict=True))) < len(table):
        raise InfoFlowError("a heat map takes one row for each source and target")
    names = {name: position for position, name in enumerate(dict.fromkeys(sources + targets))}
    if len(names) > MAX_NAMES:
        raise TooLargeError(f"a heat map holds {MAX_NAMES:,} variables, not {len(names):,}")
    texts = [style.wrapped(name, 26, 2) for name in names]
    is_numbered = len(names) <= _MAX_NUMBERED
    width, height = style.inches(texts)
    cell = 0.58 if is_numbered else height + 0.06
    side = max(2.4, cell * min(len(names), style.MOST_TICKS))
    is_turned = width > side / len(names) - 0.06
    ax = style.axes(ax, side + width + 1.4, side + (width if is_turned else height) + 0.9)

    rows, columns = (np.array([names[name] for name in ends]) for ends in (sources, targets))
    bits, is_found = style.floats(table, "bits"), style.floats(table, "q_value") <= LEVEL
    _grid(ax, rows, columns, bits, (len(names), len(names)))
    step = style.tick_step(len(names))
    ticks, texts = range(0, len(names), step), texts[::step]
    room = min(ax.bbox.size) / ax.figure.dpi / len(ticks)
    size = FONT_SIZE * min(1, room / height)
    ax.set_xticks(ticks, texts, rotation=90 * (is_turned or width > room), size=size, **LITERAL)
    ax.set_yticks(ticks, texts, size=size, **LITERAL)
    ax.set(xlabel="target", ylabel="source", aspect="equal")

    keys = ["grey: no answer"] if np.isnan(bits).any() else []
    if is_numbered:
        cells = zip(rows, columns, bits, is_found, _inks(bits), strict=True)
        for row, column, value, star, ink in cells:
            text = "–" if np.isnan(value) else _short(value) + "*" * bool(star)
            ax.text(column, row, text, ha="center", va="center", color=ink, size=min(8, 16 * room))
    else:
        _dots(ax, rows, columns, bits, is_found, min(3.5, 20 * room / step))
    if np.isfinite(style.floats(table, "q_value")).any():
        keys.append(f"{'*' if is_numbered else '•'} q ≤ {LEVEL}")
    ax.set_title("     ".join(keys), loc="right", fontsize=FONT_SIZE)
    return ax


def _short(bits: float) -> str:
    return "<.001" if 1e-12 < bits < 0.001 else style.number(round(bits, 3))


def _inks(bits: np.ndarray) -> np.ndarray:
    """For each cell, a colour that shows on it."""
    return np.where(bits > 0.55 * style.largest(bits), "white", INK)


def named_map(
    ax: Axes | None,
    names: list[str],
    rows: np.ndarray,
    along: pd.Series,
    bits: np.ndarray,
    marked: np.ndarray,
) -> Axes:
    """A `draw_map` in Axes that have room for the names of its rows."""
    width, height = style.inches(names)
    ax = style.axes(ax, 7 + width, 1.2 + (height + 0.06) * min(len(names), style.MOST_TICKS))
    draw_map(ax, rows, along, bits, marked)
    style.name_rows(ax, names)
    return ax


def draw_map(
    ax: Axes, rows: np.ndarray, along: pd.Index | pd.Series, bits: np.ndarray, marked: np.ndarray
) -> None:
    """A grid with a column for each value `along` it, which has round ticks if they are numbers."""
    from matplotlib.ticker import MaxNLocator

    columns, values = pd.factorize(along, sort=True)
    _grid(ax, rows, columns, bits, (rows.max() + 1, len(values)))
    _dots(ax, rows, columns, bits, marked, min(3.5, 250 / len(values)))
    if values.dtype.kind in "iuf":
        ticks = MaxNLocator(8, integer=values.dtype.kind != "f").tick_values(values[0], values[-1])
        ticks = [tick for tick in ticks if values[0] <= tick <= values[-1]]
        ax.set_xticks(np.interp(ticks, values, range(len(values))), [f"{t:.6g}" for t in ticks])
    else:
        places = range(0, len(values), len(values) // 5 + 1)
        ax.set_xticks(places, [style.wrapped(str(values[at]), 12) for at in places], **LITERAL)


def _grid(
    ax: Axes, rows: np.ndarray, columns: np.ndarray, bits: np.ndarray, shape: tuple[int, int]
) -> None:
    """Colour the listed cells by their bits, or grey without an answer. The rest stay blank."""
    from matplotlib import colormaps

    top = style.largest(bits)
    cells = np.full(shape, np.nan)
    cells[rows, columns] = np.where(np.isnan(bits), -top, np.clip(bits, 0, 2 * top))
    colours = colormaps["Blues"].with_extremes(under=_NO_ANSWER, over="black", bad="white")
    image = ax.imshow(cells, colours, vmin=0, vmax=top, aspect="auto", interpolation="none")
    beyond = "max" if np.isinf(bits).any() else "neither"
    bar = ax.figure.colorbar(image, ax=ax, fraction=0.05, pad=0.03, shrink=0.8, extend=beyond)
    bar.set_label("bits (black: infinite)" if beyond == "max" else "bits")
    bar.ax.tick_params(labelsize=FONT_SIZE)
    ax.spines[:].set(visible=True, color=style.GREY)
    ax.tick_params(length=2, color=style.GREY)


def _dots(
    ax: Axes,
    rows: np.ndarray,
    columns: np.ndarray,
    bits: np.ndarray,
    marked: np.ndarray,
    size: float,
) -> None:
    """Put a dot on the marked cells of a grid."""
    inks = _inks(bits)[marked].tolist()
    ax.scatter(columns[marked], rows[marked], s=size**2, c=inks or None, linewidths=0)
