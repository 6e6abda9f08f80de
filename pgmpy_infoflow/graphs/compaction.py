"""Rewriting a formula with the fewest terms, since each costs a fit and brings its own error."""

from __future__ import annotations

from ..variables import without
from .formula import Conditional, Formula, Probability, summed


def compacted(formula: Formula) -> Formula:
    """The same distribution, with the chain rule undone and unread variables summed out."""
    if isinstance(formula, Probability):
        return formula
    if isinstance(formula, Conditional):
        joint = compacted(formula.joint)
        if isinstance(joint, Probability):
            return Probability(formula.outcomes, formula.given, joint.under)
        return Conditional(formula.outcomes, joint)
    factors: list[Formula] = []
    for factor in map(compacted, formula.factors):
        last = factors[-1] if factors else None
        if (
            isinstance(last, Probability)
            and isinstance(factor, Probability)
            and (set(factor.given), factor.under) == ({*last.given, *last.outcomes}, last.under)
        ):
            factors[-1] = Probability(last.outcomes + factor.outcomes, last.given, last.under)
        else:
            factors.append(factor)
    for at, factor in enumerate(factors):
        if isinstance(factor, Probability):
            read = {name for later in factors[at + 1 :] for name in later.given}
            kept = without(factor.outcomes, set(formula.over) - read)
            factors[at] = Probability(kept, factor.given, factor.under)
    drawn = {name for factor in factors for name in factor.outcomes}
    return summed((name for name in formula.over if name in drawn), factors)
