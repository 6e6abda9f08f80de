"""Formulas over observed probabilities.

Every formula is a conditional distribution of its `outcomes` given its `given`, so tables,
Gaussians and samplers can all evaluate it in the same three cases.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from ..variables import Group, Name, without


@dataclass(frozen=True)
class Probability:
    """P(outcomes | given), in the experiment that sets `under`; as observed if that is empty."""

    outcomes: Group
    given: Group = ()
    under: Group = ()


@dataclass(frozen=True)
class Sum:
    """The product of `factors`, summed over `over`.

    Each factor depends only on the outcomes of earlier factors and on the sum's `given`, so the
    factors can be drawn in order. A name in `over` is local: outside, it means another variable.
    """

    over: Group
    factors: tuple[Formula, ...]

    @cached_property
    def _produced(self) -> dict[Name, None]:
        return dict.fromkeys(name for factor in self.factors for name in factor.outcomes)

    @cached_property
    def outcomes(self) -> Group:
        return without(self._produced, set(self.over))

    @cached_property
    def given(self) -> Group:
        return without((name for factor in self.factors for name in factor.given), self._produced)


@dataclass(frozen=True)
class Conditional:
    """The distribution of `outcomes` in `joint`, given the other outcomes of `joint`."""

    outcomes: Group
    joint: Formula

    @cached_property
    def given(self) -> Group:
        return without(self.joint.outcomes + self.joint.given, self.outcomes)


Formula: TypeAlias = Probability | Sum | Conditional


def summed(over: Iterable[Name], factors: Iterable[Formula]) -> Formula:
    """A `Sum`, or its one factor when there is nothing to sum or multiply."""
    over, factors = tuple(over), tuple(factor for factor in factors if factor.outcomes)
    return factors[0] if not over and len(factors) == 1 else Sum(over, factors)


def terms(formula: Formula) -> Iterator[Probability]:
    """The observed probabilities in a formula."""
    if isinstance(formula, Probability):
        yield formula
    elif isinstance(formula, Conditional):
        yield from terms(formula.joint)
    else:
        for factor in formula.factors:
            yield from terms(factor)


def variables(formula: Formula) -> Group:
    """Every variable that a formula reads."""
    return without((name for term in terms(formula) for name in term.outcomes + term.given), ())
