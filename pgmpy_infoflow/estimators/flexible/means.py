"""The target's mean under set values of the source, by regression and the g-formula.

With a discrete source the regression is weighted by inverse propensities, so that it is enough for
either it or the propensity model to be right.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from ...design.plan import Plan
from ...graphs.formula import Formula, Probability, Sum, terms
from ...regression.continuous import fit_mean
from ...regression.discrete import fit_levels
from ...regression.model import Model
from ...regression.terms import Term, standardised
from ...variables import without
from ..fit import MeanFit, Replicates, Settings
from ..positivity import overlap_gaps
from .fitted import FittedPlan
from .simulation import Draw, Gradients, fixed_values, summed_scores, uniforms

# Draws are a whole multiple of the rows, so that unweighted rows count exactly alike.
_FEWEST_DRAWS, _MOST_DRAWS = 4_000, 100_000
# At this many rows each, squares widen an interval by about half a percent.
_ROWS_A_SQUARE = 100


def fit_means(flow: FittedPlan, settings: Settings) -> MeanFit:
    """This shares the propensity models of the `flow`, and nothing else that it has fitted."""
    plan, regressions, fitted = flow.plan, flow.regressions, flow.afresh()
    gaps, _ = overlap_gaps(plan, regressions, flow.reach)
    sample, query, (target,) = regressions.sample, plan.query, plan.query.target
    term = next(term for term in terms(plan.target) if target in term.outcomes)
    earlier = term.outcomes[: term.outcomes.index(target)]
    problem, own = fitted.problem(term, target, term.given + earlier), regressions.input(target)
    needed = problem.terms + [
        ((regressions.input(name), "levels"),)
        for name in query.source
        if name in term.given and sample.columns[name].is_discrete
    ]
    # A faint curve escapes the search and still biases a mean, so ample rows pay for squares.
    smooth = [regressions.input(name) for name in without(term.given, query.source)]
    squares: list[Term] = [((v, "square"),) for v in smooth if not v.is_categorical]
    if _ROWS_A_SQUARE * len(squares) <= sample.n_rows:
        needed += squares
    if is_risk := len(own.levels) == 2:
        codes = np.searchsorted(own.levels, own.values)
        model = fit_levels(codes, problem.weights, needed, problem.search, ordered=False)
        # The model's predictor is for the rarer level.
        rare = int(np.bincount(codes, problem.weights).argmax() == 0)
        centre, scale = own.levels[1 - rare], own.levels[rare] - own.levels[1 - rare]
        offset = float(model.family.base[rare] - model.family.base[1 - rare])  # type: ignore[attr-defined]
    else:
        outcome, centre, scale = standardised(own.values)
        model = fit_mean(outcome, problem.weights, needed, problem.search)
    fitted.factors[model] = problem.factors

    n_draws = min(sample.n_rows * math.ceil(_FEWEST_DRAWS / sample.n_rows), _MOST_DRAWS)
    means, gradients, variances = [], [], []
    for setting in settings:
        values = dict(zip(query.source, setting[:, None, None], strict=True))
        draw, source = Draw(fixed_values(fitted) | values), uniforms(n_draws, 0, axis=0)
        draw.run(fitted, plan.condition, source)
        _run_up_to(draw, fitted, plan.target, term, source)
        prediction = model.at(draw.values)
        predicted, slope = np.broadcast_to(prediction.predictors[0], (n_draws, 1)), np.ones((1, 1))
        if is_risk:
            predicted = 1 / (1 + np.exp(-np.clip(predicted + offset, -50, 50)))
            slope = predicted * (1 - predicted)
        weights = np.broadcast_to(np.exp(draw.log_weight), (n_draws, 1))
        weights = weights / weights.sum()
        means.append(float((weights * predicted).sum()))
        variances.append(float((weights * (predicted - means[-1]) ** 2).sum()))
        direct: Gradients = {model: prediction.gradient([slope], weights)}
        gradients.append(summed_scores(draw.drawn, weights * (predicted - means[-1]), direct))
    found = centre + scale * np.array(means)

    def replicates() -> Replicates[np.ndarray]:
        totals = {part: np.array([g[part].sum(axis=0) for g in gradients]) for part in gradients[0]}
        moves, (slopes,) = fitted.moves(totals)
        batch = found + scale * moves @ slopes.T
        return Replicates(found[None], [(batch, regressions.jackknife.replication)])

    noise = np.average(model.scores[0] ** 2, weights=problem.weights)
    spread = scale * math.sqrt(np.mean(variances) + noise)
    return MeanFit(found, replicates, gaps, spread if _is_linear(model, plan) else None)


def _run_up_to(
    draw: Draw,
    fitted: FittedPlan,
    formula: Formula,
    last: Probability,
    source: Iterator[np.ndarray],
) -> None:
    """Draw all that comes before the target, which is the last outcome of the `last` term."""
    if formula == last:
        earlier = Probability(last.outcomes[:-1], last.given, last.under)
        if earlier.outcomes:
            draw.run(fitted, earlier, source)
    elif isinstance(formula, Sum):
        for factor in formula.factors:
            if last in terms(factor):
                return _run_up_to(draw, fitted, factor, last, source)
            draw.run(fitted, factor, source)
    return None


def _is_linear(model: Model, plan: Plan) -> bool:
    """Whether no term bends a source or multiplies two."""
    shapes = (
        [s for own, s in term for v in own.reads if v.name in plan.query.source]
        for term in model.terms[0]
    )
    return all(own in ([], ["line"], ["levels"]) for own in shapes)
