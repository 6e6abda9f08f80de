"""The estimator for linear relations: regressions, resampled through their moments."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...laws.table import entropy
from ...laws.gaussian import (
    Kernel,
    block,
    independent_positions,
    signal_bits,
    whitening,
)
from ...design.moments import MOST_UNITS, Moments
from ...distributions.ranks import normal_scores, scores_of_ranks
from ...design.sample import Column, Sample
from ...queries import Estimate, Options
from ...uncertainty.inference import LEVEL, infer
from ...uncertainty.resampling import (
    LONGEST_SHIFTED,
    bootstrap_weights,
    circular_shifts,
    in_batches,
    resample_count,
)
from ...variables import labels, require_state
from ..nulls import TOO_FEW_ROWS, can_shift, is_swamped, null_hypothesis
from ...design.plan import Plan
from .model import Fits, LinearModel

if TYPE_CHECKING:
    import pandas as pd

_COARSE_RANKS = 10
_FEW_VALUES = 12


def estimate(
    plan: Plan, data: Sample | Moments, options: Options, *, ranked: bool = False
) -> Estimate:
    """The linear estimate; with `ranked`, of the columns' normal scores."""
    if ranked and isinstance(data, Sample):
        data = normal_scores(data)
    sample = data if isinstance(data, Sample) else None
    n_units = 1 if options.n_resamples == 0 else MOST_UNITS
    flow = _LinearFlow(plan, Moments.of(data, n_units) if isinstance(data, Sample) else data)
    raw = float(flow.bits(flow.model.fits)[0])
    found = Estimate(
        bits=raw,
        raw_bits=raw,
        estimator="copula" if ranked else "gaussian",
        local_values=None if sample is None else partial(flow.local_values, sample),
    )
    if raw == np.inf:
        exact = f"{labels(plan.query.target)} is an exact linear function of the other columns."
        found = replace(found, notes=(exact,))
    elif options.n_resamples != 0 and not data.is_distribution:
        found = _with_uncertainty(found, flow, sample, options)
    if plan.query.fixed:
        note = "A linear model gives the same answer at every fixed state."
        found = replace(found, notes=(*found.notes, note))
    return found if sample is None else _within_ceiling(found, plan, sample)


class _LinearFlow:
    def __init__(self, plan: Plan, moments: Moments) -> None:
        self.plan, query = plan, plan.query
        imposed = () if plan.is_observational else query.condition + query.source
        self.model = LinearModel(moments, plan.terms, imposed, plan.regimes)
        self.sources = self.model.positions(query.source)

    def kernels(self, fits: Fits) -> tuple[Kernel, Kernel]:
        query, evaluate = self.plan.query, self.model.evaluate
        return (
            evaluate(self.plan.source, fits, query.source),
            evaluate(self.plan.target, fits, query.target),
        )

    def bits(self, fits: Fits) -> np.ndarray:
        source, target = self.kernels(fits)
        return signal_bits(source.covariance, target.slopes_on(self.sources), target.covariance)

    def bootstrap(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Each resample's estimate, and the information in its error."""
        model = self.model
        n_fitted = max(map(len, model.regressors.values()))
        # The fit takes up its share of each unit's spread, however many rows the unit has.
        n_fitted = math.ceil(n_fitted * model.moments.sizes.sum() / model.moments.total)
        weights = bootstrap_weights(rng, count, model.moments.sizes, n_fitted)
        return self._replicates_and_noise(model.fit(model.resampled(weights)))

    def reranked(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """The same for new rows from the fitted Gaussian, seen only through their ranks."""
        products = self.model.moments.products.sum(axis=0)
        n_rows = round(products[0, 0])
        variances, directions = np.linalg.eigh(products[1:, 1:] / n_rows)
        rows = rng.standard_normal((count, len(variances), n_rows))
        ranks = (directions * np.sqrt(np.maximum(variances, 0)) @ rows).argsort().argsort()
        scores = scores_of_ranks(np.ones(n_rows))[ranks]
        redrawn = np.tile(products, (count, 1, 1))
        redrawn[:, 1:, 1:] = scores @ scores.mT / scores.var()
        return self._replicates_and_noise(self.model.fit(dict.fromkeys(self.model.terms, redrawn)))

    def _replicates_and_noise(self, fits: Fits) -> np.ndarray:
        source, target = self.kernels(fits)
        slopes = target.slopes_on(self.sources)
        errors = slopes - self.kernels(self.model.fits)[1].slopes_on(self.sources)
        return signal_bits(source.covariance, np.stack([slopes, errors]), target.covariance)

    def rotated(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """The estimate when the source's residuals point in a random direction: the exact null
        for normal errors, drawn without touching the rows."""
        term, model = self.plan.tested, self.model
        assert term is not None
        (products,), strata = model.products[term], model.positions(self.plan.strata)
        strata = independent_positions(products, [0, *strata])
        sources, targets = (
            independent_positions(products, strata + positions)[len(strata) :]
            for positions in (self.sources, model.positions(term.outcomes))
        )
        if not sources or not targets:
            return np.zeros(count)
        total, size = products[0, 0], len(targets)
        fit = Kernel.fitted(products[None], sources + targets, strata)
        residual = fit.covariance[0] * total
        source_root = np.linalg.cholesky(residual[:-size, :-size])
        target_root = np.linalg.cholesky(residual[-size:, -size:])
        along = rng.standard_normal((count, size, len(sources)))
        across = np.tril(rng.standard_normal((count, size, size)), -1)
        freedom = total - len(strata) - len(sources) - np.arange(size)
        across += np.eye(size) * np.sqrt(rng.chisquare(freedom, (count, 1, size)))
        cosines = np.linalg.solve(np.linalg.cholesky(along @ along.mT + across @ across.mT), along)
        change = target_root @ cosines @ source_root.T - residual[-size:, :-size]
        return self._retested(targets, sources, block(products, targets, sources) + change)

    def shifted(self, sample: Sample, shifts: np.ndarray) -> np.ndarray:
        """The estimate after moving the source along the rows by each shift."""
        matrix = self.model.moments.design.matrix(sample)
        others = [position for position in range(len(matrix)) if position not in self.sources]
        still, twice = matrix[others], np.tile(matrix[self.sources], 2)
        cross = np.array([still @ twice[:, s : s + sample.n_rows].T for s in shifts])
        pieces = np.array_split(
            cross, min(math.ceil(len(cross) * len(matrix) ** 2 / 1e6), len(cross))
        )
        return np.concatenate([self._retested(others, self.sources, piece) for piece in pieces])

    def _retested(self, rows: list[int], columns: list[int], cross: np.ndarray) -> np.ndarray:
        term, model = self.plan.tested, self.model
        assert term is not None
        products = np.repeat(model.products[term], len(cross), axis=0)
        down, along = np.ix_(rows, columns)
        products[:, down, along] = products[:, along, down] = cross
        refitted = model.terms if self.plan.is_observational else (term,)
        return self.bits(model.fits | model.fit(dict.fromkeys(refitted, products)))

    def local_values(self, sample: Sample) -> pd.Series:
        import pandas as pd

        matrix = self.model.moments.design.matrix(sample)
        source, target = self.kernels(self.model.fits)
        slopes = target.slopes_on(self.sources)[0]
        surprise = matrix[target.outcomes] - target.slopes[0] @ matrix[target.given]
        signal = slopes @ (matrix[source.outcomes] - source.slopes[0] @ matrix[source.given])
        spread = target.covariance[0] + slopes @ source.covariance[0] @ slopes.T
        without_source = ((whitening(spread).T @ (surprise + signal)) ** 2).sum(axis=0)
        with_source = ((whitening(target.covariance[0]).T @ surprise) ** 2).sum(axis=0)
        nats = (without_source - with_source) / 2
        return pd.Series(self.bits(self.model.fits)[0] + nats / math.log(2), name="bits")


def _with_uncertainty(
    found: Estimate, flow: _LinearFlow, sample: Sample | None, options: Options
) -> Estimate:
    plan, rng = flow.plan, options.generator()
    size = flow.model.moments.products[0].size
    count = resample_count(options, size)
    draws = partial(
        in_batches, count=count, numbers_per_draw=size + MOST_UNITS, rng=rng, n_jobs=options.n_jobs
    )
    replicates, noise = _finite(draws(flow.bootstrap))
    # The bootstrap null needs a large sample; the rotations need normal errors instead.
    nulls = [noise]
    if plan.tested is not None:
        nulls.append(_finite(draws(flow.rotated)))
    if sample is not None and can_shift(plan, sample):
        nulls.append(_finite(flow.shifted(sample, circular_shifts(rng, count, sample.n_rows))))
    blur = 0.0
    if found.estimator == "copula" and sample is not None and _ranks_are_coarse(flow, sample):
        numbers = sample.n_rows * len(sample.columns)
        ranked, rank_noise = _finite(in_batches(flow.reranked, count, numbers, rng, options.n_jobs))
        nulls.append(rank_noise)
        blur = max(found.raw_bits - float(np.quantile(ranked, LEVEL / 2)), 0.0)
    inferred = infer(found.raw_bits, replicates, noise, nulls, replicates)
    method = None if plan.tested is None else "a linear model"
    return replace(
        found,
        bits=inferred.bits,
        # The fit is itself blurred by the ranks, so redrawing from it shows only part of the loss.
        interval=(inferred.low, max(inferred.high, found.raw_bits + 3 * blur)),
        p_value=inferred.p_value,
        null=inferred.null,
        null_hypothesis=null_hypothesis(plan, sample, method),
        notes=(TOO_FEW_ROWS,) if is_swamped(found.raw_bits, inferred.null) else (),
    )


def _ranks_are_coarse(flow: _LinearFlow, sample: Sample) -> bool:
    """Whether some columns follow each other almost as closely as their ranks can show."""
    if sample.weights is not None or any(c.is_discrete for c in sample.columns.values()):
        return False
    spread = np.linalg.eigvalsh(flow.model.moments.products.sum(axis=0)[1:, 1:])[0]
    return bool(0 < spread < _COARSE_RANKS and sample.n_rows <= LONGEST_SHIFTED)


def _finite(bits: np.ndarray) -> np.ndarray:
    """A resample of a nearly exact fit can be exact; it counts as the most that floats can show."""
    return np.nan_to_num(bits, posinf=22.0)


def _within_ceiling(found: Estimate, plan: Plan, sample: Sample) -> Estimate:
    """Cap the estimate at what discrete variables can hold, which a Gaussian fit can exceed."""
    query = plan.query
    for name, state in query.fixed.items():
        if (states := sample.columns[name].states) is not None:
            require_state(name, state, states)
    # Unless something is imposed, the source keeps its observed distribution.
    observed = {*query.source} if not query.causal or not query.condition else set()
    ceiling = min(
        sum(_capacity(sample.columns[name], sample.weights, name in observed) for name in group)
        for group in (query.source, query.target)
    )
    if ceiling == math.inf:
        return found
    note = "A linear model treats discrete states as Gaussian, so the bits are approximate."
    interval = found.interval and (min(found.interval[0], ceiling), found.interval[1])
    return replace(
        found, bits=min(found.bits, ceiling), interval=interval, notes=(*found.notes, note)
    )


def _capacity(column: Column, weights: np.ndarray | None, as_observed: bool) -> float:
    if not column.is_discrete and len(np.unique(column.values[:1000])) > _FEW_VALUES:
        return math.inf
    counts = np.bincount(np.unique(column.values, return_inverse=True)[1], weights)
    if not column.is_discrete and (len(counts) > _FEW_VALUES or 3 * len(counts) > counts.sum()):
        return math.inf
    return float(entropy(counts / counts.sum())) if as_observed else math.log2(len(counts))
