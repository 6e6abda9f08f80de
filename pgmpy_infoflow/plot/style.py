"""What all pictures share: colours, axes, and names that stay literal text."""

from __future__ import annotations

import math
import re
import textwrap
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..errors import InfoFlowError
from ..variables import is_timed, label, labels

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
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
FONT_SIZE = 9.0


def axes(ax: Any, width: float, height: float) -> Any:
    """The caller's Axes, or new ones in a figure of so many inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        with plt.rc_context({"figure.max_open_warning": 0}):
            _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=FONT_SIZE)
    return ax


def name_of(thing: Any) -> str:
    """A name, or a group of names, as it is printed."""
    is_group = not is_timed(thing) and isinstance(thing, (list, tuple))
    return labels(thing) if is_group else label(thing)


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

    lines, font = text.split("\n"), FontProperties(size=size)
    with warnings.catch_warnings(action="ignore"):  # A missing glyph is reported when drawn.
        widths = [text_to_path.get_text_width_height_descent(t, font, False)[0] for t in lines]
    return max(widths), 1.25 * size * len(lines)


def inches(texts: Iterable[str]) -> tuple[float, float]:
    """The width and height of the largest of some texts."""
    width, height = np.max([(0, 0), *map(text_size, texts)], axis=0) / 72
    return width, height


def number(bits: float) -> str:
    if not math.isfinite(bits):
        return "no answer" if math.isnan(bits) else "∞"
    return "0" if abs(bits) < 1e-12 else f"{bits:.3g}" if abs(bits) >= 0.1 else f"{bits:.2g}"


def titled(ax: Any, title: str) -> None:
    room = int(ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi * 11)
    ax.set_title(wrapped(title, max(30, room), 4), fontsize=FONT_SIZE + 1.5, **LITERAL)


def key(colour: str = INK, **style: Any) -> Any:
    """A line or marker for a legend."""
    from matplotlib.lines import Line2D

    return Line2D([], [], color=colour, **style)


def legend(ax: Any, entries: Sequence[tuple[Any, str]], below: bool = False, **style: Any) -> None:
    """A legend outside the Axes, so that it hides nothing."""
    if not entries:
        return
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
    if below:
        from matplotlib.transforms import offset_copy

        under = offset_copy(ax.transAxes, ax.get_figure(), y=-32 * ax.axison, units="points")
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": under}
    handles = [handle for handle, _ in entries]
    style = {"fontsize": FONT_SIZE, "frameon": False, **place, **style}
    box = ax.legend(handles, ["x"] * len(entries), **style)
    # Set afterwards, because matplotlib hides a label that starts with an underscore.
    for text, (_, words) in zip(box.get_texts(), entries, strict=True):
        text.set(text=words, **LITERAL)


def require_table(table: Any, columns: Sequence[str], maker: str) -> None:
    if not hasattr(table, "columns") or not set(columns) <= set(table.columns):
        raise InfoFlowError(f"this picture takes the table that {maker} returns")
    if not len(table):
        raise InfoFlowError("the table has no rows, so there is nothing to draw")


def floats(table: Any, column: str) -> np.ndarray:
    """A column as floats; all NaN if the table lacks it."""
    if column not in table:
        return np.full(len(table), np.nan)
    return table[column].astype("Float64").to_numpy(float, na_value=np.nan)


def finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)


def largest(values: np.ndarray) -> float:
    """The top of a scale for some bits: 1 if none is finite and above rounding error."""
    top = np.max(values[np.isfinite(values)], initial=0)
    return float(top) if top > 1e-12 else 1.0
