"""Choosing the simplest mechanism that fits one variable."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.special import kolmogorov, ndtr, ndtri

from ...regression.candidates import TermSearch
from ...regression.continuous import (
    fit_location_scale,
    fit_mean,
    fit_unsearched,
    looks_normal,
    tamed,
)
from ...regression.discrete import fit_levels
from ...regression.families import LocationScale, LogLinear
from ...regression.model import Model
from ...regression.terms import Input, Term, normal_scores, standardised, width_of
from .mechanisms import Continuous, Levels, Mechanism
from .noise import Noise, NoiseError
from .shape import STRONG_TILT, fit_shape, tilt_gain

# Amounts with one value in more than this share of rows, such as counts or earnings with zeros,
# are ordered levels. The rest of their values are pooled into about this many.
_HEAVY_TIE, _POOLED_LEVELS = 0.12, 24
# If a tilt gains this share of all that is explained, location and scale may be the wrong model.
_TILT_SHARE = 0.1
# The outer fiftieth of angles spans under this share of their range; of normal values, a sixth.
_END_SHARE, _END_WIDTH = 0.02, 0.07
# Noise that beats the fitted family by this many nats a row has an edge or a gap. With fewer
# rows than these, in all or for each coefficient, a location refitted under it rejects too often.
_MISSED_SHAPE, _FEWEST_TO_ADAPT, _ROWS_A_COEFFICIENT = 0.1, 600, 50
# With fewer rows than this the shape of the noise cannot be seen.
_FEWEST_FOR_SHAPE = 100
# A search seldom gains a transform half this many nats a row on its rivals.
_HOPELESS = 0.2
# If the most promising transform needs this many coefficients, the others do about as well.
_NO_SIMPLE_SCALE = 120


@dataclass(frozen=True)
class Selected:
    """A mechanism, the nats a row that its parents explain, and whether it is linear Gaussian.

    `column` is then the outcome on the scale where that holds.
    """

    mechanism: Mechanism
    explained: float
    column: np.ndarray | None = None


def is_discrete(outcome: Input, has_states: bool) -> bool:
    if outcome.is_categorical or has_states and len(outcome.levels) <= _POOLED_LEVELS:
        return True
    return np.unique(outcome.values, return_counts=True)[1].max() > max(
        _HEAVY_TIE * len(outcome.values), 3
    )


def select_levels(
    outcome: Input, is_label: bool, weights: np.ndarray, terms: Sequence[Term], search: TermSearch
) -> Selected:
    edges = (outcome.levels[1:] + outcome.levels[:-1]) / 2
    if not is_label and len(edges) > _POOLED_LEVELS:
        cuts = np.quantile(outcome.values, np.arange(1, _POOLED_LEVELS) / _POOLED_LEVELS)
        sides = [np.searchsorted(edges, cuts) - 1, np.searchsorted(edges, cuts)]
        # A value that spans several quantiles is a level by itself.
        tied = np.flatnonzero(np.diff(cuts) == 0)
        edges = edges[np.unique(np.r_[sides[1], sides[0][tied]].clip(0, len(edges) - 1))]
    codes = np.searchsorted(edges, outcome.values)
    is_ordered = not is_label and len(edges) > 2
    model = fit_levels(codes, weights, terms, search, is_ordered)
    assert isinstance(model.family, LogLinear)
    shares = np.bincount(codes, weights) / weights.sum()
    explained = model.gain - shares @ np.log(np.maximum(shares, 1e-300))
    values = np.bincount(codes, outcome.values) / np.bincount(codes)
    return Selected(Levels(outcome.name, values, edges, model, model.family), explained)


def select_continuous(
    outcome: Input, weights: np.ndarray, terms: Sequence[Term], search: TermSearch
) -> Selected:
    """Location, then scale, then the noise's density, then its shape, each only if needed."""
    values = _without_ties(outcome)
    model = _on_best_scale(_transforms(outcome, values), weights, terms, search)
    selected = _with_noise(outcome, _knots(values, model.outcome), model, search)
    found = selected.mechanism
    assert isinstance(found, Continuous)
    is_tilted = tilt_gain(found.shape) > max(STRONG_TILT, _TILT_SHARE * selected.explained)
    # An outcome that splits in two or wraps round is better described by its ranks alone.
    splits = found.noise.has_modes or is_tilted
    wraps = selected.explained > STRONG_TILT and _may_wrap(values)
    for is_periodic in compress((False, True), (splits, wraps)):
        scores = _even_scores(values) if is_periodic else normal_scores(values)
        flat = Model(LocationScale(), scores, weights, [(), ()])
        rival = _with_noise(outcome, _knots(values, scores), flat, search, is_periodic)
        selected = max(selected, rival, key=lambda found: found.explained)
    return selected


def _on_best_scale(
    scales: list[tuple[np.ndarray, float]],
    weights: np.ndarray,
    terms: Sequence[Term],
    search: TermSearch,
) -> Model:
    """The location and scale of the best transform, by Schwarz's criterion.

    The usual transform's terms give each a trial, and the promising ones get a search of their own.
    """
    usual = min(scales, key=lambda scale: scale[1])[0]
    mean = fit_mean(tamed(usual), weights, terms, search)
    if len(scales) == 1:
        return fit_location_scale(usual, mean, search)
    lines = [term for term in terms if width_of(term) == 1]
    trials = np.array([_explained(fit_unsearched(own, mean, lines)) - m for own, m in scales])
    fits: dict[Model, float] = {}
    for number in np.argsort(-trials)[: np.count_nonzero(trials >= trials.max() - _HOPELESS)]:
        outcome, margin = scales[number]
        own = mean if outcome is usual else fit_mean(tamed(outcome), weights, terms, search)
        model = fit_location_scale(outcome, own, search)
        fits[model] = _explained(model) - math.log(len(usual)) / 2 * model.cost - margin
        if min(len(fit.coefficients) for fit in fits) > _NO_SIMPLE_SCALE:
            break
    return max(fits, key=fits.__getitem__)


def _knots(values: np.ndarray, transformed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both in rising order. A line needs only its ends, which are far quicker to look up."""
    order = np.argsort(values)
    ends = order[[0, -1]]
    is_line = np.allclose(np.interp(values, values[ends], transformed[ends]), transformed, 0, 1e-12)
    return (values[ends], transformed[ends]) if is_line else (values[order], transformed[order])


def _even_scores(values: np.ndarray) -> np.ndarray:
    """Normal scores of angles. If those are uniform by Kolmogorov's test, ranks only add noise."""
    scores, margin = normal_scores(values), 0.5 / len(values)
    shares = margin + (1 - 2 * margin) * (values - values.min()) / np.ptp(values)
    is_uniform = kolmogorov(np.abs(ndtr(scores) - shares).max() * math.sqrt(len(values))) > 0.01
    return ndtri(shares) if is_uniform else scores


def _may_wrap(values: np.ndarray) -> bool:
    """Whether the values stop short at both ends, as angles do, where others thin out."""
    ends = np.diff(np.quantile(values, [0, _END_SHARE, 1 - _END_SHARE, 1]))[[0, -1]]
    return bool(ends.max() < _END_WIDTH * np.ptp(values))


def _with_noise(
    outcome: Input,
    scale: tuple[np.ndarray, np.ndarray],
    model: Model,
    search: TermSearch,
    is_periodic: bool = False,
) -> Selected:
    model, noise = _adapted(model)
    residuals, weights = _residuals(model), model.weights
    explained = _explained(model) - model.cost
    shape = None
    if len(residuals) >= _FEWEST_FOR_SHAPE and model.predictors[1].mean() > -10:
        shape = fit_shape(noise.cdf(residuals), weights, search, is_periodic)
        explained += tilt_gain(shape)
    is_linear = len(model.terms[1]) == 1 and all(
        len(term) == 1 and term[0][1] == "line" for term in model.terms[0][1:]
    )
    column = model.outcome if is_linear and noise.is_normal and shape is None else None
    # A shape's constants already carry the density's error.
    error = None if noise.is_normal or shape else NoiseError(noise, model, residuals)
    return Selected(Continuous(outcome.name, scale, model, noise, shape, error), explained, column)


def _adapted(model: Model) -> tuple[Model, Noise]:
    """The noise's density, and the model refitted under it if its family is far off (Stone 1975).

    A location that ignores an edge or a gap in the noise is rough enough to blur it.
    """
    if model.family == LocationScale() and looks_normal(_residuals(model)):
        return model, Noise.normal()
    noise, weights = Noise.fitted(_residuals(model), model.weights), model.weights
    missed = weights @ noise.log_likelihood(model.outcome, model.predictors) - model.log_likelihood
    needed = max(_FEWEST_TO_ADAPT, _ROWS_A_COEFFICIENT * len(model.coefficients))
    if weights.sum() / model.design_effect >= needed and missed > _MISSED_SHAPE * weights.sum():
        for _ in range(2):
            model = model.with_terms(model.terms, noise)
            noise = Noise.fitted(_residuals(model), weights)
    return model, noise


def _transforms(outcome: Input, values: np.ndarray) -> list[tuple[np.ndarray, float]]:
    """The scales on which the noise may be additive, and the nats by which each has to win."""
    plain = standardised(values)[0]
    if looks_normal(values):
        return [(plain, 0.0)]
    # Any but the usual scale has to beat the noise in the comparison. Normal scores are evenly
    # spaced, which flatters their estimated entropy by half as much again.
    noise = 0.5 / math.sqrt(len(values))
    margins = (noise, 0.0) if outcome.has_outliers else (0.0, 2.5 * noise)
    found = list(zip((plain, normal_scores(values)), margins, strict=True))
    if outcome.is_skewed and values.min() > 0:
        found.append((standardised(np.log(values))[0], noise))
    return found


def _without_ties(outcome: Input) -> np.ndarray:
    """Tied values spread over the gaps beside them, which keeps all their information."""
    levels, values = outcome.levels, outcome.values
    if len(levels) == len(values):
        return values
    codes, halves = np.searchsorted(levels, values), np.diff(levels) / 2
    reach = np.minimum(np.r_[halves, np.inf], np.r_[np.inf, halves]) * (np.bincount(codes) > 1)
    return values + reach[codes] * np.random.default_rng(0).uniform(-1, 1, len(values))


def _residuals(model: Model) -> np.ndarray:
    return (model.outcome - model.predictors[0]) * np.exp(-model.predictors[1])


def _explained(model: Model) -> float:
    """The nats a row by which location and scale lower the outcome's entropy."""
    return _entropy(model.outcome) - _entropy(_residuals(model)) - model.predictors[1].mean()


def _entropy(values: np.ndarray) -> float:
    """Vasicek's (1976) estimate in nats, less a constant that depends on the number of rows."""
    ranked, reach = np.sort(values), max(round(math.sqrt(len(values)) / 3), 1)
    padded = np.pad(ranked, reach, "edge")
    return float(np.log(np.maximum(padded[2 * reach :] - padded[: -2 * reach], 1e-300)).mean())
