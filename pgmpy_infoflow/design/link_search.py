"""Each series' parents among the lags of all series, by stepwise selection."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import cast

import numpy as np
from scipy.special import chdtrc, chdtri

from ..graphs.lagged import Node
from ..limits import require_memory
from ..regression.continuous import looks_normal
from ..regression.least_squares import independent, regress, whitening
from ..regression.lines import select_lines
from ..regression.search import Candidate, Regressors, Search
from ..variables import Group, Name
from .gappy import carried_forward
from .timeline import Timeline, lagged
from .unit_roots import needs_extra_lag

# A link's level is divided among its forms in advance (a weighted Bonferroni test). Most curves
# have a slope too, so the line gets most.
_LINE, _CURVE, _PRODUCT = 0.8, 0.15, 0.05
# Cosines of the ranks: a few to notice a curve, and more so that no proxy takes what is left of it.
_WAVES, _FINE_WAVES = 4, 12
# A series' own lags are not discoveries, and leaving one out makes false links.
_OWN_LEVEL = 0.02
# The screen ignores what a term shares with those chosen, so it lets through this many times more.
_SLACK = 10
# Up to this many nodes, every pair's product is screened; beyond it, those with a chosen node.
_ALL_PRODUCTS = 60
# Each round may offer this many curves and products, and rounds after the fourth change little.
_MOST_OFFERS, _ROUNDS = 20, 4
# Values are cut at this many standard deviations before they are multiplied, to tame outliers.
_TAME = 2.5
# Patchy parents may leave no less than this share of the rows, as in a single flow.
_FEWEST_ROWS = 0.3
# Below this autocorrelation a series is no random walk, which spares the test for one.
_SLOW = 0.8
# Curves that explain less than this share of what lines leave hardly change the bits of the lines.
_SLIGHT = 0.05
# A curve that is selected by chance explains up to about this many rows' worth.
_BY_CHANCE = 30

# The nodes of a curve or a product, and its number of cosines.
Form = tuple[tuple[Node, ...], int]


@dataclass(frozen=True)
class Parents:
    """What one series' present depends on.

    Attributes
    ----------
    slopes
        Each parent, with its coefficient in a linear fit of the standardised series.
    p_values, shares
        For the parents in other series: the test of each given the rest, corrected for the forms
        that were tried; and the share of the level that its form had.
    curved
        The parents that act through a curve or a product.
    is_gaussian
        Whether lines leave normal residuals, and any curves add next to nothing.
    residuals
        Of shape (columns, all rows), with zero in the rows that were not used.
    filled
        The parents so patchy that their last value seen stood in for the missing ones.
    """

    slopes: dict[Node, float]
    p_values: dict[Node, float]
    shares: dict[Node, float]
    curved: frozenset[Node]
    is_gaussian: bool
    residuals: np.ndarray
    filled: tuple[Node, ...] = ()


@dataclass(frozen=True)
class LinkSearch:
    """One table of lags, which serves every target.

    Attributes
    ----------
    numbers
        For each series, standardised columns of shape (columns, rows), with NaN where missing.
    held
        Nodes of `numbers` that are no series, and that every fit holds fixed.
    units, absorbed
        As in `Dependence`, for all the rows.
    """

    numbers: Mapping[Name, np.ndarray]
    timeline: Timeline
    names: Group
    max_lag: int
    held: Sequence[Node] = ()
    is_linear: bool = False
    units: np.ndarray | None = None
    absorbed: float = 0.0

    @cached_property
    def nodes(self) -> list[Node]:
        return [(name, -lag) for name in self.names for lag in range(1, self.max_lag + 1)]

    @cached_property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.timeline.history >= self.max_lag)

    @cached_property
    def _filled(self) -> dict[Name, np.ndarray]:
        return {name: carried_forward(own) for name, own in self.numbers.items()}

    @cached_property
    def _columns(self) -> dict[Node, tuple[int, ...]]:
        nodes = [*self.nodes, *self.held]
        ends = np.cumsum([1, *(len(self.numbers[name]) for name, _ in nodes)]).tolist()
        return {node: tuple(range(*ends[at : at + 2])) for at, node in enumerate(nodes)}

    @cached_property
    def _lines(self) -> Regressors:
        width = sum(map(len, self._columns.values()))
        require_memory(
            (6 * len(self.rows) + width) * width,
            f"a search of {len(self.names)} series at {self.max_lag} lags",
            "Use fewer series, lags or steps",
        )
        rows = self.timeline.usable(self.max_lag)
        parts = [self._filled[name][:, lagged(rows, -step)] for name, step in self._columns]
        return Regressors(np.vstack([np.ones(len(self.rows)), *parts]), self._units())

    @cached_property
    def _products(self) -> tuple[np.ndarray, np.ndarray]:
        """The products of the lines with each other, and with each series' present."""
        values = self._lines.values
        present = np.array([self._filled[name][0, self.rows] for name in self.names])
        return self._lines.products(range(len(values))), present @ values.T

    @cached_property
    def _is_plain(self) -> bool:
        """Whether every series is one column without gaps, and the rows are independent."""
        is_whole = all(len(own) == 1 and not np.isnan(own).any() for own in self.numbers.values())
        return is_whole and self.units is None and not self.held

    def _units(self, kept: np.ndarray | slice = slice(None)) -> np.ndarray | None:
        return None if self.units is None else self.units[self.rows[kept]]

    def _waves(self, name: Name, count: int) -> np.ndarray:
        """Orthonormal curves of a series, without its line; zero if it has too few values."""
        own = self._filled[name]
        order = np.argsort(own[0])
        starts = np.flatnonzero(np.diff(own[0, order], prepend=-np.inf, append=np.inf))
        angles = np.empty(len(order), np.float32)
        angles[order] = (
            np.repeat(starts[1:] + starts[:-1], np.diff(starts)) * np.pi / 2 / len(order)
        )
        waves = np.cos(np.arange(1, count + 1, dtype=np.float32)[:, None] * angles) * (
            len(own) == 1
        )
        values = np.vstack([np.ones(len(order)), own[:1], waves])
        gram = values @ values.T
        line = independent(gram, [0, 1])
        slopes, left = regress(gram, line, range(2, len(values)))
        return whitening(left / len(order), 1e-6).T @ (waves - slopes.T @ values[line])

    @cached_property
    def _screen(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each series' curves, and the tamed lines and their squares, in single precision."""
        curves = np.vstack([self._waves(name, _WAVES) for name in self.names], dtype=np.float32)
        last = self._columns[self.nodes[-1]][-1]
        tame = self._lines.values[1 : last + 1].astype(np.float32).clip(-_TAME, _TAME)
        return curves, tame, np.square(tame)

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.array([len(self._columns[node]) for node in self.nodes])

    def parents(self, target: Name, level: float) -> Parents:
        """Select lines, then any curves and products that the residuals suggest, and test each."""
        if self._is_plain and (found := self._linear_parents(target, level)):
            return found
        present = self.numbers[target][:, self.rows]
        seen = ~np.isnan(present[0])
        kept, forms, search = seen, dict[Form, float](), None
        for _ in range(_ROUNDS):
            search, values = self._selected(target, level, forms, kept)
            chosen = list(
                dict.fromkeys([(target, -1), *(n for c in search.chosen for n in _of(c))])
            )
            complete, filled = self._complete(seen, chosen)
            residuals = np.zeros(present.shape)
            residuals[:, kept] = search.residuals
            used, kept = kept, complete
            offered = self._promising(residuals, search.columns, level)
            curves = (_of(c) for c in search.chosen if cast(Form, c.name)[1])
            offered |= {(nodes, _FINE_WAVES): _CURVE for nodes in curves}
            if (kept == used).all() and offered.keys() <= forms.keys():
                break
            forms |= offered
        assert search is not None
        lines = [self._columns[node][0] for node in chosen]
        table = np.vstack([values[[0, *lines]], present[0, used]])
        gram = table @ table.T
        free = independent(gram, range(len(table) - 1))
        slopes = np.zeros(len(table) - 1)
        coefficients, left = regress(gram, free, [len(table) - 1])
        slopes[free] = coefficients[:, 0]
        is_normal = (
            len(present) == 1 and search.residuals.any() and looks_normal(search.residuals[0])
        )
        slight = max(_SLIGHT, _BY_CHANCE / used.sum())
        test = partial(self._p_value, target, search, values, used, is_normal)
        links = [node for node in chosen if node[0] != target]
        shares = {n: max(c.level for c in search.chosen if n in _of(c)) / level for n in links}
        everywhere = np.zeros(self.numbers[target].shape)
        everywhere[:, self.rows] = residuals
        return Parents(
            dict(zip(chosen, slopes[1:].tolist(), strict=True)),
            {n: min(test(n) / shares[n], 1) for n in links},
            shares,
            frozenset(n for c in search.chosen if c.name in forms for n in _of(c)),
            is_normal and np.square(search.residuals).sum() > (1 - slight) * left.item(),
            everywhere,
            filled,
        )

    def _linear_parents(self, target: Name, level: float) -> Parents | None:
        """The quick way, if lines leave normal residuals and no source has a unit root."""
        present, values = self.numbers[target][0, self.rows], self._lines.values
        (gram, cross), place = self._products, self.names.index(target)
        needed, own = np.full(len(values), chdtri(1, level * _LINE)), 1 + place * self.max_lag
        needed[own : own + self.max_lag] = chdtri(1, _OWN_LEVEL)
        needed[own] = -np.inf
        fit = select_lines(values, gram, present, cross[place], needed)
        if fit is None or own not in fit.columns or not looks_normal(fit.residuals):
            return None
        nodes = [self.nodes[column - 1] for column in fit.columns[1:]]
        if any(name != target and self._is_walk(name, target) for name, _ in nodes):
            return None
        if forms := self._promising(fit.residuals[None], fit.columns, level):
            lines = (values[[self._columns[n][0] for n in form[0]]] for form in forms)
            parts = [np.vstack([own, self._form(f)]) for own, f in zip(lines, forms, strict=True)]
            spans = pairwise(accumulate(map(len, parts), initial=len(fit.columns)))
            table = Regressors(np.vstack([values[fit.columns], *parts]))
            if Search(table, present[None], range(len(fit.columns))).forward(
                Candidate(form, tuple(range(*span)), level * forms[form])
                for form, span in zip(forms, spans, strict=True)
            ):
                return None
        tests = self._chance(fit.ratios, 1) / _LINE
        links = {n: min(p, 1) for n, p in zip(nodes, tests[1:], strict=True) if n[0] != target}
        residuals = np.zeros(self.numbers[target].shape)
        residuals[0, self.rows] = fit.residuals
        slopes = dict(zip(nodes, fit.slopes[1:].tolist(), strict=True))
        return Parents(slopes, links, dict.fromkeys(links, _LINE), frozenset(), True, residuals)

    def _forced(self, target: Name) -> list[int]:
        return [0, *(c for node in [*self.held, (target, -1)] for c in self._columns[node])]

    def _selected(
        self, target: Name, level: float, forms: Mapping[Form, float], kept: np.ndarray
    ) -> tuple[Search, np.ndarray]:
        """A finished search on the `kept` rows, and the columns that it chose among."""
        regressors, columns = self._lines, self._columns
        candidates = [
            Candidate(((n,), 0), columns[n], _OWN_LEVEL if n[0] == target else level * _LINE)
            for n in self.nodes
            if n != (target, -1)
        ]
        if forms or not kept.all():
            parts, width = [regressors.values], len(regressors.values)
            for form, share in forms.items():
                parts.append(self._form(form))
                own = range(width, width := width + len(parts[-1]))
                lines = (column for node in form[0] for column in columns[node])
                candidates.append(Candidate(form, (*lines, *own), level * share))
            regressors = Regressors(np.vstack(parts).compress(kept, axis=1), self._units(kept))
        search = Search(regressors, self.numbers[target][:, self.rows[kept]], self._forced(target))
        # A curve holds its nodes' lines, so it would pass through them if they were not in first.
        _grow(search, candidates[: len(self.nodes) - 1])
        _grow(search, candidates if forms else [])
        if (count := len(search.chosen)) > 1:
            search.backward()
            if len(search.chosen) < count and _grow(search, candidates):
                search.backward()
        return search, regressors.values

    def _form(self, form: Form) -> np.ndarray:
        nodes, count = form
        if count:
            return self._waves(nodes[0][0], count)[:, self.rows + nodes[0][1]]
        a, b = (self._lines.values[list(self._columns[n])].clip(-_TAME, _TAME) for n in nodes)
        return (a[:, None] * b).reshape(-1, len(self.rows))

    def _complete(
        self, seen: np.ndarray, nodes: Sequence[Node]
    ) -> tuple[np.ndarray, tuple[Node, ...]]:
        """The rows that have the parents, since other series would stand in for a filled value."""
        complete, filled = seen, []
        for name, step in nodes:
            fewer = complete & ~np.isnan(self.numbers[name][0, self.rows + step])
            if fewer.sum() >= _FEWEST_ROWS * seen.sum():
                complete = fewer
            else:
                filled.append((name, step))
        return complete, tuple(filled)

    def _promising(
        self, residuals: np.ndarray, columns: list[int], level: float
    ) -> dict[Form, float]:
        """The curves and products whose score tests come near their level, with their shares."""
        if self.is_linear:
            return {}
        curves, tame, squares = self._screen
        errors = (whitening(residuals @ residuals.T, 1e-9).T @ residuals).astype(np.float32)
        sizes, starts = self._sizes, self._sizes.cumsum() - self._sizes
        moved = np.zeros((self.max_lag, len(errors), curves.shape[1]), np.float32)
        for lag, earlier in enumerate(moved, 1):
            earlier[:, lagged(self.timeline.usable(self.max_lag), lag)] = errors
        scores = np.square(curves @ moved.reshape(-1, curves.shape[1]).T)
        scores = scores.reshape(len(self.names), _WAVES, self.max_lag, -1).sum(axis=(1, 3)).ravel()
        scores += np.add.reduceat(np.square(tame @ errors.T).sum(axis=1), starts)
        margins = scores - _needed((_WAVES + 1) * len(errors), level * _CURVE)
        found: dict[Form, tuple[float, float]] = {
            ((self.nodes[at],), _WAVES): (margins[at], _CURVE) for at in np.flatnonzero(margins > 0)
        }

        is_partner = np.full(len(tame) + 1, len(starts) <= _ALL_PRODUCTS)
        is_partner[[column for column in columns if column <= len(tame)]] = True
        partners = np.flatnonzero(is_partner[starts + 1])
        own = np.flatnonzero(np.repeat(is_partner[starts + 1], sizes))
        scores = sum(np.square(tame @ (tame[own] * error).T) for error in errors)
        spreads = squares @ (squares[own] * np.square(errors).mean(axis=0)).T
        scores = np.add.reduceat(scores / np.maximum(spreads, 1e-9), starts)
        scores = np.add.reduceat(scores, sizes[partners].cumsum() - sizes[partners], axis=1)
        share = _PRODUCT / len(partners)
        dofs = np.outer(sizes, sizes[partners])
        margins = (
            scores - _needed(np.arange(1, dofs.max() + 1) * len(errors), level * share)[dofs - 1]
        )
        for first, second in np.argwhere(margins > 0):
            if first != partners[second]:
                pair = tuple(self.nodes[at] for at in sorted([first, partners[second]]))
                found[pair, 0] = margins[first, second], share
        best = sorted(found, key=lambda form: -found[form][0])[:_MOST_OFFERS]
        return {form: found[form][1] for form in best}

    def _p_value(
        self,
        target: Name,
        search: Search,
        values: np.ndarray,
        used: np.ndarray,
        is_normal: bool,
        node: Node,
    ) -> float:
        """The test of every term that holds a node, given the other parents.

        Far in the tail, the likelihood ratio holds only for normal residuals. Others get
        Wooldridge's (1990) score test, which holds whatever the spread of each row.
        """
        others = [c for c in search.chosen if node not in _of(c)]
        lines = [c for chosen in search.chosen for n in _of(chosen) for c in self._columns[n]]
        rest = {*self._forced(target), *lines, *(c for other in others for c in other.columns)}
        rest -= {*self._columns[node]}
        tested = {c for chosen in search.chosen for c in chosen.columns} - rest
        table = np.vstack([*self._extra_lag(node, target, used), values[[*rest, *tested]]])
        given = len(table) - len(tested)
        regressors = Regressors(table, self._units(used))
        fit = Search(regressors, self.numbers[target][:, self.rows[used]], range(given))
        candidate = Candidate(node, tuple(range(given, len(table))), 0)
        if is_normal:
            (statistic,), (dof,) = fit.statistics([candidate])
            statistic /= fit.design_effect(candidate)
        else:
            news = Search(regressors, table[given:], range(given)).residuals
            terms = (news[:, None] * fit.residuals).reshape(-1, table.shape[1])
            white = whitening(terms @ terms.T / table.shape[1], 1e-10)
            statistic = np.square(terms.sum(axis=1) @ white).sum() / table.shape[1]
            dof = white.any(axis=0).sum()
        return float(self._chance(statistic, dof)) if dof else 1.0

    def _chance(self, statistics: np.ndarray, dof: int) -> np.ndarray:
        return np.maximum(chdtrc(dof, statistics * (1 - self.absorbed)), np.finfo(float).tiny)

    def _extra_lag(self, node: Node, target: Name, used: np.ndarray) -> Iterator[np.ndarray]:
        """One further lag of a source that has a unit root (Toda and Yamamoto 1995)."""
        if self._is_walk(node[0], target):
            rows = self.rows[used] + node[1]
            yield self._filled[node[0]][:, rows - (self.timeline.history[rows] > 0)]

    def _is_walk(self, source: Name, target: Name) -> bool:
        own, other = self._filled[source], self._filled[target]
        is_slow = len(own) == 1 and np.square(np.diff(own)).mean() < 2 * (1 - _SLOW)
        return is_slow and needs_extra_lag(own[0], other[0], self.timeline, 0)


def _grow(search: Search, candidates: Sequence[Candidate]) -> bool:
    """Forward selection in rounds, each among the few that pass at its start. True if any enter."""
    before, levels = len(search.chosen), np.array([candidate.level for candidate in candidates])
    while candidates:
        statistics, dof = search.statistics(candidates)
        passing = np.flatnonzero(chdtrc(np.maximum(dof, 1), statistics) < levels)
        if not search.forward(candidates[at] for at in passing.tolist()):
            break
    return len(search.chosen) > before


def _of(candidate: Candidate) -> tuple[Node, ...]:
    return cast(Form, candidate.name)[0]


def _needed(dof: int | np.ndarray, level: float) -> np.ndarray:
    return chdtri(dof, min(_SLACK * level, 0.5))
