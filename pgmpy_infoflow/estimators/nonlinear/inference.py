"""The bias correction, interval and test of the information in fitted mechanisms."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ...distributions.mechanisms.selection import thinned
from ...distributions.neighbours import coordinates, local_information
from ...distributions.sample import Column
from ...graphs.formula import Probability
from ...queries import Estimate
from ...uncertainty.asymptotic import ErrorModel
from ...uncertainty.inference import LEVEL
from ...variables import Group, without
from .fitted_plan import FittedPlan, Gaps
from .significance import fitted_p_value
from .simulation import MAX_FITTED_ROWS, Observed, Values, influence, walk

_ROWS_A_TERM = 10
# The chi-squared of an effect that the choice of terms can overlook, and more for each it chose.
_OVERLOOKED, _OVERLOOKED_A_TERM = 10.0, 4.0
_MISSED_ERRORS = 4.0
_SATURATED_SHARE = 0.2
_CHECKED_ROWS = 5000
_IMITATIONS = 2


def corrected(answer: Estimate, fitted: FittedPlan, gaps: Gaps) -> Estimate:
    """The answer with its bias removed, its interval, its p-value and its notes."""
    plan, n_rows, notes = fitted.plan, fitted.sample.n_rows, []
    error, prices = _error(fitted), _prices(fitted)
    p_value = fitted_p_value(fitted, error.p_value(fitted.bits, max(prices, default=0.0)))
    bits = max(fitted.bits - error.bias, 0.0)
    low, high = error.interval(bits)
    overlooked = _OVERLOOKED * _redundancy(fitted) + _OVERLOOKED_A_TERM * len(prices)
    low, high = low - gaps.bits, high + gaps.bits + error.unit * overlooked

    missed, spread = (0.0, 0.0) if plan.tested is None else _missed(fitted, plan.tested)
    if missed > _MISSED_ERRORS * spread:
        high += 2 * (missed + spread)
        # Beside adjusted variables, what was missed can lower the flow as well as raise it.
        if set(plan.strata) == set(plan.query.condition) and p_value <= LEVEL:
            bits += missed
        else:
            low -= missed
        notes.append(
            f"Nearest neighbours find {missed:.2g} bits that the fitted mechanisms miss, so the "
            "interval is wider."
        )
    n_terms = max((len(step.mechanism.terms) for step, _ in fitted.carriers), default=0)
    if n_rows < _ROWS_A_TERM * n_terms or error.bias > max(bits, 0.01):
        notes.append(
            f"{n_rows:,} rows are too few to tell a small effect from bias, which is about "
            f"{error.bias:.2g} bits."
        )
    for side in plan.query.source, plan.query.target:
        if all(fitted.levels[name].is_discrete for name in side):
            bits, high = (min(value, fitted.resolution(side)) for value in (bits, high))
    if _is_saturated(fitted):
        high = math.inf
        notes.append("The link is close to noiseless, so the rows only bound it from below.")
    if n_rows > MAX_FITTED_ROWS:
        notes.append(f"The mechanisms and the test use {MAX_FITTED_ROWS:,} of the rows.")
    bits = float(bits)
    interval = float(min(max(low, 0.0), bits)) if p_value <= LEVEL else 0.0, float(high)
    return replace(answer, bits=bits, interval=interval, p_value=p_value, notes=tuple(notes))


def _prices(fitted: FittedPlan) -> list[float]:
    """The prices of the terms that the search added and through which the source acts."""
    return [
        term.price
        for step, parents in fitted.carriers
        for term in step.mechanism.terms
        if term.price and parents & step.mechanism.parents_in(term.product)
    ]


def _redundancy(fitted: FittedPlan) -> float:
    return max((step.mechanism.redundancy for step, _ in fitted.carriers), default=1.0)


def _error(fitted: FittedPlan) -> ErrorModel:
    points, steps, n_rows = fitted.points, fitted.intervention.steps, fitted.sample.n_rows
    amounts = (points.bits - points.bits.mean()) / len(points.bits)
    moves = influence(steps, points.draws, amounts, n_rows)
    n_terms = 0.0
    for step, parents in fitted.carriers:
        mechanism = step.mechanism
        n_used = len(mechanism.terms) // max(mechanism.n_parameters - 1, 1)
        n_rows = min(n_rows, max(min(len(mechanism.codes), len(moves)) - n_used, 1))
        if step.slot in fitted.intervention.target_slots:
            n_terms += mechanism.degrees_of_freedom(parents)
    # The influence of rows that are drawn whole already holds the error of drawing them.
    extra = 0.0 if any(isinstance(step, Observed) for step in steps) else points.error_variance
    return ErrorModel.of(fitted.bits, moves, fitted.sample.blocks, n_terms, n_rows, extra)


def _missed(fitted: FittedPlan, term: Probability) -> tuple[float, float]:
    """The bits about a term's outcomes that its mechanisms miss, and their standard error.

    Nearest neighbours measure the rows, and imitations of them drawn from the mechanisms. The
    estimator's own bias is the same in both, so it cancels.
    """
    rows = thinned(fitted.fitter.rows(term), _CHECKED_ROWS)
    sources = without(term.given, fitted.plan.strata)
    if not sources or len(rows) < _ROWS_A_TERM:
        return 0.0, 0.0
    slots = {name: fitted.fitter.slot() for name in term.given}
    steps = fitted.fitter.steps(term, slots)
    real = {slot: fitted.levels[name].codes[rows] for name, slot in slots.items()}
    given = {slots[name]: real[slots[name]] for name in term.given}
    seeds = fitted.rng.integers(2**63, size=_IMITATIONS)
    tables = [real, *(walk(steps, given, rows.shape, int(seed))[0] for seed in seeds)]

    def placed(names: Group, table: Values) -> np.ndarray:
        pairs = [(fitted.levels[name], table[slots[name]]) for name in names]
        columns = [Column(c, ()) if v.is_discrete else Column(v.scores[c]) for v, c in pairs]
        return coordinates(columns, len(rows), fitted.rng)

    source, strata = placed(sources, real), placed(fitted.plan.strata, real)
    # Rows that are close in time are alike for reasons that the imitations lack.
    redundancy = _redundancy(fitted)
    window = min(int(3 * redundancy), len(rows) // 20, 50) * fitted.sample.is_serial
    found, *imitated = (
        local_information(source, placed(term.outcomes, table), strata, theiler=window)
        for table in tables
    )
    differences = found - np.mean(imitated, axis=0)
    return float(differences.mean()), float(differences.std() * math.sqrt(redundancy / len(rows)))


def _is_saturated(fitted: FittedPlan) -> bool:
    """Whether the estimate is close to the most that the pool, or untied rows, can show."""
    n_rows, query = fitted.sample.n_rows, fitted.plan.query
    sides = ([fitted.levels[name] for name in side] for side in (query.source, query.target))
    is_fine = all(any(not levels.is_discrete for levels in side) for side in sides)
    most = min(math.log2(n_rows), *map(fitted.resolution, (query.source, query.target)))
    is_tied = 2**most < min(n_rows / 2, 1000)
    return fitted.points.self_share > _SATURATED_SHARE or (
        is_fine and not is_tied and fitted.bits > most - 3
    )
