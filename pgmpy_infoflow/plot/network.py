"""The causal graph, with edges as wide as their flows."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ..errors import InfoFlowError, TooLargeError
from ..graphs.causal_graph import CausalGraph, Edge
from ..graphs.conversion import as_causal_graph
from ..queries import LEVEL
from ..systems.base import split_condition
from ..variables import Name, Names, is_timed, label, untimed
from . import style
from .drawing import Drawing, label_spots, lay_out
from .fonts import in_any_script
from .style import BLUE, FONT_SIZE, GREY, INK, LITERAL, ORANGE

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.patches import Patch

Flows: TypeAlias = "pd.DataFrame | Mapping[Edge, float] | None"

MAX_NODES = 250  # A layout of more takes long, and cannot be read.
_MAX_NUMBERED_EDGES = 20  # More numbers would hide the edges.
_THIN, _THICK = 0.8, 6.0  # in points: no flow is still seen, and the most fits under its arrowhead
_NODES: dict[str, dict[str, str | float]] = {
    "measured": {"facecolor": "#F4F4F4", "edgecolor": INK, "linewidth": 0.8},
    "imposed": {"facecolor": "#FBE2AE", "edgecolor": ORANGE, "linewidth": 2.2},
    "hidden": {"facecolor": "white", "edgecolor": GREY, "linewidth": 1.0, "linestyle": "--"},
}


@in_any_script
def graph(graph: object, flows: Flows = None, *, do: Names = (), ax: Axes | None = None) -> Axes:
    """Draw a causal graph in layers.

    Parameters
    ----------
    graph
        A graph, a model or a system; or a graph's file or text.
    flows
        The table from `edge_flows`, or a mapping from `(cause, effect)` to bits.
    do
        The nodes to mark as imposed: names, or a dict of states.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import pgmpy_infoflow as pif
    >>> ax = pif.plot.graph("x -> y", {("x", "y"): 0.25})
    >>> [text.get_text() for text in ax.texts]
    ['x', 'y', '0.25']
    """
    graph = _as_graph(graph)
    values, doubtful = _edge_values(graph, flows)
    texts = {node: label(node) for node in graph.nodes}
    roles = {node: "hidden" if node in graph.latents else "measured" for node in graph.nodes}
    imposed, states = split_condition(do)
    for name in imposed:
        nodes = [node for node in graph.nodes if name in (node, untimed(node))]
        graph.require_nodes(nodes or [name])
        for node in nodes:
            roles[node] = "imposed"
            texts[node] += f" = {states[name]}" if name in states else ""
    texts = {node: style.wrapped(text, 18, 4) for node, text in texts.items()}
    boxes = {node: _box(graph, node, text) for node, text in texts.items()}
    is_numbered = 0 < len(values) <= _MAX_NUMBERED_EDGES
    drawing = lay_out(graph, boxes, spacing=26 if is_numbered else 10)

    frames = np.array([[*drawing.centres[node], *np.divide(boxes[node], 2)] for node in texts])
    curves = [*drawing.directed.values(), *drawing.undirected, *drawing.bidirected]
    canvas = Canvas(ax, frames, curves, _legend(graph, roles, values, doubtful))
    _draw_edges(canvas, drawing, values, doubtful)
    for node, frame in zip(texts, frames, strict=True):
        canvas.box(frame, texts[node], roles[node])
    numbered = [edge for edge, bits in values.items() if not math.isnan(bits)]
    if is_numbered:
        labelled = [drawing.directed[edge] for edge in numbered]
        others = [curve for curve in curves if not any(curve is own for own in labelled)]
        for edge, spot in zip(numbered, label_spots(labelled, others, frames), strict=True):
            if spot is not None:
                canvas.label(spot, style.number(values[edge]))
    return canvas.ax


def _as_graph(thing: object) -> CausalGraph:
    if isinstance(thing, (str, os.PathLike)):
        from ..files.graphs import load_graph

        thing = load_graph(thing)
    own = getattr(thing, "graph", None)
    graph = own if isinstance(own, CausalGraph) else as_causal_graph(thing)
    if not graph.nodes:
        raise InfoFlowError("the graph has no nodes, so there is nothing to draw")
    if len(graph.nodes) > MAX_NODES:
        raise TooLargeError(f"a picture holds {MAX_NODES} nodes, not {len(graph.nodes):,}")
    return graph


def _edge_values(graph: CausalGraph, flows: Flows) -> tuple[dict[Edge, float], set[Edge]]:
    """Each edge's bits, and the edges whose flow is not shown to differ from zero."""
    if flows is None or not graph.edges:
        return {}, set()
    if isinstance(flows, Mapping):
        rows = {pair: (float(bits), math.nan) for pair, bits in flows.items()}
    else:
        style.require_table(flows, ["source", "target", "bits"], "edge_flows")
        numbers = zip(style.floats(flows, "bits"), style.floats(flows, "q_value"), strict=True)
        rows = dict(zip(zip(flows["source"], flows["target"], strict=True), numbers, strict=True))
    by_name = {tuple(map(style.name_of, pair)): row for pair, row in rows.items()}
    found = {}
    for cause, effect in graph.edges:
        names = [(cause, effect), (cause, untimed(effect)), (untimed(cause), untimed(effect))]
        known = [pair for pair in (tuple(map(label, pair)) for pair in names) if pair in by_name]
        if known:
            found[cause, effect] = by_name[known[0]]
    if not found:
        raise InfoFlowError("none of the flows is along an edge of this graph")
    measured = [edge for edge in graph.edges if edge in found or graph.latents.isdisjoint(edge)]
    values = {edge: found[edge][0] if edge in found else math.nan for edge in measured}
    return values, {edge for edge, (_, q_value) in found.items() if q_value > LEVEL}


def _box(graph: CausalGraph, node: Name, text: str) -> tuple[float, float]:
    """A box that holds the text, and has room for its arrowheads side by side."""
    width, height = style.text_size(text)
    heads = 11.0 * min(8, len(graph.parents[node]) + len(graph.spouses[node])) + 6
    if is_timed(node):
        return width + 14, max(height + 9, heads)
    return max(width + 14, heads, 26), height + 9


def edge_width(bits: float, top: float) -> float:
    return _THIN + (_THICK - _THIN) * min(max(bits, 0) / top, 1)


def width_key(bits: float, top: float) -> style.Entry:
    line = style.key(BLUE, linewidth=edge_width(bits, top), solid_capstyle="butt")
    return line, f"{style.number(bits)} bit{'s' * (style.number(bits) != '1')}"


def _draw_edges(
    canvas: Canvas, drawing: Drawing, values: dict[Edge, float], doubtful: set[Edge]
) -> None:
    top = style.largest(np.array(list(values.values())))
    for curve in drawing.undirected:
        canvas.edge(curve, INK, 1.1, heads=0)
    for curve in drawing.bidirected:
        canvas.edge(curve, INK, 1.0, "--", heads=2)
    # Thin edges go on top of thick ones.
    for edge in sorted(drawing.directed, key=lambda edge: -np.nan_to_num(values.get(edge, 0))):
        curve = drawing.directed[edge]
        if not values:
            canvas.edge(curve, INK, 1.1)
        elif edge not in values:
            canvas.edge(curve, GREY, 1.0, "--")
        elif math.isnan(values[edge]):
            canvas.edge(curve, GREY, 1.1, ":")
        else:
            canvas.edge(
                curve, "#B5B5B5" if edge in doubtful else BLUE, edge_width(values[edge], top)
            )


def _styled(patch: Patch, role: str) -> Patch:
    patch.update(_NODES[role])
    return patch


def _legend(
    graph: CausalGraph, roles: dict[Name, str], values: dict[Edge, float], doubtful: set[Edge]
) -> list[style.Entry]:
    from matplotlib.patches import Patch

    bits = np.array(list(values.values()))
    top = style.largest(bits)
    entries = [width_key(value, top) for value in (top, top / 2, 0) if np.isfinite(bits).any()]
    for is_shown, handle, words in [
        (doubtful, style.key("#B5B5B5"), f"q > {LEVEL}"),
        (np.isnan(bits).any(), style.key(GREY, linestyle=":"), "no answer"),
        (graph.bidirected, style.key(linestyle="--", linewidth=1), "hidden common cause"),
        (graph.undirected, style.key(linewidth=1), "no arrow: direction unknown"),
        ("imposed" in roles.values(), _styled(Patch(), "imposed"), "imposed"),
        ("hidden" in roles.values(), _styled(Patch(), "hidden"), "hidden"),
    ]:
        entries += [(handle, words)] if is_shown else []
    return entries


class Canvas:
    """Axes measured in the drawing's points. Text and lines shrink to fit a caller's Axes."""

    def __init__(
        self, ax: Axes | None, frames: np.ndarray, curves: list[np.ndarray], keys: list[style.Entry]
    ) -> None:
        """Make room for boxes, each a centre and half sizes, and for curves; add the legend."""
        centres, halves = np.hsplit(frames, 2)
        extent = np.concatenate([centres - halves, centres + halves, *curves])
        low, high = extent.min(axis=0) - (20, 8), extent.max(axis=0) + (20, 8)
        size = (high - low) / 72
        width = max(size[0], 4.5 if keys else 1.5)
        room = width if ax is None else ax.bbox.width / ax.figure.dpi
        n_columns = max(1, min(len(keys), int(room / 1.4)))
        footer = 0.2 * math.ceil(len(keys) / n_columns) + 0.2
        self.ax = style.axes(ax, width, size[1] + footer)
        if ax is None:
            self.ax.figure.figure.set_layout_engine("none")
            self.ax.set_position((0, footer / (size[1] + footer), 1, size[1] / (size[1] + footer)))
        self.scale = min(1.0, *(np.divide(self.ax.bbox.size, size) / self.ax.figure.dpi))
        self.ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
        self.ax.set_axis_off()
        style.legend(self.ax, keys, below=True, ncols=n_columns, fontsize=8)

    def _text(self, at: np.ndarray, text: str, size: float, bbox: object = None) -> None:
        va = "center" if "\n" in text else "center_baseline"
        look = {"size": size * self.scale, "color": INK, "ha": "center", "va": va, "bbox": bbox}
        self.ax.text(at[0], at[1], text, look | LITERAL, zorder=4)

    def label(self, point: np.ndarray, text: str) -> None:
        """Small text on an edge."""
        backing = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
        self._text(point, text, FONT_SIZE - 1.5, backing)

    def box(self, frame: np.ndarray, text: str, role: str = "measured") -> None:
        from matplotlib.patches import FancyBboxPatch

        corner, (width, height) = tuple(frame[:2] - frame[2:]), 2 * frame[2:]
        shape = "round,pad=0,rounding_size=5"
        patch = _styled(FancyBboxPatch(corner, width, height, boxstyle=shape, zorder=3), role)
        patch.set_linewidth(patch.get_linewidth() * self.scale)
        self.ax.add_patch(patch)
        self._text(frame[:2], text, FONT_SIZE)

    def edge(
        self, curve: np.ndarray, colour: str, width: float, dashes: str = "-", heads: int = 1
    ) -> None:
        from matplotlib.patches import Polygon
        from matplotlib.patheffects import Normal, Stroke

        line = curve.copy()
        for tip, before in [(-1, -2), (0, 1)][:heads]:
            along = (curve[tip] - curve[before]) / np.hypot(*(curve[tip] - curve[before]))
            base = curve[tip] - along * (6 + 0.7 * width)
            side = along[::-1] * (1, -1) * (2.3 + 0.6 * width)
            corners = [curve[tip], base + side, base - side]
            self.ax.add_patch(Polygon(corners, facecolor=colour, linewidth=0, zorder=2.5))
            line[tip] = base + 0.5 * along
        # A white rim shows which edge is which where two cross.
        rim = [Stroke(linewidth=(width + 1.6) * self.scale, foreground="white"), Normal()]
        self.ax.plot(
            *line.T,
            color=colour,
            linewidth=width * self.scale,
            linestyle=dashes,
            solid_capstyle="butt",
            path_effects=rim if dashes == "-" else None,
        )
