"""Holding what the graph predicts from observed rows against experimental rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..design.counts import Cells, tally
from ..design.design import Design
from ..design.plan import Plan
from ..design.resampling import in_batches
from ..design.sample import Column, Sample, are_probabilities
from ..errors import InfoFlowError
from ..estimators import choice
from ..estimators.counting.effects import CountedEffect
from ..graphs.formula import terms, variables
from ..graphs.identification import Identified, identify
from ..inference.estimate import estimate
from ..inference.nulls import permutation_p_value
from ..laws.table import log2, normalised
from ..queries import Estimate, Options, Query
from ..systems.observations import Observations
from ..tasks import progress
from ..variables import Group, Name, describe_states, label, labels, without
from .rows import Row, shared_seed

_OBSERVED = 0
_EXPERIMENT = "the experiment"


def check_experiments(observations: Observations, options: Options) -> Iterator[tuple[str, Row]]:
    """For each experiment and each variable that it left free, the prediction and its test."""
    regimes = list(enumerate(observations.regimes))
    if not regimes or observations.regimes[_OBSERVED]:
        return
    cases = [(n, do, v) for n, do in regimes[1:] for v in without(observations.variables, do)]
    options = shared_seed(options)
    for regime, do, name in progress(cases, "experiments"):
        claim = f"{label(name)} responds to setting {labels(do)} as the observed rows predict"
        yield claim, Row.of(partial(_check, observations, regime, name, options))


def _check(observations: Observations, regime: int, name: Name, options: Options) -> Estimate:
    def rows(names: Group) -> Sample:
        data = observations.select(without(names, ()), [_OBSERVED, regime]).data
        if not isinstance(data, Sample):
            raise InfoFlowError("checking experiments needs the rows in memory")
        return data

    do = observations.regimes[regime]
    effect = identify(observations.graph, [name], do=list(do))
    sample = rows(do + variables(effect.formula))
    if all(column.is_discrete for column in sample.columns.values()):
        return _against_prediction(effect, Cells.of(sample), regime, options)

    # Without tables to compare, ask whether the experiment changed the variable's mechanism.
    graph = observations.graph.projected
    if graph.spouses[name]:
        raise InfoFlowError(f"{label(name)} has a hidden cause, so its mechanism cannot be checked")
    query = Query((_EXPERIMENT,), (name,), tuple(graph.parents[name]), causal=False)
    sample = rows(query.condition + query.target)
    switch = Column(np.asarray(sample.regime == regime, np.uint8), (False, True))
    sample = replace(sample, columns={**sample.columns, _EXPERIMENT: switch}, regime=None)
    plan, design = Plan.observational(query), Design(sample, is_textbook=False)
    found = estimate(
        choice.fit(observations.estimator, plan, design, options), plan, design, options
    )
    return replace(found, n_samples=sample.total)


def _against_prediction(
    effect: Identified, cells: Cells, regime: int, options: Options
) -> Estimate:
    """The divergence of the outcomes from the prediction, against the spread of both."""
    counted = CountedEffect(effect, cells, {}, dict.fromkeys(terms(effect.formula), (_OBSERVED,)))
    (predicted,) = counted.on(cells.counts[None])
    seen = tally(
        *cells.joint_codes(effect.do + effect.target), cells.counts * (cells.regime == regime)
    )
    seen = (
        seen.reshape(predicted.shape) * (counted.unsupported() <= options.max_unsupported)[:, None]
    )
    if not seen.any():
        raise InfoFlowError("the observed rows never show the states that the experiment set")
    totals = seen.sum(axis=-1)
    is_tested = options.n_resamples != 0 and not are_probabilities(cells.counts.sum())
    rng, size = options.generator(), max(counted.tables.size, len(cells.counts))
    expected = predicted
    if is_tested:
        # An outcome that the observed rows never showed is rare, not impossible.
        expected = counted.plausible(rng, min(200, 1_000_000 // size + 1)).mean(axis=0)

    def divergence(counts: np.ndarray) -> np.ndarray:
        surprise = log2(normalised(counts, -1)) - log2(expected)
        return (counts * surprise).sum(axis=(-2, -1)) / counts.sum(axis=(-2, -1))

    def by_chance(rng: np.random.Generator, count: int) -> np.ndarray:
        n_rows = np.ceil(totals).astype(np.int64)
        return divergence(rng.multinomial(n_rows, counted.plausible(rng, count)))

    raw = max(float(divergence(seen)), 0.0)
    worst = np.abs(normalised(seen, -1) - predicted) * np.sqrt(totals)[:, None]
    setting, outcome = np.unravel_index(worst.argmax(), worst.shape)
    codes = np.unravel_index(setting, [len(cells.states[name]) for name in effect.do])
    states = {name: cells.states[name][code] for name, code in zip(effect.do, codes, strict=True)}
    (name,) = effect.target
    note = (
        f"P({label(name)}={cells.states[name][outcome]} | do({describe_states(states)})) "
        f"is predicted as {predicted[setting, outcome]:.3f} and observed as "
        f"{seen[setting, outcome] / totals[setting]:.3f}."
    )
    n_samples = None if are_probabilities(cells.counts.sum()) else float(totals.sum())
    found = Estimate(bits=raw, raw_bits=raw, n_samples=n_samples, notes=(note,))
    if not is_tested:
        return found
    null = in_batches(by_chance, options.n_draws(), size, rng, None)
    return replace(
        found, bits=max(raw - null.mean(), 0.0), p_value=permutation_p_value(raw, null), null=null
    )
