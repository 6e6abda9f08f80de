"""The distribution of one column given others, as a family whose parameters are sums of terms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .blends import Blend
from .families import Family, Mixture
from .levels import Levels

# Pairs of an input's position and the number of one of its shapes. The empty product is 1.
Product: TypeAlias = tuple[tuple[int, int], ...]

_RIDGE = 0.02
_SETTLED_NATS = 0.05
_STEPS_A_ROUND = 10


class Term(NamedTuple):
    """A part of one parameter. It stays in the model while its chi-squared exceeds `price`."""

    parameter: int
    product: Product = ()
    price: float = 0.0


@dataclass(frozen=True)
class Mechanism:
    """p(outcome | parents), with the rows it is fitted to: `codes` and `parent_codes`.

    Products number the `blends` after the parents. `redundancy` is how many rows of a series are
    worth one independent row.
    """

    family: Family
    parents: Sequence[Levels]
    codes: np.ndarray
    parent_codes: Sequence[np.ndarray]
    terms: tuple[Term, ...]
    coefficients: np.ndarray
    blends: tuple[Blend, ...] = ()
    redundancy: float = 1.0

    @cached_property
    def inputs(self) -> list[Levels]:
        return [*self.parents, *(blend.levels for blend in self.blends)]

    def input_codes(self, parent_codes: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [*parent_codes, *(blend.codes(self.parents, parent_codes) for blend in self.blends)]

    def parents_in(self, product: Product) -> set[int]:
        members = [[at] for at in range(len(self.parents))]
        members += [[part[0] for part in blend.parts] for blend in self.blends]
        return {parent for at, _ in product for parent in members[at]}

    @cached_property
    def n_parameters(self) -> int:
        return 1 + max((term.parameter for term in self.terms), default=-1)

    def evaluate(self, product: Product, input_codes: Sequence[np.ndarray]) -> Any:
        value: Any = 1.0
        for at, shape in product:
            value = value * self.inputs[at].shapes[shape][input_codes[at]]
        return value

    def parameters(self, parent_codes: Sequence[np.ndarray]) -> list[Any]:
        """The family's parameters at parents' codes that broadcast against each other.

        Away from the rows, no interaction grows larger than it is among them, and the scale and
        shape of the noise stay within their fitted range.
        """
        # Terms of one shape are summed first, so that only a few sums take the broadcast shape.
        sums: list[dict[tuple[int, ...], Any]] = [{} for _ in range(self.n_parameters)]
        values = self._held_values(parent_codes)
        for term, coefficient, value in zip(self.terms, self.coefficients, values, strict=True):
            by_shape = sums[term.parameter]
            by_shape[np.shape(value)] = by_shape.get(np.shape(value), 0.0) + coefficient * value
        parameters = [sum(by_shape.values()) for by_shape in sums]
        if isinstance(self.family, Mixture):
            parameters[1:] = map(np.clip, parameters[1:], *self._noise_range)
        return parameters

    def _held_values(self, parent_codes: Sequence[np.ndarray]) -> Iterator[Any]:
        codes = self.input_codes(parent_codes)
        for term, most in zip(self.terms, self._term_sizes, strict=True):
            value = self.evaluate(term.product, codes)
            yield np.clip(value, -most, most) if len(term.product) > 1 else value

    @cached_property
    def _term_sizes(self) -> np.ndarray:
        return np.abs(self.design).max(axis=1)

    @cached_property
    def _noise_range(self) -> tuple[np.ndarray, np.ndarray]:
        noise = self._placed(self.coefficients)[1:] @ self.design
        return noise.min(axis=1), noise.max(axis=1)

    @cached_property
    def design(self) -> np.ndarray:
        """Each term's value at each fitted row."""
        design = np.empty((len(self.terms), len(self.codes)))
        codes = self.input_codes(self.parent_codes)
        for row, term in zip(design, self.terms, strict=True):
            row[:] = self.evaluate(term.product, codes)
        return design

    @cached_property
    def _places(self) -> np.ndarray:
        return np.array([term.parameter for term in self.terms], dtype=np.intp)

    def _placed(self, coefficients: np.ndarray) -> np.ndarray:
        return (self._places == np.arange(self.n_parameters)[:, None]) * coefficients

    def _slopes(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.family.slopes(self._placed(coefficients) @ self.design, self.codes)

    @cached_property
    def _fit(self) -> tuple[np.ndarray, np.ndarray]:
        return self._slopes(self.coefficients)

    @property
    def log_likelihood(self) -> float:
        return float(self._fit[0].sum())

    @property
    def slopes(self) -> np.ndarray:
        """The derivative of each row's log probability by each of the family's parameters."""
        return self._fit[1]

    @cached_property
    def scores(self) -> np.ndarray:
        """The derivative of each row's log probability by each coefficient."""
        return self.slopes[self._places] * self.design

    @cached_property
    def covariance(self) -> np.ndarray:
        """The sampling covariance of the coefficients."""
        return _inverse(self.scores @ self.scores.T)

    def degrees_of_freedom(self, parents: set[int]) -> float:
        """What the terms that read these parents would add to a chi-squared by chance alone.

        A term that barely paid its price is likely to be chance, and then adds about that price.
        """
        strengths = self.coefficients**2 / self.covariance.diagonal()
        return sum(
            self.redundancy + term.price * (term.price / max(strength, term.price, 1.0)) ** 2
            for term, strength in zip(self.terms, strengths, strict=True)
            if parents & self.parents_in(term.product)
        )

    def influence(
        self, parent_codes: Sequence[np.ndarray], codes: np.ndarray, amounts: np.ndarray
    ) -> np.ndarray:
        """How much each fitted row moves an expectation, given as draws and their centred parts."""
        if not self.terms:
            return np.zeros(len(self.codes))
        # A term that fits a few rows exactly has no score there, and would seem to be unknown.
        uniforms = np.random.default_rng(0).random((2, len(self.codes)))
        imitated = self.family.draw(self.parameters(self.parent_codes), uniforms)
        expected = np.array(list(self._scores_at(self.parent_codes, imitated)))
        gradient = [score @ amounts for score in self._scores_at(parent_codes, codes)]
        information = (self.scores @ self.scores.T + expected @ expected.T) / 2
        return gradient @ _inverse(information) @ self.scores

    def _scores_at(self, parent_codes: Sequence[np.ndarray], codes: np.ndarray) -> Iterator[Any]:
        parameters = np.array(np.broadcast_arrays(codes, *self.parameters(parent_codes))[1:])
        slopes = self.family.slopes(parameters, codes)[1]
        for term, value in zip(self.terms, self._held_values(parent_codes), strict=True):
            yield slopes[term.parameter] * value

    def with_terms(self, terms: Sequence[Term], coefficients: Any) -> Mechanism:
        return replace(self, terms=tuple(terms), coefficients=np.array(coefficients, dtype=float))

    def optimised(self, rounds: int = 4) -> Mechanism:
        """The mechanism with the most likely coefficients."""
        for _ in range(rounds):
            coefficients, settled = self._climb()
            design = self.design
            self = replace(self, coefficients=coefficients)
            vars(self)["design"] = design
            if settled:
                break
        return self

    def _climb(self) -> tuple[np.ndarray, bool]:
        """BFGS steps. Starting from the sampling covariance, a handful is enough."""

        def assess(at: np.ndarray, fit: tuple[np.ndarray, np.ndarray]) -> tuple[float, np.ndarray]:
            gradient = (fit[1] @ self.design.T)[self._places, np.arange(len(at))]
            return fit[0].sum() - _RIDGE * at @ at / 2, gradient - _RIDGE * at

        at, inverse = self.coefficients, self.covariance
        height, gradient = assess(at, self._fit)
        for _ in range(_STEPS_A_ROUND):
            step = inverse @ gradient
            if step @ gradient < _SETTLED_NATS:
                return at + step * (np.abs(step).max(initial=0) < 0.05), True
            step /= max(np.abs(step).max() / 2, 1.0)
            for _ in range(12):
                fit = self._slopes(at + step)
                new_height, new_gradient = assess(at + step, fit)
                if new_height > height + 0.1 * step @ gradient:
                    break
                step /= 3
            else:
                return at, True
            change = gradient - new_gradient
            if change @ step > 1e-12:
                turn = np.eye(len(at)) - np.outer(step, change) / (change @ step)
                inverse = turn @ inverse @ turn.T + np.outer(step, step) / (change @ step)
            at, height, gradient = at + step, new_height, new_gradient
        return at, False


def _inverse(information: np.ndarray) -> np.ndarray:
    return np.linalg.inv(information + np.diag(_RIDGE + 1e-9 * information.diagonal()))
