"""Choosing the lags of the target, of the source and of other series, one by one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy.special import chdtrc

from ..graphs.lagged import Node
from ..limits import require_memory
from ..queries import LEVEL
from ..regression.search import Candidate, Regressors, Search
from ..variables import Name
from .gappy import carried_forward
from .timeline import Timeline, lagged

# Far enough for a day of hours or a month of days.
_REACH = 31
# The share of the test's level that the source's first lag keeps; the other lags divide the rest.
_FIRST_LAG_WEIGHT = 0.85
# Leaving out a cause does more harm than taking in a needless one, so the lags of the target and
# those of all other series are each offered at levels that sum to this.
_LIBERAL = 0.2
# If no lag passes, one within this factor of its level is reported in place of the first, whose
# narrow interval would hide that the data leave a link open.
_NEARLY = 8.0
# No choice of other terms turns a true zero into a p-value this small.
_OVERWHELMING = 1e-6
_MOST_NODES = 30
# A lag with less than this share of its variance left is as good as known.
_GIVEN_AWAY = 0.02
# Values are cut at this many standard deviations before they are multiplied, to tame outliers.
_TAME = 2.5
# Past this many numbers, or columns, a screen by correlation thins the candidates.
_MOST_NUMBERS, _MOST_COLUMNS = 20_000_000, 360


@dataclass(frozen=True)
class Choice:
    """The chosen nodes, and the share of the test's level that the source's were given."""

    source: tuple[Node, ...]
    others: tuple[Node, ...]
    weight: float = 1.0


def lags_to_try(timeline: Timeline, periods: Iterable[int] = ()) -> list[int]:
    """Every lag within reach, and those around longer `periods`, if they cost few of the rows."""
    longest = max(timeline.affordable_depth(0.7), min(timeline.affordable_depth(0.5), 2))
    seasonal = [period + more for period in periods if period < longest / 2 for more in (0, 1)]
    return sorted({*range(1, min(longest, _REACH) + 1), *seasonal})


def choose_lags(
    numbers: Mapping[Name, np.ndarray],
    timeline: Timeline,
    target: Sequence[Name],
    *,
    source: Sequence[Node],
    held: Sequence[Node],
    open_source: Sequence[Node] = (),
    open_others: Sequence[Node] = (),
    is_linear: bool = False,
    most: int | None = None,
    level: float = _LIBERAL,
) -> Choice:
    """The parents of the target's present, among some open nodes.

    The other nodes are chosen first, without the source, so that it cannot stand in for them; this
    is the reason for the double selection of Belloni, Chernozhukov and Hansen (2014). The source's
    lags then enter at levels fixed in advance, as in a weighted Bonferroni test.

    Parameters
    ----------
    numbers
        For each series, standardised columns of shape (columns, rows), with NaN where missing.
    source, held
        The nodes of the source and of other series that are in, whatever the data say.
    open_source, open_others
        The candidates. Each open series of the source gets its nearest lag if no other enters.
    is_linear
        Whether to leave out the squares and products by which a curved link is noticed.
    most
        The largest number of nodes to add.
    level
        The sum of the levels of the target's open lags, and of the other series'.
    """
    most = _MOST_NODES if most is None else most
    nearest = {name: max(s for n, s in open_source if n == name) for name, _ in open_source}
    default = Choice((*source, *nearest.items()), ())
    nodes = [*source, *held, *open_source, *open_others]
    seen = [(np.isnan(numbers[name][0]), 0) for name in target]
    usable = timeline.usable(max(-step for _, step in nodes), seen)
    rows = np.arange(timeline.n_rows)[usable]
    if len(rows) < 10 or not (open_source or open_others):
        return default
    require_memory(3 * (len(source) + len(held)) * len(rows), "the table of lags", "Use fewer lags")
    main = {*target, *(name for name, _ in default.source)}
    filled = {
        name: carried_forward(numbers[name]) if name in main else np.nan_to_num(numbers[name])
        for name in dict.fromkeys([*target, *(name for name, _ in nodes)])
    }
    responses = np.vstack([filled[name][:, usable] for name in target])
    tamed = {name: own.clip(-_TAME, _TAME) for name, own in filled.items()}
    last = tamed[target[0]][:1, lagged(usable, 1)]

    def line_of(node: Node) -> np.ndarray:
        return filled[node[0]][:, lagged(usable, -node[1])]

    def columns_of(node: Node) -> list[np.ndarray]:
        """The node's own columns, and then those of a curve."""
        if is_linear or len(filled[node[0]]) > 1:
            return [line_of(node)]
        tame = tamed[node[0]][:, lagged(usable, -node[1])]
        curve = [np.square(tame)] if node[0] in curved else []
        is_paired = node[0] in main and node != (target[0], -1)
        return [line_of(node), *curve, *([tame * last] if is_paired else [])]

    curved = {name for name, own in filled.items() if len(np.unique(own[0, :1000])) > 2}
    levels = _levels(open_source, LEVEL * (1 - _FIRST_LAG_WEIGHT), nearest)
    levels |= dict.fromkeys(nearest.items(), LEVEL * _FIRST_LAG_WEIGHT)
    liberal = _levels(open_source, _LIBERAL / 4, {})
    for is_own in (True, False):
        group = [node for node in open_others if (node[0] in target) == is_own]
        levels |= _levels(group, level, {})
    budget = max(min(_MOST_NUMBERS // len(rows), _MOST_COLUMNS) // (1 if is_linear else 3), 8)
    if len(levels) > budget:
        shapes = {}
        for name, own in filled.items():
            squares = np.square(tamed[name][: int(name in curved and not is_linear)])
            squares -= squares.mean(axis=1, keepdims=True)
            shapes[name] = np.vstack([own, squares / (squares.std(axis=1, keepdims=True) + 1e-12)])
        stacked = np.vstack(list(shapes.values()))
        starts = np.cumsum([0, *map(len, shapes.values())])[:-1]

        def ranked(given: Iterable[Node]) -> list[Node]:
            """The open nodes by their correlation with what the `given` ones leave, best first."""
            fixed = np.vstack([np.ones(len(rows)), *map(line_of, given)])
            left = Search(Regressors(fixed), responses, range(len(fixed))).residuals
            left /= np.maximum(np.linalg.norm(left, axis=1, keepdims=True), 1e-12)

            promises: dict[Node, float] = {}
            for step in {step for _, step in levels}:
                squares = np.square(stacked[:, lagged(usable, -step)] @ left.T).sum(axis=1)
                sums = zip(shapes, np.add.reduceat(squares, starts).tolist(), strict=True)
                promises |= {(name, step): total for name, total in sums}

            def promise(node: Node) -> float:
                return promises[node] + 2 * math.log(levels[node])

            return sorted((node for node in levels if node not in near), key=promise, reverse=True)

        # The source's and target's nearer lags matter more than their correlations show, and a lag
        # may matter only beside another, so the screen is run twice (Fan and Lv 2008).
        own_lags = (node for node in levels if node[0] in main and -node[1] <= budget / 4)
        near = dict.fromkeys(sorted(own_lags, key=lambda node: -node[1]))
        first = ranked(held)[: budget // 12]
        best = dict.fromkeys([*first, *near, *ranked([*held, *nearest.items(), *first])])
        kept = {*list(best)[:budget], *nearest.items()}
        nodes = [node for node in nodes if node in kept or node not in levels]

    parts, width = [np.ones((1, len(rows)))], 1
    forms: dict[Node, list[tuple[int, ...]]] = {}
    for node in nodes:
        own = columns_of(node)
        size = sum(map(len, own))
        ends = dict.fromkeys([len(own[0]), size])
        forms[node] = [tuple(range(width, width + end)) for end in ends]
        parts += own
        width += size

    def offers(group: Iterable[Node], levels: Mapping[Node, float]) -> list[Candidate]:
        """Each node as a line, and with a quarter of its level as a curve."""
        return [
            Candidate(node, columns, levels[node] * share)
            for node in group
            if node in forms
            for columns, share in zip(forms[node], (0.75, 0.25), strict=False)
        ]

    def chosen(among: Sequence[Node]) -> list[Node]:
        names = (cast(Node, candidate.name) for candidate in search.chosen)
        return [node for node in dict.fromkeys(names) if node in among]

    regressors = Regressors(np.concatenate(parts))
    search = Search(regressors, responses, [0, *(c for node in held for c in forms[node][-1])])
    # Other lags of the source's series would stand in for it, so they wait for it.
    apart = {name for name, _ in default.source} - {*target}
    search.forward(offers([n for n in open_others if n[0] not in apart], levels), most)
    search.backward()

    search.force(column for node in source for column in forms[node][-1])
    search.forward(offers(open_source, levels), max(most - len(search.chosen), 1))
    search.backward([candidate for candidate in search.chosen if candidate.name in open_source])
    if not chosen(open_source):
        search.forward(offers(open_source, levels), 1, _NEARLY)
    found = chosen(open_source)
    lacking = [node for node in nearest.items() if node[0] not in dict(found)]
    weight = min((levels[node] / LEVEL for node in found + lacking), default=1.0)
    search.force(column for node in lacking for column in forms[node][0])
    search.forward(offers(open_others, levels), max(most - len(search.chosen), 0))

    tested = Candidate("source", tuple(c for n in [*source, *found] for c in forms[n][-1]), 0)
    rest = [c for c in search.columns if c not in tested.columns]
    if tested.columns and _p_value(Search(regressors, responses, rest), tested) < _OVERWHELMING:
        # The link is beyond doubt, so the aim becomes its size, and terms that stood in for it go.
        search.forward(offers(open_source, liberal), max(most - len(search.chosen), 0))
        search.backward()
        found = chosen(open_source) or found
    # A further lag that the target's own past gives away could not be set apart from it.
    rest = [c for c in search.columns if all(c not in forms[n][-1] for n in [*source, *found])]
    for node in found[1:]:
        values = regressors.values[list(forms[node][0])]
        left = Search(regressors, values, rest).residuals
        if np.square(left).sum() < _GIVEN_AWAY * np.square(values).sum():
            found.remove(node)
    picked = sorted({*found, *lacking}, key=list(open_source).index)
    return Choice((*source, *picked), tuple(chosen(open_others)), weight)


def _levels(nodes: Sequence[Node], total: float, skipped: Mapping[Name, int]) -> dict[Node, float]:
    """Levels that sum to `total` and fall as one over the lag."""
    weights = {n: 1 / max(-n[1], 1) for n in nodes if skipped.get(n[0]) != n[1]}
    scale = total / (sum(weights.values()) or 1)
    return {node: weight * scale for node, weight in weights.items()}


def _p_value(search: Search, candidate: Candidate) -> float:
    (statistic,), (dof,) = search.statistics([candidate])
    return float(chdtrc(dof, statistic / search.design_effect(candidate))) if dof else 1.0
