"""A fitted plan with a discrete source as tables, which can be read under any policy."""

from __future__ import annotations

import math
from functools import partial
from itertools import product

import numpy as np

from ...design.design import Design
from ...design.plan import Plan
from ...design.regressions import Regressions
from ...errors import InfoFlowError, PositivityError, TooLargeError
from ...laws.law import Law
from ...laws.table import TableLaw, normalised
from ...variables import Group, Name, label, labels
from ..fit import Fit, Replicates
from ..positivity import ceiling_of, overlap_gaps
from .estimator import NAME
from .fitted import FittedPlan
from .mechanisms import Continuous
from .simulation import Draw, Gradients, densities, fixed_values, summed_scores, uniforms

# A continuous target is read at this many of its quantiles, which gives the bits to about 1%.
_GRID = 128
# A prime number of draws that places those quantiles, and the source's probabilities, to 0.1%.
_DRAWS = 8_191
# Each cell takes an average over particles, and these take a few seconds.
_MOST_CELLS = 40_000

Values = dict[Name, np.ndarray]


def fit_channel(plan: Plan, design: Design) -> Fit:
    fitted, query = FittedPlan.of(plan, design), plan.query
    regressions, sample = fitted.regressions, fitted.regressions.sample
    gaps, _ = overlap_gaps(plan, regressions, fitted.reach)
    mechanisms = [selected.mechanism for selected in fitted.selections()]
    smooth = [m.name for m in mechanisms if isinstance(m, Continuous) and m.name in query.target]
    if len(smooth) > 1:
        raise InfoFlowError(f"this takes one continuous target, not {labels(smooth)}. Set bins.")
    states = {name: sample.columns[name].states or () for name in query.averaged + query.source}
    levels = {name: _numbers(name, regressions) for name in states} | {
        name: np.arange(_GRID) if name in smooth else regressions.input(name).levels
        for name in query.target
    }
    groups = (query.averaged, query.source, query.target)
    shape = tuple(math.prod(len(levels[name]) for name in group) for group in groups)
    if math.prod(shape) > _MOST_CELLS:
        raise TooLargeError(
            f"the fitted table of {labels(levels)} has {math.prod(shape):,} cells, and the limit "
            f"is {_MOST_CELLS:,}. Use fewer variables or states."
        )
    cells = dict(zip(levels, np.array([*product(*levels.values())]).T[..., None], strict=True))
    for name in smooth:
        cells[name] = _quantiles(fitted, cells, name, shape)
    found = densities(fitted, fixed_values(fitted) | cells, plan.source, scored=True)
    target = np.exp(found.logs[0]).reshape(shape) + 1e-100
    if smooth:
        # The quantiles are those of the rows' mean, so each stands for an equal share of it.
        grid = target.reshape(*shape[:2], *(len(levels[name]) for name in query.target))
        others = [2 + axis for axis, name in enumerate(query.target) if name not in smooth]
        target = normalised(grid, (1, *others)).reshape(shape)
    settings, gradients = _settings(fitted, levels, query.averaged + query.source)
    policy = plan.policy.table(query, states) if plan.policy else None

    def law(setting_factors: np.ndarray, target_factors: np.ndarray) -> TableLaw:
        pairs = (settings * setting_factors).reshape(-1, *shape[:2])
        source = normalised(pairs, -1) if policy is None else np.broadcast_to(policy, pairs.shape)
        channel = normalised((target.ravel() * target_factors).reshape(-1, *shape), -1)
        return TableLaw(normalised(pairs.sum(axis=-1), -1), source, channel)

    centre = law(np.ones(1), np.ones(1))

    def replicates() -> Replicates[Law]:
        moved = law(*map(partial(_factors, fitted), (gradients, found.gradients[0])))
        return Replicates(centre, [(moved, regressions.jackknife.replication)])

    return Fit(
        NAME,
        centre,
        replicates,
        search_weight=fitted.search_weight,
        gaps=gaps,
        ceiling=ceiling_of(plan, sample),
        entropy=None if smooth else float(centre.target_entropy()[0]),
    )


def _numbers(name: Name, regressions: Regressions) -> np.ndarray:
    column = regressions.sample.columns[name]
    numbers = np.array([column.number_of(state) for state in column.states or ()])
    if len(numbers) > len(regressions.input(name).levels):
        raise PositivityError(f"some states of {label(name)} occur in no row")
    return numbers


def _quantiles(fitted: FittedPlan, cells: Values, name: Name, shape: tuple[int, ...]) -> np.ndarray:
    """For each cell, its quantile of the target under a uniform source in its state."""
    plan, (n_states, n_sources, n_outcomes) = fitted.plan, shape
    grids = []
    for state in range(n_states):
        source = uniforms(_DRAWS, 0, axis=0)
        rows = (state * n_sources + (next(source)[:, 0] * n_sources).astype(int)) * n_outcomes
        values = fixed_values(fitted) | {n: own[rows] for n, own in cells.items()}
        draw = Draw(values).run(fitted, plan.target, source, scored=False)
        drawn, weights = np.broadcast_arrays(draw.values[name], np.exp(draw.log_weight))
        shares = (np.arange(_GRID) + 0.5) / _GRID
        grids.append(np.quantile(drawn, shares, weights=weights, method="inverted_cdf"))
    return np.take_along_axis(
        np.array(grids), cells[name].astype(int).reshape(n_states, -1), 1
    ).reshape(-1, 1)


def _settings(fitted: FittedPlan, levels: Values, names: Group) -> tuple[np.ndarray, Gradients]:
    """p(s) p(a | do s) up to a constant, and the gradients of its logarithm."""
    draw, source = Draw(fixed_values(fitted)), uniforms(_DRAWS, 0, axis=0)
    draw.run(fitted, fitted.plan.condition, source).run(fitted, fitted.plan.source, source)
    codes, size = np.zeros(_DRAWS, int), 1
    for name in names:
        codes = codes * len(levels[name]) + np.abs(draw.values[name] - levels[name]).argmin(axis=1)
        size *= len(levels[name])
    weights = np.broadcast_to(np.exp(draw.log_weight), (_DRAWS, 1))
    totals = np.bincount(codes, weights[:, 0], size)
    gradients: Gradients = {}
    for part, scores in summed_scores(draw.drawn, weights / totals[codes, None]).items():
        gradients[part] = np.zeros((size, scores.shape[1]))
        np.add.at(gradients[part], codes, scores)
    return totals, gradients


def _factors(fitted: FittedPlan, gradients: Gradients) -> np.ndarray:
    """What each replicate multiplies each probability by."""
    if not gradients:
        return np.ones((fitted.regressions.jackknife.n_groups, 1))
    moves, (slopes,) = fitted.moves(gradients)
    return np.exp(np.clip(moves @ slopes.T, -1, 1))
