"""The law of a fitted plan, by quasi-Monte Carlo.

Points are draws of (s, a, b). At each, p(b | do a, do s) and p(b | do s) are averages over the same
particles, so their errors cancel where the source has little effect.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import count

import numpy as np

from ...graphs.formula import Formula, Probability, Sum
from ...laws.sample import SampleLaw
from ...variables import Name
from .fitted import FittedPlan
from .marginal import Marginal
from .mechanisms import Levels, Scores

# A prime, so that the lattice has no short cycle. More move the bits by well under 1%.
N_PARTICLES = 251
# Points are handled this many at a time, which keeps their arrays in the processor's cache.
_PIECE = 256
# A point's own draw joins the particles with this weight, so no density can be zero.
_OWN_WEIGHT = 0.25 / N_PARTICLES
# A target with up to this many levels takes each equally often, however rare it is.
_FEW_LEVELS = 4

Gradients = dict[object, np.ndarray]


@lru_cache(maxsize=512)
def _lattice(size: int, dimension: int) -> np.ndarray:
    """One coordinate of a Kronecker sequence, spread evenly as in a Latin hypercube."""
    roots = (
        math.sqrt(n) for n in count(2) if all(n % (k * k) for k in range(2, math.isqrt(n) + 1))
    )
    steps = [1 / size, (math.sqrt(5) - 1) / 2, *(next(roots) for _ in range(dimension))]
    return (
        (np.arange(size) * steps[dimension] + dimension / 7) % 1
    ).argsort().argsort() / size + 0.5 / size


def uniforms(size: int, first: int, axis: int) -> Iterator[np.ndarray]:
    return (np.expand_dims(_lattice(size, dimension), 1 - axis) for dimension in count(first))


@dataclass
class Draw:
    """Values drawn so far, their log importance weight, and the density of those held fixed."""

    values: dict[Name, np.ndarray]
    log_weight: np.ndarray = field(default_factory=lambda: np.zeros((1, 1)))
    log_density: np.ndarray = field(default_factory=lambda: np.zeros((1, 1), np.float32))
    drawn: list[Scores] = field(default_factory=list)
    held: list[Scores] = field(default_factory=list)

    def run(
        self,
        fitted: FittedPlan,
        formula: Formula,
        source: Iterator[np.ndarray],
        held: Collection[Name] = (),
        scored: bool = True,
    ) -> Draw:
        """Draw a formula's variables in order, or for those `held` take their density."""
        if isinstance(formula, Sum):
            outside = {name: self.values[name] for name in formula.over if name in self.values}
            for factor in formula.factors:
                self.run(fitted, factor, source, set(held) - set(formula.over), scored)
            self.values |= outside
        elif isinstance(formula, Probability) and fitted.is_marginal(formula):
            rows = (marginal := fitted.marginal(formula)).rows(next(source))
            self.values |= {variable.name: variable.values[rows] for variable in marginal.inputs}
            self.log_weight = self.log_weight + marginal.log_ratios[rows]
            self.drawn += [partial(_marginal_scores, marginal, rows)] * scored
        elif isinstance(formula, Probability):
            for name in formula.outcomes:
                self.values.setdefault(name, fitted.regressions.input(name).levels[:1, None])
            for selected in fitted.chain(formula):
                mechanism = selected.mechanism
                if mechanism.name in held:
                    density, scores = mechanism.log_density(self.values, widened=True)
                    self.log_density = self.log_density + density
                    self.held.append(scores)
                    continue
                self.values[mechanism.name] = mechanism.draw(self.values, next(source))
                self.drawn += [mechanism.log_density(self.values)[1]] if scored else []
        return self


def _marginal_scores(marginal: Marginal, rows: np.ndarray, weights: np.ndarray) -> Gradients:
    features = marginal.features[rows]
    return {marginal: weights @ features[0] if len(rows) == 1 else weights * features[:, 0]}


def summed_scores(
    scores: list[Scores], weights: np.ndarray, into: Gradients | None = None
) -> Gradients:
    total: Gradients = defaultdict(float, into or {})  # type: ignore[arg-type]
    for score in scores:
        for part, gradient in score(weights).items():
            total[part] = total[part] + gradient
    return total


@dataclass(frozen=True)
class Densities:
    """log p(b | do a, do s) and log p(b | do s) at some points, and their gradients."""

    logs: np.ndarray
    gradients: tuple[Gradients, Gradients]


def densities(
    fitted: FittedPlan, points: dict[Name, np.ndarray], reference: Formula, scored: bool
) -> Densities:
    """`reference` is the formula for the source in p(b | do s)."""
    plan, n_points = fitted.plan, max(map(len, points.values()))
    varying = [v[:, 0] for v in points.values() if len(v) > 1]
    places: slice | np.ndarray = slice(None)
    if varying and all(len(np.unique(values)) < n_points / 2 for values in varying):
        # Discrete points repeat, and each distinct one is worked out once.
        _, firsts, places = np.unique(varying, True, True, axis=1)
        points = {name: v if len(v) == 1 else v[firsts] for name, v in points.items()}
        n_points = len(firsts)
    logs, pieces = np.empty((2, n_points)), []
    for start in range(0, n_points, _PIECE):
        rows = slice(start, start + _PIECE)
        values = {name: v if len(v) == 1 else v[rows] for name, v in points.items()}
        source = uniforms(N_PARTICLES, 0, axis=1)
        apart = Draw(dict(values)).run(fitted, reference, source, scored=False)
        shared = [next(source) for _ in plan.variables * 2]
        both = []
        for side, draw in enumerate([Draw(values, apart.log_weight), apart]):
            draw.run(fitted, plan.target, iter(shared), plan.query.target, scored)
            logs[side, rows], gradients = _averaged(draw, len(logs[0, rows]), scored)
            both.append(gradients)
        pieces.append(both)
    first, second = (
        {
            part: np.vstack([piece[side][part] for piece in pieces])[places]
            for part in pieces[0][side]
        }
        for side in (0, 1)
    )
    return Densities(logs[:, places], (first, second))


def _averaged(draw: Draw, n_points: int, scored: bool) -> tuple[np.ndarray, Gradients]:
    prior = np.exp(draw.log_weight).astype(np.float32)
    if draw.log_density.shape[1] == 1 and not draw.drawn:
        prior = np.ones((1, 1), np.float32)
    elif prior.shape[1] == 1:
        prior = np.ones((1, N_PARTICLES), np.float32)
    prior /= prior.sum(axis=1, keepdims=True)
    density = np.broadcast_to(draw.log_density, (n_points, draw.log_density.shape[1]))
    peak = density.max(axis=1, keepdims=True)
    posterior = np.exp(density - peak, dtype=np.float32) * prior
    total = posterior.sum(axis=1, keepdims=True, dtype=float)
    if not scored:
        return (peak + np.log(total))[:, 0], {}
    posterior /= total
    gradients = summed_scores(draw.drawn, posterior - prior, summed_scores(draw.held, posterior))
    return (peak + np.log(total))[:, 0], gradients


@dataclass(frozen=True)
class Simulation:
    """Points with their weights under the law and under independence, and those weights' gradients.

    `is_saturated` says that the particles could not resolve so strong a link.
    """

    points: dict[Name, np.ndarray]
    weights: np.ndarray
    gradients: tuple[Gradients, Gradients]
    log_outcomes: np.ndarray
    is_saturated: bool

    def law(self, states: np.ndarray | None = None) -> SampleLaw:
        states = np.zeros(len(self.log_outcomes), int) if states is None else states
        return SampleLaw(self.weights[:1], self.weights[1:], states)


def simulate(
    fitted: FittedPlan, n_points: int, scored: bool, reference: Formula | None
) -> Simulation:
    plan, source = fitted.plan, uniforms(n_points, 0, axis=0)
    query, reference = plan.query, reference or plan.source
    fitted.selections()
    for_target = [next(source)]
    setting = Draw(fixed_values(fitted))
    setting.run(fitted, plan.condition, source, scored=scored)
    setting.run(fitted, plan.source, source, scored=scored)
    other = Draw(dict(setting.values)).run(fitted, reference, source, scored=False)
    for_target += [next(source) for _ in plan.variables * 2]
    # Half of the outcomes come from each of the two laws, which bounds every weight. A tempered
    # draw of the other source stands for that share of the mixture.
    from_other = np.arange(n_points)[:, None] % 2 == 1
    from_other &= next(source) < np.exp(other.log_weight - other.log_weight.max())
    mixed = {n: np.where(from_other, other.values[n], v) for n, v in setting.values.items()}
    outcomes = Draw(mixed).run(fitted, plan.target, iter(for_target), scored=False).values
    mechanisms = [s.mechanism for s in fitted.selections() if s.mechanism.name in query.target]
    levels = (
        mechanisms[0].values if len(mechanisms) == 1 and isinstance(mechanisms[0], Levels) else ()
    )
    is_enumerated = 0 < len(levels) <= _FEW_LEVELS
    if is_enumerated:
        outcomes[mechanisms[0].name] = np.take(levels, (for_target[0] * len(levels)).astype(int))
    drawn = {name: np.broadcast_to(outcomes[name], (n_points, 1)) for name in query.target}
    found = densities(fitted, setting.values | drawn, reference, scored)

    own, others = (
        Draw(values | drawn).run(fitted, plan.target, iter(for_target), query.target, False)
        for values in (setting.values, other.values)
    )
    guards = np.array(
        [own.log_density, np.logaddexp(own.log_density, others.log_density) - math.log(2)]
    )
    guards = guards[..., 0] + math.log(_OWN_WEIGHT)
    logs = found.logs if is_enumerated else np.logaddexp(found.logs, guards)
    shares = np.log([1 - from_other.mean(), from_other.mean()])[:, None]
    proposal = 0.0 if is_enumerated else np.logaddexp(*(logs + shares))
    weights = np.exp(np.maximum(logs - proposal + setting.log_weight[:, 0], -60))
    outer = summed_scores(setting.drawn, np.ones((n_points, 1)))
    first, second = (
        {**outer, **{part: gradient + outer.get(part, 0) for part, gradient in own.items()}}
        for own in found.gradients
    )
    is_saturated = (
        not is_enumerated and np.average(guards[1] > found.logs[1], weights=weights[0]) > 0.05
    )
    return Simulation(setting.values, weights, (first, second), logs[1], bool(is_saturated))


def fixed_values(fitted: FittedPlan) -> dict[Name, np.ndarray]:
    columns = fitted.regressions.sample.columns
    return {
        name: np.full((1, 1), columns[name].number_of(state))
        for name, state in fitted.plan.query.fixed.items()
    }
