"""Causes that a pooled series hides: trends, trials' offsets, and a time course that trials share.

Each makes the source look informative about the target with no link between them, and no
reshuffling reveals it. A linear model with and without the cause shows how much it accounts for.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..distributions.moments import Design
from ..distributions.sample import Sample
from ..queries import Estimate
from ..uncertainty.inference import LEVEL
from .plan import Plan

_MOST_ROWS = 100_000
_MOST_COLUMNS = 200
_SIGN_LEVEL = 0.01
_STRETCHES = 10
_LEAST_HARMLESS_SHARE = 0.7
# A series wanders if n (1 - autocorrelation) is below this: Dickey and Fuller's 1% value.
_WANDERING = 29


@dataclass(frozen=True)
class _Fit:
    """The regression of the target on the source, with other columns and group means removed."""

    source: np.ndarray
    slopes: np.ndarray
    residuals: np.ndarray
    p_value: float

    @classmethod
    def of(
        cls,
        target: np.ndarray,
        source: np.ndarray,
        others: np.ndarray,
        groups: np.ndarray | None = None,
    ) -> _Fit:
        n_groups = 0 if groups is None else int(groups.max())
        if groups is not None:
            target, source, others = (x - _group_means(x, groups) for x in (target, source, others))
        target, source = (x - _slopes(x, others) @ others for x in (target, source))
        slopes = _slopes(target, source)
        residuals = target - slopes @ source
        freedom = target.shape[1] - len(others) - len(source) - n_groups
        return cls(source, slopes, residuals, _p_value(target, residuals, len(source), freedom))


def allowing_for_slow_causes(
    found: Estimate, plan: Plan, sample: Sample, trials: np.ndarray, steps: np.ndarray
) -> Estimate:
    """The estimate less the part that a slow cause explains. Each row has a trial and a step."""
    widths = [len(column.states or "1") for column in sample.columns.values()]
    if sum(widths) > _MOST_COLUMNS or not math.isfinite(found.bits):
        return found
    # Whole trials keep their offsets and time course; one long run keeps its trend by thinning.
    many = trials[min(_MOST_ROWS, len(trials) - 1)] >= 20
    rows = slice(_MOST_ROWS) if many else slice(None, None, len(trials) // _MOST_ROWS + 1)
    design = Design.of(sample)
    now, before = (design.matrix(sample.take(s).take(rows)) for s in (slice(1, None), slice(-1)))
    groups = (plan.query.target, plan.query.source, plan.strata)
    target, source, strata = ([p for name in g for p in design.positions[name]] for g in groups)
    columns = now[target], now[source], now[[0, *strata]]
    pooled = _Fit.of(*columns)
    if pooled.p_value > LEVEL:
        return found

    place = trials[1:][rows], steps[1:][rows]
    for cause, adjusted, is_evident in _causes(
        pooled, columns, before[target], before[source], *place
    ):
        left, whole = (((fit.slopes @ pooled.source) ** 2).sum() for fit in (adjusted, pooled))
        share = min(left / whole, 1.0)
        if adjusted.p_value > LEVEL or (is_evident and share < _LEAST_HARMLESS_SHARE):
            return _reduced(found, share, adjusted.p_value, cause)
    return found


def _causes(
    pooled: _Fit,
    columns: tuple[np.ndarray, np.ndarray, np.ndarray],
    target_before: np.ndarray,
    source_before: np.ndarray,
    trials: np.ndarray,
    steps: np.ndarray,
) -> Iterator[tuple[str, _Fit, bool]]:
    """Each cause that there are signs of, the fit that allows for it, and whether it is evident."""
    target, source, others = columns
    residuals, n_rows = pooled.residuals, len(trials)
    n_fitted = len(others) + len(source)

    def differ_between(labels: np.ndarray) -> bool:
        groups = np.unique(labels, return_inverse=True)[1]
        n_groups = int(groups.max())
        if not 0 < n_groups < n_rows / 2:
            return False
        within = residuals - _group_means(residuals, groups)
        return _p_value(residuals, within, n_groups, n_rows - n_groups - n_fitted) < _SIGN_LEVEL

    if trials[-1] > trials[0]:
        by_trial, by_step = (np.unique(x, return_inverse=True)[1] for x in (trials, steps))
        if differ_between(trials):
            yield "offsets that differ by trial", _Fit.of(*columns, by_trial), True
        # With few trials, a smooth time course shows only in stretches of steps.
        if differ_between(steps) or differ_between(_STRETCHES * by_step // (by_step.max() + 1)):
            yield "a time course that the trials share", _Fit.of(*columns, by_step), True

    trend = ((steps - steps.mean()) / max(steps.std(), 1))[None]
    if _Fit.of(target, trend, np.vstack([others, source])).p_value < _SIGN_LEVEL:
        yield "a trend", _Fit.of(target, source, np.vstack([others, trend])), True
    if _wanders(target, target_before) and _wanders(source, source_before):
        # Toda and Yamamoto: one untested lag more of the source makes the test valid.
        untested = np.vstack([others, trend, source_before[-1:]])
        yield "series that wander", _Fit.of(target, source, untested), False


def _wanders(now: np.ndarray, before: np.ndarray) -> bool:
    return bool((((now - before) ** 2).sum(axis=1) < 2 * _WANDERING * now.var(axis=1)).any())


def _reduced(found: Estimate, share: float, p_value: float, cause: str) -> Estimate:
    def scaled(bits: float) -> float:
        return math.log2(1 + share * (4**bits - 1)) / 2

    assert found.interval is not None
    low, high = found.interval
    note = (
        f"By a linear model, {1 - share:.0%} of the apparent signal comes from {cause}, so the "
        "estimate and the test allow for that. Remove it from the series for a sharper answer."
    )
    return replace(
        found,
        bits=scaled(found.bits),
        interval=(scaled(low) * share if p_value <= LEVEL else 0.0, high),
        p_value=max(found.p_value or 0.0, p_value),
        notes=(*found.notes, note),
    )


def _slopes(outcomes: np.ndarray, predictors: np.ndarray) -> np.ndarray:
    return (
        outcomes @ predictors.T @ np.linalg.pinv(predictors @ predictors.T, 1e-12, hermitian=True)
    )


def _group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(groups, row) / np.bincount(groups) for row in values])[:, groups]


def _p_value(before: np.ndarray, after: np.ndarray, n_tested: int, freedom: int) -> float:
    """The F test that the residuals shrank, with Bonferroni's correction over the outcomes."""
    from scipy.special import fdtrc

    if freedom < 1:
        return 1.0
    total, left = ((values**2).sum(axis=1) + 1e-9 for values in (before, after))
    statistic = np.maximum(total / left - 1, 0.0) * freedom / n_tested
    return min(float(fdtrc(n_tested, freedom, statistic).min()) * len(before), 1.0)
