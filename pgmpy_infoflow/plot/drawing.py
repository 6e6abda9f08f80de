"""The geometry of a drawn graph, in points: a box per node and a curve per edge."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..graphs.causal_graph import CausalGraph, Edge
from ..graphs.lagged import as_nodes
from ..variables import Name, is_timed
from .layers import Placement, place

HEAD_ROOM = 11.0  # An edge ends straight for the length of the largest arrowhead.
_STEPS = np.linspace(0, 1, 25)[:, None]


@dataclass(frozen=True)
class Drawing:
    """Centres of the nodes, and each edge as points from its first node to its second."""

    centres: dict[Name, np.ndarray]
    directed: dict[Edge, np.ndarray]
    undirected: list[np.ndarray]
    bidirected: list[np.ndarray]


def lay_out(
    graph: CausalGraph, boxes: Mapping[Name, tuple[float, float]], spacing: float
) -> Drawing:
    """Causes lie above their effects, or to their left in a graph with times."""
    index = {node: position for position, node in enumerate(graph.nodes)}
    times = _times(graph)
    sizes = np.array([boxes[node][:: -1 if times else 1] for node in graph.nodes])
    pairs = [*graph.edges, *(graph.ordered(pair) for pair in graph.undirected)]
    edges = [(index[first], index[second]) for first, second in pairs]
    steps = {index[node]: time for node, time in times.items()}
    edges = [(b, a) if times and steps[a] > steps[b] else (a, b) for a, b in edges]
    # A bidirected edge is drawn as the two edges from a hidden cause of no size.
    edges += [(len(index) + k, index[n]) for k, pair in enumerate(graph.bidirected) for n in pair]
    sizes = np.r_[sizes, np.zeros((len(graph.bidirected), 2))]
    placement = place(sizes[:, 0].tolist(), edges, steps, spacing)

    layer = np.array(placement.layer)
    depth = np.zeros(layer.max() + 1)
    np.maximum.at(depth, layer[: len(sizes)], sizes[:, 1])
    # Edges that run far sideways need more room to be told apart.
    gap = np.full(len(depth), 64.0 if times else 46.0)
    for route in placement.routes:
        for upper, lower in pairwise(route):
            run = abs(placement.across[upper] - placement.across[lower])
            gap[layer[lower]] = max(gap[layer[lower]], min(0.22 * run, 110))
    middle = np.cumsum(depth + gap) - depth / 2
    curves = _curves(placement, sizes, middle, depth, len(index))

    def turned(points: np.ndarray) -> np.ndarray:
        return (points[..., ::-1] if times else points) * [1, -1]

    curves = [turned(curve) for curve in curves]
    halves = curves[len(pairs) :]
    return Drawing(
        {n: turned(np.array([placement.across[i], middle[layer[i]]])) for n, i in index.items()},
        dict(zip(graph.edges, curves, strict=False)),
        curves[len(graph.edges) : len(pairs)],
        [np.r_[left[::-1], right] for left, right in zip(halves[::2], halves[1::2], strict=True)],
    )


def _times(graph: CausalGraph) -> dict[Name, int]:
    """Each node's time, if all have one and no edge runs backwards."""
    times: dict[Name, int] = {n: n[1] for n in as_nodes(tuple(filter(is_timed, graph.nodes)))}
    is_forward = len(times) == len(graph.nodes) and all(
        times[a] <= times[b] for a, b in graph.edges
    )
    return times if is_forward else {}


def _curves(
    placement: Placement, sizes: np.ndarray, middle: np.ndarray, depth: np.ndarray, n_nodes: int
) -> list[np.ndarray]:
    """Each route as points: straight through the layers, and bending only between them."""
    across, layer = placement.across, placement.layer
    starts, ends = _ports(placement, sizes, 0, 1), _ports(placement, sizes, -1, -2)
    curves = []
    for route, start, end in zip(placement.routes, starts, ends, strict=True):
        xs = [start, *across[route[1:-1]], end]
        points = [[[start, middle[layer[route[0]]] + sizes[route[0], 1] / 2]]]
        for (upper, lower), (x0, x1) in zip(pairwise(route), pairwise(xs), strict=True):
            y0 = middle[layer[upper]] + depth[layer[upper]] / 2
            y1 = middle[layer[lower]] - depth[layer[lower]] / 2 - HEAD_ROOM * (lower == route[-1])
            controls = [[x0, y0], [x0, 0.6 * y0 + 0.4 * y1], [x1, 0.4 * y0 + 0.6 * y1], [x1, y1]]
            if upper == route[0] >= n_nodes:  # The top of a bidirected edge's arch.
                controls[:2] = [[x0, y0 + 10], [x1, y0 + 10]]
                points.clear()
            points.append(_bezier(np.array(controls)).tolist())
        points.append([[end, middle[layer[route[-1]]] - sizes[route[-1], 1] / 2]])
        curves.append(np.concatenate(points))
    return curves


def _ports(placement: Placement, sizes: np.ndarray, end: int, beside: int) -> np.ndarray:
    """Where each route meets its node, spread along the box in the order of their next slots."""
    meeting = defaultdict(list)
    for position, route in enumerate(placement.routes):
        meeting[route[end]].append((placement.across[route[beside]], position))
    ports = np.zeros(len(placement.routes))
    for node, routes in meeting.items():
        step = min(max(0, sizes[node, 0] - 6) / len(routes), 18)
        for rank, (_, position) in enumerate(sorted(routes)):
            ports[position] = placement.across[node] + step * (rank - (len(routes) - 1) / 2)
    return ports


def _bezier(controls: np.ndarray) -> np.ndarray:
    t, s = _STEPS, 1 - _STEPS
    return np.hstack([s**3, 3 * s**2 * t, 3 * s * t**2, t**3]) @ controls


def label_spots(
    labelled: list[np.ndarray], others: list[np.ndarray], boxes: np.ndarray
) -> list[np.ndarray | None]:
    """A point on each curve for its number, or None where it would cover a box or another number.

    `boxes` has a row per node: its centre and its half sizes.
    """
    half = np.array([16.0, 6.0])
    spots: list[np.ndarray | None] = []
    for curve in labelled:
        rest = [other for other in labelled + others if other is not curve]
        crowd = np.concatenate([*rest, [[np.inf, np.inf]]])
        room = (np.abs(curve[:, None] - crowd) / half).max(axis=2).min(axis=1)
        margin = np.abs(curve[:, None] - boxes[:, :2]) - boxes[:, 2:] - half
        is_free = (margin.max(axis=2) > 1).all(axis=1)
        is_free &= (np.abs(curve - curve[-1]) - half).max(axis=1) > HEAD_ROOM
        score = np.minimum(room, 1.5) - 0.3 * np.abs(np.linspace(-1, 1, len(curve)))
        spot = curve[np.where(is_free, score, -np.inf).argmax()] if is_free.any() else None
        spots.append(spot)
        if spot is not None:
            boxes = np.r_[boxes, [[*spot, *half]]]
    return spots
