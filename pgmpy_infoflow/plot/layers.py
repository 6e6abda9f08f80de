"""Placing a directed graph in layers, after Sugiyama, Tagawa and Toda (1981).

Positions are in points: `across` runs along a layer, and layers are numbered from the causes.
An edge has a slot of its own in each layer that it passes, so it never crosses a node.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import pairwise

import numpy as np

from ..errors import TooLargeError

_MAX_SLOTS = 6_000  # Counting the crossings of more takes longer than anyone waits.


@dataclass(frozen=True)
class Placement:
    """Slots are the nodes, then the edges' passes. A route lists an edge's slots."""

    layer: list[int]
    across: np.ndarray
    routes: list[list[int]]


def place(
    widths: Sequence[float], edges: Sequence[tuple[int, int]], times: Mapping[int, int], gap: float
) -> Placement:
    """Lay out nodes 0, 1, ... Nodes with `times` lie beyond all nodes of an earlier time."""
    layer = _assign_layers(len(widths), edges, times)
    routes = []
    for cause, effect in edges:
        passed = range(layer[cause] + 1, layer[effect])
        routes.append([cause, *range(len(layer), len(layer) + len(passed)), effect])
        layer += passed
        if len(layer) > _MAX_SLOTS:
            raise TooLargeError("the graph has too many long edges to draw; draw a part of it")
    rows = _order(np.array(layer), _links(routes))
    sizes = np.r_[np.add(widths, gap + 6), np.full(len(layer) - len(widths), gap)]
    return Placement(layer, _spread(rows, routes, sizes), routes)


def _links(routes: list[list[int]]) -> np.ndarray:
    return np.array([link for route in routes for link in pairwise(route)], int).reshape(-1, 2)


def _assign_layers(n: int, edges: Sequence[tuple[int, int]], times: Mapping[int, int]) -> list[int]:
    parents: dict[int, set[int]] = {node: set() for node in range(n)}
    children: dict[int, set[int]] = {node: set() for node in range(n)}
    earlier = [(a, b) for a in times for b in times if times[a] < times[b]]
    for cause, effect in [*edges, *earlier]:
        parents[effect].add(cause)
        children[cause].add(effect)
    order = list(TopologicalSorter(parents).static_order())
    layer = [0] * n
    for node in order:
        layer[node] = max((layer[parent] + 1 for parent in parents[node]), default=0)
    for node in reversed(order):
        # Moving next to its effects shortens a node's edges, unless it has more causes.
        if len(children[node]) > len(parents[node]) and node not in times:
            layer[node] = min(layer[child] for child in children[node]) - 1
    return layer


def _order(layer: np.ndarray, links: np.ndarray) -> list[np.ndarray]:
    """Each layer's slots, in the order with the fewest crossings among several tries."""
    rows = [np.flatnonzero(layer == depth) for depth in range(layer.max() + 1)]
    below = [links[layer[links[:, 0]] == depth] for depth in range(len(rows))]
    rng = np.random.default_rng(0)
    best, fewest = rows, np.inf
    rank = np.zeros(len(layer))
    for attempt in range(int(np.clip(4000 // len(layer), 1, 24))):
        rows = [rng.permutation(row) if attempt else row for row in rows]
        for row in rows:
            rank[row] = (np.arange(len(row)) + 0.5) / max(1, len(row))
        for sweep in range(12):
            for depth in range(1, len(rows)) if sweep % 2 else range(len(rows) - 2, -1, -1):
                fixed, free = below[depth - 1].T if sweep % 2 else below[depth].T[::-1]
                row = rows[depth]
                pull = np.bincount(free, rank[fixed], len(layer))[row] + 1e-6 * rank[row]
                centre = pull / (np.bincount(free, minlength=len(layer))[row] + 1e-6)
                rows[depth] = row = row[np.argsort(centre, kind="stable")]
                rank[row] = (np.arange(len(row)) + 0.5) / max(1, len(row))
            crossings = sum(_crossings(rank[pairs]) for pairs in below)
            if crossings < fewest:
                best, fewest = list(rows), crossings
            if not crossings:
                return best
    return best


def _crossings(ends: np.ndarray) -> int:
    top, bottom = ends.T
    return int(((top[:, None] < top) & (bottom[:, None] > bottom)).sum())


def _spread(rows: list[np.ndarray], routes: list[list[int]], sizes: np.ndarray) -> np.ndarray:
    """Positions as near to each slot's neighbours as the order and the sizes allow."""
    from scipy.optimize import isotonic_regression

    rows = [row for row in rows if len(row)]
    packed = [np.cumsum(sizes[row]) - sizes[row] / 2 for row in rows]
    across = np.zeros(len(sizes))
    for row, offsets in zip(rows, packed, strict=True):
        across[row] = offsets - offsets.mean()
    links = _links(routes)
    slot, neighbour = np.r_[links, links[:, ::-1]].T
    degree = np.bincount(slot, minlength=len(sizes)) + 0.02
    # The passes of one edge share a track, which pulls them into a straight line.
    track = np.arange(len(sizes))
    for route in routes:
        track[route[1:-1]] = route[1]
    length = np.bincount(track, minlength=len(sizes))[track]
    for straightness in np.clip(np.linspace(-0.5, 1.5, 60), 0, 1):
        share = straightness * (length > 1)
        for row, offsets in zip(rows, packed, strict=True):
            wanted = np.bincount(slot, across[neighbour], len(sizes)) / degree
            wanted += share * (np.bincount(track, across)[track] / length - wanted)
            fit = isotonic_regression(wanted[row] - offsets, weights=(degree + 10 * share)[row])
            across[row] = fit.x + offsets
    return across
