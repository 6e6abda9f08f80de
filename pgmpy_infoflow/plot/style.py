"""What all pictures share: colours, axes, and names that stay literal text."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict, Unpack

import numpy as np
import pandas as pd

from ..errors import InfoFlowError
from ..rounding import figure, span
from ..variables import Names, is_timed, label, labels
from .fonts import font_for, glyphs_unchecked

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

# Okabe and Ito's colours, which stay apart in colour-blind vision. Shapes repeat the distinction.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
)
MARKERS = "osD^vP"
INK, GREY, PALE = "#222222", "#8C8C8C", "#E6E6E6"
FONT_SIZE = 9.0  # legible when a picture is printed at the width of a page
# More names than this along one axis cannot be read.
MOST_TICKS = 80

Entry: TypeAlias = "tuple[Artist | tuple[Artist, ...], str]"


class Look(TypedDict, total=False):
    """The properties of matplotlib's lines and patches that the pictures set."""

    color: str
    alpha: float
    linewidth: float
    linestyle: str
    marker: str
    markersize: float
    markerfacecolor: str
    solid_capstyle: Literal["butt"]


class _Literal(TypedDict):
    parse_math: bool
    usetex: bool


LITERAL = _Literal(parse_math=False, usetex=False)


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    """The caller's Axes, or new ones in a figure of so many inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        with plt.rc_context({"figure.max_open_warning": 0}):
            _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=FONT_SIZE)
    return ax


def name_of(thing: Names) -> str:
    """A name, or a group of names, as it is printed."""
    is_group = not is_timed(thing) and isinstance(thing, (list, tuple))
    return labels(thing) if is_group else label(thing)


def value_of(state: object) -> str:
    return f"{state:.4g}" if isinstance(state, float) and abs(state) < 1e4 else str(state)


def wrapped(text: str, width: int = 30, lines: int = 3) -> str:
    """Text on a few lines. Too long a text loses its middle: names often differ at the end."""
    text = re.sub(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+", " ", text).strip()
    if len(text) > width * lines:
        half = width * lines // 2 - 3
        text = f"{text[:half]}…{text[-half:]}"
    # The tab lets a line break after an underscore inside a name.
    breakable = re.sub(r"(?<=[^\W_]_)(?=[^\W_])", "\t", text)
    pieces = textwrap.wrap(breakable, width, expand_tabs=False, replace_whitespace=False)
    return text if len(text) <= width else "\n".join(pieces).replace("\t", "")


def text_size(text: str, size: float = FONT_SIZE) -> tuple[float, float]:
    """The width and height of text, in points."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    lines, font = text.split("\n"), font_for(text, FontProperties(size=size))
    with glyphs_unchecked():
        widths = [text_to_path.get_text_width_height_descent(t, font, False)[0] for t in lines]
    return max(widths), 1.25 * size * len(lines)


def inches(texts: Iterable[str]) -> tuple[float, float]:
    """The width and height of the largest of some texts."""
    width, height = np.max([(0, 0), *map(text_size, texts)], axis=0) / 72
    return width, height


def number(bits: float, interval: tuple[float, float] = (math.nan, math.nan)) -> str:
    if not math.isfinite(bits):
        return "no answer" if math.isnan(bits) else "∞"
    if interval[0] < interval[1]:
        return figure(bits, interval)
    return "0" if abs(bits) < 1e-12 else f"{bits:.3g}" if abs(bits) >= 0.1 else f"{bits:.2g}"


def change(difference: float, low: float, high: float) -> str:
    """A signed difference, with its interval if it has one."""
    text = "+" * bool(difference > 0) + figure(difference, (low, high))
    return text if math.isnan(low) else f"{text} ({span((low, high))})"


def titled(ax: Axes, title: str) -> None:
    room = int(ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi * 11)
    ax.set_title(wrapped(title, max(30, room), 4), fontsize=FONT_SIZE + 1.5, **LITERAL)


def in_margin(ax: Axes, y: float, text: str) -> None:
    """Write a row's figure to the right of the Axes."""
    at = ("axes fraction", "data")
    ax.annotate(text, (1, y), (8, 0), at, "offset points", va="center", size=FONT_SIZE)


def as_rows(ax: Axes, last: float) -> None:
    """Make the vertical axis a list, read from the top."""
    ax.set_ylim(last + 0.7, -0.7)
    ax.locator_params(axis="x", nbins=6)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)


def key(colour: str = INK, **style: Unpack[Look]) -> Line2D:
    """A line or marker for a legend."""
    from matplotlib.lines import Line2D

    line = Line2D([], [], color=colour)
    line.update(dict(style))
    return line


def marker_key(kind: int, **look: Unpack[Look]) -> Line2D:
    """The legend's mark for the colour and the marker that go together."""
    look = {"marker": MARKERS[kind % 6], **look}
    return key(COLOURS[kind % 6], **look)


def legend(
    ax: Axes,
    entries: Sequence[Entry],
    below: bool = False,
    ncols: int = 1,
    fontsize: float = FONT_SIZE,
) -> None:
    """A legend outside the Axes, so that it hides nothing."""
    if not entries:
        return
    from matplotlib.transforms import offset_copy

    under = offset_copy(ax.transAxes, ax.figure.figure, y=-32 * ax.axison, units="points")
    box = ax.legend(
        [handle for handle, _ in entries],
        ["x"] * len(entries),
        loc="upper center" if below else "upper left",
        bbox_to_anchor=(0.5, 0) if below else (1.01, 1),
        bbox_transform=under if below else None,
        ncols=ncols,
        fontsize=fontsize,
        frameon=False,
    )
    # Set afterwards, because matplotlib hides a label that starts with an underscore.
    for text, (_, words) in zip(box.get_texts(), entries, strict=True):
        text.set(text=words, **LITERAL)


def require_table(table: object, columns: Sequence[str], maker: str) -> None:
    if not isinstance(table, pd.DataFrame) or not set(columns) <= set(table.columns):
        raise InfoFlowError(f"this picture takes the table that {maker} returns")
    if not len(table):
        raise InfoFlowError("the table has no rows, so there is nothing to draw")


def floats(table: pd.DataFrame, column: str) -> np.ndarray:
    """A column as floats; all NaN if the table lacks it."""
    if column not in table:
        return np.full(len(table), np.nan)
    return table[column].astype("Float64").to_numpy(float, na_value=np.nan)


def bits_axis(table: pd.DataFrame) -> str:
    return "bits, with 95% intervals" if np.isfinite(floats(table, "low")).any() else "bits"


def tick_step(count: int) -> int:
    """Of so many rows, every this many is named."""
    return -(-count // MOST_TICKS)


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    step = tick_step(len(names))
    ax.set_yticks(range(0, len(names), step), names[::step], **LITERAL)


def finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)


def largest(values: np.ndarray) -> float:
    """The top of a scale for some bits: 1 if none is finite and above rounding error."""
    top = np.max(values[np.isfinite(values)], initial=0)
    return float(top) if top > 1e-12 else 1.0
