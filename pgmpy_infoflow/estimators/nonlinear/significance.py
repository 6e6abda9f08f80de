"""The test of "no information" for a plan with fitted mechanisms."""

from __future__ import annotations

import math

import numpy as np

from ...distributions.mechanisms.mechanism import Mechanism
from ...distributions.mechanisms.selection import thinned
from ...graphs.formula import Probability
from ...uncertainty.asymptotic import variance_of_sum
from ...uncertainty.resampling import USUAL_RESAMPLES
from ...uncertainty.residuals import residual_p_value
from ...variables import Group, Name, without
from .fitted_plan import FittedPlan
from .simulation import MAX_FITTED_ROWS

# The held-out test gets this share of the error rate, so it adds next to nothing to it.
_HELD_OUT_SHARE = 1e-3
_IMITATIONS = 16


def fitted_p_value(fitted: FittedPlan, wald: float) -> float:
    """`wald`, the p-value of the estimate's distance from zero, serves if no term can be tested."""
    term, query, blocks = fitted.plan.tested, fitted.plan.query, fitted.sample.blocks
    if term is None:
        return wald
    rows = thinned(fitted.rows_at_fixed_states(term), MAX_FITTED_ROWS)
    strata = fitted.plan.strata
    sources = without(term.given, strata)
    if not sources or len(rows) < 2:
        return 1.0
    if blocks is not None:
        blocks = np.unique(np.searchsorted(rows, blocks) % len(rows))
    left, right = (fitted.chain(side, strata, rows) for side in (sources, term.outcomes))
    n_resamples = fitted.options.n_resamples or USUAL_RESAMPLES
    p_value = residual_p_value(left, right, blocks, n_resamples, fitted.rng)
    if p_value > 0.01 and wald < _HELD_OUT_SHARE:
        held_out = _held_out_p_value(fitted, term, sources, rows) / _HELD_OUT_SHARE
        p_value = min(p_value, max(held_out, 1 / (n_resamples + 1)))
    # No rows can be picked out for a fixed measurement, and dependence elsewhere does not count.
    is_exact = all(fitted.sample.columns[name].is_discrete for name in query.fixed)
    return p_value if is_exact else max(p_value, wald)


def _held_out_p_value(
    fitted: FittedPlan, term: Probability, sources: Group, rows: np.ndarray
) -> float:
    """A test for effects too intricate for the residual test's fixed functions.

    Mechanisms fitted to half of the rows score the others, and imitations of their source and
    target drawn from the strata alone. The double difference has mean zero under the null
    hypothesis if either imitation is faithful.
    """
    strata, is_serial = fitted.plan.strata, fitted.sample.is_serial
    learnt, kept = np.array_split(rows if is_serial else fitted.rng.permutation(rows), 2)
    real = {name: levels.codes[kept] for name, levels in fitted.levels.items()}
    judges = fitted.chain(term.outcomes, term.given, learnt)

    def parameters(
        mechanism: Mechanism, parents: Group, codes: dict[Name, np.ndarray]
    ) -> list[np.ndarray]:
        return mechanism.parameters([codes[name] for name in fitted.fitter.ordered(parents)])

    def imitated(names: Group) -> dict[Name, np.ndarray]:
        drawn: dict[Name, np.ndarray] = {}
        for name, mechanism in zip(names, fitted.chain(names, strata, rows), strict=True):
            at = parameters(mechanism, (*strata, *drawn), real | drawn)
            drawn[name] = mechanism.family.draw(at, fitted.rng.random((2, _IMITATIONS, len(kept))))
        return drawn

    def score(codes: dict[Name, np.ndarray]) -> np.ndarray:
        total = np.zeros((_IMITATIONS, len(kept)))
        for done, (name, judge) in enumerate(zip(term.outcomes, judges, strict=True)):
            at = parameters(judge, term.given + term.outcomes[:done], codes)
            total += np.log(judge.family.probability(at, codes[name]))
        return total.mean(axis=0)

    a, b = imitated(sources), imitated(term.outcomes)
    gains = score(real) - score(real | a) - score(real | b) + score(real | a | b)
    blocks = np.arange(0, len(kept), math.isqrt(len(kept))) if is_serial else None
    spread = math.sqrt(variance_of_sum(gains - gains.mean(), blocks))
    return math.erfc(gains.sum() / (spread + 1e-9) / math.sqrt(2)) / 2
