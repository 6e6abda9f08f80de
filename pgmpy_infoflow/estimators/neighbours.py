"""Information from nearest neighbours: Kraskov, Stögbauer and Grassberger's first estimator.

Conditioning follows Frenzel and Pompe (2007), and discrete columns follow Ross (2014). The
functions take what `coordinates` returns and answer in bits.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np

from ..design.design import Design
from ..design.plan import Plan
from ..design.sample import Column, Sample
from ..errors import InfoFlowError
from ..laws.sample import SampleLaw
from ..limits import require_memory
from ..queries import Options
from ..regression.terms import standardised
from .fit import Fit, Replicates

# The number that Kraskov and colleagues advise, and that JIDT uses.
NEIGHBOURS = 4
# In more dimensions than this no row has near neighbours, and the search takes minutes.
_MOST_COLUMNS = 8
# Each column about triples the work. Beside a fitted estimate, this one is left out where it would
# take over a second on 10,000 rows, or a few on 100,000.
_ALWAYS_ROWS, _MOST_WORK = 5_000, 10_000_000
# Farther than any two standardised values, so that states never mix.
_STATE_GAP = 4096.0
# Far below any measurement's resolution, and far above the rounding of a state's gap.
_JITTER = 1e-6
# Up to this many rows, a bit for each pair of them is the quickest way to count.
_FEW_ROWS = 3_000


def coordinates(columns: Sequence[Column], n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """The columns as points, one a row: standardised, with states far apart and ties broken.

    Noise far below a column's resolution breaks its ties without changing any information.
    """
    points = np.empty((n_rows, len(columns)))
    for axis, column in enumerate(columns):
        if column.is_discrete:
            values = column.values * _STATE_GAP
        else:
            values, centre, _ = standardised(column.values)
            values = values if column.scale is None else (column.values - centre) / column.scale
        ranked = np.sort(values)
        gaps = np.diff(ranked)
        # On a regular grid, distances tie even where values do not.
        is_grid = np.count_nonzero(np.diff(np.sort(gaps.round(13)))) + 1 < min(n_rows / 2, 1000)
        is_tied = is_grid or (not gaps.all() and np.isin(values, ranked[1:][gaps == 0]))
        points[:, axis] = values + _JITTER * is_tied * rng.random(n_rows)
    return points


def local_information(
    a: np.ndarray, b: np.ndarray, given: np.ndarray | None = None, *, theiler: int = 0
) -> np.ndarray:
    """A value for each row, whose mean estimates I(a : b | given).

    Rows at most `theiler` apart are not neighbours.
    """
    given = a[:, :0] if given is None else given
    _require_rows(len(a), theiler)
    points, places = np.hstack([given, a, b]), np.cumsum([0, given.shape[1], a.shape[1]])
    radii, rank = _radii(points, theiler)
    # The neighbour that set the radius must stay outside, whatever the rounding.
    radii = np.maximum(radii - 4 * np.spacing(np.abs(points).max(axis=1) + radii), 0.0)
    shared, first, second = np.split(np.arange(points.shape[1]), places[1:])
    near = [_within_as_bits(axis, radii) for axis in points.T] if len(a) <= _FEW_ROWS else []
    counts = (
        _count_within(points[:, axes], radii, theiler, [near[k] for k in axes if near])
        for axes in ([*shared, *first], [*shared, *second], [*shared])
    )
    return _bits(rank, *counts)


def _require_rows(n_rows: int, theiler: int) -> None:
    needed = NEIGHBOURS + 1 + 2 * theiler
    if n_rows < needed:
        window = f" with a Theiler window of {theiler}" if theiler else ""
        raise InfoFlowError(
            f"the nearest-neighbour estimator needs {needed} rows{window}, and there are {n_rows}"
        )


def _bits(
    rank: np.ndarray, with_a: np.ndarray, with_b: np.ndarray, given: np.ndarray | int
) -> np.ndarray:
    """Each count includes the row itself. A row alone in its state says nothing."""
    # digamma(m) up to a constant, which cancels.
    digamma = np.r_[0.0, 0.0, np.cumsum(1 / np.arange(1, max(np.max(given), NEIGHBOURS)))]
    nats = digamma[rank] - digamma[with_a] - digamma[with_b] + digamma[given]
    return np.where(rank > 0, nats / math.log(2), 0.0)


def _last_in_state(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distance and rank of the farthest neighbour that shares the row's discrete states."""
    if distances.max() < _STATE_GAP / 2:
        return distances[..., -1], np.full(distances.shape[:-1], NEIGHBOURS)
    shared = distances < _STATE_GAP / 2
    return np.where(shared, distances, 0).max(axis=-1), shared.sum(axis=-1)


def _radii(points: np.ndarray, theiler: int) -> tuple[np.ndarray, np.ndarray]:
    from scipy.spatial import KDTree

    wanted = NEIGHBOURS + 1 + 2 * theiler
    require_memory(3 * wanted * len(points), "the neighbour search", "Use fewer rows")
    tree = KDTree(points, leafsize=16, balanced_tree=False)
    # Asking in the tree's own order keeps the search in the processor's cache.
    rows = tree.indices
    found, others = tree.query(points[rows], wanted, p=np.inf)
    if theiler:
        found[np.abs(others - rows[:, None]) <= theiler] = -1.0
        kept = np.argsort(found < 0, axis=1, kind="stable")[:, :NEIGHBOURS]
        found = np.take_along_axis(found, kept, axis=1)
    distances = np.empty((len(points), NEIGHBOURS))
    distances[rows] = found[:, -NEIGHBOURS:]
    return _last_in_state(distances)


def _count_within(
    points: np.ndarray, radii: np.ndarray, theiler: int, near: Sequence[np.ndarray] = ()
) -> np.ndarray:
    """How many rows lie within each row's radius, itself included. `near` has each axis as bits."""
    n_rows, n_axes = points.shape
    if n_axes == 0:
        counts = np.full(n_rows, n_rows)
    elif near:
        counts = np.bitwise_count(reduce(np.bitwise_and, near)).sum(axis=1, dtype=int)
    elif n_axes == 1:
        _, start, stop = _windows(points[:, 0], radii)
        counts = stop - start
    elif n_axes == 2:
        counts = _count_in_squares(points, radii)
    else:
        from scipy.spatial import KDTree

        tree = KDTree(points, leafsize=64, balanced_tree=False)
        rows, counts = tree.indices, np.empty(n_rows, dtype=int)
        counts[rows] = tree.query_ball_point(points[rows], radii[rows], np.inf, return_length=True)
    for lag in range(1, theiler + 1):
        apart = np.abs(points[lag:] - points[:-lag]).max(axis=1, initial=0.0)
        counts[lag:] -= apart <= radii[lag:]
        counts[:-lag] -= apart <= radii[:-lag]
    return counts


def _windows(values: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order that sorts `values`, and the stretch of it within each row's radius."""
    order = np.argsort(values)
    ranked, reach = values[order], radii[order]
    start, stop = np.empty((2, len(values)), dtype=np.intp)
    start[order] = np.searchsorted(ranked, ranked - reach, side="left")
    stop[order] = np.searchsorted(ranked, ranked + reach, side="right")
    return order, start, stop


def _within_as_bits(values: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """For each row, a bit for each row that lies within its radius along one axis."""
    order, start, stop = _windows(values, radii)
    lowest = np.zeros((len(values) + 1, len(values) // 64 + 1), np.uint64)
    lowest[np.arange(1, len(lowest)), order >> 6] = np.uint64(1) << (order & 63).astype(np.uint64)
    lowest.cumsum(axis=0, out=lowest)
    return lowest.take(stop, axis=0) ^ lowest.take(start, axis=0)


def _count_in_squares(points: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Counts in two dimensions by a wavelet matrix, whose cost does not grow with the counts."""
    n_rows = len(points)
    across, start, stop = _windows(points[:, 0], radii)
    upward, bottom, top = _windows(points[:, 1], radii)
    heights = np.empty(n_rows, dtype=np.intp)
    heights[upward] = np.arange(n_rows)
    heights = heights[across]
    # Count the heights below each limit in start:stop, one binary digit at a time.
    limits = np.stack([bottom, top])
    ends = np.stack([[start, start], [stop, stop]])
    below = np.zeros_like(limits)
    positions = np.arange(n_rows + 1)
    for digit in reversed(range(n_rows.bit_length())):
        is_zero = (heights >> digit) & 1 == 0
        zeros = np.r_[0, np.cumsum(is_zero)]
        moves = np.r_[zeros, zeros[-1] + positions - zeros]
        is_one = (limits >> digit) & 1
        before = ends[1] - ends[0]
        ends = moves.take(ends + is_one * (n_rows + 1))
        below += is_one * (before - ends[1] + ends[0])
        heights = np.r_[heights[is_zero], heights[~is_zero]]
    return below[1] - below[0]


def textbook_fit(plan: Plan, design: Design, options: Options) -> Fit | None:
    """The plain estimate that other packages give, on the rows and columns that they take."""
    sample, query = design.data, plan.query
    assert isinstance(sample, Sample)
    columns = [
        [sample.columns[n] for n in group]
        for group in (query.source, query.target, query.condition)
    ]
    work = sample.n_rows * 3 ** len(query.variables)
    is_slow = sample.n_rows > _ALWAYS_ROWS and work > _MOST_WORK
    if (
        not (plan.is_observational and design.is_textbook)
        or sample.weights is not None
        or query.fixed
        or len(query.variables) > _MOST_COLUMNS
        or (options.n_resamples != 0 and is_slow)
        or all(column.is_discrete for column in sample.columns.values())
    ):
        return None
    rng = np.random.default_rng(0)
    points = [coordinates(group, sample.n_rows, rng) for group in columns]
    local = local_information(*points, theiler=options.theiler)
    law = SampleLaw(
        np.ones((1, len(local))), np.exp2(-local)[None], np.zeros(len(local), int), False
    )
    return Fit(
        "nonlinear",
        law,
        lambda: Replicates(law, []),
        local_bits=lambda: local,
        textbook_bits=float(local.mean()),
    )
