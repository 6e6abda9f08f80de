"""Printing formulas as text and as LaTeX."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from ..variables import Group, Name, label
from .formula import Conditional, Formula, Probability, Sum

_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"}
)

# For each variable in scope, the primes that tell it from an outer variable of the same name.
Primes = Mapping[Name, int]


@dataclass(frozen=True)
class Notation:
    name: Callable[[Name], str]
    bar: str
    do: str
    sum: str
    brackets: str
    ratio: str

    def equation(self, target: Group, do: Group, formula: Formula) -> str:
        primes = dict.fromkeys(target + do, 0)
        imposed = f"{self.bar}{self.do}({self._names(do, primes)})" if do else ""
        return f"P({self._names(target, primes)}{imposed}) = {self._formula(formula, primes)}"

    def _names(self, names: Group, primes: Primes) -> str:
        return ", ".join(self.name(name) + "'" * primes.get(name, 0) for name in names)

    def _formula(self, formula: Formula, primes: Primes) -> str:
        if isinstance(formula, Probability):
            given = self.bar + self._names(formula.given, primes) if formula.given else ""
            under = f"_{{{self.do}({self._names(formula.under, {})})}}" if formula.under else ""
            return f"P{under}({self._names(formula.outcomes, primes)}{given})"
        if isinstance(formula, Conditional):
            parts = (formula.joint, Sum(formula.outcomes, (formula.joint,)))
            return self.ratio.format(*(self._formula(part, primes) for part in parts))
        inner = {**primes, **{name: primes.get(name, -1) + 1 for name in formula.over}}
        factors = [self._formula(factor, inner) for factor in formula.factors]
        for position, factor in enumerate(formula.factors[:-1]):
            if not isinstance(factor, Probability):
                factors[position] = self.brackets.format(factors[position])
        opening = [self.sum.format(self._names(formula.over, inner))] if formula.over else []
        return " ".join(opening + factors)


TEXT = Notation(label, " | ", "do", "sum_{{{}}}", "[{}]", "[{}] / [{}]")
LATEX = Notation(
    lambda name: rf"\text{{{label(name).translate(_LATEX_ESCAPES)}}}",
    r" \mid ",
    r"\mathrm{do}",
    r"\sum_{{{}}}",
    r"\left[{}\right]",
    r"\frac{{{}}}{{{}}}",
)
