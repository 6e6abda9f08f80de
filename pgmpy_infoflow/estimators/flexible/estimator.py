"""The default estimator for continuous and mixed columns, and for tables too sparse to count."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ...design.design import Design
from ...design.plan import Plan
from ...design.regressions import Regressions
from ...design.sample import Column, Sample
from ...errors import InfoFlowError
from ...graphs.formula import Formula, Probability, Sum
from ...laws.law import BITS_PER_NAT, Law
from ...laws.sample import PerturbedLaw
from ...queries import Query
from ...regression.continuous import looks_normal
from ...regression.least_squares import independent, regress
from ...regression.terms import standardised
from ...variables import Group, Name
from ..fit import Fit, Replicates
from ..linear import estimator as linear
from ..positivity import bounds_around, ceiling_of, overlap_gaps
from .fitted import FittedPlan
from .simulation import N_PARTICLES, Simulation, densities, simulate

NAME = "nonlinear"
# A source of which the given columns leave less than this share is replaced by its residual.
_NEARLY_DECIDED = 0.1
# A curve that shows in this many rows settles the direction, and saves a fit to all of them.
_TRIAL_ROWS = 2_000
# Two transforms of a column count as the same scale above this correlation.
_SAME_SCALE = 0.999
# Integration errs in proportion to the bits, and sampling by the root of bits over rows. So each
# (prime) number of points is enough up to a product of bits and rows.
_POINTS = {1_021: 100, 8_191: 10_000, 32_749: math.inf}
# A tilted noise triples a point's cost, and its many coefficients add to the sampling error.
_TILTED_POINTS = {8_191: 4_093, 32_749: 16_381}
# The first gives the rough size of the bits, and the second their standard error to a few percent.
_PILOT_POINTS, _ERROR_POINTS = 127, 2_039
# The particles always resolve a link of fewer bits than this.
_RESOLVED_BITS = 3
# An average over the particles tells that many sources apart at most.
_MOST_BITS = math.log2(N_PARTICLES)
_SATURATED = "The link is too strong for the rows to measure, so the interval has no upper end."


def fit(plan: Plan, design: Design, scored: bool) -> Fit:
    assert isinstance(design.data, Sample)
    sample = _with_free_source(plan, design.data) if plan.is_observational else design.data
    forward = FittedPlan.of(plan, replace(design, data=sample), len(plan.query.source))
    gaps, gap_share = overlap_gaps(plan, forward.regressions, forward.reach)
    fitted = _simpler_direction(forward, design.is_series)
    if design.within_correction is not None and fitted.has_lines_only():
        found = linear.fit(plan, design, scored)
    elif (columns := _gaussian_columns(fitted)) is not None:
        data = replace(sample, columns=columns)
        found = replace(linear.fit(plan, replace(design, data=data), scored, NAME), notes=())
    else:
        found = _copula_past_particles(fitted, plan, design, scored) or simulated(fitted, scored)
    bounds = bounds_around(float(found.law.bits()[0]), gap_share, found.ceiling)
    return replace(
        found,
        search_weight=fitted.search_weight,
        search_p_value=fitted.search_p_value,
        gaps=replace(gaps, bounds=bounds),
        flexible=forward if sample is design.data else None,
    )


def _copula_past_particles(
    fitted: FittedPlan, plan: Plan, design: Design, scored: bool
) -> Fit | None:
    """A Gaussian copula's closed form, for a link that it shows to be past the particles' range."""
    if fitted.explained() * BITS_PER_NAT < _MOST_BITS or plan.query.fixed:
        return None
    copula = linear.fit(plan, linear.ranked(design), scored, "copula")
    return copula if copula.law.bits()[0] > _MOST_BITS else None


def fit_strength(edge: FittedPlan, scored: bool) -> Fit:
    """An edge's causal strength, from a plan of its source given the target's other parents."""
    query = edge.plan.query
    parents = Probability(query.condition + query.source)
    plan = replace(edge.plan, condition=parents, source=Sum((), ()))
    return simulated(edge.asked(plan), scored, Probability(query.source))


def _with_free_source(plan: Plan, sample: Sample) -> Sample:
    """Subtracting a function of the given columns from the source changes no information."""
    columns = sample.columns
    given = [standardised(columns[n].values)[0] for n in plan.strata if not columns[n].is_discrete]
    for name in plan.query.source if given else ():
        if not columns[name].is_discrete:
            matrix = np.array(
                [np.ones(sample.n_rows), *given, standardised(columns[name].values)[0]]
            )
            gram = matrix @ matrix.T
            kept = independent(gram, range(len(given) + 1))
            slopes, left = regress(gram, kept, [len(given) + 1])
            if left.item() < _NEARLY_DECIDED * sample.n_rows:
                free = matrix[-1] - slopes[:, 0] @ matrix[kept]
                sample = sample.with_columns({name: Column(free * (free.std() > 1e-13))})
    return sample


def _simpler_direction(forward: FittedPlan, is_series: bool) -> FittedPlan:
    plan, query, regressions = forward.plan, forward.plan.query, forward.regressions
    if query.causal or plan.regimes or (is_series and plan.strata):
        return forward
    reverse = Query(query.target, query.source, query.condition, False, query.fixed)
    backward = FittedPlan(Plan.observational(reverse), regressions, balanced=False)
    if len(query.source) != len(query.target):
        return forward if len(query.source) > len(query.target) else backward
    if len(query.source) > 1:
        return forward
    # Information is symmetric, so it is fitted in the direction that explains more.
    ways = [forward, backward]
    if (n_rows := regressions.sample.n_rows) > 2 * _TRIAL_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(n_rows, _TRIAL_ROWS, replace=False))
        few = Regressions(regressions.sample.take(rows))
        with suppress(InfoFlowError):
            trials = [FittedPlan(way.plan, few, balanced=False) for way in ways]
            if not all(trial.has_lines_only() for trial in trials):
                return forward if trials[0].explained() >= trials[1].explained() else backward
    if _gaussian_columns(forward) is not None or all(way.has_lines_only() for way in ways):
        return forward
    return max(ways, key=FittedPlan.explained)


def _gaussian_columns(fitted: FittedPlan) -> dict[Name, Column] | None:
    """The columns on scales where the whole plan is linear and Gaussian, if there are such."""
    plan, regressions = fitted.plan, fitted.regressions
    outcomes = {selected.mechanism.name: selected.column for selected in fitted.selections()}
    parents = {name for term in plan.terms for name in term.given}
    columns = dict(regressions.sample.columns)
    for name in plan.variables:
        own, outcome = regressions.input(name), outcomes.get(name)
        if own.is_categorical:
            if name not in plan.query.condition or len(own.levels) > 2 and not columns[name].states:
                return None
            continue
        (line,) = own.columns("line")
        if name in outcomes:
            if (
                outcome is None
                or name in parents
                and np.corrcoef(line, outcome)[0, 1] < _SAME_SCALE
            ):
                return None
        elif name not in plan.query.condition and not looks_normal(line):
            return None
        columns[name] = Column(line if outcome is None else outcome)
    return columns


def simulated(fitted: FittedPlan, scored: bool, reference: Formula | None = None) -> Fit:
    plan, sample = fitted.plan, fitted.regressions.sample
    discrete = tuple(name for name in plan.query.condition if sample.columns[name].is_discrete)
    size = simulate(fitted, _PILOT_POINTS, False, reference).law().bits()[0] * sample.n_rows
    n_points = min(n for n, most in _POINTS.items() if not size > most)
    if any(getattr(selected.mechanism, "shape", None) for selected in fitted.selections()):
        n_points = _TILTED_POINTS.get(n_points, n_points)
    # Rare states need all the points for errors of their own.
    has_errors = n_points < 3 * _ERROR_POINTS or bool(discrete)
    found = simulate(fitted, n_points, scored and has_errors, reference)
    states, index = _states(found, discrete, sample)
    law, entropy = found.law(states), None
    if has_states := all(sample.columns[name].is_discrete for name in plan.query.target):
        entropy = -float(np.average(found.log_outcomes, weights=found.weights[0])) * BITS_PER_NAT

    def replicates() -> Replicates[Law]:
        own, centre = found, law
        if not has_errors:
            centre = (own := simulate(fitted, _ERROR_POINTS, True, reference)).law()
        replication = fitted.regressions.jackknife.replication
        moves, gradients = fitted.moves(*own.gradients)
        errors, chances = replication.errors(moves), np.exp(own.log_outcomes * has_states)
        moved = PerturbedLaw(centre, gradients, moves, errors.T @ errors, chances)
        return Replicates(centre, [(moved, replication)])

    bits = float(law.bits()[0])
    is_saturated = found.is_saturated and bits > _RESOLVED_BITS
    return Fit(
        NAME,
        law,
        replicates,
        open_range=(lambda: (bits, math.inf)) if is_saturated else None,
        ceiling=ceiling_of(plan, sample),
        entropy=entropy,
        states=(lambda: index) if discrete or not plan.query.condition else None,
        local_bits=partial(_local_bits, fitted),
        model=fitted,
        notes=(_SATURATED,) * is_saturated,
    )


def _states(found: Simulation, names: Group, sample: Sample) -> tuple[np.ndarray, pd.Index]:
    """Each point's discrete state of the condition, and the labels of those states."""
    n_points = found.weights.shape[1]
    if not names:
        return np.zeros(n_points, int), pd.Index(["all"])
    values = np.hstack([np.broadcast_to(found.points[name], (n_points, 1)) for name in names])
    seen, codes = np.unique(values, axis=0, return_inverse=True)
    levels = [[*map(sample.columns[n].state_of, own)] for n, own in zip(names, seen.T, strict=True)]
    index = pd.MultiIndex.from_arrays(levels, names=names)
    return codes.ravel(), index if len(names) > 1 else index.get_level_values(0)


def _local_bits(fitted: FittedPlan) -> np.ndarray:
    query, columns = fitted.plan.query, fitted.regressions.sample.columns
    rows = {name: columns[name].numbers[:, None] for name in query.variables}
    with_source, without = densities(fitted, rows, fitted.plan.source, scored=False).logs
    bits = (with_source - without) * BITS_PER_NAT
    for name, state in query.fixed.items():
        if columns[name].is_discrete:
            bits[rows[name][:, 0] != columns[name].number_of(state)] = np.nan
    return bits
