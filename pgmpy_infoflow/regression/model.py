"""Fitting a family's linear predictors by maximum likelihood, and growing their terms."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations

import numpy as np

from ..errors import TooLargeError
from ..limits import require_memory
from .candidates import TermSearch
from .families import Family
from .least_squares import block, group_sums, independent, least_squares
from .terms import FEW_LEVELS, Expansion, Term, Values, bases_at, columns_of, width_of

# Newton's method needs a few steps; the rest are for outcomes that the terms separate.
_MOST_STEPS = 40
# A step that promises less log-likelihood than this moves nothing by a tenth of its error.
_CONVERGED = 1e-2
# Past this many rows times squared coefficients, the information takes most of a step's time. A
# step that promises fewer nats a row than the second figure hardly changes it.
_LARGE, _SHORT_STEP = 5_000_000, 0.05
# Each round adds a few terms to each predictor, since scores describe only a small step.
_MOST_ROUNDS, _TERMS_A_ROUND = 5, 3
# A fit of more than this would take minutes.
MOST_COEFFICIENTS = 2_500
# A prior standard deviation of a quarter on products of waves keeps a surface level in corners
# that the rows hardly reach.
_SURFACE_PRECISION = 16.0
# Many levels have few rows each, so their prior is four times as narrow.
_WIDE_FACTOR = 16
# The scale of Gelman, Jakulin, Pittau and Su's (2008) Cauchy prior on a log odds ratio. It gives an
# arm without events a fraction of one, and still lets ample rows come near certainty.
_CAUCHY_SCALE = 2.5


def _precision(term: Term, ridge: float) -> float:
    is_surface = len(term) > 1 and all(isinstance(shape, int) for _, shape in term)
    if is_surface:
        return max(_SURFACE_PRECISION, ridge)
    return ridge * bool(term) * (_WIDE_FACTOR if width_of(term) > FEW_LEVELS else 1)


def curves_first(terms: list[Term]) -> list[Term]:
    """Scores from a constant are far from linear, so products wait until curves are fitted."""
    return [term for term in terms if len(term) == 1] or terms


def _gram(columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A matrix times its own transpose takes half the time of any other product."""
    scaled = columns * np.sqrt(weights)
    return scaled @ scaled.T


@dataclass(frozen=True)
class _Basis:
    """The independent `columns` of some terms, their numbers among all, and their Gram matrix."""

    terms: list[Term]
    columns: np.ndarray
    kept: list[int]
    gram: np.ndarray

    @classmethod
    def of(cls, terms: list[Term], weights: np.ndarray, known: Sequence[_Basis]) -> _Basis:
        """Only what goes beyond the longest of the `known` bases is computed."""
        empty = cls([], np.empty((0, len(weights))), [], np.empty((0, 0)))
        starts = (own for own in known if own.terms == terms[: len(own.terms)])
        old = max(starts, key=lambda own: len(own.terms), default=empty)
        if len(old.terms) == len(terms):
            return old
        new = columns_of(terms[len(old.terms) :], len(weights), slice(None))
        cross = new * weights @ old.columns.T
        gram = np.block([[old.gram, cross.T], [cross, _gram(new, weights)]])
        kept, first = independent(gram, tolerance=1e-9), sum(map(width_of, old.terms))
        rows = [*old.columns, *new]
        numbers = [*old.kept, *range(first, first + len(new))]
        columns = np.array([rows[k] for k in kept])
        return cls(terms, columns, [numbers[k] for k in kept], block(gram, kept, kept))


class Model:
    """A fitted regression with a list of terms for each of the family's parameters.

    `ridge` is the precision of a weak normal prior on every coefficient but the constants, for all
    the parameters or for each. `start` holds predictors near the fitted ones. If the outcome
    `counts_events`, which may be few, the weakest priors are Cauchy's. A model `like` this one, on
    the same weights, lends its columns.
    """

    def __init__(
        self,
        family: Family,
        outcome: np.ndarray,
        weights: np.ndarray,
        terms: Sequence[Sequence[Term]],
        start: np.ndarray | None = None,
        ridge: float | np.ndarray = 0.0,
        counts_events: bool = False,
        like: Model | None = None,
    ) -> None:
        self._counts_events = counts_events
        self.family, self.outcome, self.weights, self.ridge = family, outcome, weights, ridge
        self.terms = [list(dict.fromkeys([(), *own])) for own in terms]
        size = sum(width_of(term) for own in self.terms for term in own)
        if size > MOST_COEFFICIENTS:
            raise TooLargeError(
                f"a regression needs {size:,} coefficients and the limit is "
                f"{MOST_COEFFICIENTS:,}. Merge rare states, or use fewer variables."
            )
        require_memory(2 * size * len(outcome), "a regression", "Use fewer rows or states")
        self._bases: list[_Basis] = []
        for own in self.terms:
            self._bases.append(_Basis.of(own, weights, self._bases + (like._bases if like else [])))
        self._columns = [basis.columns for basis in self._bases]
        ends = np.cumsum([len(columns) for columns in self._columns]).tolist()
        self._parts = list(map(slice, [0, *ends], ends))
        ridges = np.broadcast_to(ridge, len(terms))
        self._penalty, self.coefficients = np.zeros((2, ends[-1]))
        for number, (part, basis) in enumerate(zip(self._parts, self._bases, strict=True)):
            precisions = [_precision(term, ridges[number]) for term in basis.terms]
            self._penalty[part] = np.repeat(precisions, [*map(width_of, basis.terms)])[basis.kept]
            if start is not None:
                cross = basis.columns @ (weights * start[number])
                self.coefficients[part] = least_squares(basis.gram, cross)
        self._is_cauchy = counts_events & (self._penalty == ridges[0])
        self._maximise()

    def _evaluate(self, coefficients: np.ndarray) -> tuple[np.ndarray, float]:
        parts = zip(self._parts, self._columns, strict=True)
        predictors = np.array([coefficients[part] @ columns for part, columns in parts])
        with np.errstate(over="ignore", invalid="ignore"):
            total = self.weights @ self.family.log_likelihood(self.outcome, predictors)
        cauchy, normal = (
            np.log1p((coefficients / _CAUCHY_SCALE) ** 2),
            self._penalty * coefficients**2,
        )
        return predictors, float(total - np.where(self._is_cauchy, cauchy, normal / 2).sum())

    def _maximise(self) -> None:
        """Fisher scoring, which is iteratively reweighted least squares, with step halving.

        Once a large model's steps are short, secant updates (BFGS) stand in for new information.
        """
        self.predictors, self.log_likelihood = self._evaluate(self.coefficients)
        is_large = len(self.outcome) * len(self.coefficients) ** 2 > _LARGE
        gradient = self._gradient()
        hessian = self._weighted_gram()
        for _ in range(_MOST_STEPS):
            step = least_squares(hessian, gradient)
            for length in 0.5 ** np.arange(20):
                predictors, total = self._evaluate(self.coefficients + length * step)
                if total >= self.log_likelihood:
                    self.coefficients = self.coefficients + length * step
                    self.predictors, self.log_likelihood = predictors, total
                    break
            before, gradient = gradient, self._gradient()
            if (promised := length * step @ before) < _CONVERGED:
                break
            fall = before - gradient
            if is_large and promised < _SHORT_STEP * self.weights.sum() and step @ fall > 0:
                hessian += np.outer(fall, fall / (length * step @ fall))
                hessian -= np.outer(before, before / (step @ before))
            else:
                hessian = self._weighted_gram()

    def _gradient(self) -> np.ndarray:
        """The penalised log-likelihood's, after bringing the rows' scores up to date."""
        self.scores, self._information = self.family.derivatives(self.outcome, self.predictors)
        precisions = 2 / (_CAUCHY_SCALE**2 + self.coefficients**2)
        self._penalty = np.where(self._is_cauchy, precisions, self._penalty)
        return self.summed_columns(self.scores * self.weights) - self._penalty * self.coefficients

    @cached_property
    def _hessian(self) -> np.ndarray:
        return self._weighted_gram()

    def _weighted_gram(self) -> np.ndarray:
        gram, information = np.diag(self._penalty), self._information()
        for j, (part, columns) in enumerate(zip(self._parts, self._columns, strict=True)):
            own = np.abs(information[j, j])
            is_even = own.min() == own.max()
            gram[part, part] += (
                own[0] * self._bases[j].gram if is_even else _gram(columns, self.weights * own)
            )
        for j, k in combinations(range(len(self.terms)), 2):
            if information[j, k].any():
                first, second = self._columns[j], self._columns[k]
                own = self.weights * information[j, k]
                gram[self._parts[j], self._parts[k]] = (
                    first * own @ second.T if len(first) < len(second) else first @ (second * own).T
                )
                gram[self._parts[k], self._parts[j]] = gram[self._parts[j], self._parts[k]].T
        return gram + np.diag(1e-12 * gram.diagonal() + 1e-100)

    def with_terms(self, terms: Sequence[Sequence[Term]], family: Family | None = None) -> Model:
        start = np.zeros((len(terms), len(self.outcome)))
        start[: len(self.terms)] = self.predictors[: len(terms)]
        return Model(
            family or self.family,
            self.outcome,
            self.weights,
            terms,
            start,
            self.ridge,
            self._counts_events,
            self,
        )

    def grown(
        self, search: TermSearch, shares: Sequence[float], most: int = MOST_COEFFICIENTS
    ) -> Model:
        """The model with the terms that its scores call for, up to `most` coefficients. Each
        parameter has a share of the search's level, or 0 to keep its terms."""
        model = self
        for _ in range(_MOST_ROUNDS):
            added = [
                search.new_terms(score, own, share, _TERMS_A_ROUND) if share else []
                for score, own, share in zip(model.scores, model.terms, shares, strict=True)
            ]
            size = sum(width_of(term) for own in [*model.terms, *added] for term in own)
            if not any(added) or size > most:
                break
            pairs = list(zip(model.terms, added, strict=True))
            first = [curves_first(new) if own == [()] else new for own, new in pairs]
            larger = model.with_terms([a + b for a, b in zip(model.terms, first, strict=True)])
            # Scores can mislead far from the fit, so the likelihood has to agree, by Akaike's rule.
            n_added = len(larger.coefficients) - len(model.coefficients)
            gain = larger.log_likelihood - model.log_likelihood
            if gain <= n_added * self.design_effect and first == added:
                break
            model = larger
        return model

    @property
    def design_effect(self) -> float:
        """The log-likelihood that a useless coefficient costs under unequal weights (Kish 1965)."""
        return float(self.weights @ self.weights / self.weights.sum())

    @property
    def cost(self) -> float:
        """Akaike's penalty, in nats a row."""
        return len(self.coefficients) * self.design_effect / self.weights.sum()

    @property
    def gain(self) -> float:
        """The penalised log-likelihood a row."""
        return self.log_likelihood / self.weights.sum() - self.cost

    @cached_property
    def _all_coefficients(self) -> list[np.ndarray]:
        """Each parameter's coefficients, with zeros for the columns that were redundant."""
        full = [np.zeros(sum(map(width_of, own))) for own in self.terms]
        for coefficients, basis, part in zip(full, self._bases, self._parts, strict=True):
            coefficients[basis.kept] = self.coefficients[part]
        return full

    def at(self, values: Values) -> Prediction:
        bases = bases_at(chain(*self.terms), values)
        distinct = {own: Expansion.of(own, bases) for own in set(map(tuple, self.terms))}
        expansions = [distinct[tuple(own)] for own in self.terms]
        pairs = zip(expansions, self._all_coefficients, strict=True)
        predictors = [expansion.index(coefficients) for expansion, coefficients in pairs]
        return Prediction(predictors, expansions, [basis.kept for basis in self._bases])

    def first_predictor(self, values: Values) -> np.ndarray:
        expansion = Expansion.of(self.terms[0], bases_at(self.terms[0], values))
        return expansion.index(self._all_coefficients[0])

    def summed_columns(self, weights: np.ndarray) -> np.ndarray:
        """The gradient of a weighted sum of the predictors, of shape (parameters, rows)."""
        return np.concatenate([c @ own for c, own in zip(self._columns, weights, strict=True)])

    def changes(self, groups: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """How the coefficients move, to first order, when each group's weights shift.

        A group's own share of the information is allowed for along the direction in which it
        moves the fit, which is exact for a single row.
        """
        pairs = zip(self._columns, self.scores * shifts, strict=True)
        gradients = np.vstack([group_sums(columns * score, groups) for columns, score in pairs])
        steps = least_squares(self._hessian, gradients)
        pairs = zip(self._columns, (steps[part] for part in self._parts), strict=True)
        moves = np.array(
            [np.einsum("pn,pn->n", columns, own.take(groups, 1)) for columns, own in pairs]
        )
        lost = np.bincount(
            groups, shifts * np.einsum("jn,jkn,kn->n", moves, self._information(), moves)
        )
        leverage = lost / np.maximum(np.einsum("pg,pg->g", steps, gradients), 1e-300)
        steps /= np.maximum(1 + leverage, 0.5)
        if self._counts_events:
            signs = np.random.default_rng(len(steps)).choice([-1.0, 1.0], steps.shape)
            size = np.abs(shifts).sum() / self.weights.sum() / math.sqrt(steps.shape[1])
            steps += self._unseen_changes() @ signs * size
        return steps

    def _unseen_changes(self) -> np.ndarray:
        """The model's own variance, along the directions in which the residuals show none.

        An arm without events has no residuals, and a sandwich alone would call its risk certain.
        """
        root = np.linalg.inv(np.linalg.cholesky(self._hessian)).T
        pairs = zip(self._columns, self.scores, strict=True)
        seen = _gram(np.vstack([columns * score for columns, score in pairs]), self.weights**2)
        shares, directions = np.linalg.eigh(root.T @ seen @ root)
        # The variance added is the square of the shortfall, so ordinary scatter adds next to none.
        return root @ directions * np.maximum(1 - shares, 0)


@dataclass(frozen=True)
class Prediction:
    """A model's predictors at pairs of points and particles."""

    predictors: list[np.ndarray]
    expansions: list[Expansion]
    kept: list[list[int]]

    def stacked(self) -> np.ndarray:
        return np.array(np.broadcast_arrays(*self.predictors), np.float32)

    def gradient(self, slopes: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
        """For each point, the gradient in the coefficients of a weighted sum over the particles,
        from the summand's `slopes` in the predictors."""
        parts = zip(self.expansions, slopes, self.kept, strict=True)
        return np.hstack([e.sums(weights * slope)[:, kept] for e, slope, kept in parts])
