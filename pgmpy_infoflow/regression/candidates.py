"""The curves and interactions that a regression may grow, and the search among them."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations, permutations, product
from typing import NamedTuple

import numpy as np

from ..queries import LEVEL
from ..variables import Name
from .least_squares import block, independent, least_squares
from .search import Candidate, Regressors, Search
from .terms import Input, Term, columns_of, width_of

# The share of the test's level that goes to finding curves and interactions of the source.
TESTED_SHARE = 0.1
# A missed term of a confounder biases the answer and a needless one costs little, so their level
# is generous.
_NUISANCE_LEVEL = 0.1
# A search reads at most this many numbers, which takes about a second, but at least these rows.
_MOST_NUMBERS, _FEWEST_ROWS = 30_000_000, 1_000
# Pairs are tried among this many inputs, products of three and curved pairs among fewer.
_PAIRED, _TRIPLED, _CURVED = 24, 6, 4
# Wider interactions of categories are seldom filled by the rows.
_WIDEST = 64
# Indicators for this many values cost no more than a curve does.
_FEW_CODES = 32
# Cosines come in octaves; the last has about as many turns as a few thousand rows can show.
_OCTAVES = (3, 7, 15, 31)
# A predictor with this share of the level is a location or a scale, and not one of many waves.
_MAIN_SHARE = 0.25

# Terms that enter together.
Group = tuple[Term, ...]


class _Offer(NamedTuple):
    terms: Group
    kind: str
    is_tested: bool
    columns: tuple[int, ...]


def line(variable: Input) -> Term:
    return ((variable, "line"),)


def _possible_codes(inputs: Sequence[Input], outcome: np.ndarray) -> list[Input]:
    """Inputs to try as categories. Wide ones are slow to try, so they must show jumps first."""
    found = [variable for variable in inputs if variable.may_be_codes]
    if all(len(variable.levels) <= _FEW_CODES for variable in found):
        return found
    lines = columns_of([(), *map(line, inputs)], len(outcome), slice(None))
    gram = lines @ lines.T
    kept = independent(gram, tolerance=1e-9)
    residuals = (
        outcome - least_squares(block(gram, kept, kept), lines[kept] @ outcome) @ lines[kept]
    )
    return [v for v in found if len(v.levels) <= _FEW_CODES or v.neighbours_differ(residuals)]


def _groups(inputs: Sequence[Input], outcome: np.ndarray) -> Iterator[tuple[str, list[Term]]]:
    """Each candidate's kind and terms. `inputs` come most promising first."""
    smooth = [variable for variable in inputs if not variable.is_categorical]

    def curve(variable: Input, top: int) -> list[Term]:
        shapes: list[str | int] = [
            "line",
            "square",
            *(octave for octave in _OCTAVES if octave <= top),
        ]
        return [((variable, s),) for s in shapes[: 1 if variable.is_categorical else None]]

    for rank, variable in enumerate(smooth):
        yield "square", curve(variable, 0)
        if variable.is_skewed:
            yield "square", [((variable, "other scale"),)]
        for top in _OCTAVES[: 4 if rank < _CURVED else 2 if rank < _PAIRED else 1]:
            if top < min(len(variable.levels) - 1, len(outcome) / 10):
                yield "curve", curve(variable, top)
    for variable in _possible_codes(inputs, outcome):
        yield "levels", [((variable, "levels"),)]
    for variable in inputs:
        yield "line", [line(variable)]
    for first, second in combinations(range(len(inputs)), 2):
        if first == 0 or second < _PAIRED:
            yield "pair", [line(inputs[first]) + line(inputs[second])]
    for triple in combinations(inputs[:_TRIPLED], 3):
        yield "triple", [sum(map(line, triple), ())]
    for one, other in permutations(inputs[:_CURVED], 2):
        if one.is_categorical:
            continue
        # Products of cosines stay bounded in the corners that an intervention reaches.
        finest = 7 if {one, other} == set(inputs[:2]) else 3
        yield "bent pair", [*curve(one, 0), *(term + line(other) for term in curve(one, 0))]
        for top, other_top in [(3, 0), (7, 0), (3, 3), (finest, 3), (finest, finest)]:
            sides = curve(one, top)[2:], curve(other, other_top)[2:] or [line(other)]
            products = [a + b for a, b in product(*sides)]
            yield f"surface {top, other_top}", [*curve(one, top), line(other), *sides[1], *products]


class TermSearch:
    """Searches for terms of some inputs, for an `outcome` or any of its scores.

    A term that reads one of the `tested` inputs must pass a strict level, since it spends the
    evidence for the flow. `inputs` come most promising first, and `budget` is the share of the
    levels that this search gets. `weight` is the share of the test's level that the surest such
    term was allotted, or zero while there is none, and `p_value` is its own after the search.
    `n_alike` searches share the limit on work, and the `straight` inputs are tried only as lines.
    """

    def __init__(
        self,
        inputs: Sequence[Input],
        outcome: np.ndarray,
        tested: Collection[Name],
        weights: np.ndarray,
        units: np.ndarray | None,
        budget: float = 1.0,
        n_alike: int = 1,
        least_effect: float = 1.0,
        are_clusters: bool = False,
        straight: Collection[Input] = (),
    ) -> None:
        self.tested, self._budget, self.weight = tested, budget, 0.0
        self.p_value = 1.0
        self._candidates: dict[object, dict[Group, Candidate]] = {}
        are_amounts = not any(variable.is_categorical for variable in inputs)
        offered = [*_groups([own for own in inputs if own not in straight], outcome)]
        offered += [("line", [line(variable)]) for variable in straight]
        groups = {
            tuple(dict.fromkeys(map(_canonical, terms))): kind
            for kind, terms in offered
            if are_amounts or all(len(term) == 1 or width_of(term) <= _WIDEST for term in terms)
        }
        terms = list(dict.fromkeys([(), *(term for terms in groups for term in terms)]))
        ends = np.cumsum([width_of(term) for term in terms]).tolist()
        self._columns = {t: range(a, b) for t, a, b in zip(terms, [0, *ends], ends, strict=False)}
        self._groups = [
            _Offer(own, kind, self.is_tested(own), tuple(c for t in own for c in self._columns[t]))
            for own, kind in groups.items()
        ]
        rows = np.flatnonzero(weights)
        if len(rows) > (most := max(_MOST_NUMBERS // (ends[-1] * n_alike), _FEWEST_ROWS)):
            chosen = np.random.default_rng(0).choice(rows, most, replace=False)
            rows = np.sort(chosen)
        self._rows = slice(None) if len(rows) == len(weights) else rows
        self._roots = np.sqrt(weights[rows] / weights[rows].mean())
        values = columns_of(terms, len(rows), self._rows)
        values *= self._roots
        self._regressors = Regressors(values, None if units is None else units[rows], least_effect)
        self._regressors.are_clusters = are_clusters

    def is_tested(self, terms: Sequence[Term]) -> bool:
        return any(variable.name in self.tested for term in terms for variable, _ in term)

    def _open_candidates(self, present: frozenset[Term]) -> dict[Group, Candidate]:
        """The level is split evenly among the kinds of term, and within each among its terms."""
        if present not in self._candidates:
            groups = [own for own in self._groups if not present.issuperset(own.terms)]
            sizes = Counter((own.kind, own.is_tested) for own in groups)
            kinds = Counter(is_tested for _, is_tested in sizes)
            self._candidates[present] = {
                own.terms: Candidate(
                    number,
                    own.columns,
                    (LEVEL * TESTED_SHARE if own.is_tested else _NUISANCE_LEVEL)
                    * (self._budget / kinds[own.is_tested] / sizes[own.kind, own.is_tested]),
                )
                for number, own in enumerate(groups)
            }
        return self._candidates[present]

    def first_terms(self, responses: np.ndarray, shares: Sequence[float]) -> list[list[Term]]:
        """The surest group of terms for each of many responses, most of which need none."""
        search = Search(self._regressors, responses[:, self._rows] * self._roots, [0])
        hopeful = search.could_enter(list(self._open_candidates(frozenset()).values()), shares)
        triples = zip(responses, shares, hopeful, strict=True)
        return [self.new_terms(own, [], share, 1) if may else [] for own, share, may in triples]

    def _next_octave(self, terms: Group) -> list[Term]:
        """Finer waves for a curve in one input. Undersmoothing moves the bias that is left in a
        selected curve into its variance, where the interval can see it."""
        variable, shape = terms[-1][0]
        if any(len(term) > 1 for term in terms) or shape not in ("square", *_OCTAVES[:-1]):
            return []
        finer: Term = ((variable, 2 * shape + 1 if isinstance(shape, int) else _OCTAVES[0]),)
        return [finer] if finer in self._columns else []

    def new_terms(
        self, residuals: np.ndarray, present: Sequence[Term], share: float = 1.0, most: int = 50
    ) -> list[Term]:
        """Up to `most` groups of terms that explain `residuals` beyond those `present`."""
        candidates = self._open_candidates(key := frozenset(present))
        forced = [column for term in [(), *present] for column in self._columns.get(term, ())]
        responses = (residuals[self._rows] * self._roots)[None]
        search = Search(self._regressors, responses, forced)
        if surest := search.forward(candidates.values(), 1, share):
            untested = {
                terms: own for terms, own in candidates.items() if not self.is_tested(terms)
            }
            if list(present) == [()] and surest[0] in untested.values():
                # Scores from a constant are far from linear, so the source waits for a refit.
                candidates = untested
            # Single terms go first, so that a group cannot enter on the strength of one member.
            search = Search(self._regressors, responses, forced)
            single = (own for terms, own in candidates.items() if len(set(terms) - key) == 1)
            search.forward(single, most, share)
            search.forward(candidates.values(), most, share)
        if len(search.chosen) > 1:
            search.backward(share=share)
        added: dict[Term, None] = {}
        for terms, candidate in candidates.items() if search.chosen else ():
            if candidate in search.chosen:
                added |= dict.fromkeys(term for term in terms if term not in present)
                if self.is_tested(terms):
                    # A term that passed by far would be chosen in any sample, and costs nothing.
                    certainty = math.exp(min(search.margins[candidate] / 2, 50))
                    self.weight = max(self.weight, candidate.level * share / LEVEL * certainty)
                    # The tail of a chi-squared with many degrees of freedom falls more slowly.
                    self.p_value = min(self.p_value, LEVEL / certainty ** (2 / 3))
                    added |= dict.fromkeys(self._next_octave(terms) if share >= _MAIN_SHARE else ())
        return [term for term in added if term not in present]


def _canonical(term: Term) -> Term:
    """One spelling for a product, whatever the order of its factors."""
    return term if len(term) == 1 else tuple(sorted(term, key=lambda factor: repr(factor[0].name)))


def by_promise(
    inputs: Sequence[Input], outcome: np.ndarray, first: Collection[Name]
) -> list[Input]:
    """The inputs that vary: those named `first`, then by how much of the outcome each explains."""
    centred = outcome - outcome.mean()

    def promise(variable: Input) -> tuple[bool, float]:
        shapes = ["line"] if variable.is_categorical else ["line", "square"]
        columns = np.vstack([variable.columns(shape) for shape in shapes])
        explained = np.square(columns @ centred) / np.maximum(columns.var(axis=1), 1e-12)
        return variable.name not in first, -float(explained.sum())

    return sorted((variable for variable in inputs if len(variable.levels) > 1), key=promise)
