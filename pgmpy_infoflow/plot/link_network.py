"""The links among series, each labelled with its lags."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..errors import InfoFlowError, TooLargeError
from ..variables import Name, label, labels
from . import style
from .drawing import label_spots
from .fonts import in_any_script
from .network import MAX_NODES, Canvas, edge_width, graph, width_key
from .style import BLUE, GREY

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

# More arrows than this cannot all be labelled legibly.
_MOST_LABELLED = 60
# Arrows bow to one side by this share of their length, so the two of a loop stay apart.
_BOW = 0.14
# In points, so that two series have room for their labels; and as many as leave a page that room.
_SMALLEST_RADIUS, _FEW_SERIES = 105.0, 15


@in_any_script
def links(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw series on a circle, with an arrow for each pair as wide as its strongest link.

    Parameters
    ----------
    table
        The table from `discover`, or some of its rows.
    ax
        The Axes to draw in; new ones by default.

    Examples
    --------
    >>> import numpy as np, pgmpy_infoflow as pif
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> found = pif.discover(pif.TimeSeries.from_arrays({"x": x, "y": np.roll(x, 3) + noise}))
    >>> [text.get_text() for text in pif.plot.links(found).texts]
    ['x', 'y', 'lag 3']
    """
    if "graph" not in getattr(table, "attrs", ()):
        raise InfoFlowError("this picture takes the table that discover returns")
    if "lag" not in table:
        return graph(table.attrs["graph"], table if table["directed"].any() else None, ax=ax)
    names = table.attrs["series"]
    if len(names) > MAX_NODES:
        raise TooLargeError(f"a picture holds {MAX_NODES} series, not {len(names):,}")
    texts = [style.wrapped(label(name), 18, 4) for name in names]
    halves = np.array([style.text_size(text) for text in texts]) / 2 + (8, 5)
    angles = np.pi - 2 * np.pi * np.arange(len(names)) / len(names)
    # Among a few series, an arrow between neighbours has room for its label.
    gap = 32 if len(names) <= _FEW_SERIES else 10
    radius = max(_SMALLEST_RADIUS, len(names) * (halves.max() + gap) / np.pi)
    boxes = np.c_[radius * np.cos(angles), radius * np.sin(angles), halves]
    frames = dict(zip(names, boxes, strict=True))

    lags: dict[tuple[Name, Name], list[int]] = {}
    bits: dict[tuple[Name, Name], float] = {}
    for source, target, lag, value in table[["source", "target", "lag", "bits"]].itertuples(False):
        lags.setdefault((source, target), []).append(lag)
        bits[source, target] = np.fmax(bits.get((source, target), 0.0), value)
    curves = [_curve(frames[source], frames[target], _BOW) for source, target in lags]
    shared = [_curve(frames[a], frames[b], 0) for a, b, *_ in table.attrs["same_step"]]
    top = style.largest(np.array([*bits.values()]))
    entries = [width_key(value, top) for value in (top, top / 4) if bits]
    entries += [(style.key(GREY, linestyle="--"), "within one step")] * bool(shared)

    canvas = Canvas(ax, boxes, curves, entries)
    for curve in shared:
        canvas.edge(curve, GREY, 1.1, "--", heads=0)
    for value, curve in sorted(zip(bits.values(), curves, strict=True), key=lambda edge: -edge[0]):
        canvas.edge(curve, BLUE, edge_width(value, top))
    for box, text in zip(boxes, texts, strict=True):
        canvas.box(box, text)
    spots = label_spots(curves, shared, boxes) if len(curves) <= _MOST_LABELLED else []
    for own, curve, spot in zip(lags.values(), curves, spots, strict=False):
        words = f"lag{'s' * (len(own) > 1)} {labels(sorted(own), most=4)}"
        canvas.label(curve[len(curve) // 2] if spot is None else spot, words)
    return canvas.ax


def _curve(first: np.ndarray, second: np.ndarray, bow: float) -> np.ndarray:
    """The part of a parabola between two boxes, each given by its centre and half sizes."""
    along, share = second[:2] - first[:2], np.linspace(0, 1, 400)[:, None]
    points = first[:2] + share * along + 2 * bow * share * (1 - share) * along[::-1] * (1, -1)
    outside = [(np.abs(points - box[:2]) > box[2:] + 1).any(axis=1) for box in (first, second)]
    points = points[outside[0] & outside[1]]
    # Steps of about 12 points leave the last one long enough for an arrowhead.
    count = max(int(np.hypot(*(points[-1] - points[0])) / 12), 2)
    return points[np.linspace(0, len(points) - 1, count).astype(int)]
